# Prometheus rules. Other operators export the same controller_runtime and workqueue series, hence the job label.
groups:
  - name: aws-load-balancer-controller
    rules:
      - alert: LoadBalancerControllerReconcileErrors
        expr: >-
          sum by (controller) (rate(controller_runtime_reconcile_errors_total{job="aws-load-balancer-controller"}[10m]))
          / sum by (controller) (rate(controller_runtime_reconcile_total{job="aws-load-balancer-controller"}[10m]))
          > 0.2
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value | humanizePercentage }} of {{ $labels.controller }} reconciles fail"
          runbook_url: docs/troubleshooting.md#reconciles-fail

      - alert: LoadBalancerControllerObjectFailing
        expr: max by (kind, namespace, name) (awslbc_object_failing{job="aws-load-balancer-controller"}) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "Changes to {{ $labels.kind }} {{ $labels.namespace }}/{{ $labels.name }} do not reach AWS"
          runbook_url: docs/troubleshooting.md#reconciles-fail

      - alert: LoadBalancerControllerWatchFailing
        expr: max by (resource) (awslbc_watch_failing{job="aws-load-balancer-controller"}) > 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "The controller cannot watch {{ $labels.resource }}, and holds what depends on them"
          runbook_url: docs/troubleshooting.md#a-watch-fails

      # Only changes count: the background checks, at a lower priority, are paced on purpose.
      - alert: LoadBalancerControllerQueueNotDraining
        expr: >-
          max by (controller) (min_over_time(workqueue_depth{job="aws-load-balancer-controller", priority="0"}[10m]))
          > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "The {{ $labels.controller }} queue has not been empty for ten minutes"
          runbook_url: docs/troubleshooting.md#a-queue-does-not-drain

      - alert: LoadBalancerControllerSlowReconciles
        expr: >-
          histogram_quantile(0.95, sum by (controller, le) (
            rate(controller_runtime_reconcile_time_seconds_bucket{job="aws-load-balancer-controller"}[10m])
          )) > 30
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "One in twenty {{ $labels.controller }} reconciles takes over 30 seconds"
          runbook_url: docs/troubleshooting.md#reconciles-are-slow

      - alert: LoadBalancerControllerAWSErrors
        expr: >-
          sum by (service) (rate(aws_api_calls_total{job="aws-load-balancer-controller", error_code!~"|.*NotFound.*"}[10m]))
          / sum by (service) (rate(aws_api_calls_total{job="aws-load-balancer-controller"}[10m]))
          > 0.1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value | humanizePercentage }} of the calls to {{ $labels.service }} fail"
          runbook_url: docs/troubleshooting.md#aws-calls-fail

      # Attempts rather than calls, since a retry hides most throttling from the call's result.
      - alert: LoadBalancerControllerAWSThrottling
        expr: >-
          sum by (service) (rate(aws_api_requests_total{job="aws-load-balancer-controller", error_code=~"Throttl.*|RequestLimitExceeded|TooManyRequests.*"}[10m]))
          / sum by (service) (rate(aws_api_requests_total{job="aws-load-balancer-controller"}[10m]))
          > 0.05
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.service }} throttles {{ $value | humanizePercentage }} of the requests"
          runbook_url: docs/troubleshooting.md#aws-throttles-the-controller

      - alert: LoadBalancerControllerEmptyTargetGroup
        expr: >-
          max by (namespace, name) (awslbc_binding_ready_endpoints{job="aws-load-balancer-controller"}) > 0
          and max by (namespace, name) (awslbc_binding_registered_targets{job="aws-load-balancer-controller"}) == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "TargetGroupBinding {{ $labels.namespace }}/{{ $labels.name }} has ready pods and no target"
          runbook_url: docs/troubleshooting.md#a-target-group-is-empty

      - alert: LoadBalancerControllerNoLeader
        expr: absent(leader_election_master_status{job="aws-load-balancer-controller"} == 1)
        for: 3m
        labels: {severity: critical}
        annotations:
          summary: No replica leads, so targets do not follow pods
          runbook_url: docs/troubleshooting.md#there-is-no-leader

      - alert: LoadBalancerControllerNoHealthyTargets
        expr: >-
          max by (namespace, name) (awslbc_binding_registered_targets{job="aws-load-balancer-controller"}) > 0
          and max by (namespace, name) (awslbc_binding_healthy_targets{job="aws-load-balancer-controller"}) == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "No target of TargetGroupBinding {{ $labels.namespace }}/{{ $labels.name }} is healthy"
          runbook_url: docs/troubleshooting.md#no-target-is-healthy

      # ACM and cert-manager renew well before this, so a renewal has failed or was never set up.
      - alert: LoadBalancerControllerCertificateExpiring
        expr: >-
          min by (owner, certificate) (awslbc_certificate_expiry_timestamp_seconds{job="aws-load-balancer-controller"}) - time()
          < 14 * 86400
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "Certificate {{ $labels.certificate }} of {{ $labels.owner }} has less than 14 days left"
          runbook_url: docs/troubleshooting.md#a-certificate-is-about-to-expire

      - alert: LoadBalancerControllerCertificateExpiryImminent
        expr: >-
          min by (owner, certificate) (awslbc_certificate_expiry_timestamp_seconds{job="aws-load-balancer-controller"}) - time()
          < 3 * 86400
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "Certificate {{ $labels.certificate }} of {{ $labels.owner }} has less than 3 days left"
          runbook_url: docs/troubleshooting.md#a-certificate-is-about-to-expire

      # One repair may take many writes, so the occasions count.
      - alert: LoadBalancerControllerRepeatedDrift
        expr: >-
          sum by (kind, namespace, name) (changes(awslbc_drift_repairs_total{job="aws-load-balancer-controller"}[6h]))
          >= 3
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: "Something else keeps changing the AWS resources of {{ $labels.kind }} {{ $labels.namespace }}/{{ $labels.name }}"
          runbook_url: docs/troubleshooting.md#drift-keeps-coming-back

      - alert: LoadBalancerControllerQuotaNearlyUsed
        expr: >-
          max by (owner, load_balancer, quota) (awslbc_quota_used{job="aws-load-balancer-controller"})
          / max by (owner, load_balancer, quota) (awslbc_quota_limit{job="aws-load-balancer-controller"})
          >= 0.85
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.owner }} uses {{ $value | humanizePercentage }} of its quota of {{ $labels.quota }}"
          runbook_url: docs/troubleshooting.md#a-quota-is-nearly-used-up

      # Each sweep reads everything once, but at another moment when objects have come or gone.
      - alert: LoadBalancerControllerStaleCache
        expr: >-
          max by (source, cache) (awslbc_cache_age_seconds{job="aws-load-balancer-controller"})
          > scalar(clamp_min(3 * max(awslbc_sync_period_seconds{job="aws-load-balancer-controller"}), 900))
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "The controller's copy of {{ $labels.cache }} is {{ $value | humanizeDuration }} old"
          runbook_url: docs/troubleshooting.md#a-cache-is-stale
