//! What a rule's conditions and transforms may be, and what AWS adds to them.

use ipnet::IpNet;
use serde_json::{Value, json};

use crate::cloud::error::{Result, refusal, validate};
use crate::cloud::params::{Members, all_distinct, made_of};

const MOST_VALUES: usize = 5;
/// The quota table's figure. Some accounts stop at five.
const MOST_WILDCARDS: usize = 6;

/// The member that holds the settings of a condition, transform or action of this type.
pub fn config_member(kind: &str) -> String {
    let capitalised = |word: &str| word.split_at_checked(1).map(|(first, rest)| first.to_uppercase() + rest);
    kind.split('-').filter_map(capitalised).collect::<String>() + "Config"
}

/// Whether they are those of a Network Load Balancer's rule.
pub fn go_by_family(conditions: &[Value]) -> bool {
    matches!(conditions, [only] if matches!(only["SourceIpConfig"].text("IpAddressType"), "ipv4" | "ipv6"))
}

pub fn read(conditions: &[Value]) -> Result {
    if go_by_family(conditions) {
        return Ok(conditions.into());
    }
    let conditions: Vec<Value> = conditions.iter().map(read_condition).collect::<Result<_>>()?;
    let single = conditions
        .iter()
        .map(|condition| condition.text("Field"))
        .filter(|field| !matches!(*field, "http-header" | "query-string"));
    validate!(all_distinct(single), "A rule can only have one condition each for host, path, method and source IP");
    let configs = || conditions.iter().map(|condition| &condition[config_member(condition.text("Field"))]);
    let values: usize = configs().map(|config| config.list("Values").len() + config.list("RegexValues").len()).sum();
    validate!(values <= MOST_VALUES, "A rule can only have '{MOST_VALUES}' condition values and regex values");
    let wildcards: usize = configs().map(|config| config["Values"].to_string().matches(['*', '?']).count()).sum();
    validate!(wildcards <= MOST_WILDCARDS, "A rule can only have '{MOST_WILDCARDS}' wildcard characters");
    Ok(conditions.into())
}

fn read_condition(condition: &Value) -> Result {
    let field = condition.need("Field")?;
    let member = config_member(field);
    let has_short_form = matches!(field, "host-header" | "path-pattern");
    let lists = |holder: &Value| {
        ["Values", "RegexValues"].into_iter().filter(|list| !holder.list(list).is_empty()).collect::<Vec<_>>()
    };
    let mut config = json!({});
    if lists(condition).is_empty() {
        config.adopt(&condition[&member], &lists(&condition[&member]));
        config.adopt(&condition[&member], &["HttpHeaderName"]);
    } else {
        validate!(
            has_short_form && !condition.has(&member),
            "You cannot provide both 'Values' and '{member}' for a condition of type '{field}'"
        );
        config.adopt(condition, &lists(condition));
    }
    let [list] = lists(&config)[..] else {
        return Err(refusal!("ValidationError", "A '{field}' condition needs either values or regex values"));
    };
    if field == "http-header" {
        let name = config.need("HttpHeaderName")?;
        validate!(
            name.len() <= 40 && made_of(name, "!#$%&'+-.^_`|~") && !name.eq_ignore_ascii_case("host"),
            "The header name '{name}' is not valid"
        );
    }
    for value in config.list(list) {
        if list == "RegexValues" {
            validate!(has_short_form || field == "http-header", "A '{field}' condition cannot have regex values");
            check_regex(value.as_str().unwrap_or_default(), 128)?;
        } else {
            validate!(is_valid(field, value), "Condition value {value} is not valid for '{field}'");
        }
    }
    let mut described = json!({"Field": field});
    if has_short_form {
        described.adopt(&config, &[list]);
    }
    described[member] = config;
    Ok(described)
}

fn is_valid(field: &str, value: &Value) -> bool {
    let text = value.as_str().unwrap_or_else(|| value.text("Value"));
    (1..=128).contains(&text.len())
        && match field {
            "host-header" => {
                let is_last_label = |label: &str| {
                    !label.is_empty() && label.chars().all(|c| c.is_ascii_alphabetic() || "*?".contains(c))
                };
                made_of(text, "-._*?") && text.rsplit_once('.').is_some_and(|(_, label)| is_last_label(label))
            }
            "path-pattern" => made_of(text, "_-.$/~\"'@:+&*?"),
            "http-request-method" => {
                text.len() <= 40 && text.chars().all(|c| c.is_ascii_uppercase() || "-_".contains(c))
            }
            "source-ip" => text.parse::<IpNet>().is_ok() && text != "255.255.255.255/32",
            "http-header" => true,
            "query-string" => value.is_object() && value.text("Key").len() <= 128,
            _ => false,
        }
}

/// This crate lacks what AWS lacks: lookaround, backreferences and Unicode classes.
fn check_regex(pattern: &str, longest: usize) -> Result<()> {
    validate!(
        (1..=longest).contains(&pattern.len()) && regex_lite::Regex::new(pattern).is_ok(),
        "The regex '{pattern}' is not valid"
    );
    Ok(())
}

pub fn read_transforms(transforms: &[Value]) -> Result {
    validate!(
        all_distinct(transforms.iter().map(|transform| transform.text("Type"))),
        "A rule can only have one transform of each type"
    );
    for transform in transforms {
        let kind = transform.text("Type");
        validate!(matches!(kind, "host-header-rewrite" | "url-rewrite"), "The transform type '{kind}' is not valid");
        let [rewrite] = transform[config_member(kind)].list("Rewrites") else {
            return Err(refusal!("ValidationError", "A '{kind}' transform needs exactly one rewrite"));
        };
        check_regex(rewrite.text("Regex"), 1024)?;
        validate!(
            rewrite.has("Replace") && rewrite.text("Replace").len() <= 1024,
            "The replacement is missing or too long"
        );
    }
    Ok(transforms.into())
}
