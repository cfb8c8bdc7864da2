//! The stack's rules stay on their side of somebody else's rule that matches the same requests.

use proptest::prelude::*;

use super::*;

/// The load balancer lends the priority between its first two rules, where a borrower has a rule for every path.
fn lending(stack: &Stack) -> Account {
    let mut account = Account::with(stack);
    account.rules().iter_mut().zip([1, 3, 4, 5, 6]).for_each(|(rule, priority)| rule.priority = priority);
    let loan = Tags::from([(format!("{}other", model::LOAN_TAG), "2-2".to_owned())]);
    let observed = &mut account.state.observed;
    let arn = observed.balancers[0].balancer.arn.clone();
    let mut tags = (*observed.tags[&arn]).clone();
    tags.extend(loan);
    observed.tags.insert(arn, tags.into());
    let spec = RuleSpec {
        conditions: vec![Condition::Path(Patterns::plain(["/*"]))],
        transforms: Vec::new(),
        actions: Action::plain_text(418, None).into(),
    };
    account.rules().insert(1, Rule { arn: "arn/rule/theirs".into(), priority: 2, spec });
    account
}

fn is_ours(observed: &Observed, path: &str) -> bool {
    let rules = observed.balancers[0].listeners[0].all_rules();
    let answering = rules.iter().find(|rule| matches(&rule.spec.conditions, &Request::get("example.com", path)));
    answering.unwrap().arn != "arn/rule/theirs"
}

#[track_caller]
fn assert_sides_are_kept(account: &Account) {
    for (write, observed) in &account.history {
        assert_eq!(["/a", "/b", "/c"].map(|path| is_ours(observed, path)), [true, false, false], "after {write:?}");
    }
}

const A: MemberSpec = ("a", &[("/a", "x")]);
const B: MemberSpec = ("b", &[("/b", "x")]);
const C: MemberSpec = ("c", &[("/c", "x")]);
const NEW: MemberSpec = ("new", &[("/new", "x")]);

fn packed(mut stack: Stack) -> Stack {
    stack.packing = stack.members.iter().cloned().collect();
    stack.target_groups.iter_mut().for_each(|group| group.share_key = Some(group.resource.clone()));
    stack
}

#[test]
fn when_they_make_room_or_swap_places() {
    let forms: [fn(Stack) -> Stack; 2] = [|stack| stack, packed];
    for form in forms {
        for members in [&[A, B, NEW, C][..], &[A, C, B], &[A, C, NEW, B]] {
            let mut account = lending(&form(group_stack(&[A, B, C])));
            account.deploy(&form(group_stack(members)));
            assert_sides_are_kept(&account);
            assert_eq!((account.rules().len(), account.told(Code::Conflict)), (members.len(), vec![]));
        }
    }
}

#[test]
fn when_one_is_replaced() {
    let mut account = lending(&group_stack(&[A, B, C]));
    account.deploy(&group_stack(&[A, ("b", &[("/b*", "x"), ("/more", "x")]), C]));
    assert_sides_are_kept(&account);
    assert_eq!(account.rules().len(), 4);
}

#[test]
fn a_change_that_needs_one_to_cross_holds_its_members_alone() {
    let mut account = lending(&group_stack(&[A, B, C]));
    account.deploy(&group_stack(&[B, A, C, NEW]));
    assert_sides_are_kept(&account);
    assert!(account.told(Code::Conflict).contains(&"b") && !account.told(Code::Conflict).contains(&"c"));
    assert!(account.backend("/new").is_some());
}

proptest! {
    #[test]
    fn in_any_order(members in Just(vec![A, B, C, NEW, ("last", &[("/last", "x")][..])]).prop_shuffle()) {
        let mut account = lending(&group_stack(&[A, B, C]));
        account.deploy(&group_stack(&members));
        assert_sides_are_kept(&account);
    }
}
