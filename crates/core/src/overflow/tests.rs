use std::collections::BTreeMap;

use lbc_aws_types::{Action, Quota};
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

use super::Forecast;
use crate::assemble::offline::Offline;
use crate::cluster::Cluster;
use crate::facts::Live;
use crate::frontend::{self, golden};
use crate::generated::assert_current;
use crate::model::Stack;
use crate::model::matching::{self, Request};
use crate::settings::Settings;

/// Places the members in an account with this quota of rules, and builds every stack.
fn stacks(mut cluster: Cluster, settings: &Settings, rules: usize) -> Vec<Stack> {
    let forecast = Forecast { settings, quotas: &[(Quota::Rules, rules)].into() };
    forecast.place(&mut cluster);
    let build = |membership| {
        let membership = frontend::with_remote_members(membership, &cluster, settings);
        let mut stack =
            Offline::default().build(Live::default(), |facts| frontend::build(&membership, &cluster, settings, facts));
        stack.diagnostics.extend(forecast.over_quota(&stack));
        stack
    };
    frontend::memberships(&cluster, settings).into_iter().map(build).collect()
}

#[test]
fn golden_cases() {
    for case in golden::cases("overflow") {
        let stacks = case.scenes().flat_map(|(_, cluster, _)| stacks(cluster, &case.settings, 4));
        let text: String = stacks.map(|stack| format!("{stack}{}", golden::diagnostics(&stack.diagnostics))).collect();
        assert_current(&format!("tests/golden/overflow/{}.txt", case.name), &text);
    }
}

const NAMES: [&str; 8] = ["a.x.com", "b.x.com", "c.x.com", "d.x.com", "e.y.com", "f.y.com", "g.y.com", "h.z.com"];
const WIDE_HOSTS: [&str; 3] = ["", "*.x.com", "*.com"];
const PATHS: [&str; 3] = ["/", "/a", "/a/b"];

/// Each member's order, and its rules' hosts and paths.
type Members = Vec<(i32, Vec<(&'static str, &'static str)>)>;

fn members() -> impl Strategy<Value = Members> {
    let host = prop_oneof![12 => select(&NAMES[..]), 1 => select(&WIDE_HOSTS[..])];
    prop::collection::vec((-2..2, prop::collection::vec((host, select(&PATHS[..])), 1..3)), 4..12)
}

/// Each member answers with its own name.
fn cluster_of(members: &Members) -> Cluster {
    let mut cluster = Cluster::default();
    for (number, (order, rules)) in members.iter().enumerate() {
        let name = format!("m{number}");
        let answer =
            json!({"type": "fixed-response", "fixedResponseConfig": {"statusCode": "200", "messageBody": name}});
        let annotations = json!({
            "kubernetes.io/ingress.class": "alb",
            "alb.ingress.kubernetes.io/group.name": "shop",
            "alb.ingress.kubernetes.io/group.order": order.to_string(),
            "alb.ingress.kubernetes.io/actions.answer": answer.to_string(),
            "aws-lbc/max-load-balancers": "20",
        });
        let backend = json!({"service": {"name": "answer", "port": {"name": "use-annotation"}}});
        let rule = |(host, path): &(&str, &str)| json!({"host": host, "http": {"paths": [{"path": path, "pathType": "Prefix", "backend": backend}]}});
        let metadata = json!({"namespace": "default", "name": name, "annotations": annotations});
        let spec = json!({"rules": Value::from_iter(rules.iter().map(rule))});
        cluster
            .insert(
                json!({"apiVersion": "networking.k8s.io/v1", "kind": "Ingress", "metadata": metadata, "spec": spec}),
            )
            .unwrap();
    }
    cluster
}

fn answer(stack: &Stack, request: &Request) -> Option<String> {
    let mut rules = stack.balancers[0].listeners[0].rules.iter();
    let rule = rules.find(|rule| matching::matches(&rule.spec.conditions, request))?;
    let Action::Fixed(response) = &rule.spec.actions.answer else { panic!("{rule:?}") };
    response.body.clone()
}

/// How many load balancers serve the members with a quota of five rules. All of them have to fit.
#[track_caller]
fn balancers_for(members: &Members) -> usize {
    let shards = stacks(cluster_of(members), &Settings::for_tests(&[]), 5);
    let errors = shards.iter().flat_map(|shard| &shard.diagnostics).filter(|found| found.is_error());
    assert_eq!(Vec::from_iter(errors.map(|found| found.object.to_string())), [""; 0]);
    shards.len()
}

#[test]
fn room_is_kept_for_a_wildcard_that_goes_elsewhere() {
    let hosts = ["a.x.com", "b.x.com", "c.x.com", "d.x.com", "e.x.com"].map(|host| (0, vec![(host, "/")]));
    let wildcard = (1, vec![("*.x.com", "/a"), ("*.x.com", "/b")]);
    assert_eq!(balancers_for(&[&hosts[..], &[wildcard]].concat()), 2);
}

#[test]
fn the_small_members_of_many_hosts_do_not_keep_the_large_ones_out() {
    let members = NAMES.map(|host| [(0, vec![(host, "/a"), (host, "/b")]), (1, vec![(host, "/")])]);
    assert_eq!(balancers_for(&members.concat()), NAMES.len());
}

#[test]
fn the_room_that_parts_of_other_hosts_took_is_filled() {
    let members =
        [0, 1].map(|order| NAMES[..4].iter().map(move |host| (order, vec![(*host, PATHS[1 - order as usize])])));
    assert_eq!(balancers_for(&members.into_iter().flatten().collect()), 2);
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 64, rng_seed: RngSeed::Fixed(19), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn each_host_has_one_load_balancer_which_answers_as_a_single_large_one_would(members in members()) {
        let settings = &Settings::for_tests(&[]);
        let large = stacks(cluster_of(&members), settings, 100).remove(0);
        let shards = stacks(cluster_of(&members), settings, 5);
        let mut homes = BTreeMap::new();
        for shard in &shards {
            for resident in shard.members.iter().filter(|member| !shard.ownership.remote.contains(member)) {
                let (_, rules) = &members[resident.name[1..].parse::<usize>().unwrap()];
                for (host, _) in rules.iter().filter(|(host, _)| !host.is_empty()) {
                    prop_assert_eq!(*homes.entry(*host).or_insert(&shard.id), &shard.id);
                }
            }
        }
        for name in NAMES {
            // As DNS does it: the name's own record, or else the narrowest wildcard. Without any, all must agree.
            let record = [name, "*.x.com", "*.com"].into_iter().find(|host| homes.contains_key(host) && matching::fits(host, name));
            for shard in shards.iter().filter(|shard| record.is_none_or(|host| *homes[host] == shard.id)) {
                for request in PATHS.map(|path| Request::get(name, path)) {
                    prop_assert_eq!(answer(shard, &request), answer(&large, &request), "{:?} on {}", request, shard.id);
                }
            }
        }
    }
}
