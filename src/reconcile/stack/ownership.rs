//! Objects whose address is that of another cluster's load balancer: it was retagged, or `--cluster-name` has changed.

use lbc_core::diagnostic::{Code, Diagnostic, Field, ObjectRef};
use lbc_core::frontend;
use lbc_core::model::Membership;
use lbc_core::plan::{Memory, StackState};

use super::Stacks;
use crate::deploy::ForeignBalancer;

impl Stacks {
    /// Why nothing is done for a stack. Going on would build a second load balancer, or orphan the first.
    pub(super) async fn hold_for_another_owner(&self, membership: &Membership, state: &StackState) -> Vec<Diagnostic> {
        if !state.observed.balancers.is_empty() {
            return Vec::new();
        }
        let objects: Vec<&ObjectRef> = membership.objects().collect();
        let published: Vec<String> = {
            let cluster = self.context.caches.read();
            objects.iter().flat_map(|object| frontend::published(object, &cluster)).collect()
        };
        if published.is_empty() {
            return Vec::new();
        }
        let Some(ForeignBalancer { name, cluster }) = self.deployer.foreign_balancer(&published).await else {
            return Vec::new();
        };
        // A stack that is remembered under this cluster's name had its load balancer given away, and owes it nothing.
        let was_given_away = state.memory != Memory::default();
        if was_given_away && membership.members.is_empty() {
            return Vec::new();
        }
        let mut released = Vec::new();
        for departure in membership.departures.iter().filter(|departure| was_given_away || departure.retain) {
            if self.let_go(&membership.id, departure).await.is_ok() {
                released.push(&departure.object);
            }
        }
        let ours = &self.context.settings.cluster_name;
        let message = format!(
            "its load balancer {name} is tagged for the cluster {cluster:?}, and this controller serves {ours:?}, so nothing is changed"
        );
        let fix = format!(
            "start the controller with --cluster-name={cluster}, or tag the AWS resources for {ours:?}; \
             to give the load balancer up, annotate the object aws-lbc/retain=true and delete it"
        );
        let held = objects.into_iter().filter(|object| !released.contains(object) && !object.kind.is_route());
        held.map(|object| Diagnostic::new(Code::OwnerChanged, object, Field::Object, &message, &fix)).collect()
    }
}
