# A route that asks for a login is never served without it.
# flags: --ingress-class= --default-target-type=ip
apiVersion: v1
kind: Service
metadata:
  name: web
spec: {selector: {app: web}, ports: [{port: 80}]}
---
apiVersion: v1
kind: Service
metadata:
  name: guarded
  annotations:
    alb.ingress.kubernetes.io/auth-type: cognito
    alb.ingress.kubernetes.io/auth-idp-cognito: '{"userPoolARN": "arn:pool", "userPoolClientID": "client", "userPoolDomain": "login"}'
spec: {selector: {app: web}, ports: [{port: 80}]}
---
apiVersion: v1
kind: Service
metadata:
  name: forgetful
  annotations:
    alb.ingress.kubernetes.io/auth-idp-oidc: '{"issuer": "https://i", "authorizationEndpoint": "https://a", "tokenEndpoint": "https://t", "userInfoEndpoint": "https://u", "secretName": "sso"}'
spec: {selector: {app: web}, ports: [{port: 80}]}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: no-https
  annotations:
    alb.ingress.kubernetes.io/auth-type: cognito
    alb.ingress.kubernetes.io/auth-idp-cognito: '{"userPoolARN": "arn:pool", "userPoolClientID": "client", "userPoolDomain": "login"}'
spec:
  rules:
    - http: {paths: [{path: /no-https, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}]}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: jwt-no-https
  annotations:
    alb.ingress.kubernetes.io/jwt-validation: '{"jwksEndpoint": "https://keys", "issuer": "https://i"}'
spec:
  rules:
    - http: {paths: [{path: /jwt-no-https, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}]}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: by-service
spec:
  rules:
    - http: {paths: [{path: /by-service, pathType: Prefix, backend: {service: {name: guarded, port: {number: 80}}}}]}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: no-type
  annotations:
    alb.ingress.kubernetes.io/certificate-arn: arn:certificate
    alb.ingress.kubernetes.io/auth-idp-cognito: '{"userPoolARN": "arn:pool", "userPoolClientID": "client", "userPoolDomain": "login"}'
spec:
  rules:
    - http: {paths: [{path: /no-type, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}]}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: no-type-on-service
  annotations:
    alb.ingress.kubernetes.io/certificate-arn: arn:certificate
spec:
  rules:
    - http: {paths: [{path: /no-type-on-service, pathType: Prefix, backend: {service: {name: forgetful, port: {number: 80}}}}]}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: no-type-oidc
  annotations:
    alb.ingress.kubernetes.io/certificate-arn: arn:certificate
    alb.ingress.kubernetes.io/auth-idp-oidc: '{"issuer": "https://i", "authorizationEndpoint": "https://a", "tokenEndpoint": "https://t", "userInfoEndpoint": "https://u", "secretName": "sso"}'
spec:
  rules:
    - http: {paths: [{path: /no-type-oidc, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}]}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: misspelt-claims
  annotations:
    alb.ingress.kubernetes.io/certificate-arn: arn:certificate
    alb.ingress.kubernetes.io/jwt-validation: '{"jwksEndpoint": "https://keys", "issuer": "https://i", "additionalClaim": []}'
spec:
  rules:
    - http: {paths: [{path: /misspelt-claims, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}]}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: only-redirects
  annotations:
    alb.ingress.kubernetes.io/auth-type: cognito
    alb.ingress.kubernetes.io/auth-idp-cognito: '{"userPoolARN": "arn:pool", "userPoolClientID": "client", "userPoolDomain": "login"}'
    alb.ingress.kubernetes.io/actions.up: '{"type": "redirect", "redirectConfig": {"protocol": "HTTPS", "port": "443", "statusCode": "HTTP_301"}}'
spec:
  rules:
    - http: {paths: [{path: /only-redirects, pathType: Prefix, backend: {service: {name: up, port: {name: use-annotation}}}}]}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: both-ports
  annotations:
    alb.ingress.kubernetes.io/auth-type: cognito
    alb.ingress.kubernetes.io/auth-idp-cognito: '{"userPoolARN": "arn:pool", "userPoolClientID": "client", "userPoolDomain": "login"}'
    alb.ingress.kubernetes.io/certificate-arn: arn:certificate
    alb.ingress.kubernetes.io/listen-ports: '[{"HTTP": 80}, {"HTTPS": 8443}]'
    alb.ingress.kubernetes.io/transforms.web: '[{"type": "url-rewrite", "urlRewriteConfig": {"rewrites": [{"regex": "^/a", "replace": "/b"}]}}]'
spec:
  defaultBackend: {service: {name: web, port: {number: 80}}}
  rules:
    - http: {paths: [{path: /both-ports, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}]}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: weighted
  annotations:
    alb.ingress.kubernetes.io/certificate-arn: arn:certificate
    alb.ingress.kubernetes.io/actions.split: '{"type": "forward", "forwardConfig": {"targetGroups": [{"serviceName": "guarded", "servicePort": 80, "weight": 9}, {"serviceName": "web", "servicePort": 80, "weight": 1}]}}'
spec:
  rules:
    - http: {paths: [{path: /weighted, pathType: Prefix, backend: {service: {name: split, port: {name: use-annotation}}}}]}
