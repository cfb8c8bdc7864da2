//! Only rules that share requests have to keep their order.

use std::cmp::Reverse;
use std::collections::{BTreeSet, BinaryHeap, HashMap};

use lbc_aws_types::Condition;

use crate::model::matching::{hosts, overlaps};
use crate::plan::listener::handover::never_match;

pub(super) fn share_requests(one: &[Condition], other: &[Condition]) -> bool {
    overlaps(one, other) && !never_match(one) && !never_match(other)
}

/// For each rule, the later ones that share requests with it.
pub(super) fn successors(rules: &[&[Condition]]) -> Vec<Vec<usize>> {
    let mut successors = vec![Vec::new(); rules.len()];
    // Most rules name their hosts in full, and need no comparison with those of other hosts.
    let mut by_host = HashMap::<String, Vec<usize>>::new();
    let mut wide = Vec::new();
    for (later, conditions) in rules.iter().enumerate() {
        let names = &hosts(conditions).values;
        let mut earlier = BTreeSet::new();
        if names.is_empty() || names.iter().any(|name| name.contains(['*', '?'])) {
            wide.push(later);
            (0..later)
                .filter(|one| share_requests(rules[*one], conditions))
                .for_each(|one| successors[one].push(later));
            continue;
        }
        for name in names {
            let of_the_host = by_host.entry(name.to_ascii_lowercase()).or_default();
            earlier.extend(of_the_host.iter().copied().filter(|one| *one != later));
            of_the_host.push(later);
        }
        for one in earlier.iter().chain(&wide).filter(|one| share_requests(rules[**one], conditions)) {
            successors[*one].push(later);
        }
    }
    successors
}

/// Where something would like to be in an order.
#[derive(Clone, Copy)]
pub(super) enum Preference {
    At(usize),
    /// There, or as much earlier as its successors need.
    NoLaterThan(usize),
}

/// An order in which each comes before its successors, and otherwise as it prefers. `successors` has no cycle.
pub(super) fn sort(preferences: &[Preference], successors: &[Vec<usize>]) -> Vec<usize> {
    let rank = |(Preference::At(rank) | Preference::NoLaterThan(rank)): &Preference| *rank;
    let mut ranks: Vec<usize> = preferences.iter().map(rank).collect();
    for one in by_rank(&ranks, successors).into_iter().rev() {
        if let Preference::NoLaterThan(latest) = preferences[one] {
            ranks[one] = successors[one].iter().map(|successor| ranks[*successor]).fold(latest, usize::min);
        }
    }
    by_rank(&ranks, successors)
}

fn by_rank(ranks: &[usize], successors: &[Vec<usize>]) -> Vec<usize> {
    let mut awaited = vec![0_usize; ranks.len()];
    successors.iter().flatten().for_each(|successor| awaited[*successor] += 1);
    let entry = |one: usize| Reverse((ranks[one], one));
    let mut ready: BinaryHeap<_> = (0..ranks.len()).filter(|one| awaited[*one] == 0).map(entry).collect();
    let mut order = Vec::new();
    while let Some(Reverse((_, next))) = ready.pop() {
        order.push(next);
        for successor in &successors[next] {
            awaited[*successor] -= 1;
            ready.extend((awaited[*successor] == 0).then(|| entry(*successor)));
        }
    }
    order
}
