//! How the members of a group settle a setting that they share.
//!
//! A change is made when the members that are in good order state it and nobody contradicts them. Otherwise the live
//! value stays, and where there is none yet, creation waits.

use std::collections::BTreeMap;

use super::{Group, Waits};
use crate::annotations::{Key, Pairs, Reading, quote};
use crate::diagnostic::{Code, Field};
use crate::ingress::member::Member;

/// What AWS has now.
pub enum Current<T> {
    /// The resource does not exist.
    Missing,
    Is(T),
    /// It exists, and this value leaves it as it is.
    Keep(T),
}

impl<T> From<Option<T>> for Current<T> {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Missing, Self::Is)
    }
}

pub struct Setting<T> {
    key: String,
    /// How messages name it.
    subject: String,
    current: Current<T>,
    default: T,
    /// Whether a member that wants the value must not be served without it.
    protects: fn(&T) -> bool,
    /// Whether the default lets more clients in than this value.
    narrows: fn(&T) -> bool,
}

impl<T> Setting<T> {
    pub fn new<K>(key: Key<K>, current: impl Into<Current<T>>, default: T) -> Self {
        let (key, subject) = (key.name().to_owned(), key.short_name().to_owned());
        Self { key, subject, current: current.into(), default, protects: |_| false, narrows: |_| false }
    }

    pub fn on_port(self, port: u16) -> Self {
        Self { subject: format!("{} on port {port}", self.subject), ..self }
    }

    pub fn protects(self, protects: fn(&T) -> bool) -> Self {
        Self { protects, ..self }
    }

    pub fn narrows(self, narrows: fn(&T) -> bool) -> Self {
        Self { narrows, ..self }
    }
}

impl<'a> Group<'a> {
    pub(super) fn agree<T: Clone + PartialEq>(
        &self,
        members: &[&'a Member<'a>],
        setting: Setting<T>,
        read: impl Fn(&'a Member<'a>) -> Reading<T>,
    ) -> Result<T, Waits> {
        let (mut stated, mut unreadable) = (Vec::new(), None);
        for member in members {
            match read(member) {
                Reading::Absent => {}
                Reading::Unreadable => unreadable = Some(*member),
                Reading::Stated(value) => stated.push((*member, value)),
            }
        }
        if stated.is_empty() && unreadable.is_none() {
            return Ok(self.unstated(members, setting));
        }
        self.settle(&stated, unreadable, setting)
    }

    /// Settles each key of the members' maps by itself. `current` gives the live value of a key.
    pub(super) fn agree_by_key(
        &self,
        members: &[&'a Member<'a>],
        annotation: &str,
        current: impl Fn(&str) -> Current<Option<String>>,
        read: impl Fn(&'a Member<'a>) -> Pairs,
    ) -> Result<Pairs, Waits> {
        let mut by_key = BTreeMap::<_, Vec<_>>::new();
        for member in members {
            for (key, value) in read(member) {
                by_key.entry(key).or_default().push((*member, Some(value)));
            }
        }
        let settle = |(key, stated): (String, Vec<_>)| {
            let subject = format!("the value of {}", quote(&key));
            let (current, never) = (current(&key), |_: &_| false);
            let setting =
                Setting { key: annotation.into(), subject, current, default: None, protects: never, narrows: never };
            self.settle(&stated, None, setting).map(|value| Some((key, value?)))
        };
        let settled: Vec<_> = by_key.into_iter().map(settle).collect();
        settled.into_iter().filter_map(Result::transpose).collect()
    }

    fn unstated<T: PartialEq>(&self, members: &[&Member], setting: Setting<T>) -> T {
        match setting.current {
            Current::Is(live) | Current::Keep(live) if self.sleeper.is_some() => live,
            Current::Is(live) if live != setting.default && (setting.narrows)(&live) => {
                self.warn_of_widening(members, &setting.subject);
                setting.default
            }
            _ => setting.default,
        }
    }

    fn warn_of_widening(&self, members: &[&Member], subject: &str) {
        let Some(departure) = self.roster.departures.first() else { return };
        let message =
            format!("no member states {subject} now that {} has left, so that restriction ends", departure.object);
        for member in members.iter().filter(|member| member.is_active()) {
            self.remark(member, Code::AccessWidened, Field::Object, &message, "state it here if it should stay");
        }
    }

    fn settle<T: Clone + PartialEq>(
        &self,
        stated: &[(&Member, T)],
        unreadable: Option<&Member>,
        setting: Setting<T>,
    ) -> Result<T, Waits> {
        let first = stated.first().map(|(_, value)| value);
        let unanimous = stated.iter().all(|(_, value)| Some(value) == first);
        let agreed = first.filter(|_| unanimous && unreadable.is_none());
        let frozen = stated.iter().map(|(member, _)| *member).find(|member| member.is_frozen());
        let may_change = frozen.is_none() && stated.iter().any(|(member, _)| member.is_active());
        match (&setting.current, agreed) {
            (Current::Missing, Some(value)) => Ok(value.clone()),
            (_, Some(value)) if may_change => Ok(value.clone()),
            (Current::Missing, None) => {
                self.tell_dissenters(stated, None, &setting, |_| !unanimous);
                Err(Waits)
            }
            (Current::Is(live), _) => {
                self.tell_dissenters(stated, unreadable.or(frozen), &setting, |value| value != live);
                Ok(live.clone())
            }
            (Current::Keep(keep), _) => {
                self.tell_dissenters(stated, None, &setting, |_| !unanimous);
                Ok(keep.clone())
            }
        }
    }

    /// `obstacle` is the held member that keeps a change from being made, where nobody contradicts it.
    fn tell_dissenters<T: PartialEq>(
        &self,
        stated: &[(&Member, T)],
        obstacle: Option<&Member>,
        Setting { key, subject, current, protects, .. }: &Setting<T>,
        dissents: impl Fn(&T) -> bool,
    ) {
        let first = stated.first();
        let second = stated.iter().find(|(_, value)| first.is_some_and(|(_, first)| first != value));
        for (member, value) in stated.iter().filter(|(member, value)| member.is_active() && dissents(value)) {
            let opponent = first.into_iter().chain(second).find(|(_, other)| other != value);
            let (cause, fix) = match (opponent, obstacle) {
                (Some((other, _)), _) => (
                    format!("{subject} differs from that of {}", other.object()),
                    "give all members of the group the same value, or state it on only one",
                ),
                (None, Some(held)) => (
                    format!("{subject} is shared with {}, which is held", held.object()),
                    "mend or resume that Ingress",
                ),
                (None, None) => continue,
            };
            let field = member.field(key);
            match current {
                Current::Missing => member.reader.report_at(Code::Conflict, field, cause, fix),
                _ if protects(value) => {
                    let message = format!("{cause}, so the live value stays and this Ingress's rules stay as they are");
                    member.reader.report_at(Code::Conflict, field, message, fix);
                }
                _ => self.remark(member, Code::Disagreement, field, format!("{cause}, so the live value stays"), fix),
            }
        }
    }
}

/// The live value of a setting that is never read from AWS, and that `None` leaves alone.
pub fn left_alone<T>(exists: bool) -> Current<Option<T>> {
    if exists { Current::Keep(None) } else { Current::Missing }
}
