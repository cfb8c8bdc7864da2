//! The `conditions.<name>` and `transforms.<name>` annotations.

use lbc_aws_types::{Condition, Patterns, QueryPair, Rewrite, Transform, TransformKind, Word};
use serde::Deserialize;

use super::action::required;
use crate::annotations::{Reader, ValueError, alb, nearest, quote, read_word};
use crate::cluster::{Ingress, Object};
use crate::diagnostic::{Code, Diagnostic};

const FIELDS: [&str; 6] =
    ["host-header", "path-pattern", "http-header", "http-request-method", "query-string", "source-ip"];

pub fn conditions(reader: &Reader, backend: &str) -> Vec<Condition> {
    let convert = |entries: Vec<ConditionEntry>| {
        let (known, unknown): (Vec<_>, Vec<_>) =
            entries.into_iter().partition(|entry| FIELDS.contains(&entry.field.as_str()));
        for ConditionEntry { field, .. } in unknown {
            let message = format!("{} is not a field, so the rule would match without that condition", quote(&field));
            let fix = nearest(&field, FIELDS)
                .map_or_else(|| format!("write one of {}", FIELDS.join(", ")), |meant| format!("write {meant:?}"));
            reader.report_at(Code::Unenforceable, alb::CONDITIONS.field_for(backend), message, fix);
        }
        known.into_iter().map(ConditionEntry::into_condition).collect()
    };
    reader.refine(alb::CONDITIONS, backend, reader.json(alb::CONDITIONS, backend), convert).or_default()
}

/// The faults in the conditions of an Ingress's paths: the only values for which upstream refuses it at admission.
pub fn refused_conditions(ingress: &Ingress) -> Vec<Diagnostic> {
    let reader = Reader::new(ingress.object_ref(), &ingress.meta.annotations);
    let paths = ingress.spec.rules.iter().flat_map(|rule| &rule.http).flat_map(|http| &http.paths);
    let names: std::collections::BTreeSet<_> =
        paths.flat_map(|path| &path.backend.service).map(|backend| &backend.name).collect();
    for name in names {
        conditions(&reader, name);
    }
    reader.finish().into_iter().filter(|fault| fault.code == Code::InvalidValue).collect()
}

pub fn transforms(reader: &Reader, backend: &str) -> Vec<Transform> {
    let convert = |entries: Vec<TransformEntry>| entries.into_iter().map(TransformEntry::into_transform).collect();
    reader.refine(alb::TRANSFORMS, backend, reader.json(alb::TRANSFORMS, backend), convert).or_default()
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct ConditionEntry {
    field: String,
    host_header_config: Option<PatternConfig>,
    path_pattern_config: Option<PatternConfig>,
    http_header_config: Option<PatternConfig>,
    http_request_method_config: Option<ListConfig<String>>,
    query_string_config: Option<ListConfig<QueryEntry>>,
    #[serde(rename = "sourceIPConfig")]
    source_ip_config: Option<ListConfig<String>>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct PatternConfig {
    http_header_name: String,
    values: Vec<String>,
    regex_values: Vec<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct ListConfig<T: Default> {
    values: Vec<T>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct QueryEntry {
    key: Option<String>,
    value: String,
}

impl ConditionEntry {
    fn into_condition(self) -> Result<Condition, ValueError> {
        let what = format!("the {} condition", self.field);
        let patterns = |config: PatternConfig| match (config.values.is_empty(), config.regex_values.is_empty()) {
            (true, true) => Err(ValueError::new(format!("{what} has no values"), "give it values or regexValues")),
            (false, false) => {
                Err(ValueError::new(format!("{what} has both values and regexValues"), "keep one of them"))
            }
            _ => Ok(Patterns { values: config.values, regexes: config.regex_values }),
        };
        Ok(match self.field.as_str() {
            "host-header" => Condition::Host(patterns(required(self.host_header_config, &what, "hostHeaderConfig")?)?),
            "path-pattern" => {
                Condition::Path(patterns(required(self.path_pattern_config, &what, "pathPatternConfig")?)?)
            }
            "http-header" => {
                let config = required(self.http_header_config, &what, "httpHeaderConfig")?;
                Condition::Header { name: config.http_header_name.clone(), patterns: patterns(config)? }
            }
            "http-request-method" => {
                Condition::Method(values(self.http_request_method_config, &what, "httpRequestMethodConfig")?)
            }
            "source-ip" => Condition::SourceIp(values(self.source_ip_config, &what, "sourceIPConfig")?),
            _ => {
                let pair = |QueryEntry { key, value }| {
                    let value =
                        required(Some(value).filter(|value| !value.is_empty()), "a query-string pair", "value")?;
                    Ok(QueryPair { key, value })
                };
                let entries = values(self.query_string_config, &what, "queryStringConfig")?;
                Condition::Query(entries.into_iter().map(pair).collect::<Result<_, ValueError>>()?)
            }
        })
    }
}

fn values<T: Default>(config: Option<ListConfig<T>>, what: &str, name: &str) -> Result<Vec<T>, ValueError> {
    let values = required(config, what, name)?.values;
    required(Some(values).filter(|values| !values.is_empty()), name, "values")
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct TransformEntry {
    #[serde(rename = "type")]
    kind: String,
    host_header_rewrite_config: Option<RewriteConfig>,
    url_rewrite_config: Option<RewriteConfig>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct RewriteConfig {
    rewrites: Vec<RewriteEntry>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct RewriteEntry {
    regex: String,
    replace: String,
}

impl TransformEntry {
    fn into_transform(self) -> Result<Transform, ValueError> {
        let kind = read_word(&self.kind, TransformKind::ALL)?;
        let (config, name) = match kind {
            TransformKind::Host => (self.host_header_rewrite_config, "hostHeaderRewriteConfig"),
            TransformKind::Url => (self.url_rewrite_config, "urlRewriteConfig"),
        };
        let entries = required(config, &format!("the {kind} transform"), name)?.rewrites;
        let entries = required(Some(entries).filter(|entries| !entries.is_empty()), name, "rewrites")?;
        let rewrites = entries.into_iter().map(|RewriteEntry { regex, replace }| Rewrite { regex, replace }).collect();
        Ok(Transform { kind, rewrites })
    }
}
