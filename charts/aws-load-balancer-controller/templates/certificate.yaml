{{- $prefix := include "lbc.prefix" . }}
{{- with (include "lbc.certificate" . | fromYaml).data }}
---
apiVersion: v1
kind: Secret
{{ include "lbc.metadata" (dict "root" $ "name" (print $prefix "-tls")) }}
type: kubernetes.io/tls
data: {{- toYaml . | nindent 2 }}
{{- end }}

{{- if and .Values.enableCertManager (not .Values.observeOnly) }}
{{- $options := .Values.certManager }}
{{- $host := printf "%s-webhook-service.%s.svc" $prefix .Release.Namespace }}
---
apiVersion: cert-manager.io/v1
kind: Certificate
{{ include "lbc.metadata" (dict "root" . "name" (print $prefix "-serving-cert")) }}
spec:
  secretName: {{ $prefix }}-tls
  dnsNames: [{{ $host }}, {{ $host }}.{{ .Values.cluster.dnsDomain }}]
  issuerRef: {{ $options.issuerRef | default (dict "kind" "Issuer" "name" (print $prefix "-root-issuer")) | toJson }}
  {{- include "lbc.optional" (pick $options "duration" "renewBefore" "revisionHistoryLimit") | indent 2 }}
  {{- with $options.privateKey }}
  privateKey: {{ toJson . }}
  {{- end }}
{{- if not $options.issuerRef }}
{{- /* A long-lived root keeps the CA bundle still while serving certificates are renewed. */}}
---
apiVersion: cert-manager.io/v1
kind: Issuer
{{ include "lbc.metadata" (dict "root" . "name" (print $prefix "-root-issuer")) }}
spec:
  ca: {secretName: {{ $prefix }}-root-cert}
---
apiVersion: cert-manager.io/v1
kind: Certificate
{{ include "lbc.metadata" (dict "root" . "name" (print $prefix "-root-cert")) }}
spec:
  isCA: true
  {{- with dig "commonName" "ca.webhook.aws-load-balancer-controller" ($options.rootCert | default dict) }}
  commonName: {{ quote . }}
  {{- else }}
  {{- /* cert-manager refuses a certificate without any name. */}}
  uris: ["urn:aws-load-balancer-controller:webhook-ca"]
  {{- end }}
  {{- with $options.privateKey }}
  privateKey: {{ toJson . }}
  {{- end }}
  subject: {organizations: [aws-load-balancer-controller]}
  duration: {{ ($options.rootCert).duration | default "43800h0m0s" | quote }}
  secretName: {{ $prefix }}-root-cert
  issuerRef: {name: {{ $prefix }}-selfsigned-issuer}
---
apiVersion: cert-manager.io/v1
kind: Issuer
{{ include "lbc.metadata" (dict "root" . "name" (print $prefix "-selfsigned-issuer")) }}
spec:
  selfSigned: {}
{{- end }}
{{- end }}
