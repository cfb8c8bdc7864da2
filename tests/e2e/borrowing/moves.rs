//! An object moves between a load balancer of its own and a borrowed one, and one of the two always serves it.

use super::kinds::borrowing_gateway;
use super::*;
use crate::gateways::{install_gateway_api, route};

/// `borrowing` is the object's manifest on `edge`. Returns once the object is deleted.
fn there_and_back(env: &Env, edge: &Lender, object: &str, borrowing: &Value, scheme: &str) {
    let before = env.cloud.leftovers();
    let mut on_its_own = borrowing.clone();
    on_its_own["metadata"]["annotations"].as_object_mut().unwrap().remove(KEY);
    env.apply(&on_its_own);
    let at = |address: &str| format!("{scheme}://{address}:80/");
    env.wait("its own load balancer to serve", || env.serves(&at(&env.address(object)), "web"));

    for (manifest, count) in [(borrowing, 1), (&on_its_own, 2)] {
        let old = env.address(object);
        env.apply(manifest);
        env.wait("the move to end", || {
            // The status is read first, so the address in it may be a moment old.
            let address = env.address(object);
            let outcome = env.serves(&at(&address), "web");
            assert!(outcome.is_ok() || env.address(object) != address, "{outcome:?}");
            address != old && env.names("LoadBalancers").len() == count && (count == 1 || edge.additions().is_empty())
        });
        assert_eq!(env.address(object) == edge.dns_name, count == 1);
    }
    leave(env, edge, &[object], &before);
}

#[test]
fn an_ingress() {
    let env = cluster_with(Launch::default());
    there_and_back(&env, &alb(&env, "1000-1999"), "ingress/web", &borrower("web", "/", "web", &[]), "http");
}

#[test]
fn a_service() {
    let env = cluster_with(Launch::default());
    there_and_back(&env, &network(&env, "80"), "service/stream", &stream("stream", 80, "web", &[EDGE]), "tcp");
}

#[test]
fn a_gateway() {
    let env = Env::without_controller();
    install_gateway_api(&env);
    env.start_controller(Launch::default());
    env.app("web", 1);
    env.apply(&route("web", "/", "web"));
    let manifest = borrowing_gateway("alb", json!({"name": "http", "protocol": "HTTP", "port": 80}));
    there_and_back(&env, &alb(&env, "1000-1999"), "gateway/main", &manifest, "http");
}

#[test]
fn a_slip_in_the_annotation_costs_no_load_balancer() {
    let env = cluster_with(Launch::default());
    let _unlent = unlent_alb(&env, EVERYBODY);
    env.apply(&ingress("web", "/", "web", &[]));
    env.apply(&stream("stream", 80, "web", &[]));
    let addresses = ["ingress/web", "service/stream"].map(|object| env.address(object));
    let traffic = [format!("http://{}/", addresses[0]), format!("tcp://{}:80", addresses[1])];
    let traffic = traffic.map(|url| env.traffic(&url, &["web"]));
    env.settle();

    for (value, cause) in [("egde", "there is no load balancer named"), ("edge", "edge")] {
        env.apply(&ingress("web", "/", "web", &[(KEY, value)]));
        env.apply(&stream("stream", 80, "web", &[(KEY, value)]));
        env.wait_event("ingress/web", "FailedBuildModel", cause);
        env.wait_event("service/stream", "FailedBuildModel", cause);
        assert_eq!(writes(&env.settle()), [""; 0]);
    }
    env.apply(&ingress("web", "/", "web", &[]));
    env.apply(&stream("stream", 80, "web", &[]));
    for object in ["ingress/web", "service/stream"] {
        env.wait_eq("the number of finalizers", 1, || {
            let found = env.get(object);
            let finalizers = found["metadata"]["finalizers"].as_array().unwrap().iter();
            finalizers.filter(|name| !name.as_str().unwrap().contains("kubernetes.io")).count()
        });
    }
    assert_eq!(writes(&env.settle()), [""; 0]);
    assert_eq!(["ingress/web", "service/stream"].map(|object| env.address(object)), addresses);
    traffic.into_iter().for_each(Traffic::assert_unbroken);
}

#[test]
fn an_ingress_stays_where_it_is_while_the_move_would_cut_off_clients() {
    let env = cluster_with(Launch::default());
    let mut edge = Lender::new(&env.cloud, "edge", EVERYBODY, json!({"Scheme": "internal"}));
    edge.listen(80, json!({}));
    let hiding = edge.add_rule(80, 10, "/hidden*", &Lender::answer(418)).unwrap();
    edge.lend(CLUSTER, "1000-1999");
    let mut with_default = ingress("default", "/other", "api", &[]);
    with_default["spec"]["defaultBackend"] = json!({"service": {"name": "web", "port": {"number": 80}}});
    let cases = [
        ("default", with_default, "FailedBuildModel", "default action"),
        ("public", ingress("public", "/public", "web", &[("scheme", "internet-facing")]), "FailedBuildModel", "scheme"),
        ("hidden", ingress("hidden", "/hidden", "web", &[]), "HandoverStalled", "somebody else's rule 10"),
    ];
    cases.iter().for_each(|(_, manifest, ..)| env.apply(manifest));
    let traffic = cases.map(|(name, mut manifest, reason, cause)| {
        let object = format!("ingress/{name}");
        let address = env.address(&object);
        let traffic = env.traffic(&format!("http://{address}/{name}"), &["web"]);
        manifest["metadata"]["annotations"][KEY] = "edge".into();
        env.apply(&manifest);
        env.wait_event(&object, reason, cause);
        assert_eq!(env.address(&object), address);
        traffic
    });
    traffic.into_iter().for_each(Traffic::assert_unbroken);

    edge.remove_rule(&hiding);
    env.restart_controller();
    env.wait_eq("the address", edge.dns_name.clone(), || env.address("ingress/hidden"));
}

#[test]
fn nor_does_it_cost_routes_that_serve_before_the_object_has_an_address() {
    let env = cluster_with(Launch::default());
    let edge = alb(&env, "1000-1999");
    env.apply(&borrower("web", "/web", "web", &[]));
    let traffic = env.traffic(&url(&edge, "/web"), &["web"]);
    env.address("ingress/web");
    env.stop_controller();
    let forget_the_address = r#"--patch={"status": {"loadBalancer": null}}"#;
    must(env.kubectl(&["patch", "ingress/web", "--subresource=status", "--type=merge", forget_the_address]).success());
    env.apply(&ingress("web", "/web", "web", &[(KEY, "egde")]));
    env.restart_controller();
    env.wait_event("ingress/web", "FailedBuildModel", "there is no load balancer named");
    env.settle();
    traffic.assert_unbroken();
}
