//! Somebody else's load balancer, for the cases that borrow one.

use lbc_aws_types::{
    BalancerKind, BalancerSpec, BalancerState, IpAddressType, Listener, ListenerSpec, LoadBalancer, Protocol, Scheme,
    Tags,
};

use crate::assemble::offline::{self, Offline};
use crate::facts::LiveBalancer;
use crate::model::LOAN_TAG;

/// From the words of a `# lent:` line. It faces the internet, behind the security group `sg-NAME`. An ALB listens for
/// HTTP on 80 and for HTTPS on 443, with the default certificate `owner`.
pub(super) fn balancer(line: &str) -> LiveBalancer {
    let mut words = line.split_whitespace();
    let name = words.next().unwrap();
    let kind = if words.next() == Some("alb") { BalancerKind::Application } else { BalancerKind::Network };
    let type_in_arn = if kind == BalancerKind::Application { "app" } else { "net" };
    let share = words.collect::<Vec<_>>().join(" ");
    let listener = |(port, protocol): (u16, Protocol)| {
        let default_certificate = protocol.is_secure().then(|| offline::arn("acm", "certificate/owner"));
        let spec = ListenerSpec { default_certificate, ..ListenerSpec::answering_404(port, protocol) };
        Listener { arn: format!("{name}/{port}"), spec }
    };
    let listeners = match kind {
        BalancerKind::Application => [(80, Protocol::Http), (443, Protocol::Https)].map(listener).into(),
        _ => Vec::new(),
    };
    let balancer = LoadBalancer {
        arn: offline::arn("elasticloadbalancing", &format!("loadbalancer/{type_in_arn}/{name}/0")),
        dns_name: format!("{name}.elb.example"),
        vpc_id: Offline::VPC_ID.into(),
        state: BalancerState::Active,
        spec: BalancerSpec {
            name: name.into(),
            kind,
            scheme: Scheme::InternetFacing,
            ip_address_type: IpAddressType::Ipv4,
            subnets: Vec::new(),
            source_nat_prefix: None,
            customer_owned_pool: None,
            ipam_pool: None,
        },
        zones: Vec::new(),
        security_groups: vec![format!("sg-{name}")],
        private_link_rules: None,
    };
    let tags: Tags = (!share.is_empty()).then(|| (format!("{LOAN_TAG}test"), share)).into_iter().collect();
    LiveBalancer { balancer, tags, listeners }
}
