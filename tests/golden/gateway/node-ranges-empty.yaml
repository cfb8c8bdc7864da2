# Without security groups, an empty list of ranges opens nothing that is closed.
# flags: --default-target-type=ip
apiVersion: gateway.networking.k8s.io/v1
kind: GatewayClass
metadata: {name: nlb}
spec: {controllerName: gateway.k8s.aws/nlb}
---
apiVersion: gateway.k8s.aws/v1
kind: LoadBalancerConfiguration
metadata: {name: new}
spec: {disableSecurityGroup: true, sourceRanges: []}
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: {name: new}
spec:
  gatewayClassName: nlb
  listeners: [{name: main, protocol: UDP, port: 53}]
  infrastructure: {parametersRef: {name: new}}
---
apiVersion: gateway.networking.k8s.io/v1
kind: UDPRoute
metadata: {name: new}
spec: {parentRefs: [{name: new}], rules: [{backendRefs: [{name: new, port: 53}]}]}
---
apiVersion: v1
kind: Service
metadata: {name: new}
spec: {selector: {app: new}, ports: [{port: 53, targetPort: 5351, protocol: UDP}]}
---
apiVersion: gateway.k8s.aws/v1
kind: LoadBalancerConfiguration
metadata: {name: limited}
spec: {disableSecurityGroup: true, sourceRanges: [192.0.2.0/24]}
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: {name: limited}
spec:
  gatewayClassName: nlb
  listeners: [{name: main, protocol: UDP, port: 53}]
  infrastructure: {parametersRef: {name: limited}}
---
apiVersion: gateway.networking.k8s.io/v1
kind: UDPRoute
metadata: {name: limited}
spec: {parentRefs: [{name: limited}], rules: [{backendRefs: [{name: limited, port: 53}]}]}
---
apiVersion: v1
kind: Service
metadata: {name: limited}
spec: {selector: {app: limited}, ports: [{port: 53, targetPort: 5352, protocol: UDP}]}
---
apiVersion: gateway.k8s.aws/v1
kind: LoadBalancerConfiguration
metadata: {name: open}
spec: {disableSecurityGroup: true}
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: {name: open}
spec:
  gatewayClassName: nlb
  listeners: [{name: main, protocol: UDP, port: 53}]
  infrastructure: {parametersRef: {name: open}}
---
apiVersion: gateway.networking.k8s.io/v1
kind: UDPRoute
metadata: {name: open}
spec: {parentRefs: [{name: open}], rules: [{backendRefs: [{name: open, port: 53}]}]}
---
apiVersion: v1
kind: Service
metadata: {name: open}
spec: {selector: {app: open}, ports: [{port: 53, targetPort: 5353, protocol: UDP}]}
# then: the other two get an empty list
apiVersion: gateway.k8s.aws/v1
kind: LoadBalancerConfiguration
metadata: {name: limited}
spec: {disableSecurityGroup: true, sourceRanges: []}
---
apiVersion: gateway.k8s.aws/v1
kind: LoadBalancerConfiguration
metadata: {name: open}
spec: {disableSecurityGroup: true, sourceRanges: []}
