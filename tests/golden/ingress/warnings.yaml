# Deployed, but probably not as meant.
# flags: --ingress-class= --default-target-type=ip
apiVersion: v1
kind: Service
metadata:
  name: web
  annotations:
    alb.ingress.kubernetes.io/scheme: internal
spec:
  selector: {app: web}
  ports: [{name: http, port: 80, targetPort: 8080}]
---
apiVersion: v1
kind: Service
metadata:
  name: outside
spec:
  type: ExternalName
  ports: [{name: http, port: 80, targetPort: 8080}]
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: spelling
  annotations:
    alb.ingress.kubernetes.io/succes-codes: "200"
    alb.ingress.kubernetes.io/healthcheck-interval: "10"
    alb.ingress.k8s.io/scheme: internal
    aws-lbc/retian: "true"
    alb.ingress.kubernetes.io/action.x: "{}"
    nginx.ingress.kubernetes.io/ssl-redirect: "true"
    service.beta.kubernetes.io/aws-load-balancer-scheme: internal
spec:
  rules:
    - http:
        paths:
          - {path: /spelling, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: idle
  annotations:
    alb.ingress.kubernetes.io/ssl-policy: ELBSecurityPolicy-2016-08
    alb.ingress.kubernetes.io/actions.unused: "{}"
    alb.ingress.kubernetes.io/listener-attributes.HTTPS-443: a=b
    alb.ingress.kubernetes.io/frontend-nlb-scheme: internal
    alb.ingress.kubernetes.io/create-acm-cert: "true"
    alb.ingress.kubernetes.io/target-node-labels: a=b
    alb.ingress.kubernetes.io/conditions.gone: '[{"field": "http-request-method"}]'
spec:
  tls: [{hosts: [example.com]}]
  rules:
    - http:
        paths:
          - {path: /, pathType: ImplementationSpecific, backend: {service: {name: web, port: {number: 80}}}}
          - {path: /out, pathType: Prefix, backend: {service: {name: outside, port: {number: 80}}}}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: catch-all
  annotations:
    alb.ingress.kubernetes.io/group.name: shop
spec:
  rules:
    - http:
        paths:
          - {path: /, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: hidden
  annotations:
    alb.ingress.kubernetes.io/group.name: shop
spec:
  rules:
    - http:
        paths:
          - {path: /hidden, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}
