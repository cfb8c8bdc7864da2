# An Ingress gives up its load balancer only for a class that is clearly another controller's.
# flags: --default-target-type=ip
apiVersion: v1
kind: Service
metadata:
  name: web
spec: {selector: {app: web}, ports: [{port: 80}]}
---
apiVersion: networking.k8s.io/v1
kind: IngressClass
metadata:
  name: other
  annotations:
    ingressclass.kubernetes.io/is-default-class: 'true'
spec:
  controller: example.com/proxy
---
apiVersion: networking.k8s.io/v1
kind: IngressClass
metadata:
  name: auto
spec:
  controller: eks.amazonaws.com/alb
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: near-miss
  finalizers: [ingress.k8s.aws/resources]
  annotations:
    kubernetes.io/ingress.class: ALB
spec:
  rules:
    - http: {paths: [{path: /near-miss, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}]}
status: {loadBalancer: {ingress: [{hostname: alb.example}]}}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: flag-changed
  finalizers: [ingress.k8s.aws/resources]
  annotations:
    kubernetes.io/ingress.class: internal
spec:
  rules:
    - http: {paths: [{path: /flag-changed, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}]}
status: {loadBalancer: {ingress: [{hostname: alb.example}]}}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: class-lost
  finalizers: [ingress.k8s.aws/resources]
spec:
  rules:
    - http: {paths: [{path: /class-lost, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}]}
status: {loadBalancer: {ingress: [{hostname: alb.example}]}}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: gate-off
  finalizers: [ingress.k8s.aws/resources]
spec:
  ingressClassName: auto
  rules:
    - http: {paths: [{path: /gate-off, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}]}
status: {loadBalancer: {ingress: [{hostname: alb.example}]}}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: by-name
  finalizers: [ingress.k8s.aws/resources]
spec:
  ingressClassName: other
  rules:
    - http: {paths: [{path: /by-name, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}]}
status: {loadBalancer: {ingress: [{hostname: alb.example}]}}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: by-annotation
  finalizers: [ingress.k8s.aws/resources]
  annotations:
    kubernetes.io/ingress.class: other
spec:
  rules:
    - http: {paths: [{path: /by-annotation, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}]}
status: {loadBalancer: {ingress: [{hostname: alb.example}]}}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: well-known
  finalizers: [ingress.k8s.aws/resources]
  annotations:
    kubernetes.io/ingress.class: nginx
spec:
  rules:
    - http: {paths: [{path: /well-known, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}]}
status: {loadBalancer: {ingress: [{hostname: alb.example}]}}
