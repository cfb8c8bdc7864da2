use super::*;

#[test]
fn an_ingress_and_a_service_live_and_die_under_the_charts_rbac_and_webhooks() {
    let env = Env::without_controller();
    let release = Release::install(&env, json!({}));
    env.wait_eq("the pods that Pod Security admitted", 2, || env.list("pod").len());
    release.start();

    env.patch(
        "namespace/default",
        json!({"metadata": {"labels": {"elbv2.k8s.aws/pod-readiness-gate-inject": "enabled"}}}),
    );
    env.app("web", 1);
    env.apply(&ingress("web", "/", "web", &[("scheme", "internet-facing")]));
    env.apply(&service("edge", "web", "LoadBalancer"));
    for object in ["ingress/web", "service/edge"] {
        env.wait_served(&format!("http://{}/", env.address(object)), "web");
        env.wait_event(object, "SuccessfullyReconciled", "");
    }
    env.scale("web", 2);
    env.wait("the new pod to pass a readiness gate", || {
        let gated = env.list("pod").iter().any(|pod| pod["spec"]["readinessGates"].is_array());
        gated && env.pods("web").iter().all(|pod| pod.ready)
    });
    env.apply(&ingress("web", "/", "web", &[("scheme", "internet-facing"), ("healthcheck-port", "8081")]));
    env.wait("the edit to reach the binding", || {
        let bindings = env.list("targetgroupbinding.elbv2.k8s.aws");
        bindings.iter().any(|binding| binding["spec"]["networking"]["ingress"][1]["ports"][0]["port"] == 8081)
    });
    super::monitoring::assert_queries_find_their_metrics(&env);

    for object in ["ingress/web", "service/edge"] {
        env.delete(object);
        env.wait_gone(object);
    }
    env.wait_account_empty();
    let log = env.controller().log();
    assert!(!log.contains("forbidden"), "{log}");
}

#[test]
fn a_stopped_controller_blocks_only_edits_of_its_own_objects() {
    let env = Env::without_controller();
    let finalized = |mut object: Value| {
        object["metadata"]["finalizers"] = json!(["example.com/hold"]);
        object
    };
    let binding = json!({
        "apiVersion": "elbv2.k8s.aws/v1beta1",
        "kind": "TargetGroupBinding",
        "metadata": {"name": "old", "namespace": "default"},
        "spec": {"targetGroupARN": "arn:old", "serviceRef": {"name": "web", "port": 80}},
    });
    for object in [ingress("old", "/", "web", &[]), nlb("old", "web", &[]), binding] {
        env.apply(&finalized(object));
    }
    // No controller ever runs, so the install also shows that the chart does not wait for its own webhooks.
    Release::install(&env, json!({"ingressClassParams": {"spec": {"scheme": "internal"}}}));
    let refused = |object: &Value| {
        let mut object = object.clone();
        object["metadata"]["name"] = json!(format!("new-{}", fastrand::u32(..)));
        env.try_apply(&object).is_err_and(|error| format!("{error:#}").contains("failed calling webhook"))
    };
    let of_class = |class: &str, annotations: Value| {
        let mut ingress = ingress("new", "/", "web", &[]);
        ingress["spec"]["ingressClassName"] = json!(class);
        ingress["metadata"]["annotations"] = annotations;
        ingress
    };
    for ours in [
        of_class("alb", json!({})),
        of_class("alb-internal", json!({"alb.ingress.kubernetes.io/group.name": "shop"})),
        service("new", "web", "LoadBalancer"),
    ] {
        env.wait(&format!("a refusal of {ours}"), || refused(&ours));
    }

    env.apply(&service("plain", "web", "ClusterIP"));
    env.apply(&of_class("nginx", json!({})));
    env.apply(&of_class("nginx", json!({"nginx.ingress.kubernetes.io/rewrite-target": "/"})));
    env.apply(&of_class(
        "nginx",
        json!({"kubernetes.io/ingress.class": "nginx", "alb.ingress.kubernetes.io/scheme": "internal"}),
    ));
    let mut classed = service("classed", "web", "LoadBalancer");
    classed["spec"]["loadBalancerClass"] = json!("service.k8s.aws/nlb");
    env.apply(&classed);
    env.patch("namespace/default", json!({"metadata": {"labels": {"elbv2.k8s.aws/quic-server-id-inject": "enabled"}}}));
    env.app("web", 1);
    for object in ["ingress/old", "service/old", "targetgroupbinding.elbv2.k8s.aws/old"] {
        env.delete(object);
        env.patch(object, json!({"metadata": {"finalizers": null}}));
        env.wait_gone(object);
    }
}
