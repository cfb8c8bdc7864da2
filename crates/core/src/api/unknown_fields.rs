//! Fields that a configuration's CRD does not have. The API server drops them before the controller sees the object, so
//! a misspelt restriction shows only in the file.

use std::sync::LazyLock;

use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde_json::Value;

use super::IngressClassParamsSpec;
use super::gateway::{ListenerRuleConfigurationSpec, LoadBalancerConfigurationSpec, TargetGroupConfigurationSpec};
use crate::diagnostic::Kind;

static SCHEMAS: LazyLock<[(Kind, Value); 4]> = LazyLock::new(|| {
    [
        (Kind::IngressClassParams, schema_of::<IngressClassParamsSpec>()),
        (Kind::LoadBalancerConfiguration, schema_of::<LoadBalancerConfigurationSpec>()),
        (Kind::ListenerRuleConfiguration, schema_of::<ListenerRuleConfigurationSpec>()),
        (Kind::TargetGroupConfiguration, schema_of::<TargetGroupConfigurationSpec>()),
    ]
});

pub struct UnknownField<'a> {
    /// That of the object which has the field.
    pub parent: String,
    pub name: &'a str,
    /// The fields that the object can have.
    pub known: Vec<&'static str>,
}

/// Finds none in a kind that is no configuration.
pub fn unknown_fields(kind: Kind, spec: &Value) -> Vec<UnknownField<'_>> {
    let mut found = Vec::new();
    if let Some((_, schema)) = SCHEMAS.iter().find(|(one, _)| *one == kind) {
        search(spec, schema, "spec", &mut found);
    }
    found
}

fn schema_of<T: JsonSchema>() -> Value {
    let settings = SchemaSettings::draft2020_12().with(|settings| settings.inline_subschemas = true);
    settings.into_generator().into_root_schema_for::<T>().to_value()
}

fn search<'a>(value: &'a Value, schema: &'static Value, path: &str, found: &mut Vec<UnknownField<'a>>) {
    match (value, schema["properties"].as_object()) {
        (Value::Array(items), _) => {
            for (index, item) in items.iter().enumerate() {
                search(item, &schema["items"], &format!("{path}[{index}]"), found);
            }
        }
        (Value::Object(fields), Some(known)) => {
            for (name, field) in fields {
                match known.get(name) {
                    Some(schema) => search(field, schema, &format!("{path}.{name}"), found),
                    None => {
                        let known = known.keys().map(String::as_str).collect();
                        found.push(UnknownField { parent: path.into(), name, known });
                    }
                }
            }
        }
        _ => {}
    }
}
