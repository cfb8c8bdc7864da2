//! One pass over one stack: read, build, deploy, and tell the objects.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use futures::FutureExt;
use futures::future::join_all;
use lbc_aws::Lane;
use lbc_core::diagnostic::{Code, Diagnostic, Field, Kind, ObjectRef};
use lbc_core::facts::{Live, Unavailable};
use lbc_core::model::{Membership, Stack, StackId, StackKind};
use lbc_core::plan::{self, Failure, Observed, StackState};
use lbc_core::{doubt, frontend};

use super::{Stacks, controller};
use crate::deploy::{Freshness, Hooks, Owner, StackCache, Used};
use crate::runtime::{METRICS, Requeue, lock};

impl Stacks {
    pub(super) async fn reconcile(self: Arc<Self>, id: StackId) -> Requeue {
        let context = &self.context;
        let (namespace, name) = id.owner().unwrap_or(("", id.name()));
        // In this one metric, upstream has other names for the Gateway controllers.
        let talker = match id.kind {
            StackKind::AlbGateway => "albgateway",
            StackKind::NlbGateway => "nlbgateway",
            kind => controller(kind, &context.settings).0,
        };
        METRICS.reconciled(talker, namespace, name);
        let (background, sweep) =
            self.track(&id, |track| (std::mem::take(&mut track.background), std::mem::take(&mut track.sweep_due)));
        let membership = frontend::membership(&id, &context.caches.read(), &context.settings);
        if frontend::is_left_alone(&membership) {
            return self.leave_alone(&membership).await;
        }
        if let Some(diagnostic) = self.unread_kind(&membership) {
            self.report_failure(&id, [diagnostic]);
            return Requeue::Failed;
        }
        if let Some(doubt) = doubt::of_stack(&membership, &context.caches.read()) {
            self.report_failure(&id, membership.objects().map(|object| doubt.on(object)));
            return Requeue::Failed;
        }
        if let Some(edit) = self.track(&id, |track| track.edited.take()) {
            self.deployer.forget_tags_from_before(edit);
        }
        let lane = if background { Lane::Background } else { Lane::Changes };
        let mut cache = self.deployer.check_out(&id);
        let freshness = if sweep { Freshness::Swept } else { Freshness::Cached };
        let loaded = {
            let _timer = self.stage(&id, "read_inventory");
            self.deployer.load(&id, &mut cache, freshness, lane).await
        };
        let outcome = match loaded {
            Ok(swept) => self.converge(&id, &mut cache, swept, lane).await,
            Err(failure) => Err(("reading what exists", failure)),
        };
        self.deployer.check_in(&id, cache);
        outcome.unwrap_or_else(|(subject, failure)| {
            self.report_failure(&id, membership.objects().map(|object| failure.on(object, subject)));
            Requeue::Failed
        })
    }

    async fn converge(
        self: &Arc<Self>,
        id: &StackId,
        cache: &mut StackCache,
        sweep: bool,
        lane: Lane,
    ) -> Result<Requeue, (&'static str, Failure)> {
        let context = &self.context;
        let settings = &self.context.settings;
        // Reading may have taken a while, so the objects are looked at again.
        let mut membership = frontend::membership(id, &context.caches.read(), settings);
        let objections = self.hold_for_another_owner(&membership, &cache.state).await;
        if !objections.is_empty() {
            self.report_failure(id, objections);
            return Ok(Requeue::Failed);
        }
        let as_read = membership.clone();
        let notes = paused(&membership);
        let leaving = self.keep_those_on_the_move(&mut membership, &mut cache.state);
        if frontend::is_left_alone(&membership) {
            return Ok(Requeue::After(Duration::ZERO));
        }
        if membership.members.is_empty() && !cache.state.observed.balancers.is_empty() {
            let abandoned =
                self.is_abandoned(&membership).await.map_err(|error| ("confirming the deletion", error.into()))?;
            if !abandoned {
                return Ok(Requeue::After(Duration::from_secs(1)));
            }
        }
        let mut stack_context = frontend::stack_context(&membership, &context.caches.read(), settings);
        stack_context.sweeping = sweep;
        stack_context.may_lag = cache.may_lack_something();
        stack_context.leaving = leaving.members;
        let newcomers = &stack_context.arriving - &stack_context.leaving;
        self.expect_arrivals(&mut stack_context, &cache.state.observed);
        let (mut stack, used) = self.build(&membership, cache.state.live(&membership, &stack_context.published)).await;
        self.track(id, |track| track.secrets = used.secrets.clone());
        for (namespace, name) in &used.secrets {
            stack_context.has_new_secrets |= context.secrets.is_newer_than_the_last_leader(namespace, name).await;
        }
        doubt::hold_members(&mut stack, &context.caches.read());
        // The build looked at the objects as they are now, which must still be the members that it was given.
        let outdated = frontend::membership(id, &context.caches.read(), settings) != as_read;
        if outdated || !self.claim(&mut stack).await {
            return Ok(Requeue::After(Duration::ZERO));
        }
        if let Some(report) = &stack.report {
            self.annotate(&stack, &report.annotate_before)
                .await
                .map_err(|failure| ("annotating the Gateway", failure))?;
        }
        cache.see_bindings(id, &context.caches.read());

        let timer = self.stage(id, "deploy_model");
        let group_created = |arn: &str| self.bindings.group_created(arn);
        let rebuild = |state: &StackState, refused: BTreeSet<ObjectRef>| {
            let live = Live { refused, ..state.live(&membership, &stack_context.published) };
            self.build(&membership, live).map(|(stack, _)| stack).boxed()
        };
        let hooks = Hooks {
            objects: &context.objects,
            shutdown: &context.shutdown,
            group_created: &group_created,
            rebuild: &rebuild,
        };
        let (mut outcome, released_shared_group) =
            self.deployer.deploy(&stack, cache, &stack_context, lane, hooks).await;
        drop(timer);
        self.deployer.delete_unused_certificates(&membership, &stack, &used, &mut outcome).await;
        outcome.diagnostics.extend(notes.into_iter().chain(leaving.notes));
        self.share_zones(&cache.state.observed);
        self.report_arrivals(&stack, &newcomers, &cache.state, &outcome);
        if released_shared_group {
            self.retire_shared_group().await;
        }
        let timer = self.stage(id, "update_status");
        self.publish(&stack, &mut outcome).await;
        self.annotate_plan(&stack).await;
        self.publish_conditions(&stack, &mut outcome).await;
        let departing = self.release(&membership, cache, &mut outcome).await;
        drop(timer);
        self.report(&stack, &outcome);
        Ok(self.next(id, &outcome, [leaving.wait, departing, cache.due_in()].into_iter().flatten().min()))
    }

    async fn build(&self, membership: &Membership, live: Live) -> (Stack, Used) {
        let context = &self.context;
        let _timer = self.stage(&membership.id, "build_model");
        let secrets =
            |namespace: String, name: String| async move { context.secrets.get(&namespace, &name).await }.boxed();
        let build = |facts: &_| frontend::build(membership, &context.caches.read(), &context.settings, facts);
        let claim = || self.claim_for_certificate(membership).boxed();
        self.deployer.build(live, &secrets, Some(Owner { id: &membership.id, claim: Some(&claim) }), build).await
    }

    /// A certificate is made during the build, and must not outlive a stack whose owners all lack the finalizer.
    async fn claim_for_certificate(&self, membership: &Membership) -> Result<(), Unavailable> {
        let mut cause = "its owner is being deleted".into();
        for member in
            membership.members.iter().filter(|member| matches!(member.object.kind, Kind::Ingress | Kind::Gateway))
        {
            match self.context.objects.add_finalizer(&member.object, &membership.id.finalizer()).await {
                Ok(true) => return Ok(()),
                Ok(false) => {}
                Err(error) => cause = format!("the finalizer cannot be added: {error}"),
            }
        }
        Err(Unavailable {
            cause: format!("no certificate is made, since {cause}"),
            fix: "check the controller's RBAC".into(),
        })
    }

    /// Puts the finalizer on the members, before anything is made for them. False if one of them is already going.
    async fn claim(&self, stack: &mut Stack) -> bool {
        let finalizer = stack.id.finalizer();
        // As upstream has it, an Ingress gets it even if it cannot be built.
        let takes_one = |member: &&ObjectRef| match member.kind {
            Kind::Ingress => true,
            Kind::Service | Kind::Gateway => !stack.is_held(member),
            _ => false,
        };
        let members: Vec<ObjectRef> = stack.members.iter().filter(takes_one).cloned().collect();
        let results =
            join_all(members.iter().map(|member| self.context.objects.add_finalizer(member, &finalizer))).await;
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

    /// Lets the bindings point out targets in zones that their load balancer lacks.
    fn share_zones(&self, observed: &Observed) {
        for live in &observed.balancers {
            let groups = live.actions().flat_map(|actions| actions.target_groups());
            groups.for_each(|arn| self.bindings.group_zones(arn, live.balancer.zones.clone()));
        }
    }

    /// A waiting change is looked at on time, even while a broken neighbour is backing off.
    fn next(&self, id: &StackId, outcome: &plan::Outcome, wait: Option<Duration>) -> Requeue {
        let wait = outcome.wait.into_iter().chain(wait).min();
        if !(outcome.failed || outcome.diagnostics.iter().any(Diagnostic::is_error)) {
            return wait.map_or(Requeue::Done, Requeue::After);
        }
        if let Some(wait) = wait {
            self.queues[&id.kind].add_after(id.clone(), wait);
        }
        Requeue::Failed
    }

    async fn leave_alone(&self, membership: &Membership) -> Requeue {
        for departure in &membership.departures {
            let message =
                format!("the AWS resources of {} stay, and an object of the same name takes them up", membership.id);
            let fix = "to delete them, create the object without aws-lbc/retain and delete it";
            self.tell(&Diagnostic::new(Code::Retained, &departure.object, Field::Object, message, fix));
            if let Err(diagnostic) = self.let_go(&membership.id, departure).await {
                self.report_failure(&membership.id, [diagnostic]);
                return Requeue::Failed;
            }
        }
        if !membership.departures.is_empty() {
            self.deployer.abandon(&membership.id);
        }
        if let Some(track) = lock(&self.tracks).remove(&membership.id) {
            track.told.forget();
        }
        Requeue::Done
    }

    fn stage(&self, id: &StackId, stage: &str) -> impl Send + use<> {
        METRICS.stage(controller(id.kind, &self.context.settings).0, stage)
    }
}

fn paused(membership: &Membership) -> Vec<Diagnostic> {
    let message = "edits and deletion are not applied to AWS, while targets keep following pods";
    let note = |object| {
        Diagnostic::new(
            Code::Paused,
            object,
            Field::Annotation("aws-lbc/paused".into()),
            message,
            "remove it to resume",
        )
    };
    membership.members.iter().filter(|member| member.frozen).map(|member| note(&member.object)).collect()
}
