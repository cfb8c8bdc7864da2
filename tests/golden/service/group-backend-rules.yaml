# No newcomer ends the rules that let the NLB reach the targets of a neighbour.
# flags: --ingress-class= --default-target-type=ip --enable-manage-backend-security-group-rules
# inbound: sg-open 0.0.0.0/0
apiVersion: v1
kind: Service
metadata:
  name: a
  annotations:
    aws-lbc/group: 'data'
    service.beta.kubernetes.io/aws-load-balancer-security-groups: 'sg-open'
spec: {type: LoadBalancer, loadBalancerClass: service.k8s.aws/nlb, selector: {app: a}, ports: [{port: 80}]}

# then: a newcomer switches them off
apiVersion: v1
kind: Service
metadata:
  name: b
  annotations:
    aws-lbc/group: 'data'
    service.beta.kubernetes.io/aws-load-balancer-security-groups: 'sg-open'
    service.beta.kubernetes.io/aws-load-balancer-manage-backend-security-group-rules: 'false'
spec: {type: LoadBalancer, loadBalancerClass: service.k8s.aws/nlb, selector: {app: b}, ports: [{port: 81}]}
