//! Tags. The manifests are authoritative, except for keys that AWS, other tools or upstream's predecessor own.

use lbc_aws_types::Tags;

use super::describe::list;
use super::planner::Planner;
use super::{Step, Write};
use crate::diagnostic::{Code, ObjectRef};
use crate::model::{CLUSTER_TAG, SharedSetting};

const LEGACY_KEYS: [&str; 6] = [
    "kubernetes.io/cluster-name",
    "kubernetes.io/namespace",
    "kubernetes.io/ingress-name",
    "kubernetes.io/service-name",
    "kubernetes.io/service-port",
    "ingress.k8s.aws/cluster",
];

/// A live resource whose tags are kept right.
pub(super) struct Tagged<'a> {
    pub id: &'a str,
    pub subject: &'a dyn Fn() -> String,
    pub live: &'a Tags,
    /// The member that it belongs to, unless it is shared.
    pub owner: Option<&'a ObjectRef>,
}

impl Planner<'_> {
    pub(super) fn tracked(&self, resource: &str, tags: &Tags) -> Tags {
        let mut all = tags.clone();
        all.extend(self.stack.id.tracking_tags(&self.plan_settings.cluster, resource));
        all
    }

    /// Listeners and rules carry no tags at all without the ListenerRulesTagging gate.
    pub(super) fn tracked_if_enabled(&self, resource: &str, tags: &Tags) -> Tags {
        if self.plan_settings.tag_listeners_and_rules { self.tracked(resource, tags) } else { Tags::new() }
    }

    pub(super) fn tags(&mut self, resource: Tagged<'_>, wanted: &Tags) {
        let Tagged { id, subject, live, owner } = resource;
        let changed = wanted.iter().filter(|(key, value)| live.get(*key) != Some(value) && !self.is_exempt(key));
        let changed: Tags = changed.map(|(key, value)| (key.clone(), value.clone())).collect();
        // Without the cluster tag, the IAM policy would never let the resource be deleted.
        let extra = live.keys().filter(|key| !wanted.contains_key(*key) && !self.is_exempt(key) && *key != CLUSTER_TAG);
        let extra: Vec<String> = extra.cloned().collect();
        self.set_pairs(changed, owner.cloned().as_slice(), SharedSetting::Tag, |tags| {
            let cause = format!("set tags {}", list(tags.iter().map(|(key, value)| format!("{key}={value}"))));
            Step::new(Write::Tag { id: id.into(), tags }, subject(), cause)
        });
        if self.occasion.edited {
            self.memory.tag_keys.extend(extra.iter().cloned());
        }
        if owner.is_none() && !self.held.is_empty() {
            return;
        }
        let (ours, foreign): (Vec<String>, Vec<String>) =
            extra.into_iter().partition(|key| self.memory.tag_keys.contains(key));
        if !foreign.is_empty() {
            let message = format!("someone else tagged {} with {}", subject(), list(&foreign));
            let fix = "add the keys to the manifest or to --external-managed-tags, or the next edit removes them";
            self.note(Code::ForeignAddition, owner.cloned().as_slice(), message, fix);
        }
        if !ours.is_empty() {
            let cause = format!("remove tags {}", list(&ours));
            self.step(Step::new(Write::Untag { id: id.into(), keys: ours }, subject(), cause).of(owner));
        }
    }

    fn is_exempt(&self, key: &str) -> bool {
        key.starts_with("aws:")
            || self.plan_settings.external_tags.contains(key)
            || LEGACY_KEYS.contains(&key)
            || key.strip_prefix("kubernetes.io/cluster/") == Some(&self.plan_settings.cluster)
    }
}
