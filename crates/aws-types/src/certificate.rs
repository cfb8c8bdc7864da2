/// An issued ACM certificate.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Certificate {
    pub arn: String,
    /// All its subject alternative names.
    pub names: Vec<String>,
    /// The private authority that issued it. Only read when the caller filters by authority.
    pub authority_arn: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CertificateDetail {
    pub state: CertificateState,
    pub names: Vec<String>,
    pub authority_arn: Option<String>,
    /// In lower-case hex, without leading zeros.
    pub serial: Option<String>,
    /// In Unix seconds.
    pub created: Option<i64>,
    /// In Unix seconds.
    pub not_after: Option<i64>,
    pub in_use: bool,
    /// ACM has begun to renew it, and has not finished.
    pub is_renewing: bool,
    /// They appear some seconds after the request.
    pub records: Vec<ValidationRecord>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum CertificateState {
    Pending,
    Issued,
    /// With AWS's word for why, such as `CAA_ERROR` or `EXPIRED`.
    Unusable(String),
}

/// The CNAME that proves control of `domain`. It is the same for all of an account's certificates for that domain.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ValidationRecord {
    pub domain: String,
    pub name: String,
    pub value: String,
}

/// A certificate to import, in PEM.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct CertificateBundle {
    pub leaf: String,
    pub chain: Option<String>,
    pub key: super::Secret,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct HostedZone {
    pub id: String,
    /// Without the final dot.
    pub name: String,
}
