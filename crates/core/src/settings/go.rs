//! Go's spellings of booleans, integers, durations, lists and maps, as flags use them.

use std::collections::BTreeMap;
use std::time::Duration;

pub fn parse_bool(text: &str) -> Result<bool, String> {
    match text {
        "1" | "t" | "T" | "TRUE" | "true" | "True" => Ok(true),
        "0" | "f" | "F" | "FALSE" | "false" | "False" => Ok(false),
        _ => Err("write true or false".into()),
    }
}

/// An integer literal: a sign, then decimal, or `0x`, `0b`, `0o` or a leading zero for the other bases.
pub fn parse_int(text: &str) -> Result<i64, String> {
    let (negative, digits) = split_sign(text);
    let digits = digits.to_ascii_lowercase().replace('_', "");
    let (radix, digits) = [("0x", 16), ("0b", 2), ("0o", 8), ("0", 8)]
        .into_iter()
        .find_map(|(prefix, radix)| Some((radix, digits.strip_prefix(prefix).filter(|rest| !rest.is_empty())?)))
        .unwrap_or((10, &digits));
    match i64::from_str_radix(digits, radix) {
        Ok(number) if !digits.starts_with(['+', '-']) => Ok(if negative { -number } else { number }),
        _ => Err("write a whole number".into()),
    }
}

const UNITS: [(&str, u64); 8] = [
    ("ns", 1),
    ("us", 1_000),
    ("µs", 1_000),
    ("μs", 1_000),
    ("ms", 1_000_000),
    ("s", 1_000_000_000),
    ("m", 60_000_000_000),
    ("h", 3_600_000_000_000),
];

/// A duration such as `90s`, `1h30m` or `1.5h`. Negative ones are refused.
pub fn parse_duration(text: &str) -> Result<Duration, String> {
    let (negative, unsigned) = split_sign(text);
    let nanoseconds = if unsigned == "0" { Some(0) } else { sum_of_terms(unsigned) };
    match nanoseconds {
        None => Err("write a duration with its unit, such as 30s, 2m or 1h30m".into()),
        Some(1..) if negative => Err("write a duration that is not negative".into()),
        Some(nanoseconds) => Ok(Duration::from_nanos(nanoseconds)),
    }
}

fn sum_of_terms(mut rest: &str) -> Option<u64> {
    let numeric = |c: char| c.is_ascii_digit() || c == '.';
    let mut total = 0u64;
    loop {
        let (number, tail) = rest.split_at(rest.find(|c| !numeric(c))?);
        let (unit, tail) = tail.split_at(tail.find(numeric).unwrap_or(tail.len()));
        let (_, scale) = UNITS.into_iter().find(|(name, _)| *name == unit)?;
        total = total.checked_add(scaled(number, scale)?)?;
        if tail.is_empty() {
            return i64::try_from(total).is_ok().then_some(total);
        }
        rest = tail;
    }
}

/// `number` (digits with at most one point) times `scale`, rounded down.
fn scaled(number: &str, scale: u64) -> Option<u64> {
    let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
    let whole: u64 = if whole.is_empty() && !fraction.is_empty() { 0 } else { whole.parse().ok()? };
    let part = fraction.chars().rev().try_fold(0, |part, c| Some((part + u64::from(c.to_digit(10)?) * scale) / 10))?;
    whole.checked_mul(scale)?.checked_add(part)
}

fn split_sign(text: &str) -> (bool, &str) {
    (text.starts_with('-'), text.strip_prefix(['+', '-']).unwrap_or(text))
}

/// One line of CSV: an item that holds a comma is put in double quotes, and a quote inside those is doubled.
pub fn parse_list(text: &str) -> Result<Vec<String>, String> {
    let mut items = Vec::new();
    let mut rest = Some(text.trim_end_matches(['\r', '\n'])).filter(|line| !line.is_empty());
    while let Some(line) = rest {
        let (item, tail) = match line.strip_prefix('"') {
            Some(quoted) => unquote(quoted).ok_or("close the double quote")?,
            None => {
                let (item, tail) = line.split_at(line.find(',').unwrap_or(line.len()));
                (item.to_owned(), tail)
            }
        };
        rest = tail.strip_prefix(',');
        if rest.is_none() && !tail.is_empty() {
            return Err("put a comma after the closing quote".into());
        }
        items.push(item);
    }
    Ok(items)
}

fn unquote(mut rest: &str) -> Option<(String, &str)> {
    let mut item = String::new();
    loop {
        let (part, tail) = rest.split_once('"')?;
        item.push_str(part);
        let Some(tail) = tail.strip_prefix('"') else { return Some((item, tail)) };
        item.push('"');
        rest = tail;
    }
}

/// `key=value` pairs. With a single `=` the whole text is one pair, so its value may hold commas.
pub fn parse_pairs(text: &str) -> Result<BTreeMap<String, String>, String> {
    let items = match text.matches('=').count() {
        1 => vec![text.trim_matches('"').to_owned()],
        _ => parse_list(text)?,
    };
    let pair = |item: &String| match item.split_once('=') {
        Some((key, value)) => Ok((key.to_owned(), value.to_owned())),
        None => Err(format!("write {item:?} as key=value")),
    };
    items.iter().filter(|item| !item.is_empty()).map(pair).collect()
}
