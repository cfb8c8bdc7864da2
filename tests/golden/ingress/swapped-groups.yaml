# Two members that swap groups do not wait for each other's restrictions.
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
  name: one
  finalizers: [group.ingress.k8s.aws/left]
  annotations:
    alb.ingress.kubernetes.io/group.name: left
    alb.ingress.kubernetes.io/inbound-cidrs: '192.0.2.0/24'
spec:
  rules:
    - http: {paths: [{path: /one, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}]}
status: {loadBalancer: {ingress: [{hostname: alb.example}]}}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: two
  finalizers: [group.ingress.k8s.aws/right]
  annotations:
    alb.ingress.kubernetes.io/group.name: right
    alb.ingress.kubernetes.io/inbound-cidrs: '198.51.100.0/24'
spec:
  rules:
    - http: {paths: [{path: /two, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}]}
status: {loadBalancer: {ingress: [{hostname: alb.example}]}}

# then: they swap
apiVersion: v1
kind: Service
metadata:
  name: web
spec: {selector: {app: web}, ports: [{port: 80}]}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: one
  finalizers: [group.ingress.k8s.aws/left]
  annotations:
    alb.ingress.kubernetes.io/group.name: right
    alb.ingress.kubernetes.io/inbound-cidrs: '192.0.2.0/24'
spec:
  rules:
    - http: {paths: [{path: /one, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}]}
status: {loadBalancer: {ingress: [{hostname: alb.example}]}}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: two
  finalizers: [group.ingress.k8s.aws/right]
  annotations:
    alb.ingress.kubernetes.io/group.name: left
    alb.ingress.kubernetes.io/inbound-cidrs: '198.51.100.0/24'
spec:
  rules:
    - http: {paths: [{path: /two, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}]}
status: {loadBalancer: {ingress: [{hostname: alb.example}]}}
