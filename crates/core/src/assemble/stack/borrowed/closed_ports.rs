//! Ports that the owner's security groups open to nobody. Only the owner can open them.

use lbc_aws_types::{BalancerKind, Permission};

use super::report_shortfall;
use crate::assemble::stack::Attempt;
use crate::diagnostic::Code;

pub(super) fn check(attempt: &Attempt) {
    let Some(live) = attempt.live().filter(|live| !live.balancer.security_groups.is_empty()) else { return };
    let name = &live.balancer.spec.name;
    let is_alb = live.balancer.spec.kind == BalancerKind::Application;
    // An ALB's listeners are the owner's own, so its rules are worth the call to AWS only before a move.
    for member in attempt.active_voters().filter(|member| !is_alb || member.history.is_arriving) {
        // All are asked for before any error returns, so that one round of reads answers them.
        let found: Vec<_> = live.balancer.security_groups.iter().map(|id| attempt.facts.inbound(id)).collect();
        let inbound: Vec<Permission> = match found.into_iter().collect::<Result<Vec<_>, _>>() {
            Ok(rules) => rules.concat(),
            Err(unavailable) if member.history.is_arriving => {
                member.blame(&member.borrows.at.field, unavailable.into());
                continue;
            }
            Err(_) => continue,
        };
        let has_listener = |port: &u16| !is_alb || live.listeners.iter().any(|one| one.spec.port == *port);
        let is_closed = |port: &u16| !inbound.iter().any(|rule| rule.opens(*port));
        for port in member.port_numbers().filter(has_listener).filter(is_closed) {
            let message = format!("no security group of the load balancer {name} opens port {port}");
            let fix = "have its owner admit the clients on that port";
            report_shortfall(attempt, member, Code::ClosedPort, &member.listeners.ports_at.field, message, fix);
        }
    }
}
