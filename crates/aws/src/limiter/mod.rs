//! Paces calls so that AWS rarely has to, and decides who goes first when there is not enough for all.
//!
//! AWS's published limits are only a first guess: accounts have higher ones, and other clusters use them up.

mod bucket;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, HashMap};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use tokio::sync::Notify;

use self::bucket::Bucket;
use crate::{AwsService, Operation, Throttle};

/// In order of precedence.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Lane {
    /// Pods coming and going.
    Targets,
    /// What somebody asked for and waits for.
    Changes,
    /// The bulk read of the account. Stacks wait for it, but it is too long for a change to queue behind.
    Index,
    /// Verification that nobody waits for.
    Background,
}

/// The burst and the rate per second that all ELB calls share.
const ELB_ACCOUNT: (u32, f64) = (40, 10.0);

/// A place in the queue: earlier lanes first, then earlier arrivals.
type Ticket = (Lane, u64);

pub(crate) struct Permit {
    pub granted: Instant,
    operation: Operation,
    /// The buckets that it overdrew.
    probed: Vec<usize>,
}

/// The decisions, free of clocks and tasks.
struct PermitQueue {
    buckets: Vec<Bucket>,
    /// For each operation, the buckets that it draws on.
    draws: Vec<Vec<usize>>,
    waiting: BTreeMap<Ticket, Operation>,
    arrivals: u64,
}

impl PermitQueue {
    fn new(throttle: &Throttle, now: Instant) -> Self {
        let mut buckets: Vec<_> = throttle.limits().map(|limit| Bucket::fixed(limit.burst, limit.rate, now)).collect();
        let mut guess = |(burst, rate)| {
            buckets.push(Bucket::guessed(burst, rate, now));
            buckets.len() - 1
        };
        let account = guess(ELB_ACCOUNT);
        let mut categories = HashMap::new();
        let draws = Operation::ALL.iter().map(|operation| {
            let stated = throttle.limits().enumerate().filter(|(_, limit)| limit.operations.contains(operation));
            let stated = stated.map(|(index, _)| index).collect::<Vec<_>>();
            let rate_category = operation.rate_category();
            match operation.service() {
                _ if !stated.is_empty() => stated,
                AwsService::Elb => vec![
                    account,
                    *categories.entry(rate_category).or_insert_with(|| guess(rate_category.burst_and_rate())),
                ],
                _ => vec![guess(rate_category.burst_and_rate())],
            }
        });
        let draws = draws.collect();
        Self { buckets, draws, waiting: BTreeMap::new(), arrivals: 0 }
    }

    fn join(&mut self, operation: Operation, lane: Lane) -> Ticket {
        self.arrivals += 1;
        self.waiting.insert((lane, self.arrivals), operation);
        (lane, self.arrivals)
    }

    fn wait(&self, operation: Operation, lane: Lane) -> Duration {
        self.draws[operation as usize].iter().map(|&index| self.buckets[index].wait(lane)).max().unwrap_or_default()
    }

    /// A permit, or how long to wait before asking again.
    fn ask(&mut self, ticket: Ticket, operation: Operation, now: Instant) -> Result<Permit, Duration> {
        self.buckets.iter_mut().for_each(|bucket| bucket.refill(now));
        let wait = self.wait(operation, ticket.0);
        let draws = &self.draws[operation as usize];
        // Those ahead that wait for another bucket hold nobody up.
        let goes_first = |((lane, _), other): (&Ticket, &Operation)| {
            self.draws[*other as usize].iter().any(|index| draws.contains(index)) && self.wait(*other, *lane).is_zero()
        };
        if !wait.is_zero() || self.waiting.range(..ticket).any(goes_first) {
            return Err(wait);
        }
        self.waiting.remove(&ticket);
        let probed = draws.iter().copied().filter(|&index| self.buckets[index].take()).collect();
        Ok(Permit { granted: now, operation, probed })
    }

    fn settle(&mut self, permit: &Permit, throttled: bool, now: Instant) {
        if !throttled {
            return permit.probed.iter().for_each(|&index| self.buckets[index].probe_passed());
        }
        // AWS does not say which bucket is empty. Blame those that look it, or else all.
        let draws = &self.draws[permit.operation as usize];
        let blameless = !draws.iter().any(|&index| self.buckets[index].looks_empty());
        for index in draws {
            let bucket = &mut self.buckets[*index];
            if blameless || bucket.looks_empty() || permit.probed.contains(index) {
                bucket.refill(now);
                bucket.refuse(!permit.probed.is_empty(), now);
            }
        }
    }
}

pub(crate) struct Limiter {
    queue: Mutex<PermitQueue>,
    changed: Notify,
}

impl Limiter {
    pub fn new(throttle: &Throttle) -> Self {
        Self { queue: Mutex::new(PermitQueue::new(throttle, Instant::now())), changed: Notify::new() }
    }

    fn queue(&self) -> MutexGuard<'_, PermitQueue> {
        self.queue.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub async fn admit(&self, operation: Operation, lane: Lane) -> Permit {
        let waiting = WaitingCall { limiter: self, ticket: self.queue().join(operation, lane) };
        loop {
            let changed = self.changed.notified();
            let answer = self.queue().ask(waiting.ticket, operation, Instant::now());
            match answer {
                Ok(permit) => return permit,
                Err(wait) => {
                    // Either the time or the change is a reason to ask again.
                    let _ = tokio::time::timeout(wait.max(Duration::from_millis(2)), changed).await;
                }
            }
        }
    }

    pub fn settle(&self, permit: Permit, throttled: bool) {
        self.queue().settle(&permit, throttled, Instant::now());
        if !permit.probed.is_empty() {
            self.changed.notify_waiters();
        }
    }
}

/// Leaves the queue also when the caller gives up.
struct WaitingCall<'a> {
    limiter: &'a Limiter,
    ticket: Ticket,
}

impl Drop for WaitingCall<'_> {
    fn drop(&mut self) {
        self.limiter.queue().waiting.remove(&self.ticket);
    }
}
