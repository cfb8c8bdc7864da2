# Every protocol, and an ALB Gateway as a backend.
# flags: --default-target-type=ip
# certificate: wild *.example.com
apiVersion: gateway.networking.k8s.io/v1
kind: GatewayClass
metadata: {name: nlb}
spec: {controllerName: gateway.k8s.aws/nlb}
---
apiVersion: v1
kind: Service
metadata: {name: web}
spec: {selector: {app: any}, ports: [{port: 80, targetPort: 8080}]}
---
apiVersion: v1
kind: Service
metadata: {name: local}
spec:
  type: LoadBalancer
  externalTrafficPolicy: Local
  healthCheckNodePort: 31000
  selector: {app: local}
  ports: [{port: 80, nodePort: 30080}]
---
apiVersion: gateway.k8s.aws/v1
kind: TargetGroupConfiguration
metadata: {name: local}
spec: {targetReference: {name: local}, defaultConfiguration: {targetType: instance}}
---
apiVersion: gateway.k8s.aws/v1
kind: LoadBalancerConfiguration
metadata: {name: main}
spec:
  scheme: internet-facing
  loadBalancerSubnets: [{identifier: public-a, eipAllocation: eipalloc-a}]
  disableSecurityGroup: true
  listenerConfigurations:
    - {protocolPort: 'TLS:443', alpnPolicy: HTTP2Preferred, targetGroupStickiness: true}
    - {protocolPort: 'UDP:4433', quicEnabled: true}
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: {name: inner}
spec: {gatewayClassName: other, listeners: []}
status: {conditions: [{type: Programmed, status: 'True', message: 'arn:aws:elasticloadbalancing:::loadbalancer/app/inner/0'}]}
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: {name: unready}
spec: {gatewayClassName: other, listeners: []}
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: {name: main}
spec:
  gatewayClassName: nlb
  infrastructure: {parametersRef: {group: gateway.k8s.aws, kind: LoadBalancerConfiguration, name: main}}
  listeners:
    - {name: dns-tcp, protocol: TCP, port: 53}
    - {name: dns-udp, protocol: UDP, port: 53}
    - {name: alb, protocol: TCP, port: 80}
    - {name: later, protocol: TCP, port: 81}
    - {name: tls, protocol: TLS, port: 443, hostname: db.example.com}
    - {name: quic, protocol: UDP, port: 4433}
    - {name: through, protocol: TLS, port: 8443, tls: {mode: Passthrough}}
---
apiVersion: gateway.networking.k8s.io/v1
kind: TCPRoute
metadata: {name: dns-a}
spec:
  parentRefs: [{name: main, sectionName: dns-tcp}]
  rules:
    - backendRefs: [{name: web, port: 80}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: UDPRoute
metadata: {name: dns-b}
spec:
  parentRefs: [{name: main, sectionName: dns-udp}]
  rules:
    - backendRefs: [{name: web, port: 80}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: TCPRoute
metadata: {name: alb}
spec:
  parentRefs: [{name: main, sectionName: alb}]
  rules:
    - backendRefs: [{kind: Gateway, name: inner, port: 80}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: TCPRoute
metadata: {name: later}
spec:
  parentRefs: [{name: main, sectionName: later}]
  rules:
    - backendRefs: [{kind: Gateway, name: unready, port: 80}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: TCPRoute
metadata: {name: tls}
spec:
  parentRefs: [{name: main, sectionName: tls}]
  rules:
    - backendRefs: [{name: web, port: 80, weight: 9}, {name: local, port: 80}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: UDPRoute
metadata: {name: quic}
spec:
  parentRefs: [{name: main, sectionName: quic}]
  rules:
    - backendRefs: [{name: web, port: 80}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: TLSRoute
metadata: {name: through}
spec:
  parentRefs: [{name: main, sectionName: through}]
  rules:
    - backendRefs: [{name: web, port: 80}]
