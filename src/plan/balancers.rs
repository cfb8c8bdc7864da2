//! Load balancers: their creation, placement and security groups.

use std::collections::BTreeSet;
use std::time::Duration;

use lbc_aws::{BalancerKind, BalancerSpec, BalancerState, IpAddressType, SubnetMapping, Switch};

use super::attributes::{AttributesOf, Bearer};
use super::describe::{Differences, list};
use super::planner::Planner;
use super::step::OnRefusal;
use super::tags::Tagged;
use super::{ObservedBalancer, Read, Step, Write};
use crate::diagnostic::Code;
use crate::model::{Balancer, Shared};

const MOST_SECURITY_GROUPS: usize = 5;
/// How long a security group that is no longer wanted stays attached while nodes learn to admit its successor.
const NODE_RULES_PATIENCE: Duration = Duration::from_secs(10);

impl Planner<'_> {
    pub(super) fn balancers(&mut self) {
        for wanted in &self.stack.balancers {
            match self.pairs.balancers.get(wanted.resource.as_str()).copied() {
                Some(live) => self.update_balancer(wanted, live),
                None => self.create_balancer(wanted),
            }
        }
        if self.stack.balancers.is_empty() && !self.stack.members.is_empty() {
            self.observed.balancers.iter().for_each(|live| self.listeners(&[], live, false));
        }
    }

    /// Whether it takes requests. A provisioning one is looked at again once a run, until it does.
    pub(super) fn is_active(&mut self, live: &ObservedBalancer) -> bool {
        let balancer = &live.balancer;
        if balancer.state == BalancerState::Provisioning {
            self.known(self.observed.details.states_read.get(&balancer.arn), || Read::State(balancer.arn.clone()));
            let waited = self.waited(format!("provision {}", balancer.arn));
            self.poll(waited);
            self.look_again_in(self.policy.provisioning_poll.max(Duration::from_secs(1)));
        }
        balancer.state.serves()
    }

    fn security_group_ids(&self, wanted: &Balancer) -> Option<Vec<String>> {
        let ids: Option<BTreeSet<_>> =
            wanted.security_groups.iter().map(|group| self.security_group_id(group)).collect();
        ids.map(Vec::from_iter)
    }

    fn create_balancer(&mut self, wanted: &Balancer) {
        let (stack, observed, spec) = (self.stack, self.observed, &wanted.spec);
        let groups_exist = stack.target_groups.iter().all(|group| self.pairs.groups.contains_key(&*group.resource));
        let Some(security_groups) = self.security_group_ids(wanted).filter(|_| groups_exist) else { return };
        if self.namesake(wanted).is_some() {
            return;
        }
        let predecessor = self.pairs.outgoing.iter().find(|old| observed.role_of(&stack.id, old) == wanted.resource);
        let cause = match predecessor.map(|old| &old.balancer) {
            Some(old) => {
                let (from, to) = (old.spec.scheme, spec.scheme);
                format!("scheme: {from} -> {to}; the DNS name changes from {}", old.dns_name)
            }
            None => format!("{} {}, in {}", spec.scheme, spec.kind, list(subnet_ids(spec))),
        };
        let write = Write::CreateBalancer {
            spec: spec.clone(),
            security_groups,
            tags: self.tracked(&wanted.resource, &wanted.tags),
        };
        self.step(Step::new(write, format!("load balancer {}", spec.name), cause).replacing(predecessor.is_some()));
    }

    fn update_balancer(&mut self, wanted: &Balancer, live: &ObservedBalancer) {
        let (arn, spec) = (live.balancer.arn.as_str(), &live.balancer.spec);
        let subject = || format!("load balancer {}", spec.name);
        if live.balancer.state == BalancerState::Failed {
            let fix = "delete it in AWS, and it is created again";
            self.note(Code::AwsRefused, &[], format!("AWS could not set up {}", subject()), fix);
        }
        if let Some(tags) = self.observed.tags.get(arn) {
            let tagged = Tagged { id: arn, subject: &subject, live: tags, owner: None };
            self.tags(tagged, &self.tracked(&wanted.resource, &wanted.tags));
        }
        self.attach_security_groups(wanted, live);
        // The subnets were chosen for the wanted scheme, which a load balancer that could not be replaced lacks.
        if spec.scheme == wanted.spec.scheme {
            self.placement(&wanted.spec, live);
            self.point_out_fixed_settings(wanted, spec);
        }
        let bearer = Bearer::Balancer(spec);
        let resource = AttributesOf { bearer, arn, subject: &subject, owners: &[], on_refusal: OnRefusal::Report };
        self.attributes(resource, &wanted.attributes);
        let guarded = self.addons(&wanted.addons, live);
        if self.rival_for_groups(wanted).is_none() {
            self.listeners(&wanted.listeners, live, guarded);
        }
    }

    /// New groups are attached before old ones go, and the old ones stay until the nodes admit the new.
    fn attach_security_groups(&mut self, wanted: &Balancer, live: &ObservedBalancer) {
        let Some(mut groups) = self.security_group_ids(wanted) else { return };
        let balancer = &live.balancer;
        let attached: BTreeSet<&String> = balancer.security_groups.iter().collect();
        let subject = format!("load balancer {}", balancer.spec.name);
        if balancer.spec.kind == BalancerKind::Network && attached.is_empty() != groups.is_empty() {
            let message = format!("AWS cannot give {subject} its first security group, or take its last");
            return self.note(Code::NotApplied, &[], message, "delete the object and create it again, for a new NLB");
        }
        let leaving: Vec<String> = attached.iter().filter(|id| !groups.contains(id)).map(|id| (*id).clone()).collect();
        if !leaving.is_empty() && groups.len() + leaving.len() <= MOST_SECURITY_GROUPS {
            let arriving = groups.iter().any(|id| !attached.contains(id));
            let rebinding = self.plan.chains.iter().flatten().any(|step| matches!(step.write, Write::UpdateBinding(_)));
            let unsettled = rebinding || self.observed.bindings.iter().any(|binding| !binding.settled);
            if arriving || (unsettled && !self.has_elapsed(format!("detach {}", balancer.arn), NODE_RULES_PATIENCE)) {
                groups.extend(leaving);
                groups.sort();
            }
        }
        let mut differences = Differences::default();
        differences.compare("security groups", Some(list(&attached)), Some(list(&groups)));
        let private_link_rules = wanted.private_link_rules.filter(|_| !groups.is_empty());
        differences.compare_stated("inbound rules on PrivateLink", balancer.private_link_rules, private_link_rules);
        if let Some(cause) = differences.cause() {
            let write = Write::SetSecurityGroups { arn: balancer.arn.clone(), groups, private_link_rules };
            self.step(Step::new(write, subject, cause).guarding(&self.stack.authors.of([Shared::Access])));
        }
    }

    fn placement(&mut self, wanted: &BalancerSpec, live: &ObservedBalancer) {
        let (arn, found) = (&live.balancer.arn, &live.balancer.spec);
        let authors = self.stack.authors.of([Shared::Placement]);
        let step = |write, cause| Step::new(write, format!("load balancer {}", found.name), cause).of(&authors);
        let mut differences = Differences::default();
        differences.compare("subnets", Some(list(subnet_ids(found))), Some(list(subnet_ids(wanted))));
        differences.compare_stated(
            "source NAT prefix",
            found.source_nat_prefix.or(Some(Switch::Off)),
            wanted.source_nat_prefix,
        );
        for (old, new) in same_subnets(found, wanted) {
            let chosen = new.source_nat_prefix.as_ref().filter(|prefix| *prefix != "auto_assigned");
            differences.compare_stated("source NAT prefix", old.source_nat_prefix.as_ref(), chosen);
            // An NLB takes chosen IPv6 addresses only as it turns dual-stack.
            if found.ip_address_type == IpAddressType::Ipv4 {
                differences.compare_stated("IPv6 address", old.ipv6.as_ref(), new.ipv6.as_ref());
            }
        }
        let subnets =
            differences.cause().map(|cause| step(Write::SetSubnets { arn: arn.clone(), spec: wanted.clone() }, cause));
        let covered = subnets.is_some() && wanted.kind == BalancerKind::Network;
        let address_type = (found.ip_address_type != wanted.ip_address_type && !covered).then(|| {
            let write = Write::SetAddressType { arn: arn.clone(), address_type: wanted.ip_address_type };
            step(write, format!("address type: {} -> {}", found.ip_address_type, wanted.ip_address_type))
        });
        // Dual-stack needs IPv6 on every subnet, so it is the last to come and the first to go.
        let mut chain: Vec<Step> = subnets.into_iter().chain(address_type).collect();
        if wanted.ip_address_type == IpAddressType::Ipv4 {
            chain.reverse();
        }
        self.chain(chain);
        if found.ipam_pool != wanted.ipam_pool {
            let cause = format!("IPAM pool: {} -> {}", list(&found.ipam_pool), list(&wanted.ipam_pool));
            self.step(step(Write::SetIpamPool { arn: arn.clone(), pool: wanted.ipam_pool.clone() }, cause));
        }
    }

    fn point_out_fixed_settings(&mut self, wanted: &Balancer, found: &BalancerSpec) {
        let mut fixed = Differences::default();
        fixed.compare_stated("name", Some(&found.name), wanted.named_by_user.then_some(&wanted.spec.name));
        fixed.compare_stated(
            "customer-owned pool",
            found.customer_owned_pool.as_ref(),
            wanted.spec.customer_owned_pool.as_ref(),
        );
        for (old, new) in same_subnets(found, &wanted.spec) {
            fixed.compare_stated("Elastic IP", old.allocation_id.as_ref(), new.allocation_id.as_ref());
            fixed.compare_stated("private address", old.private_ipv4.as_ref(), new.private_ipv4.as_ref());
        }
        if let Some(changes) = fixed.cause() {
            let message = format!("AWS cannot change this on load balancer {}: {changes}", found.name);
            let fix = "restore the value, or delete the object and create it again, which gives a new DNS name";
            self.note(Code::NotApplied, &[], message, fix);
        }
    }
}

fn subnet_ids(spec: &BalancerSpec) -> BTreeSet<&String> {
    spec.subnets.iter().map(|mapping| &mapping.subnet_id).collect()
}

fn same_subnets<'a>(
    old: &'a BalancerSpec,
    new: &'a BalancerSpec,
) -> impl Iterator<Item = (&'a SubnetMapping, &'a SubnetMapping)> {
    old.subnets.iter().filter_map(|old| Some((old, new.subnets.iter().find(|new| new.subnet_id == old.subnet_id)?)))
}
