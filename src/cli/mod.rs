//! The command line. Without a subcommand, the binary is the controller.

use std::ffi::OsString;
use std::fmt::Display;
use std::io::Write;
use std::path::Path;
use std::process::ExitCode;

use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};

use crate::settings::Settings;

mod connect;
mod terminal;

const NAME: &str = env!("CARGO_PKG_NAME");
/// Under this file name, kubectl runs the binary as `kubectl lbc`.
const PLUGIN: &str = "kubectl-lbc";

/// A Kubernetes controller for AWS load balancers: Ingress to ALB, Service to NLB.
///
/// Without a command, it runs the controller.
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
    /// Print a shell's completion script
    Completions { shell: clap_complete::Shell },
}

/// Runs the program with the process's arguments.
pub fn main() -> ExitCode {
    let args: Vec<OsString> = std::env::args_os().collect();
    let plugin = args.first().is_some_and(|path| Path::new(path).file_stem().is_some_and(|name| name == PLUGIN));
    let starts_with_a_word = args.get(1).is_some_and(|first| !first.as_encoded_bytes().starts_with(b"-"));
    if plugin {
        parse::<Tools>(Tools::command().bin_name("kubectl lbc"), args).command.run(plugin)
    } else if starts_with_a_word {
        parse::<Tools>(Tools::command(), args).command.run(plugin)
    } else {
        let Controller { stray, settings, .. } = parse(Controller::command(), args);
        report(crate::controller::run(settings.with_stray_words(stray)))
    }
}

fn parse<T: FromArgMatches>(mut command: clap::Command, args: Vec<OsString>) -> T {
    let matches = command.try_get_matches_from_mut(args).unwrap_or_else(|error| error.exit());
    T::from_arg_matches(&matches).unwrap_or_else(|error| error.format(&mut command).exit())
}

impl Command {
    fn run(self, plugin: bool) -> ExitCode {
        match self {
            Self::Completions { shell } => {
                let (mut command, name) =
                    if plugin { (Tools::command(), PLUGIN) } else { (Controller::command(), NAME) };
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
