//! Health checks that go on following the readiness probe while their member is held.
//!
//! Such a member's manifest cannot be used, so the check is worked out from the live one and from what the last applied
//! manifest stated. Members are held during a deployment too, so that is done for all, and the planner picks.

use lbc_aws_types::{Attributes, HealthCheck};

use super::Backend;
use super::probed_check::ProbedGroup;
use crate::cluster::{Cluster, PodVariants};
use crate::diagnostic::{Code, ObjectRef};
use crate::facts::{Live, LiveProbedGroup};
use crate::model::{HeldCheck, Membership, ProbedService};

pub(crate) fn find(membership: &Membership, cluster: &Cluster, live: &Live) -> Vec<HeldCheck> {
    // A paused member has asked that nothing changes, and a paused Gateway has done so for its routes.
    let is_suspended = |owner: &ObjectRef| {
        let mut suspended = membership.members.iter().filter(|member| member.suspended).map(|member| &member.object);
        suspended.any(|one| one == owner || membership.routes.get(one).is_some_and(|routes| routes.contains(owner)))
    };
    let groups = live.probed_groups.iter();
    let groups = groups.filter(|group| live.target_group_owners.get(&group.arn).is_some_and(|one| !is_suspended(one)));
    groups.filter_map(|group| follow(group, cluster, live)).collect()
}

fn follow(group: &LiveProbedGroup, cluster: &Cluster, live: &Live) -> Option<HeldCheck> {
    let LiveProbedGroup { arn, stated, .. } = group;
    let binding = cluster.generated_binding(arn)?;
    let service = cluster.services.get(&binding.meta.namespace, &binding.spec.service_ref.name)?;
    let backend = Backend::find(service, &binding.spec.service_ref.port).ok()?;
    let (namespace, name) = (service.meta.namespace.clone(), service.meta.name.clone());
    let pods = PodVariants::behind(&namespace, &name, cluster);
    let has_former_targets = live.changing_backends.contains(&(namespace.to_string(), name.to_string()));

    let present = &group.spec.health_check;
    let mut spec = group.spec.clone();
    spec.health_check = on_the_traffic_port(group);
    let probed = ProbedGroup { backend, spec: &spec, attributes: &Attributes::new(), stated };
    let (check, faults) = probed.check(&pods, Some(present), has_former_targets);
    let check = if faults.iter().any(|fault| fault.code == Code::ProbeNotFollowed) {
        present.clone()
    } else if check.port.is_some() && check.port != present.port {
        // No port is opened for a held member.
        probed.check_on_the_traffic_port().unwrap_or_else(|| present.clone())
    } else {
        check
    };
    let probed = ProbedService { namespace, name, variants: pods.digest(), stated: stated.clone() };
    Some(HeldCheck { arn: arn.clone(), check, probed })
}

/// The live check without the port and the scheme that it may have from an earlier probe.
fn on_the_traffic_port(LiveProbedGroup { spec, stated, .. }: &LiveProbedGroup) -> HealthCheck {
    let present = spec.health_check.clone();
    HealthCheck {
        port: present.port.filter(|_| stated.has_port),
        protocol: if spec.protocol.is_http() && !stated.has_protocol { spec.protocol } else { present.protocol },
        ..present
    }
}
