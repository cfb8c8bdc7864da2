//! Asks for the certificates that the controller makes itself.

use lbc_aws_types::Tags;
use sha2::{Digest, Sha256};

use super::{Fault, offline};
use crate::diagnostic::{Code, ObjectRef};
use crate::facts::Facts;
use crate::managed_certificate::{CertificateOrigin, IMPORTED, PRIVATE, PUBLIC, WantedCertificate, pem};

/// The ARN of the certificate for an Ingress's hosts: from the private authority, or else a public one.
pub fn requested<'a>(
    ingress: &ObjectRef,
    hosts: impl IntoIterator<Item = &'a str>,
    authority_arn: Option<&str>,
    tags: Tags,
    facts: &Facts,
) -> Result<String, Fault> {
    let mut names: Vec<String> = hosts.into_iter().map(Into::into).collect();
    names.sort();
    names.dedup();
    let Some(first) = names.first() else {
        return Err(Fault::invalid(
            "there is no host to request a certificate for",
            "give a rule a host, or add spec.tls",
        ));
    };
    let digest = hex::encode(Sha256::digest(format!("{}/{}", ingress.namespace, ingress.name)));
    let kind = if authority_arn.is_some() { PRIVATE } else { PUBLIC };
    let resource = format!("{kind}/{:.230}-{digest:.8}", first.replace('*', "wildcard"));
    let source = CertificateOrigin::Requested { names, authority_arn: authority_arn.map(Into::into) };
    ask(WantedCertificate { resource, source, tags }, facts)
}

/// The ARN of the certificate in a TLS Secret. The caller has checked that its object may use that Secret.
pub fn imported(namespace: &str, secret: &str, tags: Tags, facts: &Facts) -> Result<String, Fault> {
    let name = format!("{namespace}/{secret}");
    let data = facts.secret(namespace, secret)?.ok_or_else(|| {
        let fix = "create it with `kubectl create secret tls`, or wait for whatever issues it";
        Fault::new(Code::MissingObject, format!("the Secret {name} does not exist"), fix)
    })?;
    let resource = format!("{IMPORTED}/{name:.240}");
    if facts.offline && !data.contains_key(pem::CERTIFICATE) {
        return Ok(unmade_arn(&resource));
    }
    let material = pem::read(data).map_err(|cause| {
        let fix = "put the certificate and its chain into tls.crt and its unencrypted key into tls.key, both in PEM";
        Fault::invalid(format!("the Secret {name} cannot be imported: {cause}"), fix)
    })?;
    ask(WantedCertificate { resource, source: CertificateOrigin::Imported(material), tags }, facts)
}

fn ask(wanted: WantedCertificate, facts: &Facts) -> Result<String, Fault> {
    Ok(facts.managed_certificate(wanted)?.into())
}

/// Stands for a certificate that has not been made, where nothing may be written.
pub fn unmade_arn(resource: &str) -> String {
    offline::arn("acm", &format!("certificate/{resource}"))
}
