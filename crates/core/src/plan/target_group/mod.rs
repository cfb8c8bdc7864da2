//! Target groups, and the ALB that is the one target of some.

pub(super) mod bindings;
pub(super) mod readiness;
pub(super) mod sharing;

use std::collections::BTreeSet;

use lbc_aws_types::{Actions, HealthCheck, Matcher, Target, TargetGroupSpec, TargetType};
use sha2::{Digest, Sha256};

use crate::diagnostic::{Code, Diagnostic, Field};
use crate::model::{Balancer, HeldCheck, TargetGroup, Targets};
use crate::plan::attributes::{AttributeDefaults, AttributesOf};
use crate::plan::describe::{Differences, group_name};
use crate::plan::draft::Draft;
use crate::plan::round::Round;
use crate::plan::state::memory::member_key;
use crate::plan::step::{OnRefusal, Stage};
use crate::plan::tags::Tagged;
use crate::plan::{Memory, Read, Step, Write, attributes, tags};

/// The ARNs of target groups in use that are to be reached from another address, or on another port.
#[derive(Default)]
pub(crate) struct Rerouted(BTreeSet<String>);

impl Rerouted {
    pub(crate) fn contains(&self, arn: &str) -> bool {
        self.0.contains(arn)
    }
}

pub(crate) fn plan(round: &Round<'_>, draft: &mut Draft<'_>) -> Rerouted {
    let mut rerouted = Rerouted::default();
    for wanted in round.stack.target_groups.iter().filter(|wanted| !round.pairs.is_led(wanted)) {
        match round.pairs.target_groups.get(wanted.resource.as_str()).copied() {
            Some(live) if is_a_held_routes_group(round, &draft.memory, wanted, live) => refuse_to_take(draft, wanted),
            Some(live) => update(round, draft, wanted, live, &mut rerouted),
            None => create(round, draft, wanted),
        }
    }
    follow_the_pods_of_the_held(round, draft);
    rerouted
}

/// A held member's pods still roll out, and the new ones may pass only another health check.
fn follow_the_pods_of_the_held(round: &Round<'_>, draft: &mut Draft<'_>) {
    for HeldCheck { arn, check, .. } in &round.stack.held_checks {
        let is_held = draft.memory.owners(arn).is_some_and(|owners| !owners.is_disjoint(&round.held));
        if !is_held || round.pairs.target_groups.values().any(|paired| paired.arn == *arn) {
            continue;
        }
        let Some(live) = round.observed.target_groups.iter().find(|live| live.arn == *arn) else { continue };
        if let Some(cause) = health_check_change(&live.spec.health_check, check) {
            let write = Write::SetHealthCheck { arn: arn.clone(), check: check.clone() };
            draft.step(Step::new(write, format!("target group {}", live.spec.name), cause).at(Stage::Adjust));
        }
    }
}

/// Two routes' names can join to one resource tag, and the build sees that only if it reads both routes.
fn is_a_held_routes_group(
    round: &Round<'_>,
    memory: &Memory,
    wanted: &TargetGroup,
    live: &lbc_aws_types::TargetGroup,
) -> bool {
    round.stack.ownership.is_attached(&wanted.owner)
        && memory.owners(&live.arn).is_some_and(|all| !all.is_disjoint(&round.held))
}

fn refuse_to_take(draft: &mut Draft<'_>, wanted: &TargetGroup) {
    let message = format!(
        "the names of route and backend join to {:?}, which also identifies a target group of another route",
        wanted.resource
    );
    let fix = "rename the route or the backend";
    draft.hold(Diagnostic::new(Code::Conflict, &wanted.owner, Field::Object, message, fix));
}

fn create(round: &Round<'_>, draft: &mut Draft<'_>, wanted: &TargetGroup) {
    let observed = round.observed;
    let taken = |name: &str| observed.target_groups.iter().any(|live| live.spec.name.eq_ignore_ascii_case(name));
    let mut spec = wanted.spec.clone();
    if wanted.named_by_user && taken(&spec.name) {
        let message = format!("this change needs a new target group, and the old one has the name {:?}", spec.name);
        let fix = "give the target group another name along with the change";
        draft.hold(Diagnostic::new(Code::NameTaken, &wanted.owner, Field::Object, message, fix));
        return;
    }
    // AWS would answer with that group, which an adopted load balancer may have come with.
    let used = || observed.listeners().flat_map(|live| live.actions()).flat_map(Actions::target_groups);
    let is_foreign = |name: &str| !wanted.named_by_user && used().any(|arn| group_name(arn).eq_ignore_ascii_case(name));
    while taken(&spec.name) || (draft.memory.has_adopted() && is_foreign(&spec.name)) {
        spec.name = next_name(&spec.name);
    }
    let is_shared = |live: &&lbc_aws_types::TargetGroup| sharing::share_key_of(observed, &live.arn).is_some();
    let mut predecessors = observed.target_groups.iter().filter(|live| !is_shared(live));
    let predecessor =
        predecessors.find(|live| observed.resource_of(&round.stack.id, &live.arn) == Some(&wanted.resource));
    let cause = match predecessor {
        Some(old) => replacement_cause(&old.spec, &spec),
        None => format!("{} {} targets for {}", spec.protocol, spec.target_type, backend_of(wanted)),
    };
    let subject = format!("target group {}", spec.name);
    let mut tags = tags::tracked(round, &wanted.resource, &wanted.tags);
    sharing::mark(round, wanted, &mut tags);
    let step = Step::new(Write::CreateTargetGroup { spec, named_by_user: wanted.named_by_user, tags }, subject, cause);
    draft.step(step.of(round.pairs.owners_of(wanted)).or(OnRefusal::Hold).replacing(predecessor.is_some()));
}

fn update(
    round: &Round<'_>,
    draft: &mut Draft<'_>,
    wanted: &TargetGroup,
    live: &lbc_aws_types::TargetGroup,
    rerouted: &mut Rerouted,
) {
    let arn = live.arn.as_str();
    let owners = round.pairs.owners_of(wanted);
    let subject = || format!("target group {}", live.spec.name);
    draft.memory.set_owners(arn, owners.iter().map(member_key));
    sharing::keep_mark(round, draft, wanted, live);
    if let Some(tags) = round.observed.tags.get(arn) {
        let tagged = Tagged { id: arn, subject: &subject, live: tags, owner: Some(&wanted.owner) };
        let resource = sharing::resource_for(round, wanted, live);
        tags::plan(round, draft, tagged, &tags::tracked(round, resource, &wanted.tags));
    }
    draft.memory.set_revoked(arn, false);
    draft.memory.set_probe(arn, wanted.probed.as_ref().map(|probed| &probed.stated));
    settings(round, draft, wanted, live, rerouted);
    if wanted.named_by_user && !live.spec.name.eq_ignore_ascii_case(&wanted.spec.name) {
        let message = format!("AWS cannot rename {} to {}", subject(), wanted.spec.name);
        draft.note(Code::NotApplied, owners, message, "restore the name; a new one counts when the group is replaced");
    }
    if live.spec.ip_family != wanted.spec.ip_family {
        let message = format!("{} is for {} addresses, and AWS cannot change that", subject(), live.spec.ip_family);
        draft.note(Code::NotApplied, owners, message, "use a Service of another name, which gets a new target group");
    }
    if let Targets::Balancer { arn: balancer, port } = &wanted.targets {
        alb_target(round, draft, wanted, live, balancer, *port);
    }
}

/// A change to what the nodes have to admit waits until they admit both the old and the new.
fn settings(
    round: &Round<'_>,
    draft: &mut Draft<'_>,
    wanted: &TargetGroup,
    live: &lbc_aws_types::TargetGroup,
    rerouted: &mut Rerouted,
) {
    let arn = live.arn.as_str();
    let owners = round.pairs.owners_of(wanted);
    let subject = || format!("target group {}", live.spec.name);
    let has_traffic = round.is_in_use(arn);
    // Traffic must not reach a new group that lacks, say, the proxy protocol that its pods expect.
    let on_refusal = if wanted.attributes.is_empty() || has_traffic { OnRefusal::Report } else { OnRefusal::Hold };
    let defaults = AttributeDefaults::TargetGroup(&live.spec);
    let resource = AttributesOf { defaults, arn, subject: &subject, owners, on_refusal, has_traffic };
    let mut attributes = attributes::changes(round, draft, &resource, &wanted.attributes);
    let mut check = health_check_change(&live.spec.health_check, &wanted.spec.health_check);

    let moves_check = live.spec.health_check.port != wanted.spec.health_check.port;
    let changes_address =
        attributes.as_ref().is_none_or(|changes| changes.contains_key(TargetGroup::PRESERVE_CLIENT_IP));
    if has_traffic && (moves_check || changes_address) {
        rerouted.0.insert(arn.into());
        if bindings::awaits_node_rules(round, draft, wanted, live) {
            attributes.iter_mut().for_each(|changes| {
                changes.remove(TargetGroup::PRESERVE_CLIENT_IP);
            });
            check.take_if(|_| moves_check);
        }
    }
    if let Some(cause) = check {
        let write = Write::SetHealthCheck { arn: arn.into(), check: wanted.spec.health_check.clone() };
        let stage = if has_traffic { Stage::Adjust } else { Stage::Prepare };
        draft.step(Step::new(write, subject(), cause).of(owners).at(stage));
    }
    attributes::set(round, draft, &resource, attributes.unwrap_or_default());
}

/// Points the frontend NLB's groups at the main load balancer. `in_service` is false while that is not ready.
pub(crate) fn frontend_targets(round: &Round<'_>, draft: &mut Draft<'_>, in_service: bool) {
    let Some(main) = round.pairs.balancers.get(Balancer::MAIN).copied() else { return };
    for wanted in &round.stack.target_groups {
        let (Targets::OwnBalancer { port }, Some(live)) =
            (&wanted.targets, round.pairs.target_groups.get(&*wanted.resource))
        else {
            continue;
        };
        // An NLB on trial has no clients, and cannot pass without a target.
        let is_on_trial = round.pairs.balancers.values().any(|nlb| nlb.is_trial() && nlb.uses(&live.arn));
        if (in_service || is_on_trial) && main.listener(*port).is_some() {
            alb_target(round, draft, wanted, live, &main.balancer.arn, *port);
        }
    }
}

/// The steps that take an ALB out of the stack's target groups, without which AWS does not delete it. `None` until
/// their targets are known.
pub(crate) fn deregistrations_of(round: &Round<'_>, draft: &mut Draft<'_>, alb: &str) -> Option<Vec<Step>> {
    let mut steps = Vec::new();
    for group in round.observed.target_groups.iter().filter(|group| group.spec.target_type == TargetType::Alb) {
        let registered = round.observed.details.targets.get(&group.arn);
        let registered = draft.known(registered, || Read::Targets(group.arn.clone()))?;
        for target in registered.iter().filter(|target| target.id == alb) {
            let write = Write::Deregister { target_group: group.arn.clone(), target: target.clone() };
            let subject = format!("target group {}", group.spec.name);
            steps.push(Step::new(write, subject, "deregister the former ALB").at(Stage::Adjust));
        }
    }
    Some(steps)
}

fn alb_target(
    round: &Round<'_>,
    draft: &mut Draft<'_>,
    wanted: &TargetGroup,
    live: &lbc_aws_types::TargetGroup,
    alb: &str,
    port: u16,
) {
    let registered = round.observed.details.targets.get(&live.arn);
    let Some(registered) = draft.known(registered, || Read::Targets(live.arn.clone())) else { return };
    let target = Target { id: alb.into(), port, zone: None, quic_server_id: None };
    let is_wanted = |one: &Target| one.id == alb && one.port == port;
    let subject = format!("target group {}", live.spec.name);
    let step = |write, cause: &str| Step::new(write, &subject, cause).of([&wanted.owner]);
    // Such a group takes one target only, so the old one goes first.
    let old = registered
        .iter()
        .filter(|one| !is_wanted(one))
        .map(|old| Write::Deregister { target_group: live.arn.clone(), target: old.clone() });
    let mut chain: Vec<Step> = old.map(|write| step(write, "deregister the former ALB")).collect();
    if !chain.is_empty() {
        let message = format!("{subject} takes one ALB at a time, so it has none while the new one is checked");
        draft.note(
            Code::ShortGap,
            std::slice::from_ref(&wanted.owner),
            message,
            "make such changes when a short gap does no harm",
        );
    }
    if !registered.iter().any(is_wanted) {
        chain.push(step(Write::Register { target_group: live.arn.clone(), target }, "register the ALB"));
    }
    draft.chain(chain);
}

/// Another name of the same form: generated names end in ten hexadecimal digits.
pub(crate) fn next_name(name: &str) -> String {
    let stem = name.rsplit_once('-').map_or("k8s", |(stem, _)| stem);
    format!("{stem:.21}-{:.10}", hex::encode(Sha256::digest(name)))
}

fn backend_of(wanted: &TargetGroup) -> String {
    match &wanted.targets {
        Targets::Binding(binding) => {
            let service = &binding.spec.service_ref;
            format!("port {} of Service {}/{}", crate::api::port_text(&service.port), binding.namespace, service.name)
        }
        Targets::OwnBalancer { port } | Targets::Balancer { port, .. } => format!("port {port} of the ALB"),
    }
}

fn replacement_cause(old: &TargetGroupSpec, new: &TargetGroupSpec) -> String {
    let mut differences = Differences::default();
    differences.compare("target type", Some(old.target_type), Some(new.target_type));
    differences.compare("protocol", Some(old.protocol), Some(new.protocol));
    differences.compare_stated("protocol version", old.protocol_version, new.protocol_version);
    differences.compare("control port", old.control_port, new.control_port);
    let cause = differences.cause().or_else(|| health_check_change(&old.health_check, &new.health_check));
    format!("replaces {}: {}", old.name, cause.as_deref().unwrap_or("a target group serves one load balancer only"))
}

fn health_check_change(live: &HealthCheck, wanted: &HealthCheck) -> Option<String> {
    let codes = |check: &HealthCheck| check.matcher.clone().map(|(Matcher::Http(codes) | Matcher::Grpc(codes))| codes);
    let port = |check: &HealthCheck| Some(check.port.map_or("traffic-port".into(), |port| port.to_string()));
    let mut differences = Differences::default();
    differences.compare("health check protocol", Some(live.protocol), Some(wanted.protocol));
    differences.compare("health check port", port(live), port(wanted));
    differences.compare_stated("health check path", live.path.as_ref(), wanted.path.as_ref());
    differences.compare_stated("success codes", codes(live), codes(wanted));
    differences.compare("health check interval", Some(live.interval_seconds), Some(wanted.interval_seconds));
    differences.compare_stated("health check timeout", live.timeout_seconds, wanted.timeout_seconds);
    differences.compare("healthy threshold", Some(live.healthy_threshold), Some(wanted.healthy_threshold));
    differences.compare("unhealthy threshold", Some(live.unhealthy_threshold), Some(wanted.unhealthy_threshold));
    differences.cause()
}
