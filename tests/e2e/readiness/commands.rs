//! `wait` and `status`, as a team runs them: with rights in one namespace, and none in AWS.

use std::process::Command;

use super::*;
use crate::gateways::{gateway, install_gateway_api, route};

const TEAM: &str = "
{apiVersion: v1, kind: ServiceAccount, metadata: {name: team}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: team}
rules: [{apiGroups: ['', networking.k8s.io], resources: [services, ingresses], verbs: [get, list]}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: team}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: team}
subjects: [{kind: ServiceAccount, name: team, namespace: default}]
";

fn as_the_team(env: &Env, arguments: &[&str]) -> Output {
    let kubeconfig = must(env.service_account_kubeconfig("default", "team"));
    let mut command = Command::new(BINARY);
    command.env_clear().env("KUBECONFIG", kubeconfig).env("AWS_EC2_METADATA_DISABLED", "true");
    must(Output::of(command.args(arguments)))
}

fn wait_for(env: &Env, manifests: &[Value], timeout: &str) -> Output {
    let file = env.dir().join("release.json");
    std::fs::write(&file, json!({"apiVersion": "v1", "kind": "List", "items": manifests}).to_string()).unwrap();
    as_the_team(env, &["wait", "-f", file.to_str().unwrap(), "--timeout", timeout])
}

#[test]
fn wait_passes_only_for_the_edit_in_its_files_and_fails_with_the_cause_of_a_hold() {
    let env = Env::start();
    env.apply(TEAM);
    env.app("web", 1);
    let release = |ingress| [deployment("web", 1), service("web", "web", "NodePort"), web_nlb(&[]), ingress];
    let first = release(web_ingress("/", &[]));
    first.iter().for_each(|manifest| env.apply(manifest));
    let said = must(wait_for(&env, &first, "80s").success());
    assert!(said.contains("Ingress default/web: Serving") && said.contains("Service default/edge: Serving"), "{said}");
    assert_eq!(must(env.request(&format!("http://{}/", env.address("ingress/web")))).status, 200);

    let broken = release(web_ingress("/", &[("scheme", "public")]));
    let early = wait_for(&env, &broken, "1s");
    assert!(early.code == Some(3) && early.stderr.contains("differs in annotation alb.ingress"), "{early:?}");

    // The condition still says Serving, of the earlier version.
    env.stop_controller();
    env.apply(&broken[3]);
    let stale = wait_for(&env, &broken, "3s");
    assert!(stale.code == Some(3) && stale.stderr.contains("yet to report on this version"), "{stale:?}");

    env.restart_controller();
    let held = wait_for(&env, &broken, "1h");
    assert!(held.code == Some(1) && held.stderr.contains(r#"Fix: write "internet-facing""#), "{held:?}");

    let missing = as_the_team(&env, &["wait", "ingress/other"]);
    assert!(missing.code == Some(2) && missing.stderr.contains(r#"no Ingress "other""#), "{missing:?}");
    assert_eq!(as_the_team(&env, &["wait", "service/web"]).code, Some(2));
}

#[test]
fn a_route_is_judged_by_its_own_backend_and_its_present_annotations() {
    let env = Env::without_controller();
    install_gateway_api(&env);
    env.app("web", 1);
    let ports =
        json!([{"name": "http", "port": 80, "targetPort": 8080}, {"name": "closed", "port": 81, "targetPort": 9090}]);
    env.patch("service/web", json!({"spec": {"ports": ports}}));
    env.apply(&gateway("main", "alb", json!([{"name": "http", "protocol": "HTTP", "port": 80}])));
    let mut failing = route("failing", "/failing", "web");
    failing["spec"]["rules"][0]["backendRefs"][0]["port"] = json!(81);
    env.apply(&failing);
    env.apply(&route("site", "/", "web"));
    env.start_controller(Launch::default().flag("--sync-period=2s").flag("--default-target-type=ip"));
    env.wait_event("httproute/failing", "NoHealthyTargets", "port 81");
    must(env.cli(&["wait", "httproute/site", "--timeout=60s"]).success());

    env.stop_controller();
    env.patch("httproute/site", json!({"metadata": {"annotations": {"aws-lbc/health-check": "prob"}}}));
    assert_eq!(env.cli(&["wait", "httproute/site", "--timeout=3s"]).code, Some(3));
    env.restart_controller();
    assert_eq!(env.cli(&["wait", "httproute/site", "--timeout=60s"]).code, Some(1));

    env.patch("gateway/main", json!({"metadata": {"annotations": {"aws-lbc/paused": "true"}}}));
    env.wait_event("gateway/main", "Paused", "");
    env.apply(&route("later", "/later", "web"));
    let paused = env.cli(&["wait", "httproute/later", "--timeout=60s"]);
    assert!(paused.code == Some(1) && paused.stderr.contains("Gateway default/main has the annotation"), "{paused:?}");
}

#[test]
fn status_lists_each_load_balancer_with_its_members_and_what_is_wrong() {
    let env = Env::start();
    env.apply(TEAM);
    env.app("web", 1);
    env.apply(&web_ingress("/", &[("group.name", "shop")]));
    env.apply(&ingress("broken", "/broken", "web", &[("group.name", "shop"), ("listen-ports", "[")]));
    env.wait_readiness("ingress/web", "Serving", "");
    env.wait_readiness("ingress/broken", "Held", "");
    let address = env.address("ingress/web");

    let table = must(as_the_team(&env, &["status"]).success());
    let expected = format!(
        "LOAD BALANCER        OBJECT                   STATE     ADDRESS\n\
         Ingress group shop   Ingress default/broken   Held\n\
         Ingress group shop   Ingress default/web      Serving   {address}\n\n\
         Ingress default/broken: annotation alb.ingress.kubernetes.io/listen-ports"
    );
    assert!(table.starts_with(&expected), "{table}");

    let report: Value = serde_json::from_str(&must(env.cli(&["status", "-A", "-o", "json"]).success())).unwrap();
    let web = &report["loadBalancers"][0]["members"][1];
    assert_eq!((&web["ready"], &web["addresses"]), (&json!("True"), &json!([address])));
}
