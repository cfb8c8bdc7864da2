//! Which load balancers, target groups and security groups belong to which stack.
//!
//! That is read once, and again when a sweep, a deletion or a stack without a load balancer finds that something has
//! changed hands.

mod reader;
mod transfers;

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::{Duration, Instant};

use futures::FutureExt;
use futures::future::{BoxFuture, Shared};
use lbc_aws::{Aws, LoadBalancer, Tags};
use lbc_core::model::StackId;
use lbc_core::settings::Settings;

use self::reader::IndexReader;
pub use self::reader::{ForeignBalancer, Index};
use self::transfers::Transfers;
use super::SharedSecurityGroup;
use crate::runtime::{Cache, METRICS, lock};

/// How long the first index may keep an edit waiting. A small account is read by then, and costs no second read.
const PATIENCE: Duration = Duration::from_secs(1);

/// Keeps the latest [`Index`], and reads a new one when that will not do.
pub struct AccountIndex {
    reader: IndexReader,
    shared_security_group: Arc<SharedSecurityGroup>,
    /// Neither this nor the transfers are held across a call, so that no pass waits for an index that it does not need.
    latest: Mutex<Option<Arc<Index>>>,
    transfers: Mutex<Transfers>,
    /// Held while an index is read.
    reading: tokio::sync::Mutex<()>,
    first_read: OnceLock<FirstRead>,
    /// Something has changed hands, so the next index reads all tags again.
    owners_doubted: AtomicBool,
    /// When the tags of all load balancers were last compared with the index. It is held across those calls.
    compared: tokio::sync::Mutex<Option<Instant>>,
}

/// It goes on whether or not anybody waits for it.
struct FirstRead {
    started: Instant,
    end: Shared<BoxFuture<'static, ()>>,
}

impl AccountIndex {
    pub(super) fn new(
        aws: &Aws,
        vpc_id: &str,
        settings: &Settings,
        shared_security_group: Arc<SharedSecurityGroup>,
    ) -> Self {
        Self {
            reader: IndexReader::new(aws, vpc_id, settings),
            shared_security_group,
            latest: Mutex::default(),
            transfers: Mutex::default(),
            reading: Default::default(),
            first_read: OnceLock::new(),
            owners_doubted: AtomicBool::new(false),
            compared: Default::default(),
        }
    }

    fn latest(&self) -> Option<Arc<Index>> {
        lock(&self.latest).clone()
    }

    /// An index that was started at `since` or later. Callers that wait together share one read.
    pub(super) async fn get(&self, since: Option<Instant>) -> Result<Arc<Index>, lbc_aws::Error> {
        let _turn = self.reading.lock().await;
        let latest = self.latest();
        let doubted = self.owners_doubted.swap(false, Ordering::Relaxed);
        if let Some(index) = latest.as_ref().filter(|index| !doubted && Some(index.started) >= since) {
            return Ok(index.clone());
        }
        let read = self.reader.read(latest.as_deref().filter(|_| !doubted)).await;
        if read.is_err() && doubted {
            self.doubt_owners();
        }
        let index = Arc::new(read?);
        self.shared_security_group.observe(&index).await;
        lock(&self.transfers).follow(latest.as_deref(), &index);
        *lock(&self.latest) = Some(index.clone());
        METRICS.set_read(Cache::Index, Some(index.started));
        Ok(index)
    }

    /// Reads the first index, and spares itself the tags of what an earlier one has found to be somebody else's.
    pub async fn read_after(&self, earlier: Option<&Self>) -> Result<(), lbc_aws::Error> {
        let others = earlier.and_then(Self::latest).map(|index| index.of_others());
        let index = self.reader.read(others.as_ref()).await?;
        self.shared_security_group.observe(&index).await;
        *lock(&self.latest) = Some(Arc::new(index));
        Ok(())
    }

    /// For a question about other stacks, from a pass that may have read its own directly.
    pub async fn ensure_read(&self) -> Result<(), lbc_aws::Error> {
        if self.latest().is_none() {
            self.get(None).await?;
        }
        Ok(())
    }

    fn first_read(self: &Arc<Self>) -> &FirstRead {
        self.first_read.get_or_init(|| {
            let index = self.clone();
            // After a failure each pass tries for itself, and tells its objects.
            let task = tokio::spawn(async move { index.ensure_read().await });
            FirstRead { started: Instant::now(), end: task.map(drop).boxed().shared() }
        })
    }

    /// Waits until the first attempt to read an index has ended.
    pub async fn first_read_over(self: &Arc<Self>) {
        self.first_read().end.clone().await;
    }

    /// Whether that attempt is still under way, and has been for longer than an edit should wait.
    pub async fn is_slow(self: &Arc<Self>) -> bool {
        let deadline = self.first_read().started + PATIENCE;
        tokio::time::timeout_at(deadline.into(), self.first_read_over()).await.is_err()
    }

    pub(super) fn doubt_owners(&self) {
        self.owners_doubted.store(true, Ordering::Relaxed);
    }

    /// Finds the load balancers that were retagged before `since`. Callers that wait together share one read.
    pub async fn find_transfers(&self, since: Instant) -> Result<(), lbc_aws::Error> {
        let mut compared = self.compared.lock().await;
        if *compared >= Some(since) {
            return Ok(());
        }
        let started = Instant::now();
        let owners = self.reader.owners_of_balancers().await?;
        let latest = self.latest();
        if owners.iter().any(|(arn, owner)| !lock(&self.transfers).parties(latest.as_deref(), arn, owner).is_empty()) {
            self.doubt_owners();
            self.get(Some(started)).await?;
        }
        *compared = Some(started);
        Ok(())
    }

    pub(super) fn note_creation(&self, balancer_arn: &str, id: &StackId) {
        lock(&self.transfers).created.insert(balancer_arn.into(), id.clone());
    }

    /// Has the stack's next pass read which resources are its own.
    pub fn ask_to_reread(&self, id: &StackId) {
        lock(&self.transfers).unread.insert(id.clone());
    }

    pub fn is_due_for_reread(&self, id: &StackId) -> bool {
        lock(&self.transfers).unread.contains(id)
    }

    pub(super) fn take_reread(&self, id: &StackId) -> bool {
        lock(&self.transfers).unread.remove(id)
    }

    /// The stacks that need a pass because they have gained or lost a load balancer.
    pub fn take_transfer_parties(&self) -> BTreeSet<StackId> {
        std::mem::take(&mut lock(&self.transfers).unqueued)
    }

    /// Lets a dry run see a load balancer as if it had these tags. No index may have been read yet.
    pub fn assume_tags(&self, balancer_arn: &str, tags: Tags) {
        self.reader.assume_tags(balancer_arn, tags);
    }

    /// The load balancer that has one of these DNS names, with its stack, as of the last index.
    pub fn balancer_of_this_cluster(&self, dns_names: &[String]) -> Option<(StackId, LoadBalancer)> {
        let index = self.latest()?;
        let mut all = index.stacks.iter().flat_map(|(id, owned)| owned.balancers.iter().map(move |one| (id, one)));
        let (id, balancer) =
            all.find(|(_, one)| dns_names.iter().any(|name| name.eq_ignore_ascii_case(&one.dns_name)))?;
        Some((id.clone(), balancer.clone()))
    }

    /// The load balancer of another cluster that has one of these DNS names, as of the last index.
    pub fn foreign_balancer(&self, dns_names: &[String]) -> Option<ForeignBalancer> {
        let index = self.latest()?;
        dns_names.iter().find_map(|name| index.foreign.get(&name.to_lowercase())).cloned()
    }
}
