//! `aws-lbc/max-load-balancers`: on which of a group's ALBs each Ingress goes.
//!
//! Placement comes before assembly, and gives each load balancer a stack of its own. So a move between two of them is a
//! move between groups. A `census` tells who is where, the `placer` decides, and it asks `fitting` whether there is room.
//! `forecast` does the same for an empty account.

mod census;
mod fitting;
mod forecast;
mod placer;
#[cfg(test)]
mod tests;

pub use census::Census;
pub use fitting::{ShardStates, sibling_of};
pub use forecast::Forecast;
pub use placer::{Placer, Shortage};
