# Sources beside the user's own security groups count only if those groups let in no more.
# flags: --ingress-class= --default-target-type=ip
# inbound: sg-open 0.0.0.0/0
# inbound: sg-narrow 192.0.2.0/25
apiVersion: v1
kind: Service
metadata:
  name: web
spec: {selector: {app: web}, ports: [{port: 80}]}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: ranges
  annotations:
    alb.ingress.kubernetes.io/inbound-cidrs: '192.0.2.0/24'
    alb.ingress.kubernetes.io/security-groups: open
spec:
  rules:
    - http: {paths: [{path: /ranges, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}]}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: lists
  annotations:
    alb.ingress.kubernetes.io/security-group-prefix-lists: pl-1
    alb.ingress.kubernetes.io/security-groups: open
spec:
  rules:
    - http: {paths: [{path: /lists, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}]}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: narrow
  annotations:
    alb.ingress.kubernetes.io/inbound-cidrs: '192.0.2.0/24'
    alb.ingress.kubernetes.io/security-groups: narrow
spec:
  rules:
    - http: {paths: [{path: /narrow, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}]}
---
apiVersion: v1
kind: Service
metadata:
  name: ranges
  annotations:
    service.beta.kubernetes.io/aws-load-balancer-security-groups: open
    service.beta.kubernetes.io/load-balancer-source-ranges: '192.0.2.0/24'
spec: {type: LoadBalancer, loadBalancerClass: service.k8s.aws/nlb, selector: {app: web}, ports: [{port: 80}]}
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

# then: a newcomer's groups would open a member that has sources
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: a
  finalizers: [group.ingress.k8s.aws/shop]
  annotations:
    alb.ingress.kubernetes.io/group.name: shop
    alb.ingress.kubernetes.io/inbound-cidrs: '192.0.2.0/24'
spec:
  rules:
    - http: {paths: [{path: /a, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}]}
status: {loadBalancer: {ingress: [{hostname: alb.example}]}}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: b
  annotations:
    alb.ingress.kubernetes.io/group.name: shop
    alb.ingress.kubernetes.io/security-groups: open
spec:
  rules:
    - http: {paths: [{path: /b, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}]}
