# A Gateway gives its load balancer up only when its own manifest names another controller's class.
# flags: --default-target-type=ip
apiVersion: gateway.networking.k8s.io/v1
kind: GatewayClass
metadata: {name: alb}
spec: {controllerName: gateway.k8s.aws/alb}
---
apiVersion: gateway.networking.k8s.io/v1
kind: GatewayClass
metadata: {name: other}
spec: {controllerName: example.com/gateway}
---
apiVersion: gateway.networking.k8s.io/v1
kind: GatewayClass
metadata: {name: near}
spec: {controllerName: gateway.k8s.aws/ALB}
---
apiVersion: gateway.networking.k8s.io/v1
kind: GatewayClass
metadata: {name: recreated}
spec: {controllerName: example.com/gateway}
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: {name: given-away, finalizers: [gateway.k8s.aws/alb], annotations: {status.gateway.k8s.aws/class: alb}}
spec:
  gatewayClassName: other
  listeners:
    - {name: http, protocol: HTTP, port: 80}
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: {name: mistyped, finalizers: [gateway.k8s.aws/alb], annotations: {status.gateway.k8s.aws/class: alb}}
spec:
  gatewayClassName: abl
  listeners:
    - {name: http, protocol: HTTP, port: 80}
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: {name: near-miss, finalizers: [gateway.k8s.aws/alb], annotations: {status.gateway.k8s.aws/class: alb}}
spec:
  gatewayClassName: near
  listeners:
    - {name: http, protocol: HTTP, port: 80}
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: {name: recreated, finalizers: [gateway.k8s.aws/alb], annotations: {status.gateway.k8s.aws/class: recreated}}
spec:
  gatewayClassName: recreated
  listeners:
    - {name: http, protocol: HTTP, port: 80}
