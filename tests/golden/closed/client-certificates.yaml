# Mutual TLS that names a port where it cannot work holds its Ingress, and stays when the annotation goes.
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
  name: on-http
  annotations:
    alb.ingress.kubernetes.io/certificate-arn: arn:certificate
    alb.ingress.kubernetes.io/listen-ports: '[{"HTTP": 80}, {"HTTPS": 443}]'
    alb.ingress.kubernetes.io/mutual-authentication: '[{"port": 80, "mode": "verify", "trustStore": "clients"}]'
spec:
  rules:
    - http: {paths: [{path: /on-http, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}]}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: wrong-port
  annotations:
    alb.ingress.kubernetes.io/certificate-arn: arn:certificate
    alb.ingress.kubernetes.io/mutual-authentication: '[{"port": 8443, "mode": "verify", "trustStore": "clients"}]'
spec:
  rules:
    - http: {paths: [{path: /wrong-port, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}]}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: no-https
  annotations:
    alb.ingress.kubernetes.io/mutual-authentication: '[{"port": 443, "mode": "verify", "trustStore": "clients"}]'
spec:
  rules:
    - http: {paths: [{path: /no-https, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}]}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: checked
  annotations:
    alb.ingress.kubernetes.io/certificate-arn: arn:certificate
    alb.ingress.kubernetes.io/mutual-authentication: '[{"port": 443, "mode": "verify", "trustStore": "clients"}]'
spec:
  rules:
    - http: {paths: [{path: /checked, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}]}

# then: the annotation is removed
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: checked
  finalizers: [ingress.k8s.aws/resources]
  annotations:
    alb.ingress.kubernetes.io/certificate-arn: arn:certificate
spec:
  rules:
    - http: {paths: [{path: /checked, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}]}
status: {loadBalancer: {ingress: [{hostname: alb.example}]}}
