//! The controller's effects, which reach AWS and the cluster.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::{Instant, SystemTime};

use futures::FutureExt;
use futures::future::BoxFuture;
use lbc_aws::Lane;
use lbc_core::cluster::{Cluster, Namespace};
use lbc_core::diagnostic::{Kind, ObjectRef};
use lbc_core::facts::{Fact, Question};
use lbc_core::frontend;
use lbc_core::model::{Departure, Membership, Stack, StackId};
use lbc_core::overflow::Census;
use lbc_core::plan::{AccountQuotas, Failure, Observed, Outcome};

use super::effects::StackEffects;
use super::node_rule_turns::NodeRuleTurn;
use super::queues::{PassReason, StackQueues};
use super::{shared_security_group, status};
use crate::deploy::{self, Deployer, ExecutorHooks, Freshness, RunRequest, StackCache};
use crate::reconcile::binding::BindingHandle;
use crate::runtime::{self, ApiError, Context, SecretContents};

pub struct LiveStackEffects<'a> {
    pub id: &'a StackId,
    pub reason: PassReason,
    pub context: &'a Context,
    pub deployer: &'a Deployer,
    pub bindings: &'a BindingHandle,
    pub queues: &'a StackQueues,
    pub node_rule_turn: NodeRuleTurn<'a>,
}

impl LiveStackEffects<'_> {
    fn lane(&self) -> Lane {
        if self.reason.is_background { Lane::Background } else { Lane::Changes }
    }

    async fn read(&self, cache: &mut StackCache) -> Result<bool, Failure> {
        let Deployer { facts, inventory, index, .. } = self.deployer;
        let edit = self.queues.take_edit(self.id);
        if let Some(edit) = edit {
            facts.forget_tags_from_before(edit);
        }
        // At the start and in a sweep, the index is recent enough.
        let since = edit.or((cache.has_been_read() && !self.reason.is_sweep).then(Instant::now));
        let freshness = if self.reason.is_sweep { Freshness::Swept } else { Freshness::Cached };
        if !self.reason.is_background {
            inventory.load_directly(self.id, cache, || self.bound_target_groups()).await;
        }
        let is_sweep = inventory.load(self.id, cache, freshness, self.lane()).await?;
        // A teardown needs all that the stack has.
        if cache.is_unconfirmed() && !self.has_members() {
            index.ask_to_reread(self.id);
        }
        // A stack that is about to get a load balancer may just have been given one.
        if let Some(since) = since.filter(|_| cache.state.observed.balancers.is_empty() && self.has_members()) {
            index.find_transfers(since).await?;
        }
        if index.is_due_for_reread(self.id) {
            inventory.load(self.id, cache, Freshness::Cached, self.lane()).await?;
        }
        index.take_transfer_parties().into_iter().for_each(|id| self.queues.add(id));
        Ok(is_sweep)
    }

    fn bound_target_groups(&self) -> Vec<String> {
        let cluster = self.context.caches.read();
        let arns = cluster.bindings_labelled_for(self.id).map(|binding| binding.spec.target_group_arn.clone());
        BTreeSet::from_iter(arns).into_iter().collect()
    }

    fn has_members(&self) -> bool {
        !frontend::membership(self.id, &self.context.caches.read(), &self.context.settings).members.is_empty()
    }

    /// Lets the bindings point out targets in zones that their load balancer lacks.
    fn share_zones(&self, observed: &Observed) {
        for live in &observed.balancers {
            let target_groups = live.actions().flat_map(|actions| actions.target_groups());
            target_groups.for_each(|arn| self.bindings.set_zones(arn, &live.balancer.zones));
        }
    }
}

impl StackEffects for LiveStackEffects<'_> {
    fn now(&self) -> SystemTime {
        SystemTime::now()
    }

    fn known_quotas(&self) -> Option<&AccountQuotas> {
        None
    }

    fn load<'a>(&'a self, cache: &'a mut StackCache) -> BoxFuture<'a, Result<bool, Failure>> {
        self.read(cache).boxed()
    }

    fn is_abandoned<'a>(&'a self, membership: &'a Membership) -> BoxFuture<'a, Result<bool, ApiError>> {
        is_abandoned(self.context, membership).boxed()
    }

    fn read_secret<'a>(
        &'a self,
        namespace: &'a str,
        name: &'a str,
    ) -> BoxFuture<'a, Result<Option<Arc<SecretContents>>, ApiError>> {
        self.context.secrets.get(namespace, name).boxed()
    }

    fn use_secrets<'a>(&'a self, secrets: &'a [(String, String)]) -> BoxFuture<'a, bool> {
        self.queues.set_secrets(self.id, secrets);
        Box::pin(async move {
            for (namespace, name) in secrets {
                if self.context.secrets.is_newer_than_the_last_leader(namespace, name).await {
                    return true;
                }
            }
            false
        })
    }

    fn recorded_fact(&self, _: &Question) -> Option<Fact> {
        None
    }

    fn add_finalizer<'a>(&'a self, member: &'a ObjectRef) -> BoxFuture<'a, Result<bool, ApiError>> {
        Box::pin(async move { self.context.objects.add_finalizer(member, &self.id.finalizer()).await })
    }

    fn annotate<'a>(
        &'a self,
        object: &'a ObjectRef,
        annotations: &'a BTreeMap<&str, Option<String>>,
    ) -> BoxFuture<'a, Result<(), ApiError>> {
        status::annotate(&self.context.objects, object, annotations).boxed()
    }

    fn claim_node_rules(&self) -> bool {
        self.node_rule_turn.claim()
    }

    fn deploy<'a>(&'a self, request: RunRequest<'a>, cache: &'a mut StackCache) -> BoxFuture<'a, Outcome> {
        Box::pin(async move {
            cache.see_bindings(self.id, &self.context.caches.read());
            let target_group_created = |arn: &str| self.bindings.target_group_created(arn);
            let hooks = ExecutorHooks {
                aws: &self.context.aws,
                vpc_id: &self.context.vpc_id,
                objects: &self.context.objects,
                shutdown: &self.context.shutdown,
                target_group_created: &target_group_created,
            };
            let outcome = deploy::execute(self.deployer, hooks, request, cache, self.lane()).await;
            self.share_zones(&cache.state.observed);
            outcome
        })
    }

    fn retire_shared_security_group(&self) -> BoxFuture<'_, ()> {
        shared_security_group::retire(&self.deployer.shared_security_group).boxed()
    }

    fn publish<'a>(&'a self, stack: &'a Stack, outcome: &'a mut Outcome) -> BoxFuture<'a, ()> {
        status::publish(self.context, stack, outcome).boxed()
    }

    fn remember_retention(&self) -> BoxFuture<'_, ()> {
        self.deployer.inventory.remember_retention(self.id).boxed()
    }

    fn release<'a>(&'a self, departure: &'a Departure) -> BoxFuture<'a, Result<(), ApiError>> {
        Box::pin(async move {
            status::withdraw_address(&self.context.objects, departure).await?;
            self.context.objects.remove_finalizer(&departure.object, &self.id.finalizer()).await
        })
    }

    fn wake(&self, id: StackId) {
        self.queues.add(id);
    }
}

/// Asks the API server itself, since a cache that is behind must not cost a load balancer.
async fn is_abandoned(context: &Context, membership: &Membership) -> Result<bool, ApiError> {
    let Context { kube, caches, objects, settings, .. } = context;
    if let Some((group, _)) = membership.id.shard() {
        let ingresses = runtime::snapshot(kube, &[Kind::Ingress], settings.watch_namespace.as_deref()).await?.ingresses;
        let cluster = Cluster { ingresses, ..caches.read().clone() };
        let awaits_placement =
            Census::of(group, &cluster, settings).is_some_and(|census| census.unplaced().next().is_some());
        return Ok(!awaits_placement && frontend::membership(&membership.id, &cluster, settings).members.is_empty());
    }
    for Departure { object, .. } in &membership.departures {
        // Any object reads as a Namespace, which is nothing but metadata.
        let live: Option<Namespace> = objects.get(object.kind, &object.namespace, &object.name).await?;
        let cached = caches.read().meta(object.kind, &object.namespace, &object.name).map(|meta| meta.resource_version);
        if live.is_none_or(|live| Some(live.meta.resource_version) != cached) {
            return Ok(false);
        }
    }
    Ok(frontend::membership(&membership.id, &caches.read(), settings).members.is_empty())
}
