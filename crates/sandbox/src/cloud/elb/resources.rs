//! Load balancers with their listeners and rules, target groups with their targets, and what must hold between them.

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant};

use serde_json::Value;

use super::actions::forwarded_groups;
use crate::cloud::account::Account;
use crate::cloud::conditions::Quotas;
use crate::cloud::error::{ApiError, Result, refusal, require};
use crate::cloud::params::Members;

/// Only those that have been set.
pub type Attributes = BTreeMap<String, String>;

#[derive(Clone)]
pub struct LoadBalancer {
    pub description: Value,
    pub attributes: Attributes,
    pub listeners: BTreeMap<String, Listener>,
    pub capacity_units: i64,
    pub created: Instant,
}

#[derive(Clone)]
pub struct Listener {
    pub description: Value,
    pub attributes: Attributes,
    /// The SNI list, which may include the default certificate.
    pub certificates: BTreeSet<String>,
    /// By priority, without the default rule.
    pub rules: BTreeMap<i64, Value>,
}

#[derive(Clone)]
pub struct TargetGroup {
    pub description: Value,
    pub attributes: Attributes,
    /// By id and port.
    pub targets: BTreeMap<(String, u16), Target>,
    /// The load balancer whose actions name it, and since when.
    pub user: Option<(String, Instant)>,
    /// Since when an action gives it a weight above 0.
    pub weighted_since: Option<Instant>,
}

#[derive(Clone)]
pub struct Target {
    pub description: Value,
    pub zone: String,
    pub registered: Instant,
    pub draining_until: Option<Instant>,
}

impl LoadBalancer {
    pub fn arn(&self) -> &str {
        self.description.text("LoadBalancerArn")
    }

    pub fn name(&self) -> &str {
        self.description.text("LoadBalancerName")
    }

    pub fn is_application(&self) -> bool {
        self.description["Type"] == "application"
    }

    pub fn is_provisioning(&self, takes: Duration) -> bool {
        self.created.elapsed() < takes
    }

    pub fn is_internal(&self) -> bool {
        self.description["Scheme"] == "internal"
    }

    pub fn is_dualstack(&self) -> bool {
        self.description["IpAddressType"] != "ipv4"
    }

    pub fn security_groups(&self) -> Vec<&str> {
        self.description.texts("SecurityGroups")
    }

    pub fn listener_on(&self, port: u16) -> Option<&Listener> {
        self.listeners.values().find(|listener| listener.description["Port"] == port)
    }

    pub fn target_groups(&self) -> BTreeSet<&str> {
        self.listeners.values().flat_map(Listener::actions).flat_map(forwarded_groups).map(|(arn, _)| arn).collect()
    }

    pub fn certificates(&self) -> BTreeSet<&str> {
        let listed = self.listeners.values().flat_map(|listener| &listener.certificates).map(String::as_str);
        listed.chain(self.listeners.values().filter_map(Listener::default_certificate)).collect()
    }

    fn presences(&self) -> BTreeSet<String> {
        let zones = self.description.each("AvailabilityZones", "ZoneName");
        zones.into_iter().map(|zone| super::placement::presence(self, zone)).collect()
    }

    pub fn elastic_addresses(&self) -> Vec<&str> {
        let zones = self.description.list("AvailabilityZones");
        zones.iter().flat_map(|zone| zone.each("LoadBalancerAddresses", "AllocationId")).collect()
    }

    /// What cannot be deleted or given to another while this exists.
    fn dependencies(&self) -> BTreeSet<String> {
        let all = self.target_groups().into_iter().chain(self.certificates()).chain(self.security_groups());
        all.chain(self.elastic_addresses()).map(str::to_owned).collect()
    }

    /// The ARNs of itself, its listeners and their rules.
    fn parts(&self) -> BTreeSet<String> {
        let rules =
            self.listeners.values().flat_map(|listener| listener.rules.values()).map(|rule| rule.text("RuleArn"));
        rules.chain([self.arn()]).map(str::to_owned).chain(self.listeners.keys().cloned()).collect()
    }
}

impl Listener {
    pub fn arn(&self) -> &str {
        self.description.text("ListenerArn")
    }

    pub fn protocol(&self) -> &str {
        self.description.text("Protocol")
    }

    pub fn is_secure(&self) -> bool {
        matches!(self.protocol(), "HTTPS" | "TLS")
    }

    pub fn default_certificate(&self) -> Option<&str> {
        self.description["Certificates"][0].given("CertificateArn")
    }

    pub fn actions(&self) -> impl Iterator<Item = &Value> {
        self.rules.values().flat_map(|rule| rule.list("Actions")).chain(self.description.list("DefaultActions"))
    }

    pub fn default_rule_arn(&self) -> String {
        self.rule_arn("0000000000000000")
    }

    pub fn rule_arn(&self, id: &str) -> String {
        format!("{}/{id}", self.arn().replace(":listener/", ":listener-rule/"))
    }
}

impl TargetGroup {
    pub fn name(&self) -> &str {
        self.description.text("TargetGroupName")
    }

    pub fn protocol(&self) -> &str {
        self.description.text("Protocol")
    }

    pub fn target_type(&self) -> &str {
        self.description.text("TargetType")
    }

    pub fn is_http(&self) -> bool {
        matches!(self.protocol(), "HTTP" | "HTTPS") || self.target_type() == "lambda"
    }

    pub fn registered(&self) -> impl Iterator<Item = (&(String, u16), &Target)> {
        self.targets.iter().filter(|(_, target)| target.draining_until.is_none())
    }
}

/// The ARN of the listener that a rule is on, or of the load balancer that a listener is on.
fn parent_arn(arn: &str) -> String {
    let parent = arn.rsplit_once('/').map_or(arn, |(parent, _)| parent);
    parent.replace(":listener/", ":loadbalancer/").replace(":listener-rule/", ":listener/")
}

fn not_found(kind: &str, arn: &str, code: &str) -> ApiError {
    if arn.starts_with("arn:") && arn.contains(&format!(":{kind}/")) {
        refusal!(code, "'{arn}' not found")
    } else {
        refusal!("ValidationError", "'{arn}' is not a valid {kind} ARN")
    }
}

impl Account {
    pub fn load_balancer(&self, arn: &str) -> Result<&LoadBalancer> {
        self.load_balancers.get(arn).ok_or_else(|| not_found("loadbalancer", arn, "LoadBalancerNotFound"))
    }

    pub fn target_group(&self, arn: &str) -> Result<&TargetGroup> {
        self.target_groups.get(arn).ok_or_else(|| not_found("targetgroup", arn, "TargetGroupNotFound"))
    }

    pub fn listener(&self, arn: &str) -> Result<(&LoadBalancer, &Listener)> {
        let found = self
            .load_balancers
            .get(&parent_arn(arn))
            .and_then(|balancer| Some((balancer, balancer.listeners.get(arn)?)));
        found.ok_or_else(|| not_found("listener", arn, "ListenerNotFound"))
    }

    /// A rule's listener and its priority there, which is `None` for the default rule.
    pub fn rule(&self, arn: &str) -> Result<(&Listener, Option<i64>)> {
        let found = self.listener(&parent_arn(arn)).ok().and_then(|(_, listener)| {
            let priority =
                listener.rules.iter().find(|(_, rule)| rule["RuleArn"] == arn).map(|(priority, _)| *priority);
            (priority.is_some() || listener.default_rule_arn() == arn).then_some((listener, priority))
        });
        found.ok_or_else(|| not_found("listener-rule", arn, "RuleNotFound"))
    }

    /// Stores a new or changed listener, if its load balancer is then still within its limits.
    pub(super) fn put_listener(&mut self, listener: Listener, quotas: &Quotas) -> Result<()> {
        let mut balancer = self.load_balancer(&parent_arn(listener.arn()))?.clone();
        balancer.listeners.insert(listener.arn().into(), listener);
        self.check_limits(&balancer, quotas)?;
        self.put_load_balancer(balancer);
        Ok(())
    }

    pub(super) fn put_load_balancer(&mut self, balancer: LoadBalancer) {
        let (arn, now) = (balancer.arn().to_owned(), Instant::now());
        let (dependencies, parts) = (balancer.dependencies(), balancer.parts());
        let shares = balancer.listeners.values().flat_map(Listener::actions).flat_map(forwarded_groups);
        let weighted: BTreeSet<&str> = shares.filter(|(_, weight)| *weight > 0).map(|(group, _)| group).collect();
        for id in &dependencies {
            if let Some(group) = self.target_groups.get_mut(id) {
                group.user.get_or_insert_with(|| (arn.clone(), now));
                group.weighted_since = weighted.contains(id.as_str()).then(|| group.weighted_since.unwrap_or(now));
            }
        }
        let zones = balancer.presences();
        if let Some(old) = self.load_balancers.insert(arn, balancer) {
            self.released.extend((&old.presences() - &zones).into_iter().map(|zone| (zone, now)));
            self.let_go(&(&old.dependencies() - &dependencies), &(&old.parts() - &parts));
        }
    }

    pub(super) fn remove_load_balancer(&mut self, arn: &str) {
        if let Some(old) = self.load_balancers.remove(arn) {
            self.let_go(&old.dependencies(), &old.parts());
        }
        self.web_acls.remove(arn);
        self.protections.remove(arn);
    }

    fn let_go(&mut self, dependencies: &BTreeSet<String>, parts: &BTreeSet<String>) {
        for id in dependencies {
            self.released.insert(id.clone(), Instant::now());
            if let Some(group) = self.target_groups.get_mut(id) {
                group.user = None;
                group.weighted_since = None;
            }
        }
        parts.iter().for_each(|arn| self.forget(arn));
    }

    /// A limit refuses only growth, so that a load balancer that is over a lowered quota can still be changed.
    fn check_limits(&self, balancer: &LoadBalancer, quotas: &Quotas) -> Result<()> {
        let usage = |balancer: &LoadBalancer| {
            let sum = |count: fn(&Listener) -> usize| balancer.listeners.values().map(count).sum::<usize>();
            let verifying = sum(|listener| (listener.description["MutualAuthentication"]["Mode"] == "verify").into());
            [
                ("TooManyListeners", "listeners", balancer.listeners.len(), quotas.listeners),
                ("TooManyRules", "rules", sum(|listener| listener.rules.len()), quotas.rules),
                (
                    "TooManyCertificates",
                    "certificates",
                    sum(|listener| listener.certificates.len()),
                    quotas.certificates,
                ),
                ("TooManyUniqueTargetGroupsPerLoadBalancer", "target groups", balancer.target_groups().len(), 100),
                ("TooManyTargets", "targets", self.targets_behind(balancer), target_quota(balancer, quotas)),
                ("InvalidConfigurationRequest", "listeners that verify clients", verifying, 2),
            ]
        };
        let before = usage(self.load_balancer(balancer.arn())?);
        for ((code, things, count, most), (_, _, earlier, _)) in usage(balancer).into_iter().zip(before) {
            require!(count <= most.max(earlier), code, "You've reached the limit of {most} {things} per load balancer");
        }
        Ok(())
    }

    pub(super) fn targets_behind(&self, balancer: &LoadBalancer) -> usize {
        let groups = balancer.target_groups().into_iter().filter_map(|arn| self.target_groups.get(arn));
        groups.map(|group| group.registered().count()).sum()
    }
}

pub(super) fn target_quota(balancer: &LoadBalancer, quotas: &Quotas) -> usize {
    quotas.targets.saturating_mul(if balancer.is_application() { 1 } else { 3 })
}
