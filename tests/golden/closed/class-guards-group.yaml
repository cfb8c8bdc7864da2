# A group that a class names admits only the namespaces that the class selects.
# flags: --ingress-class= --default-target-type=ip
apiVersion: v1
kind: Namespace
metadata:
  name: shop
  labels: {tier: prod}
---
apiVersion: v1
kind: Namespace
metadata:
  name: blog
  labels: {tier: prod}
---
apiVersion: v1
kind: Namespace
metadata:
  name: guest
---
apiVersion: networking.k8s.io/v1
kind: IngressClass
metadata:
  name: prod
spec:
  controller: ingress.k8s.aws/alb
  parameters: {apiGroup: elbv2.k8s.aws, kind: IngressClassParams, name: prod}
---
apiVersion: elbv2.k8s.aws/v1beta1
kind: IngressClassParams
metadata:
  name: prod
spec: {group: {name: prod}, namespaceSelector: {matchLabels: {tier: prod}}}
---
apiVersion: v1
kind: Service
metadata:
  namespace: shop
  name: web
spec: {selector: {app: web}, ports: [{port: 80}]}
---
apiVersion: v1
kind: Service
metadata:
  namespace: blog
  name: web
spec: {selector: {app: web}, ports: [{port: 80}]}
---
apiVersion: v1
kind: Service
metadata:
  namespace: guest
  name: web
spec: {selector: {app: web}, ports: [{port: 80}]}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  namespace: shop
  name: web
spec:
  ingressClassName: prod
  rules:
    - http: {paths: [{path: /web, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}]}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  namespace: blog
  name: blog
  annotations:
    alb.ingress.kubernetes.io/group.name: prod
spec:
  rules:
    - http: {paths: [{path: /blog, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}]}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  namespace: guest
  name: by-annotation
  annotations:
    alb.ingress.kubernetes.io/group.name: prod
    alb.ingress.kubernetes.io/group.order: '-10'
spec:
  rules:
    - http: {paths: [{path: /by-annotation, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}]}

# then: an outsider writes the finalizer itself, and a member's namespace loses its label
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  namespace: shop
  name: web
  finalizers: [group.ingress.k8s.aws/prod]
  annotations:
    alb.ingress.kubernetes.io/inbound-cidrs: '192.0.2.0/24'
spec:
  ingressClassName: prod
  rules:
    - http: {paths: [{path: /web, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}]}
status: {loadBalancer: {ingress: [{hostname: alb.example}]}}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  namespace: guest
  name: by-annotation
  finalizers: [group.ingress.k8s.aws/prod]
  annotations:
    alb.ingress.kubernetes.io/group.name: prod
spec:
  rules:
    - http: {paths: [{path: /by-annotation, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}]}
status: {loadBalancer: {ingress: [{hostname: other.example}]}}
---
apiVersion: v1
kind: Namespace
metadata:
  name: blog
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  namespace: blog
  name: blog
  finalizers: [group.ingress.k8s.aws/prod]
  annotations:
    alb.ingress.kubernetes.io/group.name: prod
    alb.ingress.kubernetes.io/inbound-cidrs: '0.0.0.0/0'
spec:
  rules:
    - http: {paths: [{path: /blog, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}]}
status: {loadBalancer: {ingress: [{hostname: alb.example}]}}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  namespace: guest
  name: classless
  finalizers: [group.ingress.k8s.aws/prod]
  annotations:
    alb.ingress.kubernetes.io/group.name: prod
    alb.ingress.kubernetes.io/inbound-cidrs: '198.51.100.0/24'
spec:
  ingressClassName: missing
  rules:
    - http: {paths: [{path: /classless, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}]}
