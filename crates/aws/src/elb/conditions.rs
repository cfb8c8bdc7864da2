use super::sdk;
use crate::client::call::non_empty;
use crate::{Condition, Error, Operation, Patterns, QueryPair};

pub(super) fn write(operation: Operation, conditions: &[Condition]) -> Result<Vec<sdk::RuleCondition>, Error> {
    let refuse = |field| Error::new(operation, "UnknownCondition", format!("this version cannot write {field:?}"));
    conditions.iter().cloned().map(|condition| write_one(condition).map_err(refuse)).collect()
}

fn write_one(condition: Condition) -> Result<sdk::RuleCondition, String> {
    macro_rules! config {
        ($config:ident, $patterns:expr) => {
            sdk::$config::builder()
                .set_values(non_empty($patterns.values))
                .set_regex_values(non_empty($patterns.regexes))
        };
    }
    let field = |name| sdk::RuleCondition::builder().field(name);
    let written = match condition {
        Condition::Host(hosts) => {
            field("host-header").host_header_config(config!(HostHeaderConditionConfig, hosts).build())
        }
        Condition::Path(paths) => {
            field("path-pattern").path_pattern_config(config!(PathPatternConditionConfig, paths).build())
        }
        Condition::Header { name, patterns } => field("http-header")
            .http_header_config(config!(HttpHeaderConditionConfig, patterns).http_header_name(name).build()),
        Condition::Method(methods) => field("http-request-method").http_request_method_config(
            sdk::HttpRequestMethodConditionConfig::builder().set_values(non_empty(methods)).build(),
        ),
        Condition::Query(pairs) => {
            let pair =
                |pair: QueryPair| sdk::QueryStringKeyValuePair::builder().set_key(pair.key).value(pair.value).build();
            let config = sdk::QueryStringConditionConfig::builder().set_values(non_empty(pairs.into_iter().map(pair)));
            field("query-string").query_string_config(config.build())
        }
        Condition::SourceIp(cidrs) => field("source-ip")
            .source_ip_config(sdk::SourceIpConditionConfig::builder().set_values(non_empty(cidrs)).build()),
        Condition::Unknown(name) => return Err(name),
    };
    Ok(written.build())
}

pub(super) fn read(conditions: Vec<sdk::RuleCondition>) -> Vec<Condition> {
    let read = |condition: sdk::RuleCondition| {
        let field = condition.field.clone().unwrap_or_default();
        read_one(&field, condition).unwrap_or(Condition::Unknown(field))
    };
    let mut conditions: Vec<_> = conditions.into_iter().map(read).collect();
    // The inventory keeps these, and collecting reuses the far larger allocation of the SDK's type.
    conditions.shrink_to_fit();
    conditions
}

fn read_one(field: &str, condition: sdk::RuleCondition) -> Option<Condition> {
    macro_rules! patterns {
        ($holder:expr) => {
            Patterns { values: $holder.values.unwrap_or_default(), regexes: $holder.regex_values.unwrap_or_default() }
        };
    }
    // Hosts and paths have an older form, outside any config.
    let older = patterns!(condition);
    Some(match field {
        "host-header" => Condition::Host(condition.host_header_config.map_or(older, |config| patterns!(config))),
        "path-pattern" => Condition::Path(condition.path_pattern_config.map_or(older, |config| patterns!(config))),
        "http-header" => {
            let config = condition.http_header_config?;
            Condition::Header { name: config.http_header_name?, patterns: patterns!(config) }
        }
        "http-request-method" => Condition::Method(condition.http_request_method_config?.values?),
        "query-string" => {
            let pair =
                |pair: sdk::QueryStringKeyValuePair| QueryPair { key: pair.key, value: pair.value.unwrap_or_default() };
            Condition::Query(condition.query_string_config?.values?.into_iter().map(pair).collect())
        }
        "source-ip" => {
            // An NLB's rule goes by the client's address family.
            let config = condition.source_ip_config.filter(|config| config.ip_address_type.is_none())?;
            Condition::SourceIp(config.values?)
        }
        _ => return None,
    })
}
