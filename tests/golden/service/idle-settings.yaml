# Everything here deploys, and little of it does what it seems to.
apiVersion: v1
kind: Service
metadata:
  name: web
  annotations:
    service.beta.kubernetes.io/aws-load-balancer-nlb-target-type: ip
    service.beta.kubernetes.io/aws-load-balancer-scheme: internal
    service.beta.kubernetes.io/aws-load-balancer-internal: "false"
    service.beta.kubernetes.io/aws-load-balancer-backend-protocol: SSL
    service.beta.kubernetes.io/aws-load-balancer-alpn-policy: h2
    service.beta.kubernetes.io/aws-load-balancer-ssl-ports: "80"
    service.beta.kubernetes.io/aws-load-balancer-healthcheck-path: "/ready"
    service.beta.kubernetes.io/aws-load-balancer-target-node-labels: pool
    service.beta.kubernetes.io/aws-load-balancer-access-log-s3-bucket-name: logs
    service.beta.kubernetes.io/aws-load-balancer-enable-icmp-for-path-mtu-discovery: "true"
    service.beta.kubernetes.io/aws-load-balancer-enable-tcp-udp-listener: "yes"
    service.beta.kubernetes.io/aws-load-balancer-listener-attributes.TCP-81: a=b
    service.beta.kubernetes.io/aws-load-balancer-target-group-attributes.8080: a=b
    service.beta.kubernetes.io/actions.TLS-80: "{}"
    service.beta.kubernetes.io/aws-load-balancer-quic-enabled-ports: "443"
    service.beta.kubernetes.io/aws-load-balancer-healthcheck-intervall: "5"
spec:
  type: LoadBalancer
  loadBalancerClass: service.k8s.aws/nlb
  ports:
    - {name: http, port: 80, targetPort: 8080, nodePort: 30080}
---
apiVersion: v1
kind: Service
metadata:
  name: nodes
  annotations:
    service.beta.kubernetes.io/aws-load-balancer-nlb-target-type: IP
spec:
  type: LoadBalancer
  loadBalancerClass: service.k8s.aws/nlb
  selector: {app: nodes}
  ports:
    - {name: http, port: 80, targetPort: 8080, nodePort: 30080}
