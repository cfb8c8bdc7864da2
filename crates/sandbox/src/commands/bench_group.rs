//! `make bench-group`: how the cost of planning grows with the members of one Ingress group.

use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::{self, sleep};
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow};
use lbc_sandbox::manifests::{deployment, ingress, service};
use lbc_sandbox::wait::until;
use lbc_sandbox::{Controller, Sandbox};
use serde_json::{Value, json};

use super::bench::{LIMIT, UNTHROTTLED, figure, settle};
use super::fleet::in_parallel;
use super::{ControllerOptions, with_log};

const SIZES: [usize; 2] = [100, 1000];
/// Enough for the kernel's ticks of 10 ms to measure the smaller group.
const EDITS: u32 = 50;

#[derive(Clone, Copy)]
enum Members {
    /// Each needs a target group, so all but 100 are held.
    Forwarding,
    /// Each has a fixed response, and the quota of rules is raised to fit them all.
    Fixed,
}

impl Members {
    fn name(self) -> &'static str {
        match self {
            Self::Forwarding => "forwarding",
            Self::Fixed => "fixed",
        }
    }

    fn manifest(self, name: &str, path: &str) -> Value {
        let group = ("group.name", "large");
        match self {
            Self::Forwarding => ingress(name, path, "web", &[group]),
            Self::Fixed => {
                let action = r#"{"type":"fixed-response","fixedResponseConfig":{"statusCode":"204"}}"#;
                let mut manifest = ingress(name, path, "empty", &[group, ("actions.empty", action)]);
                manifest["spec"]["rules"][0]["http"]["paths"][0]["backend"]["service"]["port"] =
                    json!({"name": "use-annotation"});
                manifest
            }
        }
    }
}

pub fn run(options: &ControllerOptions) -> Result<()> {
    for members in [Members::Forwarding, Members::Fixed] {
        let [small, large] = SIZES.map(|size| measure(options, members, size));
        figure(&format!("{}_cpu_ratio", members.name()), large? / small?);
    }
    Ok(())
}

/// Returns the CPU time of one edit.
fn measure(options: &ControllerOptions, members: Members, size: usize) -> Result<f64> {
    eprintln!("Creating a group of {size} {} members", members.name());
    let sandbox = options.sandbox(&[])?;
    if matches!(members, Members::Fixed) {
        sandbox.cloud.configure(|conditions| conditions.quotas.rules = 2 * size);
    }
    sandbox.kube.apply_object(&deployment("web", 2))?;
    sandbox.kube.apply_object(&service("web", "web", "ClusterIP"))?;
    let names: Vec<String> = (0..size).map(|index| format!("m{index:04}")).collect();
    in_parallel(&names, |name| sandbox.kube.apply_object(&members.manifest(name, &format!("/{name}"))).map(drop))?;

    let launch = options.launch().default_flag("--aws-api-throttle", UNTHROTTLED).default_flag("--sync-period", "10h");
    let controller = sandbox.run_controller(&options.binary, launch)?;
    let is_over = AtomicBool::new(false);
    let (edit_cpu, silence) = thread::scope(|scope| {
        let gauge = scope.spawn(|| longest_silence(&controller, &is_over));
        let edit_cpu = cpu_of_an_edit(&sandbox, &controller, members, &names[0]);
        is_over.store(true, Ordering::Relaxed);
        (edit_cpu, gauge.join().map_err(|_| anyhow!("the probes' client panicked")))
    });
    let edit_cpu = with_log(edit_cpu, &controller)?;
    let prefix = format!("{}_{size}", members.name());
    figure(&format!("{prefix}_edit_cpu_ms"), edit_cpu * 1000.0);
    figure(&format!("{prefix}_healthz_ms"), silence??.as_secs_f64() * 1000.0);
    figure(&format!("{prefix}_peak_mib"), controller.memory_mib("VmHWM")?);
    Ok(edit_cpu)
}

/// Waits until the group is built, and then edits one member's path again and again.
fn cpu_of_an_edit(sandbox: &Sandbox, controller: &Controller, members: Members, member: &str) -> Result<f64> {
    until("an address", LIMIT, || sandbox.kube.address(&format!("ingress/{member}")))?;
    settle(sandbox, 15)?;
    let before = controller.cpu_seconds()?;
    for edit in 0..EDITS {
        sandbox.cloud.take_calls();
        sandbox.kube.apply_object(&members.manifest(member, &format!("/edit-{edit}")))?;
        until("the edit", LIMIT, || sandbox.cloud.calls().iter().any(|call| call.operation == "ModifyRule"))?;
    }
    settle(sandbox, 1)?;
    Ok((controller.cpu_seconds()? - before) / f64::from(EDITS))
}

/// The longest time between two answers to `/healthz`, which is asked every 10 ms.
fn longest_silence(controller: &Controller, is_over: &AtomicBool) -> Result<Duration> {
    let mut longest = Duration::ZERO;
    let mut answered = Instant::now();
    while !is_over.load(Ordering::Relaxed) {
        controller.probe("/healthz")?;
        longest = longest.max(answered.elapsed());
        answered = Instant::now();
        sleep(Duration::from_millis(10));
    }
    Ok(longest)
}
