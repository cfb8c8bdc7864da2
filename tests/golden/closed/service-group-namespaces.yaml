# A group belongs to one namespace, and another shares it only if both list it.
# flags: --ingress-class= --default-target-type=ip
apiVersion: v1
kind: Namespace
metadata: {name: shop}
---
apiVersion: v1
kind: Namespace
metadata: {name: blog}
---
apiVersion: v1
kind: Namespace
metadata: {name: lab, annotations: {aws-lbc/groups: 'data, Not A Name'}}
---
apiVersion: v1
kind: Service
metadata:
  name: db
  namespace: shop
  creationTimestamp: '2026-01-03T00:00:00Z'
  finalizers: [group.service.aws-lbc/data]
  annotations:
    aws-lbc/group: 'data'
spec: {type: LoadBalancer, loadBalancerClass: service.k8s.aws/nlb, selector: {app: db}, ports: [{port: 5432}]}

# then: older Services of other namespaces name it, one with a finalizer that it wrote itself
apiVersion: v1
kind: Service
metadata:
  name: forger
  namespace: blog
  creationTimestamp: '2026-01-01T00:00:00Z'
  finalizers: [group.service.aws-lbc/data]
  annotations:
    aws-lbc/group: 'data'
    service.beta.kubernetes.io/aws-load-balancer-scheme: 'internet-facing'
spec: {type: LoadBalancer, loadBalancerClass: service.k8s.aws/nlb, selector: {app: forger}, ports: [{port: 5432}, {port: 80}]}
---
apiVersion: v1
kind: Service
metadata:
  name: cache
  namespace: lab
  creationTimestamp: '2026-01-02T00:00:00Z'
  annotations:
    aws-lbc/group: 'data'
spec: {type: LoadBalancer, loadBalancerClass: service.k8s.aws/nlb, selector: {app: cache}, ports: [{port: 6379}]}

# then: at a takeover, the target groups tell whose it is
apiVersion: v1
kind: Namespace
metadata: {name: shop}

# then: its namespace lists it too
apiVersion: v1
kind: Namespace
metadata: {name: shop, annotations: {aws-lbc/groups: 'data'}}

# then: the listing is withdrawn, and the guest is held with what it has
apiVersion: v1
kind: Namespace
metadata: {name: shop}
---
apiVersion: v1
kind: Service
metadata:
  name: cache
  namespace: lab
  creationTimestamp: '2026-01-02T00:00:00Z'
  finalizers: [group.service.aws-lbc/data]
  annotations:
    aws-lbc/group: 'data'
spec: {type: LoadBalancer, loadBalancerClass: service.k8s.aws/nlb, selector: {app: cache}, ports: [{port: 6379}, {port: 6380}]}
