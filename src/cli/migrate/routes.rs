//! The listeners' rules as HTTPRoutes: one for each Ingress and set of hosts, on all the ports where it is the same.

use std::collections::BTreeMap;

use lbc_aws::{Action, Condition, Patterns, RuleSpec};
use lbc_core::annotations::own;
use lbc_core::diagnostic::{Kind, ObjectRef};
use lbc_core::model::matching::overlaps;
use lbc_core::model::{Listener, Rule, TargetGroupRef, render};
use serde_json::{Value, json};

use super::actions;
use super::backends::{self, BackendConfigurations};
use super::matches::{Matches, Path};
use super::migration::{Migration, MigrationSource, Note, drop_empty};

/// The API's limit.
const RULES_PER_ROUTE: usize = 16;

/// An HTTPRoute's rule, before its ListenerRuleConfiguration has a name.
#[derive(PartialEq)]
struct RuleDraft {
    rule: Value,
    configuration: Value,
    groups: Vec<TargetGroupRef>,
}

#[derive(PartialEq)]
struct RouteDraft {
    owner: ObjectRef,
    hosts: Vec<String>,
    rules: Vec<RuleDraft>,
}

/// A rule, and where it has landed.
struct PlacedRule<'a> {
    rule: &'a Rule,
    ranks: Vec<[usize; 8]>,
    route: usize,
}

pub fn section(listener: &Listener) -> String {
    format!("{}-{}", listener.spec.protocol, listener.spec.port).to_lowercase()
}

pub fn write(origin: MigrationSource, gateway: &str, migration: &mut Migration, backends: &mut BackendConfigurations) {
    let mut routes: Vec<(RouteDraft, Vec<String>)> = Vec::new();
    for listener in &origin.alb.listeners {
        for route in of_listener(origin, listener, &mut migration.notes) {
            match routes.iter_mut().find(|(known, _)| *known == route) {
                Some((_, sections)) => sections.push(section(listener)),
                None => routes.push((route, vec![section(listener)])),
            }
        }
    }
    let mut configurations = BTreeMap::new();
    for (RouteDraft { owner, hosts, rules }, sections) in routes {
        let groups: Vec<TargetGroupRef> = rules.iter().flat_map(|draft| draft.groups.clone()).collect();
        let finish = |RuleDraft { mut rule, configuration, .. }| {
            if configuration != json!({}) {
                let name = configurations.entry((owner.clone(), configuration.to_string())).or_insert_with(|| {
                    migration.add(Kind::ListenerRuleConfiguration, &owner.namespace, &owner.name, configuration)
                });
                let reference = json!({"group": "gateway.k8s.aws", "kind": "ListenerRuleConfiguration", "name": name});
                let filter = json!({"type": "ExtensionRef", "extensionRef": reference});
                rule["filters"].as_array_mut().into_iter().for_each(|filters| filters.push(filter.clone()));
            }
            rule
        };
        let rules: Vec<Value> = rules.into_iter().map(finish).collect();
        let namespace = Some(&origin.first.namespace).filter(|namespace| **namespace != owner.namespace);
        let parent = |section| json!({"name": gateway, "namespace": namespace, "sectionName": section});
        let spec =
            json!({"parentRefs": sections.iter().map(parent).collect::<Vec<_>>(), "hostnames": hosts, "rules": rules});
        let name = migration.add(Kind::HttpRoute, &owner.namespace, &owner.name, spec);
        let ingress = origin.cluster.meta(Kind::Ingress, &owner.namespace, &owner.name);
        let check_source = ingress.and_then(|meta| meta.annotations.get(own::HEALTH_CHECK.name()));
        if let Some((route, value)) = migration.manifests.last_mut().zip(check_source) {
            route["metadata"]["annotations"][own::HEALTH_CHECK.name()] = value.into();
        }
        backends.add(origin.stack, &name, &groups, &mut migration.notes);
    }
}

fn of_listener(origin: MigrationSource, listener: &Listener, notes: &mut Vec<Note>) -> Vec<RouteDraft> {
    let fallback = default_rule(listener);
    let mut routes = Vec::<RouteDraft>::new();
    let mut placed = Vec::<PlacedRule>::new();
    let mut has_regex_for_all_hosts = false;
    for rule in listener.rules.iter().chain(&fallback) {
        let note = |text: String| Note::on(&rule.owner, text).about(&rule.spec.conditions);
        let mut matches = match Matches::of(&rule.spec.conditions) {
            Ok(matches) => matches,
            Err(what) => {
                notes.push(
                    note(format!("an HTTPRoute cannot match {what}, so other rules get these requests")).left_out(),
                );
                continue;
            }
        };
        // Any prefix would come before a regular expression.
        if rule.spec.conditions.is_empty() && has_regex_for_all_hosts {
            matches.list.iter_mut().for_each(|one| one.path = Path::Regex(".*".into()));
        }
        has_regex_for_all_hosts |=
            matches.hosts.is_empty() && matches.list.iter().any(|one| matches!(one.path, Path::Regex(_)));
        let Some(draft) = draft(origin, listener, rule, &matches, notes) else { continue };
        for path in &matches.gained {
            let others = rule.spec.conditions.iter().filter(|one| !matches!(one, Condition::Path(_))).cloned();
            let requests: Vec<_> = others.chain([Condition::Path(Patterns::plain([path]))]).collect();
            notes.push(
                note(format!("the pattern \"{path}/*\" becomes a prefix, which takes this path too")).about(&requests),
            );
        }
        let has_room = |route: &RouteDraft| {
            route.owner == rule.owner && route.hosts == matches.hosts && route.rules.len() < RULES_PER_ROUTE
        };
        let route = routes.iter().position(has_room).unwrap_or_else(|| {
            routes.push(RouteDraft { owner: rule.owner.clone(), hosts: matches.hosts.clone(), rules: Vec::new() });
            routes.len() - 1
        });
        routes[route].rules.push(draft);
        let later = PlacedRule { rule, ranks: matches.ranks(), route };
        notes.extend(placed.iter().filter_map(|earlier| overtaking(earlier, &later)));
        placed.push(later);
    }
    if routes.is_empty() {
        let text = format!("port {} has no route, so the Gateway does not listen there", listener.spec.port);
        notes.extend(listener.owners.iter().map(|owner| Note::on(owner, &text).about(&[])));
    }
    routes
}

/// The default actions as a last rule, unless they are the 404 that a Gateway has too, or no request gets that far.
fn default_rule(listener: &Listener) -> Option<Rule> {
    let actions = listener.spec.default_actions.clone();
    let everything = [Condition::Path(Patterns::plain(["/*"]))];
    let is_idle = actions == Action::plain_text(404, None).into()
        || listener.rules.iter().any(|rule| rule.spec.conditions == everything);
    let owner = listener.default_owner.as_ref().or(listener.owners.first()).filter(|_| !is_idle)?.clone();
    Some(Rule {
        owner,
        spec: RuleSpec { conditions: Vec::new(), transforms: Vec::new(), actions },
        tags: Default::default(),
    })
}

fn draft(
    origin: MigrationSource,
    listener: &Listener,
    rule: &Rule,
    matches: &Matches,
    notes: &mut Vec<Note>,
) -> Option<RuleDraft> {
    let note = |text: String| Note::on(&rule.owner, text).about(&rule.spec.conditions);
    let RuleSpec { actions, transforms, .. } = &rule.spec;
    let filter = match &actions.answer {
        Action::Redirect(to) => {
            let Some(filter) = actions::redirect(to, listener.spec.port) else {
                notes.push(note(format!("an HTTPRoute cannot redirect to the host {:?}", to.host)).left_out());
                return None;
            };
            notes.extend(transforms.first().map(|_| note("an HTTPRoute that redirects cannot rewrite too".into())));
            Some(filter)
        }
        _ => actions::rewrite(transforms, matches, note, notes),
    };
    let source = json!({"field": "source-ip", "sourceIPConfig": {"values": matches.sources}});
    let conditions = (!matches.sources.is_empty()).then_some([source]);
    let mut configuration =
        json!({"actions": actions::configured(actions), "conditions": conditions, "tags": rule.tags});
    drop_empty(&mut configuration);
    let rule = json!({
        "matches": matches.list.iter().map(|one| one.to_json()).collect::<Vec<_>>(),
        "filters": Vec::from_iter(filter),
        "backendRefs": actions.weighted().iter().map(|one| backends::reference(origin, one)).collect::<Vec<_>>(),
    });
    Some(RuleDraft { rule, configuration, groups: actions.target_groups().cloned().collect() })
}

/// An Ingress's rules go by their order; a Gateway's by how specific they are, and then by their routes' ages.
fn overtaking(earlier: &PlacedRule, later: &PlacedRule) -> Option<Note> {
    let first = &earlier.rule.spec;
    let second = &later.rule.spec;
    let weakest = earlier.ranks.iter().min()?;
    let strongest = later.ranks.iter().max()?;
    let why = match strongest.cmp(weakest) {
        std::cmp::Ordering::Greater => "on a Gateway the more specific one wins, which is this one",
        std::cmp::Ordering::Equal if earlier.route != later.route => "on a Gateway the older route wins",
        _ => return None,
    };
    if (&first.actions, &first.transforms) == (&second.actions, &second.transforms)
        || !overlaps(&first.conditions, &second.conditions)
    {
        return None;
    }
    let owner = &earlier.rule.owner;
    let conditions = render::conditions(&first.conditions);
    let text = format!("a request that also fits \"{conditions}\" of {owner} goes there now; {why}");
    Some(Note::on(&later.rule.owner, text).about(&second.conditions))
}
