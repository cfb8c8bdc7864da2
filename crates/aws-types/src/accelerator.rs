use std::collections::BTreeMap;

use super::Transport;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct AcceleratorSpec {
    pub name: String,
    pub dual_stack: bool,
    pub enabled: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Accelerator {
    pub arn: String,
    pub spec: AcceleratorSpec,
    /// False while a change is still on its way to the edge locations.
    pub deployed: bool,
    pub dns_name: Option<String>,
    pub dual_stack_dns_name: Option<String>,
    /// By AWS's name for the family: `IPv4` or `IPv6`.
    pub addresses: BTreeMap<String, Vec<String>>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct AcceleratorListenerSpec {
    pub transport: Transport,
    /// The first and last port of each range, sorted.
    pub ports: Vec<(u16, u16)>,
    pub source_ip_affinity: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct AcceleratorListener {
    pub arn: String,
    pub spec: AcceleratorListenerSpec,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct EndpointGroupSpec {
    pub region: String,
    pub traffic_percentage: i32,
    /// Endpoint ports by listener port.
    pub port_overrides: BTreeMap<u16, u16>,
    /// By ARN or id.
    pub endpoints: BTreeMap<String, EndpointSettings>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct EndpointSettings {
    pub weight: i32,
    pub preserve_client_ip: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct EndpointGroup {
    pub arn: String,
    pub spec: EndpointGroupSpec,
}
