//! What each member has of a load balancer's quotas, and what it asks for.

use std::collections::{BTreeMap, BTreeSet};

use lbc_aws_types::{Actions, Condition, Quota};

use crate::assemble::offline;
use crate::diagnostic::ObjectRef;
use crate::model::{Balancer, TargetGroupRef};
use crate::plan::canonical::canonical_conditions;
use crate::plan::listener::handover::is_temporary;
use crate::plan::packing::{self, RulePlace, whole_arn};
use crate::plan::round::Round;
use crate::plan::state::memory::member_key;
use crate::plan::{Memory, Observed, ObservedBalancer, ObservedListener};

/// One thing that counts towards a quota. Several members can use the same target group, certificate
/// or packed rule.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Item<'a> {
    /// By ARN.
    LiveRule(&'a str),
    /// By port and place.
    WantedRule(u16, usize),
    /// By ARN, or by resource tag until it exists.
    TargetGroup(&'a str),
    /// By port and ARN.
    Certificate(u16, &'a str),
}

impl Item<'_> {
    pub fn quota(self) -> Quota {
        match self {
            Self::LiveRule(_) | Self::WantedRule(..) => Quota::Rules,
            Self::TargetGroup(_) => Quota::TargetGroups,
            Self::Certificate(..) => Quota::Certificates,
        }
    }
}

pub(super) type Items<'a> = BTreeSet<Item<'a>>;

#[derive(Default)]
pub(super) struct MemberUsage<'a> {
    pub has: Items<'a>,
    pub wants: Items<'a>,
}

/// The use of one load balancer.
#[derive(Default)]
pub(super) struct Usage<'a> {
    /// Of the members that are not held, as the memory names them.
    pub members: BTreeMap<String, MemberUsage<'a>>,
    /// What stays whoever is admitted: the held members' and somebody else's.
    pub staying: Items<'a>,
}

/// How much of a quota a load balancer uses, as far as that has been read.
pub(super) fn count(quota: Quota, live: &ObservedBalancer, observed: &Observed) -> usize {
    match quota {
        Quota::Rules => live.rule_count(),
        Quota::TargetGroups => live.all_actions().flat_map(Actions::target_groups).collect::<BTreeSet<_>>().len(),
        Quota::Certificates => {
            let listed = live.listeners.iter().filter_map(|one| observed.details.certificates.get(&one.listener.arn));
            listed.map(Vec::len).sum()
        }
    }
}

impl<'a> Usage<'a> {
    pub fn of(round: &Round<'a>, memory: &Memory, wanted: &'a Balancer, live: Option<&'a ObservedBalancer>) -> Self {
        let mut usage = Self::default();
        let active = round.stack.members.iter().filter(|member| !round.stack.is_held(member));
        usage.members.extend(active.map(|member| (member_key(member), MemberUsage::default())));
        usage.add_wanted(round, memory, wanted, live);
        for listener in live.iter().flat_map(|live| &live.listeners) {
            usage.add_live_routes(round, memory, wanted, listener);
            usage.add_live_certificates(round, memory, wanted, listener);
        }
        usage
    }

    fn member(&mut self, member: &ObjectRef) -> Option<&mut MemberUsage<'a>> {
        self.members.get_mut(&member_key(member))
    }

    fn add_wanted(
        &mut self,
        round: &Round<'a>,
        memory: &Memory,
        wanted: &'a Balancer,
        live: Option<&'a ObservedBalancer>,
    ) {
        let item = |group: &'a TargetGroupRef| Item::TargetGroup(round.pairs.identity(group));
        let mut spare = round.progress.quotas.spare_rules(live);
        for listener in &wanted.listeners {
            let port = listener.spec.port;
            let found = live.and_then(|live| live.listener(port));
            for (rule, place) in
                listener.rules.iter().zip(packing::places_of(round, memory, listener, found, &mut spare))
            {
                let Some(member) = self.member(&rule.owner) else { continue };
                member.wants.extend(place.map(|place| match place {
                    RulePlace::Live(arn) => Item::LiveRule(arn),
                    RulePlace::New(number) => Item::WantedRule(port, number),
                }));
                member.wants.extend(rule.spec.actions.target_groups().map(item));
            }
            if let Some(member) = listener.default_owner.as_ref().and_then(|owner| self.member(owner)) {
                member.wants.extend(listener.spec.default_actions.target_groups().map(item));
            }
            // In the real account, one certificate may cover all those hosts.
            for certificate in listener.certificates.iter().filter(|one| !offline::is_discovered_certificate(&one.arn))
            {
                let Some(member) = self.member(&certificate.owner) else { continue };
                member.wants.insert(Item::Certificate(port, &certificate.arn));
            }
        }
    }

    fn add_live_routes(&mut self, round: &Round<'a>, memory: &Memory, wanted: &Balancer, live: &'a ObservedListener) {
        let listener = wanted.listeners.iter().find(|one| one.spec.port == live.listener.spec.port);
        let groups = |actions: &'a Actions| actions.target_groups().map(|arn| Item::TargetGroup(arn));
        // After a takeover nothing is on record, and a rule is taken for that of the member that asks for its like.
        let mut by_conditions: BTreeMap<Vec<Condition>, &ObjectRef> = BTreeMap::new();
        if live.rules.iter().any(|rule| memory.owners(&rule.arn).is_none()) {
            let rules = listener.iter().flat_map(|listener| listener.rules.iter().rev());
            by_conditions.extend(rules.map(|rule| (canonical_conditions(&rule.spec.conditions), &rule.owner)));
        }
        for rule in &live.rules {
            // What this run has made goes again if its member is held.
            if is_temporary(&rule.spec) || round.failures.rollback.is_new(&rule.arn) {
                continue;
            }
            let items = groups(&rule.spec.actions).chain([Item::LiveRule(whole_arn(&rule.arn))]).collect();
            let asking = || by_conditions.get(&canonical_conditions(&rule.spec.conditions)).copied();
            self.add_live(round, items, memory.owners(&rule.arn), asking);
        }
        for rule in &live.foreign_rules {
            self.staying.extend(groups(&rule.spec.actions).chain([Item::LiveRule(&rule.arn)]));
        }
        let items: Items = groups(&live.listener.spec.default_actions).collect();
        if round.stack.id.is_borrowed() {
            return self.staying.extend(items);
        }
        self.add_live(round, items, memory.default_owner(&live.listener.arn), || listener?.default_owner.as_ref());
    }

    fn add_live_certificates(
        &mut self,
        round: &Round<'a>,
        memory: &Memory,
        wanted: &'a Balancer,
        live: &'a ObservedListener,
    ) {
        let arn = &live.listener.arn;
        let port = live.listener.spec.port;
        let listeners = wanted.listeners.iter().filter(|one| one.spec.port == port);
        let asked_for = listeners.flat_map(|listener| &listener.certificates);
        let listed = round.observed.details.certificates.get(arn);
        for certificate in listed.into_iter().flatten() {
            let items = [Item::Certificate(port, certificate)].into();
            let asking = || asked_for.clone().find(|one| one.arn == *certificate).map(|one| &one.owner);
            self.add_live(round, items, memory.certificate_owners(arn, certificate), asking);
        }
        // Until the list has been read, nobody is held for it.
        for certificate in asked_for.filter(|_| listed.is_none() && live.listener.spec.protocol.is_secure()) {
            let Some(member) = self.member(&certificate.owner) else { continue };
            member.has.insert(Item::Certificate(port, &certificate.arn));
        }
    }

    /// `asking` names the member whose they are if no `owners` are on record.
    fn add_live<'m>(
        &mut self,
        round: &Round<'_>,
        items: Items<'a>,
        owners: Option<&BTreeSet<String>>,
        asking: impl FnOnce() -> Option<&'m ObjectRef>,
    ) {
        let Some(owners) = owners else {
            match asking().and_then(|member| self.member(member)) {
                Some(member) => member.has.extend(items),
                None if !round.run_kind.edited || round.is_for_the_held(None, &[]) => self.staying.extend(items),
                None => {}
            }
            return;
        };
        if round.is_for_the_held(Some(owners), &[]) {
            self.staying.extend(&items);
        }
        for owner in owners {
            if let Some(member) = self.members.get_mut(owner) {
                member.has.extend(&items);
            }
        }
    }
}
