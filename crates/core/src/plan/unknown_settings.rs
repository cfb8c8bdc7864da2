//! Live settings that this release cannot state, such as those of a newer upstream. A change that would lose one is held.

use std::collections::BTreeSet;

use lbc_aws_types::{Action, Actions, Condition, MutualTls, Protocol, Rule};

use super::balancer::addresses;
use super::canonical::canonical_conditions;
use super::describe::describe_conditions;
use super::draft::Draft;
use super::listener::{additions, subject};
use super::round::Round;
use super::state::memory::member_key;
use super::{Memory, ObservedListener, Read, StackState};
use crate::diagnostic::{Code, Diagnostic, Field, ObjectRef};
use crate::model::{Balancer, StackId, TargetGroup};

const REMOVE_IT: &str = "remove that setting in AWS, or go back to the controller that made it";
const UNDO_OR_REMOVE: &str = "undo the change, or remove that setting in AWS";

/// What a change would cost.
pub(super) struct Loss {
    pub change: String,
    pub setting: String,
    pub fix: String,
}

impl Loss {
    fn on(&self, member: &ObjectRef) -> Diagnostic {
        let message = format!("{} would lose {}, which this release cannot state", self.change, self.setting);
        Diagnostic::new(Code::UnknownSetting, member, Field::Object, message, &self.fix)
    }

    pub(super) fn hold<'m>(
        &self,
        round: &Round<'_>,
        draft: &mut Draft<'_>,
        members: impl IntoIterator<Item = &'m ObjectRef>,
    ) {
        for member in members.into_iter().filter(|member| !round.stack.is_held(member)) {
            draft.hold(self.on(member));
        }
    }
}

pub(super) fn guard(round: &Round<'_>, draft: &mut Draft<'_>) {
    for wanted in &round.stack.balancers {
        match round.pairs.balancers.get(&*wanted.resource) {
            Some(live) => {
                let opens_a_port = wanted.listeners.iter().any(|one| live.listener(one.spec.port).is_none());
                for listener in &live.listeners {
                    if !live.has_foreign_listeners() {
                        guard_listener(round, draft, wanted, listener);
                    }
                    listener.rules.iter().for_each(|rule| guard_rule(round, draft, wanted, listener, rule));
                    if opens_a_port && is_closing(round, &draft.memory, wanted, listener) {
                        guard_against_replacement(round, draft, listener, "moving to another port");
                    }
                }
            }
            None => {
                for listener in addresses::predecessor_of(round, wanted).iter().flat_map(|old| &old.listeners) {
                    guard_against_replacement(round, draft, listener, "replacing the load balancer");
                }
            }
        }
    }
    guard_connection_id_keys(round, draft);
}

impl StackState {
    /// Why a member of this stack, which is `id`, may not move to the stack `to`.
    pub fn loss_in_a_move(&self, id: &StackId, member: &ObjectRef, to: &StackId) -> Option<Diagnostic> {
        let key = member_key(member);
        let is_on_record = |arn: &String| self.memory.owners(arn).map(|owners| owners.contains(&key));
        let is_its_own = |arn: &String| id.owner().is_some() || is_on_record(arn) == Some(true);
        let on_listener = |live: &ObservedListener| {
            let spec = &live.listener.spec;
            let checks_clients =
                spec.protocol == Protocol::Tls && matches!(spec.mutual_tls, Some(MutualTls::Verify { .. }));
            let may_use_it = id.owner().is_some() || is_on_record(&live.listener.arn) != Some(false);
            let of_listener = checks_clients.then(|| "the mutual TLS".to_owned()).or_else(|| in_listener(live));
            // An NLB's rules are part of their listener.
            let mut rules = live.rules.iter().filter(|rule| is_its_own(&rule.arn) || !spec.protocol.is_http());
            let setting = of_listener.or_else(|| rules.find_map(in_rule)).filter(|_| may_use_it)?;
            Some(format!("{setting} on {}", subject(spec)))
        };
        let on_target_group = || {
            let mut groups = self.observed.target_groups.iter();
            let group = groups.find(|group| group.encrypts_connection_ids && is_its_own(&group.arn))?;
            Some(format!("the encryption of QUIC connection ids by target group {}", group.spec.name))
        };
        let setting = self.observed.listeners().find_map(on_listener).or_else(on_target_group)?;
        let loss = Loss { change: format!("moving to {to}"), setting, fix: UNDO_OR_REMOVE.into() };
        Some(loss.on(member))
    }
}

/// Whether it is a rule that stays for good: nobody is on record for it, and no manifest could bring it back.
pub(super) fn keeps(memory: &Memory, rule: &Rule) -> bool {
    in_rule(rule).is_some() && memory.owners(&rule.arn).is_none()
}

pub(super) fn is_closing(round: &Round<'_>, memory: &Memory, wanted: &Balancer, live: &ObservedListener) -> bool {
    !wanted.listeners.iter().any(|one| one.spec.port == live.listener.spec.port)
        && !round.is_for_the_held(memory.owners(&live.listener.arn), &[])
}

fn in_actions(actions: &Actions) -> Option<String> {
    if let Action::Unknown(kinds) = &actions.answer { Some(format!("the actions {kinds:?}")) } else { None }
}

fn in_rule(rule: &Rule) -> Option<String> {
    let in_condition = |condition: &Condition| match condition {
        Condition::Unknown(name) => Some(format!("the condition or transform {name:?}")),
        _ => None,
    };
    rule.spec.conditions.iter().find_map(in_condition).or_else(|| in_actions(&rule.spec.actions))
}

fn in_listener(live: &ObservedListener) -> Option<String> {
    match &live.listener.spec.mutual_tls {
        Some(MutualTls::Unknown(mode)) => Some(format!("the mutual TLS mode {mode:?}")),
        _ => in_actions(&live.listener.spec.default_actions),
    }
}

fn guard_listener(round: &Round<'_>, draft: &mut Draft<'_>, wanted: &Balancer, live: &ObservedListener) {
    let Some(setting) = in_listener(live) else { return };
    let spec = &live.listener.spec;
    let on_its_port = wanted.listeners.iter().filter(|one| one.spec.port == spec.port);
    let loss = Loss { change: format!("updating {}", subject(spec)), setting, fix: REMOVE_IT.into() };
    hold_owners(round, draft, &live.listener.arn, on_its_port.flat_map(|one| &one.owners), &loss);
}

fn guard_rule(round: &Round<'_>, draft: &mut Draft<'_>, wanted: &Balancer, live: &ObservedListener, rule: &Rule) {
    let Some(setting) = in_rule(rule) else { return };
    let name =
        format!("the rule for {} on {}", describe_conditions(&rule.spec.conditions), subject(&live.listener.spec));
    // Without a record, a rule that is tagged as the stack's belongs to whoever asks for its hosts and paths.
    let may_be_claimed = match additions::is_foreign(round, draft, &rule.arn) {
        _ if draft.memory.owners(&rule.arn).is_some() => false,
        Some(is_foreign) => !is_foreign || !round.plan_settings.tag_listeners_and_rules,
        None if round.failures.reads.contains(&Read::Tags(vec![rule.arn.clone()])) => true,
        None => return,
    };
    let place = hosts_and_paths(&rule.spec.conditions);
    let rules = wanted.listeners.iter().flat_map(|one| &one.rules);
    let claims = rules.filter(|one| may_be_claimed && hosts_and_paths(&one.spec.conditions) == place);
    let loss = Loss { change: format!("updating {name}"), setting, fix: REMOVE_IT.into() };
    hold_owners(round, draft, &rule.arn, claims.map(|one| &one.owner), &loss);
    if keeps(&draft.memory, rule) {
        let message = format!("{name} stays as it is, since this release cannot state {}", loss.setting);
        draft.note(Code::Inherited, &[], message, "change or delete it in AWS");
    }
}

fn hosts_and_paths(conditions: &[Condition]) -> Vec<Condition> {
    let mut place = canonical_conditions(conditions);
    place.retain(|condition| matches!(condition, Condition::Host(_) | Condition::Path(_)));
    place
}

/// The `claimants` go on record, so that they stay held when an edit takes their claim away.
fn hold_owners<'m>(
    round: &Round<'_>,
    draft: &mut Draft<'_>,
    arn: &str,
    claimants: impl Iterator<Item = &'m ObjectRef>,
    loss: &Loss,
) {
    let mut owners: BTreeSet<String> = claimants.map(member_key).collect();
    owners.extend(draft.memory.owners(arn).into_iter().flatten().cloned());
    loss.hold(round, draft, round.stack.members.iter().filter(|member| owners.contains(&member_key(member))));
    if !owners.is_empty() {
        draft.memory.set_owners(arn, owners);
    }
}

fn guard_against_replacement(round: &Round<'_>, draft: &mut Draft<'_>, live: &ObservedListener, change: &str) {
    let Some(setting) = in_listener(live).or_else(|| live.rules.iter().find_map(in_rule)) else { return };
    let setting = format!("{setting} on {}", subject(&live.listener.spec));
    let loss = Loss { change: change.into(), setting, fix: UNDO_OR_REMOVE.into() };
    loss.hold(round, draft, &round.stack.members);
}

/// A successor would get other keys, which the targets do not read.
fn guard_connection_id_keys(round: &Round<'_>, draft: &mut Draft<'_>) {
    let paired = &round.pairs.target_groups;
    let is_given_up = |arn: &String| {
        round.is_in_use(arn)
            && !paired.values().any(|one| one.arn == *arn)
            && !round.is_for_the_held(draft.memory.owners(arn), &[arn])
    };
    let mut encrypting = round.observed.target_groups.iter().filter(|live| live.encrypts_connection_ids);
    let Some(old) = encrypting.find(|live| is_given_up(&live.arn)) else { return };
    let may_succeed = |new: &TargetGroup| {
        matches!(new.spec.protocol, Protocol::Quic | Protocol::TcpQuic) && !paired.contains_key(&*new.resource)
    };
    if round.stack.target_groups.iter().any(may_succeed) {
        let loss = Loss {
            change: format!("replacing target group {}", old.spec.name),
            setting: "its encryption of QUIC connection ids".into(),
            fix: "undo the change; to do without the encryption, remove the port in one edit and add it in another"
                .into(),
        };
        loss.hold(round, draft, &round.stack.members);
    }
}
