//! AWS's published token buckets.

use std::collections::HashMap;
use std::time::Instant;

use super::error::{ApiError, Result};
use super::service::Service;

#[derive(Default)]
pub struct Buckets(HashMap<String, (f64, Instant)>);

/// A bucket's name, its size, and the tokens that it gains in a second.
type Limit<'a> = (&'a str, f64, f64);

fn limits(service: Service, operation: &str) -> Vec<Limit<'_>> {
    let describes = operation.starts_with("Describe");
    match service {
        Service::Elb => {
            let category = match operation {
                "CreateLoadBalancer" | "SetSubnets" => ("resource-intensive", 10.0, 0.2),
                "RegisterTargets" | "DeregisterTargets" => ("registration", 20.0, 4.0),
                _ if describes => ("non-mutating", 200.0, 50.0),
                _ => ("mutating", 20.0, 3.0),
            };
            vec![category, ("account", 40.0, 10.0)]
        }
        Service::Ec2 if describes => vec![(operation, 100.0, 20.0)],
        Service::Ec2 if operation.ends_with("Tags") => vec![(operation, 100.0, 10.0)],
        Service::Ec2 => vec![(operation, 50.0, 5.0)],
        Service::Acm => vec![match operation {
            "ListCertificates" => (operation, 8.0, 8.0),
            "RequestCertificate" => (operation, 5.0, 5.0),
            _ => (operation, 10.0, 10.0),
        }],
        Service::Route53 => vec![("account", 5.0, 5.0)],
        _ => Vec::new(),
    }
}

impl Buckets {
    /// Takes a token from each bucket of the operation, or from none.
    pub fn take(&mut self, service: Service, operation: &str) -> Result<()> {
        let now = Instant::now();
        let mut remaining = Vec::new();
        for (name, size, refill) in limits(service, operation) {
            let name = format!("{}/{name}", service.name());
            let (tokens, at) = self.0.get(&name).copied().unwrap_or((size, now));
            let tokens = size.min(tokens + refill * (now - at).as_secs_f64());
            if tokens < 1.0 {
                return Err(match service {
                    Service::Ec2 => ApiError::new("RequestLimitExceeded", "Request limit exceeded."),
                    Service::Acm => ApiError::new("ThrottlingException", "Rate exceeded"),
                    _ => ApiError::new("Throttling", "Rate exceeded"),
                });
            }
            remaining.push((name, (tokens - 1.0, now)));
        }
        self.0.extend(remaining);
        Ok(())
    }
}
