//! The kinds of the Gateway API, and those that configure them.

use super::{Change, Cluster, Custom, Meta, Object};
use crate::api::gateway as aws;
use crate::api::gateway_api::{
    GatewayClassSpec, GatewayClassStatus, GatewaySpec, GatewayStatus, ListenerSetSpec, ReferenceGrantSpec, RouteSpec,
    RouteStatus,
};
use crate::diagnostic::{Kind, ObjectRef};
use crate::model::{StackId, StackKind};

pub type GatewayClass = Custom<GatewayClassSpec, GatewayClassStatus>;
pub type Gateway = Custom<GatewaySpec, GatewayStatus>;
pub type ListenerSet = Custom<ListenerSetSpec, GatewayStatus>;
pub type ReferenceGrant = Custom<ReferenceGrantSpec>;
pub type LoadBalancerConfiguration = Custom<aws::LoadBalancerConfigurationSpec>;
pub type TargetGroupConfiguration = Custom<aws::TargetGroupConfigurationSpec>;
pub type ListenerRuleConfiguration = Custom<aws::ListenerRuleConfigurationSpec, aws::ListenerRuleConfigurationStatus>;

/// A route of any kind.
#[derive(Clone, Copy, Debug)]
pub struct Route<'a> {
    pub kind: Kind,
    pub meta: &'a Meta,
    pub spec: &'a RouteSpec,
    pub status: Option<&'a RouteStatus>,
}

impl Route<'_> {
    pub fn object_ref(&self) -> ObjectRef {
        self.meta.object_ref(self.kind)
    }

    /// The namespace and name of each Gateway among its parents.
    pub fn gateways(&self) -> impl Iterator<Item = (&str, &str)> {
        let parents = self.spec.parent_refs.iter().map(|parent| &parent.target);
        let gateways = parents.filter(|parent| parent.kind.as_deref().is_none_or(|kind| kind == "Gateway"));
        gateways.map(|gateway| gateway.locate(&self.meta.namespace))
    }
}

fn view<Api>(route: &Custom<RouteSpec, RouteStatus, Api>) -> Route<'_>
where
    Custom<RouteSpec, RouteStatus, Api>: Object,
{
    let kind = <Custom<RouteSpec, RouteStatus, Api>>::KIND;
    Route { kind, meta: &route.meta, spec: &route.spec, status: route.status.as_ref() }
}

/// Declares the kinds of route, which differ in nothing but a marker type.
macro_rules! routes {
    ($($table:ident: $kind:ident by $marker:ident,)*) => {
        $(
            #[derive(Clone, Debug, PartialEq)]
            pub enum $marker {}
            pub type $kind = Custom<RouteSpec, RouteStatus, $marker>;
        )*

        impl Cluster {
            pub fn routes(&self) -> impl Iterator<Item = Route<'_>> {
                std::iter::empty()$(.chain(self.$table.iter().map(|route| view(&**route))))*
            }

            pub fn route(&self, object: &ObjectRef) -> Option<Route<'_>> {
                match object.kind {
                    $(Kind::$kind => self.$table.get(&object.namespace, &object.name).map(|route| view(&**route)),)*
                    _ => None,
                }
            }
        }

        impl Change {
            /// A route before and after; nothing for another kind.
            pub fn routes(&self) -> Vec<Route<'_>> {
                match self {
                    $(Self::$kind { old, new } => old.iter().chain(new).map(|route| view(&**route)).collect(),)*
                    _ => Vec::new(),
                }
            }
        }
    };
}

routes! {
    http_routes: HttpRoute by Http,
    grpc_routes: GrpcRoute by Grpc,
    tcp_routes: TcpRoute by Tcp,
    udp_routes: UdpRoute by Udp,
    tls_routes: TlsRoute by Tls,
}

impl Cluster {
    /// The Gateway whose own stack this is.
    pub fn gateway_of(&self, id: &StackId) -> Option<&Gateway> {
        let (namespace, name) =
            id.owner().filter(|_| matches!(id.kind, StackKind::AlbGateway | StackKind::NlbGateway))?;
        self.gateways.get(namespace, name).map(AsRef::as_ref)
    }

    /// The `sourceRanges` of the stronger of the Gateway's configurations that has any.
    pub fn source_ranges_of(&self, gateway: &Gateway) -> Option<&[String]> {
        let class = self.gateway_classes.named(&gateway.spec.gateway_class_name)?;
        let of_class = class.spec.parameters_ref.as_ref();
        let of_class = of_class.and_then(|one| self.balancer_configurations.get(one.namespace.as_deref()?, &one.name));
        let own = gateway.spec.infrastructure.parameters_ref.as_ref();
        let own = own.and_then(|one| self.balancer_configurations.get(&gateway.meta.namespace, &one.name));
        let prefers_own = of_class.is_some_and(|one| one.spec.merging_mode == Some(aws::MergingMode::PreferGateway));
        let by_strength = if prefers_own { [own, of_class] } else { [of_class, own] };
        by_strength.into_iter().flatten().find_map(|one| one.spec.source_ranges.as_deref())
    }

    /// Whether `from` may refer to an object: one in its own namespace, or one that a ReferenceGrant opens to it.
    pub fn permits(&self, from: &ObjectRef, kind: Kind, namespace: &str, name: &str) -> bool {
        let is = |kind: Kind, group: &str, named: &str| (kind.group(), kind.api().1) == (group, named);
        from.namespace == namespace
            || self.reference_grants.in_namespace(namespace).any(|grant| {
                let ReferenceGrantSpec { from: sources, to: targets } = &grant.spec;
                sources.iter().any(|one| is(from.kind, &one.group, &one.kind) && one.namespace == from.namespace)
                    && targets
                        .iter()
                        .any(|one| is(kind, &one.group, &one.kind) && (one.name.is_empty() || one.name == name))
            })
    }
}
