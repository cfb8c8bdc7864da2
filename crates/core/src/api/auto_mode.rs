//! The kinds of EKS Auto Mode. Each converts into its `elbv2.k8s.aws` counterpart, which is all that the rest sees.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::LabelSelector;
use lbc_aws_types::{IpAddressType, Scheme, TargetType};

use super::declare::{kind, record};
use super::{IngressGroup, IpamConfiguration, KeyValue, MinimumLoadBalancerCapacity, schema};
#[cfg(test)]
use super::{TargetGroupBindingSpec, TargetGroupBindingStatus};

kind! {
    /// Settings for every Ingress of an IngressClass whose controller is eks.amazonaws.com/alb.
    pub struct IngressClassParams in "eks.amazonaws.com" / "v1" / "ingressclassparams", ClusterResourceScope {
        spec: IngressClassParamsSpec,
    }
}

#[cfg(test)]
kind! {
    /// Registers the pods or nodes of a Service in an existing target group, and keeps them up to date.
    pub struct TargetGroupBinding in "eks.amazonaws.com" / "v1" / "targetgroupbindings", NamespaceResourceScope {
        spec: TargetGroupBindingSpec,
        status: TargetGroupBindingStatus,
    }
}

record! {
    /// The settings. Each is optional.
    #[derive(Default)]
    pub struct IngressClassParamsSpec {
        /// Whether the load balancer has public addresses.
        #[schemars(schema_with = "schema::words::<Scheme>")]
        scheme?: Option<Scheme>,
        /// Name of the load balancer, instead of a generated one.
        load_balancer_name?: String,
        /// Only Ingresses in namespaces with these labels may use the class.
        #[schemars(schema_with = "schema::label_selector")]
        namespace_selector?: Option<LabelSelector>,
        /// Puts every Ingress of the class on one load balancer.
        group?: Option<IngressGroup>,
        /// The address families on which clients connect.
        #[schemars(schema_with = "schema::words::<IpAddressType>")]
        ip_address_type?: Option<IpAddressType>,
        /// The load balancer's subnets, instead of discovered ones.
        subnets?: Option<SubnetSelector>,
        /// Certificates of the HTTPS listeners; the first is the default.
        #[serde(rename = "certificateARNs")]
        certificate_arns?: Vec<String>,
        /// Security policy of the HTTPS listeners.
        ssl_policy?: String,
        /// Address ranges that may reach the load balancer.
        #[serde(rename = "inboundCIDRs")]
        inbound_cidrs?: Vec<String>,
        /// Managed prefix lists that may reach the load balancer.
        #[serde(rename = "prefixListsIDs")]
        prefix_lists_ids?: Vec<String>,
        /// Whether traffic goes to node ports (instance) or, by default, straight to pods (ip).
        #[schemars(schema_with = "schema::target_type")]
        target_type?: Option<TargetType>,
        /// Tags for the AWS resources.
        tags?: Vec<KeyValue>,
        /// Attributes of the load balancer.
        load_balancer_attributes?: Vec<KeyValue>,
        /// Attributes for listeners that the Ingresses define.
        listeners?: Vec<ClassListener>,
        /// Capacity to reserve.
        minimum_load_balancer_capacity?: Option<MinimumLoadBalancerCapacity>,
        /// Where the load balancer's public addresses come from.
        ipam_configuration?: Option<IpamConfiguration>,
    }

    pub struct SubnetSelector {
        /// Subnets by ID. Give this or matchTags.
        #[schemars(length(min = 1), inner(pattern("subnet-[0-9a-f]+")))]
        ids?: Option<Vec<String>>,
        /// Subnets that pass each of these filters.
        match_tags?: Option<Vec<TagFilter>>,
    }

    pub struct TagFilter {
        /// A tag that the subnet must have.
        key: String,
        /// The values that it may have.
        values?: Vec<String>,
    }

    pub struct ClassListener {
        /// HTTP or HTTPS.
        protocol?: String,
        /// The listener's port.
        port?: i32,
        /// Attributes to set on that listener.
        attributes?: Vec<KeyValue>,
    }
}

impl From<IngressClassParams> for super::IngressClassParams {
    fn from(IngressClassParams { metadata, spec }: IngressClassParams) -> Self {
        let subnets = spec.subnets.map(|SubnetSelector { ids, match_tags }| super::SubnetSelector {
            ids,
            tags: match_tags.map(|filters| filters.into_iter().map(|filter| (filter.key, filter.values)).collect()),
        });
        let listeners = spec.listeners.into_iter().map(|ClassListener { protocol, port, attributes }| {
            super::ClassListener { protocol, port, listener_attributes: attributes }
        });
        let spec = super::IngressClassParamsSpec {
            scheme: spec.scheme,
            load_balancer_name: spec.load_balancer_name,
            namespace_selector: spec.namespace_selector,
            group: spec.group,
            ip_address_type: spec.ip_address_type,
            subnets,
            certificate_arn: spec.certificate_arns,
            ssl_policy: spec.ssl_policy,
            inbound_cidrs: spec.inbound_cidrs,
            prefix_lists_ids: spec.prefix_lists_ids,
            target_type: spec.target_type,
            tags: spec.tags,
            load_balancer_attributes: spec.load_balancer_attributes,
            listeners: listeners.collect(),
            minimum_load_balancer_capacity: spec.minimum_load_balancer_capacity,
            ipam_configuration: spec.ipam_configuration,
            ..Default::default()
        };
        Self { metadata, spec }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn renamed_fields_reach_their_counterparts() {
        let attributes = json!([{"key": "routing.http.response.server.enabled", "value": "false"}]);
        let params: IngressClassParams = serde_json::from_value(json!({"spec": {
            "certificateARNs": ["arn:a"],
            "subnets": {"matchTags": [{"key": "tier", "values": ["edge", "dmz"]}]},
            "listeners": [{"port": 443, "protocol": "HTTPS", "attributes": attributes}],
        }}))
        .unwrap();
        assert_eq!(
            json!(crate::api::IngressClassParams::from(params).spec),
            json!({
                "certificateArn": ["arn:a"],
                "subnets": {"tags": {"tier": ["edge", "dmz"]}},
                "listeners": [{"port": 443, "protocol": "HTTPS", "listenerAttributes": attributes}],
            })
        );
    }
}
