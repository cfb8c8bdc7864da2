//! The answers of an Ingress's route whose backend does not exist. Their words are upstream's.

use lbc_aws_types::{Action, Actions};

const NO_SERVICE: &str = "Backend service does not exist";
const NO_ACTION: &str = "Backend action does not exist";

pub fn no_service<G>() -> Action<G> {
    Action::plain_text(503, Some(NO_SERVICE))
}

pub fn no_action<G>() -> Action<G> {
    Action::plain_text(503, Some(NO_ACTION))
}

pub fn is_the_answer_of<G>(actions: &Actions<G>) -> bool {
    matches!(&actions.answer, Action::Fixed(fixed) if matches!(fixed.body.as_deref(), Some(NO_SERVICE | NO_ACTION)))
}
