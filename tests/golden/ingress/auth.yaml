# Authentication, which a route's only Service can override.
# flags: --ingress-class= --default-target-type=ip
apiVersion: v1
kind: Service
metadata:
  name: web
spec:
  selector: {app: web}
  ports: [{name: http, port: 80, targetPort: 8080}]
---
apiVersion: v1
kind: Service
metadata:
  name: open
  annotations:
    alb.ingress.kubernetes.io/auth-type: none
spec:
  selector: {app: open}
  ports: [{name: http, port: 80, targetPort: 8080}]
---
apiVersion: v1
kind: Secret
metadata:
  name: login
stringData: {clientID: shop, clientSecret: not-shown}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: oidc
  annotations:
    alb.ingress.kubernetes.io/certificate-arn: arn:aws:acm:us-west-2:000000000000:certificate/main
    alb.ingress.kubernetes.io/auth-type: oidc
    alb.ingress.kubernetes.io/auth-idp-oidc: '{"issuer": "https://id.example.com", "authorizationEndpoint": "https://id.example.com/auth", "tokenEndpoint": "https://id.example.com/token", "userInfoEndpoint": "https://id.example.com/me", "secretName": "login"}'
    alb.ingress.kubernetes.io/auth-scope: openid email
    alb.ingress.kubernetes.io/auth-session-cookie: session
    alb.ingress.kubernetes.io/auth-session-timeout: "3600"
    alb.ingress.kubernetes.io/auth-on-unauthenticated-request: deny
spec:
  rules:
    - http:
        paths:
          - {path: /, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}
          - {path: /open, pathType: Prefix, backend: {service: {name: open, port: {number: 80}}}}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: cognito
  annotations:
    alb.ingress.kubernetes.io/certificate-arn: arn:aws:acm:us-west-2:000000000000:certificate/main
    alb.ingress.kubernetes.io/listen-ports: '[{"HTTP": 80}, {"HTTPS": 443}]'
    alb.ingress.kubernetes.io/auth-type: cognito
    alb.ingress.kubernetes.io/auth-idp-cognito: '{"userPoolARN": "arn:aws:cognito-idp:::userpool/1", "userPoolClientID": "client", "userPoolDomain": "shop"}'
spec:
  rules:
    - http:
        paths:
          - {path: /cognito, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: jwt
  annotations:
    alb.ingress.kubernetes.io/certificate-arn: arn:aws:acm:us-west-2:000000000000:certificate/main
    alb.ingress.kubernetes.io/jwt-validation: '{"jwksEndpoint": "https://id.example.com/keys", "issuer": "https://id.example.com", "additionalClaims": [{"format": "string-array", "name": "roles", "values": ["admin"]}]}'
spec:
  rules:
    - http:
        paths:
          - {path: /jwt, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}
