//! The certificate writes that a preview leaves out.

use std::collections::BTreeSet;

use lbc_aws::Operation;
use lbc_core::assemble::managed_certificates::unmade_arn;
use lbc_core::managed_certificate::{IMPORTED, PRIVATE, PUBLIC};
use lbc_core::model::{Stack, StackId};
use lbc_core::plan::ChangeKind;

#[derive(Clone, Debug, PartialEq)]
pub struct PlannedCertificate {
    pub(super) stack: StackId,
    pub change: ChangeKind,
    pub operation: Operation,
    /// Such as `certificate imported/shop/tls`.
    pub subject: String,
    pub cause: String,
}

impl PlannedCertificate {
    pub(super) fn new(
        stack: &StackId,
        (change, operation): (ChangeKind, Operation),
        resource: &str,
        cause: String,
    ) -> Self {
        Self { stack: stack.clone(), change, operation, subject: format!("certificate {resource}"), cause }
    }

    /// What a stack that was built for an empty account needs.
    pub fn of_unmade(stack: &Stack) -> Vec<Self> {
        let listeners = stack.balancers.iter().flat_map(|balancer| &balancer.listeners);
        let certificates = listeners.flat_map(|listener| &listener.certificates);
        let start = unmade_arn("");
        let resources: BTreeSet<_> = certificates.filter_map(|one| one.arn.strip_prefix(&start)).collect();
        let write = |resource: &str| {
            let operation = match resource.split_once('/')?.0 {
                IMPORTED => Operation::ImportCertificate,
                PUBLIC | PRIVATE => Operation::RequestCertificate,
                _ => return None,
            };
            Some(Self::new(&stack.id, (ChangeKind::Create, operation), resource, "it does not exist".into()))
        };
        resources.into_iter().filter_map(write).collect()
    }
}
