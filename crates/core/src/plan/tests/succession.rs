//! What serves stays until its successor serves.

use TargetState::{Healthy, Initial, Unhealthy};

use super::*;
use crate::api::{IpBlock, NetworkingIngressRule, NetworkingPeer, SecurityGroupPeer, TargetGroupBindingNetworking};
use crate::model::SharedSetting;

const BLUE: &str = "shop/web-blue:80";
const GREEN: &str = "shop/web-green:80";
const AN_HOUR: u64 = 3600;

/// The first rule's Service does not exist.
fn misspelt(mut stack: Stack) -> Stack {
    stack.target_groups.remove(0);
    stack.balancers[0].listeners[0].rules[0].spec.actions = model::missing_backend::no_service().into();
    stack
}

fn weighted(stable: i32, canary: i32) -> Stack {
    let mut stack = group_stack(&[("web", &[("/*", "stable"), ("/*", "canary")])]);
    let share = |(group, weight): (&model::TargetGroup, i32)| Weighted {
        group: TargetGroupRef::Own(group.resource.clone()),
        weight: Some(weight),
    };
    let groups = stack.target_groups.iter().zip([stable, canary]).map(share).collect();
    let rules = &mut stack.balancers[0].listeners[0].rules;
    rules.pop();
    rules[0].spec.actions = Action::Forward(Forward { groups, stickiness: None }).into();
    stack
}

fn ports(observed: &Observed) -> Vec<u16> {
    observed.listeners().map(|live| live.listener.spec.port).collect()
}

/// Lets the nodes admit these security groups or networks.
fn admitting(mut stack: Stack, peers: &[&str]) -> Stack {
    let rule = |peer: &&str| {
        let from = match peer.contains('/') {
            true => NetworkingPeer { ip_block: Some(IpBlock { cidr: (*peer).into() }), security_group: None },
            false => {
                NetworkingPeer { ip_block: None, security_group: Some(SecurityGroupPeer { group_id: (*peer).into() }) }
            }
        };
        NetworkingIngressRule { from: vec![from], ports: Vec::new() }
    };
    let Targets::Binding(binding) = &mut stack.target_groups[0].targets else { unreachable!() };
    binding.spec.networking =
        (!peers.is_empty()).then(|| TargetGroupBindingNetworking { ingress: peers.iter().map(rule).collect() });
    stack
}

fn behind(group: &str) -> Stack {
    let mut stack = admitting(group_stack(&[WEB]), &[group]);
    stack.balancers[0].security_groups = vec![SecurityGroupRef::Id(group.into())];
    stack.security_group = None;
    stack
}

fn nodes_admit(observed: &Observed, peer: &str) -> bool {
    format!("{:?}", observed.bindings[0].spec.networking).contains(peer)
}

#[test]
fn healthy_targets_are_not_given_up_for_none_or_for_unhealthy_ones() {
    for states in [vec![], vec![Unhealthy], vec![Initial]] {
        let mut account = Account::with(&group_stack(&[WEB]));
        account.health.insert("green", states);
        account.deploy_for(&group_stack(&[GREEN_WEB]), AN_HOUR);
        assert_eq!((account.backend("/").unwrap(), account.told(Code::HandoverStalled)), (BLUE.into(), vec!["web"]));
        account.health.insert("green", vec![Healthy, Unhealthy]);
        account.deploy(&group_stack(&[GREEN_WEB]));
        assert_eq!(account.backend("/").unwrap(), GREEN);
    }
}

#[test]
fn nor_for_a_group_that_another_path_has_already_or_by_a_narrower_path() {
    let mut account = Account::new();
    account.health.insert("dead", vec![]);
    account.deploy(&group_stack(&[("web", &[("/old", "dead"), ("/*", "blue")])]));
    assert_eq!(account.backend("/old").unwrap(), "shop/web-dead:80");
    for routes in [&[("/old", "dead"), ("/*", "dead")][..], &[("/old", "dead"), ("/api", "dead"), ("/*", "blue")]] {
        account.deploy_for(&group_stack(&[("web", routes)]), AN_HOUR);
        assert_eq!(account.backend("/api").unwrap(), BLUE);
    }
}

#[test]
fn a_wider_path_takes_nothing_from_the_one_above_it_and_does_not_wait() {
    let mut account = Account::with(&group_stack(&[("web", &[("/api", "blue")])]));
    account.health.insert("green", vec![]);
    account.deploy(&group_stack(&[("web", &[("/api", "blue"), ("/*", "green")])]));
    assert_eq!(account.backend("/").unwrap(), GREEN);
}

#[test]
fn a_path_that_passes_to_another_member_keeps_its_targets_until_the_new_ones_are_healthy() {
    let heir: MemberSpec = ("heir", &[("/*", "green")]);
    let mut account = Account::with(&group_stack(&[WEB]));
    account.health.insert("green", vec![Initial]);
    account.deploy_for(&group_stack(&[WEB, heir]), 10);
    account.deploy_for(&group_stack(&[heir]), 10);
    assert_eq!(account.backend("/").unwrap(), BLUE);
    account.health.clear();
    account.deploy(&group_stack(&[heir]));
    assert_eq!(account.backend("/").unwrap(), "shop/heir-green:80");
}

#[test]
fn a_misspelt_backend_does_not_replace_one_that_serves() {
    let mut account = Account::with(&group_stack(&[WEB]));
    let stack = misspelt(group_stack(&[WEB]));
    account.deploy_for(&stack, AN_HOUR);
    assert_eq!((account.writes().len(), account.told(Code::HandoverStalled)), (0, vec!["web"]));
    account.health.insert("blue", vec![]);
    account.deploy(&stack);
    assert_eq!(account.writes()[0], "ModifyRule");
}

#[test]
fn nor_by_a_narrower_path_a_redirect_or_another_address() {
    let narrower = misspelt(group_stack(&[("web", &[("/api", "typo"), ("/*", "blue")])]));
    let typo = || misspelt(group_stack(&[WEB]));
    for stack in [narrower, with_redirect(typo(), "arn:good"), public(typo())] {
        let mut account = Account::with(&group_stack(&[WEB]));
        let address = account.context.published.clone();
        account.deploy_for(&stack, 2 * AN_HOUR);
        assert_eq!((account.backend("/api").unwrap(), &account.context.published), (BLUE.into(), &address));
        assert_eq!(account.told(Code::HandoverStalled), ["web"]);
    }
}

#[test]
fn a_maintenance_page_goes_up_at_once() {
    let mut account = Account::with(&group_stack(&[WEB]));
    let mut stack = misspelt(group_stack(&[WEB]));
    stack.balancers[0].listeners[0].rules[0].spec.actions = Action::plain_text(503, Some("back soon")).into();
    account.deploy_for(&stack, 1);
    assert_eq!(account.writes(), ["ModifyRule"]);
}

#[test]
fn weight_moves_only_to_a_group_with_a_healthy_target() {
    let mut account = Account::with(&weighted(95, 5));
    account.health.extend([("canary", vec![]), ("stable", vec![Healthy, Initial])]);
    account.deploy_for(&weighted(5, 95), 600);
    assert_eq!((account.writes().len(), account.told(Code::HandoverStalled)), (0, vec!["web"]));
    account.deploy_for(&weighted(100, 0), 1);
    assert_eq!(account.backend("/").unwrap(), "shop/web-stable:80");
}

#[test]
fn a_timeout_does_not_count_the_time_that_aws_takes() {
    let mut account = Account::with(&group_stack(&[WEB]));
    account.plan_settings.handover_timeout = Some(Duration::from_secs(60));
    account.health.insert("green", vec![Initial]);
    account.deploy_for(&group_stack(&[GREEN_WEB]), 500);
    account.health.insert("green", vec![Unhealthy]);
    account.deploy_for(&group_stack(&[GREEN_WEB]), 50);
    assert_eq!(account.backend("/").unwrap(), BLUE);
    account.deploy(&group_stack(&[GREEN_WEB]));
    assert_eq!((account.backend("/").unwrap(), account.told(Code::HandoverTimedOut)), (GREEN.into(), vec!["web"]));
}

#[test]
fn targets_that_all_fail_their_checks_serve_until_the_new_ones_have_a_verdict() {
    let mut account = Account::with(&group_stack(&[WEB]));
    account.health.insert("blue", vec![Unhealthy]);
    for states in [vec![], vec![Initial]] {
        account.health.insert("green", states);
        account.deploy_for(&group_stack(&[GREEN_WEB]), AN_HOUR);
        assert_eq!(account.backend("/").unwrap(), BLUE);
    }
    account.health.insert("green", vec![Unhealthy]);
    account.deploy(&group_stack(&[GREEN_WEB]));
    assert_eq!(account.backend("/").unwrap(), GREEN);
}

#[test]
fn a_stalled_change_does_not_stop_the_member_below_it() {
    let mut account = Account::with(&group_stack(&[("a", &[("/a", "blue")]), ("b", &[("/*", "x"), ("/a*", "x")])]));
    account.health.insert("green", vec![]);
    account.deploy_for(&group_stack(&[("a", &[("/a", "green")]), ("b", &[("/*", "y")])]), AN_HOUR);
    assert_eq!(
        (account.backend("/a").unwrap(), account.backend("/").unwrap()),
        ("shop/a-blue:80".into(), "shop/b-y:80".into())
    );
    assert_eq!(account.rules().len(), 2);
}

#[test]
fn a_port_redirects_only_when_the_other_one_serves() {
    let mut account = Account::with(&group_stack(&[WEB]));
    account.deploy(&with_redirect(group_stack(&[WEB]), "arn:good"));
    assert_eq!(
        account.writes(),
        ["CreateListener", "AddCertificate", "Authorize", "CreateRule", "ModifyListener", "DeleteRule"]
    );
}

#[test]
fn a_refused_certificate_leaves_the_old_state_whole() {
    let mut account = Account::with(&group_stack(&[WEB]));
    account.refuse = refusing_the_word_bad("CertificateNotFound");
    let mut stack = with_attribute(with_redirect(group_stack(&[WEB]), "arn:bad"), "idle_timeout.timeout_seconds", "5");
    stack.security_group.as_mut().unwrap().inbound = sources([2]);
    stack.target_groups[0].spec.health_check.path = Some("/other".into());
    account.deploy(&stack);
    assert_eq!((account.writes().len(), account.told(Code::AwsRefused)), (0, vec!["web"]));
}

#[test]
fn a_redirect_to_a_port_without_a_listener_does_not_replace_a_route() {
    let mut account = Account::with(&group_stack(&[WEB]));
    let mut stack = group_stack(&[WEB]);
    stack.balancers[0].listeners[0].rules[0].spec.actions = redirect_to(443);
    account.deploy_for(&stack, AN_HOUR);
    assert_eq!((account.writes().len(), account.told(Code::HandoverStalled)), (0, vec!["web"]));
}

#[test]
fn an_old_port_serves_until_the_targets_of_the_new_one_are_healthy() {
    for stack in [with_redirect(group_stack(&[GREEN_WEB]), "arn:good"), on_port(group_stack(&[GREEN_WEB]), 443)] {
        let mut account = Account::with(&group_stack(&[WEB]));
        account.health.insert("green", vec![Unhealthy]);
        account.deploy_for(&stack, AN_HOUR);
        account.restart();
        account.deploy_for(&stack, AN_HOUR);
        assert_eq!((account.backend("/").unwrap(), ports(&account.state.observed)), (BLUE.into(), vec![80, 443]));
        account.health.clear();
        account.deploy(&stack);
        assert_eq!(account.backend("/"), None);
    }
}

#[test]
fn an_nlb_closes_a_port_when_the_one_that_replaces_it_serves_and_waits_for_no_other() {
    let mut account = Account::new();
    account.health.extend([("dead", vec![]), ("green", vec![Unhealthy])]);
    account.deploy(&nlb(&[(80, "blue"), (90, "dead")]));
    account.deploy_for(&nlb(&[(81, "green"), (90, "dead")]), AN_HOUR);
    assert_eq!(ports(&account.state.observed), [80, 90, 81]);
    account.health.remove("green");
    account.deploy(&nlb(&[(81, "green"), (90, "dead")]));
    assert_eq!(ports(&account.state.observed), [90, 81]);
}

#[test]
fn half_a_change_is_taken_back_when_aws_refuses_the_rest() {
    let mut account = Account::with(&group_stack(&[("web", &[("/a", "x"), ("/b", "y")]), ("other", &[("/o", "x")])]));
    let before = account.rules().clone();
    account.refuse = refusing_the_word_bad("ValidationError");
    account.deploy(&group_stack(&[("web", &[("/a", "y"), ("/new", "x"), ("/bad", "x")]), ("other", &[("/o", "x")])]));
    assert_eq!(account.writes(), ["ModifyRule", "CreateRule", "ModifyRule", "DeleteRule"]);
    assert_eq!(*account.rules(), before);
}

#[test]
fn a_retry_begins_with_what_was_refused_and_applies_nothing_else() {
    for kind in [ErrorKind::Invalid, ErrorKind::Denied, ErrorKind::NotFound, ErrorKind::InUse] {
        let mut account = Account::with(&group_stack(&[("web", &[("/a", "x"), ("/b", "y")])]));
        let mut stack = group_stack(&[("web", &[("/a", "y"), ("/b", "y"), ("/new", "x"), ("/theirs", "x")])]);
        stack.balancers[0].listeners[0].rules[3].spec.actions =
            Action::forward_to(TargetGroupRef::Arn("bad".into())).into();
        let refuses = |write: &Write| matches!(write, Write::CreateRule { spec, .. } if spec.actions.target_groups().any(|arn| arn == "bad"));
        account.refuse = Box::new(move |write, _| refuses(write).then(|| refusal(kind, "Refused")));
        account.deploy(&stack);
        for seconds in [60, AN_HOUR] {
            account.dry_run.now += Duration::from_secs(seconds);
            account.deploy(&stack);
            assert_eq!((account.writes(), account.told(Code::AwsRefused)), (vec![], vec!["web"]), "{kind:?}");
            account.restart();
        }
        account.refuse = Box::new(|_, _| None);
        account.dry_run.now += Duration::from_secs(AN_HOUR);
        account.deploy(&stack);
        assert_eq!((account.backend("/a").unwrap(), account.rules().len()), ("shop/web-y:80".into(), 4));
    }
}

#[test]
fn invalid_conditions_are_not_offered_again_once_the_actions_are_cleared() {
    let mut account = Account::with(&group_stack(&[("web", &[("/a", "x")])]));
    account.refuse = refusing_the_word_bad("ValidationError");
    let stack = group_stack(&[("web", &[("/a", "x"), ("/new", "x"), ("/bad", "x")])]);
    for _ in 0..3 {
        account.dry_run.now += Duration::from_secs(AN_HOUR);
        account.deploy(&stack);
        assert_eq!(account.rules().len(), 1);
    }
    assert_eq!((account.writes(), account.told(Code::AwsRefused)), (vec![], vec!["web"]));
}

fn retry_thrice(account: &mut Account, stack: &Stack) {
    for _ in 0..3 {
        account.dry_run.now += Duration::from_secs(AN_HOUR);
        account.deploy(stack);
    }
}

#[test]
fn a_route_that_was_refused_for_its_tags_follows_as_soon_as_those_are_mended() {
    let mut account = Account::with(&group_stack(&[("web", &[("/a", "x")])]));
    account.refuse = refusing_the_word_bad("ValidationError");
    let corrected = group_stack(&[("web", &[("/a", "x"), ("/b", "x"), ("/c", "x")])]);
    let mut stack = corrected.clone();
    stack.balancers[0].listeners[0].rules[2].tags.insert("team".into(), "bad".into());
    retry_thrice(&mut account, &stack);
    account.deploy(&corrected);
    assert_eq!(account.rules().len(), 3);
}

#[test]
fn a_route_that_one_listener_refuses_is_retried_there_and_not_held_against_another() {
    let on_two_ports = |routes| {
        let mut stack = group_stack(&[("web", routes)]);
        let mut second = stack.balancers[0].listeners[0].clone();
        second.spec.port = 8080;
        stack.balancers[0].listeners.push(second);
        stack
    };
    let mut account = Account::with(&on_two_ports(&[("/a", "x")]));
    let refusing = account.state.observed.balancers[0].listener(8080).unwrap().listener.arn.clone();
    account.refuse = Box::new(move |write, _| {
        let Write::CreateRule { listener, spec, .. } = write else { return None };
        let is_refused = *listener == refusing && spec.actions.target_groups().any(|arn| arn.contains("-grpc-"));
        is_refused.then(|| refusal(ErrorKind::Invalid, "InvalidLoadBalancerAction"))
    });
    let mut stack = on_two_ports(&[("/a", "x"), ("/b", "x"), ("/c", "grpc")]);
    retry_thrice(&mut account, &stack);
    assert_eq!(account.writes(), [""; 0]);
    stack.balancers[0].listeners.pop();
    account.deploy(&stack);
    assert_eq!(account.rules().len(), 3);
}

#[test]
fn refused_default_actions_are_offered_again_although_a_rule_may_have_them() {
    let mut account = Account::with(&group_stack(&[("web", &[("/a", "x")])]));
    account.refuse = Box::new(|write, _| {
        matches!(write, Write::ModifyListener { .. }).then(|| refusal(ErrorKind::Invalid, "ValidationError"))
    });
    let stack = with_default_backend(group_stack(&[("web", &[("/*", "x"), ("/a", "x"), ("/b", "x")])]));
    retry_thrice(&mut account, &stack);
    account.refuse = Box::new(|_, _| None);
    retry_thrice(&mut account, &stack);
    assert_eq!((account.rules().len(), account.told(Code::AwsRefused)), (2, vec![]));
}

#[test]
fn a_member_that_leaves_does_not_stay_as_a_redirect_above_a_held_one() {
    let mut account = Account::with(&group_stack(&[("leaving", &[("/admin", "x")]), ("api", &[("/api", "x")]), WEB]));
    let mut stack = with_redirect(group_stack(&[("api", &[("/api", "x")]), WEB]), "arn:good");
    stack.balancers[0].listeners[1].certificates[0].owner = member("api");
    stack.hold(&member("web"));
    account.deploy_for(&stack, 60);
    assert!(!account.state.memory.routes_for(&member("leaving"), &account.state.observed));
}

#[test]
fn a_new_route_with_a_login_does_not_borrow_the_backend_of_a_narrower_one_that_stays() {
    let mut account = Account::with(&group_stack(&[("web", &[("/api", "blue")])]));
    account.health.insert("green", vec![]);
    let by_rule = group_stack(&[("web", &[("/api", "blue"), ("/*", "green")])]);
    let by_default = with_default_backend(group_stack(&[("web", &[("/*", "green"), ("/api", "blue")])]));
    for mut stack in [by_default, by_rule] {
        let listener = &mut stack.balancers[0].listeners[0];
        let wide = listener.rules.get_mut(1).map_or(&mut listener.spec.default_actions, |rule| &mut rule.spec.actions);
        wide.auth = Some(oidc("secret"));
        account.deploy_for(&stack, 600);
        for (_, observed) in &account.history {
            let groups = observed.balancers[0].actions().flat_map(Actions::serving_target_groups);
            assert_eq!(groups.filter(|arn| arn.contains("-blue-")).count(), 1);
        }
    }
}

#[test]
fn a_redirect_reaches_the_neighbours_of_a_member_that_waits_or_is_held() {
    let admin: MemberSpec = ("admin", &[("/admin", "x")]);
    let waiting = with_redirect(group_stack(&[admin, GREEN_WEB]), "arn:good");
    let mut held = waiting.clone();
    held.balancers[0].listeners[1].certificates[0].owner = member("admin");
    held.hold(&member("web"));
    for stack in [waiting, held] {
        let mut account = Account::with(&group_stack(&[admin, WEB]));
        account.health.insert("green", vec![Unhealthy]);
        account.deploy_for(&stack, 60);
        let plain = account.state.observed.balancers[0].listener(80).unwrap();
        let redirects = plain.actions().map(|actions| matches!(actions.answer, Action::Redirect(_)));
        assert_eq!(redirects.collect::<Vec<_>>(), [true, false, true]);
        assert_eq!(account.backend("/").unwrap(), BLUE);
        account.health.clear();
        account.deploy(&with_redirect(group_stack(&[admin, GREEN_WEB]), "arn:good"));
        assert!(account.rules().is_empty());
    }
}

#[test]
fn a_default_backend_on_a_new_port_gets_its_login_at_once_and_its_targets_when_they_serve() {
    let mut account = Account::with(&with_default_backend(group_stack(&[WEB])));
    account.health.insert("green", vec![]);
    let mut stack = with_redirect(with_default_backend(group_stack(&[GREEN_WEB])), "arn:good");
    stack.balancers[0].listeners[0].default_owner = None;
    stack.balancers[0].listeners[1].spec.default_actions.auth = Some(oidc("secret"));
    let secure_backend = |account: &Account| {
        let observed = &account.state.observed;
        let actions = &observed.balancers[0].listener(443).unwrap().listener.spec.default_actions;
        assert!(actions.auth.is_some());
        let arn = actions.serving_target_groups().next().unwrap();
        observed.resource_of(&stack.id, arn).unwrap().to_owned()
    };
    account.deploy_for(&stack, 600);
    assert_eq!(secure_backend(&account), BLUE);
    let plain = &account.state.observed.balancers[0].listener(80).unwrap().listener.spec;
    assert!(matches!(plain.default_actions.answer, Action::Redirect(_)));
    account.health.clear();
    account.deploy(&stack);
    assert_eq!(secure_backend(&account), GREEN);
}

#[test]
fn the_nodes_admit_a_security_group_for_as_long_as_it_is_the_one_attached() {
    let mut account = Account::with(&behind("sg-old"));
    account.deploy(&behind("sg-new"));
    assert_eq!(account.writes(), ["SetSecurityGroups", "UpdateBinding", "SetSecurityGroups", "UpdateBinding"]);
    let (_, at_the_switch) = &account.history[2];
    assert!(
        at_the_switch.bindings[0].settled
            && nodes_admit(at_the_switch, "sg-old")
            && nodes_admit(at_the_switch, "sg-new")
    );
    assert!(!nodes_admit(&account.state.observed, "sg-old"));
}

#[test]
fn a_refused_security_group_costs_no_node_rule() {
    let mut account = Account::with(&behind("sg-old"));
    account.refuse = refusing_the_word_bad("InvalidSecurityGroup");
    let mut stack = admitting(behind("sg-bad"), &[]);
    account.deploy(&stack);
    stack.authors.add(SharedSetting::Access, &member("web"));
    account.deploy(&stack);
    assert!(nodes_admit(&account.state.observed, "sg-old"));
}

#[test]
fn the_nodes_admit_both_addresses_while_the_client_ip_setting_changes() {
    let mut preserving = admitting(group_stack(&[WEB]), &["0.0.0.0/0"]);
    preserving.target_groups[0].attributes.insert(model::TargetGroup::PRESERVE_CLIENT_IP.into(), "true".into());
    let mut plain = admitting(group_stack(&[WEB]), &["10.1.0.0/24"]);
    for stack in [&mut preserving, &mut plain] {
        stack.target_groups[0].spec.protocol = Protocol::Tcp;
    }
    let mut account = Account::with(&preserving);
    for stack in [&plain, &preserving] {
        let started = account.dry_run.now;
        account.deploy(stack);
        assert_eq!(account.writes(), ["UpdateBinding", "SetAttributes", "UpdateBinding"]);
        let (_, at_the_switch) = &account.history[1];
        assert!(
            at_the_switch.bindings[0].settled
                && nodes_admit(at_the_switch, "0.0.0.0/0")
                && nodes_admit(at_the_switch, "10.1.0.0/24")
        );
        assert!(account.dry_run.now >= started + account.plan_settings.handover_delay);
    }
}

#[test]
fn an_old_address_serves_for_the_dns_delay_and_a_restart_does_not_begin_it_again() {
    let mut account = Account::with(&group_stack(&[WEB]));
    let stack = public(group_stack(&[WEB]));
    account.deploy_for(&stack, AN_HOUR - 100);
    assert_eq!(account.state.observed.balancers.len(), 2);
    account.restart();
    account.deploy_for(&stack, 200);
    assert_eq!(account.state.observed.balancers.len(), 1);
}

#[test]
fn a_public_address_serves_for_the_handover_delay_only() {
    let mut account = Account::with(&public(group_stack(&[WEB])));
    account.deploy_for(&group_stack(&[WEB]), 100);
    assert_eq!(account.state.observed.balancers.len(), 2);
    account.deploy_for(&group_stack(&[WEB]), 100);
    assert_eq!(account.state.observed.balancers.len(), 1);
}

#[test]
fn a_new_address_is_published_when_each_route_serves_as_well_as_before() {
    let stack = |backend| group_stack(&[("web", &[("/idle", "dead"), ("/*", backend)])]);
    let mut account = Account::new();
    account.health.extend([("dead", vec![]), ("green", vec![Unhealthy])]);
    account.deploy(&stack("blue"));
    let old = account.context.published.clone();
    account.deploy_for(&public(stack("green")), 2 * AN_HOUR);
    assert_eq!((&account.context.published, account.backend("/").unwrap()), (&old, BLUE.into()));
    account.health.remove("green");
    account.deploy(&public(stack("green")));
    assert_ne!(account.context.published, old);
}

#[test]
fn nor_while_a_narrower_path_would_take_requests_to_no_targets() {
    let mut account = Account::with(&group_stack(&[WEB]));
    let old = account.context.published.clone();
    account.health.insert("dead", vec![]);
    account.deploy_for(&public(group_stack(&[("web", &[("/deep", "dead"), ("/*", "blue")])])), AN_HOUR);
    assert_eq!(account.context.published, old);
}

#[test]
fn nor_while_aws_refuses_the_successor_a_route_that_has_no_address_of_its_own() {
    let mut stack = owned_by_the_first(group_stack(&[("main", &[]), WEB]));
    let route = ObjectRef { kind: Kind::HttpRoute, ..member("web") };
    let listener = &mut stack.balancers[0].listeners[0];
    for owner in [
        &mut stack.members[1],
        &mut listener.owners[1],
        &mut listener.rules[0].owner,
        &mut stack.target_groups[0].owner,
    ] {
        owner.clone_from(&route);
    }
    let mut account = Account::with(&stack);
    let old = account.context.published.clone();
    account.refuse = Box::new(|write, _| {
        matches!(write, Write::CreateRule { .. }).then(|| refusal(ErrorKind::Denied, "AccessDenied"))
    });
    account.deploy_for(&public(stack), 2 * AN_HOUR);
    assert_eq!((&account.context.published, account.backend("/").unwrap()), (&old, BLUE.into()));
}

#[test]
fn a_replaced_load_balancer_stops_serving_a_member_that_has_left() {
    let other: MemberSpec = ("other", &[("/o", "x")]);
    let mut account = Account::with(&group_stack(&[other, WEB]));
    account.deploy_for(&public(group_stack(&[other, WEB])), 100);
    account.deploy_for(&public(group_stack(&[WEB])), 1);
    assert_eq!((account.state.observed.balancers.len(), account.backend("/o").unwrap()), (2, BLUE.into()));
}

#[test]
fn a_held_member_keeps_its_own_certificate_and_a_neighbour_rotates() {
    let members: [MemberSpec; 2] = [("a", &[("/a", "x")]), ("b", &[("/b", "x")])];
    let mut account = Account::with(&secure(group_stack(&members), &[("a", "arn:old"), ("b", "arn:theirs")]));
    account.restart();
    let mut stack = secure(group_stack(&members), &[("a", "arn:new"), ("b", "arn:theirs")]);
    stack.hold(&member("b"));
    account.deploy(&stack);
    assert_eq!(account.writes(), ["AddCertificate", "ModifyListener", "RemoveCertificate"]);
    let listed: Vec<_> = account.state.observed.details.certificates.values().flatten().collect();
    assert_eq!(listed, ["arn:theirs", "arn:new"]);
}

#[test]
fn a_narrower_path_with_a_missing_backend_leaves_its_requests_to_the_wider_one() {
    let mut account = Account::with(&group_stack(&[WEB]));
    let mut stack = group_stack(&[("web", &[("/deep", "blue"), ("/*", "blue")])]);
    stack.balancers[0].listeners[0].rules[0].spec.actions = model::missing_backend::no_service().into();
    account.deploy_for(&stack, AN_HOUR);
    assert_eq!((account.rules().len(), account.told(Code::HandoverStalled)), (1, vec!["web"]));
}

#[test]
fn a_new_path_in_place_of_a_redirect_waits_for_its_targets() {
    let mut account = Account::with(&with_redirect(group_stack(&[WEB]), "arn:good"));
    account.health.insert("green", vec![]);
    let plain = group_stack(&[("web", &[("/deep", "green"), ("/*", "blue")])]);
    let mut stack = with_redirect(plain.clone(), "arn:good");
    stack.balancers[0].listeners[0] = plain.balancers[0].listeners[0].clone();
    account.deploy_for(&stack, AN_HOUR);
    assert_eq!(account.backend("/deep"), None);
    account.health.clear();
    account.deploy(&stack);
    assert_eq!(account.backend("/deep").unwrap(), GREEN);
}

#[test]
fn a_port_that_waits_for_its_successor_keeps_its_clients_when_the_users_group_goes() {
    let mut account = Account::with(&behind("sg-user"));
    account.health.insert("green", vec![]);
    let stack = on_port(group_stack(&[GREEN_WEB]), 443);
    let admitted_ports = |account: &Account| -> BTreeSet<i32> {
        let rules = &account.state.observed.managed_security_group().unwrap().inbound;
        rules.iter().map(|rule| rule.permission.from_port).collect()
    };
    account.deploy_for(&stack, AN_HOUR);
    assert_eq!((ports(&account.state.observed), admitted_ports(&account)), (vec![80, 443], [80, 443].into()));
    account.health.clear();
    account.deploy(&stack);
    assert_eq!((ports(&account.state.observed), admitted_ports(&account)), (vec![443], [443].into()));
}
