//! Rules that no request reaches: those that upstream leaves out, and those that earn a warning.

use lbc_aws_types::{Action, Condition, Patterns, Protocol, Redirect};

use super::{Attempt, Participant};
use crate::assemble::contribution::RuleRequest;
use crate::diagnostic::{Code, Field};
use crate::model::matching::{COMPARED, covers, hosts, paths};

/// The rules of one listener so far.
pub(super) struct EarlierRules<'a, 't> {
    attempt: &'t Attempt<'a>,
    port: u16,
    protocol: Protocol,
    rules: Vec<(&'a Participant<'a>, &'a RuleRequest)>,
}

impl<'a, 't> EarlierRules<'a, 't> {
    pub fn new(attempt: &'t Attempt<'a>, port: u16, protocol: Protocol) -> Self {
        Self { attempt, port, protocol, rules: Vec::new() }
    }

    /// Whether the next rule is deployed. Warns of one that is hidden, unless that is clearly meant.
    pub fn admit(&mut self, member: &'a Participant<'a>, rule: &'a RuleRequest) -> bool {
        if redirect(rule).is_some_and(|redirect| self.leads_to_itself(redirect, &rule.conditions)) {
            return false;
        }
        let supersedes = |earlier: &RuleRequest| {
            redirect(earlier).is_some() && includes_literally(&earlier.conditions, &rule.conditions)
        };
        // A host's owner is put first later on.
        let stays_ahead = |owner: &Participant| {
            !self.attempt.host_owners.outranks(&member.object.namespace, &rule.conditions, &owner.object.namespace)
        };
        let is_deployed = !self.rules.iter().any(|(owner, earlier)| supersedes(earlier) && stays_ahead(owner));
        let hiding = self.rules.iter().find(|(owner, earlier)| {
            (supersedes(earlier) || covers(&earlier.conditions, &rule.conditions)) && stays_ahead(owner)
        });
        if let Some((owner, earlier)) = hiding.filter(|(owner, earlier)| !self.is_meant(owner, earlier, member, rule)) {
            let path = if let Field::Path(path) = &earlier.field { path.trim_end_matches(".path") } else { "a path" };
            let culprit =
                if owner.object == member.object { path.to_owned() } else { format!("{path} of {}", owner.object) };
            let message = format!("no request reaches this path, because {culprit} comes first and takes them all");
            let fix = "put the narrower path first: in the same entry of spec.rules, in an earlier one, or by a lower group.order";
            self.attempt.remark(member, Code::HiddenRule, &rule.field, message, fix);
        }
        if is_deployed && self.rules.len() < COMPARED {
            self.rules.push((member, rule));
        }
        is_deployed
    }

    /// A redirect from HTTP to HTTPS is there to hide rules, and a rule that repeats an answer loses nothing.
    fn is_meant(&self, owner: &Participant, earlier: &RuleRequest, member: &Participant, later: &RuleRequest) -> bool {
        let upgrades =
            !self.protocol.is_secure() && redirect(earlier).is_some_and(|redirect| redirect.protocol == "HTTPS");
        let repeats = owner.object == member.object
            && earlier.response.actions.answer == later.response.actions.answer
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

fn redirect(rule: &RuleRequest) -> Option<&Redirect> {
    if let Action::Redirect(redirect) = &rule.response.actions.answer { Some(redirect) } else { None }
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
