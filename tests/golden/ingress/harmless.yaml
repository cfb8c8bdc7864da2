# What looks wrong and does no harm: an empty policy, gRPC and a token check on a port that only redirects, a late name.
# flags: --ingress-class= --default-target-type=ip
apiVersion: v1
kind: Service
metadata:
  name: rpc
spec:
  selector: {app: rpc}
  ports: [{port: 80, targetPort: 8080}]
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: rpc
  annotations:
    alb.ingress.kubernetes.io/certificate-arn: arn:aws:acm:us-west-2:000000000000:certificate/main
    alb.ingress.kubernetes.io/listen-ports: '[{"HTTP": 80}, {"HTTPS": 443}]'
    alb.ingress.kubernetes.io/ssl-policy: ""
    alb.ingress.kubernetes.io/backend-protocol-version: GRPC
    alb.ingress.kubernetes.io/jwt-validation: '{"jwksEndpoint": "https://idp.example.com/keys", "issuer": "https://idp.example.com"}'
    alb.ingress.kubernetes.io/actions.to-https: '{"type": "redirect", "redirectConfig": {"protocol": "HTTPS", "port": "443", "statusCode": "HTTP_301"}}'
spec:
  rules:
    - http:
        paths:
          - {path: /, pathType: Prefix, backend: {service: {name: to-https, port: {name: use-annotation}}}}
          - {path: /, pathType: Prefix, backend: {service: {name: rpc, port: {number: 80}}}}
# then: the ALB is given a name that AWS would refuse
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: rpc
  annotations:
    alb.ingress.kubernetes.io/certificate-arn: arn:aws:acm:us-west-2:000000000000:certificate/main
    alb.ingress.kubernetes.io/listen-ports: '[{"HTTP": 80}, {"HTTPS": 443}]'
    alb.ingress.kubernetes.io/ssl-policy: ""
    alb.ingress.kubernetes.io/backend-protocol-version: GRPC
    alb.ingress.kubernetes.io/jwt-validation: '{"jwksEndpoint": "https://idp.example.com/keys", "issuer": "https://idp.example.com"}'
    alb.ingress.kubernetes.io/actions.to-https: '{"type": "redirect", "redirectConfig": {"protocol": "HTTPS", "port": "443", "statusCode": "HTTP_301"}}'
    alb.ingress.kubernetes.io/load-balancer-name: no_good
spec:
  rules:
    - http:
        paths:
          - {path: /, pathType: Prefix, backend: {service: {name: to-https, port: {name: use-annotation}}}}
          - {path: /, pathType: Prefix, backend: {service: {name: rpc, port: {number: 80}}}}
