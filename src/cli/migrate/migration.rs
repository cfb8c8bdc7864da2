//! One Gateway for each load balancer, and notes on what does not carry over.

use std::collections::{BTreeSet, HashSet};
use std::fmt;

use lbc_aws::Condition;
use lbc_core::annotations::own;
use lbc_core::cluster::Cluster;
use lbc_core::diagnostic::{Kind, ObjectRef};
use lbc_core::frontend::{self, ingress};
use lbc_core::model::{Balancer, Stack, render};
use lbc_core::settings::Settings;
use serde_json::{Value, json};

use super::{backends, balancer, routes, source};
use crate::cli::adopt::{DRY_RUN, for_the_shell};

pub struct Options {
    pub class: String,
    pub dry_run: bool,
    /// The Gateways are to adopt the load balancers, and are only planned until then.
    pub in_place: bool,
    /// Only the load balancers that have an Ingress there.
    pub namespace: Option<String>,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Note {
    pub object: ObjectRef,
    /// The requests that may get another answer. No condition means all.
    pub requests: Option<Vec<Condition>>,
    pub text: String,
    /// An Ingress, a rule or a rewrite has no counterpart in the output.
    pub left_out: bool,
}

impl Note {
    pub fn on(object: &ObjectRef, text: impl Into<String>) -> Self {
        Self { object: object.clone(), requests: None, text: text.into(), left_out: false }
    }

    pub fn about(self, requests: &[Condition]) -> Self {
        Self { requests: Some(requests.to_vec()), ..self }
    }

    pub fn left_out(self) -> Self {
        Self { left_out: true, ..self }
    }
}

impl fmt::Display for Note {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", if self.left_out { "left out" } else { "note" }, self.object)?;
        if let Some(conditions) = self.requests.as_ref().filter(|conditions| !conditions.is_empty()) {
            write!(f, ", {}", render::conditions(conditions))?;
        }
        write!(f, ": {}", self.text)
    }
}

#[derive(Default)]
pub struct Migration {
    pub manifests: Vec<Value>,
    pub notes: Vec<Note>,
    names: HashSet<(Kind, String, String)>,
}

/// A stack that has a load balancer.
#[derive(Clone, Copy)]
pub struct MigrationSource<'a> {
    pub stack: &'a Stack,
    pub alb: &'a Balancer,
    /// The member in whose namespace the Gateway is, and that gets the notes on the whole.
    pub first: &'a ObjectRef,
    pub cluster: &'a Cluster,
    pub settings: &'a Settings,
}

impl Migration {
    pub fn of(mut cluster: Cluster, settings: &Settings, options: &Options, notes: Vec<Note>) -> Self {
        // The controller adds the default tags to a Gateway's resources too.
        let mut settings = settings.clone();
        settings.default_tags.clear();
        let settings = &settings;
        let is_wanted = |namespace: &str| options.namespace.as_ref().is_none_or(|wanted| wanted == namespace);
        let mut migration = Self { notes, ..Self::default() };
        let mut memberships = ingress::memberships(&cluster, settings);
        memberships.retain(|membership| membership.members.iter().any(|member| is_wanted(&member.object.namespace)));
        migration.notes.extend(source::assume_services(&mut cluster, &memberships));
        for one in cluster.ingresses.iter().filter(|one| is_wanted(&one.meta.namespace)) {
            if ingress::stacks_of(one, &cluster, settings).is_empty() {
                let reasons = ingress::unclaimed(one, &cluster, settings);
                migration.notes.extend(reasons.iter().map(|why| Note::on(&why.object, why.to_string()).left_out()));
            }
        }
        let mut backends = backends::BackendConfigurations::default();
        for membership in &memberships {
            let stack = &source::build(membership, &cluster, settings);
            migration.note_held_members(stack);
            let first = stack.members.iter().find(|member| !stack.is_held(member));
            if let Some((alb, first)) = stack.balancers.first().zip(first) {
                migration.add_gateway(
                    MigrationSource { stack, alb, first, cluster: &cluster, settings },
                    options,
                    &mut backends,
                );
            }
        }
        backends.write(&mut migration);
        if !migration.manifests.is_empty() {
            migration.add(Kind::GatewayClass, "", &options.class, json!({"controllerName": "gateway.k8s.aws/alb"}));
        }
        // `kubectl apply` goes in order, and no route should be served before its configuration exists.
        let late = ["GatewayClass", "Gateway", "HTTPRoute"];
        migration.manifests.sort_by_key(|manifest| late.iter().position(|kind| manifest["kind"] == *kind));
        migration.notes.sort();
        migration.notes.dedup();
        migration
    }

    fn note_held_members(&mut self, stack: &Stack) {
        for member in stack.members.iter().filter(|member| stack.is_held(member)) {
            let errors = stack.diagnostics.iter().filter(|one| one.object == *member && one.is_error());
            let mut reasons: Vec<String> = errors.map(ToString::to_string).collect();
            if reasons.is_empty() {
                reasons.push("it is paused, or waits for another Ingress of its group".into());
            }
            self.notes.extend(reasons.into_iter().map(|reason| Note::on(member, reason).left_out()));
        }
    }

    fn add_gateway(
        &mut self,
        origin: MigrationSource,
        options: &Options,
        backends: &mut backends::BackendConfigurations,
    ) {
        let MigrationSource { stack, alb, first, cluster, .. } = origin;
        let Some(configuration) = balancer::configuration(origin, options.in_place, &mut self.notes) else { return };
        let name = stack.id.name();
        let configuration = self.add(Kind::LoadBalancerConfiguration, &first.namespace, name, configuration);
        let listeners = alb.listeners.iter().map(|listener| {
            let namespaces: BTreeSet<_> = listener.owners.iter().map(|owner| &owner.namespace).collect();
            let selector = json!([{"key": "kubernetes.io/metadata.name", "operator": "In", "values": namespaces}]);
            let allowed = json!({"namespaces": {"from": "Selector", "selector": {"matchExpressions": selector}}});
            json!({
                "name": routes::section(listener),
                "port": listener.spec.port,
                "protocol": listener.spec.protocol.to_string(),
                "allowedRoutes": namespaces.iter().any(|one| **one != first.namespace).then_some(allowed),
            })
        });
        let parameters =
            json!({"group": "gateway.k8s.aws", "kind": "LoadBalancerConfiguration", "name": configuration});
        let spec = json!({
            "gatewayClassName": options.class,
            "infrastructure": {"parametersRef": parameters},
            "listeners": listeners.collect::<Vec<_>>(),
        });
        let name = self.add(Kind::Gateway, &first.namespace, name, spec);
        let retains = |member: &ObjectRef| {
            let meta = cluster.meta(Kind::Ingress, &member.namespace, &member.name);
            meta.is_some_and(|meta| own::RETAIN.peek(&meta.annotations).or(false))
        };
        let marks =
            [(own::RETAIN.name(), stack.members.iter().any(retains)), (DRY_RUN, options.dry_run || options.in_place)];
        for (key, _) in marks.into_iter().filter(|(_, wanted)| *wanted) {
            self.manifests
                .last_mut()
                .into_iter()
                .for_each(|gateway| gateway["metadata"]["annotations"][key] = "true".into());
        }
        if options.in_place {
            self.notes.push(Note::on(first, how_to_adopt(origin, &name)));
        }
        routes::write(origin, &name, self, backends);
    }

    /// Adds a manifest under `name`, or the first of `name-2`, `name-3`… that is free, and returns that name.
    pub fn add(&mut self, kind: Kind, namespace: &str, name: &str, spec: Value) -> String {
        let stem = || name.chars().take(240).collect::<String>();
        let mut candidates =
            [name.to_owned()].into_iter().chain((2..).map(|n| format!("{}-{n}", stem().trim_end_matches('.'))));
        let name =
            candidates.find(|name| self.names.insert((kind, namespace.into(), name.clone()))).unwrap_or_default();
        let (version, kind_name, _) = kind.api();
        // The controller reads the older version, which every release of the CRDs serves. Writing it draws a warning.
        let version = if kind.group() == "gateway.k8s.aws" { "gateway.k8s.aws/v1" } else { version };
        let metadata = json!({"name": name, "namespace": kind.is_namespaced().then_some(namespace)});
        let mut manifest = json!({"apiVersion": version, "kind": kind_name, "metadata": metadata, "spec": spec});
        drop_empty(&mut manifest);
        self.manifests.push(manifest);
        name
    }

    pub fn to_yaml(&self) -> Result<String, String> {
        let documents = self.manifests.iter().map(serde_saphyr::to_string).collect::<Result<Vec<_>, _>>();
        Ok(documents.map_err(|error| format!("cannot write YAML: {error}"))?.join("---\n"))
    }
}

fn how_to_adopt(origin: MigrationSource, gateway: &str) -> String {
    let MigrationSource { alb, first, cluster, .. } = origin;
    let address = frontend::published(first, cluster).into_iter().next();
    let balancer = address.or(alb.named_by_user.then(|| alb.spec.name.clone())).unwrap_or("ITS-ADDRESS".into());
    let [gateway, namespace, balancer] = [gateway, &first.namespace, &balancer].map(for_the_shell);
    format!(
        "apply the output, and then run: kubectl lbc adopt gateway/{gateway} -n {namespace} --load-balancer {balancer}"
    )
}

/// Removes the fields that are null, or an empty list or map.
pub fn drop_empty(value: &mut Value) {
    match value {
        Value::Object(fields) => {
            fields.values_mut().for_each(drop_empty);
            fields.retain(|_, field| !(field.is_null() || *field == json!([]) || *field == json!({})));
        }
        Value::Array(items) => items.iter_mut().for_each(drop_empty),
        _ => {}
    }
}

pub fn key_values(pairs: &lbc_aws::Attributes) -> Value {
    pairs.iter().map(|(key, value)| json!({"key": key, "value": value})).collect()
}
