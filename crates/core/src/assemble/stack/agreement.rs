//! How the members of a stack settle a setting that they share.
//!
//! An owner's word is final. Among peers, a change is made when those in good order state it and nobody contradicts
//! them. Otherwise the live value stays, and where there is none yet, creation waits. A restriction outlives the members
//! that stated it.

use std::collections::{BTreeMap, BTreeSet};

use super::{Attempt, Blocked, Participant};
use crate::annotations::{Pairs, Reading, quote};
use crate::assemble::contribution::{MemberRole, Statement};
use crate::diagnostic::{Code, Field, ObjectRef};

/// What AWS has now.
pub(super) enum Current<T> {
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

/// The live value of a setting that is never read from AWS, and that `None` leaves alone.
pub(super) fn left_alone<T>(exists: bool) -> Current<Option<T>> {
    if exists { Current::Keep(None) } else { Current::Missing }
}

/// A shared setting that is to be settled.
pub(super) struct Setting<T> {
    current: Current<T>,
    default: T,
    /// Whether a member that wants the value must not be served without it.
    protects: fn(&T) -> bool,
    /// Whether the value stays when those who stated it leave the group.
    lasts: Option<fn(&T) -> bool>,
    port: Option<u16>,
}

/// A member that states a value.
struct Vote<'a, T> {
    member: &'a Participant<'a>,
    value: T,
    field: Field,
}

impl<T: Clone + PartialEq> Setting<T> {
    pub fn new(current: impl Into<Current<T>>, default: T) -> Self {
        Self { current: current.into(), default, protects: |_| false, lasts: None, port: None }
    }

    pub fn on_port(self, port: u16) -> Self {
        Self { port: Some(port), ..self }
    }

    pub fn protects(self, protects: fn(&T) -> bool) -> Self {
        Self { protects, ..self }
    }

    pub fn lasts(self, lasts: fn(&T) -> bool) -> Self {
        Self { lasts: Some(lasts), ..self }
    }

    /// Among all voters.
    pub fn agree<'a>(
        self,
        attempt: &Attempt<'a>,
        read: impl Fn(&'a Participant<'a>) -> Statement<T>,
    ) -> Result<T, Blocked> {
        self.agree_among(attempt, &attempt.voters, read)
    }

    pub fn agree_among<'a>(
        self,
        attempt: &Attempt<'a>,
        voters: &[&'a Participant<'a>],
        read: impl Fn(&'a Participant<'a>) -> Statement<T>,
    ) -> Result<T, Blocked> {
        let mut votes = Vec::new();
        let mut unreadable = None;
        // A setting may have two annotations. It goes by the first one that is used.
        let mut name = "";
        for &member in voters {
            let statement = read(member);
            if votes.is_empty() && unreadable.is_none() {
                name = statement.at.name();
            }
            member.consult(&statement);
            match statement.value {
                Reading::Absent => {}
                Reading::Unreadable => unreadable = Some(member),
                Reading::Stated(value) => votes.push(Vote { member, value, field: statement.at.field }),
            }
        }
        if attempt.owner().is_some() {
            return match unreadable {
                Some(_) => Err(Blocked),
                None => Ok(votes.pop().map_or(self.default, |vote| vote.value)),
            };
        }
        if votes.is_empty() && unreadable.is_none() {
            return Ok(self.unstated(attempt, voters, name));
        }
        if let Current::Is(live) = &self.current
            && (self.protects)(live)
        {
            let bystanders = attempt.members.iter().filter(|member| member.role == MemberRole::Bystander);
            let upholding = bystanders.filter(|member| read(member).stated() == Some(live));
            votes.extend(upholding.map(|member| Vote { member, value: live.clone(), field: Field::Object }));
        }
        let value = self.settle(attempt, &self.subject(name), &votes, unreadable)?;
        let authors = votes.iter().filter(|vote| vote.value == value).map(|vote| record_name(&vote.member.object));
        let authors: BTreeSet<String> = authors.collect();
        if !authors.is_empty() {
            self.record(attempt, name, authors);
        }
        Ok(value)
    }

    /// How messages name it.
    fn subject(&self, name: &str) -> String {
        self.port.map_or_else(|| name.to_owned(), |port| format!("{name} on port {port}"))
    }

    fn unstated(self, attempt: &Attempt, voters: &[&Participant], name: &str) -> T {
        match &self.current {
            Current::Is(live) | Current::Keep(live) if attempt.has_held_with_live_rules() => live.clone(),
            Current::Is(live) if *live != self.default && self.lasts.is_some_and(|lasts| lasts(live)) => {
                if !self.has_lost_its_authors(attempt, name) {
                    return self.default;
                }
                let subject = self.subject(name);
                let message = format!("{subject} stays in force, although the object that set it has left the group");
                let fix = "state it here; you can then change it, or remove it to go back to the default";
                for member in voters.iter().filter(|member| member.is_active()) {
                    attempt.remark(member, Code::RestrictionKept, &Field::Object, &message, fix);
                }
                live.clone()
            }
            Current::Is(_) => {
                self.record(attempt, name, BTreeSet::new());
                self.default
            }
            Current::Keep(_) | Current::Missing => self.default,
        }
    }

    /// Whether nobody states a live restriction because its authors left, and not because they dropped it. Where that
    /// is not on record, it is taken to be so.
    fn has_lost_its_authors(&self, attempt: &Attempt, name: &str) -> bool {
        let departures = &attempt.membership.departures;
        match attempt.facts.live.restrictions.get(&record_key(name, self.port)) {
            _ if !attempt.membership.id.is_group() => false,
            None => true,
            // A member that is leaving may have stated it just before the record was to be written.
            Some(authors) if authors.is_empty() && !departures.is_empty() => {
                self.record(attempt, name, departures.iter().map(|one| record_name(&one.object)).collect());
                true
            }
            Some(authors) => !are_voters(attempt, authors),
        }
    }

    fn record(&self, attempt: &Attempt, name: &str, authors: BTreeSet<String>) {
        if self.lasts.is_some() && attempt.membership.id.is_group() {
            attempt.record_authors(record_key(name, self.port), authors);
        }
    }

    fn settle(
        &self,
        attempt: &Attempt,
        subject: &str,
        votes: &[Vote<T>],
        unreadable: Option<&Participant>,
    ) -> Result<T, Blocked> {
        let first = votes.first().map(|vote| &vote.value);
        let is_unanimous = votes.iter().all(|vote| Some(&vote.value) == first);
        let agreed = first.filter(|_| is_unanimous && unreadable.is_none());
        let suspended = votes.iter().map(|vote| vote.member).find(|member| member.is_suspended());
        let may_change = suspended.is_none() && votes.iter().any(|vote| vote.member.is_active());
        match (&self.current, agreed) {
            (Current::Missing, Some(value)) => Ok(value.clone()),
            (_, Some(value)) if may_change => Ok(value.clone()),
            (Current::Missing, None) => {
                self.tell_dissenters(attempt, subject, votes, None, |_| !is_unanimous);
                Err(Blocked)
            }
            (Current::Is(live), _) => {
                self.tell_dissenters(attempt, subject, votes, unreadable.or(suspended), |value| value != live);
                Ok(live.clone())
            }
            (Current::Keep(keep), _) => {
                self.tell_dissenters(attempt, subject, votes, None, |_| !is_unanimous);
                Ok(keep.clone())
            }
        }
    }

    /// `obstacle` is the held member that keeps a change from being made, where nobody contradicts it.
    fn tell_dissenters(
        &self,
        attempt: &Attempt,
        subject: &str,
        votes: &[Vote<T>],
        obstacle: Option<&Participant>,
        dissents: impl Fn(&T) -> bool,
    ) {
        let first = votes.first();
        let second = votes.iter().find(|vote| first.is_some_and(|first| first.value != vote.value));
        let dissenters = votes.iter().filter(|vote| vote.member.is_active() && dissents(&vote.value));
        // Among Services, some settings change only when all state them.
        let remedy = match attempt.membership.id.is_service_group() {
            true => "give all objects of the group the same value",
            false => "give all objects of the group the same value, or state it on only one",
        };
        for Vote { member, value, field } in dissenters {
            let opponent = first.into_iter().chain(second).find(|other| other.value != *value);
            let (cause, fix) = match (opponent, obstacle) {
                (Some(other), _) => {
                    (format!("{subject} differs from that of {}", other.member.object), remedy.to_owned())
                }
                (None, Some(held)) => (
                    format!("{subject} is shared with {}, which is held", held.object),
                    format!("correct or resume that {}", held.object.kind),
                ),
                (None, None) => continue,
            };
            let kept = format!("{cause}, so the live value stays");
            match self.current {
                Current::Missing => member.report(Code::Conflict, field, cause, fix),
                _ if (self.protects)(value) => {
                    let message = format!("{kept} and this {}'s rules stay as they are", member.object.kind);
                    member.report(Code::Conflict, field, message, fix);
                }
                _ => attempt.remark(member, Code::Disagreement, field, kept, fix),
            }
        }
    }
}

/// Settles each key of the voters' maps by itself. `current` gives the live value of a key.
pub(super) fn agree_by_key<'a>(
    attempt: &Attempt<'a>,
    voters: &[&'a Participant<'a>],
    current: impl Fn(&str) -> Current<Option<String>>,
    read: impl Fn(&'a Participant<'a>) -> Statement<Pairs>,
) -> Result<Pairs, Blocked> {
    let mut by_key = BTreeMap::<_, Vec<_>>::new();
    for &member in voters {
        let statement = read(member);
        for (key, value) in member.consult(&statement).ok().into_iter().flatten() {
            let vote = Vote { member, value: Some(value.clone()), field: statement.at.field.clone() };
            by_key.entry(key.clone()).or_default().push(vote);
        }
    }
    let settle = |(key, votes): (String, Vec<_>)| {
        let subject = format!("the value of {}", quote(&key));
        let value = Setting::new(current(&key), None).settle(attempt, &subject, &votes, None)?;
        Ok(value.map(|value| (key, value)))
    };
    // Every key is settled before any is given up on, so that all disagreements are reported at once.
    let settled: Vec<_> = by_key.into_iter().map(settle).collect();
    settled.into_iter().filter_map(Result::transpose).collect()
}

/// The same for attributes, whose live values are not read. `imposed` ones override the voters' key by key.
pub(super) fn agree_on_attributes<'a>(
    attempt: &Attempt<'a>,
    voters: &[&'a Participant<'a>],
    exists: bool,
    imposed: &Pairs,
    read: impl Fn(&'a Participant<'a>) -> Statement<Pairs>,
) -> Result<Pairs, Blocked> {
    let unless_imposed = |stated: &Pairs| {
        let mut own = stated.clone();
        own.retain(|key, _| !imposed.contains_key(key));
        own
    };
    let mut attributes =
        agree_by_key(attempt, voters, |_| left_alone(exists), |member| read(member).map(unless_imposed))?;
    attributes.extend(imposed.clone());
    Ok(attributes)
}

/// If the authors of a port's restriction have left, records the same for another port, and returns true.
pub(super) fn carry_over(attempt: &Attempt, name: &str, from: u16, to: u16) -> bool {
    let authors = attempt.facts.live.restrictions.get(&record_key(name, Some(from)));
    let Some(authors) = authors.filter(|authors| !are_voters(attempt, authors)) else { return false };
    attempt.record_authors(record_key(name, Some(to)), authors.clone());
    true
}

fn are_voters(attempt: &Attempt, authors: &BTreeSet<String>) -> bool {
    authors.iter().all(|name| attempt.voters.iter().any(|member| record_name(&member.object) == *name))
}

/// A setting's key among the stored [`Restrictions`](crate::model::Restrictions).
fn record_key(name: &str, port: Option<u16>) -> String {
    port.map_or_else(|| name.to_owned(), |port| format!("{name}:{port}"))
}

fn record_name(object: &ObjectRef) -> String {
    format!("{}/{}", object.namespace, object.name)
}
