# Prometheus rules for a release with observeOnly. They take the place of alerts.yaml.
groups:
  - name: aws-load-balancer-controller-observer
    rules:
      - alert: LoadBalancerControllerObserverFindings
        expr: >-
          max by (type) (awslbc_observer_findings{job="aws-load-balancer-controller"}) > 0
        for: 30m
        labels: {severity: info}
        annotations:
          summary: "The observer counts {{ $value }} of the type {{ $labels.type }}"
          runbook_url: docs/troubleshooting.md#the-observer-has-findings

      - alert: LoadBalancerControllerObserverSilent
        expr: >-
          absent(time() - max(awslbc_observer_last_comparison_timestamp_seconds{job="aws-load-balancer-controller"})
          < clamp_min(3 * max(awslbc_sync_period_seconds{job="aws-load-balancer-controller"}), 900))
        for: 15m
        labels: {severity: info}
        annotations:
          summary: "The observer has not compared the cluster with AWS lately"
          runbook_url: docs/troubleshooting.md#the-observer-is-silent
