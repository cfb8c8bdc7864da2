//! Which of an interface's security groups gets the rules.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use lbc_aws::{SecurityGroup, Tags};

use super::RULE_DESCRIPTION;
use crate::settings::Settings;

const CLUSTER_TAG_PREFIX: &str = "kubernetes.io/cluster/";

/// Security groups by id.
pub type Groups = BTreeMap<String, SecurityGroup>;

/// The tags that mark a security group as the nodes' own.
#[derive(Clone, Debug)]
pub struct Preference {
    pub cluster_tag: String,
    extra_tags: Tags,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Choice {
    pub group: String,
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

impl Preference {
    pub fn new(settings: &Settings) -> Self {
        Self {
            cluster_tag: format!("{CLUSTER_TAG_PREFIX}{}", settings.cluster_name),
            extra_tags: settings.service_target_eni_security_group_tags.clone(),
        }
    }

    /// The best tagged group; among equals one that already holds the controller's rules, which keeps the choice
    /// stable; then the lowest id.
    pub fn choose(&self, attached: &[String], groups: &Groups) -> Option<Choice> {
        let fit = |id: &String| groups.get(id).map_or(Fit::Untagged, |group| self.fit(&group.tags));
        let best = attached.iter().map(fit).max()?;
        let mut rivals: Vec<_> = attached.iter().filter(|id| fit(id) == best).cloned().collect();
        rivals.sort();
        let in_use = |id: &String| groups.get(id).is_some_and(|group| group.inbound.iter().any(super::pool::is_ours));
        let group = rivals.iter().max_by_key(|id| (in_use(id), Reverse(*id)))?.clone();
        let tagged = best == Fit::AllTags;
        if attached.len() == 1 || (tagged && rivals.len() == 1) {
            rivals.clear();
        } else if !tagged {
            rivals = attached.to_vec();
        }
        Some(Choice { group, rivals, tagged })
    }

    fn fit(&self, tags: &Tags) -> Fit {
        if !tags.contains_key(&self.cluster_tag) {
            let foreign = tags.keys().any(|key| key.starts_with(CLUSTER_TAG_PREFIX));
            return if foreign { Fit::OtherCluster } else { Fit::Untagged };
        }
        let complete = self.extra_tags.iter().all(|(key, value)| tags.get(key) == Some(value));
        if complete { Fit::AllTags } else { Fit::ClusterTagOnly }
    }

    /// The cause and the fix of a choice that the tags did not make.
    pub fn explain(&self, choice: &Choice, interfaces: &str) -> (String, String) {
        let extra = self.extra_tags.iter().map(|(key, value)| format!(" and {key}={value}"));
        let tags = format!("{}{}", self.cluster_tag, extra.collect::<String>());
        let (rivals, group) = (choice.rivals.join(", "), &choice.group);
        let quantity = if choice.tagged { "all" } else { "none" };
        let message = format!(
            "{quantity} of the security groups {rivals} of {interfaces} are tagged {tags}; rules described as \
             {RULE_DESCRIPTION} go to {group}"
        );
        (message, format!("leave {tags} on exactly one, or decide with --service-target-eni-security-group-tags"))
    }
}
