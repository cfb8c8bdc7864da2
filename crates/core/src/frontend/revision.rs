//! A digest of a stack's manifests, which tells an edit from everything else that changes the desired state.
//!
//! It is stored, so its form is versioned and pinned by a test. Empty values are left out, so that reading one more
//! field in a later release changes nothing for the manifests that lack it.

use std::collections::BTreeMap;

use serde::Serialize;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::annotations::{self, alb, nlb, own};
use crate::api::gateway_api::Reference;
use crate::cluster::{Cluster, Gateway, Ingress, Meta, Route, Service};
use crate::diagnostic::Kind;
use crate::frontend::{ingress, service};
use crate::model::Membership;

const VERSION: &str = "m1";

pub fn revision(membership: &Membership, cluster: &Cluster) -> String {
    let mut manifests = Manifests { cluster, by_name: BTreeMap::new() };
    for member in &membership.members {
        let namespace = &member.object.namespace;
        let name = &member.object.name;
        match member.object.kind {
            Kind::Ingress => cluster.ingresses.get(namespace, name).map(|one| manifests.add_ingress(one)),
            Kind::Service => cluster.services.get(namespace, name).map(|one| manifests.add_owning_service(one)),
            Kind::Gateway => cluster.gateways.get(namespace, name).map(|one| manifests.add_gateway(one)),
            _ => cluster.route(&member.object).map(|route| manifests.add_route(route)),
        };
    }
    let text = json!(manifests.by_name).to_string();
    format!("{VERSION}:{}", hex::encode(Sha256::digest(text)))
}

struct Manifests<'a> {
    cluster: &'a Cluster,
    by_name: BTreeMap<String, Value>,
}

impl Manifests<'_> {
    fn add(&mut self, kind: Kind, meta: &Meta, spec: &impl Serialize) {
        let is_read = |(key, _): &(&str, &str)| {
            ![alb::DRY_RUN_PLAN.name(), own::REFRESH.name()].contains(key)
                && annotations::table().any(|entry| entry.covers(key))
        };
        let annotations: BTreeMap<&str, &str> = meta.annotations.iter().filter(is_read).collect();
        let mut spec = json!(spec);
        normalize(&mut spec);
        self.by_name
            .insert(format!("{}/{kind}/{}/{}", kind.group(), meta.namespace, meta.name), json!([annotations, spec]));
    }

    fn add_ingress(&mut self, one: &Ingress) {
        let cluster = self.cluster;
        self.add(Kind::Ingress, &one.meta, &one.spec);
        for (name, _) in ingress::service_ports(one) {
            self.add_service(&one.meta.namespace, &name);
        }
        let Some(parameters) = ingress::class_parameters(one, cluster) else { return };
        if parameters.api_group.as_deref() == Some(Kind::IngressClassParams.group()) {
            if let Some(params) = cluster.class_params.named(&parameters.name) {
                self.add(Kind::IngressClassParams, &params.meta, &params.spec);
            }
        } else if let Some(params) = cluster.auto_mode_class_params.named(&parameters.name) {
            self.add(Kind::AutoModeIngressClassParams, &params.meta, &params.spec);
        }
    }

    fn add_owning_service(&mut self, one: &Service) {
        self.add_service(&one.meta.namespace, &one.meta.name);
        if one.meta.annotations.iter().any(|(key, _)| key.starts_with(nlb::ACTIONS.name())) {
            let neighbours = self.cluster.services.in_namespace(&one.meta.namespace);
            for backend in neighbours.filter(|other| service::uses_service(one, &other.meta.name)) {
                self.add_service(&one.meta.namespace, &backend.meta.name);
            }
        }
    }

    fn add_service(&mut self, namespace: &str, name: &str) {
        if let Some(service) = self.cluster.services.get(namespace, name) {
            self.add(Kind::Service, &service.meta, &service.spec);
        }
    }

    fn add_gateway(&mut self, gateway: &Gateway) {
        let cluster = self.cluster;
        let Meta { namespace, name, .. } = &gateway.meta;
        self.add(Kind::Gateway, &gateway.meta, &gateway.spec);
        let of_class = cluster.gateway_classes.named(&gateway.spec.gateway_class_name);
        let of_class = of_class.and_then(|class| class.spec.parameters_ref.as_ref());
        for reference in of_class.into_iter().chain(&gateway.spec.infrastructure.parameters_ref) {
            self.add_balancer_configuration(reference, namespace);
        }
        for set in cluster.listener_sets.iter() {
            if set.spec.parent_ref.locate(&set.meta.namespace) == (namespace.as_str(), name.as_str()) {
                self.add(Kind::ListenerSet, &set.meta, &set.spec);
            }
        }
    }

    fn add_balancer_configuration(&mut self, reference: &Reference, home: &str) {
        let (namespace, name) = reference.locate(home);
        let Some(config) = self.cluster.balancer_configurations.get(namespace, name) else { return };
        self.add(Kind::LoadBalancerConfiguration, &config.meta, &config.spec);
        let named = config.spec.default_target_group_configuration.as_ref();
        if let Some(defaults) =
            named.and_then(|named| self.cluster.target_group_configurations.get(namespace, &named.name))
        {
            self.add(Kind::TargetGroupConfiguration, &defaults.meta, &defaults.spec);
        }
    }

    fn add_route(&mut self, route: Route) {
        let cluster = self.cluster;
        let object = route.object_ref();
        self.add(route.kind, route.meta, route.spec);
        for rule in route.spec.rules.iter().flatten() {
            let extensions = rule.filters.iter().filter_map(|filter| filter.extension_ref.as_ref());
            for config in extensions.filter_map(|one| cluster.rule_configurations.get(&object.namespace, &one.name)) {
                self.add(Kind::ListenerRuleConfiguration, &config.meta, &config.spec);
            }
            // A backend without a grant is left out, so that giving or withdrawing one is an edit.
            let backends = rule.backend_refs.iter().map(|backend| backend.target.locate(&object.namespace));
            for (namespace, name) in
                backends.filter(|(namespace, name)| cluster.permits(&object, Kind::Service, namespace, name))
            {
                self.add_service(namespace, name);
                for config in cluster.target_group_configurations.in_namespace(namespace) {
                    if config.spec.target_reference.as_ref().is_some_and(|target| target.name == name) {
                        self.add(Kind::TargetGroupConfiguration, &config.meta, &config.spec);
                    }
                }
            }
        }
    }
}

/// Drops what is empty, and sorts the keys.
fn normalize(value: &mut Value) {
    let is_empty = |value: &Value| [json!(null), json!(""), json!([]), json!({})].contains(value);
    match value {
        Value::Object(fields) => {
            fields.values_mut().for_each(normalize);
            fields.retain(|_, field| !is_empty(field));
            fields.sort_keys();
        }
        Value::Array(items) => items.iter_mut().for_each(normalize),
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::frontend::memberships;
    use crate::settings::Settings;

    const MANIFESTS: &str = r#"
{apiVersion: networking.k8s.io/v1, kind: IngressClass, metadata: {name: alb}, spec: {controller: ingress.k8s.aws/alb, parameters: {apiGroup: elbv2.k8s.aws, kind: IngressClassParams, name: alb}}}
---
{apiVersion: elbv2.k8s.aws/v1beta1, kind: IngressClassParams, metadata: {name: alb}, spec: {scheme: internal}}
---
{apiVersion: v1, kind: Service, metadata: {name: web}, spec: {type: LoadBalancer, loadBalancerClass: service.k8s.aws/nlb, selector: {app: web}, ports: [{port: 80}]}}
---
{apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: {name: site, annotations: {alb.ingress.kubernetes.io/tags: a=1, example.com/note: one}}, spec: {ingressClassName: alb, rules: [{http: {paths: [{path: /, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}]}}]}}
---
{apiVersion: gateway.networking.k8s.io/v1, kind: GatewayClass, metadata: {name: alb}, spec: {controllerName: gateway.k8s.aws/alb}}
---
{apiVersion: gateway.k8s.aws/v1beta1, kind: LoadBalancerConfiguration, metadata: {name: own}, spec: {ipAddressType: ipv4}}
---
{apiVersion: gateway.networking.k8s.io/v1, kind: Gateway, metadata: {name: main}, spec: {gatewayClassName: alb, infrastructure: {parametersRef: {name: own}}, listeners: [{name: http, protocol: HTTP, port: 8000}]}}
---
{apiVersion: gateway.networking.k8s.io/v1, kind: HTTPRoute, metadata: {name: site}, spec: {parentRefs: [{name: main}], rules: [{backendRefs: [{name: web, port: 80}]}]}}
"#;

    /// Of the Ingress, the Service and the Gateway.
    fn revisions(yaml: &str) -> Vec<String> {
        let cluster = Cluster::from_yaml(yaml);
        memberships(&cluster, &Settings::for_tests(&[]))
            .iter()
            .map(|membership| revision(membership, &cluster))
            .collect()
    }

    #[test]
    fn the_stored_form_stays_the_same() {
        let pinned = [
            "m1:2a1cc1fd486feaeb6c8f607ce29a60e8a0df7cb426552dd41a5c0d758b97543f",
            "m1:ba9bf4693c8f3281b3e27cd80c15477f3ed64771b331f1234fa80b5863672969",
            "m1:8ae834291149e61cb253399e7b77a113109c9561ddbb6c4299fcbf566d28256d",
        ];
        assert_eq!(revisions(MANIFESTS), pinned, "a change of form needs a new VERSION");
    }

    #[test]
    fn only_an_edit_of_what_a_stack_reads_changes_it() {
        let changed = |old: &str, new: &str| -> Vec<bool> {
            assert!(MANIFESTS.contains(old));
            revisions(&MANIFESTS.replace(old, new)).iter().zip(revisions(MANIFESTS)).map(|(a, b)| *a != b).collect()
        };
        assert_eq!(changed("note: one", "note: two"), [false, false, false]);
        assert_eq!(changed("{app: web}", "{app: next}"), [false, false, false]);
        assert_eq!(changed("tags: a=1", "tags: a=2"), [true, false, false]);
        assert_eq!(changed("scheme: internal", "scheme: internet-facing"), [true, false, false]);
        assert_eq!(changed("ipAddressType: ipv4", "ipAddressType: dualstack"), [false, false, true]);
        assert_eq!(changed("[{port: 80}]", "[{port: 80, targetPort: 81}]"), [true, true, true]);
    }
}
