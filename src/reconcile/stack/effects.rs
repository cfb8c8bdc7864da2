//! All that a stack's pass does to the world, and the reads that would show it.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::SystemTime;

use futures::future::BoxFuture;
use lbc_core::diagnostic::ObjectRef;
use lbc_core::facts::{Fact, Question};
use lbc_core::model::{Departure, Membership, Stack, StackId};
use lbc_core::plan::{AccountQuotas, Failure, Outcome};

use crate::deploy::{RunRequest, StackCache};
use crate::runtime::{ApiError, SecretContents};

/// The effects of the passes over one stack.
pub trait StackEffects: Sync {
    fn now(&self) -> SystemTime;

    /// The account's quotas, for effects that cannot find them out by trying.
    fn known_quotas(&self) -> Option<&AccountQuotas>;

    /// Reads whatever the cache lacks or doubts. Returns whether that was a sweep.
    fn load<'a>(&'a self, cache: &'a mut StackCache) -> BoxFuture<'a, Result<bool, Failure>>;

    /// Whether a stack that looks as if it had no members really has none.
    fn is_abandoned<'a>(&'a self, membership: &'a Membership) -> BoxFuture<'a, Result<bool, ApiError>>;

    fn read_secret<'a>(
        &'a self,
        namespace: &'a str,
        name: &'a str,
    ) -> BoxFuture<'a, Result<Option<Arc<SecretContents>>, ApiError>>;

    /// Notes the Secrets that the stack depends on. Returns whether one is newer than the previous leader.
    fn use_secrets<'a>(&'a self, secrets: &'a [(String, String)]) -> BoxFuture<'a, bool>;

    /// The answer to a question about writes that were only recorded, of which AWS knows nothing.
    fn recorded_fact(&self, question: &Question) -> Option<Fact>;

    /// Returns whether the member has the stack's finalizer now.
    fn add_finalizer<'a>(&'a self, member: &'a ObjectRef) -> BoxFuture<'a, Result<bool, ApiError>>;

    /// `None` removes an annotation.
    fn annotate<'a>(
        &'a self,
        object: &'a ObjectRef,
        annotations: &'a BTreeMap<&str, Option<String>>,
    ) -> BoxFuture<'a, Result<(), ApiError>>;

    /// Makes this pass the only one that changes the nodes' rules for NLBs without security groups, until it ends.
    /// Returns false while another one does.
    fn claim_node_rules(&self) -> bool;

    /// Carries out one run of the planner.
    fn deploy<'a>(&'a self, request: RunRequest<'a>, cache: &'a mut StackCache) -> BoxFuture<'a, Outcome>;

    /// Deletes the shared security group, unless another stack uses it.
    fn retire_shared_security_group(&self) -> BoxFuture<'_, ()>;

    /// Writes the members' status. What is refused is added to the outcome's diagnostics.
    fn publish<'a>(&'a self, stack: &'a Stack, outcome: &'a mut Outcome) -> BoxFuture<'a, ()>;

    /// Puts on record that the stack's resources stay on purpose. A failure stops nothing.
    fn remember_retention(&self) -> BoxFuture<'_, ()>;

    /// Takes the stack's address and finalizer off an object.
    fn release<'a>(&'a self, departure: &'a Departure) -> BoxFuture<'a, Result<(), ApiError>>;

    /// Asks for a pass over another stack.
    fn wake(&self, id: StackId);
}
