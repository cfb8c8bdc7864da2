# Listed hosts and listener isolation do not undo each other, and an Ingress's restriction on a route holds it.
# flags: --default-target-type=ip
apiVersion: gateway.networking.k8s.io/v1
kind: GatewayClass
metadata: {name: alb}
spec: {controllerName: gateway.k8s.aws/alb}
---
apiVersion: v1
kind: Namespace
metadata:
  name: infra
---
apiVersion: v1
kind: Namespace
metadata:
  name: guest
---
apiVersion: v1
kind: Namespace
metadata:
  name: apps
  annotations:
    aws-lbc/hosts: '*.example.com'
---
apiVersion: v1
kind: Namespace
metadata:
  name: shop
  annotations:
    aws-lbc/hosts: 'shop.example.com, shop.example.org'
---
apiVersion: v1
kind: Service
metadata:
  namespace: apps
  name: web
spec: {selector: {app: web}, ports: [{port: 80}]}
---
apiVersion: v1
kind: Service
metadata:
  namespace: shop
  name: web
spec: {selector: {app: web}, ports: [{port: 80}]}
---
apiVersion: v1
kind: Service
metadata:
  namespace: guest
  name: web
spec: {selector: {app: web}, ports: [{port: 80}]}
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: {namespace: infra, name: fenced}
spec:
  gatewayClassName: alb
  listeners:
    - {name: shop, protocol: HTTP, port: 80, hostname: shop.example.com, allowedRoutes: {namespaces: {from: All}}}
    - {name: apps, protocol: HTTP, port: 80, hostname: "*.example.com", allowedRoutes: {namespaces: {from: All}}}
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {namespace: apps, name: all}
spec:
  parentRefs: [{namespace: infra, name: fenced, sectionName: apps}]
  hostnames: ["*.example.com"]
  rules: [{matches: [{path: {value: /all}}], backendRefs: [{name: web, port: 80}]}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {namespace: shop, name: cart}
spec:
  parentRefs: [{namespace: infra, name: fenced, sectionName: shop}]
  hostnames: [shop.example.com]
  rules: [{matches: [{path: {value: /cart}}], backendRefs: [{name: web, port: 80}]}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: {namespace: infra, name: open}
spec:
  gatewayClassName: alb
  allowedListeners: {namespaces: {from: All}}
  listeners:
    - {name: http, protocol: HTTP, port: 80, allowedRoutes: {namespaces: {from: All}}}
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {namespace: shop, name: site}
spec:
  parentRefs: [{namespace: infra, name: open, sectionName: http}]
  hostnames: [shop.example.org]
  rules: [{matches: [{path: {value: /site}}], backendRefs: [{name: web, port: 80}]}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: ListenerSet
metadata: {namespace: guest, name: wide}
spec:
  parentRef: {namespace: infra, name: open}
  listeners: [{name: wide, protocol: HTTP, port: 80, hostname: "*.example.org"}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {namespace: guest, name: site}
spec:
  parentRefs: [{kind: ListenerSet, name: wide}]
  hostnames: ["*.example.org"]
  rules: [{matches: [{path: {value: /site}}], backendRefs: [{name: web, port: 80}]}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {namespace: shop, name: admin, annotations: {alb.ingress.kubernetes.io/auth-type: oidc}}
spec:
  parentRefs: [{namespace: infra, name: open, sectionName: http}]
  hostnames: [shop.example.org]
  rules: [{matches: [{path: {value: /admin}}], backendRefs: [{name: web, port: 80}]}]
