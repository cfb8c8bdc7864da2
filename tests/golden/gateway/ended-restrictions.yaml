# A web ACL and mutual TLS end, with a warning, when their own configuration is edited to do without.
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
apiVersion: gateway.k8s.aws/v1
kind: LoadBalancerConfiguration
metadata: {name: main}
spec:
  wafV2: {webACL: 'arn:acl'}
  listenerConfigurations:
    - {protocolPort: 'HTTPS:443', defaultCertificate: 'arn:first', mutualAuthentication: {mode: verify, trustStore: clients}}
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: {name: main}
spec:
  gatewayClassName: alb
  listeners:
    - {name: https, protocol: HTTPS, port: 443}
  infrastructure: {parametersRef: {name: main}}
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: web}
spec:
  parentRefs: [{name: main}]
  rules:
    - backendRefs: [{name: web, port: 80}]
# then: both fields are taken out
apiVersion: gateway.k8s.aws/v1
kind: LoadBalancerConfiguration
metadata: {name: main}
spec:
  listenerConfigurations:
    - {protocolPort: 'HTTPS:443', defaultCertificate: 'arn:first'}
