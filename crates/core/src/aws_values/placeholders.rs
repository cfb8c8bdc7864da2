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

/// For text that may be a page's body or a regular expression: only an ARN may have a placeholder as a part.
pub(super) fn check_free_text(text: &str) -> Option<Doubt> {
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
        // A path may have a word such as `$METADATA`.
        let begins_a_part = !text[..start].ends_with(|before: char| before.is_alphanumeric() || before == '/');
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
