//! Reads the members of a stack, and has them assembled into one ALB.

use lbc_aws_types::BalancerKind;

use super::membership::{has_a_say, trade_places};
use super::parse::{self, ParsedIngress};
use super::remote::{self, RemoteMembers};
use super::{contribution, lookup};
use crate::assemble::contribution::{Attribution, Conventions, MemberRole, MemberStanding, WithoutCertificate};
use crate::assemble::networking::Layout;
use crate::assemble::{Assembler, hosts, names};
use crate::cluster::{Cluster, Ingress};
use crate::diagnostic::{Code, Field, ObjectRef};
use crate::facts::Facts;
use crate::model::{HostOwners, Membership, Stack, StackId};
use crate::settings::Settings;

/// Never fails: a member with an error is held, and the others are built.
pub fn build(membership: &Membership, cluster: &Cluster, settings: &Settings, facts: &Facts) -> Stack {
    build_with(membership, None, cluster, settings, facts)
}

/// `draft` stands in for the cluster's Ingress of the same name.
pub(super) fn build_with(
    membership: &Membership,
    draft: Option<&Ingress>,
    cluster: &Cluster,
    settings: &Settings,
    facts: &Facts,
) -> Stack {
    let id = &membership.id;
    let find = |object: &ObjectRef| {
        let drafted = draft.filter(|draft| draft.meta.namespace == object.namespace && draft.meta.name == object.name);
        drafted.or_else(|| cluster.ingresses.get(&object.namespace, &object.name).map(AsRef::as_ref))
    };
    let mut members = Vec::new();
    for member in &membership.members {
        let Some(ingress) = find(&member.object) else { continue };
        members.push(parse::ingress(ingress, member.suspended, cluster, settings, facts.offline));
    }
    let is_anyone_built = members.iter().any(|member| member.standing != MemberStanding::Suspended);
    if is_anyone_built {
        // This comes first, so that no certificate is requested for another namespace's host.
        let host_owners = hosts::owners(cluster);
        members.iter().for_each(|member| check_hosts(member, &host_owners));
    }
    let remote = RemoteMembers::narrow(&membership.remote, &mut members);
    for member in members.iter_mut().filter(|_| is_anyone_built) {
        match remote.without_routes.contains(member.object()) {
            true => lookup::shared_names(member, facts),
            false => lookup::resolve(member, cluster, settings, facts),
        }
    }
    let ingresses: Vec<&Ingress> = members.iter().map(|member| member.ingress).collect();
    let contribute = |member| {
        let role = role(&member, &ingresses, id, cluster, settings);
        contribution::of(member, role, id, cluster, settings)
    };
    let mut contributions: Vec<_> = members.into_iter().map(contribute).collect();
    remote::withhold_certificates(&mut contributions, &remote.without_routes);

    let conventions = &Conventions {
        kind: BalancerKind::Application,
        default_scheme: settings.default_load_balancer_scheme,
        balancer_name: &|scheme| names::ingress_balancer(&settings.cluster_name, id, scheme),
        security_group_name: names::ingress_security_group(&settings.cluster_name, id),
        binding_layout: Layout::Ingress,
        prunes_hidden_rules: true,
        without_certificate: WithoutCertificate::Refuse,
        attribution: Attribution::Stating,
    };
    let mut stack = Assembler { membership, conventions, cluster, settings, facts }.assemble(contributions);
    remote.hold_whoever_lacks_their_rules(&mut stack, &facts.live);
    remote.hold_unless_a_resident_is_served(&mut stack, &facts.live);
    stack
        .diagnostics
        .retain(|found| found.is_error() || found.code == Code::Waiting || !membership.remote.contains(&found.object));
    stack.diagnostics.extend(remote::surplus_warnings(membership, cluster));
    stack.diagnostics.sort();
    stack
}

fn role(member: &ParsedIngress, all: &[&Ingress], id: &StackId, cluster: &Cluster, settings: &Settings) -> MemberRole {
    if member.will_be_served() || has_a_say(member.ingress, id, cluster, settings) {
        MemberRole::Peer
    } else if all.iter().any(|other| trade_places(member.ingress, other, cluster, settings)) {
        // Two members that swap groups would each wait for the other to let go of its restrictions.
        MemberRole::Superseded
    } else {
        MemberRole::Bystander
    }
}

/// Reports the first host that is another namespace's.
fn check_hosts(member: &ParsedIngress, owners: &HostOwners) {
    let spec = &member.ingress.spec;
    let namespace = &member.object().namespace;
    let of_rules = spec.rules.iter().enumerate().map(|(index, rule)| (&rule.host, format!("spec.rules[{index}].host")));
    let of_tls = spec.tls.iter().enumerate();
    let of_tls =
        of_tls.flat_map(|(index, tls)| tls.hosts.iter().map(move |host| (host, format!("spec.tls[{index}].hosts"))));
    let named = of_rules.chain(of_tls).map(|(host, path)| (hosts::check(host, namespace, owners), Field::Path(path)));
    let in_conditions =
        member.routes.rules.iter().map(|route| {
            (hosts::check_conditions(&route.conditions, namespace, owners), route.conditions_field.clone())
        });
    if let Some((fault, field)) = named.chain(in_conditions).find_map(|(result, field)| Some((result.err()?, field))) {
        member.reader.add(fault.on(member.object(), field));
    }
}
