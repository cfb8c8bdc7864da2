use serde_json::json;

use super::*;
use crate::model::{StackId, StackKind};

fn slice(name: &str, service: &str, version: u64) -> AnyObject {
    let metadata = json!({
        "namespace": "shop", "name": name, "resourceVersion": version.to_string(),
        "labels": {"kubernetes.io/service-name": service},
    });
    let json = json!({"metadata": metadata, "addressType": "IPv4", "endpoints": null, "ports": null});
    AnyObject::decode(Kind::EndpointSlice, &json.to_string()).unwrap()
}

#[test]
fn slices_are_found_by_their_current_service() {
    let mut cluster = Cluster::default();
    for (name, service) in [("b", "web"), ("a", "web"), ("c", "web"), ("c", "api")] {
        cluster.put(slice(name, service, 1));
    }
    let names = |cluster: &Cluster, service| {
        cluster.endpoint_slices.of_service("shop", service).map(|slice| slice.meta.name.to_string()).collect::<Vec<_>>()
    };
    assert_eq!(names(&cluster, "web"), ["a", "b"]);
    assert_eq!(names(&cluster, "api"), ["c"]);
    assert!(cluster.remove(Kind::EndpointSlice, "shop", "c").is_some());
    assert!(names(&cluster, "api").is_empty());
}

#[test]
fn a_table_is_ordered_by_namespace_and_then_name() {
    let mut cluster = Cluster::default();
    for (namespace, name) in [("a-b", "x"), ("a", "z"), ("b", "x"), ("a", "w"), ("a", "z")] {
        cluster.apply_yaml(&format!(
            "{{apiVersion: v1, kind: Service, metadata: {{namespace: {namespace}, name: {name}}}}}"
        ));
    }
    let names = |services: std::slice::Iter<Arc<Service>>| {
        Vec::from_iter(services.map(|one| format!("{}/{}", one.meta.namespace, one.meta.name)))
    };
    assert_eq!(names(cluster.services.iter()), ["a/w", "a/z", "a-b/x", "b/x"]);
    assert_eq!(names(cluster.services.in_namespace("a")), ["a/w", "a/z"]);
    assert_eq!(cluster.services.in_namespace("a-").count(), 0);
}

#[test]
fn an_ingress_is_linked_to_the_group_that_it_names_and_the_one_that_it_has_yet_to_leave() {
    let ingress = |finalizer| {
        format!(
            "{{apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: {{name: web, finalizers: [{finalizer}], \
             annotations: {{alb.ingress.kubernetes.io/group.name: ' new '}}}}}}"
        )
    };
    let counts =
        |cluster: &Cluster| ["old", "new"].map(|name| cluster.ingresses.linked(Link::Stack(name.into())).count());
    let mut cluster = Cluster::from_yaml(&ingress("group.ingress.k8s.aws/old"));
    assert_eq!(counts(&cluster), [1, 1]);
    cluster.apply_yaml(&ingress("group.ingress.k8s.aws/new"));
    assert_eq!(counts(&cluster), [0, 1]);
    cluster.apply_yaml(&ingress(""));
    assert_eq!(counts(&cluster), [0, 1]);
}

#[test]
fn a_binding_is_linked_to_the_stack_whose_labels_it_has() {
    let owned = StackKind::ALL.map(|kind| StackId::of_object(kind, "shop", "web"));
    for id in owned.into_iter().chain([StackId::of_group("front")]) {
        let manifest = json!({
            "apiVersion": "elbv2.k8s.aws/v1beta1", "kind": "TargetGroupBinding",
            "metadata": {"name": "a", "labels": id.labels()},
            "spec": {"serviceRef": {"name": "other", "port": 80}},
        });
        let cluster = Cluster::from_yaml(&manifest.to_string());
        assert_eq!(cluster.bindings.linked(Link::to_stack(&id)).count(), 1, "{id}");
    }
}

#[test]
fn a_new_resource_version_alone_is_stored_but_is_no_change() {
    let mut cluster = Cluster::default();
    assert!(cluster.put(slice("a", "web", 1)).is_some());
    assert!(cluster.put(slice("a", "web", 2)).is_none());
    assert_eq!(cluster.meta(Kind::EndpointSlice, "shop", "a").unwrap().resource_version, ResourceVersion(2));
    assert!(cluster.put(slice("a", "api", 3)).is_some());
}

#[test]
fn manifests_get_the_api_servers_defaults() {
    let cluster = Cluster::from_yaml(
        "
apiVersion: v1
kind: Service
metadata: {name: web, annotations: }
spec: {ports: [{port: 80}]}
---
{apiVersion: v1, kind: Namespace, metadata: {name: shop}}
---
{apiVersion: elbv2.k8s.aws/v1beta1, kind: IngressClassParams, metadata: {name: bare, namespace: ignored}}
---
{apiVersion: serving.knative.dev/v1, kind: Service, metadata: {name: other}}
",
    );
    let service = cluster.services.get("default", "web").unwrap();
    assert_eq!(service.spec.type_, ServiceType::ClusterIp);
    assert_eq!(service.spec.ports[0].target_port(), k8s_openapi::apimachinery::pkg::util::intstr::IntOrString::Int(80));
    assert_eq!(cluster.services.iter().count(), 1);
    assert_eq!(cluster.namespaces.named("shop").unwrap().meta.labels.get("kubernetes.io/metadata.name"), Some("shop"));
    assert!(cluster.class_params.named("bare").is_some());
}

#[test]
fn a_failure_names_the_field() {
    let manifest = json!({"apiVersion": "v1", "kind": "Service", "metadata": {}, "spec": {"ports": [{"port": "80"}]}});
    let error = Cluster::default().insert(manifest).unwrap_err();
    assert_eq!(error.to_string(), r#"spec.ports[0].port: the text "80" is not a whole number from 0 to 65535"#);
}

#[test]
fn a_pod_keeps_what_decides_about_its_targets() {
    let cluster = Cluster::from_yaml(
        r#"
apiVersion: v1
kind: Pod
metadata:
  name: web
  annotations:
    service.beta.kubernetes.io/aws-load-balancer-quic-enabled-containers: app,proxy
    vpc.amazonaws.com/pod-eni: '[{"eniId": "eni-1", "privateIp": "10.0.0.7"}]'
spec:
  readinessGates: [{conditionType: gate/set}, {conditionType: gate/unset}]
  containers: [{ports: [{name: http, containerPort: 80}], env: [{name: ID, value: AAAAAAAAAAE=}]}]
  initContainers:
    - {ports: [{name: setup, containerPort: 1}]}
    - {restartPolicy: Always, ports: [{name: quic, containerPort: 443}], env: [{name: ID, value: AAAAAAAAAAI=}]}
status:
  podIP: 10.0.0.7
  conditions:
    - {type: ContainersReady, status: "True", lastProbeTime: null}
    - {type: gate/set, status: "False", reason: Elb.InitialHealthChecking, lastTransitionTime: "2026-01-01T00:00:00Z"}
"#,
    );
    let pod = cluster.pods.get("default", "web").unwrap();
    assert!(pod.containers_ready && !pod.ready && pod.meta.annotations.is_empty());
    assert_eq!([pod.named_port("http"), pod.named_port("quic"), pod.named_port("setup")], [Some(80), Some(443), None]);
    assert_eq!(pod.branch_interface(pod.ip.unwrap()), Some("eni-1"));
    assert_eq!(pod.quic_server_id("ID", 443).unwrap(), "0x0000000000000002");
    assert_eq!(pod.quic_server_id("ID", 9).unwrap(), "0x0000000000000001");
    assert_eq!(pod.quic_server_id("OTHER", 80), None);
    let reason = |gate| pod.readiness_gate(gate).unwrap().condition.as_ref().map(|condition| condition.reason.as_str());
    assert_eq!([reason("gate/set"), reason("gate/unset")], [Some("Elb.InitialHealthChecking"), None]);
}
