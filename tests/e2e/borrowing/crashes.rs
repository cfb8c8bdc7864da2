//! A kill at every write harms nothing of the owner's, drops no request, and leaves nothing behind.

use super::*;
use crate::support::cloud::SHOP_CERTIFICATE;

/// Waits for a condition while the controller is killed, and checks the owner's resources all along.
#[track_caller]
fn reach(crashes: &Crashes, edge: &Lender, what: &str, is_reached: impl Fn() -> bool) {
    crashes.wait(what, || {
        edge.check_respected().unwrap();
        is_reached()
    });
}

fn on_an_alb(crash: Crash) {
    let env = cluster_with(Launch::default());
    let mut edge = alb(&env, "1000-1002");
    let own_server = edge.forward_to_own_server();
    edge.add_rule(80, 30000, "/shop*", &own_server).unwrap();
    let before = env.cloud.leftovers();
    let traffic = env.traffic(&url(&edge, "/shop/cart"), &["legacy", "web", "api"]);
    let serves = |path: &str, app: &str| env.serves(&url(&edge, path), app).is_ok();
    let crashes = env.crash_at_each_write(crash);

    env.apply(&borrower("wide", "/shop", "web", &[]));
    reach(&crashes, &edge, "the takeover", || serves("/shop/cart", "web"));
    env.apply(&borrower("narrow", "/shop/cart", "api", &[]));
    reach(&crashes, &edge, "the rule before it", || serves("/shop/cart", "api"));
    env.apply(&borrower("secure", "/", "web", &[HTTPS, ("certificate-arn", SHOP_CERTIFICATE)]));
    let secure = Probe::get("https://shop.example.org/").verifying();
    reach(&crashes, &edge, "the certificate", || env.cloud.probe(&edge.dns_name, &secure).pod().is_some());
    ["ingress/wide", "ingress/narrow", "ingress/secure"].into_iter().for_each(|object| env.delete(object));
    reach(&crashes, &edge, "all to go", || env.list("ingress").is_empty() && env.cloud.leftovers() == before);
    assert_eq!(edge.additions(), []);
    traffic.assert_unbroken();
    crashes.assert_one_for_each_write();
}

#[test]
fn before_each_write_to_an_alb() {
    on_an_alb(Crash::BeforeEachWrite);
}

#[test]
fn after_each_write_to_an_alb() {
    on_an_alb(Crash::AfterEachWrite);
}

#[test]
fn after_each_write_to_an_nlb() {
    let env = cluster_with(Launch::default());
    let edge = network(&env, "80 81");
    let before = env.cloud.leftovers();
    let serves = |port: u16| env.serves(&format!("tcp://{}:{port}", edge.dns_name), "web").is_ok();
    let crashes = env.crash_at_each_write(Crash::AfterEachWrite);

    env.apply(&stream("stream", 80, "web", &[EDGE]));
    reach(&crashes, &edge, "the listener", || serves(80));
    env.apply(&stream("stream", 81, "web", &[EDGE]));
    reach(&crashes, &edge, "the other port", || serves(81) && !serves(80));
    env.delete("service/stream");
    reach(&crashes, &edge, "all to go", || env.find("service/stream").is_none() && env.cloud.leftovers() == before);
    assert_eq!(edge.additions(), []);
    crashes.assert_one_for_each_write();
}
