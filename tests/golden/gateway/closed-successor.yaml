# A route keeps its port while the listener that replaces it cannot open.
# flags: --default-target-type=ip
apiVersion: gateway.networking.k8s.io/v1
kind: GatewayClass
metadata: {name: alb}
spec: {controllerName: gateway.k8s.aws/alb}
---
apiVersion: v1
kind: Service
metadata:
  name: web
spec: {selector: {app: web}, ports: [{port: 80}]}
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: {name: secured}
spec: {gatewayClassName: alb, listeners: [{name: web, protocol: HTTP, port: 80}]}
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: secured}
spec:
  parentRefs: [{name: secured}]
  hostnames: [example.com]
  rules: [{backendRefs: [{name: web, port: 80}]}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: {name: mistyped}
spec: {gatewayClassName: alb, listeners: [{name: web, protocol: HTTP, port: 80}]}
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: mistyped}
spec:
  parentRefs: [{name: mistyped}]
  hostnames: [example.com]
  rules: [{backendRefs: [{name: web, port: 80}]}]

# then: one moves to HTTPS without a certificate, and one has a slip in its protocol
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: {name: secured}
spec: {gatewayClassName: alb, listeners: [{name: web, protocol: HTTPS, port: 443}]}
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: {name: mistyped}
spec: {gatewayClassName: alb, listeners: [{name: web, protocol: http, port: 80}]}
