{{/*
Where the webhooks' certificate comes from, as YAML:
  selfIssued: the controller keeps the Secret and the CA bundles current. Otherwise the Secret is mounted.
  data: the contents of the Secret, if the release holds it.

Upstream's chart put a Secret of the same name into the release, and its pods mount it. Leaving it out would make Helm
delete it under them, so it is carried along as it stands, and old and new pods serve the same certificate. Roles that
were written for upstream (rbac.create=false) do not let the controller read it, so then it stays mounted.
*/}}
{{- define "lbc.certificate" -}}
{{- $own := .Values.webhookTLS | default dict }}
{{- if .Values.enableCertManager }}
selfIssued: false
{{- else if and $own.caCert $own.cert $own.key }}
selfIssued: false
data:
  ca.crt: {{ b64enc $own.caCert }}
  tls.crt: {{ b64enc $own.cert }}
  tls.key: {{ b64enc $own.key }}
{{- else }}
  {{- $live := lookup "v1" "Secret" .Release.Namespace (print (include "lbc.prefix" .) "-tls") }}
  {{- if eq (dig "metadata" "annotations" "meta.helm.sh/release-name" "" $live) .Release.Name }}
selfIssued: {{ .Values.rbac.create }}
data: {{ toJson $live.data }}
  {{- else }}
selfIssued: true
  {{- end }}
{{- end }}
{{- end }}
