//! Restrictions in annotations that nothing reads: misspelt, misplaced and unknown ones, and other controllers'.

use super::restriction::{Demand, Restriction};
use super::spelling::{self, Family, MOST_ADVISED};
use super::{Entry, Reader, ValueError, alb, foreign, nlb};
use crate::diagnostic::{Code, Field};
use crate::text::StringMap;

/// How many keys the warning about other controllers' annotations names.
const NAMED: usize = 5;

/// Words that make an unknown key sound like a restriction. A check of who a client is may be of a kind that this
/// release does not have, so nothing makes up for it.
const RESTRICTING_WORDS: &[(&[&str], Demand)] = &[
    (&["auth", "authentication", "authorization", "identity", "jwt", "oidc"], Demand::UNKNOWN),
    (&["mtls", "mutual", "trust", "truststore"], Demand::UNKNOWN),
    (&["allowlist", "inbound", "whitelist"], Demand::ALLOW_LIST),
    (&["blacklist", "denylist"], Demand::DENY_LIST),
    (&["acl", "firewall", "waf", "wafv2"], Demand::FILTER),
];

/// What decides whether such an annotation leaves its object more open than was meant.
pub struct Strays<'a> {
    pub reader: &'a Reader<'a>,
    /// The kinds of restriction that the object states, and that cover all that it serves.
    pub enforced: &'a [Restriction],
    /// Whether the load balancer is internet-facing unless told otherwise.
    pub is_public_by_default: bool,
}

impl Strays<'_> {
    /// `annotations` are the object's own or its backend's, and `field` names a key among them.
    pub fn check_own_keys(&self, annotations: &StringMap, family: Family, field: impl Fn(&str) -> Field) {
        let mut suspects = 0;
        let stated = annotations.iter().filter(|(_, value)| !value.trim().is_empty());
        // Charts often put the same annotations on an Ingress and on its Service.
        let is_a_copy = |key: &str, value: &str| {
            family == Family::Backend && self.reader.stated().any(|(own, text, _)| (own, text) == (key, value))
        };
        let faults = stated.filter_map(|(key, value)| {
            let fault = match spelling::restriction_behind(key, family) {
                Some((meant, _)) if meant == key && is_a_copy(key, value) => None,
                Some((meant, entry)) => self.known_restriction(key, value, &meant, entry, annotations),
                None => self.unknown_restriction(key, value, family, &mut suspects),
            };
            Some((key, fault?))
        });
        // One is enough to hold the object, and each costs comparisons and an event.
        for (key, fault) in faults.take(MOST_ADVISED) {
            self.reader.report_at(Code::Unenforceable, field(key), fault.message, fault.fix);
        }
    }

    /// A misspelt or misplaced key, which stands for `meant`.
    fn known_restriction(
        &self,
        key: &str,
        value: &str,
        meant: &str,
        entry: &Entry,
        annotations: &StringMap,
    ) -> Option<ValueError> {
        let is_about_scheme = entry.pattern.ends_with("scheme") || entry.pattern == nlb::INTERNAL.name();
        let asks_for_internal = ["internal", "true"].contains(&value.trim());
        let opens = match meant == key {
            _ if is_about_scheme => asks_for_internal && self.is_public_by_default,
            _ if value.split(',').any(|item| ["none", "0.0.0.0/0"].contains(&item.trim())) => false,
            true => Restriction::stated_by(entry, value).is_none_or(|kind| !self.enforced.contains(&kind)),
            false => !annotations.contains_key(meant),
        };
        let (message, fix) = match meant == key {
            true => ("this restriction is not read from this kind of object", "move it, or remove it".into()),
            false => ("this looks like a restriction, and is not a known annotation", format!("write {meant}")),
        };
        opens.then(|| ValueError::new(message, fix))
    }

    /// Another controller's word under our prefix, or a later upstream's. `suspects` counts the latter.
    fn unknown_restriction(&self, key: &str, value: &str, family: Family, suspects: &mut usize) -> Option<ValueError> {
        let name = key.strip_prefix("alb.ingress.kubernetes.io/");
        if name.is_some_and(|name| foreign::is_allow_list(name, value)) && !Demand::ALLOW_LIST.is_met(self.enforced) {
            let message =
                format!("this is not a known annotation, and there is no {}", alb::INBOUND_CIDRS.short_name());
            return Some(ValueError::new(message, Demand::ALLOW_LIST.instead));
        }
        if !self.sounds_like_an_unmet_restriction(key, value) || !spelling::is_unknown_key_of_ours(key, family) {
            return None;
        }
        *suspects += 1;
        // Only a comparison with every key clears a suspect, so those past the first few stay suspects.
        if *suspects <= MOST_ADVISED && spelling::meant_by(key, family).is_some() {
            return None;
        }
        let fix = match family {
            Family::Nlb => "remove it; mutual TLS that the NLB has in AWS stays in force without it",
            _ => "use a restriction of docs/reference/annotations.md, and remove it",
        };
        Some(ValueError::new("this looks like a restriction, and this release does not know it", fix))
    }

    fn sounds_like_an_unmet_restriction(&self, key: &str, value: &str) -> bool {
        let name = key.rsplit('/').next().unwrap_or_default();
        let mentions = |words: &[&str]| name.split(['-', '_', '.']).any(|word| words.contains(&word));
        let is_off =
            ["false", "none", "off"].contains(&value.trim()) || value.split(',').any(|item| item.trim() == "0.0.0.0/0");
        !is_off && RESTRICTING_WORDS.iter().any(|(words, demand)| mentions(words) && !demand.is_met(self.enforced))
    }

    /// Of an Ingress.
    pub fn check_foreign_keys(&self, annotations: &StringMap) {
        let mut idle = Vec::new();
        for (key, value) in annotations.iter() {
            let Some(name) = foreign::name(key) else { continue };
            match foreign::demands(name, value).into_iter().find(|demand| !demand.is_met(self.enforced)) {
                Some(Demand { instead, .. }) => {
                    let message = "this restriction is another controller's, so an ALB would not enforce it";
                    let fix = format!("{instead}; or remove the annotation if the Ingress can do without it");
                    self.reader.report_at(Code::Unenforceable, Field::Annotation(key.into()), message, fix);
                }
                None => idle.push(key),
            }
        }
        if !idle.is_empty() {
            let more = if idle.len() > NAMED { format!(" and {} more", idle.len() - NAMED) } else { String::new() };
            idle.truncate(NAMED);
            let message = format!("other controllers' annotations have no effect here: {}{more}", idle.join(", "));
            let fix = "remove them, or use their counterparts in docs/reference/annotations.md";
            self.reader.report_at(Code::NoEffect, Field::Object, message, fix);
        }
    }
}
