//! Waiting on conditions.

use std::fmt::Display;
use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::{Result, bail};

/// Long enough for a machine whose cores are all busy. Only a failure waits this long.
pub const PATIENCE: Duration = Duration::from_secs(90);

/// The answer of a condition: a value, or why there is none yet.
pub trait Probe {
    type Value;
    fn outcome(self) -> Result<Self::Value, String>;
}

impl Probe for bool {
    type Value = ();
    fn outcome(self) -> Result<(), String> {
        self.then_some(()).outcome()
    }
}

impl<T> Probe for Option<T> {
    type Value = T;
    fn outcome(self) -> Result<T, String> {
        self.ok_or_else(String::new)
    }
}

impl<T, E: Display> Probe for Result<T, E> {
    type Value = T;
    fn outcome(self) -> Result<T, String> {
        self.map_err(|error| format!("; last seen: {error:#}"))
    }
}

/// Polls until the condition holds, quickly at first.
pub fn until<P: Probe>(what: &str, limit: Duration, condition: impl FnMut() -> P) -> Result<P::Value> {
    until_unless(what, limit, || Ok(()), condition)
}

/// Like [`until`], but gives up as soon as `hopeful` fails.
pub fn until_unless<P: Probe>(
    what: &str,
    limit: Duration,
    hopeful: impl Fn() -> Result<()>,
    mut condition: impl FnMut() -> P,
) -> Result<P::Value> {
    let start = Instant::now();
    loop {
        let reason = match condition().outcome() {
            Ok(value) => return Ok(value),
            Err(reason) => reason,
        };
        hopeful().map_err(|error| error.context(format!("while waiting for {what}")))?;
        if start.elapsed() > limit {
            bail!("waited {} s for {what}{reason}", limit.as_secs());
        }
        sleep((start.elapsed() / 10).clamp(Duration::from_millis(10), Duration::from_millis(250)));
    }
}
