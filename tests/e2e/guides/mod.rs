//! The guides in `docs/` work as written.

pub mod alb_from_terraform;
mod canaries;
mod external_dns;
mod first_ingress;
mod rolling_updates;
mod tls;

use crate::readiness::QUICK_CHECK;
use crate::support::*;

/// Shortens `kubectl lbc wait` from 30 s to 10. The annotations outlast the reader's own `kubectl apply`.
fn quicken_health_checks(guide: &Guide) {
    let annotations = QUICK_CHECK.map(|(key, value)| format!("alb.ingress.kubernetes.io/{key}={value}")).join(" ");
    must(guide.run(&format!("kubectl apply -f examples/apps.yaml; kubectl annotate services --all {annotations}")));
}
