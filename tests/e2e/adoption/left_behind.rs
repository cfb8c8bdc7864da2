//! Load balancers that a controller has made for another object.

use super::*;

const PUBLIC_FOR_THE_OFFICE: [(&str, &str); 2] = [("scheme", "internet-facing"), ("inbound-cidrs", OFFICE)];

/// Leaves the load balancer of `ingress/old` behind, and returns its DNS name.
fn retained(env: &Env) -> String {
    env.app("web", 1);
    env.app("next", 1);
    env.apply(&ingress("old", "/", "web", &[&PUBLIC_FOR_THE_OFFICE[..], &[("aws-lbc/retain", "true")]].concat()));
    let dns_name = env.address("ingress/old");
    env.wait_served(&format!("http://{dns_name}/"), "web");
    env.delete("ingress/old");
    env.wait_gone("ingress/old");
    env.settle();
    dns_name
}

/// The Ingress states neither the scheme nor the sources.
fn take_over(env: &Env, name: &str, dns_name: &str, prepare: impl FnOnce(&Value)) {
    let url = format!("http://{dns_name}/");
    let traffic = env.traffic(&url, &["web", "next"]);
    let stranger = Intruder::stranger(env, dns_name, &url);
    let manifest = ingress(name, "/", "next", &[]);
    prepare(&manifest);
    let crashes = env.crash_at_each_write(Crash::AfterEachWrite);
    env.apply(&manifest);
    wait_through(env, &crashes, "the new targets", || env.serves(&url, "next"));
    wait_through(env, &crashes, "the end", || is_done(env));
    assert_eq!((env.address(&format!("ingress/{name}")), env.names("LoadBalancers").len()), (dns_name.into(), 1));
    traffic.assert_unbroken();
    stranger.assert_kept_out();
}

#[test]
fn a_retained_load_balancer_keeps_what_an_object_of_the_same_name_leaves_unsaid() {
    let env = start(Launch::default());
    take_over(&env, "old", &retained(&env), |_| ());
}

#[test]
fn a_retained_load_balancer_passes_to_an_object_of_another_name() {
    let env = start(Launch::default());
    let dns_name = retained(&env);
    take_over(&env, "new", &dns_name, |manifest| drop(retag(&env, "ingress/new", &dns_name, Some(manifest))));
    let doctor = command(&env, &["doctor"]).stdout;
    assert!(doctor.contains("Ingress default/old is gone") && !doctor.contains("delete-load-balancer"), "{doctor}");
}

#[test]
fn an_ingress_that_is_deleted_too_early_keeps_its_targets_until_its_successor_serves() {
    let env = start(Launch::default());
    env.app("web", 1);
    env.app("next", 1);
    env.apply(&ingress("old", "/", "web", &PUBLIC_FOR_THE_OFFICE));
    let dns_name = env.address("ingress/old");
    take_over(&env, "new", &dns_name, |manifest| {
        retag(&env, "ingress/new", &dns_name, Some(manifest));
        env.delete("ingress/old");
        env.wait_event("ingress/old", "HandingOver", "no longer uses them");
        assert_eq!(env.names("TargetGroups").len(), 1);
    });
    env.wait_gone("ingress/old");
    assert_eq!(env.names("TargetGroups").len(), 1);
}

#[test]
fn the_members_of_a_dead_clusters_group_are_taken_over_one_by_one() {
    let [dead, env] = Env::clusters(["dead", cloud::CLUSTER]);
    env.cloud.configure(|aws| aws.healthy_after = Duration::from_millis(800));
    let member = |name: &str, path: &str, app: &str, more: &[(&str, &str)]| {
        ingress(name, path, app, &[&[("group.name", "shop")], more].concat())
    };
    dead.app("old", 1);
    dead.apply(&member("catalog", "/catalog", "old", &PUBLIC_FOR_THE_OFFICE));
    dead.apply(&member("web", "/", "old", &[]));
    let dns_name = dead.address("ingress/web");
    let [root, catalog] = ["/", "/catalog"].map(|path| format!("http://{dns_name}{path}"));
    let traffic = [env.traffic(&root, &["old", "web"]), env.traffic(&catalog, &["old", "catalog"])];
    dead.settle();
    dead.stop_controller();
    let stranger = Intruder::stranger(&env, &dns_name, &root);
    let of_the_dead = |kind: &str| {
        let mut all = env.cloud.snapshot()[kind].take().as_object().unwrap().clone();
        all.retain(|_, one| one["Tags"]["elbv2.k8s.aws/cluster"] == "dead");
        all.values_mut().for_each(|one| one["LoadBalancerArns"] = Value::Null);
        all
    };
    let before = ["TargetGroups", "SecurityGroups"].map(of_the_dead);

    env.app("web", 1);
    env.app("catalog", 1);
    let printed = retag(&env, "ingress/web", &dns_name, Some(&member("web", "/", "web", &[])));
    assert!(printed.contains("from Ingress group shop of cluster dead"), "{printed}");
    let crashes = env.crash_at_each_write(Crash::AfterEachWrite);
    for (name, path, url) in [("web", "/", &root), ("catalog", "/catalog", &catalog)] {
        env.apply(&member(name, path, name, &[]));
        wait_through(&env, &crashes, "the new targets", || env.serves(url, name));
        wait_through(&env, &crashes, "the end", || is_done(&env));
    }
    assert_eq!((env.address("ingress/catalog"), env.names("LoadBalancers").len()), (dns_name, 1));
    traffic.into_iter().for_each(Traffic::assert_unbroken);
    stranger.assert_kept_out();
    assert_eq!(["TargetGroups", "SecurityGroups"].map(of_the_dead), before);
    let attached = balancer(&env, &env.names("LoadBalancers")[0])["SecurityGroups"].take();
    assert!(before[1].keys().all(|name| !attached.as_array().unwrap().contains(&json!(name))), "{attached}");
}

#[test]
fn a_load_balancer_can_be_given_back() {
    let env = start(Launch::default().flag("--sync-period=2s"));
    env.app("web", 1);
    env.app("next", 1);
    env.apply(&ingress("old", "/", "web", &PUBLIC_FOR_THE_OFFICE));
    let dns_name = env.address("ingress/old");
    let url = format!("http://{dns_name}/");
    let traffic = env.traffic(&url, &["web", "next"]);
    let stranger = Intruder::stranger(&env, &dns_name, &url);
    let manifest = ingress("new", "/", "next", &[]);
    retag(&env, "ingress/new", &dns_name, Some(&manifest));
    env.apply(&manifest);
    env.wait("the new targets", || env.serves(&url, "next"));
    env.wait("the end", || is_done(&env));

    retag(&env, "ingress/old", &dns_name, None);
    env.wait("the old targets", || env.serves(&url, "web"));
    env.delete("ingress/new");
    env.wait_gone("ingress/new");
    assert_eq!((env.names("LoadBalancers").len(), env.names("TargetGroups").len()), (1, 1));
    traffic.assert_unbroken();
    stranger.assert_kept_out();
}

#[test]
fn a_retained_group_keeps_the_routes_of_members_that_have_yet_to_return() {
    let env = start(Launch::default());
    let member = |name| ingress(name, &format!("/{name}"), name, &[("group.name", "shop"), ("aws-lbc/retain", "true")]);
    for name in ["web", "next"] {
        env.app(name, 1);
        env.apply(&member(name));
    }
    let dns_name = env.address("ingress/web");
    let traffic = ["web", "next"].map(|name| env.traffic(&format!("http://{dns_name}/{name}"), &[name]));
    env.settle();
    env.stop_controller();
    env.delete("ingress/web");
    env.delete("ingress/next");
    env.restart_controller();
    env.wait("both to go", || env.list("ingress").is_empty());

    for name in ["web", "next"] {
        env.apply(&member(name));
        assert_eq!(env.address(&format!("ingress/{name}")), dns_name);
        env.settle();
    }
    traffic.into_iter().for_each(Traffic::assert_unbroken);
}

#[test]
fn an_ingress_does_not_move_away_from_sources_that_only_the_load_balancer_has() {
    let env = start(Launch::default());
    let dns_name = retained(&env);
    let public = ("scheme", "internet-facing");
    env.apply(&ingress("old", "/", "web", &[public]));
    env.wait_event("ingress/old", "AdoptionKept", "the sources of port 80");
    env.wait("the end", || is_done(&env));
    env.apply(&ingress("old", "/", "web", &[public, ("group.name", "shop")]));
    env.wait_event("ingress/old", "FailedBuildModel", "would lose them");
    env.settle();
    assert_eq!((env.address("ingress/old"), env.names("LoadBalancers").len()), (dns_name, 1));
}

#[test]
fn a_held_ingress_does_not_replace_it_when_the_memory_is_lost() {
    let env = start(Launch::default());
    retained(&env);
    env.apply(&ingress("old", "/", "web", &[("scheme", "internal")]));
    env.wait_event("ingress/old", "FailedBuildModel", "would replace it");
    env.settle();
    env.stop_controller();
    let maps = env.list("configmap");
    let names = maps.iter().filter_map(|map| map["metadata"]["name"].as_str());
    names.filter(|name| name.starts_with("aws-lbc-state-")).for_each(|name| env.delete(&format!("configmap/{name}")));
    env.restart_controller();
    env.wait("a look at the account", || env.cloud.call_count() > 0);
    assert_eq!(writes(&env.settle()), [""; 0]);
}

#[test]
fn a_retained_nlb_without_security_groups_is_not_opened_by_a_default() {
    let env = start(Launch::default());
    env.app("web", 1);
    let bare = [("disable-nlb-sg", "true"), ("nlb-target-type", "instance"), ("scheme", "internet-facing")];
    let mut limited = nlb("stream", "web", &[&bare[..], &[("aws-lbc/retain", "true")]].concat());
    limited["spec"]["loadBalancerSourceRanges"] = json!([OFFICE]);
    env.apply(&limited);
    let dns_name = env.address("service/stream");
    env.settle();
    env.delete("service/stream");
    env.wait_gone("service/stream");

    env.apply(&nlb("stream", "web", &bare));
    env.wait_event("service/stream", "FailedBuildModel", "its targets keep 0.0.0.0/0 out");
    env.apply(&limited);
    assert_eq!(env.address("service/stream"), dns_name);
}
