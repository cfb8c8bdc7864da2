//! One member's stalled change, and the others.

use super::*;

const STALLED: MemberSpec = ("web", &[("/*", "dead")]);

fn account_with(stack: &Stack) -> Account {
    let mut account = Account::with(stack);
    account.health.insert("dead", Vec::new());
    account
}

fn default_owner(account: &Account) -> Vec<String> {
    let listener = &account.state.observed.balancers[0].listeners[0].listener;
    account.state.memory.default_owner(&listener.arn).into_iter().flatten().cloned().collect()
}

#[test]
fn a_neighbours_removed_path_goes() {
    let mut account = account_with(&group_stack(&[("admin", &[("/admin", "x"), ("/old", "x")]), WEB]));
    account.deploy_for(&group_stack(&[("admin", &[("/admin", "x")]), STALLED]), 10);
    assert_eq!(account.backend("/old").unwrap(), "shop/web-blue:80");
}

#[test]
fn a_source_condition_is_enforced_at_once() {
    let admin: MemberSpec = ("admin", &[("/admin", "x")]);
    let mut account = account_with(&group_stack(&[admin, WEB]));
    account.health.insert("dead", vec![TargetState::Initial]);
    let mut stack = group_stack(&[admin, STALLED]);
    stack.balancers[0].listeners[0].rules[0].spec.conditions.push(Condition::SourceIp(vec!["10.1.0.0/16".into()]));
    account.deploy_for(&stack, 1);
    assert_eq!(account.backend("/admin").unwrap(), "shop/web-blue:80");
}

#[test]
fn neighbours_change_backends_below_a_new_path_and_swap_places() {
    let newcomer: MemberSpec = ("new", &[("/new", "dead")]);
    let mut account = account_with(&group_stack(&[("a", &[("/a*", "x")]), ("b", &[("/a", "x")]), WEB]));
    account.deploy_for(&group_stack(&[newcomer, ("b", &[("/a", "x")]), ("a", &[("/a*", "x")]), GREEN_WEB]), 60);
    assert_eq!(account.backend("/a").unwrap(), "shop/b-x:80");
    assert_eq!(account.backend("/new").unwrap(), "shop/web-green:80");
}

#[test]
fn the_default_backend_of_a_member_that_has_left_goes() {
    let newcomer: MemberSpec = ("new", &[("/new", "dead")]);
    let heir = with_default_backend(group_stack(&[newcomer]));
    for (stack, seconds) in [(group_stack(&[newcomer]), 10), (heir, 400)] {
        let mut account = account_with(&with_default_backend(group_stack(&[("leaving", &[("/*", "x")])])));
        assert_eq!(default_owner(&account), ["Ingress/shop/leaving"]);
        account.deploy_for(&stack, seconds);
        assert_ne!(default_owner(&account), ["Ingress/shop/leaving"]);
    }
}
