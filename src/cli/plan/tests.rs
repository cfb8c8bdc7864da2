use std::path::Path;

use clap::{Args, FromArgMatches};
use lbc_core::diagnostic::Kind;
use lbc_core::generated::assert_current;
use serde_json::{Value, json};

use super::*;

fn planned_offline(path: &str) -> String {
    let matches = PlanCommand::augment_args(clap::Command::new("plan")).get_matches_from(["plan"]);
    let input = manifests::read(&[Path::new(env!("CARGO_MANIFEST_DIR")).join(path)]);
    let (report, _) = PlanCommand::from_arg_matches(&matches).unwrap().offline(&input);
    output::text(&report)
}

#[test]
fn the_examples_are_planned_offline() {
    assert_current("tests/golden/plan/examples.txt", &planned_offline("examples"));
}

#[test]
fn packed_members_are_planned_into_shared_rules_and_target_groups() {
    assert_current("tests/golden/plan/packing.txt", &planned_offline("tests/golden/plan/packing.yaml"));
}

#[test]
fn a_manifest_inherits_what_applying_it_would_leave() {
    let applied = json!({"metadata": {"annotations": {"removed": "1"}}}).to_string();
    let annotations =
        json!({"removed": "1", "added": "2", "kubectl.kubernetes.io/last-applied-configuration": applied});
    let ports = json!([{"name": "a", "port": 80, "nodePort": 30001}]);
    let live = json!({
        "metadata": {"uid": "live", "annotations": annotations},
        "spec": {"type": "LoadBalancer", "loadBalancerClass": "ours", "ports": ports},
    });
    let ports = json!([{"name": "b", "port": 80}, {"name": "a", "port": 81}]);
    let mut manifest = json!({"metadata": {"uid": "exported"}, "spec": {"type": "LoadBalancer", "ports": ports}});
    overlay::inherit(&mut manifest, &live, Kind::Service);
    let fields = "metadata/uid metadata/annotations/removed metadata/annotations/added spec/loadBalancerClass \
        spec/ports/0/nodePort spec/ports/1/nodePort";
    let found = fields.split(' ').map(|field| manifest.pointer(&format!("/{field}")).cloned().unwrap_or_default());
    assert_eq!(Value::from_iter(found), json!(["live", null, "2", "ours", null, 30001]));
}

#[test]
fn an_ingress_keeps_the_class_that_it_got_by_default() {
    let class_after = |applied: Value| {
        let annotations = json!({"kubectl.kubernetes.io/last-applied-configuration": applied.to_string()});
        let live = json!({"metadata": {"annotations": annotations}, "spec": {"ingressClassName": "alb"}});
        let mut manifest = json!({"metadata": {}, "spec": {}});
        overlay::inherit(&mut manifest, &live, Kind::Ingress);
        manifest["spec"]["ingressClassName"].clone()
    };
    assert_eq!(class_after(json!({"spec": {}})), "alb");
    assert_eq!(class_after(json!({"spec": {"ingressClassName": "alb"}})), Value::Null);
}
