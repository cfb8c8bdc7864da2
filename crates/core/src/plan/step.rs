//! One write, with its reason.

use std::time::Duration;

use lbc_aws_types::{
    Attributes, BalancerSpec, HealthCheck, IpAddressType, ListenerSpec, LoadBalancer, Permission, Quota, RuleSpec,
    Switch, Tags, Target, TargetGroupSpec,
};

use super::ObservedBinding;
use super::listener::handover::is_temporary;
use super::listener::retry::OfferedRoute;
use super::packing::RuleRecord;
use crate::diagnostic::ObjectRef;

/// The kinds of resource that have attributes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum AttributeHolder {
    Balancer,
    Listener,
    TargetGroup,
}

/// One call to AWS, or to Kubernetes for a binding. Each is safe to repeat.
#[derive(Clone, Debug, PartialEq)]
pub enum Write {
    CreateSecurityGroup {
        name: String,
        shared: bool,
        tags: Tags,
    },
    Authorize {
        security_group: String,
        permissions: Vec<Permission>,
    },
    Revoke {
        security_group: String,
        permissions: Vec<Permission>,
    },
    DeleteSecurityGroup {
        id: String,
    },
    /// `id` is an ARN or a security group id.
    Tag {
        id: String,
        tags: Tags,
    },
    Untag {
        id: String,
        keys: Vec<String>,
    },
    SetAttributes {
        of: AttributeHolder,
        arn: String,
        attributes: Attributes,
    },
    CreateTargetGroup {
        spec: TargetGroupSpec,
        named_by_user: bool,
        tags: Tags,
    },
    SetHealthCheck {
        arn: String,
        check: HealthCheck,
    },
    Register {
        target_group: String,
        target: Target,
    },
    Deregister {
        target_group: String,
        target: Target,
    },
    DeleteTargetGroup {
        arn: String,
    },
    CreateBalancer {
        spec: BalancerSpec,
        security_groups: Vec<String>,
        tags: Tags,
    },
    SetSubnets {
        arn: String,
        spec: BalancerSpec,
    },
    SetAddressType {
        arn: String,
        address_type: IpAddressType,
    },
    SetSecurityGroups {
        arn: String,
        groups: Vec<String>,
        private_link_rules: Option<Switch>,
    },
    SetIpamPool {
        arn: String,
        pool: Option<String>,
    },
    SetWebAcl {
        arn: String,
        acl: Option<String>,
    },
    SetClassicWebAcl {
        arn: String,
        acl: Option<String>,
    },
    Protect {
        arn: String,
        name: String,
    },
    Unprotect {
        arn: String,
        protection_id: String,
    },
    Reserve {
        arn: String,
        units: Option<i32>,
    },
    DeleteBalancer {
        arn: String,
    },
    CreateListener {
        balancer: String,
        spec: ListenerSpec,
        tags: Tags,
    },
    ModifyListener {
        arn: String,
        spec: ListenerSpec,
    },
    AddCertificate {
        listener: String,
        certificate: String,
    },
    RemoveCertificate {
        listener: String,
        certificate: String,
    },
    DeleteListener {
        arn: String,
    },
    CreateRule {
        listener: String,
        priority: u32,
        spec: RuleSpec,
        tags: Tags,
    },
    ModifyRule {
        arn: String,
        spec: RuleSpec,
        reset_transforms: bool,
    },
    SetPriorities {
        priorities: Vec<(String, u32)>,
    },
    DeleteRule {
        arn: String,
    },
    CreateBinding(Box<ObservedBinding>),
    UpdateBinding(Box<ObservedBinding>),
    DeleteBinding {
        namespace: String,
        name: String,
        /// Its target group is not the stack's any more, so the targets are not ours to deregister.
        keep_targets: bool,
    },
}

/// What only the answer to a write can tell.
#[derive(Clone, Debug)]
pub enum Reply {
    Done,
    /// The ARN or id of what was created.
    Created(String),
    Balancer(Box<LoadBalancer>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ChangeKind {
    Create,
    Modify,
    /// A creation that takes the place of something deleted in another step.
    Replace,
    Delete,
}

#[derive(Clone, Debug)]
pub struct Step {
    pub write: Write,
    pub change: ChangeKind,
    /// The resource, for people: `listener HTTPS:443`.
    pub subject: String,
    pub cause: String,
    /// The members that asked for it; none if it is everybody's.
    pub owners: Vec<ObjectRef>,
    pub(super) on_refusal: OnRefusal,
    /// That of its first step counts for a chain.
    pub(super) stage: Stage,
    /// Of a write to a packed listener's rule: whose the rule is afterwards.
    pub(super) record: Option<Box<RuleRecord>>,
    /// It stands in for a route that AWS has refused before.
    pub(super) is_rehearsal: bool,
}

/// A stage begins when no earlier one has a write left, anywhere in the stack. So AWS has accepted a successor before
/// its predecessor is touched, and a restriction is in place before another one is lifted.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Stage {
    /// Makes what no request reaches yet, or reaches only as the new manifests ask.
    Prepare,
    /// Puts restrictions in place, and admits clients to new ports.
    Restrict,
    /// Tries a route that AWS has refused before.
    Retry,
    /// Adds and changes routes.
    Route,
    /// Deletes routes and listeners.
    Close,
    /// Changes other settings of what serves, and lifts restrictions.
    Adjust,
}

impl Write {
    pub fn is_for_aws(&self) -> bool {
        !matches!(self, Self::CreateBinding(_) | Self::UpdateBinding(_) | Self::DeleteBinding { .. })
    }

    /// Whether it is for WAF, Shield or reserved capacity, without which a load balancer still serves.
    pub(super) fn is_for_an_addon(&self) -> bool {
        use Write::*;
        matches!(self, SetWebAcl { .. } | SetClassicWebAcl { .. } | Protect { .. } | Unprotect { .. } | Reserve { .. })
    }

    fn stage(&self) -> Stage {
        use Write::*;
        match self {
            CreateSecurityGroup { .. } | CreateTargetGroup { .. } | CreateBinding(_) => Stage::Prepare,
            CreateBalancer { .. } | CreateListener { .. } | AddCertificate { .. } => Stage::Prepare,
            Authorize { .. } | Revoke { .. } | SetSecurityGroups { .. } => Stage::Restrict,
            SetWebAcl { acl: Some(_), .. } | SetClassicWebAcl { acl: Some(_), .. } => Stage::Restrict,
            CreateRule { .. } | ModifyRule { .. } | SetPriorities { .. } | ModifyListener { .. } => Stage::Route,
            Register { .. } | Deregister { .. } => Stage::Route,
            DeleteRule { .. } | DeleteListener { .. } => Stage::Close,
            _ => Stage::Adjust,
        }
    }
}

/// What follows when AWS refuses a step. In every case the rest of its chain is dropped.
#[derive(Clone, Debug)]
pub(super) enum OnRefusal {
    Report,
    /// Nothing more of the owners' can go ahead.
    Hold,
    /// The same for a step towards this route, which is remembered.
    TakeBack(Box<OfferedRoute>),
    /// Nothing more of any member's can.
    HoldAll,
    /// It only attaches these target groups early, and there are other ways to.
    AttachOtherwise(Vec<String>),
    /// There is another way, which the next round takes.
    Reconsider,
    /// It carries several settings, and the next round sends them apart.
    Split,
    /// It carries several members' parts of a rule, and the next round sends each member's apart.
    SendApart,
    /// It only tries whether this quota has been raised.
    EndProbe(Quota),
    /// AWS needs a while for an earlier step, so a refusal is no failure before this much time has passed.
    WaitFor(Duration),
    /// The step before it must be taken back.
    Undo(Box<Step>),
}

impl Step {
    pub(super) fn new(write: Write, subject: impl Into<String>, cause: impl Into<String>) -> Self {
        use Write::*;
        let change = match write {
            CreateSecurityGroup { .. } | CreateTargetGroup { .. } | CreateBalancer { .. } => ChangeKind::Create,
            CreateListener { .. } | CreateRule { .. } | CreateBinding(_) => ChangeKind::Create,
            DeleteSecurityGroup { .. } | DeleteTargetGroup { .. } | DeleteBalancer { .. } => ChangeKind::Delete,
            DeleteListener { .. } | DeleteRule { .. } | DeleteBinding { .. } => ChangeKind::Delete,
            _ => ChangeKind::Modify,
        };
        let subject = subject.into();
        let cause = cause.into();
        let stage = write.stage();
        Self {
            write,
            change,
            subject,
            cause,
            owners: Vec::new(),
            on_refusal: OnRefusal::Report,
            stage,
            record: None,
            is_rehearsal: false,
        }
    }

    /// Whether it changes no answer, and only has AWS check new targets or try a route.
    pub fn is_a_probe(&self) -> bool {
        self.is_rehearsal
            || matches!(self.on_refusal, OnRefusal::AttachOtherwise(_))
            || matches!(&self.write, Write::CreateRule { spec, .. } if is_temporary(spec))
    }

    pub(super) fn of<'a>(mut self, owners: impl IntoIterator<Item = &'a ObjectRef>) -> Self {
        self.owners = owners.into_iter().cloned().collect();
        self
    }

    pub(super) fn or(mut self, on_refusal: OnRefusal) -> Self {
        self.on_refusal = on_refusal;
        self
    }

    pub(super) fn at(mut self, stage: Stage) -> Self {
        self.stage = stage;
        self
    }

    pub(super) fn packing(mut self, record: RuleRecord) -> Self {
        self.record = Some(Box::new(record));
        self
    }

    pub(super) fn replacing(mut self, replaces: bool) -> Self {
        if replaces {
            self.change = ChangeKind::Replace;
        }
        self
    }
}
