apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: web
  namespace: shop
  annotations:
    alb.ingress.kubernetes.io/scheme: public
    alb.ingress.kubernetes.io/inbound-cidr: 192.0.2.0/24
    alb.ingress.kubernetes.io/target-type: ip
    alb.ingress.kubernetes.io/group.order: 10
    alb.ingress.kubernetes.io/listen-ports: [{"HTTP": 80}]
    alb.ingress.kubernetes.io/actions.closed: >
      {"type": "fixed-response",
       "fixedResponseConfig": {"statusCode": 503}}
spec:
  ingressClassName: alb
  rules:
    - http:
        paths:
          - path: /*
            pathType: Prefix
            backend:
              service: {name: web, port: {number: 8080}}
          - path: /closed
            pathType: Exact
            backend:
              service: {name: closed, port: {name: use-annotation}}
          - path: /elsewhere
            pathType: Exact
            backend:
              service: {name: not-in-this-file, port: {number: 80}}
---
apiVersion: v1
kind: Service
metadata:
  name: web
  namespace: shop
  annotations:
    alb.ingress.kubernetes.io/healthcheck-interval-seconds: 10s
spec:
  selector: {app: web}
  ports: [{port: 80, targetPort: 8080}]
---
apiVersion: v1
kind: List
items:
  - apiVersion: networking.k8s.io/v1
    kind: Ingress
    metadata:
      name: public
      annotations:
        alb.ingress.kubernetes.io/group.name: shared
        alb.ingress.kubernetes.io/scheme: internet-facing
  - apiVersion: networking.k8s.io/v1
    kind: Ingress
    metadata:
      name: private
      annotations:
        alb.ingress.kubernetes.io/group.name: shared
        alb.ingress.kubernetes.io/scheme: internal
---
apiVersion: v1
kind: Service
metadata:
  name: edge
  annotations:
    service.beta.kubernetes.io/aws-load-balancer-proxy-protocol: "true"
    service.beta.kubernetes.io/aws-load-balancer-enable-icmp-for-path-mtu-discovery: on
spec:
  type: LoadBalancer
  loadBalancerClass: service.k8s.aws/nlb
  selector: {app: edge}
  ports: [{port: 80}]
---
apiVersion: v1
kind: Service
metadata:
  name: misshapen
spec:
  ports: [{port: eighty}]
---
apiVersion: extensions/v1beta1
kind: Ingress
metadata:
  name: old
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
spec:
  template:
    metadata:
      annotations:
        aws-lbc/drain-delay: "20"
---
apiVersion: elbv2.k8s.aws/v1beta1
kind: TargetGroupBinding
metadata:
  name: nodes
  namespace: shop
spec:
  targetGroupName: nodes
  targetType: instance
  serviceRef: {name: web, port: 80}
---
apiVersion: elbv2.k8s.aws/v1beta1
kind: IngressClassParams
metadata:
  name: office
spec:
  inboundCIDRs: [192.0.2.1/24]
