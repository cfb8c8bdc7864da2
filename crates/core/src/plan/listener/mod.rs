//! Listeners and their TLS settings.

pub(super) mod additions;
pub(super) mod certificates;
pub(super) mod handover;
pub(super) mod logins;
pub(super) mod ordering;
pub(super) mod ports;
pub(super) mod retry;
pub(super) mod routes;
pub(super) mod sides;
pub(super) mod table;
pub(super) mod verdict;

use std::collections::BTreeSet;

use lbc_aws_types::{Action, Actions, AlpnPolicy, BalancerKind, ListenerSpec, MutualTls, Protocol, RuleSpec};

use self::ports::redirect_port;
use self::routes::BalancerRoutes;
use crate::diagnostic::Code;
use crate::model::{Balancer, Listener, Rule, SharedSetting};
use crate::plan::attributes::{AttributeDefaults, AttributesOf};
use crate::plan::describe::{Differences, describe_actions};
use crate::plan::draft::Draft;
use crate::plan::retire::UNWANTED;
use crate::plan::round::Round;
use crate::plan::state::memory::member_key;
use crate::plan::step::{OnRefusal, Stage};
use crate::plan::tags::Tagged;
use crate::plan::{ObservedBalancer, ObservedListener, Read, Step, Write, adoption, attributes, tags};

pub(crate) fn subject(spec: &ListenerSpec<impl Sized>) -> String {
    format!("listener {}:{}", spec.protocol, spec.port)
}

/// Without `balancer`, all members are held. `may_open` says whether the restrictions of a port are in place.
pub(crate) fn plan(
    round: &Round<'_>,
    draft: &mut Draft<'_>,
    balancer: Option<&Balancer>,
    live: &ObservedBalancer,
    may_open: impl Fn(u16) -> bool,
) {
    read_tags(round, draft, live);
    let wanted = balancer.map_or(&[][..], |balancer| &balancer.listeners);
    let is_unwanted = |found: &&ObservedListener| !wanted.iter().any(|one| one.spec.port == found.listener.spec.port);
    let unwanted: Vec<&ObservedListener> = live.listeners.iter().filter(is_unwanted).collect();
    let is_missing = |port: u16| wanted.iter().any(|one| one.spec.port == port) && live.listener(port).is_none();
    if balancer.is_some() && live.balancer.spec.kind == BalancerKind::Network {
        draft.memory.new_ports.extend(wanted.iter().map(|one| one.spec.port).filter(|port| is_missing(*port)));
        draft.memory.new_ports.retain(|_| !unwanted.is_empty());
    }
    if round.stack.id.is_service_group() && round.stack.diagnostics.iter().any(|one| one.code == Code::Waiting) {
        // A port that changes hands is closed in this run, and only the next build asks for it again.
        let waited = draft.waited("a port changes hands".into());
        draft.poll(waited);
    }
    let mut routes = BalancerRoutes::new(round, balancer, live);
    for listener in wanted {
        let port = listener.spec.port;
        let redirects_nowhere = redirect_port(&listener.spec.default_actions, port).is_some_and(is_missing);
        match live.listener(port) {
            Some(found) => update(round, draft, listener, found, &mut routes),
            None if may_open(port) && !redirects_nowhere => {
                create(round, draft, listener, &routes);
            }
            None => {}
        }
    }
    // An old port closes only when all new ones are open, unless it is in their way.
    let may_close = round.failures.listeners_full || !wanted.iter().any(|one| is_missing(one.spec.port));
    unwanted.into_iter().for_each(|found| close(round, draft, found, &mut routes, may_close));
}

fn close(
    round: &Round<'_>,
    draft: &mut Draft<'_>,
    live: &ObservedListener,
    routes: &mut BalancerRoutes,
    may_close: bool,
) {
    let arn = &live.listener.arn;
    let spec = &live.listener.spec;
    let close = |cause| Step::new(Write::DeleteListener { arn: arn.clone() }, subject(spec), cause);
    // An NLB has no way to answer with an error.
    if !spec.protocol.is_http() && round.stack.revoked.contains(arn) {
        draft.step(close("its backend may no longer be used").at(Stage::Restrict));
        return;
    }
    let owners = draft.memory.owners(arn);
    // In a Service group, a listener is all of the Service whose targets it forwards to.
    let telling: Vec<&String> =
        spec.default_actions.target_groups().filter(|_| round.stack.id.is_service_group()).collect();
    if round.is_for_the_held(owners, &telling)
        || !live.foreign_rules.is_empty()
        || adoption::routes::keeps_any(round, draft, live, false)
    {
        return routes::plan(round, draft, None, live, spec, routes);
    }
    if additions::spares_addition(round, draft, arn, || subject(spec)) {
        return;
    }
    if !round.failures.listeners_full
        && live.routes().any(|(arn, route)| ports::awaits_another_port(round, draft, arn, route, spec.port, routes))
    {
        return routes::plan(round, draft, None, live, spec, routes);
    }
    if may_close {
        additions::tell_of_removal(round, draft, arn, &subject(spec));
        draft.step(close(UNWANTED));
    }
}

/// Only an edit or somebody else can make these tags wrong, so a restart need not read them.
fn read_tags(round: &Round<'_>, draft: &mut Draft<'_>, live: &ObservedBalancer) {
    if !round.plan_settings.tag_listeners_and_rules || (round.run_kind.repairing && !round.context.sweeping) {
        return;
    }
    let arns = live.listeners.iter().flat_map(|one| one.rules.iter().map(|rule| &rule.arn).chain([&one.listener.arn]));
    for arn in arns {
        draft.known(round.observed.tags.get(arn), || Read::Tags(vec![arn.clone()]));
    }
}

fn create(round: &Round<'_>, draft: &mut Draft<'_>, wanted: &Listener, routes: &BalancerRoutes<'_>) {
    // An NLB's listener cannot be without its target group.
    if routes.has_rival && !wanted.spec.protocol.is_http() {
        return;
    }
    let balancer = routes.balancer;
    let Some(mut actions) = round.resolve(&wanted.spec.default_actions) else { return };
    let default = RuleSpec { conditions: Vec::new(), transforms: Vec::new(), actions: actions.clone() };
    let interim = |owner| logins::interim_route(round, &draft.memory, &default, owner, balancer, &balancer.listeners);
    if let Some(interim) = wanted.default_owner.as_ref().and_then(interim) {
        actions = interim.actions;
    }
    // Until the rules exist, the default backend would answer for their paths without their login or refusal.
    let guards = |rule: &Rule| rule.spec.actions.auth.is_some() || rule.spec.actions.weighted().is_empty();
    if !actions.weighted().is_empty() && (routes.has_rival || wanted.rules.iter().any(guards)) {
        actions = Action::plain_text(404, None).into();
    }
    let cause = format!("by default, {}", describe_actions(&actions));
    let spec = settings(wanted, wanted.certificates.first().map(|first| first.arn.clone()), actions);
    let tags = tags::tracked_if_enabled(round, &wanted.resource, &wanted.tags);
    let write = Write::CreateListener { balancer: balancer.balancer.arn.clone(), spec, tags };
    draft.step(Step::new(write, subject(&wanted.spec), cause).of(&wanted.owners).or(OnRefusal::Hold));
}

fn update(
    round: &Round<'_>,
    draft: &mut Draft<'_>,
    wanted: &Listener,
    live: &ObservedListener,
    routes: &mut BalancerRoutes,
) {
    let arn = live.listener.arn.as_str();
    let found = &live.listener.spec;
    let subject = || subject(found);
    let held: BTreeSet<String> = match draft.memory.owners(arn) {
        _ if round.stack.id.is_service_group() => BTreeSet::new(),
        Some(owners) => owners & &round.held,
        None => round.held.clone(),
    };
    draft.memory.set_owners(arn, wanted.owners.iter().map(member_key).chain(held.iter().cloned()));
    if let Some(tags) = round.observed.tags.get(arn).filter(|_| round.plan_settings.tag_listeners_and_rules) {
        let tagged = Tagged { id: arn, subject: &subject, live: tags, owner: None };
        tags::plan(round, draft, tagged, &tags::tracked(round, &wanted.resource, &wanted.tags));
    }

    adoption::routes::keeps_any(round, draft, live, true);
    let default_certificate = certificates::default_certificate(&draft.memory, wanted, live, &held);
    let spec = settings(wanted, default_certificate, found.default_actions.clone());
    if spec.protocol != found.protocol {
        return routes::plan(round, draft, Some(wanted), live, &spec, routes);
    }
    if spec.protocol != Protocol::Tls {
        let resource = AttributesOf {
            defaults: AttributeDefaults::Listener,
            arn,
            subject: &subject,
            owners: &wanted.owners,
            on_refusal: OnRefusal::Report,
            has_traffic: true,
        };
        attributes::plan(round, draft, &resource, &wanted.attributes);
    }
    if spec.protocol.is_secure() || round.failures.lost_tls.contains(arn) {
        certificates::plan(round, draft, wanted, routes.balancer, live, &held);
    }
    if tls_settings(round, draft, wanted, live, spec) {
        routes::plan(round, draft, Some(wanted), live, found, routes);
    }
}

/// Returns whether the routes may change in this round.
fn tls_settings(
    round: &Round<'_>,
    draft: &mut Draft<'_>,
    wanted: &Listener,
    live: &ObservedListener,
    spec: ListenerSpec,
) -> bool {
    let arn = &live.listener.arn;
    let found = &live.listener.spec;
    let subject = subject(found);
    let verifies = |spec: &ListenerSpec| matches!(spec.mutual_tls, Some(MutualTls::Verify { .. }));
    let Some(cause) = settings_change(found, &spec) else { return true };
    let unverified = verifies(&spec) && spec.mutual_tls != found.mutual_tls;
    let stops_verifying = verifies(found) && spec.mutual_tls.is_some() && !verifies(&spec);
    let policy_changes = spec.ssl_policy.is_some() && spec.ssl_policy != found.ssl_policy;
    let stricter =
        [(policy_changes, SharedSetting::TlsPolicy(spec.port)), (unverified, SharedSetting::MutualTls(spec.port))];
    let stricter: Vec<SharedSetting> =
        stricter.into_iter().filter_map(|(changes, one)| changes.then_some(one)).collect();
    let step = Step::new(Write::ModifyListener { arn: arn.clone(), spec }, &subject, cause);
    if stricter.is_empty() || stops_verifying {
        draft.step(step.of(&wanted.owners).at(Stage::Adjust));
        return true;
    }
    let step = round.guarding(step, stricter).at(Stage::Restrict);
    let authors = step.owners.clone();
    let step = if authors.is_empty() { step.of(&wanted.owners) } else { step };
    // Routes follow in the next round; or, if that was refused, now, unless they would go unprotected.
    !(draft.step(step) || (unverified && authors.iter().all(|author| !round.stack.is_held(author))))
}

fn settings(wanted: &Listener, default_certificate: Option<String>, default_actions: Actions) -> ListenerSpec {
    let ListenerSpec { port, protocol, ssl_policy, alpn, mutual_tls, .. } = wanted.spec.clone();
    let default_certificate = default_certificate.filter(|_| protocol.is_secure());
    ListenerSpec { port, protocol, default_actions, default_certificate, ssl_policy, alpn, mutual_tls }
}

fn settings_change(live: &ListenerSpec, wanted: &ListenerSpec) -> Option<String> {
    let mutual_tls = |mode: &MutualTls| match mode {
        MutualTls::Off => "off".to_owned(),
        MutualTls::Passthrough => "passthrough".into(),
        MutualTls::Unknown(mode) => mode.clone(),
        MutualTls::Verify { trust_store_arn, ignore_expiry, advertise_ca_names, .. } => {
            format!("verify by {trust_store_arn} (ignore expiry {ignore_expiry}, advertise names {advertise_ca_names})")
        }
    };
    let mut differences = Differences::default();
    differences.compare_stated("certificate", live.default_certificate.as_ref(), wanted.default_certificate.as_ref());
    differences.compare_stated("TLS policy", live.ssl_policy.as_ref(), wanted.ssl_policy.as_ref());
    differences.compare_stated("ALPN", live.alpn.or(Some(AlpnPolicy::None)), wanted.alpn);
    let live_mode = mutual_tls(live.mutual_tls.as_ref().unwrap_or(&MutualTls::Off));
    differences.compare_stated("mutual TLS", Some(live_mode), wanted.mutual_tls.as_ref().map(mutual_tls));
    differences.cause()
}
