//! Placement and quotas in an empty account, for the commands: who will not fit, and what would help.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::{Census, Placer, ShardStates};
use crate::annotations::own;
use crate::assemble::offline::Offline;
use crate::cluster::{Cluster, Ingress};
use crate::diagnostic::{Code, Diagnostic, Kind, ObjectRef};
use crate::facts::Live;
use crate::frontend::{self, ingress};
use crate::limits;
use crate::model::{Stack, StackId};
use crate::plan::{AccountQuotas, StackContext, StackState};
use crate::settings::Settings;
use crate::text::StringMap;

#[derive(Clone, Copy)]
pub struct Forecast<'a> {
    pub settings: &'a Settings,
    pub quotas: &'a AccountQuotas,
}

/// Keys and values.
type Annotations<'a> = &'a [(&'a str, &'a str)];

impl Forecast<'_> {
    /// That of a stack which has nothing in AWS yet.
    pub fn empty_state(self) -> StackState {
        let mut state = StackState::default();
        state.know_quotas(self.quotas);
        state
    }

    /// Places the members of every group that may overflow.
    pub fn place(self, cluster: &mut Cluster) {
        cluster.placements.clear();
        let stacks = frontend::stacks(cluster, self.settings);
        let groups: BTreeSet<&str> = stacks.iter().filter_map(StackId::shard).map(|(group, _)| group).collect();
        groups.into_iter().for_each(|group| self.place_group(group, cluster));
    }

    fn place_group(self, group: &str, cluster: &mut Cluster) {
        let settings = self.settings;
        let Some(census) = Census::of(group, cluster, settings) else { return };
        let states = &ShardStates::from([(1, Arc::new(self.empty_state()))]);
        let refused = &BTreeSet::new();
        let placement = Offline::lenient().build(Live::default(), |facts| {
            Placer { census: &census, cluster, settings, facts, states, refused }.place(None)
        });
        cluster.set_placement(group, Some(placement));
    }

    /// The errors of the members that would not fit on a new stack.
    pub fn over_quota(self, stack: &Stack) -> Vec<Diagnostic> {
        let misfits = self.empty_state().misfits(stack.clone(), &StackContext::default(), &self.settings.cluster_name);
        misfits.iter().map(|(member, misfit)| misfit.on(member)).collect()
    }

    /// Begins the fix for each Ingress that does not fit with the annotations that would make room for all.
    pub fn advise(self, diagnostics: impl IntoIterator<Item = Diagnostic>, cluster: &Cluster) -> Vec<Diagnostic> {
        let mut by_stack = BTreeMap::<StackId, Option<String>>::new();
        let mut advised = Vec::new();
        for mut diagnostic in diagnostics {
            let ObjectRef { kind, namespace, name, .. } = &diagnostic.object;
            let is_about_room = diagnostic.code == Code::OverQuota && *kind == Kind::Ingress;
            let misfit = cluster.ingresses.get(namespace, name).filter(|_| is_about_room);
            if let Some(id) = misfit.and_then(|one| ingress::home(one, cluster, self.settings))
                && let Some(advice) = by_stack.entry(id.first_shard()).or_insert_with_key(|id| self.advice(id, cluster))
            {
                diagnostic.fix = format!("{advice}. Otherwise, {}", diagnostic.fix);
            }
            advised.push(diagnostic);
        }
        advised
    }

    fn advice(self, id: &StackId, cluster: &Cluster) -> Option<String> {
        let pack = own::PACK.name();
        let most = own::MAX_LOAD_BALANCERS.name();
        let no_limit = limits::SHARDS.to_string();
        let balancers_with = |annotations: Annotations| self.balancers_needed(id, annotations, cluster);
        // Otherwise, what holds them is not in the manifests, such as somebody else's rules.
        if id.is_borrowed() || balancers_with(&[]).is_some() {
            return None;
        }
        let packed = balancers_with(&[(pack, "true")]);
        if !id.is_group() {
            return packed.map(|_| format!(r#"all of it fits with the annotation {pack}: "true""#));
        }
        let packing = format!(r#"{pack}: "true" on every member"#);
        let mut ways = Vec::from_iter(packed.map(|_| packing.clone()));
        let can_spread = self.can_spread(id, cluster);
        let spread = if can_spread { balancers_with(&[(most, &no_limit)]) } else { None };
        ways.extend(spread.map(|count| format!(r#"{most}: "{count}""#)));
        if can_spread && packed.is_none() {
            let both = balancers_with(&[(most, &no_limit), (pack, "true")]).filter(|count| Some(*count) != spread);
            ways.extend(both.map(|count| format!(r#"{most}: "{count}" and {packing}"#)));
        }
        (!ways.is_empty()).then(|| format!("the whole group fits with {}", ways.join(", or with ")))
    }

    /// Whether a further load balancer could take anything off the group's first.
    fn can_spread(self, id: &StackId, cluster: &Cluster) -> bool {
        let no_limit = limits::SHARDS.to_string();
        let changed = self.with_annotations(id, &[(own::MAX_LOAD_BALANCERS.name(), &no_limit)], cluster);
        Census::of(id.name(), &changed, self.settings)
            .is_some_and(|census| (0..census.members.len()).any(|place| census.frees_room_by_leaving(place)))
    }

    /// How many load balancers would serve all members if they had these annotations; `None` if some would not fit.
    fn balancers_needed(self, id: &StackId, annotations: Annotations, cluster: &Cluster) -> Option<usize> {
        let settings = self.settings;
        let mut changed = self.with_annotations(id, annotations, cluster);
        if id.is_group() {
            self.place_group(id.name(), &mut changed);
        }
        let cluster = &changed;
        let shards = frontend::with_other_shards([id.clone()].into(), cluster);
        let is_too_small = |id: &StackId| {
            let membership =
                frontend::with_remote_members(frontend::membership(id, cluster, settings), cluster, settings);
            let build = |facts: &_| frontend::build(&membership, cluster, settings, facts);
            !self.over_quota(&Offline::lenient().build(Live::default(), build)).is_empty()
        };
        (!shards.iter().any(is_too_small)).then_some(shards.len())
    }

    /// The cluster in which the stack's members are new, and have these annotations.
    fn with_annotations(self, id: &StackId, annotations: Annotations, cluster: &Cluster) -> Cluster {
        let members: Vec<&Ingress> = match id.owner() {
            Some((namespace, name)) => Vec::from_iter(cluster.ingresses.get(namespace, name).map(AsRef::as_ref)),
            None => {
                ingress::group_members(id.name(), cluster, self.settings).into_iter().map(|one| one.ingress).collect()
            }
        };
        let is_other = |(key, _): &(&str, &str)| !annotations.iter().any(|(added, _)| added == key);
        let mut changed = Cluster { placements: BTreeMap::new(), ..cluster.clone() };
        for member in members {
            let mut new = Ingress { status: Default::default(), ..member.clone() };
            new.meta.annotations =
                member.meta.annotations.iter().filter(is_other).chain(annotations.iter().copied()).collect();
            new.meta.finalizers = Box::default();
            changed.ingresses.insert(Arc::new(new));
        }
        // A class's word would count over its members'.
        for params in cluster.class_params.iter() {
            let mut silent = params.as_ref().clone();
            silent.meta.annotations = StringMap::from_iter(params.meta.annotations.iter().filter(is_other));
            changed.class_params.insert(Arc::new(silent));
        }
        changed
    }
}
