//! Another load balancer of the same Ingress group. A restriction outlives the members that stated it, so what a shard
//! has yet to create starts from the sibling's live settings, and not from the defaults.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::{ObservedBalancer, StackState};
use crate::facts::Live;
use crate::model::{Balancer, StackId};

#[derive(Clone, Debug)]
pub struct Sibling {
    id: StackId,
    pub(crate) state: Arc<StackState>,
}

impl Sibling {
    /// `None` if that stack has no load balancer.
    pub fn new(id: StackId, state: Arc<StackState>) -> Option<Self> {
        Some(Self { id, state }).filter(|sibling| sibling.balancer().is_some())
    }

    pub(crate) fn balancer(&self) -> Option<&ObservedBalancer> {
        let StackState { observed, memory, .. } = &*self.state;
        let real = observed.balancers.iter().filter(|live| !live.is_trial());
        let main = real.filter(|live| observed.role_of(&self.id, live) == Balancer::MAIN);
        main.min_by_key(|live| memory.has_a_successor(&live.balancer.arn))
    }

    /// Fills in the load balancer and the ports that a shard's view lacks.
    pub fn complete(&self, own: &mut Live) {
        let StackState { observed, memory, .. } = &*self.state;
        let mut theirs = observed.live(&self.id, &BTreeSet::new(), memory);
        let Some(mut balancer) = theirs.balancers.remove(Balancer::MAIN) else { return };
        let listeners = std::mem::take(&mut balancer.listeners);
        if own.main().is_none() {
            own.managed_security_group_id = theirs.managed_security_group_id;
        }
        let main = own.balancers.entry(Balancer::MAIN.into()).or_insert(balancer);
        for listener in listeners {
            if !main.listeners.iter().any(|one| one.spec.port == listener.spec.port) {
                own.sibling_ports.insert(listener.spec.port);
                main.listeners.push(listener);
            }
        }
        let open: BTreeSet<i32> = own.managed_security_group_inbound.iter().map(|rule| rule.from_port).collect();
        let others = theirs.managed_security_group_inbound.into_iter().filter(|rule| !open.contains(&rule.from_port));
        own.managed_security_group_inbound.extend(others);
        for (setting, authors) in &memory.restrictions {
            own.restrictions.entry(setting.clone()).or_insert_with(|| authors.clone());
        }
    }
}
