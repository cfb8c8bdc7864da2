{{/* Names and selectors are upstream's, so that an upgrade changes its objects in place. */}}

{{- define "lbc.name" -}}
{{ include "lbc.markObserver" (dict "root" . "name" (.Values.nameOverride | default .Chart.Name)) }}
{{- end }}

{{- define "lbc.fullname" -}}
{{ include "lbc.markObserver" (dict "root" . "name" (include "lbc.releaseName" .)) }}
{{- end }}

{{/* An observer's values are a copy of those of the release in charge, so even an overridden name must differ. */}}
{{- define "lbc.markObserver" -}}
{{- if .root.Values.observeOnly }}
  {{- .name | trimSuffix "-observer" | trunc 54 | trimSuffix "-" }}-observer
{{- else }}
  {{- .name | trunc 63 | trimSuffix "-" }}
{{- end }}
{{- end }}

{{- define "lbc.releaseName" -}}
{{- $name := .Values.nameOverride | default .Chart.Name }}
{{- $joined := contains $name .Release.Name | ternary .Release.Name (print .Release.Name "-" $name) }}
{{- .Values.fullnameOverride | default $joined | trunc 63 | trimSuffix "-" }}
{{- end }}

{{/* Starts the names of everything that belongs to the webhooks. */}}
{{- define "lbc.prefix" -}}
{{ .Values.nameOverride | default (trimSuffix "-controller" .Chart.Name) | trunc 42 | trimSuffix "-" }}
{{- end }}

{{- define "lbc.serviceAccount" -}}
{{ .Values.serviceAccount.name | default (.Values.serviceAccount.create | ternary (include "lbc.fullname" .) "default") }}
{{- end }}

{{/* Who the API server takes the controller for. */}}
{{- define "lbc.user" -}}
system:serviceaccount:{{ .Release.Namespace }}:{{ include "lbc.serviceAccount" . }}
{{- end }}

{{- define "lbc.selector" -}}
app.kubernetes.io/name: {{ include "lbc.name" . | quote }}
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{/*
An object's metadata. Takes a dict: root, name, and optionally namespace (the release's by default), cluster (true for
no namespace), labels and annotations.
*/}}
{{- define "lbc.metadata" -}}
{{- $root := .root }}
{{- $labels := include "lbc.selector" $root | fromYaml }}
{{- $_ := set $labels "app.kubernetes.io/version" $root.Chart.AppVersion }}
{{- if eq ($root.Values.creator | default "helm") "helm" }}
  {{- $_ = set $labels "app.kubernetes.io/managed-by" $root.Release.Service }}
  {{- $_ = set $labels "helm.sh/chart" (print $root.Chart.Name "-" $root.Chart.Version | replace "+" "_" | trunc 63 | trimSuffix "-") }}
{{- end }}
{{- range $more := list $root.Values.additionalLabels .labels }}
  {{- range $key, $value := $more | default dict }}{{ $_ = set $labels $key (toString $value) }}{{ end }}
{{- end -}}
metadata:
  name: {{ .name | quote }}
  {{- if not .cluster }}
  namespace: {{ .namespace | default $root.Release.Namespace | quote }}
  {{- end }}
  labels: {{- toYaml $labels | nindent 4 }}
  {{- with .annotations }}
  annotations: {{- toYaml . | nindent 4 }}
  {{- end }}
{{- end }}

{{/* Writes the entries of a dict that are not empty, or nothing. */}}
{{- define "lbc.optional" -}}
{{- range $key, $value := . }}
{{- if $value }}
{{ dict $key $value | toYaml }}
{{- end }}
{{- end }}
{{- end }}
