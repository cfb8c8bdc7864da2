//! Reads a Gateway with its listeners and routes, has them assembled, and works out what their status is to say.

use std::collections::BTreeSet;

use lbc_aws_types::{BalancerKind, Scheme};

use super::config::GatewayConfig;
use super::listeners::Listeners;
use super::ownership::{self, DRY_RUN, SERVED_CLASS};
use super::route_state::RouteState;
use super::rules::{self, ParsedRouteRule};
use super::{
    GatewayContext, attachment, balancer, contribution, no_effect, path, restrictions, revocation, routing, sources,
};
use crate::annotations::{Family, Reader, Restriction, Strays, own};
use crate::assemble::contribution::{
    Attribution, Contribution, Conventions, MemberRole, MemberStanding, WithoutCertificate,
};
use crate::assemble::networking::Layout;
use crate::assemble::{Assembler, Fault, hosts, names};
use crate::cluster::{Cluster, Meta};
use crate::diagnostic::{Code, Diagnostic, Field, Kind, ObjectRef};
use crate::facts::{Facts, LiveRoute};
use crate::model::{Configured, GatewayReport, Member, Membership, Objection, Stack, StackKind};
use crate::settings::Settings;

const DRY_RUN_PLAN: &str = "gateway.k8s.aws/dry-run-plan";

/// Never fails. A fault in a route holds that route, and one in the Gateway's own settings holds them all.
pub fn build(membership: &Membership, cluster: &Cluster, settings: &Settings, facts: &Facts) -> Stack {
    let mut stack = build_gateway(membership, cluster, settings, facts);
    revocation::of_gateway_backends(&mut stack, cluster, &facts.live);
    stack
}

fn build_gateway(membership: &Membership, cluster: &Cluster, settings: &Settings, facts: &Facts) -> Stack {
    let owner = membership.members.first().filter(|member| !member.suspended);
    let gateway = owner.and_then(|owner| cluster.gateways.get(&owner.object.namespace, &owner.object.name));
    let Some((owner, gateway)) = owner.zip(gateway) else { return Stack::empty(membership) };
    let class = ownership::class_of(gateway, cluster);
    let Some(class) = class.filter(|class| ownership::kind_of_class(class, settings).is_some()) else {
        return Stack { diagnostics: vec![ownership::why_held(gateway, cluster)], ..Stack::empty(membership) };
    };
    let (config, unusable) = match GatewayConfig::find(gateway, class, cluster) {
        Ok(config) => (config, None),
        Err((field, fault)) => (GatewayConfig::none(), Some(fault.on(&owner.object, field))),
    };
    let restrictions = restrictions::settle(gateway, &config, cluster, settings, facts);
    let context = GatewayContext {
        gateway,
        object: owner.object.clone(),
        kind: if membership.id.kind == StackKind::AlbGateway {
            BalancerKind::Application
        } else {
            BalancerKind::Network
        },
        config,
        dry_run: ownership::is_dry_run(&membership.id, cluster),
        changes_kind: ownership::stacks_of(gateway, cluster, settings).len() > 1,
        cluster,
        settings,
        facts,
        host_owners: hosts::owners(cluster),
        kept: &restrictions.kept,
        diagnostics: Default::default(),
    };
    let of_annotations = own_annotations(&owner.object, &gateway.meta, &restrictions::enforced(&context), &context);
    context.diagnostics.replace(of_annotations);
    build_in(&context, membership, &restrictions, unusable)
}

/// `unusable` says why the Gateway's configuration cannot be had.
fn build_in(
    context: &GatewayContext,
    membership: &Membership,
    restrictions: &restrictions::ConfiguredRestrictions,
    unusable: Option<Diagnostic>,
) -> Stack {
    let id = &membership.id;
    let address_objection = balancer::check_addresses(context);
    if context.gateway.spec.tls.backend.is_some() {
        context.ignore(path("spec.tls.backend"), "a load balancer presents no certificate to its targets", "remove it");
    }
    let mut found = Vec::new();
    let mut listeners = Listeners::gather(id.kind, context, &mut found);
    let state = |member: &Member| {
        Some(RouteState::new(context.cluster.route(&member.object)?, member.suspended, &context.facts.live))
    };
    let mut states: Vec<RouteState> = membership.members.iter().filter_map(state).collect();
    let drafts: Vec<Vec<ParsedRouteRule>> =
        states.iter_mut().enumerate().map(|(place, state)| read_route(place, state, &mut listeners, context)).collect();

    let mut report = GatewayReport { controller: ownership::controller_name(id.kind), ..GatewayReport::default() };
    let mut configured = Configured { restrictions: restrictions.by_configuration.clone(), ..Configured::default() };
    let mut gateway = Contribution::new(Kind::Gateway, &context.gateway.meta, MemberRole::Owner, id);
    note_borrowing(&mut gateway, context);
    let mut routing = routing::Routing::default();
    if unusable.is_some() {
        gateway.standing = MemberStanding::Held;
    } else {
        restrictions.faults.iter().for_each(|fault| context.report(Field::Object, fault.clone()));
        let (settings, network) = balancer::read(context, &mut report);
        gateway.balancer = settings;
        configured.narrowed_routes = attachment::keep_narrowed(&listeners.sections, &mut states, context);
        routing = routing::work_out(&mut listeners.sections, &mut states, &drafts, &network, context, &mut found);
        contribution::add_ports(&mut gateway, &listeners.sections, &routing);
        sources::add(&mut gateway, &network, &mut configured, context);
    }
    let routes = contribution::share_out(routing, &mut gateway, &states, id);
    let mut stack = assemble(gateway, routes, &mut states, membership, context);
    stack.configured = Some(configured);

    if unusable.is_none() {
        note_served_class(&mut report, context);
        // While both load balancers exist, a route hears only from the one that can serve it.
        let is_of_this_kind = |state: &&RouteState| ownership::route_kinds(id.kind).contains(&state.object.kind);
        let addressed = states.iter().filter(|state| !context.changes_kind || is_of_this_kind(state));
        report.routes = addressed.flat_map(RouteState::reports).collect();
    }
    let own = context.diagnostics.take();
    listeners.parents[0].refusal = refusal(unusable.as_ref(), address_objection.as_ref(), &own, context);
    listeners.parents[0].reservation = address_objection;
    report.parents = listeners.reports();

    let shut_out = revocation::by_listeners(&listeners.sections, context);
    let of_listeners = listeners.sections.into_iter().filter_map(|section| Some(section.fault?.1));
    let of_routes = states.into_iter().flat_map(|state| state.diagnostics);
    let mut seen = BTreeSet::new();
    found.extend(
        unusable.into_iter().chain(own).chain(of_listeners).chain(of_routes).filter(|one| seen.insert(one.clone())),
    );
    stack.diagnostics = found;
    let mut stack = conclude(stack, report, context);
    let is_held = |rule: &&LiveRoute| rule.owner.as_ref().is_some_and(|owner| stack.is_held(owner));
    stack.revoked = shut_out.into_iter().filter(is_held).map(|rule| rule.arn.clone()).collect();
    stack
}

fn note_borrowing(gateway: &mut Contribution, context: &GatewayContext) {
    let borrower = ownership::borrower(context.gateway, context.cluster);
    gateway.borrows = borrower.statement();
    gateway.history.is_arriving = context.changes_kind;
    let found = borrower.stack(context.cluster).err().into_iter().chain(borrower.overruled());
    context.diagnostics.borrow_mut().extend(found);
}

fn note_served_class(report: &mut GatewayReport, context: &GatewayContext) {
    let class = &context.gateway.spec.gateway_class_name;
    if context.gateway.meta.annotations.get(SERVED_CLASS) != Some(class) {
        report.annotate_before.insert(SERVED_CLASS, Some(class.clone()));
    }
}

/// Why the Gateway is not accepted. `own` are its diagnostics.
fn refusal(
    unusable: Option<&Diagnostic>,
    address_objection: Option<&Objection>,
    own: &[Diagnostic],
    context: &GatewayContext,
) -> Option<Objection> {
    let of_configuration = unusable.map(|one| Objection::new("InvalidParameters", one));
    let of_addresses = address_objection.filter(|_| context.facts.live.main().is_none()).cloned();
    let errors = own.iter().filter(|one| one.is_error()).map(|one| Objection::new("Invalid", one));
    of_configuration.or(of_addresses).or(errors.min_by_key(|one| one.undecided))
}

/// The `enforced` restrictions are those of its configurations, which make up for annotations left from an Ingress.
fn own_annotations(
    object: &ObjectRef,
    meta: &Meta,
    enforced: &[Restriction],
    context: &GatewayContext,
) -> Vec<Diagnostic> {
    let reader = Reader::new(object.clone(), &meta.annotations);
    reader.check_member_keys(Family::Gateway);
    let is_public_by_default = context.config.balancer.get(|spec| spec.scheme).is_none()
        && context.settings.default_load_balancer_scheme == Scheme::InternetFacing;
    let strays = Strays { reader: &reader, enforced, is_public_by_default };
    strays.check_own_keys(&meta.annotations, Family::Gateway, |key| Field::Annotation(key.into()));
    if own::RETAIN.peek(&meta.annotations).or(false) && object.kind.is_route() {
        reader.add(
            no_effect("a route's rules are always deleted with the route", "move it to the Gateway")
                .on(object, own::RETAIN.field()),
        );
    }
    if reader.raw(own::EXISTING_LOAD_BALANCER).is_some() && object.kind.is_route() {
        let fault = no_effect("a route is on its Gateway's load balancer", "move it to the Gateway");
        reader.add(fault.on(object, own::EXISTING_LOAD_BALANCER.field()));
    }
    reader.finish()
}

fn read_route<'a>(
    place: usize,
    state: &mut RouteState<'a>,
    listeners: &mut Listeners<'a>,
    context: &GatewayContext<'a>,
) -> Vec<ParsedRouteRule<'a>> {
    attachment::attach(place, state, listeners, context);
    let drafts = if state.is_attached() && !state.paused { rules::read(state, context) } else { Vec::new() };
    let enforced = [restrictions::enforced(context), rules::enforced(&drafts)].concat();
    for found in own_annotations(&state.object, state.route.meta, &enforced, context) {
        state.add(found);
    }
    if !state.is_attached() {
        // What the Gateway does not admit loses its rules, even if it is paused.
        state.held = false;
    }
    drafts
}

/// The routes' contributions have no diagnostics, so all that they get are the assembler's.
fn assemble<'a>(
    mut gateway: Contribution<'a>,
    routes: Vec<Contribution<'a>>,
    states: &mut [RouteState],
    membership: &Membership,
    context: &GatewayContext,
) -> Stack {
    let GatewayContext { cluster, settings, facts, .. } = *context;
    let meta = &context.gateway.meta;
    let conventions = &Conventions {
        kind: context.kind,
        default_scheme: settings.default_load_balancer_scheme,
        balancer_name: &|scheme| context.free_name(names::object_balancer(&settings.cluster_name, meta, scheme)),
        security_group_name: context.free_name(names::object_security_group(&settings.cluster_name, meta)),
        binding_layout: Layout::Gateway,
        prunes_hidden_rules: false,
        without_certificate: WithoutCertificate::Wait,
        attribution: Attribution::Guarded,
    };
    gateway.diagnostics = context.diagnostics.take();
    let contributions = [gateway].into_iter().chain(routes).collect();
    let mut stack = Assembler { membership, conventions, cluster, settings, facts }.assemble(contributions);
    // They go back to where the status of their objects is worked out.
    for found in std::mem::take(&mut stack.diagnostics) {
        match states.iter_mut().find(|state| state.object == found.object) {
            Some(state) => state.add(found),
            None => context.diagnostics.borrow_mut().push(found),
        }
    }
    stack
}

/// Takes everything back from a Gateway that is refused, or only asks what it would get.
fn conclude(mut stack: Stack, mut report: GatewayReport, context: &GatewayContext) -> Stack {
    let is_refused = report.parents[0].refusal.is_some();
    let plan = (context.dry_run && !is_refused).then(|| stack.as_annotation());
    if is_refused || context.dry_run {
        stack.hold_all(&context.object);
        stack.configured = None;
        report.annotate_before.clear();
        report.annotate_after.clear();
    }
    let annotations = &context.gateway.meta.annotations;
    let field = Field::Annotation(DRY_RUN.into());
    if context.dry_run {
        let message = format!("nothing is deployed, and the annotation {DRY_RUN_PLAN} shows what would be");
        stack.diagnostics.push(Fault::new(Code::DryRun, message, "remove it to deploy").on(&context.object, field));
    } else if annotations.get(DRY_RUN) == Some("true") {
        let message = "this has no effect: the Gateway is deployed already, and its edits are applied";
        let fault = Fault::new(Code::NoEffect, message, "use the command plan, or aws-lbc/paused");
        stack.diagnostics.push(fault.on(&context.object, field));
    }
    if annotations.get(DRY_RUN_PLAN) != plan.as_deref() {
        report.annotate_before.insert(DRY_RUN_PLAN, plan);
    }
    Stack { reports: vec![report], ..stack }
}
