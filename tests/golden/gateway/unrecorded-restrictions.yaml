# Where nothing is on record, the restrictions that AWS shows stay until a configuration states a value.
# flags: --default-target-type=ip
apiVersion: gateway.networking.k8s.io/v1
kind: GatewayClass
metadata: {name: alb}
spec:
  controllerName: gateway.k8s.aws/alb
  parametersRef: {group: gateway.k8s.aws, kind: LoadBalancerConfiguration, namespace: default, name: class}
---
apiVersion: v1
kind: Service
metadata: {name: web}
spec: {selector: {app: any}, ports: [{port: 80}]}
---
apiVersion: gateway.k8s.aws/v1
kind: LoadBalancerConfiguration
metadata: {name: class}
spec:
  listenerConfigurations:
    - {protocolPort: 'HTTPS:443', defaultCertificate: 'arn:first'}
  mergingMode: prefer-gateway
---
apiVersion: gateway.k8s.aws/v1
kind: LoadBalancerConfiguration
metadata: {name: main}
spec:
  scheme: internet-facing
  sourceRanges: [192.0.2.0/24]
  securityGroupPrefixes: [pl-office]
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
apiVersion: gateway.k8s.aws/v1
kind: LoadBalancerConfiguration
metadata: {name: groups}
spec: {securityGroups: [sg-own]}
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: {name: groups}
spec:
  gatewayClassName: alb
  listeners:
    - {name: http, protocol: HTTP, port: 80}
  infrastructure: {parametersRef: {name: groups}}
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: web}
spec:
  parentRefs: [{name: main}]
  rules:
    - backendRefs: [{name: web, port: 80}]
# then: at a takeover or with the record lost, the Gateways lose their configurations, and one gets a further port
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: {name: main, annotations: {gateway.k8s.aws.addon.wafv2: 'true'}}
spec:
  gatewayClassName: alb
  listeners:
    - {name: http, protocol: HTTP, port: 80}
    - {name: https, protocol: HTTPS, port: 443}
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: {name: groups}
spec:
  gatewayClassName: alb
  listeners:
    - {name: http, protocol: HTTP, port: 80}
# then: configurations turn them off
apiVersion: gateway.k8s.aws/v1
kind: LoadBalancerConfiguration
metadata: {name: main}
spec:
  scheme: internet-facing
  sourceRanges: [0.0.0.0/0]
  wafV2: {webACL: ''}
  listenerConfigurations:
    - {protocolPort: 'HTTPS:443', defaultCertificate: 'arn:first', mutualAuthentication: {mode: 'off'}}
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: {name: main, annotations: {gateway.k8s.aws.addon.wafv2: 'true'}}
spec:
  gatewayClassName: alb
  listeners:
    - {name: https, protocol: HTTPS, port: 443}
  infrastructure: {parametersRef: {name: main}}
---
apiVersion: gateway.k8s.aws/v1
kind: LoadBalancerConfiguration
metadata: {name: groups}
spec: {securityGroups: []}
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: {name: groups}
spec:
  gatewayClassName: alb
  listeners:
    - {name: http, protocol: HTTP, port: 80}
  infrastructure: {parametersRef: {name: groups}}
