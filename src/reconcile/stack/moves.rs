//! Members that move from one stack to another. The old one serves them until their clients have followed.

use std::collections::BTreeSet;
use std::time::{Duration, SystemTime};

use lbc_core::cluster::Cluster;
use lbc_core::diagnostic::{Code, Diagnostic, Field, ObjectRef};
use lbc_core::frontend;
use lbc_core::model::{Destination, Member, Membership, Stack, StackId};
use lbc_core::plan::{Access, Exposure, Need, Observed, Outcome, StackContext, StackState};

use super::Stacks;
use crate::runtime::lock;

/// What the two stacks of a moving member tell each other. After a restart their first passes fill it again.
#[derive(Clone, Default, PartialEq)]
pub(super) struct Move {
    /// What the stack has whose address is in the member's status.
    old: Option<Exposure>,
    new: Option<Exposure>,
    /// Of the new stack.
    access: Option<Access>,
    /// What the new stack was refused.
    needs: BTreeSet<Need>,
}

/// The members that a stack keeps although they have left it.
#[derive(Default)]
pub(super) struct Leaving {
    pub members: BTreeSet<ObjectRef>,
    pub notes: Vec<Diagnostic>,
    /// When the first of them is due to go.
    pub wait: Option<Duration>,
}

fn is_addressed_by(object: &ObjectRef, observed: &Observed, cluster: &Cluster) -> bool {
    let is_ours =
        |name: &String| observed.balancers.iter().any(|live| live.balancer.dns_name.eq_ignore_ascii_case(name));
    frontend::published(object, cluster).iter().any(is_ours)
}

impl Stacks {
    /// Keeps an object that moves to another stack as a held member, until its new address has been in its status for the
    /// DNS delay.
    pub(super) fn keep_those_on_the_move(&self, membership: &mut Membership, state: &mut StackState) -> Leaving {
        let id = &membership.id;
        let destinations = membership.departures.iter().filter_map(|departure| match &departure.destination {
            Destination::Stack(to) => Some((&departure.object, to)),
            _ => None,
        });
        let moving: Vec<(&ObjectRef, &StackId)> = destinations.collect();
        let mut leaving = Leaving::default();
        let mut readdressed = Vec::new();
        for (object, to) in &moving {
            let published = frontend::published(object, &self.context.caches.read());
            let Some(old) = state.exposure(&membership.ownership(), object, &published).filter(|old| !old.is_empty())
            else {
                continue;
            };
            let note = |code, message: String, fix: &str| Diagnostic::new(code, object, Field::Object, message, fix);
            if self.makes_way(object, state, membership.members.is_empty().then_some(&moving)) {
                let message =
                    format!("{to} needs a name, address or target group that is in use here, so its routes go first");
                leaving.notes.push(note(
                    Code::ShortGap,
                    message,
                    "point DNS records at the new address when it appears",
                ));
                continue;
            }
            if is_addressed_by(object, &state.observed, &self.context.caches.read()) {
                self.tell_other_stacks(id, object, |shared| shared.old = Some(old));
                leaving.notes.push(note(
                    Code::HandingOver,
                    format!("{id} serves it until {to} does"),
                    "none is needed",
                ));
            } else {
                let Move { new, access, .. } = lock(&self.moves).get(*object).cloned().unwrap_or_default();
                let now = SystemTime::now();
                let superseded = state.memory.moved(object, now);
                let is_stricter = new.is_some_and(|new| new.is_stricter_than(&old));
                let delay = superseded.delay(is_stricter, access, self.deployer.plan_settings());
                let left = delay.saturating_sub(superseded.age(now));
                readdressed.push((*object).clone());
                if left.is_zero() {
                    continue;
                }
                let message = format!("{id} serves it for {delay:?} after its address has changed");
                leaving.notes.push(note(
                    Code::HandingOver,
                    message,
                    "point DNS records at the new address in that time",
                ));
                leaving.wait = leaving.wait.into_iter().chain([left]).min();
            }
            leaving.members.insert((*object).clone());
        }
        state.memory.forget_moves_except(&readdressed);
        let staying = membership.departures.extract_if(.., |departure| leaving.members.contains(&departure.object));
        membership.members.extend(staying.map(|departure| Member { object: departure.object, frozen: true }));
        leaving
    }

    /// Two load balancers cannot share a name or a target group, and waiting for each other would never end. `last` are
    /// the objects on the move, if the stack has no others.
    fn makes_way(&self, object: &ObjectRef, state: &StackState, last: Option<&Vec<(&ObjectRef, &StackId)>>) -> bool {
        let moves = lock(&self.moves);
        let needs = |object: &ObjectRef| moves.get(object).into_iter().flat_map(|shared| &shared.needs);
        needs(object).any(|need| {
            let all_go = last.is_some_and(|all| all.iter().all(|(other, _)| needs(other).any(|own| own == need)));
            state.frees(need, object, all_go)
        })
    }

    /// Narrows `arriving` to the members whose status still has another stack's address, and adds what they have there.
    pub(super) fn expect_arrivals(&self, stack_context: &mut StackContext, observed: &Observed) {
        let cluster = self.context.caches.read();
        stack_context.arriving.retain(|object| {
            !stack_context.leaving.contains(object)
                && !frontend::published(object, &cluster).is_empty()
                && !is_addressed_by(object, observed, &cluster)
        });
        let moves = lock(&self.moves);
        let former = |object: &ObjectRef| Some((object.clone(), moves.get(object)?.old.clone()?));
        stack_context.former = stack_context.arriving.iter().filter_map(former).collect();
    }

    /// Tells the stacks that these members come from what they have here, and what they lack.
    pub(super) fn report_arrivals(
        &self,
        stack: &Stack,
        members: &BTreeSet<ObjectRef>,
        state: &StackState,
        outcome: &Outcome,
    ) {
        let id = &stack.id;
        let addresses: Vec<String> = outcome.addresses.iter().map(|address| address.dns_name.clone()).collect();
        for member in members.iter().filter(|_| !outcome.incomplete) {
            self.tell_other_stacks(id, member, |shared| {
                // A held one may be in several stacks at once, which would wake each other for ever.
                if !stack.is_held(member) {
                    shared.new = state.exposure(&stack.ownership, member, &addresses);
                    shared.access = Access::of(stack);
                }
                shared.needs = outcome.needs.get(member).cloned().unwrap_or_default();
            });
        }
    }

    fn tell_other_stacks(&self, id: &StackId, member: &ObjectRef, edit: impl FnOnce(&mut Move)) {
        let is_news = {
            let mut moves = lock(&self.moves);
            let shared = moves.entry(member.clone()).or_default();
            let before = shared.clone();
            edit(shared);
            *shared != before
        };
        if is_news {
            self.wake_other_stacks(id, member);
        }
    }

    pub(super) fn wake_other_stacks(&self, id: &StackId, member: &ObjectRef) {
        let stacks = frontend::stacks_of(member, &self.context.caches.read(), &self.context.settings);
        stacks.into_iter().filter(|other| other != id).for_each(|other| self.enqueue(other));
    }
}
