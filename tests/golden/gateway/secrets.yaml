# References to Secrets that cannot be used.
# flags: --default-target-type=ip --feature-gates=ImportCertificates=true
# certificate: wild *.example.com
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
kind: Secret
metadata: {name: malformed}
stringData: {tls.crt: text, tls.key: hunter2}
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: {name: main}
spec:
  gatewayClassName: alb
  listeners:
    - {name: found, protocol: HTTPS, port: 443, hostname: shop.example.com}
    - {name: absent, protocol: HTTPS, port: 8443, tls: {certificateRefs: [{name: absent}]}}
    - {name: kind, protocol: HTTPS, port: 8444, tls: {certificateRefs: [{kind: ConfigMap, name: tls}]}}
    - {name: ungranted, protocol: HTTPS, port: 8445, tls: {certificateRefs: [{namespace: other, name: tls}]}}
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: {name: rehearsed, annotations: {gateway.k8s.aws/dry-run: 'true'}}
spec:
  gatewayClassName: alb
  listeners: [{name: https, protocol: HTTPS, port: 443, tls: {certificateRefs: [{name: absent}]}}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: web}
spec:
  parentRefs: [{name: main}, {name: rehearsed}]
  rules:
    - backendRefs: [{name: web, port: 80}]
# then: the open port is given a malformed Secret, and goes on serving
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: {name: main}
spec:
  gatewayClassName: alb
  listeners: [{name: found, protocol: HTTPS, port: 443, tls: {certificateRefs: [{name: malformed}]}}]
# then: it is given a Secret that it may not use, and closes
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: {name: main}
spec:
  gatewayClassName: alb
  listeners: [{name: found, protocol: HTTPS, port: 443, tls: {certificateRefs: [{namespace: other, name: tls}]}}]
