# Elastic IPs and prefixes pair with subnets by position, addresses by range.
apiVersion: v1
kind: Service
metadata:
  name: public
  annotations:
    service.beta.kubernetes.io/aws-load-balancer-nlb-target-type: ip
    service.beta.kubernetes.io/aws-load-balancer-scheme: internet-facing
    service.beta.kubernetes.io/aws-load-balancer-subnets: public-b,subnet-public-a
    service.beta.kubernetes.io/aws-load-balancer-eip-allocations: eipalloc-1,eipalloc-2
spec:
  type: LoadBalancer
  loadBalancerClass: service.k8s.aws/nlb
  selector: {app: public}
  ports:
    - {name: http, port: 80, targetPort: 8080, nodePort: 30080}
---
apiVersion: v1
kind: Service
metadata:
  name: private
  annotations:
    service.beta.kubernetes.io/aws-load-balancer-nlb-target-type: ip
    service.beta.kubernetes.io/aws-load-balancer-ip-address-type: dualstack
    service.beta.kubernetes.io/aws-load-balancer-subnets: private-a,private-b
    service.beta.kubernetes.io/aws-load-balancer-private-ipv4-addresses: "10.0.4.10,10.0.3.10"
    service.beta.kubernetes.io/aws-load-balancer-ipv6-addresses: "2001:db8:0:4::10,2001:db8:0:3::10"
    service.beta.kubernetes.io/aws-load-balancer-enable-prefix-for-ipv6-source-nat: "on"
    service.beta.kubernetes.io/aws-load-balancer-source-nat-ipv6-prefixes: "2001:db8:0:3:1::/80,auto_assigned"
spec:
  type: LoadBalancer
  loadBalancerClass: service.k8s.aws/nlb
  ipFamilies: [IPv4, IPv6]
  selector: {app: private}
  ports:
    - {name: http, port: 80, targetPort: 8080, nodePort: 30080}
