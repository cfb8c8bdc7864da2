# No rule of another namespace outranks a host's owner, and the owner's rules keep their order.
# flags: --ingress-class= --default-target-type=ip
apiVersion: v1
kind: Namespace
metadata:
  name: shop
  annotations:
    aws-lbc/hosts: example.com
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
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  namespace: guest
  name: hostless
  annotations:
    alb.ingress.kubernetes.io/group.name: shop
    alb.ingress.kubernetes.io/group.order: '-20'
spec:
  rules:
    - http: {paths: [{path: /login, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}]}
    - host: '*.com'
      http: {paths: [{path: /cart, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}]}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  namespace: guest
  name: redirect
  annotations:
    alb.ingress.kubernetes.io/group.name: shop
    alb.ingress.kubernetes.io/group.order: '-10'
    alb.ingress.kubernetes.io/actions.away: '{"type": "redirect", "redirectConfig": {"host": "elsewhere.test", "statusCode": "HTTP_302"}}'
spec:
  rules:
    - http: {paths: [{path: /, pathType: Prefix, backend: {service: {name: away, port: {name: use-annotation}}}}]}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  namespace: shop
  name: guard
  annotations:
    alb.ingress.kubernetes.io/group.name: shop
    alb.ingress.kubernetes.io/actions.deny: '{"type": "fixed-response", "fixedResponseConfig": {"statusCode": "403"}}'
spec:
  rules:
    - http: {paths: [{path: /admin, pathType: Prefix, backend: {service: {name: deny, port: {name: use-annotation}}}}]}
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
