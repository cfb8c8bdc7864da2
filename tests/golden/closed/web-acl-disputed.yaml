# Whoever asks for a web ACL other than the attached one is held, and the others go on.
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
    alb.ingress.kubernetes.io/wafv2-acl-arn: arn:one
spec:
  rules:
    - http: {paths: [{path: /a, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}]}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: old
  annotations:
    alb.ingress.kubernetes.io/group.name: classic
    alb.ingress.kubernetes.io/waf-acl-id: one
spec:
  rules:
    - http: {paths: [{path: /old, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}]}

# then: newcomers ask for other ACLs, and one for none
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: a
  finalizers: [group.ingress.k8s.aws/shop]
  annotations:
    alb.ingress.kubernetes.io/group.name: shop
    alb.ingress.kubernetes.io/wafv2-acl-arn: arn:one
spec:
  rules:
    - http: {paths: [{path: /edited, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}]}
status: {loadBalancer: {ingress: [{hostname: alb.example}]}}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: b
  annotations:
    alb.ingress.kubernetes.io/group.name: shop
    alb.ingress.kubernetes.io/wafv2-acl-arn: arn:two
spec:
  rules:
    - http: {paths: [{path: /b, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}]}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: c
  annotations:
    alb.ingress.kubernetes.io/group.name: shop
    alb.ingress.kubernetes.io/wafv2-acl-name: none
spec:
  rules:
    - http: {paths: [{path: /c, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}]}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: by-id
  annotations:
    alb.ingress.kubernetes.io/group.name: classic
    alb.ingress.kubernetes.io/waf-acl-id: two
spec:
  rules:
    - http: {paths: [{path: /by-id, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}]}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: by-old-name
  annotations:
    alb.ingress.kubernetes.io/group.name: classic
    alb.ingress.kubernetes.io/web-acl-id: three
spec:
  rules:
    - http: {paths: [{path: /by-old-name, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}]}

# then: an Ingress tries to get around the ACL of its class
apiVersion: networking.k8s.io/v1
kind: IngressClass
metadata:
  name: guarded
spec:
  controller: ingress.k8s.aws/alb
  parameters: {apiGroup: elbv2.k8s.aws, kind: IngressClassParams, name: guarded}
---
apiVersion: elbv2.k8s.aws/v1beta1
kind: IngressClassParams
metadata:
  name: guarded
spec: {wafv2AclArn: arn:one}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: d
  annotations:
    alb.ingress.kubernetes.io/wafv2-acl-name: none
spec:
  ingressClassName: guarded
  rules:
    - http: {paths: [{path: /d, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}]}
