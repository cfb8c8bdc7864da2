# A Service gives up its NLB only when it is neither a LoadBalancer nor annotated for this controller.
# flags: --default-target-type=ip
apiVersion: v1
kind: Service
metadata:
  name: flag-changed
  finalizers: [service.k8s.aws/resources]
spec: {type: LoadBalancer, loadBalancerClass: example.com/nlb, selector: {app: web}, ports: [{port: 80}]}
---
apiVersion: v1
kind: Service
metadata:
  name: target-type-lost
  finalizers: [service.k8s.aws/resources]
  annotations:
    service.beta.kubernetes.io/aws-load-balancer-type: external
spec: {type: LoadBalancer, selector: {app: web}, ports: [{port: 80}]}
---
apiVersion: v1
kind: Service
metadata:
  name: in-tree
  finalizers: [service.k8s.aws/resources]
  annotations:
    service.beta.kubernetes.io/aws-load-balancer-type: nlb
spec: {type: LoadBalancer, selector: {app: web}, ports: [{port: 80}]}
---
apiVersion: v1
kind: Service
metadata:
  name: still-annotated
  finalizers: [service.k8s.aws/resources]
  annotations:
    service.beta.kubernetes.io/aws-load-balancer-type: external
spec: {type: ClusterIP, selector: {app: web}, ports: [{port: 80}]}
---
apiVersion: v1
kind: Service
metadata:
  name: given-up
  finalizers: [service.k8s.aws/resources]
spec: {type: ClusterIP, selector: {app: web}, ports: [{port: 80}]}
---
apiVersion: v1
kind: Service
metadata:
  name: to-metallb
  finalizers: [service.k8s.aws/resources]
spec: {type: LoadBalancer, loadBalancerClass: metallb.io/metallb, selector: {app: web}, ports: [{port: 80}]}
---
apiVersion: v1
kind: Service
metadata:
  name: exposed
  annotations:
    service.beta.kubernetes.io/aws-load-balancer-type: external
    service.beta.kubernetes.io/aws-load-balancer-nlb-target-type: ip
spec: {type: LoadBalancer, selector: {app: web}, ports: [{port: 80}]}

# then: one becomes a ClusterIP Service and keeps its annotations
apiVersion: v1
kind: Service
metadata:
  name: exposed
  finalizers: [service.k8s.aws/resources]
  annotations:
    service.beta.kubernetes.io/aws-load-balancer-type: external
    service.beta.kubernetes.io/aws-load-balancer-nlb-target-type: ip
spec: {type: ClusterIP, selector: {app: web}, ports: [{port: 80}]}
