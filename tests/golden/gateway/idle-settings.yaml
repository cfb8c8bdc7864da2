# Settings that are accepted and do nothing.
# flags: --default-target-type=ip
apiVersion: gateway.networking.k8s.io/v1
kind: GatewayClass
metadata: {name: alb}
spec: {controllerName: gateway.k8s.aws/alb}
---
apiVersion: v1
kind: Service
metadata: {name: web}
spec: {selector: {app: any}, ports: [{port: 80}]}
---
apiVersion: gateway.k8s.aws/v1
kind: LoadBalancerConfiguration
metadata: {name: main}
spec:
  loadBalancerSubnets: [{identifier: private-a}, {identifier: private-b}]
  loadBalancerSubnetsSelector: {tier: [web]}
  manageBackendSecurityGroupRules: false
  listenerConfigurations:
    - {protocolPort: 'HTTP:80', sslPolicy: strict, targetGroupStickiness: true}
    - {protocolPort: 'HTTPS:8080', sslPolicy: strict}
---
apiVersion: gateway.k8s.aws/v1
kind: TargetGroupConfiguration
metadata: {name: web}
spec:
  targetReference: {name: web}
  defaultConfiguration: {nodeSelector: {matchLabels: {pool: web}}}
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: {name: main, annotations: {aws-lbc/retian: 'true', alb.ingress.kubernetes.io/scheme: internal}}
spec:
  gatewayClassName: alb
  listeners:
    - {name: grpc, protocol: HTTP, port: 80, allowedRoutes: {kinds: [{kind: GRPCRoute}]}}
    - {name: other, protocol: HTTP, port: 8080}
  infrastructure: {parametersRef: {group: gateway.k8s.aws, kind: LoadBalancerConfiguration, name: main}}
---
apiVersion: gateway.networking.k8s.io/v1
kind: GRPCRoute
metadata: {name: web, annotations: {aws-lbc/retain: 'true'}}
spec:
  parentRefs: [{name: main}]
  rules:
    - backendRefs: [{name: web, port: 80}]
