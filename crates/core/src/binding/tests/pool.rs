use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use lbc_aws_types::{InboundRule, Permission, SecurityGroup, Source};
use proptest::prelude::*;

use super::*;

fn key(n: usize) -> BindingKey {
    BindingKey { kind: Kind::TargetGroupBinding, namespace: "shop".into(), name: n.to_string().as_str().into() }
}

fn source(text: &str) -> Source {
    text.parse().map_or_else(|_| Source::Group(text.into()), Source::Cidr)
}

fn needs(ports: &[(&str, i32)]) -> BTreeSet<NeededRule> {
    let permission =
        |&(from, port)| Permission { protocol: "tcp".into(), from_port: port, to_port: port, source: source(from) };
    ports.iter().map(|entry| NeededRule { group: "sg-node".into(), permission: permission(entry) }).collect()
}

fn sources(needs: &BTreeSet<NeededRule>) -> BTreeSet<Source> {
    needs.iter().map(|need| need.permission.source.clone()).collect()
}

fn pool(collapse: bool) -> RulePool {
    RulePool::new(&Settings::for_tests(&[&format!("--disable-restricted-sg-rules={}", !collapse)]))
}

struct Account {
    pool: RulePool,
    group: SecurityGroup,
    writes: usize,
}

impl Account {
    fn new(collapse: bool) -> Self {
        let group = SecurityGroup { id: "sg-node".into(), name: "node".into(), tags: [].into(), inbound: Vec::new() };
        Self { pool: pool(collapse), group, writes: 0 }
    }

    fn settle(&mut self, sources: &BTreeSet<Source>) {
        let change = self.pool.change(&self.group, sources, false);
        self.writes += usize::from(!change.is_empty());
        let gone = [change.replaced, change.unneeded].concat();
        self.group.inbound.retain(|rule| !gone.contains(&rule.permission));
        let rule = |permission| InboundRule { permission, description: RULE_DESCRIPTION.into() };
        self.group.inbound.extend(change.grant.into_iter().map(rule));
    }

    fn pass_at(&mut self, binding: usize, needs: &BTreeSet<NeededRule>, now: Instant, drain: Duration) {
        let affected = self.pool.widen(&key(binding), needs);
        self.settle(&affected);
        let affected = self.pool.restrict(&key(binding), &sources(needs));
        self.settle(&affected);
        let affected = self.pool.narrow(&key(binding), needs, now, now + drain);
        self.settle(&affected);
    }

    fn pass(&mut self, binding: usize, needs: &BTreeSet<NeededRule>) {
        self.pass_at(binding, needs, Instant::now(), Duration::ZERO);
    }

    fn release(&mut self, binding: usize) {
        let affected = self.pool.restrict(&key(binding), &BTreeSet::new());
        self.settle(&affected);
    }

    fn rules(&self) -> Vec<String> {
        let rules: BTreeSet<_> = self.group.inbound.iter().map(|rule| rule.permission.to_string()).collect();
        rules.into_iter().collect()
    }
}

#[test]
fn ports_from_one_group_become_one_range_and_address_ranges_stay_apart() {
    let rules = |collapse| {
        let mut account = Account::new(collapse);
        account.pass(0, &needs(&[("sg-lb", 80), ("10.0.0.0/8", 80)]));
        account.pass(1, &needs(&[("sg-lb", 90), ("10.0.0.0/8", 90)]));
        account.rules()
    };
    assert_eq!(rules(true), ["tcp 80 from 10.0.0.0/8", "tcp 80-90 from sg-lb", "tcp 90 from 10.0.0.0/8"]);
    assert_eq!(rules(false).len(), 4);
}

#[test]
fn somebody_elses_rule_meets_a_need_and_is_never_revoked() {
    let mut account = Account::new(true);
    let needs = needs(&[("sg-lb", 80)]);
    let permission = needs.first().unwrap().permission.clone();
    account.group.inbound.push(InboundRule { permission, description: "terraform".into() });
    account.pass(0, &needs);
    account.release(0);
    assert_eq!(account.writes, 0);
}

#[test]
fn a_binding_of_unknown_needs_protects_only_its_own_sources() {
    let mut account = Account::new(true);
    account.pass(0, &needs(&[("sg-a", 80)]));
    account.pass(1, &needs(&[("sg-b", 80)]));
    account.pool = pool(true);
    account.pool.inherit(&key(0), [source("sg-a")].into());
    account.pool.inherit(&key(1), [source("sg-b")].into());
    account.release(0);
    account.settle(&[source("sg-b")].into());
    assert_eq!(account.rules(), ["tcp 80 from sg-b"]);
}

#[test]
fn a_port_stays_open_while_targets_drain_but_a_source_goes_at_once() {
    let mut account = Account::new(true);
    let start = Instant::now();
    let drain = Duration::from_secs(120);
    account.pass_at(0, &needs(&[("sg-a", 80), ("sg-b", 80)]), start, drain);
    account.pass_at(0, &needs(&[("sg-a", 90)]), start, drain);
    assert_eq!(account.rules(), ["tcp 80-90 from sg-a"]);
    assert_eq!(account.pool.next_expiry(&key(0)), Some(start + drain));
    account.pass_at(0, &needs(&[("sg-a", 90)]), start + drain, drain);
    assert_eq!(account.rules(), ["tcp 90 from sg-a"]);
}

#[test]
fn beside_another_installation_only_the_rules_that_were_needed_here_are_revoked() {
    for (flags, tag) in [(&["--watch-namespace=shop"][..], "role"), (&[], "kubernetes.io/cluster/other")] {
        let mut account = Account::new(true);
        account.group.tags.insert(tag.into(), "shared".into());
        account.pass(0, &needs(&[("sg-lb", 85), ("10.0.0.0/8", 80)]));
        account.pool = RulePool::new(&Settings::for_tests(flags));
        account.pass(1, &needs(&[("sg-lb", 80), ("sg-lb", 90)]));
        account.release(1);
        account.settle(&[source("10.0.0.0/8")].into());
        assert_eq!(account.rules(), ["tcp 80 from 10.0.0.0/8", "tcp 85 from sg-lb"]);
    }
}

#[test]
fn a_rule_that_another_installation_relies_on_is_spared() {
    let mut account = Account::new(false);
    account.pass(0, &needs(&[("sg-lb", 80), ("sg-lb", 90)]));
    let sources = account.pool.restrict(&key(0), &BTreeSet::new());
    let revoked = |port: Value| {
        let rule = json!({"from": [{"securityGroup": {"groupID": "sg-lb"}}], "ports": [{"port": port}]});
        let mut change = account.pool.change(&account.group, &sources, false);
        change.spare(&possible_permissions(&json!({"spec": {"networking": {"ingress": [rule]}}})), &account.group);
        change.unneeded.iter().map(|rule| rule.from_port).collect::<Vec<_>>()
    };
    assert_eq!(revoked(json!(80)), [90]);
    assert_eq!(revoked(json!("http")), [0; 0]);
}

proptest! {
    #[test]
    fn rules_follow_any_edits_and_a_restart_in_any_order_writes_nothing(
        collapse: bool,
        edits in prop::collection::vec(
            (0..4usize, prop::collection::vec((prop::sample::select(&["sg-a", "sg-b", "10.0.0.0/8"][..]), 1..6i32), 0..3)),
            0..20,
        ),
        order in Just(vec![0usize, 1, 2, 3]).prop_shuffle(),
    ) {
        let mut account = Account::new(collapse);
        let mut bindings = vec![BTreeSet::new(); 4];
        for (binding, ports) in edits {
            bindings[binding] = needs(&ports);
            account.pass(binding, &bindings[binding]);
            for need in bindings.iter().flatten() {
                prop_assert!(account.group.inbound.iter().any(|rule| covers(&rule.permission, &need.permission)));
            }
        }
        let mut fresh = Account::new(collapse);
        order.iter().for_each(|&n| fresh.pass(n, &bindings[n]));
        prop_assert_eq!(account.rules(), fresh.rules());

        account.pool = pool(collapse);
        account.writes = 0;
        order.iter().for_each(|&n| account.pool.inherit(&key(n), sources(&bindings[n])));
        order.iter().for_each(|&n| account.pass(n, &bindings[n]));
        prop_assert_eq!(account.writes, 0);
        order.iter().for_each(|&n| account.release(n));
        prop_assert!(account.rules().is_empty());
    }
}
