//! Target health. Nothing is polled: it follows from the time, the security groups and the workloads.

use std::net::{IpAddr, SocketAddr};
use std::time::Instant;

use serde_json::{Value, json};

use crate::cloud::ec2::network::{nth, ranges};
use crate::cloud::elb::{LoadBalancer, TargetGroup};
use crate::cloud::params::Members;
use crate::cloud::state::View;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Health {
    Initial,
    Healthy,
    /// A security group drops the health checks.
    TimedOut,
    Failing,
    /// Registered and failing, in an NLB's group that lets its connections finish.
    FailingButDraining,
    Draining,
    NotInUse,
    ZoneNotEnabled,
    Stopped,
    NotRegistered,
}

impl Health {
    fn words(self) -> [&'static str; 3] {
        match self {
            Self::Healthy => ["healthy", "", ""],
            Self::Initial => ["initial", "Elb.InitialHealthChecking", "Initial health checks in progress"],
            Self::TimedOut => ["unhealthy", "Target.Timeout", "Request timed out"],
            Self::Failing => ["unhealthy", "Target.FailedHealthChecks", "Health checks failed"],
            Self::FailingButDraining => ["unhealthy.draining", "Target.FailedHealthChecks", "Health checks failed"],
            Self::Draining => ["draining", "Target.DeregistrationInProgress", "Target deregistration is in progress"],
            Self::NotInUse => [
                "unused",
                "Target.NotInUse",
                "Target group is not configured to receive traffic from the load balancer",
            ],
            Self::ZoneNotEnabled => [
                "unused",
                "Target.NotInUse",
                "Target is in an Availability Zone that is not enabled for the load balancer",
            ],
            Self::Stopped => ["unused", "Target.InvalidState", "Target is in the stopped state"],
            Self::NotRegistered => ["unused", "Target.NotRegistered", "Target is not registered to the target group"],
        }
    }

    pub fn state(self) -> &'static str {
        self.words()[0]
    }

    pub fn describe(self) -> Value {
        match self.words() {
            [state, "", _] => json!({"State": state}),
            [state, reason, description] => json!({"State": state, "Reason": reason, "Description": description}),
        }
    }
}

impl TargetGroup {
    pub fn health_port(&self, traffic_port: u16) -> u16 {
        self.description.text("HealthCheckPort").parse().unwrap_or(traffic_port)
    }

    fn passes_a_target_with_only(&self, path: &str) -> bool {
        let covers_not_found = |codes: &str| {
            let (first, last) = codes.split_once('-').unwrap_or((codes, codes));
            (first..=last).contains(&"404")
        };
        self.description.text("HealthCheckProtocol") == "TCP"
            || self.description.text("HealthCheckPath") == path
            || self.description["Matcher"].text("HttpCode").split(',').any(covers_not_found)
    }
}

impl View<'_> {
    pub fn health(&self, group: &TargetGroup, key: &(String, u16)) -> Health {
        let Some(target) = group.targets.get(key) else { return Health::NotRegistered };
        if let Some(until) = target.draining_until {
            return if self.at < until { Health::Draining } else { Health::NotRegistered };
        }
        let user = group.user.as_ref().and_then(|(arn, since)| Some((self.account.load_balancers.get(arn)?, *since)));
        let Some((balancer, attached)) = user else { return Health::NotInUse };
        let checked_since =
            if self.conditions.unchecked_at_weight_zero { group.weighted_since } else { Some(attached) };
        let Some(checked_since) = checked_since else { return Health::NotInUse };
        if target.zone != "all"
            && !balancer.description.each("AvailabilityZones", "ZoneName").contains(&target.zone.as_str())
        {
            return Health::ZoneNotEnabled;
        }
        if group.target_type() == "instance" && !self.account.is_running(&key.0) {
            return Health::Stopped;
        }
        let first_check = target.registered.max(checked_since).max(balancer.created + self.conditions.provisioning);
        let settled = |since: Instant| self.at >= since + self.conditions.healthy_after;
        if !settled(first_check) {
            return Health::Initial;
        }
        let (id, port) = (key.0.as_str(), group.health_port(key.1));
        if !self.target_admits(balancer, id, "tcp", port, None) {
            return Health::TimedOut;
        }
        let passing = |address| {
            let known_path = self.workloads.answering(address).and_then(|workload| workload.check_path.as_deref());
            let since = self.workloads.passing_since(address, self.at, self.conditions.unhealthy_after);
            since.filter(|_| known_path.is_none_or(|path| group.passes_a_target_with_only(path)))
        };
        let passes = match (group.target_type(), id.parse()) {
            ("ip", Ok(ip)) => passing(SocketAddr::new(ip, port)).is_some_and(settled),
            ("instance", _) => self.workloads.behind(id, port).into_iter().any(|pod| passing(pod).is_some()),
            _ => self.account.load_balancers.get(id).is_some_and(|alb| alb.listener_on(port).is_some()),
        };
        // The interval is taken to outlast any test.
        let drains = group.attributes.contains_key("target_health_state.unhealthy.draining_interval_seconds");
        match (passes, drains) {
            (true, _) => Health::Healthy,
            (false, true) => Health::FailingButDraining,
            (false, false) => Health::Failing,
        }
    }

    /// Whether a target's security groups let in what a load balancer sends, from its own address or a client's.
    pub(super) fn target_admits(
        &self,
        balancer: &LoadBalancer,
        id: &str,
        transport: &str,
        port: u16,
        client: Option<IpAddr>,
    ) -> bool {
        let address = id.parse::<IpAddr>().ok();
        let interface =
            address.map_or_else(|| self.account.primary_interface(id), |address| self.account.interface_at(address));
        if !self.account.lets_out(&balancer.security_groups(), transport, port, address, interface) {
            return false;
        }
        let groups = match (interface, self.account.load_balancers.get(id)) {
            (Some(interface), _) => interface.each("Groups", "GroupId"),
            (_, Some(alb)) => alb.security_groups(),
            // Beyond the VPC there are no security groups.
            _ => return true,
        };
        let ipv6 = address.is_some_and(|address| address.is_ipv6());
        let own_groups = balancer.security_groups();
        let admits = |source| self.groups_admit(&groups, transport, port, source, &own_groups);
        match client.filter(|client| client.is_ipv6() == ipv6) {
            Some(client) => admits(client),
            None => self.node_addresses(balancer, ipv6).all(admits),
        }
    }

    pub(super) fn groups_admit(
        &self,
        groups: &[&str],
        transport: &str,
        port: u16,
        source: IpAddr,
        source_groups: &[&str],
    ) -> bool {
        let mut rules =
            groups.iter().filter_map(|id| self.account.security_groups.get(*id)).flat_map(|group| &group.ingress);
        rules.any(|rule| rule.admits(transport, port, source, source_groups))
    }

    /// An address of the load balancer in each of its subnets.
    fn node_addresses(&self, balancer: &LoadBalancer, ipv6: bool) -> impl Iterator<Item = IpAddr> {
        let subnets = balancer.description.each("AvailabilityZones", "SubnetId").into_iter();
        subnets.filter_map(move |id| ranges(self.account.subnets.get(id)?).nth(ipv6.into())).map(|range| nth(range, 4))
    }
}
