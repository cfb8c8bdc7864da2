{{- $name := include "lbc.fullname" . }}
{{- /* A budget on a single replica would block every node drain. */}}
{{- if and .Values.podDisruptionBudget (gt (int .Values.replicaCount) 1) (not .Values.observeOnly) }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
{{ include "lbc.metadata" (dict "root" . "name" $name) }}
spec:
  {{- toYaml .Values.podDisruptionBudget | nindent 2 }}
  selector:
    matchLabels: {{- include "lbc.selector" . | nindent 6 }}
{{- end }}

{{- with .Values.autoscaling }}
{{- if and .enabled (not $.Values.observeOnly) }}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
{{ include "lbc.metadata" (dict "root" $ "name" $name "annotations" $.Values.annotations) }}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: {{ quote $name }}}
  minReplicas: {{ .minReplicas }}
  maxReplicas: {{ required "Set autoscaling.maxReplicas" .maxReplicas }}
  {{- with .targetCPUUtilizationPercentage }}
  metrics:
    - type: Resource
      resource: {name: cpu, target: {type: Utilization, averageUtilization: {{ . }}}}
  {{- end }}
  {{- include "lbc.optional" (dict "behavior" .autoscaleBehavior) | indent 2 }}
{{- end }}
{{- end }}
