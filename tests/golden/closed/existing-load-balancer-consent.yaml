# Nothing goes on a load balancer without its owner's consent.
# flags: --ingress-class= --default-target-type=ip
# flags: --default-load-balancer-scheme=internet-facing
# inbound: sg-untagged 0.0.0.0/0
# inbound: sg-garbled 0.0.0.0/0
# inbound: sg-network 0.0.0.0/0
# inbound: sg-edge 0.0.0.0/0
# lent: untagged alb
# lent: garbled alb 1000-
# lent: network nlb 80
# lent: edge alb 1000-1999
apiVersion: v1
kind: Service
metadata: {name: web, namespace: default}
spec: {selector: {app: web}, ports: [{port: 80}]}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: untagged
  annotations:
    aws-lbc/existing-load-balancer: untagged
spec:
  rules:
    - host: untagged.example.com
      http: {paths: [{path: /, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}]}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: garbled
  annotations:
    aws-lbc/existing-load-balancer: garbled
spec:
  rules:
    - host: garbled.example.com
      http: {paths: [{path: /, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}]}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: network
  annotations:
    aws-lbc/existing-load-balancer: network
spec:
  rules:
    - host: network.example.com
      http: {paths: [{path: /, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}]}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: absent
  annotations:
    aws-lbc/existing-load-balancer: absent
spec:
  rules:
    - host: absent.example.com
      http: {paths: [{path: /, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}]}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: unreadable
  annotations:
    aws-lbc/existing-load-balancer: 'my edge'
spec:
  rules:
    - host: unreadable.example.com
      http: {paths: [{path: /, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}]}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: recreated
  annotations:
    aws-lbc/existing-load-balancer: arn:aws:elasticloadbalancing:us-west-2:000000000000:loadbalancer/app/edge/1
spec:
  rules:
    - host: recreated.example.com
      http: {paths: [{path: /, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}]}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: no-listener
  annotations:
    aws-lbc/existing-load-balancer: edge
    alb.ingress.kubernetes.io/listen-ports: '[{"HTTP": 8080}]'
spec:
  rules:
    - host: no-listener.example.com
      http: {paths: [{path: /, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}]}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: good
  annotations:
    aws-lbc/existing-load-balancer: edge
spec:
  rules:
    - host: good.example.com
      http: {paths: [{path: /, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}]}
