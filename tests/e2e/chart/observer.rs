use std::collections::BTreeSet;

use super::*;
use crate::observer::findings;

const OBSERVER: &str = "lbc-observer";

#[test]
fn an_observer_shares_no_object_with_the_release_whose_values_it_copies() {
    let mut values = json!({
        "fullnameOverride": "lbc", "enableCertManager": true, "enableAutoModeAPI": true, "autoscaling": {"enabled": true},
        "podDisruptionBudget": {"maxUnavailable": 1}, "serviceMonitor": {"enabled": true},
        "clusterSecretsPermissions": {"namespaces": ["shop"]},
    });
    for namespace in [json!(null), json!("shop")] {
        values["watchNamespace"] = namespace;
        values["observeOnly"] = json!(false);
        let identity = |object: &Value| format!("{} {}", object["kind"], object["metadata"]["name"]);
        let in_charge: BTreeSet<_> = render(&values).iter().map(identity).collect();
        values["observeOnly"] = json!(true);
        for object in render_as("second", &values) {
            assert!(!in_charge.contains(&identity(&object)), "{object}");
            let kind = object["kind"].as_str().unwrap();
            let is_harmless = ["Deployment", "Service", "ServiceAccount", "ServiceMonitor"].contains(&kind);
            assert!(is_harmless || kind.contains("Role"), "{object}");
            let rules = object["rules"].as_array().into_iter().flatten();
            for verb in rules.flat_map(|rule| rule["verbs"].as_array().unwrap()) {
                assert!(["get", "list", "watch"].contains(&verb.as_str().unwrap()), "{object}");
            }
        }
    }
}

#[test]
fn an_observer_takes_neither_the_place_nor_the_account_of_the_controller() {
    let refusal = |release, values| helm(&["template", release], &values).success().unwrap_err().to_string();
    assert!(refusal(NAME, json!({"observeOnly": true})).contains("Install a second release"));
    let borrowed = json!({"observeOnly": true, "serviceAccount": {"create": false, "name": NAME}});
    assert!(refusal(OBSERVER, borrowed).contains("a ServiceAccount of its own"));
}

#[test]
fn an_observer_finds_nothing_under_its_read_only_roles_and_the_commands_pass_it_over() {
    let env = Env::without_controller();
    let release = Release::install(&env, json!({}));
    release.start();
    env.app("web", 1);
    let secure = [("scheme", "internet-facing"), ("certificate-arn", cloud::WILDCARD_CERTIFICATE)];
    env.apply(&ingress("web", "/", "web", &secure));
    env.apply(&nlb("edge", "web", &[]));
    ["ingress/web", "service/edge"].into_iter().for_each(|object| _ = env.address(object));
    env.settle();

    let values = json!({"observeOnly": true, "fullnameOverride": OBSERVER, "syncPeriod": "1s"});
    release.install_as(OBSERVER, values);
    env.stop_controller();
    must(env.enforce_policy(&[project_file("iam/observe-only.json")], &[]));
    env.start_controller(release.launch_of(OBSERVER));
    env.wait_eq("the findings", [0.0; 3], || findings(&env.controller()));
    let log = env.controller().log();
    assert!(!log.contains("forbidden") && !log.contains("cannot"), "{log}");
    let calls = env.cloud.calls();
    assert!(calls.iter().all(|call| call.error.is_none()), "{calls:?}");

    let report = env.cli(&["doctor"]).stdout;
    assert!(report.contains(&format!("{NAMESPACE}/{NAME}")) && !report.contains(OBSERVER), "{report}");
}
