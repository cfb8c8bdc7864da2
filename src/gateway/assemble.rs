//! Joins a Gateway, its listeners and its routes into one stack.

use std::collections::BTreeSet;

use lbc_aws::{Answer, BalancerKind, Forward, Protocol, Stickiness};

use super::balancer::{self, Frame};
use super::config::Config;
use super::listeners::{Listeners, Section};
use super::ownership::{self, DRY_RUN};
use super::ports::{self, Port};
use super::review::Review;
use super::rules::{self, Draft};
use super::target_groups::Pools;
use super::{Scene, access, attachment, certificates, no_effect, path};
use crate::annotations::{Family, Reader, own};
use crate::build::Fault;
use crate::cluster::{Cluster, Gateway, Meta, Object};
use crate::diagnostic::{Code, Diagnostic, Field, ObjectRef};
use crate::facts::Facts;
use crate::model::{Listener, Objection, Report, Roster, Stack, StackKind};
use crate::settings::Settings;

const DRY_RUN_PLAN: &str = "gateway.k8s.aws/dry-run-plan";

/// Never fails. A fault in a route holds that route, and one in the Gateway's own settings holds them all.
pub fn build(roster: &Roster, cluster: &Cluster, settings: &Settings, facts: &Facts) -> Stack {
    let mut stack = Stack::empty(roster);
    let Some(owner) = roster.members.first().filter(|member| !member.frozen) else { return stack };
    let Some(gateway) = cluster.gateways.get(&owner.object.namespace, &owner.object.name) else { return stack };
    let class = ownership::class_of(gateway, cluster);
    let Some(class) = class.filter(|class| ownership::kind_of_class(class, settings).is_some()) else {
        stack.diagnostics.push(unclaimed(gateway));
        return stack;
    };
    let (config, unusable) = match Config::find(gateway, class, cluster) {
        Ok(config) => (config, None),
        Err((field, fault)) => (Config::none(), Some(fault.on(&owner.object, field))),
    };
    let scene = Scene {
        gateway,
        object: owner.object.clone(),
        kind: if roster.id.kind == StackKind::AlbGateway { BalancerKind::Application } else { BalancerKind::Network },
        config,
        dry_run: ownership::is_dry_run(&roster.id, cluster),
        changes_kind: ownership::stacks_of(gateway, cluster, settings).len() > 1,
        cluster,
        settings,
        facts,
        diagnostics: own_annotations(&owner.object, &gateway.meta).into(),
    };
    balancer::warn_of_idle_fields(&scene);
    let mut listeners = Listeners::gather(roster.id.kind, &scene, &mut stack.diagnostics);
    let routes =
        roster.members.iter().filter_map(|member| Some(Review::new(cluster.route(&member.object)?, member.frozen)));
    let mut reviews: Vec<Review> = routes.collect();
    let drafts: Vec<Vec<Draft>> = reviews
        .iter_mut()
        .enumerate()
        .map(|(place, review)| read_route(place, review, &mut listeners, &scene))
        .collect();

    let mut report = Report::default();
    if unusable.is_none() {
        fill(&mut stack, &mut report, &mut listeners.sections, &mut reviews, &drafts, &scene);
        report.routes = reviews.iter().flat_map(Review::reports).collect();
    }
    let own = scene.diagnostics.take();
    let invalid = own.iter().find(|one| one.is_error()).map(|one| Objection::new("Invalid", one));
    listeners.parents[0].refusal = unusable.as_ref().map(|one| Objection::new("InvalidParameters", one)).or(invalid);
    report.parents = listeners.reports();
    stack.held = reviews.iter().filter(|review| review.held).map(|review| review.object.clone()).collect();
    let of_listeners = listeners.sections.into_iter().filter_map(|section| Some(section.fault?.1));
    let of_routes = reviews.into_iter().flat_map(|review| review.diagnostics);
    let mut seen = BTreeSet::new();
    let found = unusable.into_iter().chain(own).chain(of_listeners).chain(of_routes);
    stack.diagnostics.extend(found.filter(|one| seen.insert(one.clone())));
    conclude(stack, report, &scene)
}

fn unclaimed(gateway: &Gateway) -> Diagnostic {
    let class = &gateway.spec.gateway_class_name;
    let message =
        format!("the class {class:?} is missing or not this controller's, so the load balancer is left as it is");
    let fault = Fault::new(Code::Unclaimed, message, "restore the class, or delete the Gateway");
    fault.on(&gateway.object_ref(), path("spec.gatewayClassName"))
}

fn own_annotations(object: &ObjectRef, meta: &Meta) -> Vec<Diagnostic> {
    let reader = Reader::new(object.clone(), &meta.annotations);
    reader.check_keys(Family::Gateway);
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
    for found in own_annotations(&review.object, review.route.meta) {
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
    let mut pools = Pools::new(scene, &frame);
    let mut built = Vec::new();
    for mut port in ports::gather(sections, scene) {
        if port.protocol.is_secure() {
            certificates::settle(&mut port, sections, reviews, scene, &mut stack.diagnostics);
        }
        let serving: Vec<&Section> = sections.iter().filter(|one| one.serves && one.spec.port == port.number).collect();
        let places: BTreeSet<usize> = serving.iter().flat_map(|section| section.routes.keys()).copied().collect();
        if places.is_empty() {
            continue;
        }
        let mut listener = port.listener(&frame.tags, scene);
        if scene.is_alb() {
            let mut all = Vec::new();
            for place in places {
                let hosts = attachment::hosts(place, &mut reviews[place], serving.iter().copied());
                all.extend(rules::for_listener(
                    place,
                    &drafts[place],
                    &hosts,
                    port.protocol,
                    &mut reviews[place],
                    &mut pools,
                ));
                listener.owners.push(reviews[place].object.clone());
            }
            listener.rules = rules::in_order(all, reviews);
        } else {
            forward(&mut listener, &port, &places, reviews, drafts, &mut pools);
        }
        built.push((port, listener));
    }
    // Only now is it known which routes are held: one may fail on a later port than its first.
    let held: BTreeSet<&ObjectRef> = reviews.iter().filter(|review| review.held).map(|review| &review.object).collect();
    balancer.listeners = built.into_iter().filter_map(|(port, listener)| without(&held, port, listener)).collect();
    stack.target_groups = pools.groups.into_iter().filter(|group| !held.contains(&group.owner)).collect();
    stack.security_group = access::managed_group(&frame, sections, scene);
    access::warn_of_idle_ranges(&frame, &stack.target_groups, scene);
    stack.balancers.push(balancer);
}

/// An NLB cannot tell connections apart, so the oldest route gets them all.
fn forward<'a>(
    listener: &mut Listener,
    port: &Port,
    places: &BTreeSet<usize>,
    reviews: &mut [Review],
    drafts: &[Vec<Draft<'a>>],
    pools: &mut Pools<'a, '_>,
) {
    let Some(&first) = places.first() else { return };
    let owner = reviews[first].object.clone();
    for &place in places.iter().skip(1) {
        let message = format!("no connection to port {} reaches this route, because {owner} is older", port.number);
        let fault = Fault::new(Code::HiddenRule, message, "give each route a port of its own");
        reviews[place].note(path("spec.parentRefs"), fault);
    }
    let shares = drafts[first].iter().flat_map(|draft| &draft.shares);
    let mut groups = pools.weighted(shares, port.protocol, &mut reviews[first]);
    if groups.iter().all(|entry| entry.weight == Some(0)) {
        return;
    }
    if matches!(port.protocol, Protocol::Quic | Protocol::TcpQuic) {
        groups.iter_mut().for_each(|entry| entry.weight = None);
    }
    let stickiness = port.config.and_then(|config| config.target_group_stickiness);
    let stickiness = stickiness.map(|enabled| Stickiness { enabled, seconds: None });
    listener.spec.default_actions = Answer::Forward(Forward { groups, stickiness }).into();
    listener.owners.push(owner.clone());
    listener.default_owner = Some(owner);
}

/// `None` for a port that is left without a route, or cannot open for want of a certificate.
fn without(held: &BTreeSet<&ObjectRef>, port: Port, mut listener: Listener) -> Option<Listener> {
    listener.owners.retain(|owner| !held.contains(owner));
    listener.rules.retain(|rule| !held.contains(&rule.owner));
    listener.certificates = port.certificates.into_iter().filter(|one| !held.contains(&one.owner)).collect();
    let has_none = port.protocol.is_secure() && listener.certificates.is_empty();
    listener.keeps_certificates = port.live.is_some() && (port.lacks_certificates || has_none);
    (listener.owners.len() > 1 && (!has_none || listener.keeps_certificates)).then_some(listener)
}

/// Takes everything back from a Gateway that is refused, or only asks what it would get.
fn conclude(mut stack: Stack, mut report: Report, scene: &Scene) -> Stack {
    let is_refused = report.parents[0].refusal.is_some();
    let plan = (scene.dry_run && !is_refused).then(|| stack.as_annotation());
    if is_refused || scene.dry_run {
        (stack.balancers, stack.security_group, stack.target_groups) = Default::default();
        (report.annotate_before, report.annotate_after) = Default::default();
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
