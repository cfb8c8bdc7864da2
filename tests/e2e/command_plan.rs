//! `plan` names the writes that the controller then makes, and none once they are made.

use crate::support::*;

fn plan(env: &Env, arguments: &[&str]) -> Output {
    let flags = ["plan", "--cluster-name", cloud::CLUSTER, "--detailed-exitcode"];
    env.cli(&[&flags, arguments].concat())
}

/// The AWS operations of a plan that has changes, sorted.
fn planned(env: &Env, arguments: &[&str]) -> Vec<String> {
    let output = plan(env, &[arguments, &["--output=json"]].concat());
    assert_eq!(output.code, Some(2), "{}{}", output.stdout, output.stderr);
    let plan: Value = serde_json::from_str(&output.stdout).unwrap();
    let calls = plan["changes"].as_array().unwrap().iter().filter_map(|change| change["call"].as_str());
    let mut operations: Vec<String> = calls.map(|call| call.split_once(':').unwrap().1.into()).collect();
    operations.sort();
    operations
}

/// Does something, and waits until the controller has made exactly these writes and the plan is empty.
fn follows(env: &Env, expected: Vec<String>, act: impl FnOnce()) {
    assert!(!env.cloud.take_calls().iter().any(|call| call.is_write()), "something wrote while planning");
    act();
    env.wait_eq("the controller's writes", expected, || {
        let writes = env.cloud.calls().into_iter().filter(|call| call.is_write() && call.error.is_none());
        let mut operations: Vec<String> = writes.map(|call| call.operation).collect();
        operations.sort();
        operations
    });
    env.wait_eq("the plan", "No changes.\n", || plan(env, &[]).success().unwrap_or_else(|error| error.to_string()));
    env.cloud.take_calls();
}

#[test]
fn a_plan_is_what_the_controller_then_does() {
    let env = Env::without_controller();
    env.app("web", 2);
    env.apply(&ingress("web", "/", "web", &[("tags", "team=shop")]));
    env.apply(&nlb("edge", "web", &[("attributes", "load_balancing.cross_zone.enabled=true")]));
    env.wait("the pods in both Services' slices", || {
        let slices = env.list("endpointslice");
        let endpoints = slices.iter().flat_map(|slice| slice["endpoints"].as_array().into_iter().flatten());
        endpoints.filter(|one| one["conditions"]["ready"] == true && one["targetRef"]["kind"] == "Pod").count() == 4
    });
    follows(&env, planned(&env, &[]), || env.start_controller(Launch::default()));

    let path = env.dir().join("web.json");
    let file = ["-f", path.to_str().unwrap()];
    let edited = ingress("web", "/shop", "web", &[("tags", "team=shop"), ("healthcheck-path", "/healthz")]);
    std::fs::write(&path, edited.to_string()).unwrap();
    follows(&env, planned(&env, &file), || env.apply(&edited));

    let mut public = edited.clone();
    public["metadata"]["annotations"]["alb.ingress.kubernetes.io/scheme"] = json!("internet-facing");
    std::fs::write(&path, public.to_string()).unwrap();
    let (text, old) = (plan(&env, &file).stdout, env.address("ingress/web"));
    assert!(
        text.contains("-/+ load balancer") && text.contains(&format!("DNS: Ingress default/web moves from {old}")),
        "{text}"
    );
    follows(&env, planned(&env, &file), || env.apply(&public));

    std::fs::write(&path, ingress("web", "/", "web", &[("scheme", "public")]).to_string()).unwrap();
    let refused = plan(&env, &file);
    assert!(refused.code == Some(1) && refused.stdout.contains("internet-facing"), "{}", refused.stdout);
    assert_eq!(plan(&env, &["--no-such-flag"]).code, Some(1));

    env.cloud.before_call(|_, call| match call.operation.as_str() {
        "DescribeRules" => cloud::Verdict::Refuse(cloud::ApiError::new("AccessDenied", "not for you")),
        _ => cloud::Verdict::Proceed,
    });
    let blind = plan(&env, &[]);
    assert!(blind.code == Some(1) && !blind.stdout.contains("No changes"), "{}", blind.stdout);
}

#[test]
fn a_gateway_and_an_edit_of_its_route_are_planned_as_they_then_happen() {
    let env = Env::without_controller();
    env.apply(&std::fs::read_to_string(project_file("crates/sandbox/gateway-api.yaml")).unwrap());
    let object = |kind: &str, spec: Value| json!({"apiVersion": "gateway.networking.k8s.io/v1", "kind": kind, "metadata": {"name": "main"}, "spec": spec});
    let route = |path: &str| {
        let rule = json!({"matches": [{"path": {"value": path}}], "backendRefs": [{"name": "web", "port": 80}]});
        object("HTTPRoute", json!({"parentRefs": [{"name": "main"}], "rules": [rule]}))
    };
    let listeners = json!([{"name": "http", "protocol": "HTTP", "port": 80}]);
    env.apply(&service("web", "web", "NodePort"));
    for manifest in [
        object("GatewayClass", json!({"controllerName": "gateway.k8s.aws/alb"})),
        object("Gateway", json!({"gatewayClassName": "main", "listeners": listeners})),
        route("/cart"),
    ] {
        env.wait("the Gateway API", || env.try_apply(&manifest));
    }
    follows(&env, planned(&env, &[]), || env.start_controller(Launch::default()));

    let path = env.dir().join("route.json");
    std::fs::write(&path, route("/basket").to_string()).unwrap();
    follows(&env, planned(&env, &["-f", path.to_str().unwrap()]), || env.apply(&route("/basket")));

    let explain = |object| env.cli(&["explain", object, "--cluster-name", cloud::CLUSTER]).stdout;
    assert!(explain("gateway/main").contains("it serves HTTPRoute default/main"));
    let of_route = explain("httproute/main");
    assert!(of_route.contains("path /basket") && !of_route.contains("it shares"), "{of_route}");

    env.delete("gatewayclass/main");
    env.wait("doctor to name what blocks the deletion", || {
        env.cli(&["doctor", "--cluster-name", cloud::CLUSTER]).stdout.contains("Deletions\n  broken  GatewayClass")
    });
}
