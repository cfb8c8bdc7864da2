//! Which listeners a route attaches to, and with which host names.

use std::collections::BTreeSet;

use super::listeners::{GatewayListener, Listeners, admits};
use super::ownership::{leads_to, parent_kind};
use super::route_state::RouteState;
use super::rules::RouteHosts;
use super::{GatewayContext, path};
use crate::api::gateway_api::ParentReference;
use crate::assemble::Fault;
use crate::cluster::Route;
use crate::diagnostic::{Code, Kind};
use crate::facts::LiveRoute;
use crate::model::{Objection, matching};

type AttachmentRefusal = (&'static str, Fault);

/// Enters the route at `place` into the listeners that take it, and notes each parent's answer.
pub(super) fn attach<'a>(
    place: usize,
    state: &mut RouteState<'a>,
    listeners: &mut Listeners<'a>,
    context: &GatewayContext,
) {
    let route = state.route;
    let parents = route.spec.parent_refs.iter().enumerate();
    let mut parents: Vec<_> =
        parents.filter(|(_, parent)| leads_to(&parent.target, route.meta, context.gateway, context.cluster)).collect();
    parents.sort_by_key(|(_, parent)| foreign_group(parent).is_some());
    for (index, parent) in parents {
        let field = path(format!("spec.parentRefs[{index}]"));
        let answer = match foreign_group(parent) {
            None => attach_to(parent, place, route, listeners, context),
            // Upstream does not look at the group, so the route may be serving by this reference.
            Some(fault) if state.is_live && !state.is_attached() => {
                state.hold(field.clone(), fault);
                attach_to(parent, place, route, listeners, context)
            }
            Some(fault) => Err(("NoMatchingParent", Fault { code: Code::NotAttached, ..fault })),
        };
        let refusal = answer.err().map(|(reason, fault)| Objection::new(reason, state.note(field, fault)));
        state.parents.push((parent, refusal));
    }
}

fn foreign_group(parent: &ParentReference) -> Option<Fault> {
    let ours = Kind::Gateway.group();
    let group = parent.target.group.as_deref().filter(|group| !group.is_empty() && *group != ours)?;
    let message = format!("the parent is of the group {group:?}, so it is not the Gateway or ListenerSet of that name");
    Some(Fault::new(Code::Unsupported, message, format!("write group: {ours}, or leave the group out")))
}

fn attach_to<'a>(
    parent: &ParentReference,
    place: usize,
    route: Route<'a>,
    listeners: &mut Listeners<'a>,
    context: &GatewayContext,
) -> Result<(), AttachmentRefusal> {
    let kind = parent_kind(&parent.target);
    let (namespace, name) = parent.target.locate(&route.meta.namespace);
    let is_meant = |section: &&mut GatewayListener| {
        (Some(section.parent.kind), &*section.parent.namespace, &*section.parent.name) == (kind, namespace, name)
            && parent.section_name.as_ref().is_none_or(|name| *name == section.spec.name)
            && parent.port.is_none_or(|port| port == section.spec.port)
    };
    let answer = |section: &mut GatewayListener<'a>| {
        let hosts = admission(section, route, context)?;
        section.routes.insert(place, hosts);
        let invalid = || refusal("NotAllowedByListeners", section, "is not valid", "correct it; its status says how");
        if section.valid { Ok(()) } else { Err(invalid()) }
    };
    let answers: Vec<_> = listeners.sections.iter_mut().filter(is_meant).map(answer).collect();
    answers.into_iter().min_by_key(Result::is_err).unwrap_or_else(|| {
        let message = format!("{name:?} has no accepted listener with this sectionName and port");
        Err(("NoMatchingParent", Fault::new(Code::NotAttached, message, "name one of its listeners, or none")))
    })
}

fn refusal(reason: &'static str, section: &GatewayListener, what: &str, fix: &str) -> AttachmentRefusal {
    let message = format!("the listener {:?} of {} {what}", section.spec.name, section.parent);
    (reason, Fault::new(Code::NotAttached, message, fix))
}

/// The host names that route and listener have in common; none if the listener has no host name.
fn admission<'a>(
    section: &GatewayListener<'a>,
    route: Route<'a>,
    context: &GatewayContext,
) -> Result<Vec<&'a str>, AttachmentRefusal> {
    let allowed = &section.spec.allowed_routes.namespaces;
    let namespace = &route.meta.namespace;
    if !admits(allowed, &section.parent.namespace, namespace, context) {
        let what = format!("takes no routes from the namespace {namespace}");
        return Err(refusal("NotAllowedByListeners", section, &what, "admit it in the listener's allowedRoutes"));
    }
    if !section.kinds.contains(&route.kind) {
        let fix = "attach it to a listener whose protocol and allowedRoutes.kinds fit";
        return Err(refusal("NotAllowedByListeners", section, &format!("takes no {}", route.kind), fix));
    }
    let has_hosts = !matches!(route.kind, Kind::TcpRoute | Kind::UdpRoute);
    let Some(own) = section.spec.hostname.as_deref().filter(|_| has_hosts) else { return Ok(Vec::new()) };
    if route.spec.hostnames.is_empty() {
        return Ok(vec![own]);
    }
    let common: Vec<&str> = route.spec.hostnames.iter().filter_map(|host| narrower(host, own)).collect();
    if common.is_empty() {
        let what = format!("is for {own:?}, which none of the route's host names matches");
        return Err(refusal("NoMatchingListenerHostname", section, &what, "correct spec.hostnames"));
    }
    Ok(common)
}

/// Whether a host name or wildcard takes every request of another.
pub(super) fn includes(wide: &str, host: &str) -> bool {
    wide == host || wide.strip_prefix('*').is_some_and(|end| host.ends_with(end))
}

fn narrower<'a>(one: &'a str, other: &'a str) -> Option<&'a str> {
    if includes(one, other) { Some(other) } else { includes(other, one).then_some(one) }
}

/// The host names for which a route gets rules on a port with these listeners.
pub(super) fn hosts<'a, 's>(
    place: usize,
    state: &RouteState<'a>,
    sections: impl Iterator<Item = &'s GatewayListener<'a>>,
) -> RouteHosts<'a>
where
    'a: 's,
{
    let own = &state.route.spec.hostnames;
    let mut hosts = RouteHosts::new();
    for (section, common) in sections.filter_map(|section| Some((section, section.routes.get(&place)?))) {
        if !common.is_empty() {
            hosts.extend(common.iter().copied().map(Some));
        } else if !state.narrowed_ports.contains(&section.spec.port) {
            hosts.extend(own.iter().map(|host| Some(host.as_str())).chain(own.is_empty().then_some(None)));
        }
    }
    hosts
}

/// Where a route has listeners with and without a host name on one port, upstream serves only the hosts of the former.
/// A takeover must not open the others, so such a route stays narrowed until its host names change. Returns the
/// record of those that do.
pub(super) fn keep_narrowed(
    sections: &[GatewayListener],
    states: &mut [RouteState],
    context: &GatewayContext,
) -> BTreeSet<String> {
    let live = &context.facts.live;
    let mut record = BTreeSet::new();
    let valid = || sections.iter().filter(|section| section.valid && !live.is_borrowed);
    for open in valid().filter(|section| section.spec.hostname.is_none()) {
        let port = open.spec.port;
        for place in open.routes.keys() {
            let state = &mut states[*place];
            let on_port = valid().filter(|section| section.spec.port == port);
            let named: BTreeSet<&str> = on_port.filter_map(|one| one.routes.get(place)).flatten().copied().collect();
            let own = &state.route.spec.hostnames;
            if named.is_empty() || !own.is_empty() && own.iter().all(|host| named.contains(host.as_str())) {
                continue;
            }
            let entry = format!("{} on port {port} for {}", state.object, own.join(" "));
            if live.configured.as_ref().is_some_and(|before| !before.narrowed_routes.contains(&entry))
                || !serves_only(&named, port, state, context)
            {
                continue;
            }
            let message = format!(
                "on port {port} the route serves only {}, as it did before this controller had the Gateway",
                Vec::from_iter(named).join(", ")
            );
            let fix = "to serve its other hosts too, change spec.hostnames or create the route anew";
            state.note(path("spec.parentRefs"), Fault::new(Code::Inherited, message, fix));
            state.narrowed_ports.insert(port);
            record.insert(entry);
        }
    }
    record
}

/// Whether the route is live on the port, and for no other hosts than these. An NLB's routes name no host.
fn serves_only(hosts: &BTreeSet<&str>, port: u16, state: &RouteState, context: &GatewayContext) -> bool {
    let is_within = |rule: &LiveRoute| {
        !context.is_alb()
            || matching::hosts(&rule.spec.conditions).values.iter().any(|host| hosts.contains(host.as_str()))
    };
    let is_its_own = |rule: &LiveRoute| rule.owner.as_ref() == Some(&state.object);
    // At a takeover, only its target groups tell whose a rule is, and a redirect has none.
    let may_be_its_own = |rule: &LiveRoute| is_its_own(rule) || rule.owner.is_none() && !rule.recorded;
    context.live_routes(port).any(|rule| may_be_its_own(rule) && is_within(rule))
        && context.live_routes(port).all(|rule| !is_its_own(rule) || is_within(rule))
}
