# An NLB takes no web ACL, so one that is asked for holds the Gateway.
# flags: --default-target-type=ip
apiVersion: gateway.networking.k8s.io/v1
kind: GatewayClass
metadata: {name: nlb}
spec: {controllerName: gateway.k8s.aws/nlb}
---
apiVersion: gateway.k8s.aws/v1
kind: LoadBalancerConfiguration
metadata: {name: guarded}
spec: {wafV2: {webACL: 'arn:acl'}}
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: {name: nlb}
spec:
  gatewayClassName: nlb
  listeners:
    - {name: tcp, protocol: TCP, port: 80}
  infrastructure: {parametersRef: {name: guarded}}
