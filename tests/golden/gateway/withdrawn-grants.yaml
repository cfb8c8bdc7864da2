# A withdrawn ReferenceGrant ends access, whatever state the route is in.
# flags: --default-target-type=ip
apiVersion: gateway.networking.k8s.io/v1
kind: GatewayClass
metadata: {name: alb}
spec: {controllerName: gateway.k8s.aws/alb}
---
apiVersion: gateway.networking.k8s.io/v1
kind: GatewayClass
metadata: {name: nlb}
spec: {controllerName: gateway.k8s.aws/nlb}
---
apiVersion: v1
kind: Service
metadata: {name: web}
spec: {selector: {app: any}, ports: [{port: 80}]}
---
apiVersion: v1
kind: Service
metadata: {name: data, namespace: owner}
spec: {selector: {app: any}, ports: [{port: 80}]}
---
apiVersion: gateway.networking.k8s.io/v1
kind: ReferenceGrant
metadata: {name: pods, namespace: owner}
spec:
  from: [{group: gateway.networking.k8s.io, kind: HTTPRoute, namespace: default}]
  to: [{group: '', kind: Service}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: ReferenceGrant
metadata: {name: alb, namespace: owner}
spec:
  from: [{group: gateway.networking.k8s.io, kind: TCPRoute, namespace: default}]
  to: [{group: gateway.networking.k8s.io, kind: Gateway}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: {name: inner, namespace: owner}
spec:
  gatewayClassName: other
  listeners:
    - {name: http, protocol: HTTP, port: 80}
status: {conditions: [{type: Programmed, status: 'True', message: 'arn:aws:elasticloadbalancing:::loadbalancer/app/inner/0'}]}
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: {name: main}
spec:
  gatewayClassName: alb
  listeners:
    - {name: http, protocol: HTTP, port: 80}
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: {name: nlb}
spec:
  gatewayClassName: nlb
  listeners:
    - {name: tcp, protocol: TCP, port: 80}
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: plain}
spec:
  parentRefs: [{name: main}]
  rules:
    - matches: [{path: {value: /plain}}]
      backendRefs: [{name: data, namespace: owner, port: 80}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: paused}
spec:
  parentRefs: [{name: main}]
  rules:
    - matches: [{path: {value: /paused}}]
      backendRefs: [{name: data, namespace: owner, port: 80}]
    - matches: [{path: {value: /own}}]
      backendRefs: [{name: web, port: 80}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: held}
spec:
  parentRefs: [{name: main}]
  rules:
    - matches: [{path: {value: /held}}]
      backendRefs: [{name: data, namespace: owner, port: 80}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: split}
spec:
  parentRefs: [{name: main}]
  rules:
    - matches: [{path: {value: /split}}]
      backendRefs: [{name: data, namespace: owner, port: 80}, {name: web, port: 80}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: TCPRoute
metadata: {name: stream}
spec:
  parentRefs: [{name: nlb}]
  rules:
    - backendRefs: [{kind: Gateway, name: inner, namespace: owner, port: 80}]
# then: routes are paused or held, and the grants go to another namespace
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: paused, annotations: {aws-lbc/paused: 'true'}}
spec:
  parentRefs: [{name: main}]
  rules:
    - matches: [{path: {value: /paused}}]
      backendRefs: [{name: data, namespace: owner, port: 80}]
    - matches: [{path: {value: /own}}]
      backendRefs: [{name: web, port: 80}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: held}
spec:
  parentRefs: [{name: main}]
  rules:
    - matches: [{path: {value: /held}}]
      filters: [{type: RequestMirror}]
      backendRefs: [{name: data, namespace: owner, port: 80}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: TCPRoute
metadata: {name: stream, annotations: {aws-lbc/paused: 'true'}}
spec:
  parentRefs: [{name: nlb}]
  rules:
    - backendRefs: [{kind: Gateway, name: inner, namespace: owner, port: 80}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: ReferenceGrant
metadata: {name: pods, namespace: owner}
spec:
  from: [{group: gateway.networking.k8s.io, kind: HTTPRoute, namespace: other}]
  to: [{group: '', kind: Service}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: ReferenceGrant
metadata: {name: alb, namespace: owner}
spec:
  from: [{group: gateway.networking.k8s.io, kind: TCPRoute, namespace: other}]
  to: [{group: gateway.networking.k8s.io, kind: Gateway}]
