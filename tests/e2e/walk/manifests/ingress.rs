//! An Ingress.

use super::*;
use crate::walk::world::{Backend, Certificates, HTTPS, Login, Path};

pub fn manifest(object: &Object) -> Value {
    let mut annotations = annotations(object);
    let mut spec = json!({"ingressClassName": "alb"});
    let mut paths = Vec::new();
    for (path, backend) in &object.paths {
        let backend = self::backend(object.name, *backend, &mut annotations);
        match path {
            Path::DefaultBackend => spec["defaultBackend"] = backend,
            _ => paths.push(json!({"path": path.of(object.name), "pathType": "Prefix", "backend": backend})),
        }
    }
    if object.flaw == Some(Flaw::RefusedRule) {
        let header = json!({"httpHeaderName": "x-team", "values": [TOO_MANY_WILDCARDS]});
        annotations.set("conditions.refused", json!([{"field": "http-header", "httpHeaderConfig": header}]));
        annotations.set("actions.refused", forward(object.name, &["blue"]));
        paths.push(json!({"path": "/refused", "pathType": "Exact", "backend": action("refused")}));
    }
    if !paths.is_empty() {
        spec["rules"] = json!([{"http": {"paths": paths}}]);
        if let Some(host) = object.host {
            spec["rules"][0]["host"] = host.name().into();
        }
    }
    if object.has_https() && discovers_certificates(object) {
        spec["tls"] = json!([{"hosts": [Host::Www.name(), Host::Shop.name()]}]);
    }
    if object.flaw == Some(Flaw::MistypedClass) {
        spec.as_object_mut().unwrap().remove("ingressClassName");
        annotations.map.insert("kubernetes.io/ingress.class".into(), "ALB".into());
    }
    let mut ingress = super::manifest("networking.k8s.io/v1", "Ingress", object.name.word(), spec);
    ingress["metadata"]["annotations"] = annotations.map.into();
    ingress
}

fn discovers_certificates(object: &Object) -> bool {
    object.certificates == Certificates::Discovered && !certificates(object).contains(&MISSING_CERTIFICATE)
}

fn annotations(object: &Object) -> Annotations {
    let mut annotations = Annotations::under("alb.ingress.kubernetes.io/");
    annotations.set_common(object);
    annotations.set("target-type", target_type(object));
    annotations.set_some("group.name", object.group.map(|group| format!("{group:?}").to_lowercase()));
    annotations.set_some("load-balancer-name", balancer_name(object));
    if security_group(object).is_none() {
        annotations.set("inbound-cidrs", object.shared.sources.ranges().join(","));
    }
    let port = |port: &u16| if *port == HTTPS { json!({"HTTPS": port}) } else { json!({"HTTP": port}) };
    annotations.set("listen-ports", object.ports.iter().map(port).collect::<Value>());
    if object.has_https() {
        set_tls(object, &mut annotations);
    }
    set_login(object, &mut annotations);
    if object.packs {
        annotations.map.insert("aws-lbc/pack".into(), "true".into());
    }
    match object.flaw {
        Some(Flaw::InvalidValue) => annotations.set("healthcheck-interval-seconds", "often"),
        Some(Flaw::InvalidGroupName) => annotations.set("group.name", "Not a name"),
        _ => {}
    }
    annotations
}

fn set_tls(object: &Object, annotations: &mut Annotations) {
    annotations.set_some("certificate-arn", (!discovers_certificates(object)).then(|| certificates(object).join(",")));
    annotations.set_some("ssl-policy", tls_policy(object));
    annotations.set_some("ssl-redirect", object.shared.ssl_redirect.then_some(HTTPS));
    let mutual_tls = match object.shared.mutual_tls {
        true => json!({"port": HTTPS, "mode": "verify", "trustStore": crate::support::cloud::TRUST_STORE}),
        false => json!({"port": HTTPS, "mode": "off"}),
    };
    annotations.set("mutual-authentication", json!([mutual_tls]));
}

fn set_login(object: &Object, annotations: &mut Annotations) {
    let lacks_secret = object.flaw == Some(Flaw::MissingSecret);
    if lacks_secret || object.login == Some(Login::Oidc) {
        let mut provider = oidc_provider();
        provider["secretName"] = if lacks_secret { "missing" } else { "oidc" }.into();
        annotations.set("auth-type", "oidc");
        annotations.set("auth-idp-oidc", provider);
    } else if object.login == Some(Login::Cognito) {
        let pool = json!({"userPoolARN": USER_POOL, "userPoolClientID": "walk", "userPoolDomain": "walk"});
        annotations.set("auth-type", "cognito");
        annotations.set("auth-idp-cognito", pool);
    } else {
        annotations.set("auth-type", "none");
    }
}

fn backend(owner: Name, backend: Backend, annotations: &mut Annotations) -> Value {
    if backend == Backend::Split {
        annotations.set("actions.split", forward(owner, backend.pods()));
        return action("split");
    }
    json!({"service": {"name": format!("{backend:?}").to_lowercase(), "port": {"number": port(owner)}}})
}

fn action(name: &str) -> Value {
    json!({"service": {"name": name, "port": {"name": "use-annotation"}}})
}

fn forward(owner: Name, services: &[&str]) -> Value {
    let group = |service| json!({"serviceName": service, "servicePort": port(owner), "weight": 50});
    json!({"type": "forward", "forwardConfig": {"targetGroups": services.iter().map(group).collect::<Value>()}})
}
