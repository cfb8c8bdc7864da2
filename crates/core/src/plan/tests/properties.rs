//! What holds over random sequences of edits to a group.

use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;

use super::*;

const NAMES: [&str; 4] = ["a", "b", "c", "d"];
const PATTERNS: [&str; 7] = ["/*", "/x", "/x*", "/x/*", "/y", "/y*", "/z"];
const PATHS: [&str; 7] = ["/", "/x", "/xx", "/x/1", "/y", "/yy", "/z"];

/// Some of the members, in any order, each with its routes and whether it is broken.
type Config = Vec<(&'static str, Vec<(&'static str, &'static str)>, bool)>;

fn config(broken: f64) -> impl Strategy<Value = Config> {
    let routes = prop::collection::vec((select(&PATTERNS[..]), select(&["one", "two"][..])), 0..4);
    let names = prop::sample::subsequence(NAMES.to_vec(), 1..=4).prop_shuffle();
    (names, prop::collection::vec((routes, prop::bool::weighted(broken)), 4)).prop_map(|(names, rest)| {
        names.into_iter().zip(rest).map(|(name, (routes, broken))| (name, routes, broken)).collect()
    })
}

fn stack_of(config: &Config) -> Stack {
    let mut stack = group_stack(&config.iter().map(|(name, routes, _)| (*name, &routes[..])).collect::<Vec<_>>());
    config.iter().filter(|(.., broken)| *broken).for_each(|(name, ..)| stack.hold(&member(name)));
    stack
}

fn answers(observed: &Observed) -> Vec<Option<String>> {
    PATHS.iter().map(|path| backend(observed, path)).collect()
}

fn rules_of(account: &Account, name: &str) -> Vec<RuleSpec> {
    let observed = &account.state.observed;
    let is_own = |arn: &String| {
        observed.resource_of(&StackId::of_group("shop"), arn).unwrap().starts_with(&format!("shop/{name}-"))
    };
    let rules = observed.listeners().flat_map(|live| &live.rules);
    rules.filter(|rule| rule.spec.actions.target_groups().any(is_own)).map(|rule| rule.spec.clone()).collect()
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 150, rng_seed: RngSeed::Fixed(1), failure_persistence: None, max_shrink_time: 20_000, ..ProptestConfig::default() })]

    #[test]
    fn any_state_converges_to_any_config_and_a_second_plan_is_empty(from in config(0.2), to in config(0.0)) {
        let mut account = Account::with(&stack_of(&from));
        account.deploy(&stack_of(&to));
        let fresh = Account::with(&stack_of(&to));
        prop_assert_eq!(answers(&account.state.observed), answers(&fresh.state.observed));
        prop_assert_eq!(account.state.observed.arns().count(), fresh.state.observed.arns().count());
        account.state.memory = Memory::default();
        account.deploy(&stack_of(&to));
        prop_assert_eq!(account.writes(), [""; 0]);
        account.deploy(&group_stack(&[]));
        prop_assert!(account.state.observed.is_empty());
    }

    #[test]
    fn after_every_write_each_request_has_its_old_answer_or_its_new_one(configs in prop::collection::vec(config(0.25), 2..5)) {
        let mut account = Account::with(&stack_of(&configs[0]));
        for config in &configs[1..] {
            let old = answers(&account.state.observed);
            let before = NAMES.map(|name| rules_of(&account, name));
            account.deploy(&stack_of(config));
            let new = answers(&account.state.observed);
            for (index, (_, observed)) in account.history.iter().enumerate() {
                for (path, (answer, allowed)) in PATHS.iter().zip(answers(observed).iter().zip(old.iter().zip(&new))) {
                    let writes = &account.writes()[..=index];
                    prop_assert!(answer == allowed.0 || answer == allowed.1, "{path} led to {answer:?}, not {allowed:?}, after {writes:?}");
                }
            }
            for (name, before) in NAMES.iter().zip(before) {
                match config.iter().find(|(member, ..)| member == name) {
                    Some((_, _, true)) => prop_assert_eq!(rules_of(&account, name), before, "held member {}", name),
                    Some((_, routes, false)) => prop_assert_eq!(rules_of(&account, name).len(), routes.len()),
                    None => prop_assert_eq!(rules_of(&account, name).len(), 0),
                }
            }
        }
    }

    #[test]
    fn a_crash_after_any_write_ends_as_a_clean_run_does(from in config(0.0), to in config(0.0), crash_at in 1..20_usize) {
        let mut clean = Account::with(&stack_of(&from));
        let mut crashed = Account::with(&stack_of(&from));
        clean.deploy(&stack_of(&to));
        crashed.deploy_with_crash(&stack_of(&to), crash_at);
        prop_assert_eq!(answers(&crashed.state.observed), answers(&clean.state.observed));
        prop_assert_eq!(crashed.state.observed.arns().count(), clean.state.observed.arns().count());
        let count = |account: &Account, kind: &str| account.writes().iter().filter(|write| *write == kind).count();
        for kind in ["CreateTargetGroup", "DeleteTargetGroup", "CreateBalancer", "DeleteBalancer", "CreateListener", "DeleteListener"] {
            prop_assert_eq!(count(&crashed, kind), count(&clean, kind), "{}", kind);
        }
    }
}
