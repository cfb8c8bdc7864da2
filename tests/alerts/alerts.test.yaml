# promtool test rules tests/alerts/alerts.test.yaml
# Each test has series that must fire beside similar ones that must not.
rule_files: [../../charts/aws-load-balancer-controller/monitoring/alerts.yaml]
evaluation_interval: 1m
tests:
  - interval: 1m
    input_series:
      - {series: 'controller_runtime_reconcile_total{job="aws-load-balancer-controller", controller="ingress", result="success"}', values: 0+5x40}
      - {series: 'controller_runtime_reconcile_total{job="aws-load-balancer-controller", controller="ingress", result="error"}', values: 0+5x40}
      - {series: 'controller_runtime_reconcile_errors_total{job="aws-load-balancer-controller", controller="ingress"}', values: 0+5x40}
      - {series: 'controller_runtime_reconcile_total{job="aws-load-balancer-controller", controller="service", result="success"}', values: 0+50x40}
      - {series: 'controller_runtime_reconcile_errors_total{job="aws-load-balancer-controller", controller="service"}', values: 0+1x40}
      - {series: 'controller_runtime_reconcile_errors_total{job="another-operator", controller="service"}', values: 0+99x40}
    alert_rule_test:
      - {alertname: LoadBalancerControllerReconcileErrors, eval_time: 10m, exp_alerts: []}
      - alertname: LoadBalancerControllerReconcileErrors
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: warning, controller: ingress}
            exp_annotations: {summary: 50% of ingress reconciles fail, runbook_url: "docs/troubleshooting.md#reconciles-fail"}

  - interval: 1m
    input_series:
      - {series: 'awslbc_object_failing{job="aws-load-balancer-controller", kind="Ingress", namespace="shop", name="web"}', values: 1+0x30}
      - {series: 'awslbc_object_failing{job="aws-load-balancer-controller", kind="Ingress", namespace="shop", name="mended"}', values: 1+0x10 stale}
    alert_rule_test:
      - alertname: LoadBalancerControllerObjectFailing
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, kind: Ingress, namespace: shop, name: web}
            exp_annotations: {summary: Changes to Ingress shop/web do not reach AWS, runbook_url: "docs/troubleshooting.md#reconciles-fail"}

  - interval: 1m
    input_series:
      - {series: 'workqueue_depth{job="aws-load-balancer-controller", controller="ingress", priority="0"}', values: 5+1x30}
      - {series: 'workqueue_depth{job="aws-load-balancer-controller", controller="service", priority="0"}', values: 9+0x14 0 9+0x14}
      - {series: 'workqueue_depth{job="aws-load-balancer-controller", controller="service", priority="-100"}', values: 40+0x30}
    alert_rule_test:
      - alertname: LoadBalancerControllerQueueNotDraining
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, controller: ingress}
            exp_annotations:
              summary: The ingress queue has not been empty for ten minutes
              runbook_url: docs/troubleshooting.md#a-queue-does-not-drain

  - interval: 1m
    input_series:
      - {series: 'controller_runtime_reconcile_time_seconds_bucket{job="aws-load-balancer-controller", controller="ingress", le="30"}', values: 0+8x40}
      - {series: 'controller_runtime_reconcile_time_seconds_bucket{job="aws-load-balancer-controller", controller="ingress", le="60"}', values: 0+10x40}
      - {series: 'controller_runtime_reconcile_time_seconds_bucket{job="aws-load-balancer-controller", controller="ingress", le="+Inf"}', values: 0+10x40}
      - {series: 'controller_runtime_reconcile_time_seconds_bucket{job="aws-load-balancer-controller", controller="service", le="30"}', values: 0+99x40}
      - {series: 'controller_runtime_reconcile_time_seconds_bucket{job="aws-load-balancer-controller", controller="service", le="60"}', values: 0+100x40}
      - {series: 'controller_runtime_reconcile_time_seconds_bucket{job="aws-load-balancer-controller", controller="service", le="+Inf"}', values: 0+100x40}
    alert_rule_test:
      - alertname: LoadBalancerControllerSlowReconciles
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: warning, controller: ingress}
            exp_annotations:
              summary: One in twenty ingress reconciles takes over 30 seconds
              runbook_url: docs/troubleshooting.md#reconciles-are-slow

  - interval: 1m
    input_series:
      - {series: 'aws_api_calls_total{job="aws-load-balancer-controller", service="EC2"}', values: 0+6x40}
      - {series: 'aws_api_calls_total{job="aws-load-balancer-controller", service="EC2", error_code="UnauthorizedOperation"}', values: 0+2x40}
      - {series: 'aws_api_calls_total{job="aws-load-balancer-controller", service="Shield", error_code="ResourceNotFoundException"}', values: 0+2x40}
      - {series: 'aws_api_requests_total{job="aws-load-balancer-controller", service="EC2"}', values: 0+9x40}
      - {series: 'aws_api_requests_total{job="aws-load-balancer-controller", service="EC2", error_code="RequestLimitExceeded"}', values: 0+1x40}
      - {series: 'aws_api_requests_total{job="aws-load-balancer-controller", service="ACM", error_code="LimitExceededException"}', values: 0+1x40}
    alert_rule_test:
      - alertname: LoadBalancerControllerAWSErrors
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: warning, service: EC2}
            exp_annotations: {summary: 25% of the calls to EC2 fail, runbook_url: "docs/troubleshooting.md#aws-calls-fail"}
      - alertname: LoadBalancerControllerAWSThrottling
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: warning, service: EC2}
            exp_annotations: {summary: EC2 throttles 10% of the requests, runbook_url: "docs/troubleshooting.md#aws-throttles-the-controller"}

  - interval: 1m
    input_series:
      - {series: 'awslbc_binding_ready_endpoints{job="aws-load-balancer-controller", namespace="shop", name="empty"}', values: 3+0x10}
      - {series: 'awslbc_binding_registered_targets{job="aws-load-balancer-controller", namespace="shop", name="empty"}', values: 0+0x10}
      - {series: 'awslbc_binding_ready_endpoints{job="aws-load-balancer-controller", namespace="shop", name="fine"}', values: 3+0x10}
      - {series: 'awslbc_binding_registered_targets{job="aws-load-balancer-controller", namespace="shop", name="fine"}', values: 3+0x10}
      - {series: 'awslbc_binding_ready_endpoints{job="aws-load-balancer-controller", namespace="shop", name="scaled-to-zero"}', values: 0+0x10}
      - {series: 'awslbc_binding_registered_targets{job="aws-load-balancer-controller", namespace="shop", name="scaled-to-zero"}', values: 0+0x10}
    alert_rule_test:
      - alertname: LoadBalancerControllerEmptyTargetGroup
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: critical, namespace: shop, name: empty}
            exp_annotations:
              summary: TargetGroupBinding shop/empty has ready pods and no target
              runbook_url: docs/troubleshooting.md#a-target-group-is-empty

  - interval: 1m
    input_series:
      - {series: 'leader_election_master_status{job="aws-load-balancer-controller", pod="a"}', values: 1+0x10 stale}
      - {series: 'leader_election_master_status{job="aws-load-balancer-controller", pod="b"}', values: 0+0x20}
    alert_rule_test:
      - {alertname: LoadBalancerControllerNoLeader, eval_time: 10m, exp_alerts: []}
      - alertname: LoadBalancerControllerNoLeader
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: No replica leads, so targets do not follow pods
              runbook_url: docs/troubleshooting.md#there-is-no-leader

  - interval: 1m
    input_series:
      - {series: 'awslbc_watch_failing{job="aws-load-balancer-controller", resource="pods"}', values: 0 0 1+0x10}
      - {series: 'awslbc_watch_failing{job="aws-load-balancer-controller", resource="nodes"}', values: 0 0 0 0 0 1 0+0x7}
    alert_rule_test:
      - {alertname: LoadBalancerControllerWatchFailing, eval_time: 3m, exp_alerts: []}
      - alertname: LoadBalancerControllerWatchFailing
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: critical, resource: pods}
            exp_annotations:
              summary: The controller cannot watch pods, and holds what depends on them
              runbook_url: docs/troubleshooting.md#a-watch-fails

  - interval: 1m
    input_series:
      - {series: 'awslbc_binding_registered_targets{job="aws-load-balancer-controller", namespace="shop", name="down"}', values: 2+0x10}
      - {series: 'awslbc_binding_healthy_targets{job="aws-load-balancer-controller", namespace="shop", name="down"}', values: 0+0x10}
      - {series: 'awslbc_binding_registered_targets{job="aws-load-balancer-controller", namespace="shop", name="partly"}', values: 3+0x10}
      - {series: 'awslbc_binding_healthy_targets{job="aws-load-balancer-controller", namespace="shop", name="partly"}', values: 1+0x10}
      - {series: 'awslbc_binding_registered_targets{job="aws-load-balancer-controller", namespace="shop", name="scaled-to-zero"}', values: 0+0x10}
      - {series: 'awslbc_binding_healthy_targets{job="aws-load-balancer-controller", namespace="shop", name="scaled-to-zero"}', values: 0+0x10}
      - {series: 'awslbc_binding_registered_targets{job="aws-load-balancer-controller", namespace="shop", name="unchecked"}', values: 2+0x10}
    alert_rule_test:
      - alertname: LoadBalancerControllerNoHealthyTargets
        eval_time: 8m
        exp_alerts:
          - exp_labels: {severity: critical, namespace: shop, name: down}
            exp_annotations:
              summary: No target of TargetGroupBinding shop/down is healthy
              runbook_url: docs/troubleshooting.md#no-target-is-healthy

  - interval: 1m
    input_series:
      - {series: 'awslbc_certificate_expiry_timestamp_seconds{job="aws-load-balancer-controller", owner="Ingress shop/web", load_balancer="web", certificate="in-10-days"}', values: 864000+0x30}
      - {series: 'awslbc_certificate_expiry_timestamp_seconds{job="aws-load-balancer-controller", owner="Ingress shop/web", load_balancer="web", certificate="in-30-days"}', values: 2592000+0x30}
    alert_rule_test:
      - alertname: LoadBalancerControllerCertificateExpiring
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, owner: Ingress shop/web, certificate: in-10-days}
            exp_annotations:
              summary: Certificate in-10-days of Ingress shop/web has less than 14 days left
              runbook_url: docs/troubleshooting.md#a-certificate-is-about-to-expire
      - {alertname: LoadBalancerControllerCertificateExpiryImminent, eval_time: 20m, exp_alerts: []}

  - interval: 1m
    input_series:
      - {series: 'awslbc_certificate_expiry_timestamp_seconds{job="aws-load-balancer-controller", owner="Ingress shop/web", load_balancer="web", certificate="expired"}', values: 0+0x30}
    alert_rule_test:
      - alertname: LoadBalancerControllerCertificateExpiryImminent
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: critical, owner: Ingress shop/web, certificate: expired}
            exp_annotations:
              summary: Certificate expired of Ingress shop/web has less than 3 days left
              runbook_url: docs/troubleshooting.md#a-certificate-is-about-to-expire

  - interval: 1m
    input_series:
      - {series: 'awslbc_drift_repairs_total{job="aws-load-balancer-controller", kind="Ingress", namespace="shop", name="web"}', values: 1+0x9 2+0x9 3+0x9 4+0x9}
      - {series: 'awslbc_drift_repairs_total{job="aws-load-balancer-controller", kind="Ingress", namespace="shop", name="once"}', values: 1+0x9 30+0x29}
    alert_rule_test:
      - alertname: LoadBalancerControllerRepeatedDrift
        eval_time: 35m
        exp_alerts:
          - exp_labels: {severity: warning, kind: Ingress, namespace: shop, name: web}
            exp_annotations:
              summary: Something else keeps changing the AWS resources of Ingress shop/web
              runbook_url: docs/troubleshooting.md#drift-keeps-coming-back

  - interval: 1m
    input_series:
      - {series: 'awslbc_quota_used{job="aws-load-balancer-controller", owner="Ingress shop/web", load_balancer="web", quota="rules"}', values: 90+0x40}
      - {series: 'awslbc_quota_limit{job="aws-load-balancer-controller", owner="Ingress shop/web", load_balancer="web", quota="rules"}', values: 100+0x40}
      - {series: 'awslbc_quota_used{job="aws-load-balancer-controller", owner="Ingress shop/web", load_balancer="web", quota="target groups"}', values: 50+0x40}
      - {series: 'awslbc_quota_limit{job="aws-load-balancer-controller", owner="Ingress shop/web", load_balancer="web", quota="target groups"}', values: 100+0x40}
      - {series: 'awslbc_quota_used{job="aws-load-balancer-controller", owner="Ingress shop/web", load_balancer="web", quota="certificates"}', values: 40+0x40}
    alert_rule_test:
      - alertname: LoadBalancerControllerQuotaNearlyUsed
        eval_time: 35m
        exp_alerts:
          - exp_labels: {severity: warning, owner: Ingress shop/web, load_balancer: web, quota: rules}
            exp_annotations:
              summary: Ingress shop/web uses 90% of its quota of rules
              runbook_url: docs/troubleshooting.md#a-quota-is-nearly-used-up

  - interval: 1m
    input_series:
      - {series: 'awslbc_sync_period_seconds{job="aws-load-balancer-controller"}', values: 600+0x60}
      - {series: 'awslbc_cache_age_seconds{job="aws-load-balancer-controller", source="aws", cache="index"}', values: 0+60x60}
      - {series: 'awslbc_cache_age_seconds{job="aws-load-balancer-controller", source="aws", cache="targets"}', values: 1200+0x60}
    alert_rule_test:
      - alertname: LoadBalancerControllerStaleCache
        eval_time: 45m
        exp_alerts:
          - exp_labels: {severity: warning, source: aws, cache: index}
            exp_annotations:
              summary: The controller's copy of index is 45m 0s old
              runbook_url: docs/troubleshooting.md#a-cache-is-stale
