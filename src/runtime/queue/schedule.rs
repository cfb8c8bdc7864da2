//! Which key runs next, and when. It has no clock of its own.

use std::collections::{BTreeMap, HashMap};
use std::hash::Hash;
use std::time::Duration;

use tokio::time::Instant;

use super::{QueueDelays, Requeue};

const FIRST_BACKOFF: Duration = Duration::from_millis(250);
pub const LONGEST_BACKOFF: Duration = Duration::from_secs(60);
/// A steady stream of changes postpones a run by at most this many debounce periods.
const DEBOUNCE_CAP: u32 = 5;
/// Keeps a flag's huge duration from overflowing the clock.
const LONGEST_DELAY: Duration = Duration::from_secs(365 * 24 * 3600);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Priority {
    Change,
    Background,
}

/// A time, made unique by a serial number that also keeps the order of arrival.
type DueTime = (Instant, u64);

#[derive(Clone, Copy)]
struct Queued {
    priority: Priority,
    since: Instant,
    due_time: DueTime,
}

#[derive(Default)]
struct KeyState {
    /// While the key runs, this is its dirty flag.
    queued: Option<Queued>,
    timer: Option<DueTime>,
    failures: u32,
}

pub struct Schedule<K> {
    delays: QueueDelays,
    entries: HashMap<K, KeyState>,
    /// The keys that wait and are not running, by priority.
    waiting: [BTreeMap<DueTime, K>; 2],
    timers: BTreeMap<DueTime, K>,
    running: HashMap<K, (Priority, Instant)>,
    serial: u64,
}

impl<K: Clone + Eq + Hash> Schedule<K> {
    pub fn new(delays: QueueDelays) -> Self {
        Self {
            delays,
            entries: HashMap::new(),
            waiting: [BTreeMap::new(), BTreeMap::new()],
            timers: BTreeMap::new(),
            running: HashMap::new(),
            serial: 0,
        }
    }

    /// Returns whether the key was not waiting yet.
    pub fn add(&mut self, key: K, priority: Priority, now: Instant) -> bool {
        let debounce = if priority == Priority::Change { self.delays.debounce } else { Duration::ZERO };
        self.enqueue(key, priority, debounce, now)
    }

    fn enqueue(&mut self, key: K, priority: Priority, debounce: Duration, now: Instant) -> bool {
        self.serial += 1;
        let entry = self.entries.entry(key.clone()).or_default();
        let (since, due) = match entry.queued {
            Some(old) if old.priority < priority || (old.priority == priority && old.due_time.0 <= now) => {
                return false;
            }
            Some(old) if old.priority == priority => {
                (old.since, (now + debounce).min(old.since + debounce * DEBOUNCE_CAP))
            }
            _ => (now, now + debounce),
        };
        let queued = Queued { priority, since, due_time: (due, self.serial) };
        let old = entry.queued.replace(queued);
        if let Some(old) = old {
            self.waiting[old.priority as usize].remove(&old.due_time);
        }
        if !self.running.contains_key(&key) {
            self.waiting[priority as usize].insert(queued.due_time, key);
        }
        old.is_none()
    }

    /// A key has one timer: the earliest.
    pub fn add_after(&mut self, key: K, delay: Duration, now: Instant) {
        self.serial += 1;
        let due_time = (now + delay.min(LONGEST_DELAY), self.serial);
        let entry = self.entries.entry(key.clone()).or_default();
        if entry.timer.is_none_or(|old| due_time < old) {
            if let Some(old) = entry.timer.replace(due_time) {
                self.timers.remove(&old);
            }
            self.timers.insert(due_time, key);
        }
    }

    /// Marks the most urgent key that is due as running, and returns it with the time that it waited.
    pub fn start(&mut self, workers: usize, now: Instant) -> Option<(K, Duration)> {
        while let Some(timer) = self.timers.first_entry().filter(|timer| timer.key().0 <= now) {
            let key = timer.remove();
            self.entries.entry(key.clone()).or_default().timer = None;
            self.enqueue(key, Priority::Change, Duration::ZERO, now);
        }
        let (priority, due_time) = self.heads(workers).find(|(_, (due, _))| *due <= now)?;
        let key = self.waiting[priority as usize].remove(&due_time)?;
        let queued = self.entries.get_mut(&key)?.queued.take()?;
        self.running.insert(key.clone(), (queued.priority, now));
        Some((key, now - queued.since))
    }

    /// The first place of each priority that may have a worker. Background work leaves one free for changes.
    fn heads(&self, workers: usize) -> impl Iterator<Item = (Priority, DueTime)> {
        let in_background = self.running.values().filter(|(priority, _)| *priority == Priority::Background).count();
        let head = |priority| self.waiting[priority as usize].keys().next().map(|due_time| (priority, *due_time));
        let background = head(Priority::Background).filter(|_| in_background < workers.saturating_sub(1).max(1));
        let has_room = self.running.len() < workers;
        head(Priority::Change).into_iter().chain(background).filter(move |_| has_room)
    }

    /// When [`Self::start`] next has something to do, unless a run ends or a key is added before.
    pub fn next_due(&self, workers: usize) -> Option<Instant> {
        self.heads(workers)
            .map(|(_, due_time)| due_time)
            .chain(self.timers.keys().next().copied())
            .map(|(due, _)| due)
            .min()
    }

    pub fn finish(&mut self, key: K, requeue: Requeue, now: Instant) {
        self.running.remove(&key);
        let entry = self.entries.entry(key.clone()).or_default();
        entry.failures = if requeue == Requeue::Failed { entry.failures.saturating_add(1) } else { 0 };
        if let Some(queued) = entry.queued {
            self.waiting[queued.priority as usize].insert(queued.due_time, key.clone());
        }
        match requeue {
            Requeue::Done if entry.queued.is_none() && entry.timer.is_none() => {
                self.entries.remove(&key);
            }
            Requeue::Done => {}
            Requeue::After(delay) => self.add_after(key, delay, now),
            Requeue::Failed => {
                let ceiling = self.delays.max_backoff.clamp(FIRST_BACKOFF, LONGEST_BACKOFF);
                let delay = FIRST_BACKOFF.saturating_mul(2_u32.saturating_pow(entry.failures - 1)).min(ceiling);
                // Keys that failed together drift apart.
                self.add_after(key, delay.mul_f32(0.8 + fastrand::f32() / 5.0), now);
            }
        }
    }

    pub fn failed(&self) -> Vec<K> {
        self.entries.iter().filter(|(_, entry)| entry.failures > 0).map(|(key, _)| key.clone()).collect()
    }

    pub fn depth(&self, priority: Priority) -> usize {
        self.waiting[priority as usize].len()
    }

    /// How long each run has taken so far.
    pub fn ages(&self, now: Instant) -> impl Iterator<Item = Duration> {
        self.running.values().map(move |(_, started)| now - *started)
    }
}
