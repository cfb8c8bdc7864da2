//! The load balancer's listeners, each from the members on its port.

use std::collections::BTreeMap;

use lbc_aws_types::{Action, Actions, Attributes, ListenerSpec, MutualTls, Protocol, Redirect, RedirectStatus, Tags};

use super::agreement::{Current, Setting, agree_on_attributes, left_alone};
use super::target_groups::TargetGroups;
use super::{Attempt, Blocked, Participant, adoption, balancer, certificates, rules, service_group};
use crate::assemble::contribution::{MemberRole, PortUse, Statement};
use crate::diagnostic::{Code, Field, ObjectRef};
use crate::model::Listener;
use crate::settings::Gate;

/// A port that at least one active member asks for.
pub(super) struct SharedPort<'a> {
    pub number: u16,
    /// In the members' order, with the held ones that are on it or may be.
    pub voters: Vec<&'a Participant<'a>>,
    guests: Vec<&'a Participant<'a>>,
    pub live: Option<&'a lbc_aws_types::Listener>,
}

impl<'a> SharedPort<'a> {
    pub fn members(&self) -> impl Iterator<Item = &'a Participant<'a>> {
        self.voters.iter().chain(&self.guests).copied()
    }

    pub fn active(&self) -> impl Iterator<Item = &'a Participant<'a>> {
        self.members().filter(|member| member.is_active())
    }

    fn usage_by(&self, member: &Participant) -> Option<PortUse> {
        member.port(self.number).map(|request| request.usage)
    }
}

pub(super) fn ports<'a>(attempt: &Attempt<'a>) -> Vec<SharedPort<'a>> {
    let mut by_number = BTreeMap::new();
    for number in attempt.active_voters().flat_map(|member| member.port_numbers()) {
        let live = live_listener(attempt, number);
        by_number.insert(number, SharedPort { number, voters: Vec::new(), guests: Vec::new(), live });
    }
    for member in attempt.members {
        if member.role == MemberRole::Peer && member.ports.is_none() {
            by_number.values_mut().for_each(|port| port.voters.push(member));
        }
        for number in member.port_numbers() {
            let Some(port) = by_number.get_mut(&number) else { continue };
            match member.role {
                MemberRole::Owner | MemberRole::Peer => port.voters.push(member),
                MemberRole::Guest => port.guests.push(member),
                MemberRole::Bystander | MemberRole::Superseded => {}
            }
        }
    }
    let mut ports: Vec<SharedPort> = by_number.into_values().collect();
    if attempt.membership.id.is_service_group() {
        // A port is its owner's alone.
        ports.iter_mut().for_each(|port| port.voters.retain(|member| member.is_active()));
        ports.retain(|port| {
            !port.voters.iter().any(|owner| service_group::ports::is_closing(attempt, port.number, owner))
        });
    }
    ports.sort_by_key(|port| port.active().find_map(|member| Some(member.port(port.number)?.rank)));
    ports
}

fn live_listener<'a>(attempt: &Attempt<'a>, port: u16) -> Option<&'a lbc_aws_types::Listener> {
    attempt.live()?.listeners.iter().find(|listener| listener.spec.port == port)
}

/// A listener that answers 404, and has no rules, certificates or TLS settings yet.
pub(super) fn bare(port: u16, protocol: Protocol, owners: Vec<ObjectRef>, tags: Tags) -> Listener {
    Listener {
        resource: port.to_string(),
        owners,
        spec: ListenerSpec::answering_404(port, protocol),
        default_owner: None,
        certificates: Vec::new(),
        keeps_certificates: false,
        attributes: Attributes::new(),
        tags,
        rules: Vec::new(),
    }
}

/// `None` if no member needs a listener on the port, or it cannot open for want of a certificate.
pub(super) fn build<'a>(
    attempt: &Attempt<'a>,
    port: &SharedPort<'a>,
    all: &[SharedPort<'a>],
    target_groups: &mut TargetGroups,
) -> Result<Option<Listener>, Blocked> {
    if !port.active().any(|member| port.usage_by(member) == Some(PortUse::Serves)) {
        return Ok(None);
    }
    let protocol = protocol(attempt, port)?;
    let attributes = attributes(attempt, port, protocol)?;
    let owners = port.active().filter(|member| port.usage_by(member) != Some(PortUse::Configures));
    let owners = owners.map(|member| member.object.clone()).collect();
    let mut listener = bare(port.number, protocol, owners, balancer::shared_tags(attempt, &port.voters)?);
    listener.attributes = attributes;
    if protocol.is_secure() {
        add_tls_settings(attempt, port, &mut listener)?;
        if !certificates::add(attempt, port, &mut listener)? {
            return Ok(None);
        }
    } else if let Some(target) = ssl_redirect(attempt, port, all)? {
        listener.spec.default_actions = redirect_to_https(target);
        return Ok(Some(listener));
    }
    rules::add(attempt, port, &mut listener, target_groups)?;
    Ok(Some(listener))
}

fn protocol<'a>(attempt: &Attempt<'a>, port: &SharedPort<'a>) -> Result<Protocol, Blocked> {
    let live = port.live.map(|live| live.spec.protocol);
    let setting = Setting::new(live, Protocol::Http).on_port(port.number).protects(|_| true);
    setting.agree_among(attempt, &port.voters, |member| {
        Statement::new(member.protocol(port.number).into(), member.listeners.ports_at.clone())
    })
}

/// The class of the port's first member overrides the others key by key.
fn attributes<'a>(attempt: &Attempt<'a>, port: &SharedPort<'a>, protocol: Protocol) -> Result<Attributes, Blocked> {
    let mut of_class = port.voters.iter().take(1).flat_map(|first| &first.balancer.imposed.listener_attributes);
    let imposed = of_class.find(|(number, meant, _)| *number == port.number && *meant == protocol);
    let imposed = imposed.map(|(.., attributes)| attributes.clone()).unwrap_or_default();
    agree_on_attributes(attempt, &port.voters, port.live.is_some(), &imposed, |member| {
        member.port(port.number).map(|request| request.attributes.clone()).unwrap_or_default()
    })
}

fn add_tls_settings<'a>(attempt: &Attempt<'a>, port: &SharedPort<'a>, listener: &mut Listener) -> Result<(), Blocked> {
    let number = port.number;
    let live = port.live.map(|live| &live.spec).filter(|live| live.protocol.is_secure());
    let default_policy = attempt.settings.default_ssl_policy.clone();
    let setting =
        Setting::new(live.and_then(|live| live.ssl_policy.clone()), default_policy).on_port(number).lasts(|_| true);
    let policy = match adoption::kept_tls_policy(attempt, number, live) {
        Some(kept) => Ok(kept),
        None => setting.agree_among(attempt, &port.voters, |member| member.listeners.ssl_policy.on(number)),
    };
    let setting = Setting::new(left_alone(live.is_some()), None).on_port(number);
    let alpn =
        setting.agree_among(attempt, &port.voters, |member| member.listeners.alpn.on(number).map(|alpn| Some(*alpn)));
    listener.spec.mutual_tls = mutual_tls(attempt, port, live)?;
    listener.spec.ssl_policy = Some(policy?);
    listener.spec.alpn = alpn?;
    Ok(())
}

fn mutual_tls<'a>(
    attempt: &Attempt<'a>,
    port: &SharedPort<'a>,
    live: Option<&ListenerSpec>,
) -> Result<Option<MutualTls>, Blocked> {
    let number = port.number;
    let is_on = |setting: &Option<MutualTls>| !matches!(setting, None | Some(MutualTls::Off));
    let current = live.map(|live| live.mutual_tls.clone());
    let is_live = current.as_ref().is_some_and(is_on);
    let resets = is_live && attempt.settings.gates.on(Gate::EnhancedDefaultBehavior);
    let setting = Setting::new(current, resets.then_some(MutualTls::Off)).on_port(number).protects(is_on);
    let agreed =
        setting.lasts(if resets { is_on } else { |_| false }).agree_among(attempt, &port.voters, |member| {
            member.listeners.mutual_tls.on(number).map(|mode| Some(mode.clone()))
        })?;
    if is_live && agreed.is_none() {
        let message = format!("port {number} goes on asking for client certificates, although no manifest says so");
        let fix = format!(r#"to end that, set mutual-authentication to [{{"port": {number}, "mode": "off"}}]"#);
        port.active().for_each(|member| attempt.remark(member, Code::RestrictionKept, &Field::Object, &message, &fix));
        if attempt.facts.live.sibling_ports.contains(&number) {
            return Ok(live.and_then(|live| live.mutual_tls.clone()));
        }
    }
    Ok(agreed)
}

pub(super) fn redirect_to_https<G>(port: u16) -> Actions<G> {
    let protocol = Protocol::Https.to_string();
    let port = port.to_string();
    Action::Redirect(Box::new(Redirect { protocol, port, ..Redirect::unchanged(RedirectStatus::Permanent) })).into()
}

fn asks_for_redirect(member: &Participant) -> bool {
    !member.listeners.ssl_redirect.is_absent()
}

/// The HTTPS port that an HTTP listener redirects to. Any voter may ask for it, whatever its ports.
fn ssl_redirect<'a>(
    attempt: &Attempt<'a>,
    port: &SharedPort<'a>,
    all: &[SharedPort<'a>],
) -> Result<Option<u16>, Blocked> {
    let current = live_ssl_redirect(attempt, port);
    // A redirect cannot outlive the port that it leads to.
    let leads_somewhere = matches!(current, Current::Is(Some(target)) if has_https_port(all, target));
    let setting = Setting::new(current, None).on_port(port.number);
    let setting = setting.lasts(if leads_somewhere { Option::is_some } else { |_| false });
    let agreed = setting.agree(attempt, |member| member.listeners.ssl_redirect.map(|target| Some(*target)))?;
    if let Some(target) = agreed {
        check_redirect_target(attempt, target, all)?;
        tell_members_without_https(attempt, port, target);
    }
    Ok(agreed)
}

fn live_ssl_redirect(attempt: &Attempt, port: &SharedPort) -> Current<Option<u16>> {
    let Some(live) = port.live else { return Current::Missing };
    let actions = &live.spec.default_actions;
    let Action::Redirect(redirect) = &actions.answer else { return Current::Is(None) };
    // A default backend can make the same redirect, and leaves the listener its rules.
    let mut live_routes = attempt.facts.live.routes.iter();
    let on_record = live_routes.find(|route| route.port == port.number && route.has_conditions(&[]) && route.recorded);
    let has_default_backend = || port.voters.iter().any(|member| member.answers_by_default(port.number));
    let is_by_backend = on_record.map_or_else(has_default_backend, |default| default.owner.is_some())
        && !attempt.voters.iter().any(|member| asks_for_redirect(member));
    Current::Is(redirect.port.parse().ok().filter(|target| !is_by_backend && *actions == redirect_to_https(*target)))
}

fn has_https_port(all: &[SharedPort], number: u16) -> bool {
    let is_https = |member: &Participant| member.protocol(number) == Some(Protocol::Https);
    all.iter().any(|port| port.number == number && port.active().any(is_https))
}

fn check_redirect_target(attempt: &Attempt, target: u16, all: &[SharedPort]) -> Result<(), Blocked> {
    let is_live = live_listener(attempt, target).is_some_and(|live| live.spec.protocol.is_secure());
    if has_https_port(all, target) || is_live && attempt.has_held_with_live_rules() {
        return Ok(());
    }
    let askers: Vec<_> =
        attempt.active_voters().filter(|member| member.listeners.ssl_redirect.stated() == Some(&target)).collect();
    if askers.is_empty() || attempt.voters.iter().any(|member| member.protocol(target) == Some(Protocol::Https)) {
        return Err(Blocked);
    }
    let message = format!("there is no HTTPS listener on port {target} to redirect to");
    let fix = format!(r#"add {{"HTTPS": {target}}} to listen-ports"#);
    let mut is_error = false;
    for member in askers {
        is_error |= attempt.report_lack(member, &member.listeners.ssl_redirect.at.field, &message, &fix);
    }
    if is_error { Err(Blocked) } else { Ok(()) }
}

fn tell_members_without_https(attempt: &Attempt, port: &SharedPort, target: u16) {
    let has_routes = |member: &Participant| !member.rules.is_empty() || member.answers_by_default(port.number);
    for member in port.active().filter(|member| member.secure_ports().next().is_none() && has_routes(member)) {
        let author = attempt.voters.iter().find(|member| asks_for_redirect(member));
        let author = author.map_or("the group".into(), |member| member.object.to_string());
        let kind = member.object.kind;
        let message =
            format!("the ssl-redirect of {author} leaves the HTTP ports no rules, and this {kind} has no HTTPS port");
        let fix = format!(r#"add {{"HTTPS": {target}}} to listen-ports"#);
        let field = &member.listeners.ports_at.field;
        // No manifest in good order asks for this redirect, so none asks for the end of the member's routes either.
        if !attempt.active_voters().any(asks_for_redirect) && attempt.facts.live.serves(&member.object) {
            member.report(Code::Conflict, field, format!("{message}, so its rules stay as they are"), fix);
        } else {
            attempt.remark(member, Code::HiddenRule, field, message, fix);
        }
    }
}
