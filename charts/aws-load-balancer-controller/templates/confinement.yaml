{{- /*
RBAC cannot limit a write to one field, `create` to a name, or any verb to a prefix. This policy does, for the writes
that rbac.yaml has to allow more widely than the controller needs. It names no object of this release, so that two
releases can share a ServiceAccount.
*/}}
{{- /* After --reuse-values from an older chart, confine is absent. */}}
{{- if and .Values.rbac.create (ne (toString .Values.rbac.confine) "false") (not .Values.observeOnly) }}
{{- $name := print (include "lbc.fullname" .) "-confinement" }}
{{- $keptInWebhooks := list "?rules" "?namespaceSelector" "?objectSelector" "?matchConditions" "?matchPolicy" "?failurePolicy"
  "?sideEffects" "?timeoutSeconds" "?admissionReviewVersions" "?reinvocationPolicy" "clientConfig.?url" "clientConfig.?service" }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
{{ include "lbc.metadata" (dict "root" . "name" $name "cluster" true) }}
spec:
  failurePolicy: Fail
  {{- /* The API server replaces this part whole, so its defaults are written out for tools that compare. */}}
  matchConstraints:
    matchPolicy: Equivalent
    namespaceSelector: {}
    objectSelector: {}
    resourceRules:
      - apiGroups: [""]
        apiVersions: [v1]
        resources: [configmaps, secrets]
        operations: [CREATE, UPDATE, DELETE]
        scope: "*"
      - apiGroups: [coordination.k8s.io]
        apiVersions: [v1]
        resources: [leases]
        operations: [CREATE]
        scope: "*"
      - apiGroups: [admissionregistration.k8s.io]
        apiVersions: [v1]
        resources: [mutatingwebhookconfigurations, validatingwebhookconfigurations]
        operations: [UPDATE]
        scope: "*"
  matchConditions:
    - name: is-the-controllers-account
      expression: request.userInfo.username == {{ include "lbc.user" . | squote }}
    {{- if not .Values.serviceAccount.create }}
    {{- /* Other workloads may use an account that the chart did not make. A pod's name keeps 58 characters of its stem. */}}
    - name: is-no-other-workload
      expression: >-
        request.userInfo.?extra[?'authentication.kubernetes.io/pod-name'].orValue([])
          .all(pod, pod.startsWith({{ print (include "lbc.fullname" .) "-" | trunc 58 | squote }}))
    {{- end }}
  variables:
    - name: resource
      expression: request.resource.resource
    - name: new
      expression: "request.operation == 'DELETE' ? dyn({}) : dyn(object)"
    - name: old
      expression: "request.operation == 'CREATE' ? dyn({}) : dyn(oldObject)"
    - name: name
      expression: "request.operation == 'DELETE' ? oldObject.metadata.name : object.metadata.name"
  validations:
    {{- /* The last name is the lock of upstream's older releases, whose pods run on during an upgrade. */}}
    - message: the controller may write only its own ConfigMaps
      reason: Forbidden
      expression: >-
        variables.resource != 'configmaps' ||
        variables.name.startsWith('aws-lbc-targets-') ||
        (request.namespace == 'kube-system' && variables.name == 'quic-server-id-worker-tracker') ||
        (request.namespace == {{ squote .Release.Namespace }} &&
          (variables.name.startsWith('aws-lbc-') || variables.name == 'aws-load-balancer-controller-leader'))
    - message: the controller may create only a Secret or Lease that its role names
      reason: Forbidden
      expression: >-
        !(variables.resource in ['secrets', 'leases']) ||
        authorizer.group(request.resource.group).resource(variables.resource)
          .namespace(request.namespace).name(variables.name).check('update').allowed()
    - message: the controller may put only a TLS certificate into its Secret
      reason: Forbidden
      expression: >-
        variables.resource != 'secrets' ||
        (variables.new.?type.orValue('') == variables.old.?type.orValue('kubernetes.io/tls') &&
          variables.new.?data.orValue({}).all(key,
            key in ['tls.crt', 'tls.key', 'ca.crt'] || variables.new.data[?key] == variables.old.?data[?key]))
    {{- /* Other controllers act on annotations, such as by copying a Secret, and an owner's deletion takes the object along. */}}
    - message: the controller may not change the annotations, owners or finalizers of this object
      reason: Forbidden
      expression: >-
        variables.resource in ['configmaps', 'leases'] ||
        ['annotations', 'ownerReferences', 'finalizers'].all(field,
          variables.new.?metadata[?field] == variables.old.?metadata[?field])
    - message: the controller may change only the caBundle of a webhook configuration
      reason: Forbidden
      expression: >-
        !variables.resource.endsWith('webhookconfigurations') ||
        (variables.new.metadata.?labels == variables.old.metadata.?labels &&
          variables.new.?webhooks.orValue([]).map(hook, hook.name) ==
            variables.old.?webhooks.orValue([]).map(hook, hook.name) &&
          variables.new.?webhooks.orValue([]).all(hook, variables.old.webhooks.exists(was,
            {{- range $keptInWebhooks }}
            hook.{{ . }} == was.{{ . }} &&
            {{- end }}
            hook.name == was.name)))
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
{{ include "lbc.metadata" (dict "root" . "name" $name "cluster" true) }}
spec:
  policyName: {{ quote $name }}
  validationActions: [Deny]
{{- end }}
