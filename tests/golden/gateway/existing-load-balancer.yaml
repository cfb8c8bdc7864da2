# On a borrowed ALB, the rules of Ingresses come before those of Gateways.
# flags: --ingress-class= --default-target-type=ip
# flags: --default-load-balancer-scheme=internet-facing
# inbound: sg-edge 0.0.0.0/0
# lent: edge alb 1000-1999
apiVersion: gateway.networking.k8s.io/v1
kind: GatewayClass
metadata:
  name: alb
  annotations: {aws-lbc/existing-load-balancer: edge}
spec: {controllerName: gateway.k8s.aws/alb}
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: {name: main}
spec:
  gatewayClassName: alb
  listeners: [{name: http, protocol: HTTP, port: 80}]
---
apiVersion: v1
kind: Service
metadata: {name: web, namespace: default}
spec: {selector: {app: web}, ports: [{port: 80}]}
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: api}
spec:
  parentRefs: [{name: main}]
  hostnames: [api.example.com]
  rules: [{backendRefs: [{name: web, port: 80}]}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: shop}
spec:
  parentRefs: [{name: main}]
  hostnames: [shop.example.com]
  rules: [{backendRefs: [{name: web, port: 80}]}]
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: shop
  annotations:
    aws-lbc/existing-load-balancer: edge
spec:
  rules:
    - host: shop.example.com
      http: {paths: [{path: /, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}]}

# then: a second Gateway of a route asks for a listener that the owner lacks
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: {name: side}
spec:
  gatewayClassName: alb
  listeners: [{name: http, protocol: HTTP, port: 8080}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: api}
spec:
  parentRefs: [{name: main}, {name: side}]
  hostnames: [api.example.com]
  rules: [{backendRefs: [{name: web, port: 80}]}]
