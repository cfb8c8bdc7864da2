use proptest::prelude::*;
use serde_json::json;

use super::*;
use crate::annotations::{self, Entry, Scope, alb};
use crate::facts::Facts;
use crate::frontend;
use crate::frontend::golden::{self, FrontEnd};
use crate::model::StackId;

const INGRESSES: FrontEnd = FrontEnd {
    folder: "ingress",
    memberships: |cluster, settings| {
        let borrowed = frontend::memberships(cluster, settings).into_iter().filter(|one| one.id.is_borrowed());
        memberships(cluster, settings).into_iter().chain(borrowed).collect()
    },
    remarks: |_, cluster, settings| {
        let outside = cluster.ingresses.iter().filter(|one| stacks_of(one, cluster, settings).is_empty());
        outside.map(|one| golden::diagnostics(&unclaimed(one, cluster, settings))).collect()
    },
};

fn entries() -> impl Iterator<Item = &'static Entry> {
    annotations::table().filter(|entry| {
        !matches!(
            entry.scope,
            Scope::Service | Scope::Endpoints | Scope::Legacy | Scope::Pod | Scope::Namespace | Scope::Binding
        )
    })
}

fn first_step(name: &str) -> (Cluster, Settings) {
    let case = golden::cases("ingress").into_iter().find(|case| case.name == name).unwrap();
    let (_, cluster, _) = case.scenes().next().unwrap();
    (cluster, case.settings)
}

#[test]
fn golden_cases() {
    INGRESSES.assert_cases();
}

#[test]
fn every_key_has_a_case_that_shows_its_effect() {
    let exempt = [
        // It is written and never read.
        alb::DRY_RUN_PLAN.name(),
        // It counts in placement, which has cases of its own.
        annotations::own::MAX_LOAD_BALANCERS.name(),
        // It asks for a read, and changes nothing that is wanted.
        annotations::own::REFRESH.name(),
        // It only ends a warning, as a case in `closed` shows.
        annotations::own::YIELDS_TO.name(),
    ];
    INGRESSES.assert_each_has_an_effect(entries().filter(|entry| !exempt.contains(&entry.pattern)));
}

#[test]
fn one_membership_is_the_same_as_among_all() {
    for case in golden::cases("ingress") {
        for (_, cluster, _) in case.scenes() {
            for among_all in memberships(&cluster, &case.settings) {
                assert_eq!(membership(&among_all.id, &cluster, &case.settings), among_all);
            }
        }
    }
}

#[test]
fn a_change_to_a_service_reaches_the_stacks_that_use_it() {
    let mut reached = 0;
    for case in golden::cases("ingress") {
        for (_, cluster, _) in case.scenes() {
            for service in cluster.services.iter() {
                let users = cluster.ingresses.in_namespace(&service.meta.namespace);
                let users = users.filter(|one| uses_service(one, &service.meta.name));
                let change = crate::cluster::Change::Service { old: None, new: Some(service.clone()) };
                let affected = crate::frontend::affected(&change, &cluster, &case.settings);
                for id in users.flat_map(|one| stacks_of(one, &cluster, &case.settings)) {
                    assert!(affected.contains(&id), "{}: {id}", case.name);
                    reached += 1;
                }
            }
        }
    }
    assert!(reached > 0);
}

#[test]
fn check_judges_a_draft_and_not_the_stored_ingress() {
    let (cluster, settings) = first_step("group");
    let mut draft = Ingress::clone(cluster.ingresses.get("default", "a").unwrap());
    assert_eq!(check(&draft, &cluster, &settings), []);
    draft.meta.annotations = [(alb::GROUP_NAME.name(), "shop"), (alb::SCHEME.name(), "internal")].into_iter().collect();
    let found = check(&draft, &cluster, &settings);
    assert!(matches!(&found[..], [one] if one.message == "scheme differs from that of Ingress default/b"), "{found:?}");
}

#[test]
fn backends_and_actions_use_services() {
    let (cluster, _) = first_step("actions");
    let uses = |service| uses_service(cluster.ingresses.get("default", "web").unwrap(), service);
    assert_eq!(["canary", "absent", "split", "other"].map(uses), [true, true, false, false]);
}

#[test]
fn a_live_balancer_with_plain_settings_needs_no_read() {
    let (cluster, settings) = first_step("defaults");
    let membership = memberships(&cluster, &settings).remove(0);
    let stack = Offline::default().build(Live::default(), |facts| build(&membership, &cluster, &settings, facts));
    let mut facts = Facts::new(Offline::VPC_ID, golden::deployed(&stack));
    assert_eq!(build(&membership, &cluster, &settings, &facts), stack);
    assert_eq!(facts.take_open_questions(), [].into());
}

/// Arbitrary text, and text that gets some way into the parsers.
#[test]
fn the_name_of_a_frontend_nlb_is_not_the_users_even_if_that_of_the_alb_is() {
    let settings = Settings::for_tests(&["--ingress-class=", "--default-target-type=ip"]);
    let mut cluster =
        Cluster::from_yaml("{apiVersion: v1, kind: Service, metadata: {name: web}, spec: {ports: [{port: 80}]}}");
    let annotations = json!({alb::LOAD_BALANCER_NAME.name(): "shop", alb::ENABLE_FRONTEND_NLB.name(): "true"});
    let metadata = json!({"name": "web", "annotations": annotations});
    let spec = json!({"defaultBackend": {"service": {"name": "web", "port": {"number": 80}}}});
    cluster
        .insert(json!({"apiVersion": "networking.k8s.io/v1", "kind": "Ingress", "metadata": metadata, "spec": spec}))
        .unwrap();
    let membership = memberships(&cluster, &settings).remove(0);
    let stack = Offline::default().build(Live::default(), |facts| build(&membership, &cluster, &settings, facts));
    let names: Vec<_> = stack.balancers.iter().map(|one| (one.spec.name.as_str(), one.named_by_user)).collect();
    assert_eq!(names, [("shop", true), ("shop-nlb", false)]);
}

fn value() -> impl Strategy<Value = String> {
    let words = r#"(true|oidc|443|ip|80=80|a=b|[\[\]{}:,=\\\n ]|"(type|forward|field|values|port|mode|HTTPS|forwardConfig)"|null|-?[0-9]{1,12})*"#;
    prop_oneof![any::<String>(), proptest::string::string_regex(words).unwrap()]
}

proptest! {
    #[test]
    fn no_value_of_a_newcomer_disturbs_its_neighbour(
        stated in proptest::collection::vec((proptest::sample::select(Vec::from_iter(entries().map(Entry::stem))), value()), 1..5),
    ) {
        let settings = Settings::for_tests(&["--ingress-class=", "--default-target-type=ip"]);
        let mut cluster = Cluster::from_yaml("{apiVersion: v1, kind: Service, metadata: {name: web}, spec: {ports: [{port: 80}]}}");
        let ingress = |name: &str, mut annotations: serde_json::Value, port| {
            annotations[alb::GROUP_NAME.name()] = "shop".into();
            let path = json!({"path": format!("/{name}"), "pathType": "Exact", "backend": {"service": {"name": "web", "port": port}}});
            let metadata = json!({"name": name, "annotations": annotations});
            let spec = json!({"rules": [{"http": {"paths": [path]}}]});
            json!({"apiVersion": "networking.k8s.io/v1", "kind": "Ingress", "metadata": metadata, "spec": spec})
        };
        let deploy = |cluster: &Cluster, live| {
            let membership = membership(&StackId::of_group("shop"), cluster, &settings);
            Offline::default().build(live, |facts| build(&membership, cluster, &settings, facts))
        };
        let good = cluster.insert(ingress("good", json!({}), json!({"number": 80}))).unwrap().unwrap();
        let before = deploy(&cluster, Live::default());

        let key = |stem: &str| if stem.ends_with('.') { format!("{stem}web") } else { stem.to_owned() };
        let annotations = stated.iter().map(|(stem, value)| (key(stem), value.clone())).collect();
        let port = if stated.len() % 2 == 0 { json!({"number": 80}) } else { json!({"name": "use-annotation"}) };
        let new = cluster.insert(ingress("new", annotations, port)).unwrap().unwrap();
        let after = deploy(&cluster, golden::deployed(&before));

        prop_assert!(!after.is_held(&good), "{:?}", after.diagnostics);
        prop_assert!(after.diagnostics.iter().all(|one| one.object == new || !one.is_error()));
        if after.held.contains(&new) {
            prop_assert_eq!(after.balancers, before.balancers);
            prop_assert_eq!(after.security_group, before.security_group);
        }
    }
}
