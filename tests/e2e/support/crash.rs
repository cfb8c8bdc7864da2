//! A crash at a chosen call.

use std::time::Duration;

use super::cloud::Verdict;
use super::*;

impl Env {
    /// Kills the controller when `cause` has led to this operation, before the reply, and starts it again.
    #[track_caller]
    pub fn crash_after(&self, operation: &'static str, cause: impl FnOnce()) {
        let before = self.successes(operation);
        let hook = self.cloud.after_call(move |_, call| match call.operation == operation {
            true => Verdict::Delay(Duration::from_secs(3600)),
            false => Verdict::Proceed,
        });
        cause();
        self.wait(operation, || self.successes(operation) > before);
        self.stop_controller();
        self.cloud.remove_hook(hook);
        self.restart_controller();
    }

    /// How many logged calls of this operation AWS has carried out.
    pub fn successes(&self, operation: &str) -> usize {
        self.cloud.calls().iter().filter(|call| call.operation == operation && call.error.is_none()).count()
    }
}
