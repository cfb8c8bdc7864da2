{{- if not .Values.observeOnly }}
{{- $edited := dict "is-edited" (include "lbc.when.specChanges" .) -}}
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
{{ include "lbc.webhookMetadata" . }}
webhooks:
{{- include "lbc.webhook" (dict
  "root" . "resource" "elbv2.k8s.aws/v1beta1/ingressclassparams" "skipOwn" true
  "name" "vingressclassparams.elbv2.k8s.aws"
  "path" "/validate-elbv2-k8s-aws-v1beta1-ingressclassparams"
  "when" $edited
) }}

{{- include "lbc.webhook" (dict
  "root" . "resource" "elbv2.k8s.aws/v1beta1/targetgroupbindings"
  "name" "vtargetgroupbinding.elbv2.k8s.aws"
  "path" "/validate-elbv2-k8s-aws-v1beta1-targetgroupbinding"
  "when" (dict "is-edited-by-others" (include "lbc.when.bindingEditedByOthers" .))
) }}

{{- $options := .Values.webhookConfig }}
{{- if not $options.disableIngressValidation }}
{{- include "lbc.webhook" (dict
  "root" . "resource" "networking.k8s.io/v1/ingresses"
  "name" "vingress.elbv2.k8s.aws"
  "path" "/validate-networking-v1-ingress"
  "failurePolicy" $options.ingressValdationFailurePolicy
  "namespaces" $options.ingressValidationNamespaceSelector
  "objects" $options.ingressValidationObjectSelector
  "when" (dict "is-ours" (include "lbc.when.ingressIsOurs" .) "is-edited" (include "lbc.when.configurationChanges" .))
) }}
{{- end }}

{{- if (include "lbc.gates" . | fromYaml).GlobalAcceleratorController }}
{{- include "lbc.webhook" (dict
  "root" . "resource" "aga.k8s.aws/v1beta1/globalaccelerators"
  "name" "vglobalaccelerator.aga.k8s.aws"
  "path" "/validate-aga-k8s-aws-v1beta1-globalaccelerator"
  "when" $edited
) }}
{{- end }}
{{- end }}
