//! Which stacks have health checks that follow pods. A pod that is like its replicas costs them no pass.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Mutex;

use lbc_core::annotations::own;
use lbc_core::binding::{Binding, Endpoints, checkpoint};
use lbc_core::cluster::{Change, Cluster, PodVariants};
use lbc_core::diagnostic::Kind;
use lbc_core::model::{Membership, ProbedService, Stack, StackId};
use lbc_core::settings::Settings;
use lbc_core::text::Text;

use crate::runtime::lock;

#[derive(Default)]
pub struct ProbedPods(Mutex<BTreeMap<StackId, Vec<ServiceWatch>>>);

struct ServiceWatch {
    /// What the stack was last built from.
    built: ProbedService,
    /// A pod that the Service lists and the cache has yet to get.
    awaited: Option<Text>,
}

impl ServiceWatch {
    /// Returns whether the stack would now be built differently.
    fn look_again(&mut self, cluster: &Cluster) -> bool {
        let variants = PodVariants::behind(&self.built.namespace, &self.built.name, cluster);
        let is_outdated = variants.is_conclusive() && variants.digest() != self.built.variants;
        self.awaited = variants.missing;
        is_outdated
    }

    fn is_touched_by(&self, change: &Change) -> bool {
        let ProbedService { namespace, name, .. } = &self.built;
        match change {
            Change::EndpointSlice { old, new } => {
                let mut slices = old.iter().chain(new);
                slices.any(|slice| slice.meta.namespace == *namespace && slice.service_name() == Some(name.as_str()))
            }
            Change::Pod { new: Some(pod), .. } => {
                pod.meta.namespace == *namespace && self.awaited.as_ref() == Some(&pod.meta.name)
            }
            _ => false,
        }
    }
}

impl ProbedPods {
    /// Notes what a stack was built from, and returns whether that has changed since.
    pub fn note_build(&self, stack: &Stack, cluster: &Cluster) -> bool {
        let wanted = stack.target_groups.iter().filter_map(|group| group.probed.as_ref());
        let services: BTreeSet<_> = wanted.chain(stack.held_checks.iter().map(|held| &held.probed)).cloned().collect();
        let mut watches: Vec<_> = services.into_iter().map(|built| ServiceWatch { built, awaited: None }).collect();
        let is_outdated = look_again(watches.iter_mut(), cluster);
        if watches.is_empty() {
            self.forget(&stack.id);
        } else {
            lock(&self.0).insert(stack.id.clone(), watches);
        }
        is_outdated
    }

    pub fn forget(&self, id: &StackId) {
        lock(&self.0).remove(id);
    }

    /// The stacks whose health checks a change may alter.
    pub fn affected(&self, change: &Change, cluster: &Cluster) -> Vec<StackId> {
        self.outdated(|watch| watch.is_touched_by(change), cluster)
    }

    /// The same for the first list of pods, which is not announced as changes.
    pub fn affected_by_the_first_list(&self, cluster: &Cluster) -> Vec<StackId> {
        self.outdated(|_| true, cluster)
    }

    fn outdated(&self, is_touched: impl Fn(&ServiceWatch) -> bool, cluster: &Cluster) -> Vec<StackId> {
        let mut stacks = lock(&self.0);
        let outdated = stacks.iter_mut().filter_map(|(id, watches)| {
            look_again(watches.iter_mut().filter(|watch| is_touched(watch)), cluster).then(|| id.clone())
        });
        outdated.collect()
    }
}

/// For [`lbc_core::facts::Live::changing_backends`]. Only a backend whose check may follow a probe is looked at.
pub fn changing_backends(
    membership: &Membership,
    cluster: &Cluster,
    settings: &Settings,
) -> BTreeSet<(String, String)> {
    let asks = |kind, namespace: &str, name: &str| {
        cluster.meta(kind, namespace, name).is_some_and(|meta| meta.annotations.contains_key(own::HEALTH_CHECK.name()))
    };
    let any_member_asks = membership.objects().any(|member| asks(member.kind, &member.namespace, &member.name));
    let stored = cluster.bindings_labelled_for(&membership.id);
    let probed =
        stored.filter(|one| any_member_asks || asks(Kind::Service, &one.meta.namespace, &one.spec.service_ref.name));
    let is_changing = |binding: &Binding| {
        let endpoints = Endpoints::resolve(binding, cluster, settings);
        checkpoint::has_had_targets(binding) && endpoints.is_ok_and(|wanted| !checkpoint::has_reached(binding, &wanted))
    };
    let changing = probed.map(|one| Binding::new(Kind::TargetGroupBinding, one)).filter(is_changing);
    changing.map(|binding| (binding.object.namespace, binding.spec.service_ref.name)).collect()
}

/// Looks at all of them, so that each knows which pod it waits for.
fn look_again<'a>(watches: impl Iterator<Item = &'a mut ServiceWatch>, cluster: &Cluster) -> bool {
    watches.fold(false, |is_outdated, watch| watch.look_again(cluster) | is_outdated)
}
