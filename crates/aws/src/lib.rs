//! The calls to AWS, on the values of `lbc-aws-types`. No SDK type appears in this crate's interface.
//!
//! Every call is a method of [`Aws`]. It pages, batches, waits for the rate limiter and retries what is worth
//! retrying. Deleting what is already gone succeeds, and an empty list of ids never means "everything".

#[macro_use]
mod client;

mod accelerator;
mod acm;
mod ec2;
mod elb;
mod environment;
mod error;
#[cfg(test)]
mod iam;
mod limiter;
mod protection;
mod route53;
mod tagging;

pub use lbc_aws_types::*;

pub use client::call::{Call, Measurement, Observer};
pub use client::config::Config;
pub use client::connection::Aws;
pub use client::proxy::Proxies;
pub use environment::{configured_region, instance_region, instance_vpc};
pub use limiter::Lane;
