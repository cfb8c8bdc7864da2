//! The objects that the controller serves, and the AWS resources that no object accounts for.

use std::collections::BTreeSet;
use std::time::Duration;

use futures::StreamExt;
use jiff::{SignedDuration, Timestamp};
use lbc_core::annotations::own;
use lbc_core::binding::{self, Binding, some_of};
use lbc_core::cluster::{Cluster, Meta, Object};
use lbc_core::diagnostic::{Code, Kind, ObjectRef};
use lbc_core::model::StackId;
use lbc_core::{accelerator, frontend};

use super::or_good;
use crate::cli::inspect::{AccountSnapshot, Finding, Inspector, kubectl, unread_stacks, unreadable_objects};
use crate::cli::terminal::{self, ProgressLine};
use crate::reconcile::PREVIEWS_AT_ONCE;
use crate::reconcile::stack::StackPreview;

/// AWS itself takes minutes to release what a deleted load balancer used.
const STUCK_AFTER: SignedDuration = SignedDuration::from_mins(10);

pub struct ExaminedStacks {
    pub previews: Vec<StackPreview>,
    unreadable: Vec<Finding>,
}

impl ExaminedStacks {
    pub async fn read(inspector: &Inspector<'_>, progress: &ProgressLine) -> Self {
        let ids = frontend::stacks(inspector.cluster, &inspector.session.settings);
        let previews = inspector.preview_stacks(&ids, progress).await;
        Self { unreadable: unread_stacks(&previews).collect(), previews: previews.stacks }
    }

    pub fn findings(&self, inspector: &Inspector<'_>, namespace: Option<&str>) -> Vec<Finding> {
        let wanted = |object: &ObjectRef| namespace.is_none_or(|namespace| namespace == object.namespace);
        let unclaimed = frontend::unclaimed(None, inspector.cluster, &inspector.session.settings);
        let mut findings = self.unreadable.clone();
        findings.extend(unreadable_objects(inspector.cluster));
        findings.extend(unclaimed.iter().filter(|one| wanted(&one.object)).map(Finding::from));
        findings.extend(self.previews.iter().flat_map(|preview| inspector.findings(preview, wanted)));
        let mut count =
            self.previews.iter().flat_map(|preview| &preview.stack.members).filter(|member| wanted(member)).count();
        for one in inspector.cluster.accelerators.iter().filter(|one| wanted(&one.object_ref())) {
            count += 1;
            let faults = accelerator::check::all(one, &inspector.session.settings);
            findings.extend(faults.iter().map(Finding::from));
            let is_explained = faults.iter().any(|fault| fault.is_error());
            findings.extend(inspector.reported_failures.about(&one.object_ref()).filter(|_| !is_explained));
        }
        or_good(findings, format!("nothing is wrong with {}", terminal::count(count, "object")))
    }

    /// The states that this controller holds and upstream would act on.
    pub fn rollback(&self, inspector: &Inspector<'_>) -> Vec<Finding> {
        let mut hazards = BTreeSet::new();
        for StackPreview { stack, diagnostics, observed, .. } in &self.previews {
            if observed.balancers.is_empty() && diagnostics.iter().all(|one| one.code != Code::GivenAway) {
                continue;
            }
            hazards.extend(
                stack
                    .held
                    .iter()
                    .map(|member| (member, "is held; upstream would apply it as it is, or stop its whole group")),
            );
            for diagnostic in diagnostics.iter().chain(&stack.diagnostics) {
                let hazard = match diagnostic.code {
                    Code::SchemeKept => {
                        "keeps a scheme that no member states; upstream would replace the load balancer"
                    }
                    Code::DeletionProtected => "is held back by deletion protection, which upstream would lift",
                    Code::AdoptionKept => "keeps what its adopted load balancer came with; upstream would remove that",
                    Code::GivenAway => "has given its load balancer away; upstream would build another",
                    Code::HandingOver => "is handing its traffic over; upstream would not wait for that",
                    _ => continue,
                };
                hazards.insert((&diagnostic.object, hazard));
            }
            let lends = observed.balancers.iter().any(|live| !live.is_borrowed && observed.is_shared(live));
            for member in &stack.members {
                if lends && !member.kind.is_route() {
                    hazards.insert((member, "lends its load balancer; upstream would delete the borrowers' routes"));
                }
                let meta = inspector.cluster.meta(member.kind, &member.namespace, &member.name);
                if meta.is_some_and(|meta| own::RETAIN.peek(&meta.annotations).or(false)) {
                    hazards.insert((member, "is to be retained; upstream would delete its load balancer with it"));
                }
                if stack.id.is_borrowed() && !member.kind.is_route() {
                    hazards
                        .insert((member, "borrows its load balancer; upstream would make it one with another address"));
                }
                if stack.id.is_service_group() {
                    hazards.insert((member, "shares its NLB; upstream would make it one with another address"));
                }
                if matches!(stack.id.shard(), Some((_, 2..))) {
                    hazards.insert((member, "is on a further load balancer of its group, which upstream would delete"));
                }
                if is_of_auto_mode(inspector.cluster, member) {
                    hazards.insert((member, "has an Auto Mode class; upstream would delete its load balancer"));
                }
            }
        }
        let finding = |(object, hazard): (&ObjectRef, &str)| {
            let fix = "settle this before a rollback, as docs/migration.md describes";
            Finding::doubtful(format!("{object} {hazard}")).fix(fix).run(kubectl("describe", object))
        };
        or_good(hazards.into_iter().map(finding).collect(), "no object is in a state that upstream would act on")
    }
}

fn is_of_auto_mode(cluster: &Cluster, object: &ObjectRef) -> bool {
    let namespace = &object.namespace;
    let name = &object.name;
    match object.kind {
        Kind::Service => cluster.services.get(namespace, name).is_some_and(|service| {
            service.spec.load_balancer_class.as_deref() == Some(lbc_core::frontend::service::AUTO_MODE_CLASS)
        }),
        Kind::Ingress => cluster.ingresses.get(namespace, name).is_some_and(|ingress| {
            let mut classes = cluster.ingress_classes.iter();
            let named = ingress.spec.ingress_class_name.as_ref();
            let class = classes.find(|class| named.map_or(class.is_default(), |name| *name == class.meta.name));
            class.is_some_and(|class| class.spec.controller == lbc_core::frontend::ingress::AUTO_MODE_CONTROLLER)
        }),
        _ => false,
    }
}

pub async fn targets(
    inspector: &Inspector<'_>,
    bindings: &[Binding],
    account: &AccountSnapshot,
    namespace: Option<&str>,
) -> Vec<Finding> {
    let wanted =
        |binding: &&Binding| !binding.meta.is_deleting() && namespace.is_none_or(|name| binding.meta.namespace == name);
    let bindings: Vec<Binding> = bindings.iter().filter(wanted).cloned().collect();
    let previews = match inspector.preview_present_bindings(&bindings, account).await {
        Ok(previews) => previews,
        Err(finding) => return vec![finding],
    };
    let reports =
        futures::stream::iter(&bindings).map(|binding| inspector.target_group_report(binding, &previews, account));
    let reports: Vec<_> = reports.buffered(PREVIEWS_AT_ONCE).collect().await;
    let verdict = format!(
        "targets are registered, and security groups admit the load balancers, in {}",
        terminal::count(reports.len(), "target group")
    );
    or_good(reports.into_iter().flat_map(|report| report.findings).collect(), verdict)
}

pub fn stuck(inspector: &Inspector<'_>) -> Vec<Finding> {
    let cluster = inspector.cluster;
    let settings = &inspector.session.settings;
    let mut findings = Vec::new();
    for &kind in Cluster::KINDS {
        for meta in cluster.metas(kind).filter(|meta| meta.is_deleting()) {
            let object = meta.object_ref(kind);
            let stacks = frontend::stacks_of(&object, cluster, settings);
            let ours = |finalizer: &str| {
                [binding::FINALIZER, accelerator::FINALIZER].contains(&finalizer)
                    || finalizer.starts_with("gateway.k8s.aws/")
                    || stacks.iter().any(|id| id.finalizer() == finalizer)
            };
            if meta.finalizers.iter().any(|finalizer| ours(finalizer)) {
                findings.extend(inspector.reported_failures.about(&object).or_else(|| overdue(&object, meta)));
            }
        }
    }
    or_good(findings, "nothing is stuck deleting")
}

fn overdue(object: &ObjectRef, meta: &Meta) -> Option<Finding> {
    let since = meta.deleted.filter(|since| Timestamp::now().duration_since(*since) > STUCK_AFTER)?;
    let fix = "a controller must be running to release it; removing the finalizer would leave its AWS resources behind";
    Some(Finding::broken(format!("{object} has been deleting since {since}")).fix(fix).run(kubectl("describe", object)))
}

pub async fn orphans(inspector: &Inspector<'_>, progress: &ProgressLine) -> Vec<Finding> {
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
        settings.watch_namespace.as_deref().is_none_or(|seen| id.owner().is_some_and(|(ns, _)| ns == seen))
    };
    let orphaned = in_aws.into_keys().filter(|id| !claimed.contains(id) && in_view(id)).collect();
    let previews = inspector.preview_stacks(&orphaned, progress).await;
    let findings = unread_stacks(&previews).chain(previews.stacks.iter().map(orphan)).collect();
    or_good(findings, "every AWS resource with this cluster's tag has an object")
}

fn orphan(StackPreview { stack, observed, .. }: &StackPreview) -> Finding {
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
    Finding::doubtful(format!("{} is gone or no longer served, and left {}", stack.id, some_of(names)))
        .fix("recreate the object to take them up again; or, if they were not retained on purpose, delete them")
        .run(commands.join(" && "))
}
