//! Load balancers.

pub(super) mod addons;
pub(super) mod addresses;
pub(super) mod client_checks;
pub(super) mod inheritance;
mod placement;
pub(super) mod security_groups;
pub(super) mod sources;
mod subnet_swap;
pub(super) mod trial;

use std::collections::BTreeSet;
use std::time::Duration;

use lbc_aws_types::BalancerState;

use self::placement::{changes_addresses, subnet_ids};
use self::sources::Strangers;
use self::trial::is_trial;
use crate::diagnostic::Code;
use crate::model::Balancer;
use crate::plan::attributes::{AttributeDefaults, AttributesOf};
use crate::plan::describe::list;
use crate::plan::draft::Draft;
use crate::plan::listener::{certificates, routes};
use crate::plan::round::Round;
use crate::plan::sharing::lender;
use crate::plan::step::OnRefusal;
use crate::plan::tags::Tagged;
use crate::plan::target_group::next_name;
use crate::plan::{ObservedBalancer, Read, Step, Write, adoption, attributes, listener, retire, tags};

pub(crate) fn plan(round: &Round<'_>, draft: &mut Draft<'_>, strangers: &Strangers) {
    for wanted in &round.stack.balancers {
        match round.pairs.balancers.get(wanted.resource.as_str()).copied() {
            Some(live) => {
                let wanted = inheritance::apply(&draft.memory, wanted, live);
                let trial = live.is_trial().then(|| trial::of(round, &wanted));
                update(round, draft, trial.as_ref().unwrap_or(&wanted), live, strangers);
            }
            None if trial::is_needed(round, wanted) => {
                certificates::check_issued(round, draft, wanted);
                create(round, draft, &trial::of(round, wanted));
            }
            None => create(round, draft, wanted),
        }
    }
    if round.stack.balancers.is_empty() && !round.stack.members.is_empty() {
        round.observed.balancers.iter().for_each(|live| listener::plan(round, draft, None, live, |_| false));
    }
    if !round.stack.members.is_empty() {
        for live in &round.pairs.outgoing {
            routes::end_routes_of_a_predecessor(round, draft, live);
        }
    }
}

/// Whether it takes requests. A provisioning one is looked at again once a run, until it does.
pub(crate) fn is_active(round: &Round<'_>, draft: &mut Draft<'_>, live: &ObservedBalancer) -> bool {
    let balancer = &live.balancer;
    if balancer.state == BalancerState::Provisioning {
        draft.known(round.observed.details.states_read.get(&balancer.arn), || Read::State(balancer.arn.clone()));
        let waited = draft.waited(format!("provision {}", balancer.arn));
        draft.poll(waited);
        draft.look_again_in(round.plan_settings.provisioning_poll.max(Duration::from_secs(1)));
    }
    balancer.state.serves()
}

/// Whether the targets will see it under other security groups or addresses than now.
pub(crate) fn changes_identity(round: &Round<'_>, wanted: &Balancer, live: &ObservedBalancer) -> bool {
    let attached: BTreeSet<String> = live.balancer.security_groups.iter().cloned().collect();
    security_groups::ids_of(round, wanted).is_none_or(|ids| ids != attached) || changes_addresses(&wanted.spec, live)
}

pub(crate) fn create(round: &Round<'_>, draft: &mut Draft<'_>, wanted: &Balancer) {
    let stack = round.stack;
    let observed = round.observed;
    let spec = &wanted.spec;
    let groups_exist = stack.target_groups.iter().all(|group| round.pairs.target_groups.contains_key(&*group.resource));
    let Some(security_groups) = security_groups::ids_of(round, wanted).filter(|_| groups_exist) else { return };
    if round.successor_is_in_doubt() {
        return;
    }
    let predecessor = addresses::predecessor_of(round, wanted);
    let cause = match predecessor.map(|old| &old.balancer) {
        _ if is_trial(spec) => "tests the settings under another name, before the old one is deleted".into(),
        Some(old) => {
            let from = old.spec.scheme;
            let to = spec.scheme;
            format!("scheme: {from} -> {to}; the DNS name changes from {}", old.dns_name)
        }
        None => format!("{} {}, in {}", spec.scheme, spec.kind, list(subnet_ids(spec))),
    };
    let mut spec = spec.clone();
    while observed.balancers.iter().any(|live| live.balancer.spec.name.eq_ignore_ascii_case(&spec.name)) {
        spec.name = next_name(&spec.name);
    }
    let write = Write::CreateBalancer {
        spec: spec.clone(),
        security_groups: security_groups.into_iter().collect(),
        tags: tags::tracked(round, &wanted.resource, &wanted.tags),
    };
    let step = Step::new(write, format!("load balancer {}", spec.name), cause);
    draft.step(step.replacing(predecessor.is_some() && !is_trial(&spec)));
}

fn update(round: &Round<'_>, draft: &mut Draft<'_>, wanted: &Balancer, live: &ObservedBalancer, strangers: &Strangers) {
    let arn = live.balancer.arn.as_str();
    let spec = &live.balancer.spec;
    let subject = || format!("load balancer {}", spec.name);
    if live.balancer.state == BalancerState::Failed {
        let fix = "delete it in AWS, and it is created again";
        draft.note(Code::AwsRefused, &[], format!("AWS could not set up {}", subject()), fix);
    }
    if let Some(tags) = round.observed.tags.get(arn) {
        let tagged = Tagged { id: arn, subject: &subject, live: tags, owner: None };
        let mut wanted_tags = tags::tracked(round, &wanted.resource, &wanted.tags);
        wanted_tags.extend(adoption::tag(round, &draft.memory, live));
        lender::keep_loans_in_use(round, draft, live, tags, &mut wanted_tags);
        tags::plan(round, draft, tagged, &wanted_tags);
    }
    let has_its_groups = security_groups::attach(round, draft, wanted, live, strangers);
    // The subnets were chosen for the wanted scheme, which a load balancer that could not be replaced lacks.
    if spec.scheme == wanted.spec.scheme {
        placement::plan(round, draft, &wanted.spec, live);
        placement::point_out_fixed_settings(round, draft, wanted, spec);
    }
    let defaults = AttributeDefaults::Balancer(spec);
    let has_traffic = !live.listeners.is_empty();
    let resource =
        AttributesOf { defaults, arn, subject: &subject, owners: &[], on_refusal: OnRefusal::Report, has_traffic };
    attributes::plan(round, draft, &resource, &wanted.attributes);
    let has_its_acls = addons::plan_web_acls(round, draft, &wanted.addons, live);
    if retire::rival_for_target_groups(round, wanted).is_some() {
        certificates::check_issued(round, draft, wanted);
    }
    let is_unread = |old: &&ObservedBalancer| round.failures.reads.contains(&Read::WebAcl(old.balancer.arn.clone()));
    let may_inherit_an_acl = round.pairs.outgoing.iter().any(is_unread);
    let may_open = |port: u16| has_its_groups && has_its_acls && !may_inherit_an_acl && !strangers.can_reach(port);
    listener::plan(round, draft, Some(wanted), live, may_open);
    addons::plan_shield_and_capacity(round, draft, &wanted.addons, live);
}
