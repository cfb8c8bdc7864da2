# Services share the ports that an NLB's owner lends. A port goes to the first that asks.
# flags: --default-target-type=ip
# flags: --default-load-balancer-scheme=internet-facing
# lent: edge nlb 80 6000-6010
# inbound: sg-edge 0.0.0.0/0
apiVersion: v1
kind: Service
metadata:
  name: a-web
  annotations: {aws-lbc/existing-load-balancer: edge}
spec:
  type: LoadBalancer
  loadBalancerClass: service.k8s.aws/nlb
  selector: {app: a-web}
  ports: [{port: 80}]
---
apiVersion: v1
kind: Service
metadata:
  name: b-late
  annotations: {aws-lbc/existing-load-balancer: edge}
spec:
  type: LoadBalancer
  loadBalancerClass: service.k8s.aws/nlb
  selector: {app: b-late}
  ports: [{port: 80}]
---
apiVersion: v1
kind: Service
metadata:
  name: game
  annotations: {aws-lbc/existing-load-balancer: edge}
spec:
  type: LoadBalancer
  loadBalancerClass: service.k8s.aws/nlb
  selector: {app: game}
  ports: [{port: 6001}]
---
apiVersion: v1
kind: Service
metadata:
  name: greedy
  annotations: {aws-lbc/existing-load-balancer: edge}
spec:
  type: LoadBalancer
  loadBalancerClass: service.k8s.aws/nlb
  selector: {app: greedy}
  ports: [{port: 443}]
---
apiVersion: v1
kind: Service
metadata:
  name: private
  annotations: {aws-lbc/existing-load-balancer: edge}
spec:
  type: LoadBalancer
  loadBalancerClass: service.k8s.aws/nlb
  loadBalancerSourceRanges: [10.0.0.0/8]
  selector: {app: private}
  ports: [{port: 6002}]
