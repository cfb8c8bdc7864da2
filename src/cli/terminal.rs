//! Output for people: colour and a progress line on a terminal, plain text anywhere else.

use std::io::{ErrorKind, IsTerminal, Write};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Tone {
    Plain,
    Strong,
    Good,
    Doubtful,
    Bad,
}

/// Whether standard output takes colour.
pub fn has_colour() -> bool {
    !cfg!(test) && std::io::stdout().is_terminal() && std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty())
}

/// One line of text for standard output. Control characters, which may come from any object, become spaces.
pub fn paint(tone: Tone, text: &str) -> String {
    let text = crate::runtime::visible(text);
    let code = match tone {
        Tone::Strong => 1,
        Tone::Good => 32,
        Tone::Doubtful => 33,
        Tone::Bad => 31,
        Tone::Plain => return text,
    };
    if has_colour() { format!("\x1b[{code}m{text}\x1b[0m") } else { text }
}

/// Such as `1 file` or `2 files`.
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// Writes to standard output. A reader that has seen enough, such as `head`, is no error.
pub fn print(text: &str) -> Result<(), String> {
    match std::io::stdout().write_all(text.as_bytes()) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => Err(format!("cannot write the output: {error}")),
        _ => Ok(()),
    }
}

/// Says on a terminal what is being waited for, until it is dropped.
pub struct ProgressLine(());

impl ProgressLine {
    pub fn start(text: &str) -> Self {
        let progress = Self(());
        progress.set(text);
        progress
    }

    pub fn set(&self, text: &str) {
        // A line that wraps could not be erased.
        let short: String = crate::runtime::visible(text).chars().take(70).collect();
        Self::show(&format!("{short}…"));
    }

    fn show(line: &str) {
        if std::io::stderr().is_terminal() {
            let _ = write!(std::io::stderr(), "\r\x1b[K{line}");
        }
    }
}

impl Drop for ProgressLine {
    fn drop(&mut self) {
        Self::show("");
    }
}
