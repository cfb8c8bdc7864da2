# What is past AWS's limits is refused before anything is compared or looked up.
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
  name: path
spec:
  rules:
    - http: {paths: [{path: /aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}]}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: header
  annotations:
    alb.ingress.kubernetes.io/conditions.web: '[{"field": "http-header", "httpHeaderConfig": {"httpHeaderName": "x", "values": ["bbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbb"]}}]'
spec:
  rules:
    - http: {paths: [{path: /header, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}]}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: groups
  annotations:
    alb.ingress.kubernetes.io/security-groups: 'a,b,c,d,e,f,g,h,i,j,k,l,m,n,o,p,q'
spec:
  rules:
    - http: {paths: [{path: /groups, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}]}
