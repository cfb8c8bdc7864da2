//! A listener's rules and default actions.

use lbc_aws_types::{Action, Actions, Protocol, ProtocolVersion, RuleSpec};

use super::listener::{Port, redirect_to_https};
use super::shadow::{self, Verdict};
use super::target_groups::Pools;
use super::{Group, Waits};
use crate::annotations::alb;
use crate::api::port_text;
use crate::assemble::tags;
use crate::diagnostic::{Code, Field};
use crate::frontend::ingress::member::Member;
use crate::frontend::ingress::parse::{Pool, Reply, Target};
use crate::model::{Listener, Rule, TargetGroupRef};

pub fn add<'a>(
    group: &Group<'a>,
    port: &Port<'a>,
    listener: &mut Listener,
    pools: &mut Pools<'a, '_>,
) -> Result<(), Waits> {
    let protocol = listener.spec.protocol;
    if let Some((member, reply)) = default_backend(group, port)? {
        let actions = actions(member, reply, protocol, pools).ok_or(Waits)?;
        listener.spec.default_actions = login_redirect(member, reply, protocol).unwrap_or_else(|| {
            check_protocol(group, member, reply, protocol);
            actions
        });
        listener.default_owner = Some(member.object().clone());
    }
    let mut earlier = shadow::Earlier::new(port.number, protocol, group.hosts);
    for member in port.active() {
        let tags = tags::with_defaults(member.balancer.tags.clone(), group.settings);
        for route in &member.routes.rules {
            // Like upstream, this makes the target groups of a rule that is then left out.
            let Some(actions) = actions(member, &route.reply, protocol, pools) else { continue };
            let Verdict { keep, hidden_by } = earlier.judge(member, route);
            if let Some(culprit) = hidden_by {
                let message = format!("no request reaches this path, because {culprit} comes first and takes them all");
                let fix = "put the narrower path first: in the same entry of spec.rules, in an earlier one, or by a lower group.order";
                group.remark(member, Code::HiddenRule, route.field.clone(), message, fix);
            }
            if !keep {
                continue;
            }
            let conditions = route.conditions.clone();
            let spec = match login_redirect(member, &route.reply, protocol) {
                Some(actions) => RuleSpec { conditions, transforms: Vec::new(), actions },
                None => {
                    check_protocol(group, member, &route.reply, protocol);
                    RuleSpec { conditions, transforms: route.transforms.clone(), actions }
                }
            };
            listener.rules.push(Rule { owner: member.object().clone(), spec, tags: tags.clone() });
        }
    }
    Ok(())
}

/// What an HTTP listener does in place of a reply that needs a login, which AWS has on HTTPS listeners only. A member
/// without one is held. A redirect serves nothing, and so needs no login.
fn login_redirect(member: &Member, reply: &Reply, protocol: Protocol) -> Option<Actions<TargetGroupRef>> {
    let is_exposed = !protocol.is_secure() && !matches!(reply.answer, Action::Redirect(_));
    let field = reply.login_field.as_ref().filter(|_| is_exposed)?;
    let port = member.listeners.login_port();
    if port.is_none() {
        let message = "AWS authenticates on HTTPS listeners only, and this Ingress has none, so everybody would get in";
        member.reader.report_at(
            Code::Unenforceable,
            field.clone(),
            message,
            "give the Ingress a certificate and an HTTPS port",
        );
    }
    port.map(redirect_to_https)
}

/// `None` if a target group cannot be built; the member has been told.
fn actions(member: &Member, reply: &Reply, protocol: Protocol, pools: &mut Pools) -> Option<Actions<TargetGroupRef>> {
    let auth = reply.login.as_ref().filter(|_| protocol.is_secure()).map(|login| Box::new(login.auth.clone()));
    Actions { auth, answer: reply.answer.clone() }.rename_target_groups(|target| match target {
        Target::GroupArn(arn) => Some(TargetGroupRef::Arn(arn.clone())),
        _ => pools.add(member, pool(member, target)?),
    })
}

fn pool<'m, 'a>(member: &'m Member<'a>, target: &Target) -> Option<&'m Pool<'a>> {
    let Target::Service { name, port } = target else { return None };
    member.routes.pools.get(&(name.clone(), port_text(port)))
}

/// Reports what an HTTP listener cannot do for a reply that it is going to have.
fn check_protocol(group: &Group, member: &Member, reply: &Reply, protocol: Protocol) {
    let (Action::Forward(forward), false) = (&reply.answer, protocol.is_secure()) else { return };
    let versions = forward.groups.iter().filter_map(|entry| pool(member, &entry.group)?.spec.protocol_version);
    for version in versions.filter(|version| *version != ProtocolVersion::Http1) {
        let message =
            format!("AWS forwards {version} from HTTPS listeners only, and the Ingress has rules on an HTTP port");
        let fix = "listen on HTTPS alone, or set ssl-redirect";
        group.report_lack(member, alb::BACKEND_PROTOCOL_VERSION.name(), &message, fix);
    }
}

/// A listener has one default backend. Among several, the one that is in place stays.
fn default_backend<'a>(group: &Group<'a>, port: &Port<'a>) -> Result<Option<(&'a Member<'a>, &'a Reply)>, Waits> {
    let claims = |member: &&Member| {
        member.ingress.spec.default_backend.is_some() && (member.is_active() || member.was_deployed())
    };
    let claimants: Vec<_> = port.members.iter().copied().filter(claims).collect();
    let sole = |test: &dyn Fn(&Member) -> bool| {
        let mut passing = claimants.iter().copied().filter(|member| test(member));
        passing.next().filter(|_| passing.next().is_none())
    };
    let winner = sole(&|_| true)
        .or_else(|| sole(&|member| is_live_default(group, port, member)))
        .or_else(|| sole(&|member| member.was_deployed()));
    for member in claimants.iter().filter(|member| winner.is_none_or(|winner| winner.object() != member.object())) {
        let Some(other) = winner.iter().chain(&claimants).find(|other| other.object() != member.object()) else {
            continue;
        };
        let message =
            format!("{} also has a default backend on port {}, and a listener has one", other.object(), port.number);
        let fix = "remove one of them, or make it a rule with the Prefix path /";
        if member.is_active() {
            member.reader.report_at(Code::Conflict, Field::Path("spec.defaultBackend".into()), message, fix);
        }
    }
    match winner {
        None if !claimants.is_empty() && claimants.iter().any(|member| member.is_active()) => Err(Waits),
        _ => Ok(winner
            .filter(|member| member.is_active())
            .and_then(|member| Some((member, member.routes.default.as_ref()?)))),
    }
}

/// Whether the live listener's default actions lead to the Service of this member's default backend.
fn is_live_default(group: &Group, port: &Port, member: &Member) -> bool {
    let service = member.ingress.spec.default_backend.as_ref().and_then(|backend| backend.service.as_ref());
    let mut bindings = service
        .into_iter()
        .flat_map(|service| group.cluster.bindings.of_service(&member.object().namespace, &service.name));
    bindings.any(|binding| {
        port.live
            .is_some_and(|live| live.default_actions.target_groups().any(|arn| *arn == binding.spec.target_group_arn))
    })
}
