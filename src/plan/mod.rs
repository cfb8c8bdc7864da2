//! From a [`Stack`] and what AWS holds to the writes that close the gap. Pure: no I/O, and no clock.
//!
//! The planner works in rounds. Each round names only the writes whose prerequisites exist, so no step refers to
//! something yet to be created. [`Run`] feeds the results back and plans again until a round is empty.

mod addons;
mod attributes;
mod balancers;
mod bindings;
mod canonical;
mod describe;
mod handover;
mod listeners;
mod memory;
mod observed;
mod ordering;
mod outcome;
mod pairing;
mod planner;
mod readiness;
mod record;
mod rehearsal;
mod retire;
mod routes;
mod run;
mod security_groups;
mod step;
mod table;
mod tags;
mod target_groups;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant};

use lbc_aws::{RuleSpec, Tags};

pub use describe::{describe_actions, describe_conditions};
pub use memory::Memory;
pub use observed::{Detail, Details, Observed, ObservedBalancer, ObservedBinding, ObservedListener, Read};
pub use outcome::{Address, Doubt, Failure, Outcome};
pub use rehearsal::Rehearsal;
pub use run::{Run, Task};
pub use step::{Attributed, Change, Reply, Step, Write};

use crate::diagnostic::ObjectRef;

/// The settings that bear on planning.
#[derive(Clone, Debug, Default)]
pub struct Policy {
    pub cluster: String,
    pub shared_group_name: String,
    pub default_tags: Tags,
    /// Tag keys that another tool looks after.
    pub external_tags: BTreeSet<String>,
    pub tag_listeners_and_rules: bool,
    pub reset_removed_attributes: bool,
    /// Whether a network target group's health check can be edited, rather than the group replaced.
    pub edit_network_health_checks: bool,
    /// The longest pause between looks at a load balancer that is being provisioned.
    pub provisioning_poll: Duration,
    pub handover_delay: Duration,
    pub handover_timeout: Duration,
}

/// What the cluster says of a stack beyond its desired state.
#[derive(Clone, Debug, Default)]
pub struct Situation {
    /// The DNS names in the members' status.
    pub published: BTreeSet<String>,
    /// Members whose traffic another stack still serves.
    pub arriving: BTreeSet<ObjectRef>,
    /// Who hears of a teardown, when there are no members.
    pub departing: Vec<ObjectRef>,
    /// Whether a departing object's manifest switches deletion protection off.
    pub unprotect: bool,
    /// Whether the owner holds the whole stack as it is, the routes of members that have left included.
    pub frozen: bool,
    /// Whether to follow a new load balancer until it is active.
    pub await_active: bool,
    /// Whether to check even what only somebody else can have changed.
    pub sweeping: bool,
}

/// What the process remembers of a stack between runs. Losing it only restarts waits and repeats refused calls.
#[derive(Clone, Debug, Default)]
pub struct Progress {
    /// When each wait began.
    since: BTreeMap<String, Instant>,
    /// How often AWS refused to attach each new target group ahead of its traffic.
    attach_refusals: BTreeMap<String, u8>,
    /// The number of rules at which AWS last refused one more, and until when to believe it.
    rule_limit: Option<(usize, Instant)>,
    /// Rules that AWS called invalid, and until when not to offer them again.
    refused_rules: Vec<(RuleSpec, Failure, Instant)>,
}

/// Everything that is known of one stack.
#[derive(Clone, Debug, Default)]
pub struct State {
    pub observed: Observed,
    pub memory: Memory,
    pub progress: Progress,
}
