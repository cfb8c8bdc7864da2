//! Schemas of the fields whose Rust types come from other crates.

use lbc_aws_types::Word;
use schemars::{Schema, SchemaGenerator, json_schema};
use serde_json::json;

fn one_of(values: &[&str]) -> Schema {
    json_schema!({"type": "string", "enum": values})
}

pub fn words<W: Word>(_: &mut SchemaGenerator) -> Schema {
    one_of(&W::ALL.iter().map(|word| word.as_str()).collect::<Vec<_>>())
}

pub fn target_type(_: &mut SchemaGenerator) -> Schema {
    one_of(&["instance", "ip"])
}

pub fn target_protocol(_: &mut SchemaGenerator) -> Schema {
    one_of(&["HTTP", "HTTPS", "TCP", "TLS", "UDP", "TCP_UDP", "QUIC", "TCP_QUIC"])
}

pub fn anything(_: &mut SchemaGenerator) -> Schema {
    json_schema!({"x-kubernetes-preserve-unknown-fields": true})
}

pub fn int_or_string(_: &mut SchemaGenerator) -> Schema {
    json_schema!({"anyOf": [{"type": "integer"}, {"type": "string"}], "x-kubernetes-int-or-string": true})
}

pub fn label_selector(_: &mut SchemaGenerator) -> Schema {
    json_schema!({
        "type": "object",
        "x-kubernetes-map-type": "atomic",
        "properties": {
            "matchLabels": {"type": "object", "additionalProperties": {"type": "string"}},
            "matchExpressions": {
                "type": "array",
                "x-kubernetes-list-type": "atomic",
                "items": {
                    "type": "object",
                    "required": ["key", "operator"],
                    "properties": {
                        "key": {"type": "string"},
                        "operator": {"type": "string"},
                        "values": {"type": "array", "x-kubernetes-list-type": "atomic", "items": {"type": "string"}},
                    },
                },
            },
        },
    })
}

pub fn conditions(_: &mut SchemaGenerator) -> Schema {
    let qualified_name = r"^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$";
    let identifier = "^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$";
    json_schema!({
        "type": "array",
        "items": {
            "type": "object",
            "required": ["lastTransitionTime", "message", "reason", "status", "type"],
            "properties": {
                "lastTransitionTime": {"type": "string", "format": "date-time"},
                "message": {"type": "string", "maxLength": 32768},
                "observedGeneration": {"type": "integer", "format": "int64", "minimum": 0},
                "reason": {"type": "string", "minLength": 1, "maxLength": 1024, "pattern": identifier},
                "status": one_of(&["True", "False", "Unknown"]),
                "type": {"type": "string", "maxLength": 316, "pattern": qualified_name},
            },
        },
    })
}

pub fn resource_requirements(generator: &mut SchemaGenerator) -> Schema {
    let number = r"(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))";
    let mut quantity = int_or_string(generator);
    quantity.insert("pattern".into(), format!("^{number}(([KMGTPE]i)|[numkMGTPE]|([eE]{number}))?$").into());
    let quantities = json!({"type": "object", "additionalProperties": quantity});
    json_schema!({
        "type": "object",
        "properties": {
            "limits": quantities,
            "requests": quantities,
            "claims": {
                "type": "array",
                "x-kubernetes-list-type": "map",
                "x-kubernetes-list-map-keys": ["name"],
                "items": {
                    "type": "object",
                    "required": ["name"],
                    "properties": {"name": {"type": "string"}, "request": {"type": "string"}},
                },
            },
        },
    })
}
