//! `migrate --from nginx`: ingress-nginx's Ingresses in, ALB Ingresses and a report out.
//!
//! `input` sorts the objects by class, and `audit` builds the `model` of each class's nginx. `convert` writes the
//! Ingresses, and `check` compares what the controller builds of them with the model.

mod annotations;
mod audit;
mod catalog;
mod check;
mod config;
mod conversion;
mod convert;
mod exchange;
mod findings;
mod input;
mod migration;
mod model;
mod options;
mod pattern;
mod proxy;
mod report;
#[cfg(test)]
mod tests;
mod values;

use std::path::PathBuf;

use crate::cli::connect::{Connection, block_on};
use crate::cli::terminal;
use input::Objects;
use migration::NginxMigration;
use options::Format;
pub use options::NginxOptions;

/// Reads the cluster if there are no paths. Returns whether anything is blocked.
pub fn run(paths: &[PathBuf], options: &NginxOptions, connection: &Connection) -> Result<bool, String> {
    if options.list_requests && options.format() != Format::Json {
        return Err("--list-requests needs --output json".into());
    }
    let migration = if paths.is_empty() {
        if connection.namespace.is_some() {
            return Err("an Ingress in any namespace can protect a host, so --from nginx reads all of them; leave out --namespace".into());
        }
        block_on(async {
            let session = connection.open_before_installation().await?;
            NginxMigration::of(&Objects::from_cluster(&session.kube).await?, options, &session.settings)
        })?
    } else {
        let objects = Objects::from_files(paths, connection.namespace.as_deref().unwrap_or("default"))?;
        NginxMigration::of(&objects, options, &connection.settings)?
    };
    let report = &migration.report;
    terminal::print(&match options.format() {
        Format::Yaml => migration.to_yaml()?,
        Format::Table => report.to_table(),
        Format::Json => report.to_json()?,
        Format::Markdown => report.to_markdown(),
    })?;
    if options.format() == Format::Yaml {
        eprint!("{}", report.to_table());
    }
    Ok(report.totals.blocked > 0)
}
