# Wildcards, conditions and rewrites: those that an HTTPRoute has, and those that it lacks.
# flags: --ingress-class= --default-target-type=ip
apiVersion: v1
kind: Service
metadata: {name: web}
spec: {selector: {app: web}, ports: [{port: 80}]}
---
apiVersion: v1
kind: Service
metadata: {name: api}
spec: {selector: {app: api}, ports: [{port: 80}]}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: web
  annotations:
    alb.ingress.kubernetes.io/security-group-prefix-lists: pl-1
    alb.ingress.kubernetes.io/transforms.api: '[{"type": "url-rewrite", "urlRewriteConfig": {"rewrites": [{"regex": "^/api/(.*)$", "replace": "/$1"}]}}]'
    alb.ingress.kubernetes.io/actions.beta: &closed '{"type": "fixed-response", "fixedResponseConfig": {"statusCode": "403"}}'
    alb.ingress.kubernetes.io/conditions.beta: '[{"field": "http-header", "httpHeaderConfig": {"httpHeaderName": "X-Beta", "values": ["on*", "a,b"]}}]'
    alb.ingress.kubernetes.io/actions.numbered: *closed
    alb.ingress.kubernetes.io/conditions.numbered: '[{"field": "host-header", "hostHeaderConfig": {"values": ["www?.example.com"]}}]'
    alb.ingress.kubernetes.io/actions.moved: '{"type": "redirect", "redirectConfig": {"path": "/new", "query": "from=old", "statusCode": "HTTP_302"}}'
spec:
  defaultBackend: {service: {name: api, port: {number: 80}}}
  rules:
    - http:
        paths:
          - {path: /old, pathType: Exact, backend: {service: {name: moved, port: {name: use-annotation}}}}
          - {path: /beta, pathType: Exact, backend: {service: {name: beta, port: {name: use-annotation}}}}
          - {path: /numbered, pathType: Exact, backend: {service: {name: numbered, port: {name: use-annotation}}}}
          - {path: "/api/*", pathType: ImplementationSpecific, backend: {service: {name: api, port: {number: 80}}}}
          - {path: "/img/*.png", pathType: ImplementationSpecific, backend: {service: {name: web, port: {number: 80}}}}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: broken
  annotations: {alb.ingress.kubernetes.io/scheme: public}
spec:
  defaultBackend: {service: {name: web, port: {number: 80}}}
