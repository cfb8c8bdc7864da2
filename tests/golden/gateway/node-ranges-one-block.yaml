# One of the VPC's blocks is a restriction, and all of them are the default.
# flags: --default-target-type=ip
# blocks: 100.64.0.0/16
apiVersion: gateway.networking.k8s.io/v1
kind: GatewayClass
metadata: {name: nlb}
spec: {controllerName: gateway.k8s.aws/nlb}
---
apiVersion: gateway.k8s.aws/v1
kind: LoadBalancerConfiguration
metadata: {name: emptied}
spec: {disableSecurityGroup: true, sourceRanges: [10.0.0.0/16]}
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: {name: emptied}
spec:
  gatewayClassName: nlb
  listeners: [{name: main, protocol: UDP, port: 53}]
  infrastructure: {parametersRef: {name: emptied}}
---
apiVersion: gateway.networking.k8s.io/v1
kind: UDPRoute
metadata: {name: emptied}
spec: {parentRefs: [{name: emptied}], rules: [{backendRefs: [{name: emptied, port: 53}]}]}
---
apiVersion: v1
kind: Service
metadata: {name: emptied}
spec: {selector: {app: emptied}, ports: [{port: 53, targetPort: 5351, protocol: UDP}]}
---
apiVersion: gateway.k8s.aws/v1
kind: LoadBalancerConfiguration
metadata: {name: removed}
spec: {disableSecurityGroup: true, sourceRanges: [10.0.0.0/16]}
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: {name: removed}
spec:
  gatewayClassName: nlb
  listeners: [{name: main, protocol: UDP, port: 53}]
  infrastructure: {parametersRef: {name: removed}}
---
apiVersion: gateway.networking.k8s.io/v1
kind: UDPRoute
metadata: {name: removed}
spec: {parentRefs: [{name: removed}], rules: [{backendRefs: [{name: removed, port: 53}]}]}
---
apiVersion: v1
kind: Service
metadata: {name: removed}
spec: {selector: {app: removed}, ports: [{port: 53, targetPort: 5352, protocol: UDP}]}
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
# then: at a takeover or with the record lost, one list is empty and one is missing
apiVersion: gateway.k8s.aws/v1
kind: LoadBalancerConfiguration
metadata: {name: emptied}
spec: {disableSecurityGroup: true, sourceRanges: []}
---
apiVersion: gateway.k8s.aws/v1
kind: LoadBalancerConfiguration
metadata: {name: removed}
spec: {disableSecurityGroup: true}
