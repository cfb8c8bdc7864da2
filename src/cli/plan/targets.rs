//! The bindings' share of a plan: their targets, and the rules that admit traffic to those.

use std::collections::{BTreeMap, BTreeSet};

use futures::StreamExt;
use lbc_aws::{Operation, Permission};

use super::report::{Line, Report};
use crate::binding::{
    Binding, Endpoints, Health, Key, Needs, Pool, Preference, TargetDiff, TargetId, Unresolved, some_of,
};
use crate::cli::inspect::{Finding, Inspector, Picture, READS_AT_ONCE};
use crate::cluster::Meta;
use crate::deploy::Preview;
use crate::diagnostic::Kind;
use crate::plan::{Rehearsal, Write};
use crate::reconcile::binding::ledger;
use crate::runtime;

/// A binding as it will be once the stacks are deployed.
struct Outlook {
    binding: Binding,
    leaves: bool,
    /// `None` if nothing can be said, so that its targets and rules stay.
    endpoints: Option<Endpoints>,
}

pub async fn add(report: &mut Report, inspector: &Inspector<'_>, previews: &[Preview]) {
    let (bindings, leaving) = bindings_after(inspector, previews);
    if bindings.is_empty() {
        return;
    }
    let picture = match inspector.picture(&bindings).await {
        Ok(picture) => picture,
        Err(error) => return report.unread.push(Finding::unreadable("the targets' security groups", &error)),
    };
    let mut outlooks = Vec::new();
    for mut binding in bindings {
        let leaves = binding.meta.is_deleting() || leaving.contains(&binding.key());
        // The webhook would fill this in.
        let group = picture.target_groups.iter().find(|group| group.arn == binding.spec.target_group_arn);
        binding.spec.target_type = binding.spec.target_type.or(group.map(|group| group.spec.target_type));
        let (endpoints, fault) = match inspector.endpoints(&binding) {
            _ if leaves => (Some(Endpoints::default()), None),
            Ok(endpoints) => (Some(endpoints), None),
            Err(Unresolved::NoBackend(fault)) => (Some(Endpoints::default()), Some(fault)),
            Err(Unresolved::Invalid(fault)) => (None, Some(fault)),
        };
        // The faults of a generated binding are told to its owner.
        report.diagnostics.extend(fault.filter(|_| binding.stack().is_none()));
        outlooks.push(Outlook { binding, leaves, endpoints });
    }
    let reads = futures::stream::iter(&outlooks).map(|outlook| targets(inspector, outlook, &picture));
    let mut lines = Vec::new();
    for read in reads.buffered(READS_AT_ONCE).collect::<Vec<_>>().await {
        match read {
            Ok(more) => lines.extend(more),
            Err(finding) => report.unread.push(finding),
        }
    }
    lines.extend(rules(inspector, &outlooks, &picture));
    report.add("Targets".into(), lines, Vec::new());
}

/// Also returns those that the steps delete.
fn bindings_after(inspector: &Inspector<'_>, previews: &[Preview]) -> (Vec<Binding>, BTreeSet<Key>) {
    let cluster = inspector.cluster;
    let mut bindings: BTreeMap<_, _> =
        Key::all(cluster).filter_map(|key| Binding::find(cluster, &key)).map(|one| (one.key(), one)).collect();
    let (kind, mut leaving) = (Kind::TargetGroupBinding, BTreeSet::new());
    for step in previews.iter().flat_map(|preview| &preview.steps) {
        match &step.write {
            Write::CreateBinding(new) | Write::UpdateBinding(new) => {
                let labels = new.labels.iter().map(|(key, value)| (key.as_str(), value.as_str())).collect();
                let (namespace, name) = (new.namespace.as_str().into(), new.name.as_str().into());
                let meta = Meta { namespace, name, labels, ..Meta::default() };
                let binding =
                    Binding { object: meta.object_ref(kind), meta, spec: new.spec.clone(), status: Default::default() };
                leaving.remove(&binding.key());
                bindings.insert(binding.key(), binding);
            }
            Write::DeleteBinding { namespace, name } => {
                leaving.insert(Key { kind, namespace: namespace.as_str().into(), name: name.as_str().into() });
            }
            _ => {}
        }
    }
    (bindings.into_values().collect(), leaving)
}

async fn targets(inspector: &Inspector<'_>, outlook: &Outlook, picture: &Picture) -> Result<Vec<Line>, Finding> {
    let (binding, Some(endpoints)) = (&outlook.binding, &outlook.endpoints) else { return Ok(Vec::new()) };
    let (name, health) = if Rehearsal::made_up(&binding.spec.target_group_arn) {
        (binding.spec.target_group_arn.split('/').nth(1).unwrap_or_default().to_owned(), Health::default())
    } else {
        let unreadable = |error| Finding::unreadable(&format!("the target group of {}", binding.object), &error);
        let Some((group, health)) = inspector.read_group(binding, picture).await.map_err(unreadable)? else {
            return Ok(Vec::new());
        };
        (group.spec.name, health)
    };
    let mut diff = TargetDiff::new(&endpoints.targets, &health.targets);
    if binding.spec.multi_cluster_target_group {
        let (kube, map) = (&inspector.session.kube, ledger::name(binding));
        let stored = runtime::get(kube, Kind::ConfigMap, &binding.meta.namespace, &map).await;
        let stored = stored.map_err(|error| Finding::broken(format!("cannot read ConfigMap {map}: {error}")))?;
        let own = stored.map(ledger::targets_in).unwrap_or_default();
        diff.remove.retain(|target| own.contains(&target.to_string()));
    }
    if let Some(most) = inspector.session.settings.max_targets_per_target_group {
        diff.cap(most, &health);
    }
    let line = |(operation, verb, targets): (_, _, BTreeSet<TargetId>)| {
        let cause = format!("{verb} {}", some_of(&targets));
        (!targets.is_empty()).then(|| Line::modify(operation, format!("target group {name}"), cause))
    };
    let writes =
        [(Operation::RegisterTargets, "register", diff.add), (Operation::DeregisterTargets, "deregister", diff.remove)];
    Ok(writes.into_iter().filter_map(line).collect())
}

fn rules(inspector: &Inspector<'_>, outlooks: &[Outlook], picture: &Picture) -> Vec<Line> {
    let settings = &inspector.session.settings;
    let (preference, mut pool) = (Preference::new(settings), Pool::new(!settings.disable_restricted_sg_rules));
    for Outlook { binding, endpoints, .. } in outlooks.iter().filter(|outlook| !outlook.leaves) {
        let needs = |endpoints| Needs::of(binding, endpoints, &picture.interfaces, &picture.groups, &preference);
        let needs = endpoints.as_ref().map(needs);
        if !needs.as_ref().is_some_and(|needs| needs.is_complete() && needs.unplaced.is_empty()) {
            pool.inherit(&binding.key(), binding.sources());
        }
        pool.widen(&binding.key(), &needs.unwrap_or_default().rules, &binding.sources());
    }
    let chosen: BTreeSet<_> = pool.needs().map(|(_, need)| &need.group).collect();
    let tended = picture.groups.values().filter(|group| {
        let is_the_clusters =
            group.tags.get(&preference.cluster_tag).is_some_and(|tag| tag == "owned" || tag == "shared");
        is_the_clusters || chosen.contains(&group.id)
    });
    let (sources, mut lines) = (pool.sources(tended.clone()), Vec::new());
    for group in tended {
        let change = pool.change(group, &sources, false);
        let line = |(operation, verb, rules): (_, _, Vec<Permission>)| {
            let (resource, cause) = (format!("security group {}", group.id), format!("{verb} {}", some_of(&rules)));
            (!rules.is_empty()).then(|| Line::modify(operation, resource, cause))
        };
        let writes = [
            (Operation::AuthorizeSecurityGroupIngress, "admit", change.grant),
            (Operation::RevokeSecurityGroupIngress, "stop admitting", [change.replaced, change.unneeded].concat()),
        ];
        lines.extend(writes.into_iter().filter_map(line));
    }
    lines
}
