# Another controller's access annotation holds an Ingress that has no restriction of the same kind.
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
  name: auth-url
  annotations:
    nginx.ingress.kubernetes.io/auth-url: https://sso/check
spec:
  rules:
    - http: {paths: [{path: /auth-url, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}]}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: client-certificates
  annotations:
    nginx.ingress.kubernetes.io/auth-tls-secret: default/ca
spec:
  rules:
    - http: {paths: [{path: /client-certificates, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}]}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: whitelist
  annotations:
    nginx.ingress.kubernetes.io/whitelist-source-range: '192.0.2.0/24'
spec:
  rules:
    - http: {paths: [{path: /whitelist, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}]}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: allowlist
  annotations:
    nginx.ingress.kubernetes.io/allowlist-source-range: '192.0.2.0/24'
spec:
  rules:
    - http: {paths: [{path: /allowlist, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}]}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: denylist
  annotations:
    nginx.ingress.kubernetes.io/denylist-source-range: '192.0.2.0/24'
spec:
  rules:
    - http: {paths: [{path: /denylist, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}]}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: snippet
  annotations:
    nginx.ingress.kubernetes.io/configuration-snippet: allow 192.0.2.0/24; deny all;
spec:
  rules:
    - http: {paths: [{path: /snippet, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}]}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: traefik
  annotations:
    traefik.ingress.kubernetes.io/router.middlewares: 'default-compress@kubernetescrd,default-office@kubernetescrd'
spec:
  rules:
    - http: {paths: [{path: /traefik, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}]}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: haproxy
  annotations:
    haproxy.org/allow-list: '192.0.2.0/24'
spec:
  rules:
    - http: {paths: [{path: /haproxy, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}]}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: haproxy-ingress
  annotations:
    haproxy-ingress.github.io/auth-secret: users
spec:
  rules:
    - http: {paths: [{path: /haproxy-ingress, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}]}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: translated
  annotations:
    nginx.ingress.kubernetes.io/whitelist-source-range: '192.0.2.0/24'
    alb.ingress.kubernetes.io/inbound-cidrs: '192.0.2.0/24'
spec:
  rules:
    - http: {paths: [{path: /translated, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}]}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: harmless
  annotations:
    nginx.ingress.kubernetes.io/rewrite-target: /
    nginx.ingress.kubernetes.io/whitelist-source-range: '0.0.0.0/0'
    nginx.ingress.kubernetes.io/auth-url: ''
    traefik.ingress.kubernetes.io/router.middlewares: default-redirect-https@kubernetescrd
spec:
  rules:
    - http: {paths: [{path: /harmless, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}]}
---
apiVersion: networking.k8s.io/v1
kind: IngressClass
metadata:
  name: guarded
spec:
  controller: ingress.k8s.aws/alb
  parameters: {apiGroup: elbv2.k8s.aws, kind: IngressClassParams, name: guarded}
---
apiVersion: elbv2.k8s.aws/v1beta1
kind: IngressClassParams
metadata:
  name: guarded
spec: {wafv2AclArn: arn:acl}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: of-a-guarded-class
  annotations:
    nginx.ingress.kubernetes.io/auth-url: https://sso/check
spec:
  ingressClassName: guarded
  rules:
    - http: {paths: [{path: /of-a-guarded-class, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}]}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: header-snippet
  annotations:
    nginx.ingress.kubernetes.io/configuration-snippet: add_header X-Frame-Options DENY;
spec:
  rules:
    - http: {paths: [{path: /header-snippet, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}]}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: stripe
  annotations:
    traefik.ingress.kubernetes.io/router.middlewares: stripe-ipallowlist@kubernetescrd
spec:
  rules:
    - http: {paths: [{path: /stripe, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}]}
