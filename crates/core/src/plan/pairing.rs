//! Which live load balancer or target group stands for which desired one.

use std::collections::BTreeMap;

use lbc_aws_types::{Actions, TargetGroupSpec};

use super::planner::Planner;
use super::{AttributeHolder, ObservedBalancer, Read};
use crate::diagnostic::Code;
use crate::model::{Balancer, TargetGroup, TargetGroupRef};

const CONSENT: &str = "the end of deletion protection";

#[derive(Default)]
pub(super) struct Pairing<'a> {
    /// By resource tag.
    pub balancers: BTreeMap<&'a str, &'a ObservedBalancer>,
    pub target_groups: BTreeMap<&'a str, &'a lbc_aws_types::TargetGroup>,
    /// Load balancers that nothing asks for any more.
    pub outgoing: Vec<&'a ObservedBalancer>,
}

impl<'a> Planner<'a> {
    pub(super) fn pair(&mut self) {
        let stack = self.stack;
        let observed = self.observed;
        for wanted in &stack.balancers {
            let candidates =
                observed.balancers.iter().filter(|live| observed.role_of(&stack.id, live) == wanted.resource);
            let fits = |live: &&ObservedBalancer| {
                (live.balancer.spec.kind, live.balancer.spec.scheme) == (wanted.spec.kind, wanted.spec.scheme)
            };
            // Of two that fit, keep the one that clients know.
            let real = candidates.clone().filter(|live| !live.is_trial());
            let fitting = real.clone().filter(fits).min_by_key(|live| !self.is_published(live));
            let paired = fitting.or_else(|| real.clone().find(|live| self.is_irreplaceable(live, wanted)));
            let trial = || candidates.filter(fits).find(|live| live.is_trial() && self.needs_trial(wanted));
            let paired = paired.or_else(trial);
            self.pairs.balancers.extend(paired.map(|live| (wanted.resource.as_str(), live)));
        }
        for live in observed
            .balancers
            .iter()
            .filter(|live| self.context.published.contains(&live.balancer.dns_name.to_lowercase()))
        {
            self.memory.reinstate(&live.balancer.arn);
        }
        let paired = |live: &ObservedBalancer| self.pairs.balancers.values().any(|one| std::ptr::eq(*one, live));
        let outgoing = observed.balancers.iter().filter(|live| !paired(live));
        self.pairs.outgoing = outgoing.filter(|_| !stack.balancers.is_empty() || stack.members.is_empty()).collect();
        // Protection may be switched on again for the successor while its predecessor waits for DNS.
        for live in &observed.balancers {
            let successor = self.pairs.balancers.get(observed.role_of(&stack.id, live));
            let is_replaced = successor.is_some_and(|new| !std::ptr::eq(*new, live));
            let consents = if stack.balancers.is_empty() {
                self.memory.was_stated(&live.balancer.arn, CONSENT)
            } else {
                is_replaced && self.may_unprotect(live)
            };
            self.memory.set_stated(&live.balancer.arn, CONSENT, consents);
        }
        for wanted in &stack.target_groups {
            let paired = self.group_for(wanted);
            self.pairs.target_groups.extend(paired.map(|live| (wanted.resource.as_str(), live)));
        }
    }

    pub(super) fn is_published(&self, live: &ObservedBalancer) -> bool {
        self.context.published.contains(&live.balancer.dns_name.to_lowercase())
    }

    /// `None` while it is unknown.
    pub(super) fn is_protected(&mut self, live: &ObservedBalancer) -> Option<bool> {
        let arn = &live.balancer.arn;
        let attributes = self.observed.details.attributes.get(arn);
        let attributes = self.known(attributes, || Read::Attributes(AttributeHolder::Balancer, arn.clone()))?;
        Some(attributes.get(Balancer::DELETION_PROTECTION).is_some_and(|value| value.eq_ignore_ascii_case("true")))
    }

    /// Whether a manifest says, or said when it was replaced, that this load balancer is not to be protected.
    pub(super) fn may_unprotect(&self, live: &ObservedBalancer) -> bool {
        let role = self.observed.role_of(&self.stack.id, live);
        let wanted = self.stack.balancers.iter().find(|wanted| wanted.resource == role);
        let stated = wanted.and_then(|wanted| wanted.attributes.get(Balancer::DELETION_PROTECTION));
        self.context.unprotect
            || self.memory.was_stated(&live.balancer.arn, CONSENT)
            || stated.is_some_and(|value| value.eq_ignore_ascii_case("false"))
    }

    /// Whether a load balancer of the wrong scheme has to stay as it is.
    fn is_irreplaceable(&mut self, live: &ObservedBalancer, wanted: &Balancer) -> bool {
        let spec = &live.balancer.spec;
        let change = format!("making load balancer {} {} means replacing it", spec.name, wanted.spec.scheme);
        if self.holds_anyone_who_stays() {
            let message = format!("{change}, and a new one would lack the routes of the members that are held");
            self.note(Code::NotApplied, &[], message, "mend or delete the held members; their events say how");
            return true;
        }
        let protected = self.is_protected(live);
        if protected == Some(true) && !self.may_unprotect(live) {
            let fix = "set the attribute deletion_protection.enabled=false, or restore the scheme";
            self.note(Code::DeletionProtected, &[], format!("{change}, but it has deletion protection"), fix);
            return true;
        }
        protected.is_none()
    }

    /// A member that is on its way to another stack needs no place on a new load balancer.
    pub(super) fn holds_anyone_who_stays(&self) -> bool {
        let stack = self.stack;
        stack.members.iter().any(|member| stack.is_held(member) && !self.context.leaving.contains(member))
    }

    /// The outgoing load balancer that has the name which this one needs. Any name will do for one that the user has not chosen.
    pub(super) fn namesake(&self, wanted: &Balancer) -> Option<&'a ObservedBalancer> {
        let mut outgoing = self.pairs.outgoing.iter().copied();
        outgoing.find(|live| wanted.named_by_user && live.balancer.spec.name.eq_ignore_ascii_case(&wanted.spec.name))
    }

    fn group_for(&self, wanted: &TargetGroup) -> Option<&'a lbc_aws_types::TargetGroup> {
        let stack = self.stack;
        let observed = self.observed;
        // A target group serves one load balancer, so a successor that runs beside its predecessor needs new ones.
        let is_succeeded =
            |old: &ObservedBalancer| stack.balancers.iter().any(|new| new.resource == observed.role_of(&stack.id, old));
        let taken =
            |arn| !wanted.named_by_user && self.pairs.outgoing.iter().any(|old| old.uses(arn) && is_succeeded(old));
        let candidates = observed.target_groups.iter().filter(|live| {
            observed.resource_of(&stack.id, &live.arn) == Some(&wanted.resource)
                && self.can_become(&live.spec, &wanted.spec)
                && !taken(&live.arn)
        });
        let candidates: Vec<_> = candidates.collect();
        match candidates[..] {
            [only] => Some(only),
            _ => candidates.into_iter().min_by_key(|live| (!self.is_in_use(&live.arn), &live.arn)),
        }
    }

    pub(super) fn is_in_use(&self, group_arn: &str) -> bool {
        self.observed.balancers.iter().any(|live| live.uses(group_arn))
    }

    fn can_become(&self, live: &TargetGroupSpec, wanted: &TargetGroupSpec) -> bool {
        let found = &live.health_check;
        let check = &wanted.health_check;
        let check_fits = self.plan_settings.edit_network_health_checks
            || wanted.protocol.is_http()
            || ((found.protocol, found.interval_seconds) == (check.protocol, check.interval_seconds)
                && (check.matcher.is_none() || check.matcher == found.matcher)
                && (check.timeout_seconds.is_none() || check.timeout_seconds == found.timeout_seconds));
        (live.target_type, live.protocol, live.control_port)
            == (wanted.target_type, wanted.protocol, wanted.control_port)
            && (wanted.protocol_version.is_none() || wanted.protocol_version == live.protocol_version)
            && check_fits
    }

    /// `None` until all its target groups exist.
    pub(super) fn resolve(&self, actions: &Actions<TargetGroupRef>) -> Option<Actions> {
        actions.rename_target_groups(|group| match group {
            TargetGroupRef::Own(resource) => {
                self.pairs.target_groups.get(resource.as_str()).map(|live| live.arn.clone())
            }
            TargetGroupRef::Arn(arn) => Some(arn.clone()),
        })
    }
}
