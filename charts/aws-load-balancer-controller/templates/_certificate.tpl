{{/*
Where the webhooks' certificate comes from, as YAML:
  selfIssued: the controller keeps the Secret and the CA bundles current. Otherwise the Secret is mounted.
  data: the contents of the Secret, if the release holds it.
  bundle: the CA bundle that the webhooks start with, where the release has no Secret to take it from.

Upstream's chart put a Secret of the same name into the release, and its pods mount it. Leaving it out would make Helm
delete it under them, so it is carried along as it stands, and old and new pods serve the same certificate. Roles that
were written for upstream (rbac.create=false) do not let the controller read it, so then it stays mounted, and
without it no pod would ever be ready.
*/}}
{{- define "lbc.certificate" -}}
{{- $own := .Values.webhookTLS | default dict }}
{{- if .Values.observeOnly }}
selfIssued: false
{{- else if .Values.enableCertManager }}
selfIssued: false
{{- else if and $own.caCert $own.cert $own.key }}
selfIssued: false
data:
  ca.crt: {{ b64enc $own.caCert }}
  tls.crt: {{ b64enc $own.cert }}
  tls.key: {{ b64enc $own.key }}
{{- else }}
  {{- $mayIssue := or .Values.rbac.create .Values.rbac.coversCertificate | default false }}
  {{- $live := lookup "v1" "Secret" .Release.Namespace (print (include "lbc.prefix" .) "-tls") }}
  {{- if eq (dig "metadata" "annotations" "meta.helm.sh/release-name" "" $live) .Release.Name }}
selfIssued: {{ $mayIssue }}
data: {{ toJson $live.data }}
  {{- else if $mayIssue }}
selfIssued: true
bundle: {{ $own.existingCABundle | default "" | quote }}
  {{- else }}
    {{- fail (print "rbac.create is false, so the controller may not issue the webhooks' certificate. "
      "Set enableCertManager=true, or give webhookTLS.caCert, .cert and .key, or let your roles write the Secret "
      (include "lbc.prefix" .) "-tls and the webhook configurations and set rbac.coversCertificate=true: see docs/guides/install.md") }}
  {{- end }}
{{- end }}
{{- end }}

{{- define "lbc.certificateFolder" -}}
/tmp/k8s-webhook-server/serving-certs
{{- end }}
