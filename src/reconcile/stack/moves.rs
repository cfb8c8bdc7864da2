//! Members that move from one stack to another. The old one serves them until their clients have followed.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Mutex;
use std::time::{Duration, SystemTime};

use lbc_core::cluster::Cluster;
use lbc_core::diagnostic::{Code, Diagnostic, Field, NO_FIX, ObjectRef};
use lbc_core::frontend;
use lbc_core::model::{Destination, Member, Membership, Ownership, Stack, StackId};
use lbc_core::plan::{Access, Exposure, Need, Observed, Outcome, PlanSettings, StackContext, StackState};

use crate::reconcile::ClusterView;
use crate::runtime::lock;

/// What the two stacks of each moving member tell each other. After a restart their first passes fill it again.
pub struct Moves {
    cluster: ClusterView,
    members: Mutex<BTreeMap<ObjectRef, MemberMove>>,
}

#[derive(Clone, Default, PartialEq)]
struct MemberMove {
    /// The stack whose address is in the member's status, and what that has.
    old: Option<(StackId, Exposure)>,
    new: Option<Exposure>,
    /// Of the new stack.
    access: Option<Access>,
    /// What the new stack was refused.
    needs: BTreeSet<Need>,
    /// The new stack and its address, once that serves it with nothing left to wait for.
    served: Option<(StackId, String)>,
}

impl MemberMove {
    /// A pass that was under way when an earlier move ended may have left word of that one, which names another stack.
    fn address_in(&self, stack: &StackId) -> Option<&str> {
        self.served.as_ref().filter(|(by, _)| by == stack).map(|(_, address)| address.as_str())
    }
}

/// The members that a stack keeps although they have left it.
#[derive(Default)]
pub struct Leaving {
    pub members: BTreeSet<ObjectRef>,
    pub notes: Vec<Diagnostic>,
    /// When the first of them is due to go.
    pub wait: Option<Duration>,
    /// The members whose other stacks have something new to learn.
    pub news: Vec<ObjectRef>,
}

fn is_addressed_by(object: &ObjectRef, observed: &Observed, cluster: &Cluster) -> bool {
    let is_ours =
        |name: &String| observed.balancers.iter().any(|live| live.balancer.dns_name.eq_ignore_ascii_case(name));
    frontend::published(object, cluster).iter().any(is_ours)
}

impl Moves {
    pub fn new(cluster: ClusterView) -> Self {
        Self { cluster, members: Mutex::default() }
    }

    /// Keeps an object that moves to another stack as a held member, until its new address has been in its status for the
    /// DNS delay.
    pub fn keep_leaving(
        &self,
        membership: &mut Membership,
        state: &mut StackState,
        settings: &PlanSettings,
        now: SystemTime,
    ) -> Leaving {
        let id = &membership.id;
        let destinations = membership.departures.iter().filter_map(|departure| match &departure.destination {
            Destination::Stack(to) => Some((&departure.object, to)),
            _ => None,
        });
        let moving: Vec<(&ObjectRef, &StackId)> = destinations.collect();
        let mut leaving = Leaving::default();
        let mut readdressed = Vec::new();
        let ownership = membership.ownership();
        for &(object, to) in &moving {
            let published = frontend::published(object, &self.cluster.read());
            let Some(old) = state.exposure(&ownership, object, &published).filter(|old| !old.is_empty()) else {
                continue;
            };
            if self.is_served_in_place(object, to, &state.observed) {
                continue;
            }
            let note = |code, message: String, fix: &str| Diagnostic::new(code, object, Field::Object, message, fix);
            if self.makes_way(object, state, &ownership, membership.members.is_empty().then_some(&moving)) {
                let message =
                    format!("{to} needs a name, address or target group that is in use here, so its routes go first");
                let fix = "point DNS records at the new address when it appears";
                leaving.notes.push(note(Code::ShortGap, message, fix));
                continue;
            }
            // Its routes may serve before it has any address.
            if published.is_empty() || is_addressed_by(object, &state.observed, &self.cluster.read()) {
                if self.update(object, |known| known.old = Some((id.clone(), old))) {
                    leaving.news.push(object.clone());
                }
                let message = format!("{id} serves it until {to} does");
                leaving.notes.push(note(Code::HandingOver, message, NO_FIX));
            } else {
                let MemberMove { new, access, .. } = lock(&self.members).get(object).cloned().unwrap_or_default();
                let superseded = state.memory.moved(object, now);
                let is_stricter = new.is_some_and(|new| new.is_stricter_than(&old));
                let delay = superseded.delay(is_stricter, access, settings);
                let left = delay.saturating_sub(superseded.age(now));
                readdressed.push(object.clone());
                if left.is_zero() {
                    continue;
                }
                let message = format!("{id} serves it for {delay:?} after its address has changed");
                let fix = "point DNS records at the new address in that time";
                leaving.notes.push(note(Code::HandingOver, message, fix));
                leaving.wait = Some(leaving.wait.map_or(left, |other| other.min(left)));
            }
            leaving.members.insert(object.clone());
        }
        state.memory.forget_moves_except(&readdressed);
        let staying = membership.departures.extract_if(.., |departure| leaving.members.contains(&departure.object));
        membership.members.extend(staying.map(|departure| Member { object: departure.object, suspended: true }));
        leaving
    }

    /// A member that borrows the load balancer of its former stack, or the reverse, has no new address to wait for.
    fn is_served_in_place(&self, object: &ObjectRef, to: &StackId, observed: &Observed) -> bool {
        let members = lock(&self.members);
        let address = members.get(object).and_then(|known| known.address_in(to));
        address.is_some_and(|address| {
            observed.balancers.iter().any(|live| live.balancer.dns_name.eq_ignore_ascii_case(address))
        })
    }

    /// Two load balancers cannot share a name or a target group, and waiting for each other would never end. `last` are
    /// the objects on the move, if the stack has no others.
    fn makes_way(
        &self,
        object: &ObjectRef,
        state: &StackState,
        ownership: &Ownership,
        last: Option<&[(&ObjectRef, &StackId)]>,
    ) -> bool {
        let members = lock(&self.members);
        let needs = |object: &ObjectRef| members.get(object).into_iter().flat_map(|known| &known.needs);
        needs(object).any(|need| {
            let all_go = last.is_some_and(|all| all.iter().all(|(other, _)| needs(other).any(|own| own == need)));
            state.frees(need, ownership, object, all_go)
        })
    }

    /// Narrows `arriving` to the members whose status still has another stack's address, and adds what they have there.
    pub fn expect_arrivals(&self, id: &StackId, context: &mut StackContext, observed: &Observed) {
        let cluster = self.cluster.read();
        context.arriving.retain(|object| {
            !context.leaving.contains(object)
                && !frontend::published(object, &cluster).is_empty()
                && !is_addressed_by(object, observed, &cluster)
        });
        let members = lock(&self.members);
        let former = |object: &ObjectRef| {
            // A member that comes back finds this stack's own word from when it left.
            let (_, old) = members.get(object)?.old.as_ref().filter(|(from, _)| from != id)?;
            Some((object.clone(), old.clone()))
        };
        context.former = context.arriving.iter().filter_map(former).collect();
    }

    /// Notes what these members have in their new stack, and what they lack. Returns those for which that is news.
    pub fn report_arrivals(
        &self,
        stack: &Stack,
        members: &BTreeSet<ObjectRef>,
        state: &StackState,
        outcome: &Outcome,
    ) -> Vec<ObjectRef> {
        if outcome.incomplete {
            return Vec::new();
        }
        let addresses: Vec<String> = outcome.addresses.iter().map(|address| address.dns_name.clone()).collect();
        let is_settled = |member: &ObjectRef| {
            let is_unfinished = |found: &Diagnostic| {
                stack.ownership.answers_for(member, &found.object)
                    && (found.is_error() || matches!(found.code, Code::HandingOver | Code::HandoverStalled))
            };
            outcome.served.contains(member) && !outcome.diagnostics.iter().any(is_unfinished)
        };
        let mut news = Vec::new();
        for member in members {
            let is_news = self.update(member, |known| {
                // A held one may be in several stacks at once, which would wake each other for ever.
                if !stack.is_held(member) {
                    known.new = state.exposure(&stack.ownership, member, &addresses);
                    known.access = Access::of_member(stack, member);
                    let address = addresses.first().filter(|_| is_settled(member));
                    known.served = address.map(|address| (stack.id.clone(), address.clone()));
                }
                known.needs = outcome.needs.get(member).cloned().unwrap_or_default();
            });
            if is_news {
                news.push(member.clone());
            }
        }
        news
    }

    pub fn forget(&self, member: &ObjectRef) {
        lock(&self.members).remove(member);
    }

    /// Returns whether the edit changed anything.
    fn update(&self, member: &ObjectRef, edit: impl FnOnce(&mut MemberMove)) -> bool {
        let mut members = lock(&self.members);
        let known = members.entry(member.clone()).or_default();
        let before = known.clone();
        edit(known);
        *known != before
    }
}

#[cfg(test)]
mod tests {
    use lbc_core::model::StackKind;

    use super::*;

    #[test]
    fn word_of_an_earlier_move_does_not_end_the_next_one() {
        let [first, second] = ["first", "second"].map(|name| StackId::of_object(StackKind::Service, "shop", name));
        let known = MemberMove { served: Some((first.clone(), "first.example.com".into())), ..MemberMove::default() };
        assert_eq!(known.address_in(&first), Some("first.example.com"));
        assert_eq!(known.address_in(&second), None);
    }
}
