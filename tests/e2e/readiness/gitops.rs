//! The health checks in `gitops/`, run by the interpreters of Argo CD and Flux on what the controller writes.

use std::path::PathBuf;
use std::process::Command;
use std::sync::LazyLock;

use super::*;

static JUDGE: LazyLock<PathBuf> = LazyLock::new(|| {
    let binary = PathBuf::from(env!("CARGO_TARGET_TMPDIR")).join("gitops");
    let mut build = Command::new("go");
    build.current_dir(project_file("tests/gitops")).args(["build", "-buildvcs=false", "-o"]).arg(&binary);
    must(must(Output::of(&mut build)).success());
    binary
});

fn read_yaml(file: &str) -> Value {
    serde_saphyr::from_str(&std::fs::read_to_string(project_file(file)).unwrap()).unwrap()
}

fn verdicts(env: &Env, object: &Value) -> Value {
    let kind = object["kind"].as_str().unwrap();
    let group = object["apiVersion"].as_str().unwrap().split_once('/').map(|(group, _)| format!("{group}_"));
    let argo_key = format!("{}{kind}", group.unwrap_or_default());
    let argo = read_yaml("gitops/argocd-cm.yaml")["data"].take();
    assert_eq!(argo[format!("resource.customizations.useOpenLibs.{argo_key}")], "true");
    let flux = read_yaml("gitops/flux-health-checks.yaml")["spec"]["healthCheckExprs"].take();
    let cel = flux.as_array().unwrap().iter().find(|entry| entry["kind"] == kind);
    let request =
        json!({"object": object, "lua": argo[format!("resource.customizations.health.{argo_key}")], "cel": cel});
    let file = env.dir().join("gitops.json");
    std::fs::write(&file, request.to_string()).unwrap();
    let output = must(Output::of(Command::new(&*JUDGE).stdin(std::fs::File::open(file).unwrap())));
    serde_json::from_str(&must(output.success())).unwrap()
}

#[track_caller]
fn assert_judged(env: &Env, object: &Value, argo: &str, flux: &str) {
    let verdicts = verdicts(env, object);
    assert_eq!((&verdicts["argo"], &verdicts["flux"]), (&json!(argo), &json!(flux)), "{object:#}");
}

/// The object as it is just after an edit, when the controller has yet to see it.
fn edited(object: &Value, patch: Value) -> Value {
    let mut object = object.clone();
    json_patch::merge(&mut object, &patch);
    object
}

#[test]
fn both_tell_ready_from_stale_held_and_foreign() {
    let env = Env::start();
    env.app("web", 1);
    let ports = "[\n  {\"HTTP\": 80}\n]";
    env.apply(&web_ingress("/", &[("listen-ports", ports), ("tags", "team=é x")]));
    let mut edge = web_nlb(&[]);
    edge["spec"]["loadBalancerSourceRanges"] = json!(["0.0.0.0/0"]);
    env.apply(&edge);
    env.wait_readiness("ingress/web", "CheckingTargets", "");
    assert_judged(&env, &env.get("ingress/web"), "Progressing", "inProgress");
    let [ingress, service] = ["ingress/web", "service/edge"].map(|object| {
        env.wait_readiness(object, "Serving", "");
        env.get(object)
    });

    let annotated = |key: &str, value: Value| json!({"metadata": {"annotations": {key: value}}});
    for object in [&ingress, &service] {
        assert_judged(&env, object, "Healthy", "current");
        assert_judged(&env, &edited(object, annotated("example.com/note", json!("new"))), "Healthy", "current");
        for stale in [annotated("aws-lbc/refresh", json!("1")), json!({"metadata": {"uid": "of-a-copy"}})] {
            assert_judged(&env, &edited(object, stale), "Progressing", "inProgress");
        }
    }
    let stale = [
        edited(&ingress, json!({"metadata": {"generation": 2}})),
        edited(&ingress, annotated("alb.ingress.kubernetes.io/listen-ports", json!(ports.trim_end_matches(']')))),
        edited(&ingress, annotated("alb.ingress.kubernetes.io/tags", Value::Null)),
        edited(&ingress, annotated("aws-lbc/observed", Value::Null)),
        edited(&service, json!({"spec": {"selector": {"app": "next"}}})),
        edited(&service, json!({"spec": {"loadBalancerSourceRanges": null}})),
        edited(&service, json!({"spec": {"ports": [{"port": 80, "protocol": "TCP", "targetPort": "http"}]}})),
    ];
    stale.iter().for_each(|object| assert_judged(&env, object, "Progressing", "inProgress"));

    let binding = env.list("targetgroupbinding").remove(0);
    assert_eq!(verdicts(&env, &binding)["argo"], "Healthy");
    assert_eq!(verdicts(&env, &edited(&binding, json!({"metadata": {"generation": 9}})))["argo"], "Progressing");

    assert_judged(&env, &env.get("service/web"), "Healthy", "current");
    let foreign = edited(&ingress, json!({"metadata": {"annotations": null, "finalizers": null}}));
    assert_judged(&env, &foreign, "Healthy", "current");
    assert_judged(
        &env,
        &edited(&foreign, json!({"status": {"loadBalancer": {"ingress": null}}})),
        "Progressing",
        "inProgress",
    );

    env.apply(&web_ingress("/", &[("scheme", "public")]));
    env.apply(&web_nlb(&[("scheme", "public")]));
    for object in ["ingress/web", "service/edge"] {
        let held = env.wait_readiness(object, "Held", "");
        assert_judged(&env, &env.get(object), "Degraded", "failed");
        assert_eq!(verdicts(&env, &env.get(object))["argoMessage"], held["message"]);
    }

    env.apply(&web_ingress("/", &[("aws-lbc/paused", "true"), ("tags", &"x".repeat(40_000))]));
    env.wait_readiness("ingress/web", "Paused", "");
    assert_judged(&env, &env.get("ingress/web"), "Suspended", "failed");
}
