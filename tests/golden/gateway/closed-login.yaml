# Without HTTPS a login holds its route. With it, the HTTP port redirects, also in place of a rule that was open.
# flags: --default-target-type=ip
apiVersion: gateway.networking.k8s.io/v1
kind: GatewayClass
metadata: {name: alb}
spec: {controllerName: gateway.k8s.aws/alb}
---
apiVersion: v1
kind: Service
metadata: {name: web}
spec: {selector: {app: any}, ports: [{port: 80}]}
---
apiVersion: v1
kind: Secret
metadata: {name: login}
stringData: {clientID: shop, clientSecret: hunter2}
---
apiVersion: gateway.k8s.aws/v1
kind: ListenerRuleConfiguration
metadata: {name: oidc}
spec:
  actions:
    - type: authenticate-oidc
      authenticateOIDCConfig:
        {issuer: 'https://id.example', authorizationEndpoint: 'https://id.example/a', tokenEndpoint: 'https://id.example/t',
         userInfoEndpoint: 'https://id.example/u', secret: {name: login}}
---
apiVersion: gateway.k8s.aws/v1
kind: ListenerRuleConfiguration
metadata: {name: cognito}
spec:
  actions:
    - {type: authenticate-cognito, authenticateCognitoConfig: {userPoolArn: 'arn:pool', userPoolClientId: shop, userPoolDomain: login}}
---
apiVersion: gateway.k8s.aws/v1
kind: ListenerRuleConfiguration
metadata: {name: jwt}
spec:
  actions:
    - {type: jwt-validation, jwtValidationConfig: {issuer: 'https://id.example', jwksEndpoint: 'https://id.example/k'}}
---
apiVersion: gateway.k8s.aws/v1
kind: LoadBalancerConfiguration
metadata: {name: main}
spec:
  listenerConfigurations:
    - {protocolPort: 'HTTPS:443', defaultCertificate: 'arn:first'}
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: {name: main}
spec:
  gatewayClassName: alb
  listeners:
    - {name: http, protocol: HTTP, port: 80}
  infrastructure: {parametersRef: {name: main}}
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: jwt}
spec:
  parentRefs: [{name: main}]
  rules:
    - matches: [{path: {value: /jwt}}]
      backendRefs: [{name: web, port: 80}]
# then: three routes ask for a login, and the one that is live keeps what it has
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: cognito}
spec:
  parentRefs: [{name: main}]
  rules:
    - matches: [{path: {value: /cognito}}]
      filters: [{type: ExtensionRef, extensionRef: {group: gateway.k8s.aws, kind: ListenerRuleConfiguration, name: cognito}}]
      backendRefs: [{name: web, port: 80}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: jwt}
spec:
  parentRefs: [{name: main}]
  rules:
    - matches: [{path: {value: /jwt}}]
      filters: [{type: ExtensionRef, extensionRef: {group: gateway.k8s.aws, kind: ListenerRuleConfiguration, name: jwt}}]
      backendRefs: [{name: web, port: 80}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: oidc}
spec:
  parentRefs: [{name: main}]
  rules:
    - matches: [{path: {value: /oidc}}]
      filters: [{type: ExtensionRef, extensionRef: {group: gateway.k8s.aws, kind: ListenerRuleConfiguration, name: oidc}}]
      backendRefs: [{name: web, port: 80}]
# then: the Gateway gets an HTTPS listener
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: {name: main}
spec:
  gatewayClassName: alb
  listeners:
    - {name: http, protocol: HTTP, port: 80}
    - {name: https, protocol: HTTPS, port: 443}
  infrastructure: {parametersRef: {name: main}}
# then: the Secret is missing, and its route keeps its rules
apiVersion: gateway.k8s.aws/v1
kind: ListenerRuleConfiguration
metadata: {name: oidc}
spec:
  actions:
    - type: authenticate-oidc
      authenticateOIDCConfig:
        {issuer: 'https://id.example', authorizationEndpoint: 'https://id.example/a', tokenEndpoint: 'https://id.example/t',
         userInfoEndpoint: 'https://id.example/u', secret: {name: absent}}
# then: the HTTPS listener is for another host
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: {name: main}
spec:
  gatewayClassName: alb
  listeners:
    - {name: http, protocol: HTTP, port: 80}
    - {name: https, protocol: HTTPS, port: 443, hostname: other.example}
  infrastructure: {parametersRef: {name: main}}
