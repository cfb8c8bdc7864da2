//! The forms that a value can have.
//!
//! Whatever upstream accepts means the same here. Of what it or AWS refuses, only another letter case, surrounding
//! white space, trailing commas and one item a line gain their obvious meaning.

use std::time::Duration;

use ipnet::IpNet;
use lbc_aws_types::Word;

use super::spelling::nearest;

/// Why a value cannot be read.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ValueError {
    pub message: String,
    pub fix: String,
    /// Upstream passes over such a value, so it counts as absent and earns only a warning.
    pub ignored: bool,
}

impl ValueError {
    pub fn new(message: impl Into<String>, fix: impl Into<String>) -> Self {
        Self { message: message.into(), fix: fix.into(), ignored: false }
    }
}

/// Users' text as messages show it: escaped, and cut to a length that fits a line.
pub fn quote(text: &str) -> String {
    match text.char_indices().nth(120) {
        Some((end, _)) => format!("{:?}…", &text[..end]),
        None => format!("{text:?}"),
    }
}

pub(super) trait Grammar {
    type Value;

    fn read(&self, text: &str) -> Result<Self::Value, ValueError>;

    /// The form in a few words.
    fn describe(&self) -> String;
}

/// A grammar whose type of value is of no interest.
pub(super) trait ValueForm {
    fn summary(&self) -> String;

    fn fault(&self, text: &str) -> Option<ValueError>;
}

impl<G: Grammar> ValueForm for G {
    fn summary(&self) -> String {
        self.describe()
    }

    fn fault(&self, text: &str) -> Option<ValueError> {
        self.read(text).err()
    }
}

/// Text in which white space may be meant.
pub(super) struct Verbatim;

impl Grammar for Verbatim {
    type Value = String;

    fn read(&self, text: &str) -> Result<String, ValueError> {
        Ok(text.to_owned())
    }

    fn describe(&self) -> String {
        "text".into()
    }
}

/// A name, an id or a path: text that AWS refuses with white space around it.
pub(super) struct Trimmed;

impl Grammar for Trimmed {
    type Value = String;

    fn read(&self, text: &str) -> Result<String, ValueError> {
        Ok(text.trim().to_owned())
    }

    fn describe(&self) -> String {
        "text".into()
    }
}

pub(super) enum Boolean {
    Plain,
    /// Upstream passes over anything but Go's exact spellings.
    OrIgnored,
    /// The legacy cloud provider also took `0.0.0.0/0` for true.
    OrOpenRange,
}

impl Grammar for Boolean {
    type Value = bool;

    fn read(&self, text: &str) -> Result<bool, ValueError> {
        let lower = text.trim().to_ascii_lowercase();
        let ignored = matches!(self, Self::OrIgnored);
        match if ignored { text } else { &lower } {
            "1" | "t" | "T" | "true" | "True" | "TRUE" => Ok(true),
            "0" | "f" | "F" | "false" | "False" | "FALSE" => Ok(false),
            "0.0.0.0/0" if matches!(self, Self::OrOpenRange) => Ok(true),
            _ => {
                let fix = match lower.as_str() {
                    "true" | "yes" | "y" | "on" | "enabled" | "enable" => r#"write "true""#,
                    "false" | "no" | "n" | "off" | "disabled" | "disable" => r#"write "false""#,
                    _ => r#"write "true" or "false""#,
                };
                Err(ValueError { ignored, ..ValueError::new(format!("{} is not a boolean", quote(text)), fix) })
            }
        }
    }

    fn describe(&self) -> String {
        "boolean".into()
    }
}

/// A whole number between two bounds.
pub(super) struct Number<T>(pub T, pub T);

pub(super) const PORT: Number<u16> = Number(1, u16::MAX);

impl<T: Copy + Into<i64> + TryFrom<i64>> Grammar for Number<T> {
    type Value = T;

    fn read(&self, text: &str) -> Result<T, ValueError> {
        let any = || format!("write a {}", self.describe());
        let Ok(number) = text.trim().parse::<i64>() else {
            let seconds = text.trim().parse::<jiff::SignedDuration>().ok().map(|time| time.as_secs());
            let fix = seconds.map_or_else(any, |seconds| format!(r#"write "{seconds}", without a unit"#));
            return Err(ValueError::new(format!("{} is not a whole number", quote(text)), fix));
        };
        let fitting = T::try_from(number).ok().filter(|_| (self.0.into()..=self.1.into()).contains(&number));
        fitting.ok_or_else(|| ValueError::new(format!("{number} is out of range"), any()))
    }

    fn describe(&self) -> String {
        format!("number from {} to {}", self.0.into(), self.1.into())
    }
}

pub(super) struct OneOf<T: 'static>(pub &'static [T]);

impl<T: Word> Grammar for OneOf<T> {
    type Value = T;

    fn read(&self, text: &str) -> Result<T, ValueError> {
        read_word(text, self.0)
    }

    fn describe(&self) -> String {
        self.0.iter().map(|word| format!("`{}`", word.as_str())).collect::<Vec<_>>().join(", ")
    }
}

/// What people write, and the word that they mean.
const SYNONYMS: &[(&str, &str)] = &[
    ("public", "internet-facing"),
    ("external", "internet-facing"),
    ("internet", "internet-facing"),
    ("private", "internal"),
    ("pod", "ip"),
    ("node", "instance"),
    ("nodeport", "instance"),
    ("ipv6", "dualstack"),
    ("true", "on"),
    ("false", "off"),
    ("h2", "HTTP2"),
    ("301", "HTTP_301"),
    ("302", "HTTP_302"),
];

/// One of `words`, in any letter case.
pub fn read_word<T: Word>(text: &str, words: &[T]) -> Result<T, ValueError> {
    let clean = text.trim();
    if let Some(word) = words.iter().find(|word| word.as_str().eq_ignore_ascii_case(clean)) {
        return Ok(*word);
    }
    let spellings: Vec<&str> = words.iter().map(|word| word.as_str()).collect();
    let synonym = SYNONYMS.iter().find(|(said, meant)| said.eq_ignore_ascii_case(clean) && spellings.contains(meant));
    let all = spellings.join(", ");
    let fix = match synonym.map(|(_, meant)| *meant).or_else(|| nearest(clean, spellings.iter().copied())) {
        Some(meant) => format!("write {meant:?}"),
        None => format!("write one of {all}"),
    };
    Err(ValueError::new(format!("{} is not one of {all}", quote(text)), fix))
}

/// Items between commas.
pub(super) struct List;

fn items(text: &str) -> impl Iterator<Item = &str> {
    text.split(',').map(str::trim).filter(|item| !item.is_empty())
}

impl Grammar for List {
    type Value = Vec<String>;

    fn read(&self, text: &str) -> Result<Vec<String>, ValueError> {
        Ok(items(text).map(str::to_owned).collect())
    }

    fn describe(&self) -> String {
        "list".into()
    }
}

pub(super) struct Cidrs;

impl Grammar for Cidrs {
    type Value = Vec<IpNet>;

    fn read(&self, text: &str) -> Result<Vec<IpNet>, ValueError> {
        let block = |item: &str| {
            item.parse().map_err(|_| {
                let fix = match item.parse::<std::net::IpAddr>() {
                    Ok(address) => format!(r#"write "{}""#, IpNet::from(address)),
                    Err(_) => "write blocks such as 10.0.0.0/16, with commas between them".into(),
                };
                ValueError::new(format!("{} is not a CIDR block", quote(item)), fix)
            })
        };
        items(text).map(block).collect()
    }

    fn describe(&self) -> String {
        "list of CIDR blocks".into()
    }
}

/// Where health checks go.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum CheckPort {
    Traffic,
    Number(u16),
    /// Of one of the Service's ports.
    Name(String),
}

pub(super) struct CheckPorts;

impl Grammar for CheckPorts {
    type Value = CheckPort;

    fn read(&self, text: &str) -> Result<CheckPort, ValueError> {
        match text.trim() {
            word if word.eq_ignore_ascii_case("traffic-port") => Ok(CheckPort::Traffic),
            number if number.parse::<i64>().is_ok() => PORT.read(number).map(CheckPort::Number),
            name => Ok(CheckPort::Name(name.to_owned())),
        }
    }

    fn describe(&self) -> String {
        "`traffic-port`, a number, or a port's name".into()
    }
}

/// A time such as `20s` or `1m30s`, of at most an hour.
pub(super) struct Delay;

impl Grammar for Delay {
    type Value = Duration;

    fn read(&self, text: &str) -> Result<Duration, ValueError> {
        let time = text.trim().parse::<jiff::SignedDuration>().ok().and_then(|time| Duration::try_from(time).ok());
        time.filter(|time| time.as_secs() <= 3600).ok_or_else(|| {
            let example = text.trim().parse::<u8>().unwrap_or(20);
            ValueError::new(
                format!("{} is not a duration of at most 1h", quote(text)),
                format!(r#"write "{example}s""#),
            )
        })
    }

    fn describe(&self) -> String {
        "duration".into()
    }
}
