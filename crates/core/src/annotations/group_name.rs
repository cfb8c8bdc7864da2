//! The name of a group, which has to fit into a label's value and a finalizer.

use super::grammar::{Grammar, ValueError, quote};

pub fn is_group_name(name: &str) -> bool {
    let plain = |character: char| character.is_ascii_lowercase() || character.is_ascii_digit();
    name.len() <= 63
        && name.starts_with(plain)
        && name.ends_with(plain)
        && name.chars().all(|character| plain(character) || matches!(character, '-' | '.'))
}

pub(super) struct GroupName;

impl Grammar for GroupName {
    type Value = String;

    fn read(&self, text: &str) -> Result<String, ValueError> {
        if is_group_name(text.trim()) {
            return Ok(text.trim().into());
        }
        let fix = "use at most 63 lower-case letters, digits, '-' and '.', with a letter or digit at both ends";
        Err(ValueError::new(format!("{} is not a valid group name", quote(text)), fix))
    }

    fn describe(&self) -> String {
        "name".into()
    }
}
