//! The programs behind the Makefile's targets. They run from the project's root.

mod commands;

use std::process::ExitCode;

use clap::Parser;
use commands::{ControllerOptions, aws, bench, bench_group, demo, moto, terraform, up};

/// A local AWS and a real Kubernetes control plane, on loopback.
#[derive(Parser)]
#[command(name = "sandbox")]
enum Command {
    /// Start a sandbox and a controller, and stay up until Ctrl-C or the end of COMMAND.
    Up(up::Options),
    /// Take the examples from creation to deletion, and check each step.
    Demo(ControllerOptions),
    /// Measure what a controller costs on a fleet.
    Bench(bench::Options),
    /// Measure how planning grows with the members of one Ingress group.
    BenchGroup(ControllerOptions),
    /// Test the controller against moto's emulation of AWS.
    TestMoto(ControllerOptions),
    /// Test that OpenTofu's plan for an ALB stays empty while the controller borrows it.
    TestTerraform(terraform::Options),
    /// Test the controller that is installed in the current kube context, with real load balancers.
    TestAws(aws::Options),
}

fn main() -> ExitCode {
    let outcome = match Command::parse() {
        Command::Up(options) => up::run(options),
        Command::Demo(options) => demo::run(&options),
        Command::Bench(options) => bench::run(&options),
        Command::BenchGroup(options) => bench_group::run(&options),
        Command::TestMoto(options) => moto::run(&options),
        Command::TestTerraform(options) => terraform::run(&options),
        Command::TestAws(options) => aws::run(&options),
    };
    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}
