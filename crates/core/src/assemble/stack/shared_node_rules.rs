//! Without security groups on an NLB, source ranges become rules of the nodes' security groups. Those name a port and no
//! Service, so the rule of one binding admits clients to the pods behind every other NLB that have the port.
//!
//! Whoever brings such a clash is held, and one that is live already stays. `service_group::target_rules` compares the
//! Services of one group, which are built together.

use ipnet::IpNet;
use k8s_openapi::apimachinery::pkg::util::intstr::IntOrString;
use lbc_aws_types::TargetType;

use super::{Attempt, Participant};
use crate::api::{NetworkingPort, NetworkingProtocol, TargetGroupBindingSpec};
use crate::assemble::networking;
use crate::assemble::security_groups::Sources;
use crate::cluster::{Cluster, TargetGroupBinding};
use crate::diagnostic::{Code, Field, Kind};
use crate::model::{Stack, StackId, Targets};

const FIX: &str = "give the two different target ports or the same source ranges, or use an NLB with security groups";

/// One range on one port.
#[derive(Clone, Copy, PartialEq)]
struct Admission {
    range: IpNet,
    is_udp: bool,
    /// `None` for every port.
    port: Option<u16>,
}

impl Admission {
    fn shares_a_port(self, other: Self) -> bool {
        self.is_udp == other.is_udp && self.port.zip(other.port).is_none_or(|(own, theirs)| own == theirs)
    }

    fn includes(self, other: Self) -> bool {
        self.shares_a_port(other) && self.range.contains(&other.range)
    }
}

/// Whom one binding admits to its pods.
struct PodAccess {
    /// As `namespace/name`.
    service: String,
    all: Vec<Admission>,
    /// Without the subnets of its own load balancer.
    clients: Vec<Admission>,
    /// Whether the clients are those of stated source ranges, and not a default.
    is_restricted: bool,
    /// The ranges in the manifest of its Service or Gateway, which the binding may not have yet.
    stated: Vec<IpNet>,
}

impl PodAccess {
    fn of(
        stack: Option<&StackId>,
        namespace: &str,
        spec: &TargetGroupBindingSpec,
        vpc: &[IpNet],
        cluster: &Cluster,
    ) -> Self {
        let bound = || networking::client_ranges(spec.networking.as_ref()?, vpc);
        let stated = match stack.and_then(|stack| cluster.gateway_of(stack)) {
            Some(gateway) => match cluster.source_ranges_of(gateway) {
                Some(texts) => Some(Sources::parse_ranges(texts).unwrap_or_default()),
                // It keeps those of a configuration that it has lost. The VPC's blocks may be an earlier default.
                None => bound().filter(|ranges| !ranges.iter().all(|range| vpc.contains(range))),
            },
            None => cluster.services.get(namespace, &spec.service_ref.name).and_then(|one| Sources::ranges_of(one)),
        };
        // While an edit of the ranges is held, the binding goes on enforcing the earlier ones.
        let enforced = stated.as_ref().and(stack).and_then(|_| bound()).unwrap_or_default();
        let stated = stated.unwrap_or_default();
        // The defaults are everybody, the VPC and the load balancer's subnets.
        let is_stated = |range: &IpNet| {
            stated.contains(range) || enforced.contains(range) || !vpc.iter().any(|block| block.contains(range))
        };
        let all = admissions(namespace, spec, cluster);
        let mut clients = all.clone();
        clients.retain(|one| is_stated(&one.range) || vpc.contains(&one.range));
        let is_restricted =
            clients.iter().any(|one| is_stated(&one.range)) && clients.iter().all(|one| one.range.prefix_len() > 0);
        let service = format!("{namespace}/{}", spec.service_ref.name);
        Self { service, all, clients, is_restricted, stated }
    }

    /// Whether the rule lets in clients whom this binding keeps out.
    fn is_opened_by(&self, rule: Admission) -> bool {
        let reaches =
            |own: &Admission| own.shares_a_port(rule) && own.range.addr().is_ipv4() == rule.range.addr().is_ipv4();
        self.is_restricted && self.clients.iter().any(reaches) && !self.admits(rule)
    }

    fn asks_for(&self, rule: Admission) -> bool {
        self.stated.iter().any(|range| range.contains(&rule.range))
    }

    fn admits(&self, rule: Admission) -> bool {
        self.all.iter().any(|own| own.includes(rule))
    }
}

/// Whether deploying the stack would change such a rule. The comparison sees only the bindings that exist, so two of
/// these stacks must not be built and deployed side by side.
pub fn changes_shared_node_rules(stack: &Stack, cluster: &Cluster) -> bool {
    stack.target_groups.iter().any(|group| {
        let Targets::Binding(wanted) = &group.targets else { return false };
        let is_the_same = |live: &TargetGroupBinding| {
            live.meta.namespace == *wanted.namespace
                && live.spec.service_ref == wanted.spec.service_ref
                && live.spec.target_type == wanted.spec.target_type
                && live.spec.networking == wanted.spec.networking
        };
        admits_ranges_to_pods(&wanted.spec) && !cluster.bindings_labelled_for(&stack.id).any(is_the_same)
    })
}

pub(super) fn check(attempt: &Attempt, stack: &Stack) {
    for group in &stack.target_groups {
        let Targets::Binding(binding) = &group.targets else { continue };
        if admits_ranges_to_pods(&binding.spec)
            && let Some(member) = attempt.members.iter().find(|member| member.object == group.owner)
        {
            compare(attempt, member, &binding.namespace, &binding.spec);
        }
    }
}

fn compare(attempt: &Attempt, member: &Participant, namespace: &str, spec: &TargetGroupBindingSpec) {
    let cluster = attempt.cluster;
    let is_its_own = |one: &&TargetGroupBinding| {
        one.meta.namespace == *namespace && one.spec.service_ref.name == spec.service_ref.name
    };
    let is_a_members = |one: &TargetGroupBinding| {
        let mut services =
            attempt.members.iter().map(|other| &other.object).filter(|other| other.kind == Kind::Service);
        services.any(|other| one.meta.namespace == *other.namespace && one.spec.service_ref.name == other.name)
    };
    let bindings = cluster.bindings.iter().map(AsRef::as_ref).filter(|one| admits_ranges_to_pods(&one.spec));
    let (own, mut others): (Vec<&TargetGroupBinding>, Vec<_>) = bindings.partition(is_its_own);
    let id = &attempt.membership.id;
    // The backends of one Gateway have the same ranges, and get a change of them together.
    let is_its_gateways =
        |one: &TargetGroupBinding| !id.is_borrowed() && one.meta.labelled_stack().as_ref() == Some(id);
    others.retain(|one| !is_a_members(one) && !is_its_gateways(one));
    if others.is_empty() {
        return;
    }
    let vpc = match attempt.facts.vpc() {
        Ok(vpc) => &vpc.cidrs,
        Err(unavailable) => return member.blame(&Field::Object, unavailable.into()),
    };
    let access_of = |one: &TargetGroupBinding| {
        PodAccess::of(one.meta.labelled_stack().as_ref(), &one.meta.namespace, &one.spec, vpc, cluster)
    };
    let wanted = PodAccess::of(Some(id), namespace, spec, vpc, cluster);
    let live: Vec<PodAccess> = own.into_iter().map(access_of).collect();
    let field = &member.listeners.sources_at().field;
    for binding in others {
        let other = access_of(binding);
        if let Some(&rule) = other.clients.iter().find(|rule| wanted.is_opened_by(**rule)) {
            let message = describe(rule, &other, &wanted);
            // Holding it would keep nobody out whom its pods admit already.
            match live.iter().any(|live| live.is_opened_by(rule) || live.admits(rule)) {
                true => attempt.remark(member, Code::Inherited, field, message, FIX),
                false => member.report(Code::Unenforceable, field, message, FIX),
            }
        }
        // The ranges of a binding that somebody wrote by hand need not be meant to keep anybody out.
        let is_generated = binding.meta.labelled_stack().is_some();
        let mut new = wanted.clients.iter().filter(|rule| !live.iter().any(|live| live.admits(**rule)));
        if let Some(&rule) = new.find(|rule| is_generated && other.is_opened_by(**rule) && !other.asks_for(**rule)) {
            member.report(Code::Conflict, &Field::Object, describe(rule, &wanted, &other), FIX);
        }
    }
}

fn describe(rule: Admission, opener: &PodAccess, opened: &PodAccess) -> String {
    let port = rule.port.map_or("every port".into(), |port| format!("port {port}"));
    format!(
        "the NLB has no security groups, so the nodes' rule that admits {} to {port} for Service {} also admits it to the pods of Service {}",
        rule.range, opener.service, opened.service
    )
}

/// Node ports are left out, since no two Services have the same.
fn admits_ranges_to_pods(spec: &TargetGroupBindingSpec) -> bool {
    let mut peers = spec.networking.iter().flat_map(|networking| &networking.ingress).flat_map(|rule| &rule.from);
    spec.target_type == Some(TargetType::Ip) && peers.any(|peer| peer.ip_block.is_some())
}

fn admissions(namespace: &str, spec: &TargetGroupBindingSpec, cluster: &Cluster) -> Vec<Admission> {
    let every_tcp_port = [NetworkingPort::default()];
    let mut found = Vec::new();
    for rule in spec.networking.iter().flat_map(|networking| &networking.ingress) {
        let ranges = || rule.from.iter().filter_map(|peer| peer.ip_block.as_ref()?.cidr.parse::<IpNet>().ok());
        for stated in if rule.ports.is_empty() { &every_tcp_port[..] } else { &rule.ports } {
            let is_udp = matches!(stated.protocol, Some(NetworkingProtocol::Udp));
            let ports = match &stated.port {
                None => vec![None],
                Some(IntOrString::Int(number)) => Vec::from_iter(u16::try_from(*number).ok().map(Some)),
                Some(name) => numbers_of(name, namespace, &spec.service_ref.name, cluster).map(Some).collect(),
            };
            found.extend(
                ports.into_iter().flat_map(|port| ranges().map(move |range| Admission { range, is_udp, port })),
            );
        }
    }
    found
}

/// The numbers that a named target port has in the Service's pods.
fn numbers_of(name: &IntOrString, namespace: &str, service: &str, cluster: &Cluster) -> impl Iterator<Item = u16> {
    let ports = cluster.services.get(namespace, service).into_iter().flat_map(|service| &service.spec.ports);
    let named: Vec<_> = ports.filter(|port| port.target_port() == *name).map(|port| &port.name).collect();
    let listed = cluster.endpoint_slices.of_service(namespace, service).flat_map(|slice| &slice.ports);
    listed.filter(move |port| named.contains(&&port.name)).filter_map(|port| port.port)
}
