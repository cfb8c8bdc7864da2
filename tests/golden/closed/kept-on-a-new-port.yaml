# Sources that have outlived their author follow a member to its new port.
# flags: --ingress-class= --default-target-type=ip
apiVersion: v1
kind: Service
metadata:
  name: web
spec: {selector: {app: web}, ports: [{port: 80}]}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: a
  annotations:
    alb.ingress.kubernetes.io/group.name: shop
    alb.ingress.kubernetes.io/inbound-cidrs: '192.0.2.0/24'
spec:
  rules:
    - http: {paths: [{path: /a, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}]}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: b
  annotations:
    alb.ingress.kubernetes.io/group.name: shop
spec:
  rules:
    - http: {paths: [{path: /b, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}]}

# then: the author has left
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: a
  annotations:
    kubernetes.io/ingress.class: nginx
spec:
  rules:
    - http: {paths: [{path: /a, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}]}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: b
  finalizers: [group.ingress.k8s.aws/shop]
  annotations:
    alb.ingress.kubernetes.io/group.name: shop
spec:
  rules:
    - http: {paths: [{path: /b, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}]}
status: {loadBalancer: {ingress: [{hostname: alb.example}]}}

# then: the other one moves to HTTPS
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: b
  finalizers: [group.ingress.k8s.aws/shop]
  annotations:
    alb.ingress.kubernetes.io/group.name: shop
    alb.ingress.kubernetes.io/certificate-arn: arn:certificate
spec:
  rules:
    - http: {paths: [{path: /b, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}]}
status: {loadBalancer: {ingress: [{hostname: alb.example}]}}

# then: nothing changes
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: b
  finalizers: [group.ingress.k8s.aws/shop]
  annotations:
    alb.ingress.kubernetes.io/group.name: shop
    alb.ingress.kubernetes.io/certificate-arn: arn:certificate
spec:
  rules:
    - http: {paths: [{path: /b, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}]}
status: {loadBalancer: {ingress: [{hostname: alb.example}]}}
