//! The gate `IngressPlanAnnotation`.

use crate::support::*;

#[test]
fn each_member_carries_its_own_part_of_the_plan_while_the_gate_is_on() {
    let env = Env::start_with(Launch::default().flag("--feature-gates=IngressPlanAnnotation=true"));
    let plan = |object: &str| {
        let annotations = &env.get(object)["metadata"]["annotations"];
        annotations["alb.ingress.kubernetes.io/dry-run-plan"].as_str().map(str::to_owned)
    };
    env.app("web", 1);
    env.apply(&ingress("second", "/two", "web", &[("group.name", "shop")]));
    env.wait("a plan", || plan("ingress/second"));
    env.apply(&ingress("first", "/one", "web", &[("group.name", "shop")]));
    let first = env.wait("another plan", || plan("ingress/first"));
    assert!(first.contains("path /one") && !first.contains("path /two"), "{first}");
    env.settle();
    let second = plan("ingress/second").unwrap();
    assert!(second.contains("path /two") && !second.contains("path /one"), "{second}");
    env.wait_served(&format!("http://{}/one", env.address("ingress/first")), "web");

    env.start_controller(Launch::default());
    env.wait_eq("the plan", None::<String>, || plan("ingress/first"));
}
