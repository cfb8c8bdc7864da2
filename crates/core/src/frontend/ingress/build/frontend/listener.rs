//! The frontend NLB's listeners, each with a target group that holds the ALB.

use std::collections::BTreeMap;

use lbc_aws_types::{Action, HealthCheck, IpFamily, Matcher, Protocol, TargetGroupSpec, TargetType};

use super::RESOURCE;
use crate::annotations::{CheckPort, Fault, Key, Pairs, Reading, alb, quote};
use crate::assemble::{bare_listener, names};
use crate::diagnostic::Code;
use crate::frontend::ingress::build::agree::{Current, Setting};
use crate::frontend::ingress::build::{Group, Waits};
use crate::frontend::ingress::member::Member;
use crate::model::{Balancer, Listener, TargetGroup, TargetGroupRef, Targets};

/// One port of the NLB.
struct Port<'a, 'g> {
    group: &'g Group<'a>,
    number: u16,
    /// With the ALB's port that each wants it to lead to.
    targets: Vec<(&'a Member<'a>, u16)>,
}

pub fn add(group: &Group, nlb: &mut Balancer, target_groups: &mut Vec<TargetGroup>) {
    let mut by_port = BTreeMap::<_, Vec<_>>::new();
    for member in group.members.iter().filter(|member| member.is_active() || member.was_deployed()) {
        for (number, target) in port_mapping(member) {
            by_port.entry(number).or_default().push((*member, target));
        }
    }
    for (number, targets) in by_port {
        let port = Port { group, number, targets };
        let members = port.members();
        match port.build(nlb) {
            Ok(Some((listener, target_group))) => {
                nlb.listeners.push(listener);
                target_groups.push(target_group);
            }
            Ok(None) => {}
            Err(Waits) => group.hold_up(&members, &format!("the frontend NLB's listener on port {number}")),
        }
    }
}

/// From the NLB's ports to those of the ALB that the member listens on.
fn port_mapping(member: &Member) -> BTreeMap<u16, u16> {
    let reader = &member.reader;
    let key = alb::FRONTEND_NLB_LISTENER_PORT_MAPPING;
    let port = |text: &String| {
        let port = text.parse().ok().filter(|port| *port != 0);
        port.ok_or_else(|| Fault::new(format!("{} is not a port", quote(text)), "write pairs such as 80=8080"))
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

impl<'a> Port<'a, '_> {
    fn members(&self) -> Vec<&'a Member<'a>> {
        self.targets.iter().map(|(member, _)| *member).collect()
    }

    /// `None` if only held members have the port.
    fn build(&self, nlb: &Balancer) -> Result<Option<(Listener, TargetGroup)>, Waits> {
        let owners: Vec<_> = self
            .members()
            .into_iter()
            .filter(|member| member.is_active())
            .map(|member| member.object().clone())
            .collect();
        let Some(owner) = owners.first().cloned() else { return Ok(None) };
        let targets: BTreeMap<_, _> = self.targets.iter().map(|(member, target)| (member.object(), *target)).collect();
        let target = self.settle(alb::FRONTEND_NLB_LISTENER_PORT_MAPPING, self.number, |member| {
            targets.get(member.object()).copied().into()
        });
        let mut spec = TargetGroupSpec {
            name: String::new(),
            target_type: TargetType::Alb,
            protocol: Protocol::Tcp,
            port: self.number,
            protocol_version: None,
            ip_family: IpFamily::Ipv4,
            control_port: None,
            health_check: self.health_check()?,
        };
        spec.name = names::frontend_target_group(&self.group.settings.cluster_name, &self.group.membership.id, &spec);
        let target_group = TargetGroup {
            resource: format!("{RESOURCE}-tg-TCP-{}", self.number),
            owner: owner.clone(),
            spec,
            named_by_user: false,
            attributes: Pairs::new(),
            tags: nlb.tags.clone(),
            targets: Targets::OwnBalancer { port: target? },
        };
        let mut listener = Listener {
            resource: format!("{RESOURCE}-ls-TCP-{}", self.number),
            default_owner: Some(owner),
            ..bare_listener(self.number, Protocol::Tcp, owners, nlb.tags.clone())
        };
        listener.spec.default_actions = Action::forward_to(TargetGroupRef::Own(target_group.resource.clone())).into();
        Ok(Some((listener, target_group)))
    }

    fn health_check(&self) -> Result<HealthCheck, Waits> {
        let key = alb::FRONTEND_NLB_HEALTHCHECK_PORT;
        let number = |port| match port {
            CheckPort::Traffic => Ok(None),
            CheckPort::Number(number) => Ok(Some(number)),
            CheckPort::Name(name) => {
                Err(Fault::new(format!("{} is not a port of the ALB", quote(&name)), "write a number or traffic-port"))
            }
        };
        Ok(HealthCheck {
            port: self.settle(key, None, |member| member.reader.refine(key, "", member.reader.get(key), number))?,
            protocol: self.annotated(alb::FRONTEND_NLB_HEALTHCHECK_PROTOCOL, Protocol::Http)?,
            path: Some(self.annotated(alb::FRONTEND_NLB_HEALTHCHECK_PATH, "/".into())?),
            matcher: Some(Matcher::Http(self.annotated(alb::FRONTEND_NLB_HEALTHCHECK_SUCCESS_CODES, "200".into())?)),
            interval_seconds: self.annotated(alb::FRONTEND_NLB_HEALTHCHECK_INTERVAL_SECONDS, 15)?,
            timeout_seconds: Some(self.annotated(alb::FRONTEND_NLB_HEALTHCHECK_TIMEOUT_SECONDS, 5)?),
            healthy_threshold: self.annotated(alb::FRONTEND_NLB_HEALTHCHECK_HEALTHY_THRESHOLD_COUNT, 2)?,
            unhealthy_threshold: self.annotated(alb::FRONTEND_NLB_HEALTHCHECK_UNHEALTHY_THRESHOLD_COUNT, 2)?,
        })
    }

    fn annotated<T: Clone + PartialEq>(&self, key: Key<T>, default: T) -> Result<T, Waits> {
        self.settle(key, default, |member| member.reader.get(key))
    }

    /// A target group's live values are not at hand, so a disagreement holds the port's members.
    fn settle<K, T: Clone + PartialEq>(
        &self,
        key: Key<K>,
        default: T,
        read: impl Fn(&Member) -> Reading<T>,
    ) -> Result<T, Waits> {
        self.group.agree(&self.members(), Setting::new(key, Current::Missing, default).on_port(self.number), read)
    }
}
