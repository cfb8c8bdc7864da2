//! Variables of kustomize, envsubst and templates that nothing has filled in, and blanks such as `<your-arn>`.

use super::Doubt;
use crate::annotations::quote;

pub const FILL_IT_IN: &str =
    "write the value, or use the output of the tool that fills it in, such as kustomize or envsubst";

/// Longer than any variable's name. It bounds the search for a closing bracket.
const LONGEST: usize = 100;

/// For ids, names, and lists and maps of them.
pub(super) fn check(text: &str) -> Option<Doubt> {
    placeholder_in(text).map(doubt)
}

/// For an annotation in JSON, whether it parses or not.
pub(super) fn check_json(text: &str) -> Option<Doubt> {
    let parts: Vec<&str> = text.split('"').collect();
    // A key, a colon and a value are three parts in a row.
    parts.windows(3).find_map(|row| check_field(row[0], row[2])).or_else(|| check_field("", parts.get(1)?))
}

/// For a field that may be a regular expression: only an ARN may have a placeholder as a part.
pub(super) fn check_field(name: &str, text: &str) -> Option<Doubt> {
    // A fixed response may say anything, such as `<ok/>`.
    if name.eq_ignore_ascii_case("messageBody") {
        return None;
    }
    let found =
        if text.starts_with("arn:") { placeholder_in(text) } else { bracketed(text).filter(|one| *one == text) };
    found.map(doubt)
}

fn doubt(placeholder: &str) -> Doubt {
    Doubt::malformed(format!("{} is a placeholder that has not been filled in", quote(placeholder)), FILL_IT_IN)
}

/// The first one.
pub fn placeholder_in(text: &str) -> Option<&str> {
    text.match_indices(['$', '{', '<']).find_map(|(start, _)| {
        // A path or its query may have a word such as `$METADATA` or `$Top`.
        let begins_a_part = !text.starts_with('/')
            && !text[..start].ends_with(|before: char| before.is_alphanumeric() || before == '/');
        bracketed(&text[start..]).or_else(|| bare(&text[start..]).filter(|_| begins_a_part))
    })
}

/// `$(name)`, `${name}`, `{{ name }}` or `<name>`, at the start of the text.
fn bracketed(text: &str) -> Option<&str> {
    let text = &text[..text.floor_char_boundary(LONGEST)];
    let brackets = [("$(", ")"), ("${", "}"), ("{{", "}}"), ("<", ">")];
    let (open, close) = brackets.into_iter().find(|(open, _)| text.starts_with(open))?;
    let (inner, _) = text[open.len()..].split_once(close)?;
    let is_a_name =
        inner.trim_start_matches([' ', '.', '-', '_']).starts_with(|first: char| first.is_ascii_alphabetic());
    is_a_name.then(|| &text[..open.len() + inner.len() + close.len()])
}

/// `$NAME`, at the start of the text.
fn bare(text: &str) -> Option<&str> {
    let rest = text.strip_prefix('$').filter(|rest| rest.starts_with(|first: char| first.is_ascii_uppercase()))?;
    let length = rest.find(|one: char| !one.is_ascii_alphanumeric() && one != '_').unwrap_or(rest.len());
    Some(&text[..=length])
}
