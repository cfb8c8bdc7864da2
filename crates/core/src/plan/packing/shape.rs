//! Which conditions one rule can stand for.

use lbc_aws_types::Condition;

use crate::limits;
use crate::model::matching::{hosts, paths};
use crate::plan::canonical::canonical_conditions;

/// The one condition in which the parts of a rule differ. A rule takes every combination of its conditions' values,
/// so with two it would take requests that no part asks for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Axis {
    Host,
    Path,
}

impl Axis {
    pub const ALL: [Self; 2] = [Self::Host, Self::Path];

    pub fn values(self, conditions: &[Condition]) -> &[String] {
        match self {
            Self::Host => &hosts(conditions).values,
            Self::Path => &paths(conditions).values,
        }
    }

    /// The same conditions with other values on this axis.
    pub fn with(self, conditions: &[Condition], values: &[String]) -> Vec<Condition> {
        let mut conditions = conditions.to_vec();
        for condition in &mut conditions {
            if let (Self::Host, Condition::Host(patterns)) | (Self::Path, Condition::Path(patterns)) = (self, condition)
            {
                patterns.values = values.to_vec();
            }
        }
        conditions
    }

    /// What parts that differ on this axis have in common. `None` without plain values on it.
    pub fn rest(self, conditions: &[Condition]) -> Option<Vec<Condition>> {
        (!self.values(conditions).is_empty()).then(|| canonical_conditions(&self.with(conditions, &[])))
    }
}

/// The conditions that take just the requests of all these parts, if there are any.
pub(super) fn join(parts: &[&[Condition]]) -> Option<Vec<Condition>> {
    let (first, others) = parts.split_first()?;
    if others.is_empty() {
        return Some(first.to_vec());
    }
    let is_common = |axis: &Axis| {
        let rest = axis.rest(first);
        rest.is_some() && others.iter().all(|other| axis.rest(other) == rest)
    };
    let axis = Axis::ALL.into_iter().find(is_common)?;
    let mut values: Vec<String> = parts.iter().flat_map(|part| axis.values(part)).cloned().collect();
    values.sort();
    values.dedup();
    Some(axis.with(first, &values))
}

/// The same, if AWS takes them in one rule.
pub(super) fn join_within_limits(parts: &[&[Condition]]) -> Option<Vec<Condition>> {
    join(parts).filter(|joined| parts.len() == 1 || limits::fits_one_rule(joined))
}
