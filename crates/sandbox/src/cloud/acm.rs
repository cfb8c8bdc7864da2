//! Certificate Manager: requested certificates with DNS validation, private ones, and imported ones.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use base64::prelude::{BASE64_STANDARD, Engine};
use jiff::Timestamp;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::sign::CertifiedKey;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use x509_parser::extensions::GeneralName;
use x509_parser::public_key::PublicKey;

use super::account::{Account, arn};
use super::error::{ApiError, Result, refusal, require};
use super::params::{Members, made_of};
use super::service::Handler::{self, Read, Write};
use super::service::{Paging, Request};
use super::state::View;
use super::tags;

#[derive(Clone)]
pub struct Certificate {
    /// The domain name comes first.
    pub names: Vec<String>,
    pub algorithm: String,
    pub origin: Origin,
    /// When it is or will be issued; `None` while validation records are missing.
    issued: Option<Instant>,
    failed: bool,
    created: Timestamp,
    not_after: i64,
    token: Option<String>,
}

#[derive(Clone)]
pub enum Origin {
    Amazon,
    Private { authority: String },
    Imported(Arc<CertifiedKey>),
}

impl Certificate {
    pub fn issued(names: &[&str], algorithm: &str) -> Self {
        let created = Timestamp::now();
        Self {
            names: names.iter().map(ToString::to_string).collect(),
            algorithm: algorithm.into(),
            origin: Origin::Amazon,
            issued: Some(Instant::now()),
            failed: false,
            created,
            not_after: created.as_second() + 395 * 86_400,
            token: None,
        }
    }

    pub fn is_issued(&self) -> bool {
        !self.failed && self.issued.is_some_and(|at| at <= Instant::now())
    }

    pub fn status(&self) -> &'static str {
        match (self.failed, self.is_issued()) {
            (true, _) => "FAILED",
            (_, true) => "ISSUED",
            _ => "PENDING_VALIDATION",
        }
    }

    pub fn domain(&self) -> &str {
        self.names.first().map_or("", String::as_str)
    }

    /// The members that ListCertificates and DescribeCertificate share.
    fn describe(&self, arn: &str) -> Value {
        let kind = match self.origin {
            Origin::Amazon => "AMAZON_ISSUED",
            Origin::Private { .. } => "PRIVATE",
            Origin::Imported(_) => "IMPORTED",
        };
        let mut description = json!({
            "CertificateArn": arn, "DomainName": self.domain(), "Status": self.status(), "Type": kind,
            "KeyAlgorithm": self.algorithm.replace('_', "-"), "CreatedAt": self.created.as_second(),
        });
        if self.is_issued() {
            description["NotBefore"] = self.created.as_second().into();
            description["NotAfter"] = self.not_after.into();
        }
        description
    }
}

/// The CNAME that proves control of a name. It is the same for every certificate of the account, and for a wildcard
/// and its base domain.
fn validation_record(name: &str) -> (String, String) {
    let domain = name.trim_start_matches("*.");
    let digest = hex::encode(Sha256::digest(domain));
    (format!("_{}.{domain}.", &digest[..32]), format!("_{}.acm-validations.aws.", &digest[32..]))
}

fn has_validation_record(records: &BTreeMap<(String, String), Value>, name: &str) -> bool {
    let (name, value) = validation_record(name);
    records.get(&(name, "CNAME".into())).is_some_and(|record| record.each("ResourceRecords", "Value") == [value])
}

impl Account {
    /// Issues, after `delay`, each pending certificate whose records are now in the hosted zone.
    pub fn validate_certificates(&mut self, delay: Duration) {
        let published = |name: &String| has_validation_record(&self.records, name);
        for certificate in self.certificates.values_mut().filter(|certificate| !certificate.is_issued()) {
            if matches!(certificate.origin, Origin::Private { .. }) || certificate.names.iter().all(published) {
                certificate.issued = certificate.issued.into_iter().chain([Instant::now() + delay]).min();
            }
        }
    }

    fn certificate<'a>(&self, request: &'a Request) -> Result<(&'a str, &Certificate)> {
        let arn = request.need("CertificateArn")?;
        let missing = || refusal!("ResourceNotFoundException", "Could not find certificate {arn}.");
        Ok((arn, self.certificates.get(arn).ok_or_else(missing)?))
    }

    fn users_of_certificate(&self, arn: &str) -> Vec<&str> {
        let users = self.load_balancers.values().filter(|balancer| balancer.certificates().contains(arn));
        users.map(|balancer| balancer.arn()).collect()
    }

    fn add_certificate(&mut self, certificate: Certificate, request: &Request) -> Result {
        let tags = tags::parse(request.list("Tags"))?;
        let arn = arn("acm", &format!("certificate/{}", self.new_uuid()));
        self.tags.insert(arn.clone(), tags);
        self.certificates.insert(arn.clone(), certificate);
        self.validate_certificates(request.conditions.validation);
        Ok(json!({"CertificateArn": arn}))
    }
}

pub fn handler(operation: &str) -> Option<Handler> {
    Some(match operation {
        "ListCertificates" => Read(list),
        "DescribeCertificate" => Read(describe),
        "RequestCertificate" => Write(request_certificate),
        "ImportCertificate" => Write(import),
        "DeleteCertificate" => Write(delete),
        "ListTagsForCertificate" => {
            Read(|view, request| Ok(json!({"Tags": view.account.tag_list(view.account.certificate(request)?.0)})))
        }
        "AddTagsToCertificate" => Write(|account, request| {
            let (arn, _) = account.certificate(request)?;
            account.add_tags(arn, tags::parse(request.list("Tags"))?, "TooManyTagsException")?;
            Ok(json!({}))
        }),
        "RemoveTagsFromCertificate" => Write(|account, request| {
            let (arn, _) = account.certificate(request)?;
            account.remove_tags(arn, &request.each("Tags", "Key"));
            Ok(json!({}))
        }),
        _ => return None,
    })
}

fn list(view: &View, request: &Request) -> Result {
    const PAGING: Paging =
        Paging { size: "MaxItems", token: "NextToken", next: "NextToken", default: 1000, most: 1000 };
    let statuses = request.texts("CertificateStatuses");
    let mut algorithms = request["Includes"].texts("keyTypes");
    if algorithms.is_empty() {
        algorithms = vec!["RSA_1024", "RSA_2048"];
    }
    let found = view.account.certificates.iter().filter(|(_, certificate)| {
        algorithms.contains(&certificate.algorithm.as_str())
            && (statuses.is_empty() || statuses.contains(&certificate.status()))
    });
    request.page(&PAGING, "CertificateSummaryList", found, |(arn, certificate)| {
        let mut summary = certificate.describe(arn);
        summary["SubjectAlternativeNameSummaries"] = certificate.names.iter().take(100).cloned().collect();
        summary["HasAdditionalSubjectAlternativeNames"] = (certificate.names.len() > 100).into();
        summary["InUse"] = (!view.account.users_of_certificate(arn).is_empty()).into();
        summary
    })
}

fn describe(view: &View, request: &Request) -> Result {
    let (arn, certificate) = view.account.certificate(request)?;
    let mut detail = certificate.describe(arn);
    detail["SubjectAlternativeNames"] = json!(certificate.names);
    detail["InUseBy"] = json!(view.account.users_of_certificate(arn));
    if certificate.failed {
        detail["FailureReason"] = "CAA_ERROR".into();
    }
    let validation = |name: &String| {
        let (record, value) = validation_record(name);
        json!({
            "DomainName": name, "ValidationMethod": "DNS",
            "ValidationStatus": if certificate.is_issued() { "SUCCESS" } else { "PENDING_VALIDATION" },
            "ResourceRecord": {"Name": record, "Type": "CNAME", "Value": value},
        })
    };
    if request.conditions.renewal_is_due && certificate.is_issued() && matches!(certificate.origin, Origin::Amazon) {
        let is_renewed = certificate.names.iter().all(|name| has_validation_record(&view.account.records, name));
        let status = if is_renewed { "SUCCESS" } else { "PENDING_VALIDATION" };
        detail["RenewalSummary"] =
            json!({"RenewalStatus": status, "DomainValidationOptions": [], "UpdatedAt": Timestamp::now().as_second()});
    }
    match &certificate.origin {
        Origin::Amazon => detail["DomainValidationOptions"] = certificate.names.iter().map(validation).collect(),
        Origin::Private { authority } => detail["CertificateAuthorityArn"] = json!(authority),
        Origin::Imported(key) => {
            if let Some((_, leaf)) = key.cert.first().and_then(|leaf| x509_parser::parse_x509_certificate(leaf).ok()) {
                detail["Serial"] = leaf.raw_serial_as_string().into();
                detail["NotAfter"] = leaf.validity().not_after.timestamp().into();
            }
        }
    }
    Ok(json!({"Certificate": detail}))
}

fn request_certificate(account: &mut Account, request: &Request) -> Result {
    let domain = request.need("DomainName")?;
    require!(domain.len() <= 64, "InvalidDomainValidationOptionsException", "The domain name is longer than 64 bytes");
    let mut names = vec![domain];
    names.extend(request.texts("SubjectAlternativeNames").into_iter().filter(|name| *name != domain));
    for name in &names {
        let valid = name.len() <= 253 && name.contains('.') && made_of(name.strip_prefix("*.").unwrap_or(name), "-.");
        require!(valid, "ValidationException", "'{name}' is not a domain name");
    }
    require!(names.len() <= 10, "LimitExceededException", "A certificate can have at most 10 domain names");
    let token = request.given("IdempotencyToken");
    require!(
        token.is_none_or(|t| t.len() <= 32 && made_of(t, "_")),
        "ValidationException",
        "'IdempotencyToken' is not valid"
    );
    if let Some((arn, _)) = account.certificates.iter().find(|(_, c)| token.is_some() && c.token.as_deref() == token) {
        return Ok(json!({"CertificateArn": arn}));
    }
    let origin = match request.given("CertificateAuthorityArn") {
        Some(authority) => Origin::Private { authority: authority.into() },
        None => Origin::Amazon,
    };
    let pending = Certificate::issued(&names, request.given("KeyAlgorithm").unwrap_or("RSA_2048"));
    let (failed, token) = (request.conditions.issuance_fails, token.map(Into::into));
    account.add_certificate(Certificate { origin, issued: None, failed, token, ..pending }, request)
}

fn import(account: &mut Account, request: &Request) -> Result {
    let imported = read_pem(request)?;
    if !request.has("CertificateArn") {
        return account.add_certificate(imported, request);
    }
    let (arn, current) = account.certificate(request)?;
    require!(!request.has("Tags"), "ValidationException", "Tagging is not permitted on re-import.");
    require!(matches!(current.origin, Origin::Imported(_)), "ValidationException", "{arn} was not imported.");
    require!(
        current.algorithm == imported.algorithm,
        "ValidationException",
        "The key type cannot change on re-import."
    );
    account.certificates.insert(arn.into(), imported);
    Ok(json!({"CertificateArn": arn}))
}

fn read_pem(request: &Request) -> Result<Certificate> {
    let invalid = |what: &str| ApiError::new("ValidationException", what);
    let blob = |key| BASE64_STANDARD.decode(request.text(key)).map_err(|_| invalid("A blob is not in base64."));
    let certificates = |key| -> Result<Vec<CertificateDer<'static>>> {
        let found: std::result::Result<_, _> = CertificateDer::pem_slice_iter(&blob(key)?).collect();
        found.map_err(|_| invalid("The certificate is not in a valid PEM format."))
    };
    let [leaf] = &certificates("Certificate")?[..] else {
        return Err(invalid("The certificate field must contain exactly one certificate."));
    };
    let key = PrivateKeyDer::from_pem_slice(&blob("PrivateKey")?)
        .map_err(|_| invalid("The private key is not supported."))?;
    let chain = [vec![leaf.clone()], certificates("CertificateChain")?].concat();
    let key = CertifiedKey::from_der(chain, key, &rustls::crypto::aws_lc_rs::default_provider())
        .map_err(|_| invalid("The private key does not match the certificate."))?;

    let (_, leaf) =
        x509_parser::parse_x509_certificate(leaf).map_err(|_| invalid("The certificate cannot be read."))?;
    require!(leaf.validity().is_valid(), "ValidationException", "The certificate is expired or not yet valid.");
    let algorithm = match leaf.public_key().parsed() {
        Ok(PublicKey::RSA(key)) => format!("RSA_{}", key.key_size()),
        Ok(PublicKey::EC(point)) if point.key_size() == 256 => "EC_prime256v1".into(),
        Ok(PublicKey::EC(point)) if point.key_size() == 384 => "EC_secp384r1".into(),
        _ => return Err(invalid("The key algorithm is not supported.")),
    };
    let alternatives = leaf.subject_alternative_name().ok().flatten();
    let alternatives = alternatives.iter().flat_map(|extension| &extension.value.general_names);
    let mut names: Vec<&str> = alternatives
        .filter_map(|name| if let GeneralName::DNSName(name) = name { Some(*name) } else { None })
        .collect();
    if names.is_empty() {
        names.extend(leaf.subject().iter_common_name().filter_map(|name| name.as_str().ok()));
    }
    let not_after = leaf.validity().not_after.timestamp();
    Ok(Certificate { origin: Origin::Imported(Arc::new(key)), not_after, ..Certificate::issued(&names, &algorithm) })
}

fn delete(account: &mut Account, request: &Request) -> Result {
    let (arn, _) = account.certificate(request)?;
    let unused = account.users_of_certificate(arn).is_empty() && !account.lingers(arn, request.conditions.release);
    require!(unused, "ResourceInUseException", "Certificate {arn} is in use.");
    account.certificates.remove(arn);
    account.forget(arn);
    Ok(json!({}))
}
