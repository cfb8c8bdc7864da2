# flags: --enable-backend-security-group=false --disable-restricted-sg-rules --default-target-type=ip --default-tags=env=prod
# flags: --feature-gates=EnableDefaultTagsLowPriority=true,EnableTCPUDPListener=true,NLBHealthCheckAdvancedConfig=false,AutoModeAPI=true
apiVersion: v1
kind: Service
metadata:
  name: dns
  annotations:
    service.beta.kubernetes.io/aws-load-balancer-additional-resource-tags: env=test
    service.beta.kubernetes.io/aws-load-balancer-healthcheck-protocol: HTTP
    service.beta.kubernetes.io/aws-load-balancer-healthcheck-timeout: soon
spec:
  type: LoadBalancer
  loadBalancerClass: service.k8s.aws/nlb
  selector: {app: dns}
  ports:
    - {name: dns, port: 53, protocol: UDP, nodePort: 30053}
    - {name: dns-tcp, port: 53, nodePort: 30053}
---
apiVersion: v1
kind: Service
metadata:
  name: auto-mode
spec:
  type: LoadBalancer
  loadBalancerClass: eks.amazonaws.com/nlb
  selector: {app: auto-mode}
  ports:
    - {name: http, port: 80, targetPort: 8080, nodePort: 30080}
