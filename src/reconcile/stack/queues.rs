//! Which stacks are due for a pass, and why. Each kind has its own queue and workers.

use std::collections::BTreeMap;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use lbc_core::model::{StackId, StackKind};

use super::controller_name;
use crate::runtime::{Queue, QueueDelays, lock};

/// Long enough for the objects of one `kubectl apply` to arrive together.
const DEBOUNCE: Duration = Duration::from_millis(25);

pub struct StackQueues {
    queues: BTreeMap<StackKind, Queue<StackId>>,
    stacks: Mutex<BTreeMap<StackId, QueuedStack>>,
}

#[derive(Default)]
struct QueuedStack {
    next: PassReason,
    /// When an object of the stack last changed, its own bindings aside.
    edited: Option<Instant>,
    /// The Secrets whose changes wake it, by namespace and name.
    secrets: Vec<(String, String)>,
}

#[derive(Clone, Copy, Default)]
pub struct PassReason {
    /// Only verification has asked for the pass, so it can wait for everything else.
    pub is_background: bool,
    pub is_sweep: bool,
    /// A member has a new value of `aws-lbc/refresh`.
    pub is_refresh: bool,
    /// The stack's ConfigMap may have gone.
    pub is_memory_in_doubt: bool,
}

impl StackQueues {
    pub fn new() -> Self {
        let queue = |kind| {
            (kind, Queue::new(controller_name(kind), QueueDelays { debounce: DEBOUNCE, ..QueueDelays::default() }))
        };
        Self { queues: StackKind::ALL.into_iter().map(queue).collect(), stacks: Mutex::default() }
    }

    pub fn iter(&self) -> impl Iterator<Item = (StackKind, &Queue<StackId>)> {
        self.queues.iter().map(|(kind, queue)| (*kind, queue))
    }

    pub fn add(&self, id: StackId) {
        self.edit(&id, |stack| stack.next.is_background = false);
        self.queues[&id.kind].add(id);
    }

    pub fn add_after(&self, id: &StackId, delay: Duration) {
        self.queues[&id.kind].add_after(id.clone(), delay);
    }

    pub fn add_background(&self, id: StackId) {
        self.edit(&id, |stack| stack.next.is_background = true);
        self.queues[&id.kind].add_background(id);
    }

    /// Whether the stack has been queued at all.
    pub fn knows(&self, id: &StackId) -> bool {
        lock(&self.stacks).contains_key(id)
    }

    pub fn add_for_sweep(&self, id: StackId) {
        self.edit(&id, |stack| stack.next.is_sweep = true);
        self.add_background(id);
    }

    pub fn add_for_lost_memory(&self, id: StackId) {
        self.edit(&id, |stack| stack.next.is_memory_in_doubt = true);
        self.add(id);
    }

    pub fn add_users_of_secret(&self, namespace: &str, name: &str) {
        let uses = |stack: &QueuedStack| stack.secrets.iter().any(|secret| secret.0 == namespace && secret.1 == name);
        let users: Vec<StackId> =
            lock(&self.stacks).iter().filter(|(_, stack)| uses(stack)).map(|(id, _)| id.clone()).collect();
        users.into_iter().for_each(|id| self.add(id));
    }

    pub fn set_secrets(&self, id: &StackId, secrets: &[(String, String)]) {
        self.edit(id, |stack| stack.secrets = secrets.to_vec());
    }

    pub fn note_edit(&self, id: &StackId) {
        self.edit(id, |stack| stack.edited = Some(Instant::now()));
    }

    pub fn note_refresh(&self, id: &StackId) {
        self.edit(id, |stack| stack.next.is_refresh = true);
    }

    pub fn take_edit(&self, id: &StackId) -> Option<Instant> {
        self.edit(id, |stack| stack.edited.take())
    }

    pub fn take_reason(&self, id: &StackId) -> PassReason {
        self.edit(id, |stack| std::mem::take(&mut stack.next))
    }

    pub fn forget(&self, id: &StackId) {
        lock(&self.stacks).remove(id);
    }

    fn edit<T>(&self, id: &StackId, edit: impl FnOnce(&mut QueuedStack) -> T) -> T {
        edit(lock(&self.stacks).entry(id.clone()).or_default())
    }
}
