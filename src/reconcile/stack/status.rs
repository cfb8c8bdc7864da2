//! Addresses in the members' status, as upstream writes them.

use futures::future::join_all;
use lbc_core::cluster::{Cluster, LoadBalancerStatus, ServiceType};
use lbc_core::diagnostic::{Code, Kind, ObjectRef};
use lbc_core::model::{Balancer, Departure, Destination, Stack};
use lbc_core::plan::{Address, Failure, Outcome};
use serde_json::{Value, json};

use super::Stacks;
use crate::runtime::ApiError;

/// A host name, and its ports with their protocols.
type Entry<'a> = (&'a str, Vec<(u16, String)>);

impl Stacks {
    pub(super) async fn publish(&self, stack: &Stack, outcome: &mut Outcome) {
        if stack.balancers.is_empty() || outcome.addresses.first().is_none_or(|first| first.resource != Balancer::MAIN)
        {
            return;
        }
        let patches: Vec<(&ObjectRef, Value)> = {
            let cluster = self.context.caches.read();
            outcome
                .served
                .iter()
                .filter_map(|member| Some((member, patch(member, &outcome.addresses, &cluster)?)))
                .collect()
        };
        let writes = patches.iter().map(|(member, status)| self.context.objects.patch_status(member, status.clone()));
        for ((member, _), result) in patches.iter().zip(join_all(writes).await) {
            let failure = result.err().map(|error| Failure { code: Code::StatusRefused, ..error.into() });
            outcome.diagnostics.extend(failure.map(|failure| failure.on(member, "writing its address")));
        }
    }

    /// An Ingress keeps its last address, for the controller that takes it over to replace.
    pub(super) async fn withdraw_address(&self, departure: &Departure) -> Result<(), ApiError> {
        if (departure.object.kind, &departure.destination) != (Kind::Service, &Destination::Released) {
            return Ok(());
        }
        self.context.objects.patch_status(&departure.object, json!({"loadBalancer": {"ingress": null}})).await
    }
}

/// `None` if the status is right already.
fn patch(member: &ObjectRef, addresses: &[Address], cluster: &Cluster) -> Option<Value> {
    let (live, wanted): (&LoadBalancerStatus, Vec<Entry>) = match member.kind {
        Kind::Ingress => {
            let ports = |address: &Address| address.ports.iter().map(|port| (*port, String::new())).collect();
            let entries = addresses
                .iter()
                .map(|one| (&*one.dns_name, if one.resource == Balancer::MAIN { ports(one) } else { Vec::new() }));
            (&cluster.ingresses.get(&member.namespace, &member.name)?.status, entries.collect())
        }
        Kind::Service => {
            let service = cluster.services.get(&member.namespace, &member.name)?;
            // The API server keeps no address for a Service of another type.
            if service.spec.type_ != ServiceType::LoadBalancer {
                return None;
            }
            let ports =
                service.spec.ports.iter().map(|port| (port.port, format!("{:?}", port.protocol).to_uppercase()));
            (&service.status, vec![(&addresses.first()?.dns_name, ports.collect())])
        }
        _ => return None,
    };
    let live = live.load_balancer.ingress.iter().map(|entry| {
        (
            entry.hostname.as_deref().unwrap_or_default(),
            entry.ports.iter().map(|one| (one.port, one.protocol.to_string())).collect(),
        )
    });
    if live.eq(wanted.iter().cloned()) {
        return None;
    }
    let entry = |(hostname, ports): &Entry| {
        let ports: Vec<Value> =
            ports.iter().map(|(port, protocol)| json!({"port": port, "protocol": protocol})).collect();
        json!({"hostname": hostname, "ports": ports})
    };
    Some(json!({"loadBalancer": {"ingress": wanted.iter().map(entry).collect::<Vec<_>>()}}))
}
