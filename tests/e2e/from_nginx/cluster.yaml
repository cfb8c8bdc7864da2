# An ingress-nginx, and what it serves. The test adds the backends.
apiVersion: networking.k8s.io/v1
kind: IngressClass
metadata: {name: nginx}
spec: {controller: k8s.io/ingress-nginx}
---
apiVersion: v1
kind: ConfigMap
metadata: {namespace: ingress-nginx, name: ingress-nginx-controller}
data: {hsts-max-age: "600"}
---
apiVersion: apps/v1
kind: Deployment
metadata: {namespace: ingress-nginx, name: ingress-nginx-controller}
spec:
  selector: {matchLabels: {app: ingress-nginx-controller}}
  template:
    metadata: {labels: {app: ingress-nginx-controller}}
    spec:
      containers:
        - name: controller
          image: nginx
          args: [/nginx-ingress-controller, --configmap=$(POD_NAMESPACE)/ingress-nginx-controller]
          ports: [{name: http, containerPort: 80}, {name: https, containerPort: 443}, {containerPort: 10254}]
          readinessProbe: {httpGet: {path: /healthz, port: 10254}}
---
apiVersion: v1
kind: Service
metadata: {namespace: ingress-nginx, name: ingress-nginx-controller}
spec:
  type: LoadBalancer
  selector: {app: ingress-nginx-controller}
  ports: [{name: http, port: 80, targetPort: http}, {name: https, port: 443, targetPort: https}]
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  namespace: shop
  name: web
  annotations:
    nginx.ingress.kubernetes.io/server-alias: "store.example.com"
spec:
  ingressClassName: nginx
  tls: [{hosts: [shop.example.com, store.example.com], secretName: tls}]
  rules:
    - host: "shop.example.com"
      http:
        paths:
          - {path: "/", pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}
          - {path: "/docs/", pathType: Prefix, backend: {service: {name: docs, port: {number: 80}}}}
          - {path: "/status", pathType: Exact, backend: {service: {name: docs, port: {number: 80}}}}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  namespace: shop
  name: web-canary
  annotations:
    nginx.ingress.kubernetes.io/canary: "true"
    nginx.ingress.kubernetes.io/canary-weight: "20"
    nginx.ingress.kubernetes.io/canary-by-header: "X-Canary"
    nginx.ingress.kubernetes.io/canary-by-cookie: "canary"
spec:
  ingressClassName: nginx
  rules:
    - host: "shop.example.com"
      http:
        paths:
          - {path: "/", pathType: Prefix, backend: {service: {name: next, port: {number: 80}}}}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  namespace: ops
  name: admin
  annotations:
    nginx.ingress.kubernetes.io/whitelist-source-range: "198.51.100.0/24, 192.0.2.1, 192.0.2.3, 192.0.2.5"
    nginx.ingress.kubernetes.io/denylist-source-range: "198.51.100.66"
spec:
  ingressClassName: nginx
  rules:
    - host: "shop.example.com"
      http:
        paths:
          - {path: "/admin", pathType: Prefix, backend: {service: {name: admin, port: {number: 80}}}}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  namespace: shop
  name: api
  annotations:
    nginx.ingress.kubernetes.io/rewrite-target: "/$2"
    nginx.ingress.kubernetes.io/ssl-redirect: "false"
    nginx.ingress.kubernetes.io/proxy-read-timeout: "120"
spec:
  ingressClassName: nginx
  tls: [{hosts: [api.example.com], secretName: tls}]
  rules:
    - host: "api.example.com"
      http:
        paths:
          - {path: "/v1(/|$)(.*)", pathType: ImplementationSpecific, backend: {service: {name: api, port: {number: 80}}}}
          - {path: "/(users|teams)/([0-9]+)$", pathType: ImplementationSpecific, backend: {service: {name: docs, port: {number: 80}}}}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  namespace: ops
  name: api-metrics
  annotations:
    nginx.ingress.kubernetes.io/upstream-vhost: "metrics.internal"
    nginx.ingress.kubernetes.io/ssl-redirect: "false"
spec:
  ingressClassName: nginx
  rules:
    - host: "api.example.com"
      http:
        paths:
          - {path: "/metrics", pathType: Exact, backend: {service: {name: admin, port: {number: 80}}}}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  namespace: shop
  name: home
  annotations:
    nginx.ingress.kubernetes.io/app-root: "/welcome"
    nginx.ingress.kubernetes.io/from-to-www-redirect: "true"
    nginx.ingress.kubernetes.io/affinity: "cookie"
spec:
  ingressClassName: nginx
  rules:
    - host: "example.com"
      http:
        paths:
          - {path: "/", pathType: Prefix, backend: {service: {name: docs, port: {number: 80}}}}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  namespace: shop
  name: old
  annotations:
    nginx.ingress.kubernetes.io/permanent-redirect: "https://shop.example.com$request_uri"
spec:
  ingressClassName: nginx
  rules:
    - host: "old.example.org"
      http:
        paths:
          - {path: "/", pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  namespace: shop
  name: tenants
spec:
  ingressClassName: nginx
  rules:
    - host: "*.example.com"
      http:
        paths:
          - {path: "/", pathType: Prefix, backend: {service: {name: api, port: {number: 80}}}}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  namespace: shop
  name: rest
spec:
  ingressClassName: nginx
  defaultBackend: {service: {name: docs, port: {number: 80}}}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  namespace: ops
  name: wiki
  annotations:
    nginx.ingress.kubernetes.io/auth-url: "https://login.example.com/check"
spec:
  ingressClassName: nginx
  tls: [{hosts: [wiki.example.com], secretName: tls}]
  rules:
    - host: "wiki.example.com"
      http:
        paths:
          - {path: "/", pathType: Prefix, backend: {service: {name: admin, port: {number: 80}}}}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  namespace: ops
  name: vault
  annotations:
    nginx.ingress.kubernetes.io/auth-type: "basic"
    nginx.ingress.kubernetes.io/auth-secret: "users"
    nginx.ingress.kubernetes.io/whitelist-source-range: "10.0.0.0/8"
spec:
  ingressClassName: nginx
  rules:
    - host: "vault.example.com"
      http:
        paths:
          - {path: "/", pathType: Prefix, backend: {service: {name: admin, port: {number: 80}}}}
