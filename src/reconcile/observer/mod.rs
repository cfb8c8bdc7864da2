//! `--observe-only`: once per sync period, what the controller would change if it were in charge.
//!
//! It runs the passes with the effects that only record, as `plan` does. No change in the cluster wakes it, so its calls
//! to AWS do not grow with how busy the cluster is.

mod comparison;
mod findings;

use std::time::Duration;

use jiff::Timestamp;
use lbc_core::diagnostic::Kind;
use tokio::time::{MissedTickBehavior, interval, sleep};

use self::comparison::Comparer;
use self::findings::Findings;
use crate::runtime::Context;

/// How long the controller in charge has to catch up with an edit or a new pod, before that counts as a difference.
const SECOND_LOOK: Duration = Duration::from_secs(60);

/// Never returns.
pub async fn run(context: &Context) {
    context.caches.synced(Kind::Pod).await;
    let period = context.settings.sync_period.max(Duration::from_secs(1));
    let mut turns = interval(period);
    turns.set_missed_tick_behavior(MissedTickBehavior::Delay);
    let mut comparer = Comparer::new(context);
    let mut reported = Findings::default();
    loop {
        turns.tick().await;
        let mut findings = comparer.compare().await;
        if !findings.is_within(&reported) {
            sleep(SECOND_LOOK.min(period)).await;
            findings = comparer.compare().await.confirmed_by(&findings);
        }
        findings.log(&reported);
        findings.export(Timestamp::now());
        reported = findings;
    }
}
