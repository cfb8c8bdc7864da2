//! A certificate in two files, as a mounted Secret gives it.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use super::{Pair, Serving};

/// The contents are compared, since the kubelet swaps a link above the files and never touches them.
const POLL_PERIOD: Duration = Duration::from_secs(2);

pub fn start(certificate: PathBuf, key: PathBuf, serving: &Arc<Serving>) -> Result<(), String> {
    let mut last = read(&certificate, &key);
    serving.set(last.as_ref()).map_err(|error| {
        format!("cannot load the webhooks' certificate {}: {error}. Check --webhook-cert-dir", certificate.display())
    })?;
    let serving = serving.clone();
    tokio::spawn(async move {
        loop {
            tokio::time::sleep(POLL_PERIOD).await;
            let current = read(&certificate, &key);
            if current != last
                && let Err(error) = serving.set(current.as_ref())
            {
                tracing::error!(error, "cannot load the webhooks' new certificate; the last one stays");
            }
            last = current;
        }
    });
    Ok(())
}

fn read(certificate: &Path, key: &Path) -> Result<Pair, String> {
    let read = |path: &Path| std::fs::read(path).map_err(|error| format!("{}: {error}", path.display()));
    Ok(Pair { chain: read(certificate)?, key: read(key)? })
}
