//! What the caches hold, and what they leave out.

use crate::gateways::install_gateway_api;
use crate::support::*;

const GATEWAY_API: &str = "gateway.networking.k8s.io";

#[test]
fn only_the_watched_namespace_is_served() {
    let env = Env::start_with(Launch::default().flag("--watch-namespace=default"));
    let elsewhere = json!({
        "apiVersion": "networking.k8s.io/v1", "kind": "Ingress", "metadata": {"namespace": "other", "name": "web"},
        "spec": {"ingressClassName": "alb", "defaultBackend": {"service": {"name": "web", "port": {"number": 80}}}},
    });
    env.apply(&elsewhere);
    env.app("web", 1);
    env.apply(&ingress("web", "/", "web", &[]));
    env.address("ingress/web");
    assert!(
        must(env.controller().metrics()).contains("awslbc_controller_cache_object_total{resource=\"ingress\"} 1\n")
    );
    assert!(env.get("ingress/other/web")["metadata"]["finalizers"].is_null());
}

#[test]
fn the_finalizers_of_others_survive_ours() {
    let env = Env::start();
    env.app("web", 1);
    env.apply(&ingress("web", "/", "web", &[]));
    env.address("ingress/web");
    env.patch(
        "ingress/web",
        json!({"metadata": {"finalizers": ["example.com/a", "ingress.k8s.aws/resources", "example.com/b"]}}),
    );
    env.delete("ingress/web");
    let finalizers = || env.get("ingress/web")["metadata"]["finalizers"].clone();
    env.wait_eq("our finalizer to go", json!(["example.com/a", "example.com/b"]), finalizers);
}

#[test]
fn a_repeated_failure_is_one_event_and_a_gauge() {
    let env = Env::start();
    env.deny("elasticloadbalancing:CreateLoadBalancer");
    env.app("web", 1);
    env.apply(&ingress("web", "/", "web", &[]));
    let attempts = || env.cloud.calls().iter().filter(|call| call.operation == "CreateLoadBalancer").count();
    env.wait("three attempts", || attempts() >= 3);
    env.wait_event("ingress/web", "FailedDeployModel", "CreateLoadBalancer");
    let events = env.events("ingress/web");
    assert_eq!(events.iter().filter(|event| event.kind == "Warning").count(), 1, "{events:?}");
    let failing = || {
        must(env.controller().metrics())
            .contains(r#"awslbc_object_failing{kind="Ingress",name="web",namespace="default"} 1"#)
    };
    assert!(failing());
    env.delete("ingress/web");
    env.wait("the gauge to go with the Ingress", || !failing());
}

/// Lets the ServiceAccount `limited` do everything, but in one API group only with these verbs.
fn limit(env: &Env, group: &str, verbs: &[&str]) {
    let all = ["", "networking.k8s.io", "discovery.k8s.io", "elbv2.k8s.aws", "gateway.k8s.aws", GATEWAY_API];
    let others = Vec::from_iter(all.into_iter().filter(|other| *other != group));
    env.apply(&json!({
        "apiVersion": "rbac.authorization.k8s.io/v1", "kind": "ClusterRole", "metadata": {"name": "limited"},
        "rules": [
            {"apiGroups": others, "resources": ["*"], "verbs": ["*"]},
            {"apiGroups": [group], "resources": ["*"], "verbs": verbs},
        ],
    }));
    env.apply(
        "
{apiVersion: v1, kind: ServiceAccount, metadata: {name: limited}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: limited}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: limited}
subjects: [{kind: ServiceAccount, namespace: default, name: limited}]",
    );
}

#[test]
fn a_failing_watch_holds_what_depends_on_it_until_it_works() {
    let env = Env::start();
    env.app("web", 2);
    env.apply(&binding("web", json!({"targetGroupARN": env.target_group("own", "ip")})));
    env.wait_eq("the targets", 2, || env.targets("own").len());
    env.stop_controller();
    limit(&env, "discovery.k8s.io", &["list"]);
    env.start_controller(Launch::default().kubeconfig(must(env.service_account_kubeconfig("default", "limited"))));
    let gauge_is = |value: u8| {
        let series = format!("awslbc_watch_failing{{resource=\"endpointslices.discovery.k8s.io\"}} {value}");
        must(env.controller().metrics()).contains(&series)
    };
    env.wait("the gauge to rise", || gauge_is(1));

    env.scale("web", 1);
    env.wait_event("targetgroupbinding/web", "WatchFailing", "list and watch endpointslices.discovery.k8s.io");
    env.apply(&ingress("nodes", "/", "web", &[("target-type", "instance")]));
    env.wait_served(&format!("http://{}/", env.address("ingress/nodes")), "web");
    assert_eq!(env.targets("own").len(), 2);

    limit(&env, "discovery.k8s.io", &["list", "watch"]);
    env.wait_eq("the targets", 1, || env.targets("own").len());
    assert!(gauge_is(0));
}

#[test]
fn a_grant_that_cannot_be_listed_is_not_taken_for_withdrawn() {
    let env = Env::without_controller();
    install_gateway_api(&env);
    env.start_controller(Launch::default());
    env.app("web", 1);
    env.apply(&ingress("web", "/web", "web", &[("group.name", "shared")]));
    let url = format!("http://{}", env.address("ingress/web"));
    env.apply(
        "
apiVersion: gateway.networking.k8s.io/v1
kind: ReferenceGrant
metadata: {name: guests}
spec: {from: [{group: networking.k8s.io, kind: Ingress, namespace: guest}], to: [{group: '', kind: Service}]}",
    );
    let arn = &env.list("targetgroupbinding")[0]["spec"]["targetGroupARN"];
    let action = json!({"type": "forward", "targetGroupARN": arn}).to_string();
    let mut guest = ingress("guest/web", "/guest", "lent", &[("group.name", "shared"), ("actions.lent", &action)]);
    guest["spec"]["rules"][0]["http"]["paths"][0]["backend"]["service"]["port"] = json!({"name": "use-annotation"});
    env.apply(&guest);
    env.wait_served(&format!("{url}/guest"), "web");
    env.settle();

    env.stop_controller();
    limit(&env, GATEWAY_API, &["get"]);
    env.start_controller(Launch::default().kubeconfig(must(env.service_account_kubeconfig("default", "limited"))));
    env.apply(&ingress("web", "/moved", "web", &[("group.name", "shared")]));
    env.wait_served(&format!("{url}/moved"), "web");
    env.settle();
    env.wait_served(&format!("{url}/guest"), "web");
}

/// Lets a CRD store any spec, as a newer one stores values that this release does not know.
fn loosen(env: &Env, definition: &str) {
    let definition = format!("customresourcedefinition/{definition}");
    let mut versions = env.get(&definition)["spec"]["versions"].take();
    for version in versions.as_array_mut().unwrap() {
        version["schema"]["openAPIV3Schema"] = json!({"type": "object", "x-kubernetes-preserve-unknown-fields": true});
    }
    env.patch(&definition, json!({"spec": {"versions": versions}}));
}

#[test]
fn an_unreadable_binding_keeps_its_targets_and_rules_through_a_restart() {
    let env = Env::start_with(Launch::default().flag("--sync-period=1s"));
    for (name, source) in [("web", "10.1.0.0/16"), ("api", "10.2.0.0/16")] {
        env.app(name, 1);
        let rule = json!({"from": [{"ipBlock": {"cidr": source}}], "ports": [{"protocol": "TCP", "port": 8080}]});
        let spec = json!({"targetGroupARN": env.target_group(name, "ip"), "networking": {"ingress": [rule]}});
        env.apply(&binding(name, spec));
        env.wait_eq("the first target", 1, || env.targets(name).len());
    }
    loosen(&env, "targetgroupbindings.elbv2.k8s.aws");
    env.wait("the new schema", || env.kube.patch("targetgroupbinding/web", &json!({"spec": {"targetType": "vm"}})));
    env.wait_event("targetgroupbinding/web", "UnreadableObject", "spec.targetType");

    env.cloud.take_calls();
    env.restart_controller();
    env.scale("api", 2);
    env.wait_eq("the neighbour's targets", 2, || env.targets("api").len());
    let readings = || env.cloud.calls().iter().filter(|call| call.operation == "DescribeSecurityGroups").count();
    let before = readings();
    env.wait("two sweeps", || readings() > before + 4);
    assert_eq!(writes(&env.cloud.calls()), ["RegisterTargets"]);

    env.patch("targetgroupbinding/web", json!({"spec": {"targetType": "ip"}}));
    env.scale("web", 2);
    env.wait_eq("the targets", 2, || env.targets("web").len());
}

#[test]
fn an_unreadable_class_configuration_holds_its_ingresses() {
    let env = Env::start();
    env.app("web", 1);
    env.apply(
        "
{apiVersion: elbv2.k8s.aws/v1beta1, kind: IngressClassParams, metadata: {name: alb}, spec: {scheme: internal}}
---
apiVersion: networking.k8s.io/v1
kind: IngressClass
metadata: {name: alb}
spec: {controller: ingress.k8s.aws/alb, parameters: {apiGroup: elbv2.k8s.aws, kind: IngressClassParams, name: alb}}",
    );
    env.apply(&ingress("web", "/old", "web", &[]));
    let url = format!("http://{}", env.address("ingress/web"));
    loosen(&env, "ingressclassparams.elbv2.k8s.aws");
    env.wait("the new schema", || env.kube.patch("ingressclassparams/alb", &json!({"spec": {"scheme": "private"}})));
    env.wait("the controller to see it", || env.controller().log().contains("cannot read an object"));

    env.apply(&ingress("web", "/new", "web", &[]));
    env.wait_event("ingress/web", "UnreadableObject", "IngressClassParams alb cannot be read: spec.scheme");
    let plan = env.plan(&[], None);
    let held = "Ingress default/web: nothing is changed in AWS while IngressClassParams alb cannot be read";
    assert!(plan.code == Some(1) && plan.stdout.contains(held) && !plan.stdout.contains("/new"), "{}", plan.stdout);
    env.wait_served(&format!("{url}/old"), "web");
    env.patch("ingressclassparams/alb", json!({"spec": {"scheme": "internal"}}));
    env.wait_served(&format!("{url}/new"), "web");
}

#[test]
fn an_unreadable_route_or_configuration_holds_one_route_through_a_restart() {
    let env = Env::without_controller();
    install_gateway_api(&env);
    env.start_controller(Launch::default());
    let route = |name: &str, path: &str| {
        let rule = json!({"matches": [{"path": {"value": path}}], "backendRefs": [{"name": name, "port": 80}]});
        let spec = json!({"parentRefs": [{"name": "main"}], "rules": [rule]});
        json!({"apiVersion": format!("{GATEWAY_API}/v1"), "kind": "HTTPRoute", "metadata": {"name": name}, "spec": spec})
    };
    env.apply(
        "
apiVersion: gateway.k8s.aws/v1beta1
kind: TargetGroupConfiguration
metadata: {name: tuning}
spec: {targetReference: {name: tuned}, defaultConfiguration: {targetType: ip}}
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: {name: main}
spec: {gatewayClassName: alb, listeners: [{name: http, protocol: HTTP, port: 80}]}",
    );
    let apps = ["tuned", "novel", "plain"];
    for name in apps {
        env.app(name, 1);
        env.apply(&route(name, &format!("/{name}")));
    }
    let url = format!("http://{}", env.address("gateway/main"));
    apps.iter().for_each(|name| env.wait_served(&format!("{url}/{name}"), name));
    env.settle();
    let groups = env.names("TargetGroups");

    env.stop_controller();
    for (definition, object, spec) in [
        (
            "targetgroupconfigurations.gateway.k8s.aws",
            "targetgroupconfiguration/tuning",
            json!({"defaultConfiguration": {"targetType": "vm"}}),
        ),
        ("httproutes.gateway.networking.k8s.io", "httproute/novel", json!({"hostnames": {"any": true}})),
    ] {
        loosen(&env, definition);
        env.wait("the new schema", || env.kube.patch(object, &json!({"spec": spec})));
    }
    env.restart_controller();
    env.apply(&route("plain", "/moved"));
    env.wait_served(&format!("{url}/moved"), "plain");
    env.wait_event("httproute/tuned", "UnreadableObject", "TargetGroupConfiguration default/tuning cannot be read");
    env.settle();
    assert_eq!(env.names("TargetGroups"), groups);
    apps[..2].iter().for_each(|name| env.wait_served(&format!("{url}/{name}"), name));

    // The load balancer of an unreadable Gateway is no orphan.
    loosen(&env, "gateways.gateway.networking.k8s.io");
    env.wait("the new schema", || env.kube.patch("gateway/main", &json!({"spec": {"listeners": {"any": true}}})));
    let report = env.cli(&["doctor", "--cluster-name", cloud::CLUSTER]).stdout;
    assert!(report.contains("not checked while Gateway default/main cannot be read"), "{report}");
    assert!(!report.contains("delete-load-balancer"), "{report}");
}
