//! The latest findings about each member and each binding, and the states that follow from them.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::time::Instant;

use lbc_core::binding::BindingKey;
use lbc_core::cluster::{Cluster, ReadyReason};
use lbc_core::diagnostic::{Code, ObjectRef};
use lbc_core::model::StackId;
use lbc_core::status::{self, MemberProgress, Readiness, VersionDigest};

use super::MemberVersions;
use super::health_watch::HealthWatch;
use crate::reconcile::events;
use crate::runtime::{Events, METRICS, Queue};

pub struct Board {
    events: Events,
    writes: Queue<ObjectRef>,
    health_reads: Queue<BindingKey>,
    stacks: BTreeMap<Arc<StackId>, Vec<Arc<ObjectRef>>>,
    members: HashMap<Arc<ObjectRef>, MemberEntry>,
    bindings: HashMap<BindingKey, BindingEntry>,
}

#[derive(Default)]
struct MemberEntry {
    /// A route has one for each of its Gateways.
    reports: Vec<MemberReport>,
    /// `None` for an object that has left its stack.
    state: Option<Readiness>,
}

struct MemberReport {
    stack: Arc<StackId>,
    version: VersionDigest,
    progress: MemberProgress,
}

pub struct BindingEntry {
    object: ObjectRef,
    /// That of its last pass.
    pub version: Option<VersionDigest>,
    /// What keeps it from working, whatever the health of its targets.
    pub trouble: Option<Readiness>,
    pub health: HealthWatch,
    /// Those that route to it, or did.
    members: Vec<Arc<ObjectRef>>,
}

impl BindingEntry {
    /// With what an earlier process has found, so that a restart changes no condition.
    fn resuming(object: ObjectRef, cluster: &Cluster) -> Self {
        let stored = status::stored(&object, cluster);
        let trouble = stored.as_ref().filter(|stored| stored.reason <= ReadyReason::MissingBackend);
        Self {
            trouble: trouble.map(|stored| Readiness::new(stored.reason, &stored.message)),
            health: HealthWatch::resuming(stored.as_ref()),
            object,
            version: None,
            members: Vec::new(),
        }
    }

    fn readiness(&self) -> Readiness {
        self.trouble.clone().unwrap_or_else(|| self.health.readiness())
    }

    /// A message about the targets names their Service, and any other needs the binding's name.
    fn readiness_for_members(&self) -> Readiness {
        let Some(trouble) = &self.trouble else { return self.health.readiness() };
        Readiness { message: format!("{}: {}", self.object, trouble.message).as_str().into(), ..trouble.clone() }
    }
}

impl Board {
    pub fn new(events: Events, writes: Queue<ObjectRef>, health_reads: Queue<BindingKey>) -> Self {
        Self {
            events,
            writes,
            health_reads,
            stacks: BTreeMap::new(),
            members: HashMap::new(),
            bindings: HashMap::new(),
        }
    }

    pub fn knows(&self, object: &ObjectRef) -> bool {
        self.members.contains_key(object) || self.bindings.contains_key(&BindingKey::of_ref(object))
    }

    pub fn add_without_a_stack(&mut self, object: &ObjectRef) {
        self.members.entry(Arc::new(object.clone())).or_default();
    }

    pub fn without_a_stack(&self) -> impl Iterator<Item = &ObjectRef> {
        self.members.iter().filter(|(_, entry)| entry.reports.is_empty()).map(|(object, _)| &**object)
    }

    /// `None` if no pass has seen this version yet.
    pub fn readiness_at(&self, object: &ObjectRef, version: VersionDigest) -> Option<Readiness> {
        if let Some(member) = self.members.get(object) {
            return member.state.clone().filter(|_| member.reports.iter().any(|report| report.version == version));
        }
        let binding = self.bindings.get(&BindingKey::of_ref(object))?;
        (binding.version == Some(version)).then(|| binding.readiness())
    }

    pub fn set_members(
        &mut self,
        id: &StackId,
        versions: &MemberVersions,
        mut progress: BTreeMap<&ObjectRef, MemberProgress>,
        cluster: &Cluster,
    ) {
        let (id, before) = self.stacks.remove_entry(id).unwrap_or_else(|| (Arc::new(id.clone()), Vec::new()));
        for former in before.iter().filter(|member| !versions.contains_key(member)) {
            self.set_report(former, &id, None);
        }
        let mut members = Vec::with_capacity(versions.len());
        for (member, version) in versions {
            let known = self.members.get_key_value(member).map(|(known, _)| known.clone());
            let member = known.unwrap_or_else(|| Arc::new(member.clone()));
            // One that has been deleted during the pass may be forgotten already.
            let exists =
                cluster.meta(member.kind, &member.namespace, &member.name).is_some_and(|meta| *meta.uid == member.uid);
            if let Some(progress) = progress.remove(&*member).filter(|_| exists) {
                for group in &progress.groups {
                    let entry = self.binding_entry(&group.binding, cluster);
                    if let Some(entry) = entry.filter(|entry| !entry.members.contains(&member)) {
                        entry.members.push(member.clone());
                    }
                }
                self.set_report(&member, &id, Some(MemberReport { stack: id.clone(), version: *version, progress }));
            }
            members.push(member);
        }
        if !members.is_empty() {
            self.stacks.insert(id, members);
        }
    }

    fn set_report(&mut self, member: &Arc<ObjectRef>, id: &Arc<StackId>, report: Option<MemberReport>) {
        if report.is_none() && !self.members.contains_key(member) {
            return;
        }
        let reports = &mut self.members.entry(member.clone()).or_default().reports;
        let before = reports.extract_if(.., |one| one.stack == *id).next();
        let is_news = before.map(|one| one.version) != report.as_ref().map(|one| one.version);
        reports.extend(report);
        reports.shrink_to_fit();
        if is_news {
            self.writes.add((**member).clone());
        }
        self.reassess(member);
    }

    fn reassess(&mut self, member: &ObjectRef) {
        let Some(entry) = self.members.get(member) else { return };
        let of_binding = |key: &BindingKey| match self.bindings.get(key) {
            Some(binding) => binding.readiness_for_members(),
            None => HealthWatch::without_a_verdict(),
        };
        let states = entry.reports.iter().map(|report| report.progress.readiness(of_binding));
        let state = states.min_by_key(|state| state.reason);
        if state != entry.state {
            self.announce(member, entry.state.as_ref(), state.as_ref());
            self.members.get_mut(member).into_iter().for_each(|entry| entry.state.clone_from(&state));
        }
    }

    /// `None` for a binding that does not exist.
    fn binding_entry(&mut self, key: &BindingKey, cluster: &Cluster) -> Option<&mut BindingEntry> {
        let meta = cluster.meta(key.kind, &key.namespace, &key.name)?;
        let known = self.bindings.get(key).map(|entry| entry.object.clone()).filter(|known| known.uid != *meta.uid);
        let members = known.map(|former| self.remove_binding(&former)).unwrap_or_default();
        if !self.bindings.contains_key(key) {
            let entry = BindingEntry { members, ..BindingEntry::resuming(meta.object_ref(key.kind), cluster) };
            self.announce(&entry.object, None, Some(&entry.readiness()));
            self.bindings.insert(key.clone(), entry);
        }
        self.bindings.get_mut(key)
    }

    /// Tells the binding and its members of whatever `edit` changes. `None` for a binding that does not exist.
    pub fn edit_binding<T>(
        &mut self,
        key: &BindingKey,
        cluster: &Cluster,
        edit: impl FnOnce(&mut BindingEntry) -> T,
    ) -> Option<T> {
        let entry = self.binding_entry(key, cluster)?;
        let (before, version_before) = (entry.readiness(), entry.version);
        let result = edit(entry);
        let entry = self.bindings.get(key)?;
        if let Some(due) = entry.health.due() {
            self.health_reads.add_after(key.clone(), due.saturating_duration_since(Instant::now()));
        }
        if let Some(count) = entry.health.healthy_targets {
            METRICS.set_healthy_targets(&key.namespace, &key.name, count);
        }
        if entry.version != version_before {
            self.writes.add(entry.object.clone());
        }
        let after = entry.readiness();
        if after != before {
            self.announce(&entry.object, Some(&before), Some(&after));
            self.tell_members(key, &after);
        }
        Some(result)
    }

    fn tell_members(&mut self, key: &BindingKey, state: &Readiness) {
        let Some(binding) = self.bindings.get_mut(key) else { return };
        let group_of = |member: &ObjectRef| {
            let reports = self.members.get(member).into_iter().flat_map(|entry| &entry.reports);
            reports.flat_map(|report| &report.progress.groups).any(|group| group.binding == *key)
        };
        binding.members.retain(|member| group_of(member));
        let members = binding.members.clone();
        if state.code == Some(Code::NoHealthyTargets) {
            tracing::warn!(object = %binding.object, code = Code::NoHealthyTargets.name(), "{}", state.message);
        }
        for member in members {
            // A member's own state is that of one group only, and never of a canary that gets no traffic yet.
            if state.reason == ReadyReason::NoHealthyTargets {
                self.events.warning(&member, Code::NoHealthyTargets.reason(), &state.message);
            }
            self.reassess(&member);
        }
    }

    fn announce(&self, object: &ObjectRef, before: Option<&Readiness>, now: Option<&Readiness>) {
        let fault = |state: Option<&Readiness>| state.map(|state| state.reason).filter(|one| one.status() == "False");
        fault(before).into_iter().for_each(|reason| METRICS.set_not_ready(object, reason, false));
        fault(now).into_iter().for_each(|reason| METRICS.set_not_ready(object, reason, true));
        events::publish_state(&self.events, object, now);
        self.writes.add(object.clone());
    }

    /// For an object that is gone, or is no longer this controller's.
    pub fn forget(&mut self, object: &ObjectRef, cluster: &Cluster) {
        if let Some(MemberEntry { state: Some(state), .. }) = self.members.remove(object) {
            self.announce(object, Some(&state), None);
        }
        let key = BindingKey::of_ref(object);
        if self.bindings.get(&key).is_some_and(|entry| entry.object == *object) {
            let members = self.remove_binding(object);
            // A generated binding comes back under its name.
            self.binding_entry(&key, cluster).into_iter().for_each(|entry| entry.members.clone_from(&members));
            members.iter().for_each(|member| self.reassess(member));
        }
    }

    /// Returns its members.
    fn remove_binding(&mut self, object: &ObjectRef) -> Vec<Arc<ObjectRef>> {
        let Some(entry) = self.bindings.remove(&BindingKey::of_ref(object)) else { return Vec::new() };
        METRICS.forget_healthy_targets(&object.namespace, &object.name);
        self.announce(object, Some(&entry.readiness()), None);
        entry.members
    }
}
