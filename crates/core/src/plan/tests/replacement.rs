//! A load balancer takes the place of another.

use super::*;

const BAD_CERTIFICATE: &str = "arn:aws:acm:eu-central-1:123456789012:certificate/bad";

fn balancers(account: &Account) -> usize {
    account.state.observed.balancers.len()
}

fn with_frontend(mut stack: Stack, scheme: Scheme) -> Stack {
    let mut frontend = Balancer { resource: "FrontendNlb".into(), listeners: Vec::new(), ..stack.balancers[0].clone() };
    frontend.spec = BalancerSpec { name: "k8s-shop-nlb".into(), kind: BalancerKind::Network, scheme, ..frontend.spec };
    stack.balancers.push(frontend);
    stack
}

#[test]
fn an_address_does_not_move_to_a_load_balancer_without_listeners() {
    let mut account = Account::with(&group_stack(&[WEB]));
    let address = account.context.published.clone();
    let mut stack = public(group_stack(&[WEB]));
    stack.balancers[0].listeners.clear();
    account.deploy_for(&stack, 7200);
    assert_eq!((&account.context.published, account.told(Code::HandoverStalled)), (&address, vec!["web"]));
}

#[test]
fn the_old_one_does_not_give_up_its_name_for_a_certificate_that_does_not_exist() {
    let mut account = Account::with(&group_stack(&[WEB]));
    let mut stack = secure(group_stack(&[WEB]), &[("web", BAD_CERTIFICATE)]);
    stack.balancers[0].spec.scheme = Scheme::InternetFacing;
    stack.balancers[0].named_by_user = true;
    account.deploy(&stack);
    assert_eq!((account.writes().len(), account.told(Code::MissingResource)), (0, vec!["web"]));
}

#[test]
fn it_gives_up_a_target_group_only_when_the_new_one_has_its_listeners() {
    let stack = |certificate| public(secure(with_the_users_group(group_stack(&[WEB])), &[("web", certificate)]));
    let mut account = Account::with(&with_the_users_group(group_stack(&[WEB])));
    account.refuse = refusing_the_word_bad("CertificateNotFound");
    account.deploy(&stack("arn:bad"));
    assert_eq!(account.writes(), ["CreateBalancer"]);
    account.deploy(&stack("arn:good"));
    assert_eq!(account.writes(), ["CreateListener", "AddCertificate", "DeleteBalancer", "CreateRule"]);
}

#[test]
fn a_successor_whose_generated_name_is_taken_gets_another() {
    let mut account = Account::with(&with_frontend(group_stack(&[WEB]), Scheme::Internal));
    account.deploy_for(&with_frontend(group_stack(&[WEB]), Scheme::InternetFacing), 600);
    let names: BTreeSet<_> = account.state.observed.balancers.iter().map(|live| &live.balancer.spec.name).collect();
    assert_eq!(names.len(), 3);
}

#[test]
fn a_frontend_nlb_that_is_given_up_waits_for_dns_unless_only_it_is_public() {
    for (scheme, left) in [(Scheme::Internal, 2), (Scheme::InternetFacing, 1)] {
        let mut account = Account::with(&with_frontend(group_stack(&[WEB]), scheme));
        account.deploy_for(&group_stack(&[WEB]), 600);
        assert_eq!(balancers(&account), left);
    }
}

#[test]
fn wider_sources_do_not_end_the_wait_for_dns() {
    let mut account = Account::with(&group_stack(&[WEB]));
    let mut stack = public(group_stack(&[WEB]));
    account.deploy_for(&stack, 600);
    stack.security_group.as_mut().unwrap().inbound = [from_network("192.0.2.0/24", 80)].into();
    account.deploy_for(&stack, 600);
    assert_eq!(balancers(&account), 2);
}

#[test]
fn protection_that_is_switched_on_again_is_the_successors_alone() {
    let protected = |stack, value| with_attribute(stack, Balancer::DELETION_PROTECTION, value);
    let mut account = Account::with(&protected(group_stack(&[WEB]), "true"));
    account.deploy_for(&protected(public(group_stack(&[WEB])), "false"), 600);
    account.restart();
    account.deploy(&protected(public(group_stack(&[WEB])), "true"));
    assert_eq!((balancers(&account), account.told(Code::DeletionProtected).len()), (1, 0));
    account.deploy(&group_stack(&[]));
    assert_eq!(balancers(&account), 1);
}

/// Front ends keep the scheme that they are shown wherever no member may change it, so the old one would come back.
#[test]
fn front_ends_are_shown_the_successor_for_as_long_as_the_old_one_stays() {
    let shown = |account: &Account| {
        let StackState { observed, memory, .. } = &account.state;
        assert_eq!(balancers(account), 2);
        observed
            .live(&StackId::of_group("shop"), &account.context.published, memory)
            .main()
            .unwrap()
            .balancer
            .spec
            .scheme
    };
    let mut account = Account::with(&group_stack(&[WEB]));
    account.health.insert("green", vec![TargetState::Unhealthy]);
    account.deploy_for(&public(group_stack(&[GREEN_WEB])), 600);
    assert_eq!(shown(&account), Scheme::InternetFacing, "before its address is published");

    account.health.clear();
    account.deploy_for(&public(group_stack(&[GREEN_WEB])), 600);
    account.restart();
    assert_eq!(shown(&account), Scheme::InternetFacing, "after its address is published");

    let mut all_held = Stack { balancers: Vec::new(), ..public(group_stack(&[GREEN_WEB])) };
    all_held.hold(&member("web"));
    account.deploy_for(&all_held, 10);
    assert_eq!(shown(&account), Scheme::InternetFacing, "while its members are held");

    account.deploy_for(&group_stack(&[GREEN_WEB]), 60);
    assert_eq!(shown(&account), Scheme::Internal, "after the change is undone");
}
