//! Every AWS error code is classified here, and nowhere else.

use std::fmt;

use crate::operation::Reach;
use crate::quota::quota_fix;
use crate::{Operation, Secret};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum ErrorKind {
    NotFound,
    InUse,
    Duplicate,
    Throttled,
    Denied,
    Quota,
    Invalid,
    Transient,
}

impl ErrorKind {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::NotFound => "not_found",
            Self::InUse => "in_use",
            Self::Duplicate => "duplicate",
            Self::Throttled => "throttled",
            Self::Denied => "denied",
            Self::Quota => "quota",
            Self::Invalid => "invalid",
            Self::Transient => "transient",
        }
    }

    pub fn of(operation: Operation, code: &str, status: Option<u16>) -> Self {
        let code = code.strip_suffix("Exception").unwrap_or(code);
        match code {
            // These two refuse a reservation, although they come with the statuses 429 and 500.
            "PriorRequestNotComplete" if operation == Operation::ModifyCapacityReservation => Self::InUse,
            "InsufficientCapacity" => Self::Quota,
            "Throttling"
            | "Throttled"
            | "RequestThrottled"
            | "RequestLimitExceeded"
            | "TooManyRequests"
            | "EC2Throttled"
            | "PriorRequestNotComplete" => Self::Throttled,
            "AccessDenied" | "AccessDeniedForDependency" | "UnauthorizedOperation" | "OptInRequired" => Self::Denied,
            _ if CREDENTIAL_CODES.contains(&code) => Self::Denied,
            "ResourceInUse"
            | "DependencyViolation"
            | "TargetGroupAssociationLimit"
            | "CapacityReservationPending"
            | "WAFAssociatedItem"
            | "AcceleratorNotDisabled"
            | "AssociatedListenerFound"
            | "AssociatedEndpointGroupFound"
            | "TrustStoreNotReady"
            | "RequestInProgress" => Self::InUse,
            "DuplicateTagKeys" | "FilterLimitExceeded" => Self::Invalid,
            "PriorityInUse" => Self::Duplicate,
            "RequestTimeout"
            | "RequestExpired"
            | "WAFUnavailableEntity"
            | "WAFInternalError"
            | "InternalError"
            | "InternalFailure"
            | "InternalServiceError"
            | "ServiceUnavailable"
            | "OptimisticLock"
            | "TransactionInProgress"
            | "Conflict"
            | "PaginationTokenExpired"
            | "IDPCommunicationError" => Self::Transient,
            _ if code.ends_with("NotFound") || code.starts_with("NoSuch") || code == "WAFNonexistentItem" => {
                Self::NotFound
            }
            _ if code.contains("Duplicate") || code.ends_with("AlreadyExists") => Self::Duplicate,
            _ if code.starts_with("TooMany") || code.contains("Limit") || code.contains("Quota") => Self::Quota,
            _ => match status {
                Some(429) => Self::Throttled,
                Some(401 | 403) => Self::Denied,
                Some(400..=407 | 409..=499) => Self::Invalid,
                _ => Self::Transient,
            },
        }
    }
}

/// The kinds of resource that AWS may not find for some seconds after it has created them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ResourceKind {
    Balancer,
    Listener,
    Rule,
    TargetGroup,
    SecurityGroup,
}

/// What a refusal is about, where that decides who is held or what is tried next.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reason {
    Certificate,
    TlsPolicy,
    TrustStore,
    RuleQuota,
    CertificateQuota,
    TargetQuota,
    /// Another load balancer uses the target group.
    TargetGroupTaken,
    /// The listeners or rules are not as the caller believed.
    StaleView,
    Missing(ResourceKind),
    /// WAF does not know of a new load balancer or web ACL yet.
    UnknownToWaf,
    /// The request is malformed, whatever exists.
    Validation,
    Other,
}

impl Reason {
    pub fn of(code: &str) -> Self {
        match code {
            "TooManyRules" => Self::RuleQuota,
            "TargetGroupAssociationLimit" => Self::TargetGroupTaken,
            "TooManyCertificates" => Self::CertificateQuota,
            "TooManyTargets" => Self::TargetQuota,
            "PriorityInUse" | "DuplicateListener" => Self::StaleView,
            "LoadBalancerNotFound" => Self::Missing(ResourceKind::Balancer),
            "ListenerNotFound" => Self::Missing(ResourceKind::Listener),
            "RuleNotFound" => Self::Missing(ResourceKind::Rule),
            "TargetGroupNotFound" => Self::Missing(ResourceKind::TargetGroup),
            "InvalidGroup.NotFound" | "InvalidSecurityGroup" => Self::Missing(ResourceKind::SecurityGroup),
            "WAFUnavailableEntityException" => Self::UnknownToWaf,
            "ValidationError" => Self::Validation,
            _ if code.contains("Certificate") => Self::Certificate,
            _ if code.contains("SSLPolicy") => Self::TlsPolicy,
            _ if code.contains("TrustStore") => Self::TrustStore,
            _ => Self::Other,
        }
    }
}

const NO_CREDENTIALS: &str = "NoCredentials";
const UNREACHABLE: &str = "Unreachable";
const UNREADABLE: &str = "UnreadableReply";

/// Denials that no policy can lift.
const CREDENTIAL_CODES: &[&str] = &[
    NO_CREDENTIALS,
    "AuthFailure",
    "ExpiredToken",
    "InvalidClientTokenId",
    "InvalidSignature",
    "MissingAuthenticationToken",
    "SignatureDoesNotMatch",
    "UnrecognizedClient",
];

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub struct Error {
    pub kind: ErrorKind,
    pub code: String,
    pub message: String,
    pub operation: Operation,
    pub request_id: Option<String>,
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} failed: {}", self.operation.action(), self.code)?;
        if self.message.is_empty() { Ok(()) } else { write!(f, ": {}", self.message) }
    }
}

impl Error {
    /// The error that AWS would give with this code and HTTP status 400.
    pub fn new(operation: Operation, code: &str, message: impl Into<String>) -> Self {
        let kind = ErrorKind::of(operation, code, Some(400));
        Self { kind, code: code.into(), message: message.into(), operation, request_id: None }
    }

    pub fn is(&self, kind: ErrorKind) -> bool {
        self.kind == kind
    }

    pub fn reason(&self) -> Reason {
        Reason::of(&self.code)
    }

    /// For events. It lacks the request id, so that the same refusal gives the same event.
    pub fn summary(&self) -> String {
        format!("{} failed with {}: {}", self.operation.name(), self.code, self.message.trim_end_matches('.'))
    }

    /// Whether the credentials are at fault, and not the policy.
    pub fn is_about_credentials(&self) -> bool {
        CREDENTIAL_CODES.contains(&self.code.strip_suffix("Exception").unwrap_or(&self.code))
    }

    /// What the user can do about it. It promises no retry, since a command or a start that fails makes none.
    pub fn fix(&self) -> String {
        let fix = match (self.kind, self.code.as_str()) {
            (ErrorKind::Denied, _) if self.is_about_credentials() => {
                "give the controller valid credentials: an EKS Pod Identity association or an IRSA role (docs/reference/iam.md)"
            }
            (ErrorKind::Denied, _) if self.operation == Operation::AssumeRole => {
                "allow sts:AssumeRole and sts:TagSession both in the controller's IAM role, as \
                 iam/optional/cross-account.json does, and in the other role's trust policy (docs/reference/iam.md)"
            }
            (ErrorKind::Denied, _) => return self.permission_to_add(),
            (_, "CertificateNotFound") => "check that the certificate exists in this account and region",
            (_, "UnsupportedCertificate") => "use a certificate that is issued and has a key type that AWS supports",
            (_, "TargetGroupAssociationLimit") => "a target group serves one load balancer: detach it from the other",
            (_, "OperationNotPermitted") if self.operation == Operation::DeleteLoadBalancer => {
                "set the load balancer attribute deletion_protection.enabled=false"
            }
            (_, "DependencyViolation") => "remove the security group from the interfaces and rules that still use it",
            (_, UNREACHABLE) => "check that the controller can reach AWS: DNS, VPC endpoints, proxy and egress rules",
            (ErrorKind::NotFound, _) => "check that what the message names exists in this account and region",
            (ErrorKind::InUse, _) => "this usually clears within minutes; if not, find what still uses the resource",
            (ErrorKind::Duplicate, _) => "if this lasts, choose another name or remove the resource that has it",
            (ErrorKind::Throttled, _) => "if this lasts, ask AWS to raise the account's API request limits",
            (ErrorKind::Quota, code) => quota_fix(code),
            (ErrorKind::Invalid, _) => "correct the setting that AWS's message names",
            (ErrorKind::Transient, _) => "this is usually temporary; if it lasts, look at the AWS Health Dashboard",
        };
        fix.into()
    }

    fn permission_to_add(&self) -> String {
        let mut fix = format!("allow {} in the controller's IAM role", self.operation.action());
        if let Some(policy) = self.operation.policies().first() {
            fix += &format!(", as {} does", policy.file());
        }
        if matches!(self.operation.reach(), Reach::Tagged | Reach::Tags) {
            fix += ", and check that the resource still has its elbv2.k8s.aws/cluster tag";
        }
        fix
    }

    pub fn unreadable(operation: Operation) -> Self {
        Self::new(
            operation,
            UNREADABLE,
            "the reply lacks the resource, or holds a value that this version does not know",
        )
    }

    pub fn no_credentials(operation: Operation, message: String) -> Self {
        Self::new(operation, NO_CREDENTIALS, message)
    }

    pub fn unreachable(operation: Operation, message: String) -> Self {
        Self { kind: ErrorKind::Transient, ..Self::new(operation, UNREACHABLE, message) }
    }

    /// AWS quotes the values that it refuses.
    pub fn without(mut self, secret: Option<&Secret>) -> Self {
        if let Some(secret) = secret.filter(|secret| !secret.expose().is_empty()) {
            self.message = self.message.replace(secret.expose(), "(secret)");
        }
        self
    }
}

#[cfg(test)]
mod tests {
    use super::ErrorKind::*;
    use super::*;

    #[test]
    fn codes_have_their_kind() {
        for (code, status, kind) in [
            ("Throttling", 400, Throttled),
            ("RequestLimitExceeded", 503, Throttled),
            ("TooManyRequestsException", 400, Throttled),
            ("TooManyRules", 400, Quota),
            ("RulesPerSecurityGroupLimitExceeded", 400, Quota),
            ("ServiceQuotaExceededException", 400, Quota),
            ("TargetGroupAssociationLimit", 400, InUse),
            ("TrustStoreNotReady", 400, InUse),
            ("AccessDeniedForDependencyException", 400, Denied),
            ("InvalidGroup.NotFound", 400, NotFound),
            ("WAFNonexistentItemException", 400, NotFound),
            ("InvalidPermission.Duplicate", 400, Duplicate),
            ("PriorityInUse", 400, Duplicate),
            ("DuplicateTagKeys", 400, Invalid),
            ("AccessDeniedException", 400, Denied),
            ("ExpiredTokenException", 400, Denied),
            ("NeverSeenBefore", 400, Invalid),
            ("NeverSeenBefore", 502, Transient),
            ("Http200", 200, Transient),
        ] {
            assert_eq!(ErrorKind::of(Operation::CreateRule, code, Some(status)), kind, "{code}");
        }
    }

    #[test]
    fn a_refused_reservation_is_neither_throttling_nor_an_outage() {
        let of_reservation = |code, status| ErrorKind::of(Operation::ModifyCapacityReservation, code, Some(status));
        assert_eq!(of_reservation("PriorRequestNotComplete", 429), InUse);
        assert_eq!(of_reservation("InsufficientCapacity", 500), Quota);
        assert_eq!(ErrorKind::of(Operation::ChangeResourceRecordSets, "PriorRequestNotComplete", Some(400)), Throttled);
    }

    #[test]
    fn each_quota_says_whether_it_can_be_raised() {
        let fix = |code| Error::new(Operation::CreateRule, code, "full").fix();
        for code in ["TooManyRules", "TooManyCertificates", "TooManyTargets", "TooManyTargetGroups"] {
            assert!(fix(code).contains("raise the quota \""), "{code}: {}", fix(code));
        }
        assert!(fix("TooManyUniqueTargetGroupsPerLoadBalancer").contains("cannot be raised"));
    }

    #[test]
    fn a_denial_names_the_action_and_its_policy() {
        let fix = Error::new(Operation::ListWebAcls, "AccessDeniedException", "no").fix();
        assert!(fix.contains("wafv2:ListWebACLs") && fix.contains("web-acl-names.json"), "{fix}");
        assert!(Error::new(Operation::DescribeVpcs, "AuthFailure", "no").fix().contains("credentials"));
    }

    #[test]
    fn a_quoted_secret_is_hidden() {
        let error = Error::new(Operation::CreateRule, "ValidationError", "Value 'hunter2' is too short");
        assert!(!error.without(Some(&Secret::new("hunter2"))).to_string().contains("hunter2"));
    }
}
