//! The names of AWS resources. They are upstream's to the byte, so that either controller would create the same.

use std::fmt::Display;

use k8s_openapi::apimachinery::pkg::util::intstr::IntOrString;
use lbc_aws_types::{BalancerKind, Scheme, TargetGroupSpec};
use sha2::{Digest, Sha256};

use super::Fault;
use crate::api::port_text;
use crate::cluster::Meta;
use crate::diagnostic::ObjectRef;
use crate::limits;
use crate::model::StackId;

pub fn ingress_balancer(cluster: &str, id: &StackId, scheme: Scheme) -> String {
    name(&stack_stem(id), &[&cluster, &id.scope, &scheme])
}

/// For a further load balancer of a group that states its name. It leaves room for the ending of a frontend NLB.
pub fn numbered_balancer(stated: &str, shard: u8) -> String {
    let ending = format!("-{shard}");
    let start: String = stated.chars().take(limits::NAME.most - ending.len() - "-nlb".len() - 1).collect();
    start + &ending
}

pub fn ingress_security_group(cluster: &str, id: &StackId) -> String {
    name(&stack_stem(id), &[&cluster, &id.scope])
}

/// `port` is the backend's port as the Ingress writes it.
pub fn ingress_target_group(
    cluster: &str,
    id: &StackId,
    ingress: &Meta,
    service: &Meta,
    port: &IntOrString,
    spec: &TargetGroupSpec,
) -> String {
    let origin = format!("{}{}{}{}", id.scope, ingress.namespace, ingress.name, service.uid);
    name(&stem(&service.namespace, &service.name), &[&cluster, &origin, &port_text(port), &spec.port, &shape(spec)])
}

pub fn frontend_balancer(alb_name: &str) -> String {
    format!("{}-nlb", alb_name.chars().take(limits::NAME.most - "-nlb".len()).collect::<String>())
}

pub fn frontend_target_group(cluster: &str, id: &StackId, spec: &TargetGroupSpec) -> String {
    let check = &spec.health_check;
    let check_port = check.port.map_or("traffic-port".into(), |port| port.to_string());
    name(&stack_stem(id), &[&cluster, &id.scope, &spec.port, &shape(spec), &check_port, &check.protocol])
}

/// Of a Service or a Gateway.
pub fn object_balancer(cluster: &str, owner: &Meta, scheme: Scheme) -> String {
    name(&stem(&owner.namespace, &owner.name), &[&cluster, &owner.uid, &scheme])
}

/// Of a Service or a Gateway.
pub fn object_security_group(cluster: &str, owner: &Meta) -> String {
    name(&stem(&owner.namespace, &owner.name), &[&cluster, &owner.name, &owner.namespace, &owner.uid])
}

/// An Ingress group may have the same name.
pub fn service_group_balancer(cluster: &str, id: &StackId, scheme: Scheme) -> String {
    name(&stack_stem(id), &[&cluster, &id.finalizer(), &scheme])
}

pub fn service_group_security_group(cluster: &str, id: &StackId) -> String {
    name(&stack_stem(id), &[&cluster, &id.finalizer()])
}

/// While its Service joins or leaves the group, the other stack has a target group with the `usual` name.
pub fn service_group_target_group(usual: &str, id: &StackId) -> String {
    borrowed_target_group(usual, &id.finalizer())
}

/// `borrower` is the Service whose `actions` annotation names `backend` as an extra one.
pub fn service_target_group(
    cluster: &str,
    borrower: Option<&Meta>,
    backend: &Meta,
    service_port: u16,
    spec: &TargetGroupSpec,
) -> String {
    let uids = format!("{}{}", borrower.map_or("", |meta| &meta.uid), backend.uid);
    let check = format!("{}{}", spec.health_check.protocol, spec.health_check.interval_seconds);
    name(&stem(&backend.namespace, &backend.name), &[&cluster, &uids, &spec.port, &service_port, &shape(spec), &check])
}

/// `port` is the one that traffic arrives at, which may be a name.
pub fn gateway_target_group(
    cluster: &str,
    gateway: &Meta,
    route: &ObjectRef,
    backend: &Meta,
    port: &IntOrString,
    spec: &TargetGroupSpec,
) -> String {
    let origin = format!("{}{}{}{}{}", gateway.namespace, gateway.name, route.namespace, route.name, route.kind);
    let inputs: [&dyn Display; _] =
        [&cluster, &origin, &backend.namespace, &backend.name, &port_text(port), &shape(spec)];
    name(&stem(&route.namespace, &route.name), &inputs)
}

/// For a Gateway that changes to this kind of load balancer, while the old one still has the `usual` name.
pub fn gateway_successor(gateway: &Meta, usual: &str, kind: BalancerKind) -> String {
    name(&stem(&gateway.namespace, &gateway.name), &[&usual, &kind])
}

/// While its object moves to or from a borrowed load balancer, the other stack has a group with the `usual` name.
pub fn borrowed_target_group(usual: &str, balancer: &str) -> String {
    let stem = usual.strip_prefix("k8s-").and_then(|rest| rest.rsplit_once('-')).map_or("", |(stem, _)| stem);
    name(stem, &[&usual, &balancer])
}

pub fn shared_security_group(cluster: &str) -> String {
    name(&format!("traffic-{}", letters_and_digits(cluster, 232)), &[&cluster])
}

pub fn check_balancer_name(name: &str) -> Result<(), Fault> {
    if name.starts_with("internal-") {
        let message = format!("AWS refuses a load balancer name that starts with \"internal-\", as {name:?} does");
        return Err(Fault::invalid(message, "start the name with another word"));
    }
    check_target_group_name(name)
}

pub fn check_target_group_name(name: &str) -> Result<(), Fault> {
    limits::NAME.check_length(name)?;
    let allowed = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-');
    if allowed && !name.is_empty() && name.trim_matches('-') == name {
        return Ok(());
    }
    let fix = "use letters, digits and hyphens, with no hyphen at either end";
    Err(Fault::invalid(format!("{name:?} is not a valid name in AWS"), fix))
}

fn name(stem: &str, inputs: &[&dyn Display]) -> String {
    let digest = Sha256::digest(inputs.iter().map(ToString::to_string).collect::<String>());
    format!("k8s-{stem}-{}", hex::encode(&digest[..5]))
}

/// What cannot be changed in a target group, and so needs a new name.
fn shape(spec: &TargetGroupSpec) -> String {
    let version = spec.protocol_version.map(|version| version.to_string()).unwrap_or_default();
    let control_port = spec.control_port.map(|port| port.to_string()).unwrap_or_default();
    format!("{}{}{version}{control_port}", spec.target_type, spec.protocol)
}

fn stem(namespace: &str, name: &str) -> String {
    format!("{}-{}", letters_and_digits(namespace, 8), letters_and_digits(name, 8))
}

fn stack_stem(id: &StackId) -> String {
    id.owner().map_or_else(|| letters_and_digits(id.name(), 17), |(namespace, name)| stem(namespace, name))
}

fn letters_and_digits(text: &str, limit: usize) -> String {
    text.chars().filter(char::is_ascii_alphanumeric).take(limit).collect()
}

#[cfg(test)]
mod tests {
    use lbc_aws_types::{HealthCheck, IpFamily, Protocol, ProtocolVersion, TargetType};

    use super::*;
    use crate::diagnostic::Kind;
    use crate::model::StackKind;

    const CLUSTER: &str = "try-eks";
    const PUBLIC: Scheme = Scheme::InternetFacing;
    const FIRST_UID: &str = "11111111-2222-3333-4444-555555555555";
    const SECOND_UID: &str = "aaaaaaaa-bbbb-cccc-dddd-eeeeeeeeeeee";

    fn meta(name: &str, uid: &str) -> Meta {
        Meta { namespace: "try".into(), name: name.into(), uid: uid.into(), ..Meta::default() }
    }

    fn spec(target_type: TargetType, protocol: Protocol, port: u16) -> TargetGroupSpec {
        TargetGroupSpec {
            name: String::new(),
            target_type,
            protocol,
            port,
            protocol_version: protocol.is_http().then_some(ProtocolVersion::Http1),
            ip_family: IpFamily::Ipv4,
            control_port: None,
            health_check: HealthCheck {
                protocol: if target_type == TargetType::Alb { Protocol::Http } else { protocol },
                port: None,
                path: None,
                matcher: None,
                interval_seconds: 10,
                timeout_seconds: None,
                healthy_threshold: 2,
                unhealthy_threshold: 2,
            },
        }
    }

    #[test]
    fn ingress_names_are_upstreams() {
        let alone = StackId::of_object(StackKind::Ingress, "try", "web");
        let group = StackId::of_group("shared.team-a");
        assert_eq!(ingress_balancer(CLUSTER, &alone, PUBLIC), "k8s-try-web-df5f0fa257");
        assert_eq!(ingress_balancer(CLUSTER, &group, PUBLIC), "k8s-sharedteama-d205c4e4ab");
        assert_eq!(ingress_security_group(CLUSTER, &alone), "k8s-try-web-dd9bdbc93e");
        assert_eq!(ingress_security_group(CLUSTER, &group), "k8s-sharedteama-dc5ac8af68");

        let of = |id, port, spec| {
            ingress_target_group(CLUSTER, id, &meta("web", ""), &meta("web-svc", FIRST_UID), &port, &spec)
        };
        assert_eq!(
            of(&alone, IntOrString::Int(80), spec(TargetType::Ip, Protocol::Http, 8080)),
            "k8s-try-websvc-b54326075d"
        );
        let named = IntOrString::String("http".into());
        let nodes = spec(TargetType::Instance, Protocol::Http, 30080);
        assert_eq!(of(&group, named, nodes), "k8s-try-websvc-6bf3fbbb68");

        assert_eq!(frontend_balancer("k8s-try-web-df5f0fa257"), "k8s-try-web-df5f0fa257-nlb");
        assert_eq!(frontend_balancer(&"a".repeat(32)).len(), 32);
        assert_eq!(
            frontend_target_group(CLUSTER, &alone, &spec(TargetType::Alb, Protocol::Tcp, 80)),
            "k8s-try-web-9bd292f046"
        );
    }

    #[test]
    fn service_names_are_upstreams() {
        let service = meta("web-svc", FIRST_UID);
        let tcp = spec(TargetType::Ip, Protocol::Tcp, 8080);
        assert_eq!(object_balancer(CLUSTER, &service, PUBLIC), "k8s-try-websvc-ceefc99879");
        assert_eq!(object_security_group(CLUSTER, &service), "k8s-try-websvc-205dd1920a");
        assert_eq!(service_target_group(CLUSTER, None, &service, 80, &tcp), "k8s-try-websvc-152c946a32");
        let canary = meta("canary", SECOND_UID);
        assert_eq!(service_target_group(CLUSTER, Some(&service), &canary, 80, &tcp), "k8s-try-canary-70b150d8b7");
        assert_eq!(shared_security_group(CLUSTER), "k8s-traffic-tryeks-a35bc0505e");
    }

    #[test]
    fn gateway_names_are_upstreams() {
        let gateway = meta("gw", SECOND_UID);
        assert_eq!(object_balancer(CLUSTER, &gateway, PUBLIC), "k8s-try-gw-53791fa7d8");
        assert_eq!(object_security_group(CLUSTER, &gateway), "k8s-try-gw-d095206e02");
        let of = |kind, spec: TargetGroupSpec| {
            let route = ObjectRef { kind, namespace: "try".into(), name: "route".into(), uid: String::new() };
            gateway_target_group(
                CLUSTER,
                &gateway,
                &route,
                &meta("web-svc", ""),
                &IntOrString::Int(spec.port.into()),
                &spec,
            )
        };
        assert_eq!(of(Kind::HttpRoute, spec(TargetType::Ip, Protocol::Http, 8080)), "k8s-try-route-794fd64981");
        assert_eq!(of(Kind::TcpRoute, spec(TargetType::Instance, Protocol::Tcp, 30080)), "k8s-try-route-ce392007bf");
    }

    #[test]
    fn a_name_that_aws_would_refuse_is_refused_first() {
        for bad in ["", "-a", "a-", "a_b", "é", "internal-api", &"a".repeat(33)] {
            assert!(check_balancer_name(bad).is_err(), "{bad:?}");
        }
        assert_eq!(check_balancer_name(&"a".repeat(32)), Ok(()));
        assert_eq!(check_target_group_name("internal-api"), Ok(()));
    }
}
