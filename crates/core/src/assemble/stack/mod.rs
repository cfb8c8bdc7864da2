//! Joins the members' contributions into one stack, and holds the members that cannot be part of it.

mod access;
mod adoption;
mod agreement;
mod attempt;
mod authors;
mod balancer;
mod borrowed;
mod certificates;
mod frontend_nlb;
mod hidden_rules;
mod listener;
mod participant;
mod prerequisites;
mod rules;
mod security_groups;
mod service_group;
mod shared_node_rules;
mod sources;
mod target_groups;
mod web_acl;

use std::collections::BTreeSet;

use super::contribution::{Contribution, Conventions, MemberRole};
use crate::cluster::Cluster;
use crate::facts::Facts;
use crate::model::{Membership, Stack};
use crate::settings::Settings;
use attempt::{Attempt, Blocked};
use participant::Participant;
pub(crate) use service_group::ports::port_is_taken;
pub use shared_node_rules::changes_shared_node_rules;

/// All that a stack is built from, beside the contributions.
#[derive(Clone, Copy)]
pub(crate) struct Assembler<'a> {
    pub membership: &'a Membership,
    pub conventions: &'a Conventions<'a>,
    pub cluster: &'a Cluster,
    pub settings: &'a Settings,
    pub facts: &'a Facts,
}

impl Assembler<'_> {
    /// Never fails: a member with an error or without a contribution is held, and the others are built.
    ///
    /// The contributions are in the order of the membership. So are the diagnostics, each of which appears once.
    pub fn assemble(self, contributions: Vec<Contribution>) -> Stack {
        let mut members: Vec<Participant> = contributions.into_iter().map(Participant::new).collect();
        let mut stack = Stack::empty(self.membership);
        if !members.iter().all(Participant::is_suspended) && !is_owner_held(&members) {
            for member in &mut members {
                member.look_up_security_groups(self.facts);
            }
            stack = self.build(&members);
        }
        stack.held = stack.members.iter().cloned().collect();
        for member in members.iter().filter(|member| member.is_active()) {
            stack.held.remove(&member.object);
        }
        stack.packing = members.iter().filter(|member| member.packs).map(|member| member.object.clone()).collect();
        stack.authors = authors::of(&members, &stack, self.conventions.attribution);
        let remarks = std::mem::take(&mut stack.diagnostics);
        let of_members = members.iter().filter(|member| !member.is_suspended()).flat_map(Participant::take_diagnostics);
        let mut seen = BTreeSet::new();
        stack.diagnostics = of_members.chain(remarks).filter(|one| seen.insert(one.clone())).collect();
        stack
    }

    /// Holding a member changes what the others agree on, so this builds again until nobody more is held.
    fn build(self, members: &[Participant]) -> Stack {
        // No setting of a faulty peer may reach the others. An owner is built even so, to find all its faults at once.
        for member in members.iter().filter(|member| !matches!(member.role, MemberRole::Owner | MemberRole::Guest)) {
            if member.has_errors() || self.facts.live.refused.contains(&member.object) {
                member.hold();
            }
        }
        let count_active = || members.iter().filter(|member| member.is_active()).count();
        loop {
            if self.membership.id.is_service_group() {
                service_group::ports::assign(&self, members);
            }
            let active_before = count_active();
            let stack = Attempt::new(self, members).run();
            members.iter().filter(|member| member.has_errors()).for_each(Participant::hold);
            if is_owner_held(members) {
                return Stack { diagnostics: stack.diagnostics, ..Stack::empty(self.membership) };
            }
            if count_active() == active_before {
                return stack;
            }
        }
    }
}

fn is_owner_held(members: &[Participant]) -> bool {
    members.iter().any(|member| member.role == MemberRole::Owner && !member.is_active())
}
