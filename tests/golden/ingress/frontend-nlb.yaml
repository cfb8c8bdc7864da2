# An NLB in front of the ALB.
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
  name: plain
  annotations:
    alb.ingress.kubernetes.io/enable-frontend-nlb: "true"
    alb.ingress.kubernetes.io/tags: team=shop
spec:
  rules:
    - http:
        paths:
          - {path: /plain, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: tuned
  annotations:
    alb.ingress.kubernetes.io/enable-frontend-nlb: "true"
    alb.ingress.kubernetes.io/frontend-nlb-status-only: "true"
    alb.ingress.kubernetes.io/frontend-nlb-scheme: internet-facing
    alb.ingress.kubernetes.io/frontend-nlb-subnets: public-b, public-a
    alb.ingress.kubernetes.io/frontend-nlb-eip-allocations: eipalloc-b, eipalloc-a
    alb.ingress.kubernetes.io/frontend-nlb-security-groups: edge
    alb.ingress.kubernetes.io/frontend-nlb-listener-port-mapping: "8080=80, 8443=443"
    alb.ingress.kubernetes.io/frontend-nlb-attributes: load_balancing.cross_zone.enabled=true
    alb.ingress.kubernetes.io/frontend-nlb-tags: tier=edge
    alb.ingress.kubernetes.io/frontend-nlb-healthcheck-port: "80"
    alb.ingress.kubernetes.io/frontend-nlb-healthcheck-protocol: HTTPS
    alb.ingress.kubernetes.io/frontend-nlb-healthcheck-path: /ping
    alb.ingress.kubernetes.io/frontend-nlb-healthcheck-interval-seconds: "30"
    alb.ingress.kubernetes.io/frontend-nlb-healthcheck-timeout-seconds: "10"
    alb.ingress.kubernetes.io/frontend-nlb-healthcheck-healthy-threshold-count: "3"
    alb.ingress.kubernetes.io/frontend-nlb-healthcheck-unhealthy-threshold-count: "4"
    alb.ingress.kubernetes.io/frontend-nlb-healthcheck-success-codes: "200-404"
spec:
  rules:
    - http:
        paths:
          - {path: /tuned, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}
