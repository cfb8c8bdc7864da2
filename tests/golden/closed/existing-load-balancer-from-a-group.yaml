# One member's restriction has protected its whole group, so none of them moves to where it is lacking.
# flags: --ingress-class= --default-target-type=ip
# flags: --default-load-balancer-scheme=internet-facing
# lent: edge alb 1000-1999
# inbound: sg-edge 0.0.0.0/0
apiVersion: v1
kind: Service
metadata: {name: web}
spec: {selector: {app: web}, ports: [{port: 80}]}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: base
  namespace: default
  finalizers: [group.ingress.k8s.aws/office]
  annotations:
    aws-lbc/existing-load-balancer: edge
    alb.ingress.kubernetes.io/inbound-cidrs: 192.0.2.0/24
spec:
  rules:
    - host: base.example.com
      http: {paths: [{path: /, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}]}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: app
  namespace: default
  finalizers: [group.ingress.k8s.aws/office]
  annotations:
    aws-lbc/existing-load-balancer: edge
spec:
  rules:
    - host: app.example.com
      http: {paths: [{path: /, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}]}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: stranger
  namespace: default
  annotations:
    aws-lbc/existing-load-balancer: edge
spec:
  rules:
    - host: stranger.example.com
      http: {paths: [{path: /, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}]}
