//! What `explain` has found, for people and for scripts.

use lbc_core::diagnostic::ObjectRef;
use serde_json::{Value, json};

use super::tree::Branch;
use crate::cli::inspect::{Finding, NOT_COMPARED, Verdict, folded_lines};
use crate::cli::terminal::{Tone, paint};

#[derive(Default)]
pub struct Explanation {
    pub objects: Vec<ExplainedObject>,
    pub trees: Vec<Branch>,
    pub findings: Vec<Finding>,
    /// Faults that have no bearing on its request are notes.
    pub follows_a_url: bool,
    /// Why there is nothing else.
    pub error: Option<String>,
}

pub struct ExplainedObject {
    pub object: ObjectRef,
    /// Whether the controller serves it, and by what right.
    pub ownership: String,
    /// `None` if it is not to have any.
    pub addresses: Option<Vec<String>>,
}

impl Explanation {
    pub fn failed(error: String) -> Self {
        Self { error: Some(error), ..Self::default() }
    }

    pub fn verdict(&self) -> Verdict {
        if self.error.is_some() { Verdict::Unknown } else { Verdict::of(&self.findings) }
    }

    /// The worst first, and each once.
    fn ranked_findings(&self) -> Vec<Finding> {
        let mut seen = std::collections::BTreeSet::new();
        let mut findings: Vec<_> = self.findings.iter().filter(|finding| seen.insert(*finding)).cloned().collect();
        findings.sort_by_key(|finding| std::cmp::Reverse(finding.tone));
        findings
    }

    pub fn text(&self) -> String {
        let mut blocks: Vec<Vec<String>> = self.objects.iter().map(ExplainedObject::lines).collect();
        blocks.extend(self.trees.iter().map(Branch::lines));
        let mut findings = self.ranked_findings();
        if self.verdict() == Verdict::Ok {
            let is_partial = findings.iter().any(|finding| finding.code == Some(NOT_COMPARED));
            findings.push(Finding::good(match is_partial {
                true => "nothing is wrong with what could be checked",
                false if self.follows_a_url => "nothing is wrong with this request",
                false => "nothing is wrong",
            }));
        }
        blocks.push(folded_lines(&findings));
        Vec::from_iter(blocks.iter().map(|lines| lines.join("\n") + "\n")).join("\n")
    }

    pub fn json(&self) -> String {
        let object = |one: &ExplainedObject| {
            let addresses = one.addresses.as_deref().unwrap_or_default();
            json!({"object": one.object.to_string(), "ownership": one.ownership, "addresses": addresses})
        };
        let report = json!({
            "verdict": self.verdict().name(),
            "error": self.error,
            "objects": Value::from_iter(self.objects.iter().map(object)),
            "trees": Value::from_iter(self.trees.iter().map(Branch::json)),
            "findings": Value::from_iter(self.ranked_findings().iter().map(Finding::json)),
        });
        format!("{report:#}\n")
    }
}

impl ExplainedObject {
    fn lines(&self) -> Vec<String> {
        let address = self.addresses.as_ref().map(|addresses| match addresses.is_empty() {
            true => "Address: none yet".into(),
            false => format!("Address: {}", addresses.join(", ")),
        });
        let details = std::iter::once(&self.ownership).chain(&address).map(|text| paint(Tone::Plain, text));
        std::iter::once(paint(Tone::Strong, &self.object.to_string())).chain(details).collect()
    }
}
