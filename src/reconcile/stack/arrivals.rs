//! Why a member may not come to a stack yet: its load balancer has something that no manifest states, and that the new
//! one would lack.

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, BTreeSet};

use lbc_aws::LoadBalancer;
use lbc_core::diagnostic::{Code, Diagnostic, Field, ObjectRef};
use lbc_core::frontend;
use lbc_core::model::StackId;
use lbc_core::model::adoption::ADOPTED_TAG;
use lbc_core::plan::{Failure, StackState};

use crate::deploy::Deployer;
use crate::reconcile::Inputs;

/// A member, and where its status leads.
struct Origin<'a> {
    member: &'a ObjectRef,
    stack: StackId,
    balancer: LoadBalancer,
}

/// `state` is that of the stack `id`, to which the members are `arriving`.
pub async fn objections(
    id: &StackId,
    state: &StackState,
    arriving: &BTreeSet<ObjectRef>,
    inputs: &Inputs,
    deployer: &Deployer,
) -> Result<Vec<Diagnostic>, Failure> {
    if !arriving.is_empty() {
        deployer.index.ensure_read().await?;
    }
    let origin = |member| {
        let published = frontend::published(member, &inputs.cluster.read());
        let (stack, balancer) = deployer.index.balancer_of_this_cluster(&published)?;
        (stack != *id).then_some(Origin { member, stack, balancer })
    };
    let origins: Vec<Origin> = arriving.iter().filter_map(origin).collect();
    let mut objections = for_adopted_settings(id, &origins, inputs).await?;
    // A member that has routes here has passed this check. One that has borrowed a load balancer leaves nothing of its own.
    let is_due = |origin: &&Origin| {
        !state.memory.routes_for(origin.member, &state.observed)
            && frontend::stacks_of(origin.member, &inputs.cluster.read(), &inputs.settings).contains(&origin.stack)
    };
    let due: Vec<&Origin> = origins.iter().filter(is_due).collect();
    let mut former_states = BTreeMap::<&String, StackState>::new();
    for Origin { member, stack, balancer } in due {
        let former = match former_states.entry(&balancer.arn) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(place) => place.insert(deployer.inventory.read_beside(stack, balancer.clone()).await?),
        };
        objections.extend(former.loss_in_a_move(stack, member, id));
    }
    Ok(objections)
}

async fn for_adopted_settings(
    id: &StackId,
    origins: &[Origin<'_>],
    inputs: &Inputs,
) -> Result<Vec<Diagnostic>, Failure> {
    let arns: BTreeSet<String> = origins.iter().map(|origin| origin.balancer.arn.clone()).collect();
    let tags = inputs.aws.describe_tags(&Vec::from_iter(arns)).await?;
    let keeps_something =
        |origin: &&Origin| tags.get(&origin.balancer.arn).is_some_and(|tags| tags.contains_key(ADOPTED_TAG));
    let objection = |origin: &Origin| {
        let message = format!(
            "the adopted load balancer {} keeps settings or routes that no manifest states, and a move to {id} would lose them",
            origin.balancer.spec.name
        );
        let fix = "undo the move, state what the AdoptionKept warnings name, and then move it";
        Diagnostic::new(Code::NotAdoptable, origin.member, Field::Object, message, fix)
    };
    Ok(origins.iter().filter(keeps_something).map(objection).collect())
}
