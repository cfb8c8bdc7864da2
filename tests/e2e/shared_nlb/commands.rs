//! What the commands and the webhook say of a group.

use super::*;

fn text(output: Output) -> String {
    format!("{}{}", output.stdout, output.stderr)
}

#[test]
fn plan_explain_doctor_and_the_webhook_know_the_neighbours() {
    let env = Env::start_with(Launch::default().webhooks());
    two_members(&env);
    env.settle();

    let calls = env.planned("--dns-delay=0s", Some(&member("c", "red", 5002, &[])));
    assert!(calls.iter().any(|call| call.ends_with("CreateListener")), "{calls:?}");
    assert!(!calls.iter().any(|call| call.ends_with("CreateLoadBalancer")), "{calls:?}");
    let clash = member("c", "red", 5001, &[]);
    let planned = text(env.plan(&[], Some(&clash)));
    assert!(planned.contains("Service default/b has port 5001"), "{planned}");

    let explained = text(env.cli(&["explain", "service/a", "--cluster-name", &env.cluster]));
    assert!(explained.contains("it shares Service group data with Service default/b"), "{explained}");
    assert!(explained.contains("TCP:5000") && !explained.contains("TCP:5001"), "{explained}");
    let diagnosed = text(env.cli(&["doctor", "--cluster-name", &env.cluster]));
    assert!(diagnosed.contains("Service default/a: it shares its NLB"), "{diagnosed}");

    let file = env.dir().join("clash.json");
    std::fs::write(&file, clash.to_string()).unwrap();
    let applied = text(env.kubectl(&["apply", "--dry-run=server", "-f", file.to_str().unwrap()]));
    assert!(applied.contains("Service default/b has port 5001"), "{applied}");
}

#[test]
fn lint_finds_a_clash_and_asks_for_the_listing_that_the_files_lack() {
    let env = Env::without_controller();
    let lint = |manifests: &[Value]| {
        let file = env.dir().join("group.yaml");
        std::fs::write(&file, manifests.iter().map(|one| format!("---\n{one}\n")).collect::<String>()).unwrap();
        text(env.cli(&["lint", file.to_str().unwrap()]))
    };
    let found =
        lint(&[member("a", "red", 5000, &[]), member("b", "red", 5000, &[]), member("guest/c", "red", 5001, &[])]);
    assert!(found.contains("Service default/a has port 5000"), "{found}");
    assert!(found.contains("needs-member") && !found.contains("not-admitted"), "{found}");

    let silent = json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "guest"}});
    let found = lint(&[silent, member("a", "red", 5000, &[]), member("guest/c", "red", 5001, &[])]);
    assert!(found.contains("not-admitted"), "{found}");
}
