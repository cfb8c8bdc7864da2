//! The stack of a borrowed load balancer, which has objects of all kinds. Each front end builds its own part, and the
//! parts are joined here: the Ingresses first, and then each Service or Gateway, the oldest first.

use std::collections::{BTreeMap, BTreeSet};

use super::{build_part, gateway, ingress, service};
use crate::cluster::{Cluster, Meta};
use crate::diagnostic::{Code, Diagnostic, Field, Kind, ObjectRef};
use crate::facts::{Facts, Live};
use crate::model::matching::{COMPARED, covers};
use crate::model::{Listener, Member, Membership, Stack, StackId, render};
use crate::settings::Settings;

pub(super) fn membership(id: &StackId, cluster: &Cluster, settings: &Settings) -> Membership {
    let mut all = ingress::membership(id, cluster, settings);
    let mut parts = service::borrowing(id, cluster, settings);
    parts.extend(gateway::borrowing(id, cluster, settings));
    let meta = |part: &Membership| {
        let owner = part.objects().next()?;
        cluster.meta(owner.kind, &owner.namespace, &owner.name)
    };
    parts.sort_by_cached_key(|part| meta(part).map(Meta::seniority));
    for mut part in parts {
        // A route may have several Gateways here.
        part.members.retain(|member| !all.members.contains(member));
        all.members.append(&mut part.members);
        all.departures.append(&mut part.departures);
        all.routes.append(&mut part.routes);
    }
    all
}

/// The memberships that the front ends build. A Service or a Gateway has the identity of a stack of its own there.
pub fn parts(all: &Membership, cluster: &Cluster, settings: &Settings) -> Vec<Membership> {
    let mut ingresses = Membership::empty(&all.id);
    ingresses.departures.extend(all.departures.iter().filter(|one| one.object.kind == Kind::Ingress).cloned());
    let mut others = Vec::new();
    for member in &all.members {
        let ObjectRef { kind, namespace, name, .. } = &member.object;
        let id = match kind {
            Kind::Service => service::own_stack(namespace, name),
            Kind::Gateway => gateway::own_stack(namespace, name, cluster, settings),
            _ => {
                ingresses.members.extend((*kind == Kind::Ingress).then(|| member.clone()));
                continue;
            }
        };
        // The routes of a Gateway that is leaving are no members any more, and stay as they are.
        let as_member = |route: &ObjectRef| {
            let known = all.members.iter().find(|other| other.object == *route).cloned();
            known.unwrap_or_else(|| Member { object: route.clone(), suspended: true })
        };
        let routes = all.routes.get(&member.object).into_iter().flatten().map(as_member);
        others.push(Membership {
            members: [member.clone()].into_iter().chain(routes).collect(),
            ..Membership::empty(&id)
        });
    }
    [ingresses].into_iter().chain(others).filter(|part| !part.members.is_empty()).collect()
}

pub(super) fn build(all: &Membership, cluster: &Cluster, settings: &Settings, facts: &Facts) -> Stack {
    let mut stack = Stack::empty(all);
    let parts = parts(all, cluster, settings);
    let mut seen = BTreeSet::new();
    stack.members = parts.iter().flat_map(|part| &part.members).map(|member| member.object.clone()).collect();
    stack.members.retain(|member| seen.insert(member.clone()));
    for part in parts {
        let live = live_for(&part, &stack, &facts.live);
        join(&mut stack, facts.with_live(live, |facts| build_part(&part, cluster, settings, facts)));
    }
    // A route that is held at one of its Gateways is held at all.
    stack.hold_each(&stack.held.clone());
    stack
}

/// A part sees its own routes alone. A port of an NLB stays with the member that has it, and else goes to the first
/// that asks.
fn live_for(part: &Membership, joined: &Stack, live: &Live) -> Live {
    let is_its_own = |object: &ObjectRef| part.objects().any(|one| one == object);
    let mut view = Live { is_borrowed: true, configured: None, ..live.clone() };
    view.routes.retain(|route| route.owner.as_ref().is_none_or(is_its_own));

    let defaults = live.routes.iter().filter(|route| route.spec.conditions.is_empty());
    let held_live = defaults.filter_map(|route| Some((route.port, route.owner.as_ref()?)));
    let listeners = joined.balancers.iter().flat_map(|balancer| &balancer.listeners);
    let asked_for = listeners.filter_map(|listener| Some((listener.spec.port, listener.default_owner.as_ref()?)));
    let holders: BTreeMap<u16, &ObjectRef> =
        asked_for.chain(held_live.filter(|(_, owner)| joined.members.contains(owner))).collect();
    let of_others = holders.into_iter().filter(|(_, holder)| !is_its_own(holder));
    view.taken_ports.extend(of_others.map(|(port, holder)| (port, Some(holder.clone()))));
    view
}

fn join(stack: &mut Stack, mut part: Stack) {
    stack.held.extend(part.members.iter().filter(|member| part.is_held(member)).cloned());
    stack.packing.append(&mut part.packing);
    stack.target_groups.append(&mut part.target_groups);
    stack.revoked.append(&mut part.revoked);
    stack.diagnostics.append(&mut part.diagnostics);
    stack.reports.append(&mut part.reports);
    if stack.balancers.is_empty() {
        stack.balancers = part.balancers;
    } else {
        let listeners = part.balancers.into_iter().flat_map(|balancer| balancer.listeners);
        listeners.for_each(|listener| join_listener(stack, listener));
    }
}

fn join_listener(stack: &mut Stack, mut later: Listener) {
    let listeners = &mut stack.balancers[0].listeners;
    let Some(earlier) = listeners.iter_mut().find(|one| one.spec.port == later.spec.port) else {
        return listeners.push(later);
    };
    stack.diagnostics.extend(hidden_rules(earlier, &later));
    later.owners.retain(|owner| !earlier.owners.contains(owner));
    earlier.owners.append(&mut later.owners);
    earlier.certificates.append(&mut later.certificates);
    earlier.keeps_certificates |= later.keeps_certificates;
    earlier.rules.append(&mut later.rules);
}

fn hidden_rules(earlier: &Listener, later: &Listener) -> Vec<Diagnostic> {
    let mut found = Vec::new();
    for rule in later.rules.iter().filter(|rule| rule.owner.kind.is_route()) {
        let mut above = earlier.rules.iter().take(COMPARED).filter(|other| other.owner != rule.owner);
        let Some(hiding) = above.find(|other| covers(&other.spec.conditions, &rule.spec.conditions)) else { continue };
        let message = format!(
            "no request reaches the rule for {}, because {} comes first on the load balancer and takes them all",
            render::conditions(&rule.spec.conditions),
            hiding.owner
        );
        let fix = format!("to hand the requests over, take them out of that {}, or delete it", hiding.owner.kind);
        found.push(Diagnostic::new(Code::HiddenRule, &rule.owner, Field::Object, message, fix));
    }
    found
}
