{{- if not .Values.observeOnly }}
{{- $enabled := dict "operator" "In" "values" (list "enabled") -}}
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
{{ include "lbc.webhookMetadata" . }}
webhooks:
{{- $gated := list (merge (dict "key" "elbv2.k8s.aws/pod-readiness-gate-inject") $enabled) }}
{{- include "lbc.webhook" (dict
  "root" . "resource" "/v1/pods" "operations" (list "CREATE") "skipOwn" true
  "name" "mpod.elbv2.k8s.aws"
  "path" "/mutate-v1-pod"
  "reinvoke" true
  "failurePolicy" .Values.podMutatorWebhookConfig.failurePolicy
  "namespaces" (dict "matchExpressions" (.Values.webhookNamespaceSelectors | default $gated))
  "objects" .Values.objectSelector
) }}

{{- $quic := list (merge (dict "key" "elbv2.k8s.aws/quic-server-id-inject") $enabled) }}
{{- include "lbc.webhook" (dict
  "root" . "resource" "/v1/pods" "operations" (list "CREATE") "skipOwn" true
  "name" "quicid.elbv2.k8s.aws"
  "path" "/mutate-v1-pod-server-id"
  "sideEffects" "NoneOnDryRun"
  "namespaces" (dict "matchExpressions" (.Values.webhookNamespaceSelectors | default $quic))
  "objects" .Values.objectSelector
  "when" (dict "asks-for-an-id" "object.metadata.?annotations[?'service.beta.kubernetes.io/aws-load-balancer-quic-enabled-containers'].hasValue()")
) }}

{{- if (include "lbc.gates" . | fromYaml).ALBTargetControlAgent }}
{{- $namespaceLabel := "elbv2.k8s.aws/alb-target-control-agent-injection" }}
{{- $podLabel := "elbv2.k8s.aws/alb-target-control-agent-inject" }}
{{- include "lbc.webhook" (dict
  "root" . "resource" "/v1/pods" "operations" (list "CREATE") "skipOwn" true
  "name" "alb-target-control.namespace.elbv2.k8s.aws"
  "path" "/mutate-alb-target-control-namespace-v1-pod"
  "namespaces" (dict "matchLabels" (dict $namespaceLabel "enabled"))
  "objects" (dict "matchExpressions" (list (dict "key" $podLabel "operator" "NotIn" "values" (list "false"))))
) }}
{{- include "lbc.webhook" (dict
  "root" . "resource" "/v1/pods" "operations" (list "CREATE") "skipOwn" true
  "name" "alb-target-control.object.elbv2.k8s.aws"
  "path" "/mutate-alb-target-control-object-v1-pod"
  "namespaces" (dict "matchExpressions" (list (dict "key" $namespaceLabel "operator" "DoesNotExist")))
  "objects" (dict "matchLabels" (dict $podLabel "true"))
) }}
{{- end }}

{{- if .Values.enableServiceMutatorWebhook }}
{{- $options := .Values.serviceMutatorWebhookConfig }}
{{- $namespaces := dict "matchExpressions" $options.namespaceSelectors }}
{{- include "lbc.webhook" (dict
  "root" . "resource" "/v1/services" "namespaces" $namespaces "objects" $options.objectSelector "skipOwn" true
  "name" "mservice.elbv2.k8s.aws"
  "path" "/mutate-v1-service"
  "operations" $options.operations
  "failurePolicy" $options.failurePolicy
  "when" (dict
    "lacks-a-class" "object.spec.?type.orValue('') == 'LoadBalancer' && !has(object.spec.loadBalancerClass)"
    "is-new-or-had-one" "oldObject == null || has(oldObject.spec.loadBalancerClass)")
) }}
{{- /* A Service that has its class needs nothing from the controller, so its warnings are optional. */}}
{{- include "lbc.webhook" (dict
  "root" . "resource" "/v1/services" "namespaces" $namespaces "objects" $options.objectSelector "skipOwn" true
  "name" "warnings.mservice.elbv2.k8s.aws"
  "path" "/mutate-v1-service"
  "failurePolicy" "Ignore"
  "when" (dict
    "has-our-class" (printf "object.spec.?loadBalancerClass.orValue('') == '%s'" (.Values.loadBalancerClass | default "service.k8s.aws/nlb"))
    "is-edited" (include "lbc.when.configurationChanges" .))
) }}
{{- end }}

{{- include "lbc.webhook" (dict
  "root" . "resource" "elbv2.k8s.aws/v1beta1/targetgroupbindings"
  "name" "mtargetgroupbinding.elbv2.k8s.aws"
  "path" "/mutate-elbv2-k8s-aws-v1beta1-targetgroupbinding"
  "when" (dict "is-edited-by-others" (include "lbc.when.bindingEditedByOthers" .))
) }}
{{- end }}
