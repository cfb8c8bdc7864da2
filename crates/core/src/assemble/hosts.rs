//! `aws-lbc/hosts`: which namespace a host belongs to, and who takes whose requests where none does.

use std::collections::{BTreeMap, BTreeSet};

use lbc_aws_types::{Condition, Patterns};

use super::Fault;
use crate::annotations::{Reader, nearest, own, quote};
use crate::cluster::{Cluster, Namespace, Object};
use crate::diagnostic::{Code, Diagnostic, Field, Kind, ObjectRef};
use crate::facts::{Live, LiveRoute};
use crate::model::matching::COMPARED;
use crate::model::{HostOwners, Ranked, Rule, Stack, matching, render};

pub fn owners(cluster: &Cluster) -> HostOwners {
    let mut owners = HostOwners::default();
    for namespace in cluster.namespaces.iter() {
        for listing in own::HOSTS.peek(&namespace.meta.annotations).or_default().listings {
            owners.add(listing, &namespace.meta.name);
        }
    }
    owners
}

/// Warns of the entries that are no host names. The others count all the same.
pub fn check_namespace(namespace: &Namespace) -> Vec<Diagnostic> {
    let reader = Reader::new(namespace.object_ref(), &namespace.meta.annotations);
    for entry in reader.get(own::HOSTS).or_default().invalid {
        let message = format!("{} is neither a host name nor a wildcard, so it protects nothing", quote(&entry));
        reader.report(Code::NoEffect, own::HOSTS, message, "write names such as example.com or *.example.com");
    }
    let is_near_miss =
        |key: &&str| *key != own::HOSTS.name() && nearest(key, [own::HOSTS.name(), "aws-lbc.io/hosts"]).is_some();
    for key in namespace.meta.annotations.iter().map(|(key, _)| key).filter(is_near_miss) {
        let message = "this is not a known annotation, so it protects no host";
        reader.report_at(
            Code::UnknownAnnotation,
            Field::Annotation(key.into()),
            message,
            format!("write {}", own::HOSTS.name()),
        );
    }
    reader.finish()
}

/// Refuses a host name or pattern that lies within another namespace's hosts.
pub fn check(host: &str, namespace: &str, owners: &HostOwners) -> Result<(), Fault> {
    match owners.of(host) {
        Some((listing, namespaces)) if !namespaces.contains(namespace) => Err(taken(host, listing, namespaces)),
        _ => Ok(()),
    }
}

/// The same for the hosts among a rule's conditions, regular expressions included.
pub fn check_conditions(conditions: &[Condition], namespace: &str, owners: &HostOwners) -> Result<(), Fault> {
    let hosts = matching::hosts(conditions);
    hosts.values.iter().try_for_each(|host| check(host, namespace, owners))?;
    for regex in &hosts.regexes {
        let pattern = Patterns { values: Vec::new(), regexes: vec![regex.clone()] };
        let takes = |host: &str| matching::takes_host(&pattern, host);
        // One that also takes a listing's siblings is like a wider wildcard, and is ranked instead.
        let singles_out = |listing: &str| {
            let parent = listing.trim_start_matches("*.").split_once('.').map_or("invalid", |(_, parent)| parent);
            takes(&listing.replace('*', "any")) && !takes(&format!("any.{parent}")) && !takes("any.any.invalid")
        };
        let mut foreign = owners.listings().filter(|(_, namespaces)| !namespaces.contains(namespace));
        if let Some((listing, namespaces)) = foreign.find(|(listing, _)| singles_out(listing)) {
            return Err(taken(regex, listing, namespaces));
        }
        // It may also lie within a wildcard, which its literal end shows.
        check(&regex.replace("[.]", ".").replace(['^', '$', '\\'], ""), namespace, owners)?;
    }
    Ok(())
}

fn taken(host: &str, listing: &str, namespaces: &BTreeSet<String>) -> Fault {
    let owner = namespaces.first().map_or("", String::as_str);
    let key = own::HOSTS.name();
    Fault::new(
        Code::HostTaken,
        format!("the host {} belongs to the namespace {owner}, whose {key} lists {listing}", quote(host)),
        format!("use another host, or have it listed in the {key} of this namespace too"),
    )
}

/// Puts the owners' rules first for their hosts, and tells members which other namespaces still come before them.
pub fn enforce(stack: &mut Stack, cluster: &Cluster, live: &Live) {
    let namespaces: BTreeSet<&str> = stack.members.iter().map(|member| member.namespace.as_str()).collect();
    if namespaces.len() < 2 {
        return;
    }
    let mut hosts = owners(cluster);
    hosts.limit_to(&namespaces);
    let is_held = |route: &&LiveRoute| route.owner.as_ref().is_some_and(|owner| stack.held.contains(owner));
    let held: Vec<&LiveRoute> = live.routes.iter().filter(is_held).collect();
    let mut losses = BTreeMap::new();
    for listener in stack.balancers.iter_mut().flat_map(|balancer| &mut balancer.listeners) {
        let is_rule_here = |route: &&LiveRoute| route.port == listener.spec.port && !route.spec.conditions.is_empty();
        let standing: Vec<&LiveRoute> = held.iter().copied().filter(is_rule_here).collect();
        hosts.rank(&mut listener.rules, &standing);
        let forwards = listener.spec.default_actions.target_groups().next().is_some();
        let default_owner = listener.default_owner.as_ref().filter(|_| forwards);
        find_losses(&listener.rules, default_owner, &hosts, &mut losses);
    }
    losses.retain(|(loser, taker), _| !yields_to(loser, &taker.namespace, cluster));
    for ((loser, taker), conditions) in losses {
        let message = format!("{taker} comes first on the load balancer, and takes the requests for {conditions}");
        let fix =
            format!("if that is not meant, list your hosts in the annotation {} of this namespace", own::HOSTS.name());
        stack.diagnostics.push(Diagnostic::new(Code::RequestsTaken, &loser, Field::Object, message, fix));
    }
    stack.hosts = hosts;
}

fn yields_to(member: &ObjectRef, namespace: &str, cluster: &Cluster) -> bool {
    let ingress = cluster.ingresses.get(&member.namespace, &member.name).filter(|_| member.kind == Kind::Ingress);
    ingress
        .is_some_and(|one| own::YIELDS_TO.peek(&one.meta.annotations).or_default().iter().any(|name| name == namespace))
}

/// The conditions of the first rule by which a member loses requests, by the loser and the taker.
type Losses = BTreeMap<(ObjectRef, ObjectRef), String>;

fn find_losses(rules: &[Rule], default_owner: Option<&ObjectRef>, hosts: &HostOwners, losses: &mut Losses) {
    let rules: Vec<&Rule> = rules.iter().filter(|rule| !rule.is_fence()).take(COMPARED).collect();
    for (index, taker) in rules.iter().enumerate() {
        let namespace = &taker.owner.namespace;
        let conditions = &taker.spec.conditions;
        if hosts.confine(conditions, namespace) {
            continue;
        }
        // A rule for any host that only redirects or refuses is there to get what the others leave.
        let wants_them = |rule: &&Rule| {
            rule.spec.actions.target_groups().next().is_some()
                || matching::hosts(&rule.spec.conditions) != matching::ANY
        };
        let later =
            rules[index + 1..].iter().copied().filter(|rule| rule.owner.namespace != *namespace).filter(wants_them);
        let overlapping = later.filter(|rule| matching::overlaps(conditions, &rule.spec.conditions));
        let by_default = default_owner.filter(|owner| owner.namespace != *namespace);
        for loser in overlapping.map(|rule| &rule.owner).chain(by_default) {
            losses.entry((loser.clone(), taker.owner.clone())).or_insert_with(|| render::conditions(conditions));
        }
    }
}

impl Ranked for Rule {
    fn namespace(&self) -> Option<&str> {
        Some(&self.owner.namespace)
    }

    fn conditions(&self) -> &[Condition] {
        &self.spec.conditions
    }

    fn is_fence(&self) -> bool {
        self.owner.kind == Kind::Gateway
    }

    fn copy_with(&self, conditions: Vec<Condition>) -> Option<Self> {
        Some(self.with_conditions(conditions))
    }
}

impl Ranked for &LiveRoute {
    fn namespace(&self) -> Option<&str> {
        self.owner.as_ref().map(|owner| owner.namespace.as_str())
    }

    fn conditions(&self) -> &[Condition] {
        &self.spec.conditions
    }

    fn is_fence(&self) -> bool {
        self.owner.as_ref().is_some_and(|owner| owner.kind == Kind::Gateway)
    }

    fn copy_with(&self, _: Vec<Condition>) -> Option<Self> {
        None
    }
}
