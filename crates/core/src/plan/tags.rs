//! Tags. The manifests are authoritative, except for keys that AWS, other tools or upstream's predecessor own.

use lbc_aws_types::Tags;

use super::describe::list;
use super::draft::Draft;
use super::round::Round;
use super::target_group::sharing::SHARED_TAG;
use super::{Step, Write, attributes};
use crate::diagnostic::{Code, ObjectRef};
use crate::model::{CLUSTER_TAG, LOAN_TAG, SharedSetting};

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

pub(super) fn tracked(round: &Round<'_>, resource: &str, tags: &Tags) -> Tags {
    let mut all = tags.clone();
    all.extend(round.stack.id.tracking_tags(&round.plan_settings.cluster, resource));
    all
}

/// Listeners and rules carry no tags at all without the ListenerRulesTagging gate.
pub(super) fn tracked_if_enabled(round: &Round<'_>, resource: &str, tags: &Tags) -> Tags {
    if round.plan_settings.tag_listeners_and_rules { tracked(round, resource, tags) } else { Tags::new() }
}

pub(super) fn plan(round: &Round<'_>, draft: &mut Draft<'_>, resource: Tagged<'_>, wanted: &Tags) {
    let Tagged { id, subject, live, owner } = resource;
    let changed = wanted.iter().filter(|(key, value)| live.get(*key) != Some(value) && !is_exempt(round, key));
    let changed: Tags = changed.map(|(key, value)| (key.clone(), value.clone())).collect();
    // Without the cluster tag, the IAM policy would never let the resource be deleted.
    let extra = live.keys().filter(|key| !wanted.contains_key(*key) && !is_exempt(round, key) && *key != CLUSTER_TAG);
    // A loan that was made in AWS ends only there.
    let is_a_loan_by_hand = |key: &String| key.starts_with(LOAN_TAG) && !draft.memory.tag_keys.contains(key);
    let is_adopted = |key: &String| draft.memory.adoption.iter().any(|adoption| adoption.tag_keys.contains(key));
    let extra: Vec<String> = extra.filter(|key| !is_a_loan_by_hand(key) && !is_adopted(key)).cloned().collect();
    attributes::set_each(round, draft, changed, owner.cloned().as_slice(), SharedSetting::Tag, |tags| {
        let cause = format!("set tags {}", list(tags.iter().map(|(key, value)| format!("{key}={value}"))));
        Step::new(Write::Tag { id: id.into(), tags }, subject(), cause)
    });
    if round.run_kind.edited {
        draft.memory.tag_keys.extend(extra.iter().cloned());
    }
    if owner.is_none() && !round.held.is_empty() {
        return;
    }
    let (ours, foreign): (Vec<String>, Vec<String>) =
        extra.into_iter().partition(|key| draft.memory.tag_keys.contains(key));
    if !foreign.is_empty() {
        let message = format!("someone else tagged {} with {}", subject(), list(&foreign));
        let fix = "add the keys to the manifest or to --external-managed-tags, or the next edit removes them";
        draft.note(Code::ForeignAddition, owner.cloned().as_slice(), message, fix);
    }
    if !ours.is_empty() {
        let cause = format!("remove tags {}", list(&ours));
        draft.step(Step::new(Write::Untag { id: id.into(), keys: ours }, subject(), cause).of(owner));
    }
}

fn is_exempt(round: &Round<'_>, key: &str) -> bool {
    key.starts_with("aws:")
        || key == SHARED_TAG
        || round.plan_settings.external_tags.contains(key)
        || LEGACY_KEYS.contains(&key)
        || key.strip_prefix("kubernetes.io/cluster/") == Some(&round.plan_settings.cluster)
}
