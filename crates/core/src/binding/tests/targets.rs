use std::collections::{BTreeMap, BTreeSet};

use lbc_aws_types::TargetState::{self, *};
use lbc_aws_types::{TargetHealth, Word};
use proptest::prelude::*;

use super::*;

fn health(states: impl IntoIterator<Item = (u8, TargetState)>) -> Health {
    let entry = |(n, state)| TargetHealth { target: target(n).in_zone(None), state, reason: None, description: None };
    Health::new(states.into_iter().map(entry).collect())
}

fn set(numbers: impl IntoIterator<Item = u8>) -> BTreeSet<TargetId> {
    numbers.into_iter().map(target).collect()
}

/// A change from targets of which `alive` could go on answering.
#[derive(Default)]
struct Change {
    wanted: BTreeSet<TargetId>,
    alive: BTreeSet<TargetId>,
    leftover: Leftover,
    /// What memory says has to be registered, whatever the reading shows.
    again: BTreeSet<TargetId>,
    refused: BTreeSet<TargetId>,
}

impl Change {
    fn new(alive: impl IntoIterator<Item = u8>, wanted: impl IntoIterator<Item = u8>) -> Self {
        Self { wanted: set(wanted), alive: set(alive), ..Self::default() }
    }

    fn diff(&self, health: &Health) -> TargetDiff {
        let wanted: BTreeMap<_, _> = self.wanted.iter().map(|target| (target.clone(), ())).collect();
        let mut diff = TargetDiff::new(&wanted, &health.targets);
        diff.include(TargetDiff { add: self.again.clone(), ..TargetDiff::default() });
        let leftovers = diff.remove.intersection(&self.alive).map(|target| (target.clone(), self.leftover.clone()));
        diff.hold(&leftovers.collect(), &wanted, &self.refused, health);
        diff
    }

    fn held(&self, states: &[(u8, TargetState)]) -> BTreeSet<TargetId> {
        self.diff(&health(states.iter().copied())).held
    }
}

#[test]
fn old_targets_stay_until_the_new_ones_are_healthy() {
    let swap = |new: &[(u8, TargetState)]| {
        let old = [(1, Healthy), (2, Healthy), (3, Unhealthy)];
        Change::new([1, 3], [8, 9]).diff(&health(old.iter().chain(new).copied()))
    };
    assert_eq!(swap(&[]), TargetDiff { add: set([8, 9]), remove: set([2, 3]), held: set([1]), ..Default::default() });
    assert_eq!(swap(&[(8, Healthy), (9, Initial)]).held, set([1]));
    assert_eq!(swap(&[(8, Unhealthy), (9, Unhealthy)]).held, set([1]));
    assert_eq!(swap(&[(8, Unused), (9, Unused)]).held, set([1]));
    assert_eq!(swap(&[(8, Healthy), (9, Unhealthy)]).remove, set([1, 2, 3]));
}

#[test]
fn without_successors_only_the_targets_that_serve_stay() {
    assert_eq!(Change::new([1, 2], []).held(&[(1, Healthy), (2, Unhealthy), (3, Healthy)]), set([1]));
    assert_eq!(Change::new([1], []).held(&[(1, Unused)]), set([]));
    assert_eq!(Change::new([], []).held(&[(1, Healthy)]), set([]));
}

#[test]
fn targets_of_a_group_that_fails_open_stay_until_the_first_verdict_on_the_new_ones() {
    for failing in [Unhealthy, UnhealthyDraining, Unavailable] {
        let change = Change::new([1], [8]);
        assert_eq!(change.held(&[(1, failing), (8, Initial)]), set([1]));
        assert_eq!(change.held(&[(1, failing), (8, failing)]), set([]));
        assert_eq!(Change::new([1], []).held(&[(1, failing)]), set([1]));
    }
}

#[test]
fn a_stale_verdict_on_a_target_that_comes_back_is_not_believed() {
    let mut stale = health([(1, Healthy), (8, Healthy)]);
    assert_eq!(Change { again: set([8]), ..Change::new([1], [8]) }.diff(&stale).held, set([1]));
    stale.doubt(&target(8));
    assert_eq!(Change::new([1], [8]).diff(&stale).held, set([1]));
}

#[test]
fn a_target_that_aws_refuses_is_not_waited_for() {
    let change = Change { refused: set([9]), ..Change::new([1], [8, 9]) };
    assert_eq!(change.held(&[(1, Healthy), (8, Healthy)]), set([]));
}

#[test]
fn foreign_targets_stay_in_any_state_while_nothing_is_wanted() {
    let leftover = Leftover { foreign: true, ..Leftover::default() };
    let held = |wanted: &[u8]| {
        Change { leftover: leftover.clone(), ..Change::new([1, 2], wanted.to_vec()) }.held(&[(1, Unused), (2, Healthy)])
    };
    assert_eq!(held(&[]), set([1, 2]));
    assert_eq!(held(&[8]), set([2]));
}

#[test]
fn a_full_group_gives_up_half_of_its_old_targets_but_never_the_last() {
    let after = |states: &[(u8, TargetState)]| {
        let health = health(states.iter().copied());
        let mut diff = Change::new(1..=4, [8]).diff(&health);
        diff.make_room(&health);
        diff.held
    };
    assert_eq!(after(&[(1, Healthy), (2, Healthy), (3, Healthy), (4, Healthy)]), set([3, 4]));
    assert_eq!(after(&[(1, Draining), (3, Healthy), (4, Healthy)]), set([3, 4]));
    assert_eq!(after(&[(4, Healthy)]), set([4]));
}

#[test]
fn a_draining_target_is_registered_again_and_counts_towards_the_cap() {
    let health = health([(1, Draining), (2, Draining), (3, UnhealthyDraining)]);
    let mut diff = Change::new([], [1, 3, 4, 5]).diff(&health);
    assert_eq!((&diff.add, &diff.remove), (&set([1, 4, 5]), &set([])));
    diff.cap(4, &health);
    assert_eq!((diff.add, diff.left_out), (set([1]), set([4, 5])));
}

proptest! {
    #[test]
    fn a_diff_ends_at_the_wanted_set_and_never_removes_the_last_target_that_serves(
        wanted in prop::collection::btree_set(0..8u8, 0..6),
        alive in prop::collection::btree_set(0..8u8, 0..6),
        states in prop::collection::btree_map(0..8u8, prop::sample::select(TargetState::ALL), 0..8),
    ) {
        let change = Change::new(alive, wanted);
        let health = health(states);
        let diff = change.diff(&health);
        let kept: BTreeSet<_> = health.targets.keys().filter(|target| !diff.remove.contains(target)).cloned().collect();
        prop_assert_eq!(&kept | &diff.add, &change.wanted | &diff.held);
        prop_assert!(diff.held.is_subset(&change.alive));
        for serving in [&[Healthy][..], &[Healthy, Unhealthy, UnhealthyDraining, Unavailable]] {
            let serves = |target: &TargetId| health.targets.get(target).is_some_and(|one| serving.contains(&one.state));
            prop_assert!(kept.iter().any(serves) || !change.alive.iter().any(serves));
        }
    }
}
