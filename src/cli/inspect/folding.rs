//! Findings as text, with one entry for what many objects have in common.

use std::collections::BTreeMap;

use lbc_core::binding::some_of;

use super::Finding;
use crate::cli::terminal::{Tone, count, paint};

/// Of the entries that have one code and one fix, and differ in their details.
const SIMILAR_SHOWN: usize = 3;

struct Entry<'a> {
    finding: &'a Finding,
    same: Vec<&'a Finding>,
    similar: Vec<&'a Finding>,
}

pub fn folded_lines(findings: &[Finding]) -> Vec<String> {
    let mut entries: Vec<Entry> = Vec::new();
    // Places among the entries.
    let mut by_statement = BTreeMap::new();
    let mut by_kind = BTreeMap::<_, Vec<usize>>::new();
    for finding in findings {
        let statement = (finding.tone, finding.statement(), finding.advice());
        if let Some(&place) = by_statement.get(&statement) {
            let Entry { finding: first, same, .. }: &mut Entry = &mut entries[place];
            if first.object != finding.object && same.iter().all(|other| other.object != finding.object) {
                same.push(finding);
            }
            continue;
        }
        if let (Some(code), Some(_)) = (finding.code, &finding.object) {
            let places = by_kind.entry((finding.tone, code, finding.advice())).or_default();
            if let Some(&last) = places.get(SIMILAR_SHOWN - 1) {
                entries[last].similar.push(finding);
                continue;
            }
            places.push(entries.len());
        }
        by_statement.insert(statement, entries.len());
        entries.push(Entry { finding, same: Vec::new(), similar: Vec::new() });
    }
    entries.iter().flat_map(Entry::lines).collect()
}

impl Entry<'_> {
    fn lines(&self) -> Vec<String> {
        let objects = |findings: &[&Finding]| {
            let mut objects: Vec<_> = findings.iter().filter_map(|finding| finding.object.as_ref()).collect();
            objects.dedup();
            some_of(objects)
        };
        let line = |text: String| format!("        {}", paint(Tone::Plain, &text));
        let mut lines = self.finding.lines();
        if !self.same.is_empty() {
            lines.insert(1, line(format!("The same goes for {}.", objects(&self.same))));
        }
        if !self.similar.is_empty() {
            let more = count(self.similar.len(), "more finding");
            lines.push(line(format!("-o json lists {more} like this, for {}.", objects(&self.similar))));
        }
        lines
    }
}

#[cfg(test)]
mod tests {
    use lbc_core::diagnostic::{Kind, ObjectRef};

    use super::*;

    fn held(number: usize, text: String) -> Finding {
        let name = format!("site-{number}");
        let object = ObjectRef { kind: Kind::Ingress, namespace: "shop".into(), name, uid: String::new() };
        Finding::broken(text).code("over-quota").fix("make room").about(&object)
    }

    #[test]
    fn one_statement_about_many_objects_is_made_once() {
        let findings: Vec<_> = (0..50).chain(0..2).map(|number| held(number, "it does not fit".into())).collect();
        let lines = folded_lines(&findings);
        assert_eq!(lines.len(), 3, "{lines:#?}");
        assert_eq!(lines[0], "broken  Ingress shop/site-0: it does not fit");
        assert!(lines[1].contains("The same goes for Ingress shop/site-1, ") && lines[1].ends_with(" and 44 more."));
    }

    #[test]
    fn only_the_first_few_of_a_kind_show_their_details() {
        let mut findings: Vec<_> = (0..50).map(|number| held(number, format!("it needs rule {number}"))).collect();
        findings.push(held(50, "it has another fault".into()).fix("do something else"));
        let text = folded_lines(&findings).join("\n");
        assert!(text.contains("rule 2") && !text.contains("rule 3"), "{text}");
        assert!(
            text.contains("47 more findings like this, for Ingress shop/site-3,") && text.contains("another fault")
        );
    }
}
