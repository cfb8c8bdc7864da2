//! A certificate that the controller is to make in ACM: requested for an Ingress's hosts, or imported from a Secret.

pub mod pem;

use lbc_aws_types::Tags;

// How a certificate's resource tag starts.
pub const PUBLIC: &str = "amazon_issued";
pub const PRIVATE: &str = "private";
pub const IMPORTED: &str = "imported";

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct WantedCertificate {
    /// The value of its resource tag.
    pub resource: String,
    pub source: CertificateOrigin,
    /// The user's. They are set at creation only.
    pub tags: Tags,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum CertificateOrigin {
    Requested { names: Vec<String>, authority_arn: Option<String> },
    Imported(pem::Material),
}
