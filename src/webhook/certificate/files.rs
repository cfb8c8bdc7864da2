//! A certificate in two files, as a mounted Secret gives it.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use super::{CertifiedPem, Serving};

/// The contents are compared, since the kubelet swaps a link above the files and never touches them.
const POLL_PERIOD: Duration = Duration::from_secs(2);

/// The files may appear late, as when cert-manager has yet to write the Secret.
pub async fn follow(certificate: PathBuf, key: PathBuf, serving: Arc<Serving>) {
    let mut last = None;
    loop {
        let current = read(&certificate, &key);
        if last.as_ref() != Some(&current)
            && let Err(error) = serving.set(current.as_ref())
        {
            let outlook = match serving.is_loaded() {
                true => "the last one stays",
                false => "this replica is not ready until --webhook-cert-dir holds one",
            };
            tracing::error!(error, "cannot load the webhooks' certificate; {outlook}");
        }
        last = Some(current);
        tokio::time::sleep(POLL_PERIOD).await;
    }
}

fn read(certificate: &Path, key: &Path) -> Result<CertifiedPem, String> {
    let read = |path: &Path| std::fs::read(path).map_err(|error| format!("{}: {error}", path.display()));
    Ok(CertifiedPem { chain: read(certificate)?, key: read(key)? })
}
