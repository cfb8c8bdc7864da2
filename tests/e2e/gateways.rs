//! Gateways and their routes, from the installation of the Gateway API to an empty account.

use crate::support::*;

const API: &str = "gateway.networking.k8s.io/v1";

pub fn install_gateway_api(env: &Env) {
    env.apply(&std::fs::read_to_string(project_file("crates/sandbox/gateway-api.yaml")).unwrap());
    for kind in ["gateway", "httproute", "tcproute"] {
        env.wait("the Gateway API", || env.kube.list(kind));
    }
    for name in ["alb", "nlb"] {
        let class = object("GatewayClass", name, json!({"controllerName": format!("gateway.k8s.aws/{name}")}));
        env.wait("the Gateway API", || env.try_apply(&class));
    }
}

fn object(kind: &str, name: &str, spec: Value) -> Value {
    json!({"apiVersion": API, "kind": kind, "metadata": {"name": name}, "spec": spec})
}

pub fn gateway(name: &str, class: &str, listeners: Value) -> Value {
    object("Gateway", name, json!({"gatewayClassName": class, "listeners": listeners}))
}

pub fn route(name: &str, path: &str, backend: &str) -> Value {
    let rule = json!({"matches": [{"path": {"value": path}}], "backendRefs": [{"name": backend, "port": 80}]});
    object("HTTPRoute", name, json!({"parentRefs": [{"name": "main"}], "rules": [rule]}))
}

/// Waits for a condition of the object's current generation, in the part of its status at `pointer`.
#[track_caller]
fn wait_condition(env: &Env, object: &str, pointer: &str, kind: &str, reason: &str) -> Value {
    env.wait(&format!("{kind} of {object} to be {reason}"), || {
        let found = env.get(object);
        let conditions = found["status"].pointer(&format!("{pointer}/conditions")).and_then(Value::as_array);
        let is_it = |one: &&Value| {
            one["type"] == kind
                && one["reason"] == reason
                && one["observedGeneration"] == found["metadata"]["generation"]
        };
        conditions.into_iter().flatten().find(is_it).cloned().ok_or_else(|| found["status"].to_string())
    })
}

/// Of a route's first parent, whatever its generation.
fn condition(env: &Env, route: &str, kind: &str) -> Value {
    let found = env.get(route);
    let mut conditions = found["status"]["parents"][0]["conditions"].as_array().into_iter().flatten();
    conditions.find(|one| one["type"] == kind).cloned().unwrap_or_default()
}

#[test]
fn a_paused_route_keeps_its_requests_from_a_wider_rule_of_an_older_one() {
    let env = Env::without_controller();
    install_gateway_api(&env);
    env.app("web", 1);
    env.app("next", 1);
    env.apply(&gateway("main", "alb", json!([{"name": "http", "protocol": "HTTP", "port": 80}])));
    env.apply(&route("a-older", "/x", "next"));
    let mut narrow = route("narrow", "/shop/cart", "web");
    env.apply(&narrow);
    env.start_controller(Launch::default());
    let url = format!("http://{}", env.address("gateway/main"));
    env.wait_served(&format!("{url}/shop/cart"), "web");

    narrow["metadata"]["annotations"] = json!({"aws-lbc/paused": "true"});
    env.apply(&narrow);
    env.wait_event("httproute/narrow", "Paused", "aws-lbc/paused");
    env.apply(&route("a-older", "/shop", "next"));
    env.wait_served(&format!("{url}/shop"), "next");
    assert_eq!(env.serves(&format!("{url}/shop/cart"), "web"), Ok(()));
}

#[test]
fn a_listener_keeps_its_host_while_all_routes_are_paused() {
    let env = Env::without_controller();
    install_gateway_api(&env);
    env.app("web", 1);
    let listener = |name, host| json!({"name": name, "protocol": "HTTP", "port": 80, "hostname": host});
    env.apply(&gateway(
        "main",
        "alb",
        json!([listener("shop", "shop.example.com"), listener("wide", "*.example.com")]),
    ));
    let mut wide = route("wide", "/", "web");
    wide["spec"]["parentRefs"][0]["sectionName"] = json!("wide");
    env.apply(&wide);
    env.start_controller(Launch::default());
    let url = format!("http://{}/", env.address("gateway/main"));
    let status = |host| env.request_with(&url, &[("host", host)]).ok().map(|reply| reply.status);
    env.wait_eq("the wide listener's answer", Some(200), || status("blog.example.com"));
    assert_eq!(status("shop.example.com"), Some(404));

    wide["metadata"]["annotations"] = json!({"aws-lbc/paused": "true"});
    env.apply(&wide);
    env.wait_event("httproute/wide", "Paused", "aws-lbc/paused");
    env.settle();
    assert_eq!((status("blog.example.com"), status("shop.example.com")), (Some(200), Some(404)));
}

#[test]
fn a_gateway_outlives_a_slip_in_its_class_and_leaves_for_another_controllers() {
    let env = Env::without_controller();
    install_gateway_api(&env);
    env.start_controller(Launch::default());
    env.app("web", 1);
    env.apply(&object("GatewayClass", "other", json!({"controllerName": "example.com/gateway"})));
    let set_class =
        |class| env.apply(&gateway("main", class, json!([{"name": "http", "protocol": "HTTP", "port": 80}])));
    set_class("alb");
    env.apply(&route("web", "/", "web"));
    let url = format!("http://{}/", env.address("gateway/main"));
    env.wait_served(&url, "web");
    wait_condition(&env, "httproute/web", "/parents/0", "Accepted", "Accepted");

    set_class("abl");
    env.wait_event("gateway/main", "FailedBuildModel", "unclear-class");
    env.settle();
    assert_eq!(env.serves(&url, "web"), Ok(()));
    assert_eq!(condition(&env, "httproute/web", "Accepted")["status"], "True");

    set_class("other");
    env.wait_account_empty();
    env.wait_eq("the finalizers", Value::Null, || env.get("gateway/main")["metadata"]["finalizers"].clone());
}

#[test]
fn a_broken_route_is_refused_alone_while_its_neighbour_is_edited() {
    let env = Env::start();
    install_gateway_api(&env);
    env.app("web", 1);
    env.app("next", 1);
    env.apply(&gateway("main", "alb", json!([{"name": "http", "protocol": "HTTP", "port": 80}])));
    env.apply(&route("good", "/good", "web"));
    env.apply(&route("broken", "/broken", "web"));
    let url = format!("http://{}", env.address("gateway/main"));
    env.wait_served(&format!("{url}/broken"), "web");
    wait_condition(&env, "gateway/main", "", "Programmed", "Programmed");

    let mut broken = route("broken", "/broken", "next");
    broken["spec"]["rules"][0]["filters"] = json!([{"type": "RequestMirror"}]);
    env.apply(&broken);
    let refusal = wait_condition(&env, "httproute/broken", "/parents/0", "PartiallyInvalid", "UnsupportedValue");
    assert!(refusal["message"].as_str().unwrap().contains("spec.rules[0].filters[0]"), "{refusal}");
    assert_eq!(condition(&env, "httproute/broken", "Accepted")["status"], "True");
    // Only AWS objects to this one: a rule takes six wildcards at most.
    let mut excessive = route("excessive", "/excessive", "web");
    excessive["spec"]["rules"][0]["matches"][0]["headers"] = json!([{"name": "x-team", "value": "*a*b*c*d*e*f*"}]);
    env.apply(&excessive);
    wait_condition(&env, "httproute/excessive", "/parents/0", "Accepted", "NotDeployed");

    env.restart_controller();
    env.apply(&route("good", "/good", "next"));
    env.wait_served(&format!("{url}/good"), "next");
    wait_condition(&env, "httproute/good", "/parents/0", "Accepted", "Accepted");
    env.wait_served(&format!("{url}/broken"), "web");
    let explained = env.cli(&["explain", "httproute/broken", "--cluster-name", cloud::CLUSTER]);
    assert!(explained.stdout.contains("RequestMirror"), "{explained:?}");

    env.apply(&gateway("front", "nlb", json!([{"name": "tcp", "protocol": "TCP", "port": 80}])));
    let rules = json!([{"backendRefs": [{"kind": "Gateway", "name": "main", "port": 80}]}]);
    env.apply(&object("TCPRoute", "front", json!({"parentRefs": [{"name": "front"}], "rules": rules})));
    env.wait_served(&format!("http://{}/good", env.address("gateway/front")), "next");

    for object in ["gatewayclass/alb", "gateway/front", "gateway/main"] {
        env.delete(object);
    }
    env.wait_gone("gatewayclass/alb");
    env.wait_account_empty();
    env.wait_eq("the route's parents", json!([]), || env.get("httproute/good")["status"]["parents"].clone());
}

#[test]
fn a_gateway_can_be_rehearsed_paused_and_retained() {
    let env = Env::without_controller();
    install_gateway_api(&env);
    env.start_controller(Launch::default());
    env.app("web", 1);
    let annotated = |annotations: Value| {
        let mut manifest = gateway("main", "alb", json!([{"name": "http", "protocol": "HTTP", "port": 80}]));
        manifest["metadata"]["annotations"] = annotations;
        env.apply(&manifest);
    };
    let plan = || env.get("gateway/main")["metadata"]["annotations"]["gateway.k8s.aws/dry-run-plan"].clone();
    annotated(json!({"gateway.k8s.aws/dry-run": "true"}));
    env.apply(&route("one", "/one", "web"));
    env.apply(&route("two", "/two", "web"));
    env.wait("the plan", || plan().as_str().is_some_and(|plan| plan.contains("/two/*")));
    assert_eq!(env.cloud.leftovers(), [""; 0]);

    annotated(json!({}));
    let address = env.address("gateway/main");
    env.wait_served(&format!("http://{address}/two"), "web");
    assert!(plan().is_null());

    annotated(json!({"aws-lbc/paused": "true"}));
    env.wait_event("gateway/main", "Paused", "aws-lbc/paused");
    env.delete("httproute/two");
    env.restart_controller();
    env.wait("a pass of the new controller", || {
        env.events("gateway/main").iter().filter(|one| one.reason == "Paused").count() > 1
    });
    env.wait_served(&format!("http://{address}/two"), "web");

    annotated(json!({"aws-lbc/retain": "true"}));
    env.wait("the deleted route to go", || {
        env.request(&format!("http://{address}/two")).is_ok_and(|reply| reply.status == 404)
    });
    env.delete("gateway/main");
    env.wait_gone("gateway/main");
    env.wait_served(&format!("http://{address}/one"), "web");
    annotated(json!({}));
    assert_eq!(env.address("gateway/main"), address);
}

#[test]
fn a_gateway_changes_between_an_alb_and_an_nlb_class_without_a_gap() {
    let env = Env::without_controller();
    install_gateway_api(&env);
    env.app("web", 1);
    env.apply(&route("web", "/", "web"));
    let rules = json!([{"backendRefs": [{"name": "web", "port": 80}]}]);
    env.apply(&object("TCPRoute", "web", json!({"parentRefs": [{"name": "main"}], "rules": rules})));
    let set_class = |class, protocol| {
        env.apply(&gateway("main", class, json!([{"name": "web", "protocol": protocol, "port": 80}])))
    };
    env.start_controller(Launch::default());
    set_class("alb", "HTTP");
    for (class, protocol, route) in [("nlb", "TCP", "tcproute/web"), ("alb", "HTTP", "httproute/web")] {
        let old = env.address("gateway/main");
        let traffic = env.traffic(&format!("http://{old}/"), &["web"]);
        env.start_controller(Launch::default().flag("--handover-delay=1h").flag("--dns-delay=1h"));
        set_class(class, protocol);
        let new =
            env.wait("another address", || env.kube.address("gateway/main").ok().filter(|address| *address != old));
        assert_eq!(env.serves(&format!("http://{new}/"), "web"), Ok(()));
        let new_traffic = env.traffic(&format!("http://{new}/"), &["web"]);
        wait_condition(&env, route, "/parents/0", "Accepted", "Accepted");
        env.settle();
        traffic.assert_unbroken();

        env.start_controller(Launch::default());
        let finalizers = || env.get("gateway/main")["metadata"]["finalizers"].clone();
        env.wait_eq("the finalizers", json!([format!("gateway.k8s.aws/{class}")]), finalizers);
        assert_eq!((env.names("LoadBalancers").len(), env.names("TargetGroups").len()), (1, 1));
        new_traffic.assert_unbroken();
    }
    env.delete("gateway/main");
    env.wait_account_empty();
}

fn secret(name: &str, certificate: &str, key: &str) -> Value {
    json!({
        "apiVersion": "v1", "kind": "Secret", "metadata": {"name": name}, "type": "kubernetes.io/tls",
        "stringData": {"tls.crt": certificate, "tls.key": key},
    })
}

/// Puts a new certificate into the Secret, and returns it in DER.
fn issue(env: &Env, name: &str) -> Vec<u8> {
    let made = rcgen::generate_simple_self_signed([format!("{name}.example.net")]).unwrap();
    env.apply(&secret(name, &made.cert.pem(), &made.signing_key.serialize_pem()));
    made.cert.der().to_vec()
}

#[test]
fn a_renewed_secret_reaches_its_listener_and_a_malformed_one_holds_no_other() {
    let env = Env::without_controller();
    install_gateway_api(&env);
    env.set_policy(&["iam/optional/certificate-import.json"], &[]);
    env.start_controller(Launch::default().flag("--feature-gates=ImportCertificates=true"));
    env.app("web", 1);
    let listener = |name: &str| {
        let (hostname, tls) = (format!("{name}.example.net"), json!({"certificateRefs": [{"name": name}]}));
        json!({"name": name, "protocol": "HTTPS", "port": 443, "hostname": hostname, "tls": tls})
    };
    let (shop, blog) = (issue(&env, "shop"), issue(&env, "blog"));
    env.apply(&gateway("main", "alb", json!([listener("shop"), listener("blog")])));
    env.apply(&route("web", "/", "web"));
    let url = format!("https://{}/", env.address("gateway/main"));
    let wait_presented = |name: &str, certificate: &Vec<u8>| {
        env.wait(&format!("the certificate of {name}"), || {
            let reply = env.request_with(&url, &[("host", &format!("{name}.example.net"))]);
            reply.is_ok_and(|reply| reply.status == 200 && reply.certificate.as_ref() == Some(certificate))
        });
    };
    wait_presented("shop", &shop);
    wait_presented("blog", &blog);

    env.apply(&secret("blog", "not a certificate", "hunter2"));
    wait_condition(&env, "gateway/main", "/listeners/1", "ResolvedRefs", "InvalidCertificateRef");
    wait_presented("shop", &issue(&env, "shop"));
    wait_condition(&env, "gateway/main", "/listeners/0", "Programmed", "Programmed");
    wait_presented("blog", &blog);
    assert!(!env.get("gateway/main").to_string().contains("hunter2"));

    wait_presented("blog", &issue(&env, "blog"));
    env.delete("gateway/main");
    env.wait_gone("gateway/main");
    env.wait_account_empty();
}

#[test]
fn an_nlb_passes_tls_through_and_serves_tcp_and_udp_on_one_port() {
    let env = Env::without_controller();
    install_gateway_api(&env);
    let pod = env.app("web", 1).remove(0).name;
    let listeners = json!([
        {"name": "tls", "protocol": "TLS", "port": 443, "tls": {"mode": "Passthrough"}},
        {"name": "tcp", "protocol": "TCP", "port": 53},
        {"name": "udp", "protocol": "UDP", "port": 53},
    ]);
    env.apply(&gateway("main", "nlb", listeners));
    for (kind, section) in [("TLSRoute", "tls"), ("TCPRoute", "tcp"), ("UDPRoute", "udp")] {
        let parents = json!([{"name": "main", "sectionName": section}]);
        let rules = json!([{"backendRefs": [{"name": "web", "port": 80}]}]);
        let route = object(kind, section, json!({"parentRefs": parents, "rules": rules}));
        env.wait("the route's kind", || env.try_apply(&route));
    }
    env.start_controller(Launch::default().flag("--default-target-type=ip"));
    let address = env.address("gateway/main");
    for url in ["tcp://:443", "tcp://:53", "udp://:53"] {
        let answer = || env.cloud.probe(&address, &cloud::Probe::get(url)).pod().map(String::from);
        env.wait_eq(url, Some(pod.clone()), answer);
    }
}

#[test]
fn a_load_balancer_and_its_rules_outlast_the_deletion_of_the_crds() {
    let env = Env::without_controller();
    let apply_everything = || {
        install_gateway_api(&env);
        env.apply(&route("web", "/", "web"));
        env.apply(&gateway("main", "alb", json!([{"name": "http", "protocol": "HTTP", "port": 80}])));
    };
    let delete_crd = |plural: &str| {
        let crd = format!("customresourcedefinition/{plural}.gateway.networking.k8s.io");
        env.delete(&crd);
        env.wait_gone(&crd);
    };
    env.app("web", 1);
    apply_everything();
    env.start_controller(Launch::default());
    let address = env.address("gateway/main");
    let traffic = env.traffic(&format!("http://{address}/"), &["web"]);
    env.settle();

    delete_crd("httproutes");
    env.wait("a warning", || env.events("gateway/main").iter().any(|event| event.message.contains("install the CRD")));
    delete_crd("gateways");
    assert_eq!(writes(&env.settle()), [""; 0]);

    apply_everything();
    assert_eq!(env.address("gateway/main"), address);
    env.settle();
    traffic.assert_unbroken();
}
