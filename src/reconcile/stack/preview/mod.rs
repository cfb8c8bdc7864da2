//! The stacks' passes with effects that only record, repeated until nothing is left to wait for.

mod offline;
mod recorder;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use futures::StreamExt;
use lbc_aws::{Lane, SecurityGroup};
use lbc_core::diagnostic::{Code, Diagnostic};
use lbc_core::frontend;
use lbc_core::model::{Destination, Stack, StackId};
use lbc_core::plan::{AccountQuotas, Failure, Observed, Outcome, PlanSettings, RouteOwners, Step};

pub use self::offline::preview_offline;
use self::recorder::{CommonRecord, StackRecorder};
use super::pass::{DeployedStack, PassEnd, StackReconciler};
use crate::deploy::acm::PlannedCertificate;
use crate::deploy::{Deployer, Freshness, StackCache};
use crate::reconcile::{ClusterSnapshot, ClusterView, Inputs, PREVIEWS_AT_ONCE};
use crate::runtime::SecretContents;

/// Each pass lets one wait end, and the longest change has a handful, polled for a few minutes each.
const MOST_PASSES: usize = 500;
/// How often stacks may wake each other. A move takes a handful of turns.
const MOST_TURNS: usize = 50;

/// By namespace and name. They take the place of the cluster's.
pub type GivenSecrets = BTreeMap<(String, String), Arc<SecretContents>>;

/// What the controller would do for one stack.
pub struct StackPreview {
    /// As it is built now. A stack that is held as a whole has only its members.
    pub stack: Stack,
    /// What AWS holds now.
    pub observed: Observed,
    /// Whose the observed routes are, as far as the memory or the manifests tell.
    pub route_owners: RouteOwners,
    /// The ARNs of the observed rules that somebody else has added.
    pub added_rules: BTreeSet<String>,
    /// Its last object went with `aws-lbc/retain`.
    pub is_retained: bool,
    pub steps: Vec<Step>,
    /// Those of the steps that are repairs, or that no wait comes before.
    pub due: Vec<DueStep>,
    pub certificates: Vec<PlannedCertificate>,
    pub diagnostics: BTreeSet<Diagnostic>,
    /// Those of the diagnostics that are about members or a load balancer which move to another stack.
    pub move_notes: BTreeSet<Diagnostic>,
}

pub struct DueStep {
    pub step: Step,
    /// AWS had what the manifests ask for, and somebody else has changed it.
    pub is_repair: bool,
}

impl StackPreview {
    fn new(stack: Stack, observed: Observed) -> Self {
        Self {
            stack,
            observed,
            route_owners: RouteOwners::new(),
            added_rules: BTreeSet::new(),
            is_retained: false,
            steps: Vec::new(),
            due: Vec::new(),
            certificates: Vec::new(),
            diagnostics: BTreeSet::new(),
            move_notes: BTreeSet::new(),
        }
    }

    /// An error of an earlier pass, or its wait for another member, has ended unless this pass has it too.
    fn note(&mut self, diagnostics: impl IntoIterator<Item = Diagnostic>) {
        self.diagnostics.retain(|diagnostic| !diagnostic.is_error() && diagnostic.code != Code::Waiting);
        self.diagnostics.extend(diagnostics);
    }

    /// Returns whether time alone will let the stack get further.
    fn record(&mut self, outcome: Outcome, settings: &PlanSettings) -> bool {
        // Only somebody else can end such a wait.
        let is_stalled = outcome.done.is_empty()
            && settings.handover_timeout.is_none()
            && outcome.diagnostics.iter().any(|found| found.code == Code::HandoverStalled);
        self.steps.extend(outcome.done);
        self.note(outcome.diagnostics);
        outcome.wait.is_some() && !is_stalled
    }
}

#[derive(Default)]
pub struct StackPreviews {
    pub stacks: Vec<StackPreview>,
    /// The stacks that could not be read.
    pub unread: Vec<(StackId, Failure)>,
    /// The shared security group, if it would be deleted.
    pub retired_security_group: Option<SecurityGroup>,
}

pub struct StackPreviewer<'a> {
    reconciler: StackReconciler,
    common: CommonRecord<'a>,
}

impl<'a> StackPreviewer<'a> {
    /// The preview edits `snapshot`, which takes the place of `inputs.cluster`. The deployer's certificates must be
    /// those of a dry run.
    pub fn new(
        inputs: Inputs,
        snapshot: Arc<ClusterSnapshot>,
        deployer: Arc<Deployer>,
        secrets: &'a GivenSecrets,
        quotas: &'a AccountQuotas,
    ) -> Self {
        let inputs = Inputs { cluster: ClusterView::Snapshot(snapshot.clone()), ..inputs };
        Self {
            reconciler: StackReconciler::new(inputs, deployer),
            common: CommonRecord::new(snapshot, secrets, quotas),
        }
    }

    /// `on_read` is told how many of the stacks have been read.
    pub async fn run(self, ids: &BTreeSet<StackId>, on_read: impl Fn(usize)) -> StackPreviews {
        let inputs = &self.reconciler.inputs;
        let existing = frontend::stacks(&inputs.cluster.read(), &inputs.settings);
        let mut previews = StackPreviews::default();
        let mut stacks = Vec::new();
        let mut loads = futures::stream::iter(ids).map(|id| self.load(id)).buffered(PREVIEWS_AT_ONCE);
        for (count, id) in (1..).zip(ids) {
            match loads.next().await {
                Some(Ok(stack)) => stacks.push(stack),
                Some(Err(failure)) => previews.unread.push((id.clone(), failure)),
                None => break,
            }
            on_read(count);
        }

        // In the controller, too, the stack that a member leaves has said what it has before the new one serves.
        let losing = ids.iter().filter(|id| self.loses_members(id)).cloned().collect();
        self.take_turn(&mut stacks, &losing).await;
        let mut due = ids - &losing;
        let mut loaded = ids.clone();
        for _ in 0..MOST_TURNS {
            due.append(&mut self.common.take_woken());
            if due.is_empty() {
                break;
            }
            // Placement gives a group further load balancers, which depend on each other.
            let is_a_sibling =
                |id: &&StackId| id.shard().is_some() && ids.iter().any(|one| one.first_shard() == id.first_shard());
            for id in due.iter().filter(is_a_sibling).filter(|id| loaded.insert((*id).clone())) {
                match self.load(id).await {
                    Ok(stack) => stacks.push(stack),
                    Err(failure) => previews.unread.push((id.clone(), failure)),
                }
            }
            self.take_turn(&mut stacks, &std::mem::take(&mut due)).await;
        }
        stacks.retain(|stack| ids.contains(&stack.recorder.id) || !existing.contains(&stack.recorder.id));

        let deployer = &self.reconciler.deployer;
        for PreviewedStack { mut preview, .. } in stacks {
            preview.certificates = deployer.certificates.take_planned(&preview.stack.id);
            previews.stacks.push(preview);
        }
        if self.common.retires_shared_security_group() {
            previews.retired_security_group = deployer.shared_security_group.unused().await;
        }
        previews
    }

    async fn load(&self, id: &StackId) -> Result<PreviewedStack<'_>, Failure> {
        let StackReconciler { inputs, deployer, .. } = &self.reconciler;
        let mut cache = StackCache::default();
        deployer.inventory.load(id, &mut cache, Freshness::Cached, Lane::Changes).await?;
        cache.skip_later_reads();
        cache.state.know_quotas(self.common.quotas);
        let cluster = inputs.cluster.read();
        cache.see_bindings(id, &cluster);
        let stack = Stack::empty(&frontend::membership(id, &cluster, &inputs.settings));
        Ok(PreviewedStack {
            recorder: StackRecorder::new(id.clone(), &self.reconciler, &self.common),
            preview: StackPreview {
                route_owners: cache.state.route_owners(&stack.members),
                is_retained: cache.state.memory.retained,
                ..StackPreview::new(stack, cache.state.observed.clone())
            },
            unclaimed_rules: cache.state.unclaimed_rules(id, &inputs.settings.cluster_name),
            is_built: false,
            cache,
        })
    }

    fn loses_members(&self, id: &StackId) -> bool {
        let inputs = &self.reconciler.inputs;
        let departures = frontend::membership(id, &inputs.cluster.read(), &inputs.settings).departures;
        departures.iter().any(|departure| matches!(departure.destination, Destination::Stack(_)))
    }

    async fn take_turn(&self, stacks: &mut [PreviewedStack<'_>], due: &BTreeSet<StackId>) {
        let due = futures::stream::iter(stacks.iter_mut().filter(|stack| due.contains(&stack.recorder.id)));
        due.for_each_concurrent(PREVIEWS_AT_ONCE, |stack| stack.advance(&self.reconciler)).await;
    }
}

struct PreviewedStack<'a> {
    cache: StackCache,
    recorder: StackRecorder<'a>,
    preview: StackPreview,
    /// Before the first pass, which reads their tags and compares them with the manifests.
    unclaimed_rules: BTreeSet<String>,
    is_built: bool,
}

impl PreviewedStack<'_> {
    /// The first pass has put on record what the memory lacked.
    fn learn_whose_the_rules_are(&mut self, cluster: &str) {
        let state = &self.cache.state;
        let StackPreview { stack, route_owners, added_rules, .. } = &mut self.preview;
        let listeners = stack.balancers.iter().flat_map(|balancer| &balancer.listeners);
        // Those of a shard's remote members too.
        let of_rules = listeners.flat_map(|listener| &listener.rules).map(|rule| &rule.owner);
        for (arn, owners) in state.route_owners(stack.members.iter().chain(of_rules)) {
            route_owners.entry(arn).or_insert(owners);
        }
        let unclaimed = state.unclaimed_rules(&stack.id, cluster);
        let remaining: BTreeSet<&String> = state.observed.arns().collect();
        *added_rules = std::mem::take(&mut self.unclaimed_rules);
        added_rules.retain(|arn| unclaimed.contains(arn) || !remaining.contains(arn));
    }

    /// Runs passes until the stack is done, or waits for something other than time.
    async fn advance(&mut self, reconciler: &StackReconciler) {
        for _ in 0..MOST_PASSES {
            let deployed = match reconciler.pass(&self.recorder.id, &mut self.cache, &self.recorder).await {
                PassEnd::LeftAlone(diagnostics) | PassEnd::Held(diagnostics) => return self.preview.note(diagnostics),
                PassEnd::GivenAway(notes, _) => {
                    self.preview.move_notes.extend(notes.iter().cloned());
                    return self.preview.note(notes);
                }
                PassEnd::Retry(_) | PassEnd::AwaitsTurn => continue,
                PassEnd::Deployed(deployed) => deployed,
            };
            let DeployedStack { stack, mut outcome, move_notes, move_wait, .. } = *deployed;
            let is_repair = outcome.diagnostics.iter().any(|found| found.code == Code::DriftRepaired);
            if is_repair || !self.is_built {
                self.preview.due.extend(outcome.done.iter().map(|step| DueStep { step: step.clone(), is_repair }));
            }
            if !self.is_built {
                self.preview.stack = stack;
                self.learn_whose_the_rules_are(&reconciler.inputs.settings.cluster_name);
                self.is_built = true;
            }
            self.preview.move_notes.extend(move_notes);
            outcome.wait = outcome.wait.into_iter().chain(move_wait).min();
            self.recorder.let_time_pass(&outcome, &mut self.cache.state.observed);
            if !self.preview.record(outcome, &reconciler.deployer.plan_settings) {
                return;
            }
        }
    }
}
