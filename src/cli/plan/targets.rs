//! The bindings' share of a plan: their targets, and the rules that admit traffic to those.

use std::collections::{BTreeMap, BTreeSet};

use futures::StreamExt;
use lbc_aws::{Operation, Permission};
use lbc_core::binding::{
    Binding, BindingKey, Endpoints, EndpointsError, Health, Leftover, NeededRules, Registered, RulePool,
    SecurityGroupPreference, Successors, TargetDiff, TargetGroupAccess, TargetId, TargetOrigin, checkpoint, some_of,
};
use lbc_core::cluster::Meta;
use lbc_core::diagnostic::Kind;
use lbc_core::plan::{DryRun, Write};

use super::report::{Line, Report};
use crate::cli::inspect::{Finding, Inspector, Picture, READS_AT_ONCE};
use crate::deploy::Preview;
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
        let standing = match group.filter(|_| !leaves) {
            Some(group) => inspector.standing(&binding, &group.arn).await,
            None => Ok(TargetGroupAccess::Acts),
        };
        let standing = standing.unwrap_or_else(|error| {
            report.unread.push(Finding::unreadable(&format!("the target group of {}", binding.object), &error));
            TargetGroupAccess::Acts
        });
        report.diagnostics.extend(standing.diagnostic().cloned());
        let (endpoints, fault) = match inspector.endpoints(&binding) {
            _ if !standing.acts() => (None, None),
            _ if leaves => (Some(Endpoints::default()), None),
            Ok(endpoints) => (Some(endpoints), None),
            Err(EndpointsError::NoBackend(fault)) => (Some(Endpoints::default()), Some(fault)),
            Err(EndpointsError::Invalid(fault)) => (None, Some(fault)),
        };
        // The faults of a generated binding are told to its owner.
        report.diagnostics.extend(fault.filter(|_| binding.stack().is_none()));
        outlooks.push(Outlook { binding, leaves, endpoints });
    }
    let reads = futures::stream::iter(&outlooks).map(|outlook| targets(inspector, outlook, &picture));
    let mut lines = Vec::new();
    let mut keeping = BTreeSet::new();
    for (outlook, read) in outlooks.iter().zip(reads.buffered(READS_AT_ONCE).collect::<Vec<_>>().await) {
        match read {
            Ok(None) => {}
            Ok(Some((group, diff))) => {
                if !diff.held.is_empty() {
                    keeping.insert(outlook.binding.key());
                }
                lines.extend(writes(&group, diff));
            }
            Err(finding) => report.unread.push(finding),
        }
    }
    lines.extend(rules(inspector, &outlooks, &keeping, &picture));
    report.add("Targets".into(), lines, Vec::new());
}

/// Also returns those that the steps delete.
fn bindings_after(inspector: &Inspector<'_>, previews: &[Preview]) -> (Vec<Binding>, BTreeSet<BindingKey>) {
    let cluster = inspector.cluster;
    let mut bindings: BTreeMap<_, _> =
        BindingKey::all(cluster).filter_map(|key| Binding::find(cluster, &key)).map(|one| (one.key(), one)).collect();
    let kind = Kind::TargetGroupBinding;
    let mut leaving = BTreeSet::new();
    for step in previews.iter().flat_map(|preview| &preview.steps) {
        match &step.write {
            Write::CreateBinding(new) | Write::UpdateBinding(new) => {
                let labels = new.labels.iter().map(|(key, value)| (key.as_str(), value.as_str())).collect();
                let namespace = new.namespace.as_str().into();
                let name = new.name.as_str().into();
                let meta = Meta { namespace, name, labels, ..Meta::default() };
                let binding =
                    Binding { object: meta.object_ref(kind), meta, spec: new.spec.clone(), status: Default::default() };
                leaving.remove(&binding.key());
                bindings.insert(binding.key(), binding);
            }
            Write::DeleteBinding { namespace, name, .. } => {
                leaving.insert(BindingKey { kind, namespace: namespace.as_str().into(), name: name.as_str().into() });
            }
            _ => {}
        }
    }
    (bindings.into_values().collect(), leaving)
}

/// The name of the target group, and what becomes of its targets.
async fn targets(
    inspector: &Inspector<'_>,
    outlook: &Outlook,
    picture: &Picture,
) -> Result<Option<(String, TargetDiff)>, Finding> {
    let (binding, Some(endpoints)) = (&outlook.binding, &outlook.endpoints) else { return Ok(None) };
    let (name, health) = if DryRun::made_up(&binding.spec.target_group_arn) {
        (binding.spec.target_group_arn.split('/').nth(1).unwrap_or_default().to_owned(), Health::default())
    } else {
        let unreadable = |error| Finding::unreadable(&format!("the target group of {}", binding.object), &error);
        let Some((group, health)) = inspector.read_group(binding, picture).await.map_err(unreadable)? else {
            return Ok(None);
        };
        (group.spec.name, health)
    };
    let mut diff = TargetDiff::new(&endpoints.targets, &health.targets);
    if binding.spec.multi_cluster_target_group {
        let kube = &inspector.session.kube;
        let map = ledger::name(binding);
        let stored = runtime::get(kube, Kind::ConfigMap, &binding.meta.namespace, &map).await;
        let stored = stored.map_err(|error| Finding::broken(format!("cannot read ConfigMap {map}: {error}")))?;
        let own = stored.map(ledger::targets_in).unwrap_or_default();
        diff.remove.retain(|target| own.contains(&target.to_string()));
    }
    if let Some(most) = inspector.session.settings.max_targets_per_target_group {
        diff.cap(most, &health);
    }
    let origin = |target: &TargetId| TargetOrigin { pod: None, foreign: checkpoint::is_foreign(binding, target) };
    let registered: Registered = diff.remove.iter().map(|target| (target.clone(), origin(target))).collect();
    if outlook.leaves {
        let stays = binding.retains_targets() || !binding.rivals(inspector.cluster).is_empty();
        diff.remove.retain(|target| !registered[target].foreign && (!stays || binding.spec.multi_cluster_target_group));
    } else {
        let leftovers = Leftover::among(&diff.remove, &registered, binding, inspector.cluster);
        if diff.hold(&leftovers, &endpoints.targets, &BTreeSet::new(), &health) == Successors::Starting {
            // These go as soon as their successors are healthy.
            diff.release(leftovers.into_iter().filter(|(_, one)| !one.has_local_pods).map(|(target, _)| target));
        }
    }
    Ok(Some((name, diff)))
}

fn writes(name: &str, diff: TargetDiff) -> Vec<Line> {
    let line = |(operation, verb, targets): (_, _, BTreeSet<TargetId>)| {
        let cause = format!("{verb} {}", some_of(&targets));
        (!targets.is_empty()).then(|| Line::modify(operation, format!("target group {name}"), cause))
    };
    let writes =
        [(Operation::RegisterTargets, "register", diff.add), (Operation::DeregisterTargets, "deregister", diff.remove)];
    writes.into_iter().filter_map(line).collect()
}

/// The bindings in `keeping` keep old targets, and so their rules.
fn rules(
    inspector: &Inspector<'_>,
    outlooks: &[Outlook],
    keeping: &BTreeSet<BindingKey>,
    picture: &Picture,
) -> Vec<Line> {
    let settings = &inspector.session.settings;
    let preference = SecurityGroupPreference::new(settings);
    let mut pool = RulePool::new(settings);
    let stored = BindingKey::all(inspector.cluster).filter_map(|key| Binding::find(inspector.cluster, &key));
    pool.recognize(stored.flat_map(|binding| binding.numbered_permissions()));
    for Outlook { binding, endpoints, .. } in outlooks.iter().filter(|outlook| !outlook.leaves) {
        let needs = |endpoints| NeededRules::of(binding, endpoints, &picture.interfaces, &picture.groups, &preference);
        let needs = endpoints.as_ref().map(needs);
        if keeping.contains(&binding.key())
            || !needs.as_ref().is_some_and(|needs| needs.is_complete() && needs.unplaced.is_empty())
        {
            pool.inherit(&binding.key(), binding.sources());
        }
        pool.widen(&binding.key(), &needs.unwrap_or_default().rules);
    }
    let chosen: BTreeSet<_> = pool.needs().map(|(_, need)| &need.group).collect();
    let tended = picture.groups.values().filter(|group| {
        let is_the_clusters =
            group.tags.get(&preference.cluster_tag).is_some_and(|tag| tag == "owned" || tag == "shared");
        is_the_clusters || chosen.contains(&group.id)
    });
    let sources = pool.sources(tended.clone());
    let mut lines = Vec::new();
    for group in tended {
        let change = pool.change(group, &sources, false);
        let line = |(operation, verb, rules): (_, _, Vec<Permission>)| {
            let resource = format!("security group {}", group.id);
            let cause = format!("{verb} {}", some_of(&rules));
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
