# With the flag, only an Ingress that has joined its group may name it by annotation.
# flags: --ingress-class= --default-target-type=ip --disable-ingress-group-name-annotation
apiVersion: v1
kind: Service
metadata:
  name: web
spec: {selector: {app: web}, ports: [{port: 80}]}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: joined
  finalizers: [group.ingress.k8s.aws/shop]
  annotations:
    alb.ingress.kubernetes.io/group.name: shop
spec:
  rules:
    - http: {paths: [{path: /joined, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}]}
status: {loadBalancer: {ingress: [{hostname: alb.example}]}}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: new
  annotations:
    alb.ingress.kubernetes.io/group.name: shop
spec:
  rules:
    - http: {paths: [{path: /new, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}]}
