# A restriction with a slip in its key or its value, or in the wrong place, holds its object.
# flags: --ingress-class= --default-target-type=ip --default-load-balancer-scheme=internet-facing
apiVersion: v1
kind: Service
metadata:
  name: web
spec: {selector: {app: web}, ports: [{port: 80}]}
---
apiVersion: v1
kind: Service
metadata:
  name: annotated
  annotations:
    alb.ingress.kubernetes.io/inbound-cidrs: '192.0.2.0/24'
spec: {selector: {app: web}, ports: [{port: 80}]}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: key
  annotations:
    alb.ingress.kubernetes.io/inbound-cidr: '192.0.2.0/24'
spec:
  rules:
    - http: {paths: [{path: /key, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}]}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: borrowed-word
  annotations:
    alb.ingress.kubernetes.io/whitelist-source-range: '192.0.2.0/24'
spec:
  rules:
    - http: {paths: [{path: /borrowed-word, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}]}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: field
  annotations:
    alb.ingress.kubernetes.io/conditions.web: '[{"field": "source_ip", "sourceIpConfig": {"values": ["192.0.2.0/24"]}}]'
spec:
  rules:
    - http: {paths: [{path: /field, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}]}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: suffix
  annotations:
    alb.ingress.kubernetes.io/conditions.webb: '[{"field": "source-ip", "sourceIpConfig": {"values": ["192.0.2.0/24"]}}]'
spec:
  rules:
    - http: {paths: [{path: /suffix, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}]}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: on-backend
spec:
  rules:
    - http: {paths: [{path: /on-backend, pathType: Prefix, backend: {service: {name: annotated, port: {number: 80}}}}]}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: for-services
  annotations:
    service.beta.kubernetes.io/load-balancer-source-ranges: '192.0.2.0/24'
spec:
  rules:
    - http: {paths: [{path: /for-services, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}]}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: scheme
  annotations:
    alb.ingress.kubernetes.io/schema: internal
spec:
  rules:
    - http: {paths: [{path: /scheme, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}]}
---
apiVersion: v1
kind: Service
metadata:
  name: key
  annotations:
    service.beta.kubernetes.io/load-balancer-source-range: '192.0.2.0/24'
spec: {type: LoadBalancer, loadBalancerClass: service.k8s.aws/nlb, selector: {app: web}, ports: [{port: 80}]}
---
apiVersion: v1
kind: Service
metadata:
  name: for-ingresses
  annotations:
    alb.ingress.kubernetes.io/inbound-cidrs: '192.0.2.0/24'
spec: {type: LoadBalancer, loadBalancerClass: service.k8s.aws/nlb, selector: {app: web}, ports: [{port: 80}]}
---
apiVersion: v1
kind: Service
metadata:
  name: scheme
  annotations:
    service.beta.kubernetes.io/aws-load-balancer-scheme: intern
spec: {type: LoadBalancer, loadBalancerClass: service.k8s.aws/nlb, selector: {app: web}, ports: [{port: 80}]}
---
apiVersion: v1
kind: Service
metadata:
  name: internal
  annotations:
    service.beta.kubernetes.io/aws-load-balancer-internal: 'yes'
spec: {type: LoadBalancer, loadBalancerClass: service.k8s.aws/nlb, selector: {app: web}, ports: [{port: 80}]}
