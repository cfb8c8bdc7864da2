//! The states that this controller holds and upstream would act on.

use std::collections::BTreeSet;

use lbc_core::annotations::own;
use lbc_core::cluster::Cluster;
use lbc_core::diagnostic::{Code, Kind, ObjectRef};

use super::Scope;
use crate::cli::inspect::{Finding, Inspector};
use crate::reconcile::stack::StackPreview;

/// They are notes, since nothing is wrong with them while this controller runs.
pub fn hazards(inspector: &Inspector<'_>, previews: &[StackPreview], scope: Scope) -> Vec<Finding> {
    let mut hazards = BTreeSet::new();
    for StackPreview { stack, diagnostics, observed, .. } in previews {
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
                Code::SchemeKept => "keeps a scheme that no manifest sets; upstream would replace the load balancer",
                Code::DeletionProtected => "is held back by deletion protection, which upstream would lift",
                Code::AdoptionKept => "keeps what its adopted load balancer came with; upstream would remove that",
                Code::GivenAway => "has given its load balancer away; upstream would build another",
                Code::HandingOver | Code::FormerAddress => {
                    "is handing its traffic over; upstream would not wait for that"
                }
                _ => continue,
            };
            hazards.insert((&diagnostic.object, hazard));
        }
        let lends = observed.balancers.iter().any(|live| !live.is_borrowed && observed.is_shared(live));
        for member in &stack.members {
            if lends && !member.kind.is_route() {
                hazards.insert((
                    member,
                    "shares its load balancer with other clusters; upstream would delete their routes",
                ));
            }
            let meta = inspector.cluster.meta(member.kind, &member.namespace, &member.name);
            if meta.is_some_and(|meta| own::RETAIN.peek(&meta.annotations).or(false)) {
                hazards.insert((member, "is to be retained; upstream would delete its load balancer with it"));
            }
            if stack.id.is_borrowed() && !member.kind.is_route() {
                hazards.insert((member, "uses aws-lbc/existing-load-balancer; upstream would create a load balancer with another address for it"));
            }
            if stack.packing.contains(member) {
                hazards.insert((member, "is packed; upstream would move its traffic to new target groups at once"));
            }
            if stack.target_groups.iter().any(|group| group.owner == *member && group.probed.is_some()) {
                hazards.insert((member, "takes its health check from a probe; upstream would use the default one"));
            }
            if stack.id.is_service_group() {
                hazards.insert((member, "shares its NLB; upstream would create an NLB with another address for it"));
            }
            if matches!(stack.id.shard(), Some((_, 2..))) {
                hazards.insert((member, "is on a further load balancer of its group, which upstream would delete"));
            }
            if is_of_auto_mode(inspector.cluster, member) {
                hazards.insert((member, "has an Auto Mode class; upstream would delete its load balancer"));
            }
        }
    }
    hazards.retain(|(object, _)| scope.has(object));
    if hazards.is_empty() {
        return vec![Finding::good("no object is in a state that upstream would act on")];
    }
    let finding = |(object, hazard): (&ObjectRef, &str)| Finding::note(format!("it {hazard}")).about(object);
    let advice = Finding::note("settle these before a rollback, as docs/guides/migration.md describes");
    hazards.into_iter().map(finding).chain([advice]).collect()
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
