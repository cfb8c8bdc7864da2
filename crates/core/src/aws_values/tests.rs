use serde_json::json;

use super::*;
use crate::assemble::offline::Offline;
use crate::cluster::Cluster;
use crate::diagnostic::{Kind, ObjectRef};
use crate::facts::Live;
use crate::frontend;
use crate::model::Stack;
use crate::settings::Settings;
use crate::text::StringMap;

/// Each doubt as `code: fix`.
fn doubts(key: &str, value: &str) -> Vec<String> {
    let (family, key) = match key.strip_prefix("nlb:") {
        Some(name) => (Family::Nlb, format!("service.beta.kubernetes.io/aws-load-balancer-{name}")),
        None => (Family::Alb, format!("alb.ingress.kubernetes.io/{key}")),
    };
    let annotations = StringMap::from_iter([(key.as_str(), value)]);
    let object = ObjectRef { kind: Kind::Ingress, namespace: "shop".into(), name: "web".into(), uid: String::new() };
    let reader = Reader::new(object, &annotations);
    check_annotations(&reader, family);
    reader.finish().iter().map(|one| format!("{}: {}", one.code.name(), one.fix)).collect()
}

#[test]
fn what_can_never_be_right_is_malformed() {
    for (key, value, fix) in [
        ("certificate-arn", "$(certArn)", FILL_IT_IN),
        ("certificate-arn", "arn:aws:acm:${REGION}:1:certificate/a", FILL_IT_IN),
        ("certificate-arn", "arn:aws:acm:us-east-1:<account id>:certificate/a", FILL_IT_IN),
        ("subnets", "subnet-1, $SUBNET_B", FILL_IT_IN),
        ("wafv2-acl-arn", "{{ .Values.acl }}", FILL_IT_IN),
        ("actions.a", r#"{"type": "forward", "targetGroupARN": "$(arn)"}"#, FILL_IT_IN),
        ("nlb:attributes", "access_logs.s3.bucket=logs-${ENV}", FILL_IT_IN),
        ("certificate-arn", r#""arn:aws:acm:us-east-1:1:certificate/a""#, "remove them"),
        ("nlb:ssl-cert", "0f6c", "write the whole ARN"),
        ("load-balancer-attributes", "idle_timeout.timeout_seconds=30s", "write 30, without a unit"),
        ("load-balancer-attributes", r#"idle_timeout.timeout_seconds="30""#, "remove them"),
        ("load-balancer-attributes", "deletion_protection.enabled=yes", "write true or false"),
        ("load-balancer-attributes", "deletion-protection.enabled=true", "write deletion_protection.enabled"),
        (
            "load-balancer-attributes",
            "access_logs.s3.enabled=true,access_logs.s3.bucket=s3://logs",
            "write the name alone",
        ),
        ("nlb:target-group-attributes.80", "deregistration_delay.timeout_seconds=1.5", "write a whole number"),
        ("healthcheck-path", "healthz", "begin it with /"),
        ("success-codes", "2xx", "write codes"),
    ] {
        let found = doubts(key, value);
        assert!(
            matches!(&found[..], [one] if one.starts_with(&format!("malformed-value: {fix}"))),
            "{value}: {found:?}"
        );
    }
}

#[test]
fn what_aws_may_have_added_is_doubtful() {
    for (key, value, fix) in [
        ("ssl-policy", "ELBSecurityPolicy-TLS13-1-2-2021-6", "write ELBSecurityPolicy-TLS13-1-2-2021-06"),
        ("nlb:ssl-negotiation-policy", "TLS-1-2-2017-01", "write ELBSecurityPolicy-TLS-1-2-2017-01"),
        ("load-balancer-attributes", "idle_timeout.timeout_second=30", "write idle_timeout.timeout_seconds"),
        ("load-balancer-attributes", "idle_timeout=30", "write idle_timeout.timeout_seconds"),
        ("load-balancer-attributes", "idle_timeout.timeout_seconds=9000", "write a whole number from 1 to 4000"),
        ("load-balancer-attributes", "stickiness.enabled=true", "move it"),
        ("nlb:attributes", "idle_timeout.timeout_seconds=60", "move it"),
        ("nlb:attributes", "access_logs.s3.enabled=false,access_logs.s3.bucket=s3://logs", "write the name alone"),
        ("target-group-attributes", "stickiness.type=source_ip", "write lb_cookie or app_cookie"),
        ("listener-attributes.HTTP-80", "routing.quic.enabled=true", "look it up"),
    ] {
        let found = doubts(key, value);
        assert!(
            matches!(&found[..], [one] if one.starts_with(&format!("doubtful-value: {fix}"))),
            "{value}: {found:?}"
        );
    }
}

#[test]
fn right_values_that_look_like_wrong_ones_pass() {
    for (key, value) in [
        ("certificate-arn", ""),
        ("wafv2-acl-arn", "none"),
        ("ssl-policy", "ELBSecurityPolicy-TLS13-1-2-Res-FIPS-PQ-2025-09"),
        ("healthcheck-path", "/odata/$METADATA"),
        ("healthcheck-path", "/odata/Items?$Top=1&$Skip=2"),
        ("actions.a", r#"{"fixedResponseConfig": {"messageBody": "<ok/>"}}"#),
        ("nlb:access-log-s3-bucket-name", "s3://logs"),
        ("target-group-attributes", "slow_start.duration_seconds=0,stickiness.enabled=True"),
        ("nlb:target-group-attributes", "proxy_protocol_v2.enabled="),
        (
            "listener-attributes.HTTP-80",
            "routing.http.response.content_security_policy.header_value=default-src 'self'",
        ),
        ("actions.a", r##"{"redirectConfig": {"host": "#{host}"}, "messageBody": "<p>Costs ${price}</p>"}"##),
        ("transforms.a", r#"[{"replace": "${rest}"}]"#),
    ] {
        assert_eq!(doubts(key, value), [""; 0], "{value}");
    }
}

#[test]
fn a_spec_is_checked_at_every_depth() {
    let listener = json!({
        "sslPolicy": "ELBSecurityPolicy-2016-8",
        "certificates": ["arn:aws:acm:us-east-1:1:certificate/a", "$(second)"],
        "listenerAttributes": [{"key": "tcp.idle_timeout.seconds", "value": "5m"}],
    });
    let attributes = json!([{"key": "stickiness.type", "value": "source_ip"}]);
    let spec = json!({"listenerConfigurations": [listener], "targetGroupAttributes": attributes});
    let mut found: Vec<_> = check_spec(&spec, "spec").into_iter().map(|(path, doubt)| (path, doubt.code)).collect();
    found.sort();
    let at = |end: &str, code| (format!("spec.listenerConfigurations[0].{end}"), code);
    let expected = [
        at("certificates[1]", Code::MalformedValue),
        at("listenerAttributes[0]", Code::MalformedValue),
        at("sslPolicy", Code::DoubtfulValue),
    ];
    assert_eq!(found, expected);
}

fn build(yaml: &str) -> Vec<Stack> {
    let (cluster, settings) = (Cluster::from_yaml(yaml), Settings::for_tests(&[]));
    let build = |membership| {
        Offline::default().build(Live::default(), |facts| frontend::build(membership, &cluster, &settings, facts))
    };
    frontend::memberships(&cluster, &settings).iter().map(build).collect()
}

#[test]
fn every_front_end_passes_on_what_it_does_not_know_and_holds_nothing() {
    let stacks = build(
        r#"
apiVersion: v1
kind: Service
metadata:
  name: web
  annotations:
    service.beta.kubernetes.io/aws-load-balancer-attributes: future.enabled=true
    service.beta.kubernetes.io/aws-load-balancer-ssl-cert: arn:aws:acm:us-west-2:1:certificate/a
    service.beta.kubernetes.io/aws-load-balancer-ssl-negotiation-policy: ELBSecurityPolicy-TLS14-2031-01
spec: {type: LoadBalancer, loadBalancerClass: service.k8s.aws/nlb, selector: {app: web}, ports: [{port: 443}]}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: web
  annotations:
    kubernetes.io/ingress.class: alb
    alb.ingress.kubernetes.io/load-balancer-attributes: future.enabled=true
    alb.ingress.kubernetes.io/certificate-arn: arn:aws:acm:us-west-2:1:certificate/a
    alb.ingress.kubernetes.io/ssl-policy: ELBSecurityPolicy-TLS14-2031-01
spec: {defaultBackend: {service: {name: web, port: {number: 443}}}}
---
{apiVersion: gateway.networking.k8s.io/v1, kind: GatewayClass, metadata: {name: alb}, spec: {controllerName: gateway.k8s.aws/alb}}
---
apiVersion: gateway.k8s.aws/v1beta1
kind: LoadBalancerConfiguration
metadata: {name: web}
spec:
  loadBalancerAttributes: [{key: future.enabled, value: "true"}]
  listenerConfigurations:
    - {protocolPort: "HTTPS:443", defaultCertificate: "arn:aws:acm:us-west-2:1:certificate/a", sslPolicy: ELBSecurityPolicy-TLS14-2031-01}
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: {name: web}
spec:
  gatewayClassName: alb
  infrastructure: {parametersRef: {group: gateway.k8s.aws, kind: LoadBalancerConfiguration, name: web}}
  listeners: [{name: https, protocol: HTTPS, port: 443}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: web}
spec: {parentRefs: [{name: web}], rules: [{backendRefs: [{name: web, port: 443}]}]}
"#,
    );
    assert_eq!(stacks.len(), 3);
    for stack in stacks {
        let codes: Vec<_> = stack.diagnostics.iter().map(|one| one.code).collect();
        assert_eq!((codes, stack.held.len()), (vec![Code::DoubtfulValue; 2], 0), "{:?}", stack.diagnostics);
        let balancer = &stack.balancers[0];
        assert_eq!(balancer.attributes["future.enabled"], "true");
        assert_eq!(balancer.listeners[0].spec.ssl_policy.as_deref(), Some("ELBSecurityPolicy-TLS14-2031-01"));
    }
}

#[test]
fn attributes_that_need_another_setting_say_so() {
    let fixes = |attributes: &str, stickiness: &str| {
        let stacks = build(&format!(
            r#"
{{apiVersion: v1, kind: Service, metadata: {{name: web}}, spec: {{type: NodePort, ports: [{{port: 80}}, {{port: 81}}]}}}}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: web
  annotations:
    kubernetes.io/ingress.class: alb
    alb.ingress.kubernetes.io/load-balancer-attributes: {attributes}
    alb.ingress.kubernetes.io/target-group-attributes: stickiness.enabled=true
    alb.ingress.kubernetes.io/actions.split: >
      {{"type": "forward", "forwardConfig": {{{stickiness} "targetGroups": [
        {{"serviceName": "web", "servicePort": 80, "weight": 1}}, {{"serviceName": "web", "servicePort": 81, "weight": 1}}]}}}}
spec: {{defaultBackend: {{service: {{name: split, port: {{name: use-annotation}}}}}}}}
"#
        ));
        assert!(stacks[0].held.is_empty(), "{:?}", stacks[0].diagnostics);
        Vec::from_iter(stacks[0].diagnostics.iter().map(|one| one.fix.clone()))
    };
    let found = fixes("access_logs.s3.enabled=true", "");
    assert!(
        matches!(&found[..], [logs, sticky] if logs.contains("access_logs.s3.bucket") && sticky.contains("Stickiness")),
        "{found:?}"
    );
    let sticky = r#""targetGroupStickinessConfig": {"enabled": true, "durationSeconds": 60},"#;
    assert_eq!(fixes("access_logs.s3.enabled=true,access_logs.s3.bucket=logs", sticky), [""; 0]);
}
