{{- $v := .Values }}
{{- $metricsPort := $v.metricsBindAddr | default "" | toString | splitList ":" | last | int | default 8080 }}

{{- $annotations := deepCopy ($v.podAnnotations | default dict) }}
{{- if not $v.serviceMonitor.enabled }}
  {{- $annotations = merge $annotations (dict "prometheus.io/scrape" "true" "prometheus.io/port" (toString $metricsPort)) }}
{{- end }}

{{- $env := list }}
{{- range $name, $value := $v.env | default dict }}
  {{- $env = append $env (dict "name" $name "value" (kindIs "invalid" $value | ternary "" (toString $value))) }}
{{- end }}
{{- with $v.envSecretName }}
  {{- range $name, $key := dict "AWS_ACCESS_KEY_ID" "key_id" "AWS_SECRET_ACCESS_KEY" "access_key" }}
    {{- $source := dict "secretKeyRef" (dict "name" $v.envSecretName "key" $key "optional" true) }}
    {{- $env = append $env (dict "name" $name "valueFrom" $source) }}
  {{- end }}
{{- end }}

{{- $volumes := $v.extraVolumes | default list }}
{{- $mounts := $v.extraVolumeMounts | default list }}
{{- if not (or $v.observeOnly (include "lbc.certificate" . | fromYaml).selfIssued) }}
  {{- /* Optional, so that the pod starts and reconciles before cert-manager has written the Secret. */}}
  {{- $secret := dict "secretName" (print (include "lbc.prefix" .) "-tls") "optional" true }}
  {{- $volumes = prepend $volumes (dict "name" "cert" "secret" $secret) }}
  {{- $mounts = prepend $mounts (dict "name" "cert" "mountPath" (include "lbc.certificateFolder" .) "readOnly" true) }}
{{- end -}}

apiVersion: apps/v1
kind: Deployment
{{ include "lbc.metadata" (dict "root" . "name" (include "lbc.fullname" .) "annotations" $v.deploymentAnnotations) }}
spec:
  {{- if $v.observeOnly }}
  replicas: 1
  {{- else if not $v.autoscaling.enabled }}
  replicas: {{ $v.replicaCount }}
  {{- end }}
  revisionHistoryLimit: {{ $v.revisionHistoryLimit }}
  {{- include "lbc.optional" (dict "strategy" $v.updateStrategy) | indent 2 }}
  selector:
    matchLabels: {{- include "lbc.selector" . | nindent 6 }}
  template:
    metadata:
      labels: {{- merge (include "lbc.selector" . | fromYaml) ($v.podLabels | default dict) | toYaml | nindent 8 }}
      {{- include "lbc.optional" (dict "annotations" $annotations) | indent 6 }}
    spec:
      serviceAccountName: {{ include "lbc.serviceAccount" . | quote }}
      terminationGracePeriodSeconds: {{ $v.terminationGracePeriodSeconds }}
      {{- include "lbc.optional" (dict "securityContext" $v.podSecurityContext "volumes" $volumes) | indent 6 }}
      {{- include "lbc.optional" (pick $v "imagePullSecrets" "runtimeClassName" "priorityClassName" "hostNetwork" "dnsPolicy") | indent 6 }}
      {{- include "lbc.optional" (pick $v "nodeSelector" "tolerations" "topologySpreadConstraints" "affinity") | indent 6 }}
      {{- if and $v.configureDefaultAffinity (not $v.affinity) }}
      affinity:
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
            - weight: 100
              podAffinityTerm:
                topologyKey: kubernetes.io/hostname
                labelSelector:
                  matchLabels: {{- include "lbc.selector" . | nindent 20 }}
      {{- end }}
      containers:
        - name: {{ .Chart.Name }}
          image: {{ include "lbc.image" . | quote }}
          imagePullPolicy: {{ $v.image.pullPolicy }}
          args: {{- include "lbc.args" . | nindent 12 }}
          ports:
            {{- if not $v.observeOnly }}
            - {name: webhook-server, containerPort: {{ $v.webhookBindPort | default 9443 }}, protocol: TCP}
            {{- end }}
            - {name: metrics-server, containerPort: {{ $metricsPort }}, protocol: TCP}
          resources: {{- $v.resources | default (dict "requests" (dict "cpu" "50m" "memory" "96Mi")) | toYaml | nindent 12 }}
          {{- include "lbc.optional" (dict "env" $env "volumeMounts" $mounts) | indent 10 }}
          {{- include "lbc.optional" (pick $v "envFrom" "securityContext" "livenessProbe" "readinessProbe") | indent 10 }}
