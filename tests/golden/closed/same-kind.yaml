# A restriction that nothing reads is made up for only by one of its own kind, which covers all backends.
# The objects whose names begin with `held` are held, and no others.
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
  name: api
spec: {selector: {app: api}, ports: [{port: 80}]}
---
apiVersion: v1
kind: Service
metadata:
  name: with-login
  annotations:
    alb.ingress.kubernetes.io/auth-type: 'cognito'
    alb.ingress.kubernetes.io/auth-idp-cognito: '{"userPoolARN": "arn:aws:cognito-idp:eu-central-1:123456789012:userpool/pool", "userPoolClientID": "client", "userPoolDomain": "login"}'
spec: {selector: {app: with-login}, ports: [{port: 80}]}
---
apiVersion: v1
kind: Service
metadata:
  name: with-ranges
  annotations:
    alb.ingress.kubernetes.io/inbound-cidrs: '192.0.2.0/24'
spec: {selector: {app: with-ranges}, ports: [{port: 80}]}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: held-login-by-ranges
  annotations:
    nginx.ingress.kubernetes.io/auth-url: 'https://sso/check'
    alb.ingress.kubernetes.io/inbound-cidrs: '192.0.2.0/24'
spec:
  rules:
    - http:
        paths:
          - {path: /held-login-by-ranges/web, pathType: Exact, backend: {service: {name: web, port: {number: 80}}}}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: held-ranges-by-login
  annotations:
    nginx.ingress.kubernetes.io/whitelist-source-range: '192.0.2.0/24'
    alb.ingress.kubernetes.io/auth-type: 'cognito'
    alb.ingress.kubernetes.io/auth-idp-cognito: '{"userPoolARN": "arn:aws:cognito-idp:eu-central-1:123456789012:userpool/pool", "userPoolClientID": "client", "userPoolDomain": "login"}'
    alb.ingress.kubernetes.io/certificate-arn: 'arn:aws:acm:eu-central-1:123456789012:certificate/00000000-0000-4000-8000-000000000001'
spec:
  rules:
    - http:
        paths:
          - {path: /held-ranges-by-login/web, pathType: Exact, backend: {service: {name: web, port: {number: 80}}}}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: held-ranges-by-web-acl
  annotations:
    nginx.ingress.kubernetes.io/whitelist-source-range: '192.0.2.0/24'
    alb.ingress.kubernetes.io/wafv2-acl-arn: 'arn:aws:wafv2:eu-central-1:123456789012:regional/webacl/edge/55555555-5555-5555-5555-555555555555'
spec:
  rules:
    - http:
        paths:
          - {path: /held-ranges-by-web-acl/web, pathType: Exact, backend: {service: {name: web, port: {number: 80}}}}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: held-certificate-beside-http
  annotations:
    nginx.ingress.kubernetes.io/auth-tls-secret: 'default/ca'
    alb.ingress.kubernetes.io/listen-ports: '[{"HTTP": 80}, {"HTTPS": 443}]'
    alb.ingress.kubernetes.io/mutual-authentication: '[{"port": 443, "mode": "verify", "trustStore": "arn:aws:elasticloadbalancing:eu-central-1:123456789012:truststore/ca/0123456789abcdef"}]'
    alb.ingress.kubernetes.io/certificate-arn: 'arn:aws:acm:eu-central-1:123456789012:certificate/00000000-0000-4000-8000-000000000001'
spec:
  rules:
    - http:
        paths:
          - {path: /held-certificate-beside-http/web, pathType: Exact, backend: {service: {name: web, port: {number: 80}}}}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: held-certificate-by-login
  annotations:
    nginx.ingress.kubernetes.io/auth-tls-secret: 'default/ca'
    alb.ingress.kubernetes.io/auth-type: 'cognito'
    alb.ingress.kubernetes.io/auth-idp-cognito: '{"userPoolARN": "arn:aws:cognito-idp:eu-central-1:123456789012:userpool/pool", "userPoolClientID": "client", "userPoolDomain": "login"}'
    alb.ingress.kubernetes.io/certificate-arn: 'arn:aws:acm:eu-central-1:123456789012:certificate/00000000-0000-4000-8000-000000000001'
spec:
  rules:
    - http:
        paths:
          - {path: /held-certificate-by-login/web, pathType: Exact, backend: {service: {name: web, port: {number: 80}}}}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: held-filter-by-ranges
  annotations:
    nginx.ingress.kubernetes.io/enable-modsecurity: 'true'
    alb.ingress.kubernetes.io/inbound-cidrs: '192.0.2.0/24'
spec:
  rules:
    - http:
        paths:
          - {path: /held-filter-by-ranges/web, pathType: Exact, backend: {service: {name: web, port: {number: 80}}}}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: held-login-on-one-backend
  annotations:
    nginx.ingress.kubernetes.io/auth-url: 'https://sso/check'
    alb.ingress.kubernetes.io/certificate-arn: 'arn:aws:acm:eu-central-1:123456789012:certificate/00000000-0000-4000-8000-000000000001'
spec:
  rules:
    - http:
        paths:
          - {path: /held-login-on-one-backend/with-login, pathType: Exact, backend: {service: {name: with-login, port: {number: 80}}}}
          - {path: /held-login-on-one-backend/web, pathType: Exact, backend: {service: {name: web, port: {number: 80}}}}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: held-condition-on-one-backend
  annotations:
    nginx.ingress.kubernetes.io/whitelist-source-range: '192.0.2.0/24'
    alb.ingress.kubernetes.io/conditions.web: '[{"field": "source-ip", "sourceIpConfig": {"values": ["192.0.2.0/24"]}}]'
spec:
  rules:
    - http:
        paths:
          - {path: /held-condition-on-one-backend/web, pathType: Exact, backend: {service: {name: web, port: {number: 80}}}}
          - {path: /held-condition-on-one-backend/api, pathType: Exact, backend: {service: {name: api, port: {number: 80}}}}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: held-half-a-snippet
  annotations:
    nginx.ingress.kubernetes.io/server-snippet: 'allow 192.0.2.0/24; deny all; auth_request /check;'
    alb.ingress.kubernetes.io/inbound-cidrs: '192.0.2.0/24'
spec:
  rules:
    - http:
        paths:
          - {path: /held-half-a-snippet/web, pathType: Exact, backend: {service: {name: web, port: {number: 80}}}}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: held-unknown-middleware
  annotations:
    traefik.ingress.kubernetes.io/router.middlewares: 'default-gate@kubernetescrd'
    alb.ingress.kubernetes.io/inbound-cidrs: '192.0.2.0/24'
spec:
  rules:
    - http:
        paths:
          - {path: /held-unknown-middleware/web, pathType: Exact, backend: {service: {name: web, port: {number: 80}}}}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: held-misplaced-by-login
  annotations:
    alb.ingress.kubernetes.io/auth-type: 'cognito'
    alb.ingress.kubernetes.io/auth-idp-cognito: '{"userPoolARN": "arn:aws:cognito-idp:eu-central-1:123456789012:userpool/pool", "userPoolClientID": "client", "userPoolDomain": "login"}'
    alb.ingress.kubernetes.io/certificate-arn: 'arn:aws:acm:eu-central-1:123456789012:certificate/00000000-0000-4000-8000-000000000001'
spec:
  rules:
    - http:
        paths:
          - {path: /held-misplaced-by-login/with-ranges, pathType: Exact, backend: {service: {name: with-ranges, port: {number: 80}}}}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: held-unknown-by-login
  annotations:
    alb.ingress.kubernetes.io/client-allowlist: '192.0.2.0/24'
    alb.ingress.kubernetes.io/auth-type: 'cognito'
    alb.ingress.kubernetes.io/auth-idp-cognito: '{"userPoolARN": "arn:aws:cognito-idp:eu-central-1:123456789012:userpool/pool", "userPoolClientID": "client", "userPoolDomain": "login"}'
    alb.ingress.kubernetes.io/certificate-arn: 'arn:aws:acm:eu-central-1:123456789012:certificate/00000000-0000-4000-8000-000000000001'
spec:
  rules:
    - http:
        paths:
          - {path: /held-unknown-by-login/web, pathType: Exact, backend: {service: {name: web, port: {number: 80}}}}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: login
  annotations:
    nginx.ingress.kubernetes.io/auth-url: 'https://sso/check'
    alb.ingress.kubernetes.io/auth-type: 'cognito'
    alb.ingress.kubernetes.io/auth-idp-cognito: '{"userPoolARN": "arn:aws:cognito-idp:eu-central-1:123456789012:userpool/pool", "userPoolClientID": "client", "userPoolDomain": "login"}'
    alb.ingress.kubernetes.io/certificate-arn: 'arn:aws:acm:eu-central-1:123456789012:certificate/00000000-0000-4000-8000-000000000001'
spec:
  rules:
    - http:
        paths:
          - {path: /login/web, pathType: Exact, backend: {service: {name: web, port: {number: 80}}}}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: condition
  annotations:
    nginx.ingress.kubernetes.io/whitelist-source-range: '192.0.2.0/24'
    alb.ingress.kubernetes.io/conditions.web: '[{"field": "source-ip", "sourceIpConfig": {"values": ["192.0.2.0/24"]}}]'
spec:
  rules:
    - http:
        paths:
          - {path: /condition/web, pathType: Exact, backend: {service: {name: web, port: {number: 80}}}}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: deny-list
  annotations:
    nginx.ingress.kubernetes.io/denylist-source-range: '192.0.2.0/24'
    alb.ingress.kubernetes.io/wafv2-acl-arn: 'arn:aws:wafv2:eu-central-1:123456789012:regional/webacl/edge/55555555-5555-5555-5555-555555555555'
spec:
  rules:
    - http:
        paths:
          - {path: /deny-list/web, pathType: Exact, backend: {service: {name: web, port: {number: 80}}}}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: middleware
  annotations:
    traefik.ingress.kubernetes.io/router.middlewares: 'default-office-allowlist@kubernetescrd'
    alb.ingress.kubernetes.io/inbound-cidrs: '192.0.2.0/24'
spec:
  rules:
    - http:
        paths:
          - {path: /middleware/web, pathType: Exact, backend: {service: {name: web, port: {number: 80}}}}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: copied
  annotations:
    alb.ingress.kubernetes.io/inbound-cidrs: '192.0.2.0/24'
spec:
  rules:
    - http:
        paths:
          - {path: /copied/with-ranges, pathType: Exact, backend: {service: {name: with-ranges, port: {number: 80}}}}
---
apiVersion: v1
kind: Service
metadata:
  name: held-web-acl-by-ranges
  annotations:
    alb.ingress.kubernetes.io/wafv2-acl-arn: 'arn:aws:wafv2:eu-central-1:123456789012:regional/webacl/edge/55555555-5555-5555-5555-555555555555'
spec: {type: LoadBalancer, loadBalancerClass: service.k8s.aws/nlb, loadBalancerSourceRanges: [192.0.2.0/24], selector: {app: held-web-acl-by-ranges}, ports: [{port: 80}]}
---
apiVersion: v1
kind: Service
metadata:
  name: ranges
  annotations:
    alb.ingress.kubernetes.io/inbound-cidrs: '192.0.2.0/24'
spec: {type: LoadBalancer, loadBalancerClass: service.k8s.aws/nlb, loadBalancerSourceRanges: [192.0.2.0/24], selector: {app: ranges}, ports: [{port: 80}]}
---
apiVersion: gateway.networking.k8s.io/v1
kind: GatewayClass
metadata: {name: alb}
spec: {controllerName: gateway.k8s.aws/alb}
---
apiVersion: gateway.k8s.aws/v1
kind: LoadBalancerConfiguration
metadata: {name: held-ranges-by-tags}
spec: {tags: {team: shop}}
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata:
  name: held-ranges-by-tags
  annotations:
    alb.ingress.kubernetes.io/inbound-cidrs: '192.0.2.0/24'
spec:
  gatewayClassName: alb
  infrastructure: {parametersRef: {group: gateway.k8s.aws, kind: LoadBalancerConfiguration, name: held-ranges-by-tags}}
  listeners:
    - {name: http, protocol: HTTP, port: 80}
---
apiVersion: gateway.k8s.aws/v1
kind: LoadBalancerConfiguration
metadata: {name: ranges}
spec: {sourceRanges: [192.0.2.0/24]}
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata:
  name: ranges
  annotations:
    alb.ingress.kubernetes.io/inbound-cidrs: '192.0.2.0/24'
spec:
  gatewayClassName: alb
  infrastructure: {parametersRef: {group: gateway.k8s.aws, kind: LoadBalancerConfiguration, name: ranges}}
  listeners:
    - {name: http, protocol: HTTP, port: 80}
---
apiVersion: gateway.k8s.aws/v1
kind: ListenerRuleConfiguration
metadata: {name: tagged}
spec: {tags: {team: shop}}
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata:
  name: held-login-by-tags
  annotations:
    alb.ingress.kubernetes.io/auth-type: 'oidc'
spec:
  parentRefs: [{name: ranges}]
  rules:
    - matches: [{path: {type: Exact, value: /held-login-by-tags}}]
      filters: [{type: ExtensionRef, extensionRef: {group: gateway.k8s.aws, kind: ListenerRuleConfiguration, name: tagged}}]
      backendRefs: [{name: web, port: 80}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata:
  name: ranges-of-the-gateway
  annotations:
    alb.ingress.kubernetes.io/inbound-cidrs: '192.0.2.0/24'
spec:
  parentRefs: [{name: ranges}]
  rules:
    - matches: [{path: {type: Exact, value: /ranges-of-the-gateway}}]
      backendRefs: [{name: web, port: 80}]
---
apiVersion: gateway.k8s.aws/v1
kind: LoadBalancerConfiguration
metadata: {name: one-port}
spec:
  listenerConfigurations:
    - {protocolPort: 'HTTPS:443', defaultCertificate: 'arn:first', mutualAuthentication: {mode: verify, trustStore: clients}}
    - {protocolPort: 'HTTPS:8443', defaultCertificate: 'arn:first'}
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata:
  name: held-client-check-on-one-port
  annotations:
    alb.ingress.kubernetes.io/mutual-authentication: '[{"port": 8443, "mode": "verify", "trustStore": "clients"}]'
spec:
  gatewayClassName: alb
  infrastructure: {parametersRef: {group: gateway.k8s.aws, kind: LoadBalancerConfiguration, name: one-port}}
  listeners:
    - {name: checked, protocol: HTTPS, port: 443}
    - {name: open, protocol: HTTPS, port: 8443}
