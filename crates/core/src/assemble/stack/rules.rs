//! A listener's rules and default actions.

use lbc_aws_types::{Action, Actions, Protocol, RuleSpec};

use super::hidden_rules::EarlierRules;
use super::listener::{SharedPort, redirect_to_https};
use super::target_groups::TargetGroups;
use super::{Attempt, Blocked, Participant};
use crate::assemble::contribution::{DefaultRequest, Response};
use crate::diagnostic::Code;
use crate::limits;
use crate::model::{Listener, Rule, TargetGroupRef};

pub(super) fn add<'a>(
    attempt: &Attempt<'a>,
    port: &SharedPort<'a>,
    listener: &mut Listener,
    target_groups: &mut TargetGroups,
) -> Result<(), Blocked> {
    let protocol = listener.spec.protocol;
    if let Some((member, response)) = default_response(attempt, port)? {
        target_groups.add_those_of(member, response).ok_or(Blocked)?;
        listener.spec.default_actions =
            login_redirect(member, response, protocol).unwrap_or_else(|| actions(attempt, member, response, protocol));
        listener.default_owner = Some(member.object.clone());
    }
    listener.rules = for_port(attempt, port, protocol, target_groups, |_| None);
    Ok(())
}

/// `redirect_of` gives the HTTPS port to which all of a member's rules on this port send their clients.
pub(super) fn for_port<'a>(
    attempt: &Attempt<'a>,
    port: &SharedPort<'a>,
    protocol: Protocol,
    target_groups: &mut TargetGroups,
    redirect_of: impl Fn(&Participant) -> Option<u16>,
) -> Vec<Rule> {
    let mut rules = Vec::new();
    let mut requests: Vec<_> =
        port.active().flat_map(|member| member.rules_on(port.number).map(move |request| (member, request))).collect();
    requests.sort_by_key(|(_, request)| request.rank);
    let mut earlier =
        attempt.conventions.prunes_hidden_rules.then(|| EarlierRules::new(attempt, port.number, protocol));
    for (member, request) in requests {
        // Like upstream, this makes the target groups of a rule that is then left out.
        if target_groups.add_those_of(member, &request.response).is_none() {
            continue;
        }
        if earlier.as_mut().is_some_and(|earlier| !earlier.admit(member, request)) {
            continue;
        }
        let conditions = request.conditions.clone();
        let redirect = redirect_of(member).map(redirect_to_https);
        let spec = match redirect.or_else(|| login_redirect(member, &request.response, protocol)) {
            Some(actions) => RuleSpec { conditions, transforms: Vec::new(), actions },
            None => {
                let actions = actions(attempt, member, &request.response, protocol);
                RuleSpec { conditions, transforms: request.transforms.clone(), actions }
            }
        };
        let rule = Rule { owner: member.object.clone(), spec, tags: request.tags.clone() };
        match member.packs.then(|| limits::split(&rule.spec.conditions)) {
            Some(Ok(pieces)) => rules.extend(pieces.into_iter().map(|conditions| rule.with_conditions(conditions))),
            _ => rules.push(rule),
        }
    }
    rules
}

/// What an HTTP listener does in place of a response that needs a login, which AWS has on HTTPS listeners only. A
/// member without one is held. A redirect serves nothing, and so needs no login.
fn login_redirect(member: &Participant, response: &Response, protocol: Protocol) -> Option<Actions<TargetGroupRef>> {
    let is_exposed = !protocol.is_secure() && !matches!(response.actions.answer, Action::Redirect(_));
    let field = response.login_field.as_ref().filter(|_| is_exposed)?;
    let port = member.secure_ports().min_by_key(|port| (*port != 443, *port));
    if port.is_none() {
        let kind = member.object.kind;
        let message =
            format!("AWS authenticates on HTTPS listeners only, and this {kind} has none, so everybody would get in");
        member.report(Code::Unenforceable, field, message, format!("give the {kind} a certificate and an HTTPS port"));
    }
    port.map(redirect_to_https)
}

/// The response as a listener of this protocol gives it. Reports what an HTTP listener cannot do for it.
fn actions(
    attempt: &Attempt,
    member: &Participant,
    response: &Response,
    protocol: Protocol,
) -> Actions<TargetGroupRef> {
    if protocol.is_secure() {
        return response.actions.clone();
    }
    for reference in response.actions.target_groups() {
        if let TargetGroupRef::Own(resource) = reference
            && let Some(request) = member.target_groups.get(resource)
            && let Some((at, version)) = request.https_only.as_ref().zip(request.spec.protocol_version)
        {
            let kind = member.object.kind;
            let message =
                format!("AWS forwards {version} from HTTPS listeners only, and the {kind} has rules on an HTTP port");
            attempt.report_lack(member, &at.field, &message, "listen on HTTPS alone, or set ssl-redirect");
        }
    }
    response.actions.answer.clone().into()
}

type Claimant<'a> = (&'a Participant<'a>, &'a DefaultRequest);

/// A listener's default actions are one member's. Among several that claim them, the one that has them live stays.
fn default_response<'a>(
    attempt: &Attempt<'a>,
    port: &SharedPort<'a>,
) -> Result<Option<(&'a Participant<'a>, &'a Response)>, Blocked> {
    let served = port.members().filter(|member| member.is_served());
    let claimants: Vec<Claimant> =
        served.filter_map(|member| Some((member, member.default_on(port.number)?))).collect();
    let sole = |test: &dyn Fn(&Claimant) -> bool| {
        let mut passing = claimants.iter().copied().filter(|claimant| test(claimant));
        passing.next().filter(|_| passing.next().is_none())
    };
    let winner = sole(&|_| true)
        .or_else(|| sole(&|claimant| has_live_default(attempt, port, claimant)))
        .or_else(|| sole(&|(member, _)| member.history.was_deployed));

    let has_lost = |member: &Participant| winner.is_none_or(|(winner, _)| winner.object != member.object);
    for (member, request) in claimants.iter().filter(|(member, _)| member.is_active() && has_lost(member)) {
        let mut rivals = winner.iter().chain(&claimants).map(|(rival, _)| &rival.object);
        let Some(rival) = rivals.find(|rival| **rival != member.object) else { continue };
        let message = format!("{rival} also has a default backend on port {}, and a listener has one", port.number);
        let fix = "remove one of them, or make it a rule with the Prefix path /";
        member.report(Code::Conflict, &request.field, message, fix);
    }
    match winner {
        Some((member, request)) if member.is_active() => {
            Ok(request.response.as_ref().map(|response| (member, response)))
        }
        None if claimants.iter().any(|(member, _)| member.is_active()) => Err(Blocked),
        _ => Ok(None),
    }
}

/// Whether the live listener's default actions lead to the claimant's Service.
fn has_live_default(attempt: &Attempt, port: &SharedPort, (member, request): &Claimant) -> bool {
    let Some((service, live)) = request.service.as_ref().zip(port.live) else { return false };
    let mut bindings = attempt.cluster.bindings.of_service(&member.object.namespace, service);
    bindings.any(|binding| live.spec.default_actions.target_groups().any(|arn| *arn == binding.spec.target_group_arn))
}
