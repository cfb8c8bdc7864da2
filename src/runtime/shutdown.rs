//! The request to stop.

use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::watch;

/// Once it is requested, no new work starts; what is under way has a few seconds to end.
#[derive(Clone, Default)]
pub struct Shutdown(watch::Sender<bool>);

impl Shutdown {
    /// Requested by SIGTERM or SIGINT.
    pub fn on_signal() -> std::io::Result<Self> {
        let mut terminate = signal(SignalKind::terminate())?;
        let mut interrupt = signal(SignalKind::interrupt())?;
        let shutdown = Self::default();
        let trigger = shutdown.clone();
        tokio::spawn(async move {
            tokio::select! {
                _ = terminate.recv() => {}
                _ = interrupt.recv() => {}
            }
            tracing::info!("shutting down");
            trigger.request();
        });
        Ok(shutdown)
    }

    pub fn request(&self) {
        self.0.send_replace(true);
    }

    pub fn is_requested(&self) -> bool {
        *self.0.borrow()
    }

    pub async fn requested(&self) {
        // Waiting fails only without a sender, and `self` is one.
        let _ = self.0.subscribe().wait_for(|requested| *requested).await;
    }
}
