//! What the commands say about a borrowed load balancer, and what an edit of it costs.

use super::*;
use crate::command_diagnosis::assert_says;

#[test]
fn an_edit_costs_at_most_three_calls() {
    let env = cluster_with(Launch::default());
    let edge = alb(&env, "1000-1999");
    env.apply(&borrower("api", "/api", "api", &[]));
    env.apply(&borrower("web", "/web", "web", &[]));
    env.wait_served(&url(&edge, "/web"), "web");
    env.settle();
    for path in ["/one", "/two", "/three"] {
        env.apply(&borrower("web", path, "web", &[]));
        env.wait_served(&url(&edge, path), "web");
        let calls: Vec<String> = env.settle().into_iter().map(|call| call.operation).collect();
        assert!(calls.len() <= 3, "{calls:?}");
    }
}

#[test]
fn the_commands_understand_it() {
    let env = cluster_with(Launch::default());
    let mut edge = unlent_alb(&env, EVERYBODY);
    let run = |arguments: &[&str]| env.cli(&[arguments, &["--cluster-name", CLUSTER]].concat());
    let manifest = borrower("web", "/web", "web", &[]);
    let file = env.dir().join("web.json");
    std::fs::write(&file, format!("{manifest}\n---\n{}", service("web", "web", "ClusterIP"))).unwrap();
    assert_says(&run(&["lint", file.to_str().unwrap()]), 0, &["0 errors"]);
    assert_says(&env.plan(&[], Some(&manifest)), 1, &["has no tag aws-lbc/cluster/", "aws elbv2 add-tags"]);

    edge.lend(CLUSTER, "1000-1999");
    let planned = env.planned("--sync-period=10m", Some(&manifest));
    env.settle();
    env.apply(&manifest);
    env.wait_served(&url(&edge, "/web"), "web");
    let made = env.settle();
    for action in &planned {
        assert!(writes(&made).iter().any(|write| action.ends_with(write)), "{action} is not among {:?}", writes(&made));
    }
    assert!(planned.iter().any(|action| action.ends_with("CreateRule")), "{planned:?}");
    assert_says(&env.plan(&[], None), 0, &["No changes."]);

    let lent = ["borrowed, with the priorities 1000-1999", "2 rules of others", "nothing is wrong"];
    assert_says(&run(&["explain", "ingress/web"]), 0, &lent);
    assert_says(&run(&["explain", "ingress/web", "--url", "http://example.com/first"]), 0, &["somebody else's"]);
    assert!(run(&["doctor"]).stdout.contains("uses aws-lbc/existing-load-balancer"));
    edge.set_consent(CLUSTER, None);
    assert_says(&run(&["explain", "ingress/web"]), 1, &["without its owner's consent", "aws elbv2 add-tags"]);
    assert_says(&run(&["doctor"]), 1, &["has no tag aws-lbc/cluster/"]);
}
