//! A load balancer whose name or address is needed makes way only for a successor that has passed its trial.

use super::*;

/// Internet-facing, under the name of the internal one.
fn public_namesake(mut stack: Stack) -> Stack {
    stack.balancers[0].spec.scheme = Scheme::InternetFacing;
    stack.balancers[0].named_by_user = true;
    stack
}

fn names(observed: &Observed) -> Vec<&str> {
    let names = observed.balancers.iter().map(|live| if live.is_trial() { "trial" } else { &*live.balancer.spec.name });
    names.collect()
}

#[test]
fn a_name_is_given_up_only_after_a_trial_under_another() {
    for crash_at in 1..12 {
        let mut account = Account::with(&group_stack(&[WEB]));
        let target_group = account.state.observed.target_groups[0].arn.clone();
        let stack = with_attribute(public_namesake(group_stack(&[WEB])), Balancer::DELETION_PROTECTION, "true");
        account.deploy_with_crash(&stack, crash_at);
        let mut history: Vec<_> = account.history.iter().map(|(_, observed)| names(observed)).collect();
        history.dedup();
        let name = "k8s-shop-internal";
        assert_eq!(history, [vec![name], vec![name, "trial"], vec!["trial"], vec!["trial", name], vec![name]]);
        let observed = &account.state.observed;
        assert_eq!(observed.balancers[0].balancer.spec.scheme, Scheme::InternetFacing);
        assert_eq!(observed.target_groups.iter().map(|group| &group.arn).collect::<Vec<_>>(), [&target_group]);
    }
}

#[test]
fn whatever_aws_refuses_in_the_trial_leaves_the_old_one_serving() {
    let mut with_bad_subnet = group_stack(&[WEB]);
    with_bad_subnet.balancers[0].spec.ipam_pool = Some("bad".into());
    let with_bad_rule = group_stack(&[("web", &[("/bad", "blue"), ("/*", "blue")])]);
    let with_bad_attribute = with_attribute(group_stack(&[WEB]), "idle_timeout.timeout_seconds", "bad");
    let with_bad_certificate = secure(group_stack(&[WEB]), &[("web", "arn:iam:bad")]);
    for stack in [with_bad_subnet, with_bad_rule, with_bad_attribute, with_bad_certificate] {
        let mut account = Account::with(&group_stack(&[WEB]));
        let address = account.context.published.clone();
        account.refuse = refusing_the_word_bad("ValidationError");
        account.deploy_for(&public_namesake(stack), 7200);
        assert_eq!(account.state.observed.balancers[0].balancer.spec.scheme, Scheme::Internal);
        assert_eq!((&account.context.published, account.backend("/").unwrap()), (&address, "shop/web-blue:80".into()));
        account.deploy(&group_stack(&[WEB]));
        assert_eq!(names(&account.state.observed), ["k8s-shop-internal"]);
    }
}

fn count_of(account: &Account, kind: &str) -> usize {
    account.writes().iter().filter(|write| *write == kind).count()
}

#[test]
fn a_name_of_the_users_may_begin_like_a_trials() {
    let mut stack = group_stack(&[WEB]);
    stack.balancers[0].spec.name = "aws-lbc-trial-shop".into();
    stack.balancers[0].named_by_user = true;
    let account = Account::with(&stack);
    assert_eq!(names(&account.state.observed), ["aws-lbc-trial-shop"]);
    assert_eq!(account.context.published.len(), 1);
}

fn with_a_bad_neighbour() -> (Account, Stack) {
    let mut account = Account::with(&group_stack(&[("api", &[("/api", "x")]), WEB]));
    account.refuse = refusing_the_word_bad("ValidationError");
    (account, public_namesake(group_stack(&[("api", &[("/bad", "x")]), WEB])))
}

#[test]
fn a_trial_in_which_one_member_is_refused_is_not_made_again_at_each_retry() {
    let (mut account, stack) = with_a_bad_neighbour();
    for _ in 0..3 {
        account.dry_run.now += Duration::from_secs(3600);
        account.deploy(&stack);
    }
    assert_eq!((account.writes(), account.told(Code::AwsRefused)), (vec![], vec!["api"]));
    account.deploy(&public_namesake(group_stack(&[("api", &[("/api", "x")]), WEB])));
    assert_eq!(names(&account.state.observed), ["k8s-shop-internal"]);
    assert_eq!(account.state.observed.balancers[0].balancer.spec.scheme, Scheme::InternetFacing);
}

#[test]
fn a_trial_that_waits_for_a_held_member_does_not_outlive_an_edit() {
    let (mut account, stack) = with_a_bad_neighbour();
    account.deploy(&stack);
    account.deploy(&stack);
    let mut edited = public_namesake(group_stack(&[("api", &[("/bad", "x")]), GREEN_WEB]));
    edited.hold(&member("api"));
    account.deploy(&edited);
    assert_eq!(names(&account.state.observed), ["k8s-shop-internal"]);
    assert_eq!(account.backend("/").unwrap(), "shop/web-green:80");
}

/// Both load balancers have a name of the user's.
fn behind_an_nlb(mut stack: Stack, alb: Scheme, nlb: Scheme) -> Stack {
    let mut group = target_group(&member("web"), "alb");
    group.resource = "FrontendNlb-80".into();
    group.spec.target_type = TargetType::Alb;
    group.spec.protocol = Protocol::Tcp;
    group.targets = Targets::OwnBalancer { port: 80 };
    stack.balancers[0].named_by_user = true;
    stack.balancers[0].spec.scheme = alb;
    let mut frontend = Balancer { resource: "FrontendNlb".into(), ..stack.balancers[0].clone() };
    frontend.spec =
        BalancerSpec { name: "k8s-shop-nlb".into(), kind: BalancerKind::Network, scheme: nlb, ..frontend.spec };
    let listener = &mut frontend.listeners[0];
    listener.rules.clear();
    listener.spec.protocol = Protocol::Tcp;
    listener.spec.default_actions = Action::forward_to(TargetGroupRef::Own(group.resource.clone())).into();
    listener.default_owner = Some(member("web"));
    stack.balancers.push(frontend);
    stack.target_groups.push(group);
    stack
}

/// As AWS does, it keeps an ALB that is a target.
fn account_behind_an_nlb(stack: Stack) -> Account {
    let mut account = Account::with(&behind_an_nlb(stack, Scheme::Internal, Scheme::Internal));
    account.refuse = Box::new(|write, observed| {
        let Write::DeleteBalancer { arn } = write else { return None };
        let is_a_target = observed.details.targets.values().flatten().any(|target| target.id == *arn);
        is_a_target.then(|| refusal(ErrorKind::InUse, "ResourceInUse"))
    });
    account
}

/// The schemes of the ALB and the NLB, if those are all and the NLB forwards to the ALB.
fn schemes(observed: &Observed) -> Option<(Scheme, Scheme)> {
    let named = |name: &str| observed.balancers.iter().find(|live| live.balancer.spec.name == name);
    let alb = &named("k8s-shop-internal")?.balancer;
    let nlb = named("k8s-shop-nlb")?;
    let group = nlb.actions().flat_map(Actions::serving_target_groups).next()?;
    let forwards = observed.details.targets.get(group)?.iter().any(|target| target.id == alb.arn);
    (forwards && observed.balancers.len() == 2).then_some((alb.spec.scheme, nlb.balancer.spec.scheme))
}

#[test]
fn an_alb_and_its_frontend_nlb_are_replaced_alone_or_together() {
    use Scheme::{Internal, InternetFacing};
    for (alb, nlb) in [(InternetFacing, Internal), (Internal, InternetFacing), (InternetFacing, InternetFacing)] {
        let mut account = account_behind_an_nlb(group_stack(&[WEB]));
        account.deploy_for(&behind_an_nlb(group_stack(&[WEB]), alb, nlb), 7200);
        assert_eq!(schemes(&account.state.observed), Some((alb, nlb)));
        assert_eq!(account.told(Code::DeletionBlocked), [""; 0]);
    }
}

#[test]
fn an_alb_does_not_make_way_while_the_trial_of_its_frontend_nlb_is_refused() {
    let mut account = account_behind_an_nlb(group_stack(&[WEB]));
    account.refuse = refusing_the_word_bad("ValidationError");
    let mut stack = behind_an_nlb(group_stack(&[WEB]), Scheme::InternetFacing, Scheme::InternetFacing);
    stack.balancers[1].spec.ipam_pool = Some("bad".into());
    account.deploy_for(&stack, 7200);
    assert_eq!((count_of(&account, "Deregister"), count_of(&account, "DeleteBalancer")), (0, 0));
}

#[test]
fn a_frontend_nlb_keeps_its_alb_for_as_long_as_that_stays() {
    let members = [("api", &[("/api", "x")][..]), WEB];
    let mut account = account_behind_an_nlb(group_stack(&members));
    let mut stack = behind_an_nlb(group_stack(&members), Scheme::InternetFacing, Scheme::Internal);
    stack.hold(&member("api"));
    account.context.leaving.insert(member("api"));
    account.deploy_for(&stack, 600);
    assert_eq!((count_of(&account, "Deregister"), count_of(&account, "DeleteBalancer")), (0, 0));
}

#[test]
fn a_frontend_nlb_lets_go_of_an_alb_that_must_give_up_a_target_group() {
    let stack = || with_the_users_group(group_stack(&[WEB]));
    let mut account = account_behind_an_nlb(stack());
    account.deploy_for(&behind_an_nlb(stack(), Scheme::InternetFacing, Scheme::Internal), 7200);
    assert_eq!(schemes(&account.state.observed), Some((Scheme::InternetFacing, Scheme::Internal)));
}

#[test]
fn a_frontend_nlb_whose_address_another_stack_has_is_tried_without_it() {
    let mut stack = behind_an_nlb(group_stack(&[WEB]), Scheme::Internal, Scheme::InternetFacing);
    stack.balancers[1].spec.subnets =
        vec![SubnetMapping { allocation_id: Some("eipalloc-1".into()), ..SubnetMapping::default() }];
    let old = Account::with(&stack);
    let former = old.state.exposure(&stack.ownership, &member("web"), &[]).unwrap();

    stack.balancers[0].spec.name = "other-alb".into();
    stack.balancers[1].spec.name = "other-nlb".into();
    let mut account = Account::new();
    account.context.arriving.insert(member("web"));
    account.context.former.insert(member("web"), former);
    account.refuse = Box::new(|write, _| {
        format!("{write:?}").contains("eipalloc-1").then(|| refusal(ErrorKind::InUse, "ResourceInUse"))
    });
    account.deploy_for(&stack, 600);
    assert_eq!(account.needs, [Need::Address("eipalloc-1".into())].into());
}

#[test]
fn a_member_that_arrives_from_an_unknown_place_asks_for_no_health_of_the_others() {
    let idle: MemberSpec = ("idle", &[("/idle", "empty")]);
    let mut account = Account::new();
    account.health.insert("empty", vec![]);
    account.deploy(&group_stack(&[idle]));
    account.context.arriving.insert(member("web"));
    account.deploy_for(&public_namesake(group_stack(&[idle, WEB])), 7200);
    assert_eq!(names(&account.state.observed), ["k8s-shop-internal"]);
    assert_eq!(account.state.observed.balancers[0].balancer.spec.scheme, Scheme::InternetFacing);
}

/// The status names the NLB alone, and the ALB's name is generated.
fn addressed_by_an_nlb(stack: Stack) -> Stack {
    let scheme = stack.balancers[0].spec.scheme;
    let mut stack = behind_an_nlb(stack, scheme, Scheme::Internal);
    stack.balancers[0].named_by_user = false;
    stack.frontend_only.insert(member("web"));
    stack
}

#[test]
fn a_status_gives_up_the_alb_only_for_a_frontend_nlb_that_serves() {
    let stack = addressed_by_an_nlb(group_stack(&[WEB]));
    for obstacle in ["CreateListener", "Register", "the first check"] {
        let mut account = Account::with(&group_stack(&[WEB]));
        let alb = account.context.published.clone();
        account.context.first_published.insert(member("web"), alb.first().unwrap().clone());
        account.refuse = Box::new(move |write, _| {
            format!("{write:?}").starts_with(obstacle).then(|| refusal(ErrorKind::Denied, "AccessDenied"))
        });
        account.health.insert("alb", vec![TargetState::Initial]);
        account.deploy_for(&stack, 300);
        assert_eq!(account.context.published, alb, "{obstacle}");

        // An NLB whose only target fails its checks sends it traffic all the same.
        account.refuse = Box::new(|_, _| None);
        account.health.insert("alb", vec![TargetState::Unhealthy]);
        account.deploy_for(&stack, 300);
        assert!(account.context.published.is_disjoint(&alb), "{obstacle}");
    }
}

#[test]
fn an_alb_that_no_status_names_outlives_its_last_client_by_the_delay() {
    let mut account = Account::with(&addressed_by_an_nlb(public(group_stack(&[WEB]))));
    let stack = addressed_by_an_nlb(group_stack(&[GREEN_WEB]));
    account.health.insert("green", vec![TargetState::Unhealthy]);
    account.deploy_for(&stack, 600);
    account.health.clear();
    account.deploy_for(&stack, 60);
    assert_eq!((count_of(&account, "Deregister"), count_of(&account, "DeleteBalancer")), (1, 0));
    account.deploy_for(&stack, 600);
    assert_eq!(schemes(&account.state.observed), Some((Scheme::Internal, Scheme::Internal)));
}
