//! Delays are set to an hour and then taken back, so that no test waits.

use std::time::Duration;

use super::*;

const HOUR: Duration = Duration::from_secs(3600);

#[test]
fn a_new_target_gets_nothing_until_it_is_checked() {
    let shop = Shop::open();
    shop.cloud.configure(|conditions| conditions.healthy_after = HOUR);
    let (group, _) = shop.backend("web");
    shop.rule(1, "/*", forward(&group));
    assert_eq!((shop.health(&group).text("State"), shop.get("/").status()), ("initial", Some(503)));
}

#[test]
fn a_dead_pod_gets_requests_until_checks_notice() {
    let shop = Shop::open();
    shop.cloud.configure(|conditions| conditions.unhealthy_after = HOUR);
    let (group, dead) = shop.backend("web");
    shop.elb("RegisterTargets", targets(&group, shop.pod("survivor")));
    shop.rule(1, "/*", forward(&group));
    shop.cloud.release_address(dead);
    assert_eq!(shop.cloud.probe_all(&shop.dns_name, &Probe::get("/")).len(), 2);
    shop.cloud.configure(|conditions| conditions.unhealthy_after = Duration::ZERO);
    assert_eq!(shop.cloud.probe_all(&shop.dns_name, &Probe::get("/")).len(), 1);
}

#[test]
fn what_was_used_stays_in_use_for_a_while() {
    let shop = Shop::open();
    shop.cloud.configure(|conditions| (conditions.release, conditions.draining) = (HOUR, HOUR));
    let (group, pod) = shop.backend("web");
    let rule = shop.rule(1, "/*", forward(&group));
    shop.elb("DeregisterTargets", targets(&group, pod));
    assert_eq!(shop.health(&group)["State"], "draining");
    shop.elb("DeleteRule", json!({"RuleArn": rule}));
    assert_eq!(shop.refusal("elbv2", "DeleteTargetGroup", json!({"TargetGroupArn": group})), "ResourceInUse");
    shop.cloud.configure(|conditions| conditions.release = Duration::ZERO);
    shop.elb("DeleteTargetGroup", json!({"TargetGroupArn": group}));
}

#[test]
fn snapshots_do_not_depend_on_ids_or_priorities() {
    let build = |names: [&str; 2], priority| {
        let shop = Shop::open();
        let groups = names.map(|name| (name, shop.group(name, "HTTP", "ip")));
        shop.rule(priority, "/*", forward(&groups.iter().find(|(name, _)| *name == "a").unwrap().1));
        shop.cloud.snapshot()
    };
    assert_eq!(build(["a", "b"], 1), build(["b", "a"], 7));
}
