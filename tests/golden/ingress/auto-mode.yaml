# A class of EKS Auto Mode, whose targets are pods by default.
# flags: --feature-gates=AutoModeAPI=true
apiVersion: networking.k8s.io/v1
kind: IngressClass
metadata:
  name: auto
  annotations:
    ingressclass.kubernetes.io/is-default-class: "true"
spec:
  controller: eks.amazonaws.com/alb
  parameters: {apiGroup: eks.amazonaws.com, kind: IngressClassParams, name: auto}
---
apiVersion: eks.amazonaws.com/v1
kind: IngressClassParams
metadata:
  name: auto
spec:
  group: {name: retail}
  scheme: internet-facing
  subnets: {matchTags: [{key: Name, values: [public-a, public-b]}]}
  certificateARNs: ["arn:aws:acm:us-west-2:000000000000:certificate/class"]
---
apiVersion: v1
kind: Service
metadata:
  name: web
spec:
  selector: {app: web}
  ports: [{name: http, port: 80, targetPort: 8080}]
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: web
spec:
  rules:
    - http:
        paths:
          - {path: /web, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}
