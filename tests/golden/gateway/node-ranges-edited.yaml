# Two Gateways whose pods share a node rule can widen their ranges together, but not alone.
# flags: --default-target-type=ip
apiVersion: gateway.networking.k8s.io/v1
kind: GatewayClass
metadata: {name: nlb}
spec: {controllerName: gateway.k8s.aws/nlb}
---
apiVersion: gateway.k8s.aws/v1
kind: LoadBalancerConfiguration
metadata: {name: a}
spec: {disableSecurityGroup: true, sourceRanges: [10.0.9.0/24]}
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: {name: a}
spec:
  gatewayClassName: nlb
  listeners: [{name: main, protocol: UDP, port: 53}]
  infrastructure: {parametersRef: {name: a}}
---
apiVersion: gateway.networking.k8s.io/v1
kind: UDPRoute
metadata: {name: a}
spec: {parentRefs: [{name: a}], rules: [{backendRefs: [{name: a, port: 53}]}]}
---
apiVersion: v1
kind: Service
metadata: {name: a}
spec: {selector: {app: a}, ports: [{port: 53, targetPort: 5353, protocol: UDP}]}
---
apiVersion: gateway.k8s.aws/v1
kind: LoadBalancerConfiguration
metadata: {name: b}
spec: {disableSecurityGroup: true, sourceRanges: [10.0.9.0/24]}
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: {name: b}
spec:
  gatewayClassName: nlb
  listeners: [{name: main, protocol: UDP, port: 53}]
  infrastructure: {parametersRef: {name: b}}
---
apiVersion: gateway.networking.k8s.io/v1
kind: UDPRoute
metadata: {name: b}
spec: {parentRefs: [{name: b}], rules: [{backendRefs: [{name: b, port: 53}]}]}
---
apiVersion: v1
kind: Service
metadata: {name: b}
spec: {selector: {app: b}, ports: [{port: 53, targetPort: 5353, protocol: UDP}]}
# then: both add a range
apiVersion: gateway.k8s.aws/v1
kind: LoadBalancerConfiguration
metadata: {name: a}
spec: {disableSecurityGroup: true, sourceRanges: [10.0.9.0/24, 192.0.2.0/24]}
---
apiVersion: gateway.k8s.aws/v1
kind: LoadBalancerConfiguration
metadata: {name: b}
spec: {disableSecurityGroup: true, sourceRanges: [10.0.9.0/24, 192.0.2.0/24]}
# then: one adds another
apiVersion: gateway.k8s.aws/v1
kind: LoadBalancerConfiguration
metadata: {name: a}
spec: {disableSecurityGroup: true, sourceRanges: [10.0.9.0/24, 192.0.2.0/24, 198.51.100.0/24]}
