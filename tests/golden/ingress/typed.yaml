# Values as people type them mean what the clean form means.
# flags: --ingress-class= --default-target-type=ip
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
  name: web
  annotations:
    alb.ingress.kubernetes.io/scheme: Internet-Facing
    alb.ingress.kubernetes.io/target-type: |
      IP
    alb.ingress.kubernetes.io/backend-protocol: https
    alb.ingress.kubernetes.io/healthcheck-interval-seconds: " 20"
    alb.ingress.kubernetes.io/tags: "team=web, tier=front,"
    alb.ingress.kubernetes.io/load-balancer-attributes: |
      idle_timeout.timeout_seconds=120
      routing.http2.enabled=false
    alb.ingress.kubernetes.io/listen-ports: '[{"http": 8080}]'
    alb.ingress.kubernetes.io/actions.old: '{"Type": "redirect", "RedirectConfig": {"Host": "example.com", "StatusCode": "http_302", "Query": null}}'
spec:
  rules:
    - http:
        paths:
          - {path: /, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}
          - {path: /old, pathType: Prefix, backend: {service: {name: old, port: {name: use-annotation}}}}
