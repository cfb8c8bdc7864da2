//! The part of a pass that concerns an Ingress group with several load balancers.

use std::collections::BTreeSet;
use std::sync::Arc;

use lbc_aws::Lane;
use lbc_core::cluster::Placement;
use lbc_core::diagnostic::{Code, Diagnostic, ObjectRef};
use lbc_core::facts::Facts;
use lbc_core::frontend;
use lbc_core::model::{Membership, Stack, StackId};
use lbc_core::overflow::{Census, Placer, Shortage};
use lbc_core::plan::{Failure, Outcome, StackContext};

use super::StackPass;
use super::facts::PassFacts;
use crate::deploy::{Freshness, StackCache};
use crate::reconcile::stack::shards::{ManifestVersions, ShardedGroup, manifest_versions};

impl StackPass<'_> {
    pub(super) fn sharded_group(&self) -> Option<Arc<ShardedGroup>> {
        self.sharded_groups.get(self.id.shard()?.0)
    }

    fn with_census<T>(&self, read: impl FnOnce(&Census) -> T) -> Option<T> {
        let cluster = self.inputs.cluster.read();
        Census::of(self.id.shard()?.0, &cluster, &self.inputs.settings).map(|census| read(&census))
    }

    /// Gives each member of the group a shard. The errors are for the objects that wait for that.
    pub(super) async fn place(&self, cache: &StackCache, shortage: Option<&Shortage>) -> Result<(), Vec<Diagnostic>> {
        let Some((name, shard)) = self.id.shard() else { return Ok(()) };
        let Some(shards) = self.with_census(|census| census.shards_to_read()) else {
            self.sharded_groups.remove(name);
            self.set_placement(name, None);
            return Ok(());
        };
        let group = self.sharded_groups.get_or_add(name);
        if cache.has_been_read() && !group.states().contains_key(&shard) {
            group.set_state(shard, &cache.state);
        }
        let _placing = group.placing.lock().await;
        if let Err(failure) = self.read_shards(name, &group, shards).await {
            let mut told = self.with_census(|census| Vec::from_iter(census.unplaced().cloned())).unwrap_or_default();
            told.extend(self.membership().objects().cloned());
            return Err(told.iter().map(|object| failure.on(object, "reading the group's load balancers")).collect());
        }
        let states = &group.states();
        let place = |facts: &Facts| {
            let (cluster, settings) = (&self.inputs.cluster.read(), &self.inputs.settings);
            let census = &Census::of(name, cluster, settings)?;
            let refused = &group.refused(cluster);
            Some(Placer { census, cluster, settings, facts, states, refused }.place(shortage))
        };
        let sources = PassFacts { pass: self, membership: None };
        let (placement, _) = self.deployer.facts.build(Default::default(), Some(&sources), place).await;
        self.set_placement(name, placement);
        Ok(())
    }

    async fn read_shards(&self, name: &str, group: &ShardedGroup, shards: BTreeSet<u8>) -> Result<(), Failure> {
        let known = group.states();
        for shard in shards.into_iter().filter(|shard| !known.contains_key(shard)) {
            let mut cache = StackCache::default();
            let id = StackId::of_shard(name, shard);
            self.deployer.inventory.load(&id, &mut cache, Freshness::Cached, Lane::Changes).await?;
            self.effects.known_quotas().into_iter().for_each(|quotas| cache.state.know_quotas(quotas));
            group.offer_state(shard, cache.state);
        }
        Ok(())
    }

    fn set_placement(&self, name: &str, placement: Option<Placement>) {
        let before = self.inputs.cluster.read().placements.get(name).cloned();
        if before.as_deref() == placement.as_ref() {
            return;
        }
        let shards: BTreeSet<u8> =
            before.as_deref().into_iter().chain(&placement).flat_map(Placement::shards).collect();
        self.inputs.cluster.set_placement(name, placement);
        shards.into_iter().for_each(|shard| self.effects.wake(StackId::of_shard(name, shard)));
    }

    pub(super) fn has_members_elsewhere(&self) -> bool {
        self.with_census(|census| !census.is_empty()).unwrap_or(false)
    }

    /// Whether a remote member has changed since it had these versions.
    pub(super) fn has_remote_edits(&self, membership: &Membership, versions: &ManifestVersions) -> bool {
        if versions.is_empty() {
            return false;
        }
        let now = manifest_versions(membership, &self.inputs.cluster.read());
        membership.remote.iter().any(|member| now.get(member) != versions.get(member))
    }

    /// Tells the group's other shards how the run went, and sends those that did not fit to one of them.
    /// Afterwards, the stack and the outcome's `served` are about the residents alone.
    pub(super) async fn settle_with_other_shards(
        &self,
        stack: &mut Stack,
        context: &StackContext,
        mut versions: ManifestVersions,
        cache: &StackCache,
        outcome: &mut Outcome,
    ) {
        let remote = stack.ownership.remote.clone();
        stack.forget_remote_members();
        outcome.served.retain(|member| !remote.contains(member));
        let Some((group, (_, shard))) = self.sharded_group().zip(self.id.shard()) else { return };
        group.set_state(shard, &cache.state);
        self.keep_hosts_together(context, outcome);

        let errors = outcome.diagnostics.iter().filter(|found| found.is_error());
        let not_for_room = errors.clone().filter(|error| error.code != Code::OverQuota);
        let refused: BTreeSet<&ObjectRef> = not_for_room.map(|error| &error.object).collect();
        // The version of a member that is leaving is for its new shard to judge.
        for member in stack.members.iter().filter(|member| !context.leaving.contains(member)) {
            group.note_refusal(member, versions.get(member).copied().filter(|_| refused.contains(member)));
        }
        let failing: BTreeSet<&ObjectRef> = errors.map(|error| &error.object).collect();
        let applied =
            stack.members.iter().filter(|one| !outcome.incomplete && !stack.is_held(one) && !failing.contains(one));
        if group.note_applied(applied.filter_map(|member| versions.remove_entry(member))) {
            let shards = frontend::with_other_shards([self.id.clone()].into(), &self.inputs.cluster.read());
            shards.into_iter().filter(|other| other != self.id).for_each(|other| self.effects.wake(other));
        }

        let over_quota = outcome.diagnostics.iter().filter(|found| found.code == Code::OverQuota);
        let shortage = Shortage { shard, members: over_quota.map(|found| found.object.clone()).collect() };
        if !shortage.members.is_empty() {
            outcome.diagnostics.extend(self.place(cache, Some(&shortage)).await.err().into_iter().flatten());
            let staying: BTreeSet<ObjectRef> = self.membership().members.into_iter().map(|one| one.object).collect();
            let has_moved = |member: &ObjectRef| !staying.contains(member) && !remote.contains(member);
            outcome.diagnostics.retain(|found| found.code != Code::OverQuota || !has_moved(&found.object));
        }
    }

    /// DNS follows the first status that has a new address. So the members that share a host get it together.
    fn keep_hosts_together(&self, context: &StackContext, outcome: &mut Outcome) {
        let late: BTreeSet<&ObjectRef> =
            context.arriving.iter().filter(|member| !outcome.served.contains(member)).collect();
        if late.is_empty() {
            return;
        }
        let waiting = self.with_census(|census| census.with_cohorts(&late)).unwrap_or_default();
        let is_here =
            |member: &ObjectRef| !context.arriving.contains(member) && context.first_published.contains_key(member);
        outcome.served.retain(|member| !waiting.contains(member) || is_here(member));
    }
}
