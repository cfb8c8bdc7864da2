use std::collections::BTreeSet;

use regex_lite::Regex;

use super::*;

fn monitoring_file(name: &str) -> String {
    fs::read_to_string(project_file(CHART).join("monitoring").join(name)).unwrap()
}

/// Breaks an Ingress, so that the series about failures exist too, and looks for every queried metric in a scrape.
pub fn assert_queries_find_their_metrics(env: &Env) {
    let queries = monitoring_file("alerts.yaml") + &monitoring_file("dashboard.json");
    let selector = Regex::new(r"(\w+)\{job=").unwrap();
    let mut metrics: BTreeSet<_> = selector.captures_iter(&queries).map(|found| found[1].to_owned()).collect();
    // Other tests bring about what these count.
    for rare in [crate::metrics::DRIFT_REPAIRS, crate::metrics::CERTIFICATE_EXPIRY, crate::observer::FINDINGS] {
        assert!(metrics.remove(rare), "{rare}");
    }
    assert!(metrics.len() > 10, "{metrics:?}");
    env.apply(&ingress("broken", "/", "web", &[("subnets", "subnet-0bad,subnet-0dead")]));
    env.apply(&ingress("lost", "/", "web", &[("group.name", "Not A Name")]));
    env.wait_event("ingress/lost", "FailedLoadGroupID", "not a valid group name");
    env.wait_eq("the metrics that a scrape lacks", Vec::<&String>::new(), || {
        let scrape = must(env.controller().metrics());
        let exported: BTreeSet<_> = scrape.lines().filter_map(|line| line.split(['{', ' ']).next()).collect();
        metrics.iter().filter(|metric| !exported.contains(metric.as_str())).collect::<Vec<_>>()
    });
    env.delete("ingress/broken");
    env.wait_gone("ingress/broken");
}

#[test]
fn the_alerts_pass_their_rule_tests() {
    let mut promtool = Command::new(must(Tool::Promtool.path()));
    let files = ["alerts", "observer-alerts"].map(|name| project_file(&format!("tests/alerts/{name}.test.yaml")));
    must(must(Output::of(promtool.args(["test", "rules"]).args(files))).success());
}

#[test]
fn each_installed_alert_has_the_job_a_rule_test_and_a_runbook_section() {
    assert_alerts_are_complete(false, "tests/alerts/alerts.test.yaml");
    assert_alerts_are_complete(true, "tests/alerts/observer-alerts.test.yaml");
}

fn assert_alerts_are_complete(observes: bool, rule_tests: &str) {
    let rule = json!({"enabled": true, "job": "lbc", "docsUrl": "https://example.com/d/"});
    let objects = render_as("second", &json!({"observeOnly": observes, "prometheusRule": rule}));
    let rules =
        &objects.iter().find(|object| object["kind"] == "PrometheusRule").unwrap()["spec"]["groups"][0]["rules"];
    let [guide, tests] =
        ["docs/troubleshooting.md", rule_tests].map(|file| fs::read_to_string(project_file(file)).unwrap());
    let headings = guide.lines().filter_map(|line| line.strip_prefix("## "));
    let link = |heading: &str| {
        format!("https://example.com/d/troubleshooting.md#{}", heading.to_lowercase().replace(' ', "-"))
    };
    let links: Vec<_> = headings.map(link).collect();
    for rule in rules.as_array().unwrap() {
        let expression = rule["expr"].as_str().unwrap();
        assert_eq!(expression.matches('{').count(), expression.matches(r#"{job="lbc""#).count(), "{rule}");
        assert!(tests.contains(rule["alert"].as_str().unwrap()), "{rule}");
        assert!(links.iter().any(|link| rule["annotations"]["runbook_url"] == *link), "{rule}");
    }
}

#[test]
fn the_gauges_tell_a_target_group_that_has_ready_pods_and_no_target() {
    let env = Env::start();
    let gauges = || {
        let scrape = must(env.controller().metrics());
        let series = scrape.lines().filter(|line| line.starts_with("awslbc_binding_re"));
        series.map(|line| line.rsplit(' ').next().unwrap().to_owned()).collect::<Vec<_>>()
    };
    env.deny("elasticloadbalancing:RegisterTargets");
    env.app("web", 2);
    env.apply(&ingress("web", "/", "web", &[("target-type", "ip")]));
    env.wait_eq("ready and registered", ["2", "0"], gauges);
    env.set_policy(&[], &[]);
    env.scale("web", 3);
    env.wait_eq("ready and registered", ["3", "3"], gauges);
    env.scale("web", 1);
    env.wait_eq("ready and registered", ["1", "1"], gauges);
    env.delete("ingress/web");
    env.wait_eq("the series", [""; 0], gauges);
}
