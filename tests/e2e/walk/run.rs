//! Taking the steps of one walk.

use std::collections::BTreeSet;
use std::fmt::Write;
use std::path::Path;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use lbc_sandbox::wait::{PATIENCE, until};
use lbc_sandbox::{ControlPlane, Sandbox, lock};

use super::fault::{Fault, Symptom};
use super::lenders::Lenders;
use super::steps::{Edit, Step, Then};
use super::watch::Watch;
use super::world::{Name, World};
use super::{account, manifests, stage, visit};
use crate::support::{Controller, Launch, Value, is_idle};

/// Without a write for this long, the controller is between two pieces of work at least.
const PAUSE: Duration = Duration::from_millis(100);
/// Longer than the controller's first waits, so without a write for this long it has done what it can.
const REST: Duration = Duration::from_millis(700);
/// Without a write for this long, it has given up.
const STANDSTILL: Duration = Duration::from_secs(30);

pub struct Failure {
    pub fault: Fault,
    /// How many steps had been begun.
    pub steps_taken: usize,
    /// The controller's log, with the walk's steps between its lines.
    pub log: String,
}

/// A clean run takes a quarter of the time, so one that looks for another symptom may do without `compare`.
pub fn walk(
    control_plane: Arc<ControlPlane>,
    binary: &Path,
    launch: &Launch,
    steps: &[Step],
    compare: bool,
) -> Result<(), Failure> {
    let start = || Run::start(stage::sandbox(control_plane)?, binary, launch.clone(), steps);
    let mut run = start().map_err(|error| Failure { fault: error.into(), steps_taken: 0, log: String::new() })?;
    run.all(steps, compare).map_err(|fault| Failure { fault, steps_taken: run.steps_taken, log: run.log() })
}

struct Run {
    controller: Controller,
    killed: bool,
    sandbox: Sandbox,
    watch: Arc<Mutex<Watch>>,
    world: World,
    /// Deleted objects that may still wait for their finalizers.
    deleted: BTreeSet<String>,
    steps_taken: usize,
    /// What the walk did, each with the length that the controller's log had then.
    remarks: Vec<(usize, String)>,
}

impl Run {
    fn start(sandbox: Sandbox, binary: &Path, launch: Launch, steps: &[Step]) -> anyhow::Result<Self> {
        if steps.iter().any(|step| step.edits.contains(&Edit::Crowd(true))) {
            sandbox.cloud.configure(|conditions| conditions.quotas.rules = manifests::crowd::RULES_PER_ALB);
        }
        let watch = Arc::new(Mutex::new(Watch::new(sandbox.kube.clone(), Lenders::of(&sandbox.cloud, steps)?)));
        let hooked = watch.clone();
        sandbox.cloud.before_call(move |_, call| lock(&hooked).lenders.before(call));
        let hooked = watch.clone();
        sandbox.cloud.after_call(move |cloud, call| lock(&hooked).after(cloud, call));
        Ok(Self {
            controller: sandbox.run_controller(binary, launch)?,
            killed: false,
            sandbox,
            watch,
            world: World::default(),
            deleted: BTreeSet::new(),
            steps_taken: 0,
            remarks: Vec::new(),
        })
    }

    fn all(&mut self, steps: &[Step], compare: bool) -> Result<(), Fault> {
        let strangers = self.sandbox.cloud.leftovers();
        let end = steps.iter().fold(World::default(), |world, step| world.after(step)).mended();
        let mut clean = None;
        if compare {
            self.remark("the clean run");
            self.apply(end.clone(), None)?;
            self.settle(REST)?;
            clean = Some(account::lines(&self.sandbox.cloud));
            self.delete_all(&strangers)?;
        }
        for step in steps {
            self.take(step)?;
        }
        self.remark("mending");
        self.apply(end, None)?;
        self.settle(PAUSE)?;
        if let Some(clean) = clean {
            self.wait(Symptom::Differs, PAUSE, || account::compare(&account::lines(&self.sandbox.cloud), &clean))?;
        }
        self.delete_all(&strangers)
    }

    fn take(&mut self, step: &Step) -> Result<(), Fault> {
        self.steps_taken += 1;
        self.remark(&serde_json::to_string(step).unwrap());
        self.apply(self.world.after(step), Some(step))?;
        let (Then::GoOnAfter(writes) | Then::KillAfter(writes)) = step.then else { return self.settle(PAUSE) };
        self.wait(Symptom::Stuck, Duration::ZERO, || {
            let watch = lock(&self.watch);
            let is_over = watch.writes >= writes || watch.last_change.elapsed() > REST;
            is_over.then_some(()).ok_or_else(|| "the writes do not end".into())
        })?;
        if let Then::KillAfter(_) = step.then {
            self.controller.kill();
            self.killed = true;
        }
        Ok(())
    }

    fn apply(&mut self, world: World, step: Option<&Step>) -> Result<(), Fault> {
        let old = manifests::of(&self.world);
        let mut new = manifests::of(&world);
        let references: BTreeSet<String> = new.iter().map(manifests::reference).collect();
        self.wait_gone(&self.deleted & &references)?;
        // The API server can refuse a new node port as taken if the controller writes to the Service at that moment.
        if !self.killed && changes_node_ports(&old, &new) {
            let rests = || is_idle(&self.controller).then_some(()).ok_or_else(|| "the controller is busy".into());
            self.wait(Symptom::Stuck, Duration::ZERO, rests)?;
        }

        let lag = if step.is_some_and(|step| step.lagging_reads) { stage::READ_LAG } else { Duration::ZERO };
        // A controller that was killed while reads lagged starts into that lag.
        let kept = |earlier| if self.killed { earlier } else { Duration::ZERO };
        self.sandbox.cloud.configure(|conditions| conditions.read_lag = lag.max(kept(conditions.read_lag)));
        lock(&self.watch).begin(step);
        lock(&self.watch).oracles.iter_mut().for_each(|oracle| oracle.expect(&world));

        // A neighbour's ssl-redirect must never meet an Ingress that has yet to get, or has lost, what it needs.
        if let Some(edited) = step.and_then(|step| world.objects.get(&step.object)).filter(|one| one.group.is_some()) {
            let reference = manifests::addressee(edited.name);
            new.sort_by_key(|manifest| (manifests::reference(manifest) == reference) != edited.shared.ssl_redirect);
        }
        for manifest in new.iter().filter(|manifest| !old.contains(manifest)) {
            self.sandbox.kube.apply_object(manifest)?;
        }
        for reference in old.iter().rev().map(manifests::reference).filter(|one| !references.contains(one)) {
            self.sandbox.kube.delete(&reference)?;
            self.deleted.insert(reference);
        }
        self.world = world;
        self.revive()
    }

    fn revive(&mut self) -> Result<(), Fault> {
        if std::mem::take(&mut self.killed) {
            self.controller = self.sandbox.respawn_controller(&self.controller)?;
            self.controller.wait_ready()?;
        }
        lock(&self.watch).last_change = std::time::Instant::now();
        Ok(())
    }

    /// Waits until all objects have arrived that nothing keeps from it, and the controller has had its go at the others.
    fn settle(&mut self, quiet: Duration) -> Result<(), Fault> {
        let is_sound = |name: Name| self.world.is_sound(name.kind());
        let quiet = if Name::ALL.into_iter().all(is_sound) { quiet } else { REST };
        self.wait(Symptom::Stuck, quiet, || {
            let calls = self.sandbox.cloud.call_count();
            let mut watch = lock(&self.watch);
            let balancers = visit::balancers(&self.sandbox.cloud);
            let mut arrived = Vec::new();
            for oracle in watch.oracles.iter_mut().filter(|oracle| !oracle.is_idle()) {
                let address = self.sandbox.kube.address(&manifests::addressee(oracle.name())).ok();
                match oracle.check_arrived(&self.sandbox.cloud, &balancers, address.as_deref()) {
                    Ok(()) => arrived.push((oracle, address)),
                    Err(difference) if is_sound(oracle.name()) => return Err(difference),
                    Err(_) => {}
                }
            }
            // Work that is under way may stem from an earlier manifest.
            if !is_idle(&self.controller) || self.sandbox.cloud.call_count() != calls {
                return Err("the controller does not come to rest".into());
            }
            arrived.into_iter().for_each(|(oracle, address)| oracle.arrive(address));
            Ok(())
        })
    }

    fn delete_all(&mut self, strangers: &[String]) -> Result<(), Fault> {
        self.remark("deleting everything");
        self.apply(World::default(), None)?;
        self.wait(Symptom::Leftover, Duration::ZERO, || {
            let mut leftovers = self.sandbox.cloud.leftovers();
            match leftovers == strangers {
                true => Ok(()),
                false => {
                    leftovers.retain(|one| !strangers.contains(one));
                    Err(format!("after deletion the account is not as it was, and holds {leftovers:?}"))
                }
            }
        })?;
        self.wait_gone(self.deleted.clone())?;
        self.wait(Symptom::Leftover, Duration::ZERO, || lock(&self.watch).lenders.check_vacated())?;
        self.settle(Duration::ZERO)
    }

    fn wait_gone(&mut self, references: BTreeSet<String>) -> Result<(), Fault> {
        for reference in references {
            if self.killed {
                lock(&self.watch).begin(None);
                self.revive()?;
            }
            self.wait(Symptom::Stuck, Duration::ZERO, || match self.sandbox.kube.find(&reference) {
                Ok(None) => Ok(()),
                _ => Err(format!("{reference} is deleted, and does not go")),
            })?;
            self.deleted.remove(&reference);
        }
        Ok(())
    }

    /// Waits for a condition, which is asked only after `quiet` without a write. Any other fault ends the wait too.
    fn wait(&self, symptom: Symptom, quiet: Duration, condition: impl Fn() -> Result<(), String>) -> Result<(), Fault> {
        let fault = |message| Fault::new(symptom, message, &self.sandbox.cloud);
        let outcome = until("the controller", PATIENCE, || {
            let found = lock(&self.watch).fault.clone();
            if let Some(found) = found.or_else(|| self.controller.ensure_running().err().map(Fault::from)) {
                return Ok(Err(found));
            }
            let silence = lock(&self.watch).last_change.elapsed();
            if silence < quiet {
                return Err("the writes do not end".to_owned());
            }
            match condition() {
                Err(difference) if silence > STANDSTILL => Ok(Err(fault(difference))),
                outcome => outcome.map(Ok),
            }
        });
        outcome.unwrap_or_else(|error| Err(fault(error.to_string())))?;
        lock(&self.watch).fault.clone().map_or(Ok(()), Err)
    }

    fn remark(&mut self, text: &str) {
        self.remarks.push((self.controller.log().lines().count(), text.to_owned()));
    }

    fn log(&self) -> String {
        let mut remarks = self.remarks.iter().peekable();
        let mut log = String::new();
        for (index, line) in self.controller.log().lines().chain([""]).enumerate() {
            while let Some((_, remark)) = remarks.next_if(|(before, _)| *before <= index) {
                writeln!(log, "---- {remark}").unwrap();
            }
            writeln!(log, "{line}").unwrap();
        }
        log
    }
}

fn changes_node_ports(old: &[Value], new: &[Value]) -> bool {
    let ports = |manifests: &[Value]| {
        let service = manifests.iter().find(|manifest| manifest["spec"]["type"] == "LoadBalancer");
        service.map(|service| service["spec"]["ports"].clone())
    };
    ports(old).zip(ports(new)).is_some_and(|(old, new)| old != new)
}
