//! Keeps an object's present state its last event. It is written again after any other event, and the limit on an
//! object's events does not apply to it.

use std::collections::{BTreeSet, HashMap};
use std::hash::{BuildHasher, RandomState};
use std::time::{Duration, Instant};

use lbc_core::diagnostic::ObjectRef;

use super::correlator::{EVENT_LIFETIME, PendingEvent};

/// Events are ordered by timestamps in whole seconds, so one that is to come last has to be this much later.
const TICK: Duration = Duration::from_secs(1);
/// Events expire, so a warning that still holds is written again.
const REPEAT_WARNINGS: Duration = Duration::from_secs(30 * 60);

#[derive(Default)]
pub struct ClosingEvents {
    hasher: RandomState,
    /// By the hash of the object.
    objects: HashMap<u64, ObjectEvents>,
    timers: BTreeSet<(Instant, u64)>,
}

#[derive(Default)]
struct ObjectEvents {
    state: Option<Box<PendingEvent>>,
    last: Option<LastEvent>,
    timer: Option<Instant>,
}

#[derive(Clone, Copy)]
struct LastEvent {
    hash: u64,
    at: Instant,
    /// Another event may have the same timestamp.
    is_tied: bool,
}

impl ClosingEvents {
    /// `None` leaves the object's events as they come.
    pub fn set_state(&mut self, object: &ObjectRef, state: Option<PendingEvent>, now: Instant) {
        let key = self.hasher.hash_one(object);
        self.objects.entry(key).or_default().state = state.map(Box::new);
        self.schedule(key, now);
    }

    pub fn note_written(&mut self, event: &PendingEvent, now: Instant) {
        if self.objects.len() == self.objects.capacity() {
            let is_recent = |last: LastEvent| now < last.at + EVENT_LIFETIME;
            self.objects.retain(|_, events| events.state.is_some() || events.last.is_some_and(is_recent));
        }
        let key = self.hasher.hash_one(&event.object);
        let hash = self.hasher.hash_one(event);
        let events = self.objects.entry(key).or_default();
        let is_tied = events.last.is_some_and(|last| now < last.at + TICK && (last.hash != hash || last.is_tied));
        events.last = Some(LastEvent { hash, at: now, is_tied });
        self.schedule(key, now);
    }

    pub fn next_due(&self) -> Option<Instant> {
        self.timers.first().map(|(at, _)| *at)
    }

    /// The caller writes it, and notes that.
    pub fn take_due(&mut self, now: Instant) -> Option<PendingEvent> {
        self.next_due().filter(|at| *at <= now)?;
        let (_, key) = self.timers.pop_first()?;
        let events = self.objects.get_mut(&key)?;
        events.timer = None;
        events.state.as_deref().cloned()
    }

    fn schedule(&mut self, key: u64, now: Instant) {
        let Some(events) = self.objects.get_mut(&key) else { return };
        if let Some(at) = events.timer.take() {
            self.timers.remove(&(at, key));
        }
        let Some(state) = &events.state else { return };
        events.timer = match events.last {
            // An object without events needs none to say that all is well.
            None => state.is_warning().then_some(now),
            Some(last) if last.hash != self.hasher.hash_one(state) || last.is_tied => Some(last.at + TICK),
            Some(last) => state.is_warning().then(|| last.at + REPEAT_WARNINGS),
        };
        self.timers.extend(events.timer.map(|at| (at, key)));
    }
}

#[cfg(test)]
mod tests {
    use lbc_core::diagnostic::Kind;

    use super::*;

    fn event(severity: &'static str, message: &str) -> PendingEvent {
        let object = ObjectRef { kind: Kind::Ingress, namespace: "shop".into(), name: "web".into(), uid: "1".into() };
        PendingEvent { object, severity, reason: "Reason".into(), message: message.into() }
    }

    #[test]
    fn the_state_follows_every_other_event_in_a_later_second() {
        let (success, drift) = (event("Normal", "works"), event("Warning", "repaired"));
        let mut closing = ClosingEvents::default();
        let start = Instant::now();
        closing.set_state(&success.object, Some(success.clone()), start);
        assert_eq!(closing.next_due(), None);

        closing.note_written(&drift, start);
        closing.note_written(&success, start);
        assert!(closing.take_due(start).is_none());
        assert_eq!(closing.take_due(start + TICK).unwrap().message, "works");
        closing.note_written(&success, start + TICK);
        assert_eq!(closing.next_due(), None);
    }

    #[test]
    fn a_warning_is_written_at_once_and_again_before_it_expires() {
        let warning = event("Warning", "unhealthy");
        let mut closing = ClosingEvents::default();
        let start = Instant::now();
        closing.set_state(&warning.object, Some(warning.clone()), start);
        assert!(closing.take_due(start).is_some());
        closing.note_written(&warning, start);
        assert_eq!(closing.next_due(), Some(start + REPEAT_WARNINGS));

        closing.set_state(&warning.object, None, start);
        assert_eq!(closing.next_due(), None);
    }
}
