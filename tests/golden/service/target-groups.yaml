# Attributes for all ports and for one, and the three ways to ask for the proxy protocol.
apiVersion: v1
kind: Service
metadata:
  name: attributes
  annotations:
    service.beta.kubernetes.io/aws-load-balancer-nlb-target-type: ip
    service.beta.kubernetes.io/aws-load-balancer-target-group-attributes: proxy_protocol_v2.enabled=true,stickiness.enabled=true
    service.beta.kubernetes.io/aws-load-balancer-target-group-attributes.443: "proxy_protocol_v2.enabled=false,stickiness.enabled="
    service.beta.kubernetes.io/aws-load-balancer-multi-cluster-target-group: "true"
spec:
  type: LoadBalancer
  loadBalancerClass: service.k8s.aws/nlb
  selector: {app: attributes}
  ports:
    - {name: http, port: 80, targetPort: 8080, nodePort: 30080}
    - {name: https, port: 443, targetPort: secure, nodePort: 30443}
---
apiVersion: v1
kind: Service
metadata:
  name: listed
  annotations:
    service.beta.kubernetes.io/aws-load-balancer-nlb-target-type: ip
    service.beta.kubernetes.io/aws-load-balancer-proxy-protocol-per-target-group: "443"
spec:
  type: LoadBalancer
  loadBalancerClass: service.k8s.aws/nlb
  selector: {app: listed}
  ports:
    - {name: http, port: 80, targetPort: 8080, nodePort: 30080}
    - {name: https, port: 443, targetPort: secure, nodePort: 30443}
---
apiVersion: v1
kind: Service
metadata:
  name: everywhere
  annotations:
    service.beta.kubernetes.io/aws-load-balancer-nlb-target-type: ip
    service.beta.kubernetes.io/aws-load-balancer-proxy-protocol: "*"
spec:
  type: LoadBalancer
  loadBalancerClass: service.k8s.aws/nlb
  selector: {app: everywhere}
  ports:
    - {name: http, port: 80, targetPort: 8080, nodePort: 30080}
