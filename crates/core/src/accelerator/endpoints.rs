//! From the objects that endpoints name to their load balancers.

use std::collections::BTreeMap;

use lbc_aws_types::{BalancerKind, LoadBalancer};

use crate::api::accelerator::{Endpoint, EndpointType};
use crate::assemble::Fault;
use crate::cluster::{Cluster, GlobalAccelerator, Meta, Object};
use crate::diagnostic::{Code, Kind, ObjectRef};
use crate::frontend;

/// The object that an endpoint names; `None` if it gives an ARN.
pub(super) fn referent(endpoint: &Endpoint, owner: &Meta) -> Option<ObjectRef> {
    let kind = match endpoint.kind {
        EndpointType::EndpointId => return None,
        EndpointType::Service => Kind::Service,
        EndpointType::Ingress => Kind::Ingress,
        EndpointType::Gateway => Kind::Gateway,
    };
    let namespace = endpoint.namespace.clone().unwrap_or_else(|| owner.namespace.to_string());
    Some(ObjectRef { kind, namespace, name: endpoint.name.clone().unwrap_or_default(), uid: String::new() })
}

fn referents(object: &GlobalAccelerator) -> impl Iterator<Item = ObjectRef> {
    let groups = object.spec.listeners.iter().flat_map(|listener| &listener.endpoint_groups);
    groups.flat_map(|group| &group.endpoints).filter_map(|endpoint| referent(endpoint, &object.meta))
}

/// Whether a change to the other object can change the accelerator's endpoints.
pub fn refers_to(object: &GlobalAccelerator, kind: Kind, other: &Meta) -> bool {
    let mut nearby = referents(object).filter(|referent| other.namespace == referent.namespace.as_str());
    nearby
        .any(|referent| kind == Kind::ReferenceGrant || (referent.kind == kind && other.name == referent.name.as_str()))
}

enum ReferentState {
    Hostnames(Vec<String>),
    Missing,
    NotGranted,
    /// The controller does not see the objects of this kind that would tell.
    Unread(Kind),
}

pub(super) enum UnavailableEndpoint {
    /// It may have a load balancer soon.
    Waiting(Fault),
    NotGranted(Fault),
}

/// What is known of one accelerator's endpoints: first from the cluster, then from AWS.
pub struct EndpointResolver {
    locations: BTreeMap<ObjectRef, ReferentState>,
    /// Those of the cluster's region. Needed if [`Self::name_objects`].
    pub balancers: Vec<LoadBalancer>,
    /// Of the endpoint that ports and protocols are discovered from.
    pub listeners: Vec<lbc_aws_types::Listener>,
}

impl EndpointResolver {
    pub fn locate(object: &GlobalAccelerator, cluster: &Cluster) -> Self {
        let located = |referent: ObjectRef| {
            let ObjectRef { kind, namespace, name, .. } = &referent;
            let location = match cluster.meta(*kind, namespace, name) {
                _ if !cluster.permits(&object.object_ref(), *kind, namespace, name) => ReferentState::NotGranted,
                Some(_) => ReferentState::Hostnames(frontend::published(&referent, cluster)),
                None => ReferentState::Missing,
            };
            (referent, location)
        };
        Self { locations: referents(object).map(located).collect(), balancers: Vec::new(), listeners: Vec::new() }
    }

    /// An object or a grant is not absent just because its kind is not read in its namespace.
    pub fn distrust(&mut self, is_unread: impl Fn(Kind, &str) -> bool) {
        for (referent, location) in &mut self.locations {
            let kind = match location {
                ReferentState::Missing => referent.kind,
                ReferentState::NotGranted => Kind::ReferenceGrant,
                ReferentState::Hostnames(_) | ReferentState::Unread(_) => continue,
            };
            if is_unread(kind, &referent.namespace) {
                *location = ReferentState::Unread(kind);
            }
        }
    }

    pub fn name_objects(&self) -> bool {
        !self.locations.is_empty()
    }

    pub fn arn_of(&self, endpoint: &Endpoint, owner: &Meta) -> Option<String> {
        self.resolve(endpoint, owner).ok()
    }

    pub(super) fn resolve(&self, endpoint: &Endpoint, owner: &Meta) -> Result<String, UnavailableEndpoint> {
        let Some(referent) = referent(endpoint, owner) else {
            return Ok(endpoint.endpoint_id.clone().unwrap_or_default());
        };
        let fault =
            |cause: &str, fix: String| Fault::new(Code::EndpointUnavailable, format!("{referent} {cause}"), fix);
        match self.locations.get(&referent) {
            Some(ReferentState::Hostnames(hostnames)) => match self.balancer_at(hostnames) {
                Some(balancer) if balancer.state.serves() => Ok(balancer.arn.clone()),
                Some(balancer) => {
                    let cause = format!("has a load balancer in the state {}, and AWS needs it active", balancer.state);
                    Err(UnavailableEndpoint::Waiting(fault(&cause, "wait a few minutes".into())))
                }
                None => {
                    let fix = "wait for its address, or look at that object's events".into();
                    Err(UnavailableEndpoint::Waiting(fault("has no load balancer in this account and region yet", fix)))
                }
            },
            Some(ReferentState::Unread(kind)) => {
                let cause = format!("cannot be looked up: the controller does not read the {kind}s of its namespace");
                let fix = "switch on the gate ALBGatewayAPI or NLBGatewayAPI, and check RBAC and --watch-namespace";
                Err(UnavailableEndpoint::Waiting(fault(&cause, fix.into())))
            }
            Some(ReferentState::NotGranted) => {
                let from = &owner.namespace;
                let to = &referent.namespace;
                let fix =
                    format!("add a ReferenceGrant in {to} from the kind GlobalAccelerator (aga.k8s.aws) in {from}");
                Err(UnavailableEndpoint::NotGranted(fault(
                    "is in another namespace, which does not grant the reference",
                    fix,
                )))
            }
            Some(ReferentState::Missing) | None => {
                Err(UnavailableEndpoint::Waiting(fault("does not exist", "create it, or correct the name".into())))
            }
        }
    }

    /// An Ingress with a frontend NLB has two addresses, and stands for its ALB.
    fn balancer_at(&self, hostnames: &[String]) -> Option<&LoadBalancer> {
        let named =
            |balancer: &&LoadBalancer| hostnames.iter().any(|name| name.eq_ignore_ascii_case(&balancer.dns_name));
        self.balancers.iter().filter(named).min_by_key(|found| found.spec.kind != BalancerKind::Application)
    }

    /// Whether this is the ARN of a load balancer of `region` that no longer exists.
    pub(super) fn is_gone(&self, id: &str, region: &str) -> bool {
        id.contains(&format!(":elasticloadbalancing:{region}:")) && !self.balancers.iter().any(|found| found.arn == id)
    }
}
