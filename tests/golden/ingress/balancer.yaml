# Settings of the load balancer as a whole.
# flags: --ingress-class= --default-target-type=ip --default-tags=stage=prod
apiVersion: v1
kind: Service
metadata:
  name: web
spec:
  selector: {app: web}
  ipFamilies: [IPv6]
  ports: [{name: http, port: 80, targetPort: 8080}]
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: web
  annotations:
    alb.ingress.kubernetes.io/load-balancer-name: storefront
    alb.ingress.kubernetes.io/scheme: internet-facing
    alb.ingress.kubernetes.io/ip-address-type: dualstack
    alb.ingress.kubernetes.io/subnets: public-b, subnet-public-a
    alb.ingress.kubernetes.io/customer-owned-ipv4-pool: ipv4pool-coip-1
    alb.ingress.kubernetes.io/ipam-ipv4-pool-id: ipam-pool-1
    alb.ingress.kubernetes.io/load-balancer-attributes: idle_timeout.timeout_seconds=120
    alb.ingress.kubernetes.io/minimum-load-balancer-capacity: CapacityUnits=200
    alb.ingress.kubernetes.io/tags: team=shop,stage=mine
    alb.ingress.kubernetes.io/wafv2-acl-arn: arn:aws:wafv2:::webacl/main
    alb.ingress.kubernetes.io/waf-acl-id: classic-1
    alb.ingress.kubernetes.io/shield-advanced-protection: "true"
    alb.ingress.kubernetes.io/inbound-cidrs: "192.0.2.7/24, 2001:db8::/32"
spec:
  rules:
    - http:
        paths:
          - {path: /web, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: detached
  annotations:
    alb.ingress.kubernetes.io/ip-address-type: dualstack
    alb.ingress.kubernetes.io/wafv2-acl-name: main
    alb.ingress.kubernetes.io/web-acl-id: none
    alb.ingress.kubernetes.io/security-group-prefix-lists: pl-1
spec:
  rules:
    - http:
        paths:
          - {path: /detached, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}
