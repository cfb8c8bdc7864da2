//! What belongs to no one Gateway: the finalizers and status of classes and configurations, and the entries in routes'
//! status whose parent is gone.

use std::collections::BTreeSet;

use jiff::Timestamp;

use super::actions::configuration_name;
use super::auth::secret_name;
use super::conditions::{Conditions, StatusWrite};
use super::ownership::{
    controller_name, forwards_to, gateway_behind, kind_of, kind_of_class, served_kinds, stacks_of, stacks_of_route,
};
use super::{config, path};
use crate::api::gateway::ListenerRuleConfigurationStatus;
use crate::api::gateway_api::RouteParentStatus;
use crate::cluster::{
    Cluster, Gateway, GatewayClass, ListenerRuleConfiguration, Meta, Object, Route, TargetGroupConfiguration,
};
use crate::diagnostic::{Code, Diagnostic, Field, Kind, ObjectRef};
use crate::model::Objection;
use crate::settings::Settings;

#[derive(Clone, Debug, PartialEq)]
pub enum HousekeepingTask {
    AddFinalizer(ObjectRef, String),
    RemoveFinalizer(ObjectRef, String),
    /// An object that is being deleted stays, because something uses it.
    Explain(Diagnostic),
    SetStatus(StatusWrite),
}

/// The namespaces and names of the Secrets that ListenerRuleConfigurations need.
pub fn secrets_in_use(cluster: &Cluster) -> BTreeSet<(String, String)> {
    let named = cluster.rule_configurations.iter();
    named.filter_map(|config| Some((config.meta.namespace.to_string(), secret_name(config)?.into()))).collect()
}

/// `missing` holds those of [`secrets_in_use`] that do not exist.
pub fn housekeeping_tasks(
    cluster: &Cluster,
    settings: &Settings,
    missing: &BTreeSet<(String, String)>,
    now: Timestamp,
) -> Vec<HousekeepingTask> {
    let users = Users { cluster, settings };
    let mut tasks = Vec::new();
    for class in cluster.gateway_classes.iter().filter(|class| kind_of_class(class, settings).is_some()) {
        tasks.extend(class_status(class, cluster, now).map(HousekeepingTask::SetStatus));
        tasks.extend(finalizer(&**class, || users.of_class(class)));
    }
    for config in cluster.balancer_configurations.iter() {
        tasks.extend(finalizer(&**config, || users.of_balancer_configuration(&config.meta)));
    }
    for config in cluster.target_group_configurations.iter() {
        tasks.extend(finalizer(&**config, || users.of_target_group_configuration(config)));
    }
    for config in cluster.rule_configurations.iter() {
        tasks.extend(rule_configuration_status(config, missing).map(HousekeepingTask::SetStatus));
        tasks.extend(finalizer(&**config, || users.of_rule_configuration(&config.meta)));
    }
    tasks.extend(
        cluster
            .routes()
            .filter_map(|route| without_stale_entries(route, cluster, settings))
            .map(HousekeepingTask::SetStatus),
    );
    tasks
}

fn finalizer<T: Object>(object: &T, user: impl FnOnce() -> Option<ObjectRef>) -> Option<HousekeepingTask> {
    let suffix = if T::KIND == Kind::GatewayClass { "gatewayclass" } else { T::KIND.api().2 };
    let finalizer = format!("gateway.k8s.aws/{suffix}");
    let meta = object.meta();
    match (meta.is_deleting(), meta.has_finalizer(&finalizer)) {
        (false, false) => Some(HousekeepingTask::AddFinalizer(object.object_ref(), finalizer)),
        (true, true) => Some(match user() {
            None => HousekeepingTask::RemoveFinalizer(object.object_ref(), finalizer),
            Some(user) => {
                let message = format!("it stays in force while {user} uses it");
                let fix = "edit or delete that object";
                HousekeepingTask::Explain(Diagnostic::new(
                    Code::DeletionBlocked,
                    &object.object_ref(),
                    Field::Object,
                    message,
                    fix,
                ))
            }
        }),
        _ => None,
    }
}

/// Finds one object that still needs another.
struct Users<'a> {
    cluster: &'a Cluster,
    settings: &'a Settings,
}

impl Users<'_> {
    fn gateway(&self, uses: impl Fn(&Gateway) -> bool) -> Option<ObjectRef> {
        let mut ours =
            self.cluster.gateways.iter().filter(|one| !stacks_of(one, self.cluster, self.settings).is_empty());
        ours.find(|gateway| uses(gateway)).map(|gateway| gateway.object_ref())
    }

    fn route(&self, uses: impl Fn(Route) -> bool) -> Option<ObjectRef> {
        let is_served = |route: Route| !stacks_of_route(route, self.cluster, self.settings).is_empty();
        self.cluster.routes().find(|route| uses(*route) && is_served(*route)).map(|route| route.object_ref())
    }

    fn of_class(&self, class: &GatewayClass) -> Option<ObjectRef> {
        self.gateway(|gateway| class.meta.name == gateway.spec.gateway_class_name)
    }

    fn of_balancer_configuration(&self, config: &Meta) -> Option<ObjectRef> {
        let place = (config.namespace.as_str(), config.name.as_str());
        let mut classes =
            self.cluster.gateway_classes.iter().filter(|class| kind_of_class(class, self.settings).is_some());
        let class = classes.find(|class| class.spec.parameters_ref.as_ref().is_some_and(|one| one.locate("") == place));
        class.map(|class| class.object_ref()).or_else(|| {
            self.gateway(|gateway| {
                let reference = gateway.spec.infrastructure.parameters_ref.as_ref();
                reference.is_some_and(|one| (gateway.meta.namespace.as_str(), one.name.as_str()) == place)
            })
        })
    }

    fn of_target_group_configuration(&self, config: &TargetGroupConfiguration) -> Option<ObjectRef> {
        let namespace = &config.meta.namespace;
        if let Some((kind, name)) = config::target_of(config) {
            let backend = self.cluster.meta(kind, namespace, name)?;
            return self.route(|route| forwards_to(route, kind, backend));
        }
        let naming = self.cluster.balancer_configurations.in_namespace(namespace).filter(|one| {
            one.spec.default_target_group_configuration.as_ref().is_some_and(|named| config.meta.name == named.name)
        });
        naming.filter_map(|one| self.of_balancer_configuration(&one.meta)).next()
    }

    fn of_rule_configuration(&self, config: &Meta) -> Option<ObjectRef> {
        self.route(|route| {
            let mut filters = route.spec.rules.iter().flatten().flat_map(|rule| &rule.filters);
            route.meta.namespace == config.namespace && filters.any(|one| configuration_name(one) == Some(&config.name))
        })
    }
}

fn class_status(class: &GatewayClass, cluster: &Cluster, now: Timestamp) -> Option<StatusWrite> {
    let mut status = class.status.clone().unwrap_or_default();
    let mut conditions = Conditions { list: &mut status.conditions, generation: class.meta.generation, now };
    match config::of_class(class, cluster) {
        Ok(_) => conditions.set("Accepted", "True", "Accepted", "Accepted"),
        Err(fault) => {
            let diagnostic = fault.on(&class.object_ref(), path("spec.parametersRef"));
            conditions.judge("Accepted", Some(&Objection::new("InvalidParameters", &diagnostic)));
        }
    }
    StatusWrite::of(Kind::GatewayClass, &class.meta, class.status.as_ref(), &status)
}

fn rule_configuration_status(
    config: &ListenerRuleConfiguration,
    missing: &BTreeSet<(String, String)>,
) -> Option<StatusWrite> {
    let lacked =
        secret_name(config).filter(|name| missing.contains(&(config.meta.namespace.to_string(), (*name).into())));
    let status = ListenerRuleConfigurationStatus {
        observed_generation: Some(config.meta.generation),
        accepted: Some(lacked.is_none()),
        message: Some(lacked.map_or_else(|| "Accepted".into(), |name| format!("there is no Secret {name:?}"))),
    };
    StatusWrite::of(Kind::ListenerRuleConfiguration, &config.meta, config.status.as_ref(), &status)
}

/// An entry is stale once the route no longer names that parent, or that controller has let go of the parent.
fn without_stale_entries(route: Route, cluster: &Cluster, settings: &Settings) -> Option<StatusWrite> {
    let is_stale = |entry: &RouteParentStatus| {
        // A Gateway beyond the watched namespace may be another installation's.
        let (namespace, _) = entry.parent_ref.target.locate(&route.meta.namespace);
        if settings.watch_namespace.as_deref().is_some_and(|watched| watched != namespace) {
            return false;
        }
        served_kinds(settings).find(|kind| controller_name(*kind) == entry.controller_name).is_some_and(|kind| {
            let gateway = gateway_behind(&entry.parent_ref.target, route.meta, cluster);
            let is_served = |gateway: &Gateway| {
                let borrows_as = || kind_of(gateway, cluster, settings).is_none_or(|own| own == kind);
                stacks_of(gateway, cluster, settings)
                    .iter()
                    .any(|id| id.kind == kind || id.is_borrowed() && borrows_as())
            };
            !route.spec.parent_refs.contains(&entry.parent_ref) || !gateway.is_some_and(is_served)
        })
    };
    let mut status = route.status.filter(|status| status.parents.iter().any(is_stale))?.clone();
    status.parents.retain(|entry| !is_stale(entry));
    StatusWrite::of(route.kind, route.meta, route.status, &status)
}
