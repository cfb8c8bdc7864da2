//! The object to explain, and who owns it.

use lbc_core::annotations::alb;
use lbc_core::binding::{Binding, BindingKey};
use lbc_core::cluster::Cluster;
use lbc_core::diagnostic::{Kind, ObjectRef};
use lbc_core::frontend;
use lbc_core::frontend::{ingress, service};
use lbc_core::settings::Settings;

use crate::cli::inspect::Finding;

/// `KIND/NAME`, with kubectl's names for the kinds.
#[derive(Clone, Debug)]
pub struct Subject {
    kinds: &'static [Kind],
    name: String,
}

impl std::str::FromStr for Subject {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (kind, name) = text.split_once('/').ok_or("write the object as KIND/NAME, such as ingress/web")?;
        let kind = kind.to_lowercase();
        let kinds: &[Kind] = match kind.split('.').next().unwrap_or(&kind) {
            "ingress" | "ingresses" | "ing" => &[Kind::Ingress],
            "service" | "services" | "svc" => &[Kind::Service],
            "gateway" | "gateways" | "gtw" => &[Kind::Gateway],
            "httproute" | "httproutes" => &[Kind::HttpRoute],
            "grpcroute" | "grpcroutes" => &[Kind::GrpcRoute],
            "tcproute" | "tcproutes" => &[Kind::TcpRoute],
            "udproute" | "udproutes" => &[Kind::UdpRoute],
            "tlsroute" | "tlsroutes" => &[Kind::TlsRoute],
            "targetgroupbinding" | "targetgroupbindings" | "tgb" | "binding" => {
                match BindingKey::KINDS.iter().find(|one| kind.ends_with(one.group())) {
                    Some(one) => std::slice::from_ref(one),
                    None => &BindingKey::KINDS,
                }
            }
            _ => {
                return Err(
                    "the kind must be ingress, service, gateway, a route such as httproute, or targetgroupbinding"
                        .into(),
                );
            }
        };
        Ok(Self { kinds, name: name.into() })
    }
}

impl Subject {
    pub fn kinds(&self) -> &'static [Kind] {
        self.kinds
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn find(&self, cluster: &Cluster, namespace: &str) -> Result<ObjectRef, String> {
        let found =
            self.kinds.iter().find_map(|&kind| Some(cluster.meta(kind, namespace, &self.name)?.object_ref(kind)));
        found.ok_or_else(|| {
            let mut all = self.kinds.iter().flat_map(|&kind| cluster.metas(kind));
            let hint =
                all.find(|meta| meta.name == self.name).map(|meta| format!(". Did you mean -n {}?", meta.namespace));
            format!(
                "there is no {} {:?} in namespace {namespace:?}{}",
                self.kinds[0],
                self.name,
                hint.unwrap_or_default()
            )
        })
    }
}

/// The bindings that an object is, or that lead to it.
pub fn bindings_of(object: &ObjectRef, cluster: &Cluster) -> Vec<Binding> {
    let keys = match object.kind {
        Kind::Service => BindingKey::of_service(cluster, &object.namespace, &object.name),
        Kind::TargetGroupBinding | Kind::AutoModeTargetGroupBinding => {
            vec![BindingKey {
                kind: object.kind,
                namespace: object.namespace.as_str().into(),
                name: object.name.as_str().into(),
            }]
        }
        _ => Vec::new(),
    };
    keys.iter().filter_map(|key| Binding::find(cluster, key)).collect()
}

/// Whether the controller serves the object, and by what right.
pub fn ownership(object: &ObjectRef, cluster: &Cluster, settings: &Settings) -> (String, Vec<Finding>) {
    let namespace = &object.namespace;
    let name = &object.name;
    let served = !frontend::stacks_of(object, cluster, settings).is_empty();
    let (why, faults) = match object.kind {
        Kind::Ingress => cluster.ingresses.get(namespace, name).map(|found| {
            let why = match (found.meta.annotations.get(alb::INGRESS_CLASS.name()), &found.spec.ingress_class_name) {
                (Some(class), _) => format!("its annotation {} is {class:?}", alb::INGRESS_CLASS.name()),
                (None, Some(class)) => format!("its IngressClass is {class}"),
                (None, None) => "it names no class, so the cluster's default applies".into(),
            };
            (why, Vec::from_iter(ingress::objection(found, cluster, settings)))
        }),
        Kind::Service => cluster.services.get(namespace, name).map(|found| {
            let why = match &found.spec.load_balancer_class {
                Some(class) => format!("its loadBalancerClass is {class}"),
                None if served => "its aws-load-balancer-type annotation asks for it".into(),
                None => "it has no loadBalancerClass, and no aws-load-balancer-type annotation that asks for it".into(),
            };
            (why, service::unclaimed(found, settings))
        }),
        Kind::Gateway => cluster.gateways.get(namespace, name).map(|found| {
            let name = &found.spec.gateway_class_name;
            let why = match cluster.gateway_classes.named(name) {
                Some(class) => format!("its GatewayClass {name} is of the controller {}", class.spec.controller_name),
                None => format!("there is no GatewayClass {name}"),
            };
            (why, Vec::new())
        }),
        kind if kind.is_route() => {
            let gateways: Vec<_> =
                frontend::stacks_of(object, cluster, settings).iter().map(ToString::to_string).collect();
            let text = match served {
                true => format!("Served by this controller: its parentRefs lead to {}.", gateways.join(", ")),
                false => "Not served by this controller: none of its parentRefs leads to one of its Gateways.".into(),
            };
            return (text, Vec::new());
        }
        _ => {
            let stack = bindings_of(object, cluster).first().and_then(Binding::stack);
            return (stack.map_or("Written by hand.".into(), |stack| format!("Generated for {stack}.")), Vec::new());
        }
    }
    .unwrap_or_default();
    let verdict =
        if served { "Served by this controller" } else { "Gets no load balancer of its own from this controller" };
    (format!("{verdict}: {why}."), faults.iter().filter(|_| !served).map(Finding::from).collect())
}
