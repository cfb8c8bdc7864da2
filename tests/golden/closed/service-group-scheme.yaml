# No Service gets its scheme from a neighbour.
# flags: --ingress-class= --default-target-type=ip
apiVersion: v1
kind: Service
metadata:
  name: db
  annotations:
    aws-lbc/group: 'inner'
spec: {type: LoadBalancer, loadBalancerClass: service.k8s.aws/nlb, selector: {app: db}, ports: [{port: 5432}]}
---
apiVersion: v1
kind: Service
metadata:
  name: cache
  annotations:
    aws-lbc/group: 'inner'
spec: {type: LoadBalancer, loadBalancerClass: service.k8s.aws/nlb, selector: {app: cache}, ports: [{port: 6379}]}
---
apiVersion: v1
kind: Service
metadata:
  name: site
  annotations:
    aws-lbc/group: 'outer'
    service.beta.kubernetes.io/aws-load-balancer-scheme: 'internet-facing'
spec: {type: LoadBalancer, loadBalancerClass: service.k8s.aws/nlb, selector: {app: site}, ports: [{port: 443}]}
---
apiVersion: v1
kind: Service
metadata:
  name: early
  annotations:
    aws-lbc/group: 'outer'
spec: {type: LoadBalancer, loadBalancerClass: service.k8s.aws/nlb, selector: {app: early}, ports: [{port: 81}]}

# then: a public Service joins the internal group, and one that serves there asks to be public
apiVersion: v1
kind: Service
metadata:
  name: web
  annotations:
    aws-lbc/group: 'inner'
    service.beta.kubernetes.io/aws-load-balancer-scheme: 'internet-facing'
spec: {type: LoadBalancer, loadBalancerClass: service.k8s.aws/nlb, selector: {app: web}, ports: [{port: 443}]}
---
apiVersion: v1
kind: Service
metadata:
  name: cache
  annotations:
    aws-lbc/group: 'inner'
    service.beta.kubernetes.io/aws-load-balancer-scheme: 'internet-facing'
spec: {type: LoadBalancer, loadBalancerClass: service.k8s.aws/nlb, selector: {app: cache}, ports: [{port: 6379}]}

# then: the last internal Service agrees, and the only public Service of the other group is deleted
apiVersion: v1
kind: Service
metadata:
  name: db
  annotations:
    aws-lbc/group: 'inner'
    service.beta.kubernetes.io/aws-load-balancer-scheme: 'internet-facing'
spec: {type: LoadBalancer, loadBalancerClass: service.k8s.aws/nlb, selector: {app: db}, ports: [{port: 5432}]}
---
apiVersion: v1
kind: Service
metadata:
  name: site
  deletionTimestamp: '2026-02-01T00:00:00Z'
  finalizers: [group.service.aws-lbc/outer]
  annotations:
    aws-lbc/group: 'outer'
    service.beta.kubernetes.io/aws-load-balancer-scheme: 'internet-facing'
spec: {type: LoadBalancer, loadBalancerClass: service.k8s.aws/nlb, selector: {app: site}, ports: [{port: 443}]}
