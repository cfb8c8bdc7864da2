# A class's namespace selector guards its load balancer, however an object names that.
# flags: --ingress-class= --default-target-type=ip
# flags: --default-load-balancer-scheme=internet-facing
# inbound: sg-edge 0.0.0.0/0
# lent: edge alb 1000-1999
apiVersion: v1
kind: Namespace
metadata: {name: shop, labels: {tier: public}}
---
apiVersion: v1
kind: Namespace
metadata: {name: guest}
---
apiVersion: elbv2.k8s.aws/v1beta1
kind: IngressClassParams
metadata:
  name: edge
  annotations: {aws-lbc/existing-load-balancer: edge}
spec: {namespaceSelector: {matchLabels: {tier: public}}}
---
apiVersion: networking.k8s.io/v1
kind: IngressClass
metadata: {name: edge}
spec:
  controller: ingress.k8s.aws/alb
  parameters: {apiGroup: elbv2.k8s.aws, kind: IngressClassParams, name: edge}
---
apiVersion: v1
kind: Service
metadata: {name: web, namespace: shop}
spec: {selector: {app: web}, ports: [{port: 80}]}
---
apiVersion: v1
kind: Service
metadata: {name: web, namespace: guest}
spec: {selector: {app: web}, ports: [{port: 80}]}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: by-class
  namespace: shop
spec:
  ingressClassName: edge
  rules:
    - host: by-class.example.com
      http: {paths: [{path: /, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}]}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: by-name
  namespace: guest
  annotations:
    aws-lbc/existing-load-balancer: edge
spec:
  rules:
    - host: by-name.example.com
      http: {paths: [{path: /, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}]}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: by-arn
  namespace: guest
  annotations:
    aws-lbc/existing-load-balancer: arn:aws:elasticloadbalancing:us-west-2:000000000000:loadbalancer/app/edge/0
spec:
  rules:
    - host: by-arn.example.com
      http: {paths: [{path: /, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}]}

# then: the name on the parameters is misspelt
apiVersion: elbv2.k8s.aws/v1beta1
kind: IngressClassParams
metadata:
  name: edge
  annotations: {aws-lbc/existing-load-balancer: egde}
spec: {namespaceSelector: {matchLabels: {tier: public}}}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: by-class
  namespace: shop
  finalizers: [borrowed.aws-lbc/edge]
spec:
  ingressClassName: edge
  rules:
    - host: by-class.example.com
      http: {paths: [{path: /, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}]}
