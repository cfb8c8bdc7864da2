//! Objects that leave a stack, and when their finalizer goes.

use std::time::Duration;

use super::Stacks;
use crate::cluster::Namespace;
use crate::deploy::Slot;
use crate::diagnostic::{Code, Diagnostic, Kind};
use crate::front;
use crate::model::{Departure, Roster, StackId};
use crate::plan::{Failure, Outcome};
use crate::runtime::{self, ApiError, lock};

impl Stacks {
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
    pub(super) async fn release(&self, roster: &Roster, slot: &Slot, outcome: &mut Outcome) -> Option<Duration> {
        let state = &slot.state;
        let mut wait = None;
        for departure in &roster.departures {
            let remains = match roster.members.is_empty() {
                true => !state.observed.is_empty() || slot.may_lack_something(),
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
        // It may have yet another stack to leave, whose next pass tells again what it has.
        lock(&self.moves).remove(object);
        self.wake_other_stacks(id, object);
        Ok(())
    }
}
