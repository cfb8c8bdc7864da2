//! What a front end makes of one object. It is plain data, in which nothing is agreed with other objects yet.

mod conventions;
mod routing;
mod settings;
mod statement;

use std::collections::{BTreeMap, BTreeSet};

use crate::annotations::ExistingBalancer;
use crate::cluster::Meta;
use crate::diagnostic::{Diagnostic, Kind, ObjectRef};
use crate::model::StackId;

pub(crate) use conventions::{Attribution, Conventions, WithoutCertificate};
pub(crate) use routing::{
    CertificateRequest, DefaultRequest, PortRequest, PortUse, Response, RuleRequest, ServiceTargets,
    TargetGroupRequest, TargetsRequest,
};
pub(crate) use settings::{BalancerSettings, FrontendNlbSettings, Imposed, ListenerSettings, RestrictedTargets};
pub(crate) use statement::{PerPort, StatedAt, Statement};

pub(crate) struct Contribution<'a> {
    pub object: ObjectRef,
    pub role: MemberRole,
    pub standing: MemberStanding,
    pub history: History,
    /// The Ingress groups whose finalizer it still holds, if it borrows a load balancer.
    pub former_groups: Vec<&'a str>,
    /// The load balancer of somebody else's that it names.
    pub borrows: Statement<ExistingBalancer>,
    pub balancer: BalancerSettings,
    pub listeners: ListenerSettings,
    /// `None` if they cannot be read. Its settings then count on every port.
    pub ports: Option<BTreeMap<u16, PortRequest>>,
    pub certificates: Vec<CertificateRequest>,
    /// The host names that its certificates are for.
    pub certificate_hosts: BTreeSet<&'a str>,
    /// Its rules may be split, and they and its target groups may be shared.
    pub packs: bool,
    pub rules: Vec<RuleRequest>,
    pub defaults: Vec<DefaultRequest>,
    /// By resource tag.
    pub target_groups: BTreeMap<String, TargetGroupRequest<'a>>,
    /// Of a Service in a group, even one that is held.
    pub restricted_targets: Option<RestrictedTargets>,
    /// What the front end has found.
    pub diagnostics: Vec<Diagnostic>,
    /// What holds true only if the members agree on a certain kind of load balancer.
    pub conditional_diagnostics: Vec<(Circumstance, Diagnostic)>,
}

impl Contribution<'_> {
    /// That of an active member which states nothing and asks for nothing.
    pub fn new(kind: Kind, meta: &Meta, role: MemberRole, stack: &StackId) -> Self {
        Self {
            object: meta.object_ref(kind),
            role,
            standing: MemberStanding::Active,
            history: History { has_finalizer: meta.has_finalizer(&stack.finalizer()), ..History::default() },
            former_groups: Vec::new(),
            borrows: Statement::default(),
            balancer: BalancerSettings::default(),
            listeners: ListenerSettings::default(),
            ports: Some(BTreeMap::new()),
            certificates: Vec::new(),
            certificate_hosts: BTreeSet::new(),
            packs: false,
            rules: Vec::new(),
            defaults: Vec::new(),
            target_groups: BTreeMap::new(),
            restricted_targets: None,
            diagnostics: Vec::new(),
            conditional_diagnostics: Vec::new(),
        }
    }

    pub fn port(&self, number: u16) -> Option<&PortRequest> {
        self.ports.as_ref()?.get(&number)
    }

    pub fn port_numbers(&self) -> impl Iterator<Item = u16> {
        self.ports.iter().flat_map(BTreeMap::keys).copied()
    }
}

/// How much say a member has in the shared settings.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum MemberRole {
    /// It alone states them, and nothing is built while it is held: a Service, a Gateway.
    Owner,
    /// It has to agree with the other peers: an Ingress, or a Service in a group.
    Peer,
    /// A peer that is leaving, or is not admitted. Its rules may still be live, so it upholds a live restriction that
    /// it states, and has no other say.
    Bystander,
    /// A bystander that upholds nothing, because another member is waiting to take its place.
    Superseded,
    /// It only adds rules to the owner's ports: a Gateway's route.
    Guest,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum MemberStanding {
    /// It is built. If it has an error by then, it is held.
    Active,
    /// It keeps what it has in AWS, and gets nothing that it asks for.
    Held,
    /// Held without a fault: it is paused, or handing its traffic over. It lets no shared setting change that it states.
    Suspended,
}

/// What an object's metadata and status tell of earlier deployments.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct History {
    pub has_finalizer: bool,
    /// It has been given an address, and so may have live rules.
    pub was_deployed: bool,
    /// That address is of an internal load balancer.
    pub was_internal: bool,
    /// It comes from another stack, whose address it may still have.
    pub is_arriving: bool,
}

/// An outcome of the members' agreement.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Circumstance {
    /// The load balancer's subnets and security groups are known, whatever they are.
    Placed,
    ManagedSecurityGroup,
    OwnSecurityGroups,
    /// Those groups keep out whom this member's sources do.
    SourcesEnforcedByOwnGroups,
    NoSecurityGroups,
    NoFrontendNlb,
    /// The load balancer is somebody else's.
    Borrowed,
}
