# The annotation for health checks: a Service's wins over a route's, and that over the Gateway's.
# flags: --default-target-type=ip
{apiVersion: gateway.networking.k8s.io/v1, kind: GatewayClass, metadata: {name: alb}, spec: {controllerName: gateway.k8s.aws/alb}}
---
{apiVersion: gateway.networking.k8s.io/v1, kind: Gateway, metadata: {name: main, annotations: {aws-lbc/health-check: probe}}, spec: {gatewayClassName: alb, listeners: [{name: http, protocol: HTTP, port: 80}]}}
---
{apiVersion: gateway.networking.k8s.io/v1, kind: HTTPRoute, metadata: {name: by-gateway}, spec: {parentRefs: [{name: main}], rules: [{matches: [{path: {value: /by-gateway}}], backendRefs: [{name: by-gateway, port: 80}]}]}}
---
{apiVersion: gateway.networking.k8s.io/v1, kind: HTTPRoute, metadata: {name: by-route, annotations: {aws-lbc/health-check: default}}, spec: {parentRefs: [{name: main}], rules: [{matches: [{path: {value: /by-route}}], backendRefs: [{name: by-route, port: 80}]}]}}
---
{apiVersion: gateway.networking.k8s.io/v1, kind: HTTPRoute, metadata: {name: by-service, annotations: {aws-lbc/health-check: default}}, spec: {parentRefs: [{name: main}], rules: [{matches: [{path: {value: /by-service}}], backendRefs: [{name: by-service, port: 80}]}]}}
---
{apiVersion: gateway.networking.k8s.io/v1, kind: HTTPRoute, metadata: {name: exec}, spec: {parentRefs: [{name: main}], rules: [{matches: [{path: {value: /exec}}], backendRefs: [{name: exec, port: 80}]}]}}
---
{apiVersion: gateway.networking.k8s.io/v1, kind: HTTPRoute, metadata: {name: stated}, spec: {parentRefs: [{name: main}], rules: [{matches: [{path: {value: /stated}}], backendRefs: [{name: stated, port: 80}]}]}}
---
{apiVersion: gateway.k8s.aws/v1beta1, kind: TargetGroupConfiguration, metadata: {name: stated}, spec: {targetReference: {name: stated}, defaultConfiguration: {healthCheckConfig: {healthCheckPath: /mine}}}}
---
{apiVersion: v1, kind: Service, metadata: {name: by-gateway}, spec: {type: NodePort, selector: {app: by-gateway}, ports: [{port: 80, targetPort: 8080, nodePort: 30080}]}}
---
{apiVersion: discovery.k8s.io/v1, kind: EndpointSlice, metadata: {name: by-gateway, labels: {kubernetes.io/service-name: by-gateway}}, endpoints: [{targetRef: {kind: Pod, name: by-gateway}}]}
---
{apiVersion: v1, kind: Pod, metadata: {name: by-gateway, creationTimestamp: "2026-01-01T00:00:00Z"}, spec: {containers: [{ports: [{name: http, containerPort: 8080}], readinessProbe: {httpGet: {path: /ready, port: http}}}]}}
---
{apiVersion: v1, kind: Service, metadata: {name: by-route}, spec: {type: NodePort, selector: {app: by-route}, ports: [{port: 80, targetPort: 8080, nodePort: 30080}]}}
---
{apiVersion: discovery.k8s.io/v1, kind: EndpointSlice, metadata: {name: by-route, labels: {kubernetes.io/service-name: by-route}}, endpoints: [{targetRef: {kind: Pod, name: by-route}}]}
---
{apiVersion: v1, kind: Pod, metadata: {name: by-route, creationTimestamp: "2026-01-01T00:00:00Z"}, spec: {containers: [{ports: [{name: http, containerPort: 8080}], readinessProbe: {httpGet: {path: /ready, port: http}}}]}}
---
{apiVersion: v1, kind: Service, metadata: {name: by-service, annotations: {aws-lbc/health-check: probe}}, spec: {type: NodePort, selector: {app: by-service}, ports: [{port: 80, targetPort: 8080, nodePort: 30080}]}}
---
{apiVersion: discovery.k8s.io/v1, kind: EndpointSlice, metadata: {name: by-service, labels: {kubernetes.io/service-name: by-service}}, endpoints: [{targetRef: {kind: Pod, name: by-service}}]}
---
{apiVersion: v1, kind: Pod, metadata: {name: by-service, creationTimestamp: "2026-01-01T00:00:00Z"}, spec: {containers: [{ports: [{name: http, containerPort: 8080}], readinessProbe: {httpGet: {path: /ready, port: http}}}]}}
---
{apiVersion: v1, kind: Service, metadata: {name: exec}, spec: {type: NodePort, selector: {app: exec}, ports: [{port: 80, targetPort: 8080, nodePort: 30080}]}}
---
{apiVersion: discovery.k8s.io/v1, kind: EndpointSlice, metadata: {name: exec, labels: {kubernetes.io/service-name: exec}}, endpoints: [{targetRef: {kind: Pod, name: exec}}]}
---
{apiVersion: v1, kind: Pod, metadata: {name: exec, creationTimestamp: "2026-01-01T00:00:00Z"}, spec: {containers: [{ports: [{name: http, containerPort: 8080}], readinessProbe: {exec: {}}}]}}
---
{apiVersion: v1, kind: Service, metadata: {name: stated}, spec: {type: NodePort, selector: {app: stated}, ports: [{port: 80, targetPort: 8080, nodePort: 30080}]}}
---
{apiVersion: discovery.k8s.io/v1, kind: EndpointSlice, metadata: {name: stated, labels: {kubernetes.io/service-name: stated}}, endpoints: [{targetRef: {kind: Pod, name: stated}}]}
---
{apiVersion: v1, kind: Pod, metadata: {name: stated, creationTimestamp: "2026-01-01T00:00:00Z"}, spec: {containers: [{ports: [{name: http, containerPort: 8080}], readinessProbe: {httpGet: {path: /ready, port: 9090, scheme: HTTPS}}}]}}
