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
