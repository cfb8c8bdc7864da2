//! A target group's health check, from what is stated and the defaults of its kind of owner.

use lbc_aws_types::{HealthCheck, Matcher, Protocol, ProtocolVersion};

#[derive(Default)]
pub(crate) struct StatedHealthCheck {
    pub protocol: Option<Protocol>,
    /// `None` is the traffic port.
    pub port: Option<u16>,
    pub path: Option<String>,
    /// HTTP or gRPC codes, as the target group's protocol version has it.
    pub success_codes: Option<String>,
    pub interval_seconds: Option<i32>,
    pub timeout_seconds: Option<i32>,
    pub healthy_threshold: Option<i32>,
    pub unhealthy_threshold: Option<i32>,
}

#[derive(Clone, Copy)]
pub(crate) struct HealthCheckDefaults {
    pub protocol: Protocol,
    pub path: &'static str,
    /// `None` leaves them to AWS.
    pub success_codes: Option<&'static str>,
    pub interval_seconds: i32,
    pub timeout_seconds: i32,
    /// For healthy and unhealthy alike.
    pub threshold: i32,
}

impl HealthCheckDefaults {
    /// For the targets of an Ingress, and for the ALB behind a frontend NLB.
    pub const HTTP: Self = Self {
        protocol: Protocol::Http,
        path: "/",
        success_codes: Some("200"),
        interval_seconds: 15,
        timeout_seconds: 5,
        threshold: 2,
    };

    /// For nodes that tell whether they run one of a Service's pods.
    pub const LOCAL_TRAFFIC: Self = Self {
        protocol: Protocol::Http,
        path: "/healthz",
        success_codes: Some("200-399"),
        interval_seconds: 10,
        timeout_seconds: 6,
        threshold: 2,
    };

    /// The same for targets that speak this version.
    fn for_version(self, version: Option<ProtocolVersion>) -> Self {
        match version {
            Some(ProtocolVersion::Grpc) => Self { path: "/AWS.ALB/healthcheck", success_codes: Some("12"), ..self },
            _ => self,
        }
    }
}

impl StatedHealthCheck {
    pub fn complete(self, defaults: HealthCheckDefaults, version: Option<ProtocolVersion>) -> HealthCheck {
        let defaults = defaults.for_version(version);
        let protocol = self.protocol.unwrap_or(defaults.protocol);
        let path = self.path.unwrap_or_else(|| defaults.path.into());
        let codes = self.success_codes.or(defaults.success_codes.map(Into::into));
        let matcher = codes.map(if version == Some(ProtocolVersion::Grpc) { Matcher::Grpc } else { Matcher::Http });
        HealthCheck {
            protocol,
            port: self.port,
            path: protocol.is_http().then_some(path),
            matcher: matcher.filter(|_| protocol.is_http()),
            interval_seconds: self.interval_seconds.unwrap_or(defaults.interval_seconds),
            timeout_seconds: Some(self.timeout_seconds.unwrap_or(defaults.timeout_seconds)),
            healthy_threshold: self.healthy_threshold.unwrap_or(defaults.threshold),
            unhealthy_threshold: self.unhealthy_threshold.unwrap_or(defaults.threshold),
        }
    }
}
