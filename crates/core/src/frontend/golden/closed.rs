//! The cases in which a restriction cannot be enforced, and the check that every restricting annotation has one.

use super::{FrontEnd, cases, diagnostics};
use crate::annotations::{self, Entry, alb, nlb};
use crate::frontend;

const CLOSED: FrontEnd = FrontEnd {
    folder: "closed",
    memberships: frontend::memberships,
    remarks: |_, cluster, settings| diagnostics(&frontend::unclaimed(None, cluster, settings)),
};

#[test]
fn golden_cases() {
    CLOSED.assert_cases();
}

#[test]
fn every_restricting_annotation_has_a_case_in_which_it_holds_its_object() {
    let outcomes: Vec<String> = cases(CLOSED.folder).iter().map(|case| CLOSED.outcome(case)).collect();
    let steps = || outcomes.iter().flat_map(|outcome| outcome.split("\n# then:"));
    let holds = |entry: &Entry, step: &str| {
        let errors = step.lines().filter_map(|line| line.strip_prefix("  Error on ")?.split_once(": "));
        let mut about_it = errors.filter(|(_, text)| {
            let key = text.strip_prefix("annotation ").and_then(|rest| rest.split([':', ' ']).next());
            key.is_some_and(|key| entry.covers(key))
        });
        let held = || step.lines().filter_map(|line| line.strip_prefix("  held: ")).flat_map(|line| line.split(", "));
        about_it.any(|(object, _)| held().any(|held| held == object))
    };
    let restricting = annotations::table().filter(|entry| entry.restricts);
    let lacking: Vec<_> =
        restricting.filter(|entry| !steps().any(|step| holds(entry, step))).map(|entry| entry.pattern).collect();
    assert!(lacking.is_empty(), "no case in tests/golden/closed holds an object over {lacking:?}");
}

#[test]
fn an_annotation_that_sounds_like_a_restriction_is_marked_as_one() {
    const WORDS: &[&str] = &[
        "acl",
        "allow",
        "auth",
        "cidr",
        "deny",
        "internal",
        "jwt",
        "prefix-list",
        "ranges",
        "scheme",
        "security-group",
        "sg-",
    ];
    // These refine a restriction that another key states, or concern the way to the targets.
    let exempt = [
        alb::AUTH_ON_UNAUTHENTICATED_REQUEST.entry,
        alb::AUTH_SCOPE.entry,
        alb::AUTH_SESSION_COOKIE.entry,
        alb::AUTH_SESSION_TIMEOUT.entry,
        alb::MANAGE_BACKEND_SECURITY_GROUP_RULES.entry,
        nlb::MANAGE_BACKEND_SECURITY_GROUP_RULES.entry,
        nlb::EXTRA_SECURITY_GROUPS.entry,
    ];
    for entry in annotations::table().filter(|entry| WORDS.iter().any(|word| entry.pattern.contains(word))) {
        assert_ne!(entry.restricts, exempt.iter().any(|one| one.pattern == entry.pattern), "{}", entry.pattern);
    }
}
