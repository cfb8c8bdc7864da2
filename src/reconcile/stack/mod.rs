//! The reconciler of everything that becomes a load balancer.
//!
//! [`pass`] decides what to write, and writes it through [`effects::StackEffects`]. The [`controller`] runs it with
//! effects that reach AWS and the cluster, and [`preview`] with effects that only record.

mod adoption;
mod arrivals;
mod controller;
mod effects;
mod figures;
mod holds;
mod live;
mod moves;
mod node_rule_turns;
mod pass;
mod preview;
mod probed_pods;
mod queues;
mod report;
mod shards;
mod shared_security_group;
mod status;
mod sweep;

use lbc_core::model::StackKind;

pub use controller::run;
pub use preview::{DueStep, GivenSecrets, StackPreview, StackPreviewer, StackPreviews, preview_offline};

/// The label of a kind's metrics.
fn controller_name(kind: StackKind) -> &'static str {
    match kind {
        StackKind::Ingress => "ingress",
        StackKind::Service => "service",
        StackKind::AlbGateway => "gateway.k8s.aws/alb",
        StackKind::NlbGateway => "gateway.k8s.aws/nlb",
        StackKind::Borrowed => "borrowed",
    }
}
