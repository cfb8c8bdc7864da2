//! The executor that makes the calls which a run asks for, and keeps what they teach.

use std::time::{Instant, SystemTime};

use futures::future::BoxFuture;
use lbc_aws::{Aws, InboundRule, Lane};
use lbc_core::model::StackId;
use lbc_core::plan::{
    AttributeHolder, Detail, Failure, Memory, Observed, Outcome, Read, Reply, Staleness, Step, Write,
};

use super::memory_store::StoredMemory;
use super::names::NameReservation;
use super::run::{Executor, RunRequest, drive};
use super::{Deployer, StackCache, bindings, reads};
use crate::runtime::{Objects, Shutdown};

const MANAGED_GROUP_DESCRIPTION: &str = "[k8s] Managed SecurityGroup for LoadBalancer";

/// The executor's ties to the rest of the controller.
#[derive(Clone, Copy)]
pub struct ExecutorHooks<'a> {
    pub aws: &'a Aws,
    pub vpc_id: &'a str,
    pub objects: &'a Objects,
    pub shutdown: &'a Shutdown,
    /// Told the ARN of each new target group, before its binding exists.
    pub target_group_created: &'a (dyn Fn(&str) + Sync),
}

/// Makes one run, whose reads go in `lane`, and stores the stack's memory.
pub async fn execute(
    deployer: &Deployer,
    hooks: ExecutorHooks<'_>,
    request: RunRequest<'_>,
    cache: &mut StackCache,
    lane: Lane,
) -> Outcome {
    let id = &request.stack.id;
    let has_members = !request.stack.members.is_empty();
    let mut executor = LiveExecutor {
        id,
        deployer,
        hooks,
        reader: hooks.aws.lane(lane),
        stored: &mut cache.stored,
        can_store: true,
        has_written: false,
    };
    let outcome = drive(request, &mut cache.state, &deployer.plan_settings, &mut executor).await;
    cache.reads.record_run(&outcome, executor.has_written, Instant::now());
    if outcome.staleness == Staleness::Ownership {
        deployer.index.doubt_owners();
    }
    if outcome.done.iter().any(|step| step.write.is_for_aws()) {
        cache.state.memory.changed = Some(SystemTime::now());
    }
    // Only the memory tells which certificates on a borrowed load balancer are the stack's.
    let has_work_left = id.is_borrowed() && (outcome.incomplete || has_members);
    if cache.state.observed.is_empty() && !cache.may_lack_something() && !has_work_left {
        cache.state.memory = Memory::default();
    }
    deployer.memory_store.store(id, &cache.state.memory, &mut cache.stored).await;
    outcome
}

struct LiveExecutor<'a> {
    id: &'a StackId,
    deployer: &'a Deployer,
    hooks: ExecutorHooks<'a>,
    reader: Aws,
    stored: &'a mut StoredMemory,
    /// After one failure, the memory is not stored again until the run is over.
    can_store: bool,
    has_written: bool,
}

impl Executor for LiveExecutor<'_> {
    fn now(&self) -> SystemTime {
        SystemTime::now()
    }

    fn is_interrupted(&self) -> bool {
        self.hooks.shutdown.is_requested()
    }

    fn read<'a>(&'a self, read: &'a Read, _: &'a Observed) -> BoxFuture<'a, Result<Detail, Failure>> {
        Box::pin(async move { Ok(reads::read(&self.reader, read).await?) })
    }

    fn write<'a>(&'a mut self, step: &'a Step, memory: &'a Memory) -> BoxFuture<'a, Result<Reply, Failure>> {
        Box::pin(async move {
            if self.can_store {
                self.can_store = self.deployer.memory_store.store_ahead(self.id, memory, self.stored).await;
            }
            self.has_written = true;
            let reply = self.call(&step.write).await;
            if let Err(failure) = &reply {
                tracing::debug!(stack = %self.id, subject = step.subject, error = failure.message, "a write failed");
            } else {
                tracing::info!(stack = %self.id, change = ?step.change, resource = step.subject, cause = step.cause, "applied");
            }
            reply
        })
    }
}

impl LiveExecutor<'_> {
    async fn call(&self, write: &Write) -> Result<Reply, Failure> {
        let ExecutorHooks { aws, vpc_id: vpc, objects, .. } = self.hooks;
        let created = |id: String| Ok(Reply::Created(id));
        match write {
            Write::CreateSecurityGroup { name, shared: true, tags } => {
                return created(self.deployer.shared_security_group.create(name, tags).await?);
            }
            Write::CreateSecurityGroup { name, tags, .. } => {
                return created(aws.create_security_group(vpc, name, MANAGED_GROUP_DESCRIPTION, tags).await?.id);
            }
            Write::CreateTargetGroup { spec, named_by_user, tags } => {
                let _claim = if *named_by_user { Some(self.claim_name(&spec.name, write).await?) } else { None };
                let arn = aws.create_target_group(spec, vpc, tags).await?.arn;
                (self.hooks.target_group_created)(&arn);
                return created(arn);
            }
            Write::CreateBalancer { spec, security_groups, tags } => {
                let _claim = self.claim_name(&spec.name, write).await?;
                let balancer = aws.create_load_balancer(spec, security_groups, tags).await?;
                self.deployer.index.note_creation(&balancer.arn, self.id);
                return Ok(Reply::Balancer(Box::new(balancer)));
            }
            Write::CreateListener { balancer, spec, tags } => {
                return created(aws.create_listener(balancer, spec, tags).await?.arn);
            }
            Write::CreateRule { listener, priority, spec, tags } => {
                return created(aws.create_rule(listener, *priority, spec, tags).await?.arn);
            }
            Write::Protect { arn, name } => return created(aws.create_protection(arn, name).await?.id),
            Write::Authorize { security_group, permissions } => {
                let rules =
                    permissions.iter().map(|one| InboundRule { permission: one.clone(), description: String::new() });
                aws.authorize(security_group, &rules.collect::<Vec<_>>()).await?;
            }
            Write::Revoke { security_group, permissions } => aws.revoke(security_group, permissions).await?,
            Write::DeleteSecurityGroup { id } => aws.delete_security_group(id).await?,
            Write::Tag { id, tags } if id.starts_with("sg-") => aws.add_ec2_tags(id, tags).await?,
            Write::Tag { id, tags } => aws.add_tags(id, tags).await?,
            Write::Untag { id, keys } if id.starts_with("sg-") => aws.remove_ec2_tags(id, keys).await?,
            Write::Untag { id, keys } => aws.remove_tags(id, keys).await?,
            Write::SetAttributes { of, arn, attributes } => match of {
                AttributeHolder::Balancer => aws.set_load_balancer_attributes(arn, attributes).await?,
                AttributeHolder::Listener => aws.set_listener_attributes(arn, attributes).await?,
                AttributeHolder::TargetGroup => aws.set_target_group_attributes(arn, attributes).await?,
            },
            Write::SetHealthCheck { arn, check } => {
                aws.modify_health_check(arn, check).await?;
            }
            Write::Register { target_group, target } => {
                aws.register_targets(target_group, std::slice::from_ref(target)).await?
            }
            Write::Deregister { target_group, target } => {
                aws.deregister_targets(target_group, std::slice::from_ref(target)).await?
            }
            Write::DeleteTargetGroup { arn } => aws.delete_target_group(arn).await?,
            Write::SetSubnets { arn, spec } => aws.set_subnets(arn, spec).await?,
            Write::SetAddressType { arn, address_type } => aws.set_ip_address_type(arn, *address_type).await?,
            Write::SetSecurityGroups { arn, groups, private_link_rules } => {
                aws.set_security_groups(arn, groups, *private_link_rules).await?;
            }
            Write::SetIpamPool { arn, pool } => aws.set_ipam_pool(arn, pool.as_deref()).await?,
            Write::SetWebAcl { arn, acl } => aws.set_web_acl(arn, acl.as_deref()).await?,
            Write::SetClassicWebAcl { arn, acl } => aws.set_classic_web_acl(arn, acl.as_deref()).await?,
            Write::Unprotect { protection_id, .. } => aws.delete_protection(protection_id).await?,
            Write::Reserve { arn, units } => aws.reserve_capacity(arn, *units).await?,
            Write::DeleteBalancer { arn } => aws.delete_load_balancer(arn).await?,
            Write::ModifyListener { arn, spec } => {
                aws.modify_listener(arn, spec).await?;
            }
            Write::AddCertificate { listener, certificate } => {
                aws.add_listener_certificate(listener, certificate).await?
            }
            Write::RemoveCertificate { listener, certificate } => {
                aws.remove_listener_certificate(listener, certificate).await?
            }
            Write::DeleteListener { arn } => aws.delete_listener(arn).await?,
            Write::ModifyRule { arn, spec, reset_transforms } => {
                aws.modify_rule(arn, spec, *reset_transforms).await?;
            }
            Write::SetPriorities { priorities } => aws.set_rule_priorities(priorities).await?,
            Write::DeleteRule { arn } => aws.delete_rule(arn).await?,
            Write::CreateBinding(binding) => bindings::create(objects, binding).await?,
            Write::UpdateBinding(binding) => bindings::update(objects, binding).await?,
            Write::DeleteBinding { namespace, name, keep_targets } => {
                bindings::delete(objects, namespace, name, *keep_targets).await?;
            }
        }
        Ok(Reply::Done)
    }

    async fn claim_name(&self, name: &str, write: &Write) -> Result<NameReservation<'_>, Failure> {
        let names = &self.deployer.names;
        let reservation = names.reserve(name)?;
        if let Some(arn) = names.holder(write).await? {
            names.check_owner(self.id, &arn).await?;
            // It is ours after all, which the index has missed. Creating it again returns it.
            self.deployer.index.doubt_owners();
        }
        Ok(reservation)
    }
}
