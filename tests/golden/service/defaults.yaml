# A class alone is enough; so are the two annotations, or the older one.
apiVersion: v1
kind: Service
metadata:
  name: by-class
spec:
  type: LoadBalancer
  loadBalancerClass: service.k8s.aws/nlb
  selector: {app: by-class}
  ports:
    - {name: http, port: 80, targetPort: 8080, nodePort: 30080}
---
apiVersion: v1
kind: Service
metadata:
  name: by-annotations
  annotations:
    service.beta.kubernetes.io/aws-load-balancer-nlb-target-type: ip
    service.beta.kubernetes.io/aws-load-balancer-type: external
spec:
  type: ClusterIP
  selector: {app: by-annotations}
  ports:
    - {port: 80}
---
apiVersion: v1
kind: Service
metadata:
  name: older
  annotations:
    service.beta.kubernetes.io/aws-load-balancer-type: nlb-ip
spec:
  type: LoadBalancer
  selector: {app: older}
  ports:
    - {name: http, port: 80, targetPort: 8080, nodePort: 30080}
