use super::{IpFamily, Protocol, ProtocolVersion, TargetState, TargetType};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct TargetGroupSpec {
    pub name: String,
    pub target_type: TargetType,
    /// Lambda groups have no protocol and no port, and read as HTTP on port 0.
    pub protocol: Protocol,
    pub port: u16,
    pub protocol_version: Option<ProtocolVersion>,
    pub ip_family: IpFamily,
    pub control_port: Option<u16>,
    pub health_check: HealthCheck,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct HealthCheck {
    pub protocol: Protocol,
    /// `None` is `traffic-port`.
    pub port: Option<u16>,
    pub path: Option<String>,
    pub matcher: Option<Matcher>,
    pub interval_seconds: i32,
    /// `None` is not sent, and not compared.
    pub timeout_seconds: Option<i32>,
    pub healthy_threshold: i32,
    pub unhealthy_threshold: i32,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Matcher {
    Http(String),
    Grpc(String),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TargetGroup {
    pub arn: String,
    pub vpc_id: Option<String>,
    pub spec: TargetGroupSpec,
    /// The load balancers that forwarded to it when it was read.
    pub balancer_arns: Vec<String>,
    /// Whether AWS has keys for its QUIC connection ids, which its targets must read.
    pub encrypts_connection_ids: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Target {
    /// An instance id, an address in canonical form, or an ALB's ARN.
    pub id: String,
    pub port: u16,
    pub zone: Option<String>,
    pub quic_server_id: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TargetHealth {
    pub target: Target,
    pub state: TargetState,
    pub reason: Option<String>,
    pub description: Option<String>,
}

impl TargetHealth {
    /// Whether AWS leaves it unchecked only because its group gets no traffic.
    pub fn lacks_only_traffic(&self) -> bool {
        // A target outside the load balancer's zones has the same state and reason.
        let is_elsewhere = self.description.as_ref().is_some_and(|text| text.contains("Availability Zone"));
        self.state == TargetState::Unused
            && self.reason.as_deref().is_none_or(|reason| reason == "Target.NotInUse")
            && !is_elsewhere
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn traffic_would_not_help_a_target_that_is_stopped_or_in_another_zone() {
        let unused = |reason: &str, description: &str| TargetHealth {
            target: Target { id: "i-1".into(), port: 80, zone: None, quic_server_id: None },
            state: TargetState::Unused,
            reason: Some(reason.into()),
            description: Some(description.into()),
        };
        assert!(unused("Target.NotInUse", "Target group is not configured to receive traffic").lacks_only_traffic());
        assert!(
            !unused("Target.NotInUse", "Target is in an Availability Zone that is not enabled").lacks_only_traffic()
        );
        assert!(!unused("Target.InvalidState", "Target is in the stopped state").lacks_only_traffic());
    }
}
