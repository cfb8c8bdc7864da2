//! One Ingress of a stack, as it has been read.

use std::cell::Cell;

use super::class::Class;
use super::parse::{BalancerWish, ListenerWish, Routes};
use crate::annotations::{Key, Reader};
use crate::assemble::Fault;
use crate::cluster::Ingress;
use crate::diagnostic::{Field, ObjectRef};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Standing {
    Active,
    /// By a fault of its own, or because a listener that it needs has to wait.
    Held,
    /// Paused, or handing its traffic over. What its manifest says does not count yet.
    Frozen,
}

pub struct Member<'a> {
    pub ingress: &'a Ingress,
    pub class: Class<'a>,
    /// Holds its diagnostics.
    pub reader: Reader<'a>,
    pub standing: Cell<Standing>,
    pub balancer: BalancerWish,
    pub listeners: ListenerWish,
    pub routes: Routes<'a>,
}

impl Member<'_> {
    pub fn object(&self) -> &ObjectRef {
        self.reader.object()
    }

    pub fn is_active(&self) -> bool {
        self.standing.get() == Standing::Active
    }

    pub fn is_frozen(&self) -> bool {
        self.standing.get() == Standing::Frozen
    }

    /// Whether it has ever been given an address, and so may have live rules.
    pub fn was_deployed(&self) -> bool {
        !self.ingress.status.load_balancer.ingress.is_empty()
    }

    pub fn hold(&self) {
        if self.is_active() {
            self.standing.set(Standing::Held);
        }
    }

    /// The annotation if the Ingress has it; a setting may also come from the class or from a default.
    pub fn field(&self, key: &str) -> Field {
        if self.ingress.meta.annotations.contains_key(key) { Field::Annotation(key.into()) } else { Field::Object }
    }

    pub fn blame<T>(&self, key: Key<T>, fault: Fault) {
        self.reader.add(fault.on(self.object(), self.field(key.name())));
    }
}
