//! The AWS resources with the cluster's tag that no object accounts for.

use std::time::Duration;

use lbc_core::binding::some_of;
use lbc_core::diagnostic::{Code, Kind, ObjectRef};
use lbc_core::frontend;
use lbc_core::model::StackId;

use super::{Scope, or_good};
use crate::cli::inspect::{Finding, Inspector, unread_stacks};
use crate::cli::terminal::ProgressLine;
use crate::reconcile::stack::StackPreview;

pub async fn find(inspector: &Inspector<'_>, progress: &ProgressLine, scope: Scope<'_>) -> Vec<Finding> {
    let cluster = inspector.cluster;
    let settings = &inspector.session.settings;
    // Its load balancer would look as if it had no object.
    let may_own_resources = |object: &&ObjectRef| matches!(object.kind, Kind::Ingress | Kind::Service | Kind::Gateway);
    if let Some(object) = cluster.unreadable.keys().find(may_own_resources) {
        return vec![Finding::note(format!("not checked while {object} cannot be read"))];
    }
    let in_aws = match inspector.deployer.inventory.stacks(Duration::from_secs(600)).await {
        Ok(stacks) => stacks,
        Err(error) => return vec![Finding::unreadable("the account's load balancers", &error)],
    };
    let claimed = frontend::stacks(cluster, settings);
    let in_view = |id: &StackId| {
        let mut limits = settings.watch_namespace.as_deref().into_iter().chain(scope.0);
        limits.all(|limit| id.owner().is_some_and(|(namespace, _)| namespace == limit))
    };
    let orphaned = in_aws.into_keys().filter(|id| !claimed.contains(id) && in_view(id)).collect();
    let previews = inspector.preview_stacks(&orphaned, progress).await;
    let findings = unread_stacks(&previews).chain(previews.stacks.iter().map(orphan)).collect();
    or_good(findings, "every AWS resource with this cluster's tag has an object, or is retained")
}

fn orphan(StackPreview { stack, observed, is_retained, .. }: &StackPreview) -> Finding {
    let mut names = Vec::new();
    let mut commands = Vec::new();
    for live in observed.balancers.iter().filter(|live| live.is_borrowed) {
        for rule in live.listeners.iter().flat_map(|one| &one.rules).filter(|_| live.has_foreign_listeners()) {
            names.push(format!("rule {}", rule.priority));
            commands.push(format!("aws elbv2 delete-rule --rule-arn {}", rule.arn));
        }
        for listener in live.listeners.iter().filter(|_| !live.has_foreign_listeners()).map(|one| &one.listener) {
            names.push(format!("listener {}", listener.spec.port));
            commands.push(format!("aws elbv2 delete-listener --listener-arn {}", listener.arn));
        }
    }
    for live in observed.balancers.iter().filter(|live| !live.is_borrowed) {
        names.push(format!("load balancer {}", live.balancer.spec.name));
        commands.push(format!("aws elbv2 delete-load-balancer --load-balancer-arn {}", live.balancer.arn));
    }
    for group in &observed.target_groups {
        names.push(format!("target group {}", group.spec.name));
        commands.push(format!("aws elbv2 delete-target-group --target-group-arn {}", group.arn));
    }
    for group in &observed.security_groups {
        names.push(format!("security group {}", group.id));
        commands.push(format!("aws ec2 delete-security-group --group-id {}", group.id));
    }
    if *is_retained {
        let text =
            format!("{} is gone, and aws-lbc/retain keeps {} for an object of the same name", stack.id, some_of(names));
        return Finding::note(text).code(Code::Retained.name());
    }
    Finding::doubtful(format!("{} is gone or no longer served, and left {}", stack.id, some_of(names)))
        .code("orphan")
        .fix("recreate the object to take them up again; or, if they were not retained on purpose, delete them")
        .run(commands.join(" && "))
}
