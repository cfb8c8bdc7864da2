//! What a rule's `backendRefs` lead to, and their shares of the traffic.

use k8s_openapi::apimachinery::pkg::util::intstr::IntOrString;
use lbc_aws_types::{Condition, Weighted};

use super::route_state::RouteState;
use super::{GatewayContext, path};
use crate::api::gateway_api::BackendReference;
use crate::assemble::{Backend, Fault, grants, offline};
use crate::cluster::{Gateway, Meta, Object};
use crate::diagnostic::{Code, Field, Kind};
use crate::model::TargetGroupRef;

const MOST_WEIGHT: u64 = 999;

pub(super) enum BackendTarget<'a> {
    Service(Backend<'a>),
    /// An ALB Gateway behind an NLB.
    Gateway {
        meta: &'a Meta,
        arn: String,
        port: u16,
    },
    /// Somebody else's target group, by its ARN.
    TargetGroup(String),
}

pub(super) struct WeightedBackend<'a> {
    pub target: BackendTarget<'a>,
    pub weight: u64,
    pub field: Field,
}

#[derive(Default)]
pub(super) struct ResolvedBackends<'a> {
    pub shares: Vec<WeightedBackend<'a>>,
    /// One that should get traffic cannot, and its share must not go to the others.
    pub lack_one: bool,
}

enum BackendFailure {
    /// The backend cannot be used, with this reason for `ResolvedRefs`.
    Unresolved(&'static str, Fault),
    Incomplete(Fault),
    /// It is not known whether the backend is there, so nothing changes.
    Undecided(Fault),
}

/// `rule` is the path of the rule that has these references.
pub(super) fn resolve<'a>(
    references: &[BackendReference],
    rule: &str,
    state: &mut RouteState,
    context: &GatewayContext<'a>,
) -> ResolvedBackends<'a> {
    let mut backends = ResolvedBackends::default();
    for (index, reference) in references.iter().enumerate() {
        let place = format!("{rule}.backendRefs[{index}]");
        if !reference.filters.is_empty() {
            let why = "a load balancer has no filters for single backends";
            state.ignore(path(format!("{place}.filters")), why, "remove them");
        }
        let weight = reference
            .weight
            .unwrap_or(1)
            .try_into()
            .map_err(|_| BackendFailure::Undecided(Fault::invalid("the weight is negative", "write 0 or more")));
        let field = path(place);
        let found = weight.and_then(|weight| Ok((weight, find(reference, state, context)?)));
        backends.lack_one |= found.is_err() && reference.weight != Some(0);
        match found {
            Ok((weight, target)) => backends.shares.push(WeightedBackend { target, weight, field }),
            Err(BackendFailure::Unresolved(reason, fault)) => state.miss(reason, field, fault),
            Err(BackendFailure::Incomplete(fault)) => state.refuse("UnsupportedValue", field, fault),
            Err(BackendFailure::Undecided(fault)) => state.hold(field, fault),
        }
    }
    backends
}

/// Checks a target group that is named, for a rule with these conditions; an NLB's listener has none.
pub(super) fn check_grants(
    shares: &[WeightedBackend],
    conditions: &[Condition],
    state: &mut RouteState,
    context: &GatewayContext,
) {
    for share in shares {
        let BackendTarget::TargetGroup(arn) = &share.target else { continue };
        match grants::check_target_group(&state.object, arn, Some(conditions), context.cluster, &context.facts.live) {
            Some(fault) if fault.code == Code::Inherited => {
                state.note(share.field.clone(), fault);
            }
            Some(fault) => {
                state.miss("RefNotPermitted", share.field.clone(), fault.clone());
                state.hold(share.field.clone(), fault);
            }
            None => {}
        }
    }
}

fn find<'a>(
    reference: &BackendReference,
    state: &RouteState,
    context: &GatewayContext<'a>,
) -> Result<BackendTarget<'a>, BackendFailure> {
    let (namespace, name) = reference.target.locate(&state.object.namespace);
    let absent = |what: String| {
        let fault = Fault::new(Code::MissingBackend, format!("there is no {what}"), "create it, or correct the name");
        BackendFailure::Unresolved("BackendNotFound", fault)
    };
    let kind = match reference.target.kind.as_deref().unwrap_or("Service") {
        "Service" => Kind::Service,
        "Gateway" if !context.is_alb() => Kind::Gateway,
        "TargetGroupName" => {
            let arn = context.facts.target_group_arn(name).map_err(|why| BackendFailure::Undecided(why.into()))?;
            let arn = arn.ok_or_else(|| absent(format!("target group {name:?}")))?;
            return match grants::check_target_group(&state.object, arn, None, context.cluster, &context.facts.live) {
                Some(fault) if fault.code != Code::Inherited => {
                    Err(BackendFailure::Unresolved("RefNotPermitted", fault))
                }
                _ => Ok(BackendTarget::TargetGroup(arn.clone())),
            };
        }
        other => {
            let fix = "name a Service, a TargetGroupName or, behind an NLB, a Gateway";
            let fault = Fault::new(Code::Unsupported, format!("a backend cannot be of the kind {other:?}"), fix);
            return Err(BackendFailure::Unresolved("InvalidKind", fault));
        }
    };
    // The API server fills in the empty group, whatever the kind.
    let is_foreign = |group: &&str| !["", "core", kind.group()].contains(group);
    if let Some(group) = reference.target.group.as_deref().filter(is_foreign) {
        let message = format!("the backend is of the group {group:?}, so it is not the {kind} of that name");
        return Err(BackendFailure::Unresolved(
            "InvalidKind",
            Fault::new(Code::Unsupported, message, "remove the group"),
        ));
    }
    let lacks_port =
        || BackendFailure::Incomplete(Fault::invalid("the backend has no port", format!("add the {kind}'s port")));
    let port = reference.port.ok_or_else(lacks_port)?;
    let label = format!("{kind} {name:?} in the namespace {namespace:?}");
    if !context.cluster.permits(&state.object, kind, namespace, name) {
        let fix = format!("create one there, from {} in {}", state.object.kind, state.object.namespace);
        let fault = Fault::new(Code::MissingBackend, format!("no ReferenceGrant opens the {label}"), fix);
        return Err(BackendFailure::Unresolved("RefNotPermitted", fault));
    }
    if kind == Kind::Gateway {
        let gateway = context.cluster.gateways.get(namespace, name).ok_or_else(|| absent(label))?;
        return Ok(BackendTarget::Gateway { meta: &gateway.meta, arn: alb_arn(gateway, context)?, port });
    }
    let service = context.cluster.services.get(namespace, name).ok_or_else(|| absent(label))?;
    let backend = Backend::find(service, &IntOrString::Int(port.into()));
    backend.map(BackendTarget::Service).map_err(|fault| BackendFailure::Unresolved("BackendNotFound", fault))
}

/// Either controller leaves the ARN in the message of the `Programmed` condition.
fn alb_arn(gateway: &Gateway, context: &GatewayContext) -> Result<String, BackendFailure> {
    let mut conditions = gateway.status.iter().flat_map(|status| &status.conditions);
    match conditions.find(|one| one.kind == "Programmed" && one.status == "True") {
        Some(programmed) if programmed.message.contains(":loadbalancer/app/") => Ok(programmed.message.clone()),
        Some(_) => {
            let message = format!("{} is not an ALB", gateway.object_ref());
            let fault = Fault::invalid(message, "name a Gateway whose class is of gateway.k8s.aws/alb");
            Err(BackendFailure::Unresolved("BackendNotFound", fault))
        }
        None if context.facts.offline => {
            Ok(offline::arn("elasticloadbalancing", &format!("loadbalancer/app/{}/0", gateway.meta.name)))
        }
        None => {
            let message = format!("{} has no active load balancer yet", gateway.object_ref());
            Err(BackendFailure::Undecided(Fault::new(
                Code::MissingObject,
                message,
                "wait, or see that Gateway's status",
            )))
        }
    }
}

/// Each group once, with weights that AWS takes: large ones are scaled down, and none falls to zero by that.
pub(super) fn weighted(shares: impl IntoIterator<Item = (TargetGroupRef, u64)>) -> Vec<Weighted<TargetGroupRef>> {
    let mut sums: Vec<(TargetGroupRef, u64)> = Vec::new();
    for (group, weight) in shares {
        match sums.iter_mut().find(|(known, _)| *known == group) {
            Some((_, sum)) => *sum += weight,
            None => sums.push((group, weight)),
        }
    }
    let most = sums.iter().map(|(_, weight)| *weight).max().unwrap_or(0);
    let divisor = sums.iter().fold(0, |divisor, (_, weight)| common_divisor(divisor, *weight));
    let fit = |weight: u64| match weight {
        _ if most <= MOST_WEIGHT || weight == 0 => weight,
        _ if most / divisor <= MOST_WEIGHT => weight / divisor,
        _ => ((weight * MOST_WEIGHT + most / 2) / most).max(1),
    };
    sums.into_iter().map(|(group, weight)| Weighted { group, weight: fit(weight).try_into().ok() }).collect()
}

fn common_divisor(a: u64, b: u64) -> u64 {
    if b == 0 { a } else { common_divisor(b, a % b) }
}
