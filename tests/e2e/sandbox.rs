//! The sandbox's stand-ins behave as the other tests assume.

use std::collections::BTreeSet;
use std::sync::Arc;

use lbc_sandbox::{ControlPlane, Kube, Sandbox};

use crate::support::*;

#[test]
fn a_deployment_yields_ready_pods_with_vpc_addresses_on_all_nodes() {
    let env = Env::without_controller();
    let pods = env.app("shop/web", 3);
    assert!(pods.iter().all(|pod| pod.ready && pod.ip.starts_with("10.0.")), "{pods:?}");
    assert_eq!(pods.iter().map(|pod| &pod.node).collect::<BTreeSet<_>>().len(), 3);

    must(env.remove_node("node-a"));
    env.wait("the pod of the lost node to be replaced", || {
        let pods = env.pods("shop/web");
        pods.len() == 3 && pods.iter().all(|pod| pod.node != "node-a")
    });
}

#[test]
fn a_rolling_update_waits_for_readiness_gates_and_pre_stop_sleeps() {
    let env = Env::without_controller();
    let mut web = deployment("web", 1);
    web["spec"]["template"]["spec"]["containers"][0]["lifecycle"] = json!({"preStop": {"sleep": {"seconds": 2}}});
    env.apply(&web);
    let old = format!("pod/{}", env.wait_pods("web", 1)[0].name);

    web["spec"]["template"]["spec"]["readinessGates"] = json!([{"conditionType": "example.com/gate"}]);
    env.apply(&web);
    let new = env.wait_pods("web", 2).into_iter().find(|pod| !pod.ready).expect("the new pod waits for its gate");

    let opened = std::time::Instant::now();
    let open = json!({"status": {"conditions": [{"type": "example.com/gate", "status": "True"}]}});
    let status = format!("/api/v1/namespaces/default/pods/{}/status", new.name);
    must(env.kube.send("PATCH", &status, Some(("application/strategic-merge-patch+json", &open))));
    env.wait_gone(&old);
    assert!(opened.elapsed().as_secs() >= 2);
    assert_eq!(env.pods("web"), [Pod { ready: true, ..new }]);
}

#[test]
fn a_control_plane_is_reset_and_restarted() {
    let mut plane = Arc::new(must(ControlPlane::start(&[])));
    let mut held = service("shop/web", "web", "NodePort");
    held["metadata"]["finalizers"] = json!(["example.com/never"]);
    held["spec"]["ports"][0]["nodePort"] = json!(30080);
    for _ in 0..2 {
        let sandbox = must(Sandbox::on(plane.clone()));
        assert_eq!(must(sandbox.kube.find("namespace/shop")), None);
        assert!(must(sandbox.kube.get("namespace/default"))["metadata"]["labels"]["team"].is_null());
        must(sandbox.kube.apply_object(&held));
        must(sandbox.kube.patch("namespace/default", &json!({"metadata": {"labels": {"team": "a"}}})));
        drop(sandbox);
        must(Arc::get_mut(&mut plane).unwrap().reset());
    }

    let kube = must(Kube::connect(&plane.kubeconfig()));
    must(kube.apply_object(&held));
    must(plane.restart_api_server(|| assert!(kube.get("service/shop/web").is_err())));
    assert_eq!(must(kube.get("service/shop/web"))["spec"]["ports"][0]["nodePort"], 30080);
}

#[test]
fn a_service_account_has_only_the_rights_it_is_given() {
    let env = Env::without_controller();
    env.apply("{apiVersion: v1, kind: ServiceAccount, metadata: {name: nobody}}");
    let kube = must(Kube::connect(&must(env.service_account_kubeconfig("default", "nobody"))));
    let refusal = kube.list("pods").unwrap_err().to_string();
    assert!(refusal.contains(r#""system:serviceaccount:default:nobody" cannot list"#), "{refusal}");
}
