//! Reads annotations and ConfigMap keys as ingress-nginx does. A value that cannot be read is an obstacle.

use std::collections::BTreeMap;
use std::net::IpAddr;

use ipnet::IpNet;
use lbc_core::annotations::quote;

use super::catalog::Setting;
use super::findings::{BehindAlb, Findings, Obstacle};

pub struct Values<'a> {
    object: String,
    prefix: &'a str,
    /// By their names without the prefix. Each is taken out as it is read.
    unread: BTreeMap<&'a str, &'a str>,
    pub findings: Findings,
}

impl<'a> Values<'a> {
    pub fn new(object: String, prefix: &'a str, all: impl Iterator<Item = (&'a str, &'a str)>) -> Self {
        let unread = all.filter_map(|(key, value)| Some((key.strip_prefix(prefix)?, value.trim()))).collect();
        Self { object, prefix, unread, findings: Findings::default() }
    }

    pub fn key(&self, name: &str) -> String {
        format!("{}{name}", self.prefix)
    }

    pub fn block(&mut self, name: &str, reason: impl Into<String>, choices: &str, behind_alb: BehindAlb) {
        let obstacle = Obstacle::new(&self.object, &self.key(name), reason, choices);
        self.findings.obstacles.push(obstacle.behind_alb(behind_alb));
    }

    pub fn peek(&self, name: &str) -> Option<&'a str> {
        self.unread.get(name).copied()
    }

    pub fn text(&mut self, name: &str) -> Option<&'a str> {
        self.unread.remove(name).filter(|text| !text.is_empty())
    }

    pub fn parsed<T>(&mut self, name: &str, form: &str, parse: impl Fn(&str) -> Option<T>) -> Option<T> {
        let text = self.text(name)?;
        let value = parse(text);
        if value.is_none() {
            self.block(name, format!("{} is not {form}", quote(text)), "correct it, or remove it", BehindAlb::Works);
        }
        value
    }

    pub fn flag(&mut self, name: &str) -> Option<bool> {
        self.parsed(name, "true or false", |text| match text {
            "1" | "t" | "T" | "true" | "TRUE" | "True" => Some(true),
            "0" | "f" | "F" | "false" | "FALSE" | "False" => Some(false),
            _ => None,
        })
    }

    pub fn number(&mut self, name: &str) -> Option<u32> {
        self.parsed(name, "a whole number", |text| text.parse().ok())
    }

    /// nginx takes its default in place of a value such as `60s`.
    pub fn seconds(&mut self, name: &str) -> Option<u32> {
        self.text(name)?.parse().ok()
    }

    pub fn ranges(&mut self, name: &str) -> Option<Vec<IpNet>> {
        let text = self.unread.remove(name)?;
        let mut ranges = Vec::new();
        for item in text.split(',').map(str::trim) {
            match item.parse::<IpNet>().or_else(|_| item.parse::<IpAddr>().map(IpNet::from)) {
                Ok(range) => ranges.push(range.trunc()),
                Err(_) => {
                    let reason = format!("{} is neither an address nor a CIDR block", quote(item));
                    self.block(name, reason, "correct the list", BehindAlb::NeedsClientAddress);
                    return None;
                }
            }
        }
        ranges.sort();
        ranges.dedup();
        Some(ranges)
    }

    /// Has whatever was not read judged.
    pub fn finish(mut self, judge: impl Fn(&Setting, &mut Findings)) -> Findings {
        for (name, value) in &self.unread {
            judge(&Setting { object: &self.object, key: &self.key(name), name, value }, &mut self.findings);
        }
        self.findings
    }
}
