//! What an Ingress states of the NLB in front of its ALB. These annotations count only while that is switched on.

use std::collections::BTreeMap;

use super::{if_needed, stated};
use crate::annotations::{CheckPort, Key, Pairs, Reader, Reading, ValueError, alb, quote};
use crate::assemble::contribution::{FrontendNlbSettings, Statement};
use crate::cluster::Ingress;
use crate::diagnostic::Code;
use crate::frontend::ingress::parse::ParsedIngress;

pub(super) fn settings(member: &ParsedIngress) -> FrontendNlbSettings {
    let ingress = member.ingress;
    let list =
        |key: Key<Vec<String>>| if_needed(ingress, key, |reader| reader.get(key).filter(|items| !items.is_empty()));
    FrontendNlbSettings {
        enabled: stated(ingress, alb::ENABLE_FRONTEND_NLB, &member.balancer.frontend_nlb),
        status_only: member.balancer.frontend_nlb_status_only,
        scheme: plain(ingress, alb::FRONTEND_NLB_SCHEME),
        subnets: list(alb::FRONTEND_NLB_SUBNETS),
        elastic_ips: list(alb::FRONTEND_NLB_EIP_ALLOCATIONS),
        security_groups: list(alb::FRONTEND_NLB_SECURITY_GROUPS),
        attributes: plain(ingress, alb::FRONTEND_NLB_ATTRIBUTES),
        tags: plain(ingress, alb::FRONTEND_NLB_TAGS),
        port_mapping: if_needed(ingress, alb::FRONTEND_NLB_LISTENER_PORT_MAPPING, |reader| {
            Reading::Stated(port_mapping(member, reader))
        }),
        check_port: if_needed(ingress, alb::FRONTEND_NLB_HEALTHCHECK_PORT, check_port),
        check_protocol: plain(ingress, alb::FRONTEND_NLB_HEALTHCHECK_PROTOCOL),
        check_path: plain(ingress, alb::FRONTEND_NLB_HEALTHCHECK_PATH),
        check_success_codes: plain(ingress, alb::FRONTEND_NLB_HEALTHCHECK_SUCCESS_CODES),
        check_interval_seconds: plain(ingress, alb::FRONTEND_NLB_HEALTHCHECK_INTERVAL_SECONDS),
        check_timeout_seconds: plain(ingress, alb::FRONTEND_NLB_HEALTHCHECK_TIMEOUT_SECONDS),
        healthy_threshold: plain(ingress, alb::FRONTEND_NLB_HEALTHCHECK_HEALTHY_THRESHOLD_COUNT),
        unhealthy_threshold: plain(ingress, alb::FRONTEND_NLB_HEALTHCHECK_UNHEALTHY_THRESHOLD_COUNT),
    }
}

fn plain<T>(ingress: &Ingress, key: Key<T>) -> Statement<T> {
    if_needed(ingress, key, |reader| reader.get(key))
}

fn port_mapping(member: &ParsedIngress, reader: &Reader) -> BTreeMap<u16, u16> {
    let key = alb::FRONTEND_NLB_LISTENER_PORT_MAPPING;
    let port = |text: &String| {
        let port = text.parse().ok().filter(|port| *port != 0);
        port.ok_or_else(|| ValueError::new(format!("{} is not a port", quote(text)), "write pairs such as 80=8080"))
    };
    let convert = |pairs: Pairs| pairs.iter().map(|(from, to)| Ok((port(from)?, port(to)?))).collect();
    let mut mapping: BTreeMap<u16, u16> = reader.refine(key, "", reader.get(key), convert).or_default();
    let Some(ports) = &member.listeners.ports else { return BTreeMap::new() };
    if mapping.is_empty() {
        return ports.keys().map(|port| (*port, *port)).collect();
    }
    for (from, to) in mapping.extract_if(.., |_, to| !ports.contains_key(to)) {
        let message = format!("the Ingress does not listen on port {to}, so the pair {from}={to} has no effect");
        reader.report(Code::NoEffect, key, message, "map to a port of listen-ports");
    }
    mapping
}

fn check_port(reader: &Reader) -> Reading<Option<u16>> {
    let key = alb::FRONTEND_NLB_HEALTHCHECK_PORT;
    reader.refine(key, "", reader.get(key), |port| match port {
        CheckPort::Traffic => Ok(None),
        CheckPort::Number(number) => Ok(Some(number)),
        CheckPort::Name(name) => {
            Err(ValueError::new(format!("{} is not a port of the ALB", quote(&name)), "write a number or traffic-port"))
        }
    })
}
