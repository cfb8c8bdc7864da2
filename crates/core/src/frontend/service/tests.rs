use std::collections::BTreeSet;

use super::*;
use crate::annotations::{self, Scope};
use crate::cluster::Change;
use crate::diagnostic::Code;
use crate::frontend;
use crate::frontend::golden::{self, FrontEnd};

const SERVICES: FrontEnd = FrontEnd {
    folder: "service",
    memberships: |cluster, settings| {
        let ids = cluster.services.iter().flat_map(|service| stacks_of(service, cluster, settings));
        let mut seen = BTreeSet::new();
        ids.filter(|id| seen.insert(id.clone())).map(|id| frontend::membership(&id, cluster, settings)).collect()
    },
    remarks: |_, cluster, settings| {
        cluster.services.iter().map(|one| golden::diagnostics(&unclaimed(one, settings))).collect()
    },
};

#[test]
fn golden_cases() {
    SERVICES.assert_cases();
}

#[test]
fn every_key_has_a_case_that_shows_its_effect() {
    let is_read = |entry: &&annotations::Entry| matches!(entry.scope, Scope::Service | Scope::Legacy | Scope::Owner);
    // It asks for a read, and changes nothing that is wanted.
    let is_exempt = |entry: &&annotations::Entry| entry.pattern == annotations::own::REFRESH.name();
    SERVICES.assert_each_has_an_effect(annotations::table().filter(|entry| is_read(entry) && !is_exempt(entry)));
}

#[test]
fn check_refuses_nothing_that_builds_and_finds_what_needs_no_account() {
    for case in golden::cases("service") {
        let (_, cluster, account) = case.scenes().next().unwrap();
        let memberships = (SERVICES.memberships)(&cluster, &case.settings);
        for membership in memberships.iter().filter(|one| !one.members.is_empty() && !one.id.is_group()) {
            let (namespace, name) = membership.id.owner().unwrap();
            let checked = check(cluster.services.get(namespace, name).unwrap(), &cluster, &case.settings);
            let built = account.build(Default::default(), |facts| build(membership, &cluster, &case.settings, facts));
            let is_refused = built.diagnostics.iter().any(Diagnostic::is_error) && case.name != "errors-in-the-account";
            assert_eq!(checked.iter().any(Diagnostic::is_error), is_refused, "{}: {name}: {checked:?}", case.name);
            assert!(checked.iter().all(|one| one.code != Code::LookupFailed));
        }
    }
}

#[test]
fn an_action_uses_the_services_that_it_names() {
    let case = golden::cases("service").into_iter().find(|case| case.name == "actions").unwrap();
    let (_, cluster, _) = case.scenes().next().unwrap();
    let service = cluster.services.get("default", "web").unwrap();
    assert!(uses_service(service, "canary"));
    assert!(!uses_service(service, "web"));
    let change = Change::Service { old: None, new: cluster.services.get("default", "canary").cloned() };
    let affected = crate::frontend::affected(&change, &cluster, &case.settings);
    assert_eq!(Vec::from_iter(affected), stacks_of(service, &cluster, &case.settings));
}
