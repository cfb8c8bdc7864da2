//! The effect of our own writes on what we know, so that nothing is read back.

use std::sync::Arc;

use lbc_aws_types::{
    Attributes, BalancerKind, InboundRule, Listener, ListenerSpec, LoadBalancer, Protection, Rule, RuleSpec,
    SecurityGroup, Tags, TargetGroup,
};

use crate::plan::canonical::without_secret;
use crate::plan::{Observed, ObservedBalancer, ObservedListener, Reply, Write};

impl Observed {
    pub fn record(&mut self, write: Write, reply: Reply) {
        match (write, reply) {
            (Write::CreateBalancer { tags, .. }, Reply::Balancer(balancer)) => self.add_balancer(*balancer, tags),
            (write, Reply::Created(id)) => {
                self.add(write, id);
            }
            (write, _) => {
                if self.change(write).is_some() {
                    self.drop_details_of_the_deleted();
                }
            }
        }
    }

    /// After a failed write to WAF, Shield or the reserved capacity, which may have had its effect or found another state.
    pub(crate) fn forget_addon(&mut self, write: &Write) {
        let details = &mut self.details;
        match write {
            Write::SetWebAcl { arn, .. } => details.web_acls.retain(|other, _| other != arn),
            Write::SetClassicWebAcl { arn, .. } => details.classic_web_acls.retain(|other, _| other != arn),
            Write::Protect { arn, .. } | Write::Unprotect { arn, .. } => {
                details.protections.retain(|other, _| other != arn);
            }
            Write::Reserve { arn, .. } => details.capacities.retain(|other, _| other != arn),
            _ => {}
        }
    }

    fn add_balancer(&mut self, balancer: LoadBalancer, tags: Tags) {
        let arn = balancer.arn.clone();
        self.details.attributes.insert(arn.clone(), Attributes::new());
        self.details.web_acls.insert(arn.clone(), None);
        self.details.classic_web_acls.insert(arn.clone(), None);
        self.details.protections.insert(arn.clone(), None);
        self.details.capacities.insert(arn.clone(), None);
        self.details.states_read.insert(arn.clone());
        self.tags.insert(arn, tags.into());
        self.balancers.push(ObservedBalancer::new(balancer));
    }

    fn add(&mut self, write: Write, id: String) -> Option<()> {
        match write {
            Write::CreateSecurityGroup { name, shared, tags } => {
                let group = SecurityGroup { id, name, tags, inbound: Vec::new() };
                if shared { self.shared_security_group = Some(group) } else { self.security_groups.push(group) }
            }
            Write::CreateTargetGroup { spec, tags, .. } => {
                // The one default that every Service states, and that would otherwise cost a write each.
                let known = [("proxy_protocol_v2.enabled".to_owned(), "false".to_owned())];
                self.details.attributes.insert(id.clone(), known.into());
                self.details
                    .targets
                    .extend((spec.target_type == lbc_aws_types::TargetType::Alb).then(|| (id.clone(), vec![])));
                self.tags.insert(id.clone(), tags.into());
                self.target_groups.retain(|group| group.arn != id);
                self.target_groups.push(TargetGroup {
                    arn: id,
                    vpc_id: None,
                    spec,
                    balancer_arns: Vec::new(),
                    encrypts_connection_ids: false,
                });
            }
            Write::CreateListener { balancer, spec, tags } => {
                self.details.attributes.insert(id.clone(), Attributes::new());
                self.details.certificates.insert(id.clone(), Vec::new());
                self.tags.insert(id.clone(), tags.into());
                let listener = Listener { arn: id, spec: stored_listener(spec, None) };
                let owner = self.balancers.iter_mut().find(|live| live.balancer.arn == balancer)?;
                owner.listeners.push(ObservedListener::new(listener));
            }
            Write::CreateRule { listener, priority, spec, tags } => {
                self.tags.insert(id.clone(), tags.into());
                let rules = &mut self.listeners_mut().find(|live| live.listener.arn == listener)?.rules;
                let place = rules.partition_point(|rule| rule.priority < priority);
                rules.insert(place, Rule { arn: id, priority, spec: stored_rule(spec) });
            }
            Write::Protect { arn, name } => {
                self.details.protections.insert(arn, Some(Protection { id, name }));
            }
            _ => {}
        }
        None
    }

    /// `Some` if a resource was deleted.
    fn change(&mut self, write: Write) -> Option<()> {
        let details = &mut self.details;
        match write {
            Write::Authorize { security_group, permissions } => {
                let rules =
                    permissions.into_iter().map(|permission| InboundRule { permission, description: "".into() });
                self.security_group_mut(&security_group)?.inbound.extend(rules);
            }
            Write::Revoke { security_group, permissions } => {
                self.security_group_mut(&security_group)?
                    .inbound
                    .retain(|rule| !permissions.contains(&rule.permission));
            }
            Write::Tag { id, tags } => self.tags_mut(&id)?.extend(tags),
            Write::Untag { id, keys } => self.tags_mut(&id)?.retain(|key, _| !keys.contains(key)),
            Write::SetAttributes { arn, attributes, .. } => details.attributes.get_mut(&arn)?.extend(attributes),
            Write::SetHealthCheck { arn, check } => {
                self.target_groups.iter_mut().find(|group| group.arn == arn)?.spec.health_check = check;
            }
            Write::Register { target_group, target } => details.targets.get_mut(&target_group)?.push(target),
            Write::Deregister { target_group, target } => {
                details.targets.get_mut(&target_group)?.retain(|live| *live != target)
            }
            Write::SetSubnets { arn, spec } => {
                let live = self.balancer_mut(&arn)?;
                live.zones.clear();
                live.spec.subnets = spec.subnets;
                live.spec.source_nat_prefix = spec.source_nat_prefix.or(live.spec.source_nat_prefix);
                if spec.kind == BalancerKind::Network {
                    live.spec.ip_address_type = spec.ip_address_type;
                }
            }
            Write::SetAddressType { arn, address_type } => self.balancer_mut(&arn)?.spec.ip_address_type = address_type,
            Write::SetSecurityGroups { arn, groups, private_link_rules } => {
                let live = self.balancer_mut(&arn)?;
                live.security_groups = groups;
                live.private_link_rules = private_link_rules.or(live.private_link_rules);
            }
            Write::SetIpamPool { arn, pool } => self.balancer_mut(&arn)?.spec.ipam_pool = pool,
            Write::SetWebAcl { arn, acl } => {
                details.web_acls.insert(arn, acl);
            }
            Write::SetClassicWebAcl { arn, acl } => {
                details.classic_web_acls.insert(arn, acl);
            }
            Write::Unprotect { arn, .. } => {
                details.protections.insert(arn, None);
            }
            Write::Reserve { arn, units } => {
                details.capacities.insert(arn, units);
            }
            Write::ModifyListener { arn, spec } => {
                let live = &mut self.listeners_mut().find(|live| live.listener.arn == arn)?.listener.spec;
                let protocol_changes = live.protocol != spec.protocol;
                *live = stored_listener(spec, Some(live));
                if protocol_changes {
                    self.details.attributes.remove(&arn);
                    self.details.certificates.remove(&arn);
                }
            }
            Write::AddCertificate { listener, certificate } => {
                details.certificates.get_mut(&listener)?.push(certificate)
            }
            Write::RemoveCertificate { listener, certificate } => {
                details.certificates.get_mut(&listener)?.retain(|live| *live != certificate);
            }
            Write::ModifyRule { arn, spec, .. } => {
                let mut rules = self.listeners_mut().flat_map(|live| &mut live.rules);
                rules.find(|rule| rule.arn == arn)?.spec = stored_rule(spec);
            }
            Write::SetPriorities { priorities } => self.listeners_mut().for_each(|live| renumber(live, &priorities)),
            Write::CreateBinding(binding) | Write::UpdateBinding(binding) => {
                self.bindings.retain(|live| (&live.namespace, &live.name) != (&binding.namespace, &binding.name));
                self.bindings.push(*binding);
            }
            Write::DeleteBinding { namespace, name, .. } => {
                self.bindings.iter_mut().find(|live| live.namespace == namespace && live.name == name)?.deleting = true;
            }
            write => return self.remove(write),
        }
        None
    }

    fn remove(&mut self, write: Write) -> Option<()> {
        if let Write::DeleteListener { arn } | Write::DeleteRule { arn } = &write {
            self.details.deleted.insert(arn.clone());
        }
        match write {
            Write::DeleteSecurityGroup { id } => self.security_groups.retain(|group| group.id != id),
            Write::DeleteTargetGroup { arn } => self.target_groups.retain(|group| group.arn != arn),
            Write::DeleteBalancer { arn } => self.balancers.retain(|live| live.balancer.arn != arn),
            Write::DeleteListener { arn } => {
                self.balancers.iter_mut().for_each(|owner| owner.listeners.retain(|live| live.listener.arn != arn));
            }
            Write::DeleteRule { arn } => {
                self.listeners_mut().for_each(|live| live.rules.retain(|rule| rule.arn != arn))
            }
            _ => return None,
        }
        Some(())
    }

    fn drop_details_of_the_deleted(&mut self) {
        let existing: std::collections::BTreeSet<String> = self.arns().cloned().collect();
        self.tags.retain(|arn, _| existing.contains(arn));
        self.details.attributes.retain(|arn, _| existing.contains(arn));
    }

    fn listeners_mut(&mut self) -> impl Iterator<Item = &mut ObservedListener> {
        self.balancers.iter_mut().flat_map(|live| &mut live.listeners)
    }

    fn balancer_mut(&mut self, arn: &str) -> Option<&mut LoadBalancer> {
        self.balancers.iter_mut().map(|live| &mut live.balancer).find(|balancer| balancer.arn == arn)
    }

    fn security_group_mut(&mut self, id: &str) -> Option<&mut SecurityGroup> {
        self.security_groups.iter_mut().chain(&mut self.shared_security_group).find(|group| group.id == id)
    }

    fn tags_mut(&mut self, id: &str) -> Option<&mut Tags> {
        if self.tags.contains_key(id) {
            return self.tags.get_mut(id).map(Arc::make_mut);
        }
        self.security_group_mut(id).map(|group| &mut group.tags)
    }
}

fn stored_rule(spec: RuleSpec) -> RuleSpec {
    RuleSpec { actions: without_secret(spec.actions), ..spec }
}

fn stored_listener(mut spec: ListenerSpec, before: Option<&ListenerSpec>) -> ListenerSpec {
    if let Some(before) = before.filter(|before| before.protocol == spec.protocol) {
        spec.ssl_policy = spec.ssl_policy.or_else(|| before.ssl_policy.clone());
        spec.alpn = spec.alpn.or(before.alpn);
        spec.mutual_tls = spec.mutual_tls.or_else(|| before.mutual_tls.clone());
    }
    ListenerSpec { default_actions: without_secret(spec.default_actions), ..spec }
}

fn renumber(listener: &mut ObservedListener, priorities: &[(String, u32)]) {
    for rule in &mut listener.rules {
        rule.priority = priorities.iter().find(|(arn, _)| *arn == rule.arn).map_or(rule.priority, |(_, new)| *new);
    }
    listener.rules.sort_by_key(|rule| rule.priority);
}
