# Discovery passes over a certificate that also covers a host whose listener names a Secret.
# flags: --default-target-type=ip --feature-gates=ImportCertificates=true
# certificate: wild *.example.com
# certificate: blog blog.example.com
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
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: {name: main, annotations: {gateway.k8s.aws/dry-run: 'true'}}
spec:
  gatewayClassName: alb
  listeners:
    - {name: https, protocol: HTTPS, port: 443, hostname: shop.example.com, tls: {certificateRefs: [{name: shop}]}}
    - {name: blog, protocol: HTTPS, port: 443, hostname: blog.example.com}
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: web}
spec:
  parentRefs: [{name: main}]
  rules:
    - backendRefs: [{name: web, port: 80}]
