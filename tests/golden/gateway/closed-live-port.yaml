# A port that is open keeps its rules and gets no new ones, while its restriction cannot be enforced.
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
  listenerConfigurations:
    - {protocolPort: 'HTTPS:443', defaultCertificate: 'arn:first'}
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
metadata: {name: old}
spec:
  parentRefs: [{name: main}]
  rules:
    - matches: [{path: {value: /old}}]
      backendRefs: [{name: web, port: 80}]
# then: the Gateway asks for client certificates, and gets another route
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: {name: main}
spec:
  gatewayClassName: alb
  listeners:
    - {name: https, protocol: HTTPS, port: 443}
  infrastructure: {parametersRef: {name: main}}
  tls: {frontend: {default: {validation: {caCertificateRefs: [{kind: ConfigMap, name: clients}]}}}}
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: new}
spec:
  parentRefs: [{name: main}]
  rules:
    - matches: [{path: {value: /new}}]
      backendRefs: [{name: web, port: 80}]
