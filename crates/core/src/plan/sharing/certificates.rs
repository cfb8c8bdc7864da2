//! Certificates on a listener that others use too. They have no tags, so the memory tells which the stack has added.

use std::collections::BTreeSet;

use lbc_aws_types::Rule;

use crate::model::matching::{self, ANY};
use crate::model::{CLUSTER_TAG, Listener};
use crate::plan::draft::Draft;
use crate::plan::listener::certificates::{
    add_step, has_outgoing_rules, holders_of, record_certificate_owners, remove_step,
};
use crate::plan::listener::handover::is_temporary;
use crate::plan::round::Round;
use crate::plan::step::OnRefusal;
use crate::plan::{ObservedBalancer, ObservedListener, Read};

/// On a listener of a borrowed ALB. Without `wanted`, no member that is not held uses it.
pub(super) fn plan(
    round: &Round<'_>,
    draft: &mut Draft<'_>,
    wanted: Option<&Listener>,
    balancer: &ObservedBalancer,
    live: &ObservedListener,
) {
    let arn = &live.listener.arn;
    let asked_for = wanted.map_or(&[][..], |wanted| &wanted.certificates);
    let distinct: BTreeSet<&String> = asked_for.iter().map(|certificate| &certificate.arn).collect();
    let mut added = draft.memory.added_certificates(arn);
    if distinct.is_empty() && added.is_empty() {
        return;
    }
    let read = Read::Certificates(arn.clone());
    let Some(listed) = draft.known(round.observed.details.certificates.get(arn), || read.clone()) else { return };
    let missing: Vec<&String> = distinct.iter().copied().filter(|one| !listed.contains(one)).collect();
    // One that somebody else has just added must not go on record as the stack's.
    if !missing.is_empty() && draft.known(round.observed.details.fresh.get(&read), || read.clone()).is_none() {
        return;
    }
    added.retain(|one| listed.contains(one) || round.context.may_lag);
    record_certificate_owners(draft, asked_for, live, listed, &round.held);

    let is_stale = |one: &&String| {
        added.contains(*one)
            && !distinct.contains(one)
            && live.listener.spec.default_certificate.as_ref() != Some(one)
            && !wanted.is_some_and(|wanted| wanted.keeps_certificates)
            && holders_of(&draft.memory, live, one, &round.held).is_empty()
            && !has_outgoing_rules(round, &draft.memory, wanted, live)
    };
    let stale: Vec<&String> = listed.iter().filter(is_stale).collect();
    for certificate in unless_others_need_them(round, draft, balancer, live, listed, stale) {
        draft.step(remove_step(live, certificate));
    }
    for certificate in missing {
        if draft.step(add_step(live, certificate, asked_for).or(OnRefusal::Hold)) {
            added.insert(certificate.clone());
        }
    }
    draft.memory.set_added_certificates(arn, added);
}

/// Others may rely on a certificate that they found on the listener, or added as well. So one stays while it alone covers
/// a host of their rules. Only a controller's rule without a host counts for all hosts, since most owners have such rules.
pub(crate) fn unless_others_need_them<'c>(
    round: &Round<'_>,
    draft: &mut Draft<'_>,
    balancer: &ObservedBalancer,
    live: &ObservedListener,
    listed: &[String],
    mut stale: Vec<&'c String>,
) -> Vec<&'c String> {
    let lent = round.observed.loans(balancer).lent(Some(&round.plan_settings.cluster));
    let has_a_controller =
        round.observed.tags.get(&balancer.balancer.arn).is_some_and(|tags| tags.contains_key(CLUSTER_TAG));
    let counts = |rule: &&Rule| {
        let is_a_controllers = has_a_controller || lent.contains(rule.priority);
        !is_temporary(&rule.spec) && (is_a_controllers || matching::hosts(&rule.spec.conditions) != ANY)
    };
    let patterns: Vec<_> =
        live.foreign_rules.iter().filter(counts).map(|rule| matching::hosts(&rule.spec.conditions)).collect();
    if stale.is_empty() || patterns.is_empty() {
        return stale;
    }
    let staying: Vec<&String> =
        listed.iter().chain(&live.listener.spec.default_certificate).filter(|one| !stale.contains(one)).collect();
    let mut names_of = |arn: &String| {
        draft.known(round.observed.details.certificate_names.get(arn), || Read::CertificateNames(arn.clone()))
    };
    let staying_names: Vec<&String> = staying.into_iter().filter_map(&mut names_of).flatten().collect();
    let takes_any_host = patterns.iter().any(|hosts| *hosts == ANY || !hosts.regexes.is_empty());
    let is_needed_for = |name: &String| {
        let is_covered = |host: &String| staying_names.iter().any(|other| matching::certifies(other, host));
        let mut hosts = patterns.iter().flat_map(|hosts| &hosts.values);
        hosts.any(|host| (matching::certifies(name, host) || matching::fits(host, name)) && !is_covered(host))
            || (takes_any_host && !is_covered(name))
    };
    // Of a certificate that ACM does not know, nothing is known.
    stale.retain(|arn| names_of(arn).is_some_and(|names| !names.is_empty() && !names.iter().any(is_needed_for)));
    stale
}
