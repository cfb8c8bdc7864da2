//! The webhooks, as the API server calls them.

use crate::support::*;

pub const AGENT_CONFIG: &str = "
apiVersion: elbv2.k8s.aws/v1beta1
kind: ALBTargetControlConfig
metadata: {name: aws-load-balancer-controller-alb-target-control-agent-config}
spec: {image: agent, dataAddress: '0.0.0.0:80', controlAddress: '0.0.0.0:3000', destinationAddress: '127.0.0.1:8080'}";

fn start(launch: Launch) -> Env {
    Env::start_with(launch.webhooks())
}

fn create_target_group(env: &Env, name: &str) -> Value {
    let group = json!({"Name": name, "Protocol": "TCP", "Port": 80, "VpcId": cloud::VPC, "TargetType": "ip"});
    env.cloud.call("elbv2", "CreateTargetGroup", group).unwrap()["TargetGroups"][0]["TargetGroupArn"].take()
}

fn binding(name: &str, mut spec: Value) -> Value {
    spec["serviceRef"] = json!({"name": "web", "port": 80});
    json!({"apiVersion": "elbv2.k8s.aws/v1beta1", "kind": "TargetGroupBinding", "metadata": {"name": name}, "spec": spec})
}

/// The spec of a new pod of the app `web`, in a namespace with these labels.
pub fn admitted_pod(env: &Env, labels: Value, annotations: Value) -> Value {
    env.patch("namespace/default", json!({"metadata": {"labels": labels}}));
    let pod = json!({
        "apiVersion": "v1", "kind": "Pod", "metadata": {"name": "new", "labels": {"app": "web"}, "annotations": annotations},
        "spec": {"containers": [{"name": "app", "image": "app"}]},
    });
    let output = kubectl_with(env, &["create", "--dry-run=server", "-o", "json"], &pod.to_string());
    serde_json::from_str::<Value>(&output.stdout).unwrap_or_else(|_| panic!("{}", output.stderr))["spec"].take()
}

fn kubectl_with(env: &Env, arguments: &[&str], manifest: &str) -> Output {
    let file = env.dir().join("manifest.yaml");
    std::fs::write(&file, manifest).unwrap();
    env.kubectl(&[arguments, &["-f", file.to_str().unwrap()]].concat())
}

#[test]
fn a_binding_is_filled_from_aws_and_keeps_that_when_replaced() {
    let env = start(Launch::default());
    let arn = create_target_group(&env, "mine");
    let manifest = binding("web", json!({"targetGroupName": "mine"}));
    env.apply(&manifest);
    let expected = json!({
        "targetGroupName": "mine", "targetGroupARN": arn, "targetType": "ip", "ipAddressType": "ipv4",
        "vpcID": cloud::VPC, "targetGroupProtocol": "TCP", "serviceRef": {"name": "web", "port": 80},
    });
    assert_eq!(env.get("targetgroupbinding/web")["spec"], expected);
    env.wait("a replacement without a conflict", || {
        let output = kubectl_with(&env, &["replace"], &manifest.to_string());
        if output.stdout.contains("replaced") { Ok(()) } else { Err(output.stderr) }
    });
    assert_eq!(env.get("targetgroupbinding/web")["spec"], expected);
}

#[test]
fn a_binding_that_cannot_work_is_refused_with_the_field() {
    let env = start(Launch::default());
    let (bound, free) = (create_target_group(&env, "bound"), create_target_group(&env, "free"));
    env.apply(&binding("first", json!({"targetGroupARN": bound})));
    env.wait("the controller to see it", || env.get("targetgroupbinding/first")["metadata"]["finalizers"].is_array());
    for (name, spec, expected) in [
        ("second", json!({}), "give targetGroupARN or targetGroupName"),
        ("second", json!({"targetGroupName": "absent"}), "spec.targetGroupName: there is no target group \"absent\""),
        ("second", json!({"targetGroupName": "a".repeat(33)}), "has 33 characters, where AWS allows 32"),
        ("second", json!({"targetGroupARN": bound}), "already bound by default/first"),
        (
            "second",
            json!({"targetGroupARN": free, "ipAddressType": "ipv6"}),
            "spec.ipAddressType: the target group has ipv4",
        ),
        ("second", json!({"targetGroupARN": free, "vpcID": "vpc-00000000"}), "spec.vpcID: the target group has vpc-"),
        ("second", json!({"targetGroupARN": free, "targetGroupProtocol": "UDP"}), "the target group has TCP"),
        ("first", json!({"targetGroupARN": free}), "spec.targetGroupARN cannot change"),
    ] {
        let error = format!("{:#}", env.try_apply(&binding(name, spec)).unwrap_err()).replace('\\', "");
        assert!(error.contains(expected), "{error}");
    }
}

#[test]
fn kubectl_shows_the_faults_of_an_ingress_whose_own_binding_costs_no_lookup() {
    let env = start(Launch::default());
    env.app("web", 1);
    let manifest = ingress("web", "/", "web", &[("healthcheck-pth", "/up")]).to_string();
    let output = kubectl_with(&env, &["apply"], &manifest);
    assert!(output.stderr.contains("Warning: ") && output.stderr.contains("healthcheck-path"), "{}", output.stderr);
    env.wait_served(&format!("http://{}/", env.address("ingress/web")), "web");
    let calls = env.cloud.calls();
    let lookups = calls
        .iter()
        .filter(|call| call.operation == "DescribeTargetGroups" && call.params["TargetGroupArns"].is_array());
    assert_eq!(lookups.count(), 0);
}

#[test]
fn a_pod_gets_its_gate_and_its_drain_delay() {
    let env = start(Launch::default());
    env.app("web", 0);
    env.apply(&binding("web", json!({"targetGroupARN": create_target_group(&env, "mine")})));
    let labels = json!({"elbv2.k8s.aws/pod-readiness-gate-inject": "enabled"});
    let spec = env.wait("a gate", || {
        Some(admitted_pod(&env, labels.clone(), json!({"aws-lbc/drain-delay": "20s"})))
            .filter(|spec| spec["readinessGates"].is_array())
    });
    assert_eq!(spec["readinessGates"], json!([{"conditionType": "target-health.elbv2.k8s.aws/web"}]));
    assert_eq!(spec["containers"][0]["lifecycle"], json!({"preStop": {"sleep": {"seconds": 20}}}));
    assert_eq!(spec["terminationGracePeriodSeconds"], 50);
}

#[test]
fn a_pod_gets_a_quic_server_id_and_the_target_control_agent() {
    let env = start(Launch::default().flag("--feature-gates=ALBTargetControlAgent=true"));
    env.apply(AGENT_CONFIG);
    let tracker = "configmap/kube-system/quic-server-id-worker-tracker";
    env.apply(
        "{apiVersion: v1, kind: ConfigMap, metadata: {namespace: kube-system, name: quic-server-id-worker-tracker}, data: {nextWorkerId: '7'}}",
    );
    env.app("web", 0);
    env.apply(&binding("web", json!({"targetGroupARN": create_target_group(&env, "mine")})));
    // Copies of the readiness gate's webhook, on the other two paths.
    let mut hooks = env.get("mutatingwebhookconfiguration/sandbox")["webhooks"].take();
    for path in ["mutate-v1-pod-server-id", "mutate-alb-target-control-namespace-v1-pod"] {
        let mut hook = hooks[0].clone();
        hook["name"] = format!("{path}.example.com").into();
        hook["namespaceSelector"] = json!({});
        hook["clientConfig"]["url"] = env.controller().webhook_url(&format!("/{path}")).into();
        hooks.as_array_mut().unwrap().push(hook);
    }
    env.patch("mutatingwebhookconfiguration/sandbox", json!({"webhooks": hooks}));
    let labels = json!({
        "elbv2.k8s.aws/pod-readiness-gate-inject": "enabled",
        "elbv2.k8s.aws/alb-target-control-agent-injection": "enabled",
    });
    let annotations = json!({"service.beta.kubernetes.io/aws-load-balancer-quic-enabled-containers": "app"});
    let complete = |spec: &Value| {
        spec["readinessGates"].is_array()
            && spec["containers"][1].is_object()
            && spec["containers"][0]["env"].is_array()
    };
    let spec = env.wait("all three", || Some(admitted_pod(&env, labels.clone(), annotations.clone())).filter(complete));
    assert_eq!(spec["containers"][0]["env"][0]["name"], "AWS_LBC_QUIC_SERVER_ID");
    assert_eq!(spec["containers"][1]["ports"][1], json!({"name": "control", "containerPort": 3000, "protocol": "TCP"}));
    // These webhooks are each called once, as under upstream's chart.
    assert_eq!(spec["containers"][1]["lifecycle"], json!({"preStop": {"sleep": {"seconds": 15}}}));
    assert_eq!(spec["terminationGracePeriodSeconds"], 45);

    assert_eq!(env.get(tracker)["data"]["nextWorkerId"], "7", "a dry run writes nothing");
    env.patch("deployment/web", json!({"spec": {"template": {"metadata": {"annotations": annotations}}}}));
    env.scale("web", 1);
    assert_eq!(env.get(tracker)["data"]["nextWorkerId"], "8");
}

#[test]
fn nothing_is_claimed_or_refused_outside_the_watched_namespace() {
    let env = start(Launch::default().flag("--watch-namespace=default"));
    let broken = [("conditions.web", r#"[{"field": "host-header"}]"#)];
    assert!(env.try_apply(&ingress("default/web", "/", "web", &broken)).is_err());
    env.apply(&ingress("other/web", "/", "web", &broken));
    for (name, class) in [("default/edge", json!("service.k8s.aws/nlb")), ("other/edge", Value::Null)] {
        env.apply(&service(name, "web", "LoadBalancer"));
        assert_eq!(env.get(&format!("service/{name}"))["spec"]["loadBalancerClass"], class);
    }
}

#[test]
fn a_change_of_class_does_not_bring_in_a_forbidden_group_annotation() {
    let env = start(Launch::default().flag("--disable-ingress-group-name-annotation"));
    let mut foreign = ingress("web", "/", "web", &[("group.name", "prod"), ("kubernetes.io/ingress.class", "nginx")]);
    foreign["spec"]["ingressClassName"] = "nginx".into();
    env.apply(&foreign);
    let refusal = format!("{:#}", env.try_apply(&ingress("web", "/", "web", &[("group.name", "prod")])).unwrap_err());
    assert!(refusal.contains("--disable-ingress-group-name-annotation forbids"), "{refusal}");
}
