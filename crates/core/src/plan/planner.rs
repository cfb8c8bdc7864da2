//! One round of planning. It changes nothing: what it decides, it returns.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use lbc_aws_types::Quota;

use super::balancer::addresses::{self, Publication};
use super::balancer::{self, client_checks, inheritance, security_groups};
use super::draft::Draft;
use super::quota::admission::{self, Misfit};
use super::quota::probe;
use super::round::Round;
use super::sharing::{borrowed, lender};
use super::target_group::{self, bindings};
use super::{BoundGroup, Memory, Read, Step, adoption, pairing, retire, unknown_settings};
use crate::diagnostic::{Diagnostic, ObjectRef};
use crate::model::Stack;

#[derive(Debug, Default)]
pub(super) struct Plan {
    /// What must be read before the chains can be trusted.
    pub reads: BTreeSet<Read>,
    /// Chains do not depend on each other. Within one, order keeps traffic flowing.
    pub chains: Vec<Vec<Step>>,
    /// Members that cannot go ahead: hold them and plan again.
    pub holds: Vec<Diagnostic>,
    /// Members that do not fit: likewise.
    pub over_quota: BTreeMap<ObjectRef, Misfit>,
    /// A quota whose assumed limit cannot be probed: forget that and plan again.
    pub unprobed: Option<Quota>,
    /// Target groups that AWS does not check at weight 0: note them and plan again.
    pub unchecked_at_weight_zero: BTreeSet<String>,
    pub notes: Vec<Diagnostic>,
    /// The waits that are still running.
    pub timers: BTreeSet<String>,
    /// When to look again.
    pub wait: Option<Duration>,
    pub publication: Publication,
    /// Empty unless the round is the last, which has no writes.
    pub bound_groups: BTreeMap<String, BoundGroup>,
    /// What is to be stored from now on.
    pub memory: Memory,
}

/// `round` has no pairs yet.
pub(super) fn plan(round: Round<'_>, memory: &Memory) -> Plan {
    let mut draft = Draft::new(&round, remembering(round.stack, memory));
    let pairs = pairing::pair(&round, &mut draft);
    let round = Round { pairs, ..round };
    let over_quota = admission::find_excess(&round, &draft.memory);
    if !over_quota.is_empty() {
        return Plan { over_quota, memory: memory.clone(), ..Plan::default() };
    }
    adoption::remember(&round, &mut draft);
    inheritance::remember(&round, &mut draft);
    client_checks::remember(&round, &mut draft);
    unknown_settings::guard(&round, &mut draft);
    retire::remember_revoked_target_groups(&round, &mut draft);

    let rerouted = target_group::plan(&round, &mut draft);
    let strangers = security_groups::plan(&round, &mut draft);
    bindings::plan(&round, &mut draft, &rerouted);
    if round.stack.id.is_borrowed() {
        borrowed::plan(&round, &mut draft);
    } else {
        lender::read_tags_of_the_foreign(&round, &mut draft);
        balancer::plan(&round, &mut draft, &strangers);
    }
    let publication = addresses::plan(&round, &mut draft);
    let unprobed = if draft.is_idle() { probe::plan(&round, &mut draft) } else { None };
    // Nothing is taken away while something is still being built.
    if !draft.has_steps() && unprobed.is_none() && (round.stack.members.is_empty() || !round.context.may_lag) {
        retire::plan(&round, &mut draft, &publication);
    }
    let bound_groups = if draft.is_idle() { bindings::bound_groups(&round) } else { BTreeMap::new() };
    Plan { unprobed, bound_groups, ..draft.finish(publication) }
}

/// The memory, with what the stack says that later builds and plans must know.
fn remembering(stack: &Stack, stored: &Memory) -> Memory {
    let mut memory = stored.clone();
    memory.grants.extend(stack.grants.iter().cloned());
    memory.restrictions.extend(stack.restrictions.clone());
    memory.configured = stack.configured.clone().or(memory.configured);
    memory.tag_keys.extend(stack.tag_keys().cloned());
    memory
}
