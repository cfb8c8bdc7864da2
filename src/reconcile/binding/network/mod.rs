//! What all bindings share of EC2: a picture of interfaces and security groups, and the pool of their needs.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::{Duration, Instant};

use lbc_aws::{Aws, Error, SecurityGroup, Source};
use lbc_core::binding::{
    Binding, BindingKey, Endpoints, InterfaceLookup, Interfaces, NeededRule, NeededRules, RuleChange, RulePool,
    SecurityGroupPreference, SecurityGroupsById, TargetHost, covers,
};

use super::survey::{self, Findings};
use crate::runtime::{ApiError, Context, lock};

mod neighbours;
mod writes;

/// How long "no such interface" or "no such tag" is believed, so that many bindings on one odd node share one search.
const ABSENCE_LASTS: Duration = Duration::from_secs(10);
/// How long one turn at EC2 may keep other passes waiting. Their workers have targets to look after.
const TURN_PATIENCE: Duration = Duration::from_secs(1);

#[derive(Debug, thiserror::Error)]
pub enum Setback {
    #[error("EC2 has yet to answer an earlier call")]
    Busy,
    #[error(transparent)]
    Failed(#[from] Error),
    #[error("cannot list the bindings of other namespaces: {0}")]
    Unlisted(ApiError),
}

pub struct Network {
    aws: Aws,
    context: Arc<Context>,
    preference: SecurityGroupPreference,
    /// Targets that an earlier process deregistered may be draining until then.
    pub cautious_until: Instant,
    state: Mutex<State>,
    /// Held across reads and writes of EC2. A pass that the picture satisfies never waits for it.
    turn: tokio::sync::Mutex<()>,
}

pub struct State {
    pub pool: RulePool,
    /// Bindings that do not decode, and whose sources are not known yet. No rule is revoked meanwhile.
    pub unread: BTreeSet<BindingKey>,
    /// Bindings with an edit that no earlier process has carried out. Any source that nobody lists may be an old one of theirs.
    edited: BTreeSet<BindingKey>,
    interfaces: Interfaces,
    searched_at: Instant,
    groups: SecurityGroupsById,
    groups_read_at: Instant,
    /// Whether the groups with the cluster's tag have been read.
    surveyed: bool,
    /// The groups whose rules are kept in line: the cluster's by their tag, and those chosen for a target.
    tended: BTreeSet<String>,
    /// Groups that have not been read yet, are being written, or were left in doubt by a failed write.
    stale: BTreeSet<String>,
    /// Counts the rounds of writes, so that a read which overlapped one is not believed.
    rounds: u64,
    turn_began: Instant,
}

impl State {
    pub fn admits(&self, need: &NeededRule) -> bool {
        let rules = self.groups.get(&need.group).map_or(&[][..], |group| &group.inbound);
        rules.iter().any(|rule| covers(&rule.permission, &need.permission))
    }

    /// The sources whose rules can be brought in line.
    pub fn all_sources(&self) -> BTreeSet<Source> {
        let mut sources = self.pool.sources(self.tended.iter().filter_map(|id| self.groups.get(id)));
        sources.retain(|source| self.edited.is_empty() || self.pool.is_needed(source));
        sources
    }

    /// Ends a binding's rules from the sources that it no longer lists. Returns the sources that may be affected.
    pub fn restrict(&mut self, key: &BindingKey, listed: &BTreeSet<Source>) -> BTreeSet<Source> {
        let mut affected = self.pool.restrict(key, listed);
        if self.edited.remove(key) {
            affected.extend(self.all_sources().into_iter().filter(|source| !self.pool.is_needed(source)));
        }
        affected
    }

    pub fn release(&mut self, key: &BindingKey) -> BTreeSet<Source> {
        self.unread.remove(key);
        self.restrict(key, &BTreeSet::new())
    }

    /// Whether the group has a rule from `sources` that no binding needs.
    pub fn has_surplus(&self, group: &str, sources: &BTreeSet<Source>) -> bool {
        self.groups.get(group).is_some_and(|group| !self.pool.change(group, sources, false).unneeded.is_empty())
    }

    fn changes(&self, sources: &BTreeSet<Source>, cautious: bool) -> Vec<(String, RuleChange)> {
        let groups = self.tended.iter().filter_map(|id| self.groups.get(id));
        let changes = groups
            .map(|group| (group.id.clone(), self.pool.change(group, sources, cautious || !self.unread.is_empty())));
        changes.filter(|(_, change)| !change.is_empty()).collect()
    }

    fn unknown<'a>(&self, hosts: &'a [TargetHost]) -> impl Iterator<Item = &'a TargetHost> {
        hosts.iter().filter(|host| self.interfaces.locate(host) == InterfaceLookup::Unknown)
    }

    fn knows(&self, hosts: &[TargetHost]) -> bool {
        self.surveyed
            && self.stale.iter().all(|id| self.groups.contains_key(id))
            && self.unknown(hosts).next().is_none()
    }

    fn learn_groups(&mut self, asked: &BTreeSet<String>, found: Vec<SecurityGroup>, cluster_tag: &str) {
        for id in asked {
            self.stale.remove(id);
            if !found.iter().any(|group| group.id == *id) && self.groups.remove(id).is_some() {
                // Whichever interface had the group has another now.
                self.interfaces = Interfaces::default();
                self.tended.remove(id);
            }
        }
        for group in found {
            if group.tags.get(cluster_tag).is_some_and(|value| value == "owned" || value == "shared") {
                self.tended.insert(group.id.clone());
            }
            self.groups.insert(group.id.clone(), group);
        }
        self.surveyed = true;
        self.groups_read_at = Instant::now();
    }
}

impl Network {
    pub fn new(context: Arc<Context>, aws: Aws) -> Self {
        let state = State {
            pool: RulePool::new(&context.settings),
            unread: BTreeSet::new(),
            edited: BTreeSet::new(),
            interfaces: Interfaces::default(),
            searched_at: Instant::now(),
            groups: SecurityGroupsById::new(),
            groups_read_at: Instant::now(),
            surveyed: false,
            tended: BTreeSet::new(),
            stale: BTreeSet::new(),
            rounds: 0,
            turn_began: Instant::now(),
        };
        Self {
            aws,
            preference: SecurityGroupPreference::new(&context.settings),
            cautious_until: Instant::now() + context.settings.handover_delay,
            state: Mutex::new(state),
            turn: tokio::sync::Mutex::new(()),
            context,
        }
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        lock(&self.state)
    }

    pub fn inherit(&self, binding: &Binding) {
        let mut state = self.state();
        state.pool.inherit(&binding.key(), binding.sources());
        state.pool.recognize(binding.numbered_permissions());
        if binding.status.observed_generation.is_some() && !binding.is_observed() {
            state.edited.insert(binding.key());
        }
    }

    pub fn forget_instance(&self, id: &str) {
        self.state().interfaces.forget_instance(id);
    }

    pub async fn needs(&self, binding: &Binding, endpoints: &Endpoints) -> Result<NeededRules, Setback> {
        let hosts: Vec<_> = survey::hosts(endpoints).filter(|_| binding.wants_rules()).collect();
        if hosts.is_empty() {
            return Ok(NeededRules::default());
        }
        self.learn(&hosts).await?;
        let work_out =
            |state: &State| NeededRules::of(binding, endpoints, &state.interfaces, &state.groups, &self.preference);
        let mut needs = work_out(&self.state());
        // Somebody may have added the tag that the warning asks for.
        if !needs.untagged.is_empty() && self.state().groups_read_at.elapsed() > ABSENCE_LASTS {
            let _turn = self.take_turn().await?;
            self.state().stale.extend(needs.untagged);
            self.read_groups().await?;
            needs = work_out(&self.state());
        }
        self.state().tended.extend(needs.rules.iter().map(|need| need.group.clone()));
        Ok(needs)
    }

    /// Tends the groups of all nodes: a binding whose targets are gone can no longer tell which it used.
    pub async fn tend_nodes(&self) -> Result<(), Setback> {
        let hosts: Vec<_> = self.instances().into_iter().map(TargetHost::Instance).collect();
        self.learn(&hosts).await?;
        let state = &mut *self.state();
        let choices =
            state.interfaces.primaries().map(|one| self.preference.choose(&one.security_groups, &state.groups));
        state.tended.extend(choices.filter_map(|choice| choice.group));
        Ok(())
    }

    fn instances(&self) -> Vec<String> {
        self.context.caches.read().nodes.iter().filter_map(|node| node.instance_id()).map(Into::into).collect()
    }

    async fn take_turn(&self) -> Result<tokio::sync::MutexGuard<'_, ()>, Setback> {
        let deadline = self.state().turn_began + TURN_PATIENCE;
        let turn = tokio::time::timeout_at(deadline.into(), self.turn.lock()).await.map_err(|_| Setback::Busy)?;
        self.state().turn_began = Instant::now();
        Ok(turn)
    }

    async fn learn(&self, hosts: &[TargetHost]) -> Result<(), Setback> {
        {
            let mut state = self.state();
            let absent = |host| state.interfaces.locate(host) == InterfaceLookup::Absent;
            if state.searched_at.elapsed() > ABSENCE_LASTS && hosts.iter().any(absent) {
                state.interfaces.forget_absent();
            }
            if state.knows(hosts) {
                return Ok(());
            }
        }
        let _turn = self.take_turn().await?;
        let unknown: Vec<_> = self.state().unknown(hosts).cloned().collect();
        if !unknown.is_empty() {
            let mut along = self.instances();
            along.retain(|id| !self.state().interfaces.knows_instance(id));
            let findings = Findings::read(&self.aws, &self.context.vpc_id, unknown, along).await?;
            let state = &mut *self.state();
            state.stale.extend(findings.group_ids().into_iter().filter(|id| !state.groups.contains_key(id)));
            findings.teach(&mut state.interfaces);
            state.searched_at = Instant::now();
        }
        Ok(self.read_groups().await?)
    }

    async fn read_groups(&self) -> Result<(), Error> {
        let (surveyed, asked) = {
            let state = self.state();
            (state.surveyed, state.stale.clone())
        };
        let found = match surveyed {
            true => self.aws.security_groups_by_id(&Vec::from_iter(asked.iter().cloned())).await?,
            false => survey::groups(&self.aws, &self.context.vpc_id, &self.preference.cluster_tag, &asked).await?,
        };
        if !surveyed || !asked.is_empty() {
            self.state().learn_groups(&asked, found, &self.preference.cluster_tag);
        }
        Ok(())
    }

    /// Replaces the picture with a new one of `hosts`, without making any pass wait.
    pub async fn refresh(&self, aws: &Aws, hosts: Vec<TargetHost>) -> Result<(), Error> {
        let findings = Findings::read(aws, &self.context.vpc_id, hosts, self.instances()).await?;
        let (rounds, asked) = {
            let state = self.state();
            (state.rounds, &findings.group_ids() | &state.tended)
        };
        let found = survey::groups(aws, &self.context.vpc_id, &self.preference.cluster_tag, &asked).await?;
        let _turn = self.turn.lock().await;
        {
            let state = &mut *self.state();
            state.turn_began = Instant::now();
            state.pool.prune(state.groups.values().chain(&found));
            if state.rounds == rounds {
                state.learn_groups(&asked, found, &self.preference.cluster_tag);
            } else {
                state.stale.extend(asked);
            }
            state.interfaces = Interfaces::default();
            findings.teach(&mut state.interfaces);
        }
        self.read_groups().await
    }

    /// Brings the rules from `sources` in line with the pool, and returns the errors by security group.
    /// Unless `final_word`, nothing is revoked while an earlier process's targets may be draining.
    pub async fn settle(
        &self,
        sources: &BTreeSet<Source>,
        final_word: bool,
    ) -> Result<BTreeMap<String, Error>, Setback> {
        if final_word && !self.state().unread.is_empty() {
            return Err(Setback::Busy);
        }
        let cautious = !final_word && Instant::now() < self.cautious_until;
        let settled =
            |state: &State| state.surveyed && state.stale.is_empty() && state.changes(sources, cautious).is_empty();
        let mut errors = BTreeMap::new();
        if sources.is_empty() || settled(&self.state()) {
            return Ok(errors);
        }
        let _turn = self.take_turn().await?;
        self.read_groups().await?;
        let mut changes = self.state().changes(sources, cautious);
        let revokes = changes.iter().any(|(_, change)| change.revokes());
        let elsewhere = if revokes { self.needs_elsewhere().await } else { Ok(Vec::new()) };
        {
            let mut state = self.state();
            match &elsewhere {
                Ok(needs) => changes.iter_mut().for_each(|(group, change)| change.spare(needs, &state.groups[&*group])),
                Err(_) => changes.iter_mut().for_each(|(_, change)| change.only_grant()),
            }
            changes.retain(|(_, change)| !change.is_empty());
            state.stale.extend(changes.iter().map(|(group, _)| group.clone()));
            state.rounds += u64::from(!changes.is_empty());
        }
        for (group, change) in changes {
            if let Err(error) = self.apply(&group, change).await {
                errors.insert(group, error);
            } else {
                self.state().stale.remove(&group);
            }
        }
        elsewhere.map(|_| errors).map_err(Setback::Unlisted)
    }
}
