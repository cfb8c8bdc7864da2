//! Whose a resource is, and what counts as an edit.

use super::*;
use crate::model::CLUSTER_TAG;

const OTHER: MemberSpec = ("other", &[("/o", "x")]);

/// A rule and a source, as somebody on call would add them.
fn add_by_hand(account: &mut Account) {
    let conditions = vec![Condition::Path(Patterns::plain(["/blocked"]))];
    let spec = RuleSpec { conditions, transforms: Vec::new(), actions: Action::plain_text(403, None).into() };
    account.rules().insert(0, Rule { arn: "rule/by-hand".into(), priority: 1, spec });
    account.tags.insert("rule/by-hand".into(), Tags::new());
    let permission = from_network("198.51.100.0/24", 80);
    account.state.observed.security_groups[0].inbound.push(InboundRule { permission, description: String::new() });
}

#[test]
fn additions_outlast_a_hold_a_refusal_and_a_restart() {
    let stack = with_attribute(group_stack(&[OTHER, WEB]), "idle_timeout.timeout_seconds", "bad");
    let mut account = Account::new();
    account.refuse = refusing_the_word_bad("ValidationError");
    account.deploy(&stack);
    add_by_hand(&mut account);
    account.revision = Some(account.context.revision.clone());
    let mut held = stack.clone();
    held.hold(&member("other"));
    for stack in [&stack, &held, &stack] {
        account.restart();
        account.deploy(stack);
        assert_eq!(account.writes(), [""; 0]);
        assert!(account.told(Code::ForeignAddition).contains(&"web"));
    }
    account.revision = None;
    account.deploy(&group_stack(&[WEB]));
    assert_eq!((account.rules().len(), account.state.observed.security_groups[0].inbound.len()), (1, 1));
}

#[test]
fn what_the_stack_asked_for_goes_without_an_edit() {
    let mut stack = group_stack(&[WEB]);
    stack.balancers[0].tags.insert("from-a-flag".into(), "1".into());
    stack.security_group.as_mut().unwrap().inbound = sources([1, 2]);
    let mut account = Account::with(&stack);
    account.revision = Some(account.context.revision.clone());
    account.deploy(&group_stack(&[WEB]));
    assert_eq!((account.writes(), account.told(Code::DriftRepaired)), (vec!["Revoke".into(), "Untag".into()], vec![]));
}

#[test]
fn an_upgrade_is_no_edit() {
    let forms = [r#""applied":"9f86d081""#, r#""revision":"older:9f86d081""#];
    for form in forms {
        let mut account = Account::with(&group_stack(&[WEB]));
        add_by_hand(&mut account);
        account.state.memory = serde_json::from_str(&format!("{{{form}}}")).unwrap();
        for _ in 0..2 {
            account.deploy(&group_stack(&[WEB]));
            assert_eq!(account.writes(), [""; 0]);
        }
    }
}

#[test]
fn nor_does_it_reset_an_attribute_that_was_removed_before() {
    let stating = with_attribute(group_stack(&[WEB]), "idle_timeout.timeout_seconds", "120");
    let mut account = Account::with(&stating);
    account.state.memory.revision = None;
    for _ in 0..2 {
        account.deploy(&group_stack(&[WEB]));
        assert_eq!((account.writes().len(), account.told(Code::AttributeKept)), (0, vec!["web"]));
    }
    account.deploy(&stating);
    account.deploy(&group_stack(&[WEB]));
    assert_eq!(account.writes(), ["SetAttributes"]);
}

#[test]
fn what_the_first_release_stored_means_the_same() {
    let mut memory: Memory =
        serde_json::from_str(include_str!("../../../../../tests/fixtures/memory.v1.json")).unwrap();
    let balancer = "app/k8s-shared-9b489ed1de/a000000000000002";
    let rule = format!(
        "arn:aws:elasticloadbalancing:us-west-2:123456789012:listener-rule/{balancer}/a000000000000004/a000000000000005"
    );
    assert!(!memory.is_edited("m1:any"));
    assert!(memory.owners(&rule).unwrap().contains(&crate::plan::state::memory::member_key(&member("web"))));
    assert!(memory.attribute_keys(balancer).contains("idle_timeout.timeout_seconds"));
    let login = |secret| Actions { auth: Some(oidc(secret)), answer: Action::plain_text(200, None) };
    assert!(!memory.secret_changed(&rule, &login("made-up"), true));
    assert!(memory.secret_changed(&rule, &login("another"), false));
}

#[test]
fn a_rule_with_the_stacks_tags_is_its_own_whatever_is_remembered() {
    let mut account = Account::with(&group_stack(&[WEB]));
    let stored = account.state.memory.clone();
    account.deploy(&group_stack(&[OTHER, WEB]));
    account.state.memory = stored;
    account.deploy(&group_stack(&[WEB]));
    assert_eq!(
        (account.backend("/o").unwrap(), account.told(Code::ForeignAddition)),
        ("shop/web-blue:80".into(), vec![])
    );
}

#[test]
fn nothing_is_deleted_that_has_been_tagged_for_another_cluster() {
    type Pick = fn(&Observed) -> String;
    let balancer: Pick = |observed| observed.balancers[0].balancer.arn.clone();
    let cases: [(Pick, &[MemberSpec], &[&str]); 4] = [
        (balancer, &[], &[]),
        (balancer, &[WEB], &[]),
        (|observed| observed.target_groups[0].arn.clone(), &[], &["DeleteBalancer"]),
        (|observed| observed.security_groups[0].id.clone(), &[], &["DeleteBalancer"]),
    ];
    for (pick, members, writes) in cases {
        let mut account = Account::with(&group_stack(&[OTHER, WEB]));
        let id = pick(&account.state.observed);
        account.tags.insert(id, [(CLUSTER_TAG.into(), "successor".into())].into());
        account.deploy(&group_stack(members));
        assert_eq!(account.writes(), writes);
        assert_eq!(account.doubt, Staleness::Ownership);
    }
}

#[test]
fn a_move_is_given_way_only_for_what_that_frees() {
    let stack = group_stack(&[OTHER, WEB]);
    let state = Account::with(&stack).state;
    let frees = |need: Need, is_last| state.frees(&need, &stack.ownership, &member("web"), is_last);
    let [theirs, own] = &state.observed.target_groups[..] else { panic!() };
    assert!(frees(Need::BalancerName("K8S-shop-internal".into()), true));
    assert!(!frees(Need::BalancerName("k8s-shop-internal".into()), false));
    assert!(!frees(Need::BalancerName("a-strangers".into()), true));
    assert!(!frees(Need::Address("eipalloc-1".into()), true));
    assert!(
        frees(Need::TargetGroup(own.arn.clone()), false) && frees(Need::TargetGroupName(own.spec.name.clone()), false)
    );
    assert!(
        !frees(Need::TargetGroup(theirs.arn.clone()), false)
            && !frees(Need::TargetGroupName(theirs.spec.name.clone()), false)
    );
    assert!(!frees(Need::TargetGroup("arn:a-strangers".into()), true));
}

#[test]
fn the_planner_is_not_shown_what_the_stack_does_not_own() {
    let mut account = Account::with(&group_stack(&[WEB]));
    let observed = &mut account.state.observed;
    let theirs = StackId::of_group("shop").tracking_tags("another", "theirs");
    observed.tags.values_mut().for_each(|tags| *tags = theirs.clone().into());
    observed.security_groups[0].tags = theirs;
    observed.bindings.clear();
    account.deploy(&group_stack(&[]));
    assert_eq!(account.writes(), [""; 0]);
}
