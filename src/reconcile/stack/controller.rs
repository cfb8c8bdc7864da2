//! The workers that run the stacks' passes.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use futures::future::{join_all, join4};
use lbc_core::binding::BindingKey;
use lbc_core::cluster::{Change, Cluster};
use lbc_core::diagnostic::{Code, Diagnostic, Kind};
use lbc_core::frontend;
use lbc_core::model::{StackId, StackKind};
use lbc_core::plan::Outcome;
use lbc_core::settings::Settings;
use lbc_core::status::MemberProgress;

use super::live::LiveStackEffects;
use super::node_rule_turns::{NodeRuleTurn, NodeRuleTurns};
use super::pass::{DeployedStack, PassEnd, StackReconciler};
use super::probed_pods::ProbedPods;
use super::queues::StackQueues;
use super::report::StackReporter;
use super::{controller_name, figures, sweep};
use crate::deploy::Deployer;
use crate::deploy::acm::Certificates;
use crate::reconcile::Inputs;
use crate::reconcile::binding::BindingHandle;
use crate::reconcile::readiness::{MemberVersions, ReadinessTracker};
use crate::runtime::{Context, METRICS, Requeue};

/// Nothing wakes a stack when a binding lets its former targets go. Such a pass makes no call.
const PROBES_DIFFER_POLL: Duration = Duration::from_secs(2);

struct StackController {
    context: Arc<Context>,
    reconciler: StackReconciler,
    bindings: BindingHandle,
    queues: StackQueues,
    reporter: StackReporter,
    probed_pods: ProbedPods,
    readiness: Arc<ReadinessTracker>,
    node_rule_turns: NodeRuleTurns,
}

/// Returns after shutdown, once the passes under way are over.
pub async fn run(context: Arc<Context>, bindings: BindingHandle, readiness: Arc<ReadinessTracker>) {
    let Context { aws, vpc_id, settings, kube, namespace, shutdown, .. } = &*context;
    let deployer = Arc::new(Deployer::new(aws, vpc_id, settings, kube, namespace, Certificates::new(aws, settings)));
    let controller = Arc::new(StackController {
        context: context.clone(),
        reconciler: StackReconciler::new(Inputs::of_controller(&context), deployer.clone()),
        bindings,
        queues: StackQueues::new(),
        reporter: StackReporter::new(&context.events),
        probed_pods: ProbedPods::default(),
        readiness,
        node_rule_turns: NodeRuleTurns::default(),
    });
    let subscriber = controller.clone();
    context.caches.subscribe(move |change, cluster| subscriber.on_change(change, cluster));
    let subscriber = controller.clone();
    context.secrets.subscribe(move |namespace, name| subscriber.queues.add_users_of_secret(namespace, name));
    controller.queues.iter().for_each(|(_, queue)| context.caches.retry_on_recovery(queue));
    let served = controller.adopt();
    let verification = async {
        controller.verify(served).await;
        sweep::run(&context, &deployer, &controller.queues).await;
    };

    let lost_memories = deployer.inventory.follow_lost_memories(|id| {
        // A stack deletes its own ConfigMap when its last object leaves.
        if !frontend::membership(&id, &context.caches.read(), settings).members.is_empty() {
            controller.queues.add_for_lost_memory(id);
        }
    });
    let queues = controller.queues.iter();
    let workers =
        queues.map(|(kind, queue)| queue.run(workers(kind, settings), shutdown, |id| controller.clone().reconcile(id)));
    tokio::select! {
        _ = join_all(workers) => {}
        _ = join4(verification, controller.follow_the_first_pods(), lost_memories, figures::follow_expiries(&context)) => {}
    }
}

fn workers(kind: StackKind, settings: &Settings) -> usize {
    match kind {
        StackKind::Ingress | StackKind::Borrowed => settings.ingress_max_concurrent_reconciles,
        StackKind::Service => settings.service_max_concurrent_reconciles,
        StackKind::AlbGateway => settings.alb_gateway_max_concurrent_reconciles,
        StackKind::NlbGateway => settings.nlb_gateway_max_concurrent_reconciles,
    }
}

impl StackController {
    /// Queues the stacks with an object that visibly waits for us, and returns the others.
    fn adopt(&self) -> Vec<StackId> {
        let mut served = Vec::new();
        let cluster = self.context.caches.read();
        let settings = &self.context.settings;
        for id in frontend::stacks(&cluster, settings) {
            let membership = frontend::membership(&id, &cluster, settings);
            let mut addressed = membership.members.iter().filter(|member| !member.object.kind.is_route());
            let have_addresses = addressed.all(|member| !frontend::published(&member.object, &cluster).is_empty());
            if have_addresses && membership.departures.is_empty() {
                served.push(id);
            } else {
                self.queues.add(id);
            }
        }
        frontend::unclaimed(None, &cluster, settings).iter().for_each(|fault| self.report_unclaimed(fault));
        served
    }

    /// Queues these stacks once the index is there, since their passes would only keep workers waiting for it. If that
    /// takes long, those that were edited while no controller ran go ahead.
    async fn verify(&self, served: Vec<StackId>) {
        let Deployer { index, inventory, .. } = &*self.reconciler.deployer;
        for id in &served {
            if !index.is_slow().await {
                break;
            }
            if !self.queues.knows(id) && inventory.was_edited(id, &self.revision(id)).await {
                self.queues.add(id.clone());
            }
        }
        if !served.is_empty() {
            index.first_read_over().await;
        }
        served.into_iter().filter(|id| !self.queues.knows(id)).for_each(|id| self.queues.add_background(id));
    }

    async fn follow_the_first_pods(&self) {
        let caches = &self.context.caches;
        caches.synced(Kind::Pod).await;
        self.probed_pods.affected_by_the_first_list(&caches.read()).into_iter().for_each(|id| self.queues.add(id));
    }

    fn revision(&self, id: &StackId) -> String {
        let cluster = self.context.caches.read();
        let settings = &self.context.settings;
        let membership =
            frontend::with_remote_members(frontend::membership(id, &cluster, settings), &cluster, settings);
        frontend::revision(&membership, &cluster)
    }

    fn on_change(&self, change: &Change, cluster: &Cluster) {
        let settings = &self.context.settings;
        for id in frontend::affected(change, cluster, settings) {
            if !matches!(change, Change::TargetGroupBinding { .. }) {
                self.queues.note_edit(&id);
            }
            if frontend::asks_for_refresh(change) {
                self.queues.note_refresh(&id);
                let bindings = cluster.bindings_labelled_for(&id);
                self.bindings
                    .refresh(bindings.map(|one| BindingKey::new(Kind::TargetGroupBinding, &one.meta)), cluster);
            }
            self.queues.add(id);
        }
        self.probed_pods.affected(change, cluster).into_iter().for_each(|id| self.queues.add(id));
        frontend::unclaimed(Some(change), cluster, settings).iter().for_each(|fault| self.report_unclaimed(fault));
    }

    fn report_unclaimed(&self, fault: &Diagnostic) {
        self.reporter.unclaimed(fault);
        if fault.is_error() && fault.object.kind == Kind::Ingress {
            self.readiness.note_refused(&fault.object);
        }
    }

    fn member_versions(&self, id: &StackId) -> MemberVersions {
        let cluster = self.context.caches.read();
        let members = frontend::membership(id, &cluster, &self.context.settings).members;
        ReadinessTracker::versions_of(members.iter().map(|member| &member.object), &cluster)
    }

    /// While a refresh is put off, a pass cannot tell that all is well.
    fn report_readiness(&self, id: &StackId, versions: &MemberVersions, end: &PassEnd, awaits_refresh: bool) {
        let mut progress = match end {
            PassEnd::Retry(_) | PassEnd::AwaitsTurn => return,
            PassEnd::LeftAlone(_) => BTreeMap::new(),
            PassEnd::Held(reasons) | PassEnd::GivenAway(reasons, _) => {
                MemberProgress::of_held(versions.keys(), reasons)
            }
            PassEnd::Deployed(deployed) => {
                self.readiness.note_health_checks(&deployed.outcome);
                MemberProgress::of_all(&deployed.stack, &deployed.outcome, &self.context.caches.read())
            }
        };
        progress.retain(|_, member| !awaits_refresh || member.obstacle.is_some());
        self.readiness.stack_passed(id, versions, progress);
    }

    async fn reconcile(self: Arc<Self>, id: StackId) -> Requeue {
        count_reconcile(&id);
        let deployer = &self.reconciler.deployer;
        let effects = LiveStackEffects {
            id: &id,
            reason: self.queues.take_reason(&id),
            context: &self.context,
            deployer,
            bindings: &self.bindings,
            queues: &self.queues,
            node_rule_turn: NodeRuleTurn { turns: &self.node_rule_turns, id: &id, queues: &self.queues },
        };
        let versions = self.member_versions(&id);
        let mut cache = deployer.inventory.check_out(&id);
        if effects.reason.is_refresh {
            cache.ask_for_refresh();
        }
        if effects.reason.is_memory_in_doubt || effects.reason.is_sweep {
            deployer.inventory.restore_memory(&id, &mut cache).await;
        }
        let end = self.reconciler.pass(&id, &mut cache, &effects).await;
        self.report_readiness(&id, &versions, &end, cache.awaits_refresh());
        let read_due_in = cache.due_in();
        METRICS.set_stack(&id, figures::of_stack(&id, &cache, &self.context.caches.read()));
        deployer.inventory.check_in(&id, cache);
        record_condition(&id, &end);
        match end {
            PassEnd::LeftAlone(notes) => {
                if !notes.is_empty() {
                    deployer.inventory.abandon(&id);
                }
                self.reporter.left_alone(&id, &notes);
                self.queues.forget(&id);
                self.probed_pods.forget(&id);
                METRICS.forget_stack(&id);
                Requeue::Done
            }
            PassEnd::Held(diagnostics) => {
                self.reporter.held(&id, &diagnostics);
                Requeue::Failed
            }
            PassEnd::GivenAway(notes, wait) => {
                self.reporter.held(&id, &notes);
                wait.map_or(Requeue::Done, Requeue::After)
            }
            PassEnd::Retry(delay) => Requeue::After(delay),
            PassEnd::AwaitsTurn => Requeue::Done,
            PassEnd::Deployed(deployed) => {
                let DeployedStack { stack, outcome, move_wait, departure_wait, .. } = *deployed;
                if self.probed_pods.note_build(&stack, &self.context.caches.read()) {
                    self.queues.add(id.clone());
                }
                self.reporter.deployed(&id, &outcome);
                count_drift_repairs(&outcome);
                let probes_differ = outcome.diagnostics.iter().any(|one| one.code == Code::ProbesDiffer);
                let probe_wait = probes_differ.then_some(PROBES_DIFFER_POLL);
                let wait =
                    [outcome.wait, move_wait, departure_wait, read_due_in, probe_wait].into_iter().flatten().min();
                if has_succeeded(&outcome) {
                    return wait.map_or(Requeue::Done, Requeue::After);
                }
                // A waiting change is looked at on time, even while a broken neighbour is backing off.
                if let Some(wait) = wait {
                    self.queues.add_after(&id, wait);
                }
                Requeue::Failed
            }
        }
    }
}

fn has_succeeded(outcome: &Outcome) -> bool {
    !outcome.failed && !outcome.diagnostics.iter().any(Diagnostic::is_error)
}

fn count_drift_repairs(outcome: &Outcome) {
    let repairs = outcome.diagnostics.iter().filter(|diagnostic| diagnostic.code == Code::DriftRepaired);
    repairs.for_each(|repair| METRICS.count_drift_repair(&repair.object));
}

/// A stack's namespace and name, as upstream's metrics have them.
fn labels(id: &StackId) -> (&str, &str) {
    id.owner().unwrap_or(("", id.name()))
}

fn record_condition(id: &StackId, end: &PassEnd) {
    let controller = controller_name(id.kind);
    let (namespace, name) = labels(id);
    match end {
        PassEnd::Retry(_) | PassEnd::AwaitsTurn | PassEnd::GivenAway(..) => {}
        PassEnd::Held(_) => METRICS.set_condition(controller, namespace, name, false),
        PassEnd::Deployed(deployed) => {
            METRICS.set_condition(controller, namespace, name, has_succeeded(&deployed.outcome))
        }
        // Every stack ends here, since the departure of its last object queues it once more.
        PassEnd::LeftAlone(_) => METRICS.forget_condition(controller, namespace, name),
    }
}

fn count_reconcile(id: &StackId) {
    let (namespace, name) = labels(id);
    // In this one metric, upstream has other names for the Gateway controllers.
    let controller = match id.kind {
        StackKind::AlbGateway => "albgateway",
        StackKind::NlbGateway => "nlbgateway",
        kind => controller_name(kind),
    };
    METRICS.reconciled(controller, namespace, name);
}
