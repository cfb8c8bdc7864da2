{{- if not .Values.observeOnly }}
{{- $name := print (include "lbc.prefix" .) "-webhook-service" }}
{{- $labels := dict "app.kubernetes.io/component" "webhook" "prometheus.io/service-monitor" "false" -}}
apiVersion: v1
kind: Service
{{ include "lbc.metadata" (dict "root" . "name" $name "labels" $labels "annotations" .Values.serviceAnnotations) }}
spec:
  selector: {{- include "lbc.selector" . | nindent 4 }}
  ports:
    - {name: webhook-server, port: 443, targetPort: webhook-server}
{{- end }}
{{- if .Values.serviceMonitor.enabled }}
---
apiVersion: v1
kind: Service
{{ include "lbc.metadata" (dict "root" . "name" (include "lbc.fullname" .) "annotations" .Values.serviceAnnotations) }}
spec:
  selector: {{- include "lbc.selector" . | nindent 4 }}
  ports:
    - {name: metrics-server, port: 8080, targetPort: metrics-server}
{{- end }}
