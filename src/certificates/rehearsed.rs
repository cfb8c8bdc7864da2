//! The certificate writes that a preview leaves out.

use std::collections::BTreeSet;

use lbc_aws::Operation;

use super::{IMPORTED, PRIVATE, PUBLIC, unmade_arn};
use crate::model::{Stack, StackId};
use crate::plan::Change;

#[derive(Clone, Debug)]
pub struct Rehearsed {
    pub(super) stack: StackId,
    pub change: Change,
    pub operation: Operation,
    /// Such as `certificate imported/shop/tls`.
    pub subject: String,
    pub cause: String,
}

impl Rehearsed {
    pub(super) fn new(
        stack: &StackId,
        (change, operation): (Change, Operation),
        resource: &str,
        cause: String,
    ) -> Self {
        Self { stack: stack.clone(), change, operation, subject: format!("certificate {resource}"), cause }
    }

    /// What a stack that was built for an empty account needs.
    pub fn of_unmade(stack: &Stack) -> Vec<Self> {
        let listeners = stack.balancers.iter().flat_map(|balancer| &balancer.listeners);
        let (certificates, start) = (listeners.flat_map(|listener| &listener.certificates), unmade_arn(""));
        let resources: BTreeSet<_> = certificates.filter_map(|one| one.arn.strip_prefix(&start)).collect();
        let write = |resource: &str| {
            let operation = match resource.split_once('/')?.0 {
                IMPORTED => Operation::ImportCertificate,
                PUBLIC | PRIVATE => Operation::RequestCertificate,
                _ => return None,
            };
            Some(Self::new(&stack.id, (Change::Create, operation), resource, "it does not exist".into()))
        };
        resources.into_iter().filter_map(write).collect()
    }
}
