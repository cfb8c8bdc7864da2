//! The client: how it is configured, whose credentials it uses, and how it makes one call.

#[macro_use]
pub(crate) mod call;
pub(crate) mod config;
pub(crate) mod connection;
pub(crate) mod deadline;
pub(crate) mod proxy;
pub(crate) mod role;
pub(crate) mod transport;
mod trust;
