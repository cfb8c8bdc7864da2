//! A load balancer that was made for somebody else, and is now tagged for this stack.
//!
//! What it came with goes on serving until a manifest takes its place. The assembler keeps its settings; here are its
//! routes and security groups.

mod recognition;
pub(super) mod routes;
pub(super) mod security_groups;

pub use recognition::{Claim, Recognition};

use super::draft::Draft;
use super::round::Round;
use super::{Memory, ObservedBalancer};
use crate::diagnostic::Code;
use crate::model::adoption::ADOPTED_TAG;
use crate::model::{Balancer, SecurityGroupRef, StackId};

/// Brings the record up to date with what the manifests have taken over.
pub(super) fn remember(round: &Round<'_>, draft: &mut Draft<'_>) {
    let stack = round.stack;
    let Some((wanted, live)) = stack.balancers.first().zip(round.pairs.balancers.get(Balancer::MAIN)) else { return };
    let is_adopted = draft.memory.is_adopted(&live.balancer.arn);
    let Some(adoption) = &mut draft.memory.adoption else { return };
    adoption.has_begun |= is_adopted;
    adoption.settled.extend(&stack.settled);
    for key in stack.tag_keys() {
        adoption.tag_keys.remove(key);
    }
    if is_adopted {
        adoption.security_groups.retain(|id| {
            live.balancer.security_groups.contains(id)
                && !wanted.security_groups.contains(&SecurityGroupRef::Id(id.clone()))
        });
    }
    draft.memory.tag_keys.insert(ADOPTED_TAG.into());
    // The former stack's tags on listeners and rules are nobody's addition.
    let tags = round.observed.tags.values().flat_map(|tags| tags.keys());
    draft.memory.tag_keys.extend(tags.filter(|key| StackId::is_tracking_tag(key)).cloned());
}

/// The tag for a load balancer that keeps a setting or a route which it came with.
pub(super) fn tag(round: &Round<'_>, memory: &Memory, live: &ObservedBalancer) -> Option<(String, String)> {
    let keeps_a_setting = || round.stack.diagnostics.iter().any(|found| found.code == Code::AdoptionKept);
    let keeps_a_route = || live.listeners.iter().any(|listener| routes::serves_its_former_owner(memory, listener));
    (memory.has_adopted() && (keeps_a_setting() || keeps_a_route())).then(|| (ADOPTED_TAG.into(), "true".into()))
}
