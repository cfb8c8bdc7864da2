//! What a rule's `backendRefs` lead to, and their shares of the traffic.

use k8s_openapi::apimachinery::pkg::util::intstr::IntOrString;
use lbc_aws_types::{Condition, Weighted};

use super::review::Review;
use super::{Scene, path};
use crate::api::gateway_api::BackendReference;
use crate::assemble::{Backend, Fault, grants, offline};
use crate::cluster::{Gateway, Meta, Object};
use crate::diagnostic::{Code, Field, Kind};
use crate::model::TargetGroupRef;

const MOST_WEIGHT: u64 = 999;

pub(super) enum Target<'a> {
    Service(Backend<'a>),
    /// An ALB Gateway behind an NLB.
    Gateway {
        meta: &'a Meta,
        arn: String,
        port: u16,
    },
    /// Somebody else's target group, by its ARN.
    Group(String),
}

pub(super) struct Share<'a> {
    pub target: Target<'a>,
    pub weight: u64,
    pub field: Field,
}

#[derive(Default)]
pub(super) struct Backends<'a> {
    pub shares: Vec<Share<'a>>,
    /// One that should get traffic cannot, and its share must not go to the others.
    pub lack_one: bool,
}

enum Failure {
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
    review: &mut Review,
    scene: &Scene<'a>,
) -> Backends<'a> {
    let mut backends = Backends::default();
    for (index, reference) in references.iter().enumerate() {
        let place = format!("{rule}.backendRefs[{index}]");
        if !reference.filters.is_empty() {
            let why = "a load balancer has no filters for single backends";
            review.ignore(path(format!("{place}.filters")), why, "remove them");
        }
        let weight = reference
            .weight
            .unwrap_or(1)
            .try_into()
            .map_err(|_| Failure::Undecided(Fault::invalid("the weight is negative", "write 0 or more")));
        let field = path(place);
        let found = weight.and_then(|weight| Ok((weight, find(reference, review, scene)?)));
        backends.lack_one |= found.is_err() && reference.weight != Some(0);
        match found {
            Ok((weight, target)) => backends.shares.push(Share { target, weight, field }),
            Err(Failure::Unresolved(reason, fault)) => review.miss(reason, field, fault),
            Err(Failure::Incomplete(fault)) => review.refuse("UnsupportedValue", field, fault),
            Err(Failure::Undecided(fault)) => review.hold(field, fault),
        }
    }
    backends
}

/// Checks a target group that is named, for a rule with these conditions; an NLB's listener has none.
pub(super) fn check_grants(shares: &[Share], conditions: &[Condition], review: &mut Review, scene: &Scene) {
    for share in shares {
        let Target::Group(arn) = &share.target else { continue };
        match grants::check_target_group(&review.object, arn, Some(conditions), scene.cluster, &scene.facts.live) {
            Some(fault) if fault.code == Code::Inherited => {
                review.note(share.field.clone(), fault);
            }
            Some(fault) => {
                review.miss("RefNotPermitted", share.field.clone(), fault.clone());
                review.hold(share.field.clone(), fault);
            }
            None => {}
        }
    }
}

fn find<'a>(reference: &BackendReference, review: &Review, scene: &Scene<'a>) -> Result<Target<'a>, Failure> {
    let (namespace, name) = reference.target.locate(&review.object.namespace);
    let absent = |what: String| {
        let fault = Fault::new(Code::MissingBackend, format!("there is no {what}"), "create it, or mend the name");
        Failure::Unresolved("BackendNotFound", fault)
    };
    let kind = match reference.target.kind.as_deref().unwrap_or("Service") {
        "Service" => Kind::Service,
        "Gateway" if !scene.is_alb() => Kind::Gateway,
        "TargetGroupName" => {
            let arn = scene.facts.target_group_arn(name).map_err(|why| Failure::Undecided(why.into()))?;
            let arn = arn.ok_or_else(|| absent(format!("target group {name:?}")))?;
            return match grants::check_target_group(&review.object, arn, None, scene.cluster, &scene.facts.live) {
                Some(fault) if fault.code != Code::Inherited => Err(Failure::Unresolved("RefNotPermitted", fault)),
                _ => Ok(Target::Group(arn.clone())),
            };
        }
        other => {
            let fix = "name a Service, a TargetGroupName or, behind an NLB, a Gateway";
            let fault = Fault::new(Code::Unsupported, format!("a backend cannot be of the kind {other:?}"), fix);
            return Err(Failure::Unresolved("InvalidKind", fault));
        }
    };
    // The API server fills in the empty group, whatever the kind.
    let is_foreign = |group: &&str| !["", "core", kind.group()].contains(group);
    if let Some(group) = reference.target.group.as_deref().filter(is_foreign) {
        let message = format!("the backend is of the group {group:?}, so it is not the {kind} of that name");
        return Err(Failure::Unresolved("InvalidKind", Fault::new(Code::Unsupported, message, "remove the group")));
    }
    let lacks_port =
        || Failure::Incomplete(Fault::invalid("the backend has no port", format!("add the {kind}'s port")));
    let port = reference.port.ok_or_else(lacks_port)?;
    let label = format!("{kind} {name:?} in the namespace {namespace:?}");
    if !scene.cluster.permits(&review.object, kind, namespace, name) {
        let fix = format!("create one there, from {} in {}", review.object.kind, review.object.namespace);
        let fault = Fault::new(Code::MissingBackend, format!("no ReferenceGrant opens the {label}"), fix);
        return Err(Failure::Unresolved("RefNotPermitted", fault));
    }
    if kind == Kind::Gateway {
        let gateway = scene.cluster.gateways.get(namespace, name).ok_or_else(|| absent(label))?;
        return Ok(Target::Gateway { meta: &gateway.meta, arn: alb_arn(gateway, scene)?, port });
    }
    let service = scene.cluster.services.get(namespace, name).ok_or_else(|| absent(label))?;
    let backend = Backend::find(service, &IntOrString::Int(port.into()));
    backend.map(Target::Service).map_err(|fault| Failure::Unresolved("BackendNotFound", fault))
}

/// Either controller leaves the ARN in the message of the `Programmed` condition.
fn alb_arn(gateway: &Gateway, scene: &Scene) -> Result<String, Failure> {
    let mut conditions = gateway.status.iter().flat_map(|status| &status.conditions);
    match conditions.find(|one| one.kind == "Programmed" && one.status == "True") {
        Some(programmed) if programmed.message.contains(":loadbalancer/app/") => Ok(programmed.message.clone()),
        Some(_) => {
            let message = format!("{} is no ALB", gateway.object_ref());
            let fault = Fault::invalid(message, "name a Gateway whose class is of gateway.k8s.aws/alb");
            Err(Failure::Unresolved("BackendNotFound", fault))
        }
        None if scene.facts.offline => {
            Ok(offline::arn("elasticloadbalancing", &format!("loadbalancer/app/{}/0", gateway.meta.name)))
        }
        None => {
            let message = format!("{} has no active load balancer yet", gateway.object_ref());
            Err(Failure::Undecided(Fault::new(Code::MissingObject, message, "wait, or see that Gateway's status")))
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
