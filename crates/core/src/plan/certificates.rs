//! A listener's certificates. A held member keeps its own, and no others.

use std::collections::{BTreeMap, BTreeSet};

use super::listeners::subject;
use super::memory::member_key;
use super::planner::Planner;
use super::step::{OnRefusal, Stage};
use super::{ObservedListener, Read, Step, Write};
use crate::diagnostic::{Code, Diagnostic, Field};
use crate::model::{Balancer, Certificate, Listener};

type Members = BTreeSet<String>;

impl Planner<'_> {
    /// Those of the listener's `held` members that a live certificate is for. One that is not on record may be any's.
    fn holders(&self, live: &ObservedListener, certificate: &str, held: &Members) -> Members {
        self.memory.certificate_owners(&live.listener.arn, certificate).map_or(held.clone(), |owners| owners & held)
    }

    fn keeps_certificate(&self, wanted: &Listener, live: &ObservedListener, certificate: &str, held: &Members) -> bool {
        let has_none = wanted.certificates.is_empty() && !held.is_empty();
        wanted.keeps_certificates || has_none || !self.holders(live, certificate, held).is_empty()
    }

    pub(super) fn default_certificate(
        &self,
        wanted: &Listener,
        live: &ObservedListener,
        held: &Members,
    ) -> Option<String> {
        let is_wanted = |arn: &String| wanted.certificates.iter().any(|certificate| certificate.arn == *arn);
        let current = live.listener.spec.default_certificate.as_ref();
        let kept = current.filter(|arn| !is_wanted(arn) && self.keeps_certificate(wanted, live, arn, held));
        kept.or(wanted.certificates.first().map(|first| &first.arn)).cloned()
    }

    /// A load balancer that makes way for its successor is gone before ELB can refuse a certificate, so ACM is asked.
    pub(super) fn check_certificates(&mut self, balancer: &Balancer) {
        let certificates = balancer.listeners.iter().flat_map(|listener| &listener.certificates);
        for Certificate { arn, owner } in
            certificates.filter(|one| one.arn.starts_with("arn:") && one.arn.contains(":acm:"))
        {
            match self.known(self.observed.details.issued.get(arn), || Read::Issued(arn.clone())) {
                Some(true) => {}
                Some(false) => {
                    let message = format!("ACM has no issued certificate {arn}, so the load balancer is not replaced");
                    let fix = "correct the certificate's ARN, or wait until it is issued";
                    self.plan.hold = Some(Diagnostic::new(Code::MissingResource, owner, Field::Object, message, fix));
                }
                None => self.plan.successor_is_in_doubt = true,
            }
        }
    }

    /// As upstream does, the list holds every certificate, the default one too.
    pub(super) fn certificates(&mut self, wanted: &Listener, live: &ObservedListener, held: &Members) {
        let arn = &live.listener.arn;
        let found = &live.listener.spec;
        let listed = self.observed.details.certificates.get(arn);
        let Some(listed) = self.known(listed, || Read::Certificates(arn.clone())) else { return };
        let mut seen = BTreeSet::new();
        let distinct: Vec<_> = wanted.certificates.iter().filter(|certificate| seen.insert(&certificate.arn)).collect();
        let unwanted =
            listed.iter().filter(|one| !seen.contains(one) && found.default_certificate.as_ref() != Some(one));
        let stale: Vec<&String> = unwanted.filter(|one| !self.keeps_certificate(wanted, live, one, held)).collect();
        self.record_certificate_owners(wanted, live, listed, held);

        // On a full listener, removing the stale ones is what makes room.
        let makes_room = self.failures.certificates_full && !stale.is_empty();
        let remove = |certificate: &&String| {
            let write = Write::RemoveCertificate { listener: arn.clone(), certificate: (*certificate).clone() };
            Step::new(write, subject(found), format!("remove certificate {certificate}")).of(&wanted.owners)
        };
        for step in stale.iter().map(remove) {
            self.step(if makes_room { step.at(Stage::Prepare) } else { step });
        }
        for certificate in distinct.into_iter().filter(|certificate| !listed.contains(&certificate.arn)) {
            let write = Write::AddCertificate { listener: arn.clone(), certificate: certificate.arn.clone() };
            let owners = wanted.certificates.iter().filter(|one| one.arn == certificate.arn).map(|one| &one.owner);
            let step = Step::new(write, subject(found), format!("add certificate {}", certificate.arn));
            self.step(step.of(owners).or(if makes_room { OnRefusal::Report } else { OnRefusal::Hold }));
        }
    }

    /// An owner stays on record until its certificate is gone, since AWS may yet refuse the one that replaces it.
    fn record_certificate_owners(
        &mut self,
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
            match (owners.get_mut(arn), self.memory.certificate_owners(listener, arn)) {
                (Some(asking), _) => asking.extend(self.holders(live, arn, held)),
                (None, Some(recorded)) => drop(owners.insert(arn, recorded.clone())),
                (None, None) => {}
            }
        }
        self.memory.set_certificate_owners(listener, owners);
    }
}
