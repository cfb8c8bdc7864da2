//! A listener's certificates. A held member keeps its own, and no others.

use std::collections::{BTreeMap, BTreeSet};

use lbc_aws_types::Quota;

use super::subject;
use crate::diagnostic::{Code, Diagnostic, Field};
use crate::model::{Balancer, Certificate, Listener};
use crate::plan::draft::Draft;
use crate::plan::round::Round;
use crate::plan::state::memory::member_key;
use crate::plan::step::{OnRefusal, Stage};
use crate::plan::{Memory, ObservedListener, Read, Step, Write};

type Members = BTreeSet<String>;

/// Those of the listener's `held` members that a live certificate is for. One that is not on record may be any's.
fn holders_of(memory: &Memory, live: &ObservedListener, certificate: &str, held: &Members) -> Members {
    memory.certificate_owners(&live.listener.arn, certificate).map_or(held.clone(), |owners| owners & held)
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
    let stale: Vec<&String> =
        unwanted.filter(|one| !keeps_certificate(&draft.memory, wanted, live, one, held)).collect();
    record_certificate_owners(draft, wanted, live, listed, held);

    // On a full listener, removing the stale ones is what makes room.
    let makes_room = round.failures.full.contains(&Quota::Certificates) && !stale.is_empty();
    let remove = |certificate: &&String| {
        let write = Write::RemoveCertificate { listener: arn.clone(), certificate: (*certificate).clone() };
        Step::new(write, subject(found), format!("remove certificate {certificate}")).of(&wanted.owners)
    };
    for step in stale.iter().map(remove) {
        draft.step(if makes_room { step.at(Stage::Prepare) } else { step });
    }
    for certificate in distinct.into_iter().filter(|certificate| !listed.contains(&certificate.arn)) {
        let write = Write::AddCertificate { listener: arn.clone(), certificate: certificate.arn.clone() };
        let owners = wanted.certificates.iter().filter(|one| one.arn == certificate.arn).map(|one| &one.owner);
        let step = Step::new(write, subject(found), format!("add certificate {}", certificate.arn));
        draft.step(step.of(owners).or(if makes_room { OnRefusal::Report } else { OnRefusal::Hold }));
    }
}

/// An owner stays on record until its certificate is gone, since AWS may yet refuse the one that replaces it.
fn record_certificate_owners(
    draft: &mut Draft<'_>,
    wanted: &Listener,
    live: &ObservedListener,
    listed: &[String],
    held: &Members,
) {
    let listener = &live.listener.arn;
    let mut owners = BTreeMap::<&String, Members>::new();
    for certificate in &wanted.certificates {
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
