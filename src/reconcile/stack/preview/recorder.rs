//! Effects that write nothing. What a later pass would read back goes into the snapshot of the cluster.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::SystemTime;

use futures::FutureExt;
use futures::future::{BoxFuture, ready};
use lbc_core::api::gateway_api::GatewayAddress;
use lbc_core::cluster::{AnyObject, Cluster, LoadBalancerAddress, Meta};
use lbc_core::diagnostic::{Kind, ObjectRef};
use lbc_core::facts::{Fact, Question};
use lbc_core::frontend;
use lbc_core::model::{Departure, Membership, Stack, StackId};
use lbc_core::plan::{AccountQuotas, DryRun, Failure, Observed, Outcome, StackContext};

use super::GivenSecrets;
use crate::deploy::{DryRunAccount, DryRunExecutor, RunRequest, StackCache, drive};
use crate::reconcile::ClusterSnapshot;
use crate::reconcile::stack::effects::StackEffects;
use crate::reconcile::stack::pass::StackReconciler;
use crate::reconcile::stack::status;
use crate::runtime::{self, ApiError, SecretContents, lock};

/// What the stacks of one preview see of each other.
pub struct CommonRecord<'a> {
    snapshot: Arc<ClusterSnapshot>,
    secrets: &'a GivenSecrets,
    pub quotas: &'a AccountQuotas,
    /// The ARNs of the load balancers and target groups that would be gone by now.
    deleted: Mutex<BTreeSet<String>>,
    woken: Mutex<BTreeSet<StackId>>,
    retires_shared_security_group: AtomicBool,
}

impl<'a> CommonRecord<'a> {
    pub fn new(snapshot: Arc<ClusterSnapshot>, secrets: &'a GivenSecrets, quotas: &'a AccountQuotas) -> Self {
        Self {
            snapshot,
            secrets,
            quotas,
            deleted: Mutex::default(),
            woken: Mutex::default(),
            retires_shared_security_group: AtomicBool::new(false),
        }
    }

    pub fn take_woken(&self) -> BTreeSet<StackId> {
        std::mem::take(&mut lock(&self.woken))
    }

    pub fn retires_shared_security_group(&self) -> bool {
        self.retires_shared_security_group.load(Ordering::Relaxed)
    }
}

pub struct StackRecorder<'a> {
    pub id: StackId,
    reconciler: &'a StackReconciler,
    common: &'a CommonRecord<'a>,
    /// With the stack's own clock. It is taken out for the length of a run.
    dry_run: Mutex<DryRun>,
    /// What AWS would answer after the writes so far.
    facts: Mutex<BTreeMap<Question, Fact>>,
}

impl<'a> StackRecorder<'a> {
    pub fn new(id: StackId, reconciler: &'a StackReconciler, common: &'a CommonRecord<'a>) -> Self {
        Self { id, reconciler, common, dry_run: Mutex::new(DryRun::new(SystemTime::now())), facts: Mutex::default() }
    }

    /// Lets happen what a pass waits for.
    pub fn let_time_pass(&self, outcome: &Outcome, observed: &mut Observed) {
        // The next pass takes its context from the snapshot.
        lock(&self.dry_run).pass_time(outcome, observed, &mut StackContext::default());
    }

    async fn run(&self, request: RunRequest<'_>, cache: &mut StackCache) -> Outcome {
        let StackReconciler { inputs, deployer, .. } = self.reconciler;
        let now = self.now();
        let mut dry_run = std::mem::replace(&mut *lock(&self.dry_run), DryRun::new(now));
        let account =
            DryRunAccount { aws: &inputs.aws, names: &deployer.names, stack: &self.id, deleted: &self.common.deleted };
        let mut executor = DryRunExecutor { dry_run: &mut dry_run, account: Some(account) };
        let outcome = drive(request, &mut cache.state, &deployer.plan_settings, &mut executor).await;
        *lock(&self.dry_run) = dry_run;
        self.learn_facts(&cache.state.observed);
        deployer.shared_security_group.assume_created(&cache.state.observed).await;
        outcome
    }

    fn learn_facts(&self, observed: &Observed) {
        let mut facts = lock(&self.facts);
        let details = &observed.details;
        for (arn, acl) in &details.web_acls {
            facts.insert(Question::AttachedWebAcl(arn.clone()), Fact::Ids(Vec::from_iter(acl.clone())));
        }
        for (arn, acl) in &details.classic_web_acls {
            facts.insert(Question::AttachedClassicWebAcl(arn.clone()), Fact::Ids(Vec::from_iter(acl.clone())));
        }
        for (arn, certificates) in &details.certificates {
            facts.insert(Question::AttachedCertificates(arn.clone()), Fact::Ids(certificates.clone()));
        }
    }
}

impl StackEffects for StackRecorder<'_> {
    fn now(&self) -> SystemTime {
        lock(&self.dry_run).now
    }

    fn known_quotas(&self) -> Option<&AccountQuotas> {
        Some(self.common.quotas)
    }

    /// The stack was read once, before its first pass. Like a sweep, a preview checks everything.
    fn load<'a>(&'a self, _: &'a mut StackCache) -> BoxFuture<'a, Result<bool, Failure>> {
        ready(Ok(true)).boxed()
    }

    /// The snapshot is no cache that could be behind.
    fn is_abandoned<'a>(&'a self, membership: &'a Membership) -> BoxFuture<'a, Result<bool, ApiError>> {
        ready(Ok(membership.members.is_empty())).boxed()
    }

    fn read_secret<'a>(
        &'a self,
        namespace: &'a str,
        name: &'a str,
    ) -> BoxFuture<'a, Result<Option<Arc<SecretContents>>, ApiError>> {
        Box::pin(async move {
            if let Some(given) = self.common.secrets.get(&(namespace.into(), name.into())) {
                return Ok(Some(given.clone()));
            }
            Ok(runtime::get(&self.reconciler.inputs.kube, Kind::Secret, namespace, name).await?.map(Arc::new))
        })
    }

    /// A command succeeds no leader.
    fn use_secrets<'a>(&'a self, _: &'a [(String, String)]) -> BoxFuture<'a, bool> {
        ready(false).boxed()
    }

    fn recorded_fact(&self, question: &Question) -> Option<Fact> {
        let (Question::AttachedWebAcl(arn)
        | Question::AttachedClassicWebAcl(arn)
        | Question::AttachedCertificates(arn)) = question
        else {
            return None;
        };
        let known = lock(&self.facts).get(question).cloned();
        known.or_else(|| DryRun::made_up(arn).then(|| Fact::Ids(Vec::new())))
    }

    fn add_finalizer<'a>(&'a self, member: &'a ObjectRef) -> BoxFuture<'a, Result<bool, ApiError>> {
        self.common.snapshot.edit(|cluster| set_finalizer(cluster, member, &self.id.finalizer(), true));
        ready(Ok(true)).boxed()
    }

    fn annotate<'a>(
        &'a self,
        _: &'a ObjectRef,
        _: &'a BTreeMap<&str, Option<String>>,
    ) -> BoxFuture<'a, Result<(), ApiError>> {
        ready(Ok(())).boxed()
    }

    fn claim_node_rules(&self) -> bool {
        true
    }

    fn deploy<'a>(&'a self, request: RunRequest<'a>, cache: &'a mut StackCache) -> BoxFuture<'a, Outcome> {
        self.run(request, cache).boxed()
    }

    fn retire_shared_security_group(&self) -> BoxFuture<'_, ()> {
        self.common.retires_shared_security_group.store(true, Ordering::Relaxed);
        ready(()).boxed()
    }

    fn publish<'a>(&'a self, stack: &'a Stack, outcome: &'a mut Outcome) -> BoxFuture<'a, ()> {
        let settings = &self.reconciler.inputs.settings;
        self.common.snapshot.edit(|cluster| {
            for member in status::addressed_members(stack, outcome) {
                let addresses = status::addresses_of(member, stack, outcome);
                let names: Vec<String> = addresses.iter().map(|address| address.dns_name.clone()).collect();
                if frontend::published(member, cluster) != names && set_addresses(cluster, member, &names) {
                    // As the watch of the object would.
                    let stacks = frontend::stacks_of(member, cluster, settings);
                    stacks.into_iter().filter(|id| *id != self.id).for_each(|id| self.wake(id));
                }
            }
        });
        ready(()).boxed()
    }

    fn remember_retention(&self) -> BoxFuture<'_, ()> {
        ready(()).boxed()
    }

    fn release<'a>(&'a self, departure: &'a Departure) -> BoxFuture<'a, Result<(), ApiError>> {
        self.common.snapshot.edit(|cluster| set_finalizer(cluster, &departure.object, &self.id.finalizer(), false));
        ready(Ok(())).boxed()
    }

    fn wake(&self, id: StackId) {
        lock(&self.common.woken).insert(id);
    }
}

/// An object of a kind that has addresses and a stack's finalizer.
fn owner_in(cluster: &Cluster, object: &ObjectRef) -> Option<AnyObject> {
    let ObjectRef { namespace, name, .. } = object;
    match object.kind {
        Kind::Ingress => cluster.ingresses.get(namespace, name).cloned().map(AnyObject::Ingress),
        Kind::Service => cluster.services.get(namespace, name).cloned().map(AnyObject::Service),
        Kind::Gateway => cluster.gateways.get(namespace, name).cloned().map(AnyObject::Gateway),
        _ => None,
    }
}

/// Returns whether the object is of a kind that has addresses.
fn set_addresses(cluster: &mut Cluster, object: &ObjectRef, names: &[String]) -> bool {
    let Some(mut owner) = owner_in(cluster, object) else { return false };
    let entry = |name: &String| LoadBalancerAddress { hostname: Some(name.as_str().into()), ..Default::default() };
    match &mut owner {
        AnyObject::Ingress(one) => Arc::make_mut(one).status.load_balancer.ingress = names.iter().map(entry).collect(),
        AnyObject::Service(one) => Arc::make_mut(one).status.load_balancer.ingress = names.iter().map(entry).collect(),
        AnyObject::Gateway(one) => {
            let address = |name: &String| GatewayAddress { kind: "Hostname".into(), value: name.clone() };
            Arc::make_mut(one).status.get_or_insert_default().addresses = names.iter().map(address).collect();
        }
        _ => {}
    }
    cluster.put(owner);
    true
}

fn set_finalizer(cluster: &mut Cluster, object: &ObjectRef, finalizer: &str, is_present: bool) {
    let meta = cluster.meta(object.kind, &object.namespace, &object.name);
    if meta.is_none_or(|meta| meta.has_finalizer(finalizer) == is_present) {
        return;
    }
    let Some(mut owner) = owner_in(cluster, object) else { return };
    let set = |meta: &mut Meta| {
        let others = meta.finalizers.iter().filter(|other| *other != finalizer).cloned();
        meta.finalizers = others.chain(is_present.then(|| finalizer.into())).collect();
    };
    match &mut owner {
        AnyObject::Ingress(one) => set(&mut Arc::make_mut(one).meta),
        AnyObject::Service(one) => set(&mut Arc::make_mut(one).meta),
        AnyObject::Gateway(one) => set(&mut Arc::make_mut(one).meta),
        _ => {}
    }
    cluster.put(owner);
}
