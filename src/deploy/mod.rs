//! The I/O around the planner: what exists, what a build needs to know, and the calls that a plan asks for.

pub mod acm;
mod certificates;
mod executor;
mod facts;
mod index;
mod inventory;
mod memory_store;
mod preview;
mod read_schedule;
mod shared_security_group;

use std::collections::BTreeSet;
use std::sync::Mutex;
use std::sync::atomic::AtomicBool;

use lbc_aws::{Aws, ErrorKind, Reason};
use lbc_core::assemble::names;
use lbc_core::diagnostic::Code;
use lbc_core::plan::{Failure, PlanSettings};
use lbc_core::settings::{Gate, Settings};

use crate::deploy::acm::Certificates;
use crate::runtime::ApiError;
pub use executor::Hooks;
pub use facts::{Owner, SecretSource, Used};
pub use index::ForeignBalancer;
pub use inventory::{Freshness, StackCache};
pub use preview::{Preview, preview_offline};

/// One per process: every stack is read and written through it.
pub struct Deployer {
    aws: Aws,
    vpc_id: String,
    settings: Settings,
    plan_settings: PlanSettings,
    kube: kube::Client,
    /// Where the stacks' memories are stored.
    namespace: String,
    index: index::IndexCell,
    /// Something has changed hands, so the next index reads all tags again.
    owners_doubted: AtomicBool,
    stack_caches: inventory::StackCaches,
    facts: facts::Cache,
    certificates: Certificates,
    /// Answers previews.
    certificate_rehearsal: Certificates,
    shared_security_group: tokio::sync::Mutex<shared_security_group::SharedSecurityGroup>,
    /// The names being given to load balancers and target groups just now.
    names_in_flight: Mutex<BTreeSet<String>>,
}

impl Deployer {
    /// Reads nothing yet. `namespace` is the controller's own.
    pub fn new(aws: &Aws, vpc_id: &str, settings: &Settings, kube: &kube::Client, namespace: &str) -> Self {
        Self {
            aws: aws.clone(),
            vpc_id: vpc_id.into(),
            settings: settings.clone(),
            plan_settings: plan_settings(settings),
            kube: kube.clone(),
            namespace: namespace.into(),
            index: Default::default(),
            owners_doubted: AtomicBool::new(false),
            stack_caches: Default::default(),
            facts: Default::default(),
            certificates: Certificates::new(aws, settings),
            certificate_rehearsal: Certificates::new(aws, settings).rehearsing(),
            shared_security_group: Default::default(),
            names_in_flight: Default::default(),
        }
    }

    pub fn plan_settings(&self) -> &PlanSettings {
        &self.plan_settings
    }
}

pub fn plan_settings(settings: &Settings) -> PlanSettings {
    PlanSettings {
        cluster: settings.cluster_name.clone(),
        shared_security_group_name: names::shared_security_group(&settings.cluster_name),
        default_tags: settings.default_tags.clone(),
        external_tags: settings.external_managed_tags.iter().cloned().collect(),
        tag_listeners_and_rules: settings.gates.on(Gate::ListenerRulesTagging),
        edit_network_health_checks: settings.gates.on(Gate::NLBHealthCheckAdvancedConfig),
        provisioning_poll: settings.lb_stabilization_monitor_interval,
        handover_delay: settings.handover_delay,
        handover_timeout: settings.handover_timeout,
        dns_delay: settings.dns_delay,
    }
}

impl From<ApiError> for Failure {
    fn from(error: ApiError) -> Self {
        let (kind, fix) = match error.status {
            Some(403) => (ErrorKind::Denied, "check the controller's RBAC, and whether the namespace is being deleted"),
            Some(400..429) => (ErrorKind::Invalid, "remove what the API server objects to"),
            _ => (ErrorKind::Transient, "none, unless it persists: then check the API server and its webhooks"),
        };
        let message = format!("the Kubernetes API answered: {}", error.message.trim_end_matches('.'));
        Self { kind, reason: Reason::Other, code: Code::KubernetesRefused, message, fix: fix.into() }
    }
}
