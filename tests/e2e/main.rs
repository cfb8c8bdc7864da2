//! End-to-end tests: the real binary, a real Kubernetes API server, and the local AWS. One file a behaviour.

pub mod support;

mod accelerators;
mod admission;
mod admission_transport;
mod aws_access;
mod aws_calls;
mod aws_delays;
mod binding_limits;
mod bindings;
mod budgets;
mod certificates;
mod chart;
mod command_diagnosis;
mod command_line;
mod command_migrate;
mod command_plan;
mod crds;
mod failure_events;
mod faults;
mod gapless;
mod gateways;
mod holding;
mod ingress_life_cycle;
mod kept_targets;
mod leadership;
mod moves;
mod newer_upstream;
mod ownership;
mod plan_annotation;
mod refusals;
mod restrictions;
mod sandbox;
mod service_life_cycle;
mod start_up;
mod walk;
mod watches;
