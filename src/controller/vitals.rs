//! The thread of the probes and the Lease. It does nothing else, so no amount of planning delays them.

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use tokio::runtime::{Builder, Handle};
use tokio::task::JoinHandle;

use crate::runtime::lock;

const BEAT_PERIOD: Duration = Duration::from_secs(5);
/// Far longer than any plan takes. A main thread that is silent for this long is stuck for good.
const STUCK_AFTER: Duration = Duration::from_secs(120);

#[derive(Clone)]
pub struct Vitals {
    runtime: Handle,
    pub heartbeat: Heartbeat,
}

/// When the main thread last ran. Without it, a stuck leader would pass its probes and keep the Lease.
#[derive(Clone)]
pub struct Heartbeat(Arc<Mutex<Instant>>);

impl Vitals {
    /// Must be called on the main thread, whose heartbeat it starts.
    pub fn start() -> std::io::Result<Self> {
        let runtime = Builder::new_current_thread().enable_all().max_blocking_threads(1).build()?;
        let vitals = Self { runtime: runtime.handle().clone(), heartbeat: Heartbeat::start() };
        std::thread::Builder::new()
            .name("vitals".into())
            .spawn(move || runtime.block_on(std::future::pending::<()>()))?;
        Ok(vitals)
    }

    /// The task must open its own sockets, since each is served by the thread that has opened it.
    pub fn spawn<T: Send + 'static>(&self, task: impl Future<Output = T> + Send + 'static) -> JoinHandle<T> {
        self.runtime.spawn(task)
    }

    pub async fn run<T: Send + 'static>(
        &self,
        task: impl Future<Output = Result<T, String>> + Send + 'static,
    ) -> Result<T, String> {
        self.spawn(task).await.map_err(|error| error.to_string())?
    }
}

impl Heartbeat {
    fn start() -> Self {
        let heartbeat = Self(Arc::new(Mutex::new(Instant::now())));
        let last = heartbeat.0.clone();
        tokio::spawn(async move {
            loop {
                tokio::time::sleep(BEAT_PERIOD).await;
                *lock(&last) = Instant::now();
            }
        });
        heartbeat
    }

    pub fn has_stopped(&self) -> bool {
        lock(&self.0).elapsed() > STUCK_AFTER
    }

    pub async fn stopped(&self) {
        while !self.has_stopped() {
            tokio::time::sleep(BEAT_PERIOD).await;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn its_tasks_run_while_the_main_thread_is_busy() {
        let (sender, receiver) = std::sync::mpsc::channel();
        Vitals::start().unwrap().spawn(async move { sender.send("ran") });
        assert_eq!(receiver.recv_timeout(Duration::from_secs(60)), Ok("ran"));
    }

    #[test]
    fn a_main_thread_is_stuck_only_after_a_long_silence() {
        let silent_for = |time| Heartbeat(Arc::new(Mutex::new(Instant::now() - time)));
        assert!(!silent_for(STUCK_AFTER / 2).has_stopped());
        assert!(silent_for(STUCK_AFTER + BEAT_PERIOD).has_stopped());
    }
}
