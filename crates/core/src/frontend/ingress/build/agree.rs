//! How the members of a group settle a setting that they share.
//!
//! A change is made when the members that are in good order state it and nobody contradicts them. Otherwise the live
//! value stays, and where there is none yet, creation waits. A restriction outlives the members that stated it.

use std::collections::{BTreeMap, BTreeSet};

use super::{Group, Waits};
use crate::annotations::{Key, Pairs, Reading, quote};
use crate::diagnostic::{Code, Field, ObjectRef};
use crate::frontend::ingress::member::Member;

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
    /// Whether the value stays when those who stated it leave the group.
    lasts: Option<fn(&T) -> bool>,
    port: Option<u16>,
    /// For a setting that has two annotations: the one that a member uses.
    stated_as: Option<fn(&Member) -> Key<String>>,
}

impl<T> Setting<T> {
    pub fn new<K>(key: Key<K>, current: impl Into<Current<T>>, default: T) -> Self {
        Self::named(key.name(), key.short_name().into(), current.into(), default)
    }

    fn named(key: &str, subject: String, current: Current<T>, default: T) -> Self {
        Self {
            key: key.into(),
            subject,
            current,
            default,
            protects: |_| false,
            lasts: None,
            port: None,
            stated_as: None,
        }
    }

    pub fn on_port(self, port: u16) -> Self {
        Self { subject: format!("{} on port {port}", self.subject), port: Some(port), ..self }
    }

    pub fn protects(self, protects: fn(&T) -> bool) -> Self {
        Self { protects, ..self }
    }

    pub fn lasts(self, lasts: fn(&T) -> bool) -> Self {
        Self { lasts: Some(lasts), ..self }
    }

    pub fn stated_as(self, key: fn(&Member) -> Key<String>) -> Self {
        Self { stated_as: Some(key), ..self }
    }

    fn record_key(&self) -> String {
        record_key(self.key.rsplit('/').next().unwrap_or_default(), self.port)
    }
}

/// A setting's key among the stored [`Restrictions`](crate::model::Restrictions).
fn record_key(name: &str, port: Option<u16>) -> String {
    port.map_or_else(|| name.to_owned(), |port| format!("{name}:{port}"))
}

fn record_name(object: &ObjectRef) -> String {
    format!("{}/{}", object.namespace, object.name)
}

impl<'a> Group<'a> {
    pub(super) fn agree<T: Clone + PartialEq>(
        &self,
        members: &[&'a Member<'a>],
        setting: Setting<T>,
        read: impl Fn(&'a Member<'a>) -> Reading<T>,
    ) -> Result<T, Waits> {
        let mut stated = Vec::new();
        let mut unreadable = None;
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
        if let Current::Is(live) = &setting.current
            && (setting.protects)(live)
        {
            let upholding = self.bystanders.iter().filter(|member| read(member).ok().as_ref() == Some(live));
            stated.extend(upholding.map(|member| (*member, live.clone())));
        }
        let value = self.settle(&stated, unreadable, &setting)?;
        let authors =
            stated.iter().filter(|(_, stated)| *stated == value).map(|(member, _)| record_name(member.object()));
        let authors: BTreeSet<String> = authors.collect();
        if !authors.is_empty() {
            self.record(&setting, authors);
        }
        Ok(value)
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
            let setting = Setting::named(annotation, subject, current(&key), None);
            self.settle(&stated, None, &setting).map(|value| Some((key, value?)))
        };
        let settled: Vec<_> = by_key.into_iter().map(settle).collect();
        settled.into_iter().filter_map(Result::transpose).collect()
    }

    fn unstated<T: Clone + PartialEq>(&self, members: &[&Member], setting: Setting<T>) -> T {
        match &setting.current {
            Current::Is(live) | Current::Keep(live) if self.sleeper.is_some() => live.clone(),
            Current::Is(live) if *live != setting.default && setting.lasts.is_some_and(|lasts| lasts(live)) => {
                if !self.has_lost_its_authors(&setting) {
                    return setting.default;
                }
                let message = format!(
                    "{} stays in force, although the member that stated it has left the group",
                    setting.subject
                );
                let fix = "state it here; you can then change it, or remove it to go back to the default";
                for member in members.iter().filter(|member| member.is_active()) {
                    self.remark(member, Code::RestrictionKept, Field::Object, &message, fix);
                }
                live.clone()
            }
            Current::Is(_) => {
                self.record(&setting, BTreeSet::new());
                setting.default
            }
            Current::Keep(_) | Current::Missing => setting.default,
        }
    }

    /// Whether nobody states a live restriction because its authors left, and not because they dropped it. Where that
    /// is not on record, it is taken to be so.
    fn has_lost_its_authors<T>(&self, setting: &Setting<T>) -> bool {
        match self.facts.live.restrictions.get(&setting.record_key()) {
            _ if self.membership.id.owner().is_some() => false,
            None => true,
            // A member that is leaving may have stated it just before the record was to be written.
            Some(authors) if authors.is_empty() && !self.membership.departures.is_empty() => {
                self.record(setting, self.membership.departures.iter().map(|one| record_name(&one.object)).collect());
                true
            }
            Some(authors) => !self.are_members(authors),
        }
    }

    fn are_members(&self, authors: &BTreeSet<String>) -> bool {
        authors.iter().all(|name| self.members.iter().any(|member| record_name(member.object()) == *name))
    }

    /// If the authors of a port's restriction have left, records the same for another port, and returns true.
    pub(super) fn carry_over(&self, name: &str, from: u16, to: u16) -> bool {
        let authors = self.facts.live.restrictions.get(&record_key(name, Some(from)));
        let Some(authors) = authors.filter(|authors| !self.are_members(authors)) else { return false };
        self.restrictions.borrow_mut().insert(record_key(name, Some(to)), authors.clone());
        true
    }

    fn record<T>(&self, setting: &Setting<T>, authors: BTreeSet<String>) {
        if setting.lasts.is_some() && self.membership.id.is_group() {
            self.restrictions.borrow_mut().insert(setting.record_key(), authors);
        }
    }

    fn settle<T: Clone + PartialEq>(
        &self,
        stated: &[(&Member, T)],
        unreadable: Option<&Member>,
        setting: &Setting<T>,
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
                self.tell_dissenters(stated, None, setting, |_| !unanimous);
                Err(Waits)
            }
            (Current::Is(live), _) => {
                self.tell_dissenters(stated, unreadable.or(frozen), setting, |value| value != live);
                Ok(live.clone())
            }
            (Current::Keep(keep), _) => {
                self.tell_dissenters(stated, None, setting, |_| !unanimous);
                Ok(keep.clone())
            }
        }
    }

    /// `obstacle` is the held member that keeps a change from being made, where nobody contradicts it.
    fn tell_dissenters<T: PartialEq>(
        &self,
        stated: &[(&Member, T)],
        obstacle: Option<&Member>,
        Setting { key, subject, current, protects, stated_as, .. }: &Setting<T>,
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
            let field = member.field(stated_as.map_or(key, |key| key(member).name()));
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
