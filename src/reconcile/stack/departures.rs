//! Objects that leave a stack: when their routes go, and when their finalizer does.

use std::time::{Duration, Instant};

use super::Stacks;
use crate::cluster::Namespace;
use crate::diagnostic::{Code, Diagnostic, Field, Kind};
use crate::front;
use crate::model::{Departure, Destination, Member, Roster, StackId};
use crate::plan::{Failure, Observed, Outcome, State};
use crate::runtime::{self, ApiError, lock};

impl Stacks {
    /// Keeps an Ingress that moves to another group as a held member, until its new address has been in its status
    /// for the handover delay. Returns when the first such delay ends.
    pub(super) fn keep_those_on_the_move(
        &self,
        roster: &mut Roster,
        observed: &Observed,
        notes: &mut Vec<Diagnostic>,
    ) -> Option<Duration> {
        let (cluster, delay) = (self.context.caches.read(), self.context.settings.handover_delay);
        let is_ours =
            |name: &String| observed.balancers.iter().any(|live| live.balancer.dns_name.eq_ignore_ascii_case(name));
        let mut moved = self.track(&roster.id, |track| std::mem::take(&mut track.moved));
        moved.retain(|object, _| roster.departures.iter().any(|departure| departure.object == *object));
        let mut soonest: Option<Duration> = None;
        let mut lingers = |departure: &mut Departure| {
            let (Destination::Stack(to), object) = (&departure.destination, &departure.object) else { return false };
            if observed.balancers.is_empty() {
                return false;
            }
            if lock(&self.displaced).contains(object) {
                let message =
                    format!("{to} needs a name, address or target group that is in use here, so its routes go first");
                notes.push(Diagnostic::new(Code::ShortGap, object, Field::Object, message, "none is needed"));
                return false;
            }
            if front::published(object, &cluster).iter().any(is_ours) {
                let message = format!("{} serves it until {to} does", roster.id);
                notes.push(Diagnostic::new(Code::HandingOver, object, Field::Object, message, "none is needed"));
                return true;
            }
            let left = delay.saturating_sub(moved.entry(object.clone()).or_insert_with(Instant::now).elapsed());
            soonest = soonest.into_iter().chain(Some(left).filter(|left| !left.is_zero())).min();
            !left.is_zero()
        };
        let staying: Vec<Departure> = roster.departures.extract_if(.., &mut lingers).collect();
        roster.members.extend(staying.into_iter().map(|departure| Member { object: departure.object, frozen: true }));
        self.track(&roster.id, |track| track.moved = moved);
        soonest
    }

    /// Two load balancers cannot share a name or a target group, and waiting for each other would never end.
    pub(super) fn ask_to_make_way(&self, id: &StackId, outcome: &Outcome) {
        for member in outcome.displaced.iter().filter(|member| front::can_move(member)) {
            let stacks = front::stacks_of(member, &self.context.caches.read(), &self.context.settings);
            for other in stacks.into_iter().filter(|other| other != id) {
                lock(&self.displaced).insert(member.clone());
                self.enqueue(other);
            }
        }
    }

    /// Asks the API server itself, since a cache that is behind must not cost a load balancer.
    pub(super) async fn is_abandoned(&self, roster: &Roster) -> Result<bool, ApiError> {
        let context = &self.context;
        if roster.id.owner().is_none() {
            let kinds = [Kind::Ingress];
            let ingresses =
                runtime::snapshot(&context.kube, &kinds, context.settings.watch_namespace.as_deref()).await?.ingresses;
            let cluster = crate::cluster::Cluster { ingresses, ..context.caches.read().clone() };
            return Ok(front::roster(&roster.id, &cluster, &context.settings).members.is_empty());
        }
        for Departure { object, .. } in &roster.departures {
            // Any object reads as a Namespace, which is nothing but metadata.
            let live: Option<Namespace> = context.objects.get(object.kind, &object.namespace, &object.name).await?;
            let cached = context
                .caches
                .read()
                .meta(object.kind, &object.namespace, &object.name)
                .map(|meta| meta.resource_version);
            if live.is_none_or(|live| Some(live.meta.resource_version) != cached) {
                return Ok(false);
            }
        }
        Ok(front::roster(&roster.id, &context.caches.read(), &context.settings).members.is_empty())
    }

    /// Lets go of each departing object whose own resources are gone. Returns when to look again for the others.
    pub(super) async fn release(&self, roster: &Roster, state: &State, outcome: &mut Outcome) -> Option<Duration> {
        let mut wait = None;
        for departure in &roster.departures {
            let remains = match roster.members.is_empty() {
                true => !state.observed.is_empty(),
                false => state.memory.routes_for(&departure.object, &state.observed),
            };
            if outcome.incomplete || remains {
                wait = Some(Duration::from_secs(60));
            } else if let Err(diagnostic) = self.let_go(&roster.id, departure).await {
                outcome.diagnostics.insert(diagnostic);
            }
        }
        wait
    }

    pub(super) async fn let_go(&self, id: &StackId, departure: &Departure) -> Result<(), Diagnostic> {
        let object = &departure.object;
        let result = async {
            self.withdraw_address(departure).await?;
            self.context.objects.remove_finalizer(object, &id.finalizer()).await
        };
        result.await.map_err(|error| {
            Failure { code: Code::FinalizerKept, ..error.into() }.on(object, "removing the finalizer")
        })?;
        lock(&self.displaced).remove(object);
        Ok(())
    }
}
