//! The tree from a load balancer through its listeners, rules and target groups to each target.

use std::collections::BTreeSet;

use lbc_aws::{Action, Actions, BalancerKind, Condition, LoadBalancer, Rule};
use lbc_core::binding::{Binding, some_of};
use lbc_core::diagnostic::{Kind, ObjectRef};
use lbc_core::model::matching::{covers, matches};
use lbc_core::plan::{Observed, ObservedBalancer, ObservedListener, describe_actions, describe_conditions};

use super::subject::Url;
use super::tree::Branch;
use crate::cli::inspect::{AccountSnapshot, Finding, Inspector, kubectl};
use crate::cli::terminal::{Tone, count};
use crate::reconcile::binding::BindingPreviews;
use crate::reconcile::stack::StackPreview;

pub struct RouteTree<'a> {
    inspector: &'a Inspector<'a>,
    account: &'a AccountSnapshot,
    bindings: &'a [Binding],
    passes: &'a BindingPreviews,
    object: &'a ObjectRef,
    url: Option<&'a Url>,
    /// The target groups that have been drawn in full.
    shown: BTreeSet<String>,
    pub findings: Vec<Finding>,
}

impl<'a> RouteTree<'a> {
    pub fn new(
        inspector: &'a Inspector<'a>,
        account: &'a AccountSnapshot,
        bindings: &'a [Binding],
        passes: &'a BindingPreviews,
        object: &'a ObjectRef,
        url: Option<&'a Url>,
    ) -> Self {
        Self { inspector, account, bindings, passes, object, url, shown: BTreeSet::new(), findings: Vec::new() }
    }

    pub async fn balancers(&mut self, preview: &StackPreview) -> Vec<Branch> {
        let mut trees = Vec::new();
        for live in &preview.observed.balancers {
            let LoadBalancer { spec, state, zones, dns_name, .. } = &live.balancer;
            let text =
                format!("{} load balancer {} ({}, {state}) in {}", spec.kind, spec.name, spec.scheme, zones.join(", "));
            let mut tree = Branch::new(Tone::Strong, text).with([Branch::plain(format!("DNS name {dns_name}"))]);
            tree.children.extend(self.loan(&preview.observed, live).map(Branch::plain));
            for listener in &live.listeners {
                if self.url.map_or_else(
                    || self.concerns(preview, live, listener),
                    |url| url.port == listener.listener.spec.port,
                ) {
                    tree.children.push(self.listener(preview, &live.balancer, listener).await);
                }
            }
            if let Some(url) = self.url.filter(|url| live.listener(url.port).is_none()) {
                let ports = some_of(live.listeners.iter().map(|listener| listener.listener.spec.port));
                let finding =
                    Finding::broken(format!("{} has no listener on port {}, only on {ports}", spec.name, url.port));
                self.findings.push(finding.fix("add the port, or change the URL").run(kubectl("edit", self.object)));
            }
            trees.push(tree);
        }
        trees
    }

    /// The listeners of a borrowed NLB, or of a group's, are those of several Services.
    fn concerns(&self, preview: &StackPreview, balancer: &ObservedBalancer, live: &ObservedListener) -> bool {
        let mut wanted = preview.stack.balancers.iter().flat_map(|balancer| &balancer.listeners);
        let owners = wanted.find(|one| one.spec.port == live.listener.spec.port).map(|one| &one.owners);
        !(balancer.is_borrowed || preview.stack.id.is_service_group())
            || balancer.has_foreign_listeners()
            || owners.is_none_or(|owners| owners.contains(self.object))
    }

    fn loan(&self, observed: &Observed, live: &ObservedBalancer) -> Option<String> {
        let what = if live.balancer.spec.kind == BalancerKind::Application { "priorities" } else { "ports" };
        let loans = observed.loans(live);
        match loans.share_of(&self.inspector.session.settings.cluster_name) {
            Ok(share) if live.is_borrowed => Some(format!("borrowed, with the {what} {share}")),
            Err(_) if live.is_borrowed => Some("borrowed, without its owner's consent".into()),
            _ => (!loans.is_empty()).then(|| format!("lends the {what} {}", loans.lent(None))),
        }
    }

    async fn listener(&mut self, preview: &StackPreview, balancer: &LoadBalancer, live: &ObservedListener) -> Branch {
        let spec = &live.listener.spec;
        let mut branch =
            Branch::plain(format!("listener {}:{}, {}", spec.protocol, spec.port, self.clients(balancer, spec.port)));
        let all = live.all_rules();
        let rules: Vec<&Rule> = match self.url {
            Some(url) => Vec::from_iter(all.iter().copied().find(|rule| matches(&rule.spec.conditions, &url.request))),
            None => live.rules.iter().filter(|rule| self.is_own(preview, rule)).collect(),
        };
        for rule in &rules {
            let text = format!("rule {}: {}", rule.priority, describe_conditions(&rule.spec.conditions));
            branch.children.push(self.answer(text, &rule.spec.actions).await);
        }
        match (self.url, rules.first()) {
            (Some(_), Some(rule)) => {
                let whose = match self.owners(preview, rule).first() {
                    _ if live.foreign_rules.contains(rule) => ", which is somebody else's,".into(),
                    owner => owner.map(|owner| format!(", of {owner},")).unwrap_or_default(),
                };
                self.findings.push(Finding::note(format!("rule {}{whose} takes this request", rule.priority)));
                return branch;
            }
            (Some(_), None) => {
                self.findings.push(Finding::note("no rule matches this request, so the default takes it"))
            }
            (None, _) if rules.len() < all.len() => {
                branch.children.push(Branch::plain(format!("{} of others", count(all.len() - rules.len(), "rule"))));
            }
            (None, _) => {}
        }
        branch.children.push(self.answer("default".into(), &spec.default_actions).await);
        branch
    }

    /// Who may connect to a listener.
    fn clients(&mut self, balancer: &LoadBalancer, port: u16) -> String {
        if balancer.security_groups.is_empty() {
            return "with no security group".into();
        }
        let groups = balancer.security_groups.iter().filter_map(|id| self.account.groups.get(id));
        let rules = groups.flat_map(|group| &group.inbound).map(|rule| &rule.permission);
        let open = rules.filter(|rule| rule.protocol == "-1" || (rule.from_port..=rule.to_port).contains(&port.into()));
        let sources: BTreeSet<_> = open.map(|rule| &rule.source).collect();
        let ids = balancer.security_groups.join(", ");
        if sources.is_empty() {
            let command =
                format!("aws ec2 describe-security-groups --group-ids {}", balancer.security_groups.join(" "));
            let finding = Finding::broken(format!("no rule of {ids} admits clients to port {port}"));
            self.findings.push(finding.fix("add an inbound rule").run(command));
            return format!("closed by {ids}");
        }
        format!("open to {} through {ids}", some_of(sources))
    }

    /// AWS does not record whose a rule is: it is the member's that asks for these conditions, or for a part of a packed
    /// one. With a URL, only the parts that take its request count.
    fn owners<'p>(&self, preview: &'p StackPreview, rule: &Rule) -> Vec<&'p ObjectRef> {
        let takes_it = |conditions: &[Condition]| self.url.is_none_or(|url| matches(conditions, &url.request));
        if let Some(parts) = preview.packed_rules.get(&rule.arn) {
            return parts.iter().filter(|(_, conditions)| takes_it(conditions)).map(|(owner, _)| owner).collect();
        }
        let words = |conditions: &[Condition]| {
            describe_conditions(conditions).split([' ', ',']).map(String::from).collect::<BTreeSet<_>>()
        };
        let live = words(&rule.spec.conditions);
        let listeners = preview.stack.balancers.iter().flat_map(|balancer| &balancer.listeners);
        let wanted = listeners.flat_map(|listener| &listener.rules);
        if let Some(whole) = wanted.clone().find(|wanted| words(&wanted.spec.conditions) == live) {
            return vec![&whole.owner];
        }
        let parts = wanted.filter(|wanted| preview.stack.packing.contains(&wanted.owner));
        let parts =
            parts.filter(|part| words(&part.spec.conditions).is_subset(&live) && takes_it(&part.spec.conditions));
        parts.filter(|part| covers(&rule.spec.conditions, &part.spec.conditions)).map(|part| &part.owner).collect()
    }

    /// A rule that nobody asks for may be a held member's.
    fn is_own(&self, preview: &StackPreview, rule: &Rule) -> bool {
        let owners = self.owners(preview, rule);
        !(self.object.kind == Kind::Ingress || self.object.kind.is_route())
            || owners.is_empty()
            || owners.contains(&self.object)
    }

    async fn answer(&mut self, rule: String, actions: &Actions) -> Branch {
        let mut branch = Branch::plain(format!("{rule} -> {}", describe_actions(actions)));
        if let Action::Fixed(fixed) = &actions.answer {
            branch
                .text
                .extend(fixed.body.iter().map(|body| format!(" {:?}", body.chars().take(60).collect::<String>())));
        }
        for arn in actions.target_groups() {
            let bindings = self.bindings;
            branch.children.push(match bindings.iter().find(|binding| binding.spec.target_group_arn == *arn) {
                Some(_) if !self.shown.insert(arn.clone()) => continue,
                Some(binding) => self.binding(binding).await,
                None => Branch::plain(format!("target group {arn}, which no binding fills")),
            });
        }
        branch
    }

    pub async fn binding(&mut self, binding: &Binding) -> Branch {
        let mut report = self.inspector.target_group_report(binding, self.passes, self.account).await;
        self.findings.append(&mut report.findings);
        let service = &binding.spec.service_ref;
        let backend = format!("Service {}:{}", service.name, lbc_core::api::port_text(&service.port));
        let Some(group) = report.group else { return Branch::new(Tone::Bad, format!("no target group for {backend}")) };
        let spec = &group.spec;
        let check = &group.spec.health_check;
        let port = check.port.map_or("the traffic port".into(), |port| format!("port {port}"));
        let path = check.path.as_ref().map(|path| format!(" {path}")).unwrap_or_default();
        let used = if group.balancer_arns.is_empty() { ", used by no load balancer" } else { "" };
        Branch::plain(format!(
            "target group {} ({}, {}) for {backend}{used}",
            spec.name, spec.target_type, spec.protocol
        ))
        .with([Branch::plain(format!("health check {}{path} on {port}", check.protocol))])
        .with(report.path.into_iter().map(Branch::plain))
        .with(report.targets.into_iter().map(|(tone, text)| Branch::new(tone, text)))
    }
}
