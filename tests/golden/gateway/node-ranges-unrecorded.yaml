# Without security groups and without a record, the bindings tell of source ranges. A default is not taken for one.
# flags: --default-target-type=ip
apiVersion: gateway.networking.k8s.io/v1
kind: GatewayClass
metadata: {name: nlb}
spec: {controllerName: gateway.k8s.aws/nlb}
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
spec: {selector: {app: limited}, ports: [{port: 53, targetPort: 5351, protocol: UDP}]}
---
apiVersion: gateway.k8s.aws/v1
kind: LoadBalancerConfiguration
metadata: {name: vpc}
spec: {disableSecurityGroup: true}
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: {name: vpc}
spec:
  gatewayClassName: nlb
  listeners: [{name: main, protocol: UDP, port: 53}]
  infrastructure: {parametersRef: {name: vpc}}
---
apiVersion: gateway.networking.k8s.io/v1
kind: UDPRoute
metadata: {name: vpc}
spec: {parentRefs: [{name: vpc}], rules: [{backendRefs: [{name: vpc, port: 53}]}]}
---
apiVersion: v1
kind: Service
metadata: {name: vpc}
spec: {selector: {app: vpc}, ports: [{port: 53, targetPort: 5352, protocol: UDP}]}
---
apiVersion: gateway.k8s.aws/v1
kind: LoadBalancerConfiguration
metadata: {name: subnets}
spec: {disableSecurityGroup: true}
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: {name: subnets}
spec:
  gatewayClassName: nlb
  listeners: [{name: main, protocol: TCP, port: 53}]
  infrastructure: {parametersRef: {name: subnets}}
---
apiVersion: gateway.networking.k8s.io/v1
kind: TCPRoute
metadata: {name: subnets}
spec: {parentRefs: [{name: subnets}], rules: [{backendRefs: [{name: subnets, port: 53}]}]}
---
apiVersion: v1
kind: Service
metadata: {name: subnets}
spec: {selector: {app: subnets}, ports: [{port: 53, targetPort: 5353, protocol: TCP}]}
---
apiVersion: gateway.k8s.aws/v1
kind: LoadBalancerConfiguration
metadata: {name: nobody}
spec: {disableSecurityGroup: true, sourceRanges: []}
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: {name: nobody}
spec:
  gatewayClassName: nlb
  listeners: [{name: main, protocol: UDP, port: 53}]
  infrastructure: {parametersRef: {name: nobody}}
---
apiVersion: gateway.networking.k8s.io/v1
kind: UDPRoute
metadata: {name: nobody}
spec: {parentRefs: [{name: nobody}], rules: [{backendRefs: [{name: nobody, port: 53}]}]}
---
apiVersion: v1
kind: Service
metadata: {name: nobody}
spec: {selector: {app: nobody}, ports: [{port: 53, targetPort: 5354, protocol: UDP}]}
# then: at a takeover or with the record lost, the ranges are missing from the configuration
apiVersion: gateway.k8s.aws/v1
kind: LoadBalancerConfiguration
metadata: {name: limited}
spec: {disableSecurityGroup: true}
