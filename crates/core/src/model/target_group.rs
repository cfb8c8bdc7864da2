use std::collections::BTreeMap;

use lbc_aws_types::{Attributes, HealthCheck, Tags, TargetGroupSpec};
use serde::{Deserialize, Serialize};

use crate::api::TargetGroupBindingSpec;
use crate::diagnostic::ObjectRef;
use crate::text::Text;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum TargetGroupRef {
    /// A target group of this stack, by its `resource`.
    Own(String),
    /// Somebody else's.
    Arn(String),
}

#[derive(Clone, Debug, PartialEq)]
pub struct TargetGroup {
    /// The value of the resource tag; unique in the stack.
    pub resource: String,
    pub owner: ObjectRef,
    pub spec: TargetGroupSpec,
    /// Whether the user chose `spec.name`, so that no other name will do.
    pub named_by_user: bool,
    /// Keys that are not here are left alone.
    pub attributes: Attributes,
    pub tags: Tags,
    pub targets: Targets,
    /// A digest of its backend and settings. Members that pack have one live group for those with the same.
    pub share_key: Option<String>,
    pub probed: Option<ProbedService>,
}

/// A Service whose pods' readiness probe a health check follows.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct ProbedService {
    pub namespace: Text,
    pub name: Text,
    /// A digest of the kinds of pod that the check was made for; `None` if those were not known.
    pub variants: Option<u64>,
    pub stated: StatedParts,
}

/// The health check that a live target group needs for its present pods, in case its member is held.
#[derive(Clone, Debug, PartialEq)]
pub struct HeldCheck {
    pub arn: String,
    pub check: HealthCheck,
    pub probed: ProbedService,
}

/// The parts of a health check that a manifest states. They win over the probe.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct StatedParts {
    pub has_protocol: bool,
    pub has_port: bool,
    pub path: Option<String>,
    pub success_codes: Option<String>,
}

impl TargetGroup {
    pub const PRESERVE_CLIENT_IP: &str = "preserve_client_ip.enabled";
}

#[derive(Clone, Debug, PartialEq)]
pub enum Targets {
    /// Kept right by a generated TargetGroupBinding.
    Binding(Box<GeneratedBinding>),
    /// The stack's own main load balancer, behind a frontend NLB.
    OwnBalancer { port: u16 },
    /// Another stack's ALB.
    Balancer { arn: String, port: u16 },
}

/// A TargetGroupBinding, less what only AWS can tell. It takes its target group's name.
#[derive(Clone, Debug, PartialEq)]
pub struct GeneratedBinding {
    pub namespace: String,
    /// Beyond the stack's own labels.
    pub labels: BTreeMap<String, String>,
    pub annotations: BTreeMap<String, String>,
    /// The planner fills in the target group's ARN, and replaces the two stand-ins below where they are a peer's
    /// security group id.
    pub spec: TargetGroupBindingSpec,
}

impl GeneratedBinding {
    pub const MANAGED_SECURITY_GROUP: &str = "(managed security group)";
    pub const SHARED_SECURITY_GROUP: &str = "(shared backend security group)";
}
