//! Who stated the settings that the members of a stack share, so that AWS's refusal of one reaches them alone.

use std::collections::{BTreeMap, BTreeSet};

use crate::diagnostic::ObjectRef;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum SharedSetting {
    /// Of a load balancer or a listener, by key.
    Attribute(String),
    Tag(String),
    WebAcl,
    Shield,
    Capacity,
    /// Subnets, address type and address pools.
    Placement,
    /// The name and the fixed addresses of an NLB that Services share.
    Identity,
    /// The security groups, and whom they admit.
    Access,
    TlsPolicy(u16),
    MutualTls(u16),
}

/// The members of a group that last stated each restriction, as `namespace/name`. It is stored, since only a member
/// that stated a restriction can end it by stating nothing.
pub type Restrictions = BTreeMap<String, BTreeSet<String>>;

/// A setting without authors is everybody's.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Authors(BTreeMap<SharedSetting, BTreeSet<ObjectRef>>);

impl Authors {
    pub fn add(&mut self, setting: SharedSetting, member: &ObjectRef) {
        self.0.entry(setting).or_default().insert(member.clone());
    }

    pub fn of(&self, settings: impl IntoIterator<Item = SharedSetting>) -> Vec<ObjectRef> {
        let authors = settings.into_iter().filter_map(|setting| self.0.get(&setting)).flatten();
        authors.collect::<BTreeSet<_>>().into_iter().cloned().collect()
    }

    /// Whether somebody stated the setting, and nobody but these.
    pub fn is_only_by(&self, setting: &SharedSetting, members: &BTreeSet<ObjectRef>) -> bool {
        self.0.get(setting).is_some_and(|authors| authors.is_subset(members))
    }
}
