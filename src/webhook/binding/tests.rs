use lbc_core::cluster::Cluster;
use serde_json::{Value, json};

use super::rules::*;
use super::{AdmissionResult, Spec, check_offline};

fn spec(fields: Value) -> Spec {
    let mut spec = json!({"serviceRef": {"name": "web", "port": 80}});
    json_patch::merge(&mut spec, &fields);
    serde_json::from_value(spec).unwrap()
}

fn filled() -> Spec {
    spec(json!({
        "targetGroupName": "web", "targetGroupARN": "arn:web", "targetType": "ip",
        "ipAddressType": "ipv6", "vpcID": "vpc-2", "targetGroupProtocol": "HTTP",
    }))
}

fn message(admission: AdmissionResult) -> String {
    admission.err().map(|denial| denial.message).unwrap_or_default()
}

#[test]
fn a_replacement_keeps_what_was_filled_in_but_not_another_groups_arn() {
    let mut same = spec(json!({"targetGroupName": "web"}));
    keep_filled(&mut same, &filled());
    assert!(is_filled(&same) && same == filled());
    let mut renamed = spec(json!({"targetGroupName": "other"}));
    keep_filled(&mut renamed, &filled());
    assert_eq!(renamed.target_group_arn, "");
}

#[test]
fn an_old_binding_may_gain_only_the_implied_values() {
    let old = spec(json!({"targetGroupARN": "arn:web", "targetType": "ip"}));
    let implied =
        spec(json!({"targetGroupARN": "arn:web", "targetType": "ip", "ipAddressType": "ipv4", "vpcID": "vpc-1"}));
    assert_eq!(check_immutable(&implied, &old, "vpc-1"), Ok(()));
    assert!(
        message(check_immutable(&filled(), &old, "vpc-1")).starts_with("spec.ipAddressType, spec.vpcID cannot change")
    );
    let moved = spec(json!({"targetGroupARN": "arn:other", "targetType": "instance"}));
    assert!(
        message(check_immutable(&moved, &old, "vpc-1"))
            .starts_with("spec.targetGroupARN, spec.targetType cannot change")
    );
}

#[test]
fn fields_must_suit_the_target_type() {
    for (fields, field) in [
        (json!({}), "spec.targetType"),
        (json!({"targetType": "ip", "nodeSelector": {}}), "spec.nodeSelector"),
        (json!({"targetType": "instance", "iamRoleArnToAssume": "arn:role"}), "spec.iamRoleArnToAssume"),
    ] {
        assert!(message(check_alone(&spec(fields))).starts_with(field));
    }
    assert_eq!(check_alone(&spec(json!({"targetType": "instance", "nodeSelector": {}}))), Ok(()));
}

#[test]
fn a_target_group_is_shared_only_if_every_binding_says_so() {
    for (first, second, allowed) in
        [(false, false, false), (true, false, false), (false, true, false), (true, true, true)]
    {
        let sharing = |multi| spec(json!({"targetGroupARN": "arn:web", "multiClusterTargetGroup": multi}));
        let mut cluster = Cluster::default();
        for (name, multi, created) in
            [("first", first, "2024-01-01T00:00:00Z"), ("second", second, "2025-01-01T00:00:00Z")]
        {
            let metadata = json!({"namespace": "shop", "name": name, "creationTimestamp": created});
            let stored = json!({
                "apiVersion": "elbv2.k8s.aws/v1beta1", "kind": "TargetGroupBinding", "metadata": metadata, "spec": sharing(multi),
            });
            cluster.insert(stored).unwrap();
        }
        assert_eq!(message(check_offline(&cluster, "shop", "second")).contains("shop/first"), !allowed);
        assert_eq!(check_offline(&cluster, "shop", "first"), Ok(()));
    }
}
