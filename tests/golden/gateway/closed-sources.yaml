# Prefix lists alone restrict, and sources that nothing would check open no port.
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
apiVersion: v1
kind: Service
metadata: {name: seeing}
spec: {selector: {app: any}, ports: [{port: 80}]}
---
apiVersion: gateway.k8s.aws/v1
kind: TargetGroupConfiguration
metadata: {name: seeing}
spec:
  targetReference: {name: seeing}
  defaultConfiguration: {targetGroupAttributes: [{key: preserve_client_ip.enabled, value: 'true'}]}
---
apiVersion: gateway.k8s.aws/v1
kind: LoadBalancerConfiguration
metadata: {name: lists}
spec: {securityGroupPrefixes: [pl-office]}
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: {name: lists}
spec:
  gatewayClassName: alb
  listeners:
    - {name: http, protocol: HTTP, port: 80}
  infrastructure: {parametersRef: {name: lists}}
---
apiVersion: gateway.k8s.aws/v1
kind: LoadBalancerConfiguration
metadata: {name: inherited}
spec: {securityGroupPrefixes: [pl-office], sourceRanges: [0.0.0.0/0]}
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: {name: inherited}
spec:
  gatewayClassName: alb
  listeners:
    - {name: http, protocol: HTTP, port: 80}
  infrastructure: {parametersRef: {name: inherited}}
---
apiVersion: gateway.k8s.aws/v1
kind: LoadBalancerConfiguration
metadata: {name: no-lists}
spec: {disableSecurityGroup: true, securityGroupPrefixes: [pl-office]}
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: {name: no-lists}
spec:
  gatewayClassName: nlb
  listeners:
    - {name: tcp, protocol: TCP, port: 80}
  infrastructure: {parametersRef: {name: no-lists}}
---
apiVersion: gateway.k8s.aws/v1
kind: LoadBalancerConfiguration
metadata: {name: no-groups}
spec: {disableSecurityGroup: true, securityGroups: [sg-own]}
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: {name: no-groups}
spec:
  gatewayClassName: nlb
  listeners:
    - {name: tcp, protocol: TCP, port: 80}
  infrastructure: {parametersRef: {name: no-groups}}
---
apiVersion: gateway.k8s.aws/v1
kind: LoadBalancerConfiguration
metadata: {name: ranges}
spec: {disableSecurityGroup: true, sourceRanges: [192.0.2.0/24]}
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: {name: ranges}
spec:
  gatewayClassName: nlb
  listeners:
    - {name: tcp, protocol: TCP, port: 80}
    - {name: other, protocol: TCP, port: 81}
  infrastructure: {parametersRef: {name: ranges}}
---
apiVersion: gateway.networking.k8s.io/v1
kind: TCPRoute
metadata: {name: blind}
spec:
  parentRefs: [{name: ranges, port: 80}]
  rules:
    - backendRefs: [{name: web, port: 80}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: TCPRoute
metadata: {name: seeing}
spec:
  parentRefs: [{name: ranges, port: 81}]
  rules:
    - backendRefs: [{name: seeing, port: 80}]
# then: at a takeover, one is open beside its lists, and stays so
apiVersion: gateway.k8s.aws/v1
kind: LoadBalancerConfiguration
metadata: {name: inherited}
spec: {securityGroupPrefixes: [pl-office]}
# then: it gets another port, which admits the lists alone, and the NLB loses its configuration
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: {name: inherited}
spec:
  gatewayClassName: alb
  listeners:
    - {name: http, protocol: HTTP, port: 80}
    - {name: more, protocol: HTTP, port: 81}
  infrastructure: {parametersRef: {name: inherited}}
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: {name: ranges}
spec:
  gatewayClassName: nlb
  listeners:
    - {name: tcp, protocol: TCP, port: 80}
    - {name: other, protocol: TCP, port: 81}
