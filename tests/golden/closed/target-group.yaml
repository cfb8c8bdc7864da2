# A target group that was generated for another namespace takes a grant, for as long as it is used.
# flags: --ingress-class= --default-target-type=ip
apiVersion: v1
kind: Service
metadata:
  namespace: shop
  name: web
spec: {selector: {app: web}, ports: [{port: 80}]}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  namespace: shop
  name: web
  annotations:
    alb.ingress.kubernetes.io/group.name: shop
spec:
  rules:
    - http: {paths: [{path: /web, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}]}

# then: an Ingress and a Service name it
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  namespace: guest
  name: other
  annotations:
    alb.ingress.kubernetes.io/group.name: shop
    alb.ingress.kubernetes.io/actions.theirs: '{"type": "forward", "targetGroupName": "k8s-shop-web-d102704089"}'
spec:
  rules:
    - http: {paths: [{path: /other, pathType: Prefix, backend: {service: {name: theirs, port: {name: use-annotation}}}}]}
---
apiVersion: v1
kind: Service
metadata:
  namespace: guest
  name: other
  annotations:
    service.beta.kubernetes.io/actions.TCP-80: '{"type": "forward", "forwardConfig": {"targetGroups": [{"targetGroupARN": "arn:aws:elasticloadbalancing:us-west-2:000000000000:targetgroup/k8s-shop-web-d102704089/0"}]}}'
spec: {type: LoadBalancer, loadBalancerClass: service.k8s.aws/nlb, selector: {app: web}, ports: [{port: 80}]}

# then: the Ingress gets a grant
apiVersion: gateway.networking.k8s.io/v1
kind: ReferenceGrant
metadata: {namespace: shop, name: guests}
spec: {from: [{group: networking.k8s.io, kind: Ingress, namespace: guest}], to: [{group: '', kind: Service, name: web}]}

# then: it is paused, and the grant goes to somebody else
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  namespace: guest
  name: other
  finalizers: [group.ingress.k8s.aws/shop]
  annotations:
    alb.ingress.kubernetes.io/group.name: shop
    alb.ingress.kubernetes.io/actions.theirs: '{"type": "forward", "targetGroupName": "k8s-shop-web-d102704089"}'
    aws-lbc/paused: 'true'
spec:
  rules:
    - http: {paths: [{path: /other, pathType: Prefix, backend: {service: {name: theirs, port: {name: use-annotation}}}}]}
status: {loadBalancer: {ingress: [{hostname: alb.example}]}}
---
apiVersion: gateway.networking.k8s.io/v1
kind: ReferenceGrant
metadata: {namespace: shop, name: guests}
spec: {from: [{group: networking.k8s.io, kind: Ingress, namespace: elsewhere}], to: [{group: '', kind: Service, name: web}]}
