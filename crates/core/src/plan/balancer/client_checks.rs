//! Mutual TLS on an NLB. No manifest can state it here, so it is remembered by port and given to whichever listener
//! opens that port or takes its place.

use std::collections::BTreeMap;

use lbc_aws_types::{BalancerKind, IdentityFilter, MutualTls, Protocol};
use serde::{Deserialize, Serialize};

use super::addresses;
use crate::diagnostic::Code;
use crate::model::{Balancer, Listener};
use crate::plan::ObservedListener;
use crate::plan::draft::Draft;
use crate::plan::round::Round;
use crate::plan::unknown_settings::{Loss, is_closing};

const HOW_TO_END: &str = "switch it off on the listener in AWS";

/// A listener's check of client certificates, as it is stored.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Verification {
    trust_store_arn: String,
    ignore_expiry: bool,
    advertise_ca_names: bool,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    identity_filters: Vec<IdentityFilter>,
}

impl Verification {
    pub(super) fn of(live: &ObservedListener) -> Option<(u16, Self)> {
        let spec = &live.listener.spec;
        let MutualTls::Verify { trust_store_arn, ignore_expiry, advertise_ca_names, identity_filters } =
            spec.mutual_tls.clone()?
        else {
            return None;
        };
        Some((spec.port, Self { trust_store_arn, ignore_expiry, advertise_ca_names, identity_filters }))
    }
}

impl From<Verification> for MutualTls {
    fn from(stored: Verification) -> Self {
        let Verification { trust_store_arn, ignore_expiry, advertise_ca_names, identity_filters } = stored;
        Self::Verify { trust_store_arn, ignore_expiry, advertise_ca_names, identity_filters }
    }
}

/// Brings the memory up to date, or holds the stack if a check cannot be carried on.
pub(crate) fn remember(round: &Round<'_>, draft: &mut Draft<'_>) {
    let Some(wanted) = round.stack.balancers.first().filter(|one| one.spec.kind == BalancerKind::Network) else {
        return;
    };
    let paired = round.pairs.balancers.get(Balancer::MAIN).copied();
    // A successor's listener counts over its predecessor's.
    let listeners = addresses::predecessor_of(round, wanted).into_iter().chain(paired).flat_map(|one| &one.listeners);
    let live: BTreeMap<u16, &ObservedListener> = listeners.map(|one| (one.listener.spec.port, one)).collect();
    let checks: BTreeMap<u16, Verification> = live.values().copied().filter_map(Verification::of).collect();
    draft.memory.client_checks.retain(|port, _| !live.contains_key(port));
    draft.memory.client_checks.extend(checks.clone());
    for port in checks.keys() {
        let message = format!("port {port} goes on checking client certificates, which this release cannot state");
        let fix = format!("change the check in AWS; to end it, {HOW_TO_END}");
        draft.note(Code::RestrictionKept, &[], message, &fix);
    }

    let is_new = |one: &&Listener| {
        !live.contains_key(&one.spec.port) && !draft.memory.client_checks.contains_key(&one.spec.port)
    };
    let opening: Vec<&Listener> = wanted.listeners.iter().filter(is_new).collect();
    let closes = |(port, _): &(&u16, &Verification)| is_closing(round, &draft.memory, wanted, live[*port]);
    let closing: Vec<(&u16, &Verification)> = checks.iter().filter(closes).collect();
    if let Some(loss) = end_of_tls(wanted, &draft.memory.client_checks).or_else(|| unclear_move(&closing, &opening)) {
        return loss.hold(round, draft, &round.stack.members);
    }

    // A port may also be replaced in two edits, so one that joins ports which all check is no way around them.
    let all_check = live.iter().all(|(port, one)| checks.contains_key(port) || !one.listener.spec.protocol.is_secure());
    let model = closing.first().map(|(_, check)| *check).or(checks.values().next().filter(|_| all_check));
    if let Some(model) = model {
        let secure = opening.iter().filter(|one| one.spec.protocol == Protocol::Tls);
        draft.memory.client_checks.extend(secure.map(|one| (one.spec.port, model.clone())));
    }
}

fn end_of_tls(wanted: &Balancer, checks: &BTreeMap<u16, Verification>) -> Option<Loss> {
    let mut specs = wanted.listeners.iter().map(|one| &one.spec);
    let plain = specs.find(|spec| spec.protocol != Protocol::Tls && checks.contains_key(&spec.port))?;
    Some(Loss {
        change: format!("making port {} {}", plain.port, plain.protocol),
        setting: "its mutual TLS".into(),
        fix: format!("keep TLS on the port; to end the check, first {HOW_TO_END}"),
    })
}

/// Ports that open while others close may take their clients, and must then take their check.
fn unclear_move(closing: &[(&u16, &Verification)], opening: &[&Listener]) -> Option<Loss> {
    let (old, check) = closing.first()?;
    let are_alike = closing.iter().all(|(_, other)| other == check);
    let new = &opening.iter().find(|new| new.spec.protocol != Protocol::Tls || !are_alike)?.spec;
    Some(Loss {
        change: format!("opening {}:{} while port {old} closes", new.protocol, new.port),
        setting: format!("the mutual TLS of port {old}"),
        fix: "move one port at a time and keep TLS on it; if the ports are unrelated, make two edits".into(),
    })
}
