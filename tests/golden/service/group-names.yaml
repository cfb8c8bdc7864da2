# A name that cannot be read moves nothing, a borrowed load balancer wins, and an NLB has 50 listeners.
# flags: --ingress-class= --default-target-type=ip
# flags: --default-load-balancer-scheme=internet-facing
# inbound: sg-edge 0.0.0.0/0
# lent: edge nlb 5000
apiVersion: v1
kind: Service
metadata:
  name: new
  annotations:
    aws-lbc/group: 'Data Team'
spec: {type: LoadBalancer, loadBalancerClass: service.k8s.aws/nlb, selector: {app: new}, ports: [{port: 80}]}
---
apiVersion: v1
kind: Service
metadata:
  name: joined
  finalizers: [group.service.aws-lbc/data]
  annotations:
    aws-lbc/group: 'data!'
spec: {type: LoadBalancer, loadBalancerClass: service.k8s.aws/nlb, selector: {app: joined}, ports: [{port: 80}]}
---
apiVersion: v1
kind: Service
metadata:
  name: neighbour
  annotations:
    aws-lbc/group: ' data '
spec: {type: LoadBalancer, loadBalancerClass: service.k8s.aws/nlb, selector: {app: neighbour}, ports: [{port: 81}]}
---
apiVersion: v1
kind: Service
metadata:
  name: borrower
  annotations:
    aws-lbc/group: 'data'
    aws-lbc/existing-load-balancer: 'edge'
spec: {type: LoadBalancer, loadBalancerClass: service.k8s.aws/nlb, selector: {app: borrower}, ports: [{port: 5000}]}
---
apiVersion: v1
kind: Service
metadata:
  name: leaver
  finalizers: [group.service.aws-lbc/data]
spec: {type: LoadBalancer, loadBalancerClass: service.k8s.aws/nlb, selector: {app: leaver}, ports: [{port: 82}]}
---
apiVersion: v1
kind: Service
metadata:
  name: wide
  annotations:
    aws-lbc/group: 'data'
spec: {type: LoadBalancer, loadBalancerClass: service.k8s.aws/nlb, selector: {app: wide}, ports: [{port: 1000}, {port: 1001}, {port: 1002}, {port: 1003}, {port: 1004}, {port: 1005}, {port: 1006}, {port: 1007}, {port: 1008}, {port: 1009}, {port: 1010}, {port: 1011}, {port: 1012}, {port: 1013}, {port: 1014}, {port: 1015}, {port: 1016}, {port: 1017}, {port: 1018}, {port: 1019}, {port: 1020}, {port: 1021}, {port: 1022}, {port: 1023}, {port: 1024}, {port: 1025}, {port: 1026}, {port: 1027}, {port: 1028}, {port: 1029}, {port: 1030}, {port: 1031}, {port: 1032}, {port: 1033}, {port: 1034}, {port: 1035}, {port: 1036}, {port: 1037}, {port: 1038}, {port: 1039}, {port: 1040}, {port: 1041}, {port: 1042}, {port: 1043}, {port: 1044}, {port: 1045}, {port: 1046}, {port: 1047}, {port: 1048}, {port: 1049}]}
