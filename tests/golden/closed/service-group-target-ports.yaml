# Without security groups, the rule for a target port admits clients to the pods of every Service that has it.
# flags: --ingress-class= --default-target-type=ip
apiVersion: v1
kind: Service
metadata:
  name: office
  annotations:
    aws-lbc/group: 'first'
    service.beta.kubernetes.io/aws-load-balancer-scheme: 'internet-facing'
    service.beta.kubernetes.io/aws-load-balancer-disable-nlb-sg: 'true'
    service.beta.kubernetes.io/aws-load-balancer-target-group-attributes: 'preserve_client_ip.enabled=true'
spec: {type: LoadBalancer, loadBalancerClass: service.k8s.aws/nlb, selector: {app: office}, ports: [{port: 80, targetPort: 8080}], loadBalancerSourceRanges: [192.0.2.0/24]}
---
apiVersion: v1
kind: Service
metadata:
  name: open
  annotations:
    aws-lbc/group: 'second'
    service.beta.kubernetes.io/aws-load-balancer-scheme: 'internet-facing'
    service.beta.kubernetes.io/aws-load-balancer-disable-nlb-sg: 'true'
    service.beta.kubernetes.io/aws-load-balancer-target-group-attributes: 'preserve_client_ip.enabled=true'
spec: {type: LoadBalancer, loadBalancerClass: service.k8s.aws/nlb, selector: {app: open}, ports: [{port: 80, targetPort: 9090}]}

# then: others join, with the same target port, a named one, another one, and the same ranges
apiVersion: v1
kind: Service
metadata:
  name: same
  annotations:
    aws-lbc/group: 'first'
    service.beta.kubernetes.io/aws-load-balancer-scheme: 'internet-facing'
    service.beta.kubernetes.io/aws-load-balancer-disable-nlb-sg: 'true'
    service.beta.kubernetes.io/aws-load-balancer-target-group-attributes: 'preserve_client_ip.enabled=true'
spec: {type: LoadBalancer, loadBalancerClass: service.k8s.aws/nlb, selector: {app: same}, ports: [{port: 81, targetPort: 8080}]}
---
apiVersion: v1
kind: Service
metadata:
  name: named
  annotations:
    aws-lbc/group: 'first'
    service.beta.kubernetes.io/aws-load-balancer-scheme: 'internet-facing'
    service.beta.kubernetes.io/aws-load-balancer-disable-nlb-sg: 'true'
    service.beta.kubernetes.io/aws-load-balancer-target-group-attributes: 'preserve_client_ip.enabled=true'
spec: {type: LoadBalancer, loadBalancerClass: service.k8s.aws/nlb, selector: {app: named}, ports: [{port: 82, targetPort: http}]}
---
apiVersion: v1
kind: Service
metadata:
  name: apart
  annotations:
    aws-lbc/group: 'first'
    service.beta.kubernetes.io/aws-load-balancer-scheme: 'internet-facing'
    service.beta.kubernetes.io/aws-load-balancer-disable-nlb-sg: 'true'
    service.beta.kubernetes.io/aws-load-balancer-target-group-attributes: 'preserve_client_ip.enabled=true'
spec: {type: LoadBalancer, loadBalancerClass: service.k8s.aws/nlb, selector: {app: apart}, ports: [{port: 83, targetPort: 8081}]}
---
apiVersion: v1
kind: Service
metadata:
  name: alike
  annotations:
    aws-lbc/group: 'first'
    service.beta.kubernetes.io/aws-load-balancer-scheme: 'internet-facing'
    service.beta.kubernetes.io/aws-load-balancer-disable-nlb-sg: 'true'
    service.beta.kubernetes.io/aws-load-balancer-target-group-attributes: 'preserve_client_ip.enabled=true'
spec: {type: LoadBalancer, loadBalancerClass: service.k8s.aws/nlb, selector: {app: alike}, ports: [{port: 84, targetPort: 8080}], loadBalancerSourceRanges: [192.0.2.0/24]}
---
apiVersion: v1
kind: Service
metadata:
  name: late
  annotations:
    aws-lbc/group: 'second'
    service.beta.kubernetes.io/aws-load-balancer-scheme: 'internet-facing'
    service.beta.kubernetes.io/aws-load-balancer-disable-nlb-sg: 'true'
    service.beta.kubernetes.io/aws-load-balancer-target-group-attributes: 'preserve_client_ip.enabled=true'
spec: {type: LoadBalancer, loadBalancerClass: service.k8s.aws/nlb, selector: {app: late}, ports: [{port: 81, targetPort: 9090}], loadBalancerSourceRanges: [192.0.2.0/24]}

# then: the restricted Services break, and one that serves takes their target port
apiVersion: v1
kind: Service
metadata:
  name: office
  annotations:
    aws-lbc/group: 'first'
    service.beta.kubernetes.io/aws-load-balancer-scheme: 'internet-facing'
    service.beta.kubernetes.io/aws-load-balancer-disable-nlb-sg: 'true'
    service.beta.kubernetes.io/aws-load-balancer-target-group-attributes: 'preserve_client_ip.enabled=true'
    service.beta.kubernetes.io/aws-load-balancer-healthcheck-interval: 'often'
spec: {type: LoadBalancer, loadBalancerClass: service.k8s.aws/nlb, selector: {app: office}, ports: [{port: 80, targetPort: 8080}], loadBalancerSourceRanges: [192.0.2.0/24]}
---
apiVersion: v1
kind: Service
metadata:
  name: alike
  annotations:
    aws-lbc/group: 'first'
    service.beta.kubernetes.io/aws-load-balancer-scheme: 'internet-facing'
    service.beta.kubernetes.io/aws-load-balancer-disable-nlb-sg: 'true'
    service.beta.kubernetes.io/aws-load-balancer-target-group-attributes: 'preserve_client_ip.enabled=true'
    service.beta.kubernetes.io/aws-load-balancer-healthcheck-interval: 'often'
spec: {type: LoadBalancer, loadBalancerClass: service.k8s.aws/nlb, selector: {app: alike}, ports: [{port: 84, targetPort: 8080}], loadBalancerSourceRanges: [192.0.2.0/24]}
---
apiVersion: v1
kind: Service
metadata:
  name: apart
  annotations:
    aws-lbc/group: 'first'
    service.beta.kubernetes.io/aws-load-balancer-scheme: 'internet-facing'
    service.beta.kubernetes.io/aws-load-balancer-disable-nlb-sg: 'true'
    service.beta.kubernetes.io/aws-load-balancer-target-group-attributes: 'preserve_client_ip.enabled=true'
spec: {type: LoadBalancer, loadBalancerClass: service.k8s.aws/nlb, selector: {app: apart}, ports: [{port: 83, targetPort: 8080}]}
