//! What upstream has added since v3.5.0, and what it leaves behind that this release cannot state.

use crate::gateways::install_gateway_api;
use crate::support::*;

const TLS: [(&str, &str); 1] = [("ssl-cert", cloud::WILDCARD_CERTIFICATE)];

fn elb(env: &Env, operation: &str, params: Value) -> Value {
    env.cloud.call("elbv2", operation, params).unwrap()
}

fn balancers(env: &Env) -> Vec<Value> {
    elb(env, "DescribeLoadBalancers", json!({}))["LoadBalancers"].as_array().cloned().unwrap_or_default()
}

fn listeners(env: &Env) -> Vec<Value> {
    let of = |one: &Value| elb(env, "DescribeListeners", json!({"LoadBalancerArn": one["LoadBalancerArn"]}));
    balancers(env).iter().flat_map(|one| of(one)["Listeners"].as_array().cloned().unwrap_or_default()).collect()
}

/// Has the only listener admit one client, and returns the filters.
fn admit_only(env: &Env, client: &str) -> Value {
    let filters = json!([{"Field": "subject-cn", "Action": "accept", "MatchType": "exact", "Value": client}]);
    let check =
        json!({"Mode": "verify", "TrustStoreArn": cloud::TRUST_STORE, "ClientCertificateIdentityFilters": filters});
    elb(env, "ModifyListener", json!({"ListenerArn": listeners(env)[0]["ListenerArn"], "MutualAuthentication": check}));
    filters
}

/// The port and the identity filters of each listener.
fn filters(env: &Env) -> Value {
    let of = |one: &Value| json!([one["Port"], one["MutualAuthentication"]["ClientCertificateIdentityFilters"]]);
    listeners(env).iter().map(of).collect()
}

#[test]
fn mutual_tls_on_a_services_nlb_survives_every_edit() {
    let env = Env::start();
    env.app("web", 1);
    let mut edge = nlb("edge", "web", &TLS);
    env.apply(&edge);
    env.address("service/edge");
    env.settle();
    admit_only(&env, "former");
    env.restart_controller();
    env.wait_event("service/edge", "RestrictionKept", "port 80 goes on checking client certificates");
    assert_eq!(writes(&env.settle()), [""; 0]);

    // The controller has not seen this change when it next writes to the listener.
    let only = admit_only(&env, "shop");
    let policy = "ELBSecurityPolicy-TLS13-1-2-2021-06";
    env.apply(&nlb("edge", "web", &[TLS[0], ("ssl-negotiation-policy", policy)]));
    env.wait_eq("the policy", json!(policy), || listeners(&env)[0]["SslPolicy"].clone());
    assert_eq!(filters(&env), json!([[80, only]]));

    env.restart_controller();
    edge["spec"]["ports"][0]["port"] = json!(8443);
    env.apply(&edge);
    env.wait_eq("the listeners", json!([[8443, only]]), || filters(&env));

    edge["metadata"] = nlb("edge", "web", &[])["metadata"].take();
    env.apply(&edge);
    env.wait_event("service/edge", "UnknownSetting", "making port 8443 TCP would lose its mutual TLS");
    assert_eq!(filters(&env), json!([[8443, only]]));
}

#[test]
fn mutual_tls_on_a_gateways_nlb_outlives_its_configuration_and_its_route() {
    let env = Env::without_controller();
    install_gateway_api(&env);
    env.app("web", 1);
    let configure = |check: Value| {
        let mut entry = json!({"protocolPort": "TLS:443", "defaultCertificate": cloud::WILDCARD_CERTIFICATE});
        json_patch::merge(&mut entry, &json!({"mutualAuthentication": check}));
        env.apply(&json!({
            "apiVersion": "gateway.k8s.aws/v1", "kind": "LoadBalancerConfiguration", "metadata": {"name": "main"},
            "spec": {"listenerConfigurations": [entry]},
        }));
    };
    configure(Value::Null);
    env.apply(
        "
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: {name: main}
spec:
  gatewayClassName: nlb
  infrastructure: {parametersRef: {group: gateway.k8s.aws, kind: LoadBalancerConfiguration, name: main}}
  listeners: [{name: tls, protocol: TLS, port: 443}]",
    );
    let route = "
apiVersion: gateway.networking.k8s.io/v1
kind: TCPRoute
metadata: {name: web}
spec: {parentRefs: [{name: main}], rules: [{backendRefs: [{name: web, port: 80}]}]}";
    env.apply(route);
    env.start_controller(Launch::default());
    env.address("gateway/main");
    env.settle();

    env.stop_controller();
    let kept = json!([[443, admit_only(&env, "shop")]]);
    configure(json!({"mode": "verify", "trustStore": cloud::TRUST_STORE}));
    env.restart_controller();
    env.wait_event("gateway/main", "FailedBuildModel", "cannot set mutual TLS on an NLB");
    assert_eq!(writes(&env.settle()), [""; 0]);

    configure(Value::Null);
    env.wait_event("gateway/main", "RestrictionKept", "port 443");
    assert!(env.events("gateway/main").iter().all(|event| event.reason != "AccessWidened"));
    env.delete("tcproute/web");
    env.wait_eq("the listeners", json!([]), || filters(&env));
    env.restart_controller();
    env.apply(route);
    env.wait_eq("the listeners", kept, || filters(&env));
}

#[test]
fn a_rule_of_a_dual_stack_nlb_holds_the_move_of_its_port() {
    let env = Env::start();
    env.app("web", 1);
    let mut edge = nlb("edge", "web", &[("ip-address-type", "dualstack")]);
    env.apply(&edge);
    env.address("service/edge");
    env.settle();
    let listener = listeners(&env).remove(0);
    let conditions = json!([{"Field": "source-ip", "SourceIpConfig": {"IpAddressType": "ipv6"}}]);
    let (arn, actions) = (&listener["ListenerArn"], &listener["DefaultActions"]);
    elb(&env, "CreateRule", json!({"ListenerArn": arn, "Priority": 1, "Conditions": conditions, "Actions": actions}));
    env.restart_controller();
    env.wait_event("service/edge", "Inherited", "stays as it is");

    edge["spec"]["ports"][0]["port"] = json!(81);
    env.apply(&edge);
    env.wait_event("service/edge", "UnknownSetting", "moving to another port");
    assert_eq!(writes(&env.settle()), [""; 0]);
}

#[test]
fn a_status_may_name_the_frontend_nlb_alone_while_the_alb_is_replaced() {
    let env = Env::start();
    env.app("web", 1);
    let names_of = |kind: &str| -> Vec<Value> {
        balancers(&env).iter().filter(|one| one["Type"] == kind).map(|one| one["DNSName"].clone()).collect()
    };
    let status = || env.get("ingress/web")["status"]["loadBalancer"]["ingress"].take();
    let only = ("frontend-nlb-status-only", "true");
    let frontend = ("enable-frontend-nlb", "true");
    env.apply(&ingress("web", "/", "web", &[only]));
    let alb = env.address("ingress/web");
    env.wait_event("ingress/web", "IgnoredSetting", "there is no frontend NLB");

    env.apply(&ingress("web", "/", "web", &[only, frontend]));
    let name = env.wait("an NLB", || names_of("network").pop());
    env.wait_eq("the names", json!([name]), || {
        status().as_array().unwrap().iter().map(|one| one["hostname"].clone()).collect::<Value>()
    });
    let published = status();

    env.apply(&ingress("web", "/", "web", &[only, frontend, ("scheme", "internet-facing")]));
    env.wait("another ALB alone", || matches!(&names_of("application")[..], [new] if *new != alb));
    env.wait_served(&format!("http://{}/", name.as_str().unwrap()), "web");
    assert_eq!(status(), published);
}

#[test]
fn the_condition_gauge_follows_each_object_and_goes_with_it() {
    let env = Env::start();
    let series = || {
        let metrics = must(env.controller().metrics());
        let lines = metrics.lines().filter_map(|line| line.strip_prefix("awslbc_controller_reconcile_condition"));
        lines.map(String::from).collect::<Vec<_>>()
    };
    let wait_for = |line: &str| env.wait(line, || series().iter().any(|one| one.starts_with(line)));
    env.app("web", 1);
    env.apply(&ingress("web", "/", "web", &[("group.name", "shop")]));
    env.apply(&nlb("edge", "web", &[]));
    env.apply(&ingress("never-built", "/", "web", &[("scheme", "public")]));
    wait_for(r#"{controller="ingress",name="shop",namespace=""} 1"#);
    wait_for(r#"{controller="ingress",name="never-built",namespace="default"} 0"#);
    wait_for(r#"{controller="service",name="edge",namespace="default"} 1"#);
    wait_for(r#"{controller="targetGroupBinding",name="k8s-default-web-"#);
    env.apply(&nlb("edge", "web", &[("scheme", "public")]));
    wait_for(r#"{controller="service",name="edge",namespace="default"} 0"#);

    ["ingress/web", "ingress/never-built", "service/edge"].into_iter().for_each(|object| env.delete(object));
    env.wait_eq("the series", Vec::<String>::new(), series);
}

#[test]
fn plan_and_doctor_name_what_a_newer_installation_has() {
    const CRD: &str = "ingressclassparams.elbv2.k8s.aws";
    let env = Env::without_controller();
    let mut installed = deployment("aws-load-balancer-controller", 1);
    let container = &mut installed["spec"]["template"]["spec"]["containers"][0];
    container["image"] = json!("example.com/aws-load-balancer-controller:v3.7.0");
    container["args"] =
        json!([format!("--cluster-name={}", cloud::CLUSTER), "--later=1", "--feature-gates=Later=true"]);
    env.apply(&installed);
    let edit_crd = |operation: &str| {
        let path = "/spec/versions/0/schema/openAPIV3Schema/properties/spec/properties/later";
        let patch = json!([{"op": operation, "path": path, "value": {"type": "string"}}]).to_string();
        must(env.kubectl(&["patch", "customresourcedefinition", CRD, "--type=json", "-p", &patch]).success());
    };
    edit_crd("add");
    let [plan, doctor] = ["plan", "doctor"].map(|command| env.cli(&[command]));
    // Later tests get the same control plane.
    edit_crd("remove");

    assert_eq!(plan.code, Some(0), "{}", plan.stderr);
    for output in [plan.stdout, doctor.stdout] {
        for words in
            [":v3.7.0, and this release knows upstream up to", "--later, the gate Later", "ignores: spec.later"]
        {
            assert!(output.contains(words), "{words} is not in:\n{output}");
        }
    }
}

#[test]
fn mutual_tls_on_an_nlb_holds_the_move_to_a_group() {
    let env = Env::start();
    env.app("web", 1);
    env.apply(&nlb("edge", "web", &TLS));
    let address = env.address("service/edge");
    env.settle();
    let only = admit_only(&env, "shop");
    env.restart_controller();
    env.patch("service/edge", json!({"metadata": {"annotations": {"aws-lbc/group": "shop"}}}));
    env.wait_event("service/edge", "UnknownSetting", "would lose the mutual TLS on listener TLS:80");
    assert_eq!((filters(&env), env.address("service/edge")), (json!([[80, only]]), address.clone()));

    let off = json!({"ListenerArn": listeners(&env)[0]["ListenerArn"], "MutualAuthentication": {"Mode": "off"}});
    elb(&env, "ModifyListener", off);
    env.wait("another address", || Some(env.address("service/edge")).filter(|now| *now != address));
}
