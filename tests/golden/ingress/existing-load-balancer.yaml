# Ingresses add rules and certificates to somebody else's ALB. Its settings stay the owner's.
# flags: --ingress-class= --default-target-type=ip
# flags: --default-load-balancer-scheme=internet-facing
# inbound: sg-edge 0.0.0.0/0
# lent: edge alb 1000-1999
# certificate: owner www.example.com
# certificate: shop shop.example.com
apiVersion: v1
kind: Service
metadata: {name: web, namespace: default}
spec: {selector: {app: web}, ports: [{port: 80}]}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: plain
  annotations:
    aws-lbc/existing-load-balancer: arn:aws:elasticloadbalancing:us-west-2:000000000000:loadbalancer/app/edge/0
spec:
  rules:
    - host: plain.example.com
      http: {paths: [{path: /, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}]}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: shop
  annotations:
    aws-lbc/existing-load-balancer: edge
    alb.ingress.kubernetes.io/listen-ports: '[{"HTTP": 80}, {"HTTPS": 443}]'
    alb.ingress.kubernetes.io/ssl-redirect: '443'
spec:
  rules:
    - host: shop.example.com
      http: {paths: [{path: /, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}]}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: www
  annotations:
    aws-lbc/existing-load-balancer: edge
    alb.ingress.kubernetes.io/listen-ports: '[{"HTTPS": 443}, {"HTTP": 8080}]'
spec:
  rules:
    - host: www.example.com
      http: {paths: [{path: /, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}]}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: tuned
  annotations:
    aws-lbc/existing-load-balancer: edge
    alb.ingress.kubernetes.io/load-balancer-attributes: idle_timeout.timeout_seconds=120
    alb.ingress.kubernetes.io/subnets: public-a, public-b
spec:
  defaultBackend: {service: {name: web, port: {number: 80}}}
  rules:
    - host: tuned.example.com
      http: {paths: [{path: /, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}]}
