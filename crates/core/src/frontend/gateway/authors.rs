//! Who hears of AWS's refusal of a setting, and who is held by it.

use crate::diagnostic::ObjectRef;
use crate::model::{Authors, Balancer, SharedSetting};

/// The Gateway states every shared setting. A restriction is also each route's that it guards, so that no new rule is
/// made while AWS refuses it.
pub(super) fn of(balancer: &Balancer, gateway: &ObjectRef) -> Authors {
    let mut authors = Authors::default();
    let of_listeners = balancer.listeners.iter().flat_map(|listener| listener.attributes.keys());
    let attributes = balancer.attributes.keys().chain(of_listeners).cloned().map(SharedSetting::Attribute);
    let tags = balancer.tags.keys().cloned().map(SharedSetting::Tag);
    let whole = [
        SharedSetting::Shield,
        SharedSetting::Capacity,
        SharedSetting::Placement,
        SharedSetting::WebAcl,
        SharedSetting::Access,
    ];
    attributes.chain(tags).chain(whole).for_each(|setting| authors.add(setting, gateway));
    for listener in &balancer.listeners {
        let port = listener.spec.port;
        for owner in &listener.owners {
            let guards = [
                SharedSetting::WebAcl,
                SharedSetting::Access,
                SharedSetting::TlsPolicy(port),
                SharedSetting::MutualTls(port),
            ];
            guards.into_iter().for_each(|setting| authors.add(setting, owner));
        }
    }
    authors
}
