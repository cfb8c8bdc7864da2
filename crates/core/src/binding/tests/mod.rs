use serde_json::{Value, json};

use super::*;
use crate::settings::Settings;

mod endpoints;
mod external;
mod leftovers;
mod network;
mod pool;
mod rivals;
mod targets;

/// A cluster with the Service `web` and a binding of the same name, whose spec has `extra` laid over it.
struct World {
    cluster: Cluster,
    settings: Settings,
}

fn merged(mut base: Value, extra: Value) -> Value {
    json_patch::merge(&mut base, &extra);
    base
}

impl World {
    fn new(extra: Value) -> Self {
        let mut world = Self { cluster: Cluster::default(), settings: Settings::for_tests(&[]) };
        let spec = json!({"targetGroupARN": "arn:x", "targetType": "ip", "serviceRef": {"name": "web", "port": 80}});
        world.add(Kind::TargetGroupBinding, "web", json!({"spec": merged(spec, extra)}));
        world.service(json!({}));
        world.node("a", json!({}));
        world
    }

    fn add(&mut self, kind: Kind, name: &str, rest: Value) {
        let metadata = json!({"name": name, "creationTimestamp": "2023-11-14T22:13:20Z"});
        let base = json!({"apiVersion": kind.api().0, "kind": kind.api().1, "metadata": metadata});
        self.cluster.insert(merged(base, rest)).unwrap().unwrap();
    }

    fn service(&mut self, extra: Value) {
        let ports = json!([{"name": "http", "port": 80, "nodePort": 30080}]);
        let spec = json!({"type": "NodePort", "selector": {"app": "web"}, "ports": ports});
        self.add(Kind::Service, "web", json!({"spec": merged(spec, extra)}));
    }

    fn node(&mut self, name: &str, extra: Value) {
        let node = json!({
            "metadata": {"labels": {"topology.kubernetes.io/zone": format!("zone-{name}")}},
            "spec": {"providerID": format!("aws:///zone/i-{name}")},
            "status": {"conditions": [{"type": "Ready", "status": "True"}]},
        });
        self.add(Kind::Node, name, merged(node, extra));
    }

    /// The pod `p<n>` has the address `10.0.1.<n>`.
    fn pod(&mut self, n: u8, extra: Value) {
        let conditions = json!([{"type": "Ready", "status": "True"}, {"type": "ContainersReady", "status": "True"}]);
        let pod = json!({
            "spec": {"nodeName": "a", "containers": [{"ports": [{"name": "http", "containerPort": 8080}]}]},
            "status": {"podIP": format!("10.0.1.{n}"), "conditions": conditions},
        });
        self.add(Kind::Pod, &format!("p{n}"), merged(pod, extra));
    }

    /// Lists pods in the Service's slice, each with its conditions.
    fn slice(&mut self, entries: &[(u8, Value)]) {
        let entry = |(n, conditions): &(u8, Value)| {
            let pod = json!({"kind": "Pod", "name": format!("p{n}")});
            json!({"addresses": [format!("10.0.1.{n}")], "conditions": conditions, "targetRef": pod})
        };
        let slice = json!({
            "metadata": {"labels": {"kubernetes.io/service-name": "web"}},
            "addressType": "IPv4",
            "ports": [{"name": "http", "port": 8080}, {"name": "metrics", "port": 9090}],
            "endpoints": entries.iter().map(entry).collect::<Vec<_>>(),
        });
        self.add(Kind::EndpointSlice, "web-1", slice);
    }

    fn binding(&self) -> Binding {
        Binding::find(&self.cluster, &BindingKey::all(&self.cluster).next().unwrap()).unwrap()
    }

    fn resolve(&self) -> Result<Endpoints, EndpointsError> {
        Endpoints::resolve(&self.binding(), &self.cluster, &self.settings)
    }

    fn targets(&self) -> Vec<String> {
        self.resolve().unwrap().targets.keys().map(ToString::to_string).collect()
    }

    fn warnings(&self) -> Vec<Code> {
        self.resolve().unwrap().warnings.iter().map(|warning| warning.code).collect()
    }
}

fn target(n: u8) -> TargetId {
    TargetId { id: format!("10.0.1.{n}"), port: 8080, quic_server_id: None }
}

#[test]
fn the_checkpoint_is_the_one_that_upstream_computes() {
    let mut world = World::new(json!({}));
    world.pod(5, json!({}));
    world.slice(&[(5, json!({}))]);
    let mut binding = world.binding();
    binding.spec.service_ref.name = "web-svc".into();
    assert_eq!(
        checkpoint::of(&binding, &world.resolve().unwrap()),
        "oXfcSQy7jZJUMf6BKww3_UitM_YC95ex_Tumq_MGtY0/gCi39M3a8r3mpTsl-3oyCaVjYzq-1jiJ320xOZKkhfo"
    );
}

#[test]
fn a_groups_binding_belongs_to_the_members_that_route_to_its_service() {
    let mut world = World::new(json!({}));
    let mut binding = world.binding();
    assert!(binding.owners(&world.cluster).is_empty());
    binding.meta.labels = [("ingress.k8s.aws/stack", "shop")].into_iter().collect();
    assert_eq!(binding.owners(&world.cluster)[0].to_string(), "Service default/web");
    for (name, service) in [("mine", "web"), ("other", "api")] {
        let backend = json!({"service": {"name": service, "port": {"number": 80}}});
        let metadata = json!({"finalizers": ["group.ingress.k8s.aws/shop"]});
        world.add(Kind::Ingress, name, json!({"metadata": metadata, "spec": {"defaultBackend": backend}}));
    }
    let owners: Vec<_> = binding.owners(&world.cluster).iter().map(ToString::to_string).collect();
    assert_eq!(owners, ["Ingress default/mine"]);
}
