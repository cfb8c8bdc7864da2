//! The ALB's listeners, each from the members on its port.

use std::collections::BTreeMap;

use lbc_aws_types::{Action, Actions, Attributes, ListenerSpec, MutualTls, Protocol, Redirect, RedirectStatus};

use super::agree::{Current, Setting, left_alone};
use super::target_groups::Pools;
use super::{Group, Waits, balancer, certificates, rules};
use crate::annotations::{Reading, alb};
use crate::api::KeyValue;
use crate::assemble::bare_listener;
use crate::diagnostic::{Code, Field};
use crate::frontend::ingress::member::Member;
use crate::model::{Certificate, Listener};
use crate::settings::Gate;

/// A port that at least one active member listens on.
pub struct Port<'a> {
    pub number: u16,
    /// In the group's order, with the held members that are on it or may be.
    pub members: Vec<&'a Member<'a>>,
    pub live: Option<&'a ListenerSpec>,
}

impl<'a> Port<'a> {
    pub fn active(&self) -> impl Iterator<Item = &'a Member<'a>> {
        self.members.iter().copied().filter(|member| member.is_active())
    }
}

pub fn ports<'a>(group: &Group<'a>) -> Vec<Port<'a>> {
    let numbers = |member: &'a Member<'a>| member.listeners.ports.iter().flat_map(BTreeMap::keys).copied();
    let mut by_number: BTreeMap<u16, Vec<_>> =
        group.active().flat_map(numbers).map(|number| (number, Vec::new())).collect();
    for member in &group.members {
        if member.listeners.ports.is_none() {
            by_number.values_mut().for_each(|members| members.push(*member));
        }
        for number in numbers(member) {
            by_number.entry(number).and_modify(|members| members.push(*member));
        }
    }
    by_number
        .into_iter()
        .map(|(number, members)| Port { number, members, live: live_listener(group, number) })
        .collect()
}

fn live_listener<'a>(group: &Group<'a>, port: u16) -> Option<&'a ListenerSpec> {
    group.live()?.listeners.iter().map(|listener| &listener.spec).find(|spec| spec.port == port)
}

pub fn build<'a>(
    group: &Group<'a>,
    port: &Port<'a>,
    all: &[Port<'a>],
    pools: &mut Pools<'a, '_>,
) -> Result<Listener, Waits> {
    let setting = Setting::new(alb::LISTEN_PORTS, port.live.map(|live| live.protocol), Protocol::Http);
    let setting = setting.on_port(port.number).protects(|_| true);
    let protocol = group.agree(&port.members, setting, |member| member.listeners.protocol(port.number).into())?;
    let owners = port.active().map(|member| member.object().clone()).collect();
    let mut listener = Listener {
        attributes: attributes(group, port, protocol)?,
        ..bare_listener(port.number, protocol, owners, balancer::shared_tags(group, &port.members)?)
    };
    if protocol.is_secure() {
        secure(group, port, &mut listener)?;
    } else if let Some(target) = ssl_redirect(group, port, all)? {
        listener.spec.default_actions = redirect_to_https(target);
        return Ok(listener);
    }
    rules::add(group, port, &mut listener, pools)?;
    Ok(listener)
}

fn secure<'a>(group: &Group<'a>, port: &Port<'a>, listener: &mut Listener) -> Result<(), Waits> {
    let live = port.live.filter(|live| live.protocol.is_secure());
    let default = group.settings.default_ssl_policy.clone();
    let setting =
        Setting::new(alb::SSL_POLICY, live.and_then(|live| live.ssl_policy.clone()), default).on_port(port.number);
    let policy = group.agree(&port.members, setting.lasts(|_| true), |member| member.listeners.ssl_policy.clone());
    listener.spec.mutual_tls = mutual_tls(group, port, live)?;
    listener.spec.ssl_policy = Some(policy?);
    for member in port.active() {
        let owned = |arn: &String| Certificate { arn: arn.clone(), owner: member.object().clone() };
        listener.certificates.extend(certificates::on_port(group, port, member).iter().map(owned));
    }
    if !listener.certificates.is_empty() {
        return Ok(());
    }
    if port.members.iter().any(|member| !member.is_active() || member.reader.has_errors()) {
        // The certificate may be a held member's.
        return live.map(|_| ()).ok_or(Waits);
    }
    let message = format!("the HTTPS port {} has no certificate, and there is no host to find one by", port.number);
    let fix = "add the annotation certificate-arn, or a rule with a host";
    let blamed = port.active().filter(|member| group.report_lack(member, alb::LISTEN_PORTS.name(), &message, fix));
    if blamed.count() > 0 { Err(Waits) } else { Ok(()) }
}

fn mutual_tls<'a>(group: &Group<'a>, port: &Port<'a>, live: Option<&ListenerSpec>) -> Result<Option<MutualTls>, Waits> {
    let is_on = |setting: &Option<MutualTls>| !matches!(setting, None | Some(MutualTls::Off));
    let current = live.map(|live| live.mutual_tls.clone());
    let resets = group.settings.gates.on(Gate::EnhancedDefaultBehavior) && current.as_ref().is_some_and(is_on);
    let is_live = current.as_ref().is_some_and(is_on);
    let setting = Setting::new(alb::MUTUAL_AUTHENTICATION, current, resets.then_some(MutualTls::Off));
    let setting = setting.on_port(port.number).protects(is_on).lasts(if resets { is_on } else { |_| false });
    let agreed = group.agree(&port.members, setting, |member| {
        member.listeners.mutual_tls.as_ref().and_then(|by_port| by_port.get(&port.number).cloned().map(Some).into())
    })?;
    for member in port.active().filter(|_| is_live && agreed.is_none()) {
        let message =
            format!("port {} goes on asking for client certificates, although no manifest says so", port.number);
        let fix = format!(r#"to end that, set mutual-authentication to [{{"port": {}, "mode": "off"}}]"#, port.number);
        group.remark(member, Code::RestrictionKept, Field::Object, message, fix);
    }
    Ok(agreed)
}

/// The class of the port's first member overrides the annotations key by key.
fn attributes<'a>(group: &Group<'a>, port: &Port<'a>, protocol: Protocol) -> Result<Attributes, Waits> {
    let mut of_class = port.members.iter().take(1).flat_map(|first| &first.class.params.listeners);
    let imposed = of_class.find(|entry| entry.port == i32::from(port.number) && entry.protocol == protocol.to_string());
    let imposed = imposed.map(|entry| KeyValue::to_map(&entry.listener_attributes)).unwrap_or_default();
    let own = |member: &Member| {
        let mut stated = member.listeners.attributes.get(&port.number).cloned().unwrap_or_default();
        stated.retain(|key, _| !imposed.contains_key(key));
        stated
    };
    let annotation = format!("{}{protocol}-{}", alb::LISTENER_ATTRIBUTES.name(), port.number);
    let mut attributes = group.agree_by_key(&port.members, &annotation, |_| left_alone(port.live.is_some()), own)?;
    attributes.extend(imposed);
    Ok(attributes)
}

pub fn redirect_to_https<G>(port: u16) -> Actions<G> {
    let protocol = Protocol::Https.to_string();
    let port = port.to_string();
    Action::Redirect(Box::new(Redirect { protocol, port, ..Redirect::unchanged(RedirectStatus::Permanent) })).into()
}

/// The HTTPS port that an HTTP listener redirects to. Any member of the group may ask for it.
fn ssl_redirect<'a>(group: &Group<'a>, port: &Port<'a>, all: &[Port<'a>]) -> Result<Option<u16>, Waits> {
    let asks = |member: &Member| !member.listeners.ssl_redirect.is_absent();
    // A default backend can make the same redirect, and leaves the listener its rules.
    let mut live_routes = group.facts.live.routes.iter();
    let on_record = live_routes.find(|route| route.port == port.number && route.has_conditions(&[]) && route.recorded);
    let has_default_backend = || port.members.iter().any(|member| member.routes.default.is_some());
    let by_backend = on_record.map_or_else(has_default_backend, |default| default.owner.is_some())
        && !group.members.iter().any(|member| asks(member));
    let current = match port.live.map(|live| &live.default_actions) {
        None => Current::Missing,
        Some(actions @ Actions { answer: Action::Redirect(redirect), .. }) if !by_backend => {
            Current::Is(redirect.port.parse().ok().filter(|target| *actions == redirect_to_https(*target)))
        }
        Some(_) => Current::Is(None),
    };
    // A redirect cannot outlive the port that it leads to.
    let leads_somewhere = matches!(current, Current::Is(Some(target)) if has_https_port(all, target));
    let setting = Setting::new(alb::SSL_REDIRECT, current, None).on_port(port.number);
    let setting = setting.lasts(if leads_somewhere { Option::is_some } else { |_| false });
    let Some(target) = group.agree(&group.members, setting, |member| member.listeners.ssl_redirect.map(Some))? else {
        return Ok(None);
    };
    check_redirect_target(group, target, all)?;
    for member in
        port.active().filter(|member| !member.listeners.is_secure() && member.routes.replies().next().is_some())
    {
        let author = group.members.iter().find(|member| asks(member));
        let author = author.map_or("the group".into(), |member| member.object().to_string());
        let message =
            format!("the ssl-redirect of {author} leaves the HTTP ports no rules, and this Ingress has no HTTPS port");
        let fix = format!(r#"add {{"HTTPS": {target}}} to listen-ports"#);
        let field = member.field(alb::LISTEN_PORTS.name());
        // No manifest in good order asks for this redirect, so none asks for the end of the member's routes either.
        if !group.active().any(asks) && group.facts.live.serves(member.object()) {
            member.reader.report_at(Code::Conflict, field, format!("{message}, so its rules stay as they are"), fix);
        } else {
            group.remark(member, Code::HiddenRule, field, message, fix);
        }
    }
    Ok(Some(target))
}

fn has_https_port(all: &[Port], number: u16) -> bool {
    let is_https = |member: &Member| member.listeners.protocol(number) == Some(Protocol::Https);
    all.iter().any(|port| port.number == number && port.active().any(is_https))
}

fn check_redirect_target(group: &Group, target: u16, all: &[Port]) -> Result<(), Waits> {
    let is_https = |member: &Member| member.listeners.protocol(target) == Some(Protocol::Https);
    let kept = group.sleeper.is_some() && live_listener(group, target).is_some_and(|live| live.protocol.is_secure());
    if has_https_port(all, target) || kept {
        return Ok(());
    }
    let askers: Vec<_> =
        group.active().filter(|member| member.listeners.ssl_redirect == Reading::Stated(target)).collect();
    if askers.is_empty() || group.members.iter().any(|member| is_https(member)) {
        return Err(Waits);
    }
    let message = format!("there is no HTTPS listener on port {target} to redirect to");
    let fix = format!(r#"add {{"HTTPS": {target}}} to listen-ports"#);
    let blamed = askers.iter().filter(|member| group.report_lack(member, alb::SSL_REDIRECT.name(), &message, &fix));
    if blamed.count() > 0 { Err(Waits) } else { Ok(()) }
}
