//! One statement about the installation or an object, with its fix.

use lbc_core::diagnostic::{Diagnostic, Field, ObjectRef, Severity};
use serde_json::{Value, json};

use crate::cli::terminal::{Tone, paint};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Finding {
    pub tone: Tone,
    /// It begins with the object, if there is one.
    pub text: String,
    pub object: Option<ObjectRef>,
    /// For scripts: a diagnostic's code, or one that only the commands have.
    pub code: Option<&'static str>,
    fix: Option<String>,
    command: Option<String>,
}

impl Finding {
    fn new(tone: Tone, text: impl Into<String>) -> Self {
        Self { tone, text: text.into(), object: None, code: None, fix: None, command: None }
    }

    pub fn good(text: impl Into<String>) -> Self {
        Self::new(Tone::Good, text)
    }

    pub fn note(text: impl Into<String>) -> Self {
        Self::new(Tone::Plain, text)
    }

    pub fn doubtful(text: impl Into<String>) -> Self {
        Self::new(Tone::Doubtful, text)
    }

    pub fn broken(text: impl Into<String>) -> Self {
        Self::new(Tone::Bad, text)
    }

    /// Puts the object before the text.
    pub fn about(self, object: &ObjectRef) -> Self {
        Self { text: format!("{object}: {}", self.text), object: Some(object.clone()), ..self }
    }

    pub fn code(self, code: &'static str) -> Self {
        Self { code: Some(code), ..self }
    }

    pub fn fix(self, fix: impl Into<String>) -> Self {
        Self { fix: Some(fix.into()), ..self }
    }

    /// Whatever the command takes from an object must be a name or an id, which need no quoting.
    pub fn run(self, command: impl Into<String>) -> Self {
        Self { command: Some(command.into()), ..self }
    }

    pub fn without_command(self) -> Self {
        Self { command: None, ..self }
    }

    pub(super) fn a_note_unless(self, it_matters: bool) -> Self {
        if it_matters { self } else { Self { tone: Tone::Plain, fix: None, command: None, ..self } }
    }

    /// A read that failed with the caller's own credentials.
    pub fn unreadable(what: &str, error: &lbc_aws::Error) -> Self {
        Self::broken(format!("cannot read {what}: {error}")).fix(error.fix())
    }

    /// The text without its object.
    pub(super) fn statement(&self) -> &str {
        let object = self.object.as_ref().map(ToString::to_string).unwrap_or_default();
        self.text.strip_prefix(&object).unwrap_or(&self.text)
    }

    pub(super) fn advice(&self) -> Option<&str> {
        self.fix.as_deref()
    }

    pub fn json(&self) -> Value {
        let Self { tone, text, object, code, fix, command } = self;
        let object = object.as_ref().map(ToString::to_string);
        json!({"severity": severity(*tone), "code": code, "object": object, "message": text, "fix": fix, "command": command})
    }

    pub fn lines(&self) -> Vec<String> {
        let label = format!("{:7}", severity(self.tone));
        let mut lines = vec![format!("{} {}", paint(self.tone, &label), paint(Tone::Plain, &self.text))];
        lines.extend(self.fix.iter().map(|fix| format!("        Fix: {}", paint(Tone::Plain, fix))));
        lines.extend(self.command.iter().map(|command| format!("        $ {}", paint(Tone::Strong, command))));
        lines
    }
}

fn severity(tone: Tone) -> &'static str {
    match tone {
        Tone::Good => "ok",
        Tone::Doubtful => "warning",
        Tone::Bad => "broken",
        Tone::Plain | Tone::Strong => "note",
    }
}

impl From<&Diagnostic> for Finding {
    fn from(diagnostic: &Diagnostic) -> Self {
        let Diagnostic { object, field, message, fix, code } = diagnostic;
        let (place, edited) = match field {
            Field::Object => (String::new(), object),
            Field::Annotation(key) => (format!(", annotation {key}"), object),
            Field::AnnotationOf(other, key) => (format!(", annotation {key} of {other}"), &**other),
            Field::Path(path) => (format!(", {path}"), object),
            Field::PathOf(other, path) => (format!(", {path} of {other}"), &**other),
        };
        let text = format!("{object}{place}: {message}");
        let command = kubectl(if *field == Field::Object { "describe" } else { "edit" }, edited);
        let finding = match code.severity() {
            Severity::Note => Self::note(text),
            Severity::Warning => Self::doubtful(text).fix(fix).run(command),
            Severity::Error => Self::broken(text).fix(fix).run(command),
        };
        Self { object: Some(object.clone()), code: Some(code.name()), ..finding }
    }
}

/// Such as `kubectl edit ingresses.networking.k8s.io/web -n shop`. Without its group, the name of a binding would mean
/// Auto Mode's kind wherever that is installed.
pub fn kubectl(verb: &str, object: &ObjectRef) -> String {
    let namespace = if object.namespace.is_empty() { String::new() } else { format!(" -n {}", object.namespace) };
    format!("kubectl {verb} {}/{}{namespace}", object.kind.resource(), object.name)
}
