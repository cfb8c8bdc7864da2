//! Whether inbound security group rules let a load balancer through to a target.

use std::fmt;

use ipnet::IpNet;
use lbc_aws::{Permission, Source, TargetGroupSpec};

/// One kind of connection from a load balancer to a target.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Flow {
    pub protocol: &'static str,
    pub port: u16,
    pub traffic: bool,
    pub health_check: bool,
}

/// How a load balancer's connections look to a security group.
pub struct TrafficSource<'a> {
    pub groups: &'a [String],
    /// Of its subnets, in the targets' address family.
    pub ranges: Vec<IpNet>,
    /// Whether traffic may keep the clients' addresses, as through an NLB.
    pub transparent: bool,
}

impl Flow {
    pub fn all(group: &TargetGroupSpec, port: u16) -> Vec<Self> {
        let check_port = group.health_check.port.unwrap_or(port);
        let shared = group.protocol.uses_tcp() && check_port == port;
        let flow = |protocol, port, traffic, health_check| Self { protocol, port, traffic, health_check };
        let flows = [
            group.protocol.uses_tcp().then(|| flow("tcp", port, true, shared)),
            group.protocol.uses_udp().then(|| flow("udp", port, true, false)),
            (!shared).then(|| flow("tcp", check_port, false, true)),
        ];
        flows.into_iter().flatten().collect()
    }

    pub fn passes(&self, origin: &TrafficSource, rule: &Permission) -> bool {
        let in_range = (rule.from_port..=rule.to_port).contains(&i32::from(self.port));
        let known = match &rule.source {
            Source::Group(id) => origin.groups.contains(id),
            Source::Cidr(_) if origin.transparent && !self.health_check => true,
            Source::Cidr(admitted) => origin.ranges.iter().any(|range| admitted.contains(range)),
            // Its entries cannot be read under the controller's policy.
            Source::PrefixList(_) => true,
        };
        known && (rule.protocol == "-1" || (rule.protocol == self.protocol && in_range))
    }
}

impl fmt::Display for Flow {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let purpose = match (self.traffic, self.health_check) {
            (true, true) => "traffic and health checks",
            (true, false) => "traffic",
            (false, _) => "health checks",
        };
        write!(f, "{purpose} on {} {}", self.protocol, self.port)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_health_check_needs_a_rule_for_the_load_balancer_itself() {
        let groups = ["sg-lb".to_owned()];
        let origin = TrafficSource { groups: &groups, ranges: vec!["10.0.1.0/24".parse().unwrap()], transparent: true };
        let passes = |health_check: bool, protocol: &str, to_port, source: &str| -> bool {
            let source = source.parse().map_or_else(|_| Source::Group(source.into()), Source::Cidr);
            let rule = Permission { protocol: protocol.into(), from_port: 0, to_port, source };
            Flow { protocol: "tcp", port: 80, traffic: !health_check, health_check }.passes(&origin, &rule)
        };
        assert!(passes(true, "tcp", 80, "sg-lb") && passes(true, "-1", -1, "10.0.0.0/16"));
        assert!(
            !passes(true, "tcp", 79, "sg-lb") && !passes(true, "udp", 80, "sg-lb") && !passes(true, "tcp", 80, "sg-x")
        );
        assert!(passes(false, "tcp", 80, "192.0.2.0/24") && !passes(true, "tcp", 80, "192.0.2.0/24"));
    }
}
