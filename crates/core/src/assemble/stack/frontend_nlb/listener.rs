//! The frontend NLB's listeners, each with a target group that holds the ALB.

use std::collections::BTreeMap;

use lbc_aws_types::{Action, HealthCheck, IpFamily, Protocol, Tags, TargetGroupSpec, TargetType};

use super::{RESOURCE, stated_by};
use crate::assemble::contribution::{FrontendNlbSettings, Statement, TargetGroupRequest, TargetsRequest};
use crate::assemble::stack::agreement::{Current, Setting};
use crate::assemble::stack::target_groups::TargetGroups;
use crate::assemble::stack::{Attempt, Blocked, Participant, listener};
use crate::assemble::{HealthCheckDefaults, StatedHealthCheck, names};
use crate::limits;
use crate::model::{Balancer, Listener, TargetGroupRef, Targets};

struct NlbPort<'a, 't> {
    attempt: &'t Attempt<'a>,
    number: u16,
    voters: Vec<&'a Participant<'a>>,
}

pub(super) fn add(attempt: &Attempt, nlb: &mut Balancer, target_groups: &mut TargetGroups) {
    let mut by_port = BTreeMap::<u16, Vec<_>>::new();
    for &member in attempt.voters.iter().filter(|member| member.is_served()) {
        for number in member.consult(&stated_by(member).port_mapping).ok().into_iter().flat_map(BTreeMap::keys) {
            by_port.entry(*number).or_default().push(member);
        }
    }
    for (number, voters) in by_port {
        let port = NlbPort { attempt, number, voters };
        match port.build(&nlb.tags, target_groups) {
            Ok(listener) => nlb.listeners.extend(listener),
            Err(Blocked) => attempt.hold_up(&port.voters, &format!("the frontend NLB's listener on port {number}")),
        }
    }
}

impl NlbPort<'_, '_> {
    /// `None` if only held members have the port.
    fn build(&self, tags: &Tags, target_groups: &mut TargetGroups) -> Result<Option<Listener>, Blocked> {
        let number = self.number;
        let active = || self.voters.iter().filter(|member| member.is_active());
        let Some(first) = active().next() else { return Ok(None) };
        let resource = format!("{RESOURCE}-tg-TCP-{number}");
        target_groups.add(first, &resource, &self.target_group(tags)?).ok_or(Blocked)?;

        let owners = active().map(|member| member.object.clone()).collect();
        let mut listener = listener::bare(number, Protocol::Tcp, owners, tags.clone());
        listener.resource = format!("{RESOURCE}-ls-TCP-{number}");
        listener.default_owner = Some(first.object.clone());
        listener.spec.default_actions = Action::forward_to(TargetGroupRef::Own(resource)).into();
        Ok(Some(listener))
    }

    fn target_group(&self, tags: &Tags) -> Result<TargetGroupRequest<'static>, Blocked> {
        let alb_port = self.agree(|stated| stated.port_mapping.map(|mapping| mapping[&self.number]));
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
        spec.name =
            names::frontend_target_group(&self.attempt.settings.cluster_name, &self.attempt.membership.id, &spec);
        let targets = TargetsRequest::Fixed(Targets::OwnBalancer { port: alb_port?.unwrap_or(self.number) });
        // After those of the ALB, by port.
        let rank = usize::MAX - usize::from(u16::MAX - self.number);
        Ok(TargetGroupRequest { rank, ..TargetGroupRequest::new(spec, targets, tags.clone()) })
    }

    fn health_check(&self) -> Result<HealthCheck, Blocked> {
        let stated = StatedHealthCheck {
            port: self.agree(|stated| stated.check_port.clone())?.flatten(),
            protocol: self.agree(|stated| stated.check_protocol.clone())?,
            path: self.agree(|stated| stated.check_path.clone())?,
            success_codes: self.agree(|stated| stated.check_success_codes.clone())?,
            interval_seconds: self.agree(|stated| stated.check_interval_seconds.clone())?,
            timeout_seconds: self.agree(|stated| stated.check_timeout_seconds.clone())?,
            healthy_threshold: self.agree(|stated| stated.healthy_threshold.clone())?,
            unhealthy_threshold: self.agree(|stated| stated.unhealthy_threshold.clone())?,
        };
        let check = stated.complete(HealthCheckDefaults::HTTP, None);
        limits::HEALTH_CHECK_PATH.check_lengths(&check.path).map_err(|excess| {
            let asked = |member: &Participant| stated_by(member).check_path.stated() == check.path.as_ref();
            self.attempt.blame(excess.into(), |member| &stated_by(member).check_path.at.field, asked)
        })?;
        Ok(check)
    }

    /// A target group's live values are not at hand, so a disagreement holds the port's members.
    fn agree<T: Clone + PartialEq>(
        &self,
        read: impl Fn(&FrontendNlbSettings) -> Statement<T>,
    ) -> Result<Option<T>, Blocked> {
        let setting = Setting::new(Current::Missing, None).on_port(self.number);
        setting
            .agree_among(self.attempt, &self.voters, |member| read(stated_by(member)).map(|value| Some(value.clone())))
    }
}
