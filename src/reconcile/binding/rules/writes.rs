//! The writes to one security group.

use std::sync::Mutex;

use lbc_aws::{Aws, Error, ErrorKind, InboundRule, Permission};
use lbc_core::binding::{RULE_DESCRIPTION, RuleChange};

use super::view::Ec2View;
use crate::reconcile::binding::effects::{AwsWrite, BindingEffects};
use crate::runtime::lock;

pub struct RuleWriter<'a> {
    pub effects: &'a dyn BindingEffects,
    pub aws: &'a Aws,
    /// Learns of each write that succeeds.
    pub view: &'a Mutex<Ec2View>,
    pub group: &'a str,
}

impl RuleWriter<'_> {
    pub async fn apply(&self, change: RuleChange) -> Result<(), Error> {
        let RuleChange { grant, replaced, unneeded } = change;
        let Err(error) = self.grant(&grant).await else {
            return self.revoke(&[replaced, unneeded].concat()).await;
        };
        self.revoke(&unneeded).await?;
        if !error.is(ErrorKind::Quota) {
            return self.grant_by_source(&grant, error).await;
        }
        if !unneeded.is_empty() && self.grant(&grant).await.is_ok() {
            return self.revoke(&replaced).await;
        }
        // A full group has no room for a range beside the one that it replaces. The gap is risked only where the
        // new rules are sure to fit.
        if replaced.len() < grant.len() {
            return Err(error);
        }
        self.revoke(&replaced).await?;
        let granted = self.grant(&grant).await;
        if granted.is_err() {
            self.grant(&replaced).await?;
        }
        granted
    }

    /// AWS refuses a whole call for one source that it does not know.
    async fn grant_by_source(&self, grant: &[Permission], error: Error) -> Result<(), Error> {
        let batches: Vec<_> = grant.chunk_by(|a, b| a.source == b.source).collect();
        if batches.len() > 1 && (error.is(ErrorKind::NotFound) || error.is(ErrorKind::Invalid)) {
            for batch in batches {
                // Those that fail again are what `error` is about.
                let _ = self.grant(batch).await;
            }
        }
        Err(error)
    }

    async fn grant(&self, permissions: &[Permission]) -> Result<(), Error> {
        let rule = |permission: &Permission| InboundRule {
            permission: permission.clone(),
            description: RULE_DESCRIPTION.into(),
        };
        let rules: Vec<_> = permissions.iter().map(rule).collect();
        if !rules.is_empty() {
            self.effects.write_aws(self.aws, AwsWrite::Authorize { security_group: self.group, rules: &rules }).await?;
            lock(self.view).record_grant(self.group, rules);
        }
        Ok(())
    }

    async fn revoke(&self, permissions: &[Permission]) -> Result<(), Error> {
        if !permissions.is_empty() {
            self.effects.write_aws(self.aws, AwsWrite::Revoke { security_group: self.group, permissions }).await?;
            lock(self.view).record_revocation(self.group, permissions);
        }
        Ok(())
    }
}
