# A missing backend's share never goes to the others, and a typo costs a live rule nothing.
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
metadata: {name: canary}
spec: {selector: {app: any}, ports: [{port: 80}]}
---
apiVersion: v1
kind: Service
metadata: {name: retired}
spec: {selector: {app: any}, ports: [{port: 80}]}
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
metadata: {name: split}
spec:
  parentRefs: [{name: main}]
  rules:
    - matches: [{path: {value: /split}}]
      backendRefs: [{name: web, port: 80, weight: 99}, {name: canary, port: 80, weight: 1}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: single}
spec:
  parentRefs: [{name: main}]
  rules:
    - matches: [{path: {value: /single}}]
      backendRefs: [{name: web, port: 80}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: new}
spec:
  parentRefs: [{name: main}]
  rules:
    - matches: [{path: {value: /new}}]
      backendRefs: [{name: wbe, port: 80, weight: 99}, {name: canary, port: 80, weight: 1}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: retired}
spec:
  parentRefs: [{name: main}]
  rules:
    - matches: [{path: {value: /retired}}]
      backendRefs: [{name: retired, port: 80}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: TCPRoute
metadata: {name: stream}
spec:
  parentRefs: [{name: nlb}]
  rules:
    - backendRefs: [{name: web, port: 80, weight: 99}, {name: canary, port: 80, weight: 1}]
# then: live rules get a typo, and a Service loses its port
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: split}
spec:
  parentRefs: [{name: main}]
  rules:
    - matches: [{path: {value: /split}}]
      backendRefs: [{name: wbe, port: 80, weight: 99}, {name: canary, port: 80, weight: 1}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: single}
spec:
  parentRefs: [{name: main}]
  rules:
    - matches: [{path: {value: /single}}]
      backendRefs: [{name: wbe, port: 80}]
---
apiVersion: v1
kind: Service
metadata: {name: retired}
spec: {selector: {app: any}, ports: [{port: 81}]}
---
apiVersion: gateway.networking.k8s.io/v1
kind: TCPRoute
metadata: {name: stream}
spec:
  parentRefs: [{name: nlb}]
  rules:
    - backendRefs: [{name: wbe, port: 80, weight: 99}, {name: canary, port: 80, weight: 1}]
