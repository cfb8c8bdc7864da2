//! Certificates from Secrets.

use lbc_aws::{CertificateDetail, Error, ErrorKind, Operation};
use lbc_core::assemble::managed_certificates::unmade_arn;
use lbc_core::managed_certificate::WantedCertificate;
use lbc_core::managed_certificate::pem::Material;
use lbc_core::model::StackId;
use lbc_core::plan::ChangeKind;

use super::Certificates;
use super::store::CertificateIndex;

impl Certificates {
    pub(super) async fn import(
        &self,
        index: &mut CertificateIndex,
        stack: &StackId,
        wanted: &WantedCertificate,
        material: &Material,
    ) -> Result<String, Error> {
        let candidates = index.candidates(stack, &wanted.resource);
        for arn in &candidates {
            let written = index.own.get(arn).and_then(|own| Some((own.imported.as_ref()?, own.is_fresh())));
            let detail = match written {
                Some((bundle, _)) if *bundle != material.bundle => continue,
                Some((_, true)) => None,
                _ => match self.detail(index, arn).await? {
                    Some(detail) if holds(&detail, material) => Some(detail),
                    _ => continue,
                },
            };
            let own = index.choose(stack, wanted, arn);
            own.detail = detail;
            own.imported = Some(material.bundle.clone());
            return Ok(arn.clone());
        }
        let (change, cause) = match candidates.is_empty() {
            true => (ChangeKind::Create, "the Secret is not in ACM yet"),
            false => (ChangeKind::Modify, "the Secret has changed"),
        };
        if !self.may_write(stack, (change, Operation::ImportCertificate), &wanted.resource, cause.into()) {
            return Ok(candidates.into_iter().next().unwrap_or_else(|| unmade_arn(&wanted.resource)));
        }
        let written = self.write(stack, wanted, material, candidates.first()).await;
        // A call whose reply was lost may have made a certificate.
        let arn = written.inspect_err(|_| index.listed = None)?;
        let own = index.choose(stack, wanted, &arn);
        own.detail = None;
        own.imported = Some(material.bundle.clone());
        own.made = Some(std::time::Instant::now());
        Ok(arn)
    }

    /// Under the same ARN, so that listeners need no change, unless AWS refuses that: as for another type of key.
    async fn write(
        &self,
        stack: &StackId,
        wanted: &WantedCertificate,
        material: &Material,
        arn: Option<&String>,
    ) -> Result<String, Error> {
        if let Some(arn) = arn {
            match self.aws.reimport_certificate(arn, &material.bundle).await {
                Err(error) if matches!(error.kind, ErrorKind::Invalid | ErrorKind::NotFound) => {}
                result => return result.map(|()| arn.clone()),
            }
        }
        self.aws.import_certificate(&material.bundle, &self.tags(stack, wanted)).await
    }
}

fn holds(detail: &CertificateDetail, material: &Material) -> bool {
    detail.serial.as_ref() == Some(&material.serial) && detail.not_after == Some(material.not_after)
}
