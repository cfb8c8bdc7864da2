//! One comparison of the cluster with AWS: the previews of all stacks, bindings and accelerators.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::sync::Arc;

use lbc_aws::Operation;
use lbc_core::accelerator::{EndpointResolver, FINALIZER, is_served};
use lbc_core::binding::BindingKey;
use lbc_core::cache_gap::CacheGap;
use lbc_core::cluster::{Cluster, GlobalAccelerator, Object};
use lbc_core::diagnostic::Kind;
use lbc_core::frontend;
use lbc_core::plan::Failure;

use super::findings::{Finding, Findings};
use crate::deploy::acm::Certificates;
use crate::deploy::{Deployer, account_quotas};
use crate::reconcile::accelerator::survey;
use crate::reconcile::binding::{self, BindingPreviews, NetChange};
use crate::reconcile::stack::{GivenSecrets, StackPreview, StackPreviewer, StackPreviews};
use crate::reconcile::{ClusterSnapshot, ClusterView, Inputs};
use crate::runtime::Context;

pub struct Comparer<'a> {
    context: &'a Context,
    /// A preview leaves its made-up resources in its deployer, so only what that knows of others' resources is reused.
    last: Option<Arc<Deployer>>,
}

impl<'a> Comparer<'a> {
    pub fn new(context: &'a Context) -> Self {
        Self { context, last: None }
    }

    pub async fn compare(&mut self) -> Findings {
        let Context { aws, vpc_id, settings, kube, namespace, caches, .. } = self.context;
        let mut findings = Findings::default();
        let cluster = caches.read().clone();
        let certificates = Certificates::new(aws, settings).for_dry_run();
        let deployer = Arc::new(Deployer::new(aws, vpc_id, settings, kube, namespace, certificates));
        if let Err(error) = deployer.index.read_after(self.last.as_ref().map(|last| &*last.index)).await {
            findings.extend([failed_read("the account", error.into())]);
            return findings;
        }
        self.last = Some(deployer.clone());

        findings.extend(gaps_of(&cluster));
        findings.extend(frontend::unclaimed(None, &cluster, settings).into_iter().filter_map(Finding::of));
        let previews = self.preview_stacks(&cluster, deployer).await;
        self.add_bindings(&mut findings, &cluster, &previews.stacks).await;
        add_stacks(&mut findings, previews);
        self.add_accelerators(&mut findings, &cluster).await;
        findings
    }

    fn snapshot(&self, cluster: Cluster) -> (Inputs, Arc<ClusterSnapshot>) {
        let kinds = Cluster::KINDS.iter().copied();
        let listed: Vec<Kind> = kinds.filter(|kind| self.context.caches.is_listed(*kind)).collect();
        let snapshot = ClusterSnapshot::new(cluster, &listed);
        (Inputs { cluster: ClusterView::Snapshot(snapshot.clone()), ..Inputs::of_controller(self.context) }, snapshot)
    }

    async fn preview_stacks(&self, cluster: &Cluster, deployer: Arc<Deployer>) -> StackPreviews {
        let (inputs, snapshot) = self.snapshot(cluster.clone());
        let limits = self.context.aws.account_limits().await.unwrap_or_default();
        let (secrets, quotas) = (GivenSecrets::new(), account_quotas(&limits));
        let ids = frontend::stacks(cluster, &self.context.settings);
        StackPreviewer::new(inputs, snapshot, deployer, &secrets, &quotas).run(&ids, |_| {}).await
    }

    async fn add_bindings(&self, findings: &mut Findings, before: &Cluster, stacks: &[StackPreview]) {
        let mut cluster = before.clone();
        for step in stacks.iter().flat_map(|stack| &stack.steps) {
            if let Err(cause) = binding::assume_written(&mut cluster, &step.write) {
                findings.extend([Finding::FailedRead {
                    subject: step.subject.clone(),
                    cause,
                    fix: "report it".into(),
                }]);
            }
        }
        let keys = BindingKey::all(&cluster).collect();
        // The zones only lead to warnings.
        match binding::preview(self.snapshot(cluster).0, before, keys, std::iter::empty()).await {
            Ok(previews) => add_targets(findings, previews, before),
            Err(error) => {
                let subject = "the targets' security groups".into();
                findings.extend([Finding::FailedRead { subject, cause: error.to_string(), fix: error.fix() }]);
            }
        }
    }

    async fn add_accelerators(&self, findings: &mut Findings, cluster: &Cluster) {
        let Context { aws, settings, .. } = self.context;
        let is_ours = |object: &GlobalAccelerator| !object.meta.is_deleting() || object.meta.has_finalizer(FINALIZER);
        for object in cluster.accelerators.iter().filter(|one| is_served(settings, aws.region()) && is_ours(one)) {
            let owner = object.object_ref();
            let mut endpoints = EndpointResolver::locate(object, cluster);
            endpoints.distrust(|kind, namespace| cluster.may_hide(kind, namespace));
            match survey(object, endpoints, settings, aws).await {
                Ok(survey) => {
                    let steps = survey.steps.iter();
                    findings.extend(steps.map(|step| change(&owner, step.operation(), &step.subject, &step.cause)));
                    findings.extend(survey.diagnostics.into_iter().filter_map(Finding::of));
                }
                Err(error) => findings.extend([failed_read(owner, error.into())]),
            }
        }
    }
}

/// What the caches lack may be objects of which no pass hears.
fn gaps_of(cluster: &Cluster) -> impl Iterator<Item = Finding> {
    let stale = cluster.stale.iter().map(|(kind, failure)| Finding::FailedRead {
        subject: format!("the kind {kind}"),
        cause: failure.clone(),
        fix: format!("let the observer list and watch {}", kind.resource()),
    });
    let unreadable = cluster.unreadable.iter().map(|(object, why)| CacheGap::Unreadable(object, why).on(object));
    stale.chain(unreadable.map(Finding::Held))
}

fn add_stacks(findings: &mut Findings, previews: StackPreviews) {
    for StackPreview { stack, steps, certificates, diagnostics, .. } in previews.stacks {
        let owner = &stack.id;
        findings.extend(steps.iter().map(|step| change(owner, step.write.operation(), &step.subject, &step.cause)));
        findings.extend(certificates.iter().map(|one| change(owner, one.operation, &one.subject, &one.cause)));
        findings.extend(diagnostics.into_iter().filter_map(Finding::of));
    }
    findings.extend(previews.unread.into_iter().map(|(id, failure)| failed_read(id, failure)));
    findings.extend(previews.retired_security_group.map(|group| {
        let resource = format!("security group {}", group.name);
        change("all load balancers", Operation::DeleteSecurityGroup, &resource, "no load balancer uses it")
    }));
}

/// Each target and rule is a change of its own, so that one which lasts shows among those that come and go.
fn add_targets(findings: &mut Findings, previews: BindingPreviews, cluster: &Cluster) {
    let mut owners = BTreeMap::new();
    for preview in previews.bindings.into_values() {
        let binding = &preview.binding;
        let owner = binding.owners(cluster).first().unwrap_or(&binding.object).to_string();
        owners.insert(binding.spec.group_name().to_owned(), owner);
        let diagnostics = preview.diagnostics.into_iter().filter(|one| binding::adds_to_a_plan(one, binding));
        findings.extend(diagnostics.chain(preview.missing_target_group).filter_map(Finding::of));
        findings.extend(preview.failed_reads.into_iter().map(Finding::failed_read));
    }
    for (arn, NetChange { added, removed }) in &previews.targets {
        let name = arn.split('/').nth(1).unwrap_or(arn);
        let resource = format!("target group {name}");
        let owner = owners.get(name).unwrap_or(&resource);
        for (targets, operation, verb) in
            [(added, Operation::RegisterTargets, "register"), (removed, Operation::DeregisterTargets, "deregister")]
        {
            findings.extend(targets.iter().map(|one| change(owner, operation, &resource, &format!("{verb} {one}"))));
        }
    }
    for (id, NetChange { added, removed }) in &previews.rules {
        let resource = format!("security group {id}");
        for (rules, operation, verb) in [
            (added, Operation::AuthorizeSecurityGroupIngress, "admit"),
            (removed, Operation::RevokeSecurityGroupIngress, "stop admitting"),
        ] {
            findings.extend(rules.iter().map(|one| change(&resource, operation, &resource, &format!("{verb} {one}"))));
        }
    }
}

fn change(owner: impl Display, operation: impl Into<Option<Operation>>, resource: &str, cause: &str) -> Finding {
    Finding::Change {
        owner: owner.to_string(),
        operation: operation.into(),
        resource: resource.into(),
        cause: cause.into(),
    }
}

fn failed_read(subject: impl Display, Failure { message, fix, .. }: Failure) -> Finding {
    Finding::FailedRead { subject: subject.to_string(), cause: message, fix }
}
