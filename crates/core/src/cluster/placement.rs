//! Which of an Ingress group's load balancers each member is on.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::{Cluster, Meta};
use crate::text::Text;

/// The controller's present decision for one group. What lasts of it is each member's finalizer, which names its shard.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Placement {
    /// By namespace and name.
    homes: BTreeMap<(Text, Text), u8>,
    shards: BTreeSet<u8>,
    /// The shards past the group's limit, whose members fit nowhere else.
    pub surplus: BTreeSet<u8>,
}

impl Placement {
    pub fn put(&mut self, member: &Meta, shard: u8) {
        self.homes.insert((member.namespace.clone(), member.name.clone()), shard);
        self.shards.insert(shard);
    }

    pub fn shard_of(&self, member: &Meta) -> Option<u8> {
        self.homes.get(&(member.namespace.clone(), member.name.clone())).copied()
    }

    /// Those that have members.
    pub fn shards(&self) -> impl Iterator<Item = u8> {
        self.shards.iter().copied()
    }
}

impl Cluster {
    pub fn set_placement(&mut self, group: &str, placement: Option<Placement>) {
        match placement {
            Some(placement) => self.placements.insert(group.into(), Arc::new(placement)),
            None => self.placements.remove(group),
        };
    }
}
