use serde_json::{Value, json};

use super::*;
use crate::assemble::offline::Offline;
use crate::binding::{Binding, BindingKey};
use crate::cluster::DecodeError;
use crate::facts::Live;
use crate::frontend;
use crate::settings::Settings;

const CLUSTER: &str = "
{apiVersion: networking.k8s.io/v1, kind: IngressClass, metadata: {name: alb}, spec: {controller: ingress.k8s.aws/alb}}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {namespace: shop, name: site, annotations: {alb.ingress.kubernetes.io/group.name: public}}
spec: {ingressClassName: alb, defaultBackend: {service: {name: web, port: {number: 80}}}}
---
apiVersion: v1
kind: Service
metadata: {namespace: shop, name: web}
spec: {type: NodePort, selector: {app: web}, ports: [{port: 80, nodePort: 30080}]}
---
{apiVersion: v1, kind: Service, metadata: {namespace: shop, name: api}, spec: {ports: [{port: 80, nodePort: 30081}]}}
---
apiVersion: v1
kind: Service
metadata: {namespace: shop, name: edge}
spec: {type: LoadBalancer, loadBalancerClass: service.k8s.aws/nlb, ports: [{port: 80, nodePort: 30082}]}
---
{apiVersion: gateway.networking.k8s.io/v1, kind: GatewayClass, metadata: {name: alb}, spec: {controllerName: gateway.k8s.aws/alb}}
---
{apiVersion: gateway.k8s.aws/v1beta1, kind: LoadBalancerConfiguration, metadata: {namespace: shop, name: base}}
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: {namespace: shop, name: main}
spec:
  gatewayClassName: alb
  allowedListeners: {namespaces: {from: All}}
  infrastructure: {parametersRef: {name: base}}
  listeners: [{name: http, protocol: HTTP, port: 80}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {namespace: shop, name: home}
spec: {parentRefs: [{name: main}], rules: [{backendRefs: [{name: web, port: 80}]}]}
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {namespace: shop, name: admin}
spec:
  parentRefs: [{name: main}]
  rules:
    - matches: [{path: {value: /admin}}]
      filters: [{type: ExtensionRef, extensionRef: {group: gateway.k8s.aws, kind: ListenerRuleConfiguration, name: sso}}]
      backendRefs: [{name: api, port: 80}]
---
apiVersion: elbv2.k8s.aws/v1beta1
kind: TargetGroupBinding
metadata: {namespace: shop, name: pods}
spec: {targetGroupARN: 'arn:pods', targetType: ip, serviceRef: {name: web, port: 80}}
---
apiVersion: elbv2.k8s.aws/v1beta1
kind: TargetGroupBinding
metadata: {namespace: shop, name: nodes}
spec: {targetGroupARN: 'arn:nodes', targetType: instance, serviceRef: {name: web, port: 80}}";

/// The names of the objects that are held for a doubt.
fn held(cluster: &Cluster) -> String {
    let settings = Settings::for_tests(&[]);
    let mut names = Vec::new();
    for membership in frontend::memberships(cluster, &settings) {
        if of_stack(&membership, cluster, &settings).is_some() {
            names.extend(membership.objects().map(|object| object.name.clone()));
            continue;
        }
        let mut stack =
            Offline::default().build(Live::default(), |facts| frontend::build(&membership, cluster, &settings, facts));
        hold_members(&mut stack, cluster);
        for diagnostic in stack.diagnostics.iter().filter(|one| one.code == Code::UnreadableObject) {
            assert!(stack.members.contains(&diagnostic.object) && stack.is_held(&diagnostic.object));
            names.push(diagnostic.object.name.clone());
        }
    }
    let bindings = BindingKey::all(cluster).filter_map(|key| Binding::find(cluster, &key));
    names.extend(bindings.filter(|one| of_binding(one, cluster).is_some()).map(|one| one.object.name));
    names.sort();
    names.join(" ")
}

/// The cluster as a process sees it that has never been able to read this object.
fn without(kind: Kind, namespace: &str, name: &str, spec: Value) -> Cluster {
    let mut cluster = Cluster::from_yaml(CLUSTER);
    cluster.remove(kind, namespace, name);
    let object = ObjectRef { kind, namespace: namespace.into(), name: name.into(), uid: String::new() };
    let manifest = json!({"metadata": {"namespace": namespace, "name": name}, "spec": spec});
    let error = DecodeError { path: "spec.mode".into(), cause: "unknown variant".into() };
    cluster.unreadable.insert(object, Unreadable::new(&manifest.to_string(), &error));
    cluster
}

#[test]
fn a_failing_watch_holds_what_reads_its_kind() {
    for (kind, expected) in [
        (Kind::Service, "admin edge home main nodes pods site"),
        (Kind::TargetGroupBinding, "admin edge home main nodes pods site"),
        (Kind::Ingress, "site"),
        (Kind::IngressClassParams, "site"),
        (Kind::Namespace, "admin home main site"),
        (Kind::HttpRoute, "admin home main"),
        (Kind::ReferenceGrant, "admin home main"),
        (Kind::TcpRoute, ""),
        (Kind::EndpointSlice, "pods"),
        (Kind::Pod, "pods"),
        (Kind::Node, "nodes"),
    ] {
        let mut cluster = Cluster::from_yaml(CLUSTER);
        cluster.stale.insert(kind, "forbidden".into());
        assert_eq!(held(&cluster), expected, "{kind}");
    }
}

#[test]
fn an_unreadable_object_holds_only_what_may_use_it() {
    for (kind, namespace, name, words, expected) in [
        (Kind::TargetGroupConfiguration, "shop", "tuning", json!(["web"]), "home"),
        (Kind::TargetGroupConfiguration, "other", "tuning", json!(["web"]), ""),
        (Kind::ListenerRuleConfiguration, "shop", "sso", json!([]), "admin"),
        (Kind::LoadBalancerConfiguration, "shop", "base", json!([]), "admin home main"),
        (Kind::LoadBalancerConfiguration, "shop", "unused", json!([]), ""),
        (Kind::HttpRoute, "shop", "home", json!(["main"]), "home"),
        (Kind::HttpRoute, "other", "home", json!(["main"]), ""),
        (Kind::ListenerSet, "other", "more", json!(["shop", "main"]), "admin home main"),
        (Kind::ReferenceGrant, "other", "open", json!(["shop"]), "admin home main"),
        (Kind::IngressClassParams, "", "guard", json!(["public"]), "site"),
        (Kind::IngressClassParams, "", "unused", json!([]), ""),
        (Kind::Ingress, "other", "member", json!(["group.ingress.k8s.aws/public"]), "site"),
        (Kind::Ingress, "other", "newcomer", json!(["public"]), ""),
        (Kind::Service, "shop", "web", json!([]), "home nodes pods site"),
        (Kind::EndpointSlice, "shop", "web-1", json!(["web"]), "pods"),
        (Kind::Pod, "shop", "web-1", json!(["web"]), "pods"),
        (Kind::Pod, "shop", "db-1", json!(["db"]), ""),
        (Kind::TargetGroupBinding, "shop", "generated", json!(["public"]), "site"),
        (Kind::TargetGroupBinding, "other", "copied", json!(["public"]), ""),
        (Kind::TargetGroupBinding, "other", "older", json!(["arn:pods", "elbv2.k8s.aws/resources"]), "pods"),
    ] {
        assert_eq!(held(&without(kind, namespace, name, words)), expected, "{kind} {namespace}/{name}");
    }
}

#[test]
fn a_younger_unreadable_binding_does_not_hold_the_one_that_serves() {
    let mut cluster =
        without(Kind::TargetGroupBinding, "other", "late", json!(["arn:pods", "elbv2.k8s.aws/resources"]));
    cluster.unreadable.values_mut().for_each(|unreadable| unreadable.created = Some(jiff::Timestamp::MAX));
    assert_eq!(held(&cluster), "");
}

#[test]
fn a_binding_that_was_never_read_is_not_taken_for_deleted() {
    let cluster = without(Kind::TargetGroupBinding, "shop", "pods", json!([]));
    assert!(may_exist(Kind::TargetGroupBinding, "shop", "pods", &cluster));
    assert!(!may_exist(Kind::TargetGroupBinding, "shop", "gone", &cluster));
}

#[test]
fn a_generated_binding_is_not_cleaned_up_while_its_gateway_is_unreadable() {
    let mut cluster = without(Kind::Gateway, "shop", "main", json!([]));
    cluster.apply_yaml(
        "
apiVersion: elbv2.k8s.aws/v1beta1
kind: TargetGroupBinding
metadata:
  namespace: shop
  name: generated
  deletionTimestamp: '2030-01-01T00:00:00Z'
  labels: {gateway.k8s.aws.alb/stack-namespace: shop, gateway.k8s.aws.alb/stack-name: main}
spec: {targetGroupARN: 'arn:generated', targetType: ip, serviceRef: {name: web, port: 80}}",
    );
    assert_eq!(held(&cluster), "generated");
}

#[test]
fn a_binding_that_relies_on_a_grant_is_held_while_grants_cannot_be_watched() {
    let mut cluster = Cluster::from_yaml(CLUSTER);
    cluster.apply_yaml(
        "
apiVersion: elbv2.k8s.aws/v1beta1
kind: TargetGroupBinding
metadata: {namespace: shop, name: granted}
spec: {targetGroupARN: 'arn:granted', targetType: ip, serviceRef: {name: api, port: 80}}
status:
  conditions:
    - {type: PodsGranted, status: 'True', reason: ReferenceGrant, message: '', lastTransitionTime: '2030-01-01T00:00:00Z'}",
    );
    assert_eq!(held(&cluster), "");
    cluster.stale.insert(Kind::ReferenceGrant, "forbidden".into());
    assert_eq!(held(&cluster), "admin granted home main");
}
