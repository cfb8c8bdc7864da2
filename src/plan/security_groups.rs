//! The stack's own security group, and the one that the cluster shares.

use std::collections::BTreeSet;

use lbc_aws::{Permission, SecurityGroup};

use super::describe::list;
use super::planner::Planner;
use super::step::OnRefusal;
use super::tags::Tagged;
use super::{Step, Write};
use crate::diagnostic::Code;
use crate::model::{CLUSTER_TAG, ManagedSecurityGroup, SHARED_GROUP_TAG, SecurityGroupRef, Shared};

impl Planner<'_> {
    pub(super) fn security_groups(&mut self) {
        let (stack, observed) = (self.stack, self.observed);
        if stack.uses_shared_group() {
            let mut tags = self.policy.default_tags.clone();
            tags.insert(CLUSTER_TAG.into(), self.policy.cluster.clone());
            tags.insert(SHARED_GROUP_TAG.0.into(), SHARED_GROUP_TAG.1.into());
            self.security_group(observed.shared_group.as_ref(), &self.policy.shared_group_name, true, tags);
        }
        if let Some(wanted) = &stack.security_group {
            let tags = self.tracked(ManagedSecurityGroup::RESOURCE, &wanted.tags);
            self.security_group(observed.managed_group(), &wanted.name, false, tags);
            if let Some(live) = observed.managed_group() {
                self.inbound(live, &wanted.inbound);
            }
        }
    }

    /// `None` until the group exists.
    pub(super) fn security_group_id(&self, group: &SecurityGroupRef) -> Option<String> {
        match group {
            SecurityGroupRef::Managed => self.observed.managed_group().map(|live| live.id.clone()),
            SecurityGroupRef::Shared => self.observed.shared_group.as_ref().map(|live| live.id.clone()),
            SecurityGroupRef::Id(id) => Some(id.clone()),
        }
    }

    fn security_group(&mut self, live: Option<&SecurityGroup>, name: &str, shared: bool, tags: lbc_aws::Tags) {
        let subject = || format!("security group {}", live.map_or(name, |live| &live.name));
        if let Some(live) = live {
            return self.tags(Tagged { id: &live.id, subject: &subject, live: &live.tags, owner: None }, &tags);
        }
        let cause = if shared { "nodes admit the load balancers by it" } else { "it admits the clients" };
        self.step(Step::new(Write::CreateSecurityGroup { name: name.into(), shared, tags }, subject(), cause));
    }

    fn inbound(&mut self, live: &SecurityGroup, wanted: &BTreeSet<Permission>) {
        let present: BTreeSet<&Permission> = live.inbound.iter().map(|rule| &rule.permission).collect();
        let missing: Vec<Permission> = wanted.iter().filter(|rule| !present.contains(rule)).cloned().collect();
        let mut stale: Vec<Permission> = present.into_iter().filter(|rule| !wanted.contains(rule)).cloned().collect();
        stale.retain(|rule| !self.admits_to_a_lingering_listener(rule));
        if self.repairing && !stale.is_empty() {
            let message = format!("someone else made security group {} admit {}", live.id, list(&stale));
            self.note(
                Code::ForeignAddition,
                &[],
                message,
                "add the source to the manifest, or the next edit revokes it",
            );
            stale.clear();
        }

        let subject = format!("security group {}", live.name);
        let admit = |rules: &[Permission]| {
            let write = Write::Authorize { group: live.id.clone(), permissions: rules.to_vec() };
            Step::new(write, &subject, format!("admit {}", list(rules)))
        };
        let revoke = |rules: &[Permission]| {
            let write = Write::Revoke { group: live.id.clone(), permissions: rules.to_vec() };
            Step::new(write, &subject, format!("stop admitting {}", list(rules)))
        };
        let chain = match (missing.len(), stale.len()) {
            (0, 0) => return,
            (0, _) => vec![revoke(&stale)],
            (_, 0) => vec![admit(&missing)],
            _ if !self.setbacks.security_group_full => vec![admit(&missing).or(OnRefusal::Reconsider), revoke(&stale)],
            // Old and new do not fit side by side. Growing to the new size first shows whether the new set fits at
            // all, and if it does not, the old one is untouched.
            (new, old) if new > old => vec![admit(&missing[..new - old])],
            (new, old) => {
                let (out, into) = (&stale[..old - new / 2], &missing[..new - new / 2]);
                vec![revoke(out), admit(into).or(OnRefusal::Undo(Box::new(admit(out))))]
            }
        };
        let authors = self.stack.authors.of([Shared::Access]);
        self.chain(chain.into_iter().map(|step| step.guarding(&authors)).collect());
    }

    /// A listener that stays for a held member, or has yet to be deleted, keeps its sources.
    fn admits_to_a_lingering_listener(&self, rule: &Permission) -> bool {
        let Some(port) = u16::try_from(rule.from_port).ok().filter(|_| rule.from_port == rule.to_port) else {
            return false;
        };
        let mut wanted = self.stack.balancers.iter().flat_map(|balancer| &balancer.listeners);
        self.observed.balancers.iter().any(|live| live.listener(port).is_some())
            && !wanted.any(|listener| listener.spec.port == port)
    }
}
