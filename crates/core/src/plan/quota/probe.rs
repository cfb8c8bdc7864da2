//! Finds out whether a quota has been raised, with writes that change no request's answer.

use lbc_aws_types::{Action, Quota, RuleSpec, Tags};

use super::admission::{Misfit, shared_balancer};
use crate::model::HIGHEST_PRIORITY;
use crate::plan::draft::Draft;
use crate::plan::listener::handover::never_matching;
use crate::plan::listener::subject;
use crate::plan::round::Round;
use crate::plan::step::OnRefusal;
use crate::plan::{Memory, ObservedBalancer, Step, Write, tags};

/// Probes one of the assumed limits that members wait for. Returns its quota if there is no way to, so that they can
/// try for themselves.
pub(crate) fn plan(round: &Round<'_>, draft: &mut Draft<'_>) -> Option<Quota> {
    let quotas = &round.progress.quotas;
    let excess = round.over_quota.values().find(|excess| quotas.confirmed(excess.quota).is_none())?;
    let live = match shared_balancer(round) {
        Some((_, live)) => live,
        None => round
            .observed
            .balancers
            .iter()
            .find(|live| live.listeners.iter().any(|one| one.listener.spec.protocol.is_http())),
    };
    // A probe fills the load balancer for a moment, which would turn others' rules away.
    let steps = match (live.filter(|live| !round.observed.is_shared(live)), excess.quota) {
        (Some(live), Quota::Rules) => rules_past_the_limit(round, &draft.memory, live),
        (Some(live), Quota::Certificates) => certificates_past_the_limit(round, live, excess),
        _ => Vec::new(),
    };
    let steps: Vec<Step> = steps.into_iter().map(|step| step.or(OnRefusal::EndProbe(excess.quota))).collect();
    let is_probed = !steps.is_empty() && draft.chain(steps);
    (!is_probed).then_some(excess.quota)
}

/// The next round deletes them, as it does all rules that no request matches.
fn rules_past_the_limit(round: &Round<'_>, memory: &Memory, live: &ObservedBalancer) -> Vec<Step> {
    let limit = round.progress.quotas.believed(Quota::Rules).unwrap_or(0);
    let count = (limit + 1).saturating_sub(live.rule_count());
    // Nothing would delete them from somebody else's listener.
    let ours = live.listeners.iter().find(|one| memory.owners(&one.listener.arn).is_some());
    let Some(listener) = ours else { return Vec::new() };
    let spec = &listener.listener.spec;
    let is_free = |priority: &u32| listener.rules.iter().all(|rule| rule.priority != *priority);
    let step = |priority: u32| {
        let actions = Action::plain_text(404, None).into();
        let write = Write::CreateRule {
            listener: listener.listener.arn.clone(),
            priority,
            spec: RuleSpec { conditions: never_matching(), transforms: Vec::new(), actions },
            tags: tags::tracked_if_enabled(round, &format!("{}:{priority}", spec.port), &Tags::new()),
        };
        let subject = format!("rule on port {} that no request matches", spec.port);
        Step::new(write, subject, format!("find out whether AWS takes more than {limit} rules"))
    };
    (1..=HIGHEST_PRIORITY).rev().filter(is_free).take(count).map(step).collect()
}

/// The member's own, since a certificate cannot be made up.
fn certificates_past_the_limit(round: &Round<'_>, live: &ObservedBalancer, excess: &Misfit) -> Vec<Step> {
    let step = |(port, certificate): &(u16, String)| {
        let listener = &live.listener(*port)?.listener;
        let listed = round.observed.details.certificates.get(&listener.arn)?;
        let write = Write::AddCertificate { listener: listener.arn.clone(), certificate: certificate.clone() };
        let cause = format!("add certificate {certificate}");
        (!listed.contains(certificate)).then(|| Step::new(write, subject(&listener.spec), cause))
    };
    excess.new_certificates.iter().filter_map(step).collect()
}
