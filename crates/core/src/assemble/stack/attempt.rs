//! One attempt at building the stack, with the members that are held so far.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::ops::Deref;

use lbc_aws_types::BalancerKind;

use super::target_groups::TargetGroups;
use super::{
    Assembler, Participant, access, adoption, balancer, borrowed, frontend_nlb, listener, prerequisites, service_group,
    shared_node_rules, sources,
};
use crate::assemble::contribution::{Circumstance, MemberRole};
use crate::assemble::{Fault, hosts};
use crate::diagnostic::{Code, Diagnostic, Field};
use crate::facts::LiveBalancer;
use crate::model::{AdoptedSetting, HostOwners, ManagedSecurityGroup, Restrictions, Stack};

pub(super) struct Attempt<'a> {
    assembler: Assembler<'a>,
    pub members: &'a [Participant<'a>],
    /// Those that have a say in the shared settings, be they held or not.
    pub voters: Vec<&'a Participant<'a>>,
    pub host_owners: HostOwners,
    /// They count only if this attempt is the last one. Errors go to the members.
    remarks: RefCell<Vec<Diagnostic>>,
    restrictions: RefCell<Restrictions>,
    settled: RefCell<BTreeSet<AdoptedSetting>>,
}

/// Something cannot be created yet. Those who are to blame have been told.
#[derive(Clone, Copy)]
pub(super) struct Blocked;

impl<'a> Deref for Attempt<'a> {
    type Target = Assembler<'a>;

    fn deref(&self) -> &Self::Target {
        &self.assembler
    }
}

impl<'a> Attempt<'a> {
    pub fn new(assembler: Assembler<'a>, members: &'a [Participant<'a>]) -> Self {
        // A held Service without a live port shares nothing with the others.
        let has_a_stake = |member: &&Participant| !assembler.membership.id.is_service_group() || member.is_served();
        let voters = members.iter().filter(|member| matches!(member.role, MemberRole::Owner | MemberRole::Peer));
        let voters = voters.filter(has_a_stake).collect();
        let host_owners = hosts::owners(assembler.cluster);
        Self {
            assembler,
            members,
            voters,
            host_owners,
            remarks: RefCell::default(),
            restrictions: RefCell::default(),
            settled: RefCell::default(),
        }
    }

    /// The stack's diagnostics are the remarks.
    pub fn run(self) -> Stack {
        let empty = || Stack::empty(self.membership);
        if self.voters.is_empty() {
            return empty();
        }
        let built = if self.facts.live.is_borrowed { Ok(borrowed::build(&self)) } else { self.build() };
        if let Ok(stack) = &built {
            shared_node_rules::check(&self, stack);
        }
        let stack = match built {
            Ok(stack) if self.active_voters().next().is_some() => stack,
            Ok(_) => empty(),
            Err(Blocked) => {
                // If somebody has just been blamed, the next attempt may do without that member.
                if !self.voters.iter().any(|member| member.is_newly_faulty()) {
                    self.hold_up(&self.voters, "the load balancer");
                }
                empty()
            }
        };
        Stack { diagnostics: self.remarks.take(), ..stack }
    }

    fn build(&self) -> Result<Stack, Blocked> {
        let (mut main, groups) = balancer::build(self)?;
        let ports = listener::ports(self);
        let mut target_groups = TargetGroups::new(self, &main.spec, &groups);
        let mut inbound = BTreeSet::new();
        for port in &ports {
            let permissions = match groups.has_managed() {
                true => sources::permissions(self, port, main.spec.ip_address_type),
                false => Ok(Vec::new()),
            };
            let listener = listener::build(self, port, &ports, &mut target_groups);
            match (listener, permissions) {
                (Ok(mut listener), Ok(permissions)) => {
                    if let Some(listener) = &mut listener {
                        adoption::keep_listener(self, port, listener);
                        adoption::check_routes(self, listener);
                    }
                    main.listeners.extend(listener);
                    inbound.extend(permissions);
                }
                _ if port.members().any(Participant::is_newly_faulty) => {}
                _ => self.hold_up(&port.voters, &format!("the listener on port {}", port.number)),
            }
        }
        if self.membership.id.is_service_group() {
            inbound.extend(service_group::icmp_rules_of_the_held(self));
            service_group::keep_elastic_ips(self, &mut main);
        }
        adoption::check_former_groups(self, &main, &groups, &inbound)?;
        access::tell_of_narrowed_sources(self, &ports, groups.has_managed());

        prerequisites::check_logs(self, &main);
        if main.spec.kind == BalancerKind::Application {
            let active = self.members.iter().filter(|member| member.is_active());
            active.for_each(|member| prerequisites::check_stickiness(self, member));
        }

        let mut stack = Stack::empty(self.membership);
        stack.security_group = groups.has_managed().then(|| ManagedSecurityGroup {
            name: self.conventions.security_group_name.clone(),
            inbound,
            tags: main.tags.clone(),
        });
        let frontend = frontend_nlb::build(self, &main, &mut target_groups)?;
        if frontend.is_some() {
            stack.frontend_only = frontend_nlb::sole_address_of(self);
        }
        stack.target_groups = target_groups.finish();
        if self.membership.id.is_service_group() && groups.attached.is_empty() {
            service_group::target_rules::check(self, &main.spec, &stack.target_groups);
        }
        adoption::check_node_rules(self, &stack.target_groups);
        stack.balancers = [main].into_iter().chain(frontend).collect();
        stack.restrictions = self.restrictions.take();
        stack.settled = self.settled.take();
        Ok(stack)
    }

    pub fn owner(&self) -> Option<&'a Participant<'a>> {
        self.voters.first().copied().filter(|member| member.role == MemberRole::Owner)
    }

    pub fn active_voters(&self) -> impl Iterator<Item = &'a Participant<'a>> {
        self.voters.iter().copied().filter(|member| member.is_active())
    }

    /// Whether a held member may have live rules, and so may once have stated what nobody states now.
    pub fn has_held_with_live_rules(&self) -> bool {
        self.members.iter().any(|member| !member.is_active() && member.history.was_deployed)
    }

    pub fn live(&self) -> Option<&'a LiveBalancer> {
        self.assembler.facts.live.main()
    }

    /// Notes who states a restriction, under its key among the stored ones.
    pub fn record_authors(&self, key: String, authors: BTreeSet<String>) {
        self.restrictions.borrow_mut().insert(key, authors);
    }

    /// Notes that a setting of an adopted load balancer follows the manifests from now on.
    pub fn settle(&self, setting: AdoptedSetting) {
        self.settled.borrow_mut().insert(setting);
    }

    pub fn remark(
        &self,
        member: &Participant,
        code: Code,
        field: &Field,
        message: impl Into<String>,
        fix: impl Into<String>,
    ) {
        self.remarks.borrow_mut().push(Diagnostic::new(code, &member.object, field.clone(), message, fix));
    }

    /// Gives the active voters what their front ends have found for this circumstance.
    pub fn announce(&self, circumstance: Circumstance) {
        self.active_voters().for_each(|member| self.announce_to(member, circumstance));
    }

    pub fn announce_to(&self, member: &Participant, circumstance: Circumstance) {
        for (_, diagnostic) in member.conditional_diagnostics.iter().filter(|(when, _)| *when == circumstance) {
            if diagnostic.is_error() {
                member.add(diagnostic.clone());
            } else {
                self.remarks.borrow_mut().push(diagnostic.clone());
            }
        }
    }

    /// Reports a fault of a shared setting to the voters that asked for it, or to all if none did.
    pub fn blame(
        &self,
        fault: Fault,
        field: impl Fn(&'a Participant<'a>) -> &'a Field,
        asked: impl Fn(&Participant) -> bool,
    ) -> Blocked {
        let nobody_asked = !self.voters.iter().any(|member| asked(member));
        for member in self.voters.iter().filter(|member| nobody_asked || asked(member)) {
            member.blame(field(member), fault.clone());
        }
        Blocked
    }

    /// Reports a lack that another member could make up for. A stand-in cluster may be without that member, so
    /// there it is only a warning. Returns whether it is an error.
    pub fn report_lack(&self, member: &Participant, field: &Field, message: &str, fix: &str) -> bool {
        if self.facts.offline && self.membership.id.is_group() && !self.facts.live.is_borrowed {
            self.remark(
                member,
                Code::NeedsMember,
                field,
                message,
                format!("{fix}, here or on another object of the group"),
            );
            return false;
        }
        member.report(Code::InvalidValue, field, message, fix);
        true
    }

    /// Holds those of `members` that are without fault, and tells them whom they wait for.
    pub fn hold_up(&self, members: &[&Participant], what: &str) {
        let culprit = members.iter().chain(&self.voters).find(|member| !member.is_active());
        let culprit = culprit.map_or("another object of the group".into(), |member| member.object.to_string());
        let message = format!("{what} waits, because it shares settings with {culprit}, which is held");
        for member in members.iter().filter(|member| member.is_active()) {
            member.report(Code::Waiting, &Field::Object, &message, format!("correct {culprit}; its events say how"));
            member.hold();
        }
    }
}
