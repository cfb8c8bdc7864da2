//! Start-up finds out where it runs, or ends with one message that says what to change.

use crate::support::*;

fn last_words(env: &Env, launch: Launch) -> String {
    let controller = env.spawn(launch);
    assert_eq!(must(controller.wait_exit()).code(), Some(1), "{}", controller.log());
    controller.log().lines().last().unwrap().to_owned()
}

#[test]
fn what_is_missing_is_named() {
    let env = Env::without_controller();
    let closed = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    let nowhere = env.dir().join("nowhere.kubeconfig");
    let config = json!({
        "current-context": "c",
        "contexts": [{"name": "c", "context": {"cluster": "c"}}],
        "clusters": [{"name": "c", "cluster": {"server": format!("http://{closed}")}}],
    });
    std::fs::write(&nowhere, config.to_string()).unwrap();
    let usual = Launch::default;
    for (launch, expected) in [
        (usual().kubeconfig(&nowhere), "cannot reach the Kubernetes API server at 127.0.0.1"),
        (usual().without("AWS_ACCESS_KEY_ID").without("AWS_SECRET_ACCESS_KEY"), "no AWS credentials"),
        (usual().flag("--aws-vpc-id=vpc-0000000000000dead"), "there is no VPC \"vpc-0000000000000dead\""),
        (usual().without("--aws-vpc-id").flag("--aws-vpc-tags=team=nobody"), "0 VPCs in eu-central-1 have the tags"),
        (usual().flag(format!("--webhook-cert-dir={}", env.dir().join("none").display())), "Check --webhook-cert-dir"),
    ] {
        let message = last_words(&env, launch);
        assert!(message.starts_with("error: ") && message.contains(expected), "{message}");
    }
}

#[test]
fn region_and_vpc_are_found_from_a_node() {
    let unstated = ["--aws-region", "--aws-vpc-id", "AWS_REGION", "AWS_DEFAULT_REGION"];
    let env = Env::start_with(unstated.into_iter().fold(Launch::default(), Launch::without));
    let log = env.controller().log();
    let lines: Vec<Value> = log.lines().map(|line| serde_json::from_str(line).expect("a JSON line")).collect();
    let connected = lines.iter().find(|line| line["msg"] == "connected to AWS").unwrap();
    assert_eq!((&connected["region"], &connected["vpc"]), (&json!(cloud::REGION), &json!(cloud::VPC)));
}
