//! What `plan`, `doctor` and `explain` find out about objects, with the controller's own passes.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::{Arc, Mutex};

use lbc_aws::{Aws, Rule};
use lbc_core::binding::{BindingKey, Health};
use lbc_core::cache_gap::CacheGap;
use lbc_core::cluster::Cluster;
use lbc_core::diagnostic::{Code, Diagnostic, Field, ObjectRef};
use lbc_core::model::StackId;
use lbc_core::overflow::Forecast;
use lbc_core::plan::{AccountQuotas, Step};

use super::connect::CommandSession;
use super::terminal::{ProgressLine, Tone};
use crate::deploy::acm::Certificates;
use crate::deploy::{Deployer, account_quotas};
use crate::reconcile::binding::{self, BindingPreviews};
use crate::reconcile::stack::{StackPreview, StackPreviewer, StackPreviews};
use crate::reconcile::{ClusterSnapshot, ClusterView, Inputs};

mod account;
mod added_rules;
mod certificates;
mod clients;
mod controller_state;
mod deletions;
mod finding;
mod folding;
mod health;
pub mod newer_upstream;
mod path;
mod paused;
mod pending;
mod targets;
mod verdict;

pub use account::AccountSnapshot;
pub use added_rules::answers_404;
pub use certificates::{ServedCertificate, ServedCertificates, certificate_mismatch};
pub use controller_state::reported_failure;
pub use finding::{Finding, kubectl};
pub use folding::folded_lines;
pub use paused::NOT_COMPARED;
pub use targets::{TargetSurvey, backend};
pub use verdict::{EXIT_CODES, ReportOptions, Verdict};

/// What a finding about a stack comes from.
pub enum Evidence<'a> {
    Diagnostic(&'a Diagnostic),
    DueStep(&'a Step),
    AddedRule(&'a Rule),
}

pub struct Inspector<'a> {
    pub session: &'a CommandSession,
    pub cluster: &'a Cluster,
    pub aws: Aws,
    pub vpc_id: String,
    pub deployer: Arc<Deployer>,
    /// Those of the account, if they can be read.
    pub quotas: AccountQuotas,
    /// All of them, by their names in AWS.
    pub limits: Result<BTreeMap<String, u64>, lbc_aws::Error>,
    /// The target groups that have been read, by ARN.
    health: Mutex<HashMap<String, Health>>,
}

impl<'a> Inspector<'a> {
    pub async fn new(session: &'a CommandSession, cluster: &'a Cluster) -> Result<Self, String> {
        let (aws, vpc_id) = session.connect_aws(cluster).await?;
        let CommandSession { settings, kube, .. } = session;
        let certificates = Certificates::new(&aws, settings).for_dry_run();
        let deployer = Deployer::new(&aws, &vpc_id, settings, kube, session.controller_namespace(), certificates);
        let limits = aws.account_limits().await;
        Ok(Self {
            quotas: limits.as_ref().map(account_quotas).unwrap_or_default(),
            limits,
            health: Mutex::default(),
            session,
            cluster,
            aws,
            vpc_id,
            deployer: Arc::new(deployer),
        })
    }

    fn inputs(&self, snapshot: Arc<ClusterSnapshot>) -> Inputs {
        Inputs {
            settings: Arc::new(self.session.settings.clone()),
            vpc_id: self.vpc_id.clone(),
            kube: self.session.kube.clone(),
            aws: self.aws.clone(),
            cluster: ClusterView::Snapshot(snapshot),
        }
    }

    pub async fn preview_stacks(&self, ids: &BTreeSet<StackId>, progress: &ProgressLine) -> StackPreviews {
        let snapshot = ClusterSnapshot::new(self.cluster.clone(), &self.session.listed_kinds);
        let inputs = self.inputs(snapshot.clone());
        let previewer =
            StackPreviewer::new(inputs, snapshot, self.deployer.clone(), &self.session.given_secrets, &self.quotas);
        let on_read = |count| progress.set(&format!("Reading load balancer {count} of {}", ids.len()));
        let mut previews = previewer.run(ids, on_read).await;
        for preview in &mut previews.stacks {
            // These tell of writes as if they had been made.
            preview.diagnostics.retain(|one| !matches!(one.code, Code::DriftRepaired | Code::ForeignRemoved));
            let forecast = Forecast { settings: &self.session.settings, quotas: &self.quotas };
            preview.diagnostics =
                forecast.advise(std::mem::take(&mut preview.diagnostics), self.cluster).into_iter().collect();
        }
        previews
    }

    /// `cluster` is the inspector's, as the stacks would leave it. `zones` are those of each target group's load balancer.
    pub async fn preview_bindings(
        &self,
        cluster: Cluster,
        keys: Vec<BindingKey>,
        zones: impl Iterator<Item = (&String, &[String])>,
    ) -> Result<BindingPreviews, Finding> {
        let inputs = self.inputs(ClusterSnapshot::new(cluster, &self.session.listed_kinds));
        binding::preview(inputs, self.cluster, keys, zones).await.map_err(|error| {
            Finding::broken(format!("cannot read the targets' security groups: {error}")).fix(error.fix())
        })
    }

    /// What is wrong with the `wanted` objects of a stack: in their manifests, in AWS, and by the controller's word.
    /// Evidence that is not what `matters` gives only a note.
    pub fn findings(
        &self,
        preview: &StackPreview,
        wanted: impl Fn(&ObjectRef) -> bool,
        matters: &dyn Fn(Evidence) -> bool,
    ) -> Vec<Finding> {
        let mut diagnostics = preview.diagnostics.clone();
        diagnostics.extend(preview.stack.diagnostics.iter().cloned());
        let judge = |one: &Diagnostic| {
            let mut finding = Finding::from(one);
            if lacks_a_backend(one, self.cluster) {
                finding.tone = Tone::Bad;
            }
            finding.a_note_unless(matters(Evidence::Diagnostic(one)))
        };
        let mut findings: Vec<_> = diagnostics.iter().filter(|one| wanted(&one.object)).map(judge).collect();
        for member in preview.stack.members.iter().filter(|member| wanted(member)) {
            let has_a_fault = diagnostics.iter().any(|one| one.is_error() && one.object == *member);
            let reported = reported_failure(member, self.cluster, &diagnostics).map(|finding| finding.about(member));
            let is_explained = reported.is_some() || has_a_fault;
            findings.extend(reported);
            findings.extend(self.pending_changes(preview, member, is_explained, matters));
            findings.extend(self.pause_findings(preview, member));
        }
        findings.extend(added_rules::findings(preview, wanted, matters));
        findings
    }
}

/// The controller only warns of this, since it holds nothing for it. But the route answers with an error, unless
/// the backend has the weight 0.
pub fn lacks_a_backend(diagnostic: &Diagnostic, cluster: &Cluster) -> bool {
    let weight = || {
        let Field::Path(path) = &diagnostic.field else { return None };
        let (rule, backend) = path.strip_prefix("spec.rules[")?.strip_suffix(']')?.split_once("].backendRefs[")?;
        let rules = cluster.route(&diagnostic.object)?.spec.rules.as_ref()?;
        rules.get(rule.parse::<usize>().ok()?)?.backend_refs.get(backend.parse::<usize>().ok()?)?.weight
    };
    matches!(diagnostic.code, Code::MissingBackend | Code::MissingAction) && weight() != Some(0)
}

/// Why stacks could not be read.
pub fn unread_stacks(previews: &StackPreviews) -> impl Iterator<Item = Finding> {
    let unread = previews.unread.iter();
    unread.map(|(id, failure)| Finding::broken(format!("cannot read {id}: {}", failure.message)).fix(&failure.fix))
}

/// The objects that do not decode. The passes hold whatever may depend on them.
pub fn unreadable_objects(cluster: &Cluster) -> impl Iterator<Item = Finding> {
    let objects = cluster.unreadable.iter();
    objects.map(|(object, unreadable)| Finding::from(&CacheGap::Unreadable(object, unreadable).on(object)))
}
