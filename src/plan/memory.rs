//! What AWS cannot tell about a stack. It is stored in Kubernetes, and may be missing.

use std::collections::{BTreeMap, BTreeSet};

use lbc_aws::{Actions, Secret};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::Observed;
use crate::diagnostic::ObjectRef;
use crate::model::Stack;

/// Resources are named by the last segment of their ARN.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Memory {
    /// Of the last desired state that was reached in full. While it stays the same, any difference is drift.
    pub(super) applied: Option<String>,
    /// The members that asked for each rule, listener and target group.
    owners: BTreeMap<String, BTreeSet<String>>,
    /// The member that asked for each listener's default actions; none for the stock 404.
    default_owners: BTreeMap<String, BTreeSet<String>>,
    /// Salted digests of the OIDC client secrets that were sent, which AWS never returns.
    secrets: BTreeMap<String, String>,
    /// The attribute keys that the manifests set.
    attributes: BTreeMap<String, BTreeSet<String>>,
}

fn id(arn: &str) -> &str {
    arn.rsplit('/').next().unwrap_or(arn)
}

pub(super) fn member_key(member: &ObjectRef) -> String {
    format!("{}/{}/{}", member.kind, member.namespace, member.name)
}

fn secret_digest(arn: &str, secret: &Secret) -> String {
    hex::encode(Sha256::new().chain_update(arn).chain_update(secret.expose()).finalize())
}

/// Changes whenever what the stack asks for does.
pub(super) fn digest(stack: &Stack) -> String {
    let asked = (&stack.members, &stack.held, &stack.balancers, &stack.security_group, &stack.target_groups);
    let mut hash = Sha256::new().chain_update(format!("{asked:?}"));
    for listener in stack.balancers.iter().flat_map(|balancer| &balancer.listeners) {
        let actions = listener.rules.iter().map(|rule| &rule.spec.actions).chain([&listener.spec.default_actions]);
        actions.filter_map(Actions::client_secret).for_each(|secret| hash.update(secret.expose()));
    }
    hex::encode(hash.finalize())
}

impl Memory {
    /// This memory without its claim that a desired state was reached; `None` if it makes none.
    pub fn mid_edit(&self) -> Option<Self> {
        self.applied.is_some().then(|| Self { applied: None, ..self.clone() })
    }

    pub(super) fn owners(&self, arn: &str) -> Option<&BTreeSet<String>> {
        self.owners.get(id(arn))
    }

    pub(super) fn set_owners(&mut self, arn: &str, owners: impl IntoIterator<Item = String>) {
        self.owners.insert(id(arn).into(), owners.into_iter().collect());
    }

    pub(super) fn default_owner(&self, listener_arn: &str) -> Option<&BTreeSet<String>> {
        self.default_owners.get(id(listener_arn))
    }

    pub(super) fn set_default_owner(&mut self, listener_arn: &str, owner: Option<&ObjectRef>) {
        self.default_owners.insert(id(listener_arn).into(), owner.map(member_key).into_iter().collect());
    }

    /// Whether requests may still be answered on this object's behalf.
    pub fn routes_for(&self, object: &ObjectRef, observed: &Observed) -> bool {
        let key = member_key(object);
        observed.listeners().any(|live| {
            let of_rules = live.rules.iter().map(|rule| self.owners(&rule.arn));
            of_rules.chain([self.default_owner(&live.listener.arn)]).flatten().any(|owners| owners.contains(&key))
        })
    }

    /// Whether the secret differs from the one that was sent. A secret that was never seen is taken to be the one in
    /// AWS, so that a takeover rewrites nothing.
    pub(super) fn secret_changed(&mut self, arn: &str, actions: &Actions) -> bool {
        actions.client_secret().is_some_and(|secret| {
            let digest = secret_digest(arn, secret);
            *self.secrets.entry(id(arn).into()).or_insert_with(|| digest.clone()) != digest
        })
    }

    pub(super) fn sent(&mut self, arn: &str, actions: &Actions) {
        if let Some(secret) = actions.client_secret() {
            self.secrets.insert(id(arn).into(), secret_digest(arn, secret));
        }
    }

    pub(super) fn attribute_keys(&self, arn: &str) -> BTreeSet<String> {
        self.attributes.get(id(arn)).cloned().unwrap_or_default()
    }

    pub(super) fn set_attribute_keys(&mut self, arn: &str, keys: BTreeSet<String>) {
        if keys.is_empty() {
            self.attributes.remove(id(arn));
        } else {
            self.attributes.insert(id(arn).into(), keys);
        }
    }

    pub(super) fn forget_the_deleted(&mut self, observed: &Observed) {
        let existing: BTreeSet<&str> = observed.arns().map(|arn| id(arn)).collect();
        for map in [&mut self.owners, &mut self.default_owners, &mut self.attributes] {
            map.retain(|id, _| existing.contains(id.as_str()));
        }
        self.secrets.retain(|id, _| existing.contains(id.as_str()));
    }
}
