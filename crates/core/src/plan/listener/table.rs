//! One listener's rules and default actions: which live ones stand for wanted ones, and which others stay.

use std::cmp::Ordering;
use std::collections::{BTreeMap, HashSet};

use lbc_aws_types::{Action, Actions, Condition, RuleSpec, Tags};

use super::handover::is_temporary;
use super::ordering::RuleMatch;
use super::ports::redirect_port;
use super::{additions, subject};
use crate::diagnostic::{Kind, ObjectRef};
use crate::model::matching::overlaps;
use crate::model::{Listener, Ranked, RuleOrder, precedence};
use crate::plan::canonical::{Canonical, CanonicalRules};
use crate::plan::describe::describe_conditions;
use crate::plan::draft::Draft;
use crate::plan::round::Round;
use crate::plan::state::memory::member_key;
use crate::plan::state::observed::RouteRef;
use crate::plan::{Memory, ObservedListener, adoption, unknown_settings};

/// A rule as it should be after this round. The default actions are one without conditions.
#[derive(Clone)]
pub(crate) struct PlannedRoute<'a> {
    pub spec: RuleSpec,
    pub owner: Option<&'a ObjectRef>,
    pub tags: Option<&'a Tags>,
    pub live_match: RuleMatch,
    /// New target groups that it names only so that AWS starts checking them.
    pub attaches: Vec<String>,
}

/// One listener's routes, live and wanted.
pub(crate) struct RuleTable<'a> {
    pub live: &'a ObservedListener,
    canonical: CanonicalRules,
    /// By live rule: whether it stays although nothing wants it.
    pub kept: Vec<bool>,
    /// By live rule: what a kept one becomes while the route that replaces it waits.
    pub stand_ins: BTreeMap<usize, PlannedRoute<'a>>,
    pub wanted: Vec<PlannedRoute<'a>>,
    /// `None` leaves the live default as it is.
    pub default: Option<PlannedRoute<'a>>,
}

impl RuleTable<'_> {
    pub(crate) fn is_unwanted(&self, live: usize) -> bool {
        !self.kept[live]
            && !self
                .wanted
                .iter()
                .any(|route| matches!(route.live_match, RuleMatch::Stays(i) | RuleMatch::Changes(i) if i == live))
    }

    /// The same for all live rules at once.
    pub(crate) fn unwanted(&self) -> Vec<bool> {
        let mut unwanted: Vec<bool> = self.kept.iter().map(|kept| !kept).collect();
        self.wanted.iter().filter_map(|route| route.live_match.live()).for_each(|live| unwanted[live] = false);
        unwanted
    }

    /// Whether a wanted rule gives the same answer for the same hosts and paths, under further conditions.
    pub(crate) fn is_restricted(&self, live: usize) -> bool {
        let old = &self.live.rules[live].spec;
        let is_further = |condition: &&Condition| !matches!(condition, Condition::Host(_) | Condition::Path(_));
        self.wanted.iter().any(|new| {
            let same_place = new
                .spec
                .conditions
                .iter()
                .filter(|one| !is_further(one))
                .chain(old.conditions.iter().filter(is_further));
            let as_before = || RuleSpec { conditions: same_place.cloned().collect(), ..new.spec.clone() };
            new.spec.conditions.iter().any(|one| is_further(&one))
                && Canonical::of(&as_before()).is_met_by(&self.canonical[live])
        })
    }

    /// How many routes are to be made or changed, those that only keep an old answer aside.
    pub(crate) fn changes(&self) -> usize {
        let unmade = self.wanted.iter().filter(|route| !matches!(route.live_match, RuleMatch::Stays(_))).count();
        unmade + self.default.iter().filter(|route| route.attaches.is_empty()).count()
    }

    /// What answers in a route's place now: the default actions, or an unwanted rule of the same conditions with its index.
    pub(crate) fn former(&self, route: &PlannedRoute<'_>) -> Option<(Option<usize>, RuleSpec)> {
        if route.spec.conditions.is_empty() {
            let actions = self.live.listener.spec.default_actions.clone();
            return Some((None, RuleSpec { actions, ..route.spec.clone() }));
        }
        let index = self.unwanted_like(&Canonical::of(&route.spec)).next()?;
        Some((Some(index), self.live.rules[index].spec.clone()))
    }

    pub(crate) fn unwanted_like(&self, key: &Canonical) -> impl Iterator<Item = usize> {
        self.canonical.like(key).filter(|live| self.is_unwanted(*live))
    }

    /// On a port that is to redirect everything, a rule that goes must not leave its requests to one that stays for
    /// another member. It becomes that redirect, unless its own member `has_departed`, and waits for it to go.
    pub(crate) fn redirect_above_kept_rules(&mut self, wanted: Option<&Listener>, has_departed: impl Fn(&str) -> bool) {
        let live = self.live;
        let port = live.listener.spec.port;
        let only_redirects =
            |one: &Listener| one.rules.is_empty() && redirect_port(&one.spec.default_actions, port).is_some();
        let redirect =
            self.default.as_ref().map_or(&live.listener.spec.default_actions, |new| &new.spec.actions).clone();
        if !wanted.is_some_and(only_redirects) || redirect_port(&redirect, port).is_none() {
            return;
        }
        let kept = self.kept.clone();
        for (index, rule) in live.rules.iter().enumerate() {
            let mut below = live.rules.iter().zip(&kept).skip(index + 1);
            let is_above_one =
                below.any(|(other, kept)| *kept && overlaps(&rule.spec.conditions, &other.spec.conditions));
            if !is_above_one || !self.is_unwanted(index) || is_temporary(&rule.spec) || has_departed(&rule.arn) {
                continue;
            }
            self.kept[index] = true;
            let spec = RuleSpec {
                conditions: rule.spec.conditions.clone(),
                transforms: Vec::new(),
                actions: redirect.clone(),
            };
            if !Canonical::of(&spec).is_met_by(&self.canonical[index]) {
                let live_match = RuleMatch::Changes(index);
                self.stand_ins
                    .insert(index, PlannedRoute { spec, owner: None, tags: None, live_match, attaches: Vec::new() });
            }
        }
    }

    /// Gives new routes the unwanted rules of the same conditions to edit.
    pub(crate) fn pair_by_conditions(&mut self) {
        for index in 0..self.wanted.len() {
            if self.wanted[index].live_match == RuleMatch::New {
                let key = Canonical::of(&self.wanted[index].spec);
                let met = self.unwanted_like(&key).find(|live| key.is_met_by(&self.canonical[*live]));
                let live_match =
                    met.map(RuleMatch::Stays).or_else(|| self.unwanted_like(&key).next().map(RuleMatch::Changes));
                self.wanted[index].live_match = live_match.unwrap_or(RuleMatch::New);
            }
        }
    }
}

/// `None` until all target groups exist.
pub(crate) fn build<'t>(
    round: &Round<'_>,
    draft: &mut Draft<'_>,
    wanted: Option<&'t Listener>,
    live: &'t ObservedListener,
) -> Option<RuleTable<'t>> {
    let canonical = CanonicalRules::of(&live.rules);
    let held = |rule: &lbc_aws_types::Rule| {
        draft.memory.owners(&rule.arn).is_some_and(|owners| !owners.is_disjoint(&round.held))
    };
    let mut free: Vec<bool> = live.rules.iter().map(|rule| !held(rule)).collect();
    let mut claimed = vec![false; free.len()];
    let mut routes = Vec::new();
    let mut packed = HashSet::new();
    for rule in wanted.iter().flat_map(|listener| &listener.rules) {
        let conditions = rule.spec.conditions.clone();
        let transforms = rule.spec.transforms.clone();
        let spec = RuleSpec { conditions, transforms, actions: round.resolve(&rule.spec.actions)? };
        let key = Canonical::of(&spec);
        // A packed rule has one part for a member's repeated rules, so a second would take another member's.
        let packs = round.stack.packing.contains(&rule.owner);
        if packs && !packed.insert((&rule.owner, key.conditions().to_vec(), key.answer())) {
            continue;
        }
        let met = canonical.like(&key).find(|index| free[*index] && key.is_met_by(&canonical[*index]));
        let live_match = match met {
            Some(index) => {
                free[index] = false;
                claimed[index] = true;
                let rotated =
                    draft.memory.secret_changed(&live.rules[index].arn, &spec.actions, round.context.has_new_secrets);
                if rotated { RuleMatch::Changes(index) } else { RuleMatch::Stays(index) }
            }
            None => RuleMatch::New,
        };
        routes.push(PlannedRoute {
            spec,
            owner: Some(&rule.owner),
            tags: Some(&rule.tags),
            live_match,
            attaches: Vec::new(),
        });
    }
    let kept: Vec<bool> =
        live.rules.iter().zip(claimed).map(|(rule, claimed)| !claimed && keeps(round, draft, rule, live)).collect();
    let imposed = |(index, rule): (usize, &lbc_aws_types::Rule)| {
        let route = imposed_on(round, &rule.arn, &rule.spec).filter(|_| kept[index])?;
        Some((index, PlannedRoute { live_match: RuleMatch::Changes(index), ..route }))
    };
    let stand_ins = live.rules.iter().enumerate().filter_map(imposed).collect();
    let default = default_route(round, draft, wanted, live)?;
    Some(RuleTable { live, canonical, kept, stand_ins, wanted: routes, default })
}

/// What a held member's live route must become: an error if it has lost its grant, or what it was before this run if
/// AWS refused the rest of the member's change.
pub(crate) fn imposed_on<'t>(round: &Round<'_>, arn: &String, live: &RuleSpec) -> Option<PlannedRoute<'t>> {
    let spec = match round.failures.rollback.restores(arn) {
        _ if round.stack.revoked.contains(arn) => {
            RuleSpec { actions: Action::plain_text(500, None).into(), ..live.clone() }
        }
        before => before?.clone(),
    };
    let route = PlannedRoute { spec, owner: None, tags: None, live_match: RuleMatch::New, attaches: Vec::new() };
    (route.spec != *live).then_some(route)
}

fn keeps(round: &Round<'_>, draft: &mut Draft<'_>, rule: &lbc_aws_types::Rule, listener: &ObservedListener) -> bool {
    let owners = draft.memory.owners(&rule.arn);
    if round.failures.rollback.deletes(&rule.arn) || is_temporary(&rule.spec) {
        return false;
    }
    if round.is_for_the_held(owners, &rule.spec.actions.target_groups().collect::<Vec<_>>())
        || unknown_settings::keeps(&draft.memory, rule)
        || fences_in_the_held(round, &draft.memory, rule, listener.listener.spec.port)
        || adoption::routes::keeps(round, draft, &rule.arn, RouteRef::of(rule), listener.listener.spec.port)
    {
        return true;
    }
    additions::spares_addition(round, draft, &rule.arn, || {
        format!("a rule for {} to {}", describe_conditions(&rule.spec.conditions), subject(&listener.listener.spec))
    })
}

/// Whether it is the load balancer's owner's rule on a port that stays for held routes, which it keeps from a listener's host.
fn fences_in_the_held(round: &Round<'_>, memory: &Memory, rule: &lbc_aws_types::Rule, port: u16) -> bool {
    let owner = round.stack.ownership.owner.as_ref();
    let mut wanted = round.stack.balancers.iter().flat_map(|balancer| &balancer.listeners);
    owner.zip(memory.owners(&rule.arn)).is_some_and(|(owner, owners)| owners.contains(&member_key(owner)))
        && !wanted.any(|listener| listener.spec.port == port)
}

/// The outer `None`: its target groups do not exist yet.
fn default_route<'t>(
    round: &Round<'_>,
    draft: &mut Draft<'_>,
    wanted: Option<&'t Listener>,
    live: &ObservedListener,
) -> Option<Option<PlannedRoute<'t>>> {
    let arn = &live.listener.arn;
    let found = &live.listener.spec;
    if round.stack.id.is_borrowed() && found.protocol.is_http() {
        return Some(None);
    }
    let owner = wanted.and_then(|listener| listener.default_owner.as_ref());
    let route = |actions: Actions| RuleSpec { conditions: Vec::new(), transforms: Vec::new(), actions };
    if let Some(imposed) = imposed_on(round, arn, &route(found.default_actions.clone())).filter(|_| owner.is_none()) {
        return Some(Some(imposed));
    }
    let actions = match wanted {
        Some(listener) => round.resolve(&listener.spec.default_actions)?,
        None if found.protocol.is_http() => Action::plain_text(404, None).into(),
        None => return Some(None),
    };
    let spec = route(actions);
    if Canonical::of(&spec).is_met_by(&Canonical::of(&route(found.default_actions.clone())))
        && !draft.memory.secret_changed(arn, &spec.actions, round.context.has_new_secrets)
    {
        draft.memory.set_default_owner(arn, owner);
        return Some(None);
    }
    if adoption::routes::keeps(
        round,
        draft,
        arn,
        RouteRef { conditions: &[], actions: &found.default_actions },
        found.port,
    ) {
        return Some(None);
    }
    let recorded = draft.memory.default_owner(arn);
    let groups: Vec<&String> = found.default_actions.target_groups().collect();
    // A default that no one member owns, such as the redirect to HTTPS, stays for as long as its listener does.
    let shared = wanted.is_none() && recorded.is_some_and(|owners| owners.is_empty());
    let stays = shared || ((recorded.is_some() || owner.is_none()) && round.is_for_the_held(recorded, &groups));
    Some((!stays).then_some(PlannedRoute { spec, owner, tags: None, live_match: RuleMatch::New, attaches: Vec::new() }))
}

/// The build has ranked the wanted rules. One that is only kept does not outrank a host's owner either.
pub(crate) fn rank_by_host(round: &Round<'_>, memory: &Memory, table: &mut RuleTable<'_>) {
    if !table.kept.contains(&true) {
        return;
    }
    let live = table.live;
    let on_record = |route: &PlannedRoute<'_>| {
        let owners = memory.owners(&live.rules[route.live_match.live()?].arn)?;
        let place = owners.iter().filter_map(|owner| round.member_places.get(owner)).min()?;
        Some(&round.stack.members[*place])
    };
    let mut placed: Vec<RankedRoute<'_>> = Vec::new();
    for route in table.wanted.drain(..) {
        let owner = route.owner.or_else(|| on_record(&route)).cloned();
        let is_fence = owner.as_ref().is_some_and(|owner| round.stack.ownership.is_owner(owner));
        placed.push(RankedRoute { route, owner, is_fence });
    }
    round.stack.hosts.rank(&mut placed, &[] as &[RankedRoute<'_>]);
    table.wanted = placed.into_iter().map(|one| one.route).collect();
}

/// Puts each kept rule after the rule that precedes it now, and after new rules of members that come before its own.
/// Rules that are ordered by precedence go by their conditions first.
pub(crate) fn merge_kept(round: &Round<'_>, memory: &Memory, table: &mut RuleTable<'_>) {
    let rank = |key: &String| round.member_places.get(key).copied();
    for (index, rule) in table.live.rules.iter().enumerate().filter(|(index, _)| table.kept[*index]) {
        let above = |route: &PlannedRoute| matches!(route.live_match, RuleMatch::Stays(other) | RuleMatch::Changes(other) if other < index);
        let mut place = table.wanted.iter().rposition(above).map_or(0, |place| place + 1);
        let own_rank = memory.owners(&rule.arn).and_then(|owners| rank(owners.first()?));
        let precedes = |route: &PlannedRoute| {
            let ranks = route.owner.and_then(|owner| rank(&member_key(owner))).zip(own_rank);
            let is_an_ingress = |place: usize| round.stack.members[place].kind == Kind::Ingress;
            let by_precedence = match round.stack.rule_order {
                RuleOrder::IngressesFirst if ranks.is_none_or(|(a, b)| is_an_ingress(a) || is_an_ingress(b)) => {
                    Ordering::Equal
                }
                RuleOrder::ByPrecedence | RuleOrder::IngressesFirst => {
                    precedence::of(&route.spec.conditions).cmp(&precedence::of(&rule.spec.conditions))
                }
                RuleOrder::ByMember => Ordering::Equal,
            };
            let by_member = ranks.is_some_and(|(a, b)| a <= b);
            route.live_match == RuleMatch::New && (by_precedence.is_gt() || by_precedence.is_eq() && by_member)
        };
        place += table.wanted[place..].iter().take_while(|route| precedes(route)).count();
        if memory.is_adopted_route(&rule.arn, RouteRef::of(rule)) {
            place = adoption::routes::place(round, &table.wanted, &rule.spec.conditions, index);
        }
        let owner = None;
        let tags = None;
        let live_match = RuleMatch::Stays(index);
        let attaches = Vec::new();
        let route = table.stand_ins.remove(&index);
        let route =
            route.unwrap_or_else(|| PlannedRoute { spec: rule.spec.clone(), owner, tags, live_match, attaches });
        table.wanted.insert(place, route);
    }
}

/// A route with its member, also if it is a kept one.
struct RankedRoute<'a> {
    route: PlannedRoute<'a>,
    owner: Option<ObjectRef>,
    is_fence: bool,
}

impl Ranked for RankedRoute<'_> {
    fn namespace(&self) -> Option<&str> {
        self.owner.as_ref().map(|owner| owner.namespace.as_str())
    }

    fn is_fence(&self) -> bool {
        self.is_fence
    }

    fn conditions(&self) -> &[Condition] {
        &self.route.spec.conditions
    }

    fn copy_with(&self, _: Vec<Condition>) -> Option<Self> {
        None
    }
}
