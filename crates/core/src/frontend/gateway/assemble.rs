//! Joins a Gateway, its listeners and its routes into one stack.

use std::collections::{BTreeMap, BTreeSet};

use lbc_aws_types::{BalancerKind, Protocol};

use super::balancer::{self, Frame};
use super::config::Config;
use super::listeners::{Listeners, Section};
use super::ownership::{self, DRY_RUN, SERVED_CLASS};
use super::ports::{self, Port};
use super::review::Review;
use super::rules::{self, Candidate, Draft, Hosts, Placing};
use super::target_groups::Pools;
use super::{
    Scene, access, attachment, authors, certificates, connections, fallback, isolation, no_effect, path, restrictions,
    revocation,
};
use crate::annotations::{Family, Reader, Strays, own};
use crate::assemble::{Fault, hosts};
use crate::cluster::{Cluster, Meta};
use crate::diagnostic::{Code, Diagnostic, Field, ObjectRef};
use crate::facts::{Facts, LiveRoute};
use crate::model::{Configured, Listener, Member, Membership, Objection, Report, Stack, StackKind};
use crate::settings::Settings;

const DRY_RUN_PLAN: &str = "gateway.k8s.aws/dry-run-plan";

/// Never fails. A fault in a route holds that route, and one in the Gateway's own settings holds them all.
pub fn build(membership: &Membership, cluster: &Cluster, settings: &Settings, facts: &Facts) -> Stack {
    let mut stack = assemble(membership, cluster, settings, facts);
    revocation::of_gateway_backends(&mut stack, cluster, &facts.live);
    stack
}

fn assemble(membership: &Membership, cluster: &Cluster, settings: &Settings, facts: &Facts) -> Stack {
    let mut stack = Stack::empty(membership);
    let Some(owner) = membership.members.first().filter(|member| !member.frozen) else { return stack };
    let Some(gateway) = cluster.gateways.get(&owner.object.namespace, &owner.object.name) else { return stack };
    let class = ownership::class_of(gateway, cluster);
    let Some(class) = class.filter(|class| ownership::kind_of_class(class, settings).is_some()) else {
        stack.diagnostics.push(ownership::why_held(gateway, cluster));
        return stack;
    };
    let (config, unusable) = match Config::find(gateway, class, cluster) {
        Ok(config) => (config, None),
        Err((field, fault)) => (Config::none(), Some(fault.on(&owner.object, field))),
    };
    let restrictions = restrictions::settle(&config, facts.live.configured.as_ref());
    let scene = Scene {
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
        diagnostics: own_annotations(
            &owner.object,
            &gateway.meta,
            gateway.spec.infrastructure.parameters_ref.is_some(),
        )
        .into(),
    };
    let of_addresses = balancer::check_addresses(&scene);
    if gateway.spec.tls.backend.is_some() {
        scene.ignore(path("spec.tls.backend"), "a load balancer presents no certificate to its targets", "remove it");
    }
    let mut listeners = Listeners::gather(membership.id.kind, &scene, &mut stack.diagnostics);
    let review = |member: &Member| Some(Review::new(cluster.route(&member.object)?, member.frozen, &facts.live));
    let mut reviews: Vec<Review> = membership.members.iter().filter_map(review).collect();
    let drafts: Vec<Vec<Draft>> = reviews
        .iter_mut()
        .enumerate()
        .map(|(place, review)| read_route(place, review, &mut listeners, &scene))
        .collect();

    let mut report = Report::default();
    if unusable.is_none() {
        restrictions.warnings.into_iter().for_each(|fault| scene.report(Field::Object, fault));
        stack.configured = Some(Configured { restrictions: restrictions.by_configuration, ..Configured::default() });
        fill(&mut stack, &mut report, &mut listeners.sections, &mut reviews, &drafts, &scene);
        if gateway.meta.annotations.get(SERVED_CLASS) != Some(&gateway.spec.gateway_class_name) {
            report.annotate_before.insert(SERVED_CLASS, Some(gateway.spec.gateway_class_name.clone()));
        }
        // While both load balancers exist, a route hears only from the one that can serve it.
        let is_of_this_kind =
            |review: &&Review| ownership::route_kinds(membership.id.kind).contains(&review.object.kind);
        let addressed = reviews.iter().filter(|review| !scene.changes_kind || is_of_this_kind(review));
        report.routes = addressed.flat_map(Review::reports).collect();
    }
    let own = scene.diagnostics.take();
    let errors = own.iter().filter(|one| one.is_error()).map(|one| Objection::new("Invalid", one));
    let invalid = errors.min_by_key(|one| one.undecided);
    let of_config = unusable.as_ref().map(|one| Objection::new("InvalidParameters", one));
    let unaddressable = of_addresses.clone().filter(|_| facts.live.main().is_none());
    listeners.parents[0].refusal = of_config.or(unaddressable).or(invalid);
    listeners.parents[0].reservation = of_addresses;
    report.parents = listeners.reports();
    stack.held = reviews.iter().filter(|review| review.held).map(|review| review.object.clone()).collect();
    let shut_out = revocation::by_listeners(&listeners.sections, &scene);
    let of_listeners = listeners.sections.into_iter().filter_map(|section| Some(section.fault?.1));
    let of_routes = reviews.into_iter().flat_map(|review| review.diagnostics);
    let mut seen = BTreeSet::new();
    let found = unusable.into_iter().chain(own).chain(of_listeners).chain(of_routes);
    stack.diagnostics.extend(found.filter(|one| seen.insert(one.clone())));
    let mut stack = conclude(stack, report, &scene);
    let is_held = |rule: &&LiveRoute| rule.owner.as_ref().is_some_and(|owner| stack.is_held(owner));
    stack.revoked = shut_out.into_iter().filter(is_held).map(|rule| rule.arn.clone()).collect();
    stack
}

/// An object that `is_configured` may have its restrictions there, beside annotations that are left from an Ingress.
fn own_annotations(object: &ObjectRef, meta: &Meta, is_configured: bool) -> Vec<Diagnostic> {
    let reader = Reader::new(object.clone(), &meta.annotations);
    reader.check_keys(Family::Gateway);
    let strays = Strays { reader: &reader, is_restricted: is_configured, is_public_by_default: false };
    strays.check_own_keys(&meta.annotations, Family::Gateway, |key| Field::Annotation(key.into()));
    reader.get(own::PAUSED);
    if reader.get(own::RETAIN).or(false) && object.kind.is_route() {
        reader.add(no_effect("a route's rules go with it", "move it to the Gateway").on(object, own::RETAIN.field()));
    }
    reader.finish()
}

fn read_route<'a>(
    place: usize,
    review: &mut Review<'a>,
    listeners: &mut Listeners<'a>,
    scene: &Scene<'a>,
) -> Vec<Draft<'a>> {
    attachment::attach(place, review, listeners, scene);
    let mut filters = review.route.spec.rules.iter().flatten().flat_map(|rule| &rule.filters);
    let is_configured = filters.any(|filter| filter.extension_ref.is_some());
    for found in own_annotations(&review.object, review.route.meta, is_configured) {
        if found.is_error() {
            review.hold(found.field, Fault::new(found.code, found.message, found.fix));
        } else {
            review.diagnostics.push(found);
        }
    }
    if !review.is_attached() {
        // What the Gateway does not admit loses its rules, even if it is paused.
        review.held = false;
        return Vec::new();
    }
    if review.paused { Vec::new() } else { rules::read(review, scene) }
}

fn fill<'a>(
    stack: &mut Stack,
    report: &mut Report,
    sections: &mut [Section<'a>],
    reviews: &mut [Review<'a>],
    drafts: &[Vec<Draft<'a>>],
    scene: &Scene<'a>,
) {
    let frame = Frame::settle(scene);
    let mut balancer = frame.balancer(scene, report);
    let mut ports = ports::gather(sections, reviews, scene);
    for port in ports.iter_mut().filter(|port| port.protocol.is_secure()) {
        certificates::settle(port, sections, reviews, scene, &mut stack.diagnostics);
    }
    fallback::on_closed_listeners(sections, reviews, scene);
    let mut openings: Vec<Opening> =
        ports.into_iter().filter_map(|port| Opening::new(port, sections, reviews, &frame, scene)).collect();
    let mut pools = Pools::new(scene, &frame);
    if scene.is_alb() {
        let mut by_port = candidates(&openings, reviews, drafts, &mut pools, scene);
        // Only now is it known which routes are held: one may fail on a later port than its first.
        for (opening, rules) in openings.iter_mut().zip(&mut by_port) {
            rules.retain(|one| one.route.is_none_or(|place| !reviews[place].held));
            isolation::apply(rules, opening.port.number, sections, reviews, &mut stack.diagnostics, scene);
            rules::warn_of_hidden(rules, reviews);
            opening.listener.rules = rules.drain(..).map(|one| one.rule).collect();
            opening.listener.owners.extend(opening.routes.keys().map(|place| reviews[*place].object.clone()));
        }
    } else {
        for Opening { port, listener, routes } in &mut openings {
            let places = Vec::from_iter(routes.keys().copied());
            connections::forward(listener, port, &places, reviews, drafts, &mut pools, scene);
        }
    }
    let held: BTreeSet<&ObjectRef> = reviews.iter().filter(|review| review.held).map(|review| &review.object).collect();
    balancer.listeners = openings.into_iter().filter_map(|opening| opening.without(&held)).collect();
    stack.target_groups = pools.groups.into_iter().filter(|group| !held.contains(&group.owner)).collect();
    stack.security_group =
        access::managed_security_group(&frame, sections, stack.configured.get_or_insert_default(), scene);
    stack.authors = authors::of(&balancer, &scene.object);
    stack.balancers.push(balancer);
}

/// A port that has routes.
struct Opening<'a> {
    port: Port<'a>,
    listener: Listener,
    /// By their place among the Gateway's routes.
    routes: BTreeMap<usize, Hosts<'a>>,
}

impl<'a> Opening<'a> {
    /// Holds the routes that name another namespace's host.
    fn new(
        port: Port<'a>,
        sections: &[Section<'a>],
        reviews: &mut [Review<'a>],
        frame: &Frame,
        scene: &Scene,
    ) -> Option<Self> {
        let serving: Vec<&Section> = sections.iter().filter(|one| one.serves && one.spec.port == port.number).collect();
        let places: BTreeSet<usize> = serving.iter().flat_map(|section| section.routes.keys()).copied().collect();
        let mut routes = BTreeMap::new();
        for place in places {
            let review = &mut reviews[place];
            let names = attachment::hosts(place, review, serving.iter().copied());
            let check = |host: &&str| hosts::check(host, &review.object.namespace, &scene.host_owners);
            if let Some(fault) = names.iter().try_for_each(check).err().filter(|_| !review.paused) {
                review.hold(path("spec.hostnames"), fault);
            }
            routes.insert(place, names);
        }
        if routes.is_empty() {
            return None;
        }
        let mut listener = port.listener(&frame.tags, scene);
        // What AWS refuses to a ListenerSet's port is nothing to the Gateway.
        if serving.iter().any(|section| section.parent == scene.object) {
            listener.owners.push(scene.object.clone());
        }
        Some(Self { port, listener, routes })
    }

    /// `None` for a port that is left without a route, or cannot open for want of a certificate.
    fn without(self, held: &BTreeSet<&ObjectRef>) -> Option<Listener> {
        let Self { port, mut listener, .. } = self;
        listener.owners.retain(|owner| !held.contains(owner));
        listener.certificates = port.certificates.into_iter().filter(|one| !held.contains(&one.owner)).collect();
        let has_none = port.protocol.is_secure() && listener.certificates.is_empty();
        listener.keeps_certificates = port.live.is_some() && (port.lacks_certificates || has_none);
        let has_route = listener.owners.iter().any(|owner| owner.kind.is_route());
        (has_route && (!has_none || listener.keeps_certificates)).then_some(listener)
    }
}

/// The rules of each port of an ALB. Holds the routes that are better off with their live ones.
fn candidates<'a>(
    openings: &[Opening],
    reviews: &mut [Review],
    drafts: &[Vec<Draft<'a>>],
    pools: &mut Pools<'a, '_>,
    scene: &Scene,
) -> Vec<Vec<Candidate>> {
    let mut by_port = Vec::new();
    for Opening { port, routes, .. } in openings {
        let mut all = Vec::new();
        for (&route, hosts) in routes {
            let secure = openings.iter().filter(|other| other.port.protocol == Protocol::Https);
            let secure = secure.filter_map(|other| Some((other.port.number, other.routes.get(&route)?))).collect();
            let placing = Placing { route, protocol: port.protocol, hosts, secure: &secure };
            all.extend(rules::for_listener(&placing, &drafts[route], &mut reviews[route], pools, scene));
        }
        by_port.push(all);
    }
    let mut by_route = BTreeMap::<usize, Vec<(u16, &Candidate)>>::new();
    for (opening, all) in openings.iter().zip(&by_port) {
        for (route, candidate) in all.iter().filter_map(|one| Some((one.route?, one))) {
            by_route.entry(route).or_default().push((opening.port.number, candidate));
        }
    }
    for (route, wanted) in by_route {
        if !reviews[route].held {
            fallback::on_an_alb(&wanted, &mut reviews[route], scene);
        }
    }
    by_port
}

/// Takes everything back from a Gateway that is refused, or only asks what it would get.
fn conclude(mut stack: Stack, mut report: Report, scene: &Scene) -> Stack {
    let is_refused = report.parents[0].refusal.is_some();
    let plan = (scene.dry_run && !is_refused).then(|| stack.as_annotation());
    if is_refused || scene.dry_run {
        (stack.balancers, stack.security_group, stack.target_groups) = Default::default();
        (report.annotate_before, report.annotate_after) = Default::default();
        stack.configured = None;
        stack.held.insert(scene.object.clone());
    }
    let annotations = &scene.gateway.meta.annotations;
    let field = Field::Annotation(DRY_RUN.into());
    if scene.dry_run {
        let message = format!("nothing is deployed, and the annotation {DRY_RUN_PLAN} shows what would be");
        stack.diagnostics.push(Fault::new(Code::DryRun, message, "remove it to deploy").on(&scene.object, field));
    } else if annotations.get(DRY_RUN) == Some("true") {
        let message = "this has no effect: the Gateway is deployed already, and its edits are applied";
        let fault = Fault::new(Code::NoEffect, message, "use the command plan, or aws-lbc/paused");
        stack.diagnostics.push(fault.on(&scene.object, field));
    }
    if annotations.get(DRY_RUN_PLAN) != plan.as_deref() {
        report.annotate_before.insert(DRY_RUN_PLAN, plan);
    }
    Stack { report: Some(report), ..stack }
}
