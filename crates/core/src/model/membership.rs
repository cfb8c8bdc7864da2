//! Which objects belong to a stack, and which are leaving it.

use std::collections::{BTreeMap, BTreeSet};

use super::StackId;
use crate::diagnostic::ObjectRef;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Membership {
    pub id: StackId,
    /// In the order of their rules. An object that holds the stack's finalizer and whose ownership cannot be
    /// decided (a missing class, an invalid group name) is a member, and the front end holds it.
    pub members: Vec<Member>,
    /// Objects that hold the stack's finalizer and no longer belong to it.
    pub departures: Vec<Departure>,
    /// On a borrowed load balancer, the routes of each Gateway, also of one that is leaving.
    pub routes: BTreeMap<ObjectRef, Vec<ObjectRef>>,
    /// Those of the members that have another load balancer of their group. They are added just for a build.
    pub remote: BTreeSet<ObjectRef>,
}

impl Membership {
    pub fn empty(id: &StackId) -> Self {
        Self {
            id: id.clone(),
            members: Vec::new(),
            departures: Vec::new(),
            routes: BTreeMap::new(),
            remote: BTreeSet::new(),
        }
    }

    /// Adds those that are not members yet.
    pub fn add_remote(&mut self, others: impl Iterator<Item = Member>) {
        let residents: BTreeSet<&ObjectRef> = self.members.iter().map(|member| &member.object).collect();
        let remote: Vec<Member> = others.filter(|other| !residents.contains(&other.object)).collect();
        self.remote.extend(remote.iter().map(|member| member.object.clone()));
        self.members.extend(remote);
    }

    /// The members, and then those that are leaving.
    pub fn objects(&self) -> impl Iterator<Item = &ObjectRef> {
        self.members.iter().map(|member| &member.object).chain(self.departures.iter().map(|one| &one.object))
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Member {
    pub object: ObjectRef,
    /// Held without fault, and without its settings being read: it is paused, or still handing its traffic over.
    pub suspended: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Departure {
    pub object: ObjectRef,
    pub destination: Destination,
    /// `aws-lbc/retain`.
    pub retain: bool,
    /// `aws-lbc/paused`.
    pub paused: bool,
    /// What its manifest says of `deletion_protection.enabled`.
    pub deletion_protection: Option<bool>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Destination {
    Deleted,
    /// It lives on, and is no longer this controller's.
    Released,
    Stack(StackId),
}
