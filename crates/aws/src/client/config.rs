//! How to reach AWS.

use std::sync::Arc;

use crate::{EndpointOverrides, Observer, Operation, Throttle};

#[derive(Clone)]
pub struct Config {
    pub region: String,
    pub endpoints: EndpointOverrides,
    pub throttle: Throttle,
    pub max_retries: u32,
    pub observer: Option<Arc<dyn Observer>>,
}

impl Config {
    pub fn new(region: impl Into<String>) -> Self {
        Self {
            region: region.into(),
            endpoints: EndpointOverrides::default(),
            throttle: Throttle::default(),
            max_retries: 10,
            observer: None,
        }
    }

    pub(crate) fn warn_of_unused_entries(&self) {
        for id in self.endpoints.service_ids() {
            if !Operation::ALL.iter().any(|operation| operation.service().id() == id) {
                tracing::warn!(service = id, "--aws-api-endpoints names a service id that the controller never calls");
            }
        }
        for limit in self.throttle.limits().filter(|limit| limit.operations.is_empty()) {
            tracing::warn!(entry = limit.text, "--aws-api-throttle has an entry that matches none of our calls");
        }
    }
}
