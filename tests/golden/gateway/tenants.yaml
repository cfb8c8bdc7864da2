# Routes whose names run together, and a paused route that is not admitted.
# flags: --default-target-type=ip
apiVersion: gateway.networking.k8s.io/v1
kind: GatewayClass
metadata: {name: alb}
spec: {controllerName: gateway.k8s.aws/alb}
---
apiVersion: v1
kind: Service
metadata: {name: web, namespace: a-b}
spec: {selector: {app: any}, ports: [{port: 80}]}
---
apiVersion: v1
kind: Service
metadata: {name: b-web, namespace: a}
spec: {selector: {app: any}, ports: [{port: 80}]}
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: {name: main}
spec:
  gatewayClassName: alb
  listeners:
    - {name: http, protocol: HTTP, port: 80, allowedRoutes: {namespaces: {from: All}}}
    - {name: own, protocol: HTTP, port: 8080}
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: c, namespace: a-b}
spec:
  parentRefs: [{name: main, namespace: default}]
  rules:
    - {backendRefs: [{name: web, port: 80}]}
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: b-c, namespace: a}
spec:
  parentRefs: [{name: main, namespace: default}]
  rules:
    - {matches: [{path: {value: /a}}], backendRefs: [{name: b-web, port: 80}]}
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: paused, namespace: a-b, annotations: {aws-lbc/paused: 'true'}}
spec:
  parentRefs: [{name: main, namespace: default, sectionName: own}]
  rules:
    - {backendRefs: [{name: web, port: 80}]}
