use std::collections::BTreeSet;

use lbc_aws_types::{Action, Permission, Tags};
use serde::{Deserialize, Serialize};

use super::{
    AdoptedSetting, Authors, Balancer, Configured, GatewayReport, HeldCheck, HostOwners, Membership, Ownership,
    Restrictions, SecurityGroupRef, SharedSetting, StackId, TargetGroup, TargetGroupRef,
};
use crate::diagnostic::{Diagnostic, ObjectRef};

/// Everything that one load balancer's objects ask of AWS.
///
/// A *held* member contributes no rule, certificate or target group, and the planner leaves its live ones as they
/// are. A stack that has members and no balancer holds them all: only a stack without members is ever torn down.
#[derive(Clone, Debug, PartialEq)]
pub struct Stack {
    pub id: StackId,
    pub ownership: Ownership,
    pub rule_order: RuleOrder,
    /// In the order of their rules, the held ones included.
    pub members: Vec<ObjectRef>,
    pub held: BTreeSet<ObjectRef>,
    /// The members whose rules and target groups the planner may merge.
    pub packing: BTreeSet<ObjectRef>,
    pub authors: Authors,
    /// The entries that have changed.
    pub restrictions: Restrictions,
    /// Of a Gateway; `None` leaves what is stored.
    pub configured: Option<Configured>,
    /// The settings of an adopted load balancer that follow the manifests from now on.
    pub settled: BTreeSet<AdoptedSetting>,
    /// The main one first.
    pub balancers: Vec<Balancer>,
    /// The members whose status names the frontend NLB alone.
    pub frontend_only: BTreeSet<ObjectRef>,
    pub security_group: Option<ManagedSecurityGroup>,
    pub target_groups: Vec<TargetGroup>,
    pub held_checks: Vec<HeldCheck>,
    /// The hosts that belong to the members' namespaces.
    pub hosts: HostOwners,
    /// The grants that the rules rely on. They are remembered, so that a withdrawn one differs from none ever given.
    pub grants: BTreeSet<Grant>,
    /// The ARNs of live rules, and of listeners for their default actions, that have lost their grant. They end even
    /// if their member is held.
    pub revoked: BTreeSet<String>,
    pub diagnostics: Vec<Diagnostic>,
    /// Of each Gateway whose status is to be written.
    pub reports: Vec<GatewayReport>,
}

/// How the rules of a listener are ordered, which tells where a held member's belong among the others.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum RuleOrder {
    ByMember,
    /// The most specific conditions first, and then by member.
    ByPrecedence,
    /// The rules of Ingresses by member, and then those of routes by precedence.
    IngressesFirst,
}

/// A namespace's permission to name a target group that was generated for another one.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Grant {
    pub namespace: String,
    pub target_group_arn: String,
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
    /// The membership's members, with nothing built yet.
    pub fn empty(membership: &Membership) -> Self {
        let members = membership.members.iter();
        Self {
            id: membership.id.clone(),
            ownership: membership.ownership(),
            rule_order: membership.rule_order(),
            members: members.clone().map(|member| member.object.clone()).collect(),
            held: members.filter(|member| member.suspended).map(|member| member.object.clone()).collect(),
            packing: BTreeSet::new(),
            authors: Authors::default(),
            restrictions: Restrictions::new(),
            configured: None,
            settled: BTreeSet::new(),
            balancers: Vec::new(),
            frontend_only: BTreeSet::new(),
            security_group: None,
            target_groups: Vec::new(),
            held_checks: Vec::new(),
            hosts: HostOwners::default(),
            grants: BTreeSet::new(),
            revoked: BTreeSet::new(),
            diagnostics: Vec::new(),
            reports: Vec::new(),
        }
    }

    pub fn is_held(&self, member: &ObjectRef) -> bool {
        self.balancers.is_empty() || self.held.contains(member)
    }

    /// For whoever tells the members of a deployed stack: the remote ones hear from their own.
    pub fn forget_remote_members(&mut self) {
        let remote = std::mem::take(&mut self.ownership.remote);
        self.members.retain(|member| !remote.contains(member));
        self.held.retain(|member| !remote.contains(member));
    }

    pub fn uses_shared_security_group(&self) -> bool {
        self.balancers.iter().any(|balancer| balancer.security_groups.contains(&SecurityGroupRef::Shared))
    }

    /// Of all its resources.
    pub fn tag_keys(&self) -> impl Iterator<Item = &String> {
        let listeners = self.balancers.iter().flat_map(|balancer| &balancer.listeners);
        let of_routes =
            listeners.flat_map(|listener| listener.rules.iter().map(|rule| &rule.tags).chain([&listener.tags]));
        let of_groups = self.target_groups.iter().map(|group| &group.tags);
        let of_balancers = self.balancers.iter().map(|balancer| &balancer.tags);
        let of_security_group = self.security_group.iter().map(|group| &group.tags);
        of_routes.chain(of_groups).chain(of_balancers).chain(of_security_group).flat_map(Tags::keys)
    }

    /// Takes back everything, on account of the member that the whole stack depends on.
    pub(crate) fn hold_all(&mut self, owner: &ObjectRef) {
        self.held.insert(owner.clone());
        self.balancers.clear();
        self.security_group = None;
        self.target_groups.clear();
    }

    pub fn hold(&mut self, member: &ObjectRef) {
        self.hold_each(&[member.clone()].into());
    }

    /// Takes back what these members contributed. The restrictions that they stated stay in force, while their shared
    /// tags are left as they are, since one of them may be what AWS refused.
    pub fn hold_each(&mut self, members: &BTreeSet<ObjectRef>) {
        if members.is_empty() {
            return;
        }
        self.held.extend(members.iter().cloned());
        let leave_out = |tags: &mut Tags| {
            tags.retain(|key, _| !self.authors.is_only_by(&SharedSetting::Tag(key.clone()), &self.held))
        };
        self.security_group.iter_mut().for_each(|group| leave_out(&mut group.tags));
        for balancer in &mut self.balancers {
            leave_out(&mut balancer.tags);
            for listener in &mut balancer.listeners {
                leave_out(&mut listener.tags);
                listener.owners.retain(|owner| !members.contains(owner));
                listener.rules.retain(|rule| !members.contains(&rule.owner));
                listener.certificates.retain(|certificate| !members.contains(&certificate.owner));
                if listener.default_owner.take_if(|owner| members.contains(owner)).is_some() {
                    listener.spec.default_actions = Action::plain_text(404, None).into();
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
        let used: BTreeSet<&TargetGroupRef> = actions.flat_map(|actions| actions.target_groups()).collect();
        self.target_groups.retain(|group| {
            !members.contains(&group.owner) || used.contains(&TargetGroupRef::Own(group.resource.clone()))
        });
        if self.members.iter().all(|member| self.held.contains(member)) {
            self.balancers.clear();
            self.security_group = None;
        }
    }
}
