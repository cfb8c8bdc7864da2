# Every fault is reported at once, with its fix.
# flags: --ingress-class= --default-target-type=ip
apiVersion: v1
kind: Service
metadata:
  name: web
spec:
  selector: {app: web}
  ports: [{name: http, port: 80, targetPort: 8080}]
---
apiVersion: v1
kind: Service
metadata:
  name: bad
  annotations:
    alb.ingress.kubernetes.io/healthcheck-interval-seconds: often
spec:
  selector: {app: bad}
  ports: [{name: http, port: 80, targetPort: 8080}]
---
apiVersion: v1
kind: Service
metadata:
  name: six
spec:
  selector: {app: six}
  ipFamilies: [IPv6]
  ports: [{name: http, port: 80, targetPort: 8080}]
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: values
  annotations:
    alb.ingress.kubernetes.io/scheme: public
    alb.ingress.kubernetes.io/healthcheck-interval-seconds: "10s"
    alb.ingress.kubernetes.io/inbound-cidrs: "192.0.2.1"
    alb.ingress.kubernetes.io/tags: a=1,2
    alb.ingress.kubernetes.io/shield-advanced-protection: "yes"
    alb.ingress.kubernetes.io/group.order: "5000"
    alb.ingress.kubernetes.io/load-balancer-name: far-too-long-a-name-for-a-load-balancer
    alb.ingress.kubernetes.io/listen-ports: '{"HTTP": 80}'
spec:
  rules:
    - http:
        paths:
          - {path: /values, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: json
  annotations:
    alb.ingress.kubernetes.io/actions.a: '{"type": "fixed-response", "fixedResponseConfig": {"statusCode": 503}}'
    alb.ingress.kubernetes.io/actions.b: "{type: forward}"
    alb.ingress.kubernetes.io/actions.c: '{"type": "forward", "forwardConfig": {"targetGroups": [{"serviceName": "web", "servicePort": 80, "weight": 1}, {"serviceName": "absent", "servicePort": 80, "weight": 1}]}}'
    alb.ingress.kubernetes.io/conditions.a: '[{"field": "host-header"}]'
    alb.ingress.kubernetes.io/conditions.web: '[{"field": "host-header", "hostHeaderConfig": {"values": ["a", "b", "c", "d"]}}]'
    alb.ingress.kubernetes.io/mutual-authentication: '[{"port": 443, "mode": "verify"}]'
    alb.ingress.kubernetes.io/certificate-arn: arn:aws:acm:us-west-2:000000000000:certificate/main
spec:
  rules:
    - http:
        paths:
          - {path: /a, pathType: Prefix, backend: {service: {name: a, port: {name: use-annotation}}}}
          - {path: /b, pathType: Prefix, backend: {service: {name: b, port: {name: use-annotation}}}}
          - {path: /c, pathType: Prefix, backend: {service: {name: c, port: {name: use-annotation}}}}
          - {path: /wide, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: backends
spec:
  rules:
    - http:
        paths:
          - {path: "/*", pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}
          - {path: /port, pathType: Prefix, backend: {service: {name: web, port: {number: 8080}}}}
          - {path: /bad, pathType: Prefix, backend: {service: {name: bad, port: {number: 80}}}}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: instance
  annotations:
    alb.ingress.kubernetes.io/target-type: instance
spec:
  rules:
    - http:
        paths:
          - {path: /instance, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: ipv6
spec:
  rules:
    - http:
        paths:
          - {path: /, pathType: Prefix, backend: {service: {name: six, port: {number: 80}}}}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: grpc-over-http
  annotations:
    alb.ingress.kubernetes.io/backend-protocol-version: GRPC
spec:
  rules:
    - http:
        paths:
          - {path: /grpc-over-http, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: redirect-to-nothing
  annotations:
    alb.ingress.kubernetes.io/ssl-redirect: "443"
spec:
  rules:
    - http:
        paths:
          - {path: /redirect-to-nothing, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: no-host
  annotations:
    alb.ingress.kubernetes.io/listen-ports: '[{"HTTPS": 443}]'
spec:
  rules:
    - http:
        paths:
          - {path: /no-host, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: no-provider
  annotations:
    alb.ingress.kubernetes.io/certificate-arn: arn:aws:acm:us-west-2:000000000000:certificate/main
    alb.ingress.kubernetes.io/auth-type: oidc
spec:
  rules:
    - http:
        paths:
          - {path: /no-provider, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: slow-check
  annotations:
    alb.ingress.kubernetes.io/healthcheck-interval-seconds: "5"
spec:
  rules:
    - http:
        paths:
          - {path: /slow-check, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}
