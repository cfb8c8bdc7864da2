//! When a stack is read from AWS again. Reads lag behind writes, so one that comes too soon loses what was just made.

use std::time::{Duration, Instant};

use lbc_core::plan::{Outcome, Staleness};

/// How far AWS's reads are expected to lag behind its writes.
pub const READ_LAG: Duration = Duration::from_secs(10);

#[derive(Default)]
pub(super) struct ReadSchedule {
    /// `None` until the stack has been read at all.
    staleness: Option<Staleness>,
    /// The last run has shown the view to be wrong, where a refusal only suggests it.
    is_disproved: bool,
    /// The end of the last run that wrote, or may have.
    written: Option<Instant>,
    /// When to repeat a read that may have missed a write, and how much of it.
    repeat: Option<(Instant, Staleness)>,
    /// When a sweep is due that was put off.
    sweep: Option<Instant>,
    /// When a user asked for that sweep, who will not be content with an older index.
    refresh: Option<Instant>,
    /// The stack was read directly, and no index has shown yet whether it has more.
    is_unconfirmed: bool,
}

/// What to read before a run.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct DueRead {
    pub staleness: Staleness,
    pub is_sweep: bool,
    /// An index of the account from before this will not do.
    pub since: Option<Instant>,
}

impl ReadSchedule {
    /// For a stack that may have been written to just now, with unknown results.
    pub fn after_unknown_writes(now: Instant) -> Self {
        Self { written: Some(now), ..Self::default() }
    }

    pub fn has_read(&self) -> bool {
        self.staleness.is_some()
    }

    /// Whether this process has neither read the stack nor written to it.
    pub fn is_untouched(&self) -> bool {
        self.staleness.is_none() && self.written.is_none()
    }

    pub fn is_unconfirmed(&self) -> bool {
        self.is_unconfirmed
    }

    pub fn record_direct_read(&mut self, now: Instant) {
        self.staleness = Some(Staleness::None);
        self.is_unconfirmed = true;
        self.put_off_confirmation(now);
    }

    /// By then, reads show what the next run writes.
    pub fn put_off_confirmation(&mut self, now: Instant) {
        self.repeat_at(now + READ_LAG, Staleness::Existence);
    }

    /// The stack has gained or lost a load balancer by no write of its own.
    pub fn ask_for_everything(&mut self) {
        self.staleness = None;
    }

    pub fn ask_for_sweep(&mut self, now: Instant) {
        self.sweep = Some(now);
    }

    pub fn ask_for_refresh(&mut self, now: Instant) {
        self.ask_for_sweep(now);
        self.refresh = Some(now);
    }

    pub fn awaits_refresh(&self) -> bool {
        self.refresh.is_some()
    }

    /// `lag_left` is how much longer reads may miss the last change in AWS.
    pub fn due(&mut self, now: Instant, lag_left: Option<Duration>) -> DueRead {
        if let Some(written) = self.written {
            self.sweep = self.sweep.map(|at| at.max(written + READ_LAG));
        }
        let is_sweep = self.sweep.is_some_and(|at| at <= now);
        let staleness = match self.staleness {
            _ if is_sweep => Staleness::Existence,
            None => Staleness::Existence,
            // The replies to our own writes say more than a read could. If the refusal recurs, the read follows.
            Some(_) if lag_left.is_some() && !self.is_disproved => Staleness::None,
            Some(staleness) => staleness,
        };
        let since = self.written.max(self.refresh.filter(|_| is_sweep));
        match self.repeat.filter(|(at, _)| *at <= now) {
            Some((at, missed)) => DueRead { staleness: staleness.max(missed), is_sweep, since: since.max(Some(at)) },
            None => DueRead { staleness, is_sweep, since },
        }
    }

    /// Whether a read is due that shows what an earlier one may have missed, tags included.
    pub fn catches_up(&self, now: Instant, lag_left: Option<Duration>) -> bool {
        lag_left.is_none() && self.repeat.is_some_and(|(at, _)| at <= now)
    }

    /// `started` is the time for which `read` was due.
    pub fn record_read(&mut self, read: DueRead, started: Instant, now: Instant, lag_left: Option<Duration>) {
        self.staleness = Some(Staleness::None);
        self.is_unconfirmed &= read.staleness < Staleness::Existence;
        self.sweep.take_if(|_| read.is_sweep);
        self.refresh.take_if(|_| read.is_sweep);
        self.repeat.take_if(|(at, _)| *at <= started);
        if let Some(left) = lag_left.filter(|_| read.staleness > Staleness::None) {
            self.repeat_at(now + left, read.staleness);
        }
    }

    pub fn record_run(&mut self, outcome: &Outcome, has_written: bool, now: Instant) {
        self.staleness = Some(outcome.staleness);
        self.is_disproved = outcome.view_is_wrong || outcome.uncertain;
        if has_written || outcome.staleness > Staleness::None {
            self.written = Some(now);
        }
        if outcome.uncertain {
            self.expect_unseen_writes(now, outcome.staleness.max(Staleness::Resources));
        }
    }

    /// What a write without an answer has made may show only in a later read.
    pub fn expect_unseen_writes(&mut self, now: Instant, staleness: Staleness) {
        self.repeat_at(now + READ_LAG, staleness);
    }

    fn repeat_at(&mut self, at: Instant, staleness: Staleness) {
        let (earlier, missed) = self.repeat.unwrap_or((at, staleness));
        self.repeat = Some((at.max(earlier), staleness.max(missed)));
    }

    /// How soon a read is due, even if nothing changes.
    pub fn due_in(&self, now: Instant, lag_left: Option<Duration>) -> Option<Duration> {
        let planned = [self.repeat.map(|(at, _)| at), self.sweep].into_iter().flatten();
        let put_off = lag_left.filter(|_| self.staleness > Some(Staleness::None));
        planned.map(|at| at.saturating_duration_since(now)).chain(put_off).min()
    }

    /// Whether AWS may hold more of the stack than is known.
    pub fn may_lack_something(&self) -> bool {
        self.repeat.is_some()
    }

    /// Whether the view is trusted, with no read to come.
    pub fn is_settled(&self) -> bool {
        self.staleness == Some(Staleness::None) && self.repeat.is_none() && self.sweep.is_none()
    }

    /// Whether it says anything that an index which was begun at this time does not.
    pub fn knows_more_than(&self, index_started: Instant) -> bool {
        self.staleness.is_some() || self.written >= Some(index_started)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const LAGGING: Option<Duration> = Some(Duration::from_secs(4));

    fn after(outcome: Outcome, now: Instant) -> ReadSchedule {
        let mut schedule = ReadSchedule::default();
        schedule.record_run(&outcome, true, now);
        schedule
    }

    fn refused() -> Outcome {
        Outcome { staleness: Staleness::Existence, ..Outcome::default() }
    }

    #[test]
    fn a_refusal_is_looked_into_only_when_reads_have_caught_up() {
        let now = Instant::now();
        let mut schedule = after(refused(), now);
        assert_eq!(schedule.due(now, LAGGING).staleness, Staleness::None);
        assert_eq!(schedule.due_in(now, LAGGING), LAGGING);
        assert_eq!(schedule.due(now, None).staleness, Staleness::Existence);
    }

    #[test]
    fn a_view_that_is_known_to_be_wrong_is_read_at_once_and_again_after_the_lag() {
        let now = Instant::now();
        let mut schedule = after(Outcome { view_is_wrong: true, ..refused() }, now);
        let read = schedule.due(now, LAGGING);
        assert_eq!(read.staleness, Staleness::Existence);
        schedule.record_read(read, now, now, LAGGING);
        assert!(schedule.may_lack_something());

        let later = now + READ_LAG;
        let read = schedule.due(later, None);
        assert_eq!(read.staleness, Staleness::Existence);
        schedule.record_read(read, later, later, None);
        assert!(schedule.is_settled());
    }

    #[test]
    fn a_direct_read_may_lack_something_until_an_index_confirms_it() {
        let now = Instant::now();
        let mut schedule = ReadSchedule::default();
        schedule.record_direct_read(now);
        for (at, staleness, lacks) in [(now, Staleness::None, true), (now + READ_LAG, Staleness::Existence, false)] {
            let read = schedule.due(at, None);
            assert_eq!(read.staleness, staleness);
            schedule.record_read(read, at, at, None);
            assert_eq!((schedule.may_lack_something(), schedule.is_unconfirmed()), (lacks, lacks));
        }
    }

    #[test]
    fn a_sweep_just_after_a_write_is_put_off_and_not_dropped() {
        let now = Instant::now();
        let mut schedule = after(Outcome::default(), now);
        schedule.ask_for_sweep(now);
        let read = schedule.due(now, LAGGING);
        assert!(!read.is_sweep);
        schedule.record_read(read, now, now, LAGGING);
        assert_eq!(schedule.due_in(now, LAGGING), Some(READ_LAG));
        assert!(schedule.due(now + READ_LAG, None).is_sweep);
    }
}
