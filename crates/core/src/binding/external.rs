//! External targets: the addresses that a Service's EndpointSlices list without a pod.

use std::collections::{BTreeMap, BTreeSet};
use std::net::IpAddr;

use lbc_aws_types::NetworkInterface;

use super::exclusion::Exclusion;
use super::{Binding, Endpoint, Endpoints, TargetId, checkpoint, some_of};
use crate::annotations::{own, quote};
use crate::assemble::Backend;
use crate::cluster::{self, AddressType, Cluster, EndpointSlice, Object, Service, ServicePort};
use crate::diagnostic::{Code, Diagnostic, Field, Kind, ObjectRef};
use crate::settings::Settings;

/// One address of a slice that no pod of the cluster is named for.
struct Listing<'a> {
    slice: &'a EndpointSlice,
    entry: &'a cluster::Endpoint,
    /// Of the entry in the slice, and of the address in the entry.
    position: (usize, usize),
    /// Empty for an entry that names a pod.
    text: &'a str,
    address: Option<IpAddr>,
    /// As far as it is the same for every binding.
    exclusion: Option<Exclusion>,
}

impl Listing<'_> {
    fn field(&self) -> Field {
        let (entry, address) = self.position;
        let slice = self.slice.meta.object_ref(Kind::EndpointSlice);
        Field::PathOf(Box::new(slice), format!("endpoints[{entry}].addresses[{address}]"))
    }

    fn label(&self) -> String {
        self.address.map_or_else(|| quote(self.text), |address| address.to_string())
    }
}

impl Endpoints {
    /// Adds the external targets of a Service that asks for them.
    pub(super) fn add_external(&mut self, binding: &Binding, backend: Backend, cluster: &Cluster, settings: &Settings) {
        let service = backend.service;
        let family = super::endpoints::family(binding);
        let listings = listings(service, cluster, settings);
        // The slices of the other family are then another target group's.
        let is_dual_stack =
            service.spec.ip_families.len() > 1 && listings.iter().any(|one| one.slice.address_type == family);
        // A value that cannot be read neither adds an address nor takes one away.
        let frozen = Backend::check_external_targets(service).is_err().then(|| checkpoint::external_addresses(binding));
        let mut left_out = BTreeMap::<Exclusion, Vec<&Listing>>::new();
        for listing in &listings {
            let is_of_other_family = listing.address.is_some() && listing.slice.address_type != family;
            if is_of_other_family && is_dual_stack {
                continue;
            }
            self.listed_external.extend(listing.address);
            let exclusion = listing.exclusion.or(is_of_other_family.then_some(Exclusion::OtherFamily));
            if let Some(exclusion) = exclusion.or(binding.is_quic().then_some(Exclusion::NoServerId)) {
                left_out.entry(exclusion).or_default().push(listing);
                continue;
            }
            let (Some(address), Some(port)) = (listing.address, port_in(listing.slice, backend.port)) else { continue };
            if listing.entry.takes_traffic() && frozen.as_ref().is_none_or(|known| known.contains(&address)) {
                let zone = listing.entry.plain.as_ref().and_then(|plain| plain.zone.clone());
                let target = TargetId { id: address.to_string(), port, quic_server_id: None };
                self.targets.entry(target).or_insert(Endpoint::External { zone });
            }
        }
        for (exclusion, listings) in left_out {
            self.warnings.push(warning(exclusion, &listings, &binding.object));
        }
    }

    pub fn external_addresses(&self) -> impl Iterator<Item = IpAddr> {
        self.targets.iter().filter(|(_, endpoint)| endpoint.is_external()).filter_map(|(target, _)| target.address())
    }

    pub fn unverified_addresses(&self) -> impl Iterator<Item = IpAddr> {
        let unverified = self.targets.iter().filter(|(target, endpoint)| endpoint.has_unverified_address(target));
        unverified.filter_map(|(target, _)| target.address())
    }

    /// Takes out the targets at [`unproven`] addresses, and returns the warning.
    pub fn leave_out_unproven(&mut self, binding: &Binding, unproven: &BTreeSet<IpAddr>) -> Option<Diagnostic> {
        let is_unproven = |target: &TargetId, endpoint: &mut Endpoint| {
            endpoint.has_unverified_address(target)
                && target.address().is_some_and(|address| unproven.contains(&address))
        };
        let left_out = Vec::from_iter(self.targets.extract_if(.., is_unproven).map(|(target, _)| target.id));
        (!left_out.is_empty()).then(|| {
            let message = format!(
                "left out {}: with --watch-namespace other namespaces' pods cannot be seen, so an address in the VPC \
                 must be that of an EC2 instance which is no node",
                some_of(left_out)
            );
            let fix =
                "list such an instance or an address outside the VPC, or use a controller that watches all namespaces";
            binding.fault(Code::TargetSkipped, "", message, fix)
        })
    }
}

/// Those of these addresses in the cluster's VPC that could be a pod's, to judge by the interfaces that have them.
pub fn unproven(addresses: &[IpAddr], interfaces: &[NetworkInterface], cluster: &Cluster) -> BTreeSet<IpAddr> {
    let nodes: BTreeSet<_> = cluster.nodes.iter().filter_map(|node| node.instance_id()).collect();
    let is_outside = |one: &&NetworkInterface| one.instance_id.as_deref().is_some_and(|id| !nodes.contains(id));
    let proven: BTreeSet<_> = interfaces.iter().filter(is_outside).flat_map(|one| &one.addresses).collect();
    addresses.iter().filter(|address| !proven.contains(address)).copied().collect()
}

/// What is wrong with a Service's external targets, whichever binding it gets.
pub fn check_external_targets(service: &Service, cluster: &Cluster, settings: &Settings) -> Vec<Diagnostic> {
    let object = service.object_ref();
    let of_annotation = Backend::check_external_targets(service).err().or_else(|| Backend::idle_annotation(service));
    let mut found = Vec::from_iter(of_annotation.map(|fault| fault.on(&object, own::EXTERNAL_TARGETS.field())));
    if service.asks_for_external_targets() {
        for listing in listings(service, cluster, settings) {
            // Files seldom hold the pods.
            let exclusion = listing.exclusion.filter(|exclusion| *exclusion != Exclusion::UnknownPod);
            found.extend(exclusion.map(|exclusion| warning(exclusion, &[&listing], &object)));
        }
    }
    found
}

fn warning(exclusion: Exclusion, listings: &[&Listing], on: &ObjectRef) -> Diagnostic {
    let (cause, fix) = exclusion.explain();
    let message = format!("left out {}: {cause}", some_of(listings.iter().map(|listing| listing.label())));
    Diagnostic::new(Code::TargetSkipped, on, listings[0].field(), message, fix)
}

fn listings<'a>(service: &Service, cluster: &'a Cluster, settings: &Settings) -> Vec<Listing<'a>> {
    let namespace = &service.meta.namespace;
    let mut listings = Vec::new();
    for slice in cluster.endpoint_slices.of_service(namespace, &service.meta.name) {
        // A slice may well have only some of the Service's ports.
        let has_port = service.spec.ports.iter().any(|port| port_in(slice, port).is_some());
        for (index, entry) in slice.endpoints.iter().enumerate() {
            let listing = |position, text, address, exclusion| Listing {
                slice,
                entry,
                position: (index, position),
                text,
                address,
                exclusion,
            };
            if let (Some(pod), Some(address)) = (&entry.pod, entry.address)
                && cluster.pods.get(pod.namespace.as_ref().unwrap_or(namespace), &pod.name).is_none()
            {
                listings.push(listing(0, "", Some(address), Some(Exclusion::UnknownPod)));
            }
            for (position, text) in entry.plain.iter().flat_map(|plain| &plain.addresses).enumerate() {
                let address = text.parse().ok().filter(|_| slice.address_type != AddressType::Fqdn);
                let exclusion = address.map_or(Some(Exclusion::NoAddress), Exclusion::by_range);
                let exclusion = exclusion.or((!has_port).then_some(Exclusion::NoPort));
                listings.push(listing(position, text.as_str(), address, exclusion));
            }
        }
    }
    let addresses = listings.iter().filter_map(|listing| listing.address).collect();
    let held = Exclusion::by_holder(&addresses, cluster, settings);
    for listing in &mut listings {
        listing.exclusion = listing.exclusion.or_else(|| held.get(&listing.address?).copied());
    }
    listings
}

/// A slice's port belongs to the Service's port of the same name. A lone one will do for a port without a name.
fn port_in(slice: &EndpointSlice, port: &ServicePort) -> Option<u16> {
    let is_lone = port.name.is_empty() && slice.ports.len() == 1;
    slice.ports.iter().find(|listed| is_lone || listed.name == port.name)?.port.filter(|number| *number != 0)
}
