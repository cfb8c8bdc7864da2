//! The findings for people, for scripts, for code scanners and for GitHub Actions.

use annotate_snippets::{AnnotationKind, Level, Origin, Renderer, Snippet};
use lbc_core::diagnostic::{Code, Severity};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

use super::LintFinding;
use super::checks::LintReport;
use crate::cli::manifests::Input;
use crate::cli::terminal::count;

const UNREADABLE: &str = "unreadable";
/// A value that takes more bytes than this is not shown whole.
const LONGEST_EXCERPT: usize = 2000;

pub fn text(report: &LintReport, input: &Input, colour: bool) -> String {
    let renderer = if colour { Renderer::styled() } else { Renderer::plain() };
    let mut text = String::new();
    for unreadable in &input.unreadable {
        let title = Level::ERROR.primary_title(unreadable.to_string()).id(UNREADABLE);
        text += &(renderer.render(&[annotate_snippets::Group::with_title(title)]) + "\n\n");
    }
    for finding in &report.findings {
        text += &(snippet(finding, &renderer) + "\n\n");
    }
    if let Some(note) = note(report, input) {
        text += &format!("note: {note}\n\n");
    }
    let errors = report.findings.iter().filter(|finding| is_error(finding.code)).count();
    let objects = count(report.checked, "object");
    let files = count(input.files, "file");
    let (errors, warnings) =
        (count(errors + input.unreadable.len(), "error"), count(report.findings.len() - errors, "warning"));
    text + &format!("Checked {objects} in {files}: {errors}, {warnings}.\n")
}

/// What has not been checked in full, with the first file of each sort.
fn note(report: &LintReport, input: &Input) -> Option<String> {
    let some = |names: Vec<&String>, noun: &str| {
        let which = if names.len() == 1 { "" } else { "the first is " };
        Some(format!("{} ({which}{})", count(names.len(), noun), names.first()?))
    };
    let skipped = |is_a_template| {
        input.skipped.iter().filter(|file| file.is_a_template == is_a_template).map(|file| &file.name).collect()
    };
    let sentences = [
        some(skipped(true), "template").map(|files| format!("Skipped {files}: lint the output of `helm template`.")),
        some(skipped(false), "unrelated file").map(|files| format!("Skipped {files} that cannot be read as YAML.")),
        some(report.patches.iter().collect(), "patch file")
            .map(|files| format!("Checked only the annotations in {files}: lint the output of `kustomize build`.")),
    ];
    Some(Vec::from_iter(sentences.into_iter().flatten()).join(" ")).filter(|note| !note.is_empty())
}

fn snippet(finding: &LintFinding, renderer: &Renderer) -> String {
    let LintFinding { file, span, code, object, message, fix } = finding;
    let title = if is_error(*code) { Level::ERROR } else { Level::WARNING }.primary_title(message).id(code.name());
    let end = span.start + file.text.get(span.clone()).unwrap_or_default().trim_end().len();
    let (number, first) = file.line_at(span.start);
    let (_, last) = file.line_at(end);
    // Compact JSON may have a Secret on the same line.
    let is_fit = |lines: &&str| lines.len() <= LONGEST_EXCERPT && !lines.contains(r#""Secret""#);
    // The renderer leaves the control characters beyond ASCII as they are. This one has their length.
    let harmless = |lines: &str| lines.replace(|one: char| one.is_control() && !one.is_ascii(), "·");
    // A line of no known object may be a Secret's, too.
    let group = match file.text.get(first.start..last.end).filter(is_fit).map(harmless).zip(object.as_ref()) {
        Some((lines, object)) => {
            let underline =
                AnnotationKind::Primary.span(span.start - first.start..end - first.start).label(format!("in {object}"));
            title.element(Snippet::source(lines).path(&file.name).line_start(number).annotation(underline))
        }
        None => title.element(Origin::path(&file.name).line(number).char_column(file.position(span.start).1)),
    };
    renderer.render(&[group.element(Level::HELP.with_name("fix").message(fix))])
}

fn is_error(code: Code) -> bool {
    code.severity() == Severity::Error
}

/// A finding or an unreadable file, as the formats for machines see it.
struct Record<'a> {
    file: &'a str,
    start: (usize, usize),
    end: (usize, usize),
    severity: &'static str,
    code: &'static str,
    object: Option<&'a str>,
    message: &'a str,
    fix: Option<&'a str>,
}

impl Record<'_> {
    fn sentence(&self) -> String {
        let object = self.object.map(|object| format!("{object}: ")).unwrap_or_default();
        let fix = self.fix.map(|fix| format!(". Fix: {fix}.")).unwrap_or_default();
        format!("{object}{}{fix}", self.message)
    }
}

fn records<'a>(report: &'a LintReport, input: &'a Input) -> impl Iterator<Item = Record<'a>> {
    let unreadable = input.unreadable.iter().map(|one| {
        let start = one.position.unwrap_or((1, 1));
        Record {
            file: &one.file,
            start,
            end: start,
            severity: "error",
            code: UNREADABLE,
            object: None,
            message: &one.cause,
            fix: None,
        }
    });
    unreadable.chain(report.findings.iter().map(|one| Record {
        file: &one.file.name,
        start: one.file.position(one.span.start),
        end: one.file.position(one.span.end),
        severity: if is_error(one.code) { "error" } else { "warning" },
        code: one.code.name(),
        object: one.object.as_deref(),
        message: &one.message,
        fix: Some(&one.fix),
    }))
}

pub fn json(report: &LintReport, input: &Input) -> String {
    let finding = |Record { file, start: (line, column), severity, code, object, message, fix, .. }| {
        json!({
            "file": file, "line": line, "column": column, "severity": severity, "code": code,
            "object": object, "message": message, "fix": fix,
        })
    };
    let findings = Value::from_iter(records(report, input).map(finding));
    let skipped = Value::from_iter(input.skipped.iter().map(|file| file.name.as_str()));
    format!(
        "{:#}\n",
        json!({"checked": report.checked, "findings": findings, "skipped": skipped, "patches": report.patches})
    )
}

pub fn sarif(report: &LintReport, input: &Input) -> String {
    let result = |record: Record| {
        let (start_line, start_column) = record.start;
        let (end_line, end_column) = record.end;
        let region =
            json!({"startLine": start_line, "startColumn": start_column, "endLine": end_line, "endColumn": end_column});
        json!({
            "ruleId": record.code,
            "level": record.severity,
            "message": {"text": record.sentence()},
            "locations": [{"physicalLocation": {"artifactLocation": {"uri": uri(record.file)}, "region": region}}],
        })
    };
    let meanings =
        Code::ALL.iter().map(|code| (code.name(), code.meaning())).chain([(UNREADABLE, "A file cannot be read.")]);
    let rules =
        Value::from_iter(meanings.map(|(id, meaning)| json!({"id": id, "shortDescription": {"text": meaning}})));
    let driver = json!({"name": env!("CARGO_PKG_NAME"), "version": env!("CARGO_PKG_VERSION"), "rules": rules});
    let results = Value::from_iter(records(report, input).map(result));
    let notes = Value::from_iter(note(report, input).map(|note| json!({"level": "note", "message": {"text": note}})));
    let invocation = json!({"executionSuccessful": true, "toolExecutionNotifications": notes});
    let run = json!({"tool": {"driver": driver}, "invocations": [invocation], "columnKind": "unicodeCodePoints", "results": results});
    format!(
        "{:#}\n",
        json!({"$schema": "https://json.schemastore.org/sarif-2.1.0.json", "version": "2.1.0", "runs": [run]})
    )
}

fn uri(path: &str) -> String {
    const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'-').remove(b'.').remove(b'_').remove(b'~');
    utf8_percent_encode(path.trim_start_matches("./"), ESCAPED).to_string()
}

pub fn github(report: &LintReport, input: &Input) -> String {
    let escape = |text: &str| text.replace('%', "%25").replace('\r', "%0D").replace('\n', "%0A");
    let command = |record: Record| {
        let Record { severity, code, start: (line, column), end: (end_line, _), .. } = record;
        let file = escape(record.file.trim_start_matches("./")).replace(':', "%3A").replace(',', "%2C");
        format!(
            "::{severity} file={file},line={line},col={column},endLine={end_line},title={code}::{}\n",
            escape(&record.sentence())
        )
    };
    records(report, input)
        .map(command)
        .chain(note(report, input).map(|note| format!("::notice::{}\n", escape(&note))))
        .collect()
}
