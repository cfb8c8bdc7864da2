//! A throttled run can take minutes. Meanwhile somebody may put back a route that it has yet to remove.

use std::time::Duration;

use super::Run;
use crate::diagnostic::Code;
use crate::plan::state::memory::elapsed;
use crate::plan::{Step, Write};

/// An edit during a shorter run might as well have come just after it.
const LONG_RUN: Duration = Duration::from_secs(2);

impl Run<'_> {
    /// Whether the manifests are worth another look before this step.
    pub fn may_yield_before(&self, step: &Step) -> bool {
        let removes_routes = matches!(
            step.write,
            Write::DeleteRule { .. } | Write::DeleteListener { .. } | Write::DeleteBalancer { .. }
        );
        removes_routes && !self.follows_a_yield && elapsed(self.began, self.now) >= LONG_RUN && !self.must_finish()
    }

    /// The next run may hold the member, and would then neither take back a half-made change nor close a gap.
    fn must_finish(&self) -> bool {
        self.failures.rollback.has_begun() || self.outcome.diagnostics.iter().any(|one| one.code == Code::ShortGap)
    }

    /// Leaves the rest to a run for the newer manifests. That one does not yield, so that no stream of edits keeps a
    /// deleted route in service.
    pub fn yield_to_newer_edit(&mut self) {
        self.state.progress.has_yielded = true;
        self.look_again_in(Duration::ZERO);
        self.ends_quietly = true;
        self.interrupt();
    }
}
