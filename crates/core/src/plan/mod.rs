//! From a [`Stack`] and what AWS holds to the writes that close the gap. Pure: no I/O, and no clock.
//!
//! The planner works in rounds. Each round names only the writes whose prerequisites exist, so no step refers to
//! something yet to be created, and of those only the earliest [stage](step::Stage). [`Run`] feeds the results back and
//! plans again until a round is empty.

mod adoption;
mod attributes;
mod balancer;
mod canonical;
mod describe;
mod draft;
mod dry_run;
mod listener;
mod operation;
mod outcome;
mod packing;
mod pairing;
mod planner;
mod quota;
mod retire;
mod room;
mod round;
mod run;
mod sharing;
mod sibling;
mod state;
mod step;
mod tags;
mod target_group;
#[cfg(test)]
mod tests;
mod unknown_settings;

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, SystemTime};

use lbc_aws_types::{ResourceKind, Tags};

use crate::diagnostic::ObjectRef;
pub use adoption::{Claim, Recognition};
pub use describe::{describe_actions, describe_conditions, group_name};
pub use dry_run::DryRun;
pub use outcome::{Address, BoundGroup, Failure, Outcome, Staleness};
pub use quota::AccountQuotas;
pub use run::{CREATION_LAG, Run, Task};
pub use sibling::Sibling;
pub use state::exposure::{Access, Exposure, Need};
pub use state::live_routes::RouteOwners;
pub use state::memory::Memory;
pub use state::observed::{Detail, Details, Observed, ObservedBalancer, ObservedBinding, ObservedListener, Read};
pub use step::{AttributeHolder, ChangeKind, Reply, Step, Write};

/// The settings that bear on planning.
#[derive(Clone, Debug, Default)]
pub struct PlanSettings {
    pub cluster: String,
    pub shared_security_group_name: String,
    pub default_tags: Tags,
    /// Tag keys that another tool looks after.
    pub external_tags: BTreeSet<String>,
    pub tag_listeners_and_rules: bool,
    /// Whether WAF may be called.
    pub web_acls: bool,
    /// Whether a network target group's health check can be edited, rather than the group replaced.
    pub edit_network_health_checks: bool,
    /// The longest pause between looks at a load balancer that is being provisioned.
    pub provisioning_poll: Duration,
    pub handover_delay: Duration,
    pub handover_timeout: Option<Duration>,
    pub dns_delay: Duration,
}

/// What the cluster says of a stack beyond its desired state.
#[derive(Clone, Debug, Default)]
pub struct StackContext {
    /// The DNS names in the members' status.
    pub published: BTreeSet<String>,
    /// The first of them for each member, which is the one that DNS records usually follow.
    pub first_published: BTreeMap<ObjectRef, String>,
    /// Members whose traffic another stack still serves.
    pub arriving: BTreeSet<ObjectRef>,
    /// What that other stack has for each of them, where it is known.
    pub former: BTreeMap<ObjectRef, Exposure>,
    /// Members that stay only until their clients have followed them to another stack.
    pub leaving: BTreeSet<ObjectRef>,
    /// Another load balancer of the same Ingress group.
    pub sibling: Option<Sibling>,
    /// It has no members, while its Ingress group has some on other load balancers.
    pub is_spare: bool,
    /// The target groups of other stacks that an adopted load balancer uses, and whose objects are being deleted.
    pub abandoned_target_groups: BTreeSet<String>,
    /// Who hears of a teardown, when there are no members.
    pub departing: Vec<ObjectRef>,
    /// The hosts that departing Ingresses name, and no member does. They tell whose a packed rule's values are, if no
    /// record does.
    pub departing_hosts: BTreeMap<String, ObjectRef>,
    /// Whether a departing object's manifest switches deletion protection off.
    pub unprotect: bool,
    /// Whether the owner holds the whole stack as it is, the routes of members that have left included.
    pub keeps_everything: bool,
    /// Whether to follow a new load balancer until it is active.
    pub await_active: bool,
    /// Whether what was read may be behind our own writes. No target group or load balancer is given up on its word.
    pub may_lag: bool,
    /// Whether a Secret has changed since the previous leader could have sent it.
    pub has_new_secrets: bool,
    /// Whether to check even what only somebody else can have changed.
    pub sweeping: bool,
    /// A digest of the manifests alone. While it stays the same, nobody has edited them.
    pub revision: String,
}

/// What the process remembers of a stack between runs. Losing it only restarts waits and repeats refused calls.
#[derive(Clone, Debug, Default)]
pub struct Progress {
    /// When each wait began.
    since: BTreeMap<String, SystemTime>,
    /// How often AWS refused to attach each new target group ahead of its traffic.
    attach_refusals: BTreeMap<String, u8>,
    /// The new target groups whose targets AWS did not check while they had the weight 0.
    unchecked_at_weight_zero: BTreeSet<String>,
    quotas: quota::Quotas,
    /// What was created a moment ago, by ARN or id.
    created: BTreeMap<String, (ResourceKind, SystemTime)>,
    /// The creations that AWS has refused as duplicates, and that the account has been searched for.
    duplicates: BTreeSet<String>,
    refused_routes: BTreeMap<ObjectRef, listener::retry::RefusedRoute>,
    /// The last run left its removals to a run for newer manifests.
    has_yielded: bool,
}

/// Everything that is known of one stack.
#[derive(Clone, Debug, Default)]
pub struct StackState {
    pub observed: Observed,
    pub memory: Memory,
    pub progress: Progress,
}
