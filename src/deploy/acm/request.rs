//! Certificates that ACM issues: public ones after validation through Route 53, private ones by themselves.

use std::collections::BTreeSet;

use lbc_aws::{CertificateDetail, CertificateState, HostedZone, Operation};
use lbc_core::assemble::managed_certificates::unmade_arn;
use lbc_core::diagnostic::Code;
use lbc_core::facts::Unavailable;
use lbc_core::managed_certificate::WantedCertificate;
use lbc_core::model::StackId;
use lbc_core::plan::ChangeKind;

use super::Certificates;
use super::store::{CertificateIndex, OwnCertificate};

/// ACM counts requests against a yearly quota, so the wait after a failed one starts at this, and doubles.
const RETRY_AFTER_SECONDS: i64 = 3600;
const MOST_DOUBLINGS: usize = 7;

impl Certificates {
    pub(super) async fn request(
        &self,
        index: &mut CertificateIndex,
        stack: &StackId,
        wanted: &WantedCertificate,
        names: &[String],
        authority_arn: Option<&str>,
    ) -> Result<String, Unavailable> {
        let (arn, detail) = match self.best_candidate(index, stack, wanted, names, authority_arn).await? {
            Some(found) => found,
            None => {
                if authority_arn.is_none() {
                    let zones = self.aws.public_hosted_zones().await?;
                    names.iter().try_for_each(|name| zone_for(&zones, name).map(drop))?;
                }
                let cause = format!("there is none for {}", names.join(", "));
                if !self.may_write(stack, (ChangeKind::Create, Operation::RequestCertificate), &wanted.resource, cause)
                {
                    return Ok(unmade_arn(&wanted.resource));
                }
                let requested = self.aws.request_certificate(names, authority_arn, &self.tags(stack, wanted)).await;
                // A call whose reply was lost may have made a certificate.
                let arn = requested.inspect_err(|_| index.listed = None)?;
                index.choose(stack, wanted, &arn);
                let detail = self.aws.certificate(&arn).await?;
                (arn, detail)
            }
        };
        let own = index.choose(stack, wanted, &arn);
        let Some(detail) = detail else { return Err(pending(&arn, authority_arn)) };
        match &detail.state {
            CertificateState::Issued => {
                // The certificate still serves, so a failure here holds nobody. The next sweep tries again.
                if detail.is_renewing
                    && own.detail.is_none()
                    && let Err(Unavailable { cause, fix, .. }) = self.write_records(own, &detail).await
                {
                    tracing::warn!(%stack, arn, cause, fix, "cannot restore the records that renew a certificate");
                }
                own.detail = Some(detail);
                Ok(arn)
            }
            CertificateState::Pending => {
                self.write_records(own, &detail).await?;
                Err(pending(&arn, authority_arn))
            }
            CertificateState::Unusable(why) => Err(Unavailable::new(
                format!("ACM did not issue the certificate {arn}: {why}"),
                "correct the cause, such as a CAA record; then wait, or delete the failed certificates in ACM",
            )),
        }
    }

    /// An issued one, a pending one, or the last failure if it is too early to try again.
    /// No details for one that is too new for AWS to describe.
    async fn best_candidate(
        &self,
        index: &CertificateIndex,
        stack: &StackId,
        wanted: &WantedCertificate,
        names: &[String],
        authority_arn: Option<&str>,
    ) -> Result<Option<(String, Option<CertificateDetail>)>, Unavailable> {
        let mut best = None;
        let mut failures = Vec::new();
        for arn in index.candidates(stack, &wanted.resource) {
            match self.detail(index, &arn).await? {
                Some(detail) if !fits(&detail, names, authority_arn) => {}
                Some(detail) if detail.state == CertificateState::Issued => return Ok(Some((arn, Some(detail)))),
                Some(detail) if detail.state != CertificateState::Pending => failures.push((arn, detail)),
                None if !index.own.get(&arn).is_some_and(OwnCertificate::is_fresh) => {}
                detail => best = best.or(Some((arn, detail))),
            }
        }
        let count = failures.len();
        let now = jiff::Timestamp::now().as_second();
        let last = failures.into_iter().max_by_key(|(_, detail)| detail.created);
        let recent = last.filter(|(_, detail)| detail.created.is_some_and(|at| now - at <= seconds_to_wait(count)));
        Ok(best.or(recent.map(|(arn, detail)| (arn, Some(detail)))))
    }

    async fn write_records(&self, own: &mut OwnCertificate, detail: &CertificateDetail) -> Result<(), Unavailable> {
        let cause = || "its validation records must be in Route 53".into();
        if own.records_written
            || detail.records.is_empty()
            || !self.may_write(
                &own.stack,
                (ChangeKind::Modify, Operation::ChangeResourceRecordSets),
                &own.resource,
                cause(),
            )
        {
            return Ok(());
        }
        let zones = self.aws.public_hosted_zones().await?;
        let mut written = BTreeSet::new();
        // A wildcard and its parent have the same record.
        for record in detail.records.iter().filter(|record| written.insert(&record.name)) {
            self.aws.create_validation_record(&zone_for(&zones, &record.domain)?.id, record).await?;
        }
        own.records_written = detail.records.len() >= detail.names.len();
        Ok(())
    }
}

fn seconds_to_wait(failures: usize) -> i64 {
    RETRY_AFTER_SECONDS << failures.saturating_sub(1).min(MOST_DOUBLINGS)
}

fn fits(detail: &CertificateDetail, names: &[String], authority_arn: Option<&str>) -> bool {
    // A new certificate's names are filled in some seconds after the request.
    let unfilled = detail.names.is_empty() && detail.state != CertificateState::Issued;
    let same_names = detail.names.iter().collect::<BTreeSet<_>>() == names.iter().collect();
    unfilled || (same_names && detail.authority_arn.as_deref() == authority_arn)
}

fn pending(arn: &str, authority_arn: Option<&str>) -> Unavailable {
    let check = match authority_arn {
        Some(_) => "that the private authority is active",
        None => "that the domain is delegated to its Route 53 hosted zone",
    };
    Unavailable {
        code: Code::CertificatePending,
        cause: format!("the certificate {arn} is pending: ACM has not issued it yet"),
        fix: format!("wait a few minutes; after that, check {check}"),
    }
}

/// The most specific zone that holds the name.
pub(super) fn zone_for<'a>(zones: &'a [HostedZone], name: &str) -> Result<&'a HostedZone, Unavailable> {
    let holds =
        |zone: &&HostedZone| name.strip_suffix(&zone.name).is_some_and(|rest| rest.is_empty() || rest.ends_with('.'));
    zones.iter().filter(holds).max_by_key(|zone| zone.name.len()).ok_or_else(|| {
        Unavailable::new(
            format!("no public Route 53 hosted zone of this account holds {name:?}, so it cannot be validated"),
            "create the zone, name a private authority with acm-pca-arn, or give a certificate-arn",
        )
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_wait_doubles_with_each_failure_up_to_a_limit() {
        assert_eq!([1, 2, 3, 8, 500].map(|failures| seconds_to_wait(failures) / 3600), [1, 2, 4, 128, 128]);
    }

    #[test]
    fn the_most_specific_zone_wins_and_labels_count_whole() {
        let zones = ["example.com", "eu.example.com"].map(|name| HostedZone { id: name.into(), name: name.into() });
        let found = |name| zone_for(&zones, name).ok().map(|zone| zone.id.as_str());
        assert_eq!(found("*.eu.example.com"), Some("eu.example.com"));
        assert_eq!(found("example.com"), Some("example.com"));
        assert_eq!(found("badexample.com"), None);
    }
}
