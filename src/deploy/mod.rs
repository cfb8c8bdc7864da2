//! The I/O around the planner: what exists, what a build needs to know, and the calls that a plan asks for.

pub mod acm;
mod bindings;
mod borrowed;
mod certificates;
mod direct_read;
mod dry_run;
mod executor;
mod facts;
mod idle_cache;
mod index;
mod inventory;
mod memory_store;
mod names;
mod read_schedule;
mod reads;
mod run;
mod shared_security_group;

use std::sync::Arc;

use lbc_aws::{Aws, ErrorKind, Quota, Reason};
use lbc_core::diagnostic::Code;
use lbc_core::plan::{AccountQuotas, Failure, PlanSettings};
use lbc_core::settings::{Gate, Settings};

use self::acm::Certificates;
pub use self::bindings::binding_manifest;
pub use self::certificates::delete_unused_certificates;
pub use self::dry_run::{DryRunAccount, DryRunExecutor};
pub use self::executor::{ExecutorHooks, execute};
use self::facts::FactCache;
pub use self::facts::{FactSources, UsedFacts};
use self::index::AccountIndex;
pub use self::index::ForeignBalancer;
use self::inventory::Inventory;
pub use self::inventory::{Freshness, StackCache};
use self::memory_store::MemoryStore;
use self::names::ResourceNames;
pub use self::read_schedule::READ_LAG;
pub use self::run::{RunRequest, drive};
pub use self::shared_security_group::SharedSecurityGroup;
use crate::runtime::ApiError;

/// One of each part per process: every stack is read and written through them.
pub struct Deployer {
    pub plan_settings: PlanSettings,
    pub facts: FactCache,
    pub certificates: Arc<Certificates>,
    pub index: Arc<AccountIndex>,
    pub inventory: Inventory,
    pub names: ResourceNames,
    pub shared_security_group: Arc<SharedSecurityGroup>,
    memory_store: MemoryStore,
}

impl Deployer {
    /// Reads nothing yet. `namespace` is the controller's own.
    pub fn new(
        aws: &Aws,
        vpc_id: &str,
        settings: &Settings,
        kube: &kube::Client,
        namespace: &str,
        certificates: Certificates,
    ) -> Self {
        let certificates = Arc::new(certificates);
        let shared_security_group = Arc::new(SharedSecurityGroup::new(aws, vpc_id, settings));
        let index = Arc::new(AccountIndex::new(aws, vpc_id, settings, shared_security_group.clone()));
        let memory_store = MemoryStore::new(kube, namespace, &settings.cluster_name);
        Self {
            plan_settings: plan_settings(settings),
            facts: FactCache::new(aws, vpc_id, settings, certificates.clone()),
            inventory: Inventory::new(
                aws,
                vpc_id,
                settings,
                index.clone(),
                memory_store.clone(),
                shared_security_group.clone(),
            ),
            names: ResourceNames::new(aws, &settings.cluster_name),
            certificates,
            index,
            shared_security_group,
            memory_store,
        }
    }
}

pub fn plan_settings(settings: &Settings) -> PlanSettings {
    PlanSettings {
        cluster: settings.cluster_name.clone(),
        shared_security_group_name: lbc_core::assemble::names::shared_security_group(&settings.cluster_name),
        default_tags: settings.default_tags.clone(),
        external_tags: settings.external_managed_tags.iter().cloned().collect(),
        tag_listeners_and_rules: settings.gates.on(Gate::ListenerRulesTagging),
        web_acls: settings.enable_wafv2,
        edit_network_health_checks: settings.gates.on(Gate::NLBHealthCheckAdvancedConfig),
        provisioning_poll: settings.lb_stabilization_monitor_interval,
        handover_delay: settings.handover_delay,
        handover_timeout: settings.handover_timeout,
        dns_delay: settings.dns_delay,
    }
}

/// Those among the account's `limits`. They are for a preview, in which no probe can find them.
pub fn account_quotas(limits: &std::collections::BTreeMap<String, u64>) -> AccountQuotas {
    let limit = |quota: Quota| Some((quota, usize::try_from(*limits.get(quota.name_on_an_alb())?).ok()?));
    Quota::ALL.into_iter().filter_map(limit).collect()
}

impl From<ApiError> for Failure {
    fn from(error: ApiError) -> Self {
        let (kind, fix) = match error.status {
            Some(403) => (ErrorKind::Denied, "check the controller's RBAC, and whether the namespace is being deleted"),
            Some(400..429) => (ErrorKind::Invalid, "remove what the API server objects to"),
            _ => (ErrorKind::Transient, "if this lasts, check the API server and its webhooks"),
        };
        let message = format!("the Kubernetes API answered: {}", error.message.trim_end_matches('.'));
        Self { kind, reason: Reason::Other, code: Code::KubernetesRefused, message, fix: fix.into() }
    }
}
