# A Service is held where the NLB of its group would not enforce its sources.
# flags: --ingress-class= --default-target-type=ip
# inbound: sg-open 0.0.0.0/0
apiVersion: v1
kind: Service
metadata:
  name: bare
  annotations:
    aws-lbc/group: 'bare'
    service.beta.kubernetes.io/aws-load-balancer-disable-nlb-sg: 'true'
spec: {type: LoadBalancer, loadBalancerClass: service.k8s.aws/nlb, selector: {app: bare}, ports: [{port: 80}]}
---
apiVersion: v1
kind: Service
metadata:
  name: silent
  annotations:
    aws-lbc/group: 'bare'
spec: {type: LoadBalancer, loadBalancerClass: service.k8s.aws/nlb, selector: {app: silent}, ports: [{port: 81}]}
---
apiVersion: v1
kind: Service
metadata:
  name: own
  annotations:
    aws-lbc/group: 'own'
    service.beta.kubernetes.io/aws-load-balancer-security-groups: 'sg-open'
spec: {type: LoadBalancer, loadBalancerClass: service.k8s.aws/nlb, selector: {app: own}, ports: [{port: 80}]}
---
apiVersion: v1
kind: Service
metadata:
  name: ranges
  annotations:
    aws-lbc/group: 'own'
spec: {type: LoadBalancer, loadBalancerClass: service.k8s.aws/nlb, selector: {app: ranges}, ports: [{port: 81}], loadBalancerSourceRanges: [192.0.2.0/24]}
---
apiVersion: v1
kind: Service
metadata:
  name: link
  annotations:
    aws-lbc/group: 'link'
    service.beta.kubernetes.io/aws-load-balancer-inbound-sg-rules-on-private-link-traffic: 'off'
spec: {type: LoadBalancer, loadBalancerClass: service.k8s.aws/nlb, selector: {app: link}, ports: [{port: 80}]}
---
apiVersion: v1
kind: Service
metadata:
  name: disables
  annotations:
    aws-lbc/group: 'undecided'
    service.beta.kubernetes.io/aws-load-balancer-disable-nlb-sg: 'true'
spec: {type: LoadBalancer, loadBalancerClass: service.k8s.aws/nlb, selector: {app: disables}, ports: [{port: 80}]}
---
apiVersion: v1
kind: Service
metadata:
  name: needs-one
  annotations:
    aws-lbc/group: 'undecided'
spec: {type: LoadBalancer, loadBalancerClass: service.k8s.aws/nlb, selector: {app: needs-one}, ports: [{port: 81}], loadBalancerSourceRanges: [192.0.2.0/24]}

# then: restricted Services join
apiVersion: v1
kind: Service
metadata:
  name: late-ranges
  annotations:
    aws-lbc/group: 'bare'
spec: {type: LoadBalancer, loadBalancerClass: service.k8s.aws/nlb, selector: {app: late-ranges}, ports: [{port: 82}], loadBalancerSourceRanges: [192.0.2.0/24]}
---
apiVersion: v1
kind: Service
metadata:
  name: late-lists
  annotations:
    aws-lbc/group: 'bare'
    service.beta.kubernetes.io/aws-load-balancer-security-group-prefix-lists: 'pl-1'
spec: {type: LoadBalancer, loadBalancerClass: service.k8s.aws/nlb, selector: {app: late-lists}, ports: [{port: 83}]}
---
apiVersion: v1
kind: Service
metadata:
  name: at-the-targets
  annotations:
    aws-lbc/group: 'bare'
    service.beta.kubernetes.io/aws-load-balancer-target-group-attributes: 'preserve_client_ip.enabled=true'
spec: {type: LoadBalancer, loadBalancerClass: service.k8s.aws/nlb, selector: {app: at-the-targets}, ports: [{port: 84}], loadBalancerSourceRanges: [192.0.2.0/24]}
---
apiVersion: v1
kind: Service
metadata:
  name: checked
  annotations:
    aws-lbc/group: 'link'
    service.beta.kubernetes.io/aws-load-balancer-inbound-sg-rules-on-private-link-traffic: 'on'
spec: {type: LoadBalancer, loadBalancerClass: service.k8s.aws/nlb, selector: {app: checked}, ports: [{port: 81}], loadBalancerSourceRanges: [192.0.2.0/24]}
