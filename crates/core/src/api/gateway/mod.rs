//! The kinds that configure Gateways and routes. `v1beta1` has the same fields as `v1`.

mod listener_rule;
mod load_balancer;
mod target_group;

use super::declare::record;
pub use listener_rule::*;
pub use load_balancer::*;
pub use target_group::*;

record! {
    pub struct LocalReference {
        /// An object in the same namespace.
        name: String,
    }
}

#[cfg(test)]
record! {
    /// What the controller last saw.
    #[derive(Default)]
    pub struct ConfigurationStatus {
        /// The generation last seen through a Gateway.
        observed_gateway_configuration_generation?: Option<i64>,
        /// The generation last seen through a GatewayClass.
        observed_gateway_class_configuration_generation?: Option<i64>,
    }
}
