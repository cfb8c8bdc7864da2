//! Who hears of AWS's refusal of a setting, and who is held by it.

use crate::diagnostic::ObjectRef;
use crate::model::{Authors, Balancer, Shared};

/// The Gateway states every shared setting. A restriction is also each route's that it guards, so that no new rule is
/// made while AWS refuses it.
pub(super) fn of(balancer: &Balancer, gateway: &ObjectRef) -> Authors {
    let mut authors = Authors::default();
    let of_listeners = balancer.listeners.iter().flat_map(|listener| listener.attributes.keys());
    let attributes = balancer.attributes.keys().chain(of_listeners).cloned().map(Shared::Attribute);
    let tags = balancer.tags.keys().cloned().map(Shared::Tag);
    let whole = [Shared::Shield, Shared::Capacity, Shared::Placement, Shared::WebAcl, Shared::Access];
    attributes.chain(tags).chain(whole).for_each(|setting| authors.add(setting, gateway));
    for listener in &balancer.listeners {
        let port = listener.spec.port;
        for owner in &listener.owners {
            let guards = [Shared::WebAcl, Shared::Access, Shared::TlsPolicy(port), Shared::MutualTls(port)];
            guards.into_iter().for_each(|setting| authors.add(setting, owner));
        }
    }
    authors
}
