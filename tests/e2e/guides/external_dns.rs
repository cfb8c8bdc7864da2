use crate::support::*;

#[test]
fn the_status_names_a_load_balancer_that_serves_also_while_an_edit_is_held() {
    let env = Env::start();
    must(env.guide_with_plugin("docs/guides/external-dns.md").follow("2. Name the hosts"));
    let published = |object| env.get(object)["status"]["loadBalancer"]["ingress"][0]["hostname"].take();
    for (object, url, app) in
        [("ingress/web", "http://www.example.com/", "web"), ("service/stream", "http://stream.example.com/", "stream")]
    {
        let dns_name = published(object);
        env.wait(url, || env.serves_at(dns_name.as_str().unwrap(), url, app));
    }

    let before = published("ingress/web");
    env.patch("ingress/web", json!({"metadata": {"annotations": {"alb.ingress.kubernetes.io/scheme": "public"}}}));
    env.wait_readiness("ingress/web", "Held", "public");
    assert_eq!(published("ingress/web"), before);
}
