//! Folds repeated events into one, and limits how many an object gets.

use std::collections::HashMap;
use std::hash::{BuildHasher, RandomState};
use std::time::{Duration, Instant};

use lbc_core::diagnostic::ObjectRef;

/// An object gets this many writes at once, and then one per interval.
const BURST: u32 = 25;
const INTERVAL: Duration = Duration::from_secs(30);
/// Repeats stop at this share of the burst, which keeps room for news.
const BURST_OF_REPEATS: u32 = 10;
/// As long as the API server keeps an event.
pub const EVENT_LIFETIME: Duration = Duration::from_secs(3600);

#[derive(Clone, Hash)]
pub struct PendingEvent {
    pub object: ObjectRef,
    pub severity: &'static str,
    pub reason: String,
    pub message: String,
}

impl PendingEvent {
    pub fn is_warning(&self) -> bool {
        self.severity == "Warning"
    }
}

/// All occurrences of one event.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct EventSeries {
    /// Differs between processes.
    pub id: u64,
    pub count: u32,
    /// Whether it was written before.
    pub exists: bool,
}

#[derive(Default)]
pub struct Correlator {
    hasher: RandomState,
    counts: HashMap<u64, (u32, Instant)>,
    /// By object: when its allowance is whole again.
    refilled_at: HashMap<u64, Instant>,
}

impl Correlator {
    /// Counts an occurrence, and says what to write, if anything.
    pub fn admit(&mut self, pending: &PendingEvent, now: Instant) -> Option<EventSeries> {
        if self.counts.len() == self.counts.capacity() {
            self.counts.retain(|_, (_, last)| now < *last + EVENT_LIFETIME);
            self.refilled_at.retain(|_, until| now < *until);
        }
        let id = self.hasher.hash_one(pending);
        let before = self.counts.get(&id).map(|&(count, _)| count);
        let refilled_at = self.refilled_at.entry(self.hasher.hash_one(&pending.object)).or_insert(now);
        let burst = if before.is_some() { BURST_OF_REPEATS } else { BURST };
        let allowed = *refilled_at < now + INTERVAL * burst;
        if allowed {
            *refilled_at = now.max(*refilled_at) + INTERVAL;
        }
        let count = before.unwrap_or(0).saturating_add(1);
        if allowed || before.is_some() {
            self.counts.insert(id, (count, now));
        }
        allowed.then_some(EventSeries { id, count, exists: before.is_some() })
    }

    /// Counts an occurrence that is written whatever the limit.
    pub fn force(&mut self, pending: &PendingEvent, now: Instant) -> EventSeries {
        let id = self.hasher.hash_one(pending);
        let before = self.counts.get(&id).map(|&(count, _)| count);
        let count = before.unwrap_or(0).saturating_add(1);
        self.counts.insert(id, (count, now));
        EventSeries { id, count, exists: before.is_some() }
    }
}

#[cfg(test)]
mod tests {
    use lbc_core::diagnostic::Kind;

    use super::*;

    fn pending(name: &str, message: &str) -> PendingEvent {
        let object = ObjectRef { kind: Kind::Ingress, namespace: "shop".into(), name: name.into(), uid: "1".into() };
        PendingEvent { object, severity: "Warning", reason: "FailedBuildModel".into(), message: message.into() }
    }

    #[test]
    fn a_flood_of_repeats_is_counted_and_hides_no_news() {
        let mut correlator = Correlator::default();
        let now = Instant::now();
        let written: Vec<_> = (0..100).filter_map(|_| correlator.admit(&pending("web", "old"), now)).collect();
        assert_eq!(written.len(), BURST_OF_REPEATS as usize);
        assert_eq!(written[1], EventSeries { id: written[0].id, count: 2, exists: true });
        let news = correlator.admit(&pending("web", "new"), now).unwrap();
        assert!(news.id != written[0].id && news.count == 1 && !news.exists);
        assert_eq!(correlator.admit(&pending("web", "old"), now + INTERVAL * 2).unwrap().count, 101);
    }

    #[test]
    fn one_objects_flood_costs_the_others_nothing() {
        let mut correlator = Correlator::default();
        let now = Instant::now();
        let written = (0..100).filter_map(|n| correlator.admit(&pending("noisy", &n.to_string()), now)).count();
        assert_eq!(written, BURST as usize);
        assert!(correlator.admit(&pending("quiet", "0"), now).is_some());
    }
}
