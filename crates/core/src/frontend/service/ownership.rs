//! Which Services are ours, and what to tell the ones that only look so.

use std::collections::BTreeSet;

use super::{ServiceInput, group};
use crate::annotations::{nearest, nlb, quote};
use crate::assemble::borrowing::{self, Borrower};
use crate::assemble::{self, Fault};
use crate::cluster::{Cluster, Link, Object, Service, ServiceType};
use crate::diagnostic::{Code, Diagnostic, Field, Kind};
use crate::model::{Destination, Member, Membership, StackId, StackKind};
use crate::settings::{Gate, Settings};

pub const AUTO_MODE_CLASS: &str = "eks.amazonaws.com/nlb";
pub const NLB_IP: &str = "nlb-ip";
pub const EXTERNAL: &str = "external";

enum ServiceClaim {
    Ours,
    /// Probably a slip. The Service is not taken up, and neither is an NLB that it already has deleted over it.
    Doubtful(Field, Fault),
    /// With the reason, if it looks meant for us.
    Other(Option<(Field, Fault)>),
}

/// The stack that the Service belongs to, and those that it has yet to leave.
pub fn stacks_of(service: &Service, cluster: &Cluster, settings: &Settings) -> Vec<StackId> {
    if !settings.gates.on(Gate::EnableServiceController) {
        return Vec::new();
    }
    let ids: BTreeSet<StackId> = homes(service, cluster, settings).into_iter().chain(finalized_by(service)).collect();
    ids.into_iter().collect()
}

pub fn membership(id: &StackId, cluster: &Cluster, settings: &Settings) -> Membership {
    if id.is_service_group() {
        return group::membership(id, cluster, settings);
    }
    let service = id.owner().and_then(|(namespace, name)| cluster.services.get(namespace, name));
    service.map_or_else(|| Membership::empty(id), |service| membership_of(service, id, cluster, settings))
}

/// The place of each Service in the stack of a borrowed load balancer.
pub fn borrowing(id: &StackId, cluster: &Cluster, settings: &Settings) -> Vec<Membership> {
    let place = |service: &Service| {
        if settings.gates.on(Gate::EnableServiceController) {
            return membership_of(service, id, cluster, settings);
        }
        // The stack lives on for other kinds, and a changed flag must not take a Service's listeners away.
        let member = Member { object: service.object_ref(), suspended: true };
        let members = Vec::from_iter(service.meta.has_finalizer(&id.finalizer()).then_some(member));
        Membership { members, ..Membership::empty(id) }
    };
    cluster.services.linked(Link::to_stack(id)).map(|service| place(service)).collect()
}

pub(super) fn membership_of(service: &Service, id: &StackId, cluster: &Cluster, settings: &Settings) -> Membership {
    let mut membership = Membership::empty(id);
    let homes = homes(service, cluster, settings);
    if homes.contains(id) {
        membership.members.push(assemble::member(Kind::Service, &service.meta));
    } else if service.meta.has_finalizer(&id.finalizer()) {
        let attributes = nlb::ATTRIBUTES.peek(&service.meta.annotations).or_default();
        let destination = match homes.into_iter().next() {
            Some(home) => Destination::Stack(home),
            None if service.meta.is_deleting() => Destination::Deleted,
            None => Destination::Released,
        };
        membership.departures.push(assemble::departure(service, destination, &attributes));
    }
    membership
}

pub(super) fn borrower(service: &Service) -> Borrower<'_> {
    Borrower { kind: Kind::Service, meta: &service.meta, class: None }
}

/// That of the borrowed load balancer that it names, or else of its group. With an error, it stays where it is.
pub(super) fn named_stack(service: &Service, cluster: &Cluster) -> Result<Option<StackId>, Diagnostic> {
    match borrower(service).stack(cluster)? {
        Some(borrowed) => Ok(Some(borrowed)),
        None => group::named_by(service),
    }
}

pub(super) fn belongs_to(service: &Service, id: &StackId, cluster: &Cluster, settings: &Settings) -> bool {
    homes(service, cluster, settings).contains(id)
}

/// The stacks that it is a member of. Only one that is held can have several.
fn homes(service: &Service, cluster: &Cluster, settings: &Settings) -> Vec<StackId> {
    if !is_member(service, settings) {
        return Vec::new();
    }
    match named_stack(service, cluster) {
        Ok(named) => vec![named.unwrap_or_else(|| id_of(service))],
        Err(_) if finalized_by(service).next().is_none() => vec![id_of(service)],
        Err(_) => finalized_by(service).collect(),
    }
}

pub(super) fn finalized_by(service: &Service) -> impl Iterator<Item = StackId> {
    let own = Some(id_of(service)).filter(|id| service.meta.has_finalizer(&id.finalizer()));
    let groups = service.meta.finalizers.iter().filter_map(|finalizer| StackId::service_group_by_finalizer(finalizer));
    borrowing::finalized_by(&service.meta).chain(groups).chain(own)
}

/// Why a Service that looks meant for this controller is not served by it.
pub fn unclaimed(service: &Service, settings: &Settings) -> Vec<Diagnostic> {
    if service.meta.is_deleting() || is_member(service, settings) || !settings.gates.on(Gate::EnableServiceController) {
        return Vec::new();
    }
    let (ServiceClaim::Doubtful(field, why) | ServiceClaim::Other(Some((field, why)))) = claim(service, settings)
    else {
        return Vec::new();
    };
    let message = format!("this controller does not serve the Service: {}", why.message);
    vec![Diagnostic::new(Code::Unclaimed, &service.object_ref(), field, message, why.fix)]
}

pub(super) fn is_member(service: &Service, settings: &Settings) -> bool {
    let has_balancer = || finalized_by(service).next().is_some();
    !service.meta.is_deleting()
        && match claim(service, settings) {
            ServiceClaim::Ours => true,
            ServiceClaim::Doubtful(..) => has_balancer(),
            ServiceClaim::Other(_) => has_balancer() && !gives_up_its_balancer(service),
        }
}

/// Whether its own manifest says so. A class cannot be edited, so one that is no longer ours points to a changed flag.
fn gives_up_its_balancer(service: &Service) -> bool {
    match &service.spec.load_balancer_class {
        Some(class) => assemble::is_another_controllers(class),
        None => {
            let kind = service.meta.annotations.get(nlb::TYPE.name());
            let is_annotated = kind.is_some_and(|kind| nearest(kind.trim(), [EXTERNAL, NLB_IP]).is_some());
            service.spec.type_ != ServiceType::LoadBalancer && !is_annotated
        }
    }
}

/// Of a member: why it is held, if it is no longer clearly ours.
pub(super) fn report_unclear_claim(input: &ServiceInput) {
    let (code, (field, why)) = match claim(input.service, input.settings) {
        ServiceClaim::Ours => return,
        ServiceClaim::Doubtful(field, why) => (Code::InvalidValue, (field, why)),
        ServiceClaim::Other(_) => (Code::UnclearClass, lost_claim(input.service, input.settings)),
    };
    let fix = format!(
        "{}; to give it up, delete the Service, or change its type and remove {}",
        why.fix,
        nlb::TYPE.short_name()
    );
    input.report(field, Fault::new(code, format!("{}, so the NLB is left as it is", why.message), fix));
}

fn lost_claim(service: &Service, settings: &Settings) -> (Field, Fault) {
    let kind = service.meta.annotations.get(nlb::TYPE.name());
    match (&service.spec.load_balancer_class, claim(service, settings)) {
        (Some(class), _) => {
            let message =
                format!("its class is {}, and this controller's is {}", quote(class), settings.load_balancer_class);
            let fix = "start the controller with that --load-balancer-class";
            (Field::Path("spec.loadBalancerClass".into()), Fault::invalid(message, fix))
        }
        (None, ServiceClaim::Other(Some(reason))) if matches!(kind, Some(EXTERNAL | NLB_IP)) => reason,
        (None, _) => {
            let fix = format!(
                "set {} to external, and {} as it was",
                nlb::TYPE.short_name(),
                nlb::NLB_TARGET_TYPE.short_name()
            );
            (Field::Object, Fault::invalid("the Service is no longer annotated for this controller", fix))
        }
    }
}

pub(super) fn id_of(service: &Service) -> StackId {
    own_stack(&service.meta.namespace, &service.meta.name)
}

pub fn own_stack(namespace: &str, name: &str) -> StackId {
    StackId::of_object(StackKind::Service, namespace, name)
}

fn claim(service: &Service, settings: &Settings) -> ServiceClaim {
    let claim = match &service.spec.load_balancer_class {
        Some(class) => by_class(class, service, settings),
        None => by_annotations(service),
    };
    if settings.gates.on(Gate::ServiceTypeLoadBalancerOnly) && service.spec.type_ != ServiceType::LoadBalancer {
        let why = Fault::invalid("the feature gate ServiceTypeLoadBalancerOnly is on", "set the type to LoadBalancer");
        return ServiceClaim::Other(
            matches!(claim, ServiceClaim::Ours).then(|| (Field::Path("spec.type".into()), why)),
        );
    }
    claim
}

fn by_class(class: &str, service: &Service, settings: &Settings) -> ServiceClaim {
    let ours = settings.load_balancer_class.as_str();
    let field = || Field::Path("spec.loadBalancerClass".into());
    if class == ours || class == AUTO_MODE_CLASS && settings.gates.on(Gate::AutoModeAPI) {
        return ServiceClaim::Ours;
    }
    // On a real Auto Mode cluster such a Service has an address from EKS's own controller, and needs no advice.
    let is_served_by_eks = !service.status.load_balancer.ingress.is_empty() && finalized_by(service).next().is_none();
    if class == AUTO_MODE_CLASS && !is_served_by_eks {
        let fix = "unless EKS Auto Mode serves it, start the controller with --feature-gates=AutoModeAPI=true";
        return ServiceClaim::Doubtful(field(), Fault::invalid(format!("{class} is the class of EKS Auto Mode"), fix));
    }
    let why = || {
        Fault::invalid(
            format!("its class is {}, not {ours}", quote(class)),
            format!("recreate the Service with the class {ours}"),
        )
    };
    ServiceClaim::Other(nearest(class, [ours]).map(|_| (field(), why())))
}

fn by_annotations(service: &Service) -> ServiceClaim {
    let text = |key: &str| service.meta.annotations.get(key);
    let kind = text(nlb::TYPE.name());
    let target_type = text(nlb::NLB_TARGET_TYPE.name());
    let set_target_type = format!("set {} to ip or instance", nlb::NLB_TARGET_TYPE.short_name());
    let meant = kind.and_then(|kind| nearest(kind.trim(), [EXTERNAL, NLB_IP]));
    match (kind, target_type, meant) {
        (Some(NLB_IP), ..) | (Some(EXTERNAL), Some("ip" | "instance"), _) => ServiceClaim::Ours,
        (Some(EXTERNAL), Some(other), _) => {
            let why = Fault::invalid(format!("{} is not exactly ip or instance", quote(other)), set_target_type);
            ServiceClaim::Doubtful(nlb::NLB_TARGET_TYPE.field(), why)
        }
        (Some(EXTERNAL), None, _) => ServiceClaim::Other(Some((
            nlb::TYPE.field(),
            Fault::invalid("the type external needs a target type", set_target_type),
        ))),
        (Some(other), _, Some(meant)) => {
            let why = Fault::invalid(format!("{} is not exactly {meant}", quote(other)), format!("write {meant:?}"));
            ServiceClaim::Doubtful(nlb::TYPE.field(), why)
        }
        // The legacy cloud provider reads neither of these two, so they were written for us.
        _ if service.spec.type_ == ServiceType::LoadBalancer && target_type.or(text(nlb::SCHEME.name())).is_some() => {
            let message = "it has no loadBalancerClass and its type annotation is not external, which leaves it to the legacy cloud provider";
            let fix = format!("recreate it with {} set to external, and {set_target_type}", nlb::TYPE.short_name());
            ServiceClaim::Other(Some((kind.map_or(Field::Object, |_| nlb::TYPE.field()), Fault::invalid(message, fix))))
        }
        _ => ServiceClaim::Other(None),
    }
}
