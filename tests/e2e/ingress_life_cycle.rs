//! An Ingress from creation to deletion, judged by where requests go.

use crate::support::*;

fn status(env: &Env, url: &str, host: &str) -> Option<u16> {
    env.request_with(url, &[("Host", host)]).ok().map(|reply| reply.status)
}

#[test]
fn an_ingress_serves_its_pods_follows_them_and_leaves_nothing() {
    let env = Env::start();
    let pods = env.app("web", 2);
    env.apply(&ingress("web", "/", "web", &[("scheme", "internet-facing")]));
    let url = format!("http://{}/", env.address("ingress/web"));
    env.wait_spread(&url, &pods);
    env.wait_event("ingress/web", "SuccessfullyReconciled", "");

    env.wait_spread(&url, &env.scale("web", 4));
    env.wait_spread(&url, &env.scale("web", 1));

    env.delete("ingress/web");
    env.wait_gone("ingress/web");
    env.wait_account_empty();
    assert_eq!(env.list("targetgroupbindings"), Vec::<Value>::new());
}

#[test]
fn instance_targets_follow_the_nodes() {
    let env = Env::start();
    env.app("web", 1);
    env.apply(&ingress("web", "/", "web", &[("target-type", "instance")]));
    let url = format!("http://{}/", env.address("ingress/web"));
    env.wait_served(&url, "web");

    must(env.add_node("node-d", 0));
    for node in ["node-a", "node-b", "node-c"] {
        must(env.remove_node(node));
    }
    env.wait("the pod to move", || env.pods("web").iter().any(|pod| pod.node == "node-d"));
    env.wait_spread(&url, &env.pods("web"));
}

#[test]
fn hosts_path_types_and_the_default_backend_pick_the_pod() {
    let env = Env::start();
    let [exact, prefix, fallback] = ["exact", "prefix", "fallback"].map(|app| env.app(app, 1).remove(0).name);
    env.apply(
        "
        apiVersion: networking.k8s.io/v1
        kind: Ingress
        metadata: {name: shop, annotations: {alb.ingress.kubernetes.io/target-type: ip}}
        spec:
          ingressClassName: alb
          defaultBackend: {service: {name: fallback, port: {name: http}}}
          rules:
            - host: shop.example.com
              http:
                paths:
                  - {path: /cart, pathType: Prefix, backend: {service: {name: prefix, port: {number: 80}}}}
                  - {path: /cart/pay, pathType: Exact, backend: {service: {name: exact, port: {number: 80}}}}
        ",
    );
    let address = env.address("ingress/shop");
    for (host, path, pod) in [
        ("shop.example.com", "/cart/pay", &exact),
        ("shop.example.com", "/cart/pay/now", &prefix),
        ("shop.example.com", "/cart", &prefix),
        ("shop.example.com", "/cartoons", &fallback),
        ("other.example.com", "/cart", &fallback),
    ] {
        env.wait_eq(&format!("the pod for {host}{path}"), Some(pod.clone()), || {
            env.request_with(&format!("http://{address}{path}"), &[("Host", host)]).ok()?.pod()
        });
    }
}

#[test]
fn https_is_added_with_a_redirect_and_removed_again() {
    let env = Env::start();
    env.app("web", 1);
    env.apply(&ingress("web", "/", "web", &[]));
    let address = env.address("ingress/web");
    let (plain, secure) = (format!("http://{address}/a"), format!("https://{address}/a"));
    env.wait_served(&plain, "web");

    let ports = ("listen-ports", r#"[{"HTTP": 80}, {"HTTPS": 443}]"#);
    let https = [ports, ("certificate-arn", cloud::WILDCARD_CERTIFICATE), ("ssl-redirect", "443")];
    env.apply(&ingress("web", "/", "web", &https));
    env.wait_served(&secure, "web");
    env.wait_eq("the status over HTTP", Some(301), || status(&env, &plain, "www.example.com"));
    let redirect = must(env.request_with(&plain, &[("Host", "www.example.com")]));
    assert_eq!(redirect.headers["location"], "https://www.example.com:443/a");

    env.apply(&ingress("web", "/", "web", &[]));
    env.wait_served(&plain, "web");
    env.wait_eq("the status over HTTPS", None, || status(&env, &secure, "www.example.com"));
    assert_eq!(env.address("ingress/web"), address);
}

#[test]
fn a_group_shares_one_load_balancer_until_its_last_member_goes() {
    let env = Env::start();
    env.app("front/web", 1);
    env.app("back/catalog", 1);
    env.apply(&ingress("front/web", "/", "web", &[("group.name", "shop"), ("group.order", "2")]));
    env.apply(&ingress("back/catalog", "/catalog", "catalog", &[("group.name", "shop"), ("group.order", "1")]));
    let address = env.address("ingress/front/web");
    assert_eq!(env.address("ingress/back/catalog"), address);
    let catalog = format!("http://{address}/catalog");
    env.wait_served(&format!("http://{address}/"), "front/web");
    env.wait_served(&catalog, "back/catalog");

    env.delete("ingress/back/catalog");
    env.wait_gone("ingress/back/catalog");
    env.wait_served(&catalog, "front/web");

    env.delete("namespace/front");
    env.wait_gone("ingress/front/web");
    env.wait_account_empty();
}

#[test]
fn an_ingress_that_moves_to_another_controller_gives_up_its_load_balancer() {
    let env = Env::start();
    env.apply(
        "{apiVersion: networking.k8s.io/v1, kind: IngressClass, metadata: {name: nginx},
          spec: {controller: k8s.io/ingress-nginx}}",
    );
    env.app("web", 1);
    env.apply(&ingress("web", "/", "web", &[]));
    env.address("ingress/web");

    env.patch("ingress/web", json!({"spec": {"ingressClassName": "nginx"}}));
    env.wait_account_empty();
    env.wait_eq("the finalizers", Value::Null, || env.get("ingress/web")["metadata"]["finalizers"].take());
}
