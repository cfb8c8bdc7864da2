//! The load balancers that change hands, and the stacks that have to hear of it.

use std::collections::{BTreeMap, BTreeSet};

use lbc_core::model::StackId;

use super::reader::{Index, ResourceOwner};

#[derive(Default)]
pub(super) struct Transfers {
    /// The stacks of the load balancers that this process has created and no index has seen yet, by ARN.
    pub created: BTreeMap<String, StackId>,
    /// The stacks that have gained or lost one, and have not been read since.
    pub unread: BTreeSet<StackId>,
    /// Those of them that have not been queued for that.
    pub unqueued: BTreeSet<StackId>,
}

impl Transfers {
    /// The stacks that have lost and gained a load balancer since `index`, if this is its owner now. Tags that are
    /// missing give it to nobody.
    pub fn parties(&self, index: Option<&Index>, arn: &str, owner: &ResourceOwner) -> Vec<StackId> {
        let before = index.and_then(|index| index.owners.get(arn)).map_or(self.created.get(arn), ResourceOwner::stack);
        let is_transferred = before != owner.stack() && !matches!(owner, ResourceOwner::Nobody);
        before.into_iter().chain(owner.stack()).filter(|_| is_transferred).cloned().collect()
    }

    pub fn follow(&mut self, previous: Option<&Index>, index: &Index) {
        let balancers = index.owners.iter().filter(|(arn, _)| arn.contains(":loadbalancer/") && previous.is_some());
        let parties: Vec<StackId> = balancers.flat_map(|(arn, owner)| self.parties(previous, arn, owner)).collect();
        self.unread.extend(parties.iter().cloned());
        self.unqueued.extend(parties);
        self.created.retain(|arn, _| !index.owners.contains_key(arn));
    }
}
