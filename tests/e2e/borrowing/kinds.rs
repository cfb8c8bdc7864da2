//! Services on an NLB, and Gateways beside Ingresses on an ALB.

use super::*;
use crate::gateways::{gateway, install_gateway_api, route};

fn tcp(edge: &Lender, port: u16) -> String {
    format!("tcp://{}:{port}", edge.dns_name)
}

pub(super) fn borrowing_gateway(class: &str, listener: Value) -> Value {
    let mut manifest = gateway("main", class, json!([listener]));
    manifest["metadata"]["annotations"] = json!({KEY: "edge"});
    manifest
}

#[test]
fn services_get_the_lent_ports_and_no_others() {
    let env = cluster_with(Launch::default());
    let edge = network(&env, "22 80 6000-6010");
    let before = env.cloud.leftovers();
    env.apply(&stream("first", 80, "web", &[EDGE]));
    let first = env.traffic(&tcp(&edge, 80), &["web"]);
    env.apply(&stream("second", 6001, "api", &[EDGE]));
    let second = env.traffic(&tcp(&edge, 6001), &["api"]);
    assert_eq!(env.address("service/second"), edge.dns_name);

    let refused =
        [("a-late", 80, "taken by Service default/first"), ("ssh", 22, "somebody else's"), ("far", 81, "not lent")];
    for (name, port, cause) in refused {
        env.apply(&stream(name, port, "api", &[EDGE]));
        env.wait_event(&format!("service/{name}"), "FailedBuildModel", cause);
    }
    env.restart_controller();
    env.settle();
    edge.check_respected().unwrap();
    first.assert_unbroken();

    env.delete("service/first");
    env.wait("the port to change hands", || env.serves(&tcp(&edge, 80), "api"));
    second.assert_unbroken();
    // Those that were never served go last.
    leave(&env, &edge, &["service/second", "service/a-late", "service/ssh", "service/far"], &before);
}

#[test]
fn a_gateway_on_an_nlb_shares_it_with_a_service() {
    let env = Env::without_controller();
    install_gateway_api(&env);
    env.start_controller(Launch::default());
    env.app("web", 1);
    env.app("api", 1);
    let edge = network(&env, "6000-6010");
    let before = env.cloud.leftovers();
    env.apply(&stream("stream", 6000, "web", &[EDGE]));
    env.apply(&borrowing_gateway("nlb", json!({"name": "tcp", "protocol": "TCP", "port": 6001})));
    env.apply(&json!({
        "apiVersion": "gateway.networking.k8s.io/v1", "kind": "TCPRoute", "metadata": {"name": "api"},
        "spec": {"parentRefs": [{"name": "main"}], "rules": [{"backendRefs": [{"name": "api", "port": 80}]}]},
    }));
    let service = env.traffic(&tcp(&edge, 6000), &["web"]);
    env.wait("the Gateway to serve", || env.serves(&tcp(&edge, 6001), "api"));
    env.delete("gateway/main");
    env.wait_gone("gateway/main");
    assert_eq!(edge.additions(), [Addition::Listener { port: 6000 }]);
    service.assert_unbroken();
    leave(&env, &edge, &["service/stream"], &before);
}

#[test]
fn a_route_takes_over_when_the_ingress_before_it_goes() {
    let env = Env::without_controller();
    install_gateway_api(&env);
    env.start_controller(Launch::default());
    env.app("web", 1);
    env.app("api", 1);
    let edge = alb(&env, "1000-1999");
    let before = env.cloud.leftovers();
    env.apply(&borrower("shop", "/shop", "web", &[]));
    let traffic = env.traffic(&url(&edge, "/shop"), &["web", "api"]);

    env.apply(&borrowing_gateway("alb", json!({"name": "http", "protocol": "HTTP", "port": 80})));
    env.apply(&route("other", "/other", "api"));
    env.apply(&route("shop", "/shop", "api"));
    env.wait_served(&url(&edge, "/other"), "api");
    env.wait_event("httproute/shop", "HiddenRule", "Ingress default/shop comes first");
    assert_eq!(env.address("gateway/main"), edge.dns_name);
    env.serves(&url(&edge, "/shop"), "web").unwrap();
    wait_answer(&env, &edge, "http://www.example.com/first", "418");

    env.delete("ingress/shop");
    env.wait_served(&url(&edge, "/shop"), "api");
    env.settle();
    traffic.assert_unbroken();
    leave(&env, &edge, &["gateway/main"], &before);
}

#[test]
fn one_borrower_does_not_retain_the_routes_of_another() {
    let env = cluster_with(Launch::default());
    let edge = alb(&env, "1000-1999");
    let before = env.cloud.leftovers();
    env.apply(&borrower("kept", "/kept", "web", &[("aws-lbc/retain", "true")]));
    env.apply(&borrower("other", "/other", "api", &[]));
    env.wait_served(&url(&edge, "/kept"), "web");
    env.wait_served(&url(&edge, "/other"), "api");
    env.stop_controller();
    env.delete("ingress/kept");
    env.delete("ingress/other");
    env.restart_controller();
    env.wait_eq("what is left in AWS", before, || env.cloud.leftovers());
}

#[test]
fn a_route_without_its_backend_leaves_a_foreign_rule_its_requests() {
    let env = Env::without_controller();
    install_gateway_api(&env);
    env.start_controller(Launch::default());
    let mut edge = alb(&env, "1000-1999");
    let own_server = edge.forward_to_own_server();
    edge.add_rule(80, 30000, "/shop*", &own_server).unwrap();
    let traffic = env.traffic(&url(&edge, "/shop"), &["legacy", "web"]);
    env.apply(&borrowing_gateway("alb", json!({"name": "http", "protocol": "HTTP", "port": 80})));
    env.apply(&route("shop", "/shop", "web"));
    env.wait_event("httproute/shop", "HandoverStalled", "the new backend does not exist");
    env.app("web", 1);
    env.wait_served(&url(&edge, "/shop"), "web");
    traffic.assert_unbroken();
}
