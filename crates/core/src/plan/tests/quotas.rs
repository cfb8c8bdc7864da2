//! The quotas that the members of a load balancer share.

use super::*;
use crate::plan::listener::handover::{is_temporary, never_matching};

pub(super) fn rule_quota(limit: usize) -> Refuse {
    Box::new(move |write, observed| {
        let full = observed.listeners().map(|live| live.rules.len()).sum::<usize>() >= limit;
        (full && matches!(write, Write::CreateRule { .. })).then(|| refusal(ErrorKind::Quota, "TooManyRules"))
    })
}

fn certificate_quota(limit: usize) -> Refuse {
    Box::new(move |write, observed| {
        let full = observed.details.certificates.values().map(Vec::len).sum::<usize>() >= limit;
        (full && matches!(write, Write::AddCertificate { .. }))
            .then(|| refusal(ErrorKind::Quota, "TooManyCertificates"))
    })
}

fn name(index: usize) -> String {
    format!("m{index:04}")
}

/// Each member has one backend behind its paths.
fn crowd(members: usize, paths: usize) -> Stack {
    let names: Vec<String> = (0..members).map(name).collect();
    let paths: Vec<Vec<String>> =
        names.iter().map(|name| (0..paths).map(|path| format!("/{name}/{path}")).collect()).collect();
    let routes: Vec<Vec<(&str, &str)>> =
        paths.iter().map(|own| own.iter().map(|path| (&**path, "x")).collect()).collect();
    group_stack(&names.iter().zip(&routes).map(|(name, routes)| (&**name, &routes[..])).collect::<Vec<_>>())
}

fn with_own_certificates(stack: Stack) -> Stack {
    let names: Vec<String> = stack.members.iter().map(|member| member.name.clone()).collect();
    secure(stack, &names.iter().map(|name| (&**name, &**name)).collect::<Vec<_>>())
}

fn roomy_account(refuse: Refuse) -> Account {
    Account { refuse, most_writes: 600, ..Account::new() }
}

impl Account {
    pub(super) fn count(&self, kind: &str) -> usize {
        self.writes().iter().filter(|write| *write == kind).count()
    }

    fn rule_count(&self) -> usize {
        self.state.observed.balancers[0].rule_count()
    }

    fn over_quota(&self, things: &str) -> usize {
        self.diagnostics.iter().filter(|one| one.code == Code::OverQuota && one.message.contains(things)).count()
    }
}

#[test]
fn a_thousand_members_take_as_many_rounds_as_a_hundred_and_one() {
    let [few, many] = [101, 1000].map(|members| {
        let mut account = roomy_account(rule_quota(100));
        account.deploy(&crowd(members, 1));
        assert_eq!(account.count("CreateTargetGroup"), 100);
        assert_eq!(account.over_quota("target groups"), members - 100);
        assert!(account.refused.is_empty(), "AWS was asked for what it never allows");
        account.rounds
    });
    assert_eq!(few, many);
    assert!(many <= 15, "{many} rounds");
}

#[test]
fn members_past_the_default_quota_of_rules_get_no_target_group() {
    let mut account = roomy_account(rule_quota(100));
    account.deploy(&crowd(40, 3));
    assert_eq!(account.count("CreateTargetGroup"), 33);
    assert_eq!((account.over_quota("rules"), account.rule_count(), account.refused.len()), (7, 99, 1));

    account.deploy(&crowd(40, 3));
    assert_eq!((account.history.len(), account.refused.len(), account.over_quota("rules")), (0, 0, 7));
}

#[test]
fn a_quota_that_was_raised_from_the_start_holds_nobody() {
    let mut account = roomy_account(rule_quota(200));
    account.deploy(&crowd(40, 3));
    assert_eq!((account.told(Code::OverQuota), account.rule_count()), (vec![], 120));

    let mut alone = roomy_account(rule_quota(200));
    alone.deploy(&crowd(1, 120));
    assert_eq!((alone.count("CreateRule"), alone.count("DeleteRule")), (120, 0));
}

#[test]
fn a_quota_that_is_raised_later_is_found_by_a_probe() {
    let mut account = roomy_account(rule_quota(4));
    account.deploy(&crowd(3, 2));
    assert_eq!(account.told(Code::OverQuota), ["m0002"]);
    assert_eq!(account.state.observed.target_groups.len(), 2, "the held member's target group is of no use");

    account.dry_run.now += Duration::from_secs(600);
    account.deploy(&crowd(3, 2));
    assert_eq!((account.writes(), account.refused.len(), account.told(Code::OverQuota)), (vec![], 1, vec!["m0002"]));

    account.refuse = rule_quota(6);
    account.dry_run.now += Duration::from_secs(600);
    account.deploy(&crowd(3, 2));
    assert_eq!((account.told(Code::OverQuota), account.rule_count()), (vec![], 6));
    assert!(account.backend("/m0002/1").is_some());
}

#[test]
fn a_newcomer_over_the_quota_gets_no_rules_and_stops_nobody() {
    let mut account = Account::with(&group_stack(&[("b", &[("/b", "x")])]));
    account.refuse = rule_quota(3);
    let greedy: MemberSpec = ("a", &[("/1", "x"), ("/2", "x"), ("/3", "x")]);
    account.deploy(&group_stack(&[greedy, ("b", &[("/b", "x"), ("/c", "x")])]));
    assert_eq!(account.told(Code::OverQuota), ["a"]);
    assert_eq!((account.backend("/1"), account.backend("/c")), (None, Some("shop/b-x:80".into())));
}

#[test]
fn a_full_load_balancer_can_still_swap_its_rules() {
    let mut account = Account::with(&group_stack(&[("a", &[("/1", "x"), ("/2", "x")])]));
    account.refuse = rule_quota(2);
    account.deploy(&group_stack(&[("a", &[("/3", "x"), ("/4", "x")])]));
    assert!(account.backend("/3").is_some() && account.backend("/4").is_some());
}

#[test]
fn the_place_of_a_member_that_aws_refuses_goes_to_the_next() {
    let mut account = roomy_account(refusing_the_word_bad("ValidationError"));
    let mut stack = crowd(101, 1);
    stack.target_groups[0].tags.insert("bad".into(), String::new());
    account.deploy(&stack);
    assert_eq!((account.told(Code::AwsRefused), account.told(Code::OverQuota)), (vec!["m0000"], vec![]));
    assert!(account.backend("/m0100/0").is_some());
}

#[test]
fn after_a_takeover_of_a_full_load_balancer_those_with_live_rules_keep_their_places() {
    let mut stack = crowd(101, 1);
    let mut as_upstream_left_it = stack.clone();
    as_upstream_left_it.hold(&member("m0000"));
    let mut account = roomy_account(rule_quota(100));
    account.deploy(&as_upstream_left_it);
    account.state.memory = Memory::default();
    account.restart();
    account.deploy(&stack);
    assert_eq!((account.writes(), account.told(Code::OverQuota)), (vec![], vec!["m0000"]));

    // A path to a target group that it has needs only a place among the rules.
    account.refuse = rule_quota(101);
    let rules = &mut stack.balancers[0].listeners[0].rules;
    let mut further = rules[100].clone();
    further.spec.conditions = vec![Condition::Path(Patterns::plain(["/further"]))];
    rules.push(further);
    account.deploy(&stack);
    assert!(account.backend("/further").is_some());
    assert_eq!(account.told(Code::OverQuota), ["m0000"]);
}

#[test]
fn members_past_the_quota_of_certificates_are_held_at_once() {
    let mut account = roomy_account(certificate_quota(25));
    account.deploy(&with_own_certificates(crowd(40, 1)));
    assert_eq!((account.count("CreateTargetGroup"), account.over_quota("certificates")), (25, 15));
    assert_eq!((account.rule_count(), account.refused.len()), (25, 1));

    let mut raised = roomy_account(certificate_quota(50));
    raised.deploy(&with_own_certificates(crowd(40, 1)));
    assert_eq!((raised.told(Code::OverQuota), raised.rule_count()), (vec![], 40));
}

#[test]
fn a_member_that_is_held_keeps_none_of_the_certificates_that_were_tried_for_it() {
    let mut account = roomy_account(certificate_quota(25));
    account.deploy(&with_own_certificates(crowd(20, 1)));
    let with_ten_more = |mut stack: Stack| {
        let further = (0..10).map(|index| model::Certificate { arn: format!("more{index}"), owner: member("m0001") });
        stack.balancers[0].listeners[0].certificates.extend(further);
        stack
    };
    account.deploy(&with_ten_more(with_own_certificates(crowd(20, 1))));
    account.deploy(&with_ten_more(with_own_certificates(crowd(21, 1))));
    assert_eq!(account.told(Code::OverQuota), ["m0001"]);
    assert!(account.backend("/m0020/0").is_some());
}

fn probes_left(account: &Account) -> usize {
    account.state.observed.listeners().flat_map(|live| &live.rules).filter(|rule| is_temporary(&rule.spec)).count()
}

#[test]
fn no_probe_stays_on_a_load_balancer_that_is_being_replaced() {
    let mut account = Account::with(&crowd(1, 1));
    let mut probe = Rule { arn: "rule/probe".into(), priority: 50_000, ..account.rules()[0].clone() };
    probe.spec.conditions = never_matching();
    probe.spec.actions = Action::plain_text(404, None).into();
    account.rules().push(probe);
    account.deploy_for(&public(crowd(1, 1)), 60);
    assert_eq!((account.state.observed.balancers.len(), probes_left(&account)), (2, 0));
}

#[test]
fn an_assumed_quota_puts_no_internal_route_on_the_public_load_balancer() {
    let mut account = roomy_account(rule_quota(400));
    account.deploy(&public(crowd(30, 3)));
    account.deploy_for(&crowd(34, 3), 60);
    let counts = account.state.observed.balancers.iter().map(ObservedBalancer::rule_count);
    assert_eq!(Vec::from_iter(counts), [90, 102]);
}

#[test]
fn no_probe_stays_on_somebody_elses_listener() {
    let mut account = roomy_account(rule_quota(200));
    account.revision = Some("test:same".into());
    account.deploy(&crowd(30, 3));
    let listeners = &mut account.state.observed.balancers[0].listeners;
    let mut foreign = ObservedListener::new(listeners[0].listener.clone());
    foreign.listener.arn = "listener/foreign".into();
    foreign.listener.spec.port = 79;
    listeners.insert(0, foreign);
    account.tags.insert("listener/foreign".into(), Tags::new());
    account.deploy(&crowd(34, 3));
    assert_eq!((account.rule_count(), probes_left(&account)), (102, 0));
}

#[test]
fn places_are_counted_on_the_new_load_balancer_once_it_has_the_address() {
    let mut account = roomy_account(Box::new(|_, _| None));
    account.deploy(&crowd(1, 1));
    let mut without_the_second = public(crowd(101, 1));
    without_the_second.hold(&member("m0001"));
    without_the_second.members.remove(1);
    without_the_second.held.clear();
    account.deploy_for(&without_the_second, 60);
    account.deploy_for(&public(crowd(101, 1)), 60);
    assert_eq!(account.told(Code::OverQuota), ["m0001"]);
}

#[test]
fn a_gateway_gets_the_place_that_a_route_gives_up() {
    let gateway = |own: &'static [(&str, &str)], routes| owned_by_the_first(group_stack(&[("a", own), ("b", routes)]));
    let mut account = Account::with(&gateway(&[("/a", "x")], &[("/1", "x"), ("/2", "x")]));
    account.refuse = rule_quota(3);
    account.deploy(&gateway(&[("/a", "x"), ("/b", "x"), ("/c", "x")], &[("/1", "x"), ("/2", "x")]));
    assert_eq!(account.told(Code::OverQuota), ["a"]);
    account.deploy(&gateway(&[("/a", "x"), ("/b", "x")], &[("/1", "x")]));
    assert_eq!((account.told(Code::OverQuota), account.backend("/b").is_some()), (vec![], true));
}

const FOUR_PATHS: MemberSpec = ("web", &[("/1", "x"), ("/2", "x"), ("/3", "x"), ("/4", "x")]);

#[test]
fn a_change_whose_old_and_new_rules_do_not_fit_side_by_side_is_held_and_stops_nobody() {
    let mut account = Account::with(&group_stack(&[FOUR_PATHS]));
    account.refuse = rule_quota(6);
    let mut stack = with_redirect(group_stack(&[FOUR_PATHS, ("z", &[("/z", "x")])]), "arn:good");
    stack.balancers[0].listeners[1].certificates[0].owner = member("z");
    account.deploy(&stack);
    assert_eq!((account.told(Code::OverQuota), account.told(Code::ShortGap)), (vec!["web"], vec![]));
    let balancer = &account.state.observed.balancers[0];
    assert_eq!([80, 443].map(|port| balancer.listener(port).unwrap().rules.len()), [4, 1]);

    account.deploy(&stack);
    assert_eq!((account.writes(), account.told(Code::OverQuota)), (vec![], vec!["web"]));
}

#[test]
fn new_rules_are_not_taken_back_once_old_ones_have_made_room_for_them() {
    let mut account = Account::with(&group_stack(&[("a", &[("/1", "x"), ("/2", "x")])]));
    let is_full = rule_quota(2);
    let is_bad = refusing_the_word_bad("ValidationError");
    account.refuse = Box::new(move |write, observed| is_full(write, observed).or_else(|| is_bad(write, observed)));
    account.deploy(&group_stack(&[("a", &[("/*", "x"), ("/bad", "x")])]));
    assert_eq!(account.told(Code::AwsRefused), ["a"]);
    assert!(account.backend("/1").is_some());
}
