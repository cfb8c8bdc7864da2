//! A listener's certificates. A held member keeps its own, and no others.

use std::collections::{BTreeMap, BTreeSet};

use lbc_aws_types::Quota;

use super::subject;
use crate::diagnostic::{Code, Diagnostic, Field};
use crate::model::{Balancer, Certificate, Listener};
use crate::plan::draft::Draft;
use crate::plan::round::Round;
use crate::plan::sharing::certificates::unless_others_need_them;
use crate::plan::state::memory::member_key;
use crate::plan::step::{OnRefusal, Stage};
use crate::plan::{Memory, ObservedBalancer, ObservedListener, Read, Step, Write};

type Members = BTreeSet<String>;

/// Those of the listener's `held` members that a live certificate is for. One that is not on record may be any's.
pub(crate) fn holders_of(memory: &Memory, live: &ObservedListener, certificate: &str, held: &Members) -> Members {
    memory.certificate_owners(&live.listener.arn, certificate).map_or(held.clone(), |owners| owners & held)
}

/// Whether a member that is leaving the listener still has a rule on it, whose clients may need any of its certificates.
pub(crate) fn has_outgoing_rules(
    round: &Round<'_>,
    memory: &Memory,
    wanted: Option<&Listener>,
    live: &ObservedListener,
) -> bool {
    let rules = wanted.iter().flat_map(|wanted| &wanted.rules);
    let staying: Members = rules.map(|rule| member_key(&rule.owner)).collect();
    let mut owners = live.rules.iter().filter_map(|rule| memory.owners(&rule.arn)).flatten();
    owners.any(|owner| !staying.contains(owner) && !round.held.contains(owner))
}

fn keeps_certificate(
    memory: &Memory,
    wanted: &Listener,
    live: &ObservedListener,
    certificate: &str,
    held: &Members,
) -> bool {
    let has_none = wanted.certificates.is_empty() && !held.is_empty();
    wanted.keeps_certificates || has_none || !holders_of(memory, live, certificate, held).is_empty()
}

pub(crate) fn default_certificate(
    memory: &Memory,
    wanted: &Listener,
    live: &ObservedListener,
    held: &Members,
) -> Option<String> {
    let is_wanted = |arn: &String| wanted.certificates.iter().any(|certificate| certificate.arn == *arn);
    let current = live.listener.spec.default_certificate.as_ref();
    let kept = current.filter(|arn| !is_wanted(arn) && keeps_certificate(memory, wanted, live, arn, held));
    kept.or(wanted.certificates.first().map(|first| &first.arn)).cloned()
}

/// A load balancer that makes way for its successor is gone before ELB can refuse a certificate, so ACM is asked.
pub(crate) fn check_issued(round: &Round<'_>, draft: &mut Draft<'_>, balancer: &Balancer) {
    let certificates = balancer.listeners.iter().flat_map(|listener| &listener.certificates);
    for Certificate { arn, owner } in
        certificates.filter(|one| one.arn.starts_with("arn:") && one.arn.contains(":acm:"))
    {
        if draft.known(round.observed.details.issued.get(arn), || Read::Issued(arn.clone())) == Some(&false) {
            let message = format!("ACM has no issued certificate {arn}, so the load balancer is not replaced");
            let fix = "correct the certificate's ARN, or wait until it is issued";
            draft.hold(Diagnostic::new(Code::MissingResource, owner, Field::Object, message, fix));
        }
    }
}

/// As upstream does, the list holds every certificate, the default one too.
pub(crate) fn plan(
    round: &Round<'_>,
    draft: &mut Draft<'_>,
    wanted: &Listener,
    balancer: &ObservedBalancer,
    live: &ObservedListener,
    held: &Members,
) {
    let arn = &live.listener.arn;
    let found = &live.listener.spec;
    let listed = round.observed.details.certificates.get(arn);
    let Some(listed) = draft.known(listed, || Read::Certificates(arn.clone())) else { return };
    let mut seen = BTreeSet::new();
    let distinct: Vec<_> = wanted.certificates.iter().filter(|certificate| seen.insert(&certificate.arn)).collect();
    let unwanted = listed.iter().filter(|one| !seen.contains(one) && found.default_certificate.as_ref() != Some(one));
    let mut stale: Vec<&String> =
        unwanted.filter(|one| !keeps_certificate(&draft.memory, wanted, live, one, held)).collect();
    let is_full = round.failures.full.contains(&Quota::Certificates);
    if !stale.is_empty() && !is_full && has_outgoing_rules(round, &draft.memory, Some(wanted), live) {
        stale.clear();
    }
    if found.protocol.is_http() && round.observed.is_shared(balancer) {
        // One that is not on record may be a borrower's.
        stale.retain(|one| draft.memory.certificate_owners(arn, one).is_some());
        stale = unless_others_need_them(round, draft, balancer, live, listed, stale);
    }
    record_certificate_owners(draft, &wanted.certificates, live, listed, held);

    // On a full listener, removing the stale ones is what makes room.
    let makes_room = is_full && !stale.is_empty();
    for step in stale.into_iter().map(|certificate| remove_step(live, certificate).of(&wanted.owners)) {
        draft.step(if makes_room { step.at(Stage::Prepare) } else { step });
    }
    for certificate in distinct.into_iter().filter(|certificate| !listed.contains(&certificate.arn)) {
        let step = add_step(live, &certificate.arn, &wanted.certificates);
        draft.step(step.or(if makes_room { OnRefusal::Report } else { OnRefusal::Hold }));
    }
}

pub(crate) fn add_step(live: &ObservedListener, certificate: &str, asked_for: &[Certificate]) -> Step {
    let write = Write::AddCertificate { listener: live.listener.arn.clone(), certificate: certificate.into() };
    let owners = asked_for.iter().filter(|one| one.arn == certificate).map(|one| &one.owner);
    Step::new(write, subject(&live.listener.spec), format!("add certificate {certificate}")).of(owners)
}

pub(crate) fn remove_step(live: &ObservedListener, certificate: &str) -> Step {
    let write = Write::RemoveCertificate { listener: live.listener.arn.clone(), certificate: certificate.into() };
    Step::new(write, subject(&live.listener.spec), format!("remove certificate {certificate}"))
}

/// An owner stays on record until its certificate is gone, since AWS may yet refuse the one that replaces it.
pub(crate) fn record_certificate_owners(
    draft: &mut Draft<'_>,
    asked_for: &[Certificate],
    live: &ObservedListener,
    listed: &[String],
    held: &Members,
) {
    let listener = &live.listener.arn;
    let mut owners = BTreeMap::<&String, Members>::new();
    for certificate in asked_for {
        owners.entry(&certificate.arn).or_default().insert(member_key(&certificate.owner));
    }
    for arn in listed {
        match (owners.get_mut(arn), draft.memory.certificate_owners(listener, arn)) {
            (Some(asking), _) => asking.extend(holders_of(&draft.memory, live, arn, held)),
            (None, Some(recorded)) => {
                owners.insert(arn, recorded.clone());
            }
            (None, None) => {}
        }
    }
    draft.memory.set_certificate_owners(listener, owners);
}
