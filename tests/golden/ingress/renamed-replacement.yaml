# A name counts when a load balancer is replaced, so an invalid one holds the Ingress then.
# flags: --ingress-class= --default-target-type=ip
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: shop
spec:
  defaultBackend: {service: {name: web, port: {number: 80}}}
---
apiVersion: v1
kind: Service
metadata:
  name: web
spec: {selector: {app: web}, ports: [{port: 80}]}
# then: it turns public, with a name that AWS would refuse
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: shop
  annotations:
    alb.ingress.kubernetes.io/scheme: internet-facing
    alb.ingress.kubernetes.io/load-balancer-name: a-name-that-is-longer-than-thirty-two-characters
spec:
  defaultBackend: {service: {name: web, port: {number: 80}}}
