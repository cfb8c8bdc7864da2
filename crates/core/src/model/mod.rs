//! The desired state of one stack: what Ingress, Service and Gateway all build, and the planner reads.

pub mod adoption;
mod authors;
mod balancer;
mod configured;
mod hosts;
mod loans;
pub mod matching;
mod membership;
pub mod missing_backend;
mod number_set;
mod ownership;
pub mod precedence;
pub mod render;
mod report;
mod stack;
mod stack_id;
mod target_group;

pub use adoption::{AdoptedSetting, Adoption};
pub use authors::{Authors, Restrictions, SharedSetting};
pub use balancer::{Addons, Balancer, Certificate, Listener, Rule, SecurityGroupRef};
pub use configured::Configured;
pub use hosts::{HostOwners, Ranked};
pub use loans::{HIGHEST_PRIORITY, LOAN_TAG, Loans, NoConsent};
pub use membership::{Departure, Destination, Member, Membership};
pub use number_set::NumberSet;
pub use ownership::{Ownership, ResourcePattern};
pub use report::{Acceptance, GatewayReport, ListenerReport, Objection, ParentReport, RouteReport};
pub use stack::{Grant, ManagedSecurityGroup, RuleOrder, Stack};
pub use stack_id::{CLUSTER_TAG, GROUP_FINALIZER, SHARED_SECURITY_GROUP_TAG, StackId, StackKind, StackScope};
pub use target_group::{GeneratedBinding, HeldCheck, ProbedService, StatedParts, TargetGroup, TargetGroupRef, Targets};
