//! `key=value` lists.

use std::collections::BTreeMap;

use super::grammar::{Grammar, Number, ValueError, quote};

pub type Pairs = BTreeMap<String, String>;

pub(super) struct Map;

impl Grammar for Map {
    type Value = Pairs;

    fn read(&self, text: &str) -> Result<Pairs, ValueError> {
        let mut pairs = Pairs::new();
        for item in split(text) {
            let Some((key, value)) = item.split_once('=').filter(|(key, _)| !key.trim().is_empty()) else {
                let fix = r"write key=value pairs with commas between them, and a comma inside a value as \,";
                return Err(ValueError::new(format!("{} is not a key=value pair", quote(item.trim())), fix));
            };
            pairs.insert(key.trim().to_owned(), value.trim().to_owned());
        }
        Ok(pairs)
    }

    fn describe(&self) -> String {
        "map".into()
    }
}

/// The items, with their escapes resolved.
fn split(text: &str) -> Vec<String> {
    let mut items = Vec::new();
    let mut item = Item::default();
    let mut characters = text.chars();
    while let Some(character) = characters.next() {
        match character {
            '\\' => item.push(characters.next().unwrap_or('\\')),
            ',' => items.push(std::mem::take(&mut item).text),
            '\n' if item.has_value && starts_with_key(characters.as_str()) => {
                items.push(std::mem::take(&mut item).text)
            }
            other => item.push(other),
        }
    }
    items.push(item.text);
    while items.pop_if(|last| last.trim().is_empty()).is_some() {}
    items
}

#[derive(Default)]
struct Item {
    text: String,
    /// Whether more than white space follows the `=`. Upstream lets a value start on the next line.
    has_value: bool,
    has_key: bool,
}

impl Item {
    fn push(&mut self, character: char) {
        self.has_value |= self.has_key && !character.is_whitespace();
        self.has_key |= character == '=';
        self.text.push(character);
    }
}

fn starts_with_key(rest: &str) -> bool {
    rest.chars().find(|character| matches!(character, '=' | ',' | '\n')) == Some('=')
}

/// `CapacityUnits=<n>`. An empty map states nothing.
pub(super) struct Capacity;

impl Grammar for Capacity {
    type Value = Option<i32>;

    fn read(&self, text: &str) -> Result<Option<i32>, ValueError> {
        let mut units = None;
        for (key, value) in Map.read(text)? {
            if !key.eq_ignore_ascii_case("CapacityUnits") {
                return Err(ValueError::new(
                    format!("{} is not a known key", quote(&key)),
                    "write CapacityUnits=<number>",
                ));
            }
            units = Some(Number(0, i32::MAX).read(&value)?);
        }
        Ok(units)
    }

    fn describe(&self) -> String {
        "`CapacityUnits=<number>`".into()
    }
}
