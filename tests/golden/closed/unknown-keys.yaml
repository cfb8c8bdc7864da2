# A key that resembles none of ours holds its object if it sounds like a restriction. These keys are made up.
# flags: --ingress-class= --default-target-type=ip
apiVersion: v1
kind: Service
metadata:
  name: identity
  annotations:
    service.beta.kubernetes.io/aws-load-balancer-example-mtls: '[{"port": 443, "mode": "verify"}]'
spec: {type: LoadBalancer, loadBalancerClass: service.k8s.aws/nlb, selector: {app: web}, ports: [{port: 443}], loadBalancerSourceRanges: [192.0.2.0/24]}
---
apiVersion: v1
kind: Service
metadata:
  name: harmless
  annotations:
    service.beta.kubernetes.io/aws-load-balancer-example-mtls: 'off'
    service.beta.kubernetes.io/aws-load-balancer-example-author: shop
    service.beta.kubernetes.io/aws-load-balancer-example-allowlist: 192.0.2.0/24
spec: {type: LoadBalancer, loadBalancerClass: service.k8s.aws/nlb, selector: {app: web}, ports: [{port: 80}], loadBalancerSourceRanges: [192.0.2.0/24]}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: filter
  annotations:
    alb.ingress.kubernetes.io/example-firewall: strict
spec:
  defaultBackend: {service: {name: harmless, port: {number: 80}}}
