# A host belongs to the namespaces that list it. The narrowest listing counts.
# flags: --ingress-class= --default-target-type=ip
apiVersion: v1
kind: Namespace
metadata:
  name: shop
  annotations:
    aws-lbc/hosts: 'Example.com., *.shop.example.com
      example.net/shop'
---
apiVersion: v1
kind: Namespace
metadata:
  name: partner
  annotations:
    aws-lbc/hosts: 'example.com,partner.shop.example.com'
---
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
apiVersion: v1
kind: Service
metadata:
  namespace: partner
  name: web
spec: {selector: {app: web}, ports: [{port: 80}]}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  namespace: shop
  name: web
  annotations:
    alb.ingress.kubernetes.io/group.name: shop
spec:
  rules:
    - host: example.com
      http: {paths: [{path: /, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}]}
    - host: a.shop.example.com
      http: {paths: [{path: /, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}]}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  namespace: partner
  name: shared
  annotations:
    alb.ingress.kubernetes.io/group.name: shop
spec:
  rules:
    - host: example.com
      http: {paths: [{path: /partner, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}]}
    - host: partner.shop.example.com
      http: {paths: [{path: /, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}]}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  namespace: guest
  name: named
  annotations:
    alb.ingress.kubernetes.io/group.name: shop
spec:
  rules:
    - host: example.com
      http: {paths: [{path: /login, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}]}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  namespace: guest
  name: below-wildcard
spec:
  rules:
    - host: a.b.shop.example.com
      http: {paths: [{path: /, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}]}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  namespace: guest
  name: in-tls
spec:
  tls: [{hosts: [example.com]}]
  rules:
    - http: {paths: [{path: /in-tls, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}]}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  namespace: guest
  name: by-condition
  annotations:
    alb.ingress.kubernetes.io/conditions.web: '[{"field": "host-header", "hostHeaderConfig": {"values": ["EXAMPLE.com"]}}]'
spec:
  rules:
    - http: {paths: [{path: /by-condition, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}]}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  namespace: guest
  name: by-regex
  annotations:
    alb.ingress.kubernetes.io/conditions.web: '[{"field": "host-header", "hostHeaderConfig": {"regexValues": ["^ex.mple[.]com$"]}}]'
spec:
  rules:
    - http: {paths: [{path: /by-regex, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}]}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  namespace: shop
  name: narrower
spec:
  rules:
    - host: partner.shop.example.com
      http: {paths: [{path: /, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}]}
