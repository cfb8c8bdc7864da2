//! A member gets the stack's finalizer before anything is made for it, and loses it once that is gone.

use std::collections::BTreeSet;
use std::time::Duration;

use futures::future::join_all;
use lbc_core::diagnostic::{Code, Diagnostic, Field, Kind, ObjectRef};
use lbc_core::model::{Departure, Membership, Stack};
use lbc_core::plan::{Failure, Memory, ObservedBalancer, Outcome};

use super::{PassEnd, StackPass};
use crate::deploy::StackCache;

/// How soon to look again at a departing object whose resources remain.
const DEPARTURE_POLL: Duration = Duration::from_secs(60);

impl StackPass<'_> {
    /// Puts the finalizer on the members, before anything is made for them. False if one of them is already going.
    pub(super) async fn add_finalizers(&self, stack: &mut Stack, membership: &Membership, memory: &Memory) -> bool {
        // As upstream has it, an Ingress gets it even if it cannot be built. So does every member of a borrowed
        // stack, since whichever goes last must see the stack torn down.
        let takes_one = |member: &&ObjectRef| match member.kind {
            _ if stack.ownership.remote.contains(member) => false,
            // With the finalizer and without the memory, it would seem to have made the load balancer.
            Kind::Ingress => !(memory.is_adopting() && stack.is_held(member)),
            // A held one keeps the NLB of those that leave, and so has to see it torn down.
            Kind::Service if self.id.is_service_group() && !membership.departures.is_empty() => true,
            Kind::Service | Kind::Gateway => self.id.is_borrowed() || !stack.is_held(member),
            _ => false,
        };
        let members: Vec<ObjectRef> = stack.members.iter().filter(takes_one).cloned().collect();
        let results = join_all(members.iter().map(|member| self.effects.add_finalizer(member))).await;
        for (member, result) in members.iter().zip(results) {
            match result {
                Ok(true) => {}
                Ok(false) => return false,
                Err(error) => {
                    let failure = Failure { code: Code::FinalizerRefused, ..error.into() };
                    stack.diagnostics.push(failure.on(member, "adding the finalizer"));
                    stack.hold(member);
                }
            }
        }
        true
    }

    pub(super) async fn leave_alone(&self, membership: &Membership) -> PassEnd {
        if !membership.departures.is_empty() {
            self.effects.remember_retention().await;
        }
        let mut notes = Vec::new();
        for departure in &membership.departures {
            if let Err(diagnostic) = self.release(departure).await {
                notes.push(diagnostic);
                return PassEnd::Held(notes);
            }
            let message =
                format!("the AWS resources of {} stay, and an object of the same name takes them up", self.id);
            let fix = "to delete them, create the object without aws-lbc/retain and delete it";
            notes.push(Diagnostic::new(Code::Retained, &departure.object, Field::Object, message, fix));
        }
        PassEnd::LeftAlone(notes)
    }

    /// Lets go of each departing object whose own resources are gone. Returns when to look again for the others.
    /// `refreshed` are the remote members that have just the rules here which they are to keep. A spare load
    /// balancer of the group may stay for its deletion protection.
    pub(super) async fn release_departures(
        &self,
        membership: &Membership,
        refreshed: &BTreeSet<ObjectRef>,
        is_spare: bool,
        cache: &StackCache,
        outcome: &mut Outcome,
    ) -> Option<Duration> {
        let state = &cache.state;
        let observed = &state.observed;
        let is_protected = |live: &ObservedBalancer| observed.has_deletion_protection(live) == Some(true);
        let is_left_standing = is_spare
            && observed.listeners().next().is_none()
            && observed.target_groups.is_empty()
            && observed.balancers.iter().any(is_protected);
        let mut wait = None;
        for departure in &membership.departures {
            let remains = match membership.members.is_empty() {
                true => !(observed.is_empty() || is_left_standing) || cache.may_lack_something(),
                false => {
                    !refreshed.contains(&departure.object)
                        && state.memory.routes_for(&departure.object, &state.observed)
                }
            };
            if outcome.incomplete || remains {
                wait = Some(DEPARTURE_POLL);
            } else if let Err(diagnostic) = self.release(departure).await {
                outcome.diagnostics.insert(diagnostic);
            }
        }
        wait
    }

    pub(super) async fn release(&self, departure: &Departure) -> Result<(), Diagnostic> {
        let object = &departure.object;
        if let Err(error) = self.effects.release(departure).await {
            return Err(Failure { code: Code::FinalizerKept, ..error.into() }.on(object, "removing the finalizer"));
        }
        // It may have yet another stack to leave, whose next pass tells again what it has.
        self.moves.forget(object);
        self.wake_other_stacks(object);
        Ok(())
    }
}
