# The owner's security group admits nobody. A new Service is told, and one that serves elsewhere does not move.
# flags: --ingress-class= --default-target-type=ip
# lent: pipe nlb 80-81
apiVersion: v1
kind: Service
metadata:
  name: new
  annotations:
    aws-lbc/existing-load-balancer: 'pipe'
    service.beta.kubernetes.io/aws-load-balancer-scheme: 'internet-facing'
spec: {type: LoadBalancer, loadBalancerClass: service.k8s.aws/nlb, selector: {app: new}, ports: [{port: 80}]}
---
apiVersion: v1
kind: Service
metadata:
  name: moving
  finalizers: [service.k8s.aws/resources]
  annotations:
    aws-lbc/existing-load-balancer: 'pipe'
    service.beta.kubernetes.io/aws-load-balancer-scheme: 'internet-facing'
spec: {type: LoadBalancer, loadBalancerClass: service.k8s.aws/nlb, selector: {app: moving}, ports: [{port: 81}]}
