# Whose an Ingress is, and what those are told that are nobody's.
# flags: --default-target-type=ip
apiVersion: networking.k8s.io/v1
kind: IngressClass
metadata:
  name: alb
spec:
  controller: ingress.k8s.aws/alb
---
apiVersion: networking.k8s.io/v1
kind: IngressClass
metadata:
  name: nginx
spec:
  controller: k8s.io/ingress-nginx
---
apiVersion: networking.k8s.io/v1
kind: IngressClass
metadata:
  name: auto
spec:
  controller: eks.amazonaws.com/alb
---
apiVersion: networking.k8s.io/v1
kind: IngressClass
metadata:
  name: orphan
spec:
  controller: ingress.k8s.aws/alb
  parameters: {apiGroup: elbv2.k8s.aws, kind: IngressClassParams, name: absent}
---
apiVersion: networking.k8s.io/v1
kind: IngressClass
metadata:
  name: picky
spec:
  controller: ingress.k8s.aws/alb
  parameters: {apiGroup: elbv2.k8s.aws, kind: IngressClassParams, name: picky}
---
apiVersion: elbv2.k8s.aws/v1beta1
kind: IngressClassParams
metadata:
  name: picky
spec:
  namespaceSelector: {matchLabels: {edge: "true"}}
---
apiVersion: v1
kind: Namespace
metadata:
  name: default
---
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
  name: by-annotation
  annotations:
    kubernetes.io/ingress.class: alb
spec:
  ingressClassName: nginx
  rules:
    - http:
        paths:
          - {path: /by-annotation, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: annotation-wins
  annotations:
    kubernetes.io/ingress.class: nginx
    alb.ingress.kubernetes.io/scheme: internal
spec:
  ingressClassName: alb
  rules:
    - http:
        paths:
          - {path: /annotation-wins, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: plain-nginx
spec:
  ingressClassName: nginx
  rules:
    - http:
        paths:
          - {path: /plain-nginx, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: classless
  annotations:
    alb.ingress.kubernetes.io/scheme: internal
spec:
  rules:
    - http:
        paths:
          - {path: /classless, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: auto-mode
  annotations:
    alb.ingress.kubernetes.io/scheme: internal
spec:
  ingressClassName: auto
  rules:
    - http:
        paths:
          - {path: /auto-mode, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: slip
  annotations:
    alb.ingress.kubernetes.io/scheme: internal
spec:
  ingressClassName: Alb
  rules:
    - http:
        paths:
          - {path: /slip, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: no-params
spec:
  ingressClassName: orphan
  rules:
    - http:
        paths:
          - {path: /no-params, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: not-selected
spec:
  ingressClassName: picky
  rules:
    - http:
        paths:
          - {path: /not-selected, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: bad-group
  annotations:
    alb.ingress.kubernetes.io/group.name: Shop_
spec:
  ingressClassName: alb
  rules:
    - http:
        paths:
          - {path: /bad-group, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: released
  finalizers: [ingress.k8s.aws/resources]
spec:
  ingressClassName: nginx
  rules:
    - http:
        paths:
          - {path: /released, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}
status: {loadBalancer: {ingress: [{hostname: alb.example}]}}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: deleted
  deletionTimestamp: "2030-01-01T00:00:00Z"
  finalizers: [ingress.k8s.aws/resources]
  annotations:
    aws-lbc/retain: "true"
    alb.ingress.kubernetes.io/load-balancer-attributes: deletion_protection.enabled=true
spec:
  ingressClassName: alb
  rules:
    - http:
        paths:
          - {path: /deleted, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}
status: {loadBalancer: {ingress: [{hostname: alb.example}]}}
