{{- if and .Values.createIngressClassResource (not .Values.observeOnly) }}
{{- $params := .Values.ingressClassParams }}
{{- $paramsName := $params.name | default .Values.ingressClass }}
{{- if $params.create }}
---
apiVersion: elbv2.k8s.aws/v1beta1
kind: IngressClassParams
{{ include "lbc.metadata" (dict "root" . "name" $paramsName "cluster" true) }}
{{- include "lbc.optional" (pick $params "spec") }}
{{- end }}
{{- $annotations := and .Values.ingressClassConfig.default (dict "ingressclass.kubernetes.io/is-default-class" "true") }}
---
apiVersion: networking.k8s.io/v1
kind: IngressClass
{{ include "lbc.metadata" (dict "root" . "name" .Values.ingressClass "cluster" true "annotations" $annotations) }}
spec:
  controller: ingress.k8s.aws/alb
  {{- if or $params.name (and $params.create $params.spec) }}
  parameters: {apiGroup: elbv2.k8s.aws, kind: IngressClassParams, name: {{ quote $paramsName }}}
  {{- end }}
{{- end }}
