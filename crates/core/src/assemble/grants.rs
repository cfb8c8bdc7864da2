//! Access to another namespace's pods, which lasts only as long as a ReferenceGrant allows it.

use lbc_aws_types::Condition;

use super::Fault;
use crate::cluster::Cluster;
use crate::diagnostic::{Code, Kind, ObjectRef};
use crate::facts::{Live, LiveRoute};
use crate::model::{Grant, Stack, TargetGroupRef};

/// The Service that a generated target group leads to.
struct Behind<'a> {
    namespace: &'a str,
    /// Empty until the group has its binding. Only a grant for all Services opens it then.
    service: &'a str,
}

impl<'a> Behind<'a> {
    fn group(arn: &str, cluster: &'a Cluster, live: &'a Live) -> Option<Self> {
        match cluster.generated_binding(arn) {
            Some(binding) => Some(Self { namespace: &binding.meta.namespace, service: &binding.spec.service_ref.name }),
            None => live.target_group_owners.get(arn).map(|owner| Self { namespace: &owner.namespace, service: "" }),
        }
    }

    fn is_open_to(&self, from: &ObjectRef, cluster: &Cluster) -> bool {
        cluster.permits(from, Kind::Service, self.namespace, self.service)
    }

    /// A grant that cannot be seen has not been withdrawn for that.
    fn is_surely_closed_to(&self, from: &ObjectRef, cluster: &Cluster) -> bool {
        !self.is_open_to(from, cluster) && !cluster.may_hide(Kind::ReferenceGrant, self.namespace)
    }
}

/// The fault in naming a target group that was generated for another namespace. It is an error, unless a rule with
/// these `conditions` (any, for `None`) has forwarded there all along without a grant, as upstream allows.
pub fn check_target_group(
    from: &ObjectRef,
    arn: &str,
    conditions: Option<&[Condition]>,
    cluster: &Cluster,
    live: &Live,
) -> Option<Fault> {
    let behind = Behind::group(arn, cluster, live).filter(|behind| !behind.is_open_to(from, cluster))?;
    let is_the_same = |route: &LiveRoute| {
        route.may_be_of(from)
            && conditions.is_none_or(|conditions| route.has_conditions(conditions))
            && route.spec.actions.target_groups().any(|group| group == arn)
    };
    let is_inherited = !live.grants.contains(&grant(from, arn)) && live.routes.iter().any(is_the_same);
    let name = arn.split('/').nth(1).unwrap_or(arn);
    let cause = format!(
        "the target group {name:?} leads to pods of the namespace {}, and no ReferenceGrant opens their Service",
        behind.namespace
    );
    let fix = format!("create one there, from {} in {} to that Service", from.kind, from.namespace);
    Some(match is_inherited {
        true => Fault::new(Code::Inherited, format!("{cause}; the rule stays because it is live"), fix),
        false => Fault::new(Code::TargetGroupTaken, cause, fix),
    })
}

/// Notes the grants that the stack relies on, and the held members' live routes that have lost theirs.
pub fn enforce(stack: &mut Stack, cluster: &Cluster, live: &Live) {
    for listener in stack.balancers.iter().flat_map(|balancer| &balancer.listeners) {
        let rules = listener.rules.iter().map(|rule| (&rule.owner, &rule.spec.actions));
        let default = listener.default_owner.iter().map(|owner| (owner, &listener.spec.default_actions));
        for (owner, actions) in rules.chain(default) {
            for group in actions.target_groups() {
                if let TargetGroupRef::Arn(arn) = group
                    && let Some(behind) = Behind::group(arn, cluster, live)
                    && behind.namespace != owner.namespace
                    && behind.is_open_to(owner, cluster)
                {
                    stack.grants.insert(grant(owner, arn));
                }
            }
        }
    }
    for route in &live.routes {
        let Some(owner) = route.owner.as_ref().filter(|owner| stack.is_held(owner)) else { continue };
        let is_withdrawn = |arn: &String| {
            // A group that was made for the member itself, in another namespace, took a grant from the start.
            let had_one = live.target_group_owners.get(arn) == Some(owner) || live.grants.contains(&grant(owner, arn));
            had_one
                && Behind::group(arn, cluster, live).is_some_and(|behind| behind.is_surely_closed_to(owner, cluster))
        };
        if route.spec.actions.target_groups().any(is_withdrawn) {
            stack.revoked.insert(route.arn.clone());
        }
    }
}

fn grant(to: &ObjectRef, arn: &str) -> Grant {
    Grant { namespace: to.namespace.clone(), target_group_arn: arn.into() }
}
