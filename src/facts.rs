//! What a build needs to know beyond the cluster's objects.
//!
//! A build does no I/O. It asks, a question without an answer is noted, and the caller fetches the answers and builds
//! again. So only what a stack really uses is ever read from AWS.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use lbc_aws::{Certificate, Listener, LoadBalancer, Permission, RouteTable, Secret, Subnet, Tags, Vpc, Zone};

use crate::certificates::Wanted;
use crate::model::Balancer;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Question {
    Vpc,
    Subnets,
    Zones,
    RouteTables,
    Certificates,
    /// By id, or by `Name` tag.
    SecurityGroup(String),
    TrustStore(String),
    WebAcl(String),
    TargetGroup(String),
    /// The one question whose answer may take a write.
    ManagedCertificate(Box<Wanted>),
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
    /// The ids or ARNs that go by a name; none if nothing does.
    Ids(Vec<String>),
    Secret(Option<BTreeMap<String, Secret>>),
}

/// Why a question has no answer. The member that asked cannot be built.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Unavailable {
    pub cause: String,
    pub fix: String,
}

/// One of the stack's load balancers as it is now: the source of the values that stay when members disagree.
#[derive(Clone, Debug)]
pub struct LiveBalancer {
    pub balancer: LoadBalancer,
    /// Without the tracking tags.
    pub tags: Tags,
    pub listeners: Vec<Listener>,
}

#[derive(Clone, Debug, Default)]
pub struct Live {
    /// By resource tag; during a replacement, the newer one.
    pub balancers: BTreeMap<String, LiveBalancer>,
    pub managed_group_id: Option<String>,
    pub managed_group_inbound: BTreeSet<Permission>,
    pub shared_group_id: Option<String>,
}

impl Live {
    pub fn main(&self) -> Option<&LiveBalancer> {
        self.balancers.get(Balancer::MAIN)
    }
}

#[derive(Debug, Default)]
pub struct Facts {
    pub vpc_id: String,
    pub live: Live,
    /// There is no real account to ask, so the subnets and certificates that a manifest means are taken to exist.
    pub stand_in: bool,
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
    pub fn managed_certificate(&self, wanted: Wanted) -> Result<&String, Unavailable> {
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
        Unavailable { cause: "this depends on something that has not been read yet".into(), fix: "wait".into() }
    }
}
