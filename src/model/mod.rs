//! The desired state of one stack: what Ingress, Service and Gateway all build, and the planner reads.

mod authors;
mod balancer;
pub mod matching;
pub mod render;
mod report;
mod roster;
mod stack;
mod stack_id;
mod target_group;

pub use authors::{Authors, Shared};
pub use balancer::{Addons, Balancer, Certificate, Listener, Rule, SecurityGroupRef};
pub use report::{ListenerReport, Objection, ParentReport, Report, RouteReport};
pub use roster::{Departure, Destination, Member, Roster};
pub use stack::{ManagedSecurityGroup, Stack};
pub use stack_id::{CLUSTER_TAG, GROUP_FINALIZER, SHARED_GROUP_TAG, StackId, StackKind};
pub use target_group::{Binding, GroupRef, TargetGroup, Targets};
