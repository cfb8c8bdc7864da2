use super::*;

const ARN: &str = "arn:aws:elasticloadbalancing:eu-central-1:123456789012:targetgroup/k8s-shop-web/1";

/// Adds a binding, `namespace/name`, that was created in the given year.
fn bind(cluster: &mut Cluster, kind: Kind, name: &str, year: u32, extra: Value) {
    let (namespace, name) = name.split_once('/').unwrap();
    let binding = json!({
        "apiVersion": kind.api().0,
        "kind": kind.api().1,
        "metadata": {"namespace": namespace, "name": name, "generation": 1, "creationTimestamp": format!("{year}-01-01T00:00:00Z")},
        "spec": {"targetGroupARN": ARN, "serviceRef": {"name": "web", "port": 80}},
    });
    cluster.insert(merged(binding, extra)).unwrap().unwrap();
}

fn standings(cluster: &Cluster, provenance: Option<&Provenance>) -> Vec<String> {
    let describe = |key: BindingKey| {
        let binding = Binding::find(cluster, &key).unwrap();
        let standing = format!("{:?}", TargetGroupAccess::of(&binding, &binding.rivals(cluster), provenance, cluster));
        format!("{key} {}", standing.split('(').next().unwrap())
    };
    BindingKey::all(cluster).map(describe).collect()
}

fn shared(extra: Value) -> Value {
    merged(json!({"spec": {"multiClusterTargetGroup": true}}), extra)
}

fn labelled(stack: &StackId) -> Value {
    json!({"metadata": {"labels": stack.labels()}})
}

fn provenance(stack: &StackId, resource: &str) -> Option<Provenance> {
    Provenance::from_tags(&stack.tracking_tags("test", resource), "test")
}

#[test]
fn the_oldest_binding_acts_whatever_its_api_group_and_however_it_names_the_group() {
    let mut cluster = Cluster::default();
    let by_name = json!({"spec": {"targetGroupARN": null, "targetGroupName": "k8s-shop-web"}});
    bind(&mut cluster, Kind::TargetGroupBinding, "a/by-arn", 2022, json!({}));
    bind(&mut cluster, Kind::TargetGroupBinding, "a/by-name", 2023, by_name);
    let elsewhere = json!({"spec": {"targetGroupARN": ARN.replace("123456789012", "210987654321")}});
    bind(&mut cluster, Kind::TargetGroupBinding, "a/other-account", 2024, elsewhere);
    bind(&mut cluster, Kind::AutoModeTargetGroupBinding, "b/auto", 2021, json!({}));
    let all = standings(&cluster, None);
    assert_eq!([&all[0], &all[1], &all[3]], ["a/by-arn Outranked", "a/by-name Outranked", "b/auto Acts"]);

    let deleted = json!({"metadata": {"deletionTimestamp": "2025-01-01T00:00:00Z"}});
    bind(&mut cluster, Kind::AutoModeTargetGroupBinding, "b/auto", 2021, deleted);
    cluster.remove(Kind::TargetGroupBinding, "a", "by-name");
    assert_eq!(standings(&cluster, None)[..2], ["a/by-arn Acts", "a/other-account Acts"]);
}

#[test]
fn bindings_that_share_with_the_oldest_act_too() {
    let mut cluster = Cluster::default();
    bind(&mut cluster, Kind::TargetGroupBinding, "a/1", 2021, shared(json!({})));
    bind(&mut cluster, Kind::TargetGroupBinding, "a/2", 2022, json!({}));
    bind(&mut cluster, Kind::TargetGroupBinding, "a/3", 2023, shared(json!({})));
    assert_eq!(standings(&cluster, None), ["a/1 Acts", "a/2 Outranked", "a/3 Acts"]);
}

#[test]
fn a_generated_binding_outranks_older_ones_and_no_look_alike_passes_for_it() {
    let gateway = StackId::of_object(StackKind::AlbGateway, "infra", "main");
    let stacks =
        [(StackId::of_group("all"), "shop/site-web:80"), (gateway, "infra/main:shop-site:HTTPRoute-shop-web:80")];
    for (stack, resource) in stacks {
        let mut cluster = Cluster::default();
        bind(&mut cluster, Kind::TargetGroupBinding, "guest/k8s-shop-web", 2020, labelled(&stack));
        assert_eq!(standings(&cluster, provenance(&stack, resource).as_ref()), ["guest/k8s-shop-web Barred"]);
        bind(&mut cluster, Kind::TargetGroupBinding, "shop/copy", 2021, labelled(&stack));
        bind(&mut cluster, Kind::TargetGroupBinding, "shop/k8s-shop-web", 2022, labelled(&stack));
        assert_eq!(
            standings(&cluster, provenance(&stack, resource).as_ref()),
            ["guest/k8s-shop-web Barred", "shop/copy Outranked", "shop/k8s-shop-web Acts"]
        );
    }
}

#[test]
fn another_namespace_needs_a_grant_unless_it_was_live_without_one() {
    let mut cluster = Cluster::default();
    let stack = StackId::of_group("all");
    let guest = |cluster: &mut Cluster, status: Value| {
        bind(cluster, Kind::TargetGroupBinding, "guest/web", 2022, shared(json!({"status": status})));
        standings(cluster, provenance(&stack, "shop/site-web:80").as_ref()).remove(0)
    };
    bind(&mut cluster, Kind::TargetGroupBinding, "shop/k8s-shop-web", 2021, shared(labelled(&stack)));
    assert_eq!(guest(&mut cluster, json!({})), "guest/web Barred");
    assert_eq!(guest(&mut cluster, json!({"observedGeneration": 1})), "guest/web Inherited");
    let granted = json!({
        "type": GRANTED, "status": "True", "reason": "", "message": "", "lastTransitionTime": "2023-01-01T00:00:00Z",
    });
    assert_eq!(guest(&mut cluster, json!({"observedGeneration": 1, "conditions": [granted]})), "guest/web Barred");
    cluster.apply_yaml(
        "{apiVersion: gateway.networking.k8s.io/v1, kind: ReferenceGrant, metadata: {namespace: shop, name: guest}, spec: {
          from: [{group: elbv2.k8s.aws, kind: TargetGroupBinding, namespace: guest}], to: [{group: '', kind: Service, name: web}]}}",
    );
    assert_eq!(guest(&mut cluster, json!({})), "guest/web Granted");
}
