# A route on listeners with and without a host name serves all its hosts, unless upstream left it with fewer.
# flags: --ingress-class= --default-target-type=ip
apiVersion: v1
kind: Service
metadata:
  name: web
spec: {selector: {app: web}, ports: [{port: 80}]}
---
apiVersion: gateway.networking.k8s.io/v1
kind: GatewayClass
metadata: {name: alb}
spec: {controllerName: gateway.k8s.aws/alb}
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata:
  name: main
spec:
  gatewayClassName: alb
  listeners:
    - {name: shop, protocol: HTTP, port: 80, hostname: shop.example.com}
    - {name: any, protocol: HTTP, port: 80}
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata:
  name: both
spec:
  parentRefs: [{name: main}]
  hostnames: [shop.example.com, blog.example.com]
  rules:
    - matches: [{path: {type: Exact, value: /both}}]
      backendRefs: [{name: web, port: 80}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata:
  name: any
spec:
  parentRefs: [{name: main}]
  rules:
    - matches: [{path: {type: Exact, value: /any}}]
      backendRefs: [{name: web, port: 80}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata:
  name: old
spec:
  parentRefs: [{name: main, sectionName: shop}]
  hostnames: [shop.example.com, blog.example.com]
  rules:
    - matches: [{path: {type: Exact, value: /old}}]
      backendRefs: [{name: web, port: 80}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata:
  name: edited
spec:
  parentRefs: [{name: main}]
  hostnames: [shop.example.com]
  rules:
    - matches: [{path: {type: Exact, value: /edited}}]
      backendRefs: [{name: web, port: 80}]

# then: at a takeover, the route `old` has both listeners, and rules for the first alone
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata:
  name: old
spec:
  parentRefs: [{name: main}]
  hostnames: [shop.example.com, blog.example.com]
  rules:
    - matches: [{path: {type: Exact, value: /old}}]
      backendRefs: [{name: web, port: 80}]

# then: it stays so, while another route gains a host
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata:
  name: edited
spec:
  parentRefs: [{name: main}]
  hostnames: [shop.example.com, blog.example.com]
  rules:
    - matches: [{path: {type: Exact, value: /edited}}]
      backendRefs: [{name: web, port: 80}]

# then: its host names change
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata:
  name: old
spec:
  parentRefs: [{name: main}]
  hostnames: [shop.example.com, blog.example.com, www.example.com]
  rules:
    - matches: [{path: {type: Exact, value: /old}}]
      backendRefs: [{name: web, port: 80}]
