//! Endpoints and rate limits, in the syntax of the flags that set them.

use std::collections::BTreeMap;
use std::str::FromStr;

use regex_lite::Regex;

use crate::{AwsService, Operation};

fn entries(text: &str) -> impl Iterator<Item = &str> {
    text.split(',').map(str::trim).filter(|entry| !entry.is_empty())
}

/// `serviceID=URL,…`
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct EndpointOverrides(BTreeMap<String, String>);

impl EndpointOverrides {
    /// Every service at one URL.
    pub fn all_at(url: &str) -> Self {
        Self(Operation::ALL.iter().map(|operation| (operation.service().id().into(), url.into())).collect())
    }

    pub fn extend(&mut self, other: Self) {
        self.0.extend(other.0);
    }

    pub fn service_ids(&self) -> impl Iterator<Item = &str> {
        self.0.keys().map(String::as_str)
    }

    pub fn of(&self, service: AwsService) -> Option<&str> {
        self.0.get(service.id()).map(String::as_str).filter(|url| !url.is_empty())
    }
}

impl FromStr for EndpointOverrides {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let entry = |entry: &str| match entry.trim_matches('"').split_once('=') {
            Some((id, url)) if url.is_empty() || url.contains("://") => Ok((id.into(), url.into())),
            _ => Err(format!("{entry:?} is not serviceID=URL, such as EC2=https://ec2.example.com")),
        };
        entries(text).map(entry).collect::<Result<_, _>>().map(Self)
    }
}

/// `serviceID:operationRegex=rate:burst,…`
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Throttle(BTreeMap<String, Vec<Limit>>);

#[derive(Clone, Debug, PartialEq)]
pub struct Limit {
    pub text: String,
    pub operations: Vec<Operation>,
    pub rate: f64,
    pub burst: u32,
}

impl Throttle {
    /// A service's later entries replace its earlier ones.
    pub fn extend(&mut self, other: Self) {
        self.0.extend(other.0);
    }

    pub fn limits(&self) -> impl Iterator<Item = &Limit> {
        self.0.values().flatten()
    }
}

impl FromStr for Throttle {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let mut throttle = Self::default();
        for entry in entries(text) {
            let (service, limit) = parse_limit(entry).map_err(|cause| format!("{entry:?}: {cause}"))?;
            throttle.0.entry(service.into()).or_default().push(limit);
        }
        Ok(throttle)
    }
}

fn parse_limit(entry: &str) -> Result<(&str, Limit), String> {
    let parts = entry.split_once('=').and_then(|(calls, limit)| calls.split_once(':').zip(limit.split_once(':')));
    let ((service, pattern), (rate, burst)) = parts.ok_or("write serviceID:operationRegex=rate:burst")?;
    let pattern =
        Regex::new(pattern).map_err(|error| format!("the operation pattern is not a regular expression: {error}"))?;
    let rate = rate.parse::<f64>().ok().filter(|rate| *rate > 0.0).ok_or("the rate must be a number above 0")?;
    let burst = burst.parse().ok().filter(|burst| *burst > 0).ok_or("the burst must be a whole number above 0")?;
    let matches = |operation: &Operation| operation.service().id() == service && pattern.is_match(operation.name());
    let operations = Operation::ALL.iter().copied().filter(matches).collect();
    Ok((service, Limit { text: entry.into(), operations, rate: rate.clamp(1e-6, 1e9), burst }))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_limit_covers_the_operations_that_match() {
        let throttle: Throttle = "Elastic Load Balancing v2:^Register|^Deregister=0.5:20".parse().unwrap();
        let limit = throttle.limits().next().unwrap();
        assert_eq!(limit.operations, [Operation::RegisterTargets, Operation::DeregisterTargets]);
        assert_eq!((limit.rate, limit.burst), (0.5, 20));
    }

    #[test]
    fn limits_that_would_stop_every_call_are_refused() {
        for text in ["EC2", "EC2:.*=1", "EC2:(=1:1", "EC2:.*=0:1", "EC2:.*=NaN:1", "EC2:.*=1:0", "EC2:.*=1:-1"] {
            assert!(text.parse::<Throttle>().is_err(), "{text}");
        }
    }

    #[test]
    fn endpoints_are_per_service() {
        let endpoints: EndpointOverrides = "EC2=http://127.0.0.1:1/?a=b,ACM=".parse().unwrap();
        assert_eq!(endpoints.of(AwsService::Ec2), Some("http://127.0.0.1:1/?a=b"));
        assert_eq!((endpoints.of(AwsService::Acm), endpoints.of(AwsService::Elb)), (None, None));
        assert!("EC2=localhost".parse::<EndpointOverrides>().is_err());
    }
}
