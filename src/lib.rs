//! A Kubernetes controller for AWS load balancers. `docs/architecture.md` is the map of these modules.

mod accelerator;
mod annotations;
mod api;
mod binding;
mod build;
mod certificates;
mod cli;
mod cluster;
mod controller;
mod deploy;
mod diagnostic;
mod doubt;
mod facts;
mod front;
mod gateway;
#[cfg(test)]
mod generated;
#[cfg(test)]
mod golden;
mod ingress;
mod model;
mod plan;
mod reconcile;
mod runtime;
mod service;
mod settings;
mod webhook;

pub use cli::main;
