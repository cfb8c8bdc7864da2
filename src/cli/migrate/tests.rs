use std::collections::BTreeSet;

use ipnet::IpNet;
use lbc_aws::{Action, Condition, Patterns, TransformKind};
use lbc_core::assemble::offline::Offline;
use lbc_core::cluster::Cluster;
use lbc_core::facts::Live;
use lbc_core::frontend;
use lbc_core::frontend::{golden, ingress};
use lbc_core::generated::assert_current;
use lbc_core::model::matching::{Request, matches};
use lbc_core::model::{Listener, Membership, Stack, StackId, StackKind, TargetGroupRef, Targets, render};
use lbc_core::settings::Settings;
use serde_json::Value;

use super::migration::{Migration, Note, Options};

fn migrate(cluster: &Cluster, settings: &Settings) -> Migration {
    let options = Options { class: "aws-alb".into(), dry_run: false, in_place: false, namespace: None };
    Migration::of(cluster.clone(), settings, &options, Vec::new())
}

#[test]
fn the_manifests_and_notes_are_as_reviewed() {
    for case in golden::cases("migrate") {
        let (_, cluster, _) = case.scenes().next().unwrap();
        let migration = migrate(&cluster, &case.settings);
        let notes: String = migration.notes.iter().map(|note| format!("# {note}\n")).collect();
        assert_current(&format!("tests/golden/migrate/{}.txt", case.name), &(notes + &migration.to_yaml().unwrap()));
    }
}

#[test]
fn a_migrated_gateway_answers_as_its_ingresses_did_or_a_note_names_the_request() {
    let mut same = 0;
    let mut named = 0;
    for case in golden::cases("ingress").into_iter().chain(golden::cases("migrate")) {
        for (_, mut cluster, _) in case.scenes() {
            let settings = &case.settings;
            let name = &case.name;
            let migration = migrate(&cluster, settings);
            let memberships = ingress::memberships(&cluster, settings);
            super::source::assume_services(&mut cluster, &memberships);
            for manifest in serde_saphyr::from_multiple::<Value>(&migration.to_yaml().unwrap()).unwrap() {
                assert!(cluster.insert(manifest).unwrap().is_some());
            }
            let build = |membership: &Membership| {
                Offline::lenient()
                    .build(Live::default(), |facts| frontend::build(membership, &cluster, settings, facts))
            };
            let mut gateways = migration.manifests.iter().filter(|manifest| manifest["kind"] == "Gateway");
            for old in memberships.iter().map(build) {
                let notes: Vec<&Note> =
                    migration.notes.iter().filter(|note| old.members.contains(&note.object)).collect();
                for member in old.members.iter().filter(|member| old.is_held(member)) {
                    assert!(notes.iter().any(|note| note.left_out && note.object == *member), "{name}: {member}");
                }
                if old.balancers.is_empty()
                    || notes.iter().any(|note| note.left_out && note.requests == Some(Vec::new()))
                {
                    continue;
                }
                let metadata = &gateways.next().unwrap()["metadata"];
                let [namespace, gateway] = ["namespace", "name"].map(|key| metadata[key].as_str().unwrap());
                let new = build(&frontend::membership(
                    &StackId::of_object(StackKind::AlbGateway, namespace, gateway),
                    &cluster,
                    settings,
                ));
                let errors = golden::diagnostics(new.diagnostics.iter().filter(|one| one.is_error()));
                assert!(errors.is_empty(), "{name}: {errors}");
                assert_same_balancer(&old, &new, name);
                for listener in &old.balancers[0].listeners {
                    for request in requests(listener) {
                        let [before, after] =
                            [&old, &new].map(|stack| answer(stack, listener.spec.port, &request, &cluster));
                        let is_named =
                            notes.iter().flat_map(|note| &note.requests).any(|named| matches(named, &request));
                        assert!(
                            before == after || is_named,
                            "{name}: {request:?}\nbefore: {before:?}\n after: {after:?}"
                        );
                        *if before == after { &mut same } else { &mut named } += 1;
                    }
                }
            }
            assert!(gateways.next().is_none());
        }
    }
    assert!(named > 0 && same > 4 * named, "{same} requests get the same answer, and {named} another");
}

/// The Gateway is placed and protected alike, and lets nobody in whom the Ingresses did not.
fn assert_same_balancer(old: &Stack, new: &Stack, case: &str) {
    let shared = |stack: &Stack| {
        let alb = stack.balancers[0].clone();
        (alb.spec.scheme, alb.spec.ip_address_type, alb.spec.subnets, alb.security_groups, alb.attributes, alb.tags)
    };
    assert_eq!(shared(old), shared(new), "{case}");
    for (before, after) in old.balancers[0].listeners.iter().zip(&new.balancers[0].listeners) {
        let tls = |one: &Listener| {
            let mutual = one.spec.mutual_tls.clone().filter(|setting| *setting != lbc_aws::MutualTls::Off);
            (one.spec.port, one.spec.protocol, one.spec.ssl_policy.clone(), mutual, one.attributes.clone())
        };
        assert_eq!(tls(before), tls(after), "{case}");
    }
    let inbound =
        |stack: &Stack| stack.security_group.iter().flat_map(|group| group.inbound.clone()).collect::<Vec<_>>();
    for opened in inbound(new) {
        let was_open = inbound(old).iter().filter(|one| one.from_port == opened.from_port).any(|one| {
            match (&one.source, &opened.source) {
                (lbc_aws::Source::Cidr(wide), lbc_aws::Source::Cidr(narrow)) => wide.contains(narrow),
                (_, lbc_aws::Source::Cidr(narrow)) => narrow.addr().is_loopback(),
                (before, after) => before == after,
            }
        });
        assert!(was_open, "{case}: {opened:?}");
    }
}

/// Requests on both sides of each of the listener's conditions.
fn requests(listener: &Listener) -> Vec<Request> {
    let samples = |patterns: &Patterns| -> Vec<String> {
        let filled = |pattern: &String| ["", "x", "x/y"].map(|any| pattern.replace('*', any).replace('?', "q"));
        patterns.values.iter().flat_map(filled).collect()
    };
    let mut hosts = BTreeSet::from(["other.test".to_owned()]);
    let mut paths = BTreeSet::from(["/", "/other", "/v1/x"].map(String::from));
    let mut kinds = vec![Request::get("", "")];
    for rule in &listener.rules {
        let mut fitting = Request::get("", "");
        for condition in &rule.spec.conditions {
            match condition {
                Condition::Host(patterns) => {
                    hosts.extend(samples(patterns).into_iter().filter(|host| !host.contains('/')))
                }
                Condition::Path(patterns) => {
                    paths.extend(samples(patterns).iter().flat_map(|path| [path.clone(), format!("{path}x")]));
                    paths.extend(samples(patterns).iter().filter_map(|path| Some(path.strip_suffix('/')?.to_owned())));
                }
                Condition::Header { name, patterns } => {
                    fitting.headers.push((name.clone(), samples(patterns).pop().unwrap_or("yes".into())));
                }
                Condition::Method(methods) => fitting.method = methods.last().unwrap().clone(),
                Condition::Query(pairs) => {
                    fitting.query.push((pairs[0].key.clone().unwrap_or("k".into()), pairs[0].value.clone()))
                }
                Condition::SourceIp(ranges) => fitting.source = Some(ranges[0].parse::<IpNet>().unwrap().addr()),
                Condition::Unknown(_) => {}
            }
            if !matches!(condition, Condition::Host(_) | Condition::Path(_)) {
                kinds.push(fitting.clone());
            }
        }
    }
    paths.retain(|path| path.starts_with('/'));
    let places = hosts.iter().flat_map(|host| paths.iter().map(move |path| (host, path)));
    let at = |(host, path): (&String, &String), kind: &Request| Request {
        host: host.clone(),
        path: path.clone(),
        ..kind.clone()
    };
    places.flat_map(|place| kinds.iter().map(move |kind| at(place, kind))).collect()
}

/// What becomes of a request, in words that do not depend on the front end.
fn answer(stack: &Stack, port: u16, request: &Request, cluster: &Cluster) -> Option<String> {
    let listener = stack.balancers.first()?.listeners.iter().find(|listener| listener.spec.port == port)?;
    let rule = listener.rules.iter().map(|rule| &rule.spec).find(|rule| matches(&rule.conditions, request));
    let actions = rule.map_or(&listener.spec.default_actions, |rule| &rule.actions);
    let mut actions = actions.rename_target_groups(|group| Some(backend(stack, group, cluster)))?;
    match &mut actions.answer {
        Action::Forward(forward) => {
            forward.groups.iter_mut().for_each(|entry| entry.weight = entry.weight.or(Some(1)));
            forward.stickiness.take_if(|sticky| !sticky.enabled);
        }
        Action::Redirect(to) => to.port = to.port.replace("#{port}", &port.to_string()),
        Action::Fixed(fixed) => drop(fixed.content_type.get_or_insert("text/plain".into())),
        Action::Unknown(_) => {}
    }
    let mut host = request.host.clone();
    let mut path = request.path.clone();
    for transform in rule.iter().flat_map(|rule| &rule.transforms) {
        let part = if transform.kind == TransformKind::Host { &mut host } else { &mut path };
        let rewrite = &transform.rewrites[0];
        *part = regex_lite::Regex::new(&rewrite.regex).unwrap().replace(part, &rewrite.replace).into_owned();
    }
    Some(format!("{host}{path}: {}", render::actions(&actions)))
}

fn backend(stack: &Stack, reference: &TargetGroupRef, cluster: &Cluster) -> String {
    let resource = match reference {
        TargetGroupRef::Arn(arn) => return arn.split('/').nth(1).unwrap().into(),
        TargetGroupRef::Own(resource) => resource,
    };
    let group = stack.target_groups.iter().find(|group| group.resource == *resource).unwrap();
    let Targets::Binding(binding) = &group.targets else { panic!("{resource} has no binding") };
    let wanted = &binding.spec.service_ref;
    let port = cluster.services.get(&binding.namespace, &wanted.name).unwrap().port(&wanted.port).unwrap().port;
    let spec = &group.spec;
    let mut check = spec.health_check.clone();
    // Where there is no probe to follow, a Gateway's default codes are wider than an Ingress's.
    let follows_the_probe = group.probed.as_ref().is_some_and(|probed| probed.stated.success_codes.is_none());
    if follows_the_probe && check.matcher == Some(lbc_aws::Matcher::Http("200".into())) {
        check.matcher = Some(lbc_aws::Matcher::Http("200-399".into()));
    }
    let how = (spec.target_type, spec.protocol, spec.protocol_version, check, &group.attributes);
    format!("{}/{}:{port} {how:?} {:?}", binding.namespace, wanted.name, binding.spec.node_selector)
}

#[test]
fn an_ingress_behind_waf_classic_gets_no_unprotected_gateway() {
    let cluster = Cluster::from_yaml(
        "
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: web, annotations: {alb.ingress.kubernetes.io/waf-acl-id: 499e8b99-6671-4614-a86d-adb1810b7fbe}}
spec: {defaultBackend: {service: {name: web, port: {number: 80}}}}
",
    );
    let migration = migrate(&cluster, &Settings::for_tests(&["--ingress-class=", "--default-target-type=ip"]));
    assert!(migration.manifests.is_empty());
    assert!(migration.notes.iter().any(|note| note.left_out && note.text.contains("WAF Classic")));
}
