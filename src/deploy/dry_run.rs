//! An executor that reads AWS, and only plays the writes.

use std::collections::BTreeSet;
use std::sync::Mutex;
use std::time::SystemTime;

use futures::future::BoxFuture;
use lbc_aws::{Aws, CertificateState, ErrorKind, Reason};
use lbc_core::annotations::quote;
use lbc_core::assemble::managed_certificates::unmade_arn;
use lbc_core::diagnostic::Code;
use lbc_core::model::StackId;
use lbc_core::plan::{Detail, DryRun, Failure, Memory, Observed, Read, Reply, Step, Write};

use super::names::ResourceNames;
use super::reads;
use super::run::Executor;
use crate::runtime::lock;

pub struct DryRunExecutor<'a> {
    pub dry_run: &'a mut DryRun,
    /// `None` stands for an empty account.
    pub account: Option<DryRunAccount<'a>>,
}

pub struct DryRunAccount<'a> {
    pub aws: &'a Aws,
    pub names: &'a ResourceNames,
    pub stack: &'a StackId,
    /// The ARNs of the load balancers and target groups that would be gone by now, so that their names are free.
    pub deleted: &'a Mutex<BTreeSet<String>>,
}

impl DryRunAccount<'_> {
    /// Two refusals can be foreseen: a certificate that is missing, and a name that is taken.
    async fn play(&self, write: &Write) -> Result<(), Failure> {
        let certificate = match write {
            Write::CreateListener { spec, .. } | Write::ModifyListener { spec, .. } => {
                spec.default_certificate.as_ref()
            }
            Write::AddCertificate { certificate, .. } => Some(certificate),
            _ => None,
        };
        if let Some(arn) = certificate {
            self.check_certificate(arn).await?;
        }
        if let Write::DeleteBalancer { arn } | Write::DeleteTargetGroup { arn } = write {
            lock(self.deleted).insert(arn.clone());
        }
        let holder = self.names.holder(write).await?;
        match holder.filter(|arn| !lock(self.deleted).contains(arn)) {
            Some(arn) => self.names.check_owner(self.stack, &arn).await,
            None => Ok(()),
        }
    }

    /// One of IAM's is taken to exist, and so is any that the caller has no right to look for.
    async fn check_certificate(&self, arn: &str) -> Result<(), Failure> {
        let parts: Vec<&str> = arn.split(':').collect();
        let ["arn", _, "acm", region, ..] = parts[..] else { return Ok(()) };
        let own_region = self.aws.region();
        let is_missing = match region == own_region {
            _ if arn.starts_with(&unmade_arn("")) => false,
            false => true,
            true => match self.aws.certificate(arn).await {
                Ok(found) => found.is_none_or(|found| found.state == CertificateState::Pending),
                // That is also ACM's answer about another account's certificate.
                Err(_) => self.aws.certificates(false).await.is_ok_and(|all| all.iter().all(|one| one.arn != arn)),
            },
        };
        if !is_missing {
            return Ok(());
        }
        Err(Failure {
            kind: ErrorKind::Invalid,
            reason: Reason::Certificate,
            code: Code::MissingResource,
            message: format!("ACM has no issued certificate {} in this account and in {own_region}", quote(arn)),
            fix: "correct the certificate's ARN, or wait until it is issued".into(),
        })
    }
}

impl Executor for DryRunExecutor<'_> {
    fn now(&self) -> SystemTime {
        self.dry_run.now
    }

    fn is_interrupted(&self) -> bool {
        false
    }

    fn read<'a>(&'a self, read: &'a Read, observed: &'a Observed) -> BoxFuture<'a, Result<Detail, Failure>> {
        Box::pin(async move {
            match (DryRun::answer(read, observed), &self.account) {
                (Some(detail), _) => Ok(detail),
                (None, Some(account)) => Ok(self.dry_run.in_time(reads::read(account.aws, read).await?, observed)),
                (None, None) => Ok(DryRun::nothing(read)),
            }
        })
    }

    fn write<'a>(&'a mut self, step: &'a Step, _: &'a Memory) -> BoxFuture<'a, Result<Reply, Failure>> {
        Box::pin(async move {
            if let Some(account) = &self.account {
                account.play(&step.write).await?;
            }
            Ok(self.dry_run.reply(&step.write))
        })
    }
}
