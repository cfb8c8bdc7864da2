//! Whether the load balancer is there, can serve the members, and is lent to this cluster.

use lbc_aws_types::{BalancerKind, LoadBalancer};

use crate::annotations::quote;
use crate::assemble::Fault;
use crate::assemble::stack::{Attempt, Blocked, Participant};
use crate::diagnostic::Code;
use crate::model::{LOAN_TAG, Loans, NoConsent, NumberSet};

/// Reports to each member what keeps it off the load balancer. Fails if none can be on it.
pub(super) fn check(attempt: &Attempt) -> Result<(), Blocked> {
    if attempt.facts.offline && attempt.live().is_none() {
        return Ok(());
    }
    let mut share = None;
    for member in attempt.active_voters() {
        match share_for(attempt, member) {
            Ok(lent) => share = Some(lent),
            Err(fault) => member.blame(&member.borrows.at.field, fault),
        }
    }
    let (share, live) = share.zip(attempt.live()).ok_or(Blocked)?;
    if live.balancer.spec.kind == BalancerKind::Network {
        check_ports(attempt, &live.balancer, &share);
    }
    Ok(())
}

fn share_for(attempt: &Attempt, member: &Participant) -> Result<NumberSet, Fault> {
    let named = member.borrows.stated();
    let Some(live) = attempt.live() else {
        let name = named.map_or("", |existing| &existing.name);
        let message = format!("there is no load balancer named {} in this account and region", quote(name));
        return Err(not_lent(message, "create it, or correct the name"));
    };
    let LoadBalancer { spec, arn, vpc_id, .. } = &live.balancer;
    let name = &spec.name;
    if named.is_some_and(|existing| existing.name != *name) {
        return Err(not_lent(format!("AWS spells this name {name}"), "write it that way"));
    }
    if named.and_then(|existing| existing.arn.as_ref()).is_some_and(|stated| stated != arn) {
        return Err(not_lent(format!("the load balancer {name} has the ARN {arn}"), "write that ARN, or the name"));
    }
    if spec.kind != attempt.conventions.kind {
        let needed = attempt.conventions.kind;
        let message = format!("{name} is of the type {}, and this {} needs {needed}", spec.kind, member.object.kind);
        return Err(not_lent(message, "name another load balancer"));
    }
    if *vpc_id != attempt.facts.vpc_id {
        let message = format!("{name} is in {vpc_id}, and this cluster's targets are in {}", attempt.facts.vpc_id);
        return Err(not_lent(message, "name a load balancer of the cluster's VPC"));
    }

    let loans = Loans::of(spec.kind, &live.tags);
    let cluster = &attempt.settings.cluster_name;
    let is_alb = spec.kind == BalancerKind::Application;
    loans.share_of(cluster).map_err(|refusal| {
        let proposal = if is_alb { loans.free_band(cluster) } else { served_ports(attempt) };
        not_lent(explain(&refusal, name, cluster, is_alb), tag_fix(&live.balancer, cluster, &proposal))
    })
}

/// Holds the members of an NLB that ask for a port which is not free for this cluster.
fn check_ports(attempt: &Attempt, balancer: &LoadBalancer, share: &NumberSet) {
    let name = &balancer.spec.name;
    for member in attempt.members.iter().filter(|member| member.is_active()) {
        let fault = |port: u16| match attempt.facts.live.taken_ports.get(&port) {
            Some(holder) => {
                let holder = holder.as_ref().map_or("a listener of somebody else's".into(), ToString::to_string);
                Some(not_lent(format!("port {port} of {name} is taken by {holder}"), "use another port"))
            }
            None if share.contains(port.into()) => None,
            None => {
                let message = format!("port {port} of {name} is not lent to this cluster, which has {share}");
                let wider = share.ranges().chain(served_ports(attempt).ranges()).collect();
                let fix = tag_fix(balancer, &attempt.settings.cluster_name, &wider);
                Some(not_lent(message, format!("use one of those ports, or {fix}")))
            }
        };
        for fault in member.served_ports().filter_map(|(port, _)| fault(port)) {
            member.blame(&member.listeners.ports_at.field, fault);
        }
    }
}

fn served_ports(attempt: &Attempt) -> NumberSet {
    let members = attempt.members.iter().filter(|member| member.is_active());
    members.flat_map(Participant::served_ports).map(|(port, _)| u32::from(port)..=u32::from(port)).collect()
}

fn tag_fix(balancer: &LoadBalancer, cluster: &str, share: &NumberSet) -> String {
    let arn = &balancer.arn;
    format!(
        "have its owner run: aws elbv2 add-tags --resource-arns {arn} --tags 'Key={LOAN_TAG}{cluster},Value={share}'"
    )
}

fn explain(refusal: &NoConsent, name: &str, cluster: &str, is_alb: bool) -> String {
    let tag = format!("{LOAN_TAG}{cluster}");
    let form =
        if is_alb { "one range of priorities from 1 to 50000" } else { "ports and ranges with spaces between them" };
    match refusal {
        NoConsent::NoTag => format!("the load balancer {name} has no tag {tag}, by which its owner consents"),
        NoConsent::Malformed(text) => format!("the tag {tag} of {name} is {}, and must be {form}", quote(text)),
        NoConsent::Overlap(other, theirs) => {
            format!("the tag {tag} of {name} overlaps {theirs}, which the cluster {} has", quote(other))
        }
    }
}

fn not_lent(message: String, fix: impl Into<String>) -> Fault {
    Fault::new(Code::NotLent, message, fix)
}
