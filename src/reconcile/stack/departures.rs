//! Objects that leave a stack, and when their finalizer goes.

use std::time::Duration;

use lbc_core::cluster::Namespace;
use lbc_core::diagnostic::{Code, Diagnostic, Kind};
use lbc_core::frontend;
use lbc_core::model::{Departure, Membership, StackId};
use lbc_core::plan::{Failure, Outcome};

use super::Stacks;
use crate::deploy::StackCache;
use crate::runtime::{self, ApiError, lock};

impl Stacks {
    /// Asks the API server itself, since a cache that is behind must not cost a load balancer.
    pub(super) async fn is_abandoned(&self, membership: &Membership) -> Result<bool, ApiError> {
        let context = &self.context;
        if membership.id.is_group() {
            let kinds = [Kind::Ingress];
            let ingresses =
                runtime::snapshot(&context.kube, &kinds, context.settings.watch_namespace.as_deref()).await?.ingresses;
            let cluster = lbc_core::cluster::Cluster { ingresses, ..context.caches.read().clone() };
            return Ok(frontend::membership(&membership.id, &cluster, &context.settings).members.is_empty());
        }
        for Departure { object, .. } in &membership.departures {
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
        Ok(frontend::membership(&membership.id, &context.caches.read(), &context.settings).members.is_empty())
    }

    /// Lets go of each departing object whose own resources are gone. Returns when to look again for the others.
    pub(super) async fn release(
        &self,
        membership: &Membership,
        cache: &StackCache,
        outcome: &mut Outcome,
    ) -> Option<Duration> {
        let state = &cache.state;
        let mut wait = None;
        for departure in &membership.departures {
            let remains = match membership.members.is_empty() {
                true => !state.observed.is_empty() || cache.may_lack_something(),
                false => state.memory.routes_for(&departure.object, &state.observed),
            };
            if outcome.incomplete || remains {
                wait = Some(Duration::from_secs(60));
            } else if let Err(diagnostic) = self.let_go(&membership.id, departure).await {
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
