//! Routes, and their Gateways with what configures them. Each Gateway has the name of its class.

use super::*;
use crate::walk::world::{Backend, HTTPS, Login, Path};

const API: &str = "gateway.networking.k8s.io/v1";
const AWS_GROUP: &str = "gateway.k8s.aws";
const AWS_API: &str = "gateway.k8s.aws/v1";

pub fn class(kind: Kind) -> &'static str {
    if kind == Kind::HttpRoute { "alb" } else { "nlb" }
}

pub fn fixtures() -> Vec<Value> {
    let class = |name| manifest(API, "GatewayClass", name, json!({"controllerName": format!("{AWS_GROUP}/{name}")}));
    let login = |name, action| manifest(AWS_API, "ListenerRuleConfiguration", name, json!({"actions": [action]}));
    let oidc = |secret: &str| {
        let mut provider = oidc_provider();
        provider["secret"] = json!({"name": secret});
        json!({"type": "authenticate-oidc", "authenticateOIDCConfig": provider})
    };
    let pool = json!({"userPoolArn": USER_POOL, "userPoolClientId": "walk", "userPoolDomain": "walk"});
    vec![
        class("alb"),
        class("nlb"),
        login("cognito", json!({"type": "authenticate-cognito", "authenticateCognitoConfig": pool})),
        login("oidc", oidc("oidc")),
        login("missing-secret", oidc("missing")),
    ]
}

pub fn gateways(world: &World) -> Vec<Value> {
    let gateway_of = |kind| {
        let routes = world.objects.values().filter(move |object| object.name.kind() == kind);
        // The routes agree on all that is the Gateway's, and a flaw in it may be any one's.
        routes.max_by_key(|route| route.flaw.is_some())
    };
    let routes = [Kind::HttpRoute, Kind::TcpRoute].into_iter().filter_map(gateway_of);
    routes.flat_map(|route| [target_groups(route), balancer(route), gateway(route)]).collect()
}

fn gateway(route: &Object) -> Value {
    let name = class(route.name.kind());
    let listener = |port: &u16| {
        let protocol = match route.name.kind() {
            Kind::HttpRoute if *port == HTTPS => "HTTPS",
            Kind::HttpRoute => "HTTP",
            _ => "TCP",
        };
        json!({"name": format!("port-{port}"), "protocol": protocol, "port": port})
    };
    let spec = json!({
        "gatewayClassName": if route.flaw == Some(Flaw::MistypedClass) { "mistyped" } else { name },
        "infrastructure": {"parametersRef": {"group": AWS_GROUP, "kind": "LoadBalancerConfiguration", "name": name}},
        "listeners": route.ports.iter().map(listener).collect::<Value>(),
    });
    let mut gateway = manifest(API, "Gateway", name, spec);
    if let Some(borrowed) = borrowed_name(route) {
        gateway["metadata"]["annotations"] = json!({EXISTING_LOAD_BALANCER: borrowed});
    }
    gateway
}

fn balancer(route: &Object) -> Value {
    let name = class(route.name.kind());
    let mut spec = json!({"scheme": scheme(route), "defaultTargetGroupConfiguration": {"name": name}});
    match security_group(route) {
        Some(group) => {
            spec["securityGroups"] = json!([group]);
            spec["manageBackendSecurityGroupRules"] = true.into();
        }
        None => spec["sourceRanges"] = json!(route.shared.sources.ranges()),
    }
    if route.name.kind() == Kind::TcpRoute && route.flaw == Some(Flaw::InvalidValue) {
        spec["sourceRanges"] = json!(["10.0.0.0/33"]);
    }
    if let Some(name) = balancer_name(route) {
        spec["loadBalancerName"] = name.into();
    }
    if route.name.kind() == Kind::HttpRoute {
        spec["listenerConfigurations"] = json!([https(route)]);
        if route.tuned {
            spec["loadBalancerAttributes"] = json!([{"key": "idle_timeout.timeout_seconds", "value": "120"}]);
        }
    }
    manifest(AWS_API, "LoadBalancerConfiguration", name, spec)
}

fn https(route: &Object) -> Value {
    let certificates = certificates(route);
    let mutual_tls = match route.demands_client_certificate() {
        true => json!({"mode": "verify", "trustStore": crate::support::cloud::TRUST_STORE}),
        false => json!({"mode": "off"}),
    };
    let mut listener = json!({
        "protocolPort": format!("HTTPS:{HTTPS}"),
        "defaultCertificate": certificates[0],
        "certificates": certificates[1..],
        "mutualAuthentication": mutual_tls,
    });
    if let Some(policy) = tls_policy(route) {
        listener["sslPolicy"] = policy.into();
    }
    listener
}

fn target_groups(route: &Object) -> Value {
    let attributes = target_group_attributes(route).into_iter().map(|(key, value)| json!({"key": key, "value": value}));
    let defaults = json!({"targetType": target_type(route), "targetGroupAttributes": attributes.collect::<Value>()});
    manifest(AWS_API, "TargetGroupConfiguration", class(route.name.kind()), json!({"defaultConfiguration": defaults}))
}

pub fn route(object: &Object) -> Value {
    let mut spec = json!({"parentRefs": [{"name": class(object.name.kind())}]});
    if object.name.kind() == Kind::TcpRoute {
        spec["rules"] = json!([{"backendRefs": backends(object.name, object.paths[&Path::Top])}]);
        return manifest(API, "TCPRoute", object.name.word(), spec);
    }
    let rule = |matches: Value, backend| json!({"matches": [matches], "filters": filters(object), "backendRefs": backends(object.name, backend)});
    let prefix = |path: &Path| json!({"path": {"type": "PathPrefix", "value": path.of(object.name)}});
    let mut rules: Vec<Value> = object.paths.iter().map(|(path, backend)| rule(prefix(path), *backend)).collect();
    if object.flaw == Some(Flaw::RefusedRule) {
        let headers = json!([{"name": "x-team", "value": TOO_MANY_WILDCARDS}]);
        rules.push(rule(json!({"path": {"type": "Exact", "value": "/refused"}, "headers": headers}), Backend::Blue));
    }
    spec["rules"] = rules.into();
    spec["hostnames"] = object.host.iter().map(|host| host.name()).collect();
    manifest(API, "HTTPRoute", object.name.word(), spec)
}

fn filters(object: &Object) -> Vec<Value> {
    let login = match object.login {
        _ if object.flaw == Some(Flaw::MissingSecret) => Some("missing-secret"),
        Some(Login::Cognito) => Some("cognito"),
        Some(Login::Oidc) => Some("oidc"),
        None => None,
    };
    let login = login.map(|name| json!({"group": AWS_GROUP, "kind": "ListenerRuleConfiguration", "name": name}));
    let login = login.map(|reference| json!({"type": "ExtensionRef", "extensionRef": reference}));
    let unsupported = (object.flaw == Some(Flaw::InvalidValue)).then(|| json!({"type": "RequestMirror"}));
    login.into_iter().chain(unsupported).collect()
}

fn backends(owner: Name, backend: Backend) -> Value {
    let reference = |service: &str| json!({"name": service, "port": port(owner)});
    match backend {
        Backend::Split => backend.pods().iter().copied().map(reference).collect(),
        _ => json!([reference(&format!("{backend:?}").to_lowercase())]),
    }
}
