//! A binding's target group as it is: each target's health, and the way to it through security groups.

use std::collections::BTreeSet;

use lbc_aws::TargetGroup;
use lbc_core::binding::{Binding, Endpoint, Endpoints, Health, TargetId};
use lbc_core::diagnostic::{Code, Diagnostic, Field, ObjectRef};

use super::health::TargetLine;
use super::{AccountSnapshot, Finding, Inspector, kubectl, reported_failure};
use crate::reconcile::binding::{BindingPreviews, account_of, find_group};
use crate::reconcile::stack::StackPreview;
use crate::runtime::lock;

/// The passes of some bindings, on the cluster as it is.
pub struct TargetSurvey<'a> {
    pub(super) inspector: &'a Inspector<'a>,
    pub account: &'a AccountSnapshot,
    pub(super) previews: BindingPreviews,
    /// The ARNs of the stacks' target groups to which no request goes, such as the new ones of a handover.
    idle: BTreeSet<&'a String>,
    /// Why the passes could not run.
    pub failure: Option<Finding>,
}

#[derive(Default)]
pub struct TargetGroupReport {
    pub group: Option<TargetGroup>,
    /// Those that are registered or should be.
    pub targets: Vec<TargetLine>,
    /// The rules that let the load balancer through.
    pub path: Vec<String>,
    pub findings: Vec<Finding>,
}

/// A binding with what the cluster and AWS say of its targets.
pub(super) struct BoundGroup<'a> {
    pub binding: &'a Binding,
    pub group: TargetGroup,
    pub endpoints: Endpoints,
    pub health: Health,
    pub takes_requests: bool,
}

impl BoundGroup<'_> {
    /// A fault that makes requests fail, if any come.
    pub fn outage(&self, text: String) -> Finding {
        if self.takes_requests { Finding::broken(text) } else { Finding::doubtful(text) }
    }
}

impl<'a> TargetSurvey<'a> {
    pub async fn run(
        inspector: &'a Inspector<'a>,
        account: &'a AccountSnapshot,
        stacks: &'a [StackPreview],
        bindings: &[Binding],
    ) -> Self {
        let zones =
            account.target_groups.iter().filter_map(|group| Some((&group.arn, &account.balancer_of(group)?.zones[..])));
        let keys = bindings.iter().map(Binding::key).collect();
        let (mut previews, failure) = match inspector.preview_bindings(inspector.cluster.clone(), keys, zones).await {
            Ok(previews) => (previews, None),
            Err(finding) => (BindingPreviews::default(), Some(finding)),
        };
        lock(&inspector.health).extend(std::mem::take(&mut previews.health));
        let mut idle = BTreeSet::new();
        for observed in stacks.iter().map(|stack| &stack.observed) {
            let arns = observed.target_groups.iter().map(|group| &group.arn);
            idle.extend(arns.filter(|arn| !observed.balancers.iter().any(|live| live.forwards_to(arn))));
        }
        Self { inspector, account, previews, idle, failure }
    }

    /// The findings are about the objects that a generated binding was made for, since nobody edits the binding.
    pub async fn report(&self, binding: &Binding) -> TargetGroupReport {
        let preview = self.previews.bindings.get(&binding.key());
        let mut diagnostics = preview.map(|preview| preview.diagnostics.clone()).unwrap_or_default();
        let mut report = TargetGroupReport::default();
        let mut observations = Vec::from_iter(reported_failure(&binding.object, self.inspector.cluster, &diagnostics));
        match self.read(binding).await {
            Err(error) => observations.push(Finding::unreadable("its target group", &error)),
            Ok(None) => observations.push(missing_group(binding)),
            // The targets are another binding's.
            Ok(Some(bound)) if diagnostics.iter().any(|one| one.code == Code::TargetGroupTaken) => {
                diagnostics.retain(|one| one.code == Code::TargetGroupTaken);
                report.group = Some(bound.group);
            }
            Ok(Some(bound)) => {
                let path =
                    self.account.balancer_of(&bound.group).map(|one| self.trace(&bound, one)).unwrap_or_default();
                observations.extend(path.blocked);
                if !diagnostics.iter().any(Diagnostic::is_error) {
                    observations.extend(bound.judge_health(self.inspector.cluster, path.blocks_health_checks));
                }
                diagnostics.extend(preview.iter().flat_map(|preview| preview.failed_reads.clone()));
                report.path = path.open;
                report.targets = bound.list_targets(self.inspector.cluster);
                report.group = Some(bound.group);
            }
        }
        let owners = binding.owners(self.inspector.cluster);
        for object in if owners.is_empty() { std::slice::from_ref(&binding.object) } else { &owners } {
            report.findings.extend(observations.iter().map(|finding| finding.clone().about(object)));
            report.findings.extend(diagnostics.iter().map(|diagnostic| retold(diagnostic, object)));
        }
        report
    }

    async fn read<'b>(&self, binding: &'b Binding) -> Result<Option<BoundGroup<'b>>, lbc_aws::Error> {
        let inspector = self.inspector;
        let owner = account_of(&inspector.aws, &binding.spec, &inspector.session.settings.cluster_name);
        let group = match self.account.target_groups.iter().find(|group| group.arn == binding.spec.target_group_arn) {
            Some(listed) => Some(listed.clone()),
            None => find_group(&owner, &binding.spec).await?,
        };
        let Some(group) = group else { return Ok(None) };
        let health = inspector.target_health(&owner, &group.arn).await?;
        let mut endpoints = inspector.endpoints(binding);
        if let Some(preview) = self.previews.bindings.get(&binding.key()) {
            // The warning is among the preview's.
            endpoints.leave_out_unproven(binding, &preview.unproven);
        }
        let takes_requests = !group.balancer_arns.is_empty() && !self.idle.contains(&group.arn);
        Ok(Some(BoundGroup { binding, group, endpoints, health, takes_requests }))
    }
}

fn missing_group(binding: &Binding) -> Finding {
    let finding = Finding::broken(format!("the target group for {} is missing in AWS", backend(binding)));
    match binding.stack() {
        Some(_) => finding.fix("the controller creates it again within --sync-period"),
        None => finding
            .fix("replace the binding by one for a target group that exists")
            .run(kubectl("delete", &binding.object)),
    }
    .code(super::pending::MISSING)
}

/// A binding's diagnostic, as one about `object`. The field of a generated binding is in no manifest.
fn retold(diagnostic: &Diagnostic, object: &ObjectRef) -> Finding {
    if diagnostic.object == *object {
        return diagnostic.into();
    }
    Finding::from(&Diagnostic { object: object.clone(), field: Field::Object, ..diagnostic.clone() })
}

/// Such as `Service shop/web port 80`.
pub fn backend(binding: &Binding) -> String {
    let service = &binding.spec.service_ref;
    format!("Service {}/{} port {}", binding.meta.namespace, service.name, lbc_core::api::port_text(&service.port))
}

pub(super) fn label(target: &TargetId, endpoint: &Endpoint) -> String {
    match endpoint {
        Endpoint::Pod { pod, .. } => format!("pod {} ({target})", pod.meta.name),
        Endpoint::Node(node) => format!("node {} ({target})", node.meta.name),
        Endpoint::External { .. } => format!("external address {target}"),
    }
}
