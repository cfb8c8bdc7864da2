//! What the controller writes to a stack's objects after a deployment: addresses, conditions and annotations.

use std::collections::BTreeMap;

use futures::future::join_all;
use jiff::Timestamp;
use lbc_core::annotations::alb;
use lbc_core::cluster::{Cluster, LoadBalancerStatus, ServiceType};
use lbc_core::diagnostic::{Code, Diagnostic, Kind, ObjectRef};
use lbc_core::frontend::gateway;
use lbc_core::model::{Balancer, Departure, Destination, GatewayReport, Stack};
use lbc_core::plan::{Address, Failure, Outcome};
use lbc_core::settings::Gate;
use serde_json::{Value, json};

use crate::runtime::{ApiError, Context, Objects};

/// A Gateway may have thousands of routes, and the API server has other clients.
const WRITES_AT_ONCE: usize = 16;

/// A host name, and its ports with their protocols.
type AddressEntry<'a> = (&'a str, Vec<(u16, String)>);

pub async fn publish(context: &Context, stack: &Stack, outcome: &mut Outcome) {
    publish_addresses(context, stack, outcome).await;
    annotate_plan(context, stack).await;
    for report in &stack.reports {
        publish_conditions(context, report, stack, outcome).await;
    }
}

/// The members whose status is to show the outcome's addresses.
pub fn addressed_members<'a>(stack: &Stack, outcome: &'a Outcome) -> &'a [ObjectRef] {
    let has_main = outcome.addresses.first().is_some_and(|first| first.resource == Balancer::MAIN);
    if has_main && !stack.balancers.is_empty() { &outcome.served } else { &[] }
}

/// Those of the outcome's addresses that an addressed member's status is to show.
pub fn addresses_of<'a>(member: &ObjectRef, stack: &Stack, outcome: &'a Outcome) -> &'a [Address] {
    if stack.frontend_only.contains(member) { &outcome.addresses[1..] } else { &outcome.addresses }
}

/// An Ingress keeps its last address, for the controller that takes it over to replace.
pub async fn withdraw_address(objects: &Objects, departure: &Departure) -> Result<(), ApiError> {
    if departure.object.kind != Kind::Service || departure.destination != Destination::Released {
        return Ok(());
    }
    objects.patch_status(&departure.object, json!({"loadBalancer": {"ingress": null}})).await
}

pub async fn annotate(
    objects: &Objects,
    object: &ObjectRef,
    annotations: &BTreeMap<&str, Option<String>>,
) -> Result<(), ApiError> {
    if !annotations.is_empty() {
        objects.patch(object, json!({"metadata": {"annotations": annotations}})).await?;
    }
    Ok(())
}

/// Of Ingresses and Services, as upstream writes them.
async fn publish_addresses(context: &Context, stack: &Stack, outcome: &mut Outcome) {
    let mut patches = Vec::new();
    for member in addressed_members(stack, outcome) {
        if let Some(status) = address_patch(member, addresses_of(member, stack, outcome), &context.caches.read()) {
            patches.push((member.clone(), status));
        }
    }
    let writes = patches.iter().map(|(member, status)| context.objects.patch_status(member, status.clone()));
    for ((member, _), result) in patches.iter().zip(join_all(writes).await) {
        if let Err(error) = result {
            outcome.diagnostics.insert(status_refused(error, member, "writing its address"));
        }
    }
}

/// Of a Gateway and all its objects.
async fn publish_conditions(context: &Context, report: &GatewayReport, stack: &Stack, outcome: &mut Outcome) {
    let objects = &context.objects;
    let writes = gateway::statuses(report, stack, outcome, &context.caches.read(), Timestamp::now());
    for batch in writes.chunks(WRITES_AT_ONCE) {
        let calls = batch.iter().map(|one| objects.patch_status_at(&one.object, one.version, one.status.clone()));
        for (write, result) in batch.iter().zip(join_all(calls).await) {
            if let Err(error) = result {
                outcome.diagnostics.insert(status_refused(error, &write.object, "writing its status"));
            }
        }
    }
    let is_settled = !outcome.failed && outcome.wait.is_none();
    if let Some(gateway) = report.gateway().filter(|_| is_settled)
        && let Err(error) = annotate(objects, gateway, &report.annotate_after).await
    {
        outcome.diagnostics.insert(Failure::from(error).on(gateway, "annotating it"));
    }
}

fn status_refused(error: ApiError, object: &ObjectRef, subject: &str) -> Diagnostic {
    Failure { code: Code::StatusRefused, ..error.into() }.on(object, subject)
}

/// The gate `IngressPlanAnnotation`: the desired state, as text on each Ingress. Without the gate, the members lose the
/// annotation. A failure holds nothing up.
async fn annotate_plan(context: &Context, stack: &Stack) {
    let key = alb::DRY_RUN_PLAN.name();
    let is_on = context.settings.gates.on(Gate::IngressPlanAnnotation);
    for member in stack.members.iter().filter(|member| member.kind == Kind::Ingress) {
        let wanted = is_on.then(|| stack.as_seen_by(member).as_annotation());
        let ingress = context.caches.read().ingresses.get(&member.namespace, &member.name).cloned();
        if ingress.is_none_or(|ingress| ingress.meta.annotations.get(key) == wanted.as_deref()) {
            continue;
        }
        if let Err(error) = annotate(&context.objects, member, &[(key, wanted)].into()).await {
            tracing::warn!(object = %member, %error, "cannot write the annotation {key}");
        }
    }
}

/// `None` if the status is right already.
fn address_patch(member: &ObjectRef, addresses: &[Address], cluster: &Cluster) -> Option<Value> {
    let (live, wanted): (&LoadBalancerStatus, Vec<AddressEntry>) = match member.kind {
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
    let entry = |(hostname, ports): &AddressEntry| {
        let ports: Vec<Value> =
            ports.iter().map(|(port, protocol)| json!({"port": port, "protocol": protocol})).collect();
        json!({"hostname": hostname, "ports": ports})
    };
    Some(json!({"loadBalancer": {"ingress": wanted.iter().map(entry).collect::<Vec<_>>()}}))
}
