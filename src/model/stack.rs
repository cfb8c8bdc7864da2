use std::collections::BTreeSet;

use lbc_aws::{Answer, Permission, Tags};

use super::{Authors, Balancer, GroupRef, Report, Roster, SecurityGroupRef, Shared, StackId, TargetGroup};
use crate::diagnostic::{Diagnostic, ObjectRef};

/// Everything that one load balancer's objects ask of AWS.
///
/// A *held* member contributes no rule, certificate or target group, and the planner leaves its live ones as they
/// are. A stack that has members and no balancer holds them all: only a stack without members is ever torn down.
#[derive(Clone, Debug, PartialEq)]
pub struct Stack {
    pub id: StackId,
    /// In the order of their rules, the held ones included.
    pub members: Vec<ObjectRef>,
    pub held: BTreeSet<ObjectRef>,
    pub authors: Authors,
    /// The main one first.
    pub balancers: Vec<Balancer>,
    pub security_group: Option<ManagedSecurityGroup>,
    pub target_groups: Vec<TargetGroup>,
    pub diagnostics: Vec<Diagnostic>,
    /// Of a Gateway whose status is to be written.
    pub report: Option<Report>,
}

#[derive(Clone, Debug, PartialEq, Hash)]
pub struct ManagedSecurityGroup {
    pub name: String,
    pub inbound: BTreeSet<Permission>,
    pub tags: Tags,
}

impl ManagedSecurityGroup {
    pub const RESOURCE: &str = "ManagedLBSecurityGroup";
}

impl Stack {
    /// The roster's members, with nothing built yet.
    pub fn empty(roster: &Roster) -> Self {
        let members = roster.members.iter();
        Self {
            id: roster.id.clone(),
            members: members.clone().map(|member| member.object.clone()).collect(),
            held: members.filter(|member| member.frozen).map(|member| member.object.clone()).collect(),
            authors: Authors::default(),
            balancers: Vec::new(),
            security_group: None,
            target_groups: Vec::new(),
            diagnostics: Vec::new(),
            report: None,
        }
    }

    pub fn is_held(&self, member: &ObjectRef) -> bool {
        self.balancers.is_empty() || self.held.contains(member)
    }

    pub fn uses_shared_group(&self) -> bool {
        self.balancers.iter().any(|balancer| balancer.security_groups.contains(&SecurityGroupRef::Shared))
    }

    /// Takes back what a member contributed. The restrictions that it stated stay in force, while its shared tags
    /// are left as they are, since one of them may be what AWS refused.
    pub fn hold(&mut self, member: &ObjectRef) {
        self.held.insert(member.clone());
        let leave_out =
            |tags: &mut Tags| tags.retain(|key, _| !self.authors.is_only_by(&Shared::Tag(key.clone()), &self.held));
        self.security_group.iter_mut().for_each(|group| leave_out(&mut group.tags));
        for balancer in &mut self.balancers {
            leave_out(&mut balancer.tags);
            for listener in &mut balancer.listeners {
                leave_out(&mut listener.tags);
                listener.owners.retain(|owner| owner != member);
                listener.rules.retain(|rule| rule.owner != *member);
                listener.certificates.retain(|certificate| certificate.owner != *member);
                if listener.default_owner.take_if(|owner| owner == member).is_some() {
                    listener.spec.default_actions = Answer::plain_text(404, None).into();
                    if !listener.spec.protocol.is_http() {
                        listener.owners.clear();
                    }
                }
            }
            balancer.listeners.retain(|listener| !listener.owners.is_empty());
        }
        let listeners = self.balancers.iter().flat_map(|balancer| &balancer.listeners);
        let actions = listeners
            .flat_map(|one| one.rules.iter().map(|rule| &rule.spec.actions).chain([&one.spec.default_actions]));
        let used: BTreeSet<&GroupRef> = actions.flat_map(|actions| actions.groups()).collect();
        self.target_groups
            .retain(|group| group.owner != *member || used.contains(&GroupRef::Own(group.resource.clone())));
        if self.members.iter().all(|member| self.held.contains(member)) {
            self.balancers.clear();
            self.security_group = None;
        }
    }
}
