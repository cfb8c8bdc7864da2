//! Joins the members of a stack into one load balancer.

mod access;
mod agree;
mod authors;
mod balancer;
mod certificates;
mod frontend;
mod listener;
mod lookup;
mod rules;
mod shadow;
mod sources;
mod target_groups;
mod web_acl;

use std::cell::RefCell;
use std::collections::BTreeSet;

use super::member::Member;
use super::membership::{has_a_say, trade_places};
use super::parse;
use crate::annotations::Reader;
use crate::assemble::hosts;
use crate::cluster::{Cluster, Ingress};
use crate::diagnostic::{Code, Diagnostic, Field, ObjectRef};
use crate::facts::{Facts, LiveBalancer};
use crate::model::{HostOwners, Membership, Restrictions, Stack};
use crate::settings::Settings;

/// One attempt at building the stack, with the members that are held so far.
struct Group<'a> {
    membership: &'a Membership,
    members: Vec<&'a Member<'a>>,
    /// Those that are on their way out or not admitted, and so are not among `members`. Their routes may still be live,
    /// so they can stand by a live restriction, and have no other say.
    bystanders: Vec<&'a Member<'a>>,
    /// The namespaces that have routes on the load balancer.
    served: BTreeSet<&'a str>,
    /// A member that is held and may have live rules: it may once have stated what nobody states now.
    sleeper: Option<&'a Member<'a>>,
    hosts: &'a HostOwners,
    cluster: &'a Cluster,
    settings: &'a Settings,
    facts: &'a Facts,
    /// Remarks that count only if this attempt is the last one. Errors go to the members.
    remarks: RefCell<Vec<Diagnostic>>,
    restrictions: RefCell<Restrictions>,
}

/// Something cannot be created yet. Those who are to blame have been told.
struct Waits;

/// Never fails: a member with an error is held, and the others are built.
pub fn build(membership: &Membership, cluster: &Cluster, settings: &Settings, facts: &Facts) -> Stack {
    build_with(membership, None, cluster, settings, facts)
}

/// `draft` stands in for the cluster's Ingress of the same name.
pub(super) fn build_with(
    membership: &Membership,
    draft: Option<&Ingress>,
    cluster: &Cluster,
    settings: &Settings,
    facts: &Facts,
) -> Stack {
    let find = |object: &ObjectRef| {
        let drafted = draft.filter(|draft| draft.meta.namespace == object.namespace && draft.meta.name == object.name);
        drafted.or_else(|| cluster.ingresses.get(&object.namespace, &object.name).map(AsRef::as_ref))
    };
    let mut members = Vec::new();
    for entry in &membership.members {
        members.extend(
            find(&entry.object).map(|ingress| parse::member(ingress, entry.frozen, cluster, settings, facts.offline)),
        );
    }
    if members.iter().all(Member::is_frozen) {
        return finish(Stack::empty(membership), &members);
    }
    let host_owners = hosts::owners(cluster);
    for member in &mut members {
        access::check_hosts(member, &host_owners);
        lookup::resolve(member, cluster, settings, facts);
    }
    members.iter().filter(|member| facts.live.refused.contains(member.object())).for_each(Member::hold);
    // Holding a member changes what the others agree on, so build again until nobody more is held.
    hold_the_faulty(&members);
    loop {
        let active = members.iter().filter(|member| member.is_active()).count();
        let stack = Group::new(membership, &members, &host_owners, cluster, settings, facts).attempt();
        hold_the_faulty(&members);
        if members.iter().filter(|member| member.is_active()).count() == active {
            return finish(stack, &members);
        }
    }
}

fn hold_the_faulty(members: &[Member]) {
    members.iter().filter(|member| member.reader.has_errors()).for_each(Member::hold);
}

fn finish(mut stack: Stack, members: &[Member]) -> Stack {
    stack.held = stack.members.iter().cloned().collect();
    stack.authors = authors::of(members);
    for member in members {
        if member.is_active() {
            stack.held.remove(member.object());
        }
        if !member.is_frozen() {
            stack.diagnostics.extend(member.reader.finish());
        }
    }
    stack.diagnostics.sort();
    stack.diagnostics.dedup();
    stack
}

impl<'a> Group<'a> {
    fn new(
        membership: &'a Membership,
        members: &'a [Member<'a>],
        hosts: &'a HostOwners,
        cluster: &'a Cluster,
        settings: &'a Settings,
        facts: &'a Facts,
    ) -> Self {
        let sleeper = members.iter().find(|member| !member.is_active() && member.was_deployed());
        let has_routes = |member: &&Member| {
            facts.live.serves(member.object())
                || member.was_deployed() && member.ingress.meta.has_finalizer(&membership.id.finalizer())
        };
        let counts =
            |member: &&Member| member.is_active() || has_a_say(member.ingress, &membership.id, cluster, settings);
        // Two members that swap groups would each wait for the other to let go of its restrictions.
        let is_replaced = |member: &Member| {
            members.iter().any(|other| trade_places(member.ingress, other.ingress, cluster, settings))
        };
        Self {
            membership,
            members: members.iter().filter(counts).collect(),
            bystanders: members.iter().filter(|member| !counts(member) && !is_replaced(member)).collect(),
            served: members.iter().filter(has_routes).map(|member| member.object().namespace.as_str()).collect(),
            sleeper,
            hosts,
            cluster,
            settings,
            facts,
            remarks: RefCell::default(),
            restrictions: RefCell::default(),
        }
    }

    fn attempt(self) -> Stack {
        let mut stack = Stack::empty(self.membership);
        if self.members.is_empty() {
            return stack;
        }
        match self.assemble(&mut stack) {
            Ok(()) if self.active().next().is_some() => stack.restrictions = self.restrictions.take(),
            Ok(()) => stack = Stack::empty(self.membership),
            Err(Waits) => {
                stack = Stack::empty(self.membership);
                // If somebody has just been blamed, the next attempt may do without that member.
                if !self.active().any(|member| member.reader.has_errors()) {
                    self.hold_up(&self.members, "the load balancer");
                }
            }
        }
        stack.diagnostics = self.remarks.take();
        stack
    }

    fn assemble(&self, stack: &mut Stack) -> Result<(), Waits> {
        let (mut alb, groups) = balancer::build(self)?;
        let ports = listener::ports(self);
        let mut pools = target_groups::Pools::new(self, alb.spec.ip_address_type, groups.backend.clone());
        let mut inbound = Vec::new();
        for port in &ports {
            let sources = match groups.has_managed() {
                true => sources::permissions(self, port, alb.spec.ip_address_type),
                false => Ok(Vec::new()),
            };
            match (listener::build(self, port, &ports, &mut pools), sources) {
                (Ok(listener), Ok(permissions)) => {
                    alb.listeners.push(listener);
                    inbound.extend(permissions);
                }
                _ if port.members.iter().any(|member| member.is_active() && member.reader.has_errors()) => {}
                _ => self.hold_up(&port.members, &format!("the listener on port {}", port.number)),
            }
        }
        access::tell_of_narrowed_sources(self, &ports, groups.has_managed());
        stack.target_groups = pools.finish();
        stack.security_group = groups.has_managed().then(|| sources::managed_security_group(self, inbound, &alb.tags));
        let nlb = frontend::build(self, &alb, &mut stack.target_groups)?;
        stack.balancers = [alb].into_iter().chain(nlb).collect();
        Ok(())
    }

    fn active(&self) -> impl Iterator<Item = &'a Member<'a>> {
        self.members.iter().copied().filter(|member| member.is_active())
    }

    fn live(&self) -> Option<&'a LiveBalancer> {
        self.facts.live.main()
    }

    fn remark(&self, member: &Member, code: Code, field: Field, message: impl Into<String>, fix: impl Into<String>) {
        self.remarks.borrow_mut().push(Diagnostic::new(code, member.object(), field, message, fix));
    }

    /// Reports a lack that another member could make up for. A stand-in cluster may be without that member, so
    /// there it is only a warning. Returns whether it is an error.
    fn report_lack(&self, member: &Member, key: &str, message: &str, fix: &str) -> bool {
        if self.facts.offline && self.membership.id.is_group() {
            self.remark(
                member,
                Code::NeedsMember,
                member.field(key),
                message,
                format!("{fix}, here or on another member"),
            );
            return false;
        }
        member.reader.report_at(Code::InvalidValue, member.field(key), message, fix);
        true
    }

    /// Warns the members that have this annotation that it does nothing.
    fn remark_unused(&self, members: &[&Member], key: &str, cause: &str, fix: &str) {
        for member in members.iter().filter(|member| member.is_active() && member.field(key) != Field::Object) {
            self.remark(
                member,
                Code::NoEffect,
                member.field(key),
                format!("{cause}, so the annotation has no effect"),
                fix,
            );
        }
    }

    /// Holds those of `members` that are without fault, and tells them whom they wait for.
    fn hold_up(&self, members: &[&Member], what: &str) {
        let culprit =
            members.iter().chain(&self.members).find(|member| !member.is_active()).map(|member| member.object());
        let culprit = culprit.map_or("another member of the group".into(), ToString::to_string);
        for Member { reader, .. } in members.iter().filter(|member| member.is_active()) {
            wait_for(reader, what, &culprit);
        }
        members.iter().for_each(|member| member.hold());
    }
}

fn wait_for(reader: &Reader, what: &str, culprit: &str) {
    let message = format!("{what} waits, because it shares settings with {culprit}, which is held");
    reader.report_at(Code::Waiting, Field::Object, message, format!("mend {culprit}; its events say how"));
}
