//! What a load balancer offers and holds, for comparing it with the one that takes over from it.

use std::collections::BTreeSet;
use std::time::{Duration, SystemTime};

use ipnet::IpNet;
use lbc_aws_types::{Actions, Condition, MutualTls, Permission, Scheme};
use serde::{Deserialize, Serialize};

use super::memory::{elapsed, member_key};
use super::observed::RouteRef;
use crate::diagnostic::ObjectRef;
use crate::model::{Balancer, Ownership, SecurityGroupRef, Stack};
use crate::plan::canonical::canonical_conditions;
use crate::plan::{ObservedBalancer, PlanSettings, StackState};

/// What clients get at one address.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Exposure {
    is_public: bool,
    routes: Vec<Exposed>,
    /// What no other load balancer can have meanwhile, that of a frontend NLB included.
    holdings: BTreeSet<Need>,
}

#[derive(Clone, Debug, PartialEq)]
struct Exposed {
    port: u16,
    verifies_clients: bool,
    conditions: Vec<Condition>,
    actions: Actions,
}

/// Something that only one load balancer can have.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Need {
    BalancerName(String),
    /// The allocation id of an Elastic IP, or a private address.
    Address(String),
    TargetGroupName(String),
    /// By ARN.
    TargetGroup(String),
}

/// An address that has left the status, and serves on until DNS has followed.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Superseded {
    since: SystemTime,
    /// The successor's, as first seen.
    access: Option<Access>,
}

impl Superseded {
    pub(crate) fn at(since: SystemTime) -> Self {
        Self { since, access: None }
    }

    /// How long it serves in all. The old address is not edited, so it does not wait for DNS if its successor
    /// `is_stricter`, or if an edit has since shut somebody out there.
    pub fn delay(&mut self, is_stricter: bool, access: Option<Access>, plan_settings: &PlanSettings) -> Duration {
        let is_outdated =
            access.is_some_and(|access| access.is_narrower_than(self.access.get_or_insert_with(|| access.clone())));
        if is_stricter || is_outdated {
            plan_settings.handover_delay.min(plan_settings.dns_delay)
        } else {
            plan_settings.dns_delay
        }
    }

    pub fn age(&self, now: SystemTime) -> Duration {
        elapsed(self.since, now)
    }
}

/// Who may reach a load balancer, as its manifests have it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Access {
    /// Networks, prefix lists, and the user's security groups.
    admitted: BTreeSet<String>,
    web_acls: BTreeSet<String>,
}

impl Access {
    /// `None` while all members are held.
    pub fn of(stack: &Stack) -> Option<Self> {
        Self::by_rules(stack, |_| true)
    }

    /// In a Service group, the sources of a neighbour's ports say nothing of this member.
    pub fn of_member(stack: &Stack, member: &ObjectRef) -> Option<Self> {
        let own = stack.balancers.first()?.listeners.iter().filter(|listener| listener.owners.contains(member));
        Self::by_rules(stack, |rule| !stack.id.is_service_group() || own.clone().any(|one| rule.opens(one.spec.port)))
    }

    fn by_rules(stack: &Stack, counts: impl Fn(&Permission) -> bool) -> Option<Self> {
        let main = stack.balancers.first()?;
        let inbound = stack.security_group.iter().flat_map(|group| &group.inbound).filter(|rule| counts(rule));
        let mut admitted: BTreeSet<String> = inbound.map(|rule| rule.source.to_string()).collect();
        for group in &main.security_groups {
            if let SecurityGroupRef::Id(id) = group {
                admitted.insert(id.clone());
            }
        }
        let web_acls = [&main.addons.web_acl, &main.addons.classic_web_acl].into_iter().flatten().flatten();
        Some(Self { admitted, web_acls: web_acls.cloned().collect() })
    }

    fn is_narrower_than(&self, old: &Self) -> bool {
        let networks: Vec<IpNet> = self.admitted.iter().filter_map(|name| name.parse().ok()).collect();
        let is_covered =
            |name: &String| name.parse::<IpNet>().is_ok_and(|old| networks.iter().any(|new| new.contains(&old)));
        !old.admitted.difference(&self.admitted).all(is_covered) || !self.web_acls.is_subset(&old.web_acls)
    }
}

impl Exposure {
    pub(crate) fn of(live: &ObservedBalancer) -> Self {
        Self::of_routes(live, |_, _| true)
    }

    fn of_routes(live: &ObservedBalancer, counts: impl Fn(&str, RouteRef<'_>) -> bool) -> Self {
        let mut routes = Vec::new();
        for listener in &live.listeners {
            let spec = &listener.listener.spec;
            routes.extend(listener.routes().filter(|(arn, route)| counts(arn, *route)).map(|(_, route)| Exposed {
                port: spec.port,
                verifies_clients: matches!(spec.mutual_tls, Some(MutualTls::Verify { .. })),
                conditions: canonical_conditions(route.conditions),
                actions: route.actions.clone(),
            }));
        }
        Self {
            is_public: live.balancer.spec.scheme == Scheme::InternetFacing,
            routes,
            holdings: if live.is_borrowed { BTreeSet::new() } else { exclusive_needs(&live.balancer.spec) },
        }
    }

    pub fn is_empty(&self) -> bool {
        self.routes.is_empty()
    }

    pub(crate) fn holds_any(&self, needs: &BTreeSet<Need>) -> bool {
        !self.holdings.is_disjoint(needs)
    }

    /// Whether it keeps out clients that the old one lets in.
    pub fn is_stricter_than(&self, old: &Self) -> bool {
        let guards = |new: &Exposed, old: &Exposed| {
            (new.verifies_clients && !old.verifies_clients)
                || (new.actions.auth.is_some() && old.actions.auth.is_none())
        };
        let is_guarded = |old: &Exposed| {
            let same = || self.routes.iter().filter(|new| new.conditions == old.conditions);
            let on_its_port = same().find(|new| new.port == old.port);
            match on_its_port {
                Some(new) => guards(new, old) || new.actions.weighted().is_empty(),
                None => same().any(|new| guards(new, old)),
            }
        };
        (old.is_public && !self.is_public)
            || old.routes.iter().filter(|old| !old.actions.weighted().is_empty()).any(is_guarded)
    }

    /// The routes whose clients come to this port: those that it had, or else all.
    pub(crate) fn routes_for(&self, port: u16) -> Vec<RouteRef<'_>> {
        let had_it = self.routes.iter().any(|route| route.port == port && !route.actions.weighted().is_empty());
        let routes = self.routes.iter().filter(|route| !had_it || route.port == port);
        routes.map(|route| RouteRef { conditions: &route.conditions, actions: &route.actions }).collect()
    }
}

impl StackState {
    /// What a member has on the main load balancer; of two, on the one with one of these DNS names.
    pub fn exposure(&self, ownership: &Ownership, member: &ObjectRef, dns_names: &[String]) -> Option<Exposure> {
        let id = &ownership.stack;
        let unpacked = self.unpacked();
        let Self { observed, memory, .. } = &*unpacked;
        let main = observed.balancers.iter().filter(|live| observed.role_of(id, live) == Balancer::MAIN);
        let live = main.min_by_key(|live| !dns_names.contains(&live.balancer.dns_name.to_lowercase()))?;
        let keys = with_its_routes(ownership, member);
        // The owner moves with all routes, and one that is not on record may be anybody's.
        let mut exposure = Exposure::of_routes(live, |arn, route| {
            ownership.is_owner(member)
                || memory.route_owners(arn, route).is_none_or(|owners| !owners.is_disjoint(&keys))
        });
        exposure.holdings.extend(self.own_specs().flat_map(exclusive_needs));
        Some(exposure)
    }

    fn own_specs(&self) -> impl Iterator<Item = &lbc_aws_types::BalancerSpec> {
        self.observed.balancers.iter().filter(|live| !live.is_borrowed).map(|live| &live.balancer.spec)
    }

    /// Whether the end of a member's routes would let go of it. `is_last` says that the load balancer goes with them.
    pub fn frees(&self, need: &Need, ownership: &Ownership, member: &ObjectRef, is_last: bool) -> bool {
        let keys = with_its_routes(ownership, member);
        let is_its_alone = |owners: Option<&BTreeSet<String>>| {
            is_last || owners.is_some_and(|owners| !owners.is_empty() && owners.is_subset(&keys))
        };
        let specs = || self.own_specs();
        let users = |group: &String| {
            let routes = self.observed.listeners().flat_map(|listener| listener.routes());
            let using = routes.filter(|(_, route)| route.actions.target_groups().any(|arn| arn == group));
            using.map(|(arn, route)| self.memory.route_owners(arn, route)).collect::<Vec<_>>()
        };
        match need {
            Need::BalancerName(name) => is_last && specs().any(|spec| spec.name.eq_ignore_ascii_case(name)),
            Need::Address(address) => is_last && specs().flat_map(fixed_addresses).any(|own| own == *address),
            Need::TargetGroupName(name) => self.observed.target_groups.iter().any(|group| {
                group.spec.name.eq_ignore_ascii_case(name)
                    && is_its_alone(self.memory.owners(&group.arn))
                    && users(&group.arn).into_iter().all(is_its_alone)
            }),
            Need::TargetGroup(arn) => {
                let users = users(arn);
                !users.is_empty() && users.into_iter().all(is_its_alone)
            }
        }
    }
}

/// As the memory names them.
fn with_its_routes(ownership: &Ownership, member: &ObjectRef) -> BTreeSet<String> {
    ownership.routes.get(member).into_iter().flatten().chain([member]).map(member_key).collect()
}

pub(crate) fn exclusive_needs(spec: &lbc_aws_types::BalancerSpec) -> BTreeSet<Need> {
    fixed_addresses(spec).map(Need::Address).chain([Need::BalancerName(spec.name.to_lowercase())]).collect()
}

pub(crate) fn fixed_addresses(spec: &lbc_aws_types::BalancerSpec) -> impl Iterator<Item = String> {
    let mappings = spec.subnets.iter();
    mappings.flat_map(|one| one.allocation_id.iter().cloned().chain(one.private_ipv4.iter().map(ToString::to_string)))
}
