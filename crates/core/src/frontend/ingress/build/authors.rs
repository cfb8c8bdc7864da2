//! Which members state each shared setting.

use crate::annotations::Reading;
use crate::frontend::ingress::member::Member;
use crate::model::{Authors, SharedSetting};

pub fn of(members: &[Member]) -> Authors {
    let mut authors = Authors::default();
    for member in members {
        stated(member).for_each(|setting| authors.add(setting, member.object()));
    }
    authors
}

fn stated<'a>(Member { balancer, listeners, .. }: &'a Member) -> impl Iterator<Item = SharedSetting> + 'a {
    fn has<T>(reading: &Reading<T>) -> bool {
        !reading.is_absent()
    }
    let whole = [
        (
            SharedSetting::WebAcl,
            has(&balancer.web_acl) || has(&balancer.web_acl_by_name) || has(&balancer.classic_web_acl),
        ),
        (SharedSetting::Shield, has(&balancer.shield)),
        (SharedSetting::Capacity, has(&balancer.capacity)),
        (
            SharedSetting::Placement,
            has(&balancer.subnets) || has(&balancer.ip_address_type) || has(&balancer.ipam_pool),
        ),
        (
            SharedSetting::Access,
            has(&balancer.security_groups) || has(&listeners.cidrs) || has(&listeners.prefix_lists),
        ),
    ];
    let attributes = balancer.attributes.keys().chain(listeners.attributes.values().flat_map(|one| one.keys()));
    let ports = listeners.ports.iter().flat_map(|ports| ports.keys().copied());
    let verifying = listeners.mutual_tls.as_ref().ok().into_iter().flat_map(|by_port| by_port.keys().copied());
    whole
        .into_iter()
        .filter_map(|(setting, stated)| stated.then_some(setting))
        .chain(attributes.cloned().map(SharedSetting::Attribute))
        .chain(balancer.tags.keys().cloned().map(SharedSetting::Tag))
        .chain(ports.filter(|_| has(&listeners.ssl_policy)).map(SharedSetting::TlsPolicy))
        .chain(verifying.map(SharedSetting::MutualTls))
}
