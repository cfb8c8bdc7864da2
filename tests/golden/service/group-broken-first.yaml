# A broken Service that never joined does not reserve the name of a group.
# flags: --ingress-class= --default-target-type=ip
apiVersion: v1
kind: Service
metadata:
  name: squat
  namespace: other
  creationTimestamp: '2026-01-01T00:00:00Z'
  annotations:
    aws-lbc/group: 'data'
    service.beta.kubernetes.io/aws-load-balancer-scheme: 'public'
spec: {type: LoadBalancer, loadBalancerClass: service.k8s.aws/nlb, selector: {app: squat}, ports: [{port: 80}]}
---
apiVersion: v1
kind: Service
metadata:
  name: good
  namespace: shop
  creationTimestamp: '2026-01-02T00:00:00Z'
  annotations:
    aws-lbc/group: 'data'
spec: {type: LoadBalancer, loadBalancerClass: service.k8s.aws/nlb, selector: {app: good}, ports: [{port: 80}]}
