//! AWS Certificate Manager.

use aws_sdk_acm::types as sdk;

use crate::call::{Reply, ready, side_by_side};
use crate::{Aws, Call, Certificate};

impl Aws {
    /// The issued certificates. One costs a call of its own only if the list does not say enough about it.
    pub fn certificates(&self, with_authority: bool) -> Call<'_, Vec<Certificate>> {
        let listed = self.list_certificates(Some(vec![sdk::CertificateStatus::Issued]));
        Box::pin(async move {
            let listed = listed.await?;
            side_by_side(listed.into_iter().map(move |summary| self.complete(summary, with_authority))).await
        })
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
