{{- /* Renders nothing. It refuses an observer that would replace the controller in charge, or act with its rights. */}}
{{- if .Values.observeOnly }}
{{- $inCharge := lookup "apps/v1" "Deployment" .Release.Namespace (include "lbc.releaseName" .) }}
{{- $isOurs := eq (dig "metadata" "annotations" "meta.helm.sh/release-name" "" $inCharge) .Release.Name }}
{{- if or (eq .Release.Name .Chart.Name) (and $isOurs (ne (include "lbc.releaseName" .) (include "lbc.fullname" .))) }}
  {{- fail (printf "observeOnly would leave nobody in charge if the release %s is the controller's own. Install a second release, such as lbc-observer: see docs/guides/migration.md" .Release.Name) }}
{{- end }}
{{- if eq (include "lbc.serviceAccount" .) .Chart.Name }}
  {{- fail (printf "observeOnly needs a ServiceAccount of its own, and %s is that of the controller in charge. Set serviceAccount.create=true and serviceAccount.name=lbc-observer" .Chart.Name) }}
{{- end }}
{{- end }}
