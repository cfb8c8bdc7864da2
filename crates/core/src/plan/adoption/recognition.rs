//! Telling a load balancer that was given to the stack from one that was made for it. Their tags are the same.

use std::collections::BTreeSet;

use lbc_aws_types::{Actions, LoadBalancer, RuleSpec};

use crate::facts::{AdoptedRoute, LiveAdoption};
use crate::model::adoption::ADOPTED_TAG;
use crate::model::{Adoption, Balancer, StackId};
use crate::plan::describe::group_name;
use crate::plan::state::memory::id as short_id;
use crate::plan::{ObservedBalancer, StackState};

/// Whether a name has the form of those that a controller generates.
fn is_generated(name: &str) -> bool {
    let is_a_hash = |end: &str| end.len() == 10 && end.bytes().all(|byte| byte.is_ascii_hexdigit());
    name.starts_with("k8s-") && name.rsplit('-').next().is_some_and(is_a_hash)
}

/// What a stack's objects tell of its past.
pub struct Claim {
    pub has_members: bool,
    /// Nothing is made for a stack before one of its objects has the finalizer.
    pub has_finalizer: bool,
    /// The DNS names that the stack has put into its objects' status.
    pub addresses: BTreeSet<String>,
}

#[derive(Default)]
pub struct Recognition {
    /// The load balancer whose adoption begins now.
    pub adopted: Option<LoadBalancer>,
    /// Those that the stack cannot take up, and must not delete. They are no longer among the observed.
    pub left_alone: Vec<LoadBalancer>,
}

impl StackState {
    /// Puts a load balancer that was given to the stack on record.
    pub fn recognize_adoption(&mut self, id: &StackId, claim: &Claim) -> Recognition {
        let is_main = |live: &&ObservedBalancer| {
            self.observed.role_of(id, live) == Balancer::MAIN && !live.is_trial() && !live.is_borrowed
        };
        let main: Vec<&ObservedBalancer> = self.observed.balancers.iter().filter(is_main).collect();
        let is_on_record = |live: &ObservedBalancer| self.memory.is_adopted(&live.balancer.arn);
        let is_pending = self.memory.is_adopting();
        let is_taken_up = |live: &ObservedBalancer| is_on_record(live) && !is_pending;
        let mut given = main.clone();
        given.retain(|live| !is_taken_up(live) && !self.was_made_here(live, claim, main.len() == 1));
        let chosen = match main[..] {
            _ if !claim.has_members => None,
            // An earlier object of the same name has left it, in this cluster or in one that is gone.
            [only] if !claim.has_finalizer && !claim.addresses.contains(&only.balancer.dns_name.to_lowercase()) => {
                Some(only)
            }
            _ => given.iter().copied().min_by_key(|live| !is_on_record(live)).or_else(|| self.lost_adoption(&main)),
        };
        given.retain(|live| chosen.is_none_or(|chosen| !std::ptr::eq(*live, chosen)));

        let record = chosen.map(|live| self.record_of(live));
        let is_news = record.is_some() && record != self.memory.adoption;
        let recognition = Recognition {
            adopted: chosen.filter(|_| is_news).map(|live| live.balancer.clone()),
            left_alone: given.iter().map(|live| live.balancer.clone()).collect(),
        };
        if is_news || (is_pending && !main.iter().any(|live| is_on_record(live))) {
            self.memory.set_adoption(record);
        }
        self.observed.balancers.retain(|live| recognition.left_alone.iter().all(|one| one.arn != live.balancer.arn));
        recognition
    }

    /// The load balancer whose tag tells of an adoption that is not on record.
    fn lost_adoption<'a>(&self, main: &[&'a ObservedBalancer]) -> Option<&'a ObservedBalancer> {
        let is_tagged = |arn| self.observed.tags.get(arn).is_some_and(|tags| tags.contains_key(ADOPTED_TAG));
        main.iter().copied().find(|live| !self.memory.has_adopted() && is_tagged(&live.balancer.arn))
    }

    fn was_made_here(&self, live: &ObservedBalancer, claim: &Claim, is_the_only_one: bool) -> bool {
        let Self { observed, memory, .. } = self;
        let balancer = &live.balancer;
        if observed.security_groups.iter().any(|group| balancer.security_groups.contains(&group.id))
            || observed.target_groups.iter().any(|group| live.uses(&group.arn))
            || memory.has_a_successor(&balancer.arn)
        {
            return true;
        }
        let groups: Vec<&String> = live.actions().flat_map(Actions::target_groups).collect();
        // It serves another stack, whatever it once was to this one.
        if groups.iter().any(|arn| is_generated(group_name(arn))) {
            return false;
        }
        // The process may have ended between creating it and storing that.
        let may_be_new = groups.is_empty()
            && claim.has_finalizer
            && !memory.is_adopted(&balancer.arn)
            && (balancer.spec.name.starts_with("k8s-") || (memory.is_interrupted() && is_the_only_one));
        may_be_new || memory.knows_balancer(live) || claim.addresses.contains(&balancer.dns_name.to_lowercase())
    }

    fn record_of(&self, live: &ObservedBalancer) -> Adoption {
        let balancer = &live.balancer;
        let is_foreign = |id: &&String| self.observed.security_groups.iter().all(|own| own.id != **id);
        let routes = live.listeners.iter().flat_map(|listener| listener.routes());
        let tags = self.observed.tags.get(&balancer.arn).into_iter().flat_map(|tags| tags.keys());
        Adoption {
            balancer: short_id(&balancer.arn).into(),
            ports: live.listeners.iter().map(|one| one.listener.spec.port).collect(),
            routes: routes.map(|(arn, _)| short_id(arn).into()).collect(),
            security_groups: balancer.security_groups.iter().filter(is_foreign).cloned().collect(),
            tag_keys: tags.filter(|key| !StackId::is_tracking_tag(key) && *key != ADOPTED_TAG).cloned().collect(),
            ..Adoption::default()
        }
    }

    pub(crate) fn live_adoption(&self) -> Option<LiveAdoption> {
        let record = self.memory.adoption.clone()?;
        let live = self.observed.balancers.iter().find(|live| self.memory.is_adopted(&live.balancer.arn));
        let mut routes = Vec::new();
        for listener in live.iter().flat_map(|live| &live.listeners) {
            routes.extend(listener.routes().map(|(arn, route)| AdoptedRoute {
                port: listener.listener.spec.port,
                spec: RuleSpec {
                    conditions: route.conditions.into(),
                    transforms: Vec::new(),
                    actions: route.actions.clone(),
                },
                is_foreign: self.memory.is_adopted_route(arn, route),
            }));
        }
        let has_foreign_targets = live.is_some_and(|live| self.observed.has_foreign_targets(live));
        Some(LiveAdoption { record, routes, has_foreign_targets })
    }

    /// Whether there is a sign that this load balancer, which another stack has now, was this stack's.
    pub fn may_have_had(&self, balancer: &LoadBalancer) -> bool {
        self.memory.knows_any_listener()
            || self.observed.security_groups.iter().any(|group| balancer.security_groups.contains(&group.id))
            || self.observed.target_groups.iter().any(|group| group.balancer_arns.contains(&balancer.arn))
    }
}
