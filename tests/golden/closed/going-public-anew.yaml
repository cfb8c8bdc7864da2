# A group whose internal load balancer is gone gets an internal one again.
# flags: --ingress-class= --default-target-type=ip
apiVersion: v1
kind: Service
metadata:
  namespace: shop
  name: web
spec: {selector: {app: web}, ports: [{port: 80}]}
---
apiVersion: v1
kind: Service
metadata:
  namespace: guest
  name: web
spec: {selector: {app: web}, ports: [{port: 80}]}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  namespace: shop
  name: web
  finalizers: [group.ingress.k8s.aws/shop]
  annotations:
    alb.ingress.kubernetes.io/group.name: shop
spec:
  rules:
    - http: {paths: [{path: /web, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}]}
status: {loadBalancer: {ingress: [{hostname: internal-shop.example}]}}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  namespace: guest
  name: public
  finalizers: [group.ingress.k8s.aws/shop]
  annotations:
    alb.ingress.kubernetes.io/group.name: shop
    alb.ingress.kubernetes.io/scheme: internet-facing
spec:
  rules:
    - http: {paths: [{path: /public, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}]}
