//! Runs a controller binary, this project's or upstream's, against a sandbox.

mod webhooks;

use std::fs;
use std::net::{Ipv4Addr, SocketAddr};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus};

use anyhow::{Context, Result};
use rustix::process::Signal;

use crate::cloud::{Principal, REGION, VPC};
use crate::process::{Process, free_port};
use crate::wait::{PATIENCE, until, until_unless};
use crate::{Sandbox, web};

/// How a controller's start differs from the usual one.
#[derive(Clone, Default)]
pub struct Launch {
    flags: Vec<String>,
    omitted: Vec<String>,
    environment: Vec<(String, String)>,
    kubeconfig: Option<PathBuf>,
    webhooks: bool,
}

impl Launch {
    /// Adds `--name=value`, in place of the sandbox's own value for that flag.
    pub fn flag(mut self, flag: impl Into<String>) -> Self {
        self.flags.push(flag.into());
        self
    }

    /// Leaves out a flag or an environment variable that the sandbox would set.
    pub fn without(mut self, name: &str) -> Self {
        self.omitted.push(name.to_owned());
        self
    }

    pub fn env(mut self, name: &str, value: impl Into<String>) -> Self {
        self.environment.push((name.to_owned(), value.into()));
        self
    }

    /// Runs as someone other than the cluster's administrator.
    pub fn kubeconfig(mut self, path: impl Into<PathBuf>) -> Self {
        self.kubeconfig = Some(path.into());
        self
    }

    /// Registers the admission webhooks once the controller is ready.
    pub fn webhooks(mut self) -> Self {
        self.webhooks = true;
        self
    }

    /// Adds `--name=value` unless that flag is already given or left out.
    pub fn default_flag(self, name: &str, value: impl std::fmt::Display) -> Self {
        let mut settled = self.flags.iter().chain(&self.omitted);
        if settled.any(|flag| flag.split('=').next() == Some(name)) {
            self
        } else {
            self.flag(format!("{name}={value}"))
        }
    }
}

/// A controller process. Dropping it kills it.
pub struct Controller {
    process: Process,
    binary: PathBuf,
    launch: Launch,
    pub ports: Ports,
}

#[derive(Clone, Copy)]
pub struct Ports {
    pub metrics: u16,
    pub health: u16,
    pub webhook: u16,
}

fn loopback(port: u16) -> SocketAddr {
    SocketAddr::from((Ipv4Addr::LOCALHOST, port))
}

impl Sandbox {
    /// Starts a controller, and waits until it is ready.
    pub fn run_controller(&self, binary: &Path, launch: Launch) -> Result<Controller> {
        let controller = self.spawn_controller(binary, launch)?;
        controller.wait_ready()?;
        if controller.launch.webhooks {
            webhooks::register(self, &controller)?;
        }
        Ok(controller)
    }

    pub fn spawn_controller(&self, binary: &Path, launch: Launch) -> Result<Controller> {
        self.spawn_on(binary, launch, Ports { metrics: free_port()?, health: free_port()?, webhook: free_port()? })
    }

    /// Kills a controller if it still runs, and starts one like it, on the same ports and with the same log.
    pub fn respawn_controller(&self, old: &Controller) -> Result<Controller> {
        old.kill();
        self.spawn_on(&old.binary, old.launch.clone(), old.ports)
    }

    fn spawn_on(&self, binary: &Path, launch: Launch, ports: Ports) -> Result<Controller> {
        let log = self.dir().join(format!("controller-{}.log", ports.health));
        let process = Process::spawn(&mut self.controller_command(binary, launch.clone(), ports), &log)?;
        Ok(Controller { process, binary: binary.to_owned(), launch, ports })
    }

    fn controller_command(&self, binary: &Path, launch: Launch, ports: Ports) -> Command {
        let kubeconfig = launch.kubeconfig.clone().unwrap_or_else(|| self.kubeconfig());
        let launch = launch
            .default_flag("--cluster-name", &self.cluster)
            .default_flag("--aws-region", REGION)
            .default_flag("--aws-vpc-id", VPC)
            .default_flag("--ingress-class", "alb")
            .default_flag("--enable-leader-election", false)
            .default_flag("--leader-election-namespace", "kube-system")
            .default_flag("--metrics-bind-addr", loopback(ports.metrics))
            .default_flag("--health-probe-bind-addr", loopback(ports.health))
            .default_flag("--webhook-bind-port", ports.webhook)
            .default_flag("--webhook-cert-dir", self.control_plane.certificate_dir().display())
            .default_flag("--kubeconfig", kubeconfig.display());
        let mut command = self.command(binary, Principal::Controller);
        command.args(&launch.flags).env("KUBECONFIG", kubeconfig);
        for name in &launch.omitted {
            command.env_remove(name);
        }
        command.envs(launch.environment);
        command
    }
}

impl Controller {
    pub fn wait_ready(&self) -> Result<()> {
        until_unless("/readyz", PATIENCE, || self.ensure_running(), || self.probe("/readyz")?.success()).map(drop)
    }

    pub fn wait_exit(&self) -> Result<ExitStatus> {
        until("the controller to exit", PATIENCE, || self.process.exit_status())
    }

    pub fn ensure_running(&self) -> Result<()> {
        self.process.ensure_running()
    }

    /// Requests `/healthz` or `/readyz`.
    pub fn probe(&self, path: &str) -> Result<web::Reply> {
        web::get(loopback(self.ports.health), path)
    }

    pub fn metrics(&self) -> Result<String> {
        web::get(loopback(self.ports.metrics), "/metrics")?.success()
    }

    pub fn webhook_url(&self, path: &str) -> String {
        format!("https://{}{path}", loopback(self.ports.webhook))
    }

    pub fn log_path(&self) -> &Path {
        self.process.log_path()
    }

    pub fn log(&self) -> String {
        self.process.log()
    }

    pub fn log_tail(&self, lines: usize) -> String {
        self.process.log_tail(lines)
    }

    /// Sends SIGTERM.
    pub fn terminate(&self) {
        self.process.signal(Signal::TERM);
    }

    /// Suspends the process while `meanwhile` runs, so that it misses what happens.
    pub fn while_frozen(&self, meanwhile: impl FnOnce()) {
        self.process.signal(Signal::STOP);
        meanwhile();
        self.process.signal(Signal::CONT);
    }

    pub fn kill(&self) {
        self.process.kill();
    }

    /// A memory figure of `/proc/PID/status`, such as `VmRSS` or `VmHWM`. Linux only.
    pub fn memory_mib(&self, field: &str) -> Result<f64> {
        let status = fs::read_to_string(format!("/proc/{}/status", self.process.id()))?;
        let value = status.lines().find_map(|line| line.strip_prefix(field)?.split_whitespace().nth(1));
        Ok(value.with_context(|| format!("the kernel reports no {field}"))?.parse::<f64>()? / 1024.0)
    }

    /// User and system time so far. Linux only.
    pub fn cpu_seconds(&self) -> Result<f64> {
        const TICKS_PER_SECOND: f64 = 100.0;
        let stat = fs::read_to_string(format!("/proc/{}/stat", self.process.id()))?;
        let after_name = stat.rsplit(')').next().unwrap_or_default();
        let ticks: Result<f64, _> = after_name.split_whitespace().skip(11).take(2).map(str::parse::<f64>).sum();
        Ok(ticks? / TICKS_PER_SECOND)
    }
}
