//! What is known of a stack: what AWS holds, and what is remembered beside that.

pub(super) mod exposure;
pub(super) mod live_routes;
pub(super) mod memory;
pub(super) mod observed;
pub(super) mod record;
mod sharing;
