# A ListenerSet of another namespace takes no host from a live rule that names it.
# flags: --default-target-type=ip
apiVersion: gateway.networking.k8s.io/v1
kind: GatewayClass
metadata: {name: alb}
spec: {controllerName: gateway.k8s.aws/alb}
---
apiVersion: v1
kind: Service
metadata: {name: web, namespace: shop}
spec: {selector: {app: any}, ports: [{port: 80}]}
---
apiVersion: v1
kind: Service
metadata: {name: web, namespace: guest}
spec: {selector: {app: any}, ports: [{port: 80}]}
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: {name: main}
spec:
  gatewayClassName: alb
  listeners:
    - {name: http, protocol: HTTP, port: 80, allowedRoutes: {namespaces: {from: All}}}
  allowedListeners: {namespaces: {from: All}}
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: site, namespace: shop}
spec:
  parentRefs: [{name: main, namespace: default}]
  hostnames: [shop.example.com]
  rules:
    - backendRefs: [{name: web, port: 80}]
# then: a guest brings a listener for the whole domain
apiVersion: gateway.networking.k8s.io/v1
kind: ListenerSet
metadata: {name: all, namespace: guest}
spec:
  parentRef: {name: main, namespace: default}
  listeners:
    - {name: wide, protocol: HTTP, port: 80, hostname: '*.example.com', allowedRoutes: {namespaces: {from: All}}}
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: site, namespace: guest}
spec:
  parentRefs: [{kind: ListenerSet, name: all}]
  rules:
    - backendRefs: [{name: web, port: 80}]
