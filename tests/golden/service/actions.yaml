# A TLS listener shared with another Service and a foreign target group.
apiVersion: v1
kind: Service
metadata:
  name: web
  annotations:
    service.beta.kubernetes.io/aws-load-balancer-nlb-target-type: ip
    service.beta.kubernetes.io/aws-load-balancer-ssl-cert: arn:aws:acm:us-west-2:000000000000:certificate/a
    service.beta.kubernetes.io/actions.TLS-80: '{"Type": "forward", "forwardConfig": {"baseServiceWeight": 8, "targetGroupStickinessConfig": {"enabled": true}, "targetGroups": [{"serviceName": "canary", "servicePort": "http", "weight": 1, "decrypt": true}, {"targetGroupARN": "arn:other", "weight": 1}]}}'
spec:
  type: LoadBalancer
  loadBalancerClass: service.k8s.aws/nlb
  selector: {app: web}
  ports:
    - {name: http, port: 80, targetPort: 8080, nodePort: 30080}
---
apiVersion: v1
kind: Service
metadata:
  name: canary
spec:
  type: ClusterIP
  selector: {app: canary}
  ports:
    - {name: http, port: 8000}
