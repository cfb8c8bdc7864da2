//! Which live load balancer or target group stands for which desired one.

use std::collections::{BTreeMap, BTreeSet};

use lbc_aws_types::TargetGroupSpec;

use super::balancer::trial;
use super::draft::Draft;
use super::round::Round;
use super::target_group::sharing::{self, SharedGroup};
use super::{AttributeHolder, Memory, ObservedBalancer, Read};
use crate::diagnostic::{Code, ObjectRef};
use crate::model::{Balancer, TargetGroup, TargetGroupRef};

const CONSENT: &str = "the end of deletion protection";

#[derive(Default)]
pub(super) struct Pairing<'a> {
    /// By resource tag.
    pub balancers: BTreeMap<&'a str, &'a ObservedBalancer>,
    pub target_groups: BTreeMap<&'a str, &'a lbc_aws_types::TargetGroup>,
    /// Load balancers that nothing asks for any more.
    pub outgoing: Vec<&'a ObservedBalancer>,
    /// For each wanted target group that is shared, the resource tag of the one that is planned for all.
    leaders: BTreeMap<&'a str, &'a str>,
    /// The members of each of those.
    sharers: BTreeMap<&'a str, Vec<ObjectRef>>,
}

impl<'a> Pairing<'a> {
    /// Whether another wanted group is planned in its place.
    pub fn is_led(&self, wanted: &TargetGroup) -> bool {
        self.leaders.get(&*wanted.resource).is_some_and(|leader| *leader != wanted.resource)
    }

    pub fn owners_of<'s>(&'s self, wanted: &'s TargetGroup) -> &'s [ObjectRef] {
        self.sharers.get(&*wanted.resource).map_or(std::slice::from_ref(&wanted.owner), Vec::as_slice)
    }

    /// What is the same for all references to one group of AWS's: its ARN, or a resource tag until it exists.
    pub fn identity<'s>(&self, group: &'s TargetGroupRef) -> &'s str
    where
        'a: 's,
    {
        match group {
            TargetGroupRef::Arn(arn) => arn,
            TargetGroupRef::Own(resource) => match self.target_groups.get(resource.as_str()) {
                Some(live) => &live.arn,
                None => self.leaders.get(resource.as_str()).copied().unwrap_or(resource),
            },
        }
    }

    fn share(&mut self, group: &SharedGroup<'a>) {
        let leader = group.wanted[0].resource.as_str();
        for wanted in &group.wanted {
            self.leaders.insert(&wanted.resource, leader);
            self.target_groups.extend(group.live.map(|live| (wanted.resource.as_str(), live)));
        }
        let members: BTreeSet<&ObjectRef> = group.wanted.iter().map(|wanted| &wanted.owner).collect();
        self.sharers.insert(leader, members.into_iter().cloned().collect());
    }
}

pub(super) fn pair<'a>(round: &Round<'a>, draft: &mut Draft<'_>) -> Pairing<'a> {
    let mut pairs = Pairing::default();
    let stack = round.stack;
    let observed = round.observed;
    for wanted in &stack.balancers {
        let candidates = observed.balancers.iter().filter(|live| observed.role_of(&stack.id, live) == wanted.resource);
        let fits = |live: &&ObservedBalancer| {
            (live.balancer.spec.kind, live.balancer.spec.scheme) == (wanted.spec.kind, wanted.spec.scheme)
        };
        // Of two that fit, keep the one that was adopted, or else the one that clients know.
        let real = candidates.clone().filter(|live| !live.is_trial());
        let fitting = real
            .clone()
            .filter(fits)
            .min_by_key(|live| (!draft.memory.is_adopted(&live.balancer.arn), !round.is_published(live)));
        let paired = fitting.or_else(|| real.clone().find(|live| is_irreplaceable(round, draft, live, wanted)));
        // Just after a restart, what another stack holds is not known yet.
        let may_be_needed = trial::is_needed(round, wanted) || !round.context.arriving.is_empty();
        let trial = || candidates.filter(fits).find(|live| live.is_trial() && may_be_needed);
        let paired = paired.or_else(trial);
        pairs.balancers.extend(paired.map(|live| (wanted.resource.as_str(), live)));
    }
    for live in observed.balancers.iter().filter(|live| round.is_published(live)) {
        draft.memory.reinstate(&live.balancer.arn);
    }
    observed.balancers.iter().for_each(|live| draft.memory.note_unrecorded_past(live));
    pairs.balancers.values().for_each(|live| draft.memory.note_balancer(live));
    let paired = |live: &ObservedBalancer| pairs.balancers.values().any(|one| std::ptr::eq(*one, live));
    let outgoing = observed.balancers.iter().filter(|live| !paired(live) && !live.is_borrowed);
    pairs.outgoing = outgoing.filter(|_| !stack.balancers.is_empty() || stack.members.is_empty()).collect();
    // Protection may be switched on again for the successor while its predecessor waits for DNS.
    for live in &observed.balancers {
        let successor = pairs.balancers.get(observed.role_of(&stack.id, live));
        let is_replaced = successor.is_some_and(|new| !std::ptr::eq(*new, live));
        let consents = if stack.balancers.is_empty() {
            draft.memory.was_stated(&live.balancer.arn, CONSENT)
        } else {
            is_replaced && may_unprotect(round, &draft.memory, live)
        };
        draft.memory.set_stated(&live.balancer.arn, CONSENT, consents);
        // While all members are held, nothing is paired, and the record stands.
        if successor.is_some() {
            draft.memory.set_successor(&live.balancer.arn, is_replaced);
        }
    }
    let mut by_resource = BTreeMap::<&str, Vec<&lbc_aws_types::TargetGroup>>::new();
    for live in &observed.target_groups {
        if let Some(resource) = observed.resource_of(&stack.id, &live.arn) {
            by_resource.entry(resource).or_default().push(live);
        }
    }
    let choose = |wanted: &TargetGroup, candidates: &[_]| target_group_for(round, wanted, candidates, &pairs.outgoing);
    let shared = sharing::pair(round, &draft.memory, &by_resource, choose);
    shared.iter().for_each(|group| pairs.share(group));
    let taken: BTreeSet<&String> = shared.iter().filter_map(|group| Some(&group.live?.arn)).collect();
    for wanted in stack.target_groups.iter().filter(|wanted| !pairs.leaders.contains_key(&*wanted.resource)) {
        let Some(candidates) = by_resource.get_mut(wanted.resource.as_str()) else { continue };
        candidates.retain(|live| !taken.contains(&live.arn) && sharing::may_keep(round, &draft.memory, wanted, live));
        let paired = target_group_for(round, wanted, candidates, &pairs.outgoing);
        pairs.target_groups.extend(paired.map(|live| (wanted.resource.as_str(), live)));
    }
    pairs
}

/// `None` while it is unknown.
pub(super) fn is_protected(round: &Round<'_>, draft: &mut Draft<'_>, live: &ObservedBalancer) -> Option<bool> {
    let read = || Read::Attributes(AttributeHolder::Balancer, live.balancer.arn.clone());
    draft.known(round.observed.has_deletion_protection(live), read)
}

/// Whether a manifest says, or said when it was replaced, that this load balancer is not to be protected.
pub(super) fn may_unprotect(round: &Round<'_>, memory: &Memory, live: &ObservedBalancer) -> bool {
    let role = round.observed.role_of(&round.stack.id, live);
    let wanted = round.stack.balancers.iter().find(|wanted| wanted.resource == role);
    let stated = wanted.and_then(|wanted| wanted.attributes.get(Balancer::DELETION_PROTECTION));
    round.context.unprotect
        || memory.was_stated(&live.balancer.arn, CONSENT)
        || stated.is_some_and(|value| value.eq_ignore_ascii_case("false"))
}

/// Whether a load balancer of the wrong scheme has to stay as it is.
fn is_irreplaceable(round: &Round<'_>, draft: &mut Draft<'_>, live: &ObservedBalancer, wanted: &Balancer) -> bool {
    let spec = &live.balancer.spec;
    let change = format!("making load balancer {} {} means replacing it", spec.name, wanted.spec.scheme);
    if holds_anyone_who_stays(round) {
        let message = format!("{change}, and a new one would lack the routes of the objects that are held");
        draft.note(Code::NotApplied, &[], message, "correct or delete the held objects; their events say how");
        return true;
    }
    let protected = is_protected(round, draft, live);
    if protected == Some(true) && !may_unprotect(round, &draft.memory, live) {
        let fix = "set the attribute deletion_protection.enabled=false, or restore the scheme";
        draft.note(Code::DeletionProtected, &[], format!("{change}, but it has deletion protection"), fix);
        return true;
    }
    protected.is_none()
}

/// A member that is on its way to another stack needs no place on a new load balancer.
pub(super) fn holds_anyone_who_stays(round: &Round<'_>) -> bool {
    let stack = round.stack;
    stack.members.iter().any(|member| stack.is_held(member) && !round.context.leaving.contains(member))
}

/// The outgoing load balancer that has the name which this one needs. Any name will do for one that the user has not chosen.
pub(super) fn namesake<'a>(round: &Round<'a>, wanted: &Balancer) -> Option<&'a ObservedBalancer> {
    let mut outgoing = round.pairs.outgoing.iter().copied();
    outgoing.find(|live| wanted.named_by_user && live.balancer.spec.name.eq_ignore_ascii_case(&wanted.spec.name))
}

/// `candidates` have the wanted one's resource tag, or are shared under its key.
fn target_group_for<'a>(
    round: &Round<'a>,
    wanted: &TargetGroup,
    candidates: &[&'a lbc_aws_types::TargetGroup],
    outgoing: &[&ObservedBalancer],
) -> Option<&'a lbc_aws_types::TargetGroup> {
    let stack = round.stack;
    let observed = round.observed;
    // A target group serves one load balancer, so a successor that runs beside its predecessor needs new ones.
    let is_succeeded =
        |old: &ObservedBalancer| stack.balancers.iter().any(|new| new.resource == observed.role_of(&stack.id, old));
    let taken = |arn| !wanted.named_by_user && outgoing.iter().any(|old| old.uses(arn) && is_succeeded(old));
    let usable =
        |live: &&'a lbc_aws_types::TargetGroup| can_become(round, &live.spec, &wanted.spec) && !taken(&live.arn);
    let candidates: Vec<_> = candidates.iter().copied().filter(usable).collect();
    // A member that has left a shared group does not go back to it.
    let is_shared = |arn| sharing::share_key_of(observed, arn).is_some();
    match candidates[..] {
        [only] => Some(only),
        _ => candidates.into_iter().min_by_key(|live| (!round.is_in_use(&live.arn), is_shared(&live.arn), &live.arn)),
    }
}

fn can_become(round: &Round<'_>, live: &TargetGroupSpec, wanted: &TargetGroupSpec) -> bool {
    let found = &live.health_check;
    let check = &wanted.health_check;
    let check_fits = round.plan_settings.edit_network_health_checks
        || wanted.protocol.is_http()
        || ((found.protocol, found.interval_seconds) == (check.protocol, check.interval_seconds)
            && (check.matcher.is_none() || check.matcher == found.matcher)
            && (check.timeout_seconds.is_none() || check.timeout_seconds == found.timeout_seconds));
    (live.target_type, live.protocol, live.control_port) == (wanted.target_type, wanted.protocol, wanted.control_port)
        && (wanted.protocol_version.is_none() || wanted.protocol_version == live.protocol_version)
        && check_fits
}
