# UDP, alone and joined with TCP, and QUIC.
apiVersion: v1
kind: Service
metadata:
  name: joined
  annotations:
    service.beta.kubernetes.io/aws-load-balancer-nlb-target-type: ip
    service.beta.kubernetes.io/aws-load-balancer-enable-tcp-udp-listener: "true"
    service.beta.kubernetes.io/aws-load-balancer-healthcheck-port: "8081"
spec:
  type: LoadBalancer
  loadBalancerClass: service.k8s.aws/nlb
  selector: {app: joined}
  ports:
    - {name: dns, port: 53, protocol: UDP, nodePort: 30053}
    - {name: dns-tcp, port: 53, nodePort: 30053}
---
apiVersion: v1
kind: Service
metadata:
  name: not-joined
  annotations:
    service.beta.kubernetes.io/aws-load-balancer-nlb-target-type: ip
spec:
  type: LoadBalancer
  loadBalancerClass: service.k8s.aws/nlb
  selector: {app: not-joined}
  ports:
    - {name: dns, port: 53, protocol: UDP, nodePort: 30053}
    - {name: dns-tcp, port: 53, nodePort: 30053}
---
apiVersion: v1
kind: Service
metadata:
  name: quic
  annotations:
    service.beta.kubernetes.io/aws-load-balancer-nlb-target-type: ip
    service.beta.kubernetes.io/aws-load-balancer-enable-tcp-udp-listener: "true"
    service.beta.kubernetes.io/aws-load-balancer-quic-enabled-ports: "443,h3"
spec:
  type: LoadBalancer
  loadBalancerClass: service.k8s.aws/nlb
  selector: {app: quic}
  ports:
    - {name: https, port: 443}
    - {name: https-udp, port: 443, protocol: UDP}
    - {name: h3, port: 8443, protocol: UDP}
