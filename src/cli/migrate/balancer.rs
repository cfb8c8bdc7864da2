//! The LoadBalancerConfiguration.

use std::collections::BTreeSet;

use lbc_aws::{MutualTls, Source};
use lbc_core::annotations::quote;
use lbc_core::assemble::offline;
use lbc_core::frontend::ingress;
use lbc_core::model::{Certificate, Listener, SecurityGroupRef};
use serde_json::{Value, json};

use super::migration::{MigrationSource, Note, key_values};
use super::source::DISCOVERED;

/// `None` if a Gateway would let in clients that the Ingresses shut out.
pub fn configuration(origin: MigrationSource, in_place: bool, notes: &mut Vec<Note>) -> Option<Value> {
    let MigrationSource { stack, alb, first, .. } = origin;
    let (ranges, prefix_lists) = sources(origin, notes)?;
    let has_classic_web_acl = matches!(alb.addons.classic_web_acl, Some(Some(_)));
    if has_classic_web_acl && !in_place {
        let text = "Gateways have no WAF Classic; move the Ingress to wafv2-acl-arn first, or use --in-place";
        notes.extend(stack.members.iter().map(|member| Note::on(member, text).about(&[]).left_out()));
        return None;
    }
    let mut note = |text: &str| notes.push(Note::on(first, text));
    if alb.named_by_user && !in_place {
        note(
            "load-balancer-name does not carry over, since the Ingress's load balancer has that name while both exist",
        );
    }
    if stack.balancers.len() > 1 {
        note("the frontend NLB does not carry over; write an NLB Gateway with a TCPRoute to this Gateway");
    }
    if has_classic_web_acl {
        note("the WAF Classic web ACL stays attached, and a Gateway cannot state it; set wafV2 to replace it");
    }
    let web_acl = alb.addons.web_acl.clone().flatten();
    if let Some(name) = web_acl.as_ref().filter(|acl| !acl.starts_with("arn:")) {
        note(&format!("a Gateway takes a web ACL by ARN only; put that of {} in wafV2.webACL", quote(name)));
    }
    let groups = alb.security_groups.iter().filter_map(|group| match group {
        SecurityGroupRef::Id(id) => Some(id),
        _ => None,
    });
    let groups: Vec<_> = groups.collect();
    let manages_backends = !groups.is_empty() && alb.security_groups.contains(&SecurityGroupRef::Shared);
    let named = alb.spec.subnets.iter().filter(|subnet| !subnet.subnet_id.starts_with(DISCOVERED));
    let subnet_tags = stack.members.iter().find_map(|member| {
        let one = origin.cluster.ingresses.get(&member.namespace, &member.name)?;
        ingress::class_params(one, origin.cluster, origin.settings)?.subnets.clone()?.tags
    });
    Some(json!({
        "loadBalancerName": (alb.named_by_user && in_place).then_some(&alb.spec.name),
        "scheme": alb.spec.scheme.to_string(),
        "ipAddressType": alb.spec.ip_address_type.to_string(),
        "customerOwnedIpv4Pool": alb.spec.customer_owned_pool,
        "ipv4IPAMPoolId": alb.spec.ipam_pool,
        "loadBalancerSubnets": named.map(|subnet| json!({"identifier": subnet.subnet_id})).collect::<Vec<_>>(),
        "loadBalancerSubnetsSelector": subnet_tags,
        "listenerConfigurations": alb.listeners.iter().filter_map(|one| listener(origin, one, notes)).collect::<Vec<_>>(),
        "securityGroups": groups,
        "manageBackendSecurityGroupRules": manages_backends.then_some(true),
        "sourceRanges": ranges,
        "securityGroupPrefixes": prefix_lists,
        "loadBalancerAttributes": key_values(&alb.attributes),
        "tags": alb.tags,
        "minimumLoadBalancerCapacity": {"capacityUnits": alb.addons.capacity},
        "wafV2": {"webACL": web_acl},
        "shieldConfiguration": {"enabled": alb.addons.shield},
    }))
}

/// Address ranges and prefix lists. A Gateway has one set for all its ports, so it gets what they have in common.
fn sources(origin: MigrationSource, notes: &mut Vec<Note>) -> Option<(Vec<String>, Vec<String>)> {
    let Some(group) = &origin.stack.security_group else { return Some(Default::default()) };
    let of_port = |listener: &Listener| -> BTreeSet<&Source> {
        let open = group.inbound.iter().filter(|one| one.from_port == i32::from(listener.spec.port));
        open.map(|one| &one.source).collect()
    };
    let by_port: BTreeSet<_> = origin.alb.listeners.iter().map(of_port).collect();
    let admits = |port: &BTreeSet<&Source>, source: &Source| {
        port.iter().any(|wide| match (wide, source) {
            (Source::Cidr(wide), Source::Cidr(narrow)) => wide.contains(narrow),
            (Source::Cidr(wide), _) => wide.prefix_len() == 0,
            _ => *wide == source,
        })
    };
    let common = by_port.iter().flatten().filter(|source| by_port.iter().all(|port| admits(port, source)));
    let mut ranges = Vec::new();
    let mut lists = Vec::new();
    for source in common.collect::<BTreeSet<_>>() {
        match source {
            Source::Cidr(range) => ranges.push(range.to_string()),
            Source::PrefixList(id) => lists.push(id.clone()),
            Source::Group(_) => {}
        }
    }
    if ranges.is_empty() && lists.is_empty() {
        let text = "no client may reach all ports, and a Gateway has one list of sources; split the group by port";
        notes.extend(origin.stack.members.iter().map(|member| Note::on(member, text).about(&[]).left_out()));
        return None;
    }
    if by_port.len() > 1 {
        let text = "the ports admit different clients; the Gateway has one list, and admits those that all ports did";
        notes.push(Note::on(origin.first, text));
    }
    if ranges.is_empty() {
        let text =
            "upstream opens a Gateway without sourceRanges to all, so 127.0.0.1/32 stands beside the prefix lists";
        notes.push(Note::on(origin.first, text));
        ranges.push("127.0.0.1/32".into());
    }
    Some((ranges, lists))
}

/// `None` if the defaults will do.
fn listener(origin: MigrationSource, listener: &Listener, notes: &mut Vec<Note>) -> Option<Value> {
    let spec = &listener.spec;
    if !spec.protocol.is_secure() && listener.attributes.is_empty() {
        return None;
    }
    let certificates = stated_certificates(origin, listener, notes);
    let mutual = spec.mutual_tls.as_ref().map(|setting| match setting {
        MutualTls::Off => json!({"mode": "off"}),
        MutualTls::Passthrough => json!({"mode": "passthrough"}),
        MutualTls::Unknown(mode) => json!({"mode": mode}),
        MutualTls::Verify { trust_store_arn, ignore_expiry, advertise_ca_names, .. } => json!({
            "mode": "verify",
            "trustStore": trust_store_arn,
            "ignoreClientCertificateExpiry": ignore_expiry,
            "advertiseTrustStoreCaNames": if *advertise_ca_names { "on" } else { "off" },
        }),
    });
    Some(json!({
        "protocolPort": format!("{}:{}", spec.protocol, spec.port),
        "defaultCertificate": certificates.first(),
        "certificates": certificates.get(1..),
        "sslPolicy": spec.ssl_policy.as_ref().filter(|policy| **policy != origin.settings.default_ssl_policy),
        "mutualAuthentication": mutual,
        "listenerAttributes": key_values(&listener.attributes),
    }))
}

/// A Gateway discovers certificates too, but only by its routes' hosts, and only for a port that is given none.
fn stated_certificates<'a>(origin: MigrationSource, listener: &'a Listener, notes: &mut Vec<Note>) -> Vec<&'a str> {
    let discovered_for = |Certificate { arn, owner }: &Certificate| {
        let spec = &origin.cluster.ingresses.get(&owner.namespace, &owner.name)?.spec;
        let routed = spec.rules.iter().map(|rule| (&rule.host, rule.http.is_some()));
        let mut hosts = routed.chain(spec.tls.iter().flat_map(|tls| &tls.hosts).map(|host| (host, false)));
        hosts.find(|(host, _)| *arn == offline::discovered_certificate(host))
    };
    let mut stated = Vec::new();
    for certificate in listener.certificates.iter().filter(|one| discovered_for(one).is_none()) {
        if !stated.contains(&certificate.arn.as_str()) {
            stated.push(&certificate.arn);
        }
    }
    for certificate in &listener.certificates {
        if let Some((host, _)) = discovered_for(certificate).filter(|(_, routed)| !routed || !stated.is_empty()) {
            let text = format!(
                "the Gateway will not discover a certificate for {}; list one, unless a listed one covers it",
                quote(host)
            );
            notes.push(Note::on(&certificate.owner, text));
        }
    }
    stated
}
