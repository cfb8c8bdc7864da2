# Who packs, and whose rules are split. The planner merges rules and target groups, so each member has its own here.
# flags: --default-target-type=ip
apiVersion: networking.k8s.io/v1
kind: IngressClass
metadata: {name: alb}
spec: {controller: ingress.k8s.aws/alb}
---
apiVersion: v1
kind: Service
metadata: {name: web, namespace: default}
spec: {selector: {app: web}, ports: [{name: http, port: 80}]}
---
apiVersion: networking.k8s.io/v1
kind: IngressClass
metadata: {name: packed}
spec:
  controller: ingress.k8s.aws/alb
  parameters: {apiGroup: elbv2.k8s.aws, kind: IngressClassParams, name: packed}
---
apiVersion: elbv2.k8s.aws/v1beta1
kind: IngressClassParams
metadata: {name: packed, annotations: {aws-lbc/pack: "true"}}
spec: {}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: by-class
  annotations:
    alb.ingress.kubernetes.io/group.name: sites
spec:
  ingressClassName: packed
  rules:
    - host: a.example.com
      http: {paths: [{path: /, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}]}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: overruled
  annotations:
    alb.ingress.kubernetes.io/group.name: sites
    aws-lbc/pack: "false"
spec:
  ingressClassName: packed
  rules:
    - host: b.example.com
      http: {paths: [{path: /, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}]}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: split
  annotations:
    alb.ingress.kubernetes.io/group.name: sites
    aws-lbc/pack: "true"
    alb.ingress.kubernetes.io/conditions.web: '[{"field": "host-header", "hostHeaderConfig": {"values": ["1.c.example.com", "2.c.example.com", "3.c.example.com", "4.c.example.com", "5.c.example.com"]}}]'
spec:
  ingressClassName: alb
  rules:
    - host: c.example.com
      http: {paths: [{path: /, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}]}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: too-many-values
  annotations:
    alb.ingress.kubernetes.io/group.name: sites
    alb.ingress.kubernetes.io/conditions.web: '[{"field": "host-header", "hostHeaderConfig": {"values": ["1.d.example.com", "2.d.example.com", "3.d.example.com", "4.d.example.com", "5.d.example.com"]}}]'
spec:
  ingressClassName: alb
  rules:
    - host: d.example.com
      http: {paths: [{path: /, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}]}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: unreadable
  annotations:
    alb.ingress.kubernetes.io/group.name: sites
    aws-lbc/pack: "tight"
spec:
  ingressClassName: alb
  rules:
    - host: e.example.com
      http: {paths: [{path: /, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}]}
