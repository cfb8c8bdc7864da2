# A restriction that the owner does not enforce holds its object, and no other.
# flags: --ingress-class= --default-target-type=ip
# flags: --default-load-balancer-scheme=internet-facing
# lent: edge alb 1000-1999
# inbound: sg-edge 10.0.0.0/8
apiVersion: v1
kind: Service
metadata: {name: web, namespace: default}
spec: {selector: {app: web}, ports: [{port: 80}]}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: enforced
  annotations:
    aws-lbc/existing-load-balancer: edge
    alb.ingress.kubernetes.io/inbound-cidrs: 10.0.0.0/8
spec:
  rules:
    - host: enforced.example.com
      http: {paths: [{path: /, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}]}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: narrower
  annotations:
    aws-lbc/existing-load-balancer: edge
    alb.ingress.kubernetes.io/inbound-cidrs: 10.1.0.0/16
spec:
  rules:
    - host: narrower.example.com
      http: {paths: [{path: /, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}]}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: internal
  annotations:
    aws-lbc/existing-load-balancer: edge
    alb.ingress.kubernetes.io/scheme: internal
spec:
  rules:
    - host: internal.example.com
      http: {paths: [{path: /, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}]}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: groups
  annotations:
    aws-lbc/existing-load-balancer: edge
    alb.ingress.kubernetes.io/security-groups: sg-other
spec:
  rules:
    - host: groups.example.com
      http: {paths: [{path: /, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}]}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: waf
  annotations:
    aws-lbc/existing-load-balancer: edge
    alb.ingress.kubernetes.io/wafv2-acl-name: strict
spec:
  rules:
    - host: waf.example.com
      http: {paths: [{path: /, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}]}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: mutual
  annotations:
    aws-lbc/existing-load-balancer: edge
    alb.ingress.kubernetes.io/listen-ports: '[{"HTTPS": 443}]'
    alb.ingress.kubernetes.io/certificate-arn: arn:aws:acm:us-west-2:000000000000:certificate/owner
    alb.ingress.kubernetes.io/mutual-authentication: '[{"port": 443, "mode": "verify", "trustStore": "clients"}]'
spec:
  rules:
    - host: mutual.example.com
      http: {paths: [{path: /, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}]}
