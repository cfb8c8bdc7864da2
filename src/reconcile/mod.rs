//! The reconcilers.

use std::sync::Arc;

use crate::runtime::Context;

pub mod accelerator;
pub mod binding;
mod conditions;
mod events;
mod gateway;
mod inputs;
pub mod observer;
mod readiness;
pub mod stack;

pub use inputs::{ClusterSnapshot, ClusterView, Inputs};

/// How many stacks or bindings a command reads side by side.
pub const PREVIEWS_AT_ONCE: usize = 8;

/// Runs on the leader, until shutdown.
pub async fn run(context: Arc<Context>) {
    let readiness = readiness::ReadinessTracker::new(context.clone());
    let bindings = binding::start(context.clone(), readiness.clone());
    tokio::join!(
        accelerator::run(context.clone()),
        gateway::run(context.clone()),
        stack::run(context, bindings.clone(), readiness.clone()),
        readiness.run(),
        bindings.stopped()
    );
}
