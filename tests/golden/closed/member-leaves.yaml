# A restriction outlives the member that stated it, and ends when its author drops it.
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
    alb.ingress.kubernetes.io/certificate-arn: arn:certificate
    alb.ingress.kubernetes.io/listen-ports: '[{"HTTP": 80}, {"HTTPS": 443}]'
    alb.ingress.kubernetes.io/ssl-redirect: '443'
    alb.ingress.kubernetes.io/security-group-prefix-lists: pl-1
    alb.ingress.kubernetes.io/inbound-cidrs: '192.0.2.0/24'
    alb.ingress.kubernetes.io/ssl-policy: ELBSecurityPolicy-TLS13-1-3-2021-06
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
    alb.ingress.kubernetes.io/certificate-arn: arn:certificate
    alb.ingress.kubernetes.io/listen-ports: '[{"HTTP": 80}, {"HTTPS": 443}]'
spec:
  rules:
    - http: {paths: [{path: /b, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}]}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: c
  annotations:
    alb.ingress.kubernetes.io/group.name: own
    alb.ingress.kubernetes.io/security-groups: narrow
    alb.ingress.kubernetes.io/manage-backend-security-group-rules: 'true'
spec:
  rules:
    - http: {paths: [{path: /c, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}]}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: d
  annotations:
    alb.ingress.kubernetes.io/group.name: own
spec:
  rules:
    - http: {paths: [{path: /d, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}]}

# then: the authors are deleted
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: a
  finalizers: [group.ingress.k8s.aws/shop]
  deletionTimestamp: 2026-01-01T00:00:00Z
  annotations:
    alb.ingress.kubernetes.io/group.name: shop
    alb.ingress.kubernetes.io/certificate-arn: arn:certificate
    alb.ingress.kubernetes.io/listen-ports: '[{"HTTP": 80}, {"HTTPS": 443}]'
    alb.ingress.kubernetes.io/ssl-redirect: '443'
    alb.ingress.kubernetes.io/security-group-prefix-lists: pl-1
    alb.ingress.kubernetes.io/inbound-cidrs: '192.0.2.0/24'
    alb.ingress.kubernetes.io/ssl-policy: ELBSecurityPolicy-TLS13-1-3-2021-06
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
    alb.ingress.kubernetes.io/certificate-arn: arn:certificate
    alb.ingress.kubernetes.io/listen-ports: '[{"HTTP": 80}, {"HTTPS": 443}]'
spec:
  rules:
    - http: {paths: [{path: /b, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}]}
status: {loadBalancer: {ingress: [{hostname: alb.example}]}}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: c
  finalizers: [group.ingress.k8s.aws/own]
  deletionTimestamp: 2026-01-01T00:00:00Z
  annotations:
    alb.ingress.kubernetes.io/group.name: own
    alb.ingress.kubernetes.io/security-groups: narrow
    alb.ingress.kubernetes.io/manage-backend-security-group-rules: 'true'
spec:
  rules:
    - http: {paths: [{path: /c, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}]}
status: {loadBalancer: {ingress: [{hostname: alb.example}]}}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: d
  finalizers: [group.ingress.k8s.aws/own]
  annotations:
    alb.ingress.kubernetes.io/group.name: own
spec:
  rules:
    - http: {paths: [{path: /d, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}]}
status: {loadBalancer: {ingress: [{hostname: alb.example}]}}

# then: they are gone
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: a
  annotations:
    kubernetes.io/ingress.class: nginx
spec:
  rules:
    - http: {paths: [{path: /a, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}]}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: c
  annotations:
    kubernetes.io/ingress.class: nginx
spec:
  rules:
    - http: {paths: [{path: /c, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}]}

# then: a remaining member states other values
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: b
  finalizers: [group.ingress.k8s.aws/shop]
  annotations:
    alb.ingress.kubernetes.io/group.name: shop
    alb.ingress.kubernetes.io/certificate-arn: arn:certificate
    alb.ingress.kubernetes.io/listen-ports: '[{"HTTP": 80}, {"HTTPS": 443}]'
    alb.ingress.kubernetes.io/inbound-cidrs: '198.51.100.0/24'
    alb.ingress.kubernetes.io/ssl-redirect: '443'
spec:
  rules:
    - http: {paths: [{path: /b, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}]}
status: {loadBalancer: {ingress: [{hostname: alb.example}]}}

# then: it drops them
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: b
  finalizers: [group.ingress.k8s.aws/shop]
  annotations:
    alb.ingress.kubernetes.io/group.name: shop
    alb.ingress.kubernetes.io/certificate-arn: arn:certificate
    alb.ingress.kubernetes.io/listen-ports: '[{"HTTP": 80}, {"HTTPS": 443}]'
spec:
  rules:
    - http: {paths: [{path: /b, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}]}
status: {loadBalancer: {ingress: [{hostname: alb.example}]}}
