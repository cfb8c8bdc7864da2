# Probes that AWS cannot imitate leave the usual health check, with a warning.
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
          - {path: /exec, pathType: Exact, backend: {service: {name: exec, port: {number: 80}}}}
          - {path: /tcp, pathType: Exact, backend: {service: {name: tcp, port: {number: 80}}}}
          - {path: /grpc, pathType: Exact, backend: {service: {name: grpc, port: {number: 80}}}}
          - {path: /none, pathType: Exact, backend: {service: {name: none, port: {number: 80}}}}
          - {path: /headers, pathType: Exact, backend: {service: {name: headers, port: {number: 80}}}}
          - {path: /spaced, pathType: Exact, backend: {service: {name: spaced, port: {number: 80}}}}
          - {path: /misnamed, pathType: Exact, backend: {service: {name: misnamed, port: {number: 80}}}}
          - {path: /nodes, pathType: Exact, backend: {service: {name: nodes, port: {number: 80}}}}
---
{apiVersion: v1, kind: Service, metadata: {name: exec}, spec: {type: NodePort, selector: {app: exec}, ports: [{port: 80, targetPort: 8080, nodePort: 30080}]}}
---
{apiVersion: discovery.k8s.io/v1, kind: EndpointSlice, metadata: {name: exec, labels: {kubernetes.io/service-name: exec}}, endpoints: [{targetRef: {kind: Pod, name: exec}}]}
---
{apiVersion: v1, kind: Pod, metadata: {name: exec, creationTimestamp: "2026-01-01T00:00:00Z"}, spec: {containers: [{ports: [{name: http, containerPort: 8080}], readinessProbe: {exec: {command: [ok]}}}]}}
---
{apiVersion: v1, kind: Service, metadata: {name: tcp}, spec: {type: NodePort, selector: {app: tcp}, ports: [{port: 80, targetPort: 8080, nodePort: 30080}]}}
---
{apiVersion: discovery.k8s.io/v1, kind: EndpointSlice, metadata: {name: tcp, labels: {kubernetes.io/service-name: tcp}}, endpoints: [{targetRef: {kind: Pod, name: tcp}}]}
---
{apiVersion: v1, kind: Pod, metadata: {name: tcp, creationTimestamp: "2026-01-01T00:00:00Z"}, spec: {containers: [{ports: [{name: http, containerPort: 8080}], readinessProbe: {tcpSocket: {port: 8080}}}]}}
---
{apiVersion: v1, kind: Service, metadata: {name: grpc}, spec: {type: NodePort, selector: {app: grpc}, ports: [{port: 80, targetPort: 8080, nodePort: 30080}]}}
---
{apiVersion: discovery.k8s.io/v1, kind: EndpointSlice, metadata: {name: grpc, labels: {kubernetes.io/service-name: grpc}}, endpoints: [{targetRef: {kind: Pod, name: grpc}}]}
---
{apiVersion: v1, kind: Pod, metadata: {name: grpc, creationTimestamp: "2026-01-01T00:00:00Z"}, spec: {containers: [{ports: [{name: http, containerPort: 8080}], readinessProbe: {grpc: {port: 8080}}}]}}
---
{apiVersion: v1, kind: Service, metadata: {name: none}, spec: {type: NodePort, selector: {app: none}, ports: [{port: 80, targetPort: 8080, nodePort: 30080}]}}
---
{apiVersion: discovery.k8s.io/v1, kind: EndpointSlice, metadata: {name: none, labels: {kubernetes.io/service-name: none}}, endpoints: [{targetRef: {kind: Pod, name: none}}]}
---
{apiVersion: v1, kind: Pod, metadata: {name: none, creationTimestamp: "2026-01-01T00:00:00Z"}, spec: {containers: [{ports: [{name: http, containerPort: 8080}]}]}}
---
{apiVersion: v1, kind: Service, metadata: {name: headers}, spec: {type: NodePort, selector: {app: headers}, ports: [{port: 80, targetPort: 8080, nodePort: 30080}]}}
---
{apiVersion: discovery.k8s.io/v1, kind: EndpointSlice, metadata: {name: headers, labels: {kubernetes.io/service-name: headers}}, endpoints: [{targetRef: {kind: Pod, name: headers}}]}
---
{apiVersion: v1, kind: Pod, metadata: {name: headers, creationTimestamp: "2026-01-01T00:00:00Z"}, spec: {containers: [{ports: [{name: http, containerPort: 8080}], readinessProbe: {httpGet: {port: 8080, httpHeaders: [{name: Authorization, value: secret}]}}}]}}
---
{apiVersion: v1, kind: Service, metadata: {name: spaced}, spec: {type: NodePort, selector: {app: spaced}, ports: [{port: 80, targetPort: 8080, nodePort: 30080}]}}
---
{apiVersion: discovery.k8s.io/v1, kind: EndpointSlice, metadata: {name: spaced, labels: {kubernetes.io/service-name: spaced}}, endpoints: [{targetRef: {kind: Pod, name: spaced}}]}
---
{apiVersion: v1, kind: Pod, metadata: {name: spaced, creationTimestamp: "2026-01-01T00:00:00Z"}, spec: {containers: [{ports: [{name: http, containerPort: 8080}], readinessProbe: {httpGet: {port: 8080, path: "/a b\n"}}}]}}
---
{apiVersion: v1, kind: Service, metadata: {name: misnamed}, spec: {type: NodePort, selector: {app: misnamed}, ports: [{port: 80, targetPort: 8080, nodePort: 30080}]}}
---
{apiVersion: discovery.k8s.io/v1, kind: EndpointSlice, metadata: {name: misnamed, labels: {kubernetes.io/service-name: misnamed}}, endpoints: [{targetRef: {kind: Pod, name: misnamed}}]}
---
{apiVersion: v1, kind: Pod, metadata: {name: misnamed, creationTimestamp: "2026-01-01T00:00:00Z"}, spec: {containers: [{ports: [{name: http, containerPort: 8080}], readinessProbe: {httpGet: {port: admin}}}]}}
---
{apiVersion: v1, kind: Service, metadata: {name: nodes, annotations: {alb.ingress.kubernetes.io/target-type: instance}}, spec: {type: NodePort, selector: {app: nodes}, ports: [{port: 80, targetPort: 8080, nodePort: 30080}]}}
---
{apiVersion: discovery.k8s.io/v1, kind: EndpointSlice, metadata: {name: nodes, labels: {kubernetes.io/service-name: nodes}}, endpoints: [{targetRef: {kind: Pod, name: nodes}}]}
---
{apiVersion: v1, kind: Pod, metadata: {name: nodes, creationTimestamp: "2026-01-01T00:00:00Z"}, spec: {containers: [{ports: [{name: http, containerPort: 8080}], readinessProbe: {httpGet: {path: /ready, port: 9090, scheme: HTTPS}}}]}}
