# Settings of the NLB itself. The specific annotations win over the attribute list, and default tags over the own ones.
# flags: --default-tags=env=prod
apiVersion: v1
kind: Service
metadata:
  name: web
  annotations:
    service.beta.kubernetes.io/aws-load-balancer-nlb-target-type: ip
    service.beta.kubernetes.io/aws-load-balancer-name: shop-edge
    service.beta.kubernetes.io/aws-load-balancer-scheme: " Internet-Facing\n"
    service.beta.kubernetes.io/aws-load-balancer-attributes: "deletion_protection.enabled=true\nload_balancing.cross_zone.enabled=false\n"
    service.beta.kubernetes.io/aws-load-balancer-access-log-enabled: "true"
    service.beta.kubernetes.io/aws-load-balancer-access-log-s3-bucket-name: logs
    service.beta.kubernetes.io/aws-load-balancer-access-log-s3-bucket-prefix: edge
    service.beta.kubernetes.io/aws-load-balancer-cross-zone-load-balancing-enabled: "True"
    service.beta.kubernetes.io/aws-load-balancer-minimum-load-balancer-capacity: CapacityUnits=3000
    service.beta.kubernetes.io/aws-load-balancer-additional-resource-tags: "env=test,team=shop,"
    service.beta.kubernetes.io/aws-load-balancer-inbound-sg-rules-on-private-link-traffic: "off"
spec:
  type: LoadBalancer
  loadBalancerClass: service.k8s.aws/nlb
  selector: {app: web}
  ports:
    - {name: http, port: 80, targetPort: 8080, nodePort: 30080}
