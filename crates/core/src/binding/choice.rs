//! Which of an interface's security groups gets the rules.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use lbc_aws_types::{SecurityGroup, Tags};

use super::RULE_DESCRIPTION;
use crate::settings::Settings;

const CLUSTER_TAG_PREFIX: &str = "kubernetes.io/cluster/";

/// Security groups by id.
pub type SecurityGroupsById = BTreeMap<String, SecurityGroup>;

/// The tags that mark a security group as the nodes' own.
#[derive(Clone, Debug)]
pub struct SecurityGroupPreference {
    pub cluster_tag: String,
    extra_tags: Tags,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct SecurityGroupChoice {
    /// `None` if no group is known to be the cluster's.
    pub group: Option<String>,
    /// The groups among which the tags did not decide; empty if they did.
    pub rivals: Vec<String>,
    /// Whether the rivals all have the tags, as opposed to none of them.
    pub tagged: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Fit {
    OtherCluster,
    Untagged,
    ClusterTagOnly,
    AllTags,
}

impl SecurityGroupPreference {
    pub fn new(settings: &Settings) -> Self {
        Self {
            cluster_tag: format!("{CLUSTER_TAG_PREFIX}{}", settings.cluster_name),
            extra_tags: settings.service_target_eni_security_group_tags.clone(),
        }
    }

    /// The best tagged group; among equals one that already holds the controller's rules, which keeps the choice
    /// stable; then the lowest id. A group without the cluster's tag may be that of databases too, so it is taken
    /// only if it has such rules, or if it is the interface's only one and no other cluster's.
    pub fn choose(&self, attached: &[String], groups: &SecurityGroupsById) -> SecurityGroupChoice {
        let fit = |id: &String| groups.get(id).map_or(Fit::Untagged, |group| self.fit(&group.tags));
        let in_use = |id: &String| groups.get(id).is_some_and(|group| group.inbound.iter().any(super::pool::is_ours));
        let is_known = |id: &&String| match fit(id) {
            Fit::AllTags | Fit::ClusterTagOnly => true,
            Fit::Untagged => attached.len() == 1 || in_use(id),
            Fit::OtherCluster => attached.len() == 1 && in_use(id),
        };
        let group = attached.iter().filter(is_known).max_by_key(|id| (fit(id), in_use(id), Reverse(*id))).cloned();
        let tagged = group.as_ref().is_some_and(|id| fit(id) == Fit::AllTags);
        let mut rivals: Vec<_> = attached.iter().filter(|id| !tagged || fit(id) == Fit::AllTags).cloned().collect();
        rivals.sort();
        if group.is_some() && rivals.len() == 1 {
            rivals.clear();
        }
        SecurityGroupChoice { group, rivals, tagged }
    }

    /// Whether another cluster's controller may keep rules in the group.
    pub(super) fn is_shared(&self, tags: &Tags) -> bool {
        tags.keys().any(|key| key.starts_with(CLUSTER_TAG_PREFIX) && *key != self.cluster_tag)
    }

    fn fit(&self, tags: &Tags) -> Fit {
        if !tags.contains_key(&self.cluster_tag) {
            return if self.is_shared(tags) { Fit::OtherCluster } else { Fit::Untagged };
        }
        let complete = self.extra_tags.iter().all(|(key, value)| tags.get(key) == Some(value));
        if complete { Fit::AllTags } else { Fit::ClusterTagOnly }
    }

    /// The cause and the fix of a choice that the tags did not make.
    pub fn explain(&self, choice: &SecurityGroupChoice, interfaces: &str) -> (String, String) {
        let extra: String = self.extra_tags.iter().map(|(key, value)| format!(" and {key}={value}")).collect();
        let tags = format!("{}{extra}", self.cluster_tag);
        let rivals = choice.rivals.join(", ");
        let Some(group) = &choice.group else {
            let message = format!(
                "none of the security groups {rivals} of {interfaces} is known to be this cluster's, so no rule \
                 admits traffic to the targets there"
            );
            return (message, format!("tag the one that is with {}=owned{extra}", self.cluster_tag));
        };
        let quantity = if choice.tagged { "all" } else { "none" };
        let message = format!(
            "{quantity} of the security groups {rivals} of {interfaces} are tagged {tags}; rules described as \
             {RULE_DESCRIPTION} go to {group}"
        );
        (message, format!("leave {tags} on exactly one, or decide with --service-target-eni-security-group-tags"))
    }
}
