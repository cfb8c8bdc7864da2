{{/* The feature gates that the values set, as YAML. */}}
{{- define "lbc.gates" -}}
{{- $gates := dict }}
{{- range $gate, $value := (.Values.controllerConfig).featureGates | default dict }}
  {{- $_ := set $gates $gate (has (toString $value) (list "1" "t" "T" "true" "True" "TRUE")) }}
{{- end }}
{{- if .Values.enableAutoModeAPI }}{{ $_ := set $gates "AutoModeAPI" true }}{{ end }}
{{- toYaml $gates }}
{{- end }}

{{/* The container's arguments, as a YAML list. */}}
{{- define "lbc.args" -}}
{{- $v := .Values }}
{{- $flags := dict
  "cluster-name" (tpl ($v.clusterName | default "") . | required "Set clusterName to the name of the cluster, as in --set clusterName=prod")
  "aws-region" (tpl ($v.region | default "") .)
  "aws-vpc-id" (tpl ($v.vpcId | default "") .)
  "aws-vpc-tags" $v.vpcTags
  "aws-api-endpoints" $v.awsApiEndpoints
  "aws-api-throttle" $v.awsApiThrottle
  "aws-max-retries" $v.awsMaxRetries
  "feature-gates" (include "lbc.gates" . | fromYaml)
  "log-level" $v.logLevel
  "watch-namespace" $v.watchNamespace
  "sync-period" $v.syncPeriod
  "metrics-bind-addr" $v.metricsBindAddr
  "webhook-bind-port" $v.webhookBindPort
  "ingress-class" $v.ingressClass
  "load-balancer-class" $v.loadBalancerClass
  "default-tags" $v.defaultTags
  "external-managed-tags" $v.externalManagedTags
  "default-target-type" $v.defaultTargetType
  "default-load-balancer-scheme" $v.defaultLoadBalancerScheme
  "default-ssl-policy" $v.defaultSSLPolicy
  "handover-delay" $v.handoverDelay
  "dns-delay" $v.dnsDelay
  "handover-timeout" $v.handoverTimeout
  "lb-stabilization-monitor-interval" $v.lbStabilizationMonitorInterval
  "enable-shield" $v.enableShield
  "enable-waf" $v.enableWaf
  "enable-wafv2" $v.enableWafv2
  "allowed-certificate-authority-arns" ($v.certDiscovery).allowedCertificateAuthorityARNs
  "default-pca-arn" ($v.certManagement | default dict).defaultPCAARN
  "enable-backend-security-group" $v.enableBackendSecurityGroup
  "backend-security-group" $v.backendSecurityGroup
  "enable-manage-backend-security-group-rules" $v.enableManageBackendSecurityGroupRules
  "disable-restricted-sg-rules" $v.disableRestrictedSecurityGroupRules
  "service-target-eni-security-group-tags" $v.serviceTargetENISGTags
  "disable-ingress-class-annotation" $v.disableIngressClassAnnotation
  "disable-ingress-group-name-annotation" $v.disableIngressGroupNameAnnotation
  "tolerate-non-existent-backend-service" $v.tolerateNonExistentBackendService
  "tolerate-non-existent-backend-action" $v.tolerateNonExistentBackendAction
  "enable-endpoint-slices" $v.enableEndpointSlices
  "enable-pod-readiness-gate-inject" $v.enablePodReadinessGateInject
  "max-targets-per-target-group" $v.maxTargetsPerTargetGroup
  "targetgroupbinding-requeue-duration" $v.targetgroupbindingRequeueDuration
  "ingress-max-concurrent-reconciles" $v.ingressMaxConcurrentReconciles
  "service-max-concurrent-reconciles" $v.serviceMaxConcurrentReconciles
  "targetgroupbinding-max-concurrent-reconciles" $v.targetgroupbindingMaxConcurrentReconciles
  "alb-gateway-max-concurrent-reconciles" $v.albGatewayMaxConcurrentReconciles
  "nlb-gateway-max-concurrent-reconciles" $v.nlbGatewayMaxConcurrentReconciles
  "globalaccelerator-max-concurrent-reconciles" $v.globalAcceleratorMaxConcurrentReconciles
  "targetgroupbinding-max-exponential-backoff-delay" $v.targetgroupbindingMaxExponentialBackoffDelay
  "globalaccelerator-max-exponential-backoff-delay" $v.globalAcceleratorMaxExponentialBackoffDelay
}}
{{- if $v.observeOnly }}
  {{- $_ := set $flags "observe-only" true }}
{{- else if (include "lbc.certificate" . | fromYaml).selfIssued }}
  {{- $prefix := include "lbc.prefix" . }}
  {{- $_ := set $flags "webhook-cert-secret" (print $prefix "-tls") }}
  {{- $_ = set $flags "webhook-service" (print $prefix "-webhook-service") }}
  {{- $_ = set $flags "webhook-configuration" (print $prefix "-webhook") }}
{{- else }}
  {{- $_ := set $flags "webhook-cert-dir" (include "lbc.certificateFolder" .) }}
{{- end }}
{{- $args := list }}
{{- range $flag, $value := $flags }}
  {{- if or $value (kindIs "bool" $value) }}
    {{- $args = append $args (print "--" $flag "=" (include "lbc.flagValue" $value)) }}
  {{- end }}
{{- end }}
{{- concat $args ($v.extraArgs | default list) | toYaml }}
{{- end }}

{{- define "lbc.flagValue" -}}
{{- if kindIs "map" . }}
  {{- $pairs := list }}
  {{- range $key, $value := . }}{{ $pairs = append $pairs (printf "%s=%v" $key (kindIs "invalid" $value | ternary "" $value)) }}{{ end }}
  {{- join "," $pairs }}
{{- else if kindIs "slice" . }}
  {{- join "," . }}
{{- else }}
  {{- . }}
{{- end }}
{{- end }}

{{- define "lbc.image" -}}
{{- $repository := .Values.image.repository | required "No image is published yet. Push one as docs/guides/install.md shows, and set image.repository" }}
{{- $tag := .Values.image.tag | default .Chart.AppVersion | toString }}
{{- if regexMatch "(^|/)(eks|amazon)/aws-(load-balancer|alb-ingress)-controller$" $repository }}
  {{- fail (printf "image.repository is %s, which is upstream's image and does not take this chart's flags. Set it to an image of this project: see docs/guides/install.md" $repository) }}
{{- end }}
{{- if regexMatch "^v[23]\\.\\d+\\.\\d+" $tag }}
  {{- fail (printf "image.tag is %s, which is a version of upstream's. Set it to %s, or to the tag that you pushed" $tag .Chart.AppVersion) }}
{{- end }}
{{- print $repository ":" $tag }}
{{- end }}
