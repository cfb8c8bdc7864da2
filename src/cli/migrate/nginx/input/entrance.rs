//! The load balancer in front of nginx, whose scheme, restrictions and certificates the ALB takes over.

use std::collections::BTreeMap;

use lbc_aws::Scheme;
use lbc_core::annotations::alb;
use serde_json::Value;

use super::{Class, identity};
use crate::cli::connect::{each, text};

#[derive(Default, PartialEq)]
pub struct Entrance {
    /// Annotations for every Ingress.
    pub restrictions: BTreeMap<&'static str, String>,
    /// The certificates with which it ends TLS, as a list.
    pub certificate_arns: Option<String>,
    pub ssl_policy: Option<String>,
    /// It speaks HTTP, and so is itself the proxy that tells nginx the client's address.
    pub sets_forwarded_for: bool,
    /// Port 443 leads to nginx's HTTP port.
    pub hides_tls: bool,
}

fn annotation<'a>(service: &'a Value, name: &str) -> Option<&'a str> {
    let value = text(&service["metadata"]["annotations"][format!("service.beta.kubernetes.io/{name}")]).trim();
    Some(value).filter(|value| !value.is_empty())
}

fn balancers<'a>(class: &Class<'a>) -> Vec<&'a Value> {
    class.installation.services.iter().copied().filter(|service| service["spec"]["type"] == "LoadBalancer").collect()
}

/// `None` if it depends on which controller will get a Service that is only in a file.
fn scheme_of(service: &Value) -> Option<Scheme> {
    let is_this_controllers = !service["spec"]["loadBalancerClass"].is_null()
        || matches!(annotation(service, "aws-load-balancer-type"), Some("external" | "nlb-ip"));
    let stated = annotation(service, "aws-load-balancer-scheme");
    let internal = annotation(service, "aws-load-balancer-internal");
    match (stated, internal) {
        // Kubernetes' own controller reads only the older annotation.
        (_, Some(value)) if value != "false" && !is_this_controllers => Some(Scheme::Internal),
        (Some("internet-facing"), _) | (None, Some("false")) => Some(Scheme::InternetFacing),
        (Some(_), _) | (_, Some(_)) => Some(Scheme::Internal),
        (None, None) if is_this_controllers => Some(Scheme::Internal),
        (None, None) => service["metadata"]["uid"].is_string().then_some(Scheme::InternetFacing),
    }
}

impl Entrance {
    /// The one that all of nginx's load balancers have.
    pub fn scheme(class: &Class) -> Option<Scheme> {
        let mut schemes = balancers(class).into_iter().map(scheme_of);
        let first = schemes.next()??;
        schemes.all(|other| other == Some(first)).then_some(first)
    }

    /// Of the load balancers with this scheme, or else of all.
    pub fn of(class: &Class, scheme: Scheme) -> Result<Self, String> {
        let mut services = balancers(class);
        if services.iter().any(|service| scheme_of(service) == Some(scheme)) {
            services.retain(|service| scheme_of(service).is_none_or(|known| known == scheme));
        }
        let Some((first, rest)) = services.split_first() else { return Ok(Self::default()) };
        let entrance = Self::of_service(first);
        match rest.iter().find(|other| Self::of_service(other) != entrance) {
            None => Ok(entrance),
            Some(other) => Err(format!(
                "nginx's Services {} and {} differ in their sources or certificates; give this command the files with one of them",
                identity(first).2,
                identity(other).2
            )),
        }
    }

    pub fn of_service(service: &Value) -> Self {
        let stated = |name: &str| annotation(service, &format!("aws-load-balancer-{name}")).map(String::from);
        let ranges = Vec::from_iter(each(&service["spec"]["loadBalancerSourceRanges"]).map(|range| text(range).trim()));
        let ranges = Some(ranges.join(",")).filter(|ranges| !ranges.is_empty());
        let groups = stated("security-groups");
        // Security groups of one's own hold all the sources that count.
        let ranges = ranges
            .or(annotation(service, "load-balancer-source-ranges").map(String::from))
            .filter(|_| groups.is_none());
        let restrictions = [
            (alb::INBOUND_CIDRS.name(), ranges),
            (alb::MANAGE_BACKEND_SECURITY_GROUP_RULES.name(), groups.as_ref().map(|_| "true".into())),
            (alb::SECURITY_GROUPS.name(), groups),
            (alb::SECURITY_GROUP_PREFIX_LISTS.name(), stated("security-group-prefix-lists")),
            (alb::IP_ADDRESS_TYPE.name(), stated("ip-address-type")),
        ];
        let secure = each(&service["spec"]["ports"]).find(|port| port["port"] == 443).map(|port| &port["targetPort"]);
        Self {
            restrictions: restrictions.into_iter().filter_map(|(key, value)| Some((key, value?))).collect(),
            certificate_arns: stated("ssl-cert"),
            ssl_policy: stated("ssl-negotiation-policy"),
            sets_forwarded_for: stated("backend-protocol").is_some_and(|protocol| protocol.starts_with("http"))
                && stated("type").is_none()
                && service["spec"]["loadBalancerClass"].is_null(),
            hides_tls: secure.is_some_and(|target| *target == "http" || *target == 80 || *target == 8080),
        }
    }
}
