//! The restrictions of a load balancer that this controller has no record of, as a configuration would state them.
//!
//! Without the record, a field that was taken out of a configuration looks like a configuration that was lost, so each
//! restriction that AWS shows counts as the latter.

use std::collections::BTreeSet;

use lbc_aws_types::{Listener, MutualTls, Protocol, Source, Switch};

use super::{addons, sources};
use crate::api::gateway::{
    ListenerConfiguration, LoadBalancerConfigurationSpec as Spec, MutualAuthentication, MutualAuthenticationMode,
    WafV2Configuration,
};
use crate::cluster::{Cluster, Gateway};
use crate::facts::{Facts, Live, LiveBalancer, Unavailable};
use crate::settings::Settings;

/// `None` if there is a record, or no load balancer of the Gateway's own. An adopted one keeps its settings anyway.
pub(super) fn restrictions(
    gateway: &Gateway,
    states_a_web_acl: bool,
    cluster: &Cluster,
    settings: &Settings,
    facts: &Facts,
) -> Result<Option<Spec>, Unavailable> {
    let live = &facts.live;
    let is_unrecorded = live.configured.is_none() && live.adoption.is_none() && !live.is_borrowed;
    let Some(main) = live.main().filter(|_| is_unrecorded) else { return Ok(None) };
    let mut spec = Spec::default();
    if live.managed_security_group_id.as_ref().is_some_and(|id| main.balancer.security_groups.contains(id)) {
        add_sources(&mut spec, live, main);
    } else if main.balancer.security_groups.is_empty() {
        let ranges = sources::ranges_on_nodes(main.balancer.spec.scheme, cluster, facts)?;
        spec.source_ranges = ranges.map(|ranges| ranges.iter().map(ToString::to_string).collect());
    } else {
        add_security_groups(&mut spec, live, main, settings);
    }
    spec.listener_configurations = Some(main.listeners.iter().filter_map(client_check).collect());
    if settings.enable_wafv2 && addons::had_a_web_acl(gateway) && !states_a_web_acl {
        let attached = facts.attached_web_acl(&main.balancer.arn)?;
        spec.waf_v2 = attached.map(|arn| WafV2Configuration { web_acl: arn.clone() });
    }
    Ok(Some(spec))
}

/// A configuration's sources apply to every port, so one that only some ports admit is somebody else's addition.
fn add_sources(spec: &mut Spec, live: &Live, main: &LiveBalancer) {
    let admitted_by = |listener: &Listener| -> BTreeSet<&Source> {
        let inbound = live.managed_security_group_inbound.iter();
        inbound.filter(|rule| rule.opens(listener.spec.port)).map(|rule| &rule.source).collect()
    };
    let by_port = main.listeners.iter().map(admitted_by).filter(|sources| !sources.is_empty());
    let Some(common) = by_port.reduce(|common, sources| &common & &sources) else { return };
    for source in common {
        match source {
            Source::Cidr(range) => spec.source_ranges.get_or_insert_default().push(range.to_string()),
            Source::PrefixList(id) => spec.security_group_prefixes.get_or_insert_default().push(id.clone()),
            Source::Group(_) => {}
        }
    }
}

fn add_security_groups(spec: &mut Spec, live: &Live, main: &LiveBalancer, settings: &Settings) {
    let shared = settings.backend_security_group.as_ref().or(live.shared_security_group_id.as_ref());
    let attached = &main.balancer.security_groups;
    spec.security_groups = Some(attached.iter().filter(|id| Some(*id) != shared).cloned().collect());
    spec.manage_backend_security_group_rules = shared.is_some_and(|id| attached.contains(id)).then_some(true);
}

/// An NLB's listener keeps its check by itself.
fn client_check(listener: &Listener) -> Option<ListenerConfiguration> {
    let spec = &listener.spec;
    let check = match spec.mutual_tls.as_ref().filter(|_| spec.protocol == Protocol::Https)? {
        MutualTls::Off | MutualTls::Unknown(_) => return None,
        MutualTls::Passthrough => MutualAuthentication {
            mode: MutualAuthenticationMode::Passthrough,
            trust_store: None,
            ignore_client_certificate_expiry: None,
            advertise_trust_store_ca_names: None,
        },
        MutualTls::Verify { trust_store_arn, ignore_expiry, advertise_ca_names, .. } => MutualAuthentication {
            mode: MutualAuthenticationMode::Verify,
            trust_store: Some(trust_store_arn.clone()),
            ignore_client_certificate_expiry: Some(*ignore_expiry),
            advertise_trust_store_ca_names: advertise_ca_names.then_some(Switch::On),
        },
    };
    Some(ListenerConfiguration {
        protocol_port: format!("{}:{}", spec.protocol, spec.port),
        mutual_authentication: Some(check),
        ..ListenerConfiguration::default()
    })
}
