# promtool test rules tests/alerts/observer-alerts.test.yaml
rule_files: [../../charts/aws-load-balancer-controller/monitoring/observer-alerts.yaml]
evaluation_interval: 1m
tests:
  - interval: 1m
    input_series:
      - {series: 'awslbc_observer_findings{job="aws-load-balancer-controller", type="changes"}', values: 2+0x40}
      - {series: 'awslbc_observer_findings{job="aws-load-balancer-controller", type="held_objects"}', values: 0+0x40}
      - {series: 'awslbc_observer_findings{job="aws-load-balancer-controller", type="failed_reads"}', values: 0+0x19 1+0x9 0+0x10}
    alert_rule_test:
      - alertname: LoadBalancerControllerObserverFindings
        eval_time: 35m
        exp_alerts:
          - exp_labels: {severity: info, type: changes}
            exp_annotations:
              summary: The observer counts 2 of the type changes
              runbook_url: docs/troubleshooting.md#the-observer-has-findings

  - interval: 1m
    input_series:
      - {series: 'awslbc_sync_period_seconds{job="aws-load-balancer-controller"}', values: 600+0x90}
      - {series: 'awslbc_observer_last_comparison_timestamp_seconds{job="aws-load-balancer-controller"}', values: 0+60x30 1800+0x60}
    alert_rule_test:
      - {alertname: LoadBalancerControllerObserverSilent, eval_time: 55m, exp_alerts: []}
      - alertname: LoadBalancerControllerObserverSilent
        eval_time: 80m
        exp_alerts:
          - exp_labels: {severity: info}
            exp_annotations:
              summary: The observer has not compared the cluster with AWS lately
              runbook_url: docs/troubleshooting.md#the-observer-is-silent
