# A class's configuration that would lift the Gateway's restriction holds the Gateway.
# flags: --default-target-type=ip
apiVersion: gateway.networking.k8s.io/v1
kind: GatewayClass
metadata: {name: alb}
spec:
  controllerName: gateway.k8s.aws/alb
  parametersRef: {group: gateway.k8s.aws, kind: LoadBalancerConfiguration, namespace: default, name: open}
---
apiVersion: gateway.k8s.aws/v1
kind: LoadBalancerConfiguration
metadata: {name: open}
spec: {wafV2: {webACL: ''}, sourceRanges: [0.0.0.0/0]}
---
apiVersion: gateway.k8s.aws/v1
kind: LoadBalancerConfiguration
metadata: {name: acl}
spec: {wafV2: {webACL: 'arn:acl'}}
---
apiVersion: gateway.k8s.aws/v1
kind: LoadBalancerConfiguration
metadata: {name: ranges}
spec: {sourceRanges: [192.0.2.0/24]}
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: {name: acl}
spec:
  gatewayClassName: alb
  listeners:
    - {name: http, protocol: HTTP, port: 80}
  infrastructure: {parametersRef: {name: acl}}
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: {name: ranges}
spec:
  gatewayClassName: alb
  listeners:
    - {name: http, protocol: HTTP, port: 80}
  infrastructure: {parametersRef: {name: ranges}}
