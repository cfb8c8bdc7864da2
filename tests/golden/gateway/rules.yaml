# Matches, their order, filters and weights.
# flags: --default-target-type=ip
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
metadata: {name: canary}
spec: {selector: {app: any}, ports: [{port: 80, targetPort: 8080}]}
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: {name: main}
spec:
  gatewayClassName: alb
  listeners: [{name: http, protocol: HTTP, port: 80}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: young, creationTimestamp: '2026-02-01T00:00:00Z'}
spec:
  parentRefs: [{name: main}]
  rules:
    - matches: [{path: {value: /api}}]
      backendRefs: [{name: web, port: 80}]
    - matches:
        - {path: {value: /api}, method: POST}
        - {path: {value: /api}, headers: [{name: x-team, value: 'a,b\,c'}, {type: RegularExpression, name: x-id, value: '^7'}]}
        - {path: {value: /api}, queryParams: [{name: v, value: '2'}]}
        - {path: {type: Exact, value: /a}}
        - {path: {type: RegularExpression, value: '^/item/[0-9]+$'}}
      backendRefs: [{name: web, port: 80, weight: 999999}, {name: canary, port: 80, weight: 1}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: zero, creationTimestamp: '2026-01-01T00:00:00Z'}
spec:
  parentRefs: [{name: main}]
  rules:
    - matches: [{path: {value: /api}}]
      backendRefs: [{name: web, port: 80, weight: 3000}, {kind: TargetGroupName, name: legacy, weight: 7000}]
    - matches: [{path: {value: /off}}]
      backendRefs: [{name: web, port: 80, weight: 0}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: hosts}
spec:
  parentRefs: [{name: main}]
  hostnames: ['*.example.com', shop.example.com]
  rules:
    - matches: [{path: {value: /old}}]
      filters: [{type: RequestRedirect, requestRedirect: {scheme: https, statusCode: 301, path: {replaceFullPath: /new}}}]
    - matches: [{path: {value: /moved}}]
      filters: [{type: RequestRedirect, requestRedirect: {hostname: new.example, path: {replacePrefixMatch: /moved}}}]
    - matches: [{path: {value: /v1}}]
      filters: [{type: URLRewrite, urlRewrite: {hostname: inner.example, path: {replacePrefixMatch: /v2}}}]
      backendRefs: [{name: web, port: 80}]
