//! The kinds of pod behind a Service. There is one, except during a rollout.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::sync::Arc;

use super::Pod;
use crate::cluster::Cluster;
use crate::text::Text;

/// The pods that a Service's EndpointSlices list, ready or not, told apart by their ports and readiness probes.
pub struct PodVariants {
    /// The oldest pod of each variant, oldest first.
    pub pods: Vec<Arc<Pod>>,
    /// The last by name of the listed pods that the cache lacks, as it does just after a start.
    pub missing: Option<Text>,
}

impl PodVariants {
    pub fn behind(namespace: &Text, service: &Text, cluster: &Cluster) -> Self {
        let slices = cluster.endpoint_slices.of_service(namespace, service);
        let listed = slices.flat_map(|slice| &slice.endpoints).filter_map(|endpoint| endpoint.pod.as_ref());
        let age = |pod: &Pod| (pod.meta.created, pod.meta.name.clone());
        let mut pods = Vec::<Arc<Pod>>::new();
        let mut missing = None;
        for reference in listed.filter(|pod| pod.namespace.as_ref().is_none_or(|own| own == namespace)) {
            let Some(pod) = cluster.pods.get(namespace, &reference.name) else {
                missing = missing.max(Some(reference.name.clone()));
                continue;
            };
            match pods.iter_mut().find(|known| known.containers == pod.containers) {
                Some(known) if age(&pod) < age(known) => *known = pod,
                Some(_) => {}
                None => pods.push(pod),
            }
        }
        pods.sort_by_key(|pod| age(pod));
        Self { pods, missing }
    }

    /// Whether there are pods, and all of them are known.
    pub fn is_conclusive(&self) -> bool {
        !self.pods.is_empty() && self.missing.is_none()
    }

    /// Changes when a variant comes or goes. `None` unless they are conclusive.
    pub fn digest(&self) -> Option<u64> {
        let hasher = BuildHasherDefault::<DefaultHasher>::default();
        self.is_conclusive().then(|| self.pods.iter().fold(0, |digest, pod| digest ^ hasher.hash_one(&pod.containers)))
    }
}
