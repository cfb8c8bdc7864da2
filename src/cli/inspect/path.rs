//! Whether inbound security group rules let a load balancer through to a target.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use ipnet::IpNet;
use lbc_aws::{BalancerKind, IpFamily, LoadBalancer, Permission, Source, Subnet, TargetGroupSpec};
use lbc_core::binding::{InterfaceLookup, RULE_DESCRIPTION, SecurityGroupPreference, some_of};
use serde_json::json;

use super::Finding;
use super::targets::{BoundGroup, TargetSurvey, label};
use crate::cli::adopt::for_the_shell;

/// The way from a load balancer to a target group's targets.
#[derive(Default)]
pub struct Path {
    /// The rules that let the load balancer through.
    pub open: Vec<String>,
    pub blocked: Vec<Finding>,
    pub blocks_health_checks: bool,
}

impl TargetSurvey<'_> {
    pub(super) fn trace(&self, bound: &BoundGroup, balancer: &LoadBalancer) -> Path {
        let BoundGroup { group, endpoints, .. } = bound;
        let account = self.account;
        let origin = TrafficSource::of(&group.spec, balancer, &account.subnets);
        let mut flows = BTreeMap::<_, Vec<String>>::new();
        for (target, endpoint) in &endpoints.targets {
            let Some(InterfaceLookup::Found(interface)) =
                endpoint.host(target).map(|host| account.interfaces.locate(&host))
            else {
                continue;
            };
            for flow in Flow::all(&group.spec, target.port) {
                flows.entry((flow, interface.security_groups.clone())).or_default().push(label(target, endpoint));
            }
        }
        let mut path = Path::default();
        let external: BTreeSet<_> = endpoints.external_addresses().collect();
        if !external.is_empty() {
            let sources = origin.groups.iter().cloned().chain(origin.ranges.iter().map(IpNet::to_string));
            path.open.push(format!(
                "no rule is managed or checked for {}, which must admit the load balancer ({})",
                some_of(external),
                Vec::from_iter(sources).join(", ")
            ));
        }
        for ((flow, attached), targets) in flows {
            let groups = attached.iter().filter_map(|id| account.groups.get(id));
            let mut rules =
                groups.flat_map(|group| group.inbound.iter().map(move |rule| (&group.id, &rule.permission)));
            if let Some((id, rule)) = rules.find(|(_, rule)| flow.passes(&origin, rule)) {
                path.open.push(format!("{flow}: {id} admits {rule}"));
                continue;
            }
            let text = format!(
                "no rule of {} admits {flow} from the load balancer to {}",
                attached.join(", "),
                some_of(targets)
            );
            path.blocks_health_checks |= flow.health_check;
            let finding = bound.outage(text).code("blocked-by-security-group");
            path.blocked.push(self.with_remedy(finding, &flow, &origin, &attached));
        }
        path
    }

    /// The rule that the controller would make, or else one that the user has to.
    fn with_remedy(&self, finding: Finding, flow: &Flow, origin: &TrafficSource, attached: &[String]) -> Finding {
        let planned = attached.iter().filter_map(|id| Some((id, self.previews.rules.get(id)?)));
        let mut planned = planned.flat_map(|(id, change)| change.added.iter().map(move |rule| (id, rule)));
        if let Some((id, rule)) = planned.find(|(_, rule)| flow.passes(origin, rule)) {
            let fix = "the controller manages this rule, and adds it again within --sync-period; find out what \
                       removed it. This command adds it now";
            return finding.fix(fix).run(authorize(id, rule, Some(RULE_DESCRIPTION)));
        }
        let finding = finding.fix("add a rule; the controller does not manage this one");
        let preference = SecurityGroupPreference::new(&self.inspector.session.settings);
        let source =
            origin.groups.first().cloned().map(Source::Group).or(origin.ranges.first().copied().map(Source::Cidr));
        let (Some(chosen), Some(source)) = (preference.choose(attached, &self.account.groups).group, source) else {
            return finding;
        };
        let port = flow.port.into();
        let rule = Permission { protocol: flow.protocol.into(), from_port: port, to_port: port, source };
        finding.run(authorize(&chosen, &rule, None))
    }
}

fn authorize(security_group: &str, rule: &Permission, description: Option<&str>) -> String {
    let (list, mut source) = match &rule.source {
        Source::Group(id) => ("UserIdGroupPairs", json!({"GroupId": id})),
        Source::PrefixList(id) => ("PrefixListIds", json!({"PrefixListId": id})),
        Source::Cidr(IpNet::V4(range)) => ("IpRanges", json!({"CidrIp": range.to_string()})),
        Source::Cidr(IpNet::V6(range)) => ("Ipv6Ranges", json!({"CidrIpv6": range.to_string()})),
    };
    if let Some(description) = description {
        source["Description"] = description.into();
    }
    let rules =
        json!([{"IpProtocol": rule.protocol, "FromPort": rule.from_port, "ToPort": rule.to_port, list: [source]}]);
    let rules = for_the_shell(&rules.to_string());
    format!("aws ec2 authorize-security-group-ingress --group-id {security_group} --ip-permissions {rules}")
}

/// One kind of connection from a load balancer to a target.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Flow {
    protocol: &'static str,
    port: u16,
    traffic: bool,
    health_check: bool,
}

/// How a load balancer's connections look to a security group.
struct TrafficSource<'a> {
    groups: &'a [String],
    /// Of its subnets, in the targets' address family.
    ranges: Vec<IpNet>,
    /// Whether traffic may keep the clients' addresses, as through an NLB.
    transparent: bool,
}

impl<'a> TrafficSource<'a> {
    fn of(group: &TargetGroupSpec, balancer: &'a LoadBalancer, subnets: &[Subnet]) -> Self {
        let is_own = |subnet: &&Subnet| balancer.spec.subnets.iter().any(|mapping| mapping.subnet_id == subnet.id);
        let ranges = subnets.iter().filter(is_own).filter_map(|subnet| match group.ip_family {
            IpFamily::Ipv4 => subnet.ipv4.map(IpNet::V4),
            IpFamily::Ipv6 => subnet.ipv6.first().copied().map(IpNet::V6),
        });
        let transparent = balancer.spec.kind != BalancerKind::Application;
        Self { groups: &balancer.security_groups, ranges: ranges.collect(), transparent }
    }
}

impl Flow {
    fn all(group: &TargetGroupSpec, port: u16) -> Vec<Self> {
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

    fn passes(&self, origin: &TrafficSource, rule: &Permission) -> bool {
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
