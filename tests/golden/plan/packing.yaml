# Members that pack share rules and a target group, but never across other settings, or with one that does not pack.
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
kind: Ingress
metadata:
  name: site-1
  annotations:
    alb.ingress.kubernetes.io/group.name: sites
    alb.ingress.kubernetes.io/target-type: ip
    aws-lbc/pack: "true"
spec:
  ingressClassName: alb
  rules:
    - host: site-1.example.com
      http: {paths: [{path: /, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}]}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: site-2
  annotations:
    alb.ingress.kubernetes.io/group.name: sites
    alb.ingress.kubernetes.io/target-type: ip
    aws-lbc/pack: "true"
spec:
  ingressClassName: alb
  rules:
    - host: site-2.example.com
      http: {paths: [{path: /, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}]}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: site-3
  annotations:
    alb.ingress.kubernetes.io/group.name: sites
    alb.ingress.kubernetes.io/target-type: ip
    aws-lbc/pack: "true"
spec:
  ingressClassName: alb
  rules:
    - host: site-3.example.com
      http: {paths: [{path: /, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}]}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: site-4
  annotations:
    alb.ingress.kubernetes.io/group.name: sites
    alb.ingress.kubernetes.io/target-type: ip
    aws-lbc/pack: "true"
spec:
  ingressClassName: alb
  rules:
    - host: site-4.example.com
      http: {paths: [{path: /, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}]}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: site-5-by-port-name
  annotations:
    alb.ingress.kubernetes.io/group.name: sites
    alb.ingress.kubernetes.io/target-type: ip
    aws-lbc/pack: "true"
spec:
  ingressClassName: alb
  rules:
    - host: site-5.example.com
      http: {paths: [{path: /, pathType: Prefix, backend: {service: {name: web, port: {name: http}}}}]}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: site-6-other-check
  annotations:
    alb.ingress.kubernetes.io/group.name: sites
    alb.ingress.kubernetes.io/target-type: ip
    aws-lbc/pack: "true"
    alb.ingress.kubernetes.io/healthcheck-path: /ready
spec:
  ingressClassName: alb
  rules:
    - host: site-6.example.com
      http: {paths: [{path: /, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}]}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: site-7-not-packed
  annotations:
    alb.ingress.kubernetes.io/group.name: sites
    alb.ingress.kubernetes.io/target-type: ip
spec:
  ingressClassName: alb
  rules:
    - host: site-7.example.com
      http: {paths: [{path: /, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}]}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: site-8-other-attributes
  annotations:
    alb.ingress.kubernetes.io/group.name: sites
    alb.ingress.kubernetes.io/target-type: ip
    aws-lbc/pack: "true"
    alb.ingress.kubernetes.io/target-group-attributes: stickiness.enabled=true
spec:
  ingressClassName: alb
  rules:
    - host: site-8.example.com
      http: {paths: [{path: /, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}]}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: site-9-other-tags
  annotations:
    alb.ingress.kubernetes.io/group.name: sites
    alb.ingress.kubernetes.io/target-type: ip
    aws-lbc/pack: "true"
    alb.ingress.kubernetes.io/tags: team=a
spec:
  ingressClassName: alb
  rules:
    - host: site-9.example.com
      http: {paths: [{path: /, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}]}
