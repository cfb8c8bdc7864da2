# A backend security group of the user's is attached to the NLB, so it too must keep to the source ranges.
# flags: --default-target-type=ip --backend-security-group=sg-backend
# inbound: sg-backend 0.0.0.0/0
# inbound: sg-narrow 192.0.2.0/25
apiVersion: v1
kind: Service
metadata:
  name: ranges
  annotations:
    service.beta.kubernetes.io/aws-load-balancer-security-groups: narrow
    service.beta.kubernetes.io/aws-load-balancer-manage-backend-security-group-rules: 'true'
    service.beta.kubernetes.io/load-balancer-source-ranges: '192.0.2.0/24'
spec: {type: LoadBalancer, loadBalancerClass: service.k8s.aws/nlb, selector: {app: web}, ports: [{port: 80}]}
