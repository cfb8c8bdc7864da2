//! GlobalAccelerator.

use std::collections::BTreeMap;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::Condition;

#[cfg(test)]
use super::declare::kind;
use super::declare::{keywords, record};
use super::schema;

#[cfg(test)]
kind! {
    /// An AWS Global Accelerator in front of load balancers.
    pub struct GlobalAccelerator in "aga.k8s.aws" / "v1beta1" / "globalaccelerators", NamespaceResourceScope {
        spec: GlobalAcceleratorSpec,
        status: GlobalAcceleratorStatus,
    }
}

record! {
    /// The accelerator and its listeners.
    #[derive(Default)]
    pub struct GlobalAcceleratorSpec {
        /// Name of the accelerator, instead of a generated one.
        #[schemars(length(min = 1, max = 64), pattern("^[a-zA-Z0-9_-]{1,64}$"))]
        name?: Option<String>,
        /// Static addresses out of your own pools. They cannot be changed later.
        #[schemars(length(min = 1, max = 2))]
        ip_addresses?: Option<Vec<String>>,
        /// The address families on which clients connect.
        #[schemars(extend("default" = "IPV4"))]
        ip_address_type?: Option<AddressType>,
        /// Tags for the accelerator.
        tags?: BTreeMap<String, String>,
        listeners?: Vec<Listener>,
    }

    #[derive(Default)]
    pub struct Listener {
        /// The protocol. If absent, it is discovered from the only endpoint.
        protocol?: Option<ListenerProtocol>,
        /// The ports. If absent, they are discovered from the only endpoint.
        #[schemars(length(min = 1, max = 10))]
        port_ranges?: Option<Vec<PortRange>>,
        /// Whether a client address always reaches the same endpoint.
        #[schemars(extend("default" = "NONE"))]
        client_affinity?: Option<ClientAffinity>,
        /// The endpoint groups, at most one for each region.
        endpoint_groups?: Vec<EndpointGroup>,
    }

    #[derive(Copy)]
    #[schemars(extend("x-kubernetes-validations" = [{
        "rule": "self.toPort >= self.fromPort",
        "message": "the range runs backwards: swap fromPort and toPort",
    }]))]
    pub struct PortRange {
        #[schemars(range(min = 1, max = 65535))]
        from_port: u16,
        #[schemars(range(min = 1, max = 65535))]
        to_port: u16,
    }

    #[derive(Default)]
    pub struct EndpointGroup {
        /// The region of the endpoints. The default is the cluster's region.
        #[schemars(length(max = 255))]
        region?: Option<String>,
        /// The percentage of this region's traffic that is sent to this group.
        #[schemars(range(min = 0, max = 100), extend("default" = 100))]
        traffic_dial_percentage?: Option<i32>,
        /// Listener ports that lead to another port on the endpoints.
        port_overrides?: Vec<PortOverride>,
        endpoints?: Vec<Endpoint>,
    }

    #[derive(Copy)]
    pub struct PortOverride {
        #[schemars(range(min = 1, max = 65535))]
        listener_port: u16,
        #[schemars(range(min = 1, max = 65535))]
        endpoint_port: u16,
    }

    #[schemars(extend("x-kubernetes-validations" = [{
        "rule": "has(self.endpointID) == (self.type == 'EndpointID') && has(self.name) != has(self.endpointID)",
        "message": "type EndpointID takes endpointID, the other types take name, and none takes both",
    }]))]
    pub struct Endpoint {
        /// The kind of object whose load balancer is meant, or EndpointID for an ARN.
        #[serde(rename = "type")]
        kind: EndpointType,
        /// ARN of a load balancer.
        #[serde(rename = "endpointID")]
        #[schemars(length(max = 255))]
        endpoint_id?: Option<String>,
        /// Name of the Service, Ingress or Gateway.
        name?: Option<String>,
        /// Its namespace, if not this object's. Another one must grant the reference.
        namespace?: Option<String>,
        /// Its share of the group's traffic, relative to the other weights.
        #[schemars(range(min = 0, max = 255), extend("default" = 128))]
        weight?: Option<i32>,
        /// Let the endpoint see clients' own addresses.
        #[serde(rename = "clientIPPreservationEnabled")]
        #[schemars(extend("default" = true))]
        client_ip_preservation_enabled?: Option<bool>,
    }

    /// The accelerator as AWS last reported it.
    #[derive(Default)]
    pub struct GlobalAcceleratorStatus {
        /// The generation that was last reconciled.
        observed_generation?: Option<i64>,
        #[serde(rename = "acceleratorARN")]
        accelerator_arn?: Option<String>,
        /// The name that resolves to its IPv4 addresses.
        dns_name?: Option<String>,
        /// The name that resolves to its addresses of both families.
        dual_stack_dns_name?: Option<String>,
        /// Its static addresses, by family.
        ip_sets?: Vec<IpSet>,
        /// The accelerator's state, such as IN_PROGRESS or DEPLOYED.
        status?: Option<String>,
        #[schemars(schema_with = "schema::conditions")]
        conditions?: Vec<Condition>,
    }

    pub struct IpSet {
        ip_addresses?: Vec<String>,
        ip_address_family?: Option<String>,
    }
}

keywords! {
    pub enum AddressType {
        Ipv4 = "IPV4",
        DualStack = "DUAL_STACK",
    }

    pub enum ListenerProtocol {
        Tcp = "TCP",
        Udp = "UDP",
    }

    pub enum ClientAffinity {
        SourceIp = "SOURCE_IP",
        None = "NONE",
    }

    pub enum EndpointType {
        EndpointId = "EndpointID",
        Service = "Service",
        Ingress = "Ingress",
        Gateway = "Gateway",
    }
}
