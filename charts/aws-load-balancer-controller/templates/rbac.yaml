{{- if .Values.rbac.create }}
{{- $gates := include "lbc.gates" . | fromYaml }}
{{- $prefix := include "lbc.prefix" . }}
{{- $selfIssued := (include "lbc.certificate" . | fromYaml).selfIssued }}
{{- $role := print (include "lbc.fullname" .) "-role" }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
{{ include "lbc.metadata" (dict "root" . "name" $role "cluster" true) }}
rules:
  - apiGroups: [""]
    resources: [namespaces, nodes, pods, services]
    verbs: [get, list, watch]
  - apiGroups: [discovery.k8s.io]
    resources: [endpointslices]
    verbs: [get, list, watch]
  - apiGroups: [networking.k8s.io]
    resources: [ingressclasses, ingresses]
    verbs: [get, list, watch]
  # Finalizers, addresses and readiness gates.
  - apiGroups: [""]
    resources: [services, services/status, pods/status]
    verbs: [patch]
  - apiGroups: [networking.k8s.io]
    resources: [ingresses, ingresses/status]
    verbs: [patch]
  - apiGroups: [""]
    resources: [events]
    verbs: [create, patch]
  # A multi-cluster binding lists its targets in a ConfigMap beside it, whose name RBAC cannot foresee.
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [get, create, update, delete]
  - apiGroups: [elbv2.k8s.aws]
    resources: [ingressclassparams]
    verbs: [get, list, watch]
  - apiGroups: [elbv2.k8s.aws]
    resources: [targetgroupbindings]
    verbs: [get, list, watch, create, update, patch, delete]
  - apiGroups: [elbv2.k8s.aws]
    resources: [targetgroupbindings/status]
    verbs: [patch]
  {{- if or (dig "ALBGatewayAPI" true $gates) (dig "NLBGatewayAPI" true $gates) }}
  - apiGroups: [gateway.networking.k8s.io]
    resources: [gatewayclasses, gateways, listenersets, httproutes, grpcroutes, tcproutes, udproutes, tlsroutes, referencegrants]
    verbs: [get, list, watch]
  - apiGroups: [gateway.networking.k8s.io]
    resources:
      - gatewayclasses
      - gateways
      {{- range list "gatewayclasses" "gateways" "listenersets" "httproutes" "grpcroutes" "tcproutes" "udproutes" "tlsroutes" }}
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
  {{- if $gates.ALBTargetControlAgent }}
  - apiGroups: [elbv2.k8s.aws]
    resources: [albtargetcontrolconfigs]
    verbs: [get]
  {{- end }}
  {{- if $gates.AutoModeAPI }}
  - apiGroups: [eks.amazonaws.com]
    resources: [ingressclassparams, targetgroupbindings]
    verbs: [get, list, watch]
  - apiGroups: [eks.amazonaws.com]
    resources: [targetgroupbindings, targetgroupbindings/status]
    verbs: [patch]
  {{- end }}
  {{- if $selfIssued }}
  - apiGroups: [admissionregistration.k8s.io]
    resources: [mutatingwebhookconfigurations, validatingwebhookconfigurations]
    resourceNames: [{{ $prefix }}-webhook]
    verbs: [get, list, watch, update, patch]
  {{- end }}
  {{- if .Values.clusterSecretsPermissions.allowAllSecrets }}
  - apiGroups: [""]
    resources: [secrets]
    verbs: [get, list, watch]
  {{- end }}
---
{{ include "lbc.binding" (dict "root" . "kind" "ClusterRole" "role" $role) }}

{{- $role = print (include "lbc.fullname" .) "-leader-election-role" }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
{{ include "lbc.metadata" (dict "root" . "name" $role) }}
rules:
  # RBAC cannot limit `create` to a name.
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [aws-load-balancer-controller-leader]
    verbs: [get, update]
  {{- if $selfIssued }}
  - apiGroups: [""]
    resources: [secrets]
    verbs: [create]
  - apiGroups: [""]
    resources: [secrets]
    resourceNames: [{{ $prefix }}-tls]
    verbs: [get, list, watch, update, patch]
  {{- end }}
---
{{ include "lbc.binding" (dict "root" . "kind" "Role" "role" $role) }}

{{- $role = print (include "lbc.fullname" .) "-secrets-role" }}
{{- range .Values.clusterSecretsPermissions.namespaces | default list }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
{{ include "lbc.metadata" (dict "root" $ "name" $role "namespace" .) }}
rules:
  - apiGroups: [""]
    resources: [secrets]
    verbs: [get, list, watch]
---
{{ include "lbc.binding" (dict "root" $ "kind" "Role" "role" $role "namespace" .) }}
{{- end }}
{{- end }}
