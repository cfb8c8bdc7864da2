# A port whose client certificates would go unchecked stays closed, and the other ports open.
# flags: --default-target-type=ip
apiVersion: gateway.networking.k8s.io/v1
kind: GatewayClass
metadata: {name: alb}
spec: {controllerName: gateway.k8s.aws/alb}
---
apiVersion: gateway.networking.k8s.io/v1
kind: GatewayClass
metadata: {name: nlb}
spec: {controllerName: gateway.k8s.aws/nlb}
---
apiVersion: v1
kind: Service
metadata: {name: web}
spec: {selector: {app: any}, ports: [{port: 80}]}
---
apiVersion: gateway.k8s.aws/v1
kind: LoadBalancerConfiguration
metadata: {name: plain}
spec:
  listenerConfigurations:
    - {protocolPort: 'HTTPS:443', defaultCertificate: 'arn:first'}
---
apiVersion: gateway.k8s.aws/v1
kind: LoadBalancerConfiguration
metadata: {name: verifying}
spec:
  listenerConfigurations:
    - {protocolPort: 'HTTPS:443', defaultCertificate: 'arn:first', mutualAuthentication: {mode: verify, trustStore: clients}}
---
apiVersion: gateway.k8s.aws/v1
kind: LoadBalancerConfiguration
metadata: {name: protocol}
spec:
  listenerConfigurations:
    - {protocolPort: 'HTTPS:443', defaultCertificate: 'arn:first'}
    - {protocolPort: 'HTTP:443', mutualAuthentication: {mode: verify, trustStore: clients}}
---
apiVersion: gateway.k8s.aws/v1
kind: LoadBalancerConfiguration
metadata: {name: port}
spec:
  listenerConfigurations:
    - {protocolPort: 'HTTPS:443', defaultCertificate: 'arn:first'}
    - {protocolPort: 'HTTPS:4443', mutualAuthentication: {mode: verify, trustStore: clients}}
---
apiVersion: gateway.k8s.aws/v1
kind: LoadBalancerConfiguration
metadata: {name: http}
spec:
  listenerConfigurations:
    - {protocolPort: 'HTTP:80', mutualAuthentication: {mode: verify, trustStore: clients}}
---
apiVersion: gateway.k8s.aws/v1
kind: LoadBalancerConfiguration
metadata: {name: nlb}
spec:
  listenerConfigurations:
    - {protocolPort: 'TLS:443', defaultCertificate: 'arn:first', mutualAuthentication: {mode: verify, trustStore: clients}}
---
apiVersion: gateway.networking.k8s.io/v1
kind: GatewayClass
metadata: {name: overruling}
spec:
  controllerName: gateway.k8s.aws/alb
  parametersRef: {group: gateway.k8s.aws, kind: LoadBalancerConfiguration, namespace: default, name: plain}
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: {name: validation}
spec:
  gatewayClassName: alb
  listeners:
    - {name: http, protocol: HTTP, port: 80}
    - {name: https, protocol: HTTPS, port: 443}
  infrastructure: {parametersRef: {name: plain}}
  tls: {frontend: {default: {validation: {caCertificateRefs: [{kind: ConfigMap, name: clients}]}}}}
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: {name: per-port}
spec:
  gatewayClassName: alb
  listeners:
    - {name: https, protocol: HTTPS, port: 443}
  infrastructure: {parametersRef: {name: plain}}
  tls: {frontend: {default: {}, perPort: [{port: 443, tls: {validation: {caCertificateRefs: [{kind: ConfigMap, name: clients}]}}}]}}
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: {name: trust-store}
spec:
  gatewayClassName: alb
  listeners:
    - {name: https, protocol: HTTPS, port: 443}
  infrastructure: {parametersRef: {name: verifying}}
  tls: {frontend: {default: {validation: {caCertificateRefs: [{kind: ConfigMap, name: clients}]}}}}
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: {name: wrong-protocol}
spec:
  gatewayClassName: alb
  listeners:
    - {name: https, protocol: HTTPS, port: 443}
  infrastructure: {parametersRef: {name: protocol}}
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: {name: wrong-port}
spec:
  gatewayClassName: alb
  listeners:
    - {name: https, protocol: HTTPS, port: 443}
  infrastructure: {parametersRef: {name: port}}
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: {name: http}
spec:
  gatewayClassName: alb
  listeners:
    - {name: http, protocol: HTTP, port: 80}
  infrastructure: {parametersRef: {name: http}}
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: {name: overruled}
spec:
  gatewayClassName: overruling
  listeners:
    - {name: https, protocol: HTTPS, port: 443}
  infrastructure: {parametersRef: {name: verifying}}
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: {name: nlb}
spec:
  gatewayClassName: nlb
  listeners:
    - {name: tls, protocol: TLS, port: 443}
  infrastructure: {parametersRef: {name: nlb}}
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: web}
spec:
  parentRefs: [{name: validation}, {name: per-port}, {name: trust-store}, {name: wrong-protocol}, {name: wrong-port}, {name: http}, {name: overruled}]
  rules:
    - backendRefs: [{name: web, port: 80}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: TCPRoute
metadata: {name: stream}
spec:
  parentRefs: [{name: nlb}]
  rules:
    - backendRefs: [{name: web, port: 80}]
