{{- with .Values.serviceAccount }}
{{- if .create }}
{{- $annotations := tpl (.annotations | default dict | toYaml) $ | fromYaml -}}
apiVersion: v1
kind: ServiceAccount
{{ include "lbc.metadata" (dict "root" $ "name" (include "lbc.serviceAccount" $) "annotations" $annotations) }}
automountServiceAccountToken: {{ .automountServiceAccountToken }}
{{- include "lbc.optional" (pick . "imagePullSecrets") }}
{{- end }}
{{- end }}
