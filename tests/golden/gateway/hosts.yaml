# A host that belongs to a namespace is refused to the routes and ListenerSets of others.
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
apiVersion: v1
kind: Namespace
metadata: {name: shop, annotations: {aws-lbc/hosts: shop.example.com}}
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
kind: ListenerSet
metadata: {name: squatter, namespace: guest}
spec:
  parentRef: {name: main, namespace: default}
  listeners:
    - {name: shop, protocol: HTTP, port: 80, hostname: shop.example.com}
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: site, namespace: shop}
spec:
  parentRefs: [{name: main, namespace: default}]
  hostnames: [shop.example.com]
  rules:
    - backendRefs: [{name: web, port: 80}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: named, namespace: guest}
spec:
  parentRefs: [{name: main, namespace: default}]
  hostnames: [shop.example.com]
  rules:
    - matches: [{path: {value: /login}}]
      backendRefs: [{name: web, port: 80}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: by-listener, namespace: guest}
spec:
  parentRefs: [{kind: ListenerSet, name: squatter}]
  rules:
    - matches: [{path: {value: /cart}}]
      backendRefs: [{name: web, port: 80}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: own, namespace: guest}
spec:
  parentRefs: [{name: main, namespace: default}]
  hostnames: [guest.example.com]
  rules:
    - backendRefs: [{name: web, port: 80}]
