# An NLB without security groups cannot enforce what needs them, and a change of type opens none.
# flags: --ingress-class= --default-target-type=ip
apiVersion: v1
kind: Service
metadata:
  name: ranges
  annotations:
    service.beta.kubernetes.io/aws-load-balancer-disable-nlb-sg: 'true'
spec: {type: LoadBalancer, loadBalancerClass: service.k8s.aws/nlb, selector: {app: web}, ports: [{port: 80}], loadBalancerSourceRanges: [192.0.2.0/24]}
---
apiVersion: v1
kind: Service
metadata:
  name: lists
  annotations:
    service.beta.kubernetes.io/aws-load-balancer-disable-nlb-sg: 'true'
    service.beta.kubernetes.io/aws-load-balancer-security-group-prefix-lists: pl-1
spec: {type: LoadBalancer, loadBalancerClass: service.k8s.aws/nlb, selector: {app: web}, ports: [{port: 80}]}
---
apiVersion: v1
kind: Service
metadata:
  name: groups
  annotations:
    service.beta.kubernetes.io/aws-load-balancer-disable-nlb-sg: 'true'
    service.beta.kubernetes.io/aws-load-balancer-security-groups: sg-1
spec: {type: LoadBalancer, loadBalancerClass: service.k8s.aws/nlb, selector: {app: web}, ports: [{port: 80}]}
---
apiVersion: v1
kind: Service
metadata:
  name: private-link
  annotations:
    service.beta.kubernetes.io/aws-load-balancer-disable-nlb-sg: 'true'
    service.beta.kubernetes.io/aws-load-balancer-inbound-sg-rules-on-private-link-traffic: 'on'
spec: {type: LoadBalancer, loadBalancerClass: service.k8s.aws/nlb, selector: {app: web}, ports: [{port: 80}]}
---
apiVersion: v1
kind: Service
metadata:
  name: office
  annotations:
    service.beta.kubernetes.io/aws-load-balancer-type: external
    service.beta.kubernetes.io/aws-load-balancer-nlb-target-type: ip
spec: {type: LoadBalancer, selector: {app: web}, ports: [{port: 80}], loadBalancerSourceRanges: [192.0.2.0/24]}
---
apiVersion: v1
kind: Service
metadata:
  name: old
  annotations:
    service.beta.kubernetes.io/aws-load-balancer-disable-nlb-sg: 'true'
spec: {type: LoadBalancer, loadBalancerClass: service.k8s.aws/nlb, selector: {app: web}, ports: [{port: 80}]}

# then: one becomes a ClusterIP Service, which has no ranges, and one is given groups that AWS cannot add
apiVersion: v1
kind: Service
metadata:
  name: office
  finalizers: [service.k8s.aws/resources]
  annotations:
    service.beta.kubernetes.io/aws-load-balancer-type: external
    service.beta.kubernetes.io/aws-load-balancer-nlb-target-type: ip
spec: {type: ClusterIP, selector: {app: web}, ports: [{port: 80}]}
---
apiVersion: v1
kind: Service
metadata:
  name: old
  finalizers: [service.k8s.aws/resources]
  annotations:
    service.beta.kubernetes.io/aws-load-balancer-security-groups: sg-1
spec: {type: LoadBalancer, loadBalancerClass: service.k8s.aws/nlb, selector: {app: web}, ports: [{port: 80}]}
