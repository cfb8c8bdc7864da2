# Health checks that follow the readiness probe.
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
          - {path: /plain, pathType: Exact, backend: {service: {name: plain, port: {number: 80}}}}
          - {path: /admin, pathType: Exact, backend: {service: {name: admin, port: {number: 80}}}}
          - {path: /stated, pathType: Exact, backend: {service: {name: stated, port: {number: 80}}}}
          - {path: /opted-out, pathType: Exact, backend: {service: {name: opted-out, port: {number: 80}}}}
          - {path: /nodes, pathType: Exact, backend: {service: {name: nodes, port: {number: 80}}}}
          - {path: /nodes-admin, pathType: Exact, backend: {service: {name: nodes-admin, port: {number: 80}}}}
          - {path: /no-pods, pathType: Exact, backend: {service: {name: no-pods, port: {number: 80}}}}
---
{apiVersion: v1, kind: Service, metadata: {name: plain}, spec: {type: NodePort, selector: {app: plain}, ports: [{port: 80, targetPort: 8080, nodePort: 30080}]}}
---
{apiVersion: discovery.k8s.io/v1, kind: EndpointSlice, metadata: {name: plain, labels: {kubernetes.io/service-name: plain}}, endpoints: [{targetRef: {kind: Pod, name: plain}}]}
---
{apiVersion: v1, kind: Pod, metadata: {name: plain, creationTimestamp: "2026-01-01T00:00:00Z"}, spec: {containers: [{readinessProbe: {httpGet: {path: /proxy, port: 15021}}}, {ports: [{name: http, containerPort: 8080}], readinessProbe: {httpGet: {path: /ready, port: http}}}]}}
---
{apiVersion: v1, kind: Service, metadata: {name: admin}, spec: {type: NodePort, selector: {app: admin}, ports: [{port: 80, targetPort: 8080, nodePort: 30080}]}}
---
{apiVersion: discovery.k8s.io/v1, kind: EndpointSlice, metadata: {name: admin, labels: {kubernetes.io/service-name: admin}}, endpoints: [{targetRef: {kind: Pod, name: admin}}]}
---
{apiVersion: v1, kind: Pod, metadata: {name: admin, creationTimestamp: "2026-01-01T00:00:00Z"}, spec: {containers: [{ports: [{name: http, containerPort: 8080}], readinessProbe: {httpGet: {path: /ready, port: 9090, scheme: HTTPS}}}]}}
---
{apiVersion: v1, kind: Service, metadata: {name: stated, annotations: {alb.ingress.kubernetes.io/healthcheck-path: /mine, alb.ingress.kubernetes.io/success-codes: "204"}}, spec: {type: NodePort, selector: {app: stated}, ports: [{port: 80, targetPort: 8080, nodePort: 30080}]}}
---
{apiVersion: discovery.k8s.io/v1, kind: EndpointSlice, metadata: {name: stated, labels: {kubernetes.io/service-name: stated}}, endpoints: [{targetRef: {kind: Pod, name: stated}}]}
---
{apiVersion: v1, kind: Pod, metadata: {name: stated, creationTimestamp: "2026-01-01T00:00:00Z"}, spec: {containers: [{ports: [{name: http, containerPort: 8080}], readinessProbe: {httpGet: {path: /ready, port: 9090, scheme: HTTPS}}}]}}
---
{apiVersion: v1, kind: Service, metadata: {name: opted-out, annotations: {aws-lbc/health-check: default}}, spec: {type: NodePort, selector: {app: opted-out}, ports: [{port: 80, targetPort: 8080, nodePort: 30080}]}}
---
{apiVersion: discovery.k8s.io/v1, kind: EndpointSlice, metadata: {name: opted-out, labels: {kubernetes.io/service-name: opted-out}}, endpoints: [{targetRef: {kind: Pod, name: opted-out}}]}
---
{apiVersion: v1, kind: Pod, metadata: {name: opted-out, creationTimestamp: "2026-01-01T00:00:00Z"}, spec: {containers: [{ports: [{name: http, containerPort: 8080}], readinessProbe: {httpGet: {path: /ready, port: http}}}]}}
---
{apiVersion: v1, kind: Service, metadata: {name: nodes, annotations: {alb.ingress.kubernetes.io/target-type: instance}}, spec: {type: NodePort, selector: {app: nodes}, ports: [{port: 80, targetPort: 8080, nodePort: 30080}]}}
---
{apiVersion: discovery.k8s.io/v1, kind: EndpointSlice, metadata: {name: nodes, labels: {kubernetes.io/service-name: nodes}}, endpoints: [{targetRef: {kind: Pod, name: nodes}}]}
---
{apiVersion: v1, kind: Pod, metadata: {name: nodes, creationTimestamp: "2026-01-01T00:00:00Z"}, spec: {containers: [{ports: [{name: http, containerPort: 8080}], readinessProbe: {httpGet: {path: /ready, port: http}}}]}}
---
{apiVersion: v1, kind: Service, metadata: {name: nodes-admin, annotations: {alb.ingress.kubernetes.io/target-type: instance}}, spec: {type: NodePort, selector: {app: nodes-admin}, ports: [{name: a, port: 80, targetPort: 8080, nodePort: 30081}, {name: b, port: 81, targetPort: 9090, nodePort: 30090}]}}
---
{apiVersion: discovery.k8s.io/v1, kind: EndpointSlice, metadata: {name: nodes-admin, labels: {kubernetes.io/service-name: nodes-admin}}, endpoints: [{targetRef: {kind: Pod, name: nodes-admin}}]}
---
{apiVersion: v1, kind: Pod, metadata: {name: nodes-admin, creationTimestamp: "2026-01-01T00:00:00Z"}, spec: {containers: [{ports: [{name: http, containerPort: 8080}], readinessProbe: {httpGet: {path: /ready, port: 9090, scheme: HTTPS}}}]}}
---
{apiVersion: v1, kind: Service, metadata: {name: no-pods}, spec: {type: NodePort, selector: {app: no-pods}, ports: [{port: 80, targetPort: 8080, nodePort: 30080}]}}
