//! Route 53's requests: the operation is in the path, and the parameters are XML.

use http::request::Parts;
use serde_json::{Value, json};

use crate::cloud::error::{Result, refusal};

const LISTS: [&str; 2] = ["Changes", "ResourceRecords"];

pub fn decode(head: &Parts, body: &[u8]) -> Result<(String, Value)> {
    let path = head.uri.path().replace("%2F", "/");
    let steps: Vec<&str> = path.split('/').filter(|step| !step.is_empty()).collect();
    let (operation, params) = match (head.method.as_str(), &steps[..]) {
        ("GET", [_, "hostedzone"]) => ("ListHostedZones", json!({})),
        ("GET", [_, "hostedzonesbyname"]) => ("ListHostedZonesByName", json!({})),
        ("GET", [.., zone, "rrset"]) => ("ListResourceRecordSets", json!({"HostedZoneId": zone})),
        ("POST", [.., zone, "rrset"]) => {
            let document = parse(&String::from_utf8_lossy(body));
            let document = document.ok_or_else(|| refusal!("InvalidInput", "The body is not well-formed XML"))?;
            ("ChangeResourceRecordSets", json!({"HostedZoneId": zone, "ChangeBatch": document["ChangeBatch"]}))
        }
        _ => return Err(refusal!("InvalidAction", "The sandbox's route53 has no operation at {path}")),
    };
    Ok((operation.into(), params))
}

/// The content of the root element. It reads what SDKs write: no comments, CDATA or mixed content.
fn parse(xml: &str) -> Option<Value> {
    let mut open: Vec<(&str, Value)> = Vec::new();
    for piece in xml.split('<').skip(1).filter(|piece| !piece.starts_with('?')) {
        let (tag, text) = piece.split_once('>')?;
        let name = tag.trim_matches('/').split_whitespace().next()?;
        if !tag.starts_with('/') {
            let text = [("&lt;", "<"), ("&gt;", ">"), ("&quot;", "\""), ("&apos;", "'"), ("&amp;", "&")]
                .iter()
                .fold(text.trim().to_owned(), |text, (entity, character)| text.replace(entity, character));
            open.push((name, if LISTS.contains(&name) { json!([]) } else { text.into() }));
        }
        if tag.starts_with('/') || tag.ends_with('/') {
            let (_, value) = open.pop().filter(|(opened, _)| *opened == name)?;
            match open.last_mut() {
                None => return Some(value),
                Some((_, Value::Array(items))) => items.push(value),
                Some((_, parent @ Value::Object(_))) => parent[name] = value,
                Some((_, parent)) => *parent = json!({name: value}),
            }
        }
    }
    None
}
