//! Our guess at one of AWS's token buckets.

use std::time::{Duration, Instant};

use super::Lane;

/// How long after a refusal the guess is obeyed before it is doubted again.
const OBEY_FOR: Duration = Duration::from_secs(30);
const MOST_PROBES: u32 = 64;
/// Refusals of calls that were in flight together count as one.
const ONE_REFUSAL: Duration = Duration::from_secs(1);
const SLOW_DOWN_TO: f64 = 0.75;
const SLOWEST_SHARE: f64 = 0.1;
const SHARE_REGAINED_PER_SECOND: f64 = 0.05;

pub(super) struct Bucket {
    burst: f64,
    rate: f64,
    /// The part of `rate` that we use: less than all of it while others draw on the same account.
    share: f64,
    level: f64,
    updated: Instant,
    refused: Option<Instant>,
    /// How many calls may go although the bucket looks empty, to find out whether the account has higher limits.
    /// `None` for a limit that the user set.
    probes: Option<u32>,
}

impl Bucket {
    pub fn fixed(burst: u32, rate: f64, now: Instant) -> Self {
        let burst = f64::from(burst);
        Self { burst, rate, share: 1.0, level: burst, updated: now, refused: None, probes: None }
    }

    pub fn guessed(burst: u32, rate: f64, now: Instant) -> Self {
        Self { probes: Some(1), ..Self::fixed(burst, rate, now) }
    }

    pub fn refill(&mut self, now: Instant) {
        let seconds = now.saturating_duration_since(self.updated).as_secs_f64();
        self.updated = self.updated.max(now);
        self.level = (self.level + seconds * self.rate * self.share).min(self.burst);
        self.share = (self.share + seconds * SHARE_REGAINED_PER_SECOND).min(1.0);
        if self.refused.is_some_and(|at| now >= at + OBEY_FOR) {
            self.refused = None;
            self.probes = self.probes.map(|_| 1);
        }
    }

    /// How long until a call in this lane may go. Background work leaves half of the burst to the others, and the index
    /// a quarter.
    pub fn wait(&self, lane: Lane) -> Duration {
        let needed = match lane {
            Lane::Background => 1.0 + (self.burst / 2.0).floor(),
            _ if self.probes > Some(0) => return Duration::ZERO,
            Lane::Index => 1.0 + (self.burst / 4.0).floor(),
            _ => 1.0,
        };
        Duration::from_secs_f64((needed - self.level).max(0.0) / (self.rate * self.share))
    }

    /// Whether this took a probe.
    pub fn take(&mut self) -> bool {
        let probing = self.level < 1.0 && self.probes > Some(0);
        self.probes = self.probes.map(|probes| probes - u32::from(probing));
        self.level = (self.level - 1.0).max(-1.0);
        probing
    }

    /// Each probe that AWS accepts earns two.
    pub fn probe_passed(&mut self) {
        if self.refused.is_none() {
            self.probes = self.probes.map(|probes| (probes + 2).min(MOST_PROBES));
        }
    }

    pub fn looks_empty(&self) -> bool {
        self.level < 1.0
    }

    /// A refused probe only confirms the guess; any other refusal shows that the guess was too generous.
    pub fn refuse(&mut self, probing: bool, now: Instant) {
        let news = self.refused.is_none_or(|at| now >= at + ONE_REFUSAL);
        if news && !probing {
            self.share = (self.share * SLOW_DOWN_TO).max(SLOWEST_SHARE);
        }
        if news {
            self.refused = Some(now);
        }
        self.level = 0.0;
        self.probes = self.probes.map(|_| 0);
    }
}
