{{- /* Templates, because Helm reads crds/ only at the first install. Deleting a CRD would delete its objects. */}}
{{- if and .Values.enableAutoModeAPI (not .Values.observeOnly) }}
{{- range $path, $_ := .Files.Glob "auto-mode/*.yaml" }}
{{- $crd := $.Files.Get $path | fromYaml }}
{{- $_ := set $crd.metadata "annotations" (dict "helm.sh/resource-policy" "keep") }}
---
{{ toYaml $crd }}
{{- end }}
{{- end }}
