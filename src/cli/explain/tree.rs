//! A tree of lines, drawn as `tree` draws one.

use crate::cli::terminal::{Tone, paint};

pub struct Branch {
    pub tone: Tone,
    pub text: String,
    pub children: Vec<Branch>,
}

impl Branch {
    pub fn new(tone: Tone, text: impl Into<String>) -> Self {
        Self { tone, text: text.into(), children: Vec::new() }
    }

    pub fn plain(text: impl Into<String>) -> Self {
        Self::new(Tone::Plain, text)
    }

    pub fn with(mut self, children: impl IntoIterator<Item = Self>) -> Self {
        self.children.extend(children);
        self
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
