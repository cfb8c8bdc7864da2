{{/* The top-level keys of values.yaml, which a template cannot read. A test keeps the two the same. */}}
{{- define "lbc.knownValues" -}}
additionalLabels affinity albGatewayMaxConcurrentReconciles annotations autoscaling awsApiEndpoints awsApiThrottle
awsMaxRetries backendSecurityGroup certDiscovery certManagement certManager cluster clusterName
clusterSecretsPermissions configureDefaultAffinity controllerConfig createIngressClassResource creator
defaultLoadBalancerScheme defaultSSLPolicy defaultTags defaultTargetType deploymentAnnotations
disableIngressClassAnnotation disableIngressGroupNameAnnotation disableRestrictedSecurityGroupRules dnsDelay
dnsPolicy enableAutoModeAPI enableBackendSecurityGroup enableCertManager enableEndpointSlices
enableManageBackendSecurityGroupRules enablePodReadinessGateInject enableServiceMutatorWebhook enableShield enableWaf
enableWafv2 env envFrom envSecretName externalManagedTags extraArgs extraVolumeMounts extraVolumes fullnameOverride
globalAcceleratorMaxConcurrentReconciles globalAcceleratorMaxExponentialBackoffDelay grafanaDashboard handoverDelay
handoverTimeout hostNetwork image imagePullSecrets ingressClass ingressClassConfig ingressClassParams
ingressMaxConcurrentReconciles keepTLSSecret lbStabilizationMonitorInterval livenessProbe loadBalancerClass logLevel
maxTargetsPerTargetGroup metricsBindAddr nameOverride nlbGatewayMaxConcurrentReconciles nodeSelector objectSelector
observeOnly podAnnotations podDisruptionBudget podLabels podMutatorWebhookConfig podSecurityContext priorityClassName
prometheusRule rbac readinessProbe region replicaCount resources revisionHistoryLimit runtimeClassName securityContext serviceAccount
serviceAnnotations serviceMaxConcurrentReconciles serviceMonitor serviceMutatorWebhookConfig serviceTargetENISGTags
syncPeriod targetgroupbindingMaxConcurrentReconciles targetgroupbindingMaxExponentialBackoffDelay
targetgroupbindingRequeueDuration terminationGracePeriodSeconds tolerateNonExistentBackendAction
tolerateNonExistentBackendService tolerations topologySpreadConstraints updateStrategy vpcId vpcTags watchNamespace
webhookBindPort webhookConfig webhookNamespaceSelectors webhookTLS
{{- end }}

{{/* The top-level values that neither this chart, nor Helm, nor any version of upstream's chart uses. */}}
{{- define "lbc.unknownValues" -}}
{{- $ofHelm := list "global" "tags" "enabled" "exports" }}
{{- $ofUpstream := list "disableServiceMutatorWebhook" "envFromSecret" "webhookNamespaceSelector" }}
{{- $known := concat (regexSplit "\\s+" (include "lbc.knownValues" .) -1) $ofHelm $ofUpstream }}
{{- $unknown := list }}
{{- range $key, $_ := .Values }}
  {{- if not (has $key $known) }}{{ $unknown = append $unknown $key }}{{ end }}
{{- end }}
{{- join " " $unknown }}
{{- end }}

{{/* Refuses a value that is nearly a known one. Any other may be a YAML anchor or a later upstream's, and gets a note. */}}
{{- define "lbc.checkSpelling" -}}
{{- $known := regexSplit "\\s+" (include "lbc.knownValues" .) -1 }}
{{- range $key := include "lbc.unknownValues" . | splitList " " | compact }}
  {{- $meant := "" }}
  {{- $allowed := ge (len $key) 6 | ternary 2 1 }}
  {{- range $candidate := $known }}
    {{- if le (max (sub (len $key) (len $candidate)) (sub (len $candidate) (len $key))) $allowed }}
      {{- $edits := include "lbc.editDistance" (list (lower $key) (lower $candidate)) | int }}
      {{- if le $edits $allowed }}{{ $meant = $candidate }}{{ $allowed = sub $edits 1 }}{{ end }}
    {{- end }}
  {{- end }}
  {{- with $meant }}{{ fail (printf "The chart has no value %s. Write %s" $key .) }}{{ end }}
{{- end }}
{{- end }}

{{/* The Levenshtein distance of a list of two words. */}}
{{- define "lbc.editDistance" -}}
{{- $columns := splitList "" (last .) }}
{{- $above := until (int (add1 (len $columns))) }}
{{- range $row, $letter := splitList "" (first .) }}
  {{- $costs := list (add1 $row) }}
  {{- range $column, $other := $columns }}
    {{- $replaced := add (index $above $column) (eq $letter $other | ternary 0 1) }}
    {{- $costs = append $costs (min $replaced (add1 (last $costs)) (add1 (index $above (add1 $column)))) }}
  {{- end }}
  {{- $above = $costs }}
{{- end }}
{{- last $above }}
{{- end }}
