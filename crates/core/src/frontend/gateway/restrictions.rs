//! The fields of a LoadBalancerConfiguration that keep clients out. They outlive a configuration that the Gateway
//! loses, until another one states a value. A configuration that is edited to do without one ends it, as upstream has it.

use std::collections::BTreeMap;

use super::config::GatewayConfig;
use super::ports::{entries, port_of};
use super::{GatewayContext, sources, unrecorded};
use crate::annotations::Restriction;
use crate::api::gateway::{ListenerConfiguration, LoadBalancerConfigurationSpec as Spec, MutualAuthenticationMode};
use crate::assemble::Fault;
use crate::assemble::security_groups::Sources;
use crate::cluster::{Cluster, Gateway};
use crate::diagnostic::Code;
use crate::facts::Facts;
use crate::settings::Settings;

/// Stands for the name of a configuration that is known only by what it has left in AWS.
const UNRECORDED: &str = "";

pub(super) struct ConfiguredRestrictions {
    /// By the `namespace/name` of their configuration, whether it is in force or lost.
    pub by_configuration: BTreeMap<String, Spec>,
    /// What is left of the lost ones.
    pub kept: Vec<Spec>,
    pub faults: Vec<Fault>,
}

pub(super) fn settle(
    gateway: &Gateway,
    config: &GatewayConfig,
    cluster: &Cluster,
    settings: &Settings,
    facts: &Facts,
) -> ConfiguredRestrictions {
    let mut all = ConfiguredRestrictions { by_configuration: BTreeMap::new(), kept: Vec::new(), faults: Vec::new() };
    let mut in_force = Vec::new();
    for (name, spec) in config.balancer.by_object() {
        // Class and Gateway may name the same one.
        all.by_configuration.entry(name).or_insert_with(|| unless_stated(spec, &in_force));
        in_force.push(spec);
    }
    let mut before = facts.live.configured.as_ref().map(|record| record.restrictions.clone()).unwrap_or_default();
    let states_a_web_acl = in_force.iter().any(|spec| spec.waf_v2.is_some());
    match unrecorded::restrictions(gateway, states_a_web_acl, cluster, settings, facts) {
        Ok(found) => before.extend(found.map(|spec| (UNRECORDED.into(), spec))),
        Err(unavailable) => all.faults.push(unavailable.into()),
    }
    for (name, old) in &before {
        let left = unless_stated(old, &in_force);
        if all.by_configuration.contains_key(name) {
            // An NLB's listener keeps its check.
            let is_an_albs = |entry: &&ListenerConfiguration| !entry.protocol_port.to_uppercase().starts_with("TLS:");
            let checks: Vec<_> = entries(&left).filter(is_an_albs).cloned().collect();
            let listener_configurations = Some(checks).filter(|checks| !checks.is_empty());
            let ended = Spec { waf_v2: left.waf_v2, listener_configurations, ..Spec::default() };
            all.faults.extend(field_names(&ended).map(|fields| {
                let message =
                    format!("the LoadBalancerConfiguration {name} no longer has {fields}, so that check ends");
                Fault::new(Code::AccessWidened, message, "put it back, if that is not meant")
            }));
        } else if let Some(fields) = field_names(&left) {
            all.faults.push(kept_warning(name, &fields));
            all.by_configuration.insert(name.clone(), left.clone());
            all.kept.push(left);
        }
    }
    all.by_configuration.retain(|_, spec| *spec != Spec::default());
    all
}

fn kept_warning(name: &str, fields: &str) -> Fault {
    let (message, fix) = match name {
        UNRECORDED => (
            format!(
                "the load balancer has {fields}, which no LoadBalancerConfiguration states, and they stay in force"
            ),
            "state them in one, or state other values",
        ),
        _ => (
            format!("the LoadBalancerConfiguration {name} no longer applies, and its {fields} stay in force"),
            "name it again, or state other values in another one",
        ),
    };
    let examples = r#"sourceRanges: [0.0.0.0/0], securityGroups: [], webACL: "" or mode: "off""#;
    Fault::new(Code::RestrictionKept, message, format!("{fix}, such as {examples}"))
}

/// The kinds that the Gateway's own configuration states. The class's is the same for all its Gateways.
pub(super) fn enforced(context: &GatewayContext) -> Vec<Restriction> {
    let Some(spec) = context.config.own.map(|config| &config.spec) else { return Vec::new() };
    let limits_sources = match spec.source_ranges.as_deref().map(Sources::parse_ranges) {
        Some(ranges) => ranges.is_ok_and(|ranges| ranges.is_empty() || sources::restrict(&ranges)),
        None => has_entries(&spec.security_group_prefixes),
    };
    let verifies = |entry: &&ListenerConfiguration| {
        entry.mutual_authentication.as_ref().is_some_and(|check| check.mode == MutualAuthenticationMode::Verify)
    };
    let verified: Vec<u16> = entries(spec).filter(verifies).filter_map(port_of).collect();
    let mut secure = context.gateway.spec.listeners.iter().filter(|listener| listener.protocol == "HTTPS");
    let verifies_all = !verified.is_empty() && secure.all(|listener| verified.contains(&listener.port));
    Restriction::those([
        (Restriction::Sources, limits_sources || has_entries(&spec.security_groups)),
        (Restriction::ClientCertificate, verifies_all),
        (Restriction::WebAcl, spec.waf_v2.as_ref().is_some_and(|waf| !waf.web_acl.is_empty())),
    ])
}

fn has_entries(list: &Option<Vec<String>>) -> bool {
    list.as_ref().is_some_and(|list| !list.is_empty())
}

pub(super) fn checks_clients(entry: &ListenerConfiguration) -> bool {
    entry.mutual_authentication.as_ref().is_some_and(|setting| setting.mode != MutualAuthenticationMode::Off)
}

/// The restricting fields of `spec` on which none of the `others` has its say.
fn unless_stated(spec: &Spec, others: &[&Spec]) -> Spec {
    // Ranges, prefix lists and groups are three ways of saying who gets in.
    let says_who = others.iter().any(|other| {
        other.source_ranges.is_some()
            || has_entries(&other.security_group_prefixes)
            || has_entries(&other.security_groups)
    });
    let lists = spec.security_group_prefixes.clone().filter(|lists| !lists.is_empty());
    let groups = spec.security_groups.clone().filter(|groups| !groups.is_empty());
    let groups = groups.filter(|_| !says_who && others.iter().all(|other| other.security_groups.is_none()));
    let is_everyone = |ranges: &Vec<String>| ranges.iter().any(|range| range.trim() == "0.0.0.0/0");
    let is_open = spec.source_ranges.as_ref().is_some_and(is_everyone);

    let is_stated = |entry: &ListenerConfiguration| {
        let mut rivals = others.iter().flat_map(|other| entries(other));
        rivals.any(|rival| port_of(rival) == port_of(entry) && rival.mutual_authentication.is_some())
    };
    let bare = |entry: &ListenerConfiguration| ListenerConfiguration {
        protocol_port: entry.protocol_port.clone(),
        mutual_authentication: entry.mutual_authentication.clone(),
        ..ListenerConfiguration::default()
    };
    let checking: Vec<_> = entries(spec).filter(|entry| checks_clients(entry) && !is_stated(entry)).map(bare).collect();
    Spec {
        source_ranges: spec.source_ranges.clone().filter(|_| !says_who && !is_open),
        security_group_prefixes: lists.filter(|_| !says_who && !is_open),
        manage_backend_security_group_rules: spec.manage_backend_security_group_rules.filter(|_| groups.is_some()),
        security_groups: groups,
        waf_v2: spec
            .waf_v2
            .clone()
            .filter(|waf| !waf.web_acl.is_empty() && others.iter().all(|one| one.waf_v2.is_none())),
        listener_configurations: Some(checking).filter(|checking| !checking.is_empty()),
        ..Spec::default()
    }
}

/// `None` if it has no restricting field.
fn field_names(spec: &Spec) -> Option<String> {
    let fields = [
        ("sourceRanges", spec.source_ranges.is_some()),
        ("securityGroupPrefixes", spec.security_group_prefixes.is_some()),
        ("securityGroups", spec.security_groups.is_some()),
        ("wafV2", spec.waf_v2.is_some()),
        ("mutualAuthentication", spec.listener_configurations.is_some()),
    ];
    let names: Vec<&str> = fields.into_iter().filter(|(_, is_there)| *is_there).map(|(name, _)| name).collect();
    (!names.is_empty()).then(|| names.join(", "))
}
