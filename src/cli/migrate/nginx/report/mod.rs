//! A verdict for each Ingress.

mod notes;
mod output;

use std::collections::BTreeSet;

use lbc_aws::Scheme;
use serde::Serialize;

use super::check::Trial;
use super::conversion::{Conversion, Task};
use super::convert::Fate;
use super::findings::{Caveat, Difference, Obstacle};
use super::input::identity;
use super::model::{CATCH_ALL, Source};
use super::proxy;
pub use notes::on_others;

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Report {
    pub totals: Totals,
    pub classes: Vec<ClassReport>,
    pub ingresses: Vec<IngressReport>,
    pub notes: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub requests: Vec<Trial>,
}

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Totals {
    pub same: usize,
    pub differs: usize,
    pub blocked: usize,
    pub checked_requests: usize,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ClassReport {
    pub name: String,
    pub group: String,
    pub scheme: Option<String>,
    pub load_balancers: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Verdict {
    Blocked,
    Differs,
    Same,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct IngressReport {
    /// With its namespace.
    pub name: String,
    pub class: String,
    pub verdict: Verdict,
    pub hosts: Vec<HostReport>,
    /// Its own, and those of the other Ingresses of its hosts.
    pub obstacles: Vec<Obstacle>,
    pub differences: Vec<Difference>,
    /// The new Ingresses that come of it.
    pub successors: Vec<String>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct HostReport {
    /// `*` for the rules without a host.
    pub host: String,
    pub fate: Fate,
    /// Why `--keep-proxy` does not, or would not, forward it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub not_proxied_because: Option<String>,
}

impl Report {
    pub fn add(
        &mut self,
        task: &Task,
        conversion: Conversion,
        scheme: Option<Scheme>,
        idle_timeout: u32,
        lists_requests: bool,
    ) {
        let mut trials = vec![Vec::new(); conversion.audit.nginx.sources.len()];
        for trial in &conversion.trials {
            trial.sources.iter().for_each(|source| trials[*source].push(trial));
        }
        for (place, trials) in trials.iter().enumerate() {
            let report =
                IngressReport::of(task, &conversion, place, differences(&conversion, place, trials, idle_timeout));
            *match report.verdict {
                Verdict::Same => &mut self.totals.same,
                Verdict::Differs => &mut self.totals.differs,
                Verdict::Blocked => &mut self.totals.blocked,
            } += 1;
            self.ingresses.push(report);
        }
        self.ingresses.sort_by(|one, other| (one.verdict, &one.name).cmp(&(other.verdict, &other.name)));
        self.totals.checked_requests += conversion.trials.len();
        self.notes.extend(notes::on_class(task, &conversion, scheme, idle_timeout));
        self.classes.push(ClassReport {
            name: task.class.name.clone(),
            group: task.group.name.clone(),
            scheme: scheme.map(|scheme| scheme.to_string()),
            load_balancers: conversion.balancers.stacks.len(),
        });
        if lists_requests {
            self.requests.extend(conversion.trials);
        }
    }
}

impl IngressReport {
    fn of(task: &Task, conversion: &Conversion, place: usize, differences: Vec<Difference>) -> Self {
        let Conversion { audit, fates, outputs, .. } = conversion;
        let source = &audit.nginx.sources[place];
        let mut obstacles = Vec::new();
        for obstacle in source.hosts().into_iter().filter_map(|host| audit.obstacles.get(host)).flatten() {
            obstacles.extend(Some(obstacle.clone()).filter(|obstacle| !obstacles.contains(obstacle)));
        }
        let host_report = |host: &str| {
            let fate = fates.get(host).copied().unwrap_or(Fate::LeftOut);
            let refusal = (fate == Fate::LeftOut).then(|| proxy::refusal(host, audit, &task.class.installation.config));
            HostReport {
                host: if host == CATCH_ALL { "*" } else { host }.into(),
                fate,
                not_proxied_because: refusal.flatten(),
            }
        };
        let successors =
            outputs.iter().filter(|output| output.source == place).map(|output| identity(&output.manifest));
        Self {
            name: source.name(),
            class: task.class.name.clone(),
            verdict: match (obstacles.is_empty(), differences.is_empty()) {
                (false, _) => Verdict::Blocked,
                (true, false) => Verdict::Differs,
                (true, true) => Verdict::Same,
            },
            hosts: source.hosts().into_iter().map(host_report).collect(),
            obstacles,
            differences,
            successors: successors.map(|(_, namespace, name)| format!("{namespace}/{name}")).collect(),
        }
    }
}

fn differences(conversion: &Conversion, place: usize, trials: &[&Trial], idle_timeout: u32) -> Vec<Difference> {
    let mut causes = BTreeSet::new();
    let of_trials = trials.iter().filter_map(|trial| {
        let cause = trial.cause().filter(|cause| causes.insert(*cause))?.into();
        let (request, nginx, alb) = (trial.request.to_string(), trial.nginx.to_string(), trial.alb.to_string());
        Some(Difference { cause, request, nginx, alb })
    });
    let mut differences: Vec<_> = of_trials.collect();
    let audit = &conversion.audit;
    if let Some(served) = trials.iter().find(|trial| trial.nginx.forwards()) {
        let caveats = audit.caveats[place].iter().cloned().chain(timeout(&audit.nginx.sources[place], idle_timeout));
        differences.extend(caveats.map(|Caveat { field, when, nginx, alb }| Difference {
            cause: field,
            request: format!("{} {when}", served.request).trim_end().into(),
            nginx,
            alb,
        }));
    }
    differences
}

/// An Ingress that states no timeout is taken not to mind a longer one.
fn timeout(source: &Source, idle_timeout: u32) -> Option<Caveat> {
    let own = source.directives.read_timeout;
    let stated =
        source.ingress.meta.annotations.iter().map(|(key, _)| key).find(|key| key.ends_with("/proxy-read-timeout"));
    let field = stated.or((own > idle_timeout).then_some("proxy-read-timeout")).filter(|_| own != idle_timeout)?;
    let after = |seconds| format!("504 after {seconds} seconds");
    Some(Caveat::new(field, "when the backend stays silent", after(own), after(idle_timeout)))
}
