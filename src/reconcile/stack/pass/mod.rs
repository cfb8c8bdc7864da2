//! One pass over one stack, for the controller and for the commands alike: read, build, deploy, and tell the objects.

mod crd_deletion;
mod facts;
mod finalizers;
mod overflow;

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use futures::FutureExt;
use lbc_core::assemble::changes_shared_node_rules;
use lbc_core::diagnostic::{Code, Diagnostic, Field, ObjectRef};
use lbc_core::facts::Live;
use lbc_core::model::{Membership, Stack, StackId};
use lbc_core::overflow::sibling_of;
use lbc_core::plan::{Failure, Memory, Outcome, StackContext, StackState};
use lbc_core::{cache_gap, frontend};
use prometheus::HistogramTimer;

use self::facts::PassFacts;
use super::adoption::{self, GivenAway, Teardowns};
use super::effects::StackEffects;
use super::moves::{Leaving, Moves};
use super::shards::{self, ManifestVersions, ShardedGroups};
use super::{arrivals, controller_name, holds, probed_pods};
use crate::deploy::{self, Deployer, RunRequest, StackCache, UsedFacts};
use crate::reconcile::Inputs;
use crate::runtime::METRICS;

/// What the passes of all stacks have in common.
pub struct StackReconciler {
    pub inputs: Inputs,
    pub deployer: Arc<Deployer>,
    moves: Moves,
    teardowns: Teardowns,
    sharded_groups: ShardedGroups,
}

/// How a pass ended.
pub enum PassEnd {
    /// Nothing asks for the stack, and its resources stay. The notes are for the objects that were let go.
    LeftAlone(Vec<Diagnostic>),
    /// Nothing was changed in AWS, for these reasons.
    Held(Vec<Diagnostic>),
    /// Another stack of this cluster has its load balancer, and may still need its targets. With when to look again.
    GivenAway(Vec<Diagnostic>, Option<Duration>),
    /// The objects have changed meanwhile, or may have.
    Retry(Duration),
    /// Another stack is changing the nodes' rules. This one is woken when it may.
    AwaitsTurn,
    Deployed(Box<DeployedStack>),
}

pub struct DeployedStack {
    pub stack: Stack,
    pub outcome: Outcome,
    /// About the members that move to another stack. They are among the outcome's diagnostics too.
    pub move_notes: Vec<Diagnostic>,
    /// When the first of those members is due to go.
    pub move_wait: Option<Duration>,
    /// When to look again at departing objects whose resources remain.
    pub departure_wait: Option<Duration>,
}

impl StackReconciler {
    pub fn new(inputs: Inputs, deployer: Arc<Deployer>) -> Self {
        Self {
            moves: Moves::new(inputs.cluster.clone()),
            teardowns: Teardowns::default(),
            sharded_groups: ShardedGroups::default(),
            inputs,
            deployer,
        }
    }

    pub async fn pass(&self, id: &StackId, cache: &mut StackCache, effects: &dyn StackEffects) -> PassEnd {
        let pass = StackPass {
            id,
            inputs: &self.inputs,
            deployer: &self.deployer,
            moves: &self.moves,
            teardowns: &self.teardowns,
            sharded_groups: &self.sharded_groups,
            effects,
        };
        pass.run(cache).await
    }
}

struct StackPass<'a> {
    id: &'a StackId,
    inputs: &'a Inputs,
    deployer: &'a Deployer,
    moves: &'a Moves,
    teardowns: &'a Teardowns,
    sharded_groups: &'a ShardedGroups,
    effects: &'a dyn StackEffects,
}

/// A stack that is ready to be deployed.
struct BuiltStack {
    /// With the members that stay although they have left, and the remote ones.
    membership: Membership,
    /// Of those members, if the group may have several load balancers.
    versions: ManifestVersions,
    /// The remote members that are held until their own shards have applied their manifests.
    unproven: BTreeSet<ObjectRef>,
    stack: Stack,
    context: StackContext,
    used: UsedFacts,
    /// The members that are in another stack too, and have not left this one.
    newcomers: BTreeSet<ObjectRef>,
    leaving: Leaving,
    notes: Vec<Diagnostic>,
}

impl StackPass<'_> {
    async fn run(&self, cache: &mut StackCache) -> PassEnd {
        if let Err(diagnostics) = self.place(cache, None).await {
            return PassEnd::Held(diagnostics);
        }
        let membership = self.membership();
        if frontend::is_left_alone(&membership) {
            return self.leave_alone(&membership).await;
        }
        let objections = holds::for_unseen_objects(&membership, self.inputs);
        if !objections.is_empty() {
            return PassEnd::Held(objections);
        }
        let timer = self.stage("read_inventory");
        let is_sweep = match self.effects.load(cache).await {
            Ok(is_sweep) => is_sweep,
            Err(failure) => return failed(&membership, "reading what exists", &failure),
        };
        timer.observe_duration();
        match self.prepare(cache, is_sweep).await {
            Ok(built) => PassEnd::Deployed(Box::new(self.deploy(built, cache).await)),
            Err(end) => end,
        }
    }

    /// Everything between reading AWS and writing to it.
    async fn prepare(&self, cache: &mut StackCache, is_sweep: bool) -> Result<BuiltStack, PassEnd> {
        // Reading may have taken a while, so the objects are looked at again.
        let as_read = self.membership();
        let mut objections = self.hold_for_another_owner(&as_read, &cache.state).await;
        objections.extend(holds::for_unwatched_gateways(&as_read, &cache.state.memory, &self.inputs.cluster));
        if !objections.is_empty() {
            return Err(PassEnd::Held(objections));
        }
        self.outlast_deleted_crds(&as_read, &cache.state.memory).await?;
        self.let_go_of_its_load_balancer(&as_read, &cache.state).await?;
        let mut notes = adoption::recognize(&as_read, &mut cache.state, self.inputs, self.deployer);
        notes.extend(pause_notes(&as_read));
        let mut membership = as_read.clone();
        let plan_settings = &self.deployer.plan_settings;
        let leaving = self.moves.keep_leaving(&mut membership, &mut cache.state, plan_settings, self.effects.now());
        leaving.news.iter().for_each(|member| self.wake_other_stacks(member));
        if frontend::is_left_alone(&membership) {
            return Err(PassEnd::Retry(Duration::ZERO));
        }
        if membership.members.is_empty() && !cache.state.observed.balancers.is_empty() {
            match self.effects.is_abandoned(&membership).await {
                Ok(true) => {}
                Ok(false) => return Err(PassEnd::Retry(Duration::from_secs(1))),
                Err(error) => return Err(failed(&as_read, "confirming the deletion", &error.into())),
            }
        }

        let mut context = frontend::stack_context(&membership, &self.inputs.cluster.read(), &self.inputs.settings);
        context.sweeping = is_sweep;
        if cache.state.memory.has_adopted() {
            context.abandoned_target_groups =
                adoption::abandoned_target_groups(self.id, &cache.state.observed, self.inputs);
        }
        context.may_lag = cache.may_lack_something();
        context.leaving = leaving.members.clone();
        let newcomers = &context.arriving - &context.leaving;
        self.moves.expect_arrivals(self.id, &mut context, &cache.state.observed);
        let objections =
            arrivals::objections(self.id, &cache.state, &context.arriving, self.inputs, self.deployer).await;
        let objections =
            objections.map_err(|failure| failed(&as_read, "reading its former load balancer", &failure))?;
        let membership = frontend::with_remote_members(membership, &self.inputs.cluster.read(), &self.inputs.settings);
        context.revision = frontend::revision(&membership, &self.inputs.cluster.read());
        let (mut versions, mut unproven) = Default::default();
        if let Some(group) = self.sharded_group() {
            context.sibling = sibling_of(self.id, &group.states());
            context.is_spare = membership.members.is_empty() && self.has_members_elsewhere();
            versions = shards::manifest_versions(&membership, &self.inputs.cluster.read());
            unproven = group.unproven(&membership, &versions);
        }
        let refused = objections.iter().map(|objection| &objection.object).chain(&unproven).cloned().collect();
        let live = || live_view(&cache.state, &membership, &context, BTreeSet::clone(&refused));
        let (mut stack, used) = self.build_in_turn(&membership, live).await?;
        stack.diagnostics.extend(objections);
        context.has_new_secrets = self.effects.use_secrets(&used.secrets).await;
        cache_gap::hold_members(&mut stack, &self.inputs.cluster.read());
        // The build looked at the objects as they are now, which must still be the members that it was given.
        let is_outdated = self.membership() != as_read || self.has_remote_edits(&membership, &versions);
        if is_outdated || !self.add_finalizers(&mut stack, &membership, &cache.state.memory).await {
            return Err(PassEnd::Retry(Duration::ZERO));
        }
        for (report, gateway) in stack.reports.iter().filter_map(|report| Some((report, report.gateway()?))) {
            if let Err(error) = self.effects.annotate(gateway, &report.annotate_before).await {
                return Err(failed(&as_read, "annotating the Gateway", &error.into()));
            }
        }
        Ok(BuiltStack { membership, versions, unproven, stack, context, used, newcomers, leaving, notes })
    }

    async fn deploy(&self, built: BuiltStack, cache: &mut StackCache) -> DeployedStack {
        let BuiltStack { membership, versions, unproven, mut stack, context, used, newcomers, leaving, notes } = built;
        let shared_group = &self.deployer.shared_security_group;
        let timer = self.stage("deploy_model");
        let rebuild = |state: &StackState, refused: BTreeSet<ObjectRef>| {
            let live = live_view(state, &membership, &context, &refused | &unproven);
            self.build(&membership, live).map(|(stack, _)| stack).boxed()
        };
        shared_group.enlist(&stack, &mut cache.state.observed).await;
        let is_outdated = || self.has_edits_since(&membership, &context.revision);
        let request = RunRequest { stack: &stack, context: &context, rebuild: &rebuild, is_outdated: &is_outdated };
        let mut outcome = self.effects.deploy(request, cache).await;
        let has_let_go = shared_group.settle(&stack, &cache.state.observed, &outcome).await;
        timer.observe_duration();

        deploy::delete_unused_certificates(&self.deployer.certificates, &membership, &stack, &used, &mut outcome).await;
        let refreshed = outcome.served.iter().filter(|member| membership.remote.contains(member)).cloned().collect();
        self.settle_with_other_shards(&mut stack, &context, versions, cache, &mut outcome).await;
        outcome.diagnostics.extend(notes);
        outcome.diagnostics.extend(leaving.notes.iter().cloned());
        let news = self.moves.report_arrivals(&stack, &newcomers, &cache.state, &outcome);
        news.iter().for_each(|member| self.wake_other_stacks(member));
        if has_let_go {
            self.effects.retire_shared_security_group().await;
        }

        let _timer = self.stage("update_status");
        self.effects.publish(&stack, &mut outcome).await;
        let departure_wait =
            self.release_departures(&membership, &refreshed, context.is_spare, cache, &mut outcome).await;
        DeployedStack { stack, outcome, move_notes: leaving.notes, move_wait: leaving.wait, departure_wait }
    }

    fn membership(&self) -> Membership {
        frontend::membership(self.id, &self.inputs.cluster.read(), &self.inputs.settings)
    }

    fn has_edits_since(&self, built: &Membership, revision: &str) -> bool {
        let known: BTreeSet<&ObjectRef> = built.members.iter().map(|member| &member.object).collect();
        let has_newcomers = self.membership().members.iter().any(|member| !known.contains(&member.object));
        has_newcomers || frontend::revision(built, &self.inputs.cluster.read()) != revision
    }

    async fn build(&self, membership: &Membership, mut live: Live) -> (Stack, UsedFacts) {
        let _timer = self.stage("build_model");
        live.changing_backends =
            probed_pods::changing_backends(membership, &self.inputs.cluster.read(), &self.inputs.settings);
        let sources = PassFacts { pass: self, membership: Some(membership) };
        let build = |facts: &_| frontend::build(membership, &self.inputs.cluster.read(), &self.inputs.settings, facts);
        self.deployer.facts.build(live, Some(&sources), build).await
    }

    /// A stack that changes a shared node rule has to see the bindings of every other that has done so.
    async fn build_in_turn(
        &self,
        membership: &Membership,
        live: impl Fn() -> Live,
    ) -> Result<(Stack, UsedFacts), PassEnd> {
        let (stack, used) = self.build(membership, live()).await;
        if !changes_shared_node_rules(&stack, &self.inputs.cluster.read()) {
            return Ok((stack, used));
        }
        // Waiting here would keep a worker from the other stacks.
        if !self.effects.claim_node_rules() {
            return Err(PassEnd::AwaitsTurn);
        }
        Ok(self.build(membership, live()).await)
    }

    /// Why nothing is done for a stack whose objects have the address of another cluster's load balancer: it was
    /// retagged, or `--cluster-name` has changed. Going on would build a second load balancer, or orphan the first.
    async fn hold_for_another_owner(&self, membership: &Membership, state: &StackState) -> Vec<Diagnostic> {
        if !state.observed.balancers.is_empty() {
            return Vec::new();
        }
        let published = |object| frontend::published(object, &self.inputs.cluster.read());
        // The address of a borrowed load balancer is another's as a matter of course.
        let borrows = |object: &ObjectRef| {
            frontend::stacks_of(object, &self.inputs.cluster.read(), &self.inputs.settings)
                .iter()
                .any(StackId::is_borrowed)
        };
        let addresses: Vec<String> =
            membership.objects().filter(|object| !borrows(object)).flat_map(published).collect();
        if addresses.is_empty() {
            return Vec::new();
        }
        let Some(balancer) = self.deployer.index.foreign_balancer(&addresses) else { return Vec::new() };
        // A stack that is remembered under this cluster's name had its load balancer given away, and owes it nothing.
        let was_given_away = state.memory != Memory::default();
        if was_given_away && membership.members.is_empty() {
            return Vec::new();
        }
        let mut held: Vec<&ObjectRef> = membership.objects().filter(|object| !object.kind.is_route()).collect();
        for departure in &membership.departures {
            if (was_given_away || departure.retain) && self.release(departure).await.is_ok() {
                held.retain(|object| **object != departure.object);
            }
        }
        let ours = &self.inputs.settings.cluster_name;
        held.into_iter().map(|object| holds::for_another_owner(object, &balancer, ours)).collect()
    }

    /// Ends the pass if another stack of this cluster has adopted the load balancer. Going on would build a second one,
    /// or take away targets that still serve.
    async fn let_go_of_its_load_balancer(&self, membership: &Membership, state: &StackState) -> Result<(), PassEnd> {
        let Some(given) = GivenAway::find(membership, state, self.inputs, self.deployer) else { return Ok(()) };
        if !membership.members.is_empty() {
            for departure in &membership.departures {
                self.release(departure).await.map_err(|refusal| PassEnd::Held(vec![refusal]))?;
            }
            return Err(PassEnd::GivenAway(given.for_members(membership), None));
        }
        match self.teardowns.wait(self.id, &given, &state.observed, self.inputs, self.effects.now()).await {
            Ok(None) => Ok(()),
            Ok(wait) => {
                self.effects.wake(given.to.clone());
                Err(PassEnd::GivenAway(given.for_departures(membership), wait))
            }
            Err(error) => Err(failed(membership, "reading what its former load balancer uses", &error.into())),
        }
    }

    fn wake_other_stacks(&self, member: &ObjectRef) {
        let stacks = frontend::stacks_of(member, &self.inputs.cluster.read(), &self.inputs.settings);
        stacks.into_iter().filter(|other| other != self.id).for_each(|other| self.effects.wake(other));
    }

    fn stage(&self, stage: &str) -> HistogramTimer {
        METRICS.stage(controller_name(self.id.kind), stage)
    }
}

/// What a front end builds against.
fn live_view(
    state: &StackState,
    membership: &Membership,
    context: &StackContext,
    refused: BTreeSet<ObjectRef>,
) -> Live {
    let mut live = Live { refused, ..state.live(membership, &context.published) };
    context.sibling.iter().for_each(|sibling| sibling.complete(&mut live));
    live
}

fn failed(membership: &Membership, subject: &str, failure: &Failure) -> PassEnd {
    PassEnd::Held(membership.objects().map(|object| failure.on(object, subject)).collect())
}

fn pause_notes(membership: &Membership) -> Vec<Diagnostic> {
    let message = "edits and deletion are not applied to AWS, while targets keep following pods";
    let field = || Field::Annotation("aws-lbc/paused".into());
    let paused = membership.members.iter().filter(|member| member.suspended);
    paused
        .map(|member| Diagnostic::new(Code::Paused, &member.object, field(), message, "remove it to resume"))
        .collect()
}
