//! The bindings' share of a plan: their targets, and the rules that admit traffic to those.

use std::collections::BTreeSet;
use std::fmt::Display;

use lbc_aws::Operation;
use lbc_core::binding::{Binding, BindingKey, some_of};
use lbc_core::cluster::{Cluster, TargetGroupBinding};
use lbc_core::diagnostic::Kind;
use lbc_core::plan::{ChangeKind, Write};
use lbc_core::text::StringMap;

use super::Overlay;
use super::report::{Line, PlanReport};
use super::scope::Scope;
use crate::cli::inspect::{Finding, Inspector};
use crate::reconcile::binding::{self, BindingPreviews, NetChange, account_of, find_group};
use crate::reconcile::stack::StackPreview;

pub async fn add(report: &mut PlanReport, inspector: &Inspector<'_>, stacks: &[StackPreview], scope: &Scope<'_>) {
    let mut cluster = inspector.cluster.clone();
    for step in stacks.iter().flat_map(|stack| &stack.steps) {
        if let Err(error) = binding::assume_written(&mut cluster, &step.write) {
            report.unread.push(Finding::broken(format!("cannot follow {}: {error}", step.subject)));
        }
    }
    fill_in_target_types(&mut cluster, inspector).await;
    let written: BTreeSet<_> =
        stacks.iter().flat_map(|stack| &stack.steps).filter_map(|step| written_binding(&step.write)).collect();
    let is_planned = |binding: Binding| {
        scope.has_targets_of(&binding)
            || written.contains(&(binding.meta.namespace.as_str(), binding.meta.name.as_str()))
    };
    let keys = BindingKey::all(&cluster).filter(|key| Binding::find(&cluster, key).is_some_and(is_planned)).collect();
    // The zones of a load balancer that the plan changes are not known yet.
    let unchanged = stacks.iter().filter(|stack| stack.steps.is_empty());
    let zones = unchanged.flat_map(|stack| &stack.observed.balancers).flat_map(|live| {
        let target_groups = live.actions().flat_map(|actions| actions.target_groups());
        target_groups.map(|arn| (arn, &live.balancer.zones[..]))
    });
    match inspector.preview_bindings(cluster, keys, zones).await {
        Ok(previews) => add_previews(report, previews),
        Err(finding) => report.unread.push(finding),
    }
}

/// A new selector moves a backend's traffic, though no write shows until Kubernetes has chosen the new endpoints.
pub fn add_selectors(report: &mut PlanReport, overlay: &Overlay, before: &Cluster, after: &Cluster) {
    let describe = |selector: &StringMap| match selector.is_empty() {
        true => "none".into(),
        false => Vec::from_iter(selector.iter().map(|(key, value)| format!("{key}={value}"))).join(","),
    };
    let mut lines = Vec::new();
    for service in overlay.objects.iter().filter(|object| object.kind == Kind::Service) {
        let (namespace, name) = (&service.namespace, &service.name);
        let selector =
            |cluster: &Cluster| cluster.services.get(namespace, name).map(|one| describe(&one.spec.selector));
        if let Some((old, new)) = selector(before).zip(selector(after))
            && old != new
            && !BindingKey::of_service(before, namespace, name).is_empty()
        {
            let cause = format!("its selector changes from {old} to {new}, and the traffic follows it");
            lines.push(Line { change: ChangeKind::Modify, operation: None, resource: service.to_string(), cause });
        }
    }
    report.add("Backends".into(), lines, Vec::new());
}

/// Its namespace and name.
fn written_binding(write: &Write) -> Option<(&str, &str)> {
    match write {
        Write::CreateBinding(new) | Write::UpdateBinding(new) => Some((&new.namespace, &new.name)),
        Write::DeleteBinding { namespace, name, .. } => Some((namespace, name)),
        _ => None,
    }
}

/// As the webhook would, for the bindings that exist only in files. A binding's pass reports one that is left without.
async fn fill_in_target_types(cluster: &mut Cluster, inspector: &Inspector<'_>) {
    let new = inspector.cluster.bindings.iter().filter(|binding| binding.meta.uid.is_empty());
    for binding in new.filter(|binding| binding.spec.target_type.is_none()) {
        let account = account_of(&inspector.aws, &binding.spec, &inspector.session.settings.cluster_name);
        if let Ok(Some(group)) = find_group(&account, &binding.spec).await {
            let fill_in = |binding: &mut TargetGroupBinding| binding.spec.target_type = Some(group.spec.target_type);
            binding::edit_binding(cluster, &binding.meta.namespace, &binding.meta.name, fill_in);
        }
    }
}

fn add_previews(report: &mut PlanReport, previews: BindingPreviews) {
    for preview in previews.bindings.into_values() {
        let diagnostics =
            preview.diagnostics.into_iter().filter(|diagnostic| binding::adds_to_a_plan(diagnostic, &preview.binding));
        report.diagnostics.extend(diagnostics.chain(preview.missing_target_group));
        report.unread.extend(preview.failed_reads.iter().map(|failure| Finding::from(failure).without_command()));
    }
    let mut lines = Vec::new();
    for (arn, NetChange { added, removed }) in &previews.targets {
        let resource = format!("target group {}", arn.split('/').nth(1).unwrap_or(arn));
        lines.extend(line(Operation::RegisterTargets, &resource, "register", added));
        lines.extend(line(Operation::DeregisterTargets, &resource, "deregister", removed));
    }
    for (id, NetChange { added, removed }) in &previews.rules {
        let resource = format!("security group {id}");
        lines.extend(line(Operation::AuthorizeSecurityGroupIngress, &resource, "admit", added));
        lines.extend(line(Operation::RevokeSecurityGroupIngress, &resource, "stop admitting", removed));
    }
    report.add("Targets".into(), lines, Vec::new());
}

fn line(operation: Operation, resource: &str, verb: &str, items: &BTreeSet<impl Display>) -> Option<Line> {
    (!items.is_empty()).then(|| Line::modify(operation, resource.into(), format!("{verb} {}", some_of(items))))
}
