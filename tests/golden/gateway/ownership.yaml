# Which Gateways are served, held and let go.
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
apiVersion: gateway.networking.k8s.io/v1
kind: GatewayClass
metadata: {name: other}
spec: {controllerName: example.com/gateway}
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: {name: foreign}
spec: {gatewayClassName: other, listeners: [{name: tcp, protocol: TCP, port: 80}]}
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: {name: abandoned, finalizers: [gateway.k8s.aws/alb]}
spec: {gatewayClassName: other, listeners: [{name: tcp, protocol: TCP, port: 80}]}
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: {name: moving, finalizers: [gateway.k8s.aws/alb]}
spec: {gatewayClassName: nlb, listeners: [{name: tcp, protocol: TCP, port: 80}]}
---
apiVersion: gateway.k8s.aws/v1
kind: LoadBalancerConfiguration
metadata: {name: protected}
spec: {loadBalancerAttributes: [{key: deletion_protection.enabled, value: 'true'}]}
---
apiVersion: gateway.k8s.aws/v1
kind: LoadBalancerConfiguration
metadata: {name: faulty}
spec: {sourceRanges: [office], loadBalancerSubnets: [{identifier: private-a, eipAllocation: eipalloc-a}]}
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: {name: deleted, finalizers: [gateway.k8s.aws/alb], deletionTimestamp: '2026-01-01T00:00:00Z'}
spec:
  gatewayClassName: alb
  listeners: [{name: http, protocol: HTTP, port: 80}]
  infrastructure: {parametersRef: {group: gateway.k8s.aws, kind: LoadBalancerConfiguration, name: protected}}
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: {name: retained, finalizers: [gateway.k8s.aws/alb], deletionTimestamp: '2026-01-01T00:00:00Z', annotations: {aws-lbc/retain: 'true'}}
spec:
  gatewayClassName: alb
  listeners: [{name: http, protocol: HTTP, port: 80}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: {name: paused, annotations: {aws-lbc/paused: 'true'}}
spec:
  gatewayClassName: alb
  listeners: [{name: http, protocol: HTTP, port: 80}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: {name: rehearsed, annotations: {gateway.k8s.aws/dry-run: 'true'}}
spec:
  gatewayClassName: alb
  listeners: [{name: http, protocol: HTTP, port: 80}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: {name: unconfigured}
spec:
  gatewayClassName: alb
  listeners: [{name: http, protocol: HTTP, port: 80}]
  infrastructure: {parametersRef: {group: gateway.k8s.aws, kind: LoadBalancerConfiguration, name: absent}}
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: {name: faulty}
spec:
  gatewayClassName: alb
  listeners: [{name: http, protocol: HTTP, port: 80}]
  infrastructure: {parametersRef: {group: gateway.k8s.aws, kind: LoadBalancerConfiguration, name: faulty}}
