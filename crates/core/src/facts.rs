//! What a build needs to know beyond the cluster's objects.
//!
//! A build does no I/O. It asks, a question without an answer is noted, and the caller fetches the answers and builds
//! again. So only what a stack really uses is ever read from AWS.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use lbc_aws_types::{
    Certificate, Condition, Listener, LoadBalancer, Permission, RouteTable, RuleSpec, Secret, Subnet, Tags,
    TargetGroupSpec, Vpc, Zone,
};

use crate::diagnostic::{Code, ObjectRef};
use crate::managed_certificate::WantedCertificate;
use crate::model::{Adoption, Balancer, Configured, Grant, Restrictions, StatedParts};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Question {
    Vpc,
    Subnets,
    Zones,
    RouteTables,
    Certificates,
    /// By id, or by `Name` tag.
    SecurityGroup(String),
    /// What the security group with this id lets in.
    Inbound(String),
    /// By a load balancer's ARN.
    AttachedWebAcl(String),
    AttachedClassicWebAcl(String),
    /// By a listener's ARN.
    AttachedCertificates(String),
    TrustStore(String),
    WebAcl(String),
    TargetGroup(String),
    /// The one question whose answer may take a write.
    ManagedCertificate(Box<WantedCertificate>),
    Secret {
        namespace: String,
        name: String,
    },
}

#[derive(Clone, Debug)]
pub enum Fact {
    Vpc(Arc<Vpc>),
    Subnets(Arc<[Subnet]>),
    Zones(Arc<[Zone]>),
    RouteTables(Arc<[RouteTable]>),
    Certificates(Arc<[Certificate]>),
    Permissions(Vec<Permission>),
    /// The ids or ARNs that go by a name; none if nothing does.
    Ids(Vec<String>),
    Secret(Option<BTreeMap<String, Secret>>),
}

/// Why a question has no answer. The member that asked cannot be built.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Unavailable {
    pub code: Code,
    pub cause: String,
    pub fix: String,
}

impl Unavailable {
    pub fn new(cause: impl Into<String>, fix: impl Into<String>) -> Self {
        Self { code: Code::LookupFailed, cause: cause.into(), fix: fix.into() }
    }
}

/// One of the stack's load balancers as it is now: the source of the values that stay when members disagree.
#[derive(Clone, Debug)]
pub struct LiveBalancer {
    pub balancer: LoadBalancer,
    /// Without the tracking tags.
    pub tags: Tags,
    pub listeners: Vec<Listener>,
}

/// A rule as it is now. A listener's default actions are a rule without conditions, under the listener's ARN.
#[derive(Clone, Debug)]
pub struct LiveRoute {
    pub arn: String,
    pub port: u16,
    pub spec: RuleSpec,
    /// `None` for what no one member asked for, and where nothing tells.
    pub owner: Option<ObjectRef>,
    /// Whether the owner is on record. If not, it is taken to be that of a target group which the route forwards to.
    pub recorded: bool,
}

impl LiveRoute {
    pub fn may_be_of(&self, member: &ObjectRef) -> bool {
        !self.recorded || self.owner.as_ref() == Some(member)
    }

    /// Whether it has just these conditions, in any order.
    pub fn has_conditions(&self, conditions: &[Condition]) -> bool {
        let own = &self.spec.conditions;
        own.len() == conditions.len() && conditions.iter().all(|condition| own.contains(condition))
    }
}

/// One of the stack's target groups as it is now.
#[derive(Clone, Debug)]
pub struct LiveTargetGroup {
    pub resource: String,
    /// Set if several members may use it.
    pub share_key: Option<String>,
    pub spec: TargetGroupSpec,
}

/// A target group whose health check followed a readiness probe when its manifest was last applied.
#[derive(Clone, Debug)]
pub struct LiveProbedGroup {
    pub arn: String,
    pub spec: TargetGroupSpec,
    pub stated: StatedParts,
}

/// An adopted load balancer as it is now.
#[derive(Clone, Debug)]
pub struct LiveAdoption {
    pub record: Adoption,
    /// Within a listener, in order of precedence.
    pub routes: Vec<AdoptedRoute>,
    /// Whether it forwards to a target group that is not the stack's.
    pub has_foreign_targets: bool,
}

#[derive(Clone, Debug)]
pub struct AdoptedRoute {
    pub port: u16,
    pub spec: RuleSpec,
    /// The load balancer came with it, and no member has taken it over.
    pub is_foreign: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Live {
    /// By resource tag; during a replacement, the newer one.
    pub balancers: BTreeMap<String, LiveBalancer>,
    pub adoption: Option<LiveAdoption>,
    pub managed_security_group_id: Option<String>,
    pub managed_security_group_inbound: BTreeSet<Permission>,
    pub shared_security_group_id: Option<String>,
    /// The Services, by namespace and name, whose target groups may have other targets than their endpoints.
    pub changing_backends: BTreeSet<(String, String)>,
    /// The members that AWS has just refused. They are held, so that none of their settings reaches the others.
    pub refused: BTreeSet<ObjectRef>,
    /// Those of all the stack's load balancers; within a listener, in order of precedence.
    pub routes: Vec<LiveRoute>,
    /// The member that each of the stack's target groups was made for, by ARN.
    pub target_group_owners: BTreeMap<String, ObjectRef>,
    /// The resource tag of each, by ARN.
    pub target_group_resources: BTreeMap<String, String>,
    pub target_groups: Vec<LiveTargetGroup>,
    pub probed_groups: Vec<LiveProbedGroup>,
    /// The grants that the stack has relied on.
    pub grants: BTreeSet<Grant>,
    pub restrictions: Restrictions,
    /// `None` until a Gateway has been deployed by this controller.
    pub configured: Option<Configured>,
    /// The load balancer is somebody else's, whether or not it exists.
    pub is_borrowed: bool,
    /// The ports of a borrowed NLB that others have, each with its object if that is in this cluster.
    pub taken_ports: BTreeMap<u16, Option<ObjectRef>>,
    /// The ports whose listener here is that of another load balancer of the group, since this one has none yet.
    pub sibling_ports: BTreeSet<u16>,
}

impl Live {
    pub fn main(&self) -> Option<&LiveBalancer> {
        self.balancers.get(Balancer::MAIN)
    }

    /// Whether requests are answered on this member's behalf.
    pub fn serves(&self, member: &ObjectRef) -> bool {
        self.routes.iter().any(|route| route.owner.as_ref() == Some(member))
    }
}

#[derive(Debug, Default)]
pub struct Facts {
    pub vpc_id: String,
    pub live: Live,
    /// There is no real account to ask, so the subnets and certificates that a manifest means are taken to exist.
    pub offline: bool,
    answers: BTreeMap<Question, Result<Fact, Unavailable>>,
    open: RefCell<BTreeSet<Question>>,
}

macro_rules! answer {
    ($facts:expr, $question:expr, $variant:ident) => {
        match $facts.ask($question)? {
            Fact::$variant(value) => Ok(value),
            _ => Err(Facts::unanswered()),
        }
    };
}

impl Facts {
    pub fn new(vpc_id: &str, live: Live) -> Self {
        Self { vpc_id: vpc_id.into(), live, ..Self::default() }
    }

    /// Builds until nothing is left to ask, with answers that need no I/O.
    pub fn settle<T>(
        &mut self,
        answer: impl Fn(&Question) -> Result<Fact, Unavailable>,
        build: impl Fn(&Self) -> T,
    ) -> T {
        loop {
            let built = build(self);
            let open = self.take_open_questions();
            if open.is_empty() {
                return built;
            }
            for question in open {
                let fact = answer(&question);
                self.learn(question, fact);
            }
        }
    }

    /// Builds a part of the stack against another view of what is live.
    pub fn with_live<T>(&self, live: Live, build: impl FnOnce(&Self) -> T) -> T {
        let part = Self { offline: self.offline, answers: self.answers.clone(), ..Self::new(&self.vpc_id, live) };
        let built = build(&part);
        self.open.borrow_mut().append(&mut part.open.take());
        built
    }

    pub fn take_open_questions(&mut self) -> BTreeSet<Question> {
        self.open.take()
    }

    pub fn learn(&mut self, question: Question, answer: Result<Fact, Unavailable>) {
        self.answers.insert(question, answer);
    }

    pub fn answered(&self) -> impl Iterator<Item = &Question> {
        self.answers.keys()
    }

    pub fn vpc(&self) -> Result<&Vpc, Unavailable> {
        answer!(self, Question::Vpc, Vpc)
    }

    /// Every subnet of the VPC.
    pub fn subnets(&self) -> Result<&[Subnet], Unavailable> {
        answer!(self, Question::Subnets, Subnets)
    }

    pub fn zones(&self) -> Result<&[Zone], Unavailable> {
        answer!(self, Question::Zones, Zones)
    }

    pub fn route_tables(&self) -> Result<&[RouteTable], Unavailable> {
        answer!(self, Question::RouteTables, RouteTables)
    }

    /// Every issued certificate.
    pub fn certificates(&self) -> Result<&[Certificate], Unavailable> {
        answer!(self, Question::Certificates, Certificates)
    }

    /// The ids of the security groups with this id or `Name` tag.
    pub fn security_groups(&self, id_or_name: &str) -> Result<&[String], Unavailable> {
        answer!(self, Question::SecurityGroup(id_or_name.into()), Ids)
    }

    pub fn inbound(&self, group_id: &str) -> Result<&[Permission], Unavailable> {
        answer!(self, Question::Inbound(group_id.into()), Permissions)
    }

    pub fn attached_web_acl(&self, balancer_arn: &str) -> Result<Option<&String>, Unavailable> {
        answer!(self, Question::AttachedWebAcl(balancer_arn.into()), Ids).map(|arns| arns.first())
    }

    pub fn attached_classic_web_acl(&self, balancer_arn: &str) -> Result<Option<&String>, Unavailable> {
        answer!(self, Question::AttachedClassicWebAcl(balancer_arn.into()), Ids).map(|ids| ids.first())
    }

    /// Those beside the default one.
    pub fn attached_certificates(&self, listener_arn: &str) -> Result<&[String], Unavailable> {
        answer!(self, Question::AttachedCertificates(listener_arn.into()), Ids)
    }

    pub fn trust_store_arn(&self, name: &str) -> Result<Option<&String>, Unavailable> {
        answer!(self, Question::TrustStore(name.into()), Ids).map(|arns| arns.first())
    }

    pub fn web_acl_arn(&self, name: &str) -> Result<Option<&String>, Unavailable> {
        answer!(self, Question::WebAcl(name.into()), Ids).map(|arns| arns.first())
    }

    pub fn target_group_arn(&self, name: &str) -> Result<Option<&String>, Unavailable> {
        answer!(self, Question::TargetGroup(name.into()), Ids).map(|arns| arns.first())
    }

    /// The ARN of a certificate that the controller makes, once it is issued.
    pub fn managed_certificate(&self, wanted: WantedCertificate) -> Result<&String, Unavailable> {
        answer!(self, Question::ManagedCertificate(Box::new(wanted)), Ids)?.first().ok_or_else(Self::unanswered)
    }

    /// A Kubernetes Secret's data; `None` if there is no such Secret.
    pub fn secret(&self, namespace: &str, name: &str) -> Result<Option<&BTreeMap<String, Secret>>, Unavailable> {
        answer!(self, Question::Secret { namespace: namespace.into(), name: name.into() }, Secret).map(Option::as_ref)
    }

    fn ask(&self, question: Question) -> Result<&Fact, Unavailable> {
        let Some(answer) = self.answers.get(&question) else {
            self.open.borrow_mut().insert(question);
            return Err(Self::unanswered());
        };
        answer.as_ref().map_err(Clone::clone)
    }

    fn unanswered() -> Unavailable {
        Unavailable::new("this depends on something that has not been read yet", "wait")
    }
}

impl From<lbc_aws_types::Error> for Unavailable {
    fn from(error: lbc_aws_types::Error) -> Self {
        Self::new(error.summary(), error.fix())
    }
}
