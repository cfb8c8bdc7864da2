# An object that states no scheme is internal, and is not served on an internet-facing load balancer.
# flags: --ingress-class= --default-target-type=ip
# lent: edge alb 1000-1999
# lent: pipe nlb 80-81
# inbound: sg-pipe 0.0.0.0/0
apiVersion: v1
kind: Service
metadata:
  name: web
spec: {selector: {app: web}, ports: [{port: 80}]}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: silent
  annotations:
    aws-lbc/existing-load-balancer: 'edge'
spec:
  rules:
    - http:
        paths:
          - {path: /silent/web, pathType: Exact, backend: {service: {name: web, port: {number: 80}}}}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: public
  annotations:
    aws-lbc/existing-load-balancer: 'edge'
    alb.ingress.kubernetes.io/scheme: 'internet-facing'
spec:
  rules:
    - http:
        paths:
          - {path: /public/web, pathType: Exact, backend: {service: {name: web, port: {number: 80}}}}
---
apiVersion: v1
kind: Service
metadata:
  name: silent
  annotations:
    aws-lbc/existing-load-balancer: 'pipe'
spec: {type: LoadBalancer, loadBalancerClass: service.k8s.aws/nlb, selector: {app: silent}, ports: [{port: 80}]}
---
apiVersion: v1
kind: Service
metadata:
  name: public
  annotations:
    aws-lbc/existing-load-balancer: 'pipe'
    service.beta.kubernetes.io/aws-load-balancer-scheme: 'internet-facing'
spec: {type: LoadBalancer, loadBalancerClass: service.k8s.aws/nlb, selector: {app: public}, ports: [{port: 81}]}
---
apiVersion: gateway.networking.k8s.io/v1
kind: GatewayClass
metadata: {name: alb}
spec: {controllerName: gateway.k8s.aws/alb}
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata:
  name: silent
  annotations:
    aws-lbc/existing-load-balancer: 'edge'
spec:
  gatewayClassName: alb
  listeners:
    - {name: http, protocol: HTTP, port: 80}
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata:
  name: silent
spec:
  parentRefs: [{name: silent}]
  rules:
    - matches: [{path: {type: Exact, value: /silent}}]
      backendRefs: [{name: web, port: 80}]
---
apiVersion: gateway.k8s.aws/v1
kind: LoadBalancerConfiguration
metadata: {name: public}
spec: {scheme: internet-facing}
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata:
  name: public
  annotations:
    aws-lbc/existing-load-balancer: 'edge'
spec:
  gatewayClassName: alb
  infrastructure: {parametersRef: {group: gateway.k8s.aws, kind: LoadBalancerConfiguration, name: public}}
  listeners:
    - {name: http, protocol: HTTP, port: 80}
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata:
  name: public
spec:
  parentRefs: [{name: public}]
  rules:
    - matches: [{path: {type: Exact, value: /public}}]
      backendRefs: [{name: web, port: 80}]
---
apiVersion: elbv2.k8s.aws/v1beta1
kind: IngressClassParams
metadata:
  name: public
  annotations:
    aws-lbc/existing-load-balancer: 'edge'
spec: {scheme: internet-facing}
---
apiVersion: networking.k8s.io/v1
kind: IngressClass
metadata: {name: public}
spec:
  controller: ingress.k8s.aws/alb
  parameters: {apiGroup: elbv2.k8s.aws, kind: IngressClassParams, name: public}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: by-class
  annotations:
    alb.ingress.kubernetes.io/group.order: '1'
spec:
  ingressClassName: public
  rules:
    - http:
        paths:
          - {path: /by-class/web, pathType: Exact, backend: {service: {name: web, port: {number: 80}}}}
