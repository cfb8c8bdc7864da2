# Host names, discovered certificates, conflicts and ListenerSets.
# flags: --default-target-type=ip
# certificate: wild *.example.com
# certificate: org example.org
apiVersion: gateway.networking.k8s.io/v1
kind: GatewayClass
metadata: {name: alb}
spec: {controllerName: gateway.k8s.aws/alb}
---
apiVersion: v1
kind: Service
metadata: {name: web}
spec: {selector: {app: any}, ports: [{port: 80, targetPort: 8080}]}
---
apiVersion: v1
kind: Service
metadata: {name: web, namespace: team}
spec: {selector: {app: any}, ports: [{port: 80, targetPort: 8080}]}
---
apiVersion: v1
kind: Namespace
metadata: {name: team, labels: {listeners: allowed}}
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: {name: main}
spec:
  gatewayClassName: alb
  allowedListeners: {namespaces: {from: Selector, selector: {matchLabels: {listeners: allowed}}}}
  listeners:
    - {name: wild, protocol: HTTPS, port: 443, hostname: '*.example.com'}
    - {name: again, protocol: HTTPS, port: 443, hostname: '*.example.com'}
    - {name: plain, protocol: HTTP, port: 443}
    - {name: any, protocol: HTTPS, port: 8443}
    - {name: idle, protocol: HTTP, port: 80}
    - {name: stream, protocol: TCP, port: 9000}
    - {name: kinds, protocol: HTTP, port: 81, allowedRoutes: {kinds: [{kind: UDPRoute}]}}
---
apiVersion: gateway.networking.k8s.io/v1
kind: ListenerSet
metadata: {name: extra, namespace: team}
spec:
  parentRef: {name: main, namespace: default}
  listeners: [{name: org, protocol: HTTPS, port: 443, hostname: example.org}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: ListenerSet
metadata: {name: extra, namespace: guest}
spec:
  parentRef: {name: main, namespace: default}
  listeners: [{name: http, protocol: HTTP, port: 82}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: shop}
spec:
  parentRefs: [{name: main, sectionName: wild}]
  hostnames: [shop.example.com, shop.example.net]
  rules:
    - backendRefs: [{name: web, port: 80}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: elsewhere}
spec:
  parentRefs: [{name: main, sectionName: wild}]
  hostnames: [example.net]
  rules:
    - backendRefs: [{name: web, port: 80}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: GRPCRoute
metadata: {name: calls}
spec:
  parentRefs: [{name: main, port: 8443}]
  hostnames: [rpc.example.com]
  rules:
    - matches: [{method: {service: shop.Cart, method: Add}}, {method: {service: shop.Cart}}]
      backendRefs: [{name: web, port: 80}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: uncovered}
spec:
  parentRefs: [{name: main, port: 8443}]
  hostnames: [example.net]
  rules:
    - backendRefs: [{name: web, port: 80}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: team, namespace: team}
spec:
  parentRefs: [{kind: ListenerSet, name: extra}]
  rules:
    - backendRefs: [{name: web, port: 80}]
