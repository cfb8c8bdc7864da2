//! Reading members of JSON parameters and descriptions.

use std::collections::BTreeSet;

use serde_json::Value;

use super::error::{Result, refusal};

pub trait Members {
    /// A string, empty if absent.
    fn text(&self, key: &str) -> &str;
    /// A string that is present and not empty.
    fn given(&self, key: &str) -> Option<&str>;
    fn need(&self, key: &str) -> Result<&str>;
    fn int(&self, key: &str) -> Option<i64>;
    fn port(&self, key: &str) -> Result<u16>;
    fn flag(&self, key: &str) -> bool;
    fn has(&self, key: &str) -> bool;
    /// A list, empty if absent: the Query protocol does not tell the two apart.
    fn list(&self, key: &str) -> &[Value];
    fn texts(&self, key: &str) -> Vec<&str>;
    /// One string member of each item of a list.
    fn each(&self, list: &str, key: &str) -> Vec<&str>;
    /// Takes over those of these members that `source` has.
    fn adopt(&mut self, source: &Value, keys: &[&str]);
    fn default_to(&mut self, key: &str, value: impl Into<Value>);
    fn unset(&mut self, key: &str);
}

impl Members for Value {
    fn text(&self, key: &str) -> &str {
        self[key].as_str().unwrap_or_default()
    }

    fn given(&self, key: &str) -> Option<&str> {
        self[key].as_str().filter(|text| !text.is_empty())
    }

    fn need(&self, key: &str) -> Result<&str> {
        self.given(key).ok_or_else(|| refusal!("ValidationError", "A value for '{key}' must be specified"))
    }

    fn int(&self, key: &str) -> Option<i64> {
        self[key].as_i64()
    }

    fn port(&self, key: &str) -> Result<u16> {
        let port = self.int(key).and_then(|port| u16::try_from(port).ok()).filter(|port| *port > 0);
        port.ok_or_else(|| refusal!("ValidationError", "'{key}' must be between 1 and 65535"))
    }

    fn flag(&self, key: &str) -> bool {
        self[key] == true
    }

    fn has(&self, key: &str) -> bool {
        !self[key].is_null()
    }

    fn list(&self, key: &str) -> &[Value] {
        self[key].as_array().map_or(&[], Vec::as_slice)
    }

    fn texts(&self, key: &str) -> Vec<&str> {
        self.list(key).iter().filter_map(Value::as_str).collect()
    }

    fn each(&self, list: &str, key: &str) -> Vec<&str> {
        self.list(list).iter().filter_map(|item| item[key].as_str()).collect()
    }

    fn adopt(&mut self, source: &Value, keys: &[&str]) {
        for key in keys.iter().filter(|key| source.has(key)) {
            self[key] = source[key].clone();
        }
    }

    fn default_to(&mut self, key: &str, value: impl Into<Value>) {
        if !self.has(key) {
            self[key] = value.into();
        }
    }

    fn unset(&mut self, key: &str) {
        if let Some(members) = self.as_object_mut() {
            members.remove(key);
        }
    }
}

pub fn all_distinct<T: Ord>(items: impl IntoIterator<Item = T>) -> bool {
    let mut seen = BTreeSet::new();
    items.into_iter().all(|item| seen.insert(item))
}

/// Whether `text` has only ASCII letters, digits and these other characters.
pub fn made_of(text: &str, others: &str) -> bool {
    text.chars().all(|c| c.is_ascii_alphanumeric() || others.contains(c))
}

/// Matches the whole of `text`: `*` is any run of characters, `?` is one, and `\` escapes either.
pub fn wildcard_match(pattern: &str, text: &str) -> bool {
    let (pattern, text) = (pattern.as_bytes(), text.as_bytes());
    let (mut p, mut t, mut last_star) = (0, 0, None);
    while t < text.len() {
        let escaped = pattern.get(p) == Some(&b'\\') && matches!(pattern.get(p + 1), Some(b'*' | b'?'));
        match pattern.get(p) {
            Some(_) if escaped && pattern[p + 1] == text[t] => (p, t) = (p + 2, t + 1),
            Some(b'*') => (p, last_star) = (p + 1, Some((p + 1, t))),
            Some(&c) if !escaped && (c == b'?' || c == text[t]) => (p, t) = (p + 1, t + 1),
            _ => {
                let Some((after_star, from)) = last_star else { return false };
                (p, t, last_star) = (after_star, from + 1, Some((after_star, from + 1)));
            }
        }
    }
    pattern[p..].iter().all(|c| *c == b'*')
}
