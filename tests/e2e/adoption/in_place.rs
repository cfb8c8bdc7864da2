//! The guide from an Ingress group to a Gateway works as written.

use super::*;

/// With `kubectl lbc`, and a Deployment from which that takes the cluster's name.
fn open_guide(env: &Env) -> Guide<'_> {
    let mut installed = deployment("aws-load-balancer-controller", 0);
    installed["spec"]["template"]["spec"]["containers"][0]["args"] =
        json!([format!("--cluster-name={}", cloud::CLUSTER)]);
    env.apply(&installed);
    env.guide_with_plugin("docs/guides/ingress-to-gateway.md")
}

fn follow_the_guide(crash: Option<Crash>) {
    let env = Env::without_controller();
    env.apply(&std::fs::read_to_string(project_file("crates/sandbox/gateway-api.yaml")).unwrap());
    env.wait("the Gateway API", || env.kube.list("httproute"));
    env.start_controller(Launch::default());
    env.cloud.configure(|aws| aws.healthy_after = Duration::from_millis(800));
    let guide = open_guide(&env);
    must(guide.follow("1. Start from an Ingress group"));
    let dns_name = env.address("ingress/web");
    let traffic = [("/", "web"), ("/catalog/shoes", "catalog")];
    let traffic = traffic.map(|(path, app)| env.traffic(&format!("http://{dns_name}{path}"), &[app]));
    env.settle();
    let of_the_group = env.names("TargetGroups");

    must(guide.follow("2. Apply the Gateway"));
    must(guide.run("kubectl lbc lint gateway.yaml"));
    env.wait_event("gateway/shop", "DryRun", "nothing is deployed");
    let printed = must(guide.run(&must(guide.text("3. Pass the load balancer on"))));
    assert!(printed.contains("from Ingress group shop to Gateway default/shop"), "{printed}");
    assert!(!printed.contains("+ load balancer") && !printed.contains("- load balancer"), "{printed}");
    assert_eq!(writes(&env.settle()), [""; 0]);

    let crashes = crash.map(|crash| env.crash_at_each_write(crash));
    let wait = |what, condition: &dyn Fn() -> Result<(), String>| match &crashes {
        Some(crashes) => wait_through(&env, crashes, what, condition),
        None => env.wait(what, condition),
    };
    assert_eq!(run_tagging_commands(&env, &printed), 2);
    must(guide.run(printed.lines().find(|line| line.starts_with("  kubectl ")).unwrap()));
    wait("the Gateway's routes", &|| is_done(&env));
    assert_eq!(env.address("gateway/shop"), dns_name);
    env.wait_event("ingress/web", "GivenAway", "Gateway default/shop");
    let explained = must(guide.run("kubectl lbc explain ingress/web; kubectl lbc explain gateway/shop"));
    assert!(explained.contains("is tagged for Gateway default/shop") && !explained.contains("broken"), "{explained}");

    // kubectl waits for the finalizers, and so for a controller that the test restarts meanwhile.
    std::thread::scope(|scope| {
        let deletion = scope.spawn(|| guide.follow("4. Delete the Ingresses"));
        wait("the Ingresses to go", &|| deletion.is_finished().then_some(()).ok_or("kubectl waits".into()));
        must(deletion.join().unwrap());
    });
    traffic.into_iter().for_each(Traffic::assert_unbroken);
    let groups = env.names("TargetGroups");
    assert!(groups.len() == 2 && groups.iter().all(|name| !of_the_group.contains(name)), "{groups:?}");
    assert_eq!((env.successes("CreateLoadBalancer"), env.successes("DeleteSecurityGroup")), (0, 1));
    assert!(!env.cloud.snapshot().to_string().contains("ingress.k8s.aws/"), "{:#}", env.cloud.snapshot());
    let doctor = command(&env, &["doctor"]).stdout;
    assert!(doctor.contains("nothing is wrong with") && doctor.contains("has an object"), "{doctor}");

    env.delete("gateway/shop");
    wait("an empty account", &|| env.cloud.leftovers().first().map_or(Ok(()), |left| Err(left.clone())));
}

#[test]
fn a_gateway_takes_the_place_of_an_ingress_group() {
    follow_the_guide(None);
}

#[test]
fn the_same_with_a_crash_after_each_write() {
    follow_the_guide(Some(Crash::AfterEachWrite));
}
