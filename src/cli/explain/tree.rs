//! A tree of lines, drawn as `tree` draws one.

use serde_json::{Value, json};

use crate::cli::terminal::{Tone, paint};

pub struct Branch {
    kind: &'static str,
    tone: Tone,
    text: String,
    /// A JSON object with what the text says, for scripts.
    facts: Value,
    pub children: Vec<Branch>,
}

impl Branch {
    pub fn new(kind: &'static str, text: impl Into<String>, facts: Value) -> Self {
        Self { kind, tone: Tone::Plain, text: text.into(), facts, children: Vec::new() }
    }

    pub fn note(text: impl Into<String>) -> Self {
        Self::new("note", text, json!({}))
    }

    pub fn in_tone(self, tone: Tone) -> Self {
        Self { tone, ..self }
    }

    pub fn with(mut self, children: impl IntoIterator<Item = Self>) -> Self {
        self.children.extend(children);
        self
    }

    pub fn json(&self) -> Value {
        let mut node = self.facts.clone();
        node["kind"] = self.kind.into();
        node["text"] = self.text.as_str().into();
        node["children"] = self.children.iter().map(Self::json).collect();
        node
    }

    pub fn lines(&self) -> Vec<String> {
        let mut lines = vec![paint(self.tone, &self.text)];
        for (index, child) in self.children.iter().enumerate() {
            let (first, rest) =
                if index + 1 == self.children.len() { ("└─ ", "   ") } else { ("├─ ", "│  ") };
            let prefixes = std::iter::once(first).chain(std::iter::repeat(rest));
            lines.extend(prefixes.zip(child.lines()).map(|(prefix, line)| format!("{prefix}{line}")));
        }
        lines
    }
}
