//! The reads of the target groups that have yet to get a healthy target.

use std::sync::Arc;
use std::time::Instant;

use lbc_aws::{Error, Lane};
use lbc_core::binding::{Binding, BindingKey, Health};

use super::ReadinessTracker;
use super::board::BindingEntry;
use crate::reconcile::binding::{account_of, find_group};
use crate::runtime::{Requeue, lock};

impl ReadinessTracker {
    /// The board sets the timer for the next read.
    pub(super) async fn read_health(self: Arc<Self>, key: BindingKey) -> Requeue {
        let found = Binding::find(&self.context.caches.read(), &key);
        let is_due = self.edit(&key, |entry| entry.health.begin_read(Instant::now()));
        if let Some(binding) = found.filter(|_| is_due == Some(true))
            && let Err(error) = self.ask_aws(&binding).await
        {
            tracing::warn!(binding = %key, %error, "cannot read the targets' health");
        }
        Requeue::Done
    }

    async fn ask_aws(&self, binding: &Binding) -> Result<(), Error> {
        let key = binding.key();
        let aws = self.context.aws.lane(Lane::Background);
        let account = account_of(&aws, &binding.spec, &self.context.settings.cluster_name);
        let mut arn = binding.spec.target_group_arn.clone();
        // No stack tells of the health check of a group that a user has made.
        if arn.is_empty() || self.edit(&key, |entry| entry.health.knows_check()) == Some(false) {
            let Some(group) = find_group(&account, &binding.spec).await? else { return Ok(()) };
            self.edit(&key, |entry| entry.health.set_check(&group.spec.health_check));
            arn = group.arn;
        }
        let health = Health::new(account.target_health(&arn).await?);
        self.health_read(binding, &health);
        Ok(())
    }

    fn edit<T>(&self, key: &BindingKey, edit: impl FnOnce(&mut BindingEntry) -> T) -> Option<T> {
        let cluster = self.context.caches.read();
        lock(&self.board).edit_binding(key, &cluster, edit)
    }
}
