# A class's parameters win over annotations.
apiVersion: networking.k8s.io/v1
kind: IngressClass
metadata:
  name: edge
spec:
  controller: ingress.k8s.aws/alb
  parameters: {apiGroup: elbv2.k8s.aws, kind: IngressClassParams, name: edge}
---
apiVersion: elbv2.k8s.aws/v1beta1
kind: IngressClassParams
metadata:
  name: edge
spec:
  group: {name: edge}
  loadBalancerName: edge
  scheme: internet-facing
  ipAddressType: dualstack
  subnets: {tags: {Name: [public-a, public-c]}}
  certificateArn: ["arn:aws:acm:us-west-2:000000000000:certificate/class"]
  sslPolicy: ELBSecurityPolicy-FS-2018-06
  sslRedirectPort: "443"
  inboundCIDRs: [198.51.100.0/24]
  prefixListsIDs: [pl-1]
  targetType: ip
  tags: [{key: team, value: platform}]
  loadBalancerAttributes: [{key: idle_timeout.timeout_seconds, value: "90"}]
  listeners: [{protocol: HTTPS, port: 443, listenerAttributes: [{key: routing.http.response.server.enabled, value: "false"}]}]
  minimumLoadBalancerCapacity: {capacityUnits: 100}
  ipamConfiguration: {ipv4IPAMPoolId: ipam-pool-1}
  wafv2AclName: main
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
  annotations:
    alb.ingress.kubernetes.io/listen-ports: '[{"HTTP": 80}, {"HTTPS": 443}]'
    alb.ingress.kubernetes.io/scheme: internal
    alb.ingress.kubernetes.io/tags: team=shop,app=web
    alb.ingress.kubernetes.io/load-balancer-attributes: idle_timeout.timeout_seconds=10,routing.http2.enabled=false
spec:
  ingressClassName: edge
  rules:
    - http:
        paths:
          - {path: /web, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}
