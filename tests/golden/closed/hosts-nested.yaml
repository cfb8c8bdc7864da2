# The owner of a wildcard comes after the owner of a host within it.
# flags: --ingress-class= --default-target-type=ip
apiVersion: v1
kind: Namespace
metadata:
  name: apps
  annotations:
    aws-lbc/hosts: '*.example.com'
---
apiVersion: v1
kind: Namespace
metadata:
  name: blog
  annotations:
    aws-lbc/hosts: blog.example.com
---
apiVersion: v1
kind: Namespace
metadata: {name: guest, annotations: {aws-lbc/host: example.org}}
---
apiVersion: v1
kind: Service
metadata:
  namespace: apps
  name: web
spec: {selector: {app: web}, ports: [{port: 80}]}
---
apiVersion: v1
kind: Service
metadata:
  namespace: blog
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
  namespace: apps
  name: all
  annotations:
    alb.ingress.kubernetes.io/group.name: shop
spec:
  rules:
    - host: '*.example.com'
      http: {paths: [{path: /, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}]}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  namespace: apps
  name: by-regex
  annotations:
    alb.ingress.kubernetes.io/group.name: shop
    alb.ingress.kubernetes.io/conditions.web: '[{"field": "host-header", "hostHeaderConfig": {"regexValues": ["^(.+)[.]example[.]com$"]}}]'
spec:
  rules:
    - http: {paths: [{path: /by-regex, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}]}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  namespace: blog
  name: blog
  annotations:
    alb.ingress.kubernetes.io/group.name: shop
spec:
  rules:
    - host: blog.example.com
      http: {paths: [{path: /, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}]}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  namespace: guest
  name: by-regex
  annotations:
    alb.ingress.kubernetes.io/group.name: shop
    alb.ingress.kubernetes.io/conditions.web: '[{"field": "host-header", "hostHeaderConfig": {"regexValues": ["^api[.]example[.]com$"]}}]'
spec:
  rules:
    - http: {paths: [{path: /by-regex, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}]}
