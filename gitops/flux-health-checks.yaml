# Health checks for Flux, as a part of a Kustomization. docs/guides/gitops.md says how to install them.
#
# `inProgress` holds while the controller has yet to report on the object's present version. Flux has no `let`, so
# `[value].all(name, …)` gives a value a name.
spec:
  healthCheckExprs:
    - apiVersion: networking.k8s.io/v1
      kind: Ingress
      inProgress: |
        !metadata.?annotations[?'aws-lbc/observed'].hasValue() ? metadata.?finalizers.orValue([]).exists(name, name.matches(r'(k8s\.aws|aws-lbc)/')) :
        !metadata.annotations[?'aws-lbc/status'].orValue('').contains('"observedGeneration":' + string(metadata.generation) + ',') ||
        ![metadata.annotations['aws-lbc/observed']].all(observed, observed.matches(r'^version \w+, too large') || [
          ['uid=' + metadata.uid] +
          metadata.?annotations.orValue({}).filter(key,
              key.matches(r'^(alb\.ingress\.kubernetes\.io/|service\.beta\.kubernetes\.io/|aws-lbc/|kubernetes\.io/ingress\.class)') &&
              !key.matches(r'^aws-lbc/(status|observed|foreign-targets|external-addresses)$|/dry-run-plan$')
            ).map(key, key + '=' + metadata.annotations[key].replace('\n', ' '))
        ].all(fields,
          observed.contains(', fields: ' + string(size(fields)) + ' |') &&
          fields.all(field, observed.contains('| ' + field + ' |'))))
      failed: |
        metadata.?annotations[?'aws-lbc/status'].orValue('').matches('"reason":"(Held|Paused|NotApplied)"')
      current: |
        metadata.?annotations[?'aws-lbc/status'].orValue('"status":"True"').contains('"status":"True"') &&
        size(status.?loadBalancer.?ingress.orValue([])) > 0
    - apiVersion: v1
      kind: Service
      inProgress: |
        !status.?conditions.orValue([]).exists(one, one.type == 'aws-lbc/Observed') ? metadata.?finalizers.orValue([]).exists(name, name.matches(r'(k8s\.aws|aws-lbc)/')) :
        !status.conditions.filter(one, one.type == 'aws-lbc/Observed').all(observed, observed.message.matches(r'^version \w+, too large') || [
          ['uid=' + metadata.uid, 'type=' + spec.type, 'externalTrafficPolicy=' + spec.?externalTrafficPolicy.orValue('Cluster')] +
          spec.?ports.orValue([]).map(port, 'port=' + string(port.port) + '/' + port.protocol + ':' + string(port.targetPort)) +
          spec.?selector.orValue({}).map(key, 'selector.' + key + '=' + spec.selector[key]) +
          spec.?loadBalancerSourceRanges.orValue([]).map(range, 'sourceRange=' + range) +
          metadata.?annotations.orValue({}).filter(key,
              key.matches(r'^(alb\.ingress\.kubernetes\.io/|service\.beta\.kubernetes\.io/|aws-lbc/|kubernetes\.io/ingress\.class)') &&
              !key.matches(r'^aws-lbc/(status|observed|foreign-targets|external-addresses)$|/dry-run-plan$')
            ).map(key, key + '=' + metadata.annotations[key].replace('\n', ' '))
        ].all(fields,
          observed.message.contains(', fields: ' + string(size(fields)) + ' |') &&
          fields.all(field, observed.message.contains('| ' + field + ' |'))))
      failed: |
        status.?conditions.orValue([]).exists(one, one.type == 'Ready' && one.reason in ['Held', 'Paused', 'NotApplied'])
      current: |
        status.?conditions.orValue([]).all(one, one.type != 'Ready' || one.status == 'True') &&
        (spec.type != 'LoadBalancer' || size(status.?loadBalancer.?ingress.orValue([])) > 0)
