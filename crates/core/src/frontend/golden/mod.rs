//! Runs the cases under `tests/golden/`: `x.yaml` goes in, and `x.txt` must come out.
//!
//! A case is manifests, and comment lines that say what else there is:
//!
//! - `# flags: --a=b --c` gives the controller's flags;
//! - `# certificate: ID NAME…` puts a certificate into the stand-in account;
//! - `# absent: NAME…` takes security groups, trust stores and the like out of it;
//! - `# blocks: CIDR…` adds address blocks to the VPC;
//! - `# inbound: GROUP CIDR…` lets those sources into a security group, on every port;
//! - `# lent: NAME alb|nlb SHARE…` puts somebody else's load balancer there, with that consent for this cluster;
//! - `# then: what happens` starts a further step, whose manifests are applied once the earlier ones are deployed.
//!   If that begins with "at a takeover", the controller remembers nothing of them.

#[cfg(test)]
mod closed;
mod deployed;
mod lent;

use std::collections::BTreeMap;
use std::fmt::Write;
use std::fs;
use std::path::Path;

use lbc_aws_types::{Certificate, Permission, Secret, Source};
use serde_json::Value;

use crate::annotations::{Entry, Scope};
use crate::assemble::offline::{self, Offline};
use crate::cluster::Cluster;
use crate::diagnostic::Diagnostic;
use crate::facts::{Live, LiveBalancer};
use crate::frontend;
use crate::generated::{assert_current, project_path};
use crate::model::{Balancer, Membership, Stack, StackId, render};
use crate::settings::Settings;
pub use deployed::deployed;
use deployed::{attached, bindings, forget, redeployed};

pub struct FrontEnd {
    /// Under `tests/golden/`.
    pub folder: &'static str,
    pub memberships: fn(&Cluster, &Settings) -> Vec<Membership>,
    /// Whatever else the cases should show, as whole lines.
    pub remarks: fn(&[Stack], &Cluster, &Settings) -> String,
}

impl FrontEnd {
    pub fn assert_cases(&self) {
        for case in cases(self.folder) {
            assert_current(&format!("tests/golden/{}/{}.txt", self.folder, case.name), &self.outcome(&case));
        }
    }

    /// Fails unless, for each key, there is a case that comes out differently without it. Only a legacy key may
    /// differ by a warning alone.
    pub fn assert_each_has_an_effect(&self, entries: impl Iterator<Item = &'static Entry>) {
        let cases = cases(self.folder);
        let shows = |entry: &Entry, case: &Case| {
            let counts = |line: &&str| entry.scope == Scope::Legacy || !line.starts_with("  Warning");
            let effect = |case: &Case| self.outcome(case).lines().filter(counts).collect::<String>();
            case.without(entry).is_some_and(|bare| effect(&bare) != effect(case))
        };
        let idle: Vec<_> =
            entries.filter(|entry| !cases.iter().any(|case| shows(entry, case))).map(|entry| entry.pattern).collect();
        assert!(idle.is_empty(), "no case in tests/golden/{} shows the effect of {idle:?}", self.folder);
    }

    fn outcome(&self, case: &Case) -> String {
        let mut text = String::new();
        let mut live = BTreeMap::<StackId, Live>::new();
        let mut generated = BTreeMap::<StackId, Vec<Value>>::new();
        let mut attachments = BTreeMap::new();
        for (title, mut cluster, mut account) in case.scenes() {
            text.extend(title.map(|title| format!("\n# then:{title}\n")));
            if title.is_some_and(|title| title.starts_with(" at a takeover")) {
                live.values_mut().for_each(forget);
            }
            account.attached.clone_from(&attachments);
            for binding in generated.values().flatten() {
                cluster.insert(binding.clone()).unwrap();
            }
            let mut stacks = Vec::new();
            for membership in (self.memberships)(&cluster, &case.settings) {
                let mut before = live.get(&membership.id).cloned().unwrap_or_default();
                if membership.id.is_borrowed() {
                    let lent = case.lent.iter().filter(|live| live.balancer.spec.name == membership.id.name());
                    before.balancers = lent.map(|live| (Balancer::MAIN.into(), live.clone())).collect();
                }
                let stack = account
                    .build(before.clone(), |facts| frontend::build(&membership, &cluster, &case.settings, facts));
                write!(text, "{stack}").unwrap();
                for route in before.routes.iter().filter(|route| stack.revoked.contains(&route.arn)) {
                    writeln!(text, "  revoked on port {}: {}", route.port, render::rule(&route.spec)).unwrap();
                }
                for one in &membership.departures {
                    let marks = format!(
                        "retain {}, paused {}, protection {:?}",
                        one.retain, one.paused, one.deletion_protection
                    );
                    writeln!(text, "  departs: {}, {:?}, {marks}", one.object, one.destination).unwrap();
                }
                text += &diagnostics(&stack.diagnostics);
                if !stack.balancers.is_empty() {
                    generated.entry(membership.id.clone()).or_default().extend(bindings(&stack));
                    attachments.extend(attached(&stack));
                    live.insert(membership.id, redeployed(&stack, before));
                }
                stacks.push(stack);
            }
            text += &(self.remarks)(&stacks, &cluster, &case.settings);
        }
        text
    }
}

pub fn diagnostics<'a>(found: impl IntoIterator<Item = &'a Diagnostic>) -> String {
    found.into_iter().map(|one| format!("  {:?} on {}: {one}\n", one.code.severity(), one.object)).collect()
}

#[derive(Clone)]
pub struct Case {
    pub name: String,
    pub settings: Settings,
    account: Offline,
    lent: Vec<LiveBalancer>,
    steps: Vec<(Option<String>, Vec<Value>)>,
}

pub fn cases(folder: &str) -> Vec<Case> {
    let entries = fs::read_dir(project_path("tests/golden").join(folder)).unwrap();
    let paths =
        entries.map(|entry| entry.unwrap().path()).filter(|path| path.extension().is_some_and(|end| end == "yaml"));
    let read = |path: &Path| Case::new(path.file_stem().unwrap().to_str().unwrap(), &fs::read_to_string(path).unwrap());
    let mut cases: Vec<_> = paths.map(|path| read(&path)).collect();
    assert!(!cases.is_empty(), "tests/golden/{folder} has no cases");
    cases.sort_by(|a, b| a.name.cmp(&b.name));
    cases
}

impl Case {
    fn new(name: &str, text: &str) -> Self {
        let directives = |label: &'static str| text.lines().filter_map(move |line| line.strip_prefix(label));
        let words = |label| directives(label).flat_map(str::split_whitespace);
        let certificate = |line: &str| {
            let mut words = line.split_whitespace().map(String::from);
            let arn = offline::arn("acm", &format!("certificate/{}", words.next().unwrap()));
            Certificate { arn, names: words.collect(), authority_arn: None }
        };
        let mut account = Offline::default();
        account.certificates = directives("# certificate:").map(certificate).collect();
        account.absent = words("# absent:").map(String::from).collect();
        account.blocks.extend(words("# blocks:").map(|cidr| cidr.parse::<ipnet::IpNet>().unwrap()));
        for line in directives("# inbound:") {
            let (group, cidrs) = line.trim().split_once(' ').unwrap();
            let permission = |cidr: &str| Permission {
                protocol: "-1".into(),
                from_port: -1,
                to_port: -1,
                source: Source::cidr(cidr.parse().unwrap()),
            };
            account.inbound.insert(group.into(), cidrs.split_whitespace().map(permission).collect());
        }
        let step = |(index, text): (usize, &str)| {
            let (title, yaml) = if index == 0 {
                (None, text)
            } else {
                text.split_once('\n').map(|(a, b)| (Some(a.into()), b)).unwrap()
            };
            (title, serde_saphyr::from_multiple(yaml).unwrap_or_else(|error| panic!("{name}: {error}")))
        };
        let steps = text.split("\n# then:").enumerate().map(step).collect();
        Self {
            name: name.into(),
            settings: Settings::for_tests(&words("# flags:").collect::<Vec<_>>()),
            account,
            lent: directives("# lent:").map(lent::balancer).collect(),
            steps,
        }
    }

    /// The title, the cluster and the account at each step.
    pub fn scenes(&self) -> impl Iterator<Item = (Option<&String>, Cluster, Offline)> {
        let mut cluster = Cluster::default();
        let mut account = self.account.clone();
        self.steps.iter().map(move |(title, manifests)| {
            for manifest in manifests {
                cluster.insert(manifest.clone()).unwrap_or_else(|error| panic!("{}: {error}", self.name));
                if let Some(data) = manifest["stringData"].as_object() {
                    let part = |key| manifest["metadata"][key].as_str().unwrap_or("default").to_owned();
                    let data = data.iter().map(|(key, value)| (key.clone(), Secret::new(value.as_str().unwrap())));
                    account.secrets.insert((part("namespace"), part("name")), data.collect());
                }
            }
            (title.as_ref(), cluster.clone(), account.clone())
        })
    }

    /// `None` if the case does not use the key.
    fn without(&self, entry: &Entry) -> Option<Self> {
        let mut bare = self.clone();
        let manifests = bare.steps.iter_mut().flat_map(|(_, manifests)| manifests);
        for annotations in
            manifests.filter_map(|manifest| manifest.pointer_mut("/metadata/annotations")?.as_object_mut())
        {
            annotations.retain(|key, _| !entry.covers(key));
        }
        (bare.steps != self.steps).then_some(bare)
    }
}
