//! What the schema of IngressClassParams cannot check.

use std::collections::HashSet;
use std::net::IpAddr;

use ipnet::IpNet;
use lbc_core::api::SubnetSelector;
use lbc_core::cluster::IngressClassParams;

use super::review::{AdmissionResult, AdmissionReview, denial, read};

pub fn check(review: &AdmissionReview) -> AdmissionResult {
    if review.changes_nothing() {
        return Ok(());
    }
    let spec = read::<IngressClassParams>(&review.object)?.spec;
    let cidrs = spec.inbound_cidrs.iter().enumerate();
    let mut faults: Vec<_> =
        cidrs.filter_map(|(n, cidr)| Some(format!("spec.inboundCIDRs[{n}]: {}", cidr_fault(cidr)?))).collect();
    let check = if faults.is_empty() { "checkSubnetSelectors" } else { "checkInboundCIDRs" };
    faults.extend(spec.subnets.iter().flat_map(subnet_faults));
    if faults.is_empty() { Ok(()) } else { Err(denial(check, faults.join("; "))) }
}

fn cidr_fault(cidr: &str) -> Option<String> {
    match (cidr.parse::<IpNet>(), cidr.parse::<IpAddr>()) {
        (Ok(network), _) if network == network.trunc() => None,
        (Ok(network), _) => Some(format!("{cidr:?} has bits set beyond its prefix: write {}", network.trunc())),
        (_, Ok(address)) => Some(format!("{cidr:?} has no prefix length: write {}", IpNet::from(address))),
        _ => Some(format!("{cidr:?} is not a CIDR block: write one such as 10.0.0.0/16")),
    }
}

fn subnet_faults(subnets: &SubnetSelector) -> Vec<String> {
    match (&subnets.ids, &subnets.tags) {
        (None, None) => vec!["spec.subnets: give either ids or tags".into()],
        (Some(_), Some(_)) => vec!["spec.subnets: give either ids or tags, not both".into()],
        (Some(ids), None) => repeats("spec.subnets.ids", ids),
        (None, Some(tags)) if tags.is_empty() => vec!["spec.subnets.tags: give at least one tag".into()],
        (None, Some(tags)) => {
            tags.iter().flat_map(|(key, values)| repeats(&format!("spec.subnets.tags[{key:?}]"), values)).collect()
        }
    }
}

/// The first value that a list holds twice.
fn repeats(field: &str, values: &[String]) -> Vec<String> {
    let mut seen = HashSet::new();
    let repeated = values.iter().find(|value| !seen.insert(*value));
    repeated.map(|value| format!("{field}: {value:?} is listed twice: remove one")).into_iter().collect()
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    #[test]
    fn each_fault_names_its_field_and_fix() {
        for (spec, expected) in [
            (json!({"inboundCIDRs": ["10.0.0.0/8", "::/0"], "subnets": {"tags": {"tier": ["a", "b"]}}}), ""),
            (
                json!({"inboundCIDRs": ["10.0.0.1/8"]}),
                r#"spec.inboundCIDRs[0]: "10.0.0.1/8" has bits set beyond its prefix: write 10.0.0.0/8"#,
            ),
            (
                json!({"inboundCIDRs": ["10.0.0.1"]}),
                r#"spec.inboundCIDRs[0]: "10.0.0.1" has no prefix length: write 10.0.0.1/32"#,
            ),
            (json!({"subnets": {}}), "spec.subnets: give either ids or tags"),
            (json!({"subnets": {"ids": ["subnet-1"], "tags": {}}}), "spec.subnets: give either ids or tags, not both"),
            (json!({"subnets": {"tags": {}}}), "spec.subnets.tags: give at least one tag"),
            (
                json!({"subnets": {"ids": ["subnet-1", "subnet-1"]}}),
                r#"spec.subnets.ids: "subnet-1" is listed twice: remove one"#,
            ),
        ] {
            let admission = check(&AdmissionReview::of(json!({"metadata": {}, "spec": spec}), Value::Null));
            assert_eq!(admission.err().map(|denial| denial.message).unwrap_or_default(), expected);
        }
    }
}
