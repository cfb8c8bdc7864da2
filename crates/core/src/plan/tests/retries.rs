//! A change that AWS has refused halfway is not half made again.

use super::*;

/// AWS has room for the targets of `one` or of `two`, but not of both.
fn refusing_both_backends() -> Refuse {
    Box::new(|write, observed| {
        let actions = match write {
            Write::CreateRule { spec, .. } | Write::ModifyRule { spec, .. } => &spec.actions,
            Write::CreateListener { spec, .. } | Write::ModifyListener { spec, .. } => &spec.default_actions,
            _ => return None,
        };
        let live = observed.balancers.iter().flat_map(|live| live.actions());
        let groups: Vec<&String> = live.chain([actions]).flat_map(Actions::target_groups).collect();
        let has_both = ["-one-", "-two-"].iter().all(|name| groups.iter().any(|arn| arn.contains(name)));
        has_both.then(|| refusal(ErrorKind::Quota, "TooManyTargets"))
    })
}

/// The target groups that requests can reach.
fn serving(observed: &Observed) -> BTreeSet<String> {
    let routes = observed.listeners().flat_map(|live| live.routes());
    routes.flat_map(|(_, route)| route.actions.serving_target_groups().cloned()).collect()
}

#[track_caller]
fn assert_retries_move_no_traffic(before: &Stack, after: &Stack, refuse: Refuse) {
    let mut account = Account::with(before);
    account.refuse = refuse;
    account.deploy(after);
    let settled = serving(&account.state.observed);
    for retry in 0..4 {
        account.dry_run.now += Duration::from_secs(600);
        account.deploy(after);
        assert_eq!(account.told(Code::AwsRefused).first(), Some(&"web"));
        assert!(
            account.history.iter().all(|(_, observed)| serving(observed) == settled),
            "{retry}: {:?}",
            account.writes()
        );
    }
    account.refuse = Box::new(|_, _| None);
    account.deploy(after);
    assert_eq!(account.told(Code::AwsRefused), [""; 0]);
    assert_ne!(serving(&account.state.observed), settled);
}

/// Each rule gets a listener of its own.
fn on_separate_ports(mut stack: Stack) -> Stack {
    let listener = stack.balancers[0].listeners.remove(0);
    for (port, rule) in (80..).zip(&listener.rules) {
        let spec = ListenerSpec { port, ..listener.spec.clone() };
        stack.balancers[0].listeners.push(model::Listener { spec, rules: vec![rule.clone()], ..listener.clone() });
    }
    stack
}

#[test]
fn for_the_quota_of_targets() {
    let before = group_stack(&[("web", &[("/a", "blue"), ("/b", "blue")])]);
    let after = group_stack(&[("web", &[("/a", "one"), ("/b", "two")])]);
    assert_retries_move_no_traffic(&before, &after, refusing_both_backends());
    assert_retries_move_no_traffic(&on_separate_ports(before), &on_separate_ports(after), refusing_both_backends());
}

#[test]
fn for_the_quota_of_targets_where_the_routes_are_new() {
    let before = group_stack(&[("web", &[("/old", "blue")])]);
    let after = group_stack(&[("web", &[("/old", "blue"), ("/a", "one"), ("/b", "two")])]);
    assert_retries_move_no_traffic(&before, &after, refusing_both_backends());
}

#[test]
fn for_the_quota_of_targets_on_an_nlb() {
    let after = nlb(&[(80, "one"), (81, "two")]);
    assert_retries_move_no_traffic(&nlb(&[(80, "blue"), (81, "blue")]), &after, refusing_both_backends());
}

#[test]
fn for_default_actions() {
    let before = group_stack(&[("web", &[("/a", "blue")])]);
    let after = with_default_backend(group_stack(&[("web", &[("/*", "two"), ("/a", "blue"), ("/b", "one")])]));
    let is_denied = |write: &Write| matches!(write, Write::ModifyListener { .. });
    let refuse: Refuse = Box::new(move |write, _| is_denied(write).then(|| refusal(ErrorKind::Denied, "AccessDenied")));
    assert_retries_move_no_traffic(&before, &after, refuse);
}

#[test]
fn default_actions_that_aws_takes_only_in_a_rule_wait_for_another_manifest() {
    let mut account = Account::with(&group_stack(&[("web", &[("/a", "blue")])]));
    let after = with_default_backend(group_stack(&[("web", &[("/*", "bad"), ("/a", "blue"), ("/b", "one")])]));
    account.refuse = Box::new(|write, _| {
        let is_bad = matches!(write, Write::ModifyListener { .. }) && format!("{write:?}").contains("-bad-");
        is_bad.then(|| refusal(ErrorKind::Invalid, "ValidationError"))
    });
    for _ in 0..3 {
        account.dry_run.now += Duration::from_secs(600);
        account.deploy(&after);
    }
    assert_eq!((account.writes().len(), account.told(Code::AwsRefused)), (0, vec!["web"]));
}
