//! Members that share rules and target groups.

use super::*;
use crate::model::matching::hosts;

/// A member's name, and its routes as host, path and backend. An empty host is none.
pub(super) type Site = (String, Vec<(String, String, String)>);

pub(super) fn stack_of(sites: &[Site]) -> Stack {
    let routes: Vec<Vec<(&str, &str)>> = sites
        .iter()
        .map(|(_, routes)| routes.iter().map(|(_, path, backend)| (&**path, &**backend)).collect())
        .collect();
    let mut stack =
        group_stack(&sites.iter().zip(&routes).map(|((name, _), routes)| (&**name, &routes[..])).collect::<Vec<_>>());
    let hosts = sites.iter().flat_map(|(_, routes)| routes).map(|(host, ..)| host);
    let rules = stack.balancers.iter_mut().flat_map(|balancer| &mut balancer.listeners[0].rules);
    for (rule, host) in rules.zip(hosts).filter(|(_, host)| !host.is_empty()) {
        rule.spec.conditions.push(Condition::Host(Patterns::plain([host])));
    }
    stack
}

/// The backend that a request reaches.
pub(super) fn answer(observed: &Observed, host: &str, path: &str) -> Option<String> {
    let listener = observed.balancers.first()?.listener(80)?;
    let rule = listener.rules.iter().find(|rule| matches(&rule.spec.conditions, &Request::get(host, path)))?;
    let groups: Vec<_> = rule.spec.actions.serving_target_groups().collect();
    assert_eq!(groups.len(), 1, "{host}{path} is split between {groups:?}");
    let resource = observed.resource_of(&StackId::of_group("shop"), groups[0]).expect("its target group is gone");
    Some(resource.rsplit_once('-').unwrap().1.trim_end_matches(":80").to_owned())
}

/// As AWS does, with these quotas.
pub(super) fn within_limits(rules: usize, groups: usize) -> Refuse {
    Box::new(move |write, observed| {
        let (Write::CreateRule { spec, .. } | Write::ModifyRule { spec, .. }) = write else { return None };
        assert!(crate::limits::fits_one_rule(&spec.conditions), "{spec:?}");
        let mut after = observed.clone();
        let is_new = matches!(write, Write::CreateRule { .. });
        after.record(write.clone(), if is_new { Reply::Created("new".into()) } else { Reply::Done });
        let used: BTreeSet<&String> = after.balancers[0].actions().flat_map(Actions::target_groups).collect();
        match write {
            _ if after.balancers[0].rule_count() > rules => Some(refusal(ErrorKind::Quota, "TooManyRules")),
            _ if used.len() > groups => Some(refusal(ErrorKind::Quota, "TooManyUniqueTargetGroupsPerLoadBalancer")),
            _ => format!("{spec:?}").contains("bad.").then(|| refusal(ErrorKind::Invalid, "ValidationError")),
        }
    })
}

fn host(number: usize) -> String {
    format!("h{number}.example.com")
}

fn name(number: usize) -> String {
    format!("m{number:04}")
}

fn site(number: usize, backend: &str) -> Site {
    (name(number), vec![(host(number), "/*".into(), backend.into())])
}

fn sites(numbers: impl IntoIterator<Item = usize>) -> Vec<Site> {
    numbers.into_iter().map(|number| site(number, "web")).collect()
}

fn packed(sites: &[Site]) -> Stack {
    let mut stack = stack_of(sites);
    stack.packing = stack.members.iter().cloned().collect();
    stack
}

fn holding(mut stack: Stack, number: usize) -> Stack {
    stack.hold(&member(&name(number)));
    stack
}

fn account_with(stack: &Stack) -> Account {
    let mut account = Account { refuse: within_limits(100, 100), most_writes: 900, ..Account::new() };
    account.deploy(stack);
    account
}

impl Account {
    /// How many rules and target groups there are.
    fn size(&self) -> (usize, usize) {
        (self.state.observed.balancers[0].rule_count(), self.state.observed.target_groups.len())
    }

    fn served(&self, below: usize) -> Vec<usize> {
        (0..below).filter(|number| answer(&self.state.observed, &host(*number), "/").is_some()).collect()
    }

    fn assert_served_throughout(&self, numbers: impl Iterator<Item = usize> + Clone) {
        for (write, observed) in self.history.iter().filter(|(write, _)| format!("{write:?}").contains("Rule")) {
            let rules = observed.listeners().flat_map(|live| &live.rules);
            let serving = rules.filter(|rule| rule.spec.actions.serving_target_groups().count() == 1);
            let served: BTreeSet<&String> = serving.flat_map(|rule| &hosts(&rule.spec.conditions).values).collect();
            let lost = numbers.clone().find(|number| !served.contains(&host(*number)));
            assert_eq!(lost, None, "after {write:?}");
        }
    }

    fn lose_memory(&mut self) {
        self.state.memory = Memory::default();
        self.restart();
    }
}

#[test]
fn a_host_comes_changes_and_goes_with_one_write_each() {
    let mut account = account_with(&packed(&sites(0..10)));
    assert_eq!(account.size(), (3, 1));
    let mut renamed = sites(0..11);
    renamed[2].1[0].0 = host(20);
    let without_one: Vec<Site> = renamed.iter().filter(|(one, _)| *one != name(5)).cloned().collect();
    for sites in [sites(0..11), renamed, without_one] {
        account.deploy(&packed(&sites));
        assert_eq!(account.writes(), ["ModifyRule"]);
    }
    assert_eq!(account.served(30), [0, 1, 3, 4, 6, 7, 8, 9, 10, 20]);
}

#[test]
fn gaps_stay_across_a_restart_and_a_lost_memory() {
    let mut account = account_with(&packed(&sites(0..12)));
    let sparse = packed(&sites([0, 4, 8, 9]));
    account.deploy(&sparse);
    assert_eq!(account.size(), (3, 1));
    for forget in [Account::restart, Account::lose_memory] {
        forget(&mut account);
        account.deploy(&sparse);
        assert_eq!(account.writes(), [""; 0]);
    }
}

#[test]
fn gaps_are_closed_when_another_rule_needs_the_room() {
    let mut account = account_with(&packed(&sites(0..400)));
    let mut sparse = sites((0..400).step_by(4));
    account.deploy(&packed(&sparse));
    assert_eq!(account.size(), (100, 1));
    sparse.push(site(400, "other"));
    account.deploy(&packed(&sparse));
    account.assert_served_throughout((0..400).step_by(4));
    assert_eq!((account.size(), account.served(401).len()), ((100, 2), 101));
}

#[test]
fn a_held_member_keeps_its_host_while_its_neighbours_come_and_go() {
    for forget in [Account::restart, Account::lose_memory] {
        let mut account = account_with(&packed(&sites(0..4)));
        forget(&mut account);
        account.deploy(&holding(packed(&sites(0..4)), 0));
        assert_eq!(account.writes(), [""; 0]);
        account.deploy(&holding(packed(&sites([0, 2, 3, 7])), 0));
        assert_eq!((account.writes(), account.served(9)), (vec!["ModifyRule".into()], vec![0, 2, 3, 7]));
        account.deploy(&holding(packed(&sites([0])), 0));
        assert_eq!((account.size(), account.served(9)), ((1, 1), vec![0]));
    }
}

#[test]
fn without_a_record_a_departing_member_is_known_by_its_host() {
    let mut account = account_with(&packed(&sites(0..3)));
    account.lose_memory();
    account.context.departing_hosts.insert(host(1), member(&name(1)));
    account.deploy(&holding(packed(&sites([0, 2])), 0));
    assert_eq!(account.served(3), [0, 2]);
}

#[test]
fn a_host_that_aws_refuses_stops_no_other_in_its_rule() {
    let mut all = sites(0..4);
    all[1].1.push(("bad.example.com".into(), "/*".into(), "web".into()));
    let mut account = account_with(&packed(&all));
    for _ in 0..2 {
        assert_eq!(account.served(4), [0, 2, 3]);
        assert_eq!(account.told(Code::AwsRefused), [name(1)]);
        account.deploy(&packed(&all));
    }
}

#[test]
fn a_change_that_aws_refuses_halfway_is_taken_back_out_of_the_shared_rule() {
    let mut all = sites(0..3);
    let mut account = account_with(&packed(&all));
    all[1].1.extend([(host(7), "/*".into(), "web".into()), ("bad.example.com".into(), "/x".into(), "web".into())]);
    account.deploy(&packed(&all));
    account.assert_served_throughout(0..3);
    assert_eq!(account.served(9), [0, 1, 2]);
}

#[test]
fn switching_on_needs_no_room_under_either_quota() {
    for backends in [1, 7, 50] {
        let all: Vec<Site> = (0..100).map(|number| site(number, &format!("b{}", number % backends))).collect();
        let mut account = account_with(&stack_of(&all));
        assert_eq!(account.size(), (100, 100));
        account.deploy(&packed(&all));
        account.assert_served_throughout(0..100);
        let rules = (0..backends).map(|backend| (backend..100).step_by(backends).count().div_ceil(4)).sum();
        assert_eq!(account.size(), (rules, backends));
        assert!(account.refused.is_empty() && account.writes().iter().all(|write| !write.starts_with("Create")));
    }
}

#[test]
fn switching_off_gives_each_member_its_own_again() {
    let all = sites(0..100);
    let mut account = account_with(&packed(&all));
    account.deploy(&stack_of(&all));
    account.assert_served_throughout(0..100);
    assert_eq!(account.size(), (100, 100));
    assert!(!account.state.memory.has_parts());
    assert!(account.state.observed.tags.values().all(|tags| !tags.contains_key("aws-lbc/shared")));
}

#[test]
fn switching_off_past_the_quota_leaves_what_serves() {
    let all = sites(0..150);
    let mut account = account_with(&packed(&all));
    account.deploy(&stack_of(&all));
    account.assert_served_throughout(0..150);
    assert!(!account.told(Code::OverQuota).is_empty());
    assert!(account.rounds <= 60, "{} rounds", account.rounds);
    account.deploy(&stack_of(&all));
    assert_eq!(account.writes(), [""; 0]);
    account.deploy(&packed(&all));
    account.assert_served_throughout(0..150);
    assert_eq!((account.size().1, account.told(Code::OverQuota).len()), (1, 0));
}

#[test]
fn a_host_that_joins_a_rule_fits_on_a_full_load_balancer() {
    let mut all: Vec<Site> = (0..100).map(|number| site(number, &format!("b{number}"))).collect();
    let mut account = account_with(&packed(&all));
    all.extend([site(100, "b100"), site(101, "b7")]);
    account.deploy(&packed(&all));
    assert_eq!(account.writes(), ["ModifyRule"]);
    assert_eq!(account.told(Code::OverQuota), [name(100)]);
}

#[test]
fn a_thousand_members_fill_the_load_balancer_in_few_rounds() {
    let all: Vec<Site> = (0..1000).map(|number| site(number, &format!("b{}", number % 300))).collect();
    let account = account_with(&packed(&all));
    assert_eq!((account.size(), account.told(Code::OverQuota).len()), ((100, 100), 600));
    assert!(account.rounds <= 20, "{} rounds", account.rounds);
}

fn with_check_path(mut stack: Stack, numbers: &[usize], path: &str) -> Stack {
    for group in stack.target_groups.iter_mut().filter(|group| numbers.iter().any(|one| group.owner.name == name(*one)))
    {
        group.spec.health_check.path = Some(path.into());
        group.share_key = Some(format!("web{path}"));
    }
    stack
}

#[test]
fn settings_change_in_place_only_if_no_other_member_has_the_group() {
    let all = || packed(&sites(0..3));
    let mut account = account_with(&all());
    account.deploy(&with_check_path(all(), &[0, 1, 2], "/all"));
    assert_eq!(account.writes(), ["Tag", "SetHealthCheck"]);

    let check_paths = |account: &Account| -> Vec<String> {
        account.state.observed.target_groups.iter().filter_map(|one| one.spec.health_check.path.clone()).collect()
    };
    account.lose_memory();
    account.deploy(&holding(with_check_path(all(), &[0, 1, 2], "/most"), 2));
    account.assert_served_throughout(0..3);
    assert_eq!(check_paths(&account), ["/all", "/most"]);
}

#[test]
fn a_member_that_does_not_pack_keeps_its_own_rule_and_group() {
    let mut stack = packed(&sites(0..3));
    stack.packing.remove(&member(&name(0)));
    assert_eq!(account_with(&stack).size(), (2, 2));
}

#[test]
fn rules_are_not_merged_across_one_that_shares_their_requests() {
    let between = (name(1), vec![(String::new(), "/api".into(), "api".into())]);
    let account = account_with(&packed(&[site(0, "web"), between, site(2, "web"), site(3, "web")]));
    assert_eq!(account.size(), (3, 2));
    let answers = [0, 2].map(|number| answer(&account.state.observed, &host(number), "/api").unwrap());
    assert_eq!(answers, ["web", "api"]);
}

#[test]
fn a_login_a_transform_or_a_tag_keeps_rules_apart() {
    let mut stack = secure(packed(&sites(0..6)), &[(&name(0), "certificate")]);
    let rules = &mut stack.balancers[0].listeners[0].rules;
    rules[0].spec.actions.auth = Some(oidc("one"));
    rules[1].spec.actions.auth = Some(oidc("another"));
    rules[2].spec.transforms = vec![Transform { kind: TransformKind::Url, rewrites: Vec::new() }];
    rules[3].tags.insert("team".into(), "a".into());
    let mut account = account_with(&stack);
    assert_eq!(account.size(), (5, 1));
    stack.balancers[0].listeners[0].rules[1].spec.actions.auth = Some(oidc("rotated"));
    account.deploy(&stack);
    assert_eq!(account.writes(), ["ModifyRule"]);
}

#[test]
fn a_member_whose_new_backend_is_not_healthy_waits_alone() {
    let mut all = sites(0..4);
    let mut account = account_with(&packed(&all));
    account.health.insert("sick", vec![TargetState::Unhealthy]);
    all[1] = site(1, "sick");
    all[2] = site(7, "web");
    all.sort();
    account.deploy_for(&packed(&all), 60);
    account.assert_served_throughout([0, 1, 3].into_iter());
    assert_eq!(account.served(9), [0, 1, 3, 7]);
    assert_eq!(answer(&account.state.observed, &host(1), "/").unwrap(), "web");
}

#[test]
fn a_replacement_is_packed_too_and_takes_over() {
    let mut account = account_with(&packed(&sites(0..6)));
    account.refuse = Box::new(|_, _| None);
    account.deploy(&public(packed(&sites(0..6))));
    assert_eq!((account.state.observed.balancers.len(), account.size()), (1, (2, 1)));
}

fn site_with(number: usize, routes: &[(&str, &str, &str)]) -> Site {
    (
        name(number),
        routes.iter().map(|(host, path, backend)| ((*host).into(), (*path).into(), (*backend).into())).collect(),
    )
}

#[test]
fn a_renumbering_does_not_change_the_layout_that_asked_for_it() {
    let neighbour = site_with(1, &[("b.com", "/*", "two")]);
    let before = site_with(0, &[("c.com", "/r", "one"), ("a.com", "/*", "one")]);
    let mut account = account_with(&packed(&[before, neighbour.clone()]));
    let after = site_with(0, &[("a.com", "/*", "two"), ("a.com", "/q", "two"), ("b.com", "/p", "one")]);
    account.deploy(&packed(&[after, neighbour]));
    assert!(account.writes().len() <= 6, "{:?}", account.writes());
    assert_eq!(answer(&account.state.observed, "b.com", "/p").unwrap(), "one");
}

#[test]
fn a_member_can_leave_a_host_that_a_held_one_has_too() {
    let both = [0, 1].map(|number| site_with(number, &[("a.com", "/*", "web")]));
    let mut account = account_with(&packed(&both));
    account.deploy(&holding(stack_of(&both), 0));
    assert_eq!(account.size(), (2, 2));

    let mut account = account_with(&packed(&both));
    account.deploy(&holding(packed(&both[..1]), 0));
    assert_eq!(account.writes(), [""; 0]);
    assert!(!account.state.memory.routes_for(&member(&name(1)), &account.state.observed));
}
