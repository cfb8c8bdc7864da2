//! No state is more open than both the old manifests and the new ones.

use super::*;

fn from(mut stack: Stack, network: &str) -> Stack {
    stack.security_group.as_mut().unwrap().inbound = [from_network(network, 80)].into();
    stack
}

fn with_login(mut stack: Stack) -> Stack {
    let login = Auth::Jwt { jwks_endpoint: "https://example.com".into(), issuer: "issuer".into(), claims: Vec::new() };
    stack.balancers[0].listeners[0].rules[0].spec.actions.auth = Some(Box::new(login));
    stack
}

fn with_web_acl(mut stack: Stack, acl: Option<&str>) -> Stack {
    stack.balancers[0].addons.web_acl = Some(acl.map(Into::into));
    stack
}

fn verifying(mut stack: Stack) -> Stack {
    let mode = MutualTls::Verify {
        trust_store_arn: "arn:store".into(),
        ignore_expiry: false,
        advertise_ca_names: false,
        identity_filters: Vec::new(),
    };
    stack.balancers[0].listeners[0].spec.mutual_tls = Some(mode);
    stack
}

fn https() -> Stack {
    secure(group_stack(&[WEB]), &[("web", "arn:certificate")])
}

fn admits(observed: &Observed, network: &str) -> bool {
    observed.security_groups[0].inbound.iter().any(|rule| rule.permission == from_network(network, 80))
}

#[test]
fn a_restriction_is_lifted_after_the_one_that_replaces_it_is_in_place() {
    let mut unverified = with_login(https());
    unverified.balancers[0].listeners[0].spec.mutual_tls = Some(MutualTls::Off);
    let changes = [
        (
            from(https(), "10.0.0.0/8"),
            from(with_login(https()), "0.0.0.0/0"),
            &["ModifyRule", "Authorize", "Revoke"][..],
        ),
        (with_web_acl(https(), Some("arn:acl")), with_web_acl(with_login(https()), None), &["ModifyRule", "SetWebAcl"]),
        (verifying(https()), unverified, &["ModifyRule", "ModifyListener"]),
        (from(with_login(https()), "0.0.0.0/0"), from(https(), "10.0.0.0/8"), &["Authorize", "Revoke", "ModifyRule"]),
    ];
    for (old, new, writes) in changes {
        let mut account = Account::with(&old);
        account.deploy(&new);
        assert_eq!(account.writes(), writes);
    }
}

#[test]
fn a_new_path_gets_its_login_at_once_and_its_backend_when_that_can_serve() {
    for wider_gets_a_login in [true, false] {
        let mut account = Account::with(&group_stack(&[WEB]));
        account.health.insert("dead", vec![]);
        let mut stack = with_login(group_stack(&[("web", &[("/deep", "dead"), ("/*", "blue")])]));
        let rules = &mut stack.balancers[0].listeners[0].rules;
        rules[1].spec.actions.auth = rules[0].spec.actions.auth.clone().filter(|_| wider_gets_a_login);
        account.deploy_for(&stack, 600);
        assert_eq!(account.backend("/deep").unwrap(), "shop/web-blue:80");
        assert!(account.rules()[0].spec.actions.auth.is_some());
        account.health.clear();
        account.deploy(&stack);
        assert_eq!(account.backend("/deep").unwrap(), "shop/web-dead:80");
    }
}

#[test]
fn the_sources_of_an_internal_successor_do_not_open_the_public_load_balancer() {
    let mut account = Account::with(&public(from(group_stack(&[WEB]), "203.0.113.0/24")));
    account.deploy(&from(group_stack(&[WEB]), "0.0.0.0/0"));
    let mut overlap = account.history.iter().filter(|(_, observed)| observed.balancers.len() == 2);
    assert!(overlap.clone().all(|(_, observed)| !admits(observed, "0.0.0.0/0") && admits(observed, "203.0.113.0/24")));
    assert!(overlap.any(|(_, observed)| admits(observed, "10.0.0.0/8")));
    assert!(admits(&account.state.observed, "0.0.0.0/0"));
    assert_eq!(account.state.observed.security_groups[0].inbound.len(), 1);
}

#[test]
fn a_public_successor_opens_no_port_to_the_sources_of_the_internal_load_balancer() {
    let mut account = Account::with(&from(group_stack(&[WEB]), "0.0.0.0/0"));
    account.deploy(&public(from(group_stack(&[WEB]), "203.0.113.0/24")));
    let is_open = |observed: &Observed| observed.listeners().count() > 1 && admits(observed, "0.0.0.0/0");
    assert!(!account.history.iter().any(|(_, observed)| is_open(observed)));
}

#[test]
fn an_old_address_without_the_new_login_does_not_wait_for_dns() {
    let mut account = Account::with(&https());
    account.deploy_for(&public(with_login(https())), 200);
    assert_eq!(account.state.observed.balancers.len(), 1);
}

#[test]
fn nor_does_one_whose_successor_gets_other_security_groups() {
    let behind = |group: &str| {
        let mut stack = public(group_stack(&[WEB]));
        stack.balancers[0].security_groups.push(SecurityGroupRef::Id(group.into()));
        stack
    };
    let mut account = Account::with(&group_stack(&[WEB]));
    account.deploy_for(&behind("sg-wide"), 600);
    assert_eq!(account.state.observed.balancers.len(), 2);
    account.deploy_for(&behind("sg-narrow"), 1);
    assert_eq!(account.state.observed.balancers.len(), 1);
}

#[test]
fn a_restriction_that_leaves_the_manifests_stays_and_is_pointed_out() {
    let stating = [
        with_web_acl(group_stack(&[WEB]), Some("arn:acl")),
        with_attribute(group_stack(&[WEB]), Balancer::DELETION_PROTECTION, "true"),
        with_attribute(group_stack(&[WEB]), "routing.http.drop_invalid_header_fields.enabled", "true"),
    ];
    for stack in stating {
        let mut account = Account::with(&stack);
        account.restart();
        account.deploy(&group_stack(&[WEB]));
        assert_eq!((account.writes().len(), account.told(Code::RestrictionKept)), (0, vec!["web"]));
    }
}

#[test]
fn it_passes_to_a_load_balancer_or_port_that_replaces_its_own() {
    let strictest = ("routing.http.desync_mitigation_mode", "strictest");
    let mut namesake = https();
    namesake.balancers[0].spec.scheme = Scheme::InternetFacing;
    namesake.balancers[0].named_by_user = true;
    for successor in [public(https()), namesake, on_port(https(), 8443)] {
        let mut account =
            Account::with(&with_attribute(with_web_acl(verifying(https()), Some("arn:acl")), strictest.0, strictest.1));
        account.deploy(&https());
        account.deploy(&successor);
        let (_, opened) =
            account.history.iter().find(|(write, _)| matches!(write, Write::CreateListener { .. })).unwrap();
        let live = opened.balancers.last().unwrap();
        assert_eq!(opened.details.web_acls[&live.balancer.arn].as_deref(), Some("arn:acl"));
        assert_eq!(opened.details.attributes[&live.balancer.arn][strictest.0], strictest.1);
        assert!(matches!(live.listeners.last().unwrap().listener.spec.mutual_tls, Some(MutualTls::Verify { .. })));
        assert_eq!(account.state.memory.inheritance, None);
    }
}

#[test]
fn a_refused_restriction_of_a_gateway_holds_its_routes() {
    let mut account = Account::with(&owned_by_the_first(group_stack(&[("main", &[]), WEB])));
    account.refuse = refusing_the_word_bad("WAFInvalidParameterException");
    let edited = group_stack(&[("main", &[]), ("web", &[("/admin", "blue"), ("/*", "blue")])]);
    account.deploy(&owned_by_the_first(with_web_acl(edited, Some("arn:bad"))));
    assert_eq!((account.writes().len(), account.told(Code::AwsRefused)), (0, vec!["main"]));
}

#[test]
fn a_rule_that_has_lost_its_grant_answers_500_although_its_member_is_paused() {
    let routes: MemberSpec = ("web", &[("/theirs", "theirs"), ("/*", "blue")]);
    let mut account = Account::with(&group_stack(&[routes]));
    let mut stack = group_stack(&[routes]);
    stack.hold(&member("web"));
    account.context.keeps_everything = true;
    stack.revoked.insert(account.rules()[0].arn.clone());
    account.deploy_for(&stack, 1);
    assert_eq!(account.rules()[0].spec.actions, Action::plain_text(500, None).into());

    account.restart();
    stack.revoked.clear();
    account.deploy(&stack);
    assert_eq!(account.writes(), ["DeleteBinding", "DeleteTargetGroup"]);
    assert_eq!((account.rules().len(), account.backend("/").unwrap()), (2, "shop/web-blue:80".into()));
}

#[test]
fn an_nlb_listener_that_has_lost_its_grant_is_closed() {
    let mut stack = group_stack(&[WEB]);
    let listener = &mut stack.balancers[0].listeners[0];
    listener.spec.protocol = Protocol::Tcp;
    listener.spec.default_actions = listener.rules.remove(0).spec.actions;
    listener.default_owner = Some(member("web"));
    let mut account = Account::with(&stack);
    stack.hold(&member("web"));
    stack.revoked.insert(account.state.observed.balancers[0].listeners[0].listener.arn.clone());
    account.deploy(&stack);
    assert_eq!(account.writes(), ["DeleteListener", "DeleteBinding", "DeleteTargetGroup"]);
}

#[test]
fn a_held_members_rule_does_not_outrank_the_owner_of_a_host() {
    let outsider = ObjectRef { namespace: "other".into(), ..member("a") };
    let stack = |members: &[MemberSpec]| {
        let mut stack = group_stack(members);
        let listener = &mut stack.balancers[0].listeners[0];
        for owner in [
            &mut stack.members[0],
            &mut listener.owners[0],
            &mut listener.rules[0].owner,
            &mut stack.target_groups[0].owner,
        ] {
            owner.clone_from(&outsider);
        }
        for rule in &mut listener.rules[1..] {
            rule.spec.conditions.push(Condition::Host(Patterns::plain(["example.com"])));
        }
        stack
    };
    let catch_all: MemberSpec = ("a", &[("/*", "x")]);
    let mut account = Account::with(&stack(&[catch_all, WEB]));
    let mut listed = stack(&[catch_all, WEB]);
    listed.hosts.add("example.com".into(), "shop");
    listed.hold(&outsider);
    account.deploy(&listed);
    assert_eq!(account.backend("/").unwrap(), "shop/web-blue:80");
}

#[test]
fn sources_do_not_widen_over_the_routes_of_a_member_that_is_moving_away() {
    let members = [("mover", &[("/m", "x")][..]), WEB];
    let mut account = Account::with(&from(group_stack(&members), "10.0.0.0/8"));
    let mut stack = from(group_stack(&members), "0.0.0.0/0");
    stack.hold(&member("mover"));
    account.context.leaving.insert(member("mover"));
    account.deploy(&stack);
    assert_eq!(account.writes(), [""; 0]);
    account.context.leaving.clear();
    account.deploy(&from(group_stack(&[WEB]), "0.0.0.0/0"));
    assert_eq!(account.writes()[..2], ["DeleteRule", "Authorize"]);
}

#[test]
fn a_successor_gets_the_restrictions_that_aws_shows_when_the_memory_is_lost() {
    let strictest = ("routing.http.desync_mitigation_mode", "strictest");
    let restricted = with_attribute(with_web_acl(verifying(https()), Some("arn:acl")), strictest.0, strictest.1);
    for successor_exists in [false, true] {
        let mut account = Account::with(&restricted);
        account.deploy(&https());
        let old = account.state.observed.balancers[0].balancer.arn.clone();
        let attributes = account.state.observed.details.attributes.get_mut(&old).unwrap();
        attributes.insert("ipv6.deny_all_igw_traffic".into(), "true".into());
        if successor_exists {
            let is_refused = |write: &Write| matches!(write, Write::SetWebAcl { .. } | Write::SetAttributes { .. });
            account.refuse =
                Box::new(move |write, _| is_refused(write).then(|| refusal(ErrorKind::Denied, "AccessDenied")));
            account.deploy_for(&public(https()), 1);
            assert_eq!(account.state.observed.balancers.len(), 2);
            account.refuse = Box::new(|_, _| None);
        }
        account.state.memory = Memory::default();
        account.deploy(&public(https()));

        let observed = &account.state.observed;
        let [new] = &observed.balancers[..] else { panic!("the old load balancer stays") };
        assert_eq!(observed.details.web_acls[&new.balancer.arn].as_deref(), Some("arn:acl"));
        assert_eq!(
            observed.details.attributes[&new.balancer.arn],
            Attributes::from([(strictest.0.into(), strictest.1.into())])
        );
        assert!(matches!(new.listeners[0].listener.spec.mutual_tls, Some(MutualTls::Verify { .. })));
    }
}
