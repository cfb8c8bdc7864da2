//! One statement about the installation or an object, with its fix.

use lbc_core::diagnostic::{Diagnostic, Field, ObjectRef, Severity};

use crate::cli::terminal::{Tone, paint};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Finding {
    pub tone: Tone,
    pub text: String,
    fix: Option<String>,
    command: Option<String>,
}

impl Finding {
    fn new(tone: Tone, text: impl Into<String>) -> Self {
        Self { tone, text: text.into(), fix: None, command: None }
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

    /// A read that failed with the caller's own credentials.
    pub fn unreadable(what: &str, error: &lbc_aws::Error) -> Self {
        Self::broken(format!("cannot read {what}: {error}")).fix(error.fix())
    }

    pub fn lines(&self) -> Vec<String> {
        let label = match self.tone {
            Tone::Good => "ok     ",
            Tone::Doubtful => "warning",
            Tone::Bad => "broken ",
            Tone::Plain | Tone::Strong => "note   ",
        };
        let mut lines = vec![format!("{} {}", paint(self.tone, label), paint(Tone::Plain, &self.text))];
        lines.extend(self.fix.iter().map(|fix| format!("        Fix: {}", paint(Tone::Plain, fix))));
        lines.extend(self.command.iter().map(|command| format!("        $ {}", paint(Tone::Strong, command))));
        lines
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
        match code.severity() {
            Severity::Note => Self::note(text),
            Severity::Warning => Self::doubtful(text).fix(fix).run(command),
            Severity::Error => Self::broken(text).fix(fix).run(command),
        }
    }
}

/// Such as `kubectl edit ingresses.networking.k8s.io/web -n shop`.
pub fn kubectl(verb: &str, object: &ObjectRef) -> String {
    let resource = format!("{}.{}", object.kind.api().2, object.kind.group());
    let namespace = if object.namespace.is_empty() { String::new() } else { format!(" -n {}", object.namespace) };
    format!("kubectl {verb} {}/{}{namespace}", resource.trim_end_matches('.'), object.name)
}
