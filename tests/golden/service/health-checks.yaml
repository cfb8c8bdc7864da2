# Stated checks, and those of a Service that keeps traffic on its node.
apiVersion: v1
kind: Service
metadata:
  name: stated
  annotations:
    service.beta.kubernetes.io/aws-load-balancer-nlb-target-type: ip
    service.beta.kubernetes.io/aws-load-balancer-healthcheck-protocol: https
    service.beta.kubernetes.io/aws-load-balancer-healthcheck-port: admin
    service.beta.kubernetes.io/aws-load-balancer-healthcheck-path: "/ready"
    service.beta.kubernetes.io/aws-load-balancer-healthcheck-interval: "20"
    service.beta.kubernetes.io/aws-load-balancer-healthcheck-timeout: "4"
    service.beta.kubernetes.io/aws-load-balancer-healthcheck-healthy-threshold: "5"
    service.beta.kubernetes.io/aws-load-balancer-healthcheck-unhealthy-threshold: "4"
    service.beta.kubernetes.io/aws-load-balancer-healthcheck-success-codes: "200,204"
spec:
  type: LoadBalancer
  loadBalancerClass: service.k8s.aws/nlb
  selector: {app: stated}
  ports:
    - {name: admin, port: 81, targetPort: 9000}
---
apiVersion: v1
kind: Service
metadata:
  name: local
  annotations:
    service.beta.kubernetes.io/aws-load-balancer-nlb-target-type: instance
    service.beta.kubernetes.io/aws-load-balancer-target-node-labels: pool=edge
spec:
  type: LoadBalancer
  loadBalancerClass: service.k8s.aws/nlb
  externalTrafficPolicy: Local
  healthCheckNodePort: 31000
  selector: {app: local}
  ports:
    - {name: http, port: 80, targetPort: 8080, nodePort: 30080}
