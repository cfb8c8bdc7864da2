//! Finds the ACM certificates for a set of host names.

use std::collections::BTreeSet;

use lbc_aws::Certificate;

use super::{Fault, offline};
pub use crate::certificates::{imported, requested};
use crate::diagnostic::Code;
use crate::facts::Facts;
use crate::settings::Settings;

/// Every certificate that covers one of the hosts, sorted by ARN. Each host must be covered.
pub fn discover<'a>(
    hosts: impl IntoIterator<Item = &'a str>,
    settings: &Settings,
    facts: &Facts,
) -> Result<Vec<String>, Fault> {
    let authorities = &settings.allowed_certificate_authority_arns;
    let allowed = |certificate: &&Certificate| {
        authorities.is_empty() || certificate.authority_arn.as_ref().is_some_and(|arn| authorities.contains(arn))
    };
    let mut arns = BTreeSet::new();
    for host in hosts {
        let candidates = facts.certificates()?.iter().filter(allowed);
        let mut found = candidates.filter(|one| one.names.iter().any(|name| covers(name, host))).peekable();
        match found.peek() {
            Some(_) => arns.extend(found.map(|certificate| certificate.arn.clone())),
            None if facts.stand_in => arns.extend([offline::arn("acm", &format!("certificate/{host}"))]),
            None => return Err(uncovered(host, !authorities.is_empty())),
        }
    }
    Ok(arns.into_iter().collect())
}

fn uncovered(host: &str, limited: bool) -> Fault {
    let among = if limited { " among those of --allowed-certificate-authority-arns" } else { "" };
    Fault::new(
        Code::MissingResource,
        format!("no certificate found for host {host:?}: ACM has no issued one that covers it{among}"),
        "request or import one in this region, or state a certificate's ARN",
    )
}

/// A wildcard stands for exactly one label.
pub fn covers(name: &str, host: &str) -> bool {
    match name.strip_prefix("*.") {
        Some(parent) => host.split_once('.').is_some_and(|(_, rest)| rest == parent),
        None => name == host,
    }
}

#[cfg(test)]
mod tests {
    use super::covers;

    #[test]
    fn a_wildcard_covers_one_label() {
        assert!(covers("*.example.com", "shop.example.com"));
        assert!(covers("*.example.com", "*.example.com"));
        assert!(!covers("*.example.com", "example.com"));
        assert!(!covers("*.example.com", "a.b.example.com"));
        assert!(!covers("shop.example.com", "*.example.com"));
    }
}
