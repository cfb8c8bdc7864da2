//! Several members' rules in one rule of AWS's, for `aws-lbc/pack`.
//!
//! The stack always has one rule for each path of each member, and the planner is shown the live rules in the same
//! form: [`unpack`] takes each merged rule apart into its *parts*. So holding, handing over and moving know nothing of
//! packing. Only when a listener's wanted rules are final does `layout` put them into as few rules as it can without
//! moving what is live, and `schedule` find writes that lead there safely.

mod cost;
mod layout;
mod order;
mod parts;
mod schedule;
mod shape;
mod steps;
mod unpacking;

pub(crate) use cost::{RulePlace, places_of};
pub(crate) use parts::{Arrivals, RulePart, RuleRecord, is_part, whole_arn};
pub(crate) use steps::{plan, remove_parts};
pub(crate) use unpacking::{unpack, unpack_recorded};

use super::{Memory, ObservedListener};
use crate::model::{Listener, Stack};

/// Whether any of a listener's rules is packed, or is to be. `live` is unpacked.
pub(crate) fn applies(
    stack: &Stack,
    memory: &Memory,
    wanted: Option<&Listener>,
    live: Option<&ObservedListener>,
) -> bool {
    let mut wanted = wanted.iter().flat_map(|listener| &listener.rules);
    let mut live = live.iter().flat_map(|listener| &listener.rules);
    wanted.any(|rule| stack.packing.contains(&rule.owner))
        || live.any(|rule| is_part(&rule.arn) || !memory.parts(&rule.arn).is_empty())
}
