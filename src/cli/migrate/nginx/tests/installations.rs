//! Which nginx serves an Ingress, and what is in front of it.

use super::*;

fn web(class: Value) -> Value {
    with(ingress("web", &["a.example.com/ web"], &[]), json!({"spec": {"ingressClassName": class}}))
}

fn annotated(service: &Value, name: &str, value: &str) -> Value {
    with(
        service.clone(),
        json!({"metadata": {"annotations": {format!("service.beta.kubernetes.io/aws-load-balancer-{name}"): value}}}),
    )
}

#[track_caller]
fn assert_fails(manifests: &[Value], flags: &[&str], text: &str) {
    let error = try_migrate(manifests, flags).err().expect("an error");
    assert!(error.contains(text), "{error}");
}

#[test]
fn the_scheme_and_the_sources_are_those_of_nginxs_service() {
    let [deployment, config, service] = installation("nginx", json!({}));
    let service = with(service, json!({"spec": {"loadBalancerSourceRanges": ["192.0.2.0/24"]}}));
    let migration = try_migrate(&[deployment, config, service, web(json!("nginx"))], &[]).unwrap();
    assert_eq!(
        (migration.annotation("scheme"), migration.annotation("inbound-cidrs")),
        (vec!["internet-facing"], vec!["192.0.2.0/24"])
    );
    assert_fails(&[web(json!("nginx"))], &[], "pass --scheme");
    assert_eq!(try_migrate(&[web(json!("nginx"))], &["--output=table"]).unwrap().report.totals.same, 1);
}

#[test]
fn no_general_flag_puts_an_internal_class_on_the_internet() {
    let [deployment, config, service] = installation("private", json!({}));
    let manifests = [deployment, config, annotated(&service, "scheme", "internal"), web(json!("private"))];
    assert_fails(&manifests, &["--scheme=internet-facing"], "is internal");
    assert_eq!(
        try_migrate(&manifests, &["--scheme=private=internet-facing"]).unwrap().annotation("scheme"),
        ["internet-facing"]
    );
    let other = with(web(json!("nginx-internal")), json!({"metadata": {"name": "other"}}));
    assert_fails(&[web(json!("nginx")), other], &["--scheme=internet-facing"], "several classes");

    let params = json!({"apiVersion": "elbv2.k8s.aws/v1beta1", "kind": "IngressClassParams", "metadata": {"name": "alb"}, "spec": {"scheme": "internet-facing"}});
    let spec = json!({"controller": "ingress.k8s.aws/alb", "parameters": {"apiGroup": "elbv2.k8s.aws", "kind": "IngressClassParams", "name": "alb"}});
    let class = json!({"apiVersion": "networking.k8s.io/v1", "kind": "IngressClass", "metadata": {"name": "alb"}, "spec": spec});
    assert_fails(&[params, class, web(json!("nginx"))], &["--scheme=internal"], "scheme");
}

#[test]
fn each_nginx_has_its_own_group_and_config_map() {
    let other = with(web(json!("private")), json!({"metadata": {"name": "other"}}));
    let manifests = [
        &installation("nginx", json!({}))[..],
        &installation("private", json!({"global-auth-url": "x"})),
        &[web(json!("nginx")), other],
    ];
    let migration = try_migrate(&manifests.concat(), &[]).unwrap();
    assert_eq!((migration.about("web").verdict, migration.about("other").verdict), (Verdict::Same, Verdict::Blocked));
    assert_eq!(migration.annotation("group.name"), ["from-nginx"]);
}

#[test]
fn an_ingress_class_tells_two_nginxes_apart_that_have_one_class_flag() {
    let class = |name, controller| json!({"apiVersion": "networking.k8s.io/v1", "kind": "IngressClass", "metadata": {"name": name}, "spec": {"controller": controller}});
    let mut second = installation("private", json!({"whitelist-source-range": "10.0.0.0/8"}));
    second[0]["spec"]["template"]["spec"]["containers"][0]["args"][2] = json!("--controller-class=example.com/private");
    let rest = [class("nginx", "k8s.io/ingress-nginx"), class("private", "example.com/private"), web(json!("private"))];
    let migration = try_migrate(&[installation("nginx", json!({})), second, rest].concat(), &[]).unwrap();
    assert_eq!(migration.answer("http://a.example.com/ from 203.0.113.10"), "403");
}

#[test]
fn a_config_map_without_its_deployment_is_known_by_its_keys() {
    let [_, config, _] = installation("edge", json!({"global-auth-url": "x"}));
    migrate(&[config, web(json!("nginx"))]).assert_all(Verdict::Blocked);
}

#[test]
fn an_ingress_without_a_class_counts_and_another_controllers_does_not() {
    let admin = |class| {
        with(
            ingress("admin", &["a.example.com/admin web"], &[("auth-type", "basic")]),
            json!({"spec": {"ingressClassName": class}}),
        )
    };
    migrate(&[web(json!("nginx")), admin(Value::Null)]).assert_all(Verdict::Blocked);
    migrate(&[&installation("nginx", json!({}))[..], &[web(json!("nginx")), admin(Value::Null)]].concat())
        .assert_all(Verdict::Blocked);
    let migration = migrate(&[web(json!("nginx")), admin(json!("traefik"))]);
    migration.assert_says("so they are skipped: default/admin");
}

#[test]
fn tls_on_nginxs_load_balancer_moves_to_the_alb() {
    let snippet = "server {\n  listen 2443;\n  return 308 https://$host$request_uri;\n}\n";
    let [deployment, config, service] = installation("nginx", json!({"http-snippet": snippet}));
    let ports = json!([{"port": 80, "targetPort": "tohttps"}, {"port": 443, "targetPort": "http"}]);
    let arn = "arn:aws:acm:us-west-2:111122223333:certificate/1";
    let service = with(annotated(&service, "ssl-cert", arn), json!({"spec": {"ports": ports}}));
    let migration = try_migrate(&[deployment, config, service, web(json!("nginx"))], &[]).unwrap();
    assert_eq!(
        (migration.annotation("certificate-arn"), migration.annotation("listener-attributes.HTTPS-443")),
        (vec![arn], vec![])
    );
    assert_eq!(migration.answer("http://a.example.com/x/y.z"), "301 to https://a.example.com/x/y.z");
}

#[test]
fn a_restricted_alb_in_front_of_nginx_blocks_its_class() {
    let front = ingress("nginx/front", &["/ nginx"], &[("alb.ingress.kubernetes.io/wafv2-acl-arn", "arn")]);
    let ingresses = [with(front, json!({"spec": {"ingressClassName": "alb"}})), web(json!("nginx"))];
    let migration =
        try_migrate(&[&installation("nginx", json!({}))[..], &ingresses].concat(), &["--keep-proxy=nginx/nginx"])
            .unwrap();
    assert!(migration.manifests.is_empty() && migration.report.totals.blocked == 1);
}

#[test]
fn input_that_may_lack_a_restriction_is_refused() {
    let [deployment, config, service] = installation("nginx", json!({"use-proxy-protocol": "true"}));
    let web = web(json!("nginx"));
    assert_fails(&[deployment.clone(), web.clone()], &[], "add it to the input");
    assert_fails(&[web.clone(), with_tls(web.clone())], &[], "defined twice");
    assert_fails(
        &[with(web.clone(), json!({"apiVersion": "extensions/v1beta1"}))],
        &[],
        "serves no Ingress of version",
    );
    let manifests = [deployment, config, service, web];
    assert_fails(&manifests, &["--keep-proxy=nginx/nginx"], "use-proxy-protocol");
    assert_fails(&manifests, &["--keep-proxy=nginx/other"], "not known to lead");
}

#[test]
fn a_key_without_a_value_is_no_key() {
    let mut bare = web(json!("nginx"));
    (bare["metadata"]["annotations"], bare["spec"]["tls"]) = (Value::Null, Value::Null);
    migrate(&[bare]).assert_all(Verdict::Same);
}

#[test]
fn a_second_run_prints_the_same() {
    let first = migrate(&[web(json!("nginx"))]).manifests;
    assert_eq!(migrate(&[&first[..], &[web(json!("nginx"))]].concat()).manifests, first);
}

#[test]
fn the_config_map_of_a_second_nginx_is_not_passed_over_for_lack_of_its_deployment() {
    let [_, config, _] = installation("nginx-private", json!({"whitelist-source-range": "10.0.0.0/8"}));
    let first = installation("nginx", json!({"block-cidrs": "192.0.2.0/24"}));
    let mut manifests = [&first[..], &[web(json!("nginx-private"))]].concat();
    migrate(&manifests).assert_all(Verdict::Same);
    manifests.push(config);
    assert_fails(&manifests, &["--scheme=internal"], "add nginx's Deployments");
}

#[test]
fn flags_are_found_in_a_shells_command_line() {
    let [mut deployment, config, service] = installation("nginx", json!({"global-auth-url": "x"}));
    deployment["spec"]["template"]["spec"]["containers"][0]["args"] =
        json!(["sh", "-c", "exec /nginx-ingress-controller \\\n  --configmap='nginx/nginx'"]);
    let migration = try_migrate(&[deployment, config, service, web(json!("nginx"))], &[]).unwrap();
    migration.assert_all(Verdict::Blocked);
}

#[test]
fn an_alb_in_front_of_nginx_may_be_restricted_by_its_class_or_its_group() {
    let group = ("alb.ingress.kubernetes.io/group.name", "edge");
    let of_class = |ingress| with(ingress, json!({"spec": {"ingressClassName": "alb-edge"}}));
    let parameters = json!({"apiGroup": "elbv2.k8s.aws", "kind": "IngressClassParams", "name": "edge"});
    let spec = json!({"controller": "ingress.k8s.aws/alb", "parameters": parameters});
    let class = json!({"apiVersion": "networking.k8s.io/v1", "kind": "IngressClass", "metadata": {"name": "alb-edge"}, "spec": spec});
    let params = json!({"apiVersion": "elbv2.k8s.aws/v1beta1", "kind": "IngressClassParams", "metadata": {"name": "edge"}, "spec": {"inboundCIDRs": ["10.0.0.0/8"]}});
    let member = |key| of_class(ingress("other", &["b.example.com/ other"], &[group, (key, "x")]));
    let front = of_class(ingress("nginx/front", &["/ nginx"], &[group]));
    let rest = [&installation("nginx", json!({}))[..], &[class, front, web(json!("nginx"))]].concat();
    for (object, verdict) in [
        (params, Verdict::Blocked),
        (member("alb.ingress.kubernetes.io/inbound-cidrs"), Verdict::Blocked),
        (member("alb.ingress.kubernetes.io/auth-type"), Verdict::Same),
    ] {
        migrate(&[&rest[..], &[object]].concat()).assert_all(verdict);
    }
}

#[test]
fn a_low_limit_on_bodies_or_on_waiting_is_a_difference() {
    let nginx = installation("nginx", json!({"proxy-body-size": "8k"}));
    migrate(&[&nginx[..], &[web(json!("nginx"))]].concat()).assert_says("with a body above 8k");
    let lifted = ingress("web", &["a.example.com/ web"], &[("proxy-body-size", "50m")]);
    migrate(&[&nginx[..], &[lifted]].concat()).assert_all(Verdict::Same);
    migrate(&[ingress("web", &["a.example.com/ web"], &[("proxy-read-timeout", "5")])])
        .assert_says("504 after 5 seconds");
}
