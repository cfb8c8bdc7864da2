//! Mutual TLS on a port, and the ways of asking for it that would check nobody.

use lbc_aws_types::{MutualTls, Protocol, Switch};

use super::listeners::GatewayListener;
use super::ports::{self, GatewayPort, Obstacle, SETTING};
use super::restrictions::checks_clients;
use super::{GatewayContext, path, unenforceable};
use crate::api::gateway::{ListenerConfiguration, MutualAuthentication, MutualAuthenticationMode};
use crate::assemble::{Fault, existing};

const HOW_TO_VERIFY: &str = "give the port mutualAuthentication with mode verify and a trustStore, in \
    listenerConfigurations of a LoadBalancerConfiguration";

/// What the port's listener is to be given; `None` leaves the setting out.
pub(super) fn settle(
    port: &GatewayPort,
    sections: &[GatewayListener],
    context: &GatewayContext,
) -> Result<Option<MutualTls>, Obstacle> {
    let in_config = |fault| (context.config.balancer.field(SETTING), fault);
    let kept = context.kept.iter().flat_map(ports::entries).filter(|entry| ports::port_of(entry) == Some(port.number));
    let setting = port.config.into_iter().chain(kept).find_map(|entry| entry.mutual_authentication.as_ref());
    check_entries(port, setting, sections, context).map_err(in_config)?;
    check_validation(port, setting, sections, context)?;
    match setting {
        _ if port.protocol != Protocol::Https || !port.is_routed => Ok(None),
        Some(setting) => resolve(setting, context).map(Some).map_err(in_config),
        None if context.facts.live.is_borrowed => Ok(None),
        // Some places have no mutual TLS at all, and refuse even to switch it off.
        None => {
            let live = port.live.and_then(|live| live.spec.mutual_tls.as_ref());
            Ok(live.filter(|mode| **mode != MutualTls::Off).map(|_| MutualTls::Off))
        }
    }
}

fn is_on(setting: &MutualAuthentication) -> bool {
    setting.mode != MutualAuthenticationMode::Off
}

/// Finds an entry that asks for client certificates, may be meant for this port, and does not take effect on it.
fn check_entries(
    port: &GatewayPort,
    setting: Option<&MutualAuthentication>,
    sections: &[GatewayListener],
    context: &GatewayContext,
) -> Result<(), Fault> {
    let GatewayPort { number, protocol, .. } = *port;
    let asks = |entry: &&ListenerConfiguration| checks_clients(entry);
    let own = || context.config.own.into_iter().flat_map(|config| ports::entries(&config.spec)).filter(asks);
    let key = format!("{protocol}:{number}");
    let fix =
        format!("correct that entry, or give the entry {key} a mutualAuthentication of its own, such as mode: \"off\"");
    match setting {
        // The entry may have identity filters, in a field whose name is not known here.
        Some(setting) if is_on(setting) && protocol == Protocol::Tls => {
            let why = format!("port {number} is TLS, and this release cannot set mutual TLS on an NLB");
            let fix = format!(
                "take mutualAuthentication out of the entry {key} if the listener has it in AWS, where it stays in force"
            );
            Err(unenforceable(&why, &fix))
        }
        Some(setting) if is_on(setting) && protocol != Protocol::Https => {
            let why = format!("port {number} is {protocol}, and AWS checks client certificates only where it ends TLS");
            Err(unenforceable(&why, &format!("use an HTTPS listener, or write mode: \"off\" in the entry {key}")))
        }
        Some(setting) if is_on(setting) => Ok(()),
        Some(_) if own().any(|entry| entry.protocol_port.eq_ignore_ascii_case(&key)) => {
            let why = format!("the Gateway's configuration has mutualAuthentication for {key}, and another entry wins");
            Err(unenforceable(&why, "remove one of the two entries"))
        }
        Some(_) => Ok(()),
        None => {
            let mut all = context.config.balancer.by_object().flat_map(|(_, spec)| ports::entries(spec)).filter(asks);
            let for_this_port = all.find(|entry| ports::port_of(entry) == Some(number));
            // A class's configuration serves Gateways with other ports, and a ListenerSet may yet bring the port.
            let is_stray = |entry: &&ListenerConfiguration| {
                protocol == Protocol::Https
                    && context.gateway.spec.allowed_listeners.namespaces.from.as_ref().is_none_or(|from| from == "None")
                    && !sections.iter().any(|section| Some(section.spec.port) == ports::port_of(entry))
            };
            let Some(entry) = for_this_port.or_else(|| own().find(is_stray)) else { return Ok(()) };
            let why = format!(
                "the entry {:?} has mutualAuthentication, and is not the one in force for {key}",
                entry.protocol_port
            );
            Err(unenforceable(&why, &fix))
        }
    }
}

/// The Gateway API names certificate authorities in ConfigMaps, and AWS takes them from a trust store alone.
fn check_validation(
    port: &GatewayPort,
    setting: Option<&MutualAuthentication>,
    sections: &[GatewayListener],
    context: &GatewayContext,
) -> Result<(), Obstacle> {
    let frontend = &context.gateway.spec.tls.frontend;
    let tls = frontend.per_port.iter().find(|one| one.port == port.number).map_or(&frontend.default, |one| &one.tls);
    let mut here = sections.iter().filter(|section| section.valid && section.spec.port == port.number);
    let (field, is_required) = match &tls.validation {
        _ if !port.protocol.is_secure() => return Ok(()),
        _ if here.any(|one| one.spec.tls.frontend_validation.is_some()) => (path("spec.listeners"), true),
        Some(validation) => (path("spec.tls.frontend"), validation.mode != "AllowInsecureFallback"),
        None => return Ok(()),
    };
    if setting.is_some_and(|setting| setting.mode == MutualAuthenticationMode::Verify) {
        context.ignore(field, "client certificates are checked against the port's trustStore instead", "remove it");
    } else if is_required {
        let why =
            format!("AWS checks client certificates against a trust store only, and port {} has none", port.number);
        return Err((field, unenforceable(&why, HOW_TO_VERIFY)));
    } else {
        context.ignore(field, "clients are not asked for a certificate", HOW_TO_VERIFY);
    }
    Ok(())
}

fn resolve(stated: &MutualAuthentication, context: &GatewayContext) -> Result<MutualTls, Fault> {
    let store = match stated.mode {
        MutualAuthenticationMode::Off => return Ok(MutualTls::Off),
        MutualAuthenticationMode::Passthrough => return Ok(MutualTls::Passthrough),
        MutualAuthenticationMode::Verify => stated.trust_store.as_ref(),
    };
    let store = store.ok_or_else(|| Fault::invalid("the mode verify has no trustStore", "add its name or ARN"))?;
    Ok(MutualTls::Verify {
        trust_store_arn: match store.starts_with("arn:") {
            true => store.clone(),
            false => existing("trust store", store, context.facts.trust_store_arn(store))?,
        },
        ignore_expiry: stated.ignore_client_certificate_expiry.unwrap_or(false),
        advertise_ca_names: stated.advertise_trust_store_ca_names == Some(Switch::On),
        identity_filters: Vec::new(),
    })
}
