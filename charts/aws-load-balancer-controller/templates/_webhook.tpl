{{/*
One entry of a webhook configuration. Takes a dict:
  root, name, path
  resource: "group/version/plural"
  operations: CREATE and UPDATE by default
  failurePolicy: Fail by default
  sideEffects: None by default
  reinvoke: true to be called again if a later webhook changes the object
  namespaces, objects: label selectors. watchNamespace narrows the first
  skipOwn: true to leave out the chart's own objects, which are created while no controller runs
  when: CEL expressions by name, all of which must hold for the API server to call the webhook
*/}}
{{- define "lbc.webhook" -}}
{{- $resource := splitList "/" .resource }}
{{- $objects := .objects | default dict | deepCopy }}
{{- if .skipOwn }}
  {{- $notOwn := dict "key" "app.kubernetes.io/name" "operator" "NotIn" "values" (list (include "lbc.name" .root)) }}
  {{- $_ := set $objects "matchExpressions" (prepend ($objects.matchExpressions | default list) $notOwn) }}
{{- end }}
{{- $namespaces := .namespaces | default dict | deepCopy }}
{{- with .root.Values.watchNamespace }}
  {{- $watched := dict "key" "kubernetes.io/metadata.name" "operator" "In" "values" (list .) }}
  {{- $_ := set $namespaces "matchExpressions" (prepend ($namespaces.matchExpressions | default list) $watched) }}
{{- end }}
- name: {{ .name }}
  admissionReviewVersions: [v1]
  sideEffects: {{ .sideEffects | default "None" }}
  {{- if .reinvoke }}
  reinvocationPolicy: IfNeeded
  {{- end }}
  failurePolicy: {{ .failurePolicy | default "Fail" }}
  clientConfig:
    service:
      name: {{ include "lbc.prefix" .root }}-webhook-service
      namespace: {{ .root.Release.Namespace | quote }}
      path: {{ .path }}
    {{- $certificate := include "lbc.certificate" .root | fromYaml }}
    {{- with get ($certificate.data | default dict) "ca.crt" | default $certificate.bundle }}
    caBundle: {{ . }}
    {{- end }}
  rules:
    - apiGroups: [{{ index $resource 0 | quote }}]
      apiVersions: [{{ index $resource 1 }}]
      resources: [{{ index $resource 2 }}]
      operations: {{ .operations | default (list "CREATE" "UPDATE") | toJson }}
  {{- with include "lbc.optional" $namespaces }}
  namespaceSelector: {{- indent 4 . }}
  {{- end }}
  {{- with include "lbc.optional" $objects }}
  objectSelector: {{- indent 4 . }}
  {{- end }}
  {{- with .when }}
  matchConditions:
    {{- range $name, $expression := . }}
    - name: {{ $name }}
      expression: {{ regexReplaceAll "\\s+" $expression " " | trim | quote }}
    {{- end }}
  {{- end }}
{{- end }}

{{- define "lbc.webhookMetadata" -}}
{{- $prefix := include "lbc.prefix" . }}
{{- $inject := dict "cert-manager.io/inject-ca-from" (printf "%s/%s-serving-cert" .Release.Namespace $prefix) }}
{{- include "lbc.metadata" (dict "root" . "name" (print $prefix "-webhook") "cluster" true "annotations" (and .Values.enableCertManager $inject)) }}
{{- end }}

{{/* Edits of finalizers and labels, and so the end of a deletion, never wait for the controller. */}}
{{- define "lbc.when.specChanges" -}}
oldObject == null || object.?spec != oldObject.?spec
{{- end }}

{{- define "lbc.when.configurationChanges" -}}
{{ include "lbc.when.specChanges" . }} || object.metadata.?annotations != oldObject.metadata.?annotations
{{- end }}

{{/* The bindings that the controller generates are complete, and must not depend on the API server reaching it. */}}
{{- define "lbc.when.bindingEditedByOthers" -}}
({{ include "lbc.when.specChanges" . }}) &&
request.userInfo.username != {{ include "lbc.user" . | squote }}
{{- end }}

{{/* CEL cannot look up an IngressClass, so an Ingress of another of our classes is known by its annotations. */}}
{{- define "lbc.when.ingressIsOurs" -}}
{{- $class := .Values.ingressClass | default "alb" | squote }}
object.metadata.?annotations[?'kubernetes.io/ingress.class'].hasValue()
  ? object.metadata.annotations['kubernetes.io/ingress.class'] == {{ $class }}
  : object.?spec.?ingressClassName.orValue('') == {{ $class }} ||
    object.metadata.?annotations.orValue({}).exists(key, key.startsWith('alb.ingress.kubernetes.io/') || key.startsWith('aws-lbc/'))
{{- end }}
