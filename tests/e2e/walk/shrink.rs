//! Making a failing walk as short and as plain as it can be.

use super::run::Failure;
use super::steps::{Step, Then};

/// Keeps each simplification with which `attempt` still fails, until none is left or the attempts are used up.
pub fn shrink(
    mut steps: Vec<Step>,
    mut failure: Failure,
    mut attempts: usize,
    mut attempt: impl FnMut(&[Step]) -> Option<Failure>,
) -> (Vec<Step>, Failure) {
    let mut passing: Vec<Vec<Step>> = Vec::new();
    loop {
        // Before the first step comes the clean run, which depends on them all.
        if failure.steps_taken > 0 {
            steps.truncate(failure.steps_taken);
        }
        let untried = simplifications(&steps).into_iter().find(|candidate| !passing.contains(candidate));
        let Some(candidate) = untried.filter(|_| attempts > 0) else { return (steps, failure) };
        attempts -= 1;
        match attempt(&candidate) {
            Some(found) => {
                steps = candidate;
                failure = found;
            }
            None => passing.push(candidate),
        }
    }
}

/// The boldest come first.
fn simplifications(steps: &[Step]) -> Vec<Vec<Step>> {
    let calm = |step: &Step| Step {
        then: Then::Settle,
        lost_reply: None,
        lagging_reads: false,
        meddling: None,
        ..step.clone()
    };
    let with = |index: usize, step: Step| [&steps[..index], &[step], &steps[index + 1..]].concat();
    let mut all: Vec<Vec<Step>> = vec![steps.iter().map(calm).collect()];
    all.extend(steps.iter().map(|gone| steps.iter().filter(|step| step.object != gone.object).cloned().collect()));
    for length in [4, 2, 1] {
        let starts = (0..steps.len().saturating_sub(length - 1)).step_by(length);
        all.extend(starts.map(|start| [&steps[..start], &steps[start + length..]].concat()));
    }
    for (index, step) in steps.iter().enumerate() {
        all.push(with(index, calm(step)));
        for gone in (0..step.edits.len()).filter(|_| step.edits.len() > 1) {
            let edits = [&step.edits[..gone], &step.edits[gone + 1..]].concat();
            all.push(with(index, Step { edits, ..step.clone() }));
        }
    }
    all.retain(|candidate| !candidate.is_empty() && candidate != steps);
    all
}
