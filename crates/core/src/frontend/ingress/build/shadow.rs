//! Rules that no request reaches: those that upstream leaves out, and those that earn a warning.

use lbc_aws_types::{Action, Condition, Patterns, Protocol, Redirect};

use crate::assemble::conditions::{COMPARED, covers, hosts, paths};
use crate::diagnostic::Field;
use crate::frontend::ingress::member::Member;
use crate::frontend::ingress::parse::Route;
use crate::model::HostOwners;

/// The rules of one listener so far.
pub struct Earlier<'a> {
    port: u16,
    protocol: Protocol,
    hosts: &'a HostOwners,
    rules: Vec<(&'a Member<'a>, &'a Route)>,
}

pub struct Verdict {
    pub keep: bool,
    /// The rule that takes all its requests, unless that is clearly meant.
    pub hidden_by: Option<String>,
}

impl<'a> Earlier<'a> {
    pub fn new(port: u16, protocol: Protocol, hosts: &'a HostOwners) -> Self {
        Self { port, protocol, hosts, rules: Vec::new() }
    }

    pub fn judge(&mut self, member: &'a Member<'a>, route: &'a Route) -> Verdict {
        if redirect(route).is_some_and(|redirect| self.leads_to_itself(redirect, &route.conditions)) {
            return Verdict { keep: false, hidden_by: None };
        }
        let supersedes =
            |earlier: &Route| redirect(earlier).is_some() && includes_literally(&earlier.conditions, &route.conditions);
        // A host's owner is put first later on.
        let stays_ahead = |owner: &Member| {
            !self.hosts.outranks(&member.object().namespace, &route.conditions, &owner.object().namespace)
        };
        let keep = !self.rules.iter().any(|(owner, earlier)| supersedes(earlier) && stays_ahead(owner));
        let hiding = self.rules.iter().find(|(owner, earlier)| {
            (supersedes(earlier) || covers(&earlier.conditions, &route.conditions)) && stays_ahead(owner)
        });
        let hidden_by =
            hiding.filter(|(owner, earlier)| !self.is_meant(owner, earlier, member, route)).map(|(owner, earlier)| {
                let path =
                    if let Field::Path(path) = &earlier.field { path.trim_end_matches(".path") } else { "a path" };
                if owner.object() == member.object() {
                    path.to_owned()
                } else {
                    format!("{path} of {}", owner.object())
                }
            });
        if keep && self.rules.len() < COMPARED {
            self.rules.push((member, route));
        }
        Verdict { keep, hidden_by }
    }

    /// A redirect from HTTP to HTTPS is there to hide rules, and a rule that repeats an answer loses nothing.
    fn is_meant(&self, owner: &Member, earlier: &Route, member: &Member, later: &Route) -> bool {
        let upgrades =
            !self.protocol.is_secure() && redirect(earlier).is_some_and(|redirect| redirect.protocol == "HTTPS");
        let repeats = owner.object() == member.object()
            && earlier.reply.answer == later.reply.answer
            && earlier.transforms == later.transforms;
        upgrades || repeats
    }

    fn leads_to_itself(&self, redirect: &Redirect, conditions: &[Condition]) -> bool {
        let same = Redirect::unchanged(redirect.status);
        let hosts = hosts(conditions);
        let paths = paths(conditions);
        paths.regexes.is_empty()
            && (redirect.host == same.host || hosts.values.contains(&redirect.host))
            && (redirect.path == same.path || paths.values.contains(&redirect.path))
            && (redirect.port == same.port || redirect.port == self.port.to_string())
            && (redirect.protocol == same.protocol || redirect.protocol == self.protocol.to_string())
            && redirect.query == same.query
    }
}

fn redirect(route: &Route) -> Option<&Redirect> {
    if let Action::Redirect(redirect) = &route.reply.answer { Some(redirect) } else { None }
}

/// Upstream's test, which decides what is deployed. It compares text, and overlooks a host given as a regex.
fn includes_literally(earlier: &[Condition], later: &[Condition]) -> bool {
    let includes = |all: &[String], some: &[String]| {
        all.is_empty() || (!some.is_empty() && some.iter().all(|one| all.contains(one)))
    };
    fn path_texts(conditions: &[Condition]) -> &[String] {
        let Patterns { values, regexes } = paths(conditions);
        if regexes.is_empty() { values } else { regexes }
    }
    earlier.iter().all(|condition| matches!(condition, Condition::Host(_) | Condition::Path(_)))
        && includes(&hosts(earlier).values, &hosts(later).values)
        && (path_texts(earlier).iter().any(|path| path == "/*") || includes(path_texts(earlier), path_texts(later)))
}
