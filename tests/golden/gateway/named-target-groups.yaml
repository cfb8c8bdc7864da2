# A target group that was generated for another namespace takes a grant to name.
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
apiVersion: gateway.k8s.aws/v1
kind: TargetGroupConfiguration
metadata: {name: web}
spec:
  targetReference: {name: web}
  defaultConfiguration: {targetGroupName: shop-web}
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: {name: main}
spec:
  gatewayClassName: alb
  listeners:
    - {name: http, protocol: HTTP, port: 80, allowedRoutes: {namespaces: {from: All}}}
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: shop}
spec:
  parentRefs: [{name: main}]
  hostnames: [shop.example]
  rules:
    - backendRefs: [{name: web, port: 80}]
# then: another namespace names it
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: site, namespace: guest}
spec:
  parentRefs: [{name: main, namespace: default}]
  hostnames: [guest.example]
  rules:
    - backendRefs: [{kind: TargetGroupName, name: shop-web}]
# then: it gets a grant
apiVersion: gateway.networking.k8s.io/v1
kind: ReferenceGrant
metadata: {name: pods}
spec:
  from: [{group: gateway.networking.k8s.io, kind: HTTPRoute, namespace: guest}]
  to: [{group: '', kind: Service}]
# then: it is paused, and loses the grant
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: site, namespace: guest, annotations: {aws-lbc/paused: 'true'}}
spec:
  parentRefs: [{name: main, namespace: default}]
  hostnames: [guest.example]
  rules:
    - backendRefs: [{kind: TargetGroupName, name: shop-web}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: ReferenceGrant
metadata: {name: pods}
spec:
  from: [{group: gateway.networking.k8s.io, kind: HTTPRoute, namespace: other}]
  to: [{group: '', kind: Service}]
