//! A world as Kubernetes manifests. Every restriction is stated, also where it is off, since one that merely leaves a
//! manifest stays in force.

pub mod crowd;
mod gateway;
mod ingress;
mod service;

use serde_json::Map;

use super::world::{Flaw, Host, Kind, Name, Object, Sources, World};
use crate::support::cloud::{SHOP_CERTIFICATE, WILDCARD_CERTIFICATE};
use crate::support::{Value, json};

/// The name of a stranger's load balancer.
pub const TAKEN_NAME: &str = "taken";
const EXISTING_LOAD_BALANCER: &str = "aws-lbc/existing-load-balancer";
const MISSING_CERTIFICATE: &str =
    "arn:aws:acm:eu-central-1:123456789012:certificate/00000000-0000-4000-8000-00000000dead";
const USER_POOL: &str = "arn:aws:cognito-idp:eu-central-1:123456789012:userpool/eu-central-1_walk";
/// AWS takes six wildcards in a rule at most.
const TOO_MANY_WILDCARDS: &str = "*a*b*c*d*e*f*";

/// In an order in which they can be applied.
pub fn of(world: &World) -> Vec<Value> {
    let mut manifests = gateway::gateways(world);
    manifests.extend(world.objects.values().map(|object| match object.name.kind() {
        Kind::Ingress => ingress::manifest(object),
        Kind::Service => service::manifest(object),
        Kind::HttpRoute | Kind::TcpRoute => gateway::route(object),
    }));
    manifests.extend(crowd::manifests(world));
    manifests
}

/// What no step changes: the pods, their Services, and what logins and Gateways refer to.
pub fn fixtures() -> Vec<Value> {
    let pod = |name: &str, works: bool| {
        let mut pod = manifest("v1", "Pod", name, json!({"containers": [{"name": "app", "image": "app"}]}));
        pod["metadata"]["labels"] = json!({"app": name, "works": works.to_string()});
        pod["metadata"]["annotations"] = json!({"sandbox/healthy": works.to_string()});
        pod
    };
    let service = |app: &str, first_port: u16| {
        let ports = Name::ALL
            .map(|name| json!({"name": name.word(), "port": port(name), "targetPort": first_port + name.digit()}));
        manifest("v1", "Service", app, json!({"type": "NodePort", "selector": {"app": app}, "ports": ports}))
    };
    let credentials = json!({"clientID": "walk", "clientSecret": "secret"});
    let mut fixtures = vec![
        json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "oidc"}, "stringData": credentials}),
        pod("blue", true),
        pod("green", true),
        pod("sick", false),
        service("blue", 8000),
        service("green", 9000),
        service("sick", 7000),
        service("empty", 6000),
    ];
    fixtures.extend(gateway::fixtures());
    fixtures
}

/// `kind/name`.
pub fn reference(manifest: &Value) -> String {
    format!("{}/{}", manifest["kind"].as_str().unwrap(), manifest["metadata"]["name"].as_str().unwrap())
}

/// The object whose status has the address.
pub fn addressee(name: Name) -> String {
    match name.kind() {
        Kind::Ingress => format!("Ingress/{}", name.word()),
        Kind::Service => format!("Service/{}", name.word()),
        kind => format!("Gateway/{}", gateway::class(kind)),
    }
}

/// The `Name` tag of the user's security group that admits these sources.
pub fn security_group_name(sources: Sources) -> String {
    format!("{sources:?}").to_lowercase()
}

fn manifest(api_version: &str, kind: &str, name: &str, spec: Value) -> Value {
    json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": name}, "spec": spec})
}

/// The port of the backends' Services that this object uses.
fn port(name: Name) -> u16 {
    100 + name.digit()
}

fn scheme(object: &Object) -> &'static str {
    if object.shared.internal { "internal" } else { "internet-facing" }
}

fn target_type(object: &Object) -> &'static str {
    if object.instance_targets { "instance" } else { "ip" }
}

fn security_group(object: &Object) -> Option<String> {
    match object.flaw {
        Some(Flaw::MissingSecurityGroup) => Some("no-such-group".into()),
        _ => object.shared.own_security_group.then(|| security_group_name(object.shared.sources)),
    }
}

fn certificates(object: &Object) -> Vec<&'static str> {
    let arn = |host: &Host| if *host == Host::Www { WILDCARD_CERTIFICATE } else { SHOP_CERTIFICATE };
    let mut arns: Vec<&str> = object.certificates.hosts().iter().map(arn).collect();
    match object.flaw {
        Some(Flaw::MistypedCertificate) => arns[0] = MISSING_CERTIFICATE,
        Some(Flaw::MistypedSecondCertificate) => arns.insert(1, MISSING_CERTIFICATE),
        _ => {}
    }
    arns
}

fn tls_policy(object: &Object) -> Option<&'static str> {
    (object.flaw == Some(Flaw::RefusedTlsPolicy)).then_some("NoSuchPolicy")
}

fn balancer_name(object: &Object) -> Option<&'static str> {
    (object.flaw == Some(Flaw::TakenName)).then_some(TAKEN_NAME)
}

fn borrowed_name(object: &Object) -> Option<String> {
    object.borrowed.map(|borrowed| borrowed.name(object.name.kind().speaks_http()))
}

fn target_group_attributes(object: &Object) -> Vec<(&'static str, String)> {
    let delay = match object.flaw {
        Some(Flaw::RefusedAttribute) => Some("99999"),
        _ => object.tuned.then_some("30"),
    };
    let delay = delay.map(|seconds| ("deregistration_delay.timeout_seconds", seconds.to_owned()));
    let client_ip = object.preserve_client_ip.map(|on| ("preserve_client_ip.enabled", on.to_string()));
    delay.into_iter().chain(client_ip).collect()
}

fn oidc_provider() -> Value {
    json!({
        "issuer": "https://login.example.com",
        "authorizationEndpoint": "https://login.example.com/authorize",
        "tokenEndpoint": "https://login.example.com/token",
        "userInfoEndpoint": "https://login.example.com/user",
    })
}

/// Annotations under one prefix.
struct Annotations {
    prefix: &'static str,
    map: Map<String, Value>,
}

impl Annotations {
    fn under(prefix: &'static str) -> Self {
        Self { prefix, map: Map::new() }
    }

    fn set(&mut self, key: &str, value: impl ToString) {
        self.map.insert(format!("{}{key}", self.prefix), value.to_string().into());
    }

    fn set_some(&mut self, key: &str, value: Option<impl ToString>) {
        if let Some(value) = value {
            self.set(key, value);
        }
    }

    /// Those that an Ingress and a Service spell alike.
    fn set_common(&mut self, object: &Object) {
        self.map.extend(borrowed_name(object).map(|name| (EXISTING_LOAD_BALANCER.into(), name.into())));
        self.set("scheme", scheme(object));
        if let Some(group) = security_group(object) {
            self.set("security-groups", group);
            self.set("manage-backend-security-group-rules", true);
        }
        let pairs = target_group_attributes(object).into_iter().map(|(key, value)| format!("{key}={value}"));
        let pairs: Vec<String> = pairs.collect();
        self.set_some("target-group-attributes", (!pairs.is_empty()).then(|| pairs.join(",")));
    }
}
