//! Whether certain members would fit on one shard. It is built and judged as its own pass would do it.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::Placer;
use crate::diagnostic::{Code, ObjectRef};
use crate::facts::Live;
use crate::frontend::{self, ingress};
use crate::model::{Destination, Member, Membership, StackId};
use crate::plan::{Sibling, StackContext, StackState};

/// What was last known of each shard of a group.
pub type ShardStates = BTreeMap<u8, Arc<StackState>>;

/// The first of the group's other load balancers.
pub fn sibling_of(id: &StackId, states: &ShardStates) -> Option<Sibling> {
    let (group, own) = id.shard()?;
    let mut others = states.iter().filter(|(shard, _)| **shard != own);
    others.find_map(|(shard, state)| Sibling::new(StackId::of_shard(group, *shard), state.clone()))
}

/// Whether the rules of the members that are leaving a shard still take room.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Moment {
    Now,
    AfterMoves,
}

pub(super) struct Fitting {
    pub misfits: BTreeSet<ObjectRef>,
    /// Those of them that would fit if the account had more than the default quota, which is not known yet.
    pub unsure: BTreeSet<ObjectRef>,
    /// For other reasons.
    pub held: BTreeSet<ObjectRef>,
    /// Those of them that only wait for another member.
    pub waiting: BTreeSet<ObjectRef>,
}

impl Placer<'_> {
    /// `newcomers` are those of the `residents` that must not displace the others.
    pub(super) fn fit(
        &self,
        shard: u8,
        residents: &BTreeSet<usize>,
        newcomers: &BTreeSet<usize>,
        moment: Moment,
    ) -> Fitting {
        let Self { census, cluster, settings, facts, states, refused } = self;
        let id = StackId::of_shard(census.group, shard);
        let membership = self.membership(&id, shard, residents, moment);
        let mut state = states.get(&shard).map(|state| StackState::clone(state)).unwrap_or_default();
        states.values().for_each(|other| state.learn_quotas_from(other));

        let context = StackContext {
            published: residents.iter().flat_map(|place| census.addresses(*place)).map(Into::into).collect(),
            arriving: newcomers.iter().map(|place| census.object(*place).clone()).collect(),
            ..StackContext::default()
        };
        let mut live = Live { refused: BTreeSet::clone(refused), ..state.live(&membership, &context.published) };
        sibling_of(&id, states).iter().for_each(|sibling| sibling.complete(&mut live));
        let stack = facts.with_live(live, |facts| frontend::build(&membership, cluster, settings, facts));
        let held = stack.members.iter().filter(|member| stack.is_held(member)).cloned().collect();
        let waits = stack.diagnostics.iter().filter(|found| found.code == Code::Waiting);
        let waiting = waits.map(|found| found.object.clone()).collect();
        let misfits = state.misfits(stack, &context, &settings.cluster_name);
        let unsure = misfits.iter().filter(|(_, misfit)| !state.is_sure_of(misfit.quota));
        Fitting {
            held,
            waiting,
            unsure: unsure.map(|(member, _)| member.clone()).collect(),
            misfits: misfits.into_keys().collect(),
        }
    }

    fn membership(&self, id: &StackId, shard: u8, residents: &BTreeSet<usize>, moment: Moment) -> Membership {
        let Self { census, cluster, settings, .. } = self;
        let mut membership = Membership::empty(id);
        for (place, one) in census.members.iter().enumerate() {
            let has_joined = || ingress::joined_shards(&one.ingress.meta, census.group).any(|joined| joined == shard);
            if residents.contains(&place) {
                membership.members.push(one.member.clone());
            } else if moment == Moment::Now && has_joined() {
                membership.members.push(Member { suspended: true, ..one.member.clone() });
            }
        }
        if moment == Moment::Now {
            let leaves_the_group = |to: &StackId| to.shard().is_none_or(|(group, _)| group != census.group);
            for departure in frontend::membership(id, cluster, settings).departures {
                if matches!(&departure.destination, Destination::Stack(to) if leaves_the_group(to)) {
                    membership.members.push(Member { object: departure.object, suspended: true });
                }
            }
        }
        membership.add_remote(census.members.iter().map(|one| one.member.clone()));
        ingress::sort_members(&mut membership, cluster);
        membership
    }
}
