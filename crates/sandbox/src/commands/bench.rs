//! `make bench`: AWS calls, CPU, memory and reaction times of any controller binary, on one fleet.

use std::collections::BTreeMap;
use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use lbc_sandbox::cloud::Call;
use lbc_sandbox::wait::until;
use lbc_sandbox::{Controller, Launch, Sandbox};

use super::fleet::{Fleet, REPLICAS};
use super::{ControllerOptions, with_log};

pub const LIMIT: Duration = Duration::from_secs(1800);
/// The value of `--aws-api-throttle` for phases that are counted and not timed.
pub const UNTHROTTLED: &str = "Elastic Load Balancing v2:.*=9999:9999";
/// Each change is timed on this many apps, and the median counts.
const SAMPLES: usize = 5;
/// A build or a restart has ended after so many seconds without a call. The controller reads a new target group's
/// health 30 seconds after filling it, which has to count.
const QUIET_SECONDS: u64 = 35;

#[derive(clap::Args)]
pub struct Options {
    #[command(flatten)]
    controller: ControllerOptions,
    /// Multiplies the fleet: 10 ALBs of 20 Ingresses, 20 NLBs, 50 nodes and 5,100 pods.
    #[arg(long, default_value_t = 1.0)]
    scale: f64,
    /// Afterwards, replace a pod a second for this long, and follow the controller's memory.
    #[arg(long, value_name = "MINUTES", default_value_t = 0)]
    soak: u32,
}

pub fn run(options: &Options) -> Result<()> {
    ensure!(options.scale > 0.0 && options.scale <= 8.0, "--scale must be above 0, and at most 8 to fit the VPC");
    let sandbox = options.controller.sandbox(&[])?;
    sandbox.cloud.configure(|conditions| conditions.quotas.load_balancers = 1000);
    let bench = Bench { fleet: Fleet::create(&sandbox, options.scale)?, sandbox: &sandbox };
    let start = |launch: Launch| sandbox.spawn_controller(&options.controller.binary, launch);
    let phase = |launch: Launch, measure: &dyn Fn(&Controller) -> Result<()>| {
        let controller = start(launch)?;
        with_log(controller.wait_ready().and_then(|()| measure(&controller)), &controller)
    };
    let launch = options.controller.launch();
    // A periodic sweep would add its calls to whatever is being counted.
    let unswept = launch.clone().default_flag("--sync-period", "10h");

    let unthrottled = |launch: Launch| launch.default_flag("--aws-api-throttle", UNTHROTTLED);
    phase(unthrottled(unswept.clone()), &|controller| bench.build(controller))?;
    let period = Duration::from_secs((30.0 * options.scale).max(15.0) as u64);
    let swept = launch.clone().flag(format!("--sync-period={}s", period.as_secs()));
    phase(unthrottled(swept), &|controller| bench.sweep(controller, period))?;

    sandbox.cloud.configure(|conditions| {
        conditions.latency = Duration::from_millis(50);
        conditions.rate_limits = true;
    });
    let controller = bench.restart(|| start(unswept))?;
    with_log(bench.changes(&controller).and_then(|()| bench.throttled(&controller)), &controller)?;
    drop(controller);
    if options.soak == 0 { Ok(()) } else { phase(launch, &|controller| bench.soak(controller, options.soak)) }
}

struct Bench<'a> {
    sandbox: &'a Sandbox,
    fleet: Fleet<'a>,
}

impl Bench<'_> {
    fn build(&self, controller: &Controller) -> Result<()> {
        eprintln!("Building the load balancers");
        self.fleet.wait_served()?;
        settle(self.sandbox, QUIET_SECONDS)?;
        let calls = self.sandbox.cloud.take_calls();
        let writes = calls.iter().filter(|call| call.is_write()).count();
        itemise(&calls);
        figure("build_reads", calls.len() - writes);
        figure("build_writes", writes);
        figure("build_cpu_s", controller.cpu_seconds()?);
        figure("build_peak_mib", controller.memory_mib("VmHWM")?);
        Ok(())
    }

    /// Once the start is over, any span of one period holds one sweep.
    fn sweep(&self, controller: &Controller, period: Duration) -> Result<()> {
        eprintln!("Counting the calls of one sweep, with a period of {period:?}");
        sleep(period.mul_f64(1.5));
        self.sandbox.cloud.take_calls();
        sleep(period);
        let calls = self.sandbox.cloud.take_calls();
        itemise(&calls);
        figure("sweep_calls", calls.len());
        controller.ensure_running()
    }

    /// A pod goes while the controller is down, and a path changes as soon as the controller has noticed that.
    fn restart(&self, start: impl FnOnce() -> Result<Controller>) -> Result<Controller> {
        eprintln!("Restarting, with AWS answering in 50 ms under its rate limits");
        let app = &self.fleet.apps[self.fleet.apps.len() - 1];
        let leads = self.fleet.watch(app)?;
        self.fleet.remove_pod(app, 0)?;
        until("the pod to stop", LIMIT, || !leads("/", REPLICAS))?;
        let group = self.fleet.target_group(app)?;

        self.sandbox.cloud.take_calls();
        let (began, controller) = (Instant::now(), start()?);
        closely(&controller, || self.fleet.targets(&group) == Some(REPLICAS - 1))?;
        figure("restart_first_target_s", began.elapsed().as_secs_f64());
        self.fleet.route(app, &["/moved"])?;
        closely(&controller, || !leads("/", REPLICAS - 1) && leads("/moved", REPLICAS - 1))?;
        figure("restart_first_rule_s", began.elapsed().as_secs_f64());
        settle(self.sandbox, QUIET_SECONDS)?;
        let calls = self.sandbox.cloud.take_calls();
        itemise(&calls);
        figure("restart_calls", calls.len());
        Ok(controller)
    }

    fn changes(&self, controller: &Controller) -> Result<()> {
        let (mut added, mut edited) = (Vec::new(), Vec::new());
        for app in &self.fleet.apps[..SAMPLES] {
            let (leads, pods) = (self.fleet.watch(app)?, REPLICAS + 1);
            added.push(self.cost(controller, || self.fleet.add_pod(app, REPLICAS), || leads("/", pods))?);
            let moved = || !leads("/", pods) && leads("/v2", pods);
            edited.push(self.cost(controller, || self.fleet.route(app, &["/v2"]), moved)?);
        }
        for (name, samples) in [("pod_added", added), ("path_edit", edited)] {
            let (mut times, mut calls): (Vec<Duration>, Vec<usize>) = samples.into_iter().unzip();
            figure(&format!("{name}_s"), times.select_nth_unstable(SAMPLES / 2).1.as_secs_f64());
            figure(&format!("{name}_calls"), calls.select_nth_unstable(SAMPLES / 2).1);
        }
        figure("steady_mib", controller.memory_mib("VmRSS")?);
        Ok(())
    }

    /// The time until a change shows in AWS, and all the calls that it causes.
    fn cost(
        &self,
        controller: &Controller,
        change: impl FnOnce() -> Result<()>,
        shows: impl Fn() -> bool,
    ) -> Result<(Duration, usize)> {
        let began = Instant::now();
        change()?;
        closely(controller, shows)?;
        let elapsed = began.elapsed();
        settle(self.sandbox, 4)?;
        Ok((elapsed, self.sandbox.cloud.take_calls().len()))
    }

    /// The longest that a deleted pod stays a target while more edits wait than AWS lets through.
    fn throttled(&self, controller: &Controller) -> Result<()> {
        const EDITED: usize = 60;
        /// More writes than AWS takes in one burst.
        const BURST: usize = 25;
        eprintln!("Deleting pods behind a queue of throttled edits");
        let (cloud, apps) = (&self.sandbox.cloud, &self.fleet.apps);
        let groups: Vec<_> = apps[..SAMPLES].iter().map(|app| self.fleet.target_group(app)).collect::<Result<_>>()?;
        apps.iter().take(EDITED).try_for_each(|app| self.fleet.route(app, &["/a", "/b", "/c", "/"]))?;
        let writes = || cloud.calls().iter().filter(|call| call.is_write() && call.error.is_none()).count();
        until("the edits to begin", LIMIT, || writes() >= BURST)?;
        let mut longest = Duration::ZERO;
        for (app, group) in apps.iter().zip(&groups) {
            let began = Instant::now();
            self.fleet.remove_pod(app, REPLICAS)?;
            closely(controller, || self.fleet.targets(group) == Some(REPLICAS))?;
            longest = longest.max(began.elapsed());
        }
        figure("throttled_removal_s", longest.as_secs_f64());
        cloud.take_calls();
        settle(self.sandbox, 4)?;
        figure("throttled_writes_left", writes());
        Ok(())
    }

    fn soak(&self, controller: &Controller, minutes: u32) -> Result<()> {
        eprintln!("Replacing a pod a second for {minutes} min");
        self.sandbox.cloud.take_calls();
        let apps = &self.fleet.apps[SAMPLES..self.fleet.apps.len() - 1];
        let mut turns = (0..).flat_map(|oldest| apps.iter().map(move |app| (app, oldest)));
        for minute in 1..=minutes {
            let began = Instant::now();
            for (step, (app, oldest)) in (1..=60).zip(&mut turns) {
                self.fleet.add_pod(app, oldest + REPLICAS)?;
                self.fleet.remove_pod(app, oldest)?;
                sleep(Duration::from_secs(step).saturating_sub(began.elapsed()));
            }
            controller.ensure_running()?;
            figure(&format!("soak_minute_{minute}_calls"), self.sandbox.cloud.take_calls().len());
            figure(&format!("soak_minute_{minute}_mib"), controller.memory_mib("VmRSS")?);
        }
        Ok(())
    }
}

/// Waits until AWS has had no call for that many seconds.
pub fn settle(sandbox: &Sandbox, seconds: u64) -> Result<()> {
    let began = Instant::now();
    until("the AWS calls to end", LIMIT, || sandbox.cloud.idle_for().min(began.elapsed()).as_secs() >= seconds)
}

/// Polls at a steady short interval, so that the time at which it returns is a measurement.
fn closely(controller: &Controller, condition: impl Fn() -> bool) -> Result<()> {
    let began = Instant::now();
    while !condition() {
        controller.ensure_running()?;
        ensure!(began.elapsed() < LIMIT, "a change did not reach AWS:\n{}", controller.log_tail(20));
        sleep(Duration::from_millis(5));
    }
    Ok(())
}

fn itemise(calls: &[Call]) {
    let mut counts = BTreeMap::<&str, usize>::new();
    calls.iter().for_each(|call| *counts.entry(&call.operation).or_default() += 1);
    eprintln!("{counts:?}");
}

pub fn figure(name: &str, value: impl std::fmt::Display) {
    println!("{name:<28} {value:>9.2}");
}
