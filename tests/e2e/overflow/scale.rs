//! Packing and overflow together. `OVERFLOW_HOSTS=1000` runs it under AWS's own quotas, which takes minutes.

use super::*;

#[test]
fn hosts_that_share_services_take_few_albs_and_one_more_host_few_calls() {
    let hosts: usize = std::env::var("OVERFLOW_HOSTS").map_or(100, |text| text.parse().unwrap());
    let services = hosts * 3 / 10;
    let packed = |number: usize| {
        let annotations = [("aws-lbc/pack", "true"), (MOST, "10")];
        member(&format!("site-{number}"), &host(number), &format!("web-{}", number % services), &annotations)
    };
    let env = Env::without_controller();
    // Each Service needs a rule, so three load balancers are the least.
    env.cloud.configure(|aws| aws.quotas.rules = services / 3);
    env.app("web", 1);
    (0..services).for_each(|number| env.apply(&service(&format!("web-{number}"), "web", "ClusterIP")));
    // Some are there at the start, and the others arrive while the controller works.
    (0..hosts / 2).for_each(|number| env.apply(&packed(number)));
    env.start_controller(Launch::default().flag("--aws-api-throttle=Elastic Load Balancing v2:.*=9999:9999"));
    (hosts / 2..hosts).for_each(|number| env.apply(&packed(number)));

    for number in 0..hosts {
        wait_reaches(&env, &address(&env, number), &url(number), "web");
        // The first read of its target group's health comes later, and must not count as a cost of the next host.
        env.wait_readiness(&format!("ingress/site-{number}"), "Serving", "");
    }
    env.settle();
    let balancers = env.names("LoadBalancers").len();
    assert!((3..=4).contains(&balancers), "{balancers} load balancers");

    // Its Service has three hosts so far.
    let number = hosts + services / 2;
    env.apply(&packed(number));
    wait_reaches(&env, &address(&env, number), &url(number), "web");
    let calls: Vec<String> = env.settle().into_iter().map(|call| call.operation).collect();
    println!("{balancers} load balancers, and for one more host {calls:?}");
    assert!(calls.len() <= 5, "{calls:?}");
}
