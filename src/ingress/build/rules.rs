//! A listener's rules and default actions.

use lbc_aws::{Actions, Answer, Protocol, ProtocolVersion, RuleSpec};

use super::listener::Port;
use super::shadow::{self, Verdict};
use super::target_groups::Pools;
use super::{Group, Waits};
use crate::annotations::alb;
use crate::build::{port_text, tags};
use crate::diagnostic::{Code, Field};
use crate::ingress::member::Member;
use crate::ingress::parse::{Reply, Target};
use crate::model::{GroupRef, Listener, Rule};

pub fn add<'a>(
    group: &Group<'a>,
    port: &Port<'a>,
    listener: &mut Listener,
    pools: &mut Pools<'a, '_>,
) -> Result<(), Waits> {
    let protocol = listener.spec.protocol;
    if let Some((member, reply)) = default_backend(group, port)? {
        listener.spec.default_actions = actions(group, member, reply, protocol, pools).ok_or(Waits)?;
        listener.default_owner = Some(member.object().clone());
    }
    let mut earlier = shadow::Earlier::new(port.number, protocol);
    for member in port.active() {
        let tags = tags::with_defaults(member.balancer.tags.clone(), group.settings);
        for route in &member.routes.rules {
            // Like upstream, this makes the target groups of a rule that is then left out.
            let Some(actions) = actions(group, member, &route.reply, protocol, pools) else { continue };
            let Verdict { keep, hidden_by } = earlier.judge(member, route);
            if let Some(culprit) = hidden_by {
                let message = format!("no request reaches this path, because {culprit} comes first and takes them all");
                let fix = "put the narrower path first: in the same entry of spec.rules, in an earlier one, or by a lower group.order";
                group.remark(member, Code::HiddenRule, route.field.clone(), message, fix);
            }
            if keep {
                let spec =
                    RuleSpec { conditions: route.conditions.clone(), transforms: route.transforms.clone(), actions };
                listener.rules.push(Rule { owner: member.object().clone(), spec, tags: tags.clone() });
            }
        }
    }
    Ok(())
}

/// `None` if a target group cannot be built; the member has been told.
fn actions<'a>(
    group: &Group<'a>,
    member: &'a Member<'a>,
    reply: &Reply,
    protocol: Protocol,
    pools: &mut Pools<'a, '_>,
) -> Option<Actions<GroupRef>> {
    let login = reply.login.as_ref();
    if let Some(login) = login.filter(|_| !protocol.is_secure() && matches!(reply.answer, Answer::Forward(_))) {
        let message = "AWS authenticates on HTTPS listeners only, so the Ingress's HTTP port lets everybody in";
        group.remark(
            member,
            Code::Unauthenticated,
            login.field.clone(),
            message,
            "set ssl-redirect, or listen on HTTPS alone",
        );
    }
    let auth = login.filter(|_| protocol.is_secure()).map(|login| Box::new(login.auth.clone()));
    Actions { auth, answer: reply.answer.clone() }.rename_groups(|target| match target {
        Target::GroupArn(arn) => Some(GroupRef::Arn(arn.clone())),
        Target::GroupName(_) => None,
        Target::Service { name, port } => {
            let pool = member.routes.pools.get(&(name.clone(), port_text(port)))?;
            if let Some(version) = pool.spec.protocol_version.filter(|version| *version != ProtocolVersion::Http1)
                && !protocol.is_secure()
            {
                let message = format!(
                    "AWS forwards {version} from HTTPS listeners only, and the Ingress has rules on an HTTP port"
                );
                let fix = "listen on HTTPS alone, or set ssl-redirect";
                group.report_lack(member, alb::BACKEND_PROTOCOL_VERSION.name(), &message, fix);
            }
            pools.add(member, pool)
        }
    })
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
        port.live.is_some_and(|live| live.default_actions.groups().any(|arn| *arn == binding.spec.target_group_arn))
    })
}
