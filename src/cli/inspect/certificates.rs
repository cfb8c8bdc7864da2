//! The certificates that listeners serve, and how long they last.

use std::collections::{BTreeMap, BTreeSet};

use futures::StreamExt;
use jiff::{SignedDuration, Timestamp};
use lbc_aws::{Aws, CertificateDetail, CertificateState, Listener};
use lbc_core::binding::some_of;
use lbc_core::diagnostic::ObjectRef;
use lbc_core::model::matching::{certifies, hosts};

use super::Finding;
use crate::cli::terminal::count;
use crate::reconcile::PREVIEWS_AT_ONCE;
use crate::reconcile::stack::StackPreview;

/// ACM and cert-manager renew a month or more ahead, so by now a renewal has failed or nobody renews it.
const EXPIRES_SOON: SignedDuration = SignedDuration::from_hours(14 * 24);

pub struct ServedCertificates {
    /// By the ARN of each secure listener: its certificates beside the default one.
    lists: BTreeMap<String, Result<Vec<String>, lbc_aws::Error>>,
    /// Of those in ACM, by ARN.
    details: BTreeMap<String, Result<Option<CertificateDetail>, lbc_aws::Error>>,
}

#[derive(Clone, Copy)]
pub struct ServedCertificate<'a> {
    pub arn: &'a str,
    pub is_default: bool,
    /// `None` for one in IAM, or one that could not be read.
    detail: Option<&'a CertificateDetail>,
}

impl ServedCertificates {
    pub async fn read(aws: &Aws, previews: &[StackPreview]) -> Self {
        let listeners = previews.iter().flat_map(|preview| preview.observed.listeners()).map(|live| &live.listener);
        let secure: Vec<&Listener> = listeners.filter(|listener| listener.spec.protocol.is_secure()).collect();
        let list = async |listener: &&Listener| (listener.arn.clone(), aws.listener_certificates(&listener.arn).await);
        let lists: BTreeMap<_, _> = futures::stream::iter(&secure).map(list).buffered(PREVIEWS_AT_ONCE).collect().await;
        let defaults = secure.iter().filter_map(|listener| listener.spec.default_certificate.as_ref());
        let arns = lists.values().flatten().flatten().chain(defaults);
        let in_acm: BTreeSet<&String> = arns.filter(|arn| arn.split(':').nth(2) == Some("acm")).collect();
        let describe = async |arn: &String| (arn.clone(), aws.certificate(arn).await);
        let details = futures::stream::iter(in_acm).map(describe).buffered(PREVIEWS_AT_ONCE).collect().await;
        Self { lists, details }
    }

    /// The default one first.
    pub fn of<'a>(&'a self, listener: &'a Listener) -> Vec<ServedCertificate<'a>> {
        let default = listener.spec.default_certificate.as_ref();
        let others = self.beside_the_default(listener).unwrap_or_default().iter().filter(|arn| Some(*arn) != default);
        let served = |arn: &'a String| {
            let detail = self.details.get(arn).and_then(|read| read.as_ref().ok()?.as_ref());
            ServedCertificate { arn, is_default: Some(arn) == default, detail }
        };
        default.into_iter().chain(others).map(served).collect()
    }

    /// `None` if they could not be read.
    pub fn beside_the_default(&self, listener: &Listener) -> Option<&[String]> {
        self.lists.get(&listener.arn)?.as_deref().ok()
    }

    /// A warning for each host of the `wanted` members' HTTPS rules that no certificate of the listener covers. It may
    /// be meant: a CDN in front can ask for another name.
    pub fn uncovered_hosts(&self, preview: &StackPreview, wanted: impl Fn(&ObjectRef) -> bool) -> BTreeSet<Finding> {
        let is_an_address = |host: &str| {
            preview.observed.balancers.iter().any(|live| live.balancer.dns_name.eq_ignore_ascii_case(host))
        };
        // No certificate can have a wildcard other than a whole first label.
        let can_be_certified = |host: &str| !host.trim_start_matches("*.").contains(['*', '?']) && !is_an_address(host);
        let mut findings = BTreeSet::new();
        for live in preview.observed.listeners().filter(|live| self.beside_the_default(&live.listener).is_some()) {
            let served = self.of(&live.listener);
            let routes = live.rules.iter().filter_map(|rule| preview.route_owners.get(&rule.arn)).flatten();
            for (owner, conditions) in routes.filter(|(owner, _)| wanted(owner)) {
                for host in hosts(conditions).values.iter().map(|host| host.to_lowercase()) {
                    if can_be_certified(&host) && served.iter().all(|one| one.covers(&host) == Some(false)) {
                        findings.insert(
                            certificate_mismatch(Finding::doubtful, &host, &live.listener, &served).about(owner),
                        );
                    }
                }
            }
        }
        findings
    }

    /// That some could not be read with the caller's credentials.
    pub fn failure(&self) -> Option<Finding> {
        let of_lists = self.lists.values().filter_map(|read| read.as_ref().err());
        let error = of_lists.chain(self.details.values().filter_map(|read| read.as_ref().err())).next()?;
        Some(Finding::doubtful(format!("cannot read all certificates: {error}")).fix(error.fix()))
    }
}

/// That none of the `served` certificates covers the host. `severity` makes the finding of its text.
pub fn certificate_mismatch(
    severity: fn(String) -> Finding,
    host: &str,
    listener: &Listener,
    served: &[ServedCertificate],
) -> Finding {
    let names = some_of(served.iter().filter_map(ServedCertificate::names).flatten());
    severity(format!("no certificate on port {} is valid for {host}, only for {names}", listener.spec.port))
        .code("certificate-mismatch")
        .fix("give the object a certificate that names this host")
}

impl ServedCertificate<'_> {
    pub fn names(&self) -> Option<&[String]> {
        self.detail.map(|detail| &detail.names[..])
    }

    pub fn expires(&self) -> Option<Timestamp> {
        Timestamp::from_second(self.detail?.not_after?).ok()
    }

    /// `None` if its names are unknown.
    pub fn covers(&self, host: &str) -> Option<bool> {
        Some(self.names()?.iter().any(|name| certifies(&name.to_lowercase(), host)))
    }

    pub fn title(&self) -> String {
        self.names().map_or(format!("certificate {}", self.arn), |names| format!("certificate for {}", some_of(names)))
    }

    /// Such as `expires on 2030-01-20, in 5 days`.
    pub fn expiry(&self, now: Timestamp) -> Option<String> {
        let expires = self.expires()?;
        let date = expires.strftime("%Y-%m-%d");
        Some(match usize::try_from(expires.duration_since(now).as_hours() / 24) {
            _ if expires <= now => format!("expired on {date}"),
            Ok(days @ 1..) => format!("expires on {date}, in {}", count(days, "day")),
            _ => format!("expires on {date}, in less than a day"),
        })
    }

    pub fn judge(&self, now: Timestamp) -> Option<Finding> {
        let text = |state: String| format!("the {} {state}", self.title());
        let finding = match (self.expires(), &self.detail?.state) {
            (Some(expires), _) if expires <= now => {
                Finding::broken(text(self.expiry(now)?)).code("certificate-unusable")
            }
            (_, CertificateState::Unusable(why)) => {
                Finding::broken(text(format!("is {why}"))).code("certificate-unusable")
            }
            (Some(expires), _) if expires.duration_since(now) < EXPIRES_SOON => {
                Finding::doubtful(text(self.expiry(now)?)).code("certificate-expiring")
            }
            _ => return None,
        };
        let fix = "renew it. ACM renews its own while their validation records exist, and an imported one must be imported again";
        Some(finding.fix(fix).run(format!("aws acm describe-certificate --certificate-arn {}", self.arn)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::cli::terminal::Tone;

    #[test]
    fn a_certificate_is_a_warning_in_its_last_two_weeks_and_broken_afterwards() {
        let at = |day: &str| format!("2030-01-{day}T00:00:00Z").parse::<Timestamp>().unwrap();
        let detail = CertificateDetail {
            state: CertificateState::Issued,
            names: vec!["*.example.com".into()],
            authority_arn: None,
            serial: None,
            created: None,
            not_after: Some(at("20").as_second()),
            in_use: true,
            is_renewing: false,
            records: Vec::new(),
        };
        let served = ServedCertificate { arn: "arn", is_default: true, detail: Some(&detail) };
        let judged = |day| served.judge(at(day)).map(|finding| (finding.tone, finding.text));
        let text = |end| format!("the certificate for *.example.com {end}");
        assert_eq!(judged("06"), None);
        assert_eq!(judged("19"), Some((Tone::Doubtful, text("expires on 2030-01-20, in 1 day"))));
        assert_eq!(judged("20"), Some((Tone::Bad, text("expired on 2030-01-20"))));
    }
}
