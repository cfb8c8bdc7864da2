//! What single changes cost, and in which order they happen.

use super::*;

#[test]
fn a_path_edit_is_one_write() {
    let mut account = Account::with(&group_stack(&[("a", &[("/a", "x")]), ("b", &[("/b", "x")])]));
    account.deploy(&group_stack(&[("a", &[("/new", "x")]), ("b", &[("/b", "x")])]));
    assert_eq!(account.writes(), ["ModifyRule"]);
}

#[test]
fn inherited_priorities_stay_until_a_rule_needs_room() {
    let (a, c): (MemberSpec, MemberSpec) = (("a", &[("/a", "x")]), ("c", &[("/c", "x")]));
    let mut account = Account::with(&group_stack(&[a, c]));
    account.rules().iter_mut().zip(1..).for_each(|(rule, priority)| rule.priority = priority);
    account.state.memory = Memory::default();
    account.deploy(&group_stack(&[a, c]));
    assert_eq!(account.writes(), [""; 0]);
    account.deploy(&group_stack(&[a, ("b", &[("/b", "x")]), c]));
    assert_eq!(account.writes(), ["CreateTargetGroup", "CreateBinding", "SetPriorities", "CreateRule"]);
}

#[test]
fn a_new_backend_is_attached_at_weight_zero_before_it_gets_traffic() {
    let mut account = Account::with(&group_stack(&[WEB]));
    let started = account.dry_run.now;
    account.deploy(&group_stack(&[("web", &[("/*", "green")])]));
    assert_eq!(
        account.writes(),
        ["CreateTargetGroup", "CreateBinding", "ModifyRule", "ModifyRule", "DeleteBinding", "DeleteTargetGroup"]
    );
    assert_eq!(backend(&account.history[2].1, "/").unwrap(), "shop/web-blue:80");
    assert_eq!(account.backend("/").unwrap(), "shop/web-green:80");
    assert!(account.dry_run.now >= started + account.plan_settings.handover_delay);
}

#[test]
fn where_weights_are_refused_a_temporary_rule_attaches_the_new_backend() {
    let mut account = Account::with(&group_stack(&[WEB]));
    account.refuse = Box::new(|write, _| match write {
        Write::ModifyRule { spec, .. } if spec.actions.weighted().len() > 1 => {
            Some(refusal(ErrorKind::Invalid, "Sticky"))
        }
        _ => None,
    });
    account.deploy(&group_stack(&[("web", &[("/*", "green")])]));
    assert_eq!(account.writes()[2..5], ["CreateRule", "ModifyRule", "DeleteRule"]);
    assert_eq!(backend(&account.history[2].1, "/").unwrap(), "shop/web-blue:80");
    assert_eq!(account.told(Code::AwsRefused), [""; 0]);
}

#[test]
fn a_replacement_serves_before_the_old_load_balancer_goes() {
    let mut account = Account::with(&group_stack(&[WEB]));
    account.deploy(&public(group_stack(&[WEB])));
    let creation = ["CreateTargetGroup", "CreateBinding", "CreateBalancer", "CreateListener", "CreateRule"];
    let mut first = account.writes()[..5].to_vec();
    first.sort_by_key(|write| creation.iter().position(|one| one == write));
    assert_eq!(first, creation);
    assert_eq!(account.writes()[5..], ["DeleteBalancer", "DeleteBinding", "DeleteTargetGroup"]);
    assert_eq!(account.backend("/").unwrap(), "shop/web-blue:80");
}

#[test]
fn deletion_protection_is_lifted_only_by_a_manifest_that_says_false() {
    let protected = with_attribute(group_stack(&[WEB]), Balancer::DELETION_PROTECTION, "true");
    let mut account = Account::with(&protected);
    for stack in [public(protected), public(group_stack(&[WEB])), group_stack(&[])] {
        account.deploy(&stack);
        assert_eq!((account.writes().len(), account.told(Code::DeletionProtected).len()), (0, 1));
    }
    account.context.unprotect = true;
    account.deploy(&group_stack(&[]));
    assert!(account.state.observed.is_empty());
}

#[test]
fn a_removed_attribute_is_reset() {
    let mut account = Account::with(&with_attribute(group_stack(&[WEB]), "idle_timeout.timeout_seconds", "120"));
    account.deploy(&group_stack(&[WEB]));
    let Write::SetAttributes { attributes, .. } = &account.history[0].0 else { panic!("{:?}", account.writes()) };
    assert_eq!(attributes["idle_timeout.timeout_seconds"], "60");
}

#[test]
fn sources_are_swapped_within_the_quota_and_kept_when_the_new_ones_cannot_fit() {
    let with_sources = |networks: std::ops::Range<u8>| {
        let mut stack = group_stack(&[WEB]);
        stack.security_group.as_mut().unwrap().inbound = sources(networks);
        stack
    };
    let admitted = |observed: &Observed| {
        observed.security_groups[0].inbound.iter().map(|rule| rule.permission.clone()).collect::<BTreeSet<_>>()
    };
    let mut account = Account::with(&with_sources(0..40));
    account.refuse = Box::new(|write, observed| match write {
        Write::Authorize { permissions, .. } if observed.security_groups[0].inbound.len() + permissions.len() > 60 => {
            Some(refusal(ErrorKind::Quota, "RulesPerSecurityGroupLimitExceeded"))
        }
        _ => None,
    });
    account.deploy(&with_sources(100..170));
    assert_eq!((admitted(&account.state.observed), account.told(Code::AwsRefused)), (sources(0..40), vec!["web"]));
    account.deploy(&with_sources(100..150));
    assert_eq!(admitted(&account.state.observed), sources(100..150));
    assert!(account.history.iter().all(|(_, observed)| !admitted(observed).is_empty()));
}

#[test]
fn drift_is_restored_and_additions_stay_until_the_next_edit() {
    let mut account = Account::with(&group_stack(&[("a", &[("/a", "x")])]));
    let foreign = &mut account.rules()[0];
    foreign.arn = "rule/foreign".into();
    foreign.spec.conditions = vec![Condition::Path(Patterns::plain(["/foreign"]))];
    account.tags.insert("rule/foreign".into(), Tags::new());
    account.deploy(&group_stack(&[("a", &[("/a", "x")])]));
    assert_eq!(account.writes(), ["CreateRule"]);
    assert_eq!((account.told(Code::DriftRepaired), account.told(Code::ForeignAddition)), (vec!["a"], vec!["a"]));
    account.deploy(&group_stack(&[("a", &[("/b", "x")])]));
    assert_eq!((account.backend("/foreign"), account.told(Code::ForeignRemoved)), (None, vec!["a"]));
}

#[test]
fn without_a_memory_a_held_member_still_keeps_its_rules() {
    let a: MemberSpec = ("a", &[("/a", "x")]);
    let mut account = Account::with(&group_stack(&[a, ("b", &[("/b", "x")])]));
    account.state.memory = Memory::default();
    let mut stack = group_stack(&[a, ("b", &[("/new", "x")])]);
    stack.hold(&member("a"));
    account.deploy(&stack);
    assert!(account.backend("/a").is_some() && account.backend("/new").is_some() && account.backend("/b").is_none());
}

#[test]
fn an_oidc_rule_is_rewritten_only_when_its_secret_changes() {
    let with_secret = |secret: &str| {
        let mut stack = group_stack(&[WEB]);
        stack.balancers[0].listeners[0].rules[0].spec.actions.auth = Some(oidc(secret));
        stack
    };
    let mut account = Account::with(&with_secret("first-secret"));
    account.state.memory = Memory::default();
    account.deploy(&with_secret("first-secret"));
    assert_eq!(account.writes(), [""; 0]);
    account.deploy(&with_secret("second-secret"));
    assert_eq!(account.writes(), ["ModifyRule"]);
    assert!(!serde_json::to_string(&account.state.memory).unwrap().contains("second-secret"));

    account.state.memory = Memory::default();
    account.context.has_new_secrets = true;
    account.deploy(&with_secret("rotated-during-the-swap"));
    assert_eq!(account.writes(), ["ModifyRule"]);
}

#[test]
fn no_port_opens_while_its_web_acl_is_refused() {
    let mut stack = group_stack(&[WEB]);
    stack.balancers[0].addons.web_acl = Some(Some("arn:acl".into()));
    let mut account = Account::new();
    account.refuse = Box::new(|write, _| {
        matches!(write, Write::SetWebAcl { .. }).then(|| refusal(ErrorKind::Denied, "AccessDenied"))
    });
    account.deploy(&stack);
    assert_eq!((account.state.observed.listeners().count(), account.told(Code::AwsRefused)), (0, vec!["web"]));
}

#[test]
fn a_listener_that_gives_up_tls_lets_go_of_its_certificates() {
    let mut account = Account::with(&secure(group_stack(&[WEB]), &[("web", "arn:certificate")]));
    account.listed_certificates = vec!["arn:certificate".into()];
    account.deploy(&group_stack(&[WEB]));
    assert_eq!(account.writes(), ["ModifyListener", "RemoveCertificate"]);
}

#[test]
fn a_route_cannot_take_the_target_group_of_a_held_one() {
    let mut account = Account::with(&group_stack(&[WEB]));
    let newcomer = ObjectRef { kind: Kind::HttpRoute, ..member("other") };
    let mut stack = owned_by_the_first(group_stack(&[WEB]));
    stack.members.push(newcomer.clone());
    let listener = &mut stack.balancers[0].listeners[0];
    listener.owners.push(newcomer.clone());
    listener.rules[0].owner = newcomer.clone();
    listener.rules[0].spec.conditions = vec![Condition::Path(Patterns::plain(["/other"]))];
    stack.target_groups[0].owner = newcomer;
    stack.target_groups[0].spec.health_check.interval_seconds += 1;
    stack.hold(&member("web"));
    account.deploy(&stack);
    assert_eq!(account.writes(), [""; 0]);
    assert_eq!(account.told(Code::Conflict), ["other"]);
}
