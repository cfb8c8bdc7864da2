//! What exists of one stack.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use lbc_aws_types::{
    Actions, Attributes, Condition, Listener, LoadBalancer, Protection, Rule, SecurityGroup, Tags, Target, TargetGroup,
    TargetHealth,
};

use crate::api::TargetGroupBindingSpec;
use crate::facts::{Live, LiveBalancer};
use crate::model::{Balancer, CLUSTER_TAG, Ownership, StackId, matching};
use crate::plan::packing::whole_arn;
use crate::plan::{AttributeHolder, Memory};

#[derive(Clone, Debug, Default)]
pub struct Observed {
    pub security_groups: Vec<SecurityGroup>,
    pub shared_security_group: Option<SecurityGroup>,
    pub balancers: Vec<ObservedBalancer>,
    pub target_groups: Vec<TargetGroup>,
    pub bindings: Vec<ObservedBinding>,
    /// By ARN. Always known for load balancers and target groups; read on demand for listeners and rules.
    pub tags: BTreeMap<String, Arc<Tags>>,
    pub details: Details,
}

#[derive(Clone, Debug)]
pub struct ObservedBalancer {
    pub balancer: LoadBalancer,
    /// Somebody else owns it.
    pub is_borrowed: bool,
    pub listeners: Vec<ObservedListener>,
    /// Of an NLB: those of its owner, or of a borrower.
    pub foreign_listeners: Vec<ObservedListener>,
}

#[derive(Clone, Debug)]
pub struct ObservedListener {
    pub listener: Listener,
    /// By priority.
    pub rules: Vec<Rule>,
    /// Those of the load balancer's owner, or of a borrower.
    pub foreign_rules: Vec<Rule>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct ObservedBinding {
    pub namespace: String,
    pub name: String,
    pub labels: BTreeMap<String, String>,
    /// Without the checkpoint.
    pub annotations: BTreeMap<String, String>,
    pub spec: TargetGroupBindingSpec,
    /// Whether this spec's targets and security group rules are in place.
    pub settled: bool,
    pub deleting: bool,
    /// It goes on working although it is being deleted, since that happened along with its CRD.
    pub kept: bool,
}

/// What costs a call of its own, and so is read only when a plan depends on it. By ARN.
#[derive(Clone, Debug, Default)]
pub struct Details {
    pub attributes: BTreeMap<String, Attributes>,
    pub certificates: BTreeMap<String, Vec<String>>,
    pub web_acls: BTreeMap<String, Option<String>>,
    pub classic_web_acls: BTreeMap<String, Option<String>>,
    pub protections: BTreeMap<String, Option<Protection>>,
    pub shield_subscribed: Option<bool>,
    pub capacities: BTreeMap<String, Option<i32>>,
    /// Of the target groups whose target is an ALB.
    pub targets: BTreeMap<String, Vec<Target>>,
    /// The names in each ACM certificate; none for another one.
    pub certificate_names: BTreeMap<String, Vec<String>>,
    /// The rules and listeners that the stack has deleted, and that a lagging read may show still.
    pub deleted: BTreeSet<String>,
    /// The reads that were made in this pass, where others write too.
    pub fresh: BTreeSet<Read>,
    /// This and the next three change by themselves, and last for one run.
    pub health: BTreeMap<String, Vec<TargetHealth>>,
    pub states_read: BTreeSet<String>,
    /// Whether ACM has issued each certificate.
    pub issued: BTreeMap<String, bool>,
    /// The zone of each subnet of the VPC.
    pub subnet_zones: Option<BTreeMap<String, String>>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Read {
    Tags(Vec<String>),
    /// The tags of resources that are about to be deleted, by ARN or security group id.
    Owners(Vec<String>),
    Attributes(AttributeHolder, String),
    /// A listener's rules, for the foreign ones among them.
    Rules(String),
    /// The same for an NLB's listeners.
    Listeners(String),
    Certificates(String),
    CertificateNames(String),
    WebAcl(String),
    ClassicWebAcl(String),
    Protection(String),
    ShieldSubscription,
    Capacity(String),
    Targets(String),
    Health(String),
    State(String),
    Issued(String),
    /// By the VPC's id.
    SubnetZones(String),
}

/// The answer to a [`Read`] of the same name, with the ARN that it is about.
#[derive(Clone, Debug)]
pub enum Detail {
    Tags(BTreeMap<String, Tags>),
    Owners(BTreeMap<String, Tags>),
    Attributes(String, Attributes),
    Rules(String, Vec<Rule>),
    Listeners(String, Vec<Listener>),
    Certificates(String, Vec<String>),
    CertificateNames(String, Vec<String>),
    WebAcl(String, Option<String>),
    ClassicWebAcl(String, Option<String>),
    Protection(String, Option<Protection>),
    ShieldSubscription(bool),
    Capacity(String, Option<i32>),
    Targets(String, Vec<Target>),
    Health(String, Vec<TargetHealth>),
    State(String, Option<lbc_aws_types::BalancerState>),
    Issued(String, bool),
    SubnetZones(BTreeMap<String, String>),
}

/// A rule, or a listener's default actions, which have no conditions.
#[derive(Clone, Copy)]
pub(crate) struct RouteRef<'a> {
    pub conditions: &'a [Condition],
    pub actions: &'a Actions,
}

impl<'a> RouteRef<'a> {
    pub(crate) fn of(rule: &'a Rule) -> Self {
        Self { conditions: &rule.spec.conditions, actions: &rule.spec.actions }
    }
}

impl ObservedListener {
    pub fn new(listener: Listener) -> Self {
        Self { listener, rules: Vec::new(), foreign_rules: Vec::new() }
    }

    /// Those that requests can match, each with the ARN of its rule or listener.
    pub(crate) fn routes(&self) -> impl Iterator<Item = (&String, RouteRef<'_>)> {
        let rules = self.rules.iter().filter(|rule| !crate::plan::listener::handover::is_temporary(&rule.spec));
        let default = RouteRef { conditions: &[], actions: &self.listener.spec.default_actions };
        rules.map(|rule| (&rule.arn, RouteRef::of(rule))).chain([(&self.listener.arn, default)])
    }

    pub fn actions(&self) -> impl Iterator<Item = &Actions> {
        self.rules.iter().map(|rule| &rule.spec.actions).chain([&self.listener.spec.default_actions])
    }
}

impl ObservedBalancer {
    pub fn new(balancer: LoadBalancer) -> Self {
        Self { balancer, is_borrowed: false, listeners: Vec::new(), foreign_listeners: Vec::new() }
    }

    pub fn actions(&self) -> impl Iterator<Item = &Actions> {
        self.listeners.iter().flat_map(ObservedListener::actions)
    }

    /// Those of the foreign rules and listeners too.
    pub(crate) fn all_actions(&self) -> impl Iterator<Item = &Actions> {
        let foreign_rules = self.listeners.iter().flat_map(|live| &live.foreign_rules).map(|rule| &rule.spec.actions);
        self.actions().chain(foreign_rules).chain(self.foreign_listeners.iter().flat_map(ObservedListener::actions))
    }

    pub fn uses(&self, group_arn: &str) -> bool {
        self.all_actions().flat_map(Actions::target_groups).any(|arn| arn == group_arn)
    }

    /// Whether requests reach the target group, which AWS then checks.
    pub fn forwards_to(&self, group_arn: &str) -> bool {
        let routes = self.listeners.iter().flat_map(ObservedListener::routes);
        routes.flat_map(|(_, route)| route.actions.serving_target_groups()).any(|arn| arn == group_arn)
    }

    pub(crate) fn rule_count(&self) -> usize {
        let rules = self.listeners.iter().flat_map(|live| live.rules.iter().chain(&live.foreign_rules));
        rules.map(|rule| whole_arn(&rule.arn)).collect::<BTreeSet<_>>().len()
    }

    pub fn listener(&self, port: u16) -> Option<&ObservedListener> {
        self.listeners.iter().find(|live| live.listener.spec.port == port)
    }
}

impl Observed {
    /// Whether nothing of the stack's own is left.
    pub fn is_empty(&self) -> bool {
        self.security_groups.is_empty()
            && self.balancers.iter().all(|live| live.is_borrowed && !live.has_own_routes())
            && self.target_groups.is_empty()
            && self.bindings.is_empty()
    }

    /// Whoever has read it, the planner is shown nothing that the stack does not own.
    pub(crate) fn retain_owned(&mut self, ownership: &Ownership, cluster: &str) {
        let is_owned = |arn: &String| self.tags.get(arn).is_none_or(|tags| ownership.covers(tags, cluster));
        self.balancers.retain(|live| live.is_borrowed || is_owned(&live.balancer.arn));
        self.target_groups.retain(|group| is_owned(&group.arn));
        self.security_groups.retain(|group| ownership.covers(&group.tags, cluster));
    }

    pub fn resource_of(&self, id: &StackId, arn: &str) -> Option<&str> {
        self.tags.get(arn)?.get(&id.resource_tag()).map(String::as_str)
    }

    /// A load balancer that lost its resource tag still counts as the main one, rather than as one too many.
    pub fn role_of(&self, id: &StackId, balancer: &ObservedBalancer) -> &str {
        self.resource_of(id, &balancer.balancer.arn).unwrap_or(Balancer::MAIN)
    }

    pub fn listeners(&self) -> impl Iterator<Item = &ObservedListener> {
        self.balancers.iter().flat_map(|balancer| &balancer.listeners)
    }

    pub fn arns(&self) -> impl Iterator<Item = &String> {
        let balancers = self.balancers.iter().map(|live| &live.balancer.arn);
        let rules =
            self.listeners().flat_map(|live| live.rules.iter().chain(&live.foreign_rules)).map(|rule| &rule.arn);
        let foreign_listeners = self.balancers.iter().flat_map(|live| &live.foreign_listeners);
        let listeners = self.listeners().chain(foreign_listeners).map(|live| &live.listener.arn);
        balancers.chain(listeners).chain(rules).chain(self.target_groups.iter().map(|group| &group.arn))
    }

    /// Whether a load balancer forwards to a target group that is not the stack's, if only for a borrower.
    pub(crate) fn has_foreign_targets(&self, live: &ObservedBalancer) -> bool {
        let mut groups = live.all_actions().flat_map(Actions::target_groups);
        groups.any(|arn| self.target_groups.iter().all(|own| own.arn != *arn))
    }

    /// Of several, the one that is in use.
    pub fn managed_security_group(&self) -> Option<&SecurityGroup> {
        let attached = |id| self.balancers.iter().any(|live| live.balancer.security_groups.contains(id));
        self.security_groups.iter().find(|group| attached(&group.id)).or(self.security_groups.first())
    }

    /// The load balancers and security groups, for the front ends. Of two load balancers in one role, it has the
    /// successor. Until the `memory` knows which that is, it is the one that `published` does not name.
    pub(crate) fn live(&self, id: &StackId, published: &BTreeSet<String>, memory: &Memory) -> Live {
        let mut balancers: Vec<_> = self.balancers.iter().filter(|live| !live.is_trial()).collect();
        balancers.sort_by_key(|ObservedBalancer { balancer, .. }| {
            let is_published = published.contains(&balancer.dns_name.to_lowercase());
            (!memory.has_a_successor(&balancer.arn), memory.is_adopted(&balancer.arn), !is_published)
        });
        let tracking = id.tracking_tags("", "");
        let view = |live: &ObservedBalancer| {
            let mut balancer = live.balancer.clone();
            balancer.spec.subnets.sort_by(|a, b| a.subnet_id.cmp(&b.subnet_id));
            let mut tags = self.tags.get(&balancer.arn).map_or_else(Tags::new, |tags| Tags::clone(tags));
            tags.retain(|key, _| key != CLUSTER_TAG && !tracking.contains_key(key));
            let listeners = live.listeners.iter().map(|live| live.listener.clone()).collect();
            (self.role_of(id, live).to_owned(), LiveBalancer { balancer, tags, listeners })
        };
        let managed = self.managed_security_group();
        let foreign_listeners = self.balancers.iter().flat_map(|live| &live.foreign_listeners);
        Live {
            taken_ports: foreign_listeners.map(|live| (live.listener.spec.port, None)).collect(),
            balancers: balancers.into_iter().map(view).collect(),
            managed_security_group_id: managed.map(|group| group.id.clone()),
            managed_security_group_inbound: managed
                .iter()
                .flat_map(|one| &one.inbound)
                .map(|r| r.permission.clone())
                .collect(),
            shared_security_group_id: self.shared_security_group.as_ref().map(|group| group.id.clone()),
            ..Live::default()
        }
    }

    /// `None` until its attributes have been read.
    pub fn has_deletion_protection(&self, live: &ObservedBalancer) -> Option<bool> {
        let attributes = self.details.attributes.get(&live.balancer.arn)?;
        Some(attributes.get(Balancer::DELETION_PROTECTION).is_some_and(|value| value.eq_ignore_ascii_case("true")))
    }

    /// Whether a rule names one of these hosts, which are in lower case.
    pub(crate) fn has_a_rule_for(&self, hosts: &BTreeSet<String>) -> bool {
        let rules = self.listeners().flat_map(|listener| &listener.rules);
        let mut named = rules.flat_map(|rule| &matching::hosts(&rule.spec.conditions).values);
        named.any(|host| hosts.contains(&host.to_ascii_lowercase()))
    }

    pub fn learn(&mut self, detail: Detail) {
        let details = &mut self.details;
        match detail {
            Detail::Tags(tags) => self.tags.extend(tags.into_iter().map(|(arn, tags)| (arn, tags.into()))),
            Detail::Owners(_) => {}
            Detail::Rules(arn, rules) => self.learn_rules(&arn, rules),
            Detail::Listeners(arn, listeners) => self.learn_listeners(&arn, listeners),
            Detail::CertificateNames(arn, value) => {
                details.certificate_names.insert(arn, value);
            }
            Detail::SubnetZones(zones) => details.subnet_zones = Some(zones),
            Detail::Issued(arn, value) => {
                details.issued.insert(arn, value);
            }
            Detail::Attributes(arn, value) => {
                details.attributes.insert(arn, value);
            }
            Detail::Certificates(arn, value) => {
                details.certificates.insert(arn, value);
            }
            Detail::WebAcl(arn, value) => {
                details.web_acls.insert(arn, value);
            }
            Detail::ClassicWebAcl(arn, value) => {
                details.classic_web_acls.insert(arn, value);
            }
            Detail::Protection(arn, value) => {
                details.protections.insert(arn, value);
            }
            Detail::ShieldSubscription(active) => details.shield_subscribed = Some(active),
            Detail::Capacity(arn, value) => {
                details.capacities.insert(arn, value);
            }
            Detail::Targets(arn, value) => {
                details.targets.insert(arn, value);
            }
            Detail::Health(arn, value) => {
                details.health.insert(arn, value);
            }
            Detail::State(arn, state) => {
                let live = self.balancers.iter_mut().find(|live| live.balancer.arn == arn);
                if let Some((live, state)) = live.zip(state) {
                    live.balancer.state = state;
                }
                details.states_read.insert(arn);
            }
        }
    }
}
