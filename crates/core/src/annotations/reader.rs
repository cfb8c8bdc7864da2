//! Reads an object's annotations by their typed keys, and collects every fault.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::rc::Rc;

use serde::de::DeserializeOwned;

use super::json::Json;
use super::spelling::{self, Family, IdleKey, MOST_ADVISED};
use super::{Key, Scope, ValueError, own};
use crate::diagnostic::{Code, Diagnostic, Field, ObjectRef};
use crate::text::StringMap;
use crate::wording::in_plain_words;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Reading<T> {
    #[default]
    Absent,
    /// Something is stated, and nobody can tell what. The fault has been reported.
    Unreadable,
    Stated(T),
}

impl<T> Reading<T> {
    pub fn ok(self) -> Option<T> {
        match self {
            Self::Stated(value) => Some(value),
            _ => None,
        }
    }

    pub fn or(self, default: T) -> T {
        self.ok().unwrap_or(default)
    }

    pub fn or_default(self) -> T
    where
        T: Default,
    {
        self.ok().unwrap_or_default()
    }

    /// Falls back to another reading if this one is absent.
    pub fn or_else(self, other: impl FnOnce() -> Self) -> Self {
        if self.is_absent() { other() } else { self }
    }

    pub fn is_absent(&self) -> bool {
        matches!(self, Self::Absent)
    }

    pub fn as_ref(&self) -> Reading<&T> {
        match self {
            Self::Absent => Reading::Absent,
            Self::Unreadable => Reading::Unreadable,
            Self::Stated(value) => Reading::Stated(value),
        }
    }

    pub fn and_then<U>(self, next: impl FnOnce(T) -> Reading<U>) -> Reading<U> {
        match self {
            Self::Absent => Reading::Absent,
            Self::Unreadable => Reading::Unreadable,
            Self::Stated(value) => next(value),
        }
    }

    pub fn map<U>(self, convert: impl FnOnce(T) -> U) -> Reading<U> {
        self.and_then(|value| Reading::Stated(convert(value)))
    }

    /// Counts a value that fails the test as absent.
    pub fn filter(self, test: impl FnOnce(&T) -> bool) -> Self {
        self.and_then(|value| if test(&value) { Self::Stated(value) } else { Self::Absent })
    }
}

impl<T> From<Option<T>> for Reading<T> {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Absent, Self::Stated)
    }
}

/// Clones, and readers layered over it, report into the same collection.
#[derive(Clone)]
pub struct Reader<'a> {
    object: Rc<ObjectRef>,
    annotations: &'a StringMap,
    /// Another object, whose annotations win.
    top: Option<(Rc<ObjectRef>, &'a StringMap)>,
    found: Rc<RefCell<BTreeSet<Diagnostic>>>,
}

impl<'a> Reader<'a> {
    pub fn new(object: ObjectRef, annotations: &'a StringMap) -> Self {
        Self { object: Rc::new(object), annotations, top: None, found: Rc::default() }
    }

    /// Reads this object first, then `base`. The faults of both are `base`'s to report.
    pub fn over(self, base: &Self) -> Self {
        Self { top: Some((self.object, self.annotations)), ..base.clone() }
    }

    /// Without the layer that `over` added.
    pub fn base(&self) -> Self {
        Self { top: None, ..self.clone() }
    }

    pub fn object(&self) -> &ObjectRef {
        &self.object
    }

    pub fn raw<T>(&self, key: Key<T>) -> Option<&'a str> {
        self.text(key.name())
    }

    pub fn get<T>(&self, key: Key<T>) -> Reading<T> {
        self.read(key, key.name())
    }

    /// For a key that ends in a suffix of the user's.
    pub fn get_for<T>(&self, key: Key<T>, suffix: &str) -> Reading<T> {
        self.read(key, &format!("{}{suffix}", key.name()))
    }

    /// Reads a value without reporting a fault.
    pub fn peek_for<T>(&self, key: Key<T>, suffix: &str) -> Option<T> {
        key.grammar.read(self.text(&format!("{}{suffix}", key.name()))?).ok()
    }

    /// Every key of the upper layer, with its text and its place.
    pub fn stated(&self) -> impl Iterator<Item = (&'a str, &'a str, Field)> {
        self.upper_layer().iter().map(|(name, text)| (name, text, self.place(name)))
    }

    pub fn json<T: DeserializeOwned>(&self, key: Key<Json>, suffix: &str) -> Reading<T> {
        self.decode(key, suffix, Code::NoEffect)
    }

    /// For a restriction that would be weaker without a field whose name is misspelt.
    pub fn exact_json<T: DeserializeOwned>(&self, key: Key<Json>) -> Reading<T> {
        self.decode(key, "", Code::Unenforceable)
    }

    fn decode<T: DeserializeOwned>(&self, key: Key<Json>, suffix: &str, on_unknown_field: Code) -> Reading<T> {
        let decoded = self.get_for(key, suffix).map(|document| {
            let (decoded, unknown) = document.decode();
            for ValueError { message, fix, .. } in unknown {
                self.report_at(on_unknown_field, self.field(key, suffix), message, fix);
            }
            decoded
        });
        let fault = |error: serde::de::value::Error| {
            let cause: String = in_plain_words(&error.to_string()).chars().take(300).collect();
            ValueError::new(cause, format!("write {}", key.entry.form.summary()))
        };
        self.refine(key, suffix, decoded, |decoded| decoded.map_err(fault))
    }

    /// Checks a value further; a fault makes it unreadable.
    pub fn refine<K, T, U>(
        &self,
        key: Key<K>,
        suffix: &str,
        reading: Reading<T>,
        check: impl FnOnce(T) -> Result<U, ValueError>,
    ) -> Reading<U> {
        reading.and_then(|value| self.settle(&format!("{}{suffix}", key.name()), check(value)))
    }

    /// The suffixes with which the object states this key.
    pub fn suffixes<T>(&self, key: Key<T>) -> impl Iterator<Item = &'a str> + use<'a, T> {
        self.annotations.iter().filter_map(move |(name, _)| name.strip_prefix(key.name()))
    }

    /// The place where the key is stated, in whichever layer.
    pub fn field<T>(&self, key: Key<T>, suffix: &str) -> Field {
        self.place(&format!("{}{suffix}", key.name()))
    }

    pub fn report<T>(&self, code: Code, key: Key<T>, message: impl Into<String>, fix: impl Into<String>) {
        self.report_at(code, self.place(key.name()), message, fix);
    }

    pub fn report_at(&self, code: Code, field: Field, message: impl Into<String>, fix: impl Into<String>) {
        self.add(Diagnostic::new(code, &self.object, field, message, fix));
    }

    pub fn add(&self, diagnostic: Diagnostic) {
        self.found.borrow_mut().insert(diagnostic);
    }

    /// Warns of the keys that look like ours and do nothing on such an object.
    pub fn check_keys(&self, family: Family) {
        let report = |code, name, fault: ValueError| self.report_at(code, self.place(name), fault.message, fault.fix);
        let mut unknown = Vec::new();
        for (name, _) in self.upper_layer().iter() {
            match spelling::judge(name, family) {
                Some(IdleKey::Misplaced(fault)) => report(Code::NoEffect, name, fault),
                Some(IdleKey::Unknown) => unknown.push(name),
                None => {}
            }
        }
        for name in unknown.iter().take(MOST_ADVISED) {
            spelling::misspelt(name, family).into_iter().for_each(|fault| report(Code::UnknownAnnotation, name, fault));
        }
        if let Some(next) = unknown.get(MOST_ADVISED) {
            let message = format!("the object has {} unknown annotations, which have no effect", unknown.len());
            let fix = format!("correct or remove the first {MOST_ADVISED}, to get advice on the next");
            report(Code::UnknownAnnotation, next, ValueError::new(message, fix));
        }
    }

    /// Checks the keys of an object that is a member of a stack, and the values of those that all members share.
    pub fn check_member_keys(&self, family: Family) {
        self.check_keys(family);
        for entry in own::TABLE.iter().filter(|entry| entry.scope == Scope::Owner) {
            if let Some(fault) = self.text(entry.pattern).and_then(|text| entry.form.fault(text)) {
                self.settle::<()>(entry.pattern, Err(fault));
            }
        }
    }

    pub fn has_errors(&self) -> bool {
        self.found.borrow().iter().any(Diagnostic::is_error)
    }

    pub fn has_error_at(&self, field: &Field) -> bool {
        self.found.borrow().iter().any(|found| found.is_error() && found.field == *field)
    }

    /// Checks each value by itself, whether or not anything would read it.
    pub fn check_values(&self) {
        for (name, text) in self.upper_layer().iter().filter(|(_, text)| !text.is_empty()) {
            if let Some(fault) =
                super::table().find(|entry| entry.covers(name)).and_then(|entry| entry.form.fault(text))
            {
                self.settle::<()>(name, Err(fault));
            }
        }
    }

    /// Takes what has been reported, each fault once.
    pub fn finish(&self) -> Vec<Diagnostic> {
        self.found.take().into_iter().collect()
    }

    fn upper_layer(&self) -> &'a StringMap {
        self.top.as_ref().map_or(self.annotations, |(_, top)| top)
    }

    fn text(&self, name: &str) -> Option<&'a str> {
        self.top.as_ref().and_then(|(_, top)| top.get(name)).or_else(|| self.annotations.get(name))
    }

    fn place(&self, name: &str) -> Field {
        match &self.top {
            Some((object, top)) if top.contains_key(name) && *object != self.object => {
                Field::AnnotationOf(Box::new(ObjectRef::clone(object)), name.to_owned())
            }
            _ => Field::Annotation(name.to_owned()),
        }
    }

    fn read<T>(&self, key: Key<T>, name: &str) -> Reading<T> {
        self.text(name).map_or(Reading::Absent, |text| self.settle(name, key.grammar.read(text)))
    }

    fn settle<T>(&self, name: &str, result: Result<T, ValueError>) -> Reading<T> {
        match result {
            Ok(value) => Reading::Stated(value),
            Err(ValueError { message, fix, ignored: true }) => {
                self.report_at(Code::NoEffect, self.place(name), format!("{message}, so it has no effect"), fix);
                Reading::Absent
            }
            Err(ValueError { message, fix, .. }) => {
                self.report_at(Code::InvalidValue, self.place(name), message, fix);
                Reading::Unreadable
            }
        }
    }
}
