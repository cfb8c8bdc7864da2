//! The writes to one security group.

use lbc_aws::{Error, ErrorKind, InboundRule, Permission};
use lbc_core::binding::{RULE_DESCRIPTION, RuleChange};

use super::Network;

impl Network {
    pub(super) async fn apply(&self, group: &str, change: RuleChange) -> Result<(), Error> {
        let RuleChange { grant, replaced, unneeded } = change;
        let Err(error) = self.grant(group, &grant).await else {
            return self.revoke(group, &[replaced, unneeded].concat()).await;
        };
        self.revoke(group, &unneeded).await?;
        if !error.is(ErrorKind::Quota) {
            return self.grant_by_source(group, &grant, error).await;
        }
        if !unneeded.is_empty() && self.grant(group, &grant).await.is_ok() {
            return self.revoke(group, &replaced).await;
        }
        // A full group has no room for a range beside the one that it replaces. The gap is risked only where the
        // new rules are sure to fit.
        if replaced.len() < grant.len() {
            return Err(error);
        }
        self.revoke(group, &replaced).await?;
        let granted = self.grant(group, &grant).await;
        if granted.is_err() {
            self.grant(group, &replaced).await?;
        }
        granted
    }

    /// AWS refuses a whole call for one source that it does not know.
    async fn grant_by_source(&self, group: &str, grant: &[Permission], error: Error) -> Result<(), Error> {
        let batches: Vec<_> = grant.chunk_by(|a, b| a.source == b.source).collect();
        if batches.len() > 1 && (error.is(ErrorKind::NotFound) || error.is(ErrorKind::Invalid)) {
            for batch in batches {
                // Those that fail again are what `error` is about.
                let _ = self.grant(group, batch).await;
            }
        }
        Err(error)
    }

    async fn grant(&self, group: &str, permissions: &[Permission]) -> Result<(), Error> {
        let rule = |permission: &Permission| InboundRule {
            permission: permission.clone(),
            description: RULE_DESCRIPTION.into(),
        };
        let rules: Vec<_> = permissions.iter().map(rule).collect();
        if !rules.is_empty() {
            self.aws.authorize(group, &rules).await?;
            tracing::info!(group, rules = lbc_core::binding::some_of(permissions), "authorized traffic to targets");
            self.state().groups.entry(group.into()).and_modify(|group| group.inbound.extend(rules));
        }
        Ok(())
    }

    async fn revoke(&self, group: &str, permissions: &[Permission]) -> Result<(), Error> {
        if !permissions.is_empty() {
            self.aws.revoke(group, permissions).await?;
            tracing::info!(group, rules = lbc_core::binding::some_of(permissions), "revoked traffic to targets");
            let stays = |rule: &InboundRule| !permissions.contains(&rule.permission);
            self.state().groups.entry(group.into()).and_modify(|group| group.inbound.retain(stays));
        }
        Ok(())
    }
}
