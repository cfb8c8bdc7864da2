//! The tree from a load balancer through its listeners, rules and target groups to each target.

use std::collections::BTreeSet;

use lbc_aws::{Action, Actions, BalancerKind, Listener, LoadBalancer, ProtocolVersion, Rule, TargetGroup};
use lbc_core::binding::{Binding, some_of};
use lbc_core::diagnostic::{Kind, ObjectRef};
use lbc_core::model::matching::{matches, overlaps};
use lbc_core::plan::{Observed, ObservedBalancer, ObservedListener, describe_actions, describe_conditions};
use serde_json::{Value, json};

use super::tree::Branch;
use super::url::Url;
use crate::cli::inspect::{Finding, Inspector, ServedCertificates, TargetSurvey, answers_404, backend};
use crate::cli::terminal::{Tone, count};
use crate::reconcile::stack::StackPreview;

pub struct RouteTree<'a> {
    inspector: &'a Inspector<'a>,
    targets: &'a TargetSurvey<'a>,
    pub(super) certificates: &'a ServedCertificates,
    bindings: &'a [Binding],
    pub(super) objects: &'a [ObjectRef],
    pub(super) url: Option<&'a Url>,
    /// The target groups that have been drawn in full.
    shown: BTreeSet<String>,
    pub findings: Vec<Finding>,
}

impl<'a> RouteTree<'a> {
    pub fn new(
        inspector: &'a Inspector<'a>,
        targets: &'a TargetSurvey<'a>,
        certificates: &'a ServedCertificates,
        bindings: &'a [Binding],
        objects: &'a [ObjectRef],
        url: Option<&'a Url>,
    ) -> Self {
        Self { inspector, targets, certificates, bindings, objects, url, shown: BTreeSet::new(), findings: Vec::new() }
    }

    pub async fn balancers(&mut self, preview: &StackPreview) -> Vec<Branch> {
        let mut trees = Vec::new();
        for live in &preview.observed.balancers {
            let LoadBalancer { spec, state, zones, dns_name, arn, .. } = &live.balancer;
            let text =
                format!("{} load balancer {} ({}, {state}) in {}", spec.kind, spec.name, spec.scheme, zones.join(", "));
            let facts = json!({
                "name": spec.name, "arn": arn, "dnsName": dns_name,
                "type": spec.kind.to_string(), "scheme": spec.scheme.to_string(), "state": state.to_string(),
            });
            let mut tree = Branch::new("loadBalancer", text, facts).in_tone(Tone::Strong);
            tree.children.push(Branch::note(format!("DNS name {dns_name}")));
            tree.children.extend(self.loan(&preview.observed, live).map(Branch::note));
            for listener in &live.listeners {
                if self.url.map_or_else(
                    || self.concerns(preview, live, listener),
                    |url| url.port == listener.listener.spec.port,
                ) {
                    tree.children.push(self.listener(preview, &live.balancer, listener).await);
                }
            }
            trees.push(tree);
        }
        self.findings.extend(self.url.and_then(|url| port_fault(preview, url, self.objects)));
        trees
    }

    /// The listeners of a borrowed NLB, or of a group's, are those of several Services.
    fn concerns(&self, preview: &StackPreview, balancer: &ObservedBalancer, live: &ObservedListener) -> bool {
        let mut wanted = preview.stack.balancers.iter().flat_map(|balancer| &balancer.listeners);
        let owners = wanted.find(|one| one.spec.port == live.listener.spec.port).map(|one| &one.owners);
        !(balancer.is_borrowed || preview.stack.id.is_service_group())
            || balancer.has_foreign_listeners()
            || owners.is_none_or(|owners| owners.iter().any(|owner| self.objects.contains(owner)))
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
        let text = format!("listener {}:{}, {}", spec.protocol, spec.port, self.clients(balancer, &live.listener));
        self.findings.extend(self.targets.account.closure(preview, balancer, &live.listener));
        let facts = json!({"arn": live.listener.arn, "protocol": spec.protocol.to_string(), "port": spec.port});
        let mut branch =
            Branch::new("listener", text, facts).with(self.certificates(preview, balancer, &live.listener));
        let all = live.all_rules();
        let rules: Vec<&Rule> = match self.url {
            Some(url) => Vec::from_iter(all.iter().copied().find(|rule| matches(&rule.spec.conditions, &url.request))),
            None => live.rules.iter().filter(|rule| self.is_shown(preview, live, rule)).collect(),
        };
        for rule in &rules {
            let is_foreign = is_foreign(preview, live, rule);
            let mark = if is_foreign { " (foreign)" } else { "" };
            let text = format!("rule {}{mark}: {}", rule.priority, describe_conditions(&rule.spec.conditions));
            let owners = Vec::from_iter(self.owners(preview, &rule.arn).iter().map(ToString::to_string));
            let facts = json!({"arn": rule.arn, "priority": rule.priority, "foreign": is_foreign, "objects": owners});
            let drawn = self.answer("rule", text, facts, &rule.spec.actions).await;
            branch.children.push(drawn.in_tone(if is_foreign { Tone::Doubtful } else { Tone::Plain }));
        }
        if self.url.is_some() {
            self.findings.push(self.taker(preview, live, rules.first().copied()));
            if !rules.is_empty() {
                return branch;
            }
        } else if rules.len() < all.len() {
            branch.children.push(Branch::note(format!("{} of others", count(all.len() - rules.len(), "rule"))));
        }
        // The targets of another member's default backend are not the objects' concern.
        let of_others = self.url.is_none() && !self.is_own(preview, &live.listener.arn) && spec.protocol.is_http();
        branch.children.push(match of_others {
            true => {
                Branch::new("default", format!("default -> {}", describe_actions(&spec.default_actions)), json!({}))
            }
            false => self.answer("default", "default".into(), json!({}), &spec.default_actions).await,
        });
        branch
    }

    /// What takes the URL's request: this rule, or else the default actions.
    fn taker(&self, preview: &StackPreview, live: &ObservedListener, rule: Option<&Rule>) -> Finding {
        let spec = &live.listener.spec;
        let Some(rule) = rule else {
            let text = "no rule matches this request, so the default takes it";
            return match spec.protocol.is_http() {
                false => Finding::note("the listener takes every connection to its port"),
                true if answers_404(&spec.default_actions) => {
                    Finding::doubtful(format!("{text} and answers 404")).code("no-matching-rule")
                }
                true => Finding::note(text),
            };
        };
        let whose = match self.owners(preview, &rule.arn).first() {
            _ if is_foreign(preview, live, rule) => ", which is somebody else's,".into(),
            owner => owner.map(|owner| format!(", of {owner},")).unwrap_or_default(),
        };
        Finding::note(format!("rule {}{whose} takes this request", rule.priority))
    }

    /// Who may connect to a listener.
    fn clients(&self, balancer: &LoadBalancer, listener: &Listener) -> String {
        if balancer.security_groups.is_empty() {
            return "with no security group".into();
        }
        let sources = self.targets.account.clients(balancer, listener);
        let ids = balancer.security_groups.join(", ");
        if sources.is_empty() {
            return format!("closed by {ids}");
        }
        format!("open to {} through {ids}", some_of(sources))
    }

    /// Of a rule, or of a listener's default actions. With a URL, only the parts that take its request count.
    fn owners<'p>(&self, preview: &'p StackPreview, arn: &str) -> Vec<&'p ObjectRef> {
        let parts = preview.route_owners.get(arn).into_iter().flatten();
        let parts = parts.filter(|(_, conditions)| self.url.is_none_or(|url| matches(conditions, &url.request)));
        parts.map(|(owner, _)| owner).collect()
    }

    /// A route that is on record for nobody may be a held member's.
    fn is_own(&self, preview: &StackPreview, arn: &str) -> bool {
        let owners = self.owners(preview, arn);
        let shares = |object: &ObjectRef| object.kind == Kind::Ingress || object.kind.is_route();
        owners.is_empty() || self.objects.iter().any(|object| !shares(object) || owners.contains(&object))
    }

    /// A rule that somebody else has added is shown where it could take the objects' requests.
    fn is_shown(&self, preview: &StackPreview, live: &ObservedListener, rule: &Rule) -> bool {
        if !preview.added_rules.contains(&rule.arn) {
            return self.is_own(preview, &rule.arn);
        }
        let own =
            live.rules.iter().filter(|one| !preview.added_rules.contains(&one.arn) && self.is_own(preview, &one.arn));
        let mut own = own.peekable();
        own.peek().is_none() || own.any(|one| overlaps(&rule.spec.conditions, &one.spec.conditions))
    }

    async fn answer(&mut self, kind: &'static str, route: String, facts: Value, actions: &Actions) -> Branch {
        let mut text = format!("{route} -> {}", describe_actions(actions));
        if let Action::Fixed(fixed) = &actions.answer {
            text.extend(fixed.body.iter().map(|body| format!(" {:?}", body.chars().take(60).collect::<String>())));
        }
        let mut branch = Branch::new(kind, text, facts);
        for arn in actions.target_groups() {
            let bindings = self.bindings;
            branch.children.push(match bindings.iter().find(|binding| binding.spec.target_group_arn == *arn) {
                Some(_) if !self.shown.insert(arn.clone()) => continue,
                Some(binding) => self.binding(binding).await,
                None => Branch::new(
                    "targetGroup",
                    format!("target group {arn}, which no binding fills"),
                    json!({"arn": arn}),
                ),
            });
        }
        branch
    }

    pub async fn binding(&mut self, binding: &Binding) -> Branch {
        let mut report = self.targets.report(binding).await;
        // Several members may share the Service.
        let is_about_them = |finding: &Finding| finding.object.as_ref().is_some_and(|one| self.objects.contains(one));
        report.findings.sort_by_key(|finding| !is_about_them(finding));
        self.findings.append(&mut report.findings);
        let backend = backend(binding);
        let Some(group) = report.group else {
            return Branch::note(format!("no target group for {backend}")).in_tone(Tone::Bad);
        };
        let TargetGroup { spec, arn, .. } = &group;
        let check = &spec.health_check;
        let port = check.port.map_or("the traffic port".into(), |port| format!("port {port}"));
        let path = check.path.as_ref().map(|path| format!(" {path}")).unwrap_or_default();
        let used = if group.balancer_arns.is_empty() { ", used by no load balancer" } else { "" };
        let protocol = match spec.protocol_version {
            Some(ProtocolVersion::Grpc) => format!("gRPC over {}", spec.protocol),
            Some(ProtocolVersion::Http2) => format!("HTTP/2 over {}", spec.protocol),
            _ => spec.protocol.to_string(),
        };
        let text = format!("target group {} ({}, {protocol}) for {backend}{used}", spec.name, spec.target_type);
        let service = format!("{}/{}", binding.meta.namespace, binding.spec.service_ref.name);
        let targets = report.targets.into_iter().map(|line| {
            let state = line.state.map(|state| state.to_string());
            let facts = json!({"id": line.target.id, "port": line.target.port, "state": state});
            Branch::new("target", line.text, facts).in_tone(line.tone)
        });
        Branch::new("targetGroup", text, json!({"name": spec.name, "arn": arn, "service": service}))
            .with([Branch::note(format!("health check {}{path} on {port}", check.protocol))])
            .with(report.path.into_iter().map(Branch::note))
            .with(targets)
    }
}

fn is_foreign(preview: &StackPreview, live: &ObservedListener, rule: &Rule) -> bool {
    preview.added_rules.contains(&rule.arn) || live.foreign_rules.contains(rule)
}

/// That the URL has a port, or a protocol, that the manifests do not ask for. A listener that they ask for and AWS lacks
/// has a finding already.
fn port_fault(preview: &StackPreview, url: &Url, objects: &[ObjectRef]) -> Option<Finding> {
    let live = || preview.observed.listeners().map(|live| &live.listener.spec);
    let mut wanted = preview.stack.balancers.iter().flat_map(|balancer| &balancer.listeners);
    let text = match live().find(|spec| spec.port == url.port) {
        Some(spec) if spec.protocol.is_http() && spec.protocol.is_secure() != url.is_https => {
            format!("the listener on port {} speaks {}, and the URL does not", url.port, spec.protocol)
        }
        None if !preview.observed.balancers.is_empty() && !wanted.any(|one| one.spec.port == url.port) => {
            let ports: BTreeSet<_> = live().map(|spec| spec.port).collect();
            let others = if ports.is_empty() { String::new() } else { format!(", only on {}", some_of(ports)) };
            format!("the load balancer of {} has no listener on port {}{others}", preview.stack.id, url.port)
        }
        _ => return None,
    };
    // The stack lacks the listeners of a held member, whatever its manifest says.
    let stack = &preview.stack;
    let fix = match objects.iter().find(|object| stack.members.contains(object) && stack.is_held(object)) {
        Some(held) => format!("{held} is paused or held, so its manifest is not applied; end that, or change the URL"),
        None => "add such a listener to the manifest, or change the URL".into(),
    };
    Some(Finding::broken(text).code("no-matching-listener").fix(fix))
}
