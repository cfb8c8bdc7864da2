//! Which stack may change the nodes' rules for NLBs without security groups, and which wait for that.

use std::collections::VecDeque;
use std::sync::Mutex;

use lbc_core::model::StackId;

use super::queues::StackQueues;
use crate::runtime::lock;

#[derive(Default)]
pub struct NodeRuleTurns(Mutex<Line>);

#[derive(Default)]
struct Line {
    holder: Option<StackId>,
    waiting: VecDeque<StackId>,
}

/// Lasts for one pass of a stack, whether or not that claims the rules.
pub struct NodeRuleTurn<'a> {
    pub turns: &'a NodeRuleTurns,
    pub id: &'a StackId,
    pub queues: &'a StackQueues,
}

impl NodeRuleTurn<'_> {
    /// If another stack has the rules, this one is queued again when they are free.
    pub fn claim(&self) -> bool {
        let mut line = lock(&self.turns.0);
        let has_them = line.holder.get_or_insert_with(|| self.id.clone()) == self.id;
        if !has_them && !line.waiting.contains(self.id) {
            line.waiting.push_back(self.id.clone());
        }
        has_them
    }
}

/// The end of any pass wakes the next stack, since the one that was woken last may no longer need the rules.
impl Drop for NodeRuleTurn<'_> {
    fn drop(&mut self) {
        let mut line = lock(&self.turns.0);
        line.holder.take_if(|holder| holder == self.id);
        if line.holder.is_none()
            && let Some(next) = line.waiting.pop_front()
        {
            self.queues.add(next);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn waiting_stacks_are_woken_one_by_one_even_if_one_no_longer_claims() {
        let (turns, queues) = (NodeRuleTurns::default(), StackQueues::new());
        let [first, second, third] = ["a", "b", "c"].map(StackId::of_group);
        let pass = |id| NodeRuleTurn { turns: &turns, id, queues: &queues };
        let woken = || [&second, &third].map(|id| queues.knows(id));

        let holder = pass(&first);
        assert!(holder.claim());
        assert!(!pass(&second).claim());
        assert!(!pass(&third).claim());
        assert_eq!(woken(), [false, false]);
        drop(holder);
        assert_eq!(woken(), [true, false]);
        drop(pass(&second));
        assert_eq!(woken(), [true, true]);
        assert!(pass(&third).claim());
    }
}
