//! Deletes the certificates that a stack no longer asks for.

use std::collections::BTreeSet;

use lbc_aws::{Error, ErrorKind, Operation};
use lbc_core::model::{StackId, StackKind};
use lbc_core::plan::ChangeKind;

use super::Certificates;
use super::store::{CertificateIndex, OwnCertificate};

impl Certificates {
    /// `asked` holds the resource tags of all that the stack's last build asked for, so no member may be held.
    /// Gives the ARNs that have to wait, since something still uses them.
    pub async fn tidy(&self, stack: &StackId, asked: &BTreeSet<String>) -> Result<Vec<String>, Error> {
        if !self.enabled || stack.kind == StackKind::Service {
            return Ok(Vec::new());
        }
        let mut index = self.index.lock().await;
        // This may be the last look, and a retried call can have made a second certificate.
        if asked.is_empty() && index.own.values().any(|own| own.stack == *stack) {
            index.listed = None;
        }
        match self.refresh(&mut index).await {
            // Without these permissions nothing can have been made.
            Err(error) if error.is(ErrorKind::Denied) && index.own.is_empty() => return Ok(Vec::new()),
            refreshed => refreshed?,
        }
        let mut waiting = Vec::new();
        for (arn, resource) in unused(&index, stack, asked) {
            if self.may_write(
                stack,
                (ChangeKind::Delete, Operation::DeleteCertificate),
                &resource,
                "nothing asks for it".into(),
            ) {
                if self.delete(&arn, index.own.get(&arn).is_some_and(OwnCertificate::is_fresh)).await? {
                    index.own.remove(&arn);
                } else {
                    waiting.push(arn);
                }
            }
        }
        Ok(waiting)
    }

    /// Whether it is gone. Its validation records stay: certificates of every region renew by the same ones.
    async fn delete(&self, arn: &str, fresh: bool) -> Result<bool, Error> {
        let Some(detail) = self.aws.certificate(arn).await? else { return Ok(!fresh) };
        if detail.in_use {
            return Ok(false);
        }
        match self.aws.delete_certificate(arn).await {
            Err(error) if error.is(ErrorKind::InUse) => Ok(false),
            deleted => deleted.map(|()| true),
        }
    }
}

/// ARNs and resource tags. Where none has been chosen for a resource that is asked for, all of them stay.
fn unused(index: &CertificateIndex, stack: &StackId, asked: &BTreeSet<String>) -> Vec<(String, String)> {
    let of_stack = || index.own.iter().filter(|(_, own)| own.stack == *stack);
    let replaced = |own: &OwnCertificate| {
        !own.chosen && of_stack().any(|(_, other)| other.chosen && other.resource == own.resource)
    };
    let unused = of_stack().filter(|(_, own)| !asked.contains(&own.resource) || replaced(own));
    unused.map(|(arn, own)| (arn.clone(), own.resource.clone())).collect()
}
