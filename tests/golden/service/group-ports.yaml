# A port of a shared NLB belongs to whoever has it live, and else to the oldest.
# flags: --ingress-class= --default-target-type=ip
apiVersion: v1
kind: Service
metadata:
  name: db
  creationTimestamp: '2026-01-02T00:00:00Z'
  annotations:
    aws-lbc/group: 'data'
spec: {type: LoadBalancer, loadBalancerClass: service.k8s.aws/nlb, selector: {app: db}, ports: [{port: 5432}]}
---
apiVersion: v1
kind: Service
metadata:
  name: dns
  creationTimestamp: '2026-01-03T00:00:00Z'
  annotations:
    aws-lbc/group: 'data'
spec: {type: LoadBalancer, loadBalancerClass: service.k8s.aws/nlb, selector: {app: dns}, ports: [{port: 53, protocol: UDP}]}
---
apiVersion: v1
kind: Service
metadata:
  name: dns-tcp
  creationTimestamp: '2026-01-04T00:00:00Z'
  annotations:
    aws-lbc/group: 'data'
spec: {type: LoadBalancer, loadBalancerClass: service.k8s.aws/nlb, selector: {app: dns-tcp}, ports: [{port: 53}]}
---
apiVersion: v1
kind: Service
metadata:
  name: replica
  creationTimestamp: '2026-01-05T00:00:00Z'
  annotations:
    aws-lbc/group: 'data'
spec: {type: LoadBalancer, loadBalancerClass: service.k8s.aws/nlb, selector: {app: replica}, ports: [{port: 5432}, {port: 5433}]}
---
apiVersion: v1
kind: Service
metadata:
  name: reports
  creationTimestamp: '2026-01-06T00:00:00Z'
  annotations:
    aws-lbc/group: 'data'
spec: {type: LoadBalancer, loadBalancerClass: service.k8s.aws/nlb, selector: {app: reports}, ports: [{port: 5433}]}

# then: an older Service asks for a live port
apiVersion: v1
kind: Service
metadata:
  name: a-restore
  creationTimestamp: '2026-01-01T00:00:00Z'
  annotations:
    aws-lbc/group: 'data'
spec: {type: LoadBalancer, loadBalancerClass: service.k8s.aws/nlb, selector: {app: a-restore}, ports: [{port: 5432}]}

# then: at a takeover, the target groups tell whose a port is
apiVersion: v1
kind: Service
metadata:
  name: db
  creationTimestamp: '2026-01-02T00:00:00Z'
  finalizers: [group.service.aws-lbc/data]
  annotations:
    aws-lbc/group: 'data'
spec: {type: LoadBalancer, loadBalancerClass: service.k8s.aws/nlb, selector: {app: db}, ports: [{port: 5432}]}

# then: its owner drops it, and it closes first
apiVersion: v1
kind: Service
metadata:
  name: db
  creationTimestamp: '2026-01-02T00:00:00Z'
  finalizers: [group.service.aws-lbc/data]
  annotations:
    aws-lbc/group: 'data'
spec: {type: LoadBalancer, loadBalancerClass: service.k8s.aws/nlb, selector: {app: db}, ports: [{port: 5434}]}

# then: the oldest gets it
apiVersion: v1
kind: Service
metadata:
  name: db
  creationTimestamp: '2026-01-02T00:00:00Z'
  finalizers: [group.service.aws-lbc/data]
  annotations:
    aws-lbc/group: 'data'
spec: {type: LoadBalancer, loadBalancerClass: service.k8s.aws/nlb, selector: {app: db}, ports: [{port: 5434}]}

# then: a broken Service keeps a port that it no longer asks for
apiVersion: v1
kind: Service
metadata:
  name: db
  creationTimestamp: '2026-01-02T00:00:00Z'
  finalizers: [group.service.aws-lbc/data]
  annotations:
    aws-lbc/group: 'data'
    service.beta.kubernetes.io/aws-load-balancer-healthcheck-interval: 'often'
spec: {type: LoadBalancer, loadBalancerClass: service.k8s.aws/nlb, selector: {app: db}, ports: [{port: 5435}]}
---
apiVersion: v1
kind: Service
metadata:
  name: heir
  creationTimestamp: '2026-01-01T00:00:00Z'
  annotations:
    aws-lbc/group: 'data'
spec: {type: LoadBalancer, loadBalancerClass: service.k8s.aws/nlb, selector: {app: heir}, ports: [{port: 5434}]}
