# While a Gateway's edit of its ranges is held, no newcomer opens the pods behind the ranges that it had.
# flags: --default-target-type=ip
apiVersion: gateway.networking.k8s.io/v1
kind: GatewayClass
metadata: {name: nlb}
spec: {controllerName: gateway.k8s.aws/nlb}
---
apiVersion: gateway.k8s.aws/v1
kind: LoadBalancerConfiguration
metadata: {name: office}
spec: {disableSecurityGroup: true, sourceRanges: [10.0.9.0/24]}
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: {name: office}
spec:
  gatewayClassName: nlb
  listeners: [{name: main, protocol: UDP, port: 53}]
  infrastructure: {parametersRef: {name: office}}
---
apiVersion: gateway.networking.k8s.io/v1
kind: UDPRoute
metadata: {name: office}
spec: {parentRefs: [{name: office}], rules: [{backendRefs: [{name: office, port: 53}]}]}
---
apiVersion: v1
kind: Service
metadata: {name: office}
spec: {selector: {app: office}, ports: [{port: 53, targetPort: 5353, protocol: UDP}]}
# then: a range is mistyped, and a newcomer has the same port
apiVersion: gateway.k8s.aws/v1
kind: LoadBalancerConfiguration
metadata: {name: office}
spec: {disableSecurityGroup: true, sourceRanges: [10.0.9.0/42]}
---
apiVersion: gateway.k8s.aws/v1
kind: LoadBalancerConfiguration
metadata: {name: newcomer}
spec: {disableSecurityGroup: true, sourceRanges: [0.0.0.0/0]}
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: {name: newcomer}
spec:
  gatewayClassName: nlb
  listeners: [{name: main, protocol: UDP, port: 53}]
  infrastructure: {parametersRef: {name: newcomer}}
---
apiVersion: gateway.networking.k8s.io/v1
kind: UDPRoute
metadata: {name: newcomer}
spec: {parentRefs: [{name: newcomer}], rules: [{backendRefs: [{name: newcomer, port: 53}]}]}
---
apiVersion: v1
kind: Service
metadata: {name: newcomer}
spec: {selector: {app: newcomer}, ports: [{port: 53, targetPort: 5353, protocol: UDP}]}
