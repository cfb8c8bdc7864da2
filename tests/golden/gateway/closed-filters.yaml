# A filter that does not resolve is never skipped.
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
kind: ListenerRuleConfiguration
metadata: {name: office}
spec: {conditions: [{field: source-ip, sourceIPConfig: {values: [10.1.0.0/16]}}]}
---
apiVersion: gateway.k8s.aws/v1
kind: ListenerRuleConfiguration
metadata: {name: second}
spec: {conditions: [{field: source-ip, sourceIPConfig: {values: [10.1.0.0/16]}, matchIndexes: [1]}]}
---
apiVersion: gateway.k8s.aws/v1
kind: ListenerRuleConfiguration
metadata: {name: from-one}
spec: {conditions: [{field: source-ip, sourceIPConfig: {values: [10.1.0.0/16]}, matchIndexes: [1, 2]}]}
---
apiVersion: gateway.k8s.aws/v1
kind: ListenerRuleConfiguration
metadata: {name: bare}
spec: {actions: [{type: authenticate-oidc}]}
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: {name: main}
spec:
  gatewayClassName: alb
  listeners:
    - {name: http, protocol: HTTP, port: 80}
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: live}
spec:
  parentRefs: [{name: main}]
  rules:
    - matches: [{path: {value: /live}}]
      filters: [{type: ExtensionRef, extensionRef: {group: gateway.k8s.aws, kind: ListenerRuleConfiguration, name: office}}]
      backendRefs: [{name: web, port: 80}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: grows}
spec:
  parentRefs: [{name: main}]
  rules:
    - matches: [{path: {value: /grows}}]
      backendRefs: [{name: web, port: 80}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: mistyped}
spec:
  parentRefs: [{name: main}]
  rules:
    - matches: [{path: {value: /mistyped}}]
      filters: [{type: ExtensionRef, extensionRef: {group: gateway.k8s.io, kind: ListenerRuleConfiguration, name: office}}]
      backendRefs: [{name: web, port: 80}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: external}
spec:
  parentRefs: [{name: main}]
  rules:
    - matches: [{path: {value: /external}}]
      filters: [{type: ExternalAuth}]
      backendRefs: [{name: web, port: 80}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: of-backend}
spec:
  parentRefs: [{name: main}]
  rules:
    - matches: [{path: {value: /of-backend}}]
      backendRefs: [{name: web, port: 80, filters: [{type: ExtensionRef, extensionRef: {group: gateway.k8s.aws, kind: ListenerRuleConfiguration, name: office}}]}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: no-match}
spec:
  parentRefs: [{name: main}]
  rules:
    - matches: [{path: {value: /no-match}}]
      filters: [{type: ExtensionRef, extensionRef: {group: gateway.k8s.aws, kind: ListenerRuleConfiguration, name: second}}]
      backendRefs: [{name: web, port: 80}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: from-one}
spec:
  parentRefs: [{name: main}]
  rules:
    - matches: [{path: {value: /one}}, {path: {value: /two}}]
      filters: [{type: ExtensionRef, extensionRef: {group: gateway.k8s.aws, kind: ListenerRuleConfiguration, name: from-one}}]
      backendRefs: [{name: web, port: 80}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: bare}
spec:
  parentRefs: [{name: main}]
  rules:
    - matches: [{path: {value: /bare}}]
      filters: [{type: ExtensionRef, extensionRef: {group: gateway.k8s.aws, kind: ListenerRuleConfiguration, name: bare}}]
      backendRefs: [{name: web, port: 80}]
# then: a live rule gets a typo and stays, and a new rule with one answers 500
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: live}
spec:
  parentRefs: [{name: main}]
  rules:
    - matches: [{path: {value: /live}}]
      filters: [{type: ExtensionRef, extensionRef: {group: gateway.k8s.aws, kind: ListenerRuleConfiguration, name: ofice}}]
      backendRefs: [{name: web, port: 80}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: grows}
spec:
  parentRefs: [{name: main}]
  rules:
    - matches: [{path: {value: /grows}}]
      backendRefs: [{name: web, port: 80}]
    - matches: [{path: {value: /grows/admin}}]
      filters: [{type: ExtensionRef, extensionRef: {group: gateway.k8s.aws, kind: ListenerRuleConfiguration, name: ofice}}]
      backendRefs: [{name: web, port: 80}]
