# HTTPS, redirects, discovery and mutual TLS.
# flags: --ingress-class= --default-target-type=ip
# certificate: star *.example.com
# certificate: org example.org
# certificate: other example.net
apiVersion: v1
kind: Service
metadata:
  name: web
spec:
  selector: {app: web}
  ports: [{name: http, port: 80, targetPort: 8080}]
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: explicit
  annotations:
    alb.ingress.kubernetes.io/certificate-arn: arn:aws:acm:us-west-2:000000000000:certificate/main, arn:aws:acm:us-west-2:000000000000:certificate/extra
    alb.ingress.kubernetes.io/listen-ports: '[{"HTTP": 80}, {"HTTPS": 443}, {"HTTPS": 8443}]'
    alb.ingress.kubernetes.io/ssl-redirect: "443"
    alb.ingress.kubernetes.io/ssl-policy: ELBSecurityPolicy-TLS13-1-2-2021-06
    alb.ingress.kubernetes.io/mutual-authentication: '[{"port": 443, "mode": "passthrough"}, {"port": 8443, "mode": "verify", "trustStore": "clients", "ignoreClientCertificateExpiry": true, "advertiseTrustStoreCaNames": "on"}]'
    alb.ingress.kubernetes.io/listener-attributes.HTTPS-443: 'routing.http.response.access_control_allow_methods.header_value=GET\,POST'
spec:
  rules:
    - http:
        paths:
          - {path: /explicit, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: discovered
  annotations:
    alb.ingress.kubernetes.io/listen-ports: '[{"HTTPS": 443}]'
spec:
  tls: [{hosts: [example.org]}]
  rules:
    - host: shop.example.com
      http:
        paths:
          - {path: /discovered, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}
