//! Each port of a shared NLB has one owner: the Service that has it live, or else the oldest that asks for it.
//!
//! A port changes hands by closing and opening again. So the sources of one Service never lead to another's targets.

use std::collections::{BTreeMap, BTreeSet};

use crate::assemble::Fault;
use crate::assemble::stack::{Assembler, Participant};
use crate::diagnostic::{Code, NO_FIX, ObjectRef};
use crate::limits;
use crate::model::StackId;

pub(crate) fn port_is_taken(port: u16, holder: &ObjectRef, id: &StackId) -> Fault {
    let message = format!("{holder} has port {port} in the group {}, and a port has one listener", id.name());
    let fix = format!("use another port or another group, or take the port from {holder}");
    Fault::new(Code::Conflict, message, fix)
}

/// Holds the members that cannot have all their ports. `members` has the oldest first.
pub(in crate::assemble::stack) fn assign(assembler: &Assembler, members: &[Participant]) {
    // A member that is held keeps the live ports that it would have given up, which may cost another member one.
    while let Some((loser, fault)) = first_loser(assembler, members) {
        loser.blame(&loser.listeners.ports_at.field, fault);
        loser.hold();
    }
    for member in members.iter().filter(|member| member.is_active()) {
        for port in member.port_numbers().filter(|port| is_closing(assembler, *port, member)) {
            let message = format!("port {port} opens when the listener of the Service that had it is gone");
            member.report(Code::Waiting, &member.listeners.ports_at.field, message, NO_FIX);
            // One that serves goes on without the port, so that two can swap theirs. Another would get its address too soon.
            if !member.history.was_deployed {
                member.hold();
            }
        }
    }
}

/// Whether the port that a member has been given still has the listener of another Service.
pub(in crate::assemble::stack) fn is_closing(assembler: &Assembler, port: u16, member: &Participant) -> bool {
    let live = &assembler.facts.live;
    let Some(listener) = live.main().and_then(|main| main.listeners.iter().find(|one| one.spec.port == port)) else {
        return false;
    };
    // What an adopted or retained NLB came with stays until a member takes it over.
    let mut adopted = live.adoption.iter().flat_map(|adoption| &adoption.routes);
    if adopted.any(|route| route.port == port && route.is_foreign) {
        return false;
    }
    match live.routes.iter().find(|route| route.arn == listener.arn).and_then(|route| route.owner.as_ref()) {
        Some(owner) => *owner != member.object,
        // That Service may be gone. A listener that was made for no Service is taken over.
        None => listener.spec.default_actions.target_groups().any(|arn| {
            live.target_group_resources.contains_key(arn) && live.target_group_owners.get(arn) != Some(&member.object)
        }),
    }
}

fn first_loser<'a>(assembler: &Assembler, members: &'a [Participant<'a>]) -> Option<(&'a Participant<'a>, Fault)> {
    let id = &assembler.membership.id;
    let active = || members.iter().filter(|member| member.is_active());
    let clash = |member: &Participant, holders: &BTreeMap<u16, &ObjectRef>| {
        member.port_numbers().find_map(|port| {
            let holder = holders.get(&port).filter(|holder| ***holder != member.object)?;
            Some(port_is_taken(port, holder, id))
        })
    };
    let mut holders = kept_ports(assembler, members);
    // This comes first, so that a member which is held anyway takes no free port from a younger one.
    if let Some(loser) = active().find_map(|member| Some((member, clash(member, &holders)?))) {
        return Some(loser);
    }
    for member in active() {
        if let Some(fault) = clash(member, &holders) {
            return Some((member, fault));
        }
        let new: BTreeSet<u16> = member.port_numbers().filter(|port| !holders.contains_key(port)).collect();
        let total = holders.len() + new.len();
        if !new.is_empty() && total > limits::NLB_LISTENERS.most {
            return Some((member, does_not_fit(total)));
        }
        holders.extend(new.into_iter().map(|port| (port, &member.object)));
    }
    None
}

/// The live ports whose owners still ask for them, or are held.
fn kept_ports<'a>(assembler: &Assembler, members: &'a [Participant]) -> BTreeMap<u16, &'a ObjectRef> {
    let mut kept = BTreeMap::new();
    for route in &assembler.facts.live.routes {
        let owner = members.iter().find(|member| route.owner.as_ref() == Some(&member.object));
        let keeper = owner.filter(|owner| !owner.is_active() || owner.port(route.port).is_some());
        kept.extend(keeper.map(|keeper| (route.port, &keeper.object)));
    }
    kept
}

fn does_not_fit(total: usize) -> Fault {
    let most = limits::NLB_LISTENERS.most;
    let message = format!("with this Service the NLB would have {total} listeners, and AWS allows {most}");
    Fault::new(Code::OverQuota, message, "use fewer ports or another group, since this quota cannot be raised")
}
