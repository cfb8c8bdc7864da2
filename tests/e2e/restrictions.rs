//! Restrictions last through takeovers, departures and restarts, and namespaces keep out of each other's way.

use lbc_sandbox::cloud::{Answer, Probe};

use crate::support::*;

const GROUP: (&str, &str) = ("group.name", "shop");
const BOTH_PORTS: (&str, &str) = ("listen-ports", r#"[{"HTTP": 80}, {"HTTPS": 443}]"#);
const CERTIFICATE: (&str, &str) = ("certificate-arn", cloud::WILDCARD_CERTIFICATE);

fn namespace(name: &str, annotations: Value) -> Value {
    json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name, "annotations": annotations}})
}

fn for_host(host: &str, mut ingress: Value) -> Value {
    ingress["spec"]["rules"][0]["host"] = host.into();
    ingress
}

/// The app whose pod answers, if one does.
fn app_for(env: &Env, address: &str, probe: &Probe) -> Option<String> {
    let answers = env.cloud.probe_all(address, probe);
    answers.first()?.pod()?.split('-').next().map(Into::into)
}

#[test]
fn an_inherited_open_port_becomes_a_redirect_to_the_login_as_plan_foretells() {
    let env = Env::start();
    env.app("web", 1);
    env.apply(&ingress("web", "/", "web", &[BOTH_PORTS, CERTIFICATE]));
    let address = env.address("ingress/web");
    env.wait_served(&format!("http://{address}/"), "web");
    env.settle();
    env.stop_controller();

    // What upstream leaves behind: the login on port 443 alone, and no state of ours.
    let jwt = r#"{"jwksEndpoint": "https://example.com/keys", "issuer": "https://example.com"}"#;
    env.apply(&ingress("web", "/", "web", &[BOTH_PORTS, CERTIFICATE, ("jwt-validation", jwt)]));
    let elb = |operation, params| env.cloud.call("elbv2", operation, params).unwrap();
    let balancer = elb("DescribeLoadBalancers", json!({}))["LoadBalancers"][0]["LoadBalancerArn"].take();
    let listeners = elb("DescribeListeners", json!({"LoadBalancerArn": balancer}))["Listeners"].take();
    let secure = listeners.as_array().unwrap().iter().find(|listener| listener["Port"] == 443).unwrap();
    let rule = elb("DescribeRules", json!({"ListenerArn": secure["ListenerArn"]}))["Rules"][0].take();
    let config = json!({"JwksEndpoint": "https://example.com/keys", "Issuer": "https://example.com"});
    let check = json!({"Type": "jwt-validation", "Order": 1, "JwtValidationConfig": config});
    let forward = json!({"Type": "forward", "Order": 2, "TargetGroupArn": rule["Actions"][0]["TargetGroupArn"]});
    elb("ModifyRule", json!({"RuleArn": rule["RuleArn"], "Actions": [check, forward]}));
    must(env.kubectl(&["delete", "configmaps", "--all", "--namespace=kube-system"]).success());
    env.cloud.take_calls();

    assert_eq!(env.planned("--handover-delay=0s", None), ["elasticloadbalancing:ModifyRule"]);
    let plan = env.plan(&[], None).stdout;
    let change = plan.lines().find(|line| line.trim_start().starts_with('~')).unwrap_or_default();
    assert!(change.contains("rule on port 80") && change.contains("-> redirect to HTTPS"), "{plan}");
    env.restart_controller();
    let redirect = Answer::Redirect { status: 301, location: "https://example.com:443/cart".into() };
    env.wait_eq("the HTTP port's answer", [redirect], || {
        env.cloud.probe_all(&address, &Probe::get("http://example.com/cart"))
    });
    assert_eq!(writes(&env.settle()), ["ModifyRule"]);
}

#[test]
fn sources_outlive_their_author_across_a_restart_until_a_member_takes_them_over() {
    let env = Env::start();
    env.app("web", 1);
    env.apply(&ingress("admin", "/admin", "web", &[GROUP, ("inbound-cidrs", "10.0.0.0/24")]));
    env.apply(&ingress("web", "/", "web", &[GROUP]));
    let address = env.address("ingress/web");
    let lets_in = |client: &str| {
        app_for(&env, &address, &Probe::get("http://example.com/").from(client.parse().unwrap())).is_some()
    };
    env.wait("the office to be let in", || lets_in("10.0.0.9"));

    env.delete("ingress/admin");
    env.wait_gone("ingress/admin");
    env.restart_controller();
    env.wait_event("ingress/web", "RestrictionKept", "inbound-cidrs");
    env.settle();
    assert!(lets_in("10.0.0.9") && !lets_in("10.0.1.9"));

    env.apply(&ingress("web", "/", "web", &[GROUP, ("inbound-cidrs", "10.0.0.0/23")]));
    env.wait("the wider range to be let in", || lets_in("10.0.1.9"));
    env.settle();
    env.apply(&ingress("web", "/", "web", &[GROUP]));
    env.wait("everybody to be let in", || lets_in("10.0.2.9"));
}

#[test]
fn a_namespace_hears_who_takes_its_requests_and_gets_them_back_by_listing_its_host() {
    let env = Env::start();
    env.apply(&namespace("shop", json!({})));
    env.apply(&namespace("guest", json!({})));
    env.app("shop/web", 1);
    env.app("guest/other", 1);
    env.apply(&for_host("example.com", ingress("shop/web", "/", "web", &[GROUP])));
    let ahead = [GROUP, ("group.order", "-10")];
    env.apply(&for_host("example.com", ingress("guest/named", "/login", "other", &ahead)));
    env.apply(&ingress("guest/hostless", "/cart", "other", &ahead));
    let address = env.address("ingress/shop/web");
    let app = |url: &str| app_for(&env, &address, &Probe::get(url)).unwrap_or_default();
    let apps = || ["http://example.com/login", "http://example.com/cart", "http://example.org/cart"].map(app);
    env.wait_eq("who answers", ["other", "other", "other"], apps);
    env.wait_event("ingress/shop/web", "RequestsTaken", "Ingress guest/named");
    let explained =
        must(env.cli(&["explain", "--cluster-name", cloud::CLUSTER, "--namespace=shop", "ingress/web"]).success());
    assert!(explained.contains("Ingress guest/named comes first"), "{explained}");
    let planned = env.cli(&["plan", "--cluster-name", cloud::CLUSTER]).stdout;
    assert!(planned.contains("Ingress guest/named comes first"), "{planned}");

    env.apply(&namespace("shop", json!({"aws-lbc/hosts": "example.com"})));
    env.wait_event("ingress/guest/named", "FailedBuildModel", "belongs to the namespace shop");
    env.wait_eq("who answers", ["web", "web", "other"], apps);
    env.settle();
    env.restart_controller();
    assert_eq!(writes(&env.settle()), [""; 0]);
}

#[test]
fn a_changed_class_flag_holds_the_load_balancers() {
    let env = Env::start();
    env.app("web", 1);
    let mut by_annotation = ingress("web", "/", "web", &[("kubernetes.io/ingress.class", "alb")]);
    by_annotation["spec"]["ingressClassName"].take();
    env.apply(&by_annotation);
    let mut edge = service("edge", "web", "LoadBalancer");
    edge["spec"]["loadBalancerClass"] = "service.k8s.aws/nlb".into();
    env.apply(&edge);
    env.wait_served(&format!("http://{}/", env.address("service/edge")), "web");
    let traffic = env.traffic(&format!("http://{}/", env.address("ingress/web")), &["web"]);
    env.settle();

    env.start_controller(
        Launch::default().flag("--ingress-class=internal").flag("--load-balancer-class=example.com/nlb"),
    );
    env.wait_event("ingress/web", "FailedBuildModel", "to give them up");
    env.wait_event("service/edge", "FailedBuildModel", "--load-balancer-class");
    assert_eq!(writes(&env.settle()), [""; 0]);
    traffic.assert_unbroken();

    env.delete("ingress/web");
    env.delete("service/edge");
    env.wait_account_empty();
}

#[test]
fn of_two_services_that_are_created_together_and_share_a_node_rule_one_is_held() {
    let env = Env::without_controller();
    let annotations = [("disable-nlb-sg", "true"), ("target-group-attributes", "preserve_client_ip.enabled=true")];
    for (name, range) in [("office", "192.0.2.0/24"), ("partner", "198.51.100.0/24")] {
        let mut service = nlb(name, name, &annotations);
        service["spec"]["loadBalancerSourceRanges"] = json!([range]);
        env.apply(&service);
    }
    env.start_controller(Launch::default());

    let is_held = |name| env.events(name).iter().any(|event| event.message.contains("also admits it to the pods"));
    env.wait("one to be held", || is_held("service/office") || is_held("service/partner"));
    env.wait("the other's binding", || !env.list("targetgroupbindings").is_empty());
    env.settle();
    assert_eq!(env.list("targetgroupbindings").len(), 1);
}
