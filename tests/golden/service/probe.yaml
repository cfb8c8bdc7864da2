# Health checks that follow the readiness probe.
{apiVersion: v1, kind: Service, metadata: {name: http, annotations: {aws-lbc/health-check: probe, service.beta.kubernetes.io/aws-load-balancer-nlb-target-type: ip}}, spec: {type: LoadBalancer, loadBalancerClass: service.k8s.aws/nlb, selector: {app: http}, ports: [{port: 80, targetPort: 8080, nodePort: 30080}]}}
---
{apiVersion: discovery.k8s.io/v1, kind: EndpointSlice, metadata: {name: http, labels: {kubernetes.io/service-name: http}}, endpoints: [{targetRef: {kind: Pod, name: http}}]}
---
{apiVersion: v1, kind: Pod, metadata: {name: http, creationTimestamp: "2026-01-01T00:00:00Z"}, spec: {containers: [{ports: [{name: http, containerPort: 8080}], readinessProbe: {httpGet: {path: /ready, port: 9090, scheme: HTTPS}}}]}}
---
{apiVersion: v1, kind: Service, metadata: {name: tcp, annotations: {aws-lbc/health-check: probe, service.beta.kubernetes.io/aws-load-balancer-nlb-target-type: ip}}, spec: {type: LoadBalancer, loadBalancerClass: service.k8s.aws/nlb, selector: {app: tcp}, ports: [{port: 80, targetPort: 8080, nodePort: 30080}]}}
---
{apiVersion: discovery.k8s.io/v1, kind: EndpointSlice, metadata: {name: tcp, labels: {kubernetes.io/service-name: tcp}}, endpoints: [{targetRef: {kind: Pod, name: tcp}}]}
---
{apiVersion: v1, kind: Pod, metadata: {name: tcp, creationTimestamp: "2026-01-01T00:00:00Z"}, spec: {containers: [{ports: [{name: http, containerPort: 8080}], readinessProbe: {tcpSocket: {port: 9090}}}]}}
---
{apiVersion: v1, kind: Service, metadata: {name: stated, annotations: {aws-lbc/health-check: probe, service.beta.kubernetes.io/aws-load-balancer-nlb-target-type: ip, service.beta.kubernetes.io/aws-load-balancer-healthcheck-path: /mine}}, spec: {type: LoadBalancer, loadBalancerClass: service.k8s.aws/nlb, selector: {app: stated}, ports: [{port: 80, targetPort: 8080, nodePort: 30080}]}}
---
{apiVersion: discovery.k8s.io/v1, kind: EndpointSlice, metadata: {name: stated, labels: {kubernetes.io/service-name: stated}}, endpoints: [{targetRef: {kind: Pod, name: stated}}]}
---
{apiVersion: v1, kind: Pod, metadata: {name: stated, creationTimestamp: "2026-01-01T00:00:00Z"}, spec: {containers: [{ports: [{name: http, containerPort: 8080}], readinessProbe: {httpGet: {path: /ready, port: http}}}]}}
---
{apiVersion: v1, kind: Service, metadata: {name: proxied, annotations: {aws-lbc/health-check: probe, service.beta.kubernetes.io/aws-load-balancer-nlb-target-type: ip, service.beta.kubernetes.io/aws-load-balancer-proxy-protocol: "*"}}, spec: {type: LoadBalancer, loadBalancerClass: service.k8s.aws/nlb, selector: {app: proxied}, ports: [{port: 80, targetPort: 8080, nodePort: 30080}]}}
---
{apiVersion: discovery.k8s.io/v1, kind: EndpointSlice, metadata: {name: proxied, labels: {kubernetes.io/service-name: proxied}}, endpoints: [{targetRef: {kind: Pod, name: proxied}}]}
---
{apiVersion: v1, kind: Pod, metadata: {name: proxied, creationTimestamp: "2026-01-01T00:00:00Z"}, spec: {containers: [{ports: [{name: http, containerPort: 8080}], readinessProbe: {httpGet: {path: /ready, port: 9090, scheme: HTTPS}}}]}}
---
{apiVersion: v1, kind: Service, metadata: {name: local, annotations: {aws-lbc/health-check: probe}}, spec: {type: LoadBalancer, loadBalancerClass: service.k8s.aws/nlb, externalTrafficPolicy: Local, healthCheckNodePort: 31000, selector: {app: local}, ports: [{port: 80, targetPort: 8080, nodePort: 30080}]}}
---
{apiVersion: discovery.k8s.io/v1, kind: EndpointSlice, metadata: {name: local, labels: {kubernetes.io/service-name: local}}, endpoints: [{targetRef: {kind: Pod, name: local}}]}
---
{apiVersion: v1, kind: Pod, metadata: {name: local, creationTimestamp: "2026-01-01T00:00:00Z"}, spec: {containers: [{ports: [{name: http, containerPort: 8080}], readinessProbe: {httpGet: {path: /ready, port: http}}}]}}
---
{apiVersion: v1, kind: Service, metadata: {name: rollout, annotations: {aws-lbc/health-check: probe, service.beta.kubernetes.io/aws-load-balancer-nlb-target-type: ip}}, spec: {type: LoadBalancer, loadBalancerClass: service.k8s.aws/nlb, selector: {app: rollout}, ports: [{port: 80, targetPort: 8080, nodePort: 30080}]}}
---
{apiVersion: v1, kind: Pod, metadata: {name: rollout, creationTimestamp: "2026-01-01T00:00:00Z"}, spec: {containers: [{ports: [{name: http, containerPort: 8080}], readinessProbe: {httpGet: {path: /ready, port: http}}}]}}
---
{apiVersion: v1, kind: Pod, metadata: {name: rollout-2, creationTimestamp: "2026-01-02T00:00:00Z"}, spec: {containers: [{ports: [{name: http, containerPort: 8080}], readinessProbe: {httpGet: {path: /ready, port: 9090, scheme: HTTPS}}}]}}
---
{apiVersion: discovery.k8s.io/v1, kind: EndpointSlice, metadata: {name: rollout, labels: {kubernetes.io/service-name: rollout}}, endpoints: [{targetRef: {kind: Pod, name: rollout}}, {targetRef: {kind: Pod, name: rollout-2}}]}
---
{apiVersion: v1, kind: Service, metadata: {name: misspelt, annotations: {aws-lbc/health-check: prob, service.beta.kubernetes.io/aws-load-balancer-nlb-target-type: ip}}, spec: {type: LoadBalancer, loadBalancerClass: service.k8s.aws/nlb, selector: {app: misspelt}, ports: [{port: 80, targetPort: 8080, nodePort: 30080}]}}
