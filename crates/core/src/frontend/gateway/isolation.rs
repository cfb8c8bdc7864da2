//! A listener keeps its host: the routes of a wider listener on the same port get none of its requests.
//!
//! An ALB has one list of rules for a port. So a wider listener's routes get no rule for such a host, and a *fence*, a
//! rule that answers 404, follows the host's own rules wherever a wider one would take what they leave. Upstream has
//! neither, so a rule that gets those requests already keeps them, unless the listener is just getting its first route.

use lbc_aws_types::{Action, Condition, Patterns, RuleSpec, Tags};

use super::attachment::includes;
use super::listeners::GatewayListener;
use super::route_state::RouteState;
use super::rules::{ListenerRule, Precedence, Tier};
use super::{GatewayContext, path};
use crate::assemble::{Fault, hosts, tags};
use crate::diagnostic::{Code, Diagnostic, ObjectRef};
use crate::facts::LiveRoute;
use crate::limits;
use crate::model::matching;
use crate::model::matching::{COMPARED, covers};
use crate::model::{Rule, precedence};

/// A listener that has a host name.
struct HostClaim<'s, 'a> {
    host: &'a str,
    section: &'s GatewayListener<'a>,
    /// Its first rules are about to be made, so nothing that is live was meant to share its host.
    is_new: bool,
}

struct Isolation<'r, 'a> {
    /// The port's live rules.
    live: Vec<&'r LiveRoute>,
    /// Those of them that stay for held routes.
    held: Vec<&'r LiveRoute>,
    states: &'r mut [RouteState<'a>],
    found: &'r mut Vec<Diagnostic>,
    context: &'r GatewayContext<'a>,
}

/// `rules` are those of the routes that are not held, and come back in the order in which they are tried.
pub(super) fn apply<'a>(
    rules: &mut Vec<ListenerRule>,
    port: u16,
    sections: &[GatewayListener<'a>],
    states: &mut [RouteState<'a>],
    found: &mut Vec<Diagnostic>,
    context: &GatewayContext<'a>,
) {
    rules.sort_by_key(|one| one.precedence);
    let live: Vec<&LiveRoute> = context.live_routes(port).filter(|rule| !rule.spec.conditions.is_empty()).collect();
    let is_held = |owner: &ObjectRef| states.iter().any(|state| state.held && state.object == *owner);
    let held = live.iter().copied().filter(|rule| rule.owner.as_ref().is_some_and(is_held)).collect();
    let mut isolation = Isolation { live, held, states, found, context };
    let here = sections.iter().filter(|one| one.valid && !one.has_foreign_host && one.spec.port == port);
    let mut claims: Vec<HostClaim> = here.filter_map(|section| isolation.claim(section, rules)).collect();
    // The widest first, whose fence may serve for the hosts within it.
    claims.sort_by_key(|claim| precedence::of_host(Some(claim.host)));
    rules.retain(|rule| isolation.may_name_its_host(rule, &claims));
    for claim in &claims {
        let fence = isolation.fence(claim, rules);
        if !fence.is_empty() {
            rules.extend(fence);
            rules.sort_by_key(|one| one.precedence);
        }
    }
}

impl<'a> Isolation<'_, 'a> {
    fn claim<'s>(&self, section: &'s GatewayListener<'a>, rules: &[ListenerRule]) -> Option<HostClaim<'s, 'a>> {
        let host = section.spec.hostname.as_deref()?;
        let is_within = |conditions: &[Condition]| host_of(conditions).is_some_and(|own| includes(host, own));
        let is_attached = |rule: &&ListenerRule| rule.route.is_some_and(|place| section.routes.contains_key(&place));
        let wants_rules = rules.iter().filter(is_attached).any(|one| is_within(&one.rule.spec.conditions));
        let may_be_own = |rule: &LiveRoute| match &rule.owner {
            Some(owner) => section.routes.keys().any(|place| self.states[*place].object == *owner),
            None => !rule.recorded,
        };
        let has_rules = self.live.iter().any(|rule| is_within(&rule.spec.conditions) && may_be_own(rule));
        Some(HostClaim { host, section, is_new: wants_rules && !has_rules })
    }

    fn may_name_its_host(&mut self, candidate: &ListenerRule, claims: &[HostClaim]) -> bool {
        let Rule { owner, spec, .. } = &candidate.rule;
        let Some((host, place)) = host_of(&spec.conditions).zip(candidate.route) else { return true };
        // A tenant's wildcard does not claim the hosts within it that belong to other namespaces.
        let may_claim = |claim: &&HostClaim| {
            let parent = &claim.section.parent;
            *parent == self.context.object || hosts::check(host, &parent.namespace, &self.context.host_owners).is_ok()
        };
        let narrowest = claims.iter().filter(may_claim).rfind(|claim| includes(claim.host, host));
        let Some(claim) = narrowest.filter(|claim| !claim.section.routes.contains_key(&place)) else { return true };
        // A tenant's ListenerSet must not be a way to take a neighbour's host.
        let namespace = &claim.section.parent.namespace;
        let takes_over = claim.is_new && [&self.context.object.namespace, &owner.namespace].contains(&namespace);
        if !takes_over && self.live.iter().any(|rule| rule.may_be_of(owner) && rule.has_conditions(&spec.conditions)) {
            self.warn_of_inherited(place, host, claim.section);
            return true;
        }
        let message = format!("the route gets no rules for {host:?}, which belongs to {}", name(claim.section));
        let fault = Fault::new(Code::NotAttached, message, "attach the route to that listener, or remove the host");
        self.states[place].note(path("spec.hostnames"), fault);
        false
    }

    /// The fence for a host if it needs one, after copies of the wider rules that keep their requests for it.
    fn fence(&mut self, claim: &HostClaim, rules: &[ListenerRule]) -> Vec<ListenerRule> {
        let host = claim.host;
        let takes_host = |conditions: &[Condition]| host_of(conditions).is_none_or(|wide| includes(wide, host));
        let is_wider = |conditions: &[Condition]| takes_host(conditions) && host_of(conditions) != Some(host);
        let by_host = [Condition::Host(Patterns::plain([host]))];
        let is_fenced = self.live.iter().any(|rule| rule.has_conditions(&by_host));
        let mut is_needed = (is_fenced || claim.is_new) && self.held.iter().any(|rule| is_wider(&rule.spec.conditions));

        let taking: Vec<&ListenerRule> =
            rules.iter().filter(|one| takes_host(&one.rule.spec.conditions)).take(COMPARED).collect();
        let mut copies = Vec::new();
        for (index, wide) in taking.iter().enumerate().filter(|(_, one)| is_wider(&one.rule.spec.conditions)) {
            let Some(place) = wide.route else { continue };
            let narrowed = for_host(&wide.rule.spec.conditions, host);
            let earlier = taking[..index].iter().map(|one| &one.rule.spec.conditions);
            let held_own = self.held.iter().map(|rule| &rule.spec.conditions).filter(|one| host_of(one) == Some(host));
            if earlier.chain(held_own).any(|conditions| covers(conditions, &narrowed)) {
                continue;
            }
            if claim.is_new || !self.gets_requests_now(&wide.rule, &narrowed, host) {
                is_needed = true;
                continue;
            }
            self.warn_of_inherited(place, host, claim.section);
            if limits::value_count(&narrowed) <= limits::VALUES_PER_RULE.most {
                let mut copy =
                    ListenerRule { precedence: Precedence::of(Some(host), Tier::Inherited), ..(*wide).clone() };
                copy.rule.spec.conditions = narrowed;
                copies.push(copy);
            }
        }
        if !is_needed {
            return Vec::new();
        }
        let actions = Action::plain_text(404, None).into();
        let spec = RuleSpec { conditions: by_host.into(), transforms: Vec::new(), actions };
        let tags = tags::with_defaults(Tags::new(), self.context.settings);
        copies.push(ListenerRule {
            precedence: Precedence::of(Some(host), Tier::Fence),
            route: None,
            field: name(claim.section),
            is_broken: false,
            rule: Rule { owner: self.context.object.clone(), spec, tags },
        });
        copies
    }

    /// Whether a live form of the rule gets the requests of `narrowed`, which are its conditions for this host alone.
    fn gets_requests_now(&self, wide: &Rule, narrowed: &[Condition], host: &str) -> bool {
        let is_a_form =
            |rule: &LiveRoute| rule.may_be_of(&wide.owner) && covers(narrowed, &for_host(&rule.spec.conditions, host));
        // Which of two rules for the same wide host comes first is no matter of isolation.
        let is_a_peer = |rule: &LiveRoute| host_of(&rule.spec.conditions) == host_of(&wide.spec.conditions);
        let mut taking = self.live.iter().filter(|rule| covers(&rule.spec.conditions, narrowed));
        taking.find(|rule| is_a_form(rule) || !is_a_peer(rule)).is_some_and(|rule| is_a_form(rule) && !is_fence(rule))
    }

    fn warn_of_inherited(&mut self, place: usize, host: &str, section: &GatewayListener) {
        let state = &mut self.states[place];
        let message =
            format!("the route gets requests for {host:?}, which belongs to {}, as it did before", name(section));
        let fix = "attach the route to that listener too, or create it anew to end this";
        state.note(path("spec.parentRefs"), Fault::new(Code::Inherited, message, fix));
        let message =
            format!("{} is attached to a wider listener, and gets requests for {host:?} as before", state.object);
        let fault = Fault::new(Code::RequestsTaken, message, "have that route created anew, which ends this");
        self.found.push(section.diagnose(".hostname", fault.clone()));
        for &own in section.routes.keys().filter(|own| **own != place) {
            self.states[own].note(path("spec.parentRefs"), fault.clone());
        }
    }
}

/// A route's rule always has a path.
fn is_fence(rule: &LiveRoute) -> bool {
    matches!(rule.spec.conditions[..], [Condition::Host(_)])
}

fn host_of(conditions: &[Condition]) -> Option<&str> {
    matching::hosts(conditions).values.first().map(String::as_str)
}

fn for_host(conditions: &[Condition], host: &str) -> Vec<Condition> {
    let others = conditions.iter().filter(|condition| !matches!(condition, Condition::Host(_))).cloned();
    [Condition::Host(Patterns::plain([host]))].into_iter().chain(others).collect()
}

fn name(section: &GatewayListener) -> String {
    format!("the listener {:?} of {}", section.spec.name, section.parent)
}
