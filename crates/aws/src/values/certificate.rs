/// An issued ACM certificate.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Certificate {
    pub arn: String,
    /// All its subject alternative names.
    pub names: Vec<String>,
    /// The private authority that issued it. Only read when the caller filters by authority.
    pub authority_arn: Option<String>,
}
