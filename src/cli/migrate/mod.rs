//! `migrate`: Ingresses in, Gateway manifests out.
//!
//! It translates the stack that the controller builds, not the annotations, so both read an Ingress the same way.
//! With `--from nginx` it is another conversion altogether, which is in `nginx`.

mod actions;
mod backends;
mod balancer;
mod matches;
mod migration;
mod nginx;
mod routes;
mod source;
#[cfg(test)]
mod tests;

use std::path::PathBuf;
use std::process::ExitCode;

use super::connect::{Connection, block_on};
use super::terminal;
use crate::runtime::visible;
use migration::{Migration, Options};

#[derive(clap::Args)]
pub struct Migrate {
    /// Files, folders, or `-` for standard input
    #[arg(value_name = "FILE|DIR|-", required_unless_present = "from_cluster", conflicts_with = "from_cluster")]
    paths: Vec<PathBuf>,
    /// Convert another controller's Ingresses to ALB Ingresses, in place of this one's to Gateways
    #[arg(long, value_enum, value_name = "CONTROLLER", conflicts_with_all = ["gateway_class", "dry_run", "in_place"])]
    from: Option<Origin>,
    /// Read the cluster: every load balancer with an Ingress in the namespace, or with --from all namespaces
    #[arg(long)]
    from_cluster: bool,
    /// With --from-cluster, take all namespaces
    #[arg(short = 'A', long, requires = "from_cluster", conflicts_with_all = ["namespace", "paths"])]
    all_namespaces: bool,
    /// The name of the GatewayClass to write and to use
    #[arg(long, value_name = "NAME", default_value = "aws-alb")]
    gateway_class: String,
    /// Mark the Gateways so that the controller plans them and creates nothing
    #[arg(long)]
    dry_run: bool,
    /// Prepare each Gateway to adopt the load balancer of its Ingresses, so that the DNS name stays
    #[arg(long)]
    in_place: bool,
    #[command(flatten)]
    nginx: nginx::NginxOptions,
    #[command(flatten)]
    connection: Connection,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Origin {
    /// The Kubernetes project's ingress-nginx
    Nginx,
}

const UNREADABLE: u8 = 2;

impl Migrate {
    pub fn run(self) -> ExitCode {
        let leaves_some_out = match self.from {
            Some(Origin::Nginx) => nginx::run(&self.paths, &self.nginx, &self.connection),
            None => self.translate().and_then(|migration| {
                show(&migration, self.in_place).map(|()| migration.notes.iter().any(|note| note.left_out))
            }),
        };
        match leaves_some_out {
            Ok(leaves_some_out) => ExitCode::from(u8::from(leaves_some_out)),
            Err(error) => {
                error.lines().for_each(|line| eprintln!("error: {}", visible(line)));
                ExitCode::from(UNREADABLE)
            }
        }
    }

    fn translate(&self) -> Result<Migration, String> {
        let Self { dry_run, in_place, .. } = *self;
        let mut options = Options { class: self.gateway_class.clone(), dry_run, in_place, namespace: None };
        if !self.from_cluster {
            let Connection { settings, namespace, .. } = &self.connection;
            let (cluster, notes) = source::read(&self.paths, namespace.as_deref().unwrap_or("default"), settings)?;
            return Ok(Migration::of(cluster, settings, &options, notes));
        }
        block_on(async {
            let session = self.connection.open().await?;
            options.namespace = (!self.all_namespaces).then(|| session.namespace.clone());
            Ok(Migration::of(session.read_whole_cluster().await?, &session.settings, &options, Vec::new()))
        })
    }
}

fn show(migration: &Migration, in_place: bool) -> Result<(), String> {
    terminal::print(&migration.to_yaml()?)?;
    for note in &migration.notes {
        eprintln!("{}", visible(&note.to_string()));
    }
    if !migration.manifests.is_empty() && !in_place {
        eprintln!(
            "note: each Gateway gets a new load balancer; with --in-place it keeps the present one and its DNS name"
        );
    }
    if migration.manifests.is_empty() && migration.notes.is_empty() {
        eprintln!("note: there is no Ingress of this controller to migrate");
    }
    Ok(())
}
