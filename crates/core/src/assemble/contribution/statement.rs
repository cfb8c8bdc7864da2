//! What one member says of one shared setting, and where it says so.

use std::collections::BTreeMap;

use crate::annotations::Reading;
use crate::diagnostic::{Diagnostic, Field};

#[derive(Clone, Debug)]
pub(crate) struct StatedAt {
    /// The annotation by which messages and the stored restrictions name the setting. An owner has nobody to disagree
    /// with, and may leave it empty.
    pub key: &'static str,
    /// Where its faults are reported: the object as a whole, if a class or a default supplies the value.
    pub field: Field,
}

impl Default for StatedAt {
    fn default() -> Self {
        Self { key: "", field: Field::Object }
    }
}

impl StatedAt {
    /// The key without its prefix.
    pub fn name(&self) -> &'static str {
        self.key.rsplit_once('/').map_or(self.key, |(_, name)| name)
    }

    /// Whether the member's own manifest has the setting.
    pub fn is_own(&self) -> bool {
        self.field != Field::Object
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Statement<T> {
    pub value: Reading<T>,
    pub at: StatedAt,
    /// Reported only if the setting is needed, since upstream accepts any value in one that it does not read.
    pub faults: Vec<Diagnostic>,
}

impl<T> Default for Statement<T> {
    fn default() -> Self {
        Self::new(Reading::Absent, StatedAt::default())
    }
}

/// For a setting that the assembler finds no fault in.
impl<T> From<Option<T>> for Statement<T> {
    fn from(value: Option<T>) -> Self {
        Self::new(value.into(), StatedAt::default())
    }
}

impl<T> Statement<T> {
    pub fn new(value: Reading<T>, at: StatedAt) -> Self {
        Self { value, at, faults: Vec::new() }
    }

    /// An owner's.
    pub fn in_field(value: Option<T>, field: Field) -> Self {
        Self::new(value.into(), StatedAt { key: "", field })
    }

    pub fn is_absent(&self) -> bool {
        self.value.is_absent()
    }

    pub fn stated(&self) -> Option<&T> {
        self.value.as_ref().ok()
    }

    /// Another value in the same place.
    pub fn with<U>(&self, value: Reading<U>) -> Statement<U> {
        Statement { value, at: self.at.clone(), faults: self.faults.clone() }
    }

    pub fn map<U>(&self, convert: impl FnOnce(&T) -> U) -> Statement<U> {
        self.with(self.value.as_ref().map(convert))
    }
}

/// A setting of listeners.
pub(crate) struct PerPort<T> {
    /// For the ports that are not in `by_port`.
    pub all: Statement<T>,
    pub by_port: BTreeMap<u16, T>,
}

impl<T> Default for PerPort<T> {
    fn default() -> Self {
        Statement::default().into()
    }
}

impl<T> From<Statement<T>> for PerPort<T> {
    fn from(all: Statement<T>) -> Self {
        Self { all, by_port: BTreeMap::new() }
    }
}

impl<T: Clone> PerPort<T> {
    pub fn on(&self, port: u16) -> Statement<T> {
        match self.by_port.get(&port) {
            Some(value) => self.all.with(Reading::Stated(value.clone())),
            None => self.all.clone(),
        }
    }

    pub fn is_absent_on(&self, port: u16) -> bool {
        self.all.is_absent() && !self.by_port.contains_key(&port)
    }

    /// `None` states nothing.
    pub fn set(&mut self, port: u16, value: Option<T>) {
        if let Some(value) = value {
            self.by_port.insert(port, value);
        }
    }
}
