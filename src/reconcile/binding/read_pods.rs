//! A binding's pods, read one by one, for a pass that comes before the cluster's pods are listed.
//!
//! They tell which targets are wanted. They do not tell whether some other pod still answers at an unwanted one, so such
//! a pass deregisters only while the wanted targets are healthy: a pass that knew all pods would then do the same.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use futures::{FutureExt, StreamExt, TryStreamExt};
use lbc_aws::TargetType;
use lbc_core::binding::{Binding, Endpoints, EndpointsError, checkpoint};
use lbc_core::cluster::{Cluster, Pod, PodTable, ResourceVersion, TrafficPolicy};
use lbc_core::diagnostic::Kind;
use lbc_core::settings::Settings;
use lbc_core::text::Text;

use crate::reconcile::Inputs;
use crate::runtime::{self, ApiError};

/// How soon an early pass is repeated while it waits for something. No watch tells of the pods yet.
pub const EARLY_POLL: Duration = Duration::from_secs(1);
/// A binding with more waits for the list, which reads a hundred with each request.
const MOST_PODS: usize = 200;
const READS_AT_ONCE: usize = 8;

#[derive(Default)]
pub struct ReadPods {
    /// By namespace and name. Those that `found` lacks do not exist.
    asked: BTreeSet<(Text, Text)>,
    found: PodTable,
    pub newest_version: ResourceVersion,
}

impl ReadPods {
    /// Reads none for a binding that has to wait for the list. `may_read` is asked with the number of its pods.
    pub async fn of(
        binding: &Binding,
        inputs: &Inputs,
        may_read: impl FnOnce(usize) -> bool,
    ) -> Result<Self, ApiError> {
        let asked = named_pods(binding, &inputs.cluster.read(), &inputs.settings);
        if asked.len() > MOST_PODS || !may_read(asked.len()) {
            return Ok(Self::default());
        }
        let watched = inputs.settings.watch_namespace.as_deref();
        // The list would hold no others, whatever a slice names.
        let is_watched = |namespace: &str| runtime::is_name(namespace) && watched.is_none_or(|only| only == namespace);
        let reads: Vec<_> = (asked.iter().filter(|(namespace, _)| is_watched(namespace)))
            .map(|(namespace, name)| runtime::get::<Pod>(&inputs.kube, Kind::Pod, namespace, name).boxed())
            .collect();
        let pods: Vec<_> = futures::stream::iter(reads).buffered(READS_AT_ONCE).try_collect().await?;
        let mut read = Self { asked, ..Self::default() };
        for pod in pods.into_iter().flatten() {
            read.newest_version = read.newest_version.max(pod.meta.resource_version);
            read.found.insert(Arc::new(pod));
        }
        Ok(read)
    }

    /// `None` if the targets depend on more than these pods, as they do when a slice has changed meanwhile.
    pub fn resolve(
        &self,
        binding: &Binding,
        cluster: &Cluster,
        settings: &Settings,
    ) -> Option<Result<Endpoints, EndpointsError>> {
        let suffice =
            !needs_the_list(binding, cluster) && named_pods(binding, cluster, settings).is_subset(&self.asked);
        let resolved = suffice.then(|| Endpoints::resolve_among(&self.found, binding, cluster, settings));
        // An address that is not its pod's own may be that of any pod of the cluster.
        resolved.filter(|resolved| resolved.as_ref().map_or(true, |found| found.listed_external.is_empty()))
    }
}

/// Nodes are targets whatever runs on them, unless they forward only to their own pods.
pub fn depends_on_pods(binding: &Binding, cluster: &Cluster) -> bool {
    let service = cluster.services.get(&binding.meta.namespace, &binding.spec.service_ref.name);
    binding.spec.target_type != Some(TargetType::Instance)
        || service.is_some_and(|service| service.spec.external_traffic_policy == TrafficPolicy::Local)
}

fn needs_the_list(binding: &Binding, cluster: &Cluster) -> bool {
    let service = cluster.services.get(&binding.meta.namespace, &binding.spec.service_ref.name);
    // Any pod of the cluster may have such an address.
    let has_external_targets = service.is_some_and(|service| service.asks_for_external_targets())
        || !checkpoint::external_addresses(binding).is_empty();
    // The pods behind the old targets need the new rules too.
    let is_edited = binding.status.observed_generation.is_some() && !binding.is_observed();
    // An old QUIC target cannot stay beside its successor at the same address.
    binding.spec.target_type != Some(TargetType::Ip)
        || binding.is_quic()
        || binding.meta.is_deleting()
        || has_external_targets
        || is_edited
}

fn named_pods(binding: &Binding, cluster: &Cluster, settings: &Settings) -> BTreeSet<(Text, Text)> {
    if needs_the_list(binding, cluster) {
        return BTreeSet::new();
    }
    Endpoints::resolve_among(&PodTable::default(), binding, cluster, settings).unwrap_or_default().undecided
}
