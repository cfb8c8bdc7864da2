//! An executor that reads AWS, and only plays the writes.

use std::collections::BTreeSet;
use std::sync::Mutex;
use std::time::SystemTime;

use futures::future::BoxFuture;
use lbc_aws::Aws;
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
    /// A name that is taken is the one refusal that can be foreseen.
    async fn play(&self, write: &Write) -> Result<(), Failure> {
        if let Write::DeleteBalancer { arn } | Write::DeleteTargetGroup { arn } = write {
            lock(self.deleted).insert(arn.clone());
        }
        let holder = self.names.holder(write).await?;
        match holder.filter(|arn| !lock(self.deleted).contains(arn)) {
            Some(arn) => self.names.check_owner(self.stack, &arn).await,
            None => Ok(()),
        }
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
