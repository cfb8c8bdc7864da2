//! AWS Certificate Manager.

use aws_sdk_acm::types as sdk;
use aws_smithy_types::Blob;

use crate::client::call::{CallExt, idempotency_token, non_empty, ready, side_by_side, unless_gone};
use crate::{
    Aws, Call, Certificate, CertificateBundle, CertificateDetail, CertificateState, Operation, Tags, ValidationRecord,
};

impl Aws {
    /// The issued certificates. One costs a call of its own only if the list does not say enough about it.
    pub fn certificates(&self, with_authority: bool) -> Call<'_, Vec<Certificate>> {
        let listed = self.list_certificates(Some(vec![sdk::CertificateStatus::Issued]));
        Box::pin(async move {
            let listed = listed.await?;
            side_by_side(listed.into_iter().map(move |summary| self.complete(summary, with_authority))).await
        })
    }

    /// When each certificate that has been issued expires or has expired, by ARN and in Unix seconds.
    pub fn certificate_expiries(&self) -> Call<'_, Vec<(String, i64)>> {
        let read = |summary: sdk::CertificateSummary| Some((summary.certificate_arn?, summary.not_after?.secs()));
        self.list_certificates(None).read(move |listed| listed.into_iter().filter_map(read).collect())
    }

    fn list_certificates(
        &self,
        statuses: Option<Vec<sdk::CertificateStatus>>,
    ) -> Call<'_, Vec<sdk::CertificateSummary>> {
        // Unless asked for more, AWS lists only RSA keys of up to 2048 bits.
        let key_types = sdk::KeyAlgorithm::values().iter().map(|name| (*name).into()).collect();
        let request = (self.acm().list_certificates().max_items(500))
            .set_certificate_statuses(statuses)
            .includes(sdk::Filters::builder().set_key_types(Some(key_types)).build());
        pages!(self, ListCertificates, request, next_token => set_next_token, certificate_summary_list, Some)
    }

    fn complete(&self, summary: sdk::CertificateSummary, with_authority: bool) -> Call<'_, Vec<Certificate>> {
        let Some(arn) = summary.certificate_arn else { return ready(Ok(Vec::new())) };
        let names = summary.subject_alternative_name_summaries.unwrap_or_default();
        let may_be_private = summary.r#type.is_none_or(|kind| kind == sdk::CertificateType::Private);
        let all_names = !names.is_empty() && summary.has_additional_subject_alternative_names != Some(true);
        if all_names && !(with_authority && may_be_private) {
            return ready(Ok(vec![Certificate { arn, names, authority_arn: None }]));
        }
        self.certificate_detail(&arn).read(|detail| {
            let read = |detail: sdk::CertificateDetail| Certificate {
                arn,
                names: detail.subject_alternative_names.unwrap_or_default(),
                authority_arn: detail.certificate_authority_arn,
            };
            detail.map(read).into_iter().collect()
        })
    }

    fn certificate_detail(&self, arn: &str) -> Call<'_, Option<sdk::CertificateDetail>> {
        send!(self, DescribeCertificate, self.acm().describe_certificate().certificate_arn(arn))
            .found(|reply| reply.certificate)
    }
}

/// Certificates that the controller makes and deletes.
impl Aws {
    /// Every certificate in any state, with no more than the first 100 of its names.
    pub fn all_certificates(&self) -> Call<'_, Vec<Certificate>> {
        let read = |summary: sdk::CertificateSummary| {
            let names = summary.subject_alternative_name_summaries.or(summary.domain_name.map(|name| vec![name]));
            Some(Certificate { arn: summary.certificate_arn?, names: names.unwrap_or_default(), authority_arn: None })
        };
        self.list_certificates(None).read(move |listed| listed.into_iter().filter_map(read).collect())
    }

    /// Tags by ARN. A certificate that no longer exists is left out.
    pub fn certificate_tags(&self, arns: &[String]) -> Call<'_, Vec<(String, Tags)>> {
        side_by_side(arns.iter().map(|arn| {
            let arn = arn.clone();
            let request = self.acm().list_tags_for_certificate().certificate_arn(&arn);
            let tags = send!(self, ListTagsForCertificate, request).found(|reply| {
                Some(reply.tags.into_iter().flatten().map(|tag| (tag.key, tag.value.unwrap_or_default())).collect())
            });
            tags.read(|tags| tags.map(|tags| (arn, tags)).into_iter().collect())
        }))
    }

    /// A certificate that was just requested can be missing for some seconds.
    pub fn certificate(&self, arn: &str) -> Call<'_, Option<CertificateDetail>> {
        self.certificate_detail(arn).read(|detail| detail.map(read_detail))
    }

    /// From a private authority, or else a public one that is validated by DNS. Gives its ARN.
    pub fn request_certificate(&self, names: &[String], authority_arn: Option<&str>, tags: &Tags) -> Call<'_, String> {
        let request = (self.acm().request_certificate().idempotency_token(idempotency_token()))
            // Only this name is limited to 64 bytes.
            .set_domain_name(names.iter().find(|name| name.len() <= 64).or(names.first()).cloned())
            .set_subject_alternative_names(non_empty(names.to_vec()))
            .set_tags(write_tags(tags));
        let request = match authority_arn {
            Some(arn) => request.certificate_authority_arn(arn),
            None => request.validation_method(sdk::ValidationMethod::Dns),
        };
        send!(self, RequestCertificate, request).require(Operation::RequestCertificate, |reply| reply.certificate_arn)
    }

    /// Gives the new certificate's ARN.
    pub fn import_certificate(&self, bundle: &CertificateBundle, tags: &Tags) -> Call<'_, String> {
        self.import(bundle, None, write_tags(tags))
    }

    /// AWS refuses a bundle with another type of key.
    pub fn reimport_certificate(&self, arn: &str, bundle: &CertificateBundle) -> Call<'_, ()> {
        self.import(bundle, Some(arn.into()), None).done()
    }

    fn import(&self, bundle: &CertificateBundle, arn: Option<String>, tags: Option<Vec<sdk::Tag>>) -> Call<'_, String> {
        let request = (self.acm().import_certificate().set_certificate_arn(arn).set_tags(tags))
            .certificate(Blob::new(bundle.leaf.as_str()))
            .set_certificate_chain(bundle.chain.as_deref().map(Blob::new))
            .private_key(Blob::new(bundle.key.expose()));
        send!(self, ImportCertificate, request).require(Operation::ImportCertificate, |reply| reply.certificate_arn)
    }

    pub fn delete_certificate(&self, arn: &str) -> Call<'_, ()> {
        let delete = send!(self, DeleteCertificate, self.acm().delete_certificate().certificate_arn(arn));
        unless_gone(delete.done_or_gone(), self.certificate_detail(arn).read(|found| found.is_some()))
    }
}

fn write_tags(tags: &Tags) -> Option<Vec<sdk::Tag>> {
    non_empty(tags.iter().filter_map(|(key, value)| sdk::Tag::builder().key(key).value(value).build().ok()))
}

fn read_detail(detail: sdk::CertificateDetail) -> CertificateDetail {
    let state = match &detail.status {
        Some(sdk::CertificateStatus::Issued) => CertificateState::Issued,
        Some(sdk::CertificateStatus::PendingValidation) | None => CertificateState::Pending,
        Some(status) => {
            CertificateState::Unusable(detail.failure_reason().map_or(status.as_str(), |why| why.as_str()).into())
        }
    };
    let record = |validation: sdk::DomainValidation| {
        let record = validation.resource_record?;
        Some(ValidationRecord { domain: validation.domain_name, name: record.name, value: record.value })
    };
    CertificateDetail {
        state,
        names: detail.subject_alternative_names.unwrap_or_default(),
        authority_arn: detail.certificate_authority_arn,
        serial: detail.serial.map(|serial| serial.replace(':', "").trim_start_matches('0').to_lowercase()),
        created: detail.created_at.map(|time| time.secs()),
        not_after: detail.not_after.map(|time| time.secs()),
        in_use: detail.in_use_by.is_some_and(|users| !users.is_empty()),
        is_renewing: detail.renewal_summary.is_some_and(|one| one.renewal_status != sdk::RenewalStatus::Success),
        records: detail.domain_validation_options.into_iter().flatten().filter_map(record).collect(),
    }
}
