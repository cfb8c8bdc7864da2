//! AWS may not find what it has just created. That is no failure, and no reason to doubt what is known.

use std::time::{Duration, SystemTime};

use lbc_aws_types::{Actions, Reason, ResourceKind};

use super::Run;
use crate::plan::draft::poll_interval;
use crate::plan::state::memory::elapsed;
use crate::plan::{Failure, Progress, Reply, Write};

/// How long after its creation a resource may be missing.
pub const CREATION_LAG: Duration = Duration::from_secs(20);

impl Progress {
    pub(super) fn note_creation(&mut self, write: &Write, reply: &Reply, now: SystemTime) {
        let (kind, id) = match (write, reply) {
            (_, Reply::Balancer(balancer)) => (ResourceKind::Balancer, &balancer.arn),
            (Write::CreateListener { .. }, Reply::Created(arn)) => (ResourceKind::Listener, arn),
            (Write::CreateRule { .. }, Reply::Created(arn)) => (ResourceKind::Rule, arn),
            (Write::CreateTargetGroup { .. }, Reply::Created(arn)) => (ResourceKind::TargetGroup, arn),
            (Write::CreateSecurityGroup { .. }, Reply::Created(id)) => (ResourceKind::SecurityGroup, id),
            _ => return,
        };
        self.created.insert(id.clone(), (kind, now));
    }

    pub(super) fn forget_old_creations(&mut self, now: SystemTime) {
        self.created.retain(|_, (_, at)| elapsed(*at, now) < CREATION_LAG);
    }
}

impl Run<'_> {
    /// Ends the run quietly if AWS misses something in the write that it has just created. Returns whether it did.
    pub(super) fn await_creation(&mut self, write: &Write, failure: &Failure) -> bool {
        let Reason::Missing(missing) = failure.reason else { return false };
        let created = named_by(write).into_iter().filter_map(|id| self.state.progress.created.get(id));
        let ages = created.filter(|(kind, _)| *kind == missing).map(|(_, at)| elapsed(*at, self.now));
        let Some(age) = ages.min().filter(|age| *age < CREATION_LAG) else { return false };
        self.look_again_in(poll_interval(age));
        self.ends_quietly = true;
        self.abort();
        true
    }
}

/// The ARNs and ids of the resources that must exist for a write.
fn named_by<'w>(write: &'w Write) -> Vec<&'w String> {
    use Write::*;
    let with_groups = |id: &'w String, actions: &'w Actions| actions.target_groups().chain([id]).collect();
    match write {
        Authorize { security_group: id, .. } | Revoke { security_group: id, .. } => vec![id],
        Tag { id, .. } | Untag { id, .. } | DeleteSecurityGroup { id } => vec![id],
        Register { target_group: arn, .. } | Deregister { target_group: arn, .. } => vec![arn],
        AddCertificate { listener: arn, .. } | RemoveCertificate { listener: arn, .. } => vec![arn],
        SetAttributes { arn, .. } | SetHealthCheck { arn, .. } | SetSubnets { arn, .. } => vec![arn],
        SetAddressType { arn, .. } | SetIpamPool { arn, .. } | Reserve { arn, .. } => vec![arn],
        SetWebAcl { arn, .. } | SetClassicWebAcl { arn, .. } | Protect { arn, .. } | Unprotect { arn, .. } => vec![arn],
        DeleteBalancer { arn } | DeleteListener { arn } | DeleteRule { arn } | DeleteTargetGroup { arn } => vec![arn],
        CreateBalancer { security_groups, .. } => security_groups.iter().collect(),
        SetSecurityGroups { arn, groups, .. } => groups.iter().chain([arn]).collect(),
        CreateListener { balancer: arn, spec, .. } | ModifyListener { arn, spec } => {
            with_groups(arn, &spec.default_actions)
        }
        CreateRule { listener: arn, spec, .. } | ModifyRule { arn, spec, .. } => with_groups(arn, &spec.actions),
        SetPriorities { priorities } => priorities.iter().map(|(arn, _)| arn).collect(),
        CreateSecurityGroup { .. } | CreateTargetGroup { .. } => Vec::new(),
        CreateBinding(_) | UpdateBinding(_) | DeleteBinding { .. } => Vec::new(),
    }
}
