//! Where a slow run may end for the sake of a newer edit.

use super::quotas::rule_quota;
use super::*;

fn slow_account(members: &[MemberSpec], refuse: Refuse) -> Account {
    Account { refuse, latency: Duration::from_secs(3), ..Account::with(&group_stack(members)) }
}

#[test]
fn a_neighbour_that_aws_refuses_does_not_keep_a_run_from_yielding() {
    let mut account = slow_account(&[("a", &[("/1", "x"), ("/2", "x")])], refusing_the_word_bad("ValidationError"));
    account.deploy(&group_stack(&[("a", &[("/1", "x")]), ("b", &[("/bad", "x")])]));
    assert_eq!(account.told(Code::AwsRefused), ["b"]);
    assert!(matches!(account.yield_points[..], [Write::DeleteRule { .. }]), "{:?}", account.yield_points);
}

#[test]
fn a_run_finishes_taking_back_a_change_that_does_not_fit() {
    let mut account = slow_account(&[("b", &[("/b", "x")])], rule_quota(3));
    account.deploy(&group_stack(&[("a", &[("/1", "x"), ("/2", "x"), ("/3", "x")]), ("b", &[("/b", "x")])]));
    assert_eq!((account.count("DeleteRule"), account.yield_points.len()), (2, 0));
}

#[test]
fn a_run_that_deletes_rules_to_make_room_goes_on_to_create_their_successors() {
    let mut account = slow_account(&[("a", &[("/1", "x"), ("/2", "x")])], rule_quota(2));
    account.deploy(&group_stack(&[("a", &[("/3", "x"), ("/4", "x")])]));
    assert_eq!((account.count("DeleteRule"), account.yield_points.len()), (2, 0));
}
