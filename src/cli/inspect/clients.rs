//! Whether a load balancer's security groups let any client reach a listener.

use std::collections::BTreeSet;

use lbc_aws::{Listener, LoadBalancer, Permission, Source, Switch};
use lbc_core::diagnostic::ObjectRef;

use super::{AccountSnapshot, Finding};
use crate::reconcile::stack::StackPreview;

impl AccountSnapshot {
    /// Who may connect to the listener, by the rules of the load balancer's security groups.
    pub fn clients(&self, balancer: &LoadBalancer, listener: &Listener) -> BTreeSet<&Source> {
        let spec = &listener.spec;
        let admits = |rule: &&Permission| {
            let has_the_port = (rule.from_port..=rule.to_port).contains(&spec.port.into());
            match rule.protocol.as_str() {
                "tcp" => has_the_port && spec.protocol.uses_tcp(),
                "udp" => has_the_port && spec.protocol.uses_udp(),
                other => other == "-1",
            }
        };
        let groups = balancer.security_groups.iter().filter_map(|id| self.groups.get(id));
        let rules = groups.flat_map(|group| &group.inbound).map(|rule| &rule.permission);
        rules.filter(admits).map(|rule| &rule.source).collect()
    }

    /// That nobody may connect to the listener.
    pub fn closure(&self, preview: &StackPreview, balancer: &LoadBalancer, listener: &Listener) -> Option<Finding> {
        let ids = &balancer.security_groups;
        let is_filtered = !ids.is_empty() && ids.iter().all(|id| self.groups.contains_key(id));
        let mut wanted = preview.stack.balancers.iter().filter(|one| one.spec.kind == balancer.spec.kind);
        let exempts_private_link = wanted.any(|one| one.private_link_rules == Some(Switch::Off));
        (is_filtered && !exempts_private_link && self.clients(balancer, listener).is_empty()).then(|| {
            Finding::broken(format!("no rule of {} admits clients to port {}", ids.join(", "), listener.spec.port))
                .code("blocked-by-security-group")
                .fix("add an inbound rule")
                .run(format!("aws ec2 describe-security-groups --group-ids {}", ids.join(" ")))
        })
    }

    /// The closures of a stack's listeners, each about the `wanted` members that use the listener.
    pub fn closures(&self, preview: &StackPreview, wanted: impl Fn(&ObjectRef) -> bool) -> Vec<Finding> {
        let stack = &preview.stack;
        let mut findings = Vec::new();
        for live in &preview.observed.balancers {
            for listener in live.listeners.iter().map(|one| &one.listener) {
                let Some(closure) = self.closure(preview, &live.balancer, listener) else { continue };
                let asked = stack.balancers.iter().flat_map(|balancer| &balancer.listeners);
                let owners = asked.filter(|one| one.spec.port == listener.spec.port).flat_map(|one| &one.owners);
                // The ports of a held member are unknown.
                let users: BTreeSet<_> = owners.chain(stack.members.iter().filter(|one| stack.is_held(one))).collect();
                findings.extend(users.into_iter().filter(|user| wanted(user)).map(|user| closure.clone().about(user)));
            }
        }
        findings
    }
}
