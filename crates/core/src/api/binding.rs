//! TargetGroupBinding. `v1alpha1` is a subset of these fields, so this type reads both versions.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::{Condition, LabelSelector};
use k8s_openapi::apimachinery::pkg::util::intstr::IntOrString;
use lbc_aws_types::{IpFamily, Protocol, TargetType};
use serde::Serializer;
use serde::ser::SerializeMap;

#[cfg(test)]
use super::declare::kind;
use super::declare::{keywords, record};
use super::schema;

#[cfg(test)]
kind! {
    /// Registers the pods or nodes of a Service in an existing target group, and keeps them up to date.
    pub struct TargetGroupBinding in "elbv2.k8s.aws" / "v1beta1" / "targetgroupbindings", NamespaceResourceScope {
        spec: TargetGroupBindingSpec,
        status: TargetGroupBindingStatus,
    }
}

// The checkpoint annotation hashes this JSON, so the order of fields matters.
record! {
    /// The target group, and the Service that provides its targets.
    #[derive(Default)]
    pub struct TargetGroupBindingSpec {
        /// ARN of the target group. Give this or targetGroupName.
        #[serde(rename = "targetGroupARN")]
        target_group_arn?: String,
        /// Name of the target group, used to look up an ARN that is not given.
        target_group_name?: String,
        /// Set when other clusters register targets in this group too: only this cluster's own are then removed.
        multi_cluster_target_group?: bool,
        /// Whether nodes (instance) or pods (ip) are registered. Read from the target group if absent.
        #[schemars(schema_with = "schema::target_type")]
        target_type?: Option<TargetType>,
        /// The target group's protocol. Read from the target group if absent.
        #[schemars(schema_with = "schema::target_protocol")]
        target_group_protocol?: Option<Protocol>,
        /// The Service port whose endpoints become targets.
        service_ref: ServiceReference,
        /// Traffic to allow in the security groups of the targets. Without it they are left alone.
        networking?: Option<TargetGroupBindingNetworking>,
        /// Limits instance targets to the nodes with these labels.
        #[serde(serialize_with = "labels_first")]
        #[schemars(schema_with = "schema::label_selector")]
        node_selector?: Option<LabelSelector>,
        /// The address family of the targets. Read from the target group if absent.
        #[schemars(schema_with = "schema::words::<IpFamily>")]
        ip_address_type?: Option<IpFamily>,
        /// The target group's VPC. Read from the target group if absent.
        #[serde(rename = "vpcID")]
        vpc_id?: String,
        /// A role to assume for a target group in another account.
        iam_role_arn_to_assume?: String,
        /// The external ID that the role's trust policy asks for.
        assume_role_external_id?: String,
        /// Registers pods outside the target group's VPC in their nodes' zones, instead of in all zones.
        register_targets_with_pod_availability_zone?: Option<bool>,
    }

    #[derive(Default)]
    pub struct ServiceReference {
        /// A Service in the binding's namespace.
        name: String,
        /// Number or name of one of the Service's ports.
        #[schemars(schema_with = "schema::int_or_string")]
        port: IntOrString,
    }

    #[derive(Default)]
    pub struct TargetGroupBindingNetworking {
        /// Inbound rules.
        ingress?: Vec<NetworkingIngressRule>,
    }

    #[derive(Default)]
    pub struct NetworkingIngressRule {
        /// The sources that may connect.
        from: Vec<NetworkingPeer>,
        /// The ports that they may connect to. An empty list means every TCP port.
        ports: Vec<NetworkingPort>,
    }

    /// One source: an address range or a security group.
    #[derive(Default)]
    pub struct NetworkingPeer {
        ip_block?: Option<IpBlock>,
        security_group?: Option<SecurityGroupPeer>,
    }

    pub struct IpBlock {
        /// An IPv4 or IPv6 range, such as 10.0.0.0/16.
        cidr: String,
    }

    pub struct SecurityGroupPeer {
        /// ID of the security group.
        #[serde(rename = "groupID")]
        group_id: String,
    }

    #[derive(Default)]
    pub struct NetworkingPort {
        /// The protocol. The default is TCP.
        protocol?: Option<NetworkingProtocol>,
        /// A number, or for ip targets the name of a container port. Every port if absent.
        #[schemars(schema_with = "schema::int_or_string")]
        port?: Option<IntOrString>,
    }

    /// What the controller last saw and did.
    #[derive(Default)]
    pub struct TargetGroupBindingStatus {
        /// The generation that was last reconciled.
        observed_generation?: Option<i64>,
        /// The state of the binding.
        #[schemars(schema_with = "schema::conditions")]
        conditions?: Vec<Condition>,
    }
}

keywords! {
    pub enum NetworkingProtocol {
        Tcp = "TCP",
        Udp = "UDP",
    }
}

impl TargetGroupBindingSpec {
    pub fn has_instance_targets(&self) -> bool {
        self.target_type == Some(TargetType::Instance)
    }

    /// The target group's name, which is also part of its ARN.
    pub fn group_name(&self) -> &str {
        match self.target_group_arn.as_str() {
            "" => &self.target_group_name,
            arn => arn.split('/').nth(1).unwrap_or(arn),
        }
    }
}

/// Go's order of a selector's fields; k8s-openapi's is alphabetical.
fn labels_first<S: Serializer>(selector: &Option<LabelSelector>, serializer: S) -> Result<S::Ok, S::Error> {
    let mut map = serializer.serialize_map(None)?;
    if let Some(labels) = selector.as_ref().and_then(|s| s.match_labels.as_ref()).filter(|l| !l.is_empty()) {
        map.serialize_entry("matchLabels", labels)?;
    }
    if let Some(expressions) = selector.as_ref().and_then(|s| s.match_expressions.as_ref()).filter(|e| !e.is_empty()) {
        map.serialize_entry("matchExpressions", expressions)?;
    }
    map.end()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_spec_is_written_in_wire_order_without_its_empty_fields() {
        let text = concat!(
            r#"{"targetGroupARN":"arn:tg","targetType":"instance","targetGroupProtocol":"TCP_UDP","#,
            r#""serviceRef":{"name":"web","port":"http"},"#,
            r#""networking":{"ingress":[{"from":[{"securityGroup":{"groupID":"sg-1"}}],"ports":[{"protocol":"UDP"}]}]},"#,
            r#""nodeSelector":{"matchLabels":{"a":"b"},"matchExpressions":[{"key":"c","operator":"Exists"}]},"#,
            r#""ipAddressType":"ipv6","vpcID":"vpc-1"}"#
        );
        let spec: TargetGroupBindingSpec = serde_json::from_str(text).unwrap();
        assert_eq!(serde_json::to_string(&spec).unwrap(), text);
    }
}
