//! The commands tell beforehand who will not fit, and how many load balancers a change costs.

use super::*;

fn list(manifests: impl Iterator<Item = Value>) -> Value {
    json!({"apiVersion": "v1", "kind": "List", "items": Value::from_iter(manifests)})
}

#[test]
fn plan_names_who_will_not_fit_and_counts_the_load_balancers() {
    let env = start(Launch::default());
    let sites = |most| list((0..RULES + 1).map(|number| site(number, &[(MOST, most)])));
    let refused = env.plan(&[], Some(&sites("1")));
    assert_eq!(refused.code, Some(1));
    let advice =
        r#"the whole group fits with aws-lbc/pack: "true" on every member, or with aws-lbc/max-load-balancers: "2""#;
    assert!(refused.stdout.contains("default/site-4") && refused.stdout.contains(advice), "{}", refused.stdout);

    let planned = must(env.plan(&[], Some(&sites("2"))).success());
    assert!(planned.contains("load balancer 2 of Ingress group shop"), "{planned}");
    assert!(planned.contains("It adds 2 load balancers."), "{planned}");

    add_sites(&env, 0..RULES + 1, &[]);
    env.settle();
    assert_eq!(env.plan(&["--detailed-exitcode"], None).code, Some(0));
    let leaving = site(RULES, &[("group.name", "other")]);
    let planned = must(env.plan(&["--output=json"], Some(&leaving)).success());
    let planned: Value = serde_json::from_str(&planned).unwrap();
    assert_eq!(planned["loadBalancers"], json!({"added": 1, "removed": 1}));

    let explained = must(env.cli(&["explain", "ingress/site-4", "--cluster-name", cloud::CLUSTER]).success());
    assert!(explained.contains(&address(&env, RULES)) && !explained.contains(&address(&env, 0)), "{explained}");
    assert!(explained.contains("nothing is wrong"), "{explained}");
    let examined = env.cli(&["doctor", "--cluster-name", cloud::CLUSTER]).stdout;
    for line in [
        "rules-per-application-load-balancer: 4 of 4",
        "target-groups-per-application-load-balancer: 4 of 100",
        "certificates-per-application-load-balancer: 0 of 25",
        "targets-per-application-load-balancer: 4 of 1000",
        "inbound-rules-per-security-group: ",
        "nothing is wrong with 5 objects",
        "default/site-4: it is on a further load balancer",
    ] {
        assert!(examined.contains(line), "{line}\n{examined}");
    }
}

#[test]
fn lint_and_an_offline_plan_go_by_the_default_quotas_unless_told_otherwise() {
    let folder = tempfile::tempdir().unwrap();
    let run = |arguments: &[&str], annotations: &[(&str, &str)]| {
        let file = folder.path().join("sites.json");
        let mut sites: Vec<Value> = (0..75).map(|number| with_more_paths(site(number, annotations), 1)).collect();
        sites.push(service("web", "web", "ClusterIP"));
        std::fs::write(&file, list(sites.into_iter()).to_string()).unwrap();
        must(Output::of(std::process::Command::new(BINARY).args(arguments).arg(file)))
    };
    let one = [(MOST, "1")];
    let linted = run(&["lint", "--output=json"], &one);
    assert_eq!((linted.code, linted.stdout.matches("over-quota").count()), (Some(1), 25), "{}", linted.stdout);
    assert!(linted.stdout.contains(r#"aws-lbc/max-load-balancers: \"2\""#), "{}", linted.stdout);
    assert_eq!(run(&["plan", "--offline", "-f"], &one).code, Some(1));

    must(run(&["lint", "--strict", "--quota=rules=150"], &one).success());
    must(run(&["lint", "--strict"], &[(MOST, "1"), ("aws-lbc/pack", "true")]).success());
    must(run(&["lint", "--strict"], &[]).success());
    let planned = must(run(&["plan", "--offline", "-f"], &[]).success());
    assert!(planned.contains("It adds 2 load balancers."), "{planned}");
}
