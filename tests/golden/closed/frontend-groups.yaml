# A member that wants other security groups on the frontend NLB than it has is held.
# flags: --ingress-class= --default-target-type=ip
apiVersion: v1
kind: Service
metadata:
  name: web
spec: {selector: {app: web}, ports: [{port: 80}]}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: a
  annotations:
    alb.ingress.kubernetes.io/group.name: shop
    alb.ingress.kubernetes.io/enable-frontend-nlb: 'true'
    alb.ingress.kubernetes.io/frontend-nlb-security-groups: sg-1
spec:
  rules:
    - http: {paths: [{path: /a, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}]}

# then: a newcomer names others
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: a
  finalizers: [group.ingress.k8s.aws/shop]
  annotations:
    alb.ingress.kubernetes.io/group.name: shop
    alb.ingress.kubernetes.io/enable-frontend-nlb: 'true'
    alb.ingress.kubernetes.io/frontend-nlb-security-groups: sg-1
spec:
  rules:
    - http: {paths: [{path: /a, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}]}
status: {loadBalancer: {ingress: [{hostname: alb.example}]}}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: b
  annotations:
    alb.ingress.kubernetes.io/group.name: shop
    alb.ingress.kubernetes.io/enable-frontend-nlb: 'true'
    alb.ingress.kubernetes.io/frontend-nlb-security-groups: sg-2
spec:
  rules:
    - http: {paths: [{path: /b, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}]}
