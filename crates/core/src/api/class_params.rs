//! IngressClassParams.

use std::collections::BTreeMap;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::LabelSelector;
use lbc_aws_types::{IpAddressType, Scheme, TargetType};

use super::declare::{kind, record};
use super::schema;

kind! {
    /// Settings for every Ingress of an IngressClass. They win over the Ingresses' annotations.
    pub struct IngressClassParams in "elbv2.k8s.aws" / "v1beta1" / "ingressclassparams", ClusterResourceScope {
        spec: IngressClassParamsSpec,
    }
}

record! {
    /// The settings. Each is optional.
    #[derive(Default)]
    #[schemars(extend("x-kubernetes-validations" = [{
        "rule": "!(has(self.prefixListsIDs) && has(self.PrefixListsIDs))",
        "message": "write prefixListsIDs only: PrefixListsIDs is its old spelling",
    }]))]
    pub struct IngressClassParamsSpec {
        /// Name of the load balancer, instead of a generated one.
        load_balancer_name?: String,
        /// Certificates of the HTTPS listeners; the first is the default.
        certificate_arn?: Vec<String>,
        /// Only Ingresses in namespaces with these labels may use the class.
        #[schemars(schema_with = "schema::label_selector")]
        namespace_selector?: Option<LabelSelector>,
        /// Puts every Ingress of the class on one load balancer.
        group?: Option<IngressGroup>,
        /// Whether the load balancer has public addresses.
        #[schemars(schema_with = "schema::words::<Scheme>")]
        scheme?: Option<Scheme>,
        /// Address ranges that may reach the load balancer.
        #[serde(rename = "inboundCIDRs")]
        inbound_cidrs?: Vec<String>,
        /// Security policy of the HTTPS listeners.
        ssl_policy?: String,
        /// The HTTPS port to which HTTP listeners redirect.
        ssl_redirect_port?: String,
        /// The load balancer's subnets, instead of discovered ones.
        subnets?: Option<SubnetSelector>,
        /// The address families on which clients connect.
        #[schemars(schema_with = "schema::words::<IpAddressType>")]
        ip_address_type?: Option<IpAddressType>,
        /// Tags for the AWS resources.
        tags?: Vec<KeyValue>,
        /// Whether traffic goes to node ports (instance) or straight to pods (ip).
        #[schemars(schema_with = "schema::target_type")]
        target_type?: Option<TargetType>,
        /// Attributes of the load balancer.
        load_balancer_attributes?: Vec<KeyValue>,
        /// Attributes for listeners that the Ingresses define.
        listeners?: Vec<ClassListener>,
        /// Capacity to reserve.
        minimum_load_balancer_capacity?: Option<MinimumLoadBalancerCapacity>,
        /// Where the load balancer's public addresses come from.
        ipam_configuration?: Option<IpamConfiguration>,
        /// The old spelling of prefixListsIDs.
        #[serde(rename = "PrefixListsIDs")]
        prefix_lists_ids_legacy?: Vec<String>,
        /// Managed prefix lists that may reach the load balancer.
        #[serde(rename = "prefixListsIDs")]
        prefix_lists_ids?: Vec<String>,
        /// ARN of the WAFv2 web ACL to attach.
        wafv2_acl_arn?: String,
        /// Name of the WAFv2 web ACL to attach.
        wafv2_acl_name?: String,
    }

    pub struct IngressGroup {
        /// Name of the group.
        name: String,
    }

    #[derive(Default)]
    pub struct SubnetSelector {
        /// Subnets by ID. Give this or tags.
        #[schemars(length(min = 1), inner(pattern("subnet-[0-9a-f]+")))]
        ids?: Option<Vec<String>>,
        /// Subnets that have each of these tags, with one of its listed values.
        tags?: Option<BTreeMap<String, Vec<String>>>,
    }

    pub struct KeyValue {
        key: String,
        value: String,
    }

    #[derive(Default)]
    pub struct ClassListener {
        /// HTTP or HTTPS.
        protocol?: String,
        /// The listener's port.
        port?: i32,
        /// Attributes to set on that listener.
        listener_attributes?: Vec<KeyValue>,
    }

    pub struct MinimumLoadBalancerCapacity {
        /// Load balancer capacity units; 0 ends the reservation.
        capacity_units: i32,
    }

    #[derive(Default)]
    pub struct IpamConfiguration {
        /// ID of an IPAM pool of public IPv4 addresses.
        #[serde(rename = "ipv4IPAMPoolId")]
        ipv4_ipam_pool_id?: Option<String>,
    }
}

impl KeyValue {
    pub fn to_map(pairs: &[Self]) -> BTreeMap<String, String> {
        pairs.iter().map(|pair| (pair.key.clone(), pair.value.clone())).collect()
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn an_absent_or_null_spec_or_field_is_empty() {
        for object in [json!({}), json!({"spec": null}), json!({"spec": {"tags": null, "sslPolicy": null}})] {
            assert_eq!(serde_json::from_value::<IngressClassParams>(object).unwrap(), IngressClassParams::default());
        }
    }
}
