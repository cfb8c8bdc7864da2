{{- /* The rules are in _rbac.tpl. */}}
{{- if .Values.rbac.create }}
{{- $cluster := include "lbc.rules.cluster" . }}
{{- $served := include "lbc.rules.served" . }}

{{- with .Values.watchNamespace }}
{{ include "lbc.role" (dict "root" $ "kind" "ClusterRole" "suffix" "role" "rules" $cluster) }}
{{ include "lbc.role" (dict "root" $ "kind" "Role" "suffix" "role" "namespace" . "rules" $served) }}
{{- if not $.Values.observeOnly }}
{{ include "lbc.role" (dict "root" $ "kind" "Role" "suffix" "server-ids-role" "namespace" "kube-system" "rules" (include "lbc.rules.serverIds" $)) }}
{{- end }}
{{- else }}
{{ include "lbc.role" (dict "root" . "kind" "ClusterRole" "suffix" "role" "rules" (print $cluster $served)) }}
{{- end }}

{{- with include "lbc.rules.own" . }}
{{ include "lbc.role" (dict "root" $ "kind" "Role" "suffix" "leader-election-role" "rules" .) }}
{{- end }}

{{- range .Values.clusterSecretsPermissions.namespaces | default list }}
{{ include "lbc.role" (dict "root" $ "kind" "Role" "suffix" "secrets-role" "namespace" . "rules" (include "lbc.rules.secrets" $)) }}
{{- end }}
{{- end }}
