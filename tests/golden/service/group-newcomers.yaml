# No Service takes security groups or subnets from a neighbour that serves, or loses its addresses by joining.
# flags: --ingress-class= --default-target-type=ip
# inbound: sg-open 0.0.0.0/0
apiVersion: v1
kind: Service
metadata:
  name: a
  annotations:
    aws-lbc/group: 'guarded'
spec: {type: LoadBalancer, loadBalancerClass: service.k8s.aws/nlb, selector: {app: a}, ports: [{port: 80}]}
---
apiVersion: v1
kind: Service
metadata:
  name: b
  annotations:
    aws-lbc/group: 'zones'
spec: {type: LoadBalancer, loadBalancerClass: service.k8s.aws/nlb, selector: {app: b}, ports: [{port: 80}]}
---
apiVersion: v1
kind: Service
metadata:
  name: c
  annotations:
    aws-lbc/group: 'addresses'
    service.beta.kubernetes.io/aws-load-balancer-scheme: 'internet-facing'
spec: {type: LoadBalancer, loadBalancerClass: service.k8s.aws/nlb, selector: {app: c}, ports: [{port: 80}]}
---
apiVersion: v1
kind: Service
metadata:
  name: d
  annotations:
    aws-lbc/group: 'growing'
    service.beta.kubernetes.io/aws-load-balancer-subnets: 'private-a'
spec: {type: LoadBalancer, loadBalancerClass: service.k8s.aws/nlb, selector: {app: d}, ports: [{port: 80}]}
---
apiVersion: v1
kind: Service
metadata:
  name: e
  annotations:
    aws-lbc/group: 'growing'
spec: {type: LoadBalancer, loadBalancerClass: service.k8s.aws/nlb, selector: {app: e}, ports: [{port: 81}]}

# then: newcomers bring settings of their own, and one Service adds a subnet
apiVersion: v1
kind: Service
metadata:
  name: groups
  annotations:
    aws-lbc/group: 'guarded'
    service.beta.kubernetes.io/aws-load-balancer-security-groups: 'sg-open'
spec: {type: LoadBalancer, loadBalancerClass: service.k8s.aws/nlb, selector: {app: groups}, ports: [{port: 81}]}
---
apiVersion: v1
kind: Service
metadata:
  name: one-zone
  annotations:
    aws-lbc/group: 'zones'
    service.beta.kubernetes.io/aws-load-balancer-subnets: 'private-a'
spec: {type: LoadBalancer, loadBalancerClass: service.k8s.aws/nlb, selector: {app: one-zone}, ports: [{port: 81}]}
---
apiVersion: v1
kind: Service
metadata:
  name: fixed
  annotations:
    aws-lbc/group: 'addresses'
    service.beta.kubernetes.io/aws-load-balancer-scheme: 'internet-facing'
    service.beta.kubernetes.io/aws-load-balancer-eip-allocations: 'eipalloc-1,eipalloc-2,eipalloc-3'
spec: {type: LoadBalancer, loadBalancerClass: service.k8s.aws/nlb, selector: {app: fixed}, ports: [{port: 81}]}
---
apiVersion: v1
kind: Service
metadata:
  name: d
  annotations:
    aws-lbc/group: 'growing'
    service.beta.kubernetes.io/aws-load-balancer-subnets: 'private-a,private-b'
spec: {type: LoadBalancer, loadBalancerClass: service.k8s.aws/nlb, selector: {app: d}, ports: [{port: 80}]}

# then: those that serve state the same
apiVersion: v1
kind: Service
metadata:
  name: a
  annotations:
    aws-lbc/group: 'guarded'
    service.beta.kubernetes.io/aws-load-balancer-security-groups: 'sg-open'
spec: {type: LoadBalancer, loadBalancerClass: service.k8s.aws/nlb, selector: {app: a}, ports: [{port: 80}]}
---
apiVersion: v1
kind: Service
metadata:
  name: b
  annotations:
    aws-lbc/group: 'zones'
    service.beta.kubernetes.io/aws-load-balancer-subnets: 'private-a'
spec: {type: LoadBalancer, loadBalancerClass: service.k8s.aws/nlb, selector: {app: b}, ports: [{port: 80}]}
