//! Packed and unpacked rules give every request the same answer, over random sequences of edits and holds.

use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;

use super::packing::{Site, answer, stack_of, within_limits};
use super::*;

const NAMES: [&str; 7] = ["a", "b", "c", "d", "e", "f", "g"];
const HOST_PATTERNS: [&str; 9] =
    ["", "*.x.com", "1.x.com", "2.x.com", "3.x.com", "1.y.com", "2.y.com", "3.y.com", "4.y.com"];
const PATH_PATTERNS: [&str; 8] = ["/*", "/*", "/*", "/*", "/p", "/p*", "/q", "/r"];
const HOSTS: [&str; 9] =
    ["z.com", "0.x.com", "1.x.com", "2.x.com", "3.x.com", "1.y.com", "2.y.com", "3.y.com", "4.y.com"];
const PATHS: [&str; 5] = ["/", "/p", "/pp", "/q", "/r"];

#[derive(Clone, Debug)]
struct Member {
    site: Site,
    packs: bool,
    is_held: bool,
}

#[derive(Clone, Debug)]
enum Edit {
    Put(Member),
    Delete(&'static str),
    Hold(&'static str, bool),
    Backend(&'static str, &'static str),
    MoveToTheTop(&'static str),
    SwitchAll(bool),
}

fn member_strategy() -> impl Strategy<Value = Member> {
    let route = (select(&HOST_PATTERNS[..]), select(&PATH_PATTERNS[..]), select(&["one", "one", "one", "two"][..]));
    let route = route.prop_map(|(host, path, backend)| (host.to_owned(), path.to_owned(), backend.to_owned()));
    (select(&NAMES[..]), prop::collection::vec(route, 1..4), prop::bool::weighted(0.9))
        .prop_map(|(name, routes, packs)| Member { site: (name.into(), routes), packs, is_held: false })
}

/// Each has the edits that the controller sees at once.
fn history() -> impl Strategy<Value = Vec<Vec<Edit>>> {
    let name = || select(&NAMES[..]);
    let edit = prop_oneof![
        4 => member_strategy().prop_map(Edit::Put),
        2 => name().prop_map(Edit::Delete),
        3 => (name(), any::<bool>()).prop_map(|(name, is_held)| Edit::Hold(name, is_held)),
        1 => (name(), select(&["one", "two"][..])).prop_map(|(name, backend)| Edit::Backend(name, backend)),
        1 => name().prop_map(Edit::MoveToTheTop),
        1 => any::<bool>().prop_map(Edit::SwitchAll),
    ];
    let start = prop::collection::vec(member_strategy().prop_map(Edit::Put), 4..12);
    (start, prop::collection::vec(prop::collection::vec(edit, 1..4), 1..6))
        .prop_map(|(start, later)| [vec![start], later].concat())
}

fn apply(members: &mut Vec<Member>, edit: &Edit) {
    let place = |name: &str| members.iter().position(|member| member.site.0 == name);
    match edit {
        Edit::Put(new) => match place(&new.site.0) {
            Some(place) => members[place] = new.clone(),
            None => members.push(new.clone()),
        },
        Edit::Delete(name) if members.len() > 1 => members.retain(|member| member.site.0 != *name),
        Edit::Delete(_) => {}
        Edit::Hold(name, is_held) => place(name).into_iter().for_each(|place| members[place].is_held = *is_held),
        Edit::Backend(name, backend) => {
            place(name).into_iter().for_each(|place| members[place].site.1[0].2 = (*backend).into());
        }
        Edit::MoveToTheTop(name) => members.sort_by_key(|member| member.site.0 != *name),
        Edit::SwitchAll(packs) => members.iter_mut().for_each(|member| member.packs = *packs),
    }
}

fn stack(members: &[Member], may_pack: bool) -> Stack {
    let mut stack = stack_of(&members.iter().map(|one| one.site.clone()).collect::<Vec<_>>());
    stack.packing = members.iter().filter(|one| one.packs && may_pack).map(|one| member(&one.site.0)).collect();
    members.iter().filter(|one| one.is_held).for_each(|one| stack.hold(&member(&one.site.0)));
    stack
}

fn requests() -> impl Iterator<Item = (&'static str, &'static str)> {
    HOSTS.into_iter().flat_map(|host| PATHS.map(|path| (host, path)))
}

fn answers(observed: &Observed) -> Vec<Option<String>> {
    requests().map(|(host, path)| answer(observed, host, path)).collect()
}

fn account(rules: usize) -> Account {
    Account { refuse: within_limits(rules, 100), most_writes: 300, ..Account::new() }
}

/// A member's live routes, in a form that does not depend on packing.
fn routes_of(account: &Account, name: &str) -> BTreeSet<(Vec<Condition>, Vec<String>)> {
    let state = account.state.unpacked();
    let key = crate::plan::state::memory::member_key(&member(name));
    let rules = state.observed.listeners().flat_map(|live| &live.rules);
    let own = rules.filter(|rule| state.memory.owners(&rule.arn).is_some_and(|owners| owners.contains(&key)));
    let groups = |rule: &Rule| rule.spec.actions.serving_target_groups().cloned().collect();
    own.map(|rule| (crate::plan::canonical::canonical_conditions(&rule.spec.conditions), groups(rule))).collect()
}

fn check_each_write(account: &Account, old: &[Option<String>]) -> Result<(), TestCaseError> {
    let new = answers(&account.state.observed);
    for (index, (_, observed)) in account.history.iter().enumerate() {
        for (request, (answer, allowed)) in requests().zip(answers(observed).iter().zip(old.iter().zip(&new))) {
            prop_assert!(
                answer == allowed.0 || answer == allowed.1,
                "{request:?} led to {answer:?}, not {allowed:?}, after {:?}",
                &account.writes()[..=index]
            );
        }
    }
    Ok(())
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 60, rng_seed: RngSeed::Fixed(1), failure_persistence: None, max_shrink_time: 20_000, ..ProptestConfig::default() })]

    #[test]
    fn packed_rules_answer_as_unpacked_ones_do_and_each_write_keeps_an_old_or_new_answer(history in history()) {
        let mut members = Vec::new();
        let mut packed = account(100);
        let mut unpacked = account(100);
        for edits in &history {
            edits.iter().for_each(|edit| apply(&mut members, edit));
            let old = answers(&packed.state.observed);
            let held: Vec<&str> = members.iter().filter(|one| one.is_held).map(|one| &*one.site.0).collect();
            let of_the_held = |account: &Account| held.iter().map(|name| routes_of(account, name)).collect::<Vec<_>>();
            let before = of_the_held(&packed);
            packed.deploy(&stack(&members, true));
            check_each_write(&packed, &old)?;
            prop_assert_eq!(of_the_held(&packed), before);
            unpacked.deploy(&stack(&members, false));
            prop_assert_eq!(answers(&packed.state.observed), answers(&unpacked.state.observed));
            packed.restart();
            packed.deploy(&stack(&members, true));
            prop_assert_eq!(packed.writes(), [""; 0]);
        }
    }

    #[test]
    fn a_crash_or_a_lost_memory_changes_no_answer(history in history(), crash_at in 1..8_usize, loses_memory in any::<bool>()) {
        let mut members = Vec::new();
        let mut packed = account(100);
        for edits in &history {
            edits.iter().for_each(|edit| apply(&mut members, edit));
            members.iter_mut().for_each(|member| member.is_held = false);
            let old = answers(&packed.state.observed);
            if loses_memory {
                packed.state.memory = Memory::default();
            }
            packed.deploy_with_crash(&stack(&members, true), crash_at);
            check_each_write(&packed, &old)?;
            let fresh = Account::with(&stack(&members, false));
            prop_assert_eq!(answers(&packed.state.observed), answers(&fresh.state.observed));
        }
    }

    #[test]
    fn under_a_tight_quota_a_member_gets_its_rules_or_is_told(history in history(), quota in 4..12_usize) {
        let mut members = Vec::new();
        let mut packed = account(quota);
        for edits in &history {
            edits.iter().for_each(|edit| apply(&mut members, edit));
            members.iter_mut().for_each(|member| (member.is_held, member.packs) = (false, true));
            packed.deploy(&stack(&members, true));
            let misfits = packed.told(Code::OverQuota);
            for member in members.iter().filter(|member| !misfits.contains(&&*member.site.0)) {
                let places: BTreeSet<_> = member.site.1.iter().map(|(host, path, _)| (host, path)).collect();
                let live: BTreeSet<_> = routes_of(&packed, &member.site.0).into_iter().map(|(place, _)| place).collect();
                prop_assert_eq!(live.len(), places.len(), "{:?}", member);
            }
        }
    }
}
