//! A snapshot of the Kubernetes objects that matter to load balancers. Pure: watches, lists or files fill it.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::api;
use crate::diagnostic::{Kind, ObjectRef};

mod decode;
mod gateway;
mod ingress;
mod links;
mod meta;
mod node;
mod placement;
mod pod;
mod readiness;
mod service;
mod table;
#[cfg(test)]
mod tests;
mod unreadable;

pub use decode::{DecodeError, decode};
pub use gateway::*;
pub use ingress::*;
pub use links::Link;
pub use meta::*;
pub use node::*;
pub use placement::Placement;
pub use pod::*;
pub use readiness::*;
pub use service::*;
pub use table::Table;
pub use unreadable::Unreadable;

pub type IngressClassParams = Custom<api::IngressClassParamsSpec>;
pub type TargetGroupBinding = Custom<api::TargetGroupBindingSpec, api::TargetGroupBindingStatus>;
pub type GlobalAccelerator = Custom<api::accelerator::GlobalAcceleratorSpec, api::accelerator::GlobalAcceleratorStatus>;
pub type AutoModeIngressClassParams = Custom<api::auto_mode::IngressClassParamsSpec>;
pub type AutoModeTargetGroupBinding = Custom<api::TargetGroupBindingSpec, api::TargetGroupBindingStatus, AutoMode>;

/// Tells an Auto Mode kind from the kind of the same shape in `elbv2.k8s.aws`.
#[derive(Clone, Debug, PartialEq)]
pub enum AutoMode {}

macro_rules! table_of {
    (Pod) => { PodTable };
    ($kind:ident) => { Table<$kind> };
}

/// Declares each kind once, as `table: Type`. The type is named as its [`Kind`] and has a field `meta`.
/// A function after `=>` gives the object's links.
macro_rules! kinds {
    ($($table:ident: $kind:ident $(=> $links:path)?,)*) => {
        #[derive(Clone, Debug, Default)]
        pub struct Cluster {
            $(pub $table: table_of!($kind),)*
            /// Objects whose latest version does not decode. They exist, though their table lacks them or is behind.
            pub unreadable: BTreeMap<ObjectRef, Unreadable>,
            /// Kinds whose watch is failing, each with the last failure. Their tables may be behind.
            pub stale: BTreeMap<Kind, String>,
            /// Of the Ingress groups that may have several load balancers, by name.
            pub placements: BTreeMap<String, Arc<Placement>>,
        }

        /// An object of any kind.
        #[derive(Clone, Debug)]
        pub enum AnyObject {
            $($kind(Arc<$kind>),)*
        }

        /// An object before and after an update: no `old` for a new one, no `new` for one that is gone.
        #[derive(Clone, Debug)]
        pub enum Change {
            $($kind { old: Option<Arc<$kind>>, new: Option<Arc<$kind>> },)*
        }

        $(impl Object for $kind {
            const KIND: Kind = Kind::$kind;

            fn meta(&self) -> &Meta {
                &self.meta
            }

            $(fn links(&self) -> Vec<Link> {
                $links(self)
            })?
        })*

        impl AnyObject {
            pub fn decode(kind: Kind, json: &str) -> Result<Self, DecodeError> {
                match kind {
                    $(Kind::$kind => Ok(Self::$kind(Arc::new(decode(json)?))),)*
                    _ => Err(DecodeError { path: "kind".into(), cause: format!("{kind} is not kept") }),
                }
            }

            pub fn meta(&self) -> &Meta {
                match self {
                    $(Self::$kind(object) => &object.meta,)*
                }
            }
        }

        impl Change {
            pub fn kind(&self) -> Kind {
                match self {
                    $(Self::$kind { .. } => Kind::$kind,)*
                }
            }

            /// The metadata before and after.
            pub fn metas(&self) -> (Option<&Meta>, Option<&Meta>) {
                match self {
                    $(Self::$kind { old, new } => (old.as_deref().map(Object::meta), new.as_deref().map(Object::meta)),)*
                }
            }
        }

        impl Cluster {
            pub const KINDS: &[Kind] = &[$(Kind::$kind,)*];

            /// Stores an object. There is no change if only its resource version differs.
            pub fn put(&mut self, object: AnyObject) -> Option<Change> {
                match object {
                    $(AnyObject::$kind(new) => {
                        let old = self.$table.insert(new.clone());
                        let same = old.as_deref().is_some_and(|old| {
                            let mut old = old.clone();
                            old.meta.resource_version = new.meta.resource_version;
                            old == *new
                        });
                        (!same).then(|| Change::$kind { old, new: Some(new) })
                    })*
                }
            }

            pub fn remove(&mut self, kind: Kind, namespace: &str, name: &str) -> Option<Change> {
                match kind {
                    $(Kind::$kind => Some(Change::$kind { old: Some(self.$table.remove(namespace, name)?), new: None }),)*
                    _ => None,
                }
            }

            pub fn object_refs(&self, kind: Kind) -> Box<dyn Iterator<Item = ObjectRef> + '_> {
                match kind {
                    $(Kind::$kind => Box::new(self.$table.object_refs()),)*
                    _ => Box::new(std::iter::empty()),
                }
            }

            /// This and the next miss the pods that are packed. Those have no finalizers, and are not being deleted.
            pub fn meta(&self, kind: Kind, namespace: &str, name: &str) -> Option<&Meta> {
                match kind {
                    $(Kind::$kind => self.$table.meta(namespace, name),)*
                    _ => None,
                }
            }

            pub fn metas(&self, kind: Kind) -> Box<dyn Iterator<Item = &Meta> + '_> {
                match kind {
                    $(Kind::$kind => Box::new(self.$table.metas()),)*
                    _ => Box::new(std::iter::empty()),
                }
            }
        }
    };
}

impl Change {
    /// Whether nothing but the `Ready` condition has changed, which is the result of a pass and no cause for one.
    pub fn is_only_of_readiness(&self) -> bool {
        let (Some(old), Some(new)) = self.metas() else { return false };
        let has_same_meta = Meta { resource_version: new.resource_version, ..old.clone() } == *new;
        has_same_meta
            && match self {
                Self::Ingress { old: Some(old), new: Some(new) } => {
                    (&old.spec, &old.status) == (&new.spec, &new.status)
                }
                Self::Service { old: Some(old), new: Some(new) } => {
                    (&old.spec, &old.status) == (&new.spec, &new.status)
                }
                _ => false,
            }
    }
}

kinds! {
    ingresses: Ingress => links::of_ingress,
    ingress_classes: IngressClass,
    class_params: IngressClassParams,
    auto_mode_class_params: AutoModeIngressClassParams,
    gateway_classes: GatewayClass,
    gateways: Gateway,
    listener_sets: ListenerSet,
    http_routes: HttpRoute,
    grpc_routes: GrpcRoute,
    tcp_routes: TcpRoute,
    udp_routes: UdpRoute,
    tls_routes: TlsRoute,
    reference_grants: ReferenceGrant,
    balancer_configurations: LoadBalancerConfiguration,
    target_group_configurations: TargetGroupConfiguration,
    rule_configurations: ListenerRuleConfiguration,
    services: Service => links::of_service,
    endpoint_slices: EndpointSlice => links::of_slice,
    pods: Pod,
    nodes: Node,
    namespaces: Namespace,
    accelerators: GlobalAccelerator,
    bindings: TargetGroupBinding => links::of_binding,
    auto_mode_bindings: AutoModeTargetGroupBinding => links::of_binding,
}
