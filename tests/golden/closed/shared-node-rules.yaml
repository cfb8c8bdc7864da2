# Without security groups, the rule for a target port admits clients to the pods behind every NLB that have it.
# The Services whose names begin with `held` are held, and no others.
# flags: --ingress-class= --default-target-type=ip
apiVersion: v1
kind: Service
metadata:
  name: office
  annotations:
    service.beta.kubernetes.io/aws-load-balancer-scheme: 'internet-facing'
    service.beta.kubernetes.io/aws-load-balancer-disable-nlb-sg: 'true'
    service.beta.kubernetes.io/aws-load-balancer-target-group-attributes: 'preserve_client_ip.enabled=true'
spec: {type: LoadBalancer, loadBalancerClass: service.k8s.aws/nlb, loadBalancerSourceRanges: [192.0.2.0/24], selector: {app: office}, ports: [{port: 80, targetPort: 8080}]}
---
apiVersion: v1
kind: Service
metadata:
  name: open
  annotations:
    service.beta.kubernetes.io/aws-load-balancer-scheme: 'internet-facing'
    service.beta.kubernetes.io/aws-load-balancer-disable-nlb-sg: 'true'
    service.beta.kubernetes.io/aws-load-balancer-target-group-attributes: 'preserve_client_ip.enabled=true'
spec: {type: LoadBalancer, loadBalancerClass: service.k8s.aws/nlb, selector: {app: open}, ports: [{port: 80, targetPort: 9090}]}
---
apiVersion: v1
kind: Service
metadata:
  name: old-office
  annotations:
    service.beta.kubernetes.io/aws-load-balancer-scheme: 'internet-facing'
    service.beta.kubernetes.io/aws-load-balancer-disable-nlb-sg: 'true'
    service.beta.kubernetes.io/aws-load-balancer-target-group-attributes: 'preserve_client_ip.enabled=true'
spec: {type: LoadBalancer, loadBalancerClass: service.k8s.aws/nlb, loadBalancerSourceRanges: [192.0.2.0/24], selector: {app: old-office}, ports: [{port: 80, targetPort: 7070}]}
---
apiVersion: v1
kind: Service
metadata:
  name: old-open
  annotations:
    service.beta.kubernetes.io/aws-load-balancer-scheme: 'internet-facing'
    service.beta.kubernetes.io/aws-load-balancer-disable-nlb-sg: 'true'
    service.beta.kubernetes.io/aws-load-balancer-target-group-attributes: 'preserve_client_ip.enabled=true'
spec: {type: LoadBalancer, loadBalancerClass: service.k8s.aws/nlb, selector: {app: old-open}, ports: [{port: 80, targetPort: 7070}]}

# then: others come, and the two that clash already go on
apiVersion: v1
kind: Service
metadata:
  name: held-open
  annotations:
    service.beta.kubernetes.io/aws-load-balancer-scheme: 'internet-facing'
    service.beta.kubernetes.io/aws-load-balancer-disable-nlb-sg: 'true'
    service.beta.kubernetes.io/aws-load-balancer-target-group-attributes: 'preserve_client_ip.enabled=true'
spec: {type: LoadBalancer, loadBalancerClass: service.k8s.aws/nlb, selector: {app: held-open}, ports: [{port: 80, targetPort: 8080}]}
---
apiVersion: v1
kind: Service
metadata:
  name: held-named
  annotations:
    service.beta.kubernetes.io/aws-load-balancer-scheme: 'internet-facing'
    service.beta.kubernetes.io/aws-load-balancer-disable-nlb-sg: 'true'
    service.beta.kubernetes.io/aws-load-balancer-target-group-attributes: 'preserve_client_ip.enabled=true'
spec: {type: LoadBalancer, loadBalancerClass: service.k8s.aws/nlb, selector: {app: held-named}, ports: [{port: 80, targetPort: http}]}
---
apiVersion: discovery.k8s.io/v1
kind: EndpointSlice
metadata: {name: held-named, labels: {kubernetes.io/service-name: held-named}}
addressType: IPv4
ports: [{port: 8080}]
---
apiVersion: v1
kind: Service
metadata:
  name: held-office
  annotations:
    service.beta.kubernetes.io/aws-load-balancer-scheme: 'internet-facing'
    service.beta.kubernetes.io/aws-load-balancer-disable-nlb-sg: 'true'
    service.beta.kubernetes.io/aws-load-balancer-target-group-attributes: 'preserve_client_ip.enabled=true'
spec: {type: LoadBalancer, loadBalancerClass: service.k8s.aws/nlb, loadBalancerSourceRanges: [192.0.2.0/24], selector: {app: held-office}, ports: [{port: 80, targetPort: 9090}]}
---
apiVersion: v1
kind: Service
metadata:
  name: same-ranges
  annotations:
    service.beta.kubernetes.io/aws-load-balancer-scheme: 'internet-facing'
    service.beta.kubernetes.io/aws-load-balancer-disable-nlb-sg: 'true'
    service.beta.kubernetes.io/aws-load-balancer-target-group-attributes: 'preserve_client_ip.enabled=true'
spec: {type: LoadBalancer, loadBalancerClass: service.k8s.aws/nlb, loadBalancerSourceRanges: [192.0.2.0/24], selector: {app: same-ranges}, ports: [{port: 80, targetPort: 8080}]}
---
apiVersion: v1
kind: Service
metadata:
  name: through-the-nlb
  annotations:
    service.beta.kubernetes.io/aws-load-balancer-scheme: 'internet-facing'
    service.beta.kubernetes.io/aws-load-balancer-disable-nlb-sg: 'true'
spec: {type: LoadBalancer, loadBalancerClass: service.k8s.aws/nlb, selector: {app: through-the-nlb}, ports: [{port: 80, targetPort: 8080}]}
