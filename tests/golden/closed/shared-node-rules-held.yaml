# While a Service's edit of its ranges is held, no newcomer opens the pods behind the ranges that it had.
# flags: --ingress-class= --default-target-type=ip
apiVersion: v1
kind: Service
metadata:
  name: office
  annotations:
    service.beta.kubernetes.io/aws-load-balancer-disable-nlb-sg: 'true'
    service.beta.kubernetes.io/aws-load-balancer-target-group-attributes: 'preserve_client_ip.enabled=true'
    service.beta.kubernetes.io/load-balancer-source-ranges: '10.0.9.0/24'
spec: {type: LoadBalancer, loadBalancerClass: service.k8s.aws/nlb, selector: {app: office}, ports: [{port: 80, targetPort: 8080}]}

# then: a range is mistyped, and a newcomer has the same port
apiVersion: v1
kind: Service
metadata:
  name: office
  annotations:
    service.beta.kubernetes.io/aws-load-balancer-disable-nlb-sg: 'true'
    service.beta.kubernetes.io/aws-load-balancer-target-group-attributes: 'preserve_client_ip.enabled=true'
    service.beta.kubernetes.io/load-balancer-source-ranges: '10.0.9.0/42'
spec: {type: LoadBalancer, loadBalancerClass: service.k8s.aws/nlb, selector: {app: office}, ports: [{port: 80, targetPort: 8080}]}
---
apiVersion: v1
kind: Service
metadata:
  name: newcomer
  annotations:
    service.beta.kubernetes.io/aws-load-balancer-disable-nlb-sg: 'true'
    service.beta.kubernetes.io/aws-load-balancer-target-group-attributes: 'preserve_client_ip.enabled=true'
    service.beta.kubernetes.io/load-balancer-source-ranges: '0.0.0.0/0'
spec: {type: LoadBalancer, loadBalancerClass: service.k8s.aws/nlb, selector: {app: newcomer}, ports: [{port: 80, targetPort: 8080}]}
