//! Rules and listeners that somebody else has added to the stack's load balancer. They stay until the next edit.

use crate::diagnostic::Code;
use crate::model::StackId;
use crate::plan::Read;
use crate::plan::draft::Draft;
use crate::plan::round::Round;

/// Whether a rule or listener that no member is on record for was added by somebody else. `None` until that is known.
pub(crate) fn is_foreign(round: &Round<'_>, draft: &mut Draft<'_>, arn: &String) -> Option<bool> {
    if draft.memory.owners(arn).is_some() || draft.memory.came_with(arn) {
        return Some(false);
    }
    if !round.plan_settings.tag_listeners_and_rules {
        return Some(true);
    }
    let tags = draft.known(round.observed.tags.get(arn), || Read::Tags(vec![arn.clone()]))?;
    Some(StackId::from_tags(tags, &round.plan_settings.cluster).as_ref() != Some(&round.stack.id))
}

/// Whether what somebody else has added stays. If so, they are told.
pub(crate) fn spares_addition(
    round: &Round<'_>,
    draft: &mut Draft<'_>,
    arn: &String,
    addition: impl FnOnce() -> String,
) -> bool {
    if round.run_kind.edited {
        return false;
    }
    let foreign = is_foreign(round, draft, arn);
    if foreign == Some(true) {
        let message = format!("someone else added {}", addition());
        draft.note(Code::ForeignAddition, &[], message, "add it to a manifest, or the next edit deletes it");
    }
    foreign != Some(false)
}

pub(crate) fn tell_of_removal(round: &Round<'_>, draft: &mut Draft<'_>, arn: &String, subject: &str) {
    if round.run_kind.remembers && round.run_kind.edited && is_foreign(round, draft, arn) == Some(true) {
        draft.note(Code::ForeignRemoved, &[], format!("{subject} is in no manifest, and is deleted"), "add it to one");
    }
}
