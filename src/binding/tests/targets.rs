use std::collections::{BTreeMap, BTreeSet};

use lbc_aws::TargetState::{self, *};
use lbc_aws::{TargetHealth, Word};
use proptest::prelude::*;

use super::*;

fn health(states: impl IntoIterator<Item = (u8, TargetState)>) -> Health {
    let entry = |(n, state)| TargetHealth { target: target(n).in_zone(None), state, reason: None, description: None };
    Health::new(states.into_iter().map(entry).collect())
}

fn set(numbers: impl IntoIterator<Item = u8>) -> BTreeSet<TargetId> {
    numbers.into_iter().map(target).collect()
}

fn diff(wanted: &BTreeSet<TargetId>, serving: &BTreeSet<TargetId>, health: &Health) -> TargetDiff {
    let wanted: BTreeMap<_, _> = wanted.iter().map(|target| (target.clone(), ())).collect();
    let mut diff = TargetDiff::new(&wanted, &health.targets);
    diff.hold(serving, &wanted, health);
    diff
}

#[test]
fn old_targets_stay_until_the_new_ones_are_healthy() {
    let swap = |new: &[(u8, TargetState)]| {
        let old = [(1, Healthy), (2, Healthy), (3, Unhealthy)];
        diff(&set([8, 9]), &set([1, 3]), &health(old.iter().chain(new).copied()))
    };
    assert_eq!(swap(&[]), TargetDiff { add: set([8, 9]), remove: set([2, 3]), held: set([1]), ..Default::default() });
    assert_eq!(swap(&[(8, Healthy), (9, Initial)]).held, set([1]));
    assert_eq!(swap(&[(8, Unhealthy), (9, Unhealthy)]).held, set([1]));
    assert_eq!(swap(&[(8, Healthy), (9, Unhealthy)]).remove, set([1, 2, 3]));
}

#[test]
fn a_draining_target_is_registered_again_and_counts_towards_the_cap() {
    let health = health([(1, Draining), (2, Draining), (3, Healthy)]);
    let mut diff = diff(&set([1, 3, 4, 5]), &set([]), &health);
    assert_eq!((&diff.add, &diff.remove), (&set([1, 4, 5]), &set([])));
    diff.cap(4, &health);
    assert_eq!((diff.add, diff.left_out), (set([1]), set([4, 5])));
}

proptest! {
    #[test]
    fn a_diff_ends_at_the_wanted_set_and_never_removes_the_last_target_that_serves(
        wanted in prop::collection::btree_set(0..8u8, 0..6),
        serving in prop::collection::btree_set(0..8u8, 0..6),
        states in prop::collection::btree_map(0..8u8, prop::sample::select(TargetState::ALL), 0..8),
    ) {
        let (wanted, serving, health) = (set(wanted), set(serving), health(states));
        let diff = diff(&wanted, &serving, &health);
        let kept: BTreeSet<_> = health.targets.keys().filter(|target| !diff.remove.contains(target)).cloned().collect();
        prop_assert_eq!(&kept | &diff.add, &wanted | &diff.held);
        prop_assert!(diff.held.is_subset(&serving));
        let healthy = |target: &TargetId| health.targets.get(target).is_some_and(|entry| entry.state == Healthy);
        prop_assert!(kept.iter().any(healthy) || !serving.iter().any(healthy));
    }
}
