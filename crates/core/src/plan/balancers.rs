//! Load balancers: their creation and placement.

use std::collections::BTreeSet;
use std::time::Duration;

use lbc_aws_types::{BalancerKind, BalancerSpec, BalancerState, IpAddressType, SubnetMapping, Switch};

use super::attributes::{AttributesOf, Bearer};
use super::describe::{Differences, list};
use super::planner::Planner;
use super::step::{OnRefusal, Stage};
use super::tags::Tagged;
use super::target_groups::next_name;
use super::trial::is_trial;
use super::{ObservedBalancer, Read, Step, Write};
use crate::diagnostic::Code;
use crate::model::{Balancer, SharedSetting};

impl Planner<'_> {
    pub(super) fn balancers(&mut self) {
        for wanted in &self.stack.balancers {
            match self.pairs.balancers.get(wanted.resource.as_str()).copied() {
                Some(live) if live.is_trial() => {
                    self.update_balancer(&self.trial_of(&self.with_inheritance(wanted, live)), live);
                }
                Some(live) => self.update_balancer(&self.with_inheritance(wanted, live), live),
                None if self.needs_trial(wanted) => {
                    self.check_certificates(wanted);
                    self.create_balancer(&self.trial_of(wanted));
                }
                None => self.create_balancer(wanted),
            }
        }
        if self.stack.balancers.is_empty() && !self.stack.members.is_empty() {
            self.observed.balancers.iter().for_each(|live| self.listeners(None, live, false));
        }
        if !self.stack.members.is_empty() {
            self.pairs.outgoing.clone().into_iter().for_each(|live| self.end_routes_of_a_predecessor(live));
        }
    }

    /// Whether it takes requests. A provisioning one is looked at again once a run, until it does.
    pub(super) fn is_active(&mut self, live: &ObservedBalancer) -> bool {
        let balancer = &live.balancer;
        if balancer.state == BalancerState::Provisioning {
            self.known(self.observed.details.states_read.get(&balancer.arn), || Read::State(balancer.arn.clone()));
            let waited = self.waited(format!("provision {}", balancer.arn));
            self.poll(waited);
            self.look_again_in(self.plan_settings.provisioning_poll.max(Duration::from_secs(1)));
        }
        balancer.state.serves()
    }

    /// Whether the targets will see it under other security groups or addresses than now.
    pub(super) fn changes_identity(&self, wanted: &Balancer, live: &ObservedBalancer) -> bool {
        let attached: BTreeSet<String> = live.balancer.security_groups.iter().cloned().collect();
        self.security_group_ids(wanted).is_none_or(|ids| ids != attached) || changes_addresses(&wanted.spec, live)
    }

    pub(super) fn create_balancer(&mut self, wanted: &Balancer) {
        let stack = self.stack;
        let observed = self.observed;
        let spec = &wanted.spec;
        let groups_exist =
            stack.target_groups.iter().all(|group| self.pairs.target_groups.contains_key(&*group.resource));
        let Some(security_groups) = self.security_group_ids(wanted).filter(|_| groups_exist) else { return };
        if self.plan.successor_is_in_doubt {
            return;
        }
        let predecessor = self.predecessor(wanted);
        let cause = match predecessor.map(|old| &old.balancer) {
            _ if is_trial(spec) => "tries the settings under another name, before the old one makes way".into(),
            Some(old) => {
                let from = old.spec.scheme;
                let to = spec.scheme;
                format!("scheme: {from} -> {to}; the DNS name changes from {}", old.dns_name)
            }
            None => format!("{} {}, in {}", spec.scheme, spec.kind, list(subnet_ids(spec))),
        };
        let mut spec = spec.clone();
        while observed.balancers.iter().any(|live| live.balancer.spec.name.eq_ignore_ascii_case(&spec.name)) {
            spec.name = next_name(&spec.name);
        }
        let write = Write::CreateBalancer {
            spec: spec.clone(),
            security_groups: security_groups.into_iter().collect(),
            tags: self.tracked(&wanted.resource, &wanted.tags),
        };
        self.step(
            Step::new(write, format!("load balancer {}", spec.name), cause)
                .replacing(predecessor.is_some() && !is_trial(&spec)),
        );
    }

    fn update_balancer(&mut self, wanted: &Balancer, live: &ObservedBalancer) {
        let arn = live.balancer.arn.as_str();
        let spec = &live.balancer.spec;
        let subject = || format!("load balancer {}", spec.name);
        if live.balancer.state == BalancerState::Failed {
            let fix = "delete it in AWS, and it is created again";
            self.note(Code::AwsRefused, &[], format!("AWS could not set up {}", subject()), fix);
        }
        if let Some(tags) = self.observed.tags.get(arn) {
            let tagged = Tagged { id: arn, subject: &subject, live: tags, owner: None };
            self.tags(tagged, &self.tracked(&wanted.resource, &wanted.tags));
        }
        let has_its_groups = self.attach_security_groups(wanted, live);
        // The subnets were chosen for the wanted scheme, which a load balancer that could not be replaced lacks.
        if spec.scheme == wanted.spec.scheme {
            self.placement(&wanted.spec, live);
            self.point_out_fixed_settings(wanted, spec);
        }
        let bearer = Bearer::Balancer(spec);
        let has_traffic = !live.listeners.is_empty();
        let resource =
            AttributesOf { bearer, arn, subject: &subject, owners: &[], on_refusal: OnRefusal::Report, has_traffic };
        self.attributes(&resource, &wanted.attributes);
        let has_its_acls = self.addons(&wanted.addons, live);
        if self.rival_for_groups(wanted).is_some() {
            self.check_certificates(wanted);
        }
        self.listeners(Some(wanted), live, has_its_groups && has_its_acls);
    }

    fn placement(&mut self, wanted: &BalancerSpec, live: &ObservedBalancer) {
        let arn = &live.balancer.arn;
        let found = &live.balancer.spec;
        let authors = self.stack.authors.of([SharedSetting::Placement]);
        // Listeners and target groups for IPv6 need the load balancer to have it first.
        let gains_ipv6 = wanted.ip_address_type != IpAddressType::Ipv4
            && (found.ip_address_type != wanted.ip_address_type
                || (wanted.source_nat_prefix == Some(Switch::On) && found.source_nat_prefix != Some(Switch::On)));
        let stage = if gains_ipv6 { Stage::Prepare } else { Stage::Adjust };
        let step =
            |write, cause| Step::new(write, format!("load balancer {}", found.name), cause).of(&authors).at(stage);
        if changes_addresses(wanted, live) && self.awaits_any_node_rules(live) {
            return;
        }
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
        let advice = "to swap an NLB's subnet within its zone, remove the old one first, and then add the new one";
        let subnets = differences.cause().map(|cause| Step {
            advice: (wanted.kind == BalancerKind::Network).then_some(advice),
            ..step(Write::SetSubnets { arn: arn.clone(), spec: wanted.clone() }, cause)
        });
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
            fixed.compare("Elastic IP", old.allocation_id.as_ref(), new.allocation_id.as_ref());
            if found.ip_address_type != IpAddressType::Ipv4 {
                fixed.compare_stated("IPv6 address", old.ipv6.as_ref(), new.ipv6.as_ref());
            }
            fixed.compare_stated("private address", old.private_ipv4.as_ref(), new.private_ipv4.as_ref());
        }
        if let Some(changes) = fixed.cause() {
            let message = format!("AWS cannot change this on load balancer {}: {changes}", found.name);
            let fix = "restore the value, or delete the object and create it again, which gives a new DNS name";
            self.note(Code::NotApplied, &[], message, fix);
        }
    }
}

/// The targets of a load balancer without security groups admit it by its subnets.
fn changes_addresses(wanted: &BalancerSpec, live: &ObservedBalancer) -> bool {
    let found = &live.balancer.spec;
    live.balancer.security_groups.is_empty() && found.scheme == wanted.scheme && subnet_ids(found) != subnet_ids(wanted)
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
