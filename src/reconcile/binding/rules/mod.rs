//! The rules that admit traffic to targets. All bindings pool their needs, since they share security groups.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::{Duration, Instant};

use lbc_aws::{Aws, Error, Source};
use lbc_core::binding::{
    Binding, BindingKey, Endpoints, FINALIZER, NeededRule, NeededRules, RuleChange, RulePool, SecurityGroupPreference,
    TargetHost,
};
use lbc_core::cluster::Cluster;

use self::lookup::InterfaceSearch;
use self::view::Ec2View;
use self::writes::RuleWriter;
use super::effects::BindingEffects;
use crate::reconcile::Inputs;
use crate::runtime::{ApiError, lock};

mod claim;
pub mod lookup;
mod neighbours;
mod view;
mod writes;

pub use claim::{RuleClaim, release};

#[derive(Debug, thiserror::Error)]
pub enum RulesError {
    #[error("EC2 has yet to answer an earlier call")]
    Busy,
    #[error(transparent)]
    Unread(#[from] Error),
    #[error("cannot list the bindings of other namespaces: {0}")]
    Unlisted(ApiError),
}

impl RulesError {
    pub fn fix(&self) -> String {
        match self {
            Self::Busy => "try again".into(),
            Self::Unread(error) => error.fix(),
            Self::Unlisted(_) => "check the permission to read TargetGroupBindings".into(),
        }
    }
}

pub struct SecurityGroupRules {
    inputs: Inputs,
    effects: Arc<dyn BindingEffects>,
    /// Targets that an earlier process deregistered may be draining until then.
    cautious_until: Instant,
    /// Where both are locked, this one comes first.
    claims: Mutex<PooledClaims>,
    view: Mutex<Ec2View>,
    /// Held across reads and writes of EC2. A pass that the view satisfies never waits for it.
    turn: tokio::sync::Mutex<()>,
    turn_began: Mutex<Instant>,
    /// How long one turn may keep others waiting.
    patience: Duration,
}

struct PooledClaims {
    pool: RulePool,
    /// Bindings that do not decode, and whose sources are not known yet. No rule is revoked meanwhile.
    unread: BTreeSet<BindingKey>,
    /// Bindings with an edit that no earlier process has carried out. Any source that nobody lists may be an old one of
    /// theirs.
    edited: BTreeSet<BindingKey>,
    /// An earlier process may have stopped in the middle of a binding's pass.
    was_interrupted: bool,
}

impl SecurityGroupRules {
    pub fn new(inputs: Inputs, effects: Arc<dyn BindingEffects>, patience: Duration) -> Self {
        let settings = &inputs.settings;
        let claims = PooledClaims {
            pool: RulePool::new(settings),
            unread: BTreeSet::new(),
            edited: BTreeSet::new(),
            was_interrupted: false,
        };
        Self {
            cautious_until: effects.now() + settings.handover_delay,
            claims: Mutex::new(claims),
            view: Mutex::new(Ec2View::new(SecurityGroupPreference::new(settings))),
            turn: tokio::sync::Mutex::new(()),
            turn_began: Mutex::new(Instant::now()),
            patience,
            inputs,
            effects,
        }
    }

    fn claims(&self) -> MutexGuard<'_, PooledClaims> {
        lock(&self.claims)
    }

    fn view(&self) -> MutexGuard<'_, Ec2View> {
        lock(&self.view)
    }

    pub fn cautious_until(&self) -> Instant {
        self.cautious_until
    }

    /// Keeps the rules of the bindings that an earlier process served, until their needs are known.
    pub fn inherit(&self, cluster: &Cluster) {
        let mut claims = self.claims();
        let bindings = BindingKey::all(cluster).filter_map(|key| Binding::find(cluster, &key));
        for binding in bindings.filter(|binding| binding.meta.has_finalizer(FINALIZER)) {
            claims.pool.inherit(&binding.key(), binding.sources());
            claims.pool.recognize(binding.numbered_permissions());
            if binding.status.observed_generation.is_some() && !binding.is_observed() {
                claims.edited.insert(binding.key());
            }
        }
        let is_missing = |key: &BindingKey| cluster.meta(key.kind, &key.namespace, &key.name).is_none();
        claims.unread.extend(BindingKey::unreadable(cluster).filter(is_missing));
    }

    pub fn note_interruption(&self) {
        self.claims().was_interrupted = true;
    }

    pub fn was_interrupted(&self) -> bool {
        self.claims().was_interrupted
    }

    /// Keeps the rules from the sources of a binding that does not decode.
    pub async fn protect_unreadable(&self, key: &BindingKey) -> Result<(), ApiError> {
        let sources = neighbours::sources_of_unreadable(&self.inputs.kube, key).await?;
        let mut claims = self.claims();
        claims.pool.inherit(key, sources);
        claims.unread.remove(key);
        Ok(())
    }

    pub fn forget_instance(&self, id: &str) {
        self.view().forget_instance(id);
    }

    pub fn admits(&self, need: &NeededRule) -> bool {
        self.view().admits(need)
    }

    pub fn met_needs(&self) -> BTreeSet<(BindingKey, NeededRule)> {
        self.needs_where(|need| self.admits(need))
    }

    pub fn unmet_needs(&self) -> BTreeSet<(BindingKey, NeededRule)> {
        self.needs_where(|need| !self.admits(need))
    }

    fn needs_where(&self, counts: impl Fn(&NeededRule) -> bool) -> BTreeSet<(BindingKey, NeededRule)> {
        let claims = self.claims();
        claims.pool.needs().filter(|(_, need)| counts(need)).map(|(key, need)| (key.clone(), need.clone())).collect()
    }

    /// The sources whose rules can be brought in line.
    fn all_sources(&self) -> BTreeSet<Source> {
        let claims = self.claims();
        let mut sources = claims.pool.sources(self.view().managed());
        sources.retain(|source| claims.edited.is_empty() || claims.pool.is_needed(source));
        sources
    }

    /// Adds to a binding's claim. Like the next three, it returns the sources whose rules may be affected.
    fn widen(&self, key: &BindingKey, needs: &NeededRules) -> BTreeSet<Source> {
        self.claims().pool.widen(key, &needs.rules)
    }

    /// States that this is all that a binding needs. The rest stays while its targets drain.
    fn narrow(&self, key: &BindingKey, needs: &NeededRules) -> BTreeSet<Source> {
        let now = self.effects.now();
        self.claims().pool.narrow(key, &needs.rules, now, now + self.inputs.settings.handover_delay)
    }

    /// Ends a binding's rules from the sources that it no longer lists.
    fn restrict(&self, key: &BindingKey, listed: &BTreeSet<Source>) -> BTreeSet<Source> {
        let mut affected = self.claims().pool.restrict(key, listed);
        let was_edited = self.claims().edited.remove(key);
        if was_edited {
            let sources = self.all_sources();
            affected.extend(sources.into_iter().filter(|source| !self.claims().pool.is_needed(source)));
        }
        affected
    }

    /// Ends a binding's claim.
    pub fn release(&self, key: &BindingKey) -> BTreeSet<Source> {
        self.claims().unread.remove(key);
        self.restrict(key, &BTreeSet::new())
    }

    /// When the next of the binding's draining rules is due to go.
    fn next_expiry(&self, key: &BindingKey) -> Option<Instant> {
        self.claims().pool.next_expiry(key)
    }

    async fn needs(&self, binding: &Binding, endpoints: &Endpoints) -> Result<NeededRules, RulesError> {
        let hosts: Vec<_> = lookup::hosts_of(endpoints).filter(|_| binding.wants_rules()).collect();
        if hosts.is_empty() {
            return Ok(NeededRules::default());
        }
        self.learn(&hosts).await?;
        let mut needs = self.view().needs(binding, endpoints);
        // Somebody may have added the tag that the warning asks for.
        if !needs.untagged.is_empty() && self.view().tags_are_old() {
            let _turn = self.take_turn().await?;
            self.view().doubt(needs.untagged);
            self.read_groups().await?;
            needs = self.view().needs(binding, endpoints);
        }
        self.view().manage_groups_of(&needs);
        Ok(needs)
    }

    /// Revokes what only this binding needs, at once. Returns a security group that keeps such a rule, with the cause.
    async fn revoke_for(&self, binding: &Binding) -> Result<Option<(String, Error)>, RulesError> {
        let key = binding.key();
        if self.claims().pool.is_unsure(&key) {
            let endpoints = Endpoints::resolve(binding, &self.inputs.cluster.read(), &self.inputs.settings);
            let needs = self.needs(binding, &endpoints.unwrap_or_default()).await?;
            self.claims().pool.recognize(needs.rules.into_iter().map(|need| need.permission));
            // A binding whose targets are gone can no longer tell which security groups it used.
            let nodes: Vec<_> = self.instances().into_iter().map(TargetHost::Instance).collect();
            self.learn(&nodes).await?;
            self.view().manage_groups_of_nodes();
        }
        let mut sources = self.release(&key);
        sources.extend(binding.sources());
        if !self.claims().unread.is_empty() {
            return Err(RulesError::Busy);
        }
        let errors = self.write_changes(&sources, false).await?;
        // A rule that another binding cannot get is no reason to keep this one.
        Ok(errors.into_iter().find(|(group, _)| self.has_surplus(group, &sources)))
    }

    /// Whether the security group has a rule from `sources` that no binding needs.
    fn has_surplus(&self, id: &str, sources: &BTreeSet<Source>) -> bool {
        let claims = self.claims();
        let view = self.view();
        view.groups().get(id).is_some_and(|group| !claims.pool.change(group, sources, false).unneeded.is_empty())
    }

    fn instances(&self) -> Vec<String> {
        self.inputs.cluster.read().nodes.iter().filter_map(|node| node.instance_id()).map(Into::into).collect()
    }

    async fn take_turn(&self) -> Result<tokio::sync::MutexGuard<'_, ()>, RulesError> {
        let deadline = *lock(&self.turn_began) + self.patience;
        tokio::time::timeout_at(deadline.into(), self.wait_for_turn()).await.map_err(|_| RulesError::Busy)
    }

    async fn wait_for_turn(&self) -> tokio::sync::MutexGuard<'_, ()> {
        let turn = self.turn.lock().await;
        *lock(&self.turn_began) = Instant::now();
        turn
    }

    async fn learn(&self, hosts: &[TargetHost]) -> Result<(), RulesError> {
        self.view().expire_absence(hosts);
        if self.view().covers(hosts) {
            return Ok(());
        }
        let _turn = self.take_turn().await?;
        let unknown: Vec<_> = self.view().unknown(hosts).cloned().collect();
        if !unknown.is_empty() {
            let mut along = self.instances();
            along.retain(|id| !self.view().knows_instance(id));
            let search = InterfaceSearch::run(&self.inputs.aws, &self.inputs.vpc_id, unknown, along).await?;
            self.view().learn_interfaces(search);
        }
        Ok(self.read_groups().await?)
    }

    /// Reads the stale security groups, and at first also the cluster's.
    async fn read_groups(&self) -> Result<(), Error> {
        let Inputs { aws, vpc_id, .. } = &self.inputs;
        let asked = self.view().stale_ids().clone();
        let is_first = !self.view().has_read_groups();
        let found = if is_first {
            let tag = self.view().cluster_tag();
            lookup::security_groups(aws, vpc_id, &tag, &asked).await?
        } else if asked.is_empty() {
            return Ok(());
        } else {
            aws.security_groups_by_id(&Vec::from_iter(asked.iter().cloned())).await?
        };
        self.view().learn_groups(&asked, found);
        Ok(())
    }

    /// Replaces the view with a new one of all bindings' targets, without making any pass wait.
    pub async fn refresh(&self, aws: &Aws) -> Result<(), Error> {
        let vpc_id = &self.inputs.vpc_id;
        let hosts = lookup::hosts_of_all(&self.inputs.cluster.read(), &self.inputs.settings);
        let search = InterfaceSearch::run(aws, vpc_id, hosts, self.instances()).await?;
        let write_rounds = self.view().write_rounds();
        let asked = &search.security_group_ids() | self.view().managed_ids();
        let tag = self.view().cluster_tag();
        let found = lookup::security_groups(aws, vpc_id, &tag, &asked).await?;
        let _turn = self.wait_for_turn().await;
        {
            let mut claims = self.claims();
            let mut view = self.view();
            claims.pool.prune(view.groups().values().chain(&found));
            if view.write_rounds() == write_rounds {
                view.learn_groups(&asked, found);
            } else {
                view.doubt(asked);
            }
            view.replace_interfaces(search);
        }
        self.read_groups().await
    }

    pub async fn read_again_and_repair(&self) -> Result<(), RulesError> {
        let turn = self.wait_for_turn().await;
        let managed = self.view().managed_ids().clone();
        if managed.is_empty() {
            return Ok(());
        }
        self.view().doubt(managed);
        self.read_groups().await?;
        drop(turn);
        self.repair().await
    }

    /// Brings all rules in line. It takes one source at a time, so that one which AWS refuses spoils no other.
    pub async fn repair(&self) -> Result<(), RulesError> {
        for source in self.all_sources() {
            for (group, error) in self.settle(&[source].into()).await? {
                tracing::warn!(group, %error, "could not update the rules of a targets' security group");
            }
        }
        Ok(())
    }

    /// Brings the rules from `sources` in line with the pool, and returns the errors by security group. Nothing is
    /// revoked while an earlier process's targets may be draining.
    pub async fn settle(&self, sources: &BTreeSet<Source>) -> Result<BTreeMap<String, Error>, RulesError> {
        self.write_changes(sources, self.effects.now() < self.cautious_until).await
    }

    fn changes(&self, sources: &BTreeSet<Source>, cautious: bool) -> Vec<(String, RuleChange)> {
        let claims = self.claims();
        let view = self.view();
        let cautious = cautious || !claims.unread.is_empty();
        let changes = view.managed().map(|group| (group.id.clone(), claims.pool.change(group, sources, cautious)));
        changes.filter(|(_, change)| !change.is_empty()).collect()
    }

    async fn write_changes(
        &self,
        sources: &BTreeSet<Source>,
        cautious: bool,
    ) -> Result<BTreeMap<String, Error>, RulesError> {
        let mut errors = BTreeMap::new();
        let is_current = self.view().is_current();
        if sources.is_empty() || (is_current && self.changes(sources, cautious).is_empty()) {
            return Ok(errors);
        }
        let _turn = self.take_turn().await?;
        self.read_groups().await?;
        let mut changes = self.changes(sources, cautious);
        let revokes = changes.iter().any(|(_, change)| change.revokes());
        let elsewhere = if revokes { neighbours::needs_elsewhere(&self.inputs).await } else { Ok(Vec::new()) };
        for (group, change) in &mut changes {
            match &elsewhere {
                Ok(needs) => change.spare(needs, &self.view().groups()[&*group]),
                Err(_) => change.only_grant(),
            }
        }
        changes.retain(|(_, change)| !change.is_empty());
        changes.iter().for_each(|(group, _)| self.view().begin_writes(group));
        for (group, change) in changes {
            let writer = RuleWriter { effects: &*self.effects, aws: &self.inputs.aws, view: &self.view, group: &group };
            match writer.apply(change).await {
                Ok(()) => self.view().end_writes(&group),
                Err(error) => {
                    errors.insert(group, error);
                }
            }
        }
        elsewhere.map(|_| errors).map_err(RulesError::Unlisted)
    }
}
