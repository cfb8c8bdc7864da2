//! Without security groups on the NLB, source ranges become rules of the nodes' security groups. Those name a target
//! port and no Service, so the rule of one Service admits clients to every pod that has the port.

use ipnet::IpNet;
use k8s_openapi::apimachinery::pkg::util::intstr::IntOrString;
use lbc_aws_types::{BalancerSpec, TargetType};

use crate::api::{NetworkingPort, NetworkingProtocol};
use crate::assemble::contribution::RestrictedTargets;
use crate::assemble::stack::Attempt;
use crate::assemble::subnets;
use crate::diagnostic::{Code, Field};
use crate::model::{TargetGroup, Targets};

/// Where one member's rules would open another's pods, holds the one that is new. If both serve, either may have been
/// edited, so both are held.
pub(in crate::assemble::stack) fn check(attempt: &Attempt, balancer: &BalancerSpec, groups: &[TargetGroup]) {
    // Those that serve come first, so that a newcomer which is held for their sake holds no other newcomer.
    let mut members = attempt.voters.clone();
    members.sort_by_key(|member| !member.history.was_deployed);
    for member in members {
        let Some(restricted) = &member.restricted_targets else { continue };
        for other in attempt.active_voters().filter(|other| other.object != member.object) {
            if !member.history.was_deployed && other.is_newly_faulty() {
                continue;
            }
            let mut theirs = groups.iter().filter(|group| group.owner == other.object);
            let Some(range) = theirs.find_map(|group| stranger(attempt, balancer, group, restricted)) else { continue };
            let message = format!(
                "the NLB has no security groups, so the rule that admits {range} to the target port of {} would also admit it to the pods of {}",
                other.object, member.object
            );
            let fix = "give the two different target ports, written as numbers, or the same source ranges, or use another group";
            if member.history.was_deployed {
                other.report(Code::Conflict, &Field::Path("spec.ports".into()), &message, fix);
            }
            if member.is_active() && (other.history.was_deployed || !member.history.was_deployed) {
                member.report(Code::Unenforceable, &restricted.field, &message, fix);
            }
        }
    }
}

/// A range that the rules for `group` admit to the restricted targets, and that those keep out.
fn stranger(
    attempt: &Attempt,
    balancer: &BalancerSpec,
    group: &TargetGroup,
    restricted: &RestrictedTargets,
) -> Option<IpNet> {
    let Targets::Binding(binding) = &group.targets else { return None };
    let networking = binding.spec.networking.as_ref().filter(|_| group.spec.target_type == TargetType::Ip)?;
    let rules = networking.ingress.iter().filter(|rule| rule.ports.iter().any(|port| may_reach(port, restricted)));
    let blocks = rules.flat_map(|rule| &rule.from).filter_map(|peer| peer.ip_block.as_ref());
    let ranges = blocks.filter_map(|block| block.cidr.parse::<IpNet>().ok());
    // The restricted targets admit the NLB's own subnets too, for its health checks.
    let is_the_nlb = |range: &IpNet| {
        let ids: Vec<String> = balancer.subnets.iter().map(|mapping| mapping.subnet_id.clone()).collect();
        subnets::blocks(&ids, group.spec.ip_family, attempt.facts).is_ok_and(|own| own.contains(range))
    };
    ranges.filter(|range| !restricted.ranges.iter().any(|own| own.contains(range))).find(|range| !is_the_nlb(range))
}

/// A port's name can stand for any number, which only the pods tell.
fn may_reach(opened: &NetworkingPort, restricted: &RestrictedTargets) -> bool {
    restricted.ports.iter().any(|(protocol, port)| {
        let is_udp = matches!(opened.protocol, Some(NetworkingProtocol::Udp));
        let has_protocol = if is_udp { protocol.uses_udp() } else { protocol.uses_tcp() };
        let is_another = matches!((&opened.port, port), (Some(IntOrString::Int(a)), IntOrString::Int(b)) if a != b);
        has_protocol && !is_another
    })
}
