# What would do something other than it says is refused, and stays where it is live.
# flags: --default-target-type=ip
apiVersion: gateway.networking.k8s.io/v1
kind: GatewayClass
metadata: {name: alb}
spec: {controllerName: gateway.k8s.aws/alb}
---
apiVersion: v1
kind: Service
metadata: {name: web}
spec: {selector: {app: any}, ports: [{port: 80}]}
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: {name: main}
spec:
  gatewayClassName: alb
  listeners:
    - {name: http, protocol: HTTP, port: 80, allowedRoutes: {kinds: [{kind: HTTPRoute}, {kind: GRPCRoute}]}}
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: {name: addressed}
spec:
  gatewayClassName: alb
  listeners:
    - {name: http, protocol: HTTP, port: 80}
  addresses: [{type: IPAddress, value: 192.0.2.1}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: query}
spec:
  parentRefs: [{name: main}]
  rules:
    - matches: [{queryParams: [{type: RegularExpression, name: id, value: "^7"}]}]
      backendRefs: [{name: web, port: 80}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: GRPCRoute
metadata: {name: grpc}
spec:
  parentRefs: [{name: main}]
  rules:
    - matches: [{method: {type: RegularExpression, service: "shop.*"}}]
      backendRefs: [{name: web, port: 80}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: prefix}
spec:
  parentRefs: [{name: main}]
  rules:
    - matches: [{path: {value: /old}}]
      filters: [{type: RequestRedirect, requestRedirect: {hostname: new.example, path: {replacePrefixMatch: /new}}}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: knative}
spec:
  parentRefs: [{name: main}]
  rules:
    - matches: [{path: {value: /knative}}]
      backendRefs: [{group: serving.knative.dev, kind: Service, name: web, port: 80}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: parent}
spec:
  parentRefs: [{group: networking.istio.io, name: main}]
  rules:
    - matches: [{path: {value: /parent}}]
      backendRefs: [{name: web, port: 80}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: live-backend}
spec:
  parentRefs: [{name: main}]
  rules:
    - matches: [{path: {value: /backend}}]
      backendRefs: [{name: web, port: 80}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: live-parent}
spec:
  parentRefs: [{name: main}]
  rules:
    - matches: [{path: {value: /live}}]
      backendRefs: [{name: web, port: 80}]
# then: at a takeover, live ones turn out to have such fields
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: {name: main}
spec:
  gatewayClassName: alb
  listeners:
    - {name: http, protocol: HTTP, port: 80, allowedRoutes: {kinds: [{kind: HTTPRoute}, {kind: GRPCRoute}]}}
  addresses: [{type: IPAddress, value: 192.0.2.1}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: live-backend}
spec:
  parentRefs: [{name: main}]
  rules:
    - matches: [{path: {value: /backend}}]
      backendRefs: [{group: serving.knative.dev, kind: Service, name: web, port: 80}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: live-parent}
spec:
  parentRefs: [{group: networking.istio.io, name: main}]
  rules:
    - matches: [{path: {value: /live}}]
      backendRefs: [{name: web, port: 80}]
