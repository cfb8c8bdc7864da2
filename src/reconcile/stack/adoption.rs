//! A load balancer that changes hands: what the stack that gets it needs to know, and how the one that had it lets go.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Mutex;
use std::time::{Duration, SystemTime};

use lbc_aws::{Actions, Aws, LoadBalancer};
use lbc_core::cluster::Cluster;
use lbc_core::diagnostic::{Code, Diagnostic, Field, NO_FIX, ObjectRef};
use lbc_core::frontend;
use lbc_core::model::{Balancer, Membership, StackId};
use lbc_core::plan::{Claim, Observed, Recognition, StackState};
use lbc_core::settings::Settings;

use crate::deploy::Deployer;
use crate::reconcile::Inputs;
use crate::runtime::lock;

const SHORTEST_POLL: Duration = Duration::from_secs(1);
const LONGEST_POLL: Duration = Duration::from_secs(60);

/// Puts a load balancer that was given to the stack on record. Returns what its objects are to be told.
pub fn recognize(
    membership: &Membership,
    state: &mut StackState,
    inputs: &Inputs,
    deployer: &Deployer,
) -> Vec<Diagnostic> {
    let id = &membership.id;
    let claim = claim(membership, &inputs.cluster.read(), &inputs.settings);
    let Recognition { adopted, left_alone } = state.recognize_adoption(id, &claim);
    let mut notes = Vec::new();
    let mut tell = |code, message: String, fix: &str| {
        notes.extend(addressed(membership).map(|object| Diagnostic::new(code, object, Field::Object, &message, fix)));
    };
    if let Some(LoadBalancer { spec, dns_name, .. }) = adopted {
        let message = format!("load balancer {} is tagged for {id}, which adopts it under {dns_name}", spec.name);
        tell(Code::Adopted, message, NO_FIX);
    }
    for LoadBalancer { spec, .. } in left_alone {
        // The view lacks it now.
        deployer.index.ask_to_reread(id);
        let message =
            format!("load balancer {} is tagged for {id}, which has not adopted it and leaves it alone", spec.name);
        tell(Code::AdoptionKept, message, "tag it for another object, or take its tags off");
    }
    notes
}

fn addressed(membership: &Membership) -> impl Iterator<Item = &ObjectRef> {
    membership.objects().filter(|object| !object.kind.is_route())
}

fn claim(membership: &Membership, cluster: &Cluster, settings: &Settings) -> Claim {
    let finalizer = membership.id.finalizer();
    let has_finalizer = |object: &ObjectRef| {
        cluster.meta(object.kind, &object.namespace, &object.name).is_some_and(|meta| meta.has_finalizer(&finalizer))
    };
    // A member that comes from another stack has that one's address.
    let members = membership.members.iter().map(|member| &member.object).filter(|object| !object.kind.is_route());
    let settled = members.filter(|object| frontend::stacks_of(object, cluster, settings).len() == 1);
    let objects = settled.chain(membership.departures.iter().map(|departure| &departure.object));
    Claim {
        has_members: !membership.members.is_empty(),
        has_finalizer: addressed(membership).any(has_finalizer),
        addresses: objects.flat_map(|object| frontend::published(object, cluster)).collect(),
    }
}

/// The target groups in use here that another stack has generated, whose last objects are leaving.
pub fn abandoned_target_groups(id: &StackId, observed: &Observed, inputs: &Inputs) -> BTreeSet<String> {
    let cluster = inputs.cluster.read();
    let is_abandoned = |arn: &&String| {
        let binding = cluster.generated_binding(arn);
        let stack = binding.and_then(|binding| binding.meta.labelled_stack());
        stack.filter(|stack| stack != id).is_some_and(|stack| {
            let membership = frontend::membership(&stack, &cluster, &inputs.settings);
            membership.members.is_empty() && !frontend::is_left_alone(&membership)
        })
    };
    let used = observed.balancers.iter().flat_map(|live| live.actions()).flat_map(Actions::target_groups);
    used.collect::<BTreeSet<_>>().into_iter().filter(is_abandoned).cloned().collect()
}

/// A stack's load balancer, which another stack of this cluster has now.
pub struct GivenAway {
    balancer: LoadBalancer,
    pub to: StackId,
}

impl GivenAway {
    pub fn find(membership: &Membership, state: &StackState, inputs: &Inputs, deployer: &Deployer) -> Option<Self> {
        let observed = &state.observed;
        if membership.id.is_borrowed()
            || observed.balancers.iter().any(|live| observed.role_of(&membership.id, live) == Balancer::MAIN)
        {
            return None;
        }
        let cluster = inputs.cluster.read();
        addressed(membership).find_map(|object| {
            let (to, balancer) = deployer.index.balancer_of_this_cluster(&frontend::published(object, &cluster))?;
            let is_arriving = membership.members.iter().any(|member| member.object == *object)
                && frontend::stacks_of(object, &cluster, &inputs.settings).contains(&to);
            (to != membership.id && !is_arriving && state.may_have_had(&balancer)).then_some(Self { balancer, to })
        })
    }

    pub fn for_members(&self, membership: &Membership) -> Vec<Diagnostic> {
        let Self { balancer, to } = self;
        let message = format!(
            "its load balancer {} is tagged for {to}, so its edits are not applied, while its targets keep following pods",
            balancer.spec.name
        );
        let fix = format!(
            "delete this object when {to} has its routes, or tag the load balancer for {} again",
            membership.id
        );
        let members = membership.members.iter().map(|member| &member.object).filter(|object| !object.kind.is_route());
        members.map(|object| Diagnostic::new(Code::GivenAway, object, Field::Object, &message, &fix)).collect()
    }

    pub fn for_departures(&self, membership: &Membership) -> Vec<Diagnostic> {
        let Self { balancer, to } = self;
        let message = format!(
            "its target groups and security group stay until load balancer {}, which {to} has now, no longer uses them",
            balancer.spec.name
        );
        let fix = format!("see the events of {to}");
        addressed(membership)
            .map(|object| Diagnostic::new(Code::HandingOver, object, Field::Object, &message, &fix))
            .collect()
    }

    /// AWS is asked, since the other stack's writes are in no view of this one.
    async fn uses(&self, observed: &Observed, aws: &Aws) -> Result<bool, lbc_aws::Error> {
        let Some(balancer) = aws.load_balancer(&self.balancer.arn).await? else { return Ok(false) };
        if observed.security_groups.iter().any(|group| balancer.security_groups.contains(&group.id)) {
            return Ok(true);
        }
        for group in &observed.target_groups {
            if aws.target_group(&group.arn).await?.is_some_and(|now| now.balancer_arns.contains(&balancer.arn)) {
                return Ok(true);
            }
        }
        Ok(false)
    }
}

/// The stacks whose last objects have left, while the load balancer that they gave away still needs their targets.
#[derive(Default)]
pub struct Teardowns(Mutex<BTreeMap<StackId, WaitingTeardown>>);

struct WaitingTeardown {
    since: SystemTime,
    unused_since: Option<SystemTime>,
}

impl Teardowns {
    /// When to look again; `None` if the stack's resources may go.
    pub async fn wait(
        &self,
        id: &StackId,
        given: &GivenAway,
        observed: &Observed,
        inputs: &Inputs,
        now: SystemTime,
    ) -> Result<Option<Duration>, lbc_aws::Error> {
        let is_used = given.uses(observed, &inputs.aws).await?;
        let age = |since| now.duration_since(since).unwrap_or_default();
        let mut waiting = lock(&self.0);
        if is_used {
            let teardown = waiting.entry(id.clone()).or_insert(WaitingTeardown { since: now, unused_since: None });
            teardown.unused_since = None;
            return Ok(Some((age(teardown.since) / 8).clamp(SHORTEST_POLL, LONGEST_POLL)));
        }
        // Requests that are under way still need the targets.
        let Some(teardown) = waiting.get_mut(id) else { return Ok(None) };
        let left = inputs.settings.handover_delay.saturating_sub(age(*teardown.unused_since.get_or_insert(now)));
        if left.is_zero() {
            waiting.remove(id);
        }
        Ok(Some(left).filter(|left| !left.is_zero()))
    }
}
