//! `doctor` and `explain` judge by what AWS holds now: what fails requests is broken, and what is meant is not.

use std::time::Duration;

use crate::command_diagnosis::assert_says;
use crate::support::*;

const GROUP: (&str, &str) = ("group.name", "shop");

fn at_host(name: &str, host: &str, annotations: &[(&str, &str)]) -> Value {
    let mut manifest = ingress(name, "/", "web", annotations);
    manifest["spec"]["rules"][0]["host"] = host.into();
    manifest
}

fn wait_serves(env: &Env, object: &str, url: &str) {
    let address = env.address(object);
    env.wait("the route to serve", || env.serves_at(&address, url, "web"));
}

fn report(env: &Env, arguments: &[&str]) -> Value {
    serde_json::from_str(&env.diagnose(&[arguments, &["-o", "json"]].concat()).stdout).unwrap()
}

fn with_code<'a>(report: &'a Value, code: &str) -> Vec<&'a Value> {
    report["findings"].as_array().unwrap().iter().filter(|finding| finding["code"] == code).collect()
}

#[track_caller]
fn assert_sound(env: &Env, object: &str) {
    assert_says(&env.diagnose(&["explain", object, "--strict"]), 0, &["nothing is wrong"]);
    assert_says(&env.diagnose(&["doctor", "--strict"]), 0, &["0 broken, 0 to look at"]);
}

#[test]
fn a_hand_made_rule_is_foreign_and_breaks_only_the_member_whose_requests_it_takes() {
    let env = Env::start();
    env.app("web", 1);
    env.apply(&at_host("pay", "pay.example.com", &[GROUP]));
    env.apply(&at_host("blog", "blog.example.com", &[GROUP]));
    wait_serves(&env, "ingress/pay", "http://pay.example.com/");
    wait_serves(&env, "ingress/blog", "http://blog.example.com/");
    env.settle();
    let rule = json!({
        "ListenerArn": env.listener_arn(80), "Priority": 1,
        "Conditions": [{"Field": "host-header", "Values": ["pay.example.com"]}],
        "Actions": [{"Type": "fixed-response", "FixedResponseConfig": {"StatusCode": "503"}}],
    });
    env.cloud.call("elbv2", "CreateRule", rule).unwrap();

    let taken = "broken  Ingress default/pay: rule 1 on port 80 is in no manifest, comes first and takes its requests";
    for has_the_memory in [true, false] {
        if !has_the_memory {
            env.stop_controller();
            let label = "app.kubernetes.io/managed-by=aws-load-balancer-controller";
            must(env.kubectl(&["delete", "configmap", "--all-namespaces", "-l", label]).success());
        }
        assert_says(&env.diagnose(&["doctor"]), 1, &[taken, "$ aws elbv2 delete-rule", "\n1 broken"]);
        assert_says(&env.diagnose(&["explain", "ingress/pay"]), 1, &[taken, "rule 1 (foreign): host pay.example.com"]);
        assert_says(&env.diagnose(&["explain", "--url", "http://pay.example.com/x"]), 1, &[taken, "somebody else's"]);
        assert_says(&env.diagnose(&["explain", "ingress/blog"]), 0, &["2 rules of others"]);
    }
}

#[test]
fn a_deleted_rule_is_missing_although_a_neighbours_takes_its_requests() {
    let env = Env::start();
    env.app("web", 1);
    env.apply(&ingress("api", "/api", "web", &[GROUP]));
    env.apply(&ingress("root", "/", "web", &[GROUP, ("group.order", "5")]));
    let url = format!("http://{}/api", env.address("ingress/api"));
    env.address("ingress/root");
    env.settle();
    let rules = env.cloud.call("elbv2", "DescribeRules", json!({"ListenerArn": env.listener_arn(80)})).unwrap();
    env.cloud.call("elbv2", "DeleteRule", json!({"RuleArn": rules["Rules"][0]["RuleArn"]})).unwrap();

    let missing = "broken  Ingress default/api: rule on port 80 for path /api or /api/* is missing in AWS";
    assert_says(
        &env.diagnose(&["explain", "--url", &url]),
        1,
        &[missing, "of Ingress default/root, takes this request"],
    );
    assert_says(&env.diagnose(&["explain", "ingress/root", "--strict"]), 0, &["nothing is wrong"]);
}

#[test]
fn a_deleted_load_balancer_is_one_finding_and_an_edit_that_waits_for_the_controller_is_a_warning() {
    let env = Env::start();
    env.app("web", 1);
    env.apply(&ingress("web", "/", "web", &[]));
    wait_serves(&env, "ingress/web", "http://example.com/");
    env.settle();
    env.stop_controller();
    env.apply(&ingress("web", "/", "web", &[("tags", "team=shop")]));
    assert_says(&env.diagnose(&["explain", "ingress/web"]), 0, &["warning Ingress default/web: AWS still needs"]);
    assert_eq!(env.diagnose(&["explain", "ingress/web", "--strict"]).code, Some(1));

    let balancers = env.cloud.call("elbv2", "DescribeLoadBalancers", json!({})).unwrap();
    let arn = &balancers["LoadBalancers"][0]["LoadBalancerArn"];
    env.cloud.call("elbv2", "DeleteLoadBalancer", json!({"LoadBalancerArn": arn})).unwrap();
    let doctor = report(&env, &["doctor"]);
    assert_eq!((&doctor["verdict"], &doctor["summary"]["broken"]), (&json!("broken"), &json!(1)), "{doctor:#}");
    let missing = with_code(&doctor, "missing-in-aws")[0];
    assert_eq!((&missing["object"], &missing["topic"]), (&json!("Ingress default/web"), &json!("Objects")));
    assert!(missing["message"].as_str().unwrap().contains("load balancer k8s-default-web"), "{missing}");
    assert_eq!(report(&env, &["doctor", "-n", "kube-system"])["verdict"], "ok");
    assert_says(&env.diagnose(&["doctor", "-n", "misspelt"]), 2, &[r#"the cluster has no namespace "misspelt""#]);
}

#[test]
fn a_route_without_its_service_is_broken_and_a_url_is_judged_by_its_own_rule() {
    let env = Env::start();
    env.app("web", 1);
    let paths = [("/cart", "web"), ("/typo", "wbe"), ("/deleted", "web"), ("/taken", "web")];
    let paths = paths.map(|(path, to)| ingress("web", path, to, &[])["spec"]["rules"][0]["http"]["paths"][0].clone());
    let mut manifest = ingress("web", "/", "web", &[]);
    manifest["spec"]["rules"][0]["http"]["paths"] = json!(paths);
    env.apply(&manifest);
    wait_serves(&env, "ingress/web", "http://example.com/cart");
    env.settle();
    for arguments in [&["doctor"][..], &["explain", "ingress/web"]] {
        assert_says(&env.diagnose(arguments), 1, &["broken  Ingress default/web, spec.rules[0]", "answers 503"]);
    }

    env.stop_controller();
    let rules = env.cloud.call("elbv2", "DescribeRules", json!({"ListenerArn": env.listener_arn(80)})).unwrap();
    let rule = rules["Rules"].as_array().unwrap().iter().find(|rule| rule.to_string().contains("/deleted")).unwrap();
    env.cloud.call("elbv2", "DeleteRule", json!({"RuleArn": rule["RuleArn"]})).unwrap();
    let foreign = json!({
        "ListenerArn": env.listener_arn(80), "Priority": 1,
        "Conditions": [{"Field": "path-pattern", "Values": ["/taken"]}],
        "Actions": [{"Type": "fixed-response", "FixedResponseConfig": {"StatusCode": "200"}}],
    });
    env.cloud.call("elbv2", "CreateRule", foreign).unwrap();
    let follow = |path: &str| env.diagnose(&["explain", "ingress/web", "--url", &format!("http://example.com{path}")]);
    assert_says(
        &follow("/cart"),
        0,
        &["answers 503", "is missing in AWS", "is in no manifest", "nothing is wrong with this"],
    );
    assert_says(&follow("/typo"), 1, &["broken  Ingress default/web, spec.rules[0]"]);
    assert_says(&follow("/deleted"), 1, &["broken  Ingress default/web: rule on port 80 for path /deleted"]);
    assert_says(&follow("/taken"), 1, &["broken  Ingress default/web: rule 1 on port 80 is in no manifest"]);
}

#[test]
fn security_groups_that_admit_no_client_are_broken() {
    let env = Env::start();
    env.app("web", 1);
    let closed = json!({"GroupName": "closed", "Description": "closed", "VpcId": cloud::VPC});
    let group = env.cloud.call("ec2", "CreateSecurityGroup", closed).unwrap();
    let id = group["GroupId"].as_str().unwrap();
    let annotations = [("security-groups", id), ("manage-backend-security-group-rules", "true")];
    env.apply(&ingress("web", "/", "web", &annotations));
    env.address("ingress/web");
    env.settle();
    for arguments in [&["doctor"][..], &["explain", "ingress/web"]] {
        assert_says(&env.diagnose(arguments), 1, &["admits clients to port 80"]);
    }
    let rule = json!({"IpProtocol": "tcp", "FromPort": 80, "ToPort": 80, "IpRanges": [{"CidrIp": "10.0.0.0/8"}]});
    env.cloud.call("ec2", "AuthorizeSecurityGroupIngress", json!({"GroupId": id, "IpPermissions": [rule]})).unwrap();
    env.wait("nothing to be broken", || env.diagnose(&["doctor"]).success());
}

#[test]
fn a_paused_object_is_not_compared_and_is_broken_without_listeners() {
    let env = Env::start();
    env.app("web", 1);
    env.apply(&ingress("web", "/", "web", &[]));
    wait_serves(&env, "ingress/web", "http://example.com/");
    env.settle();
    env.stop_controller();
    env.apply(&ingress("web", "/", "web", &[("aws-lbc/paused", "true")]));
    assert_says(&env.diagnose(&["explain", "ingress/web"]), 0, &["is not compared", "with what could be checked"]);

    env.cloud.call("elbv2", "DeleteListener", json!({"ListenerArn": env.listener_arn(80)})).unwrap();
    for arguments in [&["doctor"][..], &["explain", "ingress/web"], &["explain", "--url", "http://example.com/"]] {
        let output = env.diagnose(arguments);
        assert_says(&output, 1, &["has no listeners", "end the pause"]);
        assert!(!output.stdout.contains("add such a listener"), "{}", output.stdout);
    }
}

#[test]
fn nodes_without_a_pod_are_fine_under_the_local_policy_while_one_has_a_pod() {
    let env = Env::start();
    env.app("web", 1);
    let mut edge = nlb("edge", "web", &[("nlb-target-type", "instance")]);
    edge["spec"]["externalTrafficPolicy"] = "Local".into();
    env.apply(&edge);
    env.wait_served(&format!("http://{}/", env.address("service/edge")), "web");
    env.settle();
    assert_sound(&env, "service/edge");
    assert_eq!(env.diagnose(&["explain", "service/edge"]).stdout.matches("has no pod, so").count(), 2);

    env.scale("web", 0);
    env.wait("the lack of pods to show", || {
        let explained = env.diagnose(&["explain", "service/edge"]);
        explained.code == Some(1) && explained.stdout.contains("has nothing ready")
    });
}

#[test]
fn a_handover_under_way_is_no_fault() {
    let env = Env::start();
    env.app("web", 1);
    env.app("next", 1);
    env.apply(&ingress("web", "/", "web", &[]));
    wait_serves(&env, "ingress/web", "http://example.com/");
    env.cloud.configure(|conditions| conditions.healthy_after = Duration::from_secs(3600));
    let edits = [ingress("web", "/", "next", &[]), ingress("web", "/", "web", &[GROUP])];
    for edit in edits {
        env.apply(&edit);
        env.wait("a handover without a warning", || {
            let explained = report(&env, &["explain", "ingress/web", "--handover-delay=0s"]);
            let is_sound = explained["verdict"] == "ok" && !with_code(&explained, "handing-over").is_empty();
            if is_sound { Ok(()) } else { Err(format!("{:#}", explained["findings"])) }
        });
        assert_sound(&env, "ingress/web");
    }
}

#[test]
fn a_retained_load_balancer_is_no_orphan_until_it_is_taken_up_and_lost() {
    let env = Env::start();
    env.app("web", 1);
    env.apply(&ingress("web", "/", "web", &[("aws-lbc/retain", "true")]));
    wait_serves(&env, "ingress/web", "http://example.com/");
    assert_sound(&env, "ingress/web");
    env.delete("ingress/web");
    env.wait_gone("ingress/web");
    let doctor = env.diagnose(&["doctor", "--strict"]);
    assert_says(&doctor, 0, &["Ingress default/web is gone, and aws-lbc/retain keeps load balancer"]);
    assert!(!doctor.stdout.contains("delete-load-balancer"), "{}", doctor.stdout);

    env.apply(&ingress("web", "/", "web", &[]));
    wait_serves(&env, "ingress/web", "http://example.com/");
    env.settle();
    env.stop_controller();
    env.patch("ingress/web", json!({"metadata": {"finalizers": null}}));
    env.delete("ingress/web");
    assert_says(&env.diagnose(&["doctor"]), 0, &["warning Ingress default/web is gone", "delete-load-balancer"]);
}

/// Imports a certificate that lasts for so many days, and gives its ARN.
fn certificate(env: &Env, host: &str, days: u64) -> String {
    let key = rcgen::KeyPair::generate().unwrap();
    let mut params = rcgen::CertificateParams::new([host.into()]).unwrap();
    params.not_after = (std::time::SystemTime::now() + Duration::from_secs((days * 24 + 1) * 3600)).into();
    let encoded = |pem: String| base64::Engine::encode(&base64::prelude::BASE64_STANDARD, pem);
    let pem = params.self_signed(&key).unwrap().pem();
    let params = json!({"Certificate": encoded(pem), "PrivateKey": encoded(key.serialize_pem())});
    env.cloud.call("acm", "ImportCertificate", params).unwrap()["CertificateArn"].as_str().unwrap().into()
}

#[test]
fn a_url_finds_its_object_and_its_certificate() {
    let env = Env::start();
    env.app("web", 1);
    for (name, days) in [("pay", 5), ("blog", 200)] {
        let host = format!("{name}.example.com");
        let arn = certificate(&env, &host, days);
        env.apply(&at_host(name, &host, &[GROUP, ("certificate-arn", &arn), ("backend-protocol-version", "GRPC")]));
        env.address(&format!("ingress/{name}"));
    }
    let arn = certificate(&env, "other.example.com", 200);
    env.apply(&at_host("wrong", "wrong.example.com", &[GROUP, ("certificate-arn", &arn)]));
    env.apply(&at_host("held", "held.example.com", &[GROUP, ("healthcheck-interval-seconds", "1")]));
    env.address("ingress/wrong");
    env.settle();
    let follow = |url| env.diagnose(&["explain", "--url", url]);

    let soon = ["Ingress default/pay\n", "warning the certificate for pay.example.com expires on", "in 5 days"];
    assert_says(&follow("https://PAY.example.com/a?b"), 0, &soon);
    assert_says(&env.diagnose(&["explain", "ingress/pay"]), 0, &soon);
    assert_says(&env.diagnose(&["doctor"]), 1, &["warning Ingress default/pay: the certificate for pay.example.com"]);
    let sound = ["certificate for blog.example.com, expires on", "(ip, gRPC over HTTP)", "nothing is wrong"];
    assert_says(&follow("https://blog.example.com"), 0, &sound);
    assert_says(&env.diagnose(&["explain", "ingress/blog"]), 0, &sound);
    assert_says(
        &follow("https://wrong.example.com"),
        1,
        &["no certificate on port 443 is valid for wrong.example.com"],
    );
    let uncovered = "warning Ingress default/wrong: no certificate on port 443 is valid for wrong.example.com";
    assert_says(&env.diagnose(&["explain", "ingress/wrong", "--strict"]), 1, &[uncovered]);
    assert_says(&env.diagnose(&["doctor"]), 1, &[uncovered]);
    assert_says(&follow("http://blog.example.com"), 1, &["has no listener on port 80, only on 443"]);
    assert_says(&follow("http://blog.example.com:443"), 1, &["speaks HTTPS"]);
    assert_says(&follow("https://held.example.com"), 1, &["Ingress default/held, annotation"]);

    let explained = report(&env, &["explain", "--url", "https://pay.example.com"]);
    assert_eq!(
        (&explained["verdict"], &explained["objects"][0]["object"]),
        (&json!("warning"), &json!("Ingress default/pay"))
    );
    let listener = &explained["trees"][0]["children"][1];
    assert_eq!((&listener["port"], &listener["children"][0]["names"]), (&json!(443), &json!(["pay.example.com"])));

    let unknown = follow("https://nobody.example.com");
    assert!(unknown.code == Some(2) && unknown.stderr.contains(r#"has the host "nobody.example.com""#), "{unknown:?}");
    assert_eq!(report(&env, &["explain", "ingress/nobody"])["verdict"], "unknown");
    for name in ["first", "second"] {
        env.apply(&ingress(name, "/", "web", &[]));
    }
    let unclear = follow("http://nobody.example.com");
    assert!(unclear.code == Some(2) && unclear.stderr.contains("default/first, Ingress default/second"), "{unclear:?}");
    let url = format!("http://{}/", env.address("ingress/second"));
    env.wait_served(&url, "web");
    assert_says(&env.diagnose(&["explain", "--url", &url]), 0, &["of Ingress default/second, takes this request"]);
}

#[test]
fn doctor_says_once_what_holds_many_members_and_reads_nothing_twice() {
    let env = Env::start();
    env.cloud.configure(|conditions| conditions.quotas.rules = 2);
    env.app("web", 1);
    for number in 0..12 {
        env.apply(&at_host(&format!("site-{number:02}"), &format!("site-{number}.example.com"), &[GROUP]));
    }
    env.wait_event("ingress/site-11", "FailedDeployModel", "over-quota");
    env.settle();
    env.stop_controller();
    env.cloud.take_calls();

    let doctor = env.diagnose(&["doctor"]);
    let calls = env.cloud.take_calls();
    let count = |operation: &str| calls.iter().filter(|call| call.operation == operation).count();
    assert_eq!((count("DescribeAccountLimits"), count("DescribeTargetHealth")), (1, env.names("TargetGroups").len()));
    assert_says(&doctor, 1, &["The same goes for Ingress default/site-", "and 4 more."]);
    assert_eq!(doctor.stdout.matches("and AWS allows 2").count(), 1, "{}", doctor.stdout);
    assert_eq!(with_code(&report(&env, &["doctor"]), "over-quota").len(), 10);
}
