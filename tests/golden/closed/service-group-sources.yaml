# Each port of a shared NLB admits the sources of its own Service, and no neighbour opens it.
# flags: --ingress-class= --default-target-type=ip
# inbound: sg-open 0.0.0.0/0
apiVersion: v1
kind: Service
metadata:
  name: office
  annotations:
    aws-lbc/group: 'data'
    service.beta.kubernetes.io/aws-load-balancer-enable-icmp-for-path-mtu-discovery: 'on'
spec: {type: LoadBalancer, loadBalancerClass: service.k8s.aws/nlb, selector: {app: office}, ports: [{port: 5000}], loadBalancerSourceRanges: [192.0.2.0/24]}
---
apiVersion: v1
kind: Service
metadata:
  name: open
  annotations:
    aws-lbc/group: 'data'
spec: {type: LoadBalancer, loadBalancerClass: service.k8s.aws/nlb, selector: {app: open}, ports: [{port: 5001}]}
---
apiVersion: v1
kind: Service
metadata:
  name: partners
  annotations:
    aws-lbc/group: 'data'
    service.beta.kubernetes.io/aws-load-balancer-security-group-prefix-lists: 'pl-1'
spec: {type: LoadBalancer, loadBalancerClass: service.k8s.aws/nlb, selector: {app: partners}, ports: [{port: 5002}]}

# then: a newcomer brings a security group that is open, and another exempts PrivateLink
apiVersion: v1
kind: Service
metadata:
  name: own
  annotations:
    aws-lbc/group: 'data'
    service.beta.kubernetes.io/aws-load-balancer-security-groups: 'sg-open'
spec: {type: LoadBalancer, loadBalancerClass: service.k8s.aws/nlb, selector: {app: own}, ports: [{port: 5003}]}
---
apiVersion: v1
kind: Service
metadata:
  name: link
  annotations:
    aws-lbc/group: 'data'
    service.beta.kubernetes.io/aws-load-balancer-inbound-sg-rules-on-private-link-traffic: 'off'
spec: {type: LoadBalancer, loadBalancerClass: service.k8s.aws/nlb, selector: {app: link}, ports: [{port: 5004}]}

# then: the restricted Services break, so that their manifests tell nothing
apiVersion: v1
kind: Service
metadata:
  name: office
  finalizers: [group.service.aws-lbc/data]
  annotations:
    aws-lbc/group: 'data'
    service.beta.kubernetes.io/aws-load-balancer-healthcheck-interval: 'often'
spec: {type: LoadBalancer, loadBalancerClass: service.k8s.aws/nlb, selector: {app: office}, ports: [{port: 5000}]}
---
apiVersion: v1
kind: Service
metadata:
  name: partners
  finalizers: [group.service.aws-lbc/data]
  annotations:
    aws-lbc/group: 'data'
    service.beta.kubernetes.io/aws-load-balancer-healthcheck-interval: 'often'
spec: {type: LoadBalancer, loadBalancerClass: service.k8s.aws/nlb, selector: {app: partners}, ports: [{port: 5002}]}
