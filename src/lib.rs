//! The program around `lbc-core`: all that talks to Kubernetes, AWS or a terminal.
//!
//! `docs/internals/architecture.md` is the map of these modules.

mod cli;
mod controller;
mod deploy;
mod reconcile;
mod runtime;
mod webhook;

pub use cli::main;
