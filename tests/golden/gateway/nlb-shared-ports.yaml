# An NLB's port serves one route, and a ListenerSet that does not fit stops only itself.
# flags: --default-target-type=ip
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
metadata: {name: other}
spec: {selector: {app: any}, ports: [{port: 80}]}
---
apiVersion: v1
kind: Service
metadata: {name: dns}
spec: {selector: {app: any}, ports: [{name: udp, port: 53, protocol: UDP}, {name: tcp, port: 53}]}
---
apiVersion: gateway.k8s.aws/v1
kind: TargetGroupConfiguration
metadata: {name: dns}
spec:
  targetReference: {name: dns}
  defaultConfiguration: {healthCheckConfig: {healthCheckPort: '8181'}}
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: {name: main}
spec:
  gatewayClassName: nlb
  listeners:
    - {name: through, protocol: TLS, port: 443, tls: {mode: Passthrough}}
    - {name: dns-tcp, protocol: TCP, port: 53}
    - {name: dns-udp, protocol: UDP, port: 53}
  allowedListeners: {namespaces: {from: All}}
---
apiVersion: gateway.networking.k8s.io/v1
kind: ListenerSet
metadata: {name: ending, namespace: guest}
spec:
  parentRef: {name: main, namespace: default}
  listeners:
    - {name: tls, protocol: TLS, port: 443, hostname: guest.example}
---
apiVersion: gateway.networking.k8s.io/v1
kind: TLSRoute
metadata: {name: first, creationTimestamp: '2026-02-01T00:00:00Z'}
spec:
  parentRefs: [{name: main, namespace: default, sectionName: through}]
  hostnames: [a.example]
  rules:
    - backendRefs: [{name: web, port: 80}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: TLSRoute
metadata: {name: second, creationTimestamp: '2026-03-01T00:00:00Z'}
spec:
  parentRefs: [{name: main, namespace: default, sectionName: through}]
  hostnames: [b.example]
  rules:
    - backendRefs: [{name: other, port: 80}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: TCPRoute
metadata: {name: dns}
spec:
  parentRefs: [{name: main, namespace: default, sectionName: dns-tcp}]
  rules:
    - backendRefs: [{name: dns, port: 53}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: UDPRoute
metadata: {name: dns}
spec:
  parentRefs: [{name: main, namespace: default, sectionName: dns-udp}]
  rules:
    - backendRefs: [{name: dns, port: 53}]
# then: an older TLSRoute arrives, and the UDPRoute names another backend
apiVersion: gateway.networking.k8s.io/v1
kind: TLSRoute
metadata: {name: older, creationTimestamp: '2026-01-01T00:00:00Z'}
spec:
  parentRefs: [{name: main, namespace: default, sectionName: through}]
  hostnames: [c.example]
  rules:
    - backendRefs: [{name: other, port: 80}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: UDPRoute
metadata: {name: dns}
spec:
  parentRefs: [{name: main, namespace: default, sectionName: dns-udp}]
  rules:
    - backendRefs: [{name: other, port: 80}]
