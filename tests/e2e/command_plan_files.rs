//! `plan -f` and `plan -n` as the gate of one team's pull request.

use crate::support::*;

const NLB: &str = "service.beta.kubernetes.io/aws-load-balancer-";

fn in_namespace(namespace: &str, mut manifest: Value) -> Value {
    manifest["metadata"]["namespace"] = namespace.into();
    manifest
}

fn list(items: &[Value]) -> Value {
    json!({"apiVersion": "v1", "kind": "List", "items": items})
}

#[track_caller]
fn assert_plan(output: &Output, code: i32, present: &[&str], absent: &[&str]) {
    let has = |text: &&str| output.stdout.contains(text);
    let is_right = output.code == Some(code) && present.iter().all(has) && !absent.iter().any(has);
    assert!(is_right, "{:?}\n{}{}", output.code, output.stdout, output.stderr);
}

#[test]
fn a_team_sees_its_own_changes_and_what_they_do_to_others() {
    let env = Env::start();
    env.app("web", 1);
    env.apply(&json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "other"}}));
    env.apply(&in_namespace("other", service("web", "web", "NodePort")));
    let ours =
        |path: &str, order: &str| ingress("ours", path, "web", &[("group.name", "shared"), ("group.order", order)]);
    let theirs = |path: &str| in_namespace("other", ingress("theirs", path, "web", &[("group.name", "shared")]));
    env.apply(&ours("/ours", "1"));
    env.apply(&theirs("/theirs"));
    let gate = |arguments: &[&str], manifest: Option<&Value>| {
        env.plan(&[&["--detailed-exitcode"], arguments].concat(), manifest)
    };
    env.address("ingress/ours");
    env.wait_eq("the plan's exit code", Some(0), || gate(&[], None).code);
    env.stop_controller();
    env.apply(&theirs("/pending"));
    env.apply(&in_namespace("other", ingress("broken", "/", "web", &[("scheme", "public")])));
    env.apply(&in_namespace("other", ingress("new", "/", "web", &[])));

    let (unchanged, edited) = (ours("/ours", "1"), ours("/edited", "1"));
    let of_others = ["/pending", "other/broken", "other/new"];
    assert_plan(&gate(&[], Some(&unchanged)), 0, &["No changes.", "--whole-cluster also shows"], &of_others);
    assert_plan(&gate(&[], Some(&edited)), 2, &["/edited"], &[&of_others[..], &["/theirs"]].concat());
    assert_plan(&gate(&["--whole-cluster"], Some(&edited)), 2, &[&of_others[..], &["/edited"]].concat(), &[]);
    assert_plan(&gate(&[], Some(&ours("/", "-1"))), 2, &["Ingress other/theirs"], &["other/broken"]);

    assert_plan(&gate(&["-n", "default"], None), 0, &["No changes."], &of_others);
    assert_plan(&gate(&["-n", "other"], None), 2, &of_others, &["stop admitting"]);
    assert_eq!(gate(&["-n", "misspelt"], None).code, Some(1));
    assert_eq!(gate(&["-n", "misspelt"], Some(&theirs("/next"))).code, Some(1));
    let both = list(&[unchanged, theirs("/next")]);
    assert_plan(&gate(&["-n", "default"], Some(&both)), 0, &["--namespace leaves out"], &["/next"]);
    assert_plan(&gate(&[], Some(&both)), 2, &["/next"], &[]);
    assert_plan(&gate(&["--offline", "-n", "default"], Some(&both)), 2, &["/ours"], &["/next"]);

    let astray = [ours("/ours", "1"), in_namespace("defualt", ingress("astray", "/", "web", &[]))];
    let refused = gate(&["-n", "default"], Some(&list(&astray)));
    assert!(refused.code == Some(1) && refused.stderr.contains(r#"no namespace "defualt""#), "{refused:?}");
    let namespace = json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "defualt"}});
    let with_it = list(&[&astray[..], &[namespace]].concat());
    assert_plan(&gate(&["-n", "default"], Some(&with_it)), 0, &["--namespace leaves out"], &[]);

    let moved = "~ Service default/web: its selector changes from app=web to app=next";
    assert_plan(&gate(&[], Some(&service("web", "next", "NodePort"))), 2, &[moved], &[]);
    assert_plan(&gate(&[], Some(&service("web", "web", "NodePort"))), 0, &["No changes."], &[]);

    let mut withdrawn = theirs("/pending");
    withdrawn["spec"]["rules"] = json!([{"host": "other.example.com"}]);
    assert_plan(&gate(&[], Some(&withdrawn)), 2, &["- rule on port 80 for path /theirs"], &[]);
    env.apply(&withdrawn);
    assert_plan(&gate(&["-n", "other"], None), 2, &["- rule on port 80 for path /theirs"], &[]);
    assert_plan(&gate(&["-n", "default"], None), 0, &["No changes."], &[]);
}

#[test]
fn what_applying_refuses_fails_the_plan_and_what_it_fills_in_does_not() {
    let env = Env::start_with(Launch::default().webhooks());
    env.app("web", 1);
    let group = env.target_group("mine", "ip");
    let untyped = binding("web", json!({"targetGroupARN": group, "targetType": null}));
    assert_plan(&env.plan(&[], Some(&untyped)), 0, &["register"], &["broken"]);
    env.apply(&untyped);
    let retyped = binding("web", json!({"targetGroupARN": group, "targetType": "instance"}));
    assert_plan(&env.plan(&[], Some(&retyped)), 1, &["spec.targetType cannot change"], &[]);
    assert!(env.try_apply(&retyped).is_err());

    let namesakes = list(&[nlb("one", "web", &[("name", "edge")]), nlb("two", "web", &[("name", "edge")])]);
    for arguments in [&[][..], &["--offline"]] {
        let expected = ["Service default/one also asks for a load balancer named \"edge\"", "It adds 1 load balancer."];
        assert_plan(&env.plan(arguments, Some(&namesakes)), 1, &expected, &[]);
    }

    let certified = |arn: &str| ingress("secure", "/", "web", &[("certificate-arn", arn)]);
    for region in [cloud::REGION, "ap-south-2"] {
        let arn = format!("arn:aws:acm:{region}:111122223333:certificate/0f6c2a52-0000-4000-8000-000000000000");
        assert_plan(&env.plan(&[], Some(&certified(&arn))), 1, &["ACM has no issued certificate"], &["+ listener"]);
    }
    assert_plan(&env.plan(&[], Some(&certified("$(certArn)"))), 1, &["placeholder"], &[]);

    let mut classless = ingress("classless", "/", "web", &[]);
    classless["spec"]["ingressClassName"] = "missing".into();
    assert_plan(&env.plan(&[], Some(&classless)), 1, &["there is no IngressClass"], &[]);
    assert!(env.try_apply(&classless).is_err());
}

#[test]
fn a_service_for_the_legacy_provider_gets_one_answer_from_all() {
    const WARNING: &str = "makes its NLB internal";
    let env = Env::start_with(Launch::default().webhooks());
    env.app("web", 1);
    let mut legacy = service("legacy", "web", "LoadBalancer");
    legacy["metadata"]["annotations"] =
        json!({format!("{NLB}type"): "nlb", format!("{NLB}connection-idle-timeout"): "60"});
    let expected = [WARNING, "only the legacy cloud provider reads"];
    for arguments in [&[][..], &["--offline"]] {
        assert_plan(&env.plan(arguments, Some(&legacy)), 0, &[&expected[..], &["internal network"]].concat(), &[]);
    }
    let file = env.dir().join("legacy.json");
    std::fs::write(&file, legacy.to_string()).unwrap();
    let file = file.to_str().unwrap();
    assert_plan(&env.cli(&["lint", "--strict", file]), 1, &expected, &[]);
    assert_plan(
        &env.cli(&["lint", "--strict", "--ignore=becomes-internal", "--ignore=no-effect", file]),
        0,
        &[],
        &expected,
    );
    let applied = env.kubectl(&["apply", "-f", file]);
    assert!(applied.stderr.contains(WARNING), "{}", applied.stderr);
    env.wait_event("service/legacy", "BecomesInternal", WARNING);
}

#[test]
fn an_attribute_that_this_release_does_not_know_is_admitted_and_sent_to_aws() {
    let env = Env::start_with(Launch::default().webhooks());
    env.app("web", 1);
    let manifest = ingress("web", "/", "web", &[("load-balancer-attributes", "routing.future.enabled=true")]);
    assert_plan(
        &env.plan(&[], Some(&manifest)),
        0,
        &["set routing.future.enabled=true", "that this release knows"],
        &[],
    );
    env.apply(&manifest);
    env.wait("the attribute to be sent", || {
        env.cloud.calls().iter().any(|call| call.operation == "ModifyLoadBalancerAttributes")
    });
    env.wait_event("ingress/web", "DoubtfulValue", "routing.future.enabled");
    env.address("ingress/web");
}
