# Names that AWS and the cluster do not know.
# flags: --ingress-class= --default-target-type=ip
# absent: gone
apiVersion: v1
kind: Service
metadata:
  name: web
spec:
  selector: {app: web}
  ports: [{name: http, port: 80, targetPort: 8080}]
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: certificate
  annotations:
    alb.ingress.kubernetes.io/listen-ports: '[{"HTTPS": 443}]'
spec:
  rules:
    - host: shop.example.com
      http:
        paths:
          - {path: /certificate, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: secret
  annotations:
    alb.ingress.kubernetes.io/certificate-arn: arn:aws:acm:us-west-2:000000000000:certificate/main
    alb.ingress.kubernetes.io/auth-type: oidc
    alb.ingress.kubernetes.io/auth-idp-oidc: '{"issuer": "https://id.example.com", "authorizationEndpoint": "https://id.example.com/auth", "tokenEndpoint": "https://id.example.com/token", "userInfoEndpoint": "https://id.example.com/me", "secretName": "login"}'
spec:
  rules:
    - http:
        paths:
          - {path: /secret, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: subnets
  annotations:
    alb.ingress.kubernetes.io/subnets: private-a, nowhere
spec:
  rules:
    - http:
        paths:
          - {path: /subnets, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: names
  annotations:
    alb.ingress.kubernetes.io/certificate-arn: arn:aws:acm:us-west-2:000000000000:certificate/main
    alb.ingress.kubernetes.io/security-groups: gone
    alb.ingress.kubernetes.io/wafv2-acl-name: gone
    alb.ingress.kubernetes.io/mutual-authentication: '[{"port": 443, "mode": "verify", "trustStore": "gone"}]'
spec:
  rules:
    - http:
        paths:
          - {path: /names, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}
