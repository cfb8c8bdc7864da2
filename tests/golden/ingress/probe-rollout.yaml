# The check is always one that every listed pod passes.
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: site
  annotations:
    kubernetes.io/ingress.class: alb
    alb.ingress.kubernetes.io/target-type: ip
    aws-lbc/health-check: probe
spec:
  rules:
    - http:
        paths:
          - {path: /web, pathType: Exact, backend: {service: {name: web, port: {number: 80}}}}
---
{apiVersion: v1, kind: Service, metadata: {name: web}, spec: {type: NodePort, selector: {app: web}, ports: [{port: 80, targetPort: 8080, nodePort: 30080}]}}
---
{apiVersion: discovery.k8s.io/v1, kind: EndpointSlice, metadata: {name: web, labels: {kubernetes.io/service-name: web}}, endpoints: [{targetRef: {kind: Pod, name: web}}]}
---
{apiVersion: v1, kind: Pod, metadata: {name: web, creationTimestamp: "2026-01-01T00:00:00Z"}, spec: {containers: [{ports: [{name: http, containerPort: 8080}], readinessProbe: {httpGet: {path: /ready, port: http}}}]}}
# then: a pod with another path starts
{apiVersion: v1, kind: Pod, metadata: {name: web-2, creationTimestamp: "2026-01-02T00:00:00Z"}, spec: {containers: [{ports: [{name: http, containerPort: 8080}], readinessProbe: {httpGet: {path: /new, port: 8080}}}]}}
---
{apiVersion: discovery.k8s.io/v1, kind: EndpointSlice, metadata: {name: web, labels: {kubernetes.io/service-name: web}}, endpoints: [{targetRef: {kind: Pod, name: web-2}}, {targetRef: {kind: Pod, name: web}}]}
# then: the old pod is gone
{apiVersion: discovery.k8s.io/v1, kind: EndpointSlice, metadata: {name: web, labels: {kubernetes.io/service-name: web}}, endpoints: [{targetRef: {kind: Pod, name: web-2}}]}
# then: a listed pod is not known yet
{apiVersion: discovery.k8s.io/v1, kind: EndpointSlice, metadata: {name: web, labels: {kubernetes.io/service-name: web}}, endpoints: [{targetRef: {kind: Pod, name: web}}, {targetRef: {kind: Pod, name: web-3}}]}
# then: that pod has another port and scheme
{apiVersion: v1, kind: Pod, metadata: {name: web-3, creationTimestamp: "2026-01-03T00:00:00Z"}, spec: {containers: [{ports: [{name: http, containerPort: 8080}], readinessProbe: {httpGet: {path: /ready, port: 9090, scheme: HTTPS}}}]}}
---
{apiVersion: discovery.k8s.io/v1, kind: EndpointSlice, metadata: {name: web, labels: {kubernetes.io/service-name: web}}, endpoints: [{targetRef: {kind: Pod, name: web-2}}, {targetRef: {kind: Pod, name: web-3}}]}
# then: only that one is left
{apiVersion: discovery.k8s.io/v1, kind: EndpointSlice, metadata: {name: web, labels: {kubernetes.io/service-name: web}}, endpoints: [{targetRef: {kind: Pod, name: web-3}}]}
# then: there are no pods
{apiVersion: discovery.k8s.io/v1, kind: EndpointSlice, metadata: {name: web, labels: {kubernetes.io/service-name: web}}, endpoints: []}
