//! A member is served only if the load balancer already keeps out whom the member does.

use std::cell::RefCell;

use lbc_aws_types::{LoadBalancer, MutualTls, Scheme, Switch};

use crate::annotations::{alb, nlb};
use crate::assemble::contribution::{MemberRole, StatedAt, Statement};
use crate::assemble::security_groups::{self, Sources};
use crate::assemble::stack::{Attempt, Participant};
use crate::diagnostic::{Code, Field, Kind};
use crate::facts::{Facts, LiveBalancer, Unavailable};

pub(super) fn check(attempt: &Attempt) {
    let Some(live) = attempt.live() else { return };
    let name = &live.balancer.spec.name;
    if live.balancer.spec.scheme == Scheme::InternetFacing {
        hold_the_internal_by_default(attempt, name);
    }
    // In the group that they come from, one member's restriction protects the others too, be that member held or not.
    let comes_with = |one: &Participant, other: &Participant| {
        one.object != other.object && one.former_groups.iter().any(|group| other.former_groups.contains(group))
    };
    for member in attempt.voters.iter().filter(|member| member.is_active() || !member.former_groups.is_empty()) {
        for (field, shortfall) in shortfalls(member, live, attempt.facts) {
            let message = format!("the load balancer {name} is somebody else's, and {shortfall}");
            let fix = "have its owner enforce this, or name another load balancer";
            for other in attempt.active_voters().filter(|other| comes_with(member, other)) {
                let message = format!(
                    "a restriction of {} protects this Ingress in its group so far, but {message}",
                    member.object
                );
                other.report(Code::Unenforceable, &other.borrows.at.field, message, fix);
            }
            if member.is_active() {
                member.report(Code::Unenforceable, &field, message, fix);
            }
        }
    }
}

/// Naming a load balancer says nothing about who may reach it, so the default scheme counts as on any other.
fn hold_the_internal_by_default(attempt: &Attempt, balancer: &str) {
    if attempt.settings.default_load_balancer_scheme != Scheme::Internal {
        return;
    }
    for member in attempt.active_voters().filter(|member| member.balancer.scheme.is_absent()) {
        let kind = member.object.kind;
        let setting = match kind {
            Kind::Ingress => format!("the annotation {}", alb::SCHEME.name()),
            Kind::Service => format!("the annotation {}", nlb::SCHEME.name()),
            _ => "scheme in its LoadBalancerConfiguration".into(),
        };
        let message = format!(
            "the load balancer {balancer} is internet-facing, and this {kind} states no scheme, so it is internal by default"
        );
        let fix = format!("set {setting} to internet-facing, or name an internal load balancer");
        member.report(Code::Unenforceable, &member.borrows.at.field, message, fix);
    }
}

/// Each restriction of the member that the load balancer lacks, and how.
fn shortfalls(member: &Participant, live: &LiveBalancer, facts: &Facts) -> Vec<(Field, String)> {
    let check = Check { member, live, facts, found: RefCell::default() };
    check.scheme();
    check.security_groups();
    check.sources();
    check.web_acl(&member.balancer.web_acl, Facts::attached_web_acl);
    check.web_acl(&member.balancer.classic_web_acl, Facts::attached_classic_web_acl);
    check.mutual_tls();
    check.found.take()
}

struct Check<'c> {
    member: &'c Participant<'c>,
    live: &'c LiveBalancer,
    facts: &'c Facts,
    found: RefCell<Vec<(Field, String)>>,
}

impl Check<'_> {
    fn refuse(&self, at: &StatedAt, shortfall: &str) {
        self.found.borrow_mut().push((at.field.clone(), shortfall.into()));
    }

    fn scheme(&self) {
        let LoadBalancer { spec, private_link_rules, .. } = &self.live.balancer;
        let stated = &self.member.balancer;
        if stated.scheme.stated() == Some(&Scheme::Internal) && spec.scheme != Scheme::Internal {
            self.refuse(&stated.scheme.at, "its scheme is internet-facing, not internal");
        }
        if stated.private_link_rules.stated() == Some(&Switch::On) && *private_link_rules == Some(Switch::Off) {
            self.refuse(&stated.private_link_rules.at, "it exempts PrivateLink traffic from its inbound rules");
        }
    }

    fn security_groups(&self) {
        let statement = self.member.own_groups();
        let Some(own) = statement.stated().filter(|own| !own.ids.is_empty()) else { return };
        let attached = &self.live.balancer.security_groups;
        if let Some(other) = attached.iter().find(|id| !own.ids.contains(*id)) {
            self.refuse(&statement.at, &format!("its security group {other} is not among these"));
        } else if attached.is_empty() {
            self.refuse(&statement.at, "it has no security groups");
        }
    }

    fn sources(&self) {
        let listeners = &self.member.listeners;
        let sources = listeners.sources();
        // In a Service or a Gateway's configuration, an empty list admits nobody.
        let admits_nobody = self.member.role == MemberRole::Owner
            && !listeners.cidrs.all.is_absent()
            && sources == Sources { path_mtu: sources.path_mtu, ..Sources::default() };
        // Without security groups the targets' rules enforce the sources, which the front end has checked.
        let is_left_to_the_targets = self.member.balancer.has_security_groups.stated() == Some(&false);
        if !(sources.restricts() || admits_nobody) || is_left_to_the_targets {
            return;
        }
        let at = listeners.sources_at();
        let attached = &self.live.balancer.security_groups;
        let ports: Vec<u16> = self.member.port_numbers().collect();
        match security_groups::find_wider_source(attached, &sources, &ports, self.facts) {
            Ok(Some((id, source))) => self.refuse(at, &format!("its security group {id} also lets in {source}")),
            Ok(None) if attached.is_empty() => self.refuse(at, "it has no security groups"),
            Ok(None) => {}
            Err(unavailable) => self.member.blame(&at.field, unavailable.into()),
        }
    }

    fn web_acl(
        &self,
        statement: &Statement<Option<String>>,
        attached: for<'f> fn(&'f Facts, &str) -> Result<Option<&'f String>, Unavailable>,
    ) {
        let Some(Some(wanted)) = self.member.consult(statement).ok() else { return };
        match attached(self.facts, &self.live.balancer.arn) {
            Ok(Some(acl)) if acl == wanted => {}
            Ok(Some(acl)) => self.refuse(&statement.at, &format!("it has another web ACL, {acl}")),
            Ok(None) => self.refuse(&statement.at, "it has no web ACL"),
            Err(unavailable) => self.member.blame(&statement.at.field, unavailable.into()),
        }
    }

    fn mutual_tls(&self) {
        let stated = &self.member.listeners.mutual_tls;
        for spec in self.live.listeners.iter().map(|listener| &listener.spec).filter(|spec| spec.protocol.is_http()) {
            let is_enforced = match (stated.by_port.get(&spec.port), &spec.mutual_tls) {
                (None | Some(MutualTls::Off), _) => true,
                (
                    Some(MutualTls::Verify { trust_store_arn: wanted, ignore_expiry: may_ignore, .. }),
                    Some(MutualTls::Verify { trust_store_arn, ignore_expiry, .. }),
                ) => wanted == trust_store_arn && (*may_ignore || !ignore_expiry),
                (wanted, live) => wanted == live.as_ref(),
            };
            if !is_enforced {
                self.refuse(&stated.all.at, &format!("its port {} does not have this mutual TLS", spec.port));
            }
        }
    }
}
