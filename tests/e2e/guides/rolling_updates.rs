use std::time::Duration;

use crate::support::*;

#[test]
fn the_first_rollout_loses_no_request() {
    let env = Env::start_with(Launch::default().webhooks());
    // `gapless` shows that an account this slow loses requests without gates and a drain delay.
    env.cloud.configure(|aws| {
        (aws.healthy_after, aws.unhealthy_after) = (Duration::from_secs(1), Duration::from_secs(60));
        (aws.propagation, aws.draining) = (Duration::from_millis(300), Duration::from_secs(1));
    });
    let guide = env.guide_with_plugin("docs/guides/rolling-updates.md");
    must(guide.follow("1. Label the namespace"));
    must(guide.follow("2. Deploy the application"));
    let old = env.wait_pods("shop/web", 2);
    let url = format!("http://{}/", env.address("ingress/shop/web"));
    let traffic = env.traffic(&url, &["web"]);

    must(guide.follow("3. Roll out"));
    old.iter().for_each(|pod| env.wait_gone(&format!("pod/shop/{}", pod.name)));
    traffic.assert_unbroken();
    for pod in env.wait_pods("shop/web", 2) {
        let gates = env.get(&format!("pod/shop/{}", pod.name))["spec"]["readinessGates"].take();
        assert_eq!(gates.as_array().map(Vec::len), Some(1), "{gates}");
    }
}
