//! The shapes of ARNs, ids and health check settings.

use super::Doubt;
use crate::annotations::quote;

const QUOTES: [char; 6] = ['"', '\'', '“', '”', '‘', '’'];

/// YAML takes off one pair of quotes, and a second pair reaches AWS.
pub(super) fn stray_quotes(text: &str) -> Option<Doubt> {
    let message = || format!("the quotes in {} are part of the value, and AWS refuses them", quote(text));
    (text.starts_with(QUOTES) || text.ends_with(QUOTES)).then(|| Doubt::malformed(message(), "remove them"))
}

fn expect(text: &str, is_right: bool, what: &str, fix: &str) -> Option<Doubt> {
    stray_quotes(text).or_else(|| (!is_right).then(|| Doubt::malformed(format!("{} is not {what}", quote(text)), fix)))
}

pub(super) fn arn(text: &str) -> Option<Doubt> {
    let is_right = text.starts_with("arn:") && !text.contains(char::is_whitespace);
    expect(text, is_right, "an ARN", "write the whole ARN, which begins with arn:, and put commas between several")
}

pub(super) fn prefix_list(text: &str) -> Option<Doubt> {
    expect(text, text.starts_with("pl-"), "the id of a prefix list", "write its id, which begins with pl-")
}

pub(super) fn bucket(text: &str) -> Option<Doubt> {
    expect(
        text,
        !text.contains(['/', ':']),
        "the name of a bucket",
        "write the name alone, without s3://, an ARN or a prefix",
    )
}

pub(super) fn path(text: &str) -> Option<Doubt> {
    expect(text, text.starts_with('/'), "a path", "begin it with /")
}

pub(super) fn status_codes(text: &str) -> Option<Doubt> {
    let is_right = text.chars().all(|one| one.is_ascii_digit() || matches!(one, ',' | '-' | ' '));
    expect(text, is_right, "a list of status codes", "write codes such as 200,302 or a range such as 200-399")
}
