//! Makes the calls that a [`Run`] asks for. It decides nothing.

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Instant, SystemTime};

use futures::future::{BoxFuture, join_all};
use lbc_aws::{Aws, ErrorKind, InboundRule, Lane, Reason, Tags};
use lbc_core::annotations::own;
use lbc_core::binding::{FINALIZER, checkpoint};
use lbc_core::diagnostic::{Code, Kind, ObjectRef};
use lbc_core::model::{CLUSTER_TAG, Stack, StackId};
use lbc_core::plan::{
    AttributeHolder, Detail, Failure, ObservedBinding, Outcome, Read, Reply, Run, StackContext, StackState, Staleness,
    Task, Write,
};
use serde_json::{Value, json};

use super::{Deployer, StackCache};
use crate::runtime::{ApiError, Objects, Shutdown, lock};

const MANAGED_GROUP_DESCRIPTION: &str = "[k8s] Managed SecurityGroup for LoadBalancer";

/// The executor's ties to the rest of the controller.
pub struct Hooks<'a> {
    pub objects: &'a Objects,
    pub shutdown: &'a Shutdown,
    /// Told the ARN of each new target group, before its binding exists.
    pub group_created: &'a (dyn Fn(&str) + Sync),
    /// Builds the stack again, against this state and with these members held.
    pub rebuild: &'a (dyn Fn(&StackState, BTreeSet<ObjectRef>) -> BoxFuture<'a, Stack> + Sync),
}

impl Deployer {
    /// Also returns whether the stack has just let go of the shared security group.
    pub async fn deploy(
        &self,
        stack: &Stack,
        cache: &mut StackCache,
        stack_context: &StackContext,
        lane: Lane,
        hooks: Hooks<'_>,
    ) -> (Outcome, bool) {
        let id = &stack.id;
        let reader = self.aws.lane(lane);
        if stack.uses_shared_security_group() {
            let mut shared = self.shared_security_group.lock().await;
            shared.users.insert(id.clone());
            cache.state.observed.shared_security_group = shared.group.clone();
        }
        let mut run = Run::new(stack.clone(), &mut cache.state, &self.plan_settings, stack_context, SystemTime::now());
        let mut wrote = false;
        let mut can_store = true;
        while let Some(task) = run.next_task(SystemTime::now()) {
            match task {
                _ if hooks.shutdown.is_requested() => run.interrupt(),
                Task::Read(reads) => {
                    let details = join_all(reads.iter().map(|one| read(&reader, one))).await;
                    reads
                        .into_iter()
                        .zip(details)
                        .for_each(|(one, detail)| run.read(one, detail.map_err(Failure::from)));
                }
                Task::Rebuild(refused) => {
                    let stack = (hooks.rebuild)(run.state(), refused).await;
                    run.rebuilt(stack);
                }
                Task::Write(step) => {
                    can_store = can_store && self.store_ahead(id, &run.state().memory, &mut cache.stored).await;
                    let reply = Box::pin(self.write(id, &step.write, &hooks)).await;
                    if let Err(failure) = &reply {
                        tracing::debug!(stack = %id, subject = step.subject, error = failure.message, "a write failed");
                    } else {
                        tracing::info!(stack = %id, change = ?step.change, resource = step.subject, cause = step.cause, "applied");
                    }
                    wrote = true;
                    run.wrote(*step, reply);
                }
            }
        }
        let outcome = run.finish();
        cache.reads.record_run(&outcome, wrote, Instant::now());
        if outcome.staleness == Staleness::Ownership {
            self.doubt_owners();
        }
        if outcome.done.iter().any(|step| step.write.is_for_aws()) {
            cache.state.memory.changed = Some(SystemTime::now());
        }
        self.store(id, cache).await;
        let released = self.settle_shared_group(stack, cache, &outcome).await;
        (outcome, released)
    }

    async fn settle_shared_group(&self, stack: &Stack, cache: &StackCache, outcome: &Outcome) -> bool {
        let mut shared = self.shared_security_group.lock().await;
        let observed = &cache.state.observed;
        let Some(group) = &observed.shared_security_group else {
            if !stack.uses_shared_security_group() {
                shared.users.remove(&stack.id);
            }
            return false;
        };
        let retagged = outcome
            .done
            .iter()
            .any(|step| matches!(&step.write, Write::Tag { id, .. } | Write::Untag { id, .. } if *id == group.id));
        if retagged {
            shared.set(Some(group.clone()));
        }
        let attached = observed.balancers.iter().any(|live| live.balancer.security_groups.contains(&group.id));
        let undecided = outcome.incomplete || (stack.balancers.is_empty() && !stack.members.is_empty());
        let torn_down = stack.members.is_empty() && observed.is_empty();
        let done_with_it =
            !(attached || undecided || stack.uses_shared_security_group()) && (torn_down || !stack.members.is_empty());
        done_with_it && (shared.users.remove(&stack.id) || torn_down)
    }

    async fn write(&self, id: &StackId, write: &Write, hooks: &Hooks<'_>) -> Result<Reply, Failure> {
        let aws = &self.aws;
        let vpc = &self.vpc_id;
        let created = |id: String| Ok(Reply::Created(id));
        match write {
            Write::CreateSecurityGroup { name, shared: true, tags } => {
                return created(self.create_shared_group(name, tags).await?);
            }
            Write::CreateSecurityGroup { name, tags, .. } => {
                return created(aws.create_security_group(vpc, name, MANAGED_GROUP_DESCRIPTION, tags).await?.id);
            }
            Write::CreateTargetGroup { spec, named_by_user, tags } => {
                let _claim = if *named_by_user { Some(self.claim_name(id, write).await?) } else { None };
                let arn = aws.create_target_group(spec, vpc, tags).await?.arn;
                (hooks.group_created)(&arn);
                return created(arn);
            }
            Write::CreateBalancer { spec, security_groups, tags } => {
                let _claim = self.claim_name(id, write).await?;
                return Ok(Reply::Balancer(Box::new(aws.create_load_balancer(spec, security_groups, tags).await?)));
            }
            Write::CreateListener { balancer, spec, tags } => {
                return created(aws.create_listener(balancer, spec, tags).await?.arn);
            }
            Write::CreateRule { listener, priority, spec, tags } => {
                return created(aws.create_rule(listener, *priority, spec, tags).await?.arn);
            }
            Write::Protect { arn, name } => return created(aws.create_protection(arn, name).await?.id),
            Write::Authorize { group, permissions } => {
                let rules =
                    permissions.iter().map(|one| InboundRule { permission: one.clone(), description: String::new() });
                aws.authorize(group, &rules.collect::<Vec<_>>()).await?;
            }
            Write::Revoke { group, permissions } => aws.revoke(group, permissions).await?,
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
            Write::SetHealthCheck { arn, check } => drop(aws.modify_health_check(arn, check).await?),
            Write::Register { group, target } => aws.register_targets(group, std::slice::from_ref(target)).await?,
            Write::Deregister { group, target } => aws.deregister_targets(group, std::slice::from_ref(target)).await?,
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
            Write::ModifyListener { arn, spec } => drop(aws.modify_listener(arn, spec).await?),
            Write::AddCertificate { listener, certificate } => {
                aws.add_listener_certificate(listener, certificate).await?
            }
            Write::RemoveCertificate { listener, certificate } => {
                aws.remove_listener_certificate(listener, certificate).await?
            }
            Write::DeleteListener { arn } => aws.delete_listener(arn).await?,
            Write::ModifyRule { arn, spec, reset_transforms } => {
                drop(aws.modify_rule(arn, spec, *reset_transforms).await?)
            }
            Write::SetPriorities { priorities } => aws.set_rule_priorities(priorities).await?,
            Write::DeleteRule { arn } => aws.delete_rule(arn).await?,
            Write::CreateBinding(binding) => create_binding(hooks.objects, binding).await?,
            Write::UpdateBinding(binding) => update_binding(hooks.objects, binding).await?,
            Write::DeleteBinding { namespace, name, keep_targets } => {
                delete_binding(hooks.objects, &binding_ref(namespace, name), *keep_targets).await?;
            }
        }
        Ok(Reply::Done)
    }

    /// AWS answers a creation with the existing resource of that name, whoever owns it, so the name is checked first
    /// and kept from this process's other stacks meanwhile.
    async fn claim_name(&self, id: &StackId, write: &Write) -> Result<NameClaim<'_>, Failure> {
        let name = match write {
            Write::CreateBalancer { spec, .. } => spec.name.to_lowercase(),
            Write::CreateTargetGroup { spec, .. } => spec.name.to_lowercase(),
            _ => String::new(),
        };
        if !lock(&self.names_in_flight).insert(name.clone()) {
            return Err(name_failure(ErrorKind::Duplicate, "another object is taking that name just now".into()));
        }
        let claim = NameClaim { deployer: self, name };
        self.check_name(id, write).await.map(|()| claim)
    }

    pub(super) async fn check_name(&self, id: &StackId, write: &Write) -> Result<(), Failure> {
        let existing = match write {
            Write::CreateBalancer { spec, .. } => self.aws.load_balancer_named(&spec.name).await?.map(|one| one.arn),
            Write::CreateTargetGroup { spec, named_by_user: true, .. } => {
                self.aws.target_group_named(&spec.name).await?.map(|one| one.arn)
            }
            _ => None,
        };
        let Some(arn) = existing else { return Ok(()) };
        let tags: Tags = self.aws.describe_tags(std::slice::from_ref(&arn)).await?.remove(&arn).unwrap_or_default();
        let cluster = tags.get(CLUSTER_TAG).unwrap_or(&self.plan_settings.cluster);
        let owner = match StackId::from_tags(&tags, cluster) {
            Some(owner) if *cluster != self.plan_settings.cluster => format!("{owner} of cluster {cluster}"),
            // Ours after all: made by a call whose answer was lost, or given to us. Creating it again returns it.
            Some(owner) if owner == *id => {
                self.doubt_owners();
                return Ok(());
            }
            Some(owner) => owner.to_string(),
            None => format!("{arn}, which no controller manages"),
        };
        Err(name_failure(ErrorKind::Duplicate, format!("the name is taken by {owner}")))
    }
}

struct NameClaim<'a> {
    deployer: &'a Deployer,
    name: String,
}

impl Drop for NameClaim<'_> {
    fn drop(&mut self) {
        lock(&self.deployer.names_in_flight).remove(&self.name);
    }
}

fn name_failure(kind: ErrorKind, message: String) -> Failure {
    let fix = "choose another name; names are unique in an account and region".into();
    Failure { kind, reason: Reason::Other, code: Code::NameTaken, message, fix }
}

pub(super) async fn read(aws: &Aws, read: &Read) -> Result<Detail, lbc_aws::Error> {
    Ok(match read.clone() {
        Read::Tags(arns) => Detail::Tags(aws.describe_tags(&arns).await?),
        Read::Owners(ids) => {
            let (groups, arns): (Vec<String>, Vec<String>) = ids.into_iter().partition(|id| id.starts_with("sg-"));
            let mut tags: BTreeMap<String, Tags> = aws.describe_tags(&arns).await?;
            if !groups.is_empty() {
                tags.extend(aws.security_groups_by_id(&groups).await?.into_iter().map(|group| (group.id, group.tags)));
            }
            Detail::Owners(tags)
        }
        Read::Attributes(of, arn) => {
            let attributes = match of {
                AttributeHolder::Balancer => aws.load_balancer_attributes(&arn),
                AttributeHolder::Listener => aws.listener_attributes(&arn),
                AttributeHolder::TargetGroup => aws.target_group_attributes(&arn),
            };
            Detail::Attributes(arn, attributes.await?)
        }
        Read::Certificates(arn) => Detail::Certificates(arn.clone(), aws.listener_certificates(&arn).await?),
        Read::WebAcl(arn) => Detail::WebAcl(arn.clone(), aws.web_acl_of(&arn).await?),
        Read::ClassicWebAcl(arn) => Detail::ClassicWebAcl(arn.clone(), aws.classic_web_acl_of(&arn).await?),
        Read::Protection(arn) => Detail::Protection(arn.clone(), aws.protection_of(&arn).await?),
        Read::ShieldSubscription => Detail::ShieldSubscription(aws.shield_subscribed().await?),
        Read::Capacity(arn) => Detail::Capacity(arn.clone(), aws.reserved_capacity(&arn).await?),
        Read::Targets(arn) => {
            let registered = aws.target_health(&arn).await?.into_iter().filter(|one| !one.state.is_draining());
            Detail::Targets(arn, registered.map(|one| one.target).collect())
        }
        Read::Health(arn) => match aws.target_health(&arn).await {
            Err(error) if error.is(ErrorKind::NotFound) => Detail::Health(arn, Vec::new()),
            health => Detail::Health(arn, health?),
        },
        Read::Issued(arn) => {
            let state = aws.certificate(&arn).await?.map(|certificate| certificate.state);
            Detail::Issued(arn, matches!(state, Some(lbc_aws::CertificateState::Issued)))
        }
        Read::State(arn) => Detail::State(arn.clone(), aws.load_balancer(&arn).await?.map(|balancer| balancer.state)),
    })
}

fn binding_ref(namespace: &str, name: &str) -> ObjectRef {
    ObjectRef { kind: Kind::TargetGroupBinding, namespace: namespace.into(), name: name.into(), uid: String::new() }
}

async fn create_binding(objects: &Objects, binding: &ObservedBinding) -> Result<(), ApiError> {
    let ObservedBinding { namespace, name, labels, annotations, spec, .. } = binding;
    let (api_version, kind, _) = Kind::TargetGroupBinding.api();
    let metadata = json!({"name": name, "labels": labels, "annotations": annotations, "finalizers": [FINALIZER]});
    let manifest = json!({"apiVersion": api_version, "kind": kind, "metadata": metadata, "spec": spec});
    objects.create(Kind::TargetGroupBinding, namespace, &manifest).await.map(drop)
}

async fn delete_binding(objects: &Objects, binding: &ObjectRef, keep_targets: bool) -> Result<(), ApiError> {
    if keep_targets {
        objects.patch(binding, json!({"metadata": {"annotations": {own::RETAIN.name(): "true"}}})).await?;
    }
    objects.delete(binding).await
}

async fn update_binding(objects: &Objects, binding: &ObservedBinding) -> Result<(), ApiError> {
    let ObservedBinding { namespace, name, labels, annotations, spec, .. } = binding;
    let Some(Value::Object(mut manifest)) = objects.get(Kind::TargetGroupBinding, namespace, name).await? else {
        return create_binding(objects, binding).await;
    };
    if let Some(Value::Object(metadata)) = manifest.get_mut("metadata") {
        let mut annotations = annotations.clone();
        for key in [checkpoint::ANNOTATION, checkpoint::TIMESTAMP] {
            let value = metadata.get("annotations").and_then(|live| live.get(key)?.as_str());
            annotations.extend(value.map(|value| (key.to_owned(), value.to_owned())));
        }
        metadata.extend([("labels".to_owned(), json!(labels)), ("annotations".to_owned(), json!(annotations))]);
    }
    manifest.insert("spec".into(), json!(spec));
    objects.replace(&binding_ref(namespace, name), &manifest).await.map(drop)
}
