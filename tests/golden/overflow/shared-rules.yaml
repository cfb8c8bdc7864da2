# An ALB takes four rules here. Both get the settings of `edge`, its rule without a host, and its default backend.
# The wildcard goes where a name below it is, and the closed host wherever the default backend would open it.
{apiVersion: networking.k8s.io/v1, kind: IngressClass, metadata: {name: alb}, spec: {controller: ingress.k8s.aws/alb}}
---
{apiVersion: v1, kind: Service, metadata: {name: web}, spec: {type: NodePort, ports: [{port: 80, nodePort: 30080}]}}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: edge
  annotations:
    alb.ingress.kubernetes.io/group.name: shop
    alb.ingress.kubernetes.io/group.order: "-1"
    alb.ingress.kubernetes.io/load-balancer-name: shop
    alb.ingress.kubernetes.io/inbound-cidrs: 10.1.0.0/16
    alb.ingress.kubernetes.io/actions.deny: '{"type": "fixed-response", "fixedResponseConfig": {"statusCode": "403"}}'
    aws-lbc/max-load-balancers: "3"
spec:
  ingressClassName: alb
  defaultBackend: {service: {name: web, port: {number: 80}}}
  rules:
    - http: {paths: [{path: /metrics, pathType: Exact, backend: &deny {service: {name: deny, port: {name: use-annotation}}}}]}
    - host: admin.example.org
      http: {paths: [{path: /, pathType: Prefix, backend: *deny}]}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: a, annotations: {alb.ingress.kubernetes.io/group.name: shop}}
spec:
  ingressClassName: alb
  rules:
    - host: a.example.org
      http: {paths: [{path: /, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}]}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: any, annotations: {alb.ingress.kubernetes.io/group.name: shop}}
spec:
  ingressClassName: alb
  rules:
    - host: "*.example.com"
      http: {paths: [{path: /static, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}]}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: b, annotations: {alb.ingress.kubernetes.io/group.name: shop}}
spec:
  ingressClassName: alb
  rules:
    - host: b.example.com
      http: {paths: [{path: /, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}]}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: alone, annotations: {aws-lbc/max-load-balancers: "2"}}
spec:
  ingressClassName: alb
  defaultBackend: {service: {name: web, port: {number: 80}}}
