//! The command line. Without a subcommand, the binary is the controller.

use std::ffi::OsString;
use std::fmt::Display;
use std::io::Write;
use std::path::Path;
use std::process::ExitCode;

use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};
use lbc_core::settings::Settings;

mod adopt;
mod connect;
mod doctor;
mod explain;
mod help;
mod inspect;
mod lint;
mod manifests;
mod migrate;
mod names;
mod offline;
mod plan;
mod quotas;
mod readiness;
mod rollouts;
mod terminal;

const NAME: &str = env!("CARGO_PKG_NAME");
/// Under this file name, kubectl runs the binary as `kubectl lbc`.
const PLUGIN: &str = "kubectl-lbc";

/// A Kubernetes controller for AWS load balancers: Ingress to ALB, Service to NLB. Without a command, it runs the controller.
#[derive(Parser)]
#[command(name = NAME, version, args_conflicts_with_subcommands = true, arg_required_else_help = true)]
struct Controller {
    #[command(subcommand)]
    command: Option<Command>,
    /// Go's parser skips words that belong to no flag, so existing Deployments may hold some.
    #[arg(hide = true)]
    stray: Vec<String>,
    #[command(flatten)]
    settings: Settings,
}

/// See what the AWS load balancer controller does, and why.
#[derive(Parser)]
#[command(name = NAME, version)]
struct Tools {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Check manifests, without a cluster or AWS
    Lint(lint::Lint),
    /// Show what the controller would change in AWS, now or once manifests are applied
    Plan(plan::PlanCommand),
    /// Wait until an edit is applied and has healthy targets
    Wait(readiness::Wait),
    /// List the load balancers, with their objects, addresses and states
    Status(readiness::Status),
    /// Check an installation, or a cluster that is about to get one
    Doctor(doctor::Doctor),
    /// Trace an object or a URL from the load balancer to the pods, and say what is broken
    Explain(explain::Explain),
    /// Print the commands that give an existing load balancer to an object, and the plan that would follow
    Adopt(adopt::Adopt),
    /// Convert Ingresses to Gateway manifests, or with `--from nginx` to ALB Ingresses
    Migrate(migrate::Migrate),
    /// Describe the controller's flags and feature gates
    Flags,
    /// Print a shell's completion script
    Completions {
        /// The shell that is to read it
        shell: clap_complete::Shell,
    },
}

/// Runs the program with the process's arguments.
pub fn main() -> ExitCode {
    let args: Vec<OsString> = std::env::args_os().collect();
    let plugin = args.first().is_some_and(|path| Path::new(path).file_stem().is_some_and(|name| name == PLUGIN));
    let starts_with_a_word = args.get(1).is_some_and(|first| !first.as_encoded_bytes().starts_with(b"-"));
    if plugin || starts_with_a_word {
        parse::<Tools>(tools(plugin), args).command.run(plugin)
    } else {
        let Controller { stray, settings, .. } = parse(controller(), args);
        report(crate::controller::run(settings.with_stray_words(stray)))
    }
}

fn controller() -> clap::Command {
    help::for_the_controller(Controller::command())
}

fn tools(plugin: bool) -> clap::Command {
    help::for_the_commands(Tools::command().bin_name(if plugin { "kubectl lbc" } else { NAME }))
}

fn parse<T: FromArgMatches>(mut command: clap::Command, args: Vec<OsString>) -> T {
    let is_plan = args.get(1).is_some_and(|first| first == "plan");
    let is_a_command = command.is_subcommand_required_set();
    let parsed = command.try_get_matches_from_mut(args);
    let parsed = parsed.and_then(|matches| T::from_arg_matches(&matches).map_err(|error| error.format(&mut command)));
    parsed.unwrap_or_else(|mut error| {
        help::weed_out_suggestion(&mut error, is_a_command);
        let _ = error.print();
        // From `plan`, 2 means that there are changes.
        std::process::exit(if is_plan { error.exit_code().min(1) } else { error.exit_code() })
    })
}

impl Command {
    fn run(self, plugin: bool) -> ExitCode {
        match self {
            Self::Lint(lint) => lint.run(),
            Self::Plan(plan) => plan.run().unwrap_or_else(fail),
            Self::Wait(wait) => wait.run(),
            Self::Status(status) => status.run().map_or_else(fail, |()| ExitCode::SUCCESS),
            Self::Doctor(doctor) => doctor.run().unwrap_or_else(fail),
            Self::Explain(explain) => explain.run().unwrap_or_else(fail),
            Self::Adopt(adopt) => adopt.run().unwrap_or_else(fail),
            Self::Migrate(migrate) => migrate.run(),
            Self::Flags => report(terminal::print(&help::described_flags().to_string())),
            Self::Completions { shell } => {
                let (mut command, name) = if plugin { (tools(plugin), PLUGIN) } else { (Controller::command(), NAME) };
                let mut script = Vec::new();
                clap_complete::generate(shell, &mut command, name, &mut script);
                report(std::io::stdout().write_all(&script))
            }
        }
    }
}

fn report(result: Result<(), impl Display>) -> ExitCode {
    match result {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        }
    }
}

fn fail(error: String) -> ExitCode {
    report(Err(crate::runtime::visible(&error)))
}
