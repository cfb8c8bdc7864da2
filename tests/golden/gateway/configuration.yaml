# The three kinds of configuration, and how they merge.
# flags: --default-target-type=ip
apiVersion: gateway.networking.k8s.io/v1
kind: GatewayClass
metadata: {name: alb}
spec:
  controllerName: gateway.k8s.aws/alb
  parametersRef: {group: gateway.k8s.aws, kind: LoadBalancerConfiguration, namespace: infra, name: class}
---
apiVersion: gateway.k8s.aws/v1
kind: LoadBalancerConfiguration
metadata: {name: class, namespace: infra}
spec:
  scheme: internet-facing
  tags: {team: platform}
  loadBalancerAttributes: [{key: idle_timeout.timeout_seconds, value: '120'}]
  defaultTargetGroupConfiguration: {name: defaults}
---
apiVersion: gateway.k8s.aws/v1
kind: TargetGroupConfiguration
metadata: {name: defaults, namespace: infra}
spec:
  defaultConfiguration: {healthCheckConfig: {healthCheckPath: /ready}, tags: {tier: any, cost: shared}}
---
apiVersion: gateway.k8s.aws/v1
kind: LoadBalancerConfiguration
metadata: {name: own}
spec:
  scheme: internal
  loadBalancerName: shop
  ipAddressType: dualstack
  loadBalancerSubnets: [{identifier: public-a}, {identifier: public-b}]
  sourceRanges: [10.0.0.0/8]
  securityGroupPrefixes: [pl-office]
  tags: {team: shop, app: web}
  loadBalancerAttributes: [{key: idle_timeout.timeout_seconds, value: '5'}, {key: routing.http2.enabled, value: 'false'}]
  wafV2: {webACL: 'arn:aws:wafv2:us-west-2:000000000000:regional/webacl/shop/0'}
  minimumLoadBalancerCapacity: {capacityUnits: 100}
  listenerConfigurations:
    - protocolPort: HTTPS:443
      defaultCertificate: 'arn:first'
      certificates: ['arn:second']
      sslPolicy: ELBSecurityPolicy-TLS13-1-2-2021-06
      mutualAuthentication: {mode: verify, trustStore: clients}
      listenerAttributes: [{key: routing.http.response.server.enabled, value: 'false'}]
---
apiVersion: v1
kind: Service
metadata: {name: web}
spec: {type: NodePort, selector: {app: web}, ports: [{port: 80, targetPort: 8080, nodePort: 30080, appProtocol: kubernetes.io/h2c}]}
---
apiVersion: gateway.k8s.aws/v1
kind: TargetGroupConfiguration
metadata: {name: web}
spec:
  targetReference: {name: web}
  defaultConfiguration: {protocol: HTTPS, tags: {tier: web}, targetGroupAttributes: [{key: slow_start.duration_seconds, value: '30'}]}
  routeConfigurations:
    - {routeIdentifier: {kind: HTTPRoute}, targetGroupProps: {enableMultiCluster: true, targetControlPort: 3000}}
    - routeIdentifier: {kind: HTTPRoute, namespace: default, name: staff}
      targetGroupProps: {targetType: instance, targetGroupName: staff, nodeSelector: {matchLabels: {pool: staff}}}
---
apiVersion: v1
kind: Secret
metadata: {name: login}
stringData: {clientID: shop, clientSecret: hunter2}
---
apiVersion: gateway.k8s.aws/v1
kind: ListenerRuleConfiguration
metadata: {name: staff}
spec:
  tags: {rule: staff}
  conditions: [{field: source-ip, sourceIPConfig: {values: [10.1.0.0/16]}, matchIndexes: [1]}]
  actions:
    - {type: forward, forwardConfig: {targetGroupStickinessConfig: {enabled: true}}}
    - type: authenticate-oidc
      authenticateOIDCConfig:
        {issuer: 'https://id.example', authorizationEndpoint: 'https://id.example/a', tokenEndpoint: 'https://id.example/t',
         userInfoEndpoint: 'https://id.example/u', secret: {name: login}}
---
apiVersion: gateway.k8s.aws/v1
kind: ListenerRuleConfiguration
metadata: {name: closed}
spec:
  actions: [{type: fixed-response, fixedResponseConfig: {statusCode: 503, messageBody: closed}}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: {name: main, annotations: {gateway.k8s.aws.addon.shield: 'true'}}
spec:
  gatewayClassName: alb
  listeners: [{name: https, protocol: HTTPS, port: 443}]
  infrastructure:
    labels: {owner: shop}
    parametersRef: {group: gateway.k8s.aws, kind: LoadBalancerConfiguration, name: own}
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: staff}
spec:
  parentRefs: [{name: main}]
  rules:
    - matches: [{path: {value: /staff}}, {path: {value: /admin}}]
      filters: [{type: ExtensionRef, extensionRef: {group: gateway.k8s.aws, kind: ListenerRuleConfiguration, name: staff}}]
      backendRefs: [{name: web, port: 80}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: web}
spec:
  parentRefs: [{name: main}]
  rules:
    - backendRefs: [{name: web, port: 80}]
    - matches: [{path: {value: /sale}}]
      filters: [{type: ExtensionRef, extensionRef: {group: gateway.k8s.aws, kind: ListenerRuleConfiguration, name: closed}}]
# then: the class lets the Gateway win
apiVersion: gateway.k8s.aws/v1
kind: LoadBalancerConfiguration
metadata: {name: class, namespace: infra}
spec: {mergingMode: prefer-gateway, scheme: internet-facing, tags: {team: platform}}
---
apiVersion: gateway.k8s.aws/v1
kind: LoadBalancerConfiguration
metadata: {name: own}
spec: {scheme: internal, tags: {team: shop}, securityGroups: [sg-own], listenerConfigurations: [{protocolPort: 'HTTPS:443', defaultCertificate: 'arn:first'}]}
