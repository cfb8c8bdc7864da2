//! One module a subcommand, and what they share.

pub mod aws;
pub mod bench;
pub mod bench_group;
pub mod demo;
mod fleet;
pub mod moto;
pub mod terraform;
pub mod up;

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Result, anyhow, ensure};
use lbc_sandbox::{ControlPlane, Controller, Launch, Sandbox};

#[derive(clap::Args)]
pub struct ControllerOptions {
    /// The controller binary: this project's, or upstream's.
    #[arg(long = "controller", value_name = "PATH")]
    binary: PathBuf,
    /// A flag for the controller, as in --flag=--log-level=debug.
    #[arg(long = "flag", value_name = "FLAG", allow_hyphen_values = true)]
    flags: Vec<String>,
}

impl ControllerOptions {
    fn launch(&self) -> Launch {
        self.flags.iter().fold(Launch::default(), Launch::flag)
    }

    fn sandbox(&self, manifests: &[PathBuf]) -> Result<Sandbox> {
        Sandbox::on(self.control_plane(manifests)?)
    }

    /// Starts a cluster with the project's CRDs, stand-ins for those of the Gateway API, and further manifests.
    fn control_plane(&self, manifests: &[PathBuf]) -> Result<Arc<ControlPlane>> {
        ensure!(self.binary.is_file(), "--controller: there is no file {}", self.binary.display());
        eprintln!("Starting etcd, kube-apiserver, kube-controller-manager and the local AWS on 127.0.0.1");
        let manifests = [&["crds", "crates/sandbox/gateway-api.yaml"].map(PathBuf::from), manifests].concat();
        Ok(Arc::new(ControlPlane::start(&manifests)?))
    }
}

/// Adds the end of the controller's log to a failure.
fn with_log<T>(outcome: Result<T>, controller: &Controller) -> Result<T> {
    outcome.map_err(|error| anyhow!("{error:#}\n\nThe end of the controller's log:\n{}", controller.log_tail(20)))
}
