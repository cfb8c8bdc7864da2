use std::collections::BTreeMap;

use lbc_aws_types::{AlpnPolicy, IpAddressType, Scheme, Switch};

#[cfg(test)]
use super::ConfigurationStatus;
use super::LocalReference;
#[cfg(test)]
use crate::api::declare::kind;
use crate::api::declare::{keywords, record};
use crate::api::{KeyValue, MinimumLoadBalancerCapacity, schema};

#[cfg(test)]
kind! {
    /// Settings for the load balancer of a Gateway, or of every Gateway of a GatewayClass.
    pub struct LoadBalancerConfiguration
    in "gateway.k8s.aws" / "v1" / "loadbalancerconfigurations", NamespaceResourceScope {
        spec: LoadBalancerConfigurationSpec,
        status: ConfigurationStatus,
    }
}

const PROTOCOL_AND_PORT: &str =
    r"^(HTTP|HTTPS|TLS|TCP|UDP|TCP_UDP)?:(6553[0-5]|655[0-2]\d|65[0-4]\d{2}|6[0-4]\d{3}|[1-5]\d{4}|[1-9]\d{0,3})?$";

record! {
    /// The settings. Each is optional.
    #[derive(Default)]
    pub struct LoadBalancerConfigurationSpec {
        /// Whose value wins where class and Gateway both give one. Read from the class's configuration only.
        merging_mode?: Option<MergingMode>,
        /// Name of the load balancer, instead of a generated one.
        #[schemars(length(min = 1, max = 32))]
        load_balancer_name?: Option<String>,
        /// Whether the load balancer has public addresses.
        #[schemars(schema_with = "schema::words::<Scheme>")]
        scheme?: Option<Scheme>,
        /// The address families on which clients connect.
        #[schemars(schema_with = "schema::words::<IpAddressType>")]
        ip_address_type?: Option<IpAddressType>,
        /// NLB: on or off, for whether security groups also filter PrivateLink traffic.
        enforce_security_group_inbound_rules_on_private_link_traffic?: Option<String>,
        /// ALB on an Outpost: the pool of customer-owned addresses.
        customer_owned_ipv4_pool?: Option<String>,
        /// ALB: an IPAM pool of public IPv4 addresses.
        #[serde(rename = "ipv4IPAMPoolId")]
        ipv4_ipam_pool_id?: Option<String>,
        /// The subnets and their addresses, instead of discovered subnets.
        load_balancer_subnets?: Option<Vec<SubnetConfiguration>>,
        /// Use subnets that have each of these tags, with one of its listed values.
        load_balancer_subnets_selector?: Option<BTreeMap<String, Vec<String>>>,
        /// Settings for the Gateway's listeners.
        listener_configurations?: Option<Vec<ListenerConfiguration>>,
        /// NLB: create it without security groups.
        disable_security_group?: Option<bool>,
        /// Security groups by ID or name, instead of a managed one.
        security_groups?: Option<Vec<String>>,
        /// Managed prefix lists that may reach the load balancer.
        security_group_prefixes?: Option<Vec<String>>,
        /// Address ranges that may reach the load balancer.
        source_ranges?: Option<Vec<String>>,
        /// Attributes of the load balancer.
        load_balancer_attributes?: Vec<KeyValue>,
        /// Tags for the AWS resources.
        tags?: Option<BTreeMap<String, String>>,
        /// NLB: admit the ICMP messages that path MTU discovery needs.
        #[serde(rename = "enableICMP")]
        enable_icmp?: Option<bool>,
        /// Manage the targets' security group rules even though securityGroups is given.
        manage_backend_security_group_rules?: Option<bool>,
        /// Capacity to reserve.
        minimum_load_balancer_capacity?: Option<MinimumLoadBalancerCapacity>,
        /// The web ACL of an ALB.
        waf_v2?: Option<WafV2Configuration>,
        /// Shield Advanced protection of an ALB.
        shield_configuration?: Option<ShieldConfiguration>,
        /// A TargetGroupConfiguration that gives defaults to all backends.
        default_target_group_configuration?: Option<LocalReference>,
    }

    #[derive(Default)]
    pub struct SubnetConfiguration {
        /// The subnet's ID or Name tag.
        identifier?: String,
        /// NLB: allocation ID of an Elastic IP.
        eip_allocation?: Option<String>,
        /// Internal NLB: its IPv4 address in this subnet.
        #[serde(rename = "privateIPv4Allocation")]
        private_ipv4_allocation?: Option<String>,
        /// NLB: its IPv6 address in this subnet.
        ipv6_allocation?: Option<String>,
        /// NLB: the IPv6 prefix for source NAT.
        #[serde(rename = "sourceNatIPv6Prefix")]
        source_nat_ipv6_prefix?: Option<String>,
    }

    #[derive(Default)]
    pub struct ListenerConfiguration {
        /// The listener's protocol and port, such as HTTPS:443.
        #[schemars(pattern(PROTOCOL_AND_PORT))]
        protocol_port: String,
        /// ARN of the certificate for clients that name no host.
        default_certificate?: Option<String>,
        /// ARNs of further certificates.
        certificates?: Vec<String>,
        /// The TLS policy.
        ssl_policy?: Option<String>,
        /// TLS listeners: which application protocols are offered.
        #[schemars(schema_with = "schema::words::<AlpnPolicy>", extend("default" = "None"))]
        alpn_policy?: Option<AlpnPolicy>,
        /// Mutual TLS, for HTTPS listeners.
        mutual_authentication?: Option<MutualAuthentication>,
        /// Attributes of the listener.
        listener_attributes?: Vec<KeyValue>,
        /// UDP and TCP_UDP listeners: use QUIC.
        quic_enabled?: Option<bool>,
        /// NLB: keep a client with one of the weighted target groups.
        target_group_stickiness?: Option<bool>,
    }

    #[schemars(extend("x-kubernetes-validations" = [
        {
            "rule": "has(self.trustStore) == (self.mode == 'verify')",
            "message": "give trustStore with mode verify, and with no other mode",
        },
        {
            "rule": "self.mode == 'verify' || !(has(self.ignoreClientCertificateExpiry) || has(self.advertiseTrustStoreCaNames))",
            "message": "ignoreClientCertificateExpiry and advertiseTrustStoreCaNames need mode verify",
        },
    ]))]
    pub struct MutualAuthentication {
        /// Whether client certificates are ignored, handed to the targets, or checked.
        mode: MutualAuthenticationMode,
        /// Name or ARN of the trust store to check against.
        trust_store?: Option<String>,
        /// Accept expired client certificates.
        ignore_client_certificate_expiry?: Option<bool>,
        /// Tell clients which certificate authorities are trusted.
        #[schemars(schema_with = "schema::words::<Switch>")]
        advertise_trust_store_ca_names?: Option<Switch>,
    }

    pub struct WafV2Configuration {
        /// ARN of the web ACL. Empty removes the association.
        #[serde(rename = "webACL")]
        web_acl: String,
    }

    pub struct ShieldConfiguration {
        /// Whether the load balancer is protected.
        enabled?: bool,
    }
}

keywords! {
    pub enum MergingMode {
        PreferGateway = "prefer-gateway",
        PreferGatewayClass = "prefer-gateway-class",
    }

    pub enum MutualAuthenticationMode {
        Off = "off",
        Passthrough = "passthrough",
        Verify = "verify",
    }
}
