//! LoadBalancerConfigurations and TargetGroupConfigurations, and which of them wins where several apply.

use lbc_aws_types::{Attributes, Tags};
use serde::Serialize;

use super::path;
use crate::api::KeyValue;
use crate::api::gateway::{LoadBalancerConfigurationSpec, MergingMode, TargetGroupProps};
use crate::api::gateway_api::Reference;
use crate::assemble::Fault;
use crate::aws_values::{self, Doubt};
use crate::cluster::{
    Cluster, Gateway, GatewayClass, LoadBalancerConfiguration, Meta, Object, TargetGroupConfiguration,
};
use crate::diagnostic::{Code, Field, Kind, ObjectRef};

/// Settings from several places, the strongest first. They merge field by field.
pub(super) struct Layers<'a, T>(Vec<Layer<'a, T>>);

struct Layer<'a, T> {
    object: ObjectRef,
    path: String,
    values: &'a T,
}

impl<'a, T: Serialize> Layers<'a, T> {
    pub fn get<V>(&self, read: impl Fn(&'a T) -> Option<V>) -> Option<V> {
        self.0.iter().find_map(|layer| read(layer.values))
    }

    /// The values of each layer, with the `namespace/name` of the object that states them.
    pub fn by_object(&self) -> impl Iterator<Item = (String, &'a T)> {
        self.0.iter().map(|layer| (format!("{}/{}", layer.object.namespace, layer.object.name), layer.values))
    }

    pub fn count(&self) -> usize {
        self.0.len()
    }

    pub fn tags(&self, read: impl Fn(&'a T) -> &'a Option<Tags>) -> Tags {
        self.0.iter().rev().flat_map(|layer| read(layer.values).clone().unwrap_or_default()).collect()
    }

    pub fn pairs(&self, read: impl Fn(&'a T) -> &'a Vec<KeyValue>) -> Attributes {
        self.0.iter().rev().flat_map(|layer| KeyValue::to_map(read(layer.values))).collect()
    }

    /// What speaks against the values that are passed on to AWS, in each layer.
    pub fn doubts(&self) -> impl Iterator<Item = (Field, Fault)> {
        self.0.iter().flat_map(|layer| {
            let doubts = aws_values::check_spec(&serde_json::json!(layer.values), &layer.path).into_iter();
            doubts.map(|(path, Doubt { code, message, fix })| {
                (Field::PathOf(Box::new(layer.object.clone()), path), Fault { code, message, fix })
            })
        })
    }

    /// Where a setting is stated, by its name in a manifest; the object that uses it, if nowhere.
    pub fn field(&self, name: &str) -> Field {
        let states = |layer: &&Layer<T>| serde_json::to_value(layer.values).is_ok_and(|json| json.get(name).is_some());
        let place = |layer: &Layer<T>| Field::PathOf(Box::new(layer.object.clone()), format!("{}.{name}", layer.path));
        self.0.iter().find(states).map_or(Field::Object, place)
    }
}

pub(super) struct GatewayConfig<'a> {
    pub balancer: Layers<'a, LoadBalancerConfigurationSpec>,
    /// The one that the Gateway names itself.
    pub own: Option<&'a LoadBalancerConfiguration>,
    /// The defaults for all target groups, the strongest first.
    defaults: Vec<&'a TargetGroupConfiguration>,
}

/// One LoadBalancerConfiguration, with the TargetGroupConfiguration that it names.
type ConfigurationPair<'a> = (&'a LoadBalancerConfiguration, Option<&'a TargetGroupConfiguration>);

impl<'a> GatewayConfig<'a> {
    pub fn none() -> Self {
        Self { balancer: Layers(Vec::new()), own: None, defaults: Vec::new() }
    }

    pub fn find(gateway: &Gateway, class: &GatewayClass, cluster: &'a Cluster) -> Result<Self, (Field, Fault)> {
        let of_class = of_class(class, cluster).map_err(|fault| {
            let message = format!("its {} is not accepted: {}", class.object_ref(), fault.message);
            (path("spec.gatewayClassName"), Fault { message, ..fault })
        })?;
        let own = gateway.spec.infrastructure.parameters_ref.as_ref();
        let own = own.map(|reference| source(reference, &gateway.meta.namespace, cluster)).transpose();
        let own = own.map_err(|fault| (path("spec.infrastructure.parametersRef"), fault))?;
        let mut sources: Vec<ConfigurationPair> = of_class.into_iter().chain(own).collect();
        if of_class.is_some_and(|(config, _)| config.spec.merging_mode == Some(MergingMode::PreferGateway)) {
            sources.reverse();
        }
        let layer = |&(config, _): &ConfigurationPair<'a>| Layer {
            object: config.object_ref(),
            path: "spec".into(),
            values: &config.spec,
        };
        let defaults = sources.iter().filter_map(|(_, defaults)| *defaults).collect();
        let balancer = Layers(sources.iter().map(layer).collect());
        Ok(Self { balancer, own: own.map(|(config, _)| config), defaults })
    }

    /// What the Gateway's own configuration states, if the class's states something else and wins.
    pub fn overruled<V: PartialEq>(&self, read: impl Fn(&'a LoadBalancerConfigurationSpec) -> Option<V>) -> Option<V> {
        let own = read(&self.own?.spec)?;
        (self.balancer.get(read).as_ref() != Some(&own)).then_some(own)
    }

    /// The settings of the target group through which a route reaches a Service or a Gateway.
    pub fn target_group(
        &self,
        route: &ObjectRef,
        kind: Kind,
        backend: &Meta,
        cluster: &'a Cluster,
    ) -> Layers<'a, TargetGroupProps> {
        let mut own = cluster.target_group_configurations.in_namespace(&backend.namespace).map(|config| &**config);
        let own = own.find(|config| target_of(config) == Some((kind, backend.name.as_str())));
        let defaults = if kind == Kind::Service { &self.defaults[..] } else { &[] };
        let mut layers = Vec::new();
        // Of two defaults, only the stronger one's entries for routes count.
        let by_route = own.iter().chain(defaults.first()).map(|config| (*config, true));
        for (config, by_route) in by_route.chain(defaults.iter().skip(1).map(|config| (*config, false))) {
            let layer = |path: String, values| Layer { object: config.object_ref(), path, values };
            if let Some(index) = entry_for(config, route).filter(|_| by_route) {
                let values = &config.spec.route_configurations[index].target_group_props;
                layers.push(layer(format!("spec.routeConfigurations[{index}].targetGroupProps"), values));
            }
            layers.push(layer("spec.defaultConfiguration".into(), &config.spec.default_configuration));
        }
        Layers(layers)
    }
}

/// The kind and name of the backend that a configuration is for.
pub(super) fn target_of(config: &TargetGroupConfiguration) -> Option<(Kind, &str)> {
    let target = config.spec.target_reference.as_ref()?;
    let named = target.kind.as_deref().unwrap_or("Service");
    Some(([Kind::Service, Kind::Gateway].into_iter().find(|kind| kind.api().1 == named)?, &target.name))
}

/// The first of the most specific entries that match the route.
fn entry_for(config: &TargetGroupConfiguration, route: &ObjectRef) -> Option<usize> {
    let kind = route.kind.api().1;
    let namespace = route.namespace.as_str();
    let name = route.name.as_str();
    [(namespace, name), (namespace, ""), ("", "")].into_iter().find_map(|(namespace, name)| {
        let mut entries = config.spec.route_configurations.iter().map(|entry| &entry.route_identifier);
        entries.position(|id| (&*id.kind, &*id.namespace, &*id.name) == (kind, namespace, name))
    })
}

pub(super) fn of_class<'a>(class: &GatewayClass, cluster: &'a Cluster) -> Result<Option<ConfigurationPair<'a>>, Fault> {
    let Some(reference) = &class.spec.parameters_ref else { return Ok(None) };
    let lacking = || Fault::invalid("parametersRef has no namespace", "add that of the LoadBalancerConfiguration");
    source(reference, reference.namespace.as_deref().ok_or_else(lacking)?, cluster).map(Some)
}

/// As upstream has it, only the name in the reference counts, and not its group or kind.
fn source<'a>(reference: &Reference, namespace: &str, cluster: &'a Cluster) -> Result<ConfigurationPair<'a>, Fault> {
    let missing = |kind: Kind, name: &str| {
        let message = format!("there is no {kind} {name:?} in the namespace {namespace:?}");
        Fault::new(Code::MissingObject, message, "create it, or correct the name")
    };
    let config = cluster.balancer_configurations.get(namespace, &reference.name);
    let config = config.ok_or_else(|| missing(Kind::LoadBalancerConfiguration, &reference.name))?;
    let Some(named) = &config.spec.default_target_group_configuration else { return Ok((config, None)) };
    let defaults = cluster.target_group_configurations.get(namespace, &named.name);
    let defaults = defaults.ok_or_else(|| missing(Kind::TargetGroupConfiguration, &named.name))?;
    if defaults.spec.target_reference.is_some() {
        let message = format!("{} has a targetReference, so it cannot be a default", defaults.object_ref());
        return Err(Fault::invalid(message, "remove its targetReference, or name another one"));
    }
    Ok((config, Some(defaults)))
}
