//! What an operator sees when the controller starts, or cannot.

use std::net::TcpListener;

use crate::support::*;

/// The last line of a controller that exits with a failure.
#[track_caller]
pub fn last_words(env: &Env, launch: Launch) -> String {
    let controller = env.spawn(launch);
    let status = must(controller.wait_exit());
    let log = controller.log();
    assert!(!status.success() && !log.contains("panicked"), "{status}: {log}");
    controller.log_tail(1)
}

#[test]
fn a_bad_flag_is_named() {
    let env = Env::without_controller();
    for (launch, flag) in [
        (Launch::default().flag("--sync-period=often"), "--sync-period"),
        (Launch::default().flag("--cluster-nmae=x"), "--cluster-name"),
        (Launch::default().without("--cluster-name"), "--cluster-name"),
    ] {
        let controller = env.spawn(launch);
        assert!(!must(controller.wait_exit()).success());
        assert!(controller.log().contains(flag), "{}", controller.log());
    }
    assert_eq!(env.cloud.call_count(), 0);
}

#[test]
fn an_unreachable_api_server_is_named() {
    let env = Env::without_controller();
    let hangs_up = TcpListener::bind("127.0.0.1:0").unwrap();
    let server = hangs_up.local_addr().unwrap().to_string();
    std::thread::spawn(move || hangs_up.incoming().for_each(drop));
    let mut kubeconfig: Value = serde_json::from_slice(&std::fs::read(env.kubeconfig()).unwrap()).unwrap();
    kubeconfig["clusters"][0]["cluster"]["server"] = json!(format!("https://{server}"));
    let path = env.dir().join("unreachable");
    std::fs::write(&path, kubeconfig.to_string()).unwrap();

    let message = last_words(&env, Launch::default().kubeconfig(path));
    assert!(message.contains("API server") && message.contains(&server), "{message}");
}

#[test]
fn missing_credentials_are_named() {
    let env = Env::without_controller();
    let message = last_words(&env, Launch::default().without("AWS_ACCESS_KEY_ID").without("AWS_SECRET_ACCESS_KEY"));
    assert!(message.contains("no AWS credentials") && message.contains("Pod Identity"), "{message}");
}

#[test]
fn an_unknown_vpc_is_named() {
    let env = Env::without_controller();
    let message = last_words(&env, Launch::default().flag("--aws-vpc-id=vpc-0000000000000dead"));
    assert!(message.contains("vpc-0000000000000dead") && message.contains("--aws-vpc-id"), "{message}");
}

#[test]
fn a_failure_that_ends_the_start_promises_no_retry() {
    let env = Env::without_controller();
    env.cloud.before_call(|_, _| cloud::Verdict::Refuse(cloud::ApiError::new("InternalFailure", "")));
    let message = last_words(&env, Launch::default().flag("--aws-max-retries=1"));
    assert!(message.contains("InternalFailure") && message.contains("AWS Health"), "{message}");
    assert!(!message.contains("tries again"), "{message}");
}

#[test]
fn a_cluster_of_fargate_nodes_needs_no_vpc_flag() {
    let env = Env::without_controller();
    for (index, node) in env.list("node").iter().enumerate() {
        let name = node["metadata"]["name"].as_str().unwrap();
        env.delete(&format!("node/{name}"));
        let fargate = json!({
            "metadata": {"name": format!("fargate-{index}"), "labels": {"eks.amazonaws.com/compute-type": "fargate"}},
            "spec": {"providerID": format!("aws:///{}/1f2e/fargate-{index}", cloud::ZONES[0])},
            "status": node["status"],
        });
        must(env.kube.send("POST", "/api/v1/nodes", Some(("application/json", &fargate))));
    }
    env.start_controller(Launch::default().without("--aws-vpc-id"));
    assert!(env.controller().log().contains(cloud::VPC), "{}", env.controller().log());
}

#[test]
fn probes_and_metrics_answer_before_there_is_any_work() {
    let env = Env::start();
    assert_eq!(must(env.controller().probe("/healthz")).status, 200);
    let metrics = must(env.controller().metrics());
    for controller in ["ingress", "service", "targetGroupBinding"] {
        for name in
            ["controller_runtime_reconcile_total", "controller_runtime_reconcile_errors_total", "workqueue_depth"]
        {
            let label = format!("controller=\"{controller}\"");
            let present = metrics.lines().any(|line| line.starts_with(name) && line.contains(&label));
            assert!(present, "no {name} with {label} in:\n{metrics}");
        }
    }
    for name in ["aws_api_calls_total{", "aws_api_requests_total{"] {
        assert!(metrics.contains(name), "no {name} in:\n{metrics}");
    }
}

#[test]
fn every_log_line_is_json_even_with_odd_text_in_an_object() {
    let env = Env::start();
    env.app("web", 1);
    env.apply(&ingress("good", "/", "web", &[]));
    env.apply(&ingress("odd", "/", "web", &[("scheme", "one\n\"two\"\u{1b}[31m")]));
    env.address("ingress/good");
    env.wait_event("ingress/odd", "FailedBuildModel", "scheme");
    env.stop_controller();

    let log = env.controller().log();
    assert!(log.contains("good") && log.contains("odd"), "{log}");
    for line in log.lines() {
        let entry: Value = serde_json::from_str(line).unwrap_or_else(|error| panic!("{error}: {line}"));
        assert!(["level", "ts", "msg"].iter().all(|key| !entry[key].is_null()), "{line}");
    }
}

#[test]
fn load_balancers_are_served_while_the_webhooks_lack_their_certificate() {
    let env = Env::without_controller();
    env.app("web", 1);
    let serve_unready = |flag: &str, name: &str| {
        let replica = env.spawn(Launch::default().flag(flag));
        env.apply(&ingress(name, "/", "web", &[]));
        env.wait_served(&format!("http://{}/", env.address(&format!("ingress/{name}"))), "web");
        let refusal = must(replica.probe("/readyz")).success().unwrap_err().to_string();
        assert!(refusal.contains("the webhooks' certificate"), "{refusal}");
        replica
    };
    // No Secret can be stored under this name, as none can under a role that lacks the right.
    serve_unready("--webhook-cert-secret=Not_A_Name", "first").kill();

    let folder = env.dir().join("serving");
    let replica = serve_unready(&format!("--webhook-cert-dir={}", folder.display()), "second");
    std::os::unix::fs::symlink(env.control_plane.certificate_dir(), folder).unwrap();
    must(replica.wait_ready());
}
