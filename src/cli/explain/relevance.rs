//! Which of a stack's faults have a bearing on the request of `--url`. What cannot be told apart has.

use lbc_aws::{Action, Actions, Condition, Rule};
use lbc_core::cluster::Cluster;
use lbc_core::diagnostic::{Code, Diagnostic, Field};
use lbc_core::model::matching::matches;
use lbc_core::plan::{Observed, ObservedListener, Step, Write};

use super::url::Url;
use crate::cli::inspect::{Evidence, answers_404, lacks_a_backend};

pub struct Relevance<'a> {
    pub url: &'a Url,
    pub observed: &'a Observed,
    pub cluster: &'a Cluster,
}

impl Relevance<'_> {
    pub fn has(&self, evidence: Evidence) -> bool {
        match evidence {
            Evidence::Diagnostic(diagnostic) => self.has_diagnostic(diagnostic),
            Evidence::DueStep(step) => self.has_step(step),
            Evidence::AddedRule(rule) => self.is_taken_by(&rule.arn),
        }
    }

    fn listeners(&self) -> impl Iterator<Item = &ObservedListener> {
        self.observed.listeners().filter(|live| live.listener.spec.port == self.url.port)
    }

    fn taker<'l>(&self, live: &'l ObservedListener) -> Option<&'l Rule> {
        live.all_rules().into_iter().find(|rule| matches(&rule.spec.conditions, &self.url.request))
    }

    fn is_taken_by(&self, arn: &str) -> bool {
        self.listeners().filter_map(|live| self.taker(live)).any(|rule| rule.arn == arn)
    }

    /// What each listener on the URL's port does with the request.
    fn answers(&self) -> impl Iterator<Item = &Actions> {
        self.listeners()
            .map(|live| self.taker(live).map_or(&live.listener.spec.default_actions, |rule| &rule.spec.actions))
    }

    fn is_served(&self) -> bool {
        let fails = |actions: &Actions| {
            answers_404(actions) || matches!(&actions.answer, Action::Fixed(fixed) if fixed.status.starts_with('5'))
        };
        self.answers().next().is_some() && !self.answers().any(fails)
    }

    fn has_diagnostic(&self, diagnostic: &Diagnostic) -> bool {
        let object = &diagnostic.object;
        if !self.is_served() {
            return true;
        }
        match &diagnostic.field {
            // Its rule would answer with an error.
            _ if lacks_a_backend(diagnostic, self.cluster) => false,
            // An added rule that takes the request has a finding of its own.
            _ if diagnostic.code == Code::ForeignAddition => false,
            Field::Path(path) if path.starts_with("spec.rules[") => {
                self.url.is_asked_for_at(object, path, self.cluster)
            }
            _ => true,
        }
    }

    fn has_step(&self, step: &Step) -> bool {
        let is_the_listener = |arn: &String| self.listeners().any(|live| live.listener.arn == *arn);
        let takes_it = |conditions: &[Condition]| matches(conditions, &self.url.request);
        match &step.write {
            Write::CreateListener { spec, .. } => spec.port == self.url.port,
            Write::ModifyListener { arn, .. } | Write::AddCertificate { listener: arn, .. } => is_the_listener(arn),
            Write::CreateRule { listener, spec, .. } => is_the_listener(listener) && takes_it(&spec.conditions),
            Write::ModifyRule { arn, spec, .. } => {
                let is_on_the_port = self.listeners().flat_map(|live| &live.rules).any(|rule| rule.arn == *arn);
                self.is_taken_by(arn) || (is_on_the_port && takes_it(&spec.conditions))
            }
            // The rule that is to forward to it has a step of its own.
            Write::CreateTargetGroup { .. } => false,
            Write::CreateBinding(binding) => {
                let mut groups = self.answers().flat_map(|actions| actions.target_groups());
                groups.any(|arn| *arn == binding.spec.target_group_arn)
            }
            _ => true,
        }
    }
}
