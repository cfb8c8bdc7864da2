//! Control planes are slow to start and quick to reset, so tests take turns on a few.

use std::num::NonZero;
use std::sync::{Arc, Condvar, LazyLock, Mutex, PoisonError};

use anyhow::Result;
use lbc_sandbox::{ControlPlane, lock};

use super::project_file;

/// The free slots, each with the control plane that its last test left. Used ones are taken first.
static SLOTS: LazyLock<Mutex<Vec<Option<Arc<ControlPlane>>>>> = LazyLock::new(|| {
    let cores = std::thread::available_parallelism().map_or(1, NonZero::get);
    // Tests mostly wait, but each control plane takes half a gigabyte.
    Mutex::new(vec![None; (2 * cores).min(6)])
});
static RETURNED: Condvar = Condvar::new();

/// The sole use of a clean control plane, until dropped.
pub struct Turn(Option<Arc<ControlPlane>>);

impl Turn {
    pub fn take() -> Result<(Self, Arc<ControlPlane>)> {
        let free = RETURNED.wait_while(lock(&SLOTS), |slots| slots.is_empty());
        let mut turn = Self(free.unwrap_or_else(PoisonError::into_inner).pop().flatten());
        let mut used = turn.0.take();
        let clean = used.as_mut().and_then(Arc::get_mut).is_some_and(|plane| plane.reset().is_ok());
        let plane = match used.filter(|_| clean) {
            Some(plane) => plane,
            None => Arc::new(ControlPlane::start(&[project_file("crds")])?),
        };
        turn.0 = Some(plane.clone());
        Ok((turn, plane))
    }
}

impl Drop for Turn {
    fn drop(&mut self) {
        lock(&SLOTS).push(self.0.take());
        RETURNED.notify_one();
    }
}
