//! A row of the table, and the typed handle by which code reads it.

use super::grammar::{Grammar, ValueForm};
use super::reader::Reading;
use crate::diagnostic::Field;
use crate::text::StringMap;

/// Where a key is read, and what happens when several objects state it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scope {
    /// On an Ingress, for that Ingress alone.
    Ingress,
    /// On an Ingress; the members of a group that state it must agree.
    Group,
    /// On an Ingress; the members that state it for the same port must agree.
    Port,
    /// On an Ingress; the members' values are combined.
    Merged,
    /// On an Ingress or on a backend Service, which wins.
    Backend,
    /// On a Service that gets an NLB.
    Service,
    /// On a Service, whatever forwards to it.
    Endpoints,
    /// Of the legacy cloud provider, and without effect. The row's meaning says what to write instead.
    Legacy,
    /// On any member of a stack: an Ingress, a Service, a Gateway or a route.
    Owner,
    /// On a pod or its namespace.
    Pod,
    /// On a namespace.
    Namespace,
    /// On a TargetGroupBinding.
    Binding,
}

pub struct Entry {
    /// The whole key. A part in angle brackets stands for a suffix that the user chooses.
    pub pattern: &'static str,
    pub scope: Scope,
    pub(super) form: &'static dyn ValueForm,
    /// The default and the meaning, for the reference page.
    #[cfg(test)]
    pub default: &'static str,
    pub meaning: &'static str,
    /// Whether it keeps clients out. An object is held rather than served without such a setting.
    pub restricts: bool,
}

impl Entry {
    /// The key up to its suffix.
    pub fn stem(&self) -> &'static str {
        self.pattern.split_once('<').map_or(self.pattern, |(stem, _)| stem)
    }

    pub fn covers(&self, key: &str) -> bool {
        if self.pattern.ends_with('>') { key.starts_with(self.stem()) } else { key == self.pattern }
    }
}

/// A key whose value reads as a `T`.
pub struct Key<T: 'static> {
    pub entry: &'static Entry,
    pub(super) grammar: &'static dyn Grammar<Value = T>,
}

impl<T> Clone for Key<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Key<T> {}

impl<T> Key<T> {
    /// The whole key, up to its suffix.
    pub fn name(self) -> &'static str {
        self.entry.stem()
    }

    /// The key without its prefix, as messages mention it.
    pub fn short_name(self) -> &'static str {
        self.name().rsplit_once('/').map_or(self.name(), |(_, name)| name)
    }

    pub fn field(self) -> Field {
        self.field_for("")
    }

    pub fn field_for(self, suffix: &str) -> Field {
        Field::Annotation(format!("{}{suffix}", self.name()))
    }

    /// Reads the value without reporting a fault.
    pub fn peek(self, annotations: &StringMap) -> Reading<T> {
        match annotations.get(self.name()).map(|text| self.grammar.read(text)) {
            None => Reading::Absent,
            Some(Ok(value)) => Reading::Stated(value),
            Some(Err(fault)) if fault.ignored => Reading::Absent,
            Some(Err(_)) => Reading::Unreadable,
        }
    }
}

/// Declares a constant for each row, and `TABLE` with all of them. A row may end in the word `restricts`.
macro_rules! keys {
    ($($prefix:literal {
        $($constant:ident: $value:ty = $name:literal, $scope:ident, $grammar:expr, $default:literal, $meaning:literal $(, $restricts:ident)?;)+
    })+) => {
        $($(
            #[doc = $meaning]
            pub const $constant: super::Key<$value> = super::Key {
                entry: &super::Entry {
                    pattern: concat!($prefix, $name),
                    scope: super::Scope::$scope,
                    form: &$grammar,
                    #[cfg(test)]
                    default: $default,
                    meaning: $meaning,
                    restricts: !stringify!($($restricts)?).is_empty(),
                },
                grammar: &$grammar,
            };
        )+)+

        pub(super) const TABLE: &[&super::Entry] = &[$($($constant.entry),+),+];
    };
}

pub(super) use keys;
