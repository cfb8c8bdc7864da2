# Whether an NLB has security groups is fixed when it is created, and the targets' rules keep to that.
# flags: --default-target-type=ip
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
metadata: {name: with}
spec: {}
---
apiVersion: gateway.k8s.aws/v1
kind: LoadBalancerConfiguration
metadata: {name: without}
spec: {disableSecurityGroup: true}
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: {name: with}
spec:
  gatewayClassName: nlb
  listeners:
    - {name: tcp, protocol: TCP, port: 80}
  infrastructure: {parametersRef: {group: gateway.k8s.aws, kind: LoadBalancerConfiguration, name: with}}
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: {name: without}
spec:
  gatewayClassName: nlb
  listeners:
    - {name: tcp, protocol: TCP, port: 80}
  infrastructure: {parametersRef: {group: gateway.k8s.aws, kind: LoadBalancerConfiguration, name: without}}
---
apiVersion: gateway.networking.k8s.io/v1
kind: TCPRoute
metadata: {name: web}
spec:
  parentRefs: [{name: with}, {name: without}]
  rules:
    - {backendRefs: [{name: web, port: 80}]}
# then: each asks for the opposite
apiVersion: gateway.k8s.aws/v1
kind: LoadBalancerConfiguration
metadata: {name: with}
spec: {disableSecurityGroup: true}
---
apiVersion: gateway.k8s.aws/v1
kind: LoadBalancerConfiguration
metadata: {name: without}
spec: {enableICMP: true}
