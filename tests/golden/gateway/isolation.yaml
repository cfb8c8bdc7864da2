# A listener's host is its own routes' alone.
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
    - {name: shop, protocol: HTTP, port: 80, hostname: shop.example.com}
    - {name: wide, protocol: HTTP, port: 80, hostname: '*.example.com', allowedRoutes: {namespaces: {from: All}}}
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: shop}
spec:
  parentRefs: [{name: main, namespace: default, sectionName: shop}]
  rules:
    - backendRefs: [{name: web, port: 80}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: named, namespace: guest}
spec:
  parentRefs: [{name: main, namespace: default, sectionName: wide}]
  hostnames: [shop.example.com, guest.example.com]
  rules:
    - matches: [{path: {type: Exact, value: /login}}]
      backendRefs: [{name: web, port: 80}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: any, namespace: guest}
spec:
  parentRefs: [{name: main, namespace: default, sectionName: wide}]
  rules:
    - matches: [{path: {value: /api}}]
      backendRefs: [{name: web, port: 80}]
# then: the shop leaves some paths unrouted, which a fence keeps from the guest
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: shop}
spec:
  parentRefs: [{name: main, namespace: default, sectionName: shop}]
  rules:
    - matches: [{path: {value: /cart}}]
      backendRefs: [{name: web, port: 80}]
# then: the guest is held, and the fence stays
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: any, namespace: guest, annotations: {aws-lbc/paused: 'true'}}
spec:
  parentRefs: [{name: main, namespace: default, sectionName: wide}]
  rules:
    - matches: [{path: {value: /api}}]
      backendRefs: [{name: web, port: 80}]
