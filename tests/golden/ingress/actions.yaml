# Actions, conditions and transforms.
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
  name: canary
spec:
  selector: {app: canary}
  ports: [{name: http, port: 80, targetPort: 8080}]
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: web
  annotations:
    alb.ingress.kubernetes.io/actions.closed: '{"type": "fixed-response", "fixedResponseConfig": {"statusCode": "403", "contentType": "text/plain", "messageBody": "closed"}}'
    alb.ingress.kubernetes.io/actions.split: '{"type": "forward", "forwardConfig": {"targetGroups": [{"serviceName": "web", "servicePort": "80", "weight": 90}, {"serviceName": "canary", "servicePort": "http", "weight": 10}, {"targetGroupName": "legacy", "weight": 0}], "targetGroupStickinessConfig": {"enabled": true, "durationSeconds": 60}}}'
    alb.ingress.kubernetes.io/actions.outside: '{"type": "forward", "targetGroupARN": "arn:aws:elasticloadbalancing:::targetgroup/outside/1"}'
    alb.ingress.kubernetes.io/conditions.closed: '[{"field": "source-ip", "sourceIpConfig": {"values": ["192.0.2.0/24"]}}, {"field": "http-request-method", "httpRequestMethodConfig": {"values": ["POST"]}}]'
    alb.ingress.kubernetes.io/conditions.outside: '[{"field": "host-header", "hostHeaderConfig": {"values": ["b.example.com"]}}, {"field": "http-header", "httpHeaderConfig": {"httpHeaderName": "X-Beta", "regexValues": ["^y"]}}, {"field": "query-string", "queryStringConfig": {"values": [{"key": "v", "value": "2"}]}}]'
    alb.ingress.kubernetes.io/transforms.split: '[{"type": "url-rewrite", "urlRewriteConfig": {"rewrites": [{"regex": "^/split", "replace": "/"}]}}]'
spec:
  rules:
    - host: a.example.com
      http:
        paths:
          - {path: /closed, pathType: Exact, backend: {service: {name: closed, port: {name: use-annotation}}}}
          - {path: /outside, pathType: Exact, backend: {service: {name: outside, port: {name: use-annotation}}}}
          - {path: /split, pathType: Prefix, backend: {service: {name: split, port: {name: use-annotation}}}}
          - {path: /no-action, pathType: Prefix, backend: {service: {name: absent, port: {name: use-annotation}}}}
          - {path: /no-service, pathType: Prefix, backend: {service: {name: absent, port: {number: 80}}}}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: redirects
  annotations:
    alb.ingress.kubernetes.io/certificate-arn: arn:aws:acm:us-west-2:000000000000:certificate/main
    alb.ingress.kubernetes.io/listen-ports: '[{"HTTP": 80}, {"HTTPS": 443}]'
    alb.ingress.kubernetes.io/actions.upgrade: '{"type": "redirect", "redirectConfig": {"protocol": "HTTPS", "port": "443", "statusCode": "HTTP_301"}}'
spec:
  rules:
    - http:
        paths:
          - {path: "/*", pathType: ImplementationSpecific, backend: {service: {name: upgrade, port: {name: use-annotation}}}}
          - {path: "/app/*", pathType: ImplementationSpecific, backend: {service: {name: web, port: {number: 80}}}}
