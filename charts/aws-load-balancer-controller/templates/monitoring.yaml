{{- $name := include "lbc.fullname" . }}
{{- with .Values.serviceMonitor }}
{{- if .enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
{{ include "lbc.metadata" (dict "root" $ "name" $name "namespace" .namespace "labels" .additionalLabels) }}
spec:
  jobLabel: app.kubernetes.io/instance
  namespaceSelector: {matchNames: [{{ quote $.Release.Namespace }}]}
  selector:
    matchLabels: {{- include "lbc.selector" $ | nindent 6 }}
    matchExpressions:
      - {key: prometheus.io/service-monitor, operator: NotIn, values: ["false"]}
  endpoints:
    - port: metrics-server
      path: /metrics
      scheme: http
      # Otherwise the namespace of a failing object would be overwritten by the controller's own.
      honorLabels: true
      {{- include "lbc.optional" (pick . "interval" "scrapeTimeout" "relabelings" "metricRelabelings") | indent 6 }}
{{- end }}
{{- end }}

{{- with .Values.prometheusRule }}
{{- if .enabled }}
{{- $rules := $.Files.Get (ternary "monitoring/alerts.yaml" "monitoring/observer-alerts.yaml" (not $.Values.observeOnly))
  | replace `job="aws-load-balancer-controller"` (printf "job=%q" (.job | default $.Release.Name))
  | replace "runbook_url: docs/" (printf "runbook_url: %s/" (.docsUrl | default "docs" | trimSuffix "/")) }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
{{ include "lbc.metadata" (dict "root" $ "name" $name "namespace" .namespace "labels" .additionalLabels) }}
spec: {{- fromYaml $rules | toYaml | nindent 2 }}
{{- end }}
{{- end }}

{{- with .Values.grafanaDashboard }}
{{- if .enabled }}
---
apiVersion: v1
kind: ConfigMap
{{ include "lbc.metadata" (dict "root" $ "name" (print $name "-dashboard") "namespace" .namespace "labels" .labels "annotations" .annotations) }}
data:
  aws-load-balancer-controller.json: {{ $.Files.Get "monitoring/dashboard.json" | quote }}
{{- end }}
{{- end }}
