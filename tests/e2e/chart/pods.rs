use super::*;

#[test]
fn a_container_that_a_later_webhook_adds_gets_the_drain_delay_too() {
    let env = Env::without_controller();
    let gates = json!({"ALBTargetControlAgent": true});
    Release::install(&env, json!({"controllerConfig": {"featureGates": gates}})).start();
    env.app("web", 0);
    env.apply(&binding("web", json!({"targetGroupARN": env.target_group("own", "ip")})));
    env.apply(crate::admission::AGENT_CONFIG);
    let labels = json!({
        "elbv2.k8s.aws/pod-readiness-gate-inject": "enabled",
        "elbv2.k8s.aws/alb-target-control-agent-injection": "enabled",
    });
    let admitted = || crate::admission::admitted_pod(&env, labels.clone(), json!({}));
    let is_complete = |spec: &Value| spec["readinessGates"].is_array() && spec["containers"][1].is_object();
    let spec = env.wait("a gate and the agent", || Some(admitted()).filter(is_complete));
    for container in spec["containers"].as_array().unwrap() {
        assert_eq!(container["lifecycle"], json!({"preStop": {"sleep": {"seconds": 15}}}), "{container}");
    }
    assert_eq!(spec["terminationGracePeriodSeconds"], 45);
    let calls = |path: &str| {
        let series = format!("controller_runtime_webhook_requests_total{{code=\"200\",webhook=\"{path}\"}} ");
        let scrape = must(env.controller().metrics());
        scrape.lines().find_map(|line| line.strip_prefix(&series)?.parse::<u32>().ok()).unwrap()
    };
    let before = calls("/mutate-v1-pod");
    admitted();
    assert_eq!(calls("/mutate-v1-pod"), before + 2, "the API server calls again after a later webhook's change");

    env.stop_controller();
    let labels = json!({"elbv2.k8s.aws/alb-target-control-agent-injection": null});
    env.patch("namespace/default", json!({"metadata": {"labels": labels}}));
    env.scale("web", 1);
}
