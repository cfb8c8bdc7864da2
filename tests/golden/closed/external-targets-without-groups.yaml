# Behind an NLB without security groups only the nodes enforce source ranges, and targets outside the cluster have none.
apiVersion: v1
kind: Service
metadata:
  name: search
  annotations:
    aws-lbc/external-targets: "true"
    service.beta.kubernetes.io/aws-load-balancer-disable-nlb-sg: "true"
    service.beta.kubernetes.io/aws-load-balancer-target-group-attributes: preserve_client_ip.enabled=true
spec:
  type: LoadBalancer
  loadBalancerClass: service.k8s.aws/nlb
  loadBalancerSourceRanges: [192.0.2.0/24]
  ports: [{port: 80}]
