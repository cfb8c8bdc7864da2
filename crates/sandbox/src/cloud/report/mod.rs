//! The account's contents for tests and for people.

mod snapshot;
mod summary;

pub use snapshot::snapshot;
pub use summary::summary;

use super::account::Account;
use super::params::Members;
use super::seed::{CERTIFICATES, DEFAULT_SECURITY_GROUP, from_members};

pub fn leftovers(account: &Account) -> Vec<String> {
    let mut found = Vec::new();
    found.extend(account.load_balancers.values().map(|balancer| format!("load balancer {}", balancer.name())));
    found.extend(account.target_groups.values().map(|group| format!("target group {}", group.name())));
    for (id, group) in &account.security_groups {
        if id == DEFAULT_SECURITY_GROUP || account.node_groups.values().any(|of_nodes| of_nodes == id) {
            let added = group.ingress.iter().filter(|rule| **rule != from_members(id));
            found.extend(added.map(|rule| format!("rule of security group {}: {rule}", group.name)));
        } else {
            found.push(format!("security group {}", group.name));
        }
    }
    let certificates = account.certificates.iter().filter(|(arn, _)| !CERTIFICATES.contains(&arn.as_str()));
    found.extend(certificates.map(|(_, certificate)| format!("certificate for {}", certificate.domain())));
    found.extend(account.records.keys().map(|(name, kind)| format!("{kind} record {name}")));
    found.extend(
        account
            .accelerators
            .values()
            .map(|accelerator| format!("accelerator {}", accelerator.description.text("Name"))),
    );
    found.sort();
    found
}

/// Replaces each generated id or ARN in a text, where it stands as a word, by its resource's name.
fn with_names(account: &Account, text: &str) -> String {
    let name = |word: &str| {
        let instance = || account.instances.get(word)?.given("PrivateDnsName");
        let found = (account.load_balancers.get(word).map(|balancer| balancer.name()))
            .or_else(|| account.target_groups.get(word).map(|group| group.name()))
            .or_else(|| account.security_groups.get(word).map(|group| group.name.as_str()))
            .or_else(|| account.certificates.get(word).map(|certificate| certificate.domain()))
            .or_else(instance);
        found.unwrap_or(word).to_owned()
    };
    text.split(' ').map(name).collect::<Vec<_>>().join(" ")
}
