//! A local AWS and a real Kubernetes control plane, all on loopback, for the demo and the tests.
//!
//! Everything here blocks: callers need no async runtime, and must not call from inside one.

pub mod cloud;
mod controller;
mod guide;
mod kubelet;
mod kubernetes;
pub mod manifests;
mod process;
mod sandbox;
pub mod survey;
mod tools;
pub mod wait;
pub mod web;

use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};

pub use controller::{Controller, Launch, Ports};
pub use guide::Guide;
pub use kubernetes::{ControlPlane, Event, Kube, Pod, Relay, parse_manifests};
pub use process::{Output, Process, Scratch, free_port};
pub use sandbox::Sandbox;
use tokio::runtime::{Builder, Runtime};
pub use tools::{Tool, cache_folder, install_once};

/// Runs a future on the runtime that the sandbox's clients share.
pub fn block_on<F: Future>(future: F) -> F::Output {
    static RUNTIME: LazyLock<Runtime> =
        LazyLock::new(|| Builder::new_multi_thread().worker_threads(2).enable_all().build().expect("a runtime"));
    RUNTIME.block_on(future)
}

/// Locks a mutex even if a failing test panicked while holding it.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
