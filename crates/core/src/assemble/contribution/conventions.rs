//! What upstream does differently for each kind of object, and concerns the stack as a whole.

use lbc_aws_types::{BalancerKind, Scheme};

use crate::assemble::networking::Layout;

pub(crate) struct Conventions<'a> {
    pub kind: BalancerKind,
    /// If no member states one.
    pub default_scheme: Scheme,
    /// If no member states one.
    pub balancer_name: &'a dyn Fn(Scheme) -> String,
    pub security_group_name: String,
    pub binding_layout: Layout,
    /// Whether rules that an earlier redirect hides are left out, and other hidden ones get a warning.
    pub prunes_hidden_rules: bool,
    pub without_certificate: WithoutCertificate,
    pub attribution: Attribution,
}

/// What becomes of a secure port for which no member has a certificate.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum WithoutCertificate {
    /// Its members get an error.
    Refuse,
    /// It keeps its live certificates, or stays closed. The front end has said why.
    Wait,
}

/// Whom it concerns when AWS refuses a shared setting.
#[derive(Clone, Copy)]
pub(crate) enum Attribution {
    /// The members that state it.
    Stating,
    /// The owner, and for a restriction also the members that it guards.
    Guarded,
    /// No member in particular.
    Everybody,
}
