# Without security groups and without a record, the bindings tell of source ranges. A default is not taken for one.
# flags: --default-target-type=ip
apiVersion: gateway.networking.k8s.io/v1
kind: GatewayClass
metadata: {name: nlb}
spec: {controllerName: gateway.k8s.aws/nlb}
---
apiVersion: gateway.k8s.aws/v1
kind: LoadBalancerConfiguration
metadata: {name: outside}
spec: {disableSecurityGroup: true, sourceRanges: [192.0.2.0/24, '::/0']}
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: {name: outside}
spec:
  gatewayClassName: nlb
  listeners: [{name: main, protocol: UDP, port: 53}]
  infrastructure: {parametersRef: {name: outside}}
---
apiVersion: gateway.networking.k8s.io/v1
kind: UDPRoute
metadata: {name: outside}
spec: {parentRefs: [{name: outside}], rules: [{backendRefs: [{name: outside, port: 53}]}]}
---
apiVersion: v1
kind: Service
metadata: {name: outside}
spec: {selector: {app: outside}, ports: [{port: 53, targetPort: 5351, protocol: UDP}]}
---
apiVersion: gateway.k8s.aws/v1
kind: LoadBalancerConfiguration
metadata: {name: inside}
spec: {disableSecurityGroup: true, sourceRanges: [10.0.3.0/24, 10.0.4.0/24, 10.0.5.0/24]}
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: {name: inside}
spec:
  gatewayClassName: nlb
  listeners: [{name: main, protocol: UDP, port: 53}]
  infrastructure: {parametersRef: {name: inside}}
---
apiVersion: gateway.networking.k8s.io/v1
kind: UDPRoute
metadata: {name: inside}
spec: {parentRefs: [{name: inside}], rules: [{backendRefs: [{name: inside, port: 53}]}]}
---
apiVersion: v1
kind: Service
metadata: {name: inside}
spec: {selector: {app: inside}, ports: [{port: 53, targetPort: 5352, protocol: UDP}]}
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
spec: {selector: {app: vpc}, ports: [{port: 53, targetPort: 5353, protocol: UDP}]}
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
spec: {selector: {app: subnets}, ports: [{port: 53, targetPort: 5354, protocol: TCP}]}
# then: at a takeover or with the record lost, the ranges are missing from two configurations
apiVersion: gateway.k8s.aws/v1
kind: LoadBalancerConfiguration
metadata: {name: outside}
spec: {disableSecurityGroup: true}
---
apiVersion: gateway.k8s.aws/v1
kind: LoadBalancerConfiguration
metadata: {name: inside}
spec: {disableSecurityGroup: true}
# then: a newcomer would open the pods behind the kept ranges
apiVersion: gateway.k8s.aws/v1
kind: LoadBalancerConfiguration
metadata: {name: newcomer}
spec: {disableSecurityGroup: true}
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
spec: {selector: {app: newcomer}, ports: [{port: 53, targetPort: 5352, protocol: UDP}]}
