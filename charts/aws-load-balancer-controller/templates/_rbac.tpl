{{/*
A role and its binding to the controller. Takes a dict: root, kind (Role or ClusterRole), suffix (of its name), rules
(as YAML), and optionally namespace.
*/}}
{{- define "lbc.role" -}}
{{- $name := printf "%s-%s" (include "lbc.fullname" .root) .suffix }}
{{- $place := dict "root" .root "namespace" .namespace "cluster" (eq .kind "ClusterRole") }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ .kind }}
{{ include "lbc.metadata" (merge (dict "name" $name) $place) }}
rules: {{- ternary .rules (include "lbc.rules.reading" .rules) (not .root.Values.observeOnly) | trim | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ .kind }}Binding
{{ include "lbc.metadata" (merge (dict "name" (print $name "binding")) $place) }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: {{ .kind }}, name: {{ quote $name }}}
subjects:
  - kind: ServiceAccount
    name: {{ include "lbc.serviceAccount" .root | quote }}
    namespace: {{ quote .root.Release.Namespace }}
{{- end }}

{{/* Takes rules as YAML, and leaves the verbs that only read. */}}
{{- define "lbc.rules.reading" }}
{{- $reading := list }}
{{- range $rule := fromYamlArray . }}
  {{- $verbs := list }}
  {{- range $rule.verbs }}{{ if has . (list "get" "list" "watch") }}{{ $verbs = append $verbs . }}{{ end }}{{ end }}
  {{- if $verbs }}{{ $reading = append $reading (set $rule "verbs" $verbs) }}{{ end }}
{{- end }}
{{- toYaml $reading }}
{{- end }}

{{/* What the controller needs across the cluster, whatever watchNamespace says. */}}
{{- define "lbc.rules.cluster" }}
{{- $gates := include "lbc.gates" . | fromYaml }}
- apiGroups: [""]
  resources: [namespaces, nodes]
  verbs: [get, list, watch]
- apiGroups: [networking.k8s.io]
  resources: [ingressclasses]
  verbs: [get, list, watch]
- apiGroups: [elbv2.k8s.aws]
  resources: [ingressclassparams]
  verbs: [get, list, watch]
- apiGroups: [""]
  resources: [events]
  verbs: [create, patch]
# What is deleted along with its CRD stays in AWS.
- apiGroups: [apiextensions.k8s.io]
  resources: [customresourcedefinitions]
  resourceNames: [targetgroupbindings.elbv2.k8s.aws, targetgroupbindings.eks.amazonaws.com, globalaccelerators.aga.k8s.aws]
  verbs: [get]
{{- if include "lbc.servesGateways" . }}
- apiGroups: [apiextensions.k8s.io]
  resources: [customresourcedefinitions]
  resourceNames:
    {{- range list "gateways" "httproutes" "grpcroutes" "tcproutes" "udproutes" "tlsroutes" }}
    - {{ . }}.gateway.networking.k8s.io
    {{- end }}
  verbs: [get]
- apiGroups: [gateway.networking.k8s.io]
  resources: [gatewayclasses]
  verbs: [get, list, watch, patch]
- apiGroups: [gateway.networking.k8s.io]
  resources: [gatewayclasses/status]
  verbs: [patch]
{{- end }}
{{- if $gates.ALBTargetControlAgent }}
- apiGroups: [elbv2.k8s.aws]
  resources: [albtargetcontrolconfigs]
  verbs: [get]
{{- end }}
{{- if $gates.AutoModeAPI }}
- apiGroups: [eks.amazonaws.com]
  resources: [ingressclassparams]
  verbs: [get, list, watch]
{{- end }}
{{- if .Values.watchNamespace }}
# A security group rule is revoked only if no other installation's binding needs it.
- apiGroups: [elbv2.k8s.aws, eks.amazonaws.com]
  resources: [targetgroupbindings]
  verbs: [list]
{{- end }}
{{- if (include "lbc.certificate" . | fromYaml).selfIssued }}
- apiGroups: [admissionregistration.k8s.io]
  resources: [mutatingwebhookconfigurations, validatingwebhookconfigurations]
  resourceNames: [{{ include "lbc.prefix" . }}-webhook]
  verbs: [get, list, watch, update]
{{- end }}
{{- if .Values.clusterSecretsPermissions.allowAllSecrets }}
{{- include "lbc.rules.secrets" . }}
{{- end }}
{{- end }}

{{/* What it needs in each namespace that it serves. */}}
{{- define "lbc.rules.served" }}
{{- $gates := include "lbc.gates" . | fromYaml }}
- apiGroups: [""]
  resources: [pods, services]
  verbs: [get, list, watch]
- apiGroups: [discovery.k8s.io]
  resources: [endpointslices]
  verbs: [get, list, watch]
{{- if not .Values.enableEndpointSlices }}
# For upstream's pods, which serve until a migration's rollout is over.
- apiGroups: [""]
  resources: [endpoints]
  verbs: [get, list, watch]
{{- end }}
# Finalizers, addresses and readiness gates.
- apiGroups: [""]
  resources: [services, services/status, pods/status]
  verbs: [patch]
- apiGroups: [networking.k8s.io]
  resources: [ingresses]
  verbs: [get, list, watch, patch]
- apiGroups: [networking.k8s.io]
  resources: [ingresses/status]
  verbs: [patch]
# A multi-cluster binding lists its targets in a ConfigMap beside it.
{{- include "lbc.rules.configMaps" . }}
- apiGroups: [elbv2.k8s.aws]
  resources: [targetgroupbindings]
  verbs: [get, list, watch, create, update, patch, delete]
- apiGroups: [elbv2.k8s.aws]
  resources: [targetgroupbindings/status]
  verbs: [patch]
{{- if include "lbc.servesGateways" . }}
- apiGroups: [gateway.networking.k8s.io]
  resources: [gateways, listenersets, httproutes, grpcroutes, tcproutes, udproutes, tlsroutes, referencegrants]
  verbs: [get, list, watch]
- apiGroups: [gateway.networking.k8s.io]
  resources:
    - gateways
    {{- range list "gateways" "listenersets" "httproutes" "grpcroutes" "tcproutes" "udproutes" "tlsroutes" }}
    - {{ . }}/status
    {{- end }}
  verbs: [patch]
- apiGroups: [gateway.k8s.aws]
  resources: [loadbalancerconfigurations, targetgroupconfigurations, listenerruleconfigurations]
  verbs: [get, list, watch, patch]
- apiGroups: [gateway.k8s.aws]
  resources: [loadbalancerconfigurations/status, targetgroupconfigurations/status, listenerruleconfigurations/status]
  verbs: [patch]
{{- end }}
{{- if $gates.GlobalAcceleratorController }}
- apiGroups: [aga.k8s.aws]
  resources: [globalaccelerators]
  verbs: [get, list, watch, patch]
- apiGroups: [aga.k8s.aws]
  resources: [globalaccelerators/status]
  verbs: [patch]
{{- end }}
{{- if $gates.AutoModeAPI }}
- apiGroups: [eks.amazonaws.com]
  resources: [targetgroupbindings]
  verbs: [get, list, watch, create, patch]
- apiGroups: [eks.amazonaws.com]
  resources: [targetgroupbindings/status]
  verbs: [patch]
{{- end }}
{{- end }}

{{/* What it needs in its own namespace. confinement.yaml limits `create` to the names that follow it. */}}
{{- define "lbc.rules.own" }}
{{- if not .Values.observeOnly }}
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  verbs: [create]
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  resourceNames: [aws-load-balancer-controller-leader]
  verbs: [get, update]
# To notice at once when the ConfigMap of a load balancer is deleted.
- apiGroups: [""]
  resources: [configmaps]
  verbs: [list, watch]
{{- end }}
{{- if (include "lbc.certificate" . | fromYaml).selfIssued }}
- apiGroups: [""]
  resources: [secrets]
  verbs: [create]
- apiGroups: [""]
  resources: [secrets]
  resourceNames: [{{ include "lbc.prefix" . }}-tls]
  verbs: [get, list, watch, update]
{{- end }}
{{- if .Values.watchNamespace }}
# What it remembers of each load balancer.
{{- include "lbc.rules.configMaps" . }}
{{- end }}
{{- end }}

{{/* RBAC cannot foresee their names, so confinement.yaml checks those. */}}
{{- define "lbc.rules.configMaps" }}
- apiGroups: [""]
  resources: [configmaps]
  verbs: [get, create, update, delete]
{{- end }}

{{/* The counter in kube-system that keeps QUIC server ids unique. */}}
{{- define "lbc.rules.serverIds" }}
- apiGroups: [""]
  resources: [configmaps]
  verbs: [create]
- apiGroups: [""]
  resources: [configmaps]
  resourceNames: [quic-server-id-worker-tracker]
  verbs: [get, update]
{{- end }}

{{- define "lbc.rules.secrets" }}
- apiGroups: [""]
  resources: [secrets]
  verbs: [get, list, watch]
{{- end }}

{{- define "lbc.servesGateways" -}}
{{- $gates := include "lbc.gates" . | fromYaml }}
{{- if or (dig "ALBGatewayAPI" true $gates) (dig "NLBGatewayAPI" true $gates) }}true{{ end }}
{{- end }}
