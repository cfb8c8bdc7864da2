# Each fault stays with its route.
# flags: --default-target-type=ip
# absent: nowhere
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
metadata: {name: web, namespace: other}
spec: {selector: {app: any}, ports: [{port: 80, targetPort: 8080}]}
---
apiVersion: v1
kind: Service
metadata: {name: open, namespace: other}
spec: {selector: {app: any}, ports: [{port: 80, targetPort: 8080}]}
---
apiVersion: gateway.networking.k8s.io/v1
kind: ReferenceGrant
metadata: {name: open, namespace: other}
spec:
  from: [{group: gateway.networking.k8s.io, kind: HTTPRoute, namespace: default}]
  to: [{group: '', kind: Service, name: open}]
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
metadata: {name: good}
spec:
  parentRefs: [{name: main}]
  rules:
    - backendRefs: [{name: open, namespace: other, port: 80}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: header}
spec:
  parentRefs: [{name: main}]
  rules:
    - filters: [{type: RequestHeaderModifier}]
      backendRefs: [{name: web, port: 80}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: redirect}
spec:
  parentRefs: [{name: main}]
  rules:
    - filters: [{type: RequestRedirect, requestRedirect: {statusCode: 308}}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: ungranted}
spec:
  parentRefs: [{name: main}]
  rules:
    - matches: [{path: {value: /ungranted}}]
      backendRefs: [{name: web, namespace: other, port: 80}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: unresolved}
spec:
  parentRefs: [{name: main}]
  rules:
    - matches: [{path: {value: /unresolved}}]
      backendRefs: [{name: absent, port: 80}, {name: web, port: 8080}, {kind: Bucket, name: b}, {kind: TargetGroupName, name: nowhere}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: unconfigured}
spec:
  parentRefs: [{name: main}]
  rules:
    - matches: [{path: {value: /unconfigured}}]
      filters: [{type: ExtensionRef, extensionRef: {group: gateway.k8s.aws, kind: ListenerRuleConfiguration, name: absent}}]
      backendRefs: [{name: web, port: 80}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: idle}
spec:
  parentRefs: [{name: main}]
  rules:
    - matches: [{path: {value: /idle}}]
      timeouts: {request: 5s}
      backendRefs: [{name: web, port: 80}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: paused, annotations: {aws-lbc/paused: 'true'}}
spec:
  parentRefs: [{name: main}]
  rules:
    - backendRefs: [{name: web, port: 80}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: section}
spec:
  parentRefs: [{name: main, sectionName: https}]
  rules:
    - backendRefs: [{name: web, port: 80}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: stranger, namespace: other}
spec:
  parentRefs: [{name: main, namespace: default}]
  rules:
    - backendRefs: [{name: web, port: 80}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: TCPRoute
metadata: {name: stream}
spec:
  parentRefs: [{name: main}]
  rules:
    - backendRefs: [{name: web, port: 80}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: values}
spec:
  parentRefs: [{name: main}]
  hostnames: [a.example, b.example]
  rules:
    - matches: [{path: {value: /values}, headers: [{name: x-team, value: 'a,b,c'}]}]
      backendRefs: [{name: web, port: 80}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: younger}
spec:
  parentRefs: [{name: main}]
  rules:
    - backendRefs: [{name: web, port: 80}]
