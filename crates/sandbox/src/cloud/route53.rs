//! Route 53, with one public hosted zone.

use serde_json::{Value, json};

use super::HOSTED_ZONE;
use super::account::Account;
use super::error::{Result, require};
use super::params::Members;
use super::service::Handler::{self, Read, Write};
use super::service::Request;
use super::state::View;

const DOMAIN: &str = "example.com.";

pub fn handler(operation: &str) -> Option<Handler> {
    Some(match operation {
        "ListHostedZones" | "ListHostedZonesByName" => Read(|_, _| {
            let zone = json!({
                "Id": format!("/hostedzone/{HOSTED_ZONE}"), "Name": DOMAIN,
                "CallerReference": "sandbox", "Config": {"PrivateZone": false},
            });
            Ok(json!({"HostedZones": [zone], "IsTruncated": false, "Marker": "", "MaxItems": "100"}))
        }),
        "ListResourceRecordSets" => Read(list_records),
        "ChangeResourceRecordSets" => Write(change_records),
        _ => return None,
    })
}

fn check_zone(request: &Request) -> Result<()> {
    let id = request.text("HostedZoneId").trim_start_matches("/hostedzone/");
    require!(id == HOSTED_ZONE, "NoSuchHostedZone", "No hosted zone found with ID: {id}");
    Ok(())
}

fn list_records(view: &View, request: &Request) -> Result {
    check_zone(request)?;
    let records: Vec<&Value> = view.account.records.values().collect();
    Ok(json!({"ResourceRecordSets": records, "IsTruncated": false, "MaxItems": "300"}))
}

fn change_records(account: &mut Account, request: &Request) -> Result {
    const REFUSED: &str = "InvalidChangeBatch";
    check_zone(request)?;
    let changes = request["ChangeBatch"].list("Changes");
    require!(!changes.is_empty(), "InvalidInput", "A change batch needs at least one change");
    let mut records = account.records.clone();
    let mut seen = Vec::new();
    for change in changes {
        let mut record = change["ResourceRecordSet"].clone();
        let name = format!("{}.", record.need("Name")?.trim_end_matches('.').to_lowercase());
        require!(
            name == DOMAIN || name.ends_with(&format!(".{DOMAIN}")),
            REFUSED,
            "{name} is not permitted in zone {DOMAIN}"
        );
        record["Name"] = json!(name);
        let (action, key) = (change.text("Action"), (name.clone(), record.need("Type")?.to_owned()));
        require!(
            !seen.contains(&(action, key.clone())),
            REFUSED,
            "The request contains an invalid set of changes for {name}"
        );
        seen.push((action, key.clone()));
        if action == "DELETE" {
            let deleted = records.remove(&key);
            require!(deleted.is_some(), REFUSED, "Tried to delete resource record set {name} but it was not found");
            require!(
                deleted == Some(record),
                REFUSED,
                "Tried to delete resource record set {name} but the values provided do not match the current values"
            );
        } else {
            require!(matches!(action, "CREATE" | "UPSERT"), "InvalidInput", "'{action}' is not an action");
            let is_new = records.insert(key, record).is_none();
            require!(
                is_new || action == "UPSERT",
                REFUSED,
                "Tried to create resource record set {name} but it already exists"
            );
        }
    }
    account.records = records;
    account.validate_certificates(request.conditions.validation);
    let (id, now) = (format!("/change/C{}", account.new_id()), jiff::Timestamp::now());
    Ok(json!({"ChangeInfo": {"Id": id, "Status": "PENDING", "SubmittedAt": format!("{now:.0}")}}))
}
