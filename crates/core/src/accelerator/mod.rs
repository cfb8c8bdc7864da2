//! GlobalAccelerator objects: checked, built into what AWS should hold, and compared with what it does. No I/O.

mod build;
pub mod check;
mod discovery;
mod endpoints;
mod plan;
#[cfg(test)]
mod tests;

use lbc_aws_types::{
    Accelerator, AcceleratorListener, AcceleratorListenerSpec, AcceleratorSpec, EndpointGroup, EndpointGroupSpec, Tags,
};

pub use self::build::{build, is_owned_by};
pub use self::discovery::endpoint_to_discover;
pub use self::endpoints::{EndpointResolver, refers_to};
pub use self::plan::{AcceleratorStep, AcceleratorWrite, plan, plan_deletion};
use crate::settings::{Gate, Settings};

pub const FINALIZER: &str = "aga.k8s.aws/resources";

/// AWS offers the service in its commercial partition only.
pub fn is_served(settings: &Settings, region: &str) -> bool {
    settings.gates.on(Gate::GlobalAcceleratorController) && lbc_aws_types::partition_of(region) == "aws"
}

#[derive(Clone, Debug, PartialEq)]
pub struct DesiredAccelerator {
    pub spec: AcceleratorSpec,
    /// Out of the user's own pools.
    pub addresses: Vec<String>,
    pub tags: Tags,
    pub listeners: Vec<DesiredListener>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct DesiredListener {
    pub spec: AcceleratorListenerSpec,
    pub groups: Vec<DesiredEndpointGroup>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct DesiredEndpointGroup {
    pub spec: EndpointGroupSpec,
    /// One of its endpoints has no load balancer yet, so those that it has in AWS stay.
    pub incomplete: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct LiveAccelerator {
    pub accelerator: Accelerator,
    pub tags: Tags,
    pub listeners: Vec<LiveListener>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct LiveListener {
    pub listener: AcceleratorListener,
    pub groups: Vec<EndpointGroup>,
}

/// The first and the last port.
type PortSpan = (u16, u16);

fn common(a: PortSpan, b: PortSpan) -> Option<PortSpan> {
    Some((a.0.max(b.0), a.1.min(b.1))).filter(|(first, last)| first <= last)
}
