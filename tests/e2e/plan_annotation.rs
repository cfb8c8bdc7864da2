//! The gate `IngressPlanAnnotation`.

use crate::support::*;

#[test]
fn the_first_member_carries_the_groups_plan_while_the_gate_is_on() {
    let env = Env::start_with(Launch::default().flag("--feature-gates=IngressPlanAnnotation=true"));
    let plan = |object: &str| {
        let annotations = &env.get(object)["metadata"]["annotations"];
        annotations["alb.ingress.kubernetes.io/dry-run-plan"].as_str().map(str::to_owned)
    };
    env.app("web", 1);
    env.apply(&ingress("second", "/two", "web", &[("group.name", "shop")]));
    env.wait("a plan", || plan("ingress/second"));
    env.apply(&ingress("first", "/one", "web", &[("group.name", "shop")]));
    let both = env.wait("the plan to move", || plan("ingress/first").filter(|_| plan("ingress/second").is_none()));
    assert!(both.contains("path /one") && both.contains("path /two"), "{both}");
    env.wait_served(&format!("http://{}/one", env.address("ingress/first")), "web");

    env.start_controller(Launch::default());
    env.wait_eq("the plan", None::<String>, || plan("ingress/first"));
}
