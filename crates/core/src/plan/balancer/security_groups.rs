//! The stack's own security group, the one that the cluster shares, and which groups a load balancer has.

use std::collections::BTreeSet;

use lbc_aws_types::{BalancerKind, SecurityGroup, Switch};

use super::sources;
use super::sources::Strangers;
use crate::diagnostic::Code;
use crate::model::{
    Balancer, CLUSTER_TAG, ManagedSecurityGroup, SHARED_SECURITY_GROUP_TAG, SecurityGroupRef, SharedSetting,
};
use crate::plan::attributes::StickySetting;
use crate::plan::describe::{Differences, list};
use crate::plan::draft::Draft;
use crate::plan::round::Round;
use crate::plan::tags::Tagged;
use crate::plan::target_group::bindings;
use crate::plan::{ObservedBalancer, Step, Write, adoption, attributes, tags};

const MOST_SECURITY_GROUPS: usize = 5;

pub(crate) fn plan(round: &Round<'_>, draft: &mut Draft<'_>) -> Strangers {
    let stack = round.stack;
    let observed = round.observed;
    if stack.uses_shared_security_group() {
        let mut tags = round.plan_settings.default_tags.clone();
        draft.memory.tag_keys.extend(tags.keys().cloned());
        tags.insert(CLUSTER_TAG.into(), round.plan_settings.cluster.clone());
        tags.insert(SHARED_SECURITY_GROUP_TAG.0.into(), SHARED_SECURITY_GROUP_TAG.1.into());
        create_or_tag(
            round,
            draft,
            observed.shared_security_group.as_ref(),
            &round.plan_settings.shared_security_group_name,
            true,
            tags,
        );
    }
    if let Some(wanted) = &stack.security_group {
        let tags = tags::tracked(round, ManagedSecurityGroup::RESOURCE, &wanted.tags);
        create_or_tag(round, draft, observed.managed_security_group(), &wanted.name, false, tags);
        if let Some(live) = observed.managed_security_group() {
            return sources::plan(round, draft, live, &wanted.inbound);
        }
    }
    Strangers::default()
}

/// `None` until the group exists.
pub(crate) fn id_of(round: &Round<'_>, group: &SecurityGroupRef) -> Option<String> {
    match group {
        SecurityGroupRef::Managed => round.observed.managed_security_group().map(|live| live.id.clone()),
        SecurityGroupRef::Shared => round.observed.shared_security_group.as_ref().map(|live| live.id.clone()),
        SecurityGroupRef::Id(id) => Some(id.clone()),
    }
}

fn create_or_tag(
    round: &Round<'_>,
    draft: &mut Draft<'_>,
    live: Option<&SecurityGroup>,
    name: &str,
    shared: bool,
    tags: lbc_aws_types::Tags,
) {
    let subject = || format!("security group {}", live.map_or(name, |live| &live.name));
    if let Some(live) = live {
        return tags::plan(
            round,
            draft,
            Tagged { id: &live.id, subject: &subject, live: &live.tags, owner: None },
            &tags,
        );
    }
    let cause = if shared { "the nodes admit the load balancers through it" } else { "it admits the clients" };
    draft.step(Step::new(Write::CreateSecurityGroup { name: name.into(), shared, tags }, subject(), cause));
}

/// `None` until all exist.
pub(crate) fn ids_of(round: &Round<'_>, wanted: &Balancer) -> Option<BTreeSet<String>> {
    wanted.security_groups.iter().map(|group| id_of(round, group)).collect()
}

/// New groups are attached before old ones go. Returns whether only the wanted ones admit clients.
pub(crate) fn attach(
    round: &Round<'_>,
    draft: &mut Draft<'_>,
    wanted: &Balancer,
    live: &ObservedBalancer,
    strangers: &Strangers,
) -> bool {
    let Some(mut groups) = ids_of(round, wanted) else { return false };
    let balancer = &live.balancer;
    let attached: BTreeSet<String> = balancer.security_groups.iter().cloned().collect();
    let subject = format!("load balancer {}", balancer.spec.name);
    if balancer.spec.kind == BalancerKind::Network && attached.is_empty() != groups.is_empty() {
        let message = format!("AWS cannot give {subject} its first security group, or take its last");
        draft.note(Code::NotApplied, &[], message, "delete the object and create it again, for a new NLB");
        return true;
    }
    let adopted = draft.memory.adoption.iter().filter(|_| draft.memory.is_adopted(&balancer.arn));
    let former = &adopted.flat_map(|one| one.security_groups.clone()).collect::<BTreeSet<String>>() - &groups;
    // The stack's own group may still be as open as another load balancer needed it.
    if !former.is_empty() && !strangers.is_empty() && !groups.is_subset(&attached) {
        return false;
    }
    let leaving = &attached - &groups;
    // The build has made sure that the groups which stay for others admit no more than is wanted.
    let is_harmless = |id: &String| former.contains(id) && adoption::security_groups::serve_others(round, wanted, live);
    let is_exact = leaving.iter().all(|id| is_shared_security_group(round, id) || is_harmless(id));
    let keeps_former = !former.is_empty() && adoption::security_groups::are_needed(round, draft, wanted, live);
    let stays = |id: &String| (keeps_former && former.contains(id)) || is_still_needed(round, draft, id, wanted, live);
    groups.extend(leaving.into_iter().filter(stays));
    if groups.len() > MOST_SECURITY_GROUPS && groups.len() > wanted.security_groups.len() {
        // Old and new do not fit side by side, so they are swapped in one call, when all is ready for that.
        let is_ready = !bindings::awaits_any_node_rules(round, draft, live);
        groups = ids_of(round, wanted).filter(|_| is_ready).unwrap_or_else(|| attached.clone());
    }

    let private_link_rules = wanted.private_link_rules.filter(|_| !groups.is_empty());
    let name = "the exemption of PrivateLink traffic from its inbound rules";
    let fix = "state on to end it";
    let setting = StickySetting { arn: &balancer.arn, subject: &subject, name, code: Code::AttributeKept, fix };
    let is_exempt = balancer.private_link_rules == Some(Switch::Off);
    attributes::watch(round, draft, setting, private_link_rules.map(|rules| rules == Switch::Off), |_| Some(is_exempt));

    let mut differences = Differences::default();
    differences.compare("security groups", Some(list(&attached)), Some(list(&groups)));
    differences.compare_stated("inbound rules on PrivateLink", balancer.private_link_rules, private_link_rules);
    if let Some(cause) = differences.cause() {
        let groups = groups.into_iter().collect();
        let write = Write::SetSecurityGroups { arn: balancer.arn.clone(), groups, private_link_rules };
        draft.step(round.guarding(Step::new(write, subject, cause), [SharedSetting::Access]));
    }
    is_exact
}

fn is_shared_security_group(round: &Round<'_>, id: &str) -> bool {
    round.observed.shared_security_group.as_ref().is_some_and(|group| group.id == id)
}

/// Whether clients or targets would be cut off without a group that the manifests no longer ask for.
fn is_still_needed(
    round: &Round<'_>,
    draft: &mut Draft<'_>,
    id: &str,
    wanted: &Balancer,
    live: &ObservedBalancer,
) -> bool {
    let bindings = round.observed.bindings.iter().filter(|binding| binding.admits_group(id));
    let served: Vec<&String> = bindings.map(|one| &one.spec.target_group_arn).filter(|arn| live.uses(arn)).collect();
    // It admits no client, so it can stay for the target groups of held members and for those that are replaced.
    let is_unwanted = |arn: &&String| !round.pairs.target_groups.values().any(|group| group.arn == **arn);
    if is_shared_security_group(round, id) && served.iter().any(is_unwanted) {
        return true;
    }
    let mut open_ports = wanted.listeners.iter().map(|one| one.spec.port).filter(|port| live.listener(*port).is_some());
    if !open_ports.all(|port| sources::admits_clients(round, wanted, port)) {
        return true;
    }
    // The nodes may admit a group of the user's by rules that no binding names.
    let is_managed = round.observed.security_groups.iter().any(|group| group.id == id);
    (!served.is_empty() || !is_managed) && bindings::awaits_any_node_rules(round, draft, live)
}
