//! Where requests go.

use super::*;
use crate::cloud::params::wildcard_match;

#[test]
fn wildcards_cover_the_whole_text() {
    for (pattern, text, expected) in [
        ("/a/*", "/a/", true),
        ("/a/*", "/a", false),
        ("*.example.com", "a.b.example.com", true),
        ("*.example.com", "example.com", false),
        ("/a?c*d", "/abcdd", true),
        (r"a\*", "a*", true),
        (r"a\*", "ab", false),
    ] {
        assert_eq!(wildcard_match(pattern, text), expected, "{pattern} on {text}");
    }
}

#[test]
fn the_lowest_priority_whose_conditions_all_hold_wins() {
    let shop = Shop::open();
    shop.rule(20, "/cart/*", fixed(220));
    let conditions = json!([
        {"Field": "host-header", "HostHeaderConfig": {"Values": ["*.example.com"]}},
        {"Field": "http-header", "HttpHeaderConfig": {"HttpHeaderName": "X-Canary", "Values": ["yes"]}},
        {"Field": "query-string", "QueryStringConfig": {"Values": [{"Key": "v", "Value": "2"}]}},
    ]);
    shop.elb("CreateRule", with(shop.rule_params(10, "", fixed(210)), json!({"Conditions": conditions})));
    let canary = |url| shop.cloud.probe(&shop.dns_name, &Probe::get(url).header("x-canary", "YES")).status();
    assert_eq!(canary("http://Shop.example.com/cart/1?a=1&v=2"), Some(210));
    assert_eq!(canary("http://shop.example.com/x/../cart/1?v=3"), Some(220));
    assert_eq!(canary("http://shop.example.com/Cart/1"), Some(404));
}

#[test]
fn redirects_keep_the_parts_not_given_and_transforms_reach_the_pod() {
    let shop = Shop::open();
    shop.rule(
        1,
        "/old",
        json!([{"Type": "redirect", "RedirectConfig": {"Protocol": "HTTPS", "Port": "443", "StatusCode": "HTTP_301"}}]),
    );
    assert_eq!(shop.get("http://a.example.com/old?x=1").to_string(), "301 to https://a.example.com:443/old?x=1");

    let rewrite = json!([{"Type": "url-rewrite", "UrlRewriteConfig": {"Rewrites": [{"Regex": "^/api/(.*)$", "Replace": "/$1x"}]}}]);
    shop.elb(
        "CreateRule",
        with(shop.rule_params(2, "/api/*", forward(&shop.backend("api").0)), json!({"Transforms": rewrite})),
    );
    assert!(matches!(shop.get("/api/users"), Answer::Pod(echo) if echo.path == "/usersx" && echo.pod == "api"));
}

#[test]
fn weights_divide_requests_and_do_not_fail_over() {
    let shop = Shop::open();
    let groups = [(shop.backend("blue").0, 3), (shop.group("empty", "HTTP", "ip"), 1), (shop.backend("green").0, 0)];
    let groups = groups.map(|(arn, weight)| json!({"TargetGroupArn": arn, "Weight": weight}));
    shop.rule(1, "/*", json!([{"Type": "forward", "ForwardConfig": {"TargetGroups": groups}}]));
    let all: Vec<_> = shop.cloud.probe_all(&shop.dns_name, &Probe::get("/")).iter().map(Answer::status).collect();
    assert_eq!(all, [Some(200), Some(503)]);
    let blue = (0..100).filter(|_| shop.get("/").pod() == Some("blue")).count();
    assert!((73..=77).contains(&blue), "{blue}");
}

#[test]
fn health_follows_use_security_groups_and_the_pod() {
    let shop = Shop::open();
    let (group, pod) = shop.backend("web");
    assert_eq!(shop.health(&group)["Reason"], "Target.NotInUse");
    shop.rule(1, "/*", forward(&group));
    assert_eq!((shop.health(&group), shop.get("/").pod()), (json!({"State": "healthy"}), Some("web")));

    shop.ok("ec2", "RevokeSecurityGroupIngress", shop.node_rule());
    assert_eq!((shop.health(&group).text("Reason"), shop.get("/").status()), ("Target.Timeout", Some(504)));
    shop.ok("ec2", "AuthorizeSecurityGroupIngress", shop.node_rule());
    shop.cloud.remove_workload(pod);
    assert_eq!((shop.health(&group).text("State"), shop.get("/").status()), ("unhealthy", Some(502)));
    shop.elb("DeregisterTargets", targets(&group, pod));
    assert_eq!(shop.get("/").status(), Some(503));
    shop.ok("ec2", "RevokeSecurityGroupIngress", from_range(&shop.security_group, "0.0.0.0/0"));
    assert_eq!(shop.get("/").status(), None);
}

#[test]
fn an_nlb_without_security_groups_shows_nodes_the_client() {
    let shop = Shop::open();
    let (group, idle) = (shop.group("nodes", "TCP", "instance"), shop.cloud.add_instance(1));
    let nlb = &shop.elb("CreateLoadBalancer", json!({"Name": "db", "Type": "network", "Subnets": PUBLIC_SUBNETS}))["LoadBalancers"]
        [0];
    shop.elb("CreateListener", json!({"LoadBalancerArn": nlb["LoadBalancerArn"], "Port": 5432, "Protocol": "TCP", "DefaultActions": forward(&group)}));
    shop.elb("RegisterTargets", json!({"TargetGroupArn": group, "Targets": [{"Id": shop.node.id}, {"Id": idle.id}]}));
    let endpoint = NodeEndpoint { address: (shop.pod("db"), 8080).into(), instance: Some(shop.node.id.clone()) };
    shop.cloud.set_node_ports(
        CLUSTER,
        vec![NodePort { port: 8080, local: true, health_port: None, endpoints: vec![endpoint] }],
    );
    let answers = || {
        shop.cloud
            .probe_all(nlb.text("DNSName"), &Probe::get("tcp://:5432"))
            .iter()
            .map(Answer::status)
            .collect::<Vec<_>>()
    };

    shop.ok("ec2", "AuthorizeSecurityGroupIngress", from_range(NODE_SECURITY_GROUP, "10.0.0.0/16"));
    assert_eq!(answers(), [None]);
    shop.ok("ec2", "AuthorizeSecurityGroupIngress", from_range(NODE_SECURITY_GROUP, "203.0.113.0/24"));
    assert_eq!(answers(), [Some(200)], "the node without a pod is unhealthy, and gets nothing");
}

#[test]
fn a_load_balancer_reaches_only_what_its_outbound_rules_name() {
    let shop = Shop::open();
    shop.rule(1, "/*", forward(&shop.backend("web").0));
    let everything = json!({"IpProtocol": "-1", "IpRanges": [{"CidrIp": "0.0.0.0/0"}]});
    shop.ok("ec2", "RevokeSecurityGroupEgress", json!({"GroupId": shop.security_group, "IpPermissions": [everything]}));
    shop.ok("ec2", "AuthorizeSecurityGroupEgress", from_range(&shop.security_group, "192.168.0.0/16"));
    assert_eq!(shop.get("/").status(), Some(504));
    shop.ok("ec2", "AuthorizeSecurityGroupEgress", from_range(&shop.security_group, "10.0.0.0/16"));
    assert_eq!(shop.get("/").pod(), Some("web"));
}

#[test]
fn each_cluster_has_its_own_node_ports() {
    let shop = Shop::open();
    shop.cloud.add_cluster("other");
    let group = shop.group("nodes", "HTTP", "instance");
    shop.elb("RegisterTargets", targets(&group, &shop.node.id));
    shop.rule(1, "/*", forward(&group));
    for (cluster, pod) in [(CLUSTER, "ours"), ("other", "theirs")] {
        let endpoints = vec![NodeEndpoint { address: (shop.pod(pod), 8080).into(), instance: None }];
        shop.cloud.set_node_ports(cluster, vec![NodePort { port: 8080, local: false, health_port: None, endpoints }]);
    }
    let answers = shop.cloud.probe_all(&shop.dns_name, &Probe::get("/"));
    assert_eq!(Vec::from_iter(answers.iter().map(Answer::pod)), [Some("ours")]);
}
