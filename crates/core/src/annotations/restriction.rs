//! The kinds of restriction. One that nothing reads is made up for only by another of its kind.

use super::{Entry, alb, nlb};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Restriction {
    /// Source ranges, prefix lists, security groups or a condition on the client's address.
    Sources,
    /// OIDC, Cognito or JWT.
    Login,
    ClientCertificate,
    WebAcl,
}

impl Restriction {
    /// The kinds that are marked as enforced.
    pub fn those(kinds: impl IntoIterator<Item = (Self, bool)>) -> Vec<Self> {
        kinds.into_iter().filter_map(|(kind, is_enforced)| is_enforced.then_some(kind)).collect()
    }

    /// `None` if no other setting does what the annotation does.
    pub(super) fn stated_by(entry: &Entry, value: &str) -> Option<Self> {
        let sources = [
            alb::INBOUND_CIDRS.entry,
            alb::SECURITY_GROUP_PREFIX_LISTS.entry,
            alb::SECURITY_GROUPS.entry,
            alb::FRONTEND_NLB_SECURITY_GROUPS.entry,
            nlb::SOURCE_RANGES.entry,
            nlb::SECURITY_GROUP_PREFIX_LISTS.entry,
            nlb::SECURITY_GROUPS.entry,
            nlb::INBOUND_SG_RULES_ON_PRIVATE_LINK_TRAFFIC.entry,
        ];
        let logins =
            [alb::AUTH_TYPE.entry, alb::AUTH_IDP_COGNITO.entry, alb::AUTH_IDP_OIDC.entry, alb::JWT_VALIDATION.entry];
        let acls = [alb::WAFV2_ACL_ARN.entry, alb::WAFV2_ACL_NAME.entry, alb::WAF_ACL_ID.entry, alb::WEB_ACL_ID.entry];
        let is_among = |entries: &[&Entry]| entries.iter().any(|one| one.pattern == entry.pattern);
        let limits_sources = is_among(&[alb::CONDITIONS.entry]) && value.contains("source-ip");
        let kinds = [
            (Self::Sources, is_among(&sources) || limits_sources),
            (Self::Login, is_among(&logins)),
            (Self::ClientCertificate, is_among(&[alb::MUTUAL_AUTHENTICATION.entry])),
            (Self::WebAcl, is_among(&acls)),
        ];
        Self::those(kinds).pop()
    }
}

/// What an annotation that nothing reads asks for.
#[derive(Clone, Copy)]
pub(super) struct Demand {
    met_by: &'static [Restriction],
    /// What to write on an Ingress instead.
    pub instead: &'static str,
}

impl Demand {
    pub const ALLOW_LIST: Self = Self {
        met_by: &[Restriction::Sources],
        instead: "write the allowed ranges in alb.ingress.kubernetes.io/inbound-cidrs",
    };
    pub const DENY_LIST: Self = Self {
        met_by: &[Restriction::Sources, Restriction::WebAcl],
        instead: "write the allowed ranges in alb.ingress.kubernetes.io/inbound-cidrs, or block the others with wafv2-acl-arn",
    };
    pub const LOGIN: Self = Self {
        met_by: &[Restriction::Login],
        instead: "use alb.ingress.kubernetes.io/auth-type (OIDC or Cognito) or jwt-validation",
    };
    pub const CLIENT_CERTIFICATE: Self = Self {
        met_by: &[Restriction::ClientCertificate],
        instead: "use alb.ingress.kubernetes.io/mutual-authentication",
    };
    pub const FILTER: Self = Self {
        met_by: &[Restriction::WebAcl],
        instead: "attach a web ACL with alb.ingress.kubernetes.io/wafv2-acl-arn",
    };
    /// Its kind cannot be told, so nothing is known to make up for it.
    pub const UNKNOWN: Self = Self {
        met_by: &[],
        instead: "replace it with alb.ingress.kubernetes.io/inbound-cidrs for ranges, or with auth-type for a login",
    };

    pub fn is_met(self, enforced: &[Restriction]) -> bool {
        self.met_by.iter().any(|kind| enforced.contains(kind))
    }
}
