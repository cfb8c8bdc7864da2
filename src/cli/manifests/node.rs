//! A YAML value that knows where it stands. An alias shares its anchor's node.

use std::collections::BTreeMap;
use std::ops::Range;
use std::rc::Rc;

use serde_json::Value;

pub struct YamlNode {
    pub span: Range<usize>,
    pub content: Content,
    /// About how many bytes it has with its aliases expanded.
    pub weight: usize,
    pub depth: usize,
}

pub enum Content {
    /// As written, and as kubectl reads it if that is not a string.
    Scalar(String, Option<Value>),
    List(Vec<Rc<YamlNode>>),
    Map(BTreeMap<String, YamlEntry>),
}

#[derive(Clone)]
pub struct YamlEntry {
    pub key_span: Range<usize>,
    pub value: Rc<YamlNode>,
}

impl YamlNode {
    pub fn get(&self, key: &str) -> Option<&Rc<YamlNode>> {
        if let Content::Map(entries) = &self.content { entries.get(key).map(|entry| &entry.value) } else { None }
    }

    pub fn fields(&self) -> impl Iterator<Item = (&str, &YamlNode)> {
        let entries = if let Content::Map(entries) = &self.content { Some(entries) } else { None };
        entries.into_iter().flatten().map(|(key, entry)| (key.as_str(), entry.value.as_ref()))
    }

    /// A scalar as it was written.
    pub fn text(&self) -> Option<&str> {
        if let Content::Scalar(text, _) = &self.content { Some(text) } else { None }
    }

    pub fn text_at(&self, key: &str) -> Option<&str> {
        self.get(key).filter(|node| !matches!(node.content, Content::Scalar(_, Some(Value::Null))))?.text()
    }

    /// What it is and how it was written, unless it is a string or null.
    pub fn as_unquoted(&self) -> Option<(&'static str, String)> {
        match &self.content {
            Content::Scalar(_, None | Some(Value::Null)) => None,
            Content::Scalar(text, Some(Value::Bool(_))) => Some(("a boolean", text.clone())),
            Content::Scalar(text, Some(_)) => Some(("a number", text.clone())),
            Content::List(_) => Some(("a list", self.to_value().to_string())),
            Content::Map(_) => Some(("a map", self.to_value().to_string())),
        }
    }

    pub fn to_value(&self) -> Value {
        match &self.content {
            Content::Scalar(text, typed) => typed.clone().unwrap_or_else(|| text.as_str().into()),
            Content::List(items) => items.iter().map(|item| item.to_value()).collect(),
            Content::Map(entries) => entries.iter().map(|(key, entry)| (key.clone(), entry.value.to_value())).collect(),
        }
    }

    /// Follows keys and indices as far as they lead. A collection is pointed at by its key.
    pub fn locate(&self, steps: &[&str], key_only: bool) -> Range<usize> {
        let mut node = self;
        let mut span = self.span.clone();
        for step in steps {
            let (next, key_span) = match &node.content {
                Content::Map(entries) if let Some(entry) = entries.get(*step) => (&entry.value, entry.key_span.clone()),
                Content::List(items)
                    if let Some(item) = step.parse().ok().and_then(|index: usize| items.get(index)) =>
                {
                    (item, item.span.clone())
                }
                _ => break,
            };
            node = next;
            span =
                if node.text().is_some() && !node.span.is_empty() && !key_only { node.span.clone() } else { key_span };
        }
        span
    }
}

/// What an unquoted scalar means in YAML 1.1, as kubectl reads it; `None` for a string.
pub fn resolve(text: &str) -> Option<Value> {
    match text {
        "" | "~" | "null" | "Null" | "NULL" => return Some(Value::Null),
        "y" | "Y" | "yes" | "Yes" | "YES" | "true" | "True" | "TRUE" | "on" | "On" | "ON" => return Some(true.into()),
        "n" | "N" | "no" | "No" | "NO" | "false" | "False" | "FALSE" | "off" | "Off" | "OFF" => {
            return Some(false.into());
        }
        _ if !text.starts_with(|first: char| first.is_ascii_digit() || matches!(first, '+' | '-' | '.')) => {
            return None;
        }
        _ => {}
    }
    let digits = text.replace('_', "");
    let with_radix = |(prefix, radix): (&str, u32)| {
        // A sign comes first or not at all: `0-5` is text.
        let rest = digits.strip_prefix(prefix).filter(|rest| prefix.is_empty() || !rest.starts_with(['+', '-']))?;
        i64::from_str_radix(rest, radix).ok()
    };
    let integer = [("0x", 16), ("0o", 8), ("0b", 2), ("0", 8), ("", 10)].into_iter().find_map(with_radix);
    let float = || digits.parse().ok().and_then(serde_json::Number::from_f64).map(Value::Number);
    integer.map(Value::from).or_else(float)
}
