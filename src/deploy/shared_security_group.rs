//! The backend security group that all stacks share: made for the first, and deleted after the last.

use std::collections::BTreeSet;
use std::time::Instant;

use lbc_aws::{Aws, SecurityGroup, Tags};
use lbc_core::model::{Stack, StackId};
use lbc_core::plan::{Observed, Outcome, Write};
use lbc_core::settings::Settings;

use super::index::Index;

const DESCRIPTION: &str = "[k8s] Shared Backend SecurityGroup for LoadBalancer";

pub struct SharedSecurityGroup {
    aws: Aws,
    vpc_id: String,
    /// The one that `--backend-security-group` names is never deleted.
    configured: Option<String>,
    /// Held across the calls that create and delete it.
    usage: tokio::sync::Mutex<SecurityGroupUsage>,
}

#[derive(Default)]
struct SecurityGroupUsage {
    group: Option<SecurityGroup>,
    users: BTreeSet<StackId>,
    /// An index has told which stacks an earlier process gave it to.
    knows_all_users: bool,
    written: Option<Instant>,
}

impl SecurityGroupUsage {
    fn set(&mut self, group: Option<SecurityGroup>) {
        self.group = group;
        self.written = Some(Instant::now());
    }
}

impl SharedSecurityGroup {
    pub(super) fn new(aws: &Aws, vpc_id: &str, settings: &Settings) -> Self {
        let configured = settings.backend_security_group.clone();
        Self { aws: aws.clone(), vpc_id: vpc_id.into(), configured, usage: Default::default() }
    }

    pub(super) async fn get(&self) -> Option<SecurityGroup> {
        self.usage.lock().await.group.clone()
    }

    pub(super) async fn observe(&self, index: &Index) {
        let usage = &mut *self.usage.lock().await;
        let is_first = !std::mem::replace(&mut usage.knows_all_users, true);
        if Some(index.started) >= usage.written {
            usage.group = index.shared_security_group.clone();
        }
        let Some(group) = usage.group.as_ref().filter(|_| is_first) else { return };
        for (id, owned) in &index.stacks {
            if owned.balancers.iter().any(|balancer| balancer.security_groups.contains(&group.id)) {
                usage.users.insert(id.clone());
            }
        }
    }

    /// Takes in a stack that was read directly.
    pub(super) async fn observe_stack(&self, id: &StackId, observed: &Observed) {
        let mut usage = self.usage.lock().await;
        let Some(group) = &observed.shared_security_group else { return };
        if observed.balancers.iter().any(|live| live.balancer.security_groups.contains(&group.id)) {
            usage.users.insert(id.clone());
        }
        usage.group.get_or_insert_with(|| group.clone());
    }

    /// Before a run: keeps it for a stack that asks for it.
    pub async fn enlist(&self, stack: &Stack, observed: &mut Observed) {
        if stack.uses_shared_security_group() {
            let mut usage = self.usage.lock().await;
            usage.users.insert(stack.id.clone());
            observed.shared_security_group = usage.group.clone();
        }
    }

    /// After a run: returns whether the stack has just let go of it.
    pub async fn settle(&self, stack: &Stack, observed: &Observed, outcome: &Outcome) -> bool {
        let mut usage = self.usage.lock().await;
        let Some(group) = &observed.shared_security_group else {
            if !stack.uses_shared_security_group() {
                usage.users.remove(&stack.id);
            }
            return false;
        };
        let retags =
            |write: &Write| matches!(write, Write::Tag { id, .. } | Write::Untag { id, .. } if *id == group.id);
        if outcome.done.iter().any(|step| retags(&step.write)) {
            usage.set(Some(group.clone()));
        }
        let is_attached = observed.balancers.iter().any(|live| live.balancer.security_groups.contains(&group.id));
        let is_undecided =
            !usage.knows_all_users || outcome.incomplete || (stack.balancers.is_empty() && !stack.members.is_empty());
        let is_torn_down = stack.members.is_empty() && observed.is_empty();
        let is_tearing_down = stack.members.is_empty() && !is_torn_down;
        if is_attached || is_undecided || is_tearing_down || stack.uses_shared_security_group() {
            return false;
        }
        let was_user = usage.users.remove(&stack.id);
        was_user || is_torn_down
    }

    /// Returns its id. It is made only once, however many stacks ask.
    pub(super) async fn create(&self, name: &str, tags: &Tags) -> Result<String, lbc_aws::Error> {
        let mut usage = self.usage.lock().await;
        if let Some(group) = &usage.group {
            return Ok(group.id.clone());
        }
        let group = self.aws.create_security_group(&self.vpc_id, name, DESCRIPTION, tags).await?;
        let id = group.id.clone();
        usage.set(Some(group));
        Ok(id)
    }

    /// Lets the other stacks see one that a dry run has played the creation of.
    pub async fn assume_created(&self, observed: &Observed) {
        let mut usage = self.usage.lock().await;
        if usage.group.is_none() {
            usage.group.clone_from(&observed.shared_security_group);
        }
    }

    /// The security group, if [`Self::delete_if_unused`] would delete it.
    pub async fn unused(&self) -> Option<SecurityGroup> {
        self.unused_in(&*self.usage.lock().await).cloned()
    }

    pub async fn delete_if_unused(&self) -> Result<(), lbc_aws::Error> {
        let mut usage = self.usage.lock().await;
        if let Some(group) = self.unused_in(&usage) {
            self.aws.delete_security_group(&group.id).await?;
            tracing::info!(id = group.id, "deleted the shared backend security group");
            usage.set(None);
        }
        Ok(())
    }

    fn unused_in<'a>(&self, usage: &'a SecurityGroupUsage) -> Option<&'a SecurityGroup> {
        let is_unused = usage.knows_all_users && usage.users.is_empty();
        usage.group.as_ref().filter(|group| is_unused && self.configured.as_ref() != Some(&group.id))
    }
}
