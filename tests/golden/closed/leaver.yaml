# A member that has yet to leave a group has no say there, except that its routes keep their sources.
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

# then: a is paused with an edit that moves it, and b changes two shared settings
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: a
  finalizers: [group.ingress.k8s.aws/shop]
  annotations:
    alb.ingress.kubernetes.io/group.name: next
    alb.ingress.kubernetes.io/inbound-cidrs: '192.0.2.0/24'
    alb.ingress.kubernetes.io/ip-address-type: ipv4
    aws-lbc/paused: 'true'
spec:
  rules:
    - http: {paths: [{path: /a, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}]}
status: {loadBalancer: {ingress: [{hostname: alb.example}]}}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: b
  finalizers: [group.ingress.k8s.aws/shop]
  annotations:
    alb.ingress.kubernetes.io/group.name: shop
    alb.ingress.kubernetes.io/ip-address-type: dualstack
    alb.ingress.kubernetes.io/inbound-cidrs: '0.0.0.0/0'
spec:
  rules:
    - http: {paths: [{path: /b, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}]}
status: {loadBalancer: {ingress: [{hostname: alb.example}]}}
