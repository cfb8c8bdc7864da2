{{- /* Helm renders the last name first, so a misspelt clusterName is reported as that, and not as missing. */}}
{{- include "lbc.checkSpelling" . }}
