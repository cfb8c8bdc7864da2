//! What AWS cannot tell about a stack. It is stored in Kubernetes, and may be missing.

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, SystemTime};

use lbc_aws_types::{Actions, Secret};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::exposure::Superseded;
use super::observed::RouteRef;
use crate::diagnostic::{Kind, ObjectRef};
use crate::model::{Adoption, Configured, Grant, Membership, Restrictions, StatedParts};
use crate::plan::balancer::client_checks::Verification;
use crate::plan::balancer::inheritance::Inheritance;
use crate::plan::listener::retry::OfferedRoute;
use crate::plan::packing::{RulePart, RuleRecord, is_part};
use crate::plan::{Observed, ObservedBalancer};

type Names = BTreeSet<String>;

/// Among the settings of a load balancer that is being replaced.
const SUCCESSOR: &str = "a successor";
/// Among those of one that is the stack's, while no listener on record tells so.
const IN_USE: &str = "no listeners yet";
/// Among those of one that served before there was a record, which therefore lacks what earlier manifests stated.
const UNRECORDED: &str = "an unrecorded past";

/// Resources are named by the last segment of their ARN.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Memory {
    /// Of the last desired state that was reached in full. It tells a repair from a change, for events alone.
    pub(crate) applied: Option<String>,
    /// The members that asked for each rule, listener and target group.
    owners: BTreeMap<String, Names>,
    /// What each member has of the rules that are packed.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    parts: BTreeMap<String, Vec<RulePart>>,
    /// The member that asked for each listener's default actions; none for the stock 404.
    default_owners: BTreeMap<String, Names>,
    /// Salted digests of the OIDC client secrets that were sent, which AWS never returns.
    secrets: BTreeMap<String, String>,
    /// The attribute keys that the manifests set.
    attributes: BTreeMap<String, Names>,
    /// The grants that live rules have relied on.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub(crate) grants: BTreeSet<Grant>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub(crate) restrictions: Restrictions,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) configured: Option<Configured>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) adoption: Option<Adoption>,
    /// What a load balancer that is being replaced hands on, until its successor has it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) inheritance: Option<Inheritance>,
    /// An NLB's checks of client certificates, by port. They outlive their listeners, since no manifest states them.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub(crate) client_checks: BTreeMap<u16, Verification>,
    /// Of the manifests, when a run last ended. What somebody else added stays until it changes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) revision: Option<String>,
    /// A run for an edit has begun and not ended.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub(crate) editing: bool,
    /// The end of the last run that changed something in AWS. Reads soon after it may not show that yet.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub changed: Option<SystemTime>,
    /// The settings that the manifests stated, of those that keep their value when no manifest does.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    settings: BTreeMap<String, Names>,
    /// The members that asked for each certificate of each listener.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    certificates: BTreeMap<String, BTreeMap<String, Names>>,
    /// The ARNs of the certificates that the stack has added to each listener of a borrowed ALB.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    added_certificates: BTreeMap<String, Names>,
    /// The managed security group's rules that are not somebody else's.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub(crate) sources: Names,
    /// The tag keys that are not somebody else's.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub(crate) tag_keys: Names,
    /// The `namespace/name` of the binding that was generated for each target group.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    bindings: BTreeMap<String, String>,
    /// The target groups whose health check follows a readiness probe, with what the manifest stated of the check.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    probes: BTreeMap<String, StatedParts>,
    /// Target groups that a held member may no longer use.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    revoked_groups: Names,
    /// An NLB's ports that were opened in place of others which have yet to close.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub(crate) new_ports: BTreeSet<u16>,
    /// When the address of each replaced load balancer left the members' status.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    replaced: BTreeMap<String, Superseded>,
    /// When each member that moves to another stack got its new address.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    moved: BTreeMap<String, Superseded>,
    /// A digest of each member's last route that AWS refused.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    refused: BTreeMap<String, String>,
    /// Its last object went with `aws-lbc/retain`, so its resources are no orphans.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub retained: bool,
}

pub(crate) fn id(arn: &str) -> &str {
    arn.rsplit('/').next().unwrap_or(arn)
}

pub(crate) fn member_key(member: &ObjectRef) -> String {
    format!("{}/{}/{}", member.kind, member.namespace, member.name)
}

fn secret_digest(arn: &str, secret: &Secret) -> String {
    hex::encode(Sha256::new().chain_update(arn).chain_update(secret.expose()).finalize())
}

/// A clock that is set back makes a wait longer, never negative.
pub(crate) fn elapsed(since: SystemTime, now: SystemTime) -> Duration {
    now.duration_since(since).unwrap_or_default()
}

fn set_or_remove(map: &mut BTreeMap<String, Names>, arn: &str, names: Names) {
    if names.is_empty() {
        map.remove(id(arn));
    } else {
        map.insert(id(arn).into(), names);
    }
}

impl Memory {
    /// What stands for a record that cannot be read. It is never left in place, as no run ends with it.
    pub fn damaged() -> Self {
        Self { editing: true, ..Self::default() }
    }

    /// Whether the run that stored it was cut short.
    pub fn is_interrupted(&self) -> bool {
        self.editing
    }

    /// Whether the last run reached what was wanted, with no load balancer or member on its way in or out.
    pub fn is_at_rest(&self) -> bool {
        let is_in_transit =
            self.is_adopting() || self.inheritance.is_some() || !self.replaced.is_empty() || !self.moved.is_empty();
        self.applied.is_some() && !self.editing && !is_in_transit
    }

    /// Whether it has a load balancer on record, and no resource that is not among the observed.
    pub fn is_covered_by(&self, observed: &Observed) -> bool {
        let existing: BTreeSet<&str> = observed.arns().map(|arn| id(arn)).collect();
        let maps = [&self.owners, &self.default_owners, &self.attributes, &self.settings];
        let mut recorded = maps.into_iter().flat_map(BTreeMap::keys).chain(self.bindings.keys());
        self.knows_any_listener() && recorded.all(|id| existing.contains(id.as_str()))
    }

    /// Version 0.1 stored no revision, only that it had reached a desired state.
    pub(crate) fn predates_revisions(&self) -> bool {
        self.revision.is_none() && self.applied.is_some()
    }

    pub fn is_edited(&self, revision: &str) -> bool {
        // Digests of two versions cannot be compared, and an upgrade is no edit.
        let differs = |stored: &String| stored != revision && stored.split(':').next() == revision.split(':').next();
        self.editing || self.revision.as_ref().map_or(self.applied.is_none(), differs)
    }

    /// Whether it must be stored before the next write to AWS. After a crash, what that write made would otherwise
    /// count as somebody else's, and outlive an edit that is taken back.
    pub fn is_ahead_of(&self, stored: &Self) -> bool {
        let has_more = |now: &BTreeMap<String, Names>, stored: &BTreeMap<String, Names>| {
            now.iter().any(|(id, names)| stored.get(id).is_none_or(|stored_names| !names.is_subset(stored_names)))
        };
        // After an interrupted edit, nothing that these two lack is spared.
        let has_more_names = !(self.sources.is_subset(&stored.sources) && self.tag_keys.is_subset(&stored.tag_keys));
        (!stored.editing && (self.editing || has_more_names))
            || has_more(&self.attributes, &stored.attributes)
            || has_more(&self.added_certificates, &stored.added_certificates)
            || self.expects_parts_unknown_to(stored)
            || self.adoption != stored.adoption
            || self.inheritance != stored.inheritance
            || self.configured != stored.configured
            || !self.grants.is_subset(&stored.grants)
            || self.client_checks != stored.client_checks
            || !self.new_ports.is_subset(&stored.new_ports)
            || !self.revoked_groups.is_subset(&stored.revoked_groups)
    }

    pub(crate) fn owners(&self, arn: &str) -> Option<&BTreeSet<String>> {
        self.owners.get(id(arn))
    }

    pub(crate) fn set_owners(&mut self, arn: &str, owners: impl IntoIterator<Item = String>) {
        self.owners.insert(id(arn).into(), owners.into_iter().collect());
    }

    /// None unless the rule is packed.
    pub(crate) fn parts(&self, rule_arn: &str) -> &[RulePart] {
        self.parts.get(id(rule_arn)).map_or(&[], Vec::as_slice)
    }

    pub(crate) fn has_parts(&self) -> bool {
        !self.parts.is_empty()
    }

    pub(crate) fn set_record(&mut self, rule_arn: &str, record: RuleRecord) {
        set_or_remove(&mut self.owners, rule_arn, record.owners);
        self.forget_parts(rule_arn);
        self.expect_parts(rule_arn, record.parts);
    }

    /// Adds to a rule's parts. They count only while the rule has their values.
    pub(crate) fn expect_parts(&mut self, rule_arn: &str, parts: Vec<RulePart>) {
        if parts.is_empty() {
            return;
        }
        let known = self.parts.entry(id(rule_arn).into()).or_default();
        known.extend(parts);
        known.sort();
        known.dedup();
    }

    pub(crate) fn forget_parts(&mut self, rule_arn: &str) {
        self.parts.remove(id(rule_arn));
    }

    /// Whether a rule that is stored as one member's is getting parts of others, which would then count as that one's.
    fn expects_parts_unknown_to(&self, stored: &Self) -> bool {
        let is_stored_whole = |rule: &String| stored.owners.contains_key(rule) && !stored.parts.contains_key(rule);
        self.parts.iter().any(|(rule, parts)| parts.len() > 1 && is_stored_whole(rule))
    }

    /// They are made anew whenever the rules are unpacked.
    pub(crate) fn forget_part_arns(&mut self) {
        self.owners.retain(|id, _| !is_part(id));
    }

    pub(crate) fn default_owner(&self, listener_arn: &str) -> Option<&BTreeSet<String>> {
        self.default_owners.get(id(listener_arn))
    }

    pub(crate) fn set_default_owner(&mut self, listener_arn: &str, owner: Option<&ObjectRef>) {
        self.default_owners.insert(id(listener_arn).into(), owner.map(member_key).into_iter().collect());
    }

    /// `arn` is as [`ObservedListener::routes`](crate::plan::ObservedListener::routes) gives it.
    pub(crate) fn route_owners(&self, arn: &str, route: RouteRef<'_>) -> Option<&Names> {
        if route.conditions.is_empty() { self.default_owner(arn) } else { self.owners(arn) }
    }

    /// Whether requests may still be answered on this object's behalf.
    pub fn routes_for(&self, object: &ObjectRef, observed: &Observed) -> bool {
        let key = member_key(object);
        observed.listeners().any(|live| {
            let of_rules = live.rules.iter().map(|rule| self.owners(&rule.arn));
            of_rules.chain([self.default_owner(&live.listener.arn)]).flatten().any(|owners| owners.contains(&key))
        })
    }

    /// Whether a Gateway or a route has anything on record.
    pub fn knows_of_gateways(&self) -> bool {
        let kinds = self.owners.values().flatten().filter_map(|member| Some(member.split_once('/')?.0));
        kinds.into_iter().any(|kind| kind == "Gateway" || kind.ends_with("Route"))
    }

    /// The kinds of those routes that have something on record, and are no members any more.
    pub fn kinds_of_departed_routes(&self, membership: &Membership) -> Vec<Kind> {
        let routes = membership.members.iter().map(|member| &member.object).filter(|object| object.kind.is_route());
        let present: BTreeSet<String> = routes.map(member_key).collect();
        let recorded = self.owners.values().chain(self.default_owners.values()).flatten();
        let departed = recorded.filter(|key| !present.contains(*key));
        let names: BTreeSet<&str> = departed.filter_map(|key| Some(key.split_once('/')?.0)).collect();
        Kind::ROUTES.into_iter().filter(|kind| names.contains(kind.to_string().as_str())).collect()
    }

    /// Whether the secret differs from the one that was sent. Unless it `is_new`, one that was never seen is taken to be
    /// the one in AWS, so that a takeover rewrites nothing.
    pub(crate) fn secret_changed(&mut self, arn: &str, actions: &Actions, is_new: bool) -> bool {
        actions.client_secret().is_some_and(|secret| {
            let digest = secret_digest(arn, secret);
            let assumed = || if is_new { String::new() } else { digest.clone() };
            *self.secrets.entry(id(arn).into()).or_insert_with(assumed) != digest
        })
    }

    pub(crate) fn sent(&mut self, arn: &str, actions: &Actions) {
        if let Some(secret) = actions.client_secret() {
            self.secrets.insert(id(arn).into(), secret_digest(arn, secret));
        }
    }

    pub(crate) fn attribute_keys(&self, arn: &str) -> BTreeSet<String> {
        self.attributes.get(id(arn)).cloned().unwrap_or_default()
    }

    pub(crate) fn set_attribute_keys(&mut self, arn: &str, keys: Names) {
        set_or_remove(&mut self.attributes, arn, keys);
    }

    pub(crate) fn was_stated(&self, arn: &str, setting: &str) -> bool {
        self.settings.get(id(arn)).is_some_and(|settings| settings.contains(setting))
    }

    pub(crate) fn set_stated(&mut self, arn: &str, setting: &str, stated: bool) {
        let mut settings = self.settings.remove(id(arn)).unwrap_or_default();
        settings.retain(|other| other != setting);
        settings.extend(stated.then(|| setting.to_owned()));
        set_or_remove(&mut self.settings, arn, settings);
    }

    pub(crate) fn has_a_successor(&self, balancer_arn: &str) -> bool {
        self.was_stated(balancer_arn, SUCCESSOR)
    }

    pub(crate) fn set_successor(&mut self, balancer_arn: &str, has_one: bool) {
        self.set_stated(balancer_arn, SUCCESSOR, has_one);
    }

    /// Whether a run has worked on it.
    pub(crate) fn knows_balancer(&self, live: &ObservedBalancer) -> bool {
        self.was_stated(&live.balancer.arn, IN_USE)
            || live.listeners.iter().any(|one| self.owners(&one.listener.arn).is_some())
    }

    pub(crate) fn note_balancer(&mut self, live: &ObservedBalancer) {
        self.set_stated(&live.balancer.arn, IN_USE, false);
        self.set_stated(&live.balancer.arn, IN_USE, !self.knows_balancer(live));
    }

    /// Comes before a run's first note of any listener.
    pub(crate) fn note_unrecorded_past(&mut self, live: &ObservedBalancer) {
        if !live.is_borrowed && !live.listeners.is_empty() && !self.knows_balancer(live) {
            self.set_stated(&live.balancer.arn, UNRECORDED, true);
        }
    }

    pub(crate) fn has_an_unrecorded_past(&self, balancer_arn: &str) -> bool {
        self.was_stated(balancer_arn, UNRECORDED)
    }

    pub(crate) fn knows_any_listener(&self) -> bool {
        !self.default_owners.is_empty()
    }

    pub fn has_adopted(&self) -> bool {
        self.adoption.is_some()
    }

    /// Whether an adoption is on record, and no manifest has been applied yet.
    pub fn is_adopting(&self) -> bool {
        self.adoption.as_ref().is_some_and(|adoption| !adoption.has_begun)
    }

    /// Puts an adoption on record. Its routes are no member's, even if an earlier object of the same name made them.
    pub(crate) fn set_adoption(&mut self, adoption: Option<Adoption>) {
        for route in adoption.iter().flat_map(|adoption| &adoption.routes) {
            self.owners.remove(route);
            self.default_owners.remove(route);
        }
        self.adoption = adoption;
    }

    pub(crate) fn is_adopted(&self, balancer_arn: &str) -> bool {
        self.adoption.as_ref().is_some_and(|adoption| adoption.balancer == id(balancer_arn))
    }

    /// Whether an adopted load balancer came with this listener or rule.
    pub(crate) fn came_with(&self, arn: &str) -> bool {
        self.adoption.as_ref().is_some_and(|adoption| adoption.routes.contains(id(arn)))
    }

    /// Whether it came with this route, and no member has taken it over.
    pub(crate) fn is_adopted_route(&self, arn: &str, route: RouteRef<'_>) -> bool {
        self.came_with(arn) && self.route_owners(arn, route).is_none()
    }

    pub(crate) fn certificate_owners(&self, listener_arn: &str, certificate_arn: &str) -> Option<&Names> {
        self.certificates.get(id(listener_arn))?.get(id(certificate_arn))
    }

    pub(crate) fn set_certificate_owners(&mut self, listener_arn: &str, by_certificate: BTreeMap<&String, Names>) {
        let by_id = by_certificate.into_iter().map(|(arn, owners)| (id(arn).to_owned(), owners));
        self.certificates.insert(id(listener_arn).into(), by_id.collect());
    }

    pub(crate) fn set_unowned_certificate(&mut self, listener_arn: &str, certificate_arn: &str) {
        self.certificates.entry(id(listener_arn).into()).or_default().insert(id(certificate_arn).into(), Names::new());
    }

    pub(crate) fn added_certificates(&self, listener_arn: &str) -> Names {
        self.added_certificates.get(id(listener_arn)).cloned().unwrap_or_default()
    }

    pub(crate) fn set_added_certificates(&mut self, listener_arn: &str, arns: Names) {
        set_or_remove(&mut self.added_certificates, listener_arn, arns);
    }

    /// Whether this is the binding that was generated for the target group; `None` if none is on record.
    pub fn is_binding_of(&self, group_arn: &str, namespace: &str, name: &str) -> Option<bool> {
        self.bindings.get(id(group_arn)).map(|binding| binding.split_once('/') == Some((namespace, name)))
    }

    /// Whether a binding was generated for the target group.
    pub fn has_bound(&self, group_arn: &str) -> bool {
        self.bindings.contains_key(id(group_arn))
    }

    pub(crate) fn set_binding(&mut self, group_arn: &str, namespace: &str, name: &str) {
        self.bindings.insert(id(group_arn).into(), format!("{namespace}/{name}"));
    }

    pub(crate) fn probe(&self, group_arn: &str) -> Option<&StatedParts> {
        self.probes.get(id(group_arn))
    }

    pub(crate) fn set_probe(&mut self, group_arn: &str, stated: Option<&StatedParts>) {
        match stated {
            Some(stated) => self.probes.insert(id(group_arn).into(), stated.clone()),
            None => self.probes.remove(id(group_arn)),
        };
    }

    pub(crate) fn is_revoked(&self, group_arn: &str) -> bool {
        self.revoked_groups.contains(id(group_arn))
    }

    pub(crate) fn set_revoked(&mut self, group_arn: &str, revoked: bool) {
        if revoked {
            self.revoked_groups.insert(id(group_arn).into());
        } else {
            self.revoked_groups.remove(id(group_arn));
        }
    }

    pub(crate) fn was_refused(&self, member: &ObjectRef, route: &OfferedRoute) -> bool {
        self.refused.get(&member_key(member)).is_some_and(|digest| *digest == route.digest())
    }

    pub(crate) fn refused_members(&self) -> Names {
        self.refused.keys().cloned().collect()
    }

    pub(crate) fn set_refused(&mut self, member: &ObjectRef, route: &OfferedRoute) {
        self.refused.insert(member_key(member), route.digest());
    }

    pub(crate) fn retain_refusals(&mut self, keeps: impl Fn(&String) -> bool) {
        self.refused.retain(|member, _| keeps(member));
    }

    /// The record begins when this is first asked of a load balancer.
    pub(crate) fn replaced(&mut self, arn: &str, now: SystemTime) -> &mut Superseded {
        self.replaced.entry(id(arn).into()).or_insert_with(|| Superseded::at(now))
    }

    pub(crate) fn reinstate(&mut self, balancer_arn: &str) {
        self.replaced.remove(id(balancer_arn));
    }

    /// The same for a member.
    pub fn moved(&mut self, member: &ObjectRef, now: SystemTime) -> &mut Superseded {
        self.moved.entry(member_key(member)).or_insert_with(|| Superseded::at(now))
    }

    pub fn forget_moves_except(&mut self, members: &[ObjectRef]) {
        self.moved.retain(|key, _| members.iter().any(|member| member_key(member) == *key));
    }

    pub(crate) fn forget_the_deleted(&mut self, observed: &Observed) {
        let existing: BTreeSet<&str> = observed.arns().map(|arn| id(arn)).collect();
        let exists = |id: &String| existing.contains(id.as_str());
        for map in [&mut self.owners, &mut self.default_owners, &mut self.attributes, &mut self.settings] {
            map.retain(|id, _| exists(id));
        }
        self.added_certificates.retain(|id, _| exists(id));
        self.adoption.iter_mut().for_each(|adoption| adoption.routes.retain(exists));
        self.parts.retain(|id, _| exists(id));
        self.secrets.retain(|id, _| exists(id));
        self.certificates.retain(|id, _| exists(id));
        self.replaced.retain(|id, _| exists(id));
        self.revoked_groups.retain(exists);
        self.probes.retain(|id, _| exists(id));
        self.client_checks.retain(|_, _| !observed.is_empty());
        let is_bound = |group: &str| observed.bindings.iter().any(|one| id(&one.spec.target_group_arn) == group);
        self.bindings.retain(|group, _| exists(group) || is_bound(group));
        let inbound = observed.security_groups.iter().flat_map(|group| &group.inbound);
        let admitted: Names = inbound.map(|rule| rule.permission.to_string()).collect();
        self.sources.retain(|source| admitted.contains(source));
        self.grants.retain(|grant| observed.balancers.iter().any(|live| live.uses(&grant.target_group_arn)));
    }
}
