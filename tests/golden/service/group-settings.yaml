# Services in a group agree on what an NLB has only once.
# flags: --ingress-class= --default-target-type=ip
apiVersion: v1
kind: Service
metadata:
  name: git
  creationTimestamp: '2026-01-01T00:00:00Z'
  annotations:
    aws-lbc/group: 'data'
    service.beta.kubernetes.io/aws-load-balancer-scheme: 'internet-facing'
    service.beta.kubernetes.io/aws-load-balancer-attributes: 'deletion_protection.enabled=true'
    service.beta.kubernetes.io/aws-load-balancer-additional-resource-tags: 'team=git'
    service.beta.kubernetes.io/aws-load-balancer-subnets: 'public-a'
    service.beta.kubernetes.io/aws-load-balancer-eip-allocations: 'eipalloc-1'
spec: {type: LoadBalancer, loadBalancerClass: service.k8s.aws/nlb, selector: {app: git}, ports: [{port: 22}]}
---
apiVersion: v1
kind: Service
metadata:
  name: web
  creationTimestamp: '2026-01-02T00:00:00Z'
  annotations:
    aws-lbc/group: 'data'
    service.beta.kubernetes.io/aws-load-balancer-scheme: 'internet-facing'
    service.beta.kubernetes.io/aws-load-balancer-cross-zone-load-balancing-enabled: 'true'
    service.beta.kubernetes.io/aws-load-balancer-ssl-cert: 'arn:aws:acm:us-west-2:000000000000:certificate/web'
    service.beta.kubernetes.io/aws-load-balancer-ssl-negotiation-policy: 'ELBSecurityPolicy-TLS13-1-3-2021-06'
spec: {type: LoadBalancer, loadBalancerClass: service.k8s.aws/nlb, selector: {app: web}, ports: [{port: 443}]}
---
apiVersion: v1
kind: Service
metadata:
  name: broken
  creationTimestamp: '2026-01-03T00:00:00Z'
  annotations:
    aws-lbc/group: 'data'
    service.beta.kubernetes.io/aws-load-balancer-scheme: 'internal'
    service.beta.kubernetes.io/aws-load-balancer-healthcheck-interval: 'often'
spec: {type: LoadBalancer, loadBalancerClass: service.k8s.aws/nlb, selector: {app: broken}, ports: [{port: 25}]}
---
apiVersion: v1
kind: Service
metadata:
  name: one
  annotations:
    aws-lbc/group: 'disputed'
    service.beta.kubernetes.io/aws-load-balancer-scheme: 'internal'
spec: {type: LoadBalancer, loadBalancerClass: service.k8s.aws/nlb, selector: {app: one}, ports: [{port: 80}]}
---
apiVersion: v1
kind: Service
metadata:
  name: two
  annotations:
    aws-lbc/group: 'disputed'
    service.beta.kubernetes.io/aws-load-balancer-scheme: 'internet-facing'
spec: {type: LoadBalancer, loadBalancerClass: service.k8s.aws/nlb, selector: {app: two}, ports: [{port: 81}]}

# then: a newcomer disagrees, and the live values stay
apiVersion: v1
kind: Service
metadata:
  name: mail
  creationTimestamp: '2026-01-04T00:00:00Z'
  annotations:
    aws-lbc/group: 'data'
    service.beta.kubernetes.io/aws-load-balancer-scheme: 'internet-facing'
    service.beta.kubernetes.io/aws-load-balancer-additional-resource-tags: 'team=mail'
    service.beta.kubernetes.io/aws-load-balancer-subnets: 'public-a'
    service.beta.kubernetes.io/aws-load-balancer-eip-allocations: 'eipalloc-1'
spec: {type: LoadBalancer, loadBalancerClass: service.k8s.aws/nlb, selector: {app: mail}, ports: [{port: 587}]}

# then: those who stated the address leave, and the last one drops the scheme
apiVersion: v1
kind: Service
metadata:
  name: git
  creationTimestamp: '2026-01-01T00:00:00Z'
  deletionTimestamp: '2026-02-01T00:00:00Z'
  finalizers: [group.service.aws-lbc/data]
  annotations:
    aws-lbc/group: 'data'
spec: {type: LoadBalancer, loadBalancerClass: service.k8s.aws/nlb, selector: {app: git}, ports: [{port: 22}]}
---
apiVersion: v1
kind: Service
metadata:
  name: mail
  creationTimestamp: '2026-01-04T00:00:00Z'
  deletionTimestamp: '2026-02-01T00:00:00Z'
  finalizers: [group.service.aws-lbc/data]
  annotations:
    aws-lbc/group: 'data'
spec: {type: LoadBalancer, loadBalancerClass: service.k8s.aws/nlb, selector: {app: mail}, ports: [{port: 587}]}
---
apiVersion: v1
kind: Service
metadata:
  name: web
  creationTimestamp: '2026-01-02T00:00:00Z'
  annotations:
    aws-lbc/group: 'data'
    service.beta.kubernetes.io/aws-load-balancer-cross-zone-load-balancing-enabled: 'true'
    service.beta.kubernetes.io/aws-load-balancer-ssl-cert: 'arn:aws:acm:us-west-2:000000000000:certificate/web'
    service.beta.kubernetes.io/aws-load-balancer-ssl-negotiation-policy: 'ELBSecurityPolicy-TLS13-1-3-2021-06'
spec: {type: LoadBalancer, loadBalancerClass: service.k8s.aws/nlb, selector: {app: web}, ports: [{port: 443}]}
