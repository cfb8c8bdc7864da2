//! The guide to an ALB from Terraform works as written. `make test-terraform` runs its `tofu` commands too.

use crate::support::cloud::{Probe, WILDCARD_CERTIFICATE};
use crate::support::*;

/// The ALB of `examples/terraform/main.tf`.
pub fn edge(env: &Env) -> Lender {
    let mut edge = Lender::new(&env.cloud, "edge", &["0.0.0.0/0"], json!({}));
    let redirect = json!({"Protocol": "HTTPS", "Port": "443", "StatusCode": "HTTP_301"});
    edge.listen(80, json!({"DefaultActions": [{"Type": "redirect", "RedirectConfig": redirect}]}));
    edge.listen(443, json!({"Protocol": "HTTPS", "Certificates": [{"CertificateArn": WILDCARD_CERTIFICATE}]}));
    let reports = edge.forward_to_own_server();
    edge.add_rule(443, 100, "/reports/*", &reports).unwrap();
    edge.lend("prod", "2000-2999");
    edge
}

#[test]
fn ingresses_come_and_go_on_an_alb_from_terraform() {
    let [env] = Env::clusters(["prod"]);
    let edge = edge(&env);
    let before = env.cloud.leftovers();
    let guide = must(Guide::open(&project_file(""), "docs/guides/alb-from-terraform.md", &[&env])).without("tofu");
    let answers = |url: &str, text: &str| {
        env.wait(&format!("{text} at {url}"), || {
            let answer = env.cloud.probe(&edge.dns_name, &Probe::get(url).verifying()).to_string();
            answer.contains(text).then_some(()).ok_or(answer)
        });
        edge.check_respected().unwrap();
    };

    must(guide.follow("2. Attach an Ingress"));
    assert_eq!(env.address("ingress/web"), edge.dns_name);
    answers("https://www.example.com/", "/web-");
    answers("https://www.example.com/reports/2026", "/legacy-server");
    answers("http://www.example.com/", "301 to https://www.example.com");
    let web = env.traffic_at(&edge.dns_name, "https://www.example.com/", &["web"]);

    must(guide.follow("3. Add a host with its own certificate"));
    answers("https://shop.example.org/catalog", "/catalog-");

    must(guide.follow("4. Edit a route"));
    answers("https://shop.example.org/products", "/catalog-");
    answers("https://shop.example.org/catalog", "404");
    web.assert_unbroken();

    must(guide.follow("5. Detach"));
    answers("https://www.example.com/", "404");
    assert_eq!(edge.additions(), []);
    env.wait_eq("what is left in AWS", before, || env.cloud.leftovers());
}
