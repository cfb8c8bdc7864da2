//! Adds the agent of the ALB target optimizer to a pod.

use std::net::SocketAddr;

use lbc_core::api::ALBTargetControlConfig;
use lbc_core::diagnostic::Kind;
use serde_json::{Value, json};

use super::{drain, metadata};
use crate::runtime::Context;
use crate::webhook::review::{AdmissionResult, AdmissionReview, append, denial, items, text};

const PREFIX: &str = "elbv2.k8s.aws/alb-target-control-agent-";
const CONTAINER: &str = "alb-target-control-agent";
const CONFIG: &str = "aws-load-balancer-controller-alb-target-control-agent-config";

/// What an annotation must hold, and a test for it.
type ValueCheck = (&'static str, fn(&str) -> bool);

const ANY: ValueCheck = ("", |_| true);
const ADDRESS: ValueCheck = ("an IP address and a port, such as 0.0.0.0:80", |text| text.parse::<SocketAddr>().is_ok());
const CONCURRENCY: ValueCheck =
    ("a number from 0 to 1000", |text| text.parse::<u16>().is_ok_and(|number| number <= 1000));
const PROTOCOL: ValueCheck = ("HTTP1, HTTP2 or GRPC", |text| ["HTTP1", "HTTP2", "GRPC"].contains(&text));
const LOG_LEVEL: ValueCheck = ("debug, info or error", |text| ["debug", "info", "error"].contains(&text));

/// The field of the ALBTargetControlConfig, the annotation that overrides it, and the agent's variable.
const SETTINGS: [(&str, &str, ValueCheck, Option<&str>); 10] = [
    ("image", "image", ANY, None),
    ("dataAddress", "data-address", ADDRESS, Some("TARGET_CONTROL_DATA_ADDRESS")),
    ("controlAddress", "control-address", ADDRESS, Some("TARGET_CONTROL_CONTROL_ADDRESS")),
    ("destinationAddress", "destination-address", ADDRESS, Some("TARGET_CONTROL_DESTINATION_ADDRESS")),
    ("maxConcurrency", "max-concurrency", CONCURRENCY, Some("TARGET_CONTROL_MAX_CONCURRENCY")),
    ("tlsCertPath", "tls-cert-path", ANY, Some("TARGET_CONTROL_TLS_CERT_PATH")),
    ("tlsKeyPath", "tls-key-path", ANY, Some("TARGET_CONTROL_TLS_KEY_PATH")),
    ("tlsSecurityPolicy", "tls-security-policy", ANY, Some("TARGET_CONTROL_TLS_SECURITY_POLICY")),
    ("protocolVersion", "protocol-version", PROTOCOL, Some("TARGET_CONTROL_PROTOCOL_VERSION")),
    ("rustLog", "rust-log", LOG_LEVEL, Some("RUST_LOG")),
];

pub async fn add_agent(context: &Context, review: &mut AdmissionReview) -> AdmissionResult {
    let wanted = match metadata(review, "labels").get(&format!("{PREFIX}inject")) {
        Some("true") => true,
        Some("false") => false,
        _ => {
            super::namespace(context, &review.namespace).await.labels.get(&format!("{PREFIX}injection"))
                == Some("enabled")
        }
    };
    let present = items(&review.object["spec"]["containers"]).iter().any(|container| container["name"] == CONTAINER);
    if !wanted || present || review.is_update() {
        return Ok(());
    }
    // Read live: upstream's role may get these, but not list or watch them.
    for namespace in [&review.namespace.clone(), &context.namespace] {
        match context.objects.get::<ALBTargetControlConfig>(Kind::TargetControlConfig, namespace, CONFIG).await {
            Ok(Some(config)) => {
                inject(json!(config.spec), review)?;
                delay_like_the_others(context, review).await;
                return Ok(());
            }
            Ok(None) => {}
            Err(error) => review.warn(format!("cannot read the ALBTargetControlConfig {namespace}/{CONFIG}: {error}")),
        }
    }
    review.warn(format!(
        "no target control agent was added. Fix: create the ALBTargetControlConfig {CONFIG} in this namespace or in {}",
        context.namespace
    ));
    Ok(())
}

/// All traffic passes the agent, and under upstream's chart the webhook for gates is not called a second time.
async fn delay_like_the_others(context: &Context, review: &mut AdmissionReview) {
    if context.settings.enable_pod_readiness_gate_inject && drain::applies(review) {
        let namespace = super::namespace(context, &review.namespace).await;
        drain::add_delay(&namespace.annotations, review);
    }
}

pub fn inject(mut config: Value, review: &mut AdmissionReview) -> AdmissionResult {
    let annotations = metadata(review, "annotations");
    let mut variables = Vec::new();
    for (field, annotation, (form, is_valid), variable) in SETTINGS {
        if let Some(value) = annotations.get(&format!("{PREFIX}{annotation}")) {
            if !is_valid(value) {
                return Err(denial("injectAgent", format!("annotation {PREFIX}{annotation}: {value:?} is not {form}")));
            }
            json_patch::merge(&mut config, &json!({field: value}));
        }
        let value = config[field].as_i64().map_or_else(|| text(&config[field]).to_owned(), |number| number.to_string());
        variables.extend(variable.filter(|_| !value.is_empty()).map(|name| json!({"name": name, "value": value})));
    }
    for (resource, bound) in [("cpu", "request"), ("cpu", "limit"), ("memory", "request"), ("memory", "limit")] {
        let key = format!("{PREFIX}{resource}-{bound}");
        match annotations.get(&key) {
            Some(value) if is_quantity(value) => {
                json_patch::merge(&mut config, &json!({"resources": {format!("{bound}s"): {resource: value}}}));
            }
            Some(value) => review
                .warn(format!("annotation {key}: {value:?} has no effect. Fix: write a quantity such as 100m or 64Mi")),
            None => {}
        }
    }
    let port = |name: &str| {
        let number =
            text(&config[format!("{name}Address")]).rsplit(':').next().and_then(|port| port.parse::<u16>().ok());
        json!({"name": name, "containerPort": number, "protocol": "TCP"})
    };
    let container = json!({
        "name": CONTAINER, "image": config["image"], "env": variables,
        "ports": [port("data"), port("control")], "resources": config["resources"],
    });
    review.merge(json!({"metadata": {"annotations": {format!("{PREFIX}injected"): "true"}}}));
    if let Some(spec) = review.object.get_mut("spec") {
        append(spec, "containers", container);
    }
    Ok(())
}

fn is_quantity(text: &str) -> bool {
    const SUFFIXES: [&str; 15] = ["Ki", "Mi", "Gi", "Ti", "Pi", "Ei", "n", "u", "m", "k", "M", "G", "T", "P", "E"];
    let decimal = |number: &str| number.parse::<f64>().is_ok_and(f64::is_finite);
    match SUFFIXES.iter().find_map(|suffix| text.strip_suffix(suffix)) {
        Some(number) => decimal(number) && !number.contains(['e', 'E']),
        None => decimal(text),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn injected(annotations: &[(&str, &str)]) -> (AdmissionResult, AdmissionReview) {
        let config = json!({
            "image": "agent:1", "dataAddress": "0.0.0.0:80", "controlAddress": "0.0.0.0:3000",
            "destinationAddress": "127.0.0.1:8080", "maxConcurrency": 1, "resources": {"requests": {"cpu": "10m", "memory": "8Mi"}},
        });
        let mut review = AdmissionReview::of(json!({"spec": {"containers": [{"name": "app"}]}}), Value::Null);
        for (key, value) in annotations {
            review.merge(json!({"metadata": {"annotations": {format!("{PREFIX}{key}"): value}}}));
        }
        (inject(config, &mut review), review)
    }

    #[test]
    fn annotations_override_the_configuration() {
        let overrides = [
            ("image", "agent:2"),
            ("data-address", "[::]:81"),
            ("rust-log", "debug"),
            ("cpu-request", "0.5"),
            ("memory-limit", "lots"),
        ];
        let (admission, review) = injected(&overrides);
        assert_eq!(admission, Ok(()));
        let expected = json!({
            "name": CONTAINER, "image": "agent:2",
            "env": [
                {"name": "TARGET_CONTROL_DATA_ADDRESS", "value": "[::]:81"},
                {"name": "TARGET_CONTROL_CONTROL_ADDRESS", "value": "0.0.0.0:3000"},
                {"name": "TARGET_CONTROL_DESTINATION_ADDRESS", "value": "127.0.0.1:8080"},
                {"name": "TARGET_CONTROL_MAX_CONCURRENCY", "value": "1"},
                {"name": "RUST_LOG", "value": "debug"},
            ],
            "ports": [{"name": "data", "containerPort": 81, "protocol": "TCP"}, {"name": "control", "containerPort": 3000, "protocol": "TCP"}],
            "resources": {"requests": {"cpu": "0.5", "memory": "8Mi"}},
        });
        assert_eq!(review.object["spec"]["containers"][1], expected);
        assert_eq!(review.object["metadata"]["annotations"][format!("{PREFIX}injected")], "true");
        assert!(review.warnings[0].contains(r#"memory-limit: "lots" has no effect"#));
    }

    #[test]
    fn a_value_that_the_agent_cannot_take_is_refused() {
        for (key, value) in [
            ("max-concurrency", "1001"),
            ("control-address", "localhost:1"),
            ("protocol-version", "HTTP3"),
            ("rust-log", "warn"),
        ] {
            assert!(injected(&[(key, value)]).0.unwrap_err().message.contains(&format!("{key}: {value:?} is not")));
        }
    }
}
