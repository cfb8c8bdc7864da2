//! What happens at each AWS call: the oracles' checks, and the mishaps of the current step.

use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use lbc_sandbox::Kube;

use super::fault::{Fault, Symptom};
use super::lenders::Lenders;
use super::oracle::Oracle;
use super::stage::HANDOVER_DELAY;
use super::steps::{Step, Then};
use super::world::Name;
use super::{manifests, visit};
use crate::support::cloud::{Call, Cloud, Verdict};

pub struct Watch {
    kube: Arc<Kube>,
    pub oracles: Vec<Oracle>,
    pub lenders: Lenders,
    pub fault: Option<Fault>,
    /// Those that AWS has carried out in this step.
    pub writes: usize,
    /// The last such write, or the start of the step.
    pub last_change: Instant,
    lost_reply: Option<usize>,
    last_write_heard: usize,
}

impl Watch {
    pub fn new(kube: Arc<Kube>, lenders: Lenders) -> Self {
        Self {
            kube,
            oracles: Name::ALL.map(Oracle::new).into(),
            lenders,
            fault: None,
            writes: 0,
            last_change: Instant::now(),
            lost_reply: None,
            last_write_heard: usize::MAX,
        }
    }

    /// Without a step there are no mishaps.
    pub fn begin(&mut self, step: Option<&Step>) {
        self.writes = 0;
        self.last_change = Instant::now();
        self.lenders.meddling = step.and_then(|step| step.meddling);
        self.lost_reply = step.and_then(|step| step.lost_reply);
        self.last_write_heard = match step.map(|step| step.then) {
            Some(Then::KillAfter(write)) => write.saturating_sub(1),
            _ => usize::MAX,
        };
    }

    /// The account stands still until this returns.
    pub fn after(&mut self, cloud: &Cloud, call: &Call) -> Verdict {
        let changed = call.is_write() && call.error.is_none();
        if self.fault.is_none() {
            self.fault = self
                .check(cloud, changed)
                .err()
                .map(|(symptom, message)| Fault::new(symptom, format!("after {}, {message}", call.operation), cloud));
        }
        if !changed {
            return Verdict::Proceed;
        }
        self.writes += 1;
        self.last_change = Instant::now();
        if self.writes > self.last_write_heard {
            Verdict::Delay(Duration::from_secs(3600))
        } else if self.lost_reply == Some(self.writes) {
            Verdict::Disconnect
        } else {
            Verdict::Proceed
        }
    }

    /// A call that changes nothing leaves all answers as they were, except that an address may have changed meanwhile.
    fn check(&mut self, cloud: &Cloud, changed: bool) -> Result<(), (Symptom, String)> {
        if changed {
            self.lenders.check_respected().map_err(|message| (Symptom::Trespassed, message))?;
        }
        let balancers = if changed { visit::balancers(cloud) } else { Vec::new() };
        for oracle in self.oracles.iter_mut().filter(|oracle| !oracle.is_idle() && (changed || oracle.is_moving())) {
            if oracle.is_moving() || oracle.check_served(cloud, HANDOVER_DELAY).is_err() {
                let asked = Instant::now();
                // The client blocks, which it may not do on the cloud's thread.
                let read = || self.kube.address(&manifests::addressee(oracle.name()));
                let address = thread::scope(|scope| scope.spawn(read).join().unwrap());
                oracle.see_address(address.unwrap_or_else(|_| "(none)".into()), asked);
                oracle.check_served(cloud, HANDOVER_DELAY).map_err(|message| (Symptom::Dropped, message))?;
            }
            oracle.check_restricted(cloud, &balancers).map_err(|message| (Symptom::Opened, message))?;
            if let Some(dns_name) = self.lenders.serving_everything() {
                oracle
                    .check_nothing_fails(cloud, &balancers, dns_name)
                    .map_err(|message| (Symptom::Dropped, message))?;
            }
        }
        Ok(())
    }
}
