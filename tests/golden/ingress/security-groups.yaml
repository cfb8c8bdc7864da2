# Groups of the user's own.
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
  name: managed-backend
  annotations:
    alb.ingress.kubernetes.io/security-groups: sg-1, edge
    alb.ingress.kubernetes.io/manage-backend-security-group-rules: "true"
spec:
  rules:
    - http:
        paths:
          - {path: /managed-backend, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: unmanaged
  annotations:
    alb.ingress.kubernetes.io/security-groups: edge
    alb.ingress.kubernetes.io/inbound-cidrs: "192.0.2.0/24"
spec:
  rules:
    - http:
        paths:
          - {path: /unmanaged, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}
