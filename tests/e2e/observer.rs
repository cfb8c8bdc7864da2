//! `--observe-only`.

use crate::metrics::values;
use crate::support::*;

pub const FINDINGS: &str = "awslbc_observer_findings";

/// The numbers of changes, failed reads and held objects.
pub fn findings(observer: &Controller) -> Vec<f64> {
    values(observer, FINDINGS, "")
}

fn observing() -> Launch {
    Launch::default().flag("--observe-only").flag("--sync-period=1s")
}

fn comparisons(observer: &Controller) -> usize {
    observer.log().matches("compared the cluster with AWS").count()
}

/// It has the controller's own rights here, so nothing but the flag keeps it from writing.
#[test]
fn it_reports_pending_changes_and_writes_nothing() {
    let env = Env::start();
    let pods = env.app("web", 2);
    let open = [("scheme", "internet-facing"), ("target-type", "ip")];
    for name in ["edited", "deleted", "broken"] {
        env.apply(&ingress(name, "/", "web", &open));
        env.wait_spread(&format!("http://{}/", env.address(&format!("ingress/{name}"))), &pods);
    }
    env.settle();
    env.start_controller(observing().flag("--enable-leader-election=true"));
    let observer = env.controller();
    env.wait_eq("the findings", [0.0; 3], || findings(&observer));

    env.apply(&ingress("edited", "/new", "web", &open));
    env.apply(&ingress("broken", "/", "web", &[open[0], open[1], ("healthcheck-interval-seconds", "1")]));
    env.delete("ingress/deleted");
    env.apply(&nlb("new", "web", &[]));
    env.scale("web", 3);
    for (owner, action) in [
        ("Ingress default/edited", "ModifyRule"),
        ("Ingress default/edited", "RegisterTargets"),
        ("Ingress default/deleted", "DeleteLoadBalancer"),
        ("Service default/new", "CreateLoadBalancer"),
    ] {
        let labels = format!(r#"operation="elasticloadbalancing:{action}",owner="{owner}""#);
        env.wait_eq(&labels, [1.0], || values(&observer, "awslbc_observer_changes", &labels));
    }
    env.wait_eq("the held Ingress", [1.0], || values(&observer, "awslbc_observer_held_object", r#"name="broken""#));
    let done = comparisons(&observer);
    env.wait("two more comparisons", || comparisons(&observer) >= done + 2);

    let log = observer.log();
    let lines = |words: [&str; 2]| log.lines().filter(|line| words.iter().all(|word| line.contains(word))).count();
    assert_eq!(lines(["would change", "CreateLoadBalancer"]), 1, "{log}");
    assert_eq!(lines(["would hold", "healthcheck-interval-seconds"]), 1, "{log}");
    let is_expected =
        |line: &&str| ["reconcile::observer", "\"controller", "runtime::"].iter().any(|by| line.contains(by));
    assert_eq!(log.lines().find(|line| !is_expected(line)), None, "no line may tell of a write");
    assert_eq!(writes(&env.cloud.calls()), [""; 0]);
    let requests = |labels| values(&observer, "rest_client_requests_total", labels).iter().sum::<f64>();
    assert!(requests("") > 0.0 && requests("") == requests(r#"method="GET""#), "{}", must(observer.metrics()));
    let webhooks = observer.webhook_url("");
    assert!(std::net::TcpStream::connect(webhooks.trim_start_matches("https://")).is_err());
    assert!(values(&observer, "awslbc_binding_registered_targets", "").is_empty());

    // What it has reported is what the controller then does.
    env.apply(&ingress("broken", "/", "web", &open));
    let _in_charge = env.spawn(Launch::default());
    env.wait_gone("ingress/deleted");
    env.address("service/new");
    env.wait_eq("the findings", [0.0; 3], || findings(&observer));
    observer.terminate();
    assert!(must(observer.wait_exit()).success());
}

#[test]
fn what_it_cannot_read_is_a_finding_and_others_tags_are_read_once() {
    let env = Env::start();
    env.app("web", 1);
    env.apply(&ingress("web", "/", "web", &[]));
    env.address("ingress/web");
    let foreign = env.target_group("somebody-elses", "ip");
    env.settle();
    env.start_controller(observing());
    let observer = env.controller();
    env.wait("three comparisons", || comparisons(&observer) >= 3);
    let calls = env.cloud.take_calls();
    let reads_its_tags = |call: &&cloud::Call| {
        call.operation == "DescribeTags" && call.params.to_string().contains(foreign.as_str().unwrap())
    };
    assert_eq!(calls.iter().filter(reads_its_tags).count(), 1);

    for action in ["elasticloadbalancing:DescribeRules", "ec2:DescribeSecurityGroups"] {
        env.deny(action);
        env.wait_eq("the findings", [0.0, 1.0, 0.0], || findings(&observer));
        env.wait("the log to name the action", || observer.log().contains(action));
        env.set_policy(&[], &[]);
        env.wait_eq("the findings", [0.0; 3], || findings(&observer));
    }
}
