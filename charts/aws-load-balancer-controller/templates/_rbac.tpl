{{/* Binds a role to the controller. Takes a dict: root, kind (Role or ClusterRole), role (its name), and optionally namespace. */}}
{{- define "lbc.binding" -}}
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ .kind }}Binding
{{ include "lbc.metadata" (dict "root" .root "name" (print .role "binding") "namespace" .namespace "cluster" (eq .kind "ClusterRole")) }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: {{ .kind }}, name: {{ quote .role }}}
subjects:
  - kind: ServiceAccount
    name: {{ include "lbc.serviceAccount" .root | quote }}
    namespace: {{ quote .root.Release.Namespace }}
{{- end }}
