//! The owners of the load balancers that a walk borrows, and what they do meanwhile.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::ops::RangeInclusive;

use anyhow::Result;
use lbc_sandbox::wait::{PATIENCE, until};

use super::steps::{Edit, Meddling, Step};
use super::world::{Borrowed, HTTPS};
use crate::support::cloud::{
    API_CERTIFICATE, CLUSTER, Call, Cloud, Probe, SHOP_CERTIFICATE, TRUST_STORE, Verdict, WILDCARD_CERTIFICATE,
};
use crate::support::{Lender, Value, json};

/// Narrow, so that the controller's rules and the owner's get in each other's way.
pub const BAND: RangeInclusive<u64> = 1000..=1059;
/// Below the band, inside it, and above it.
const FIRST_PRIORITIES: [u64; 5] = [1030, 1000, 999, 1060, 1059];

pub struct Lenders {
    albs: BTreeMap<Borrowed, Alb>,
    nlbs: Vec<Lender>,
    /// What is left of the current step's.
    pub meddling: Option<Meddling>,
}

impl Lenders {
    /// Creates the load balancers that these steps name.
    pub fn of(cloud: &Cloud, steps: &[Step]) -> Result<Self> {
        let mut named = BTreeSet::new();
        for step in steps {
            for edit in &step.edits {
                if let Edit::Borrow(Some(borrowed)) = edit {
                    named.insert((*borrowed, step.object.kind().speaks_http()));
                }
            }
        }
        let mut lenders = Self { albs: BTreeMap::new(), nlbs: Vec::new(), meddling: None };
        for (borrowed, speaks_http) in named {
            match speaks_http {
                true => drop(lenders.albs.insert(borrowed, Alb::new(cloud, borrowed))),
                false => lenders.nlbs.push(nlb(cloud, borrowed)),
            }
        }
        if let Some(dns_name) = lenders.serving_everything() {
            until("the owner's server", PATIENCE, || cloud.probe(dns_name, &Probe::get("/")).pod().is_some())?;
        }
        Ok(lenders)
    }

    /// The DNS name of the ALB whose owner serves every request that nobody else takes.
    pub fn serving_everything(&self) -> Option<&str> {
        self.albs.get(&Borrowed::Open).map(|alb| alb.lender.dns_name.as_str())
    }

    pub fn check_respected(&self) -> Result<(), String> {
        self.all().try_for_each(Lender::check_respected)
    }

    pub fn check_vacated(&self) -> Result<(), String> {
        self.all().try_for_each(|lender| match lender.additions() {
            left if left.is_empty() => Ok(()),
            left => Err(format!("after deletion {} still has {left:?}", lender.dns_name)),
        })
    }

    /// Meddles at the worst moment: when the controller has read the rules, and is about to write.
    pub fn before(&mut self, call: &Call) -> Verdict {
        let Some(meddling) = self.meddling.filter(|_| call.is_write()) else { return Verdict::Proceed };
        self.meddling = match meddling {
            Meddling::Add { priority } => {
                self.albs.values_mut().for_each(|alb| alb.add_everywhere(priority));
                None
            }
            Meddling::Remove => {
                self.albs.values_mut().for_each(Alb::remove_oldest);
                None
            }
            Meddling::Snatch(times) => {
                let left = times.saturating_sub(self.albs.values_mut().any(|alb| alb.snatch(&call.params)).into());
                (left > 0).then_some(Meddling::Snatch(left))
            }
        };
        Verdict::Proceed
    }

    fn all(&self) -> impl Iterator<Item = &Lender> {
        self.albs.values().map(|alb| &alb.lender).chain(&self.nlbs)
    }
}

fn lender(cloud: &Cloud, borrowed: Borrowed, speaks_http: bool) -> Lender {
    let shared = borrowed.shared(false);
    let settings = json!({
        "Type": if speaks_http { "application" } else { "network" },
        "Scheme": if shared.internal { "internal" } else { "internet-facing" },
    });
    Lender::new(cloud, &borrowed.name(speaks_http), shared.sources.ranges(), settings)
}

/// It has listeners of its own beside the lent ports, and among them.
fn nlb(cloud: &Cloud, borrowed: Borrowed) -> Lender {
    let mut lender = lender(cloud, borrowed, false);
    let actions = lender.forward_to_own_server();
    for port in [22, 442] {
        lender.listen(port, json!({"Protocol": "TCP", "DefaultActions": actions}));
    }
    lender.lend(CLUSTER, if borrowed == Borrowed::Open { "80 440-450 8080" } else { "80 440-450" });
    lender
}

struct Alb {
    lender: Lender,
    /// For each port, the rules that take no request of the walk's, oldest first.
    spare_rules: BTreeMap<u16, VecDeque<String>>,
}

impl Alb {
    fn new(cloud: &Cloud, borrowed: Borrowed) -> Self {
        let mut lender = lender(cloud, borrowed, true);
        for port in borrowed.ports() {
            lender.listen(*port, if *port == HTTPS { https(borrowed) } else { json!({}) });
        }
        match borrowed {
            Borrowed::Open => {
                let actions = lender.forward_to_own_server();
                for port in borrowed.ports() {
                    lender.add_rule(*port, 40_000, "/*", &actions).unwrap();
                }
            }
            Borrowed::Guarded => lender.add_certificate(HTTPS, SHOP_CERTIFICATE),
        }
        lender.lend(CLUSTER, &format!("{}-{}", BAND.start(), BAND.end()));
        let mut alb = Self { lender, spare_rules: borrowed.ports().iter().map(|port| (*port, [].into())).collect() };
        FIRST_PRIORITIES.into_iter().for_each(|priority| alb.add_everywhere(priority));
        alb
    }

    fn add_everywhere(&mut self, priority: u64) {
        for port in Vec::from_iter(self.spare_rules.keys().copied()) {
            self.add(port, priority);
        }
    }

    /// Whether the priority was free.
    fn add(&mut self, port: u16, priority: u64) -> bool {
        let added = self.lender.add_rule(port, priority, &format!("/owner/{priority}"), &Lender::answer(200));
        added.map(|arn| self.spare_rules.entry(port).or_default().push_back(arn)).is_ok()
    }

    fn remove_oldest(&mut self) {
        self.spare_rules.values_mut().filter_map(VecDeque::pop_front).for_each(|arn| self.lender.remove_rule(&arn));
    }

    /// Takes a priority that `CreateRule` or `SetRulePriorities` with these parameters asks for.
    fn snatch(&mut self, params: &Value) -> bool {
        let moves = params["RulePriorities"].as_array().into_iter().flatten().map(|pair| (pair, "RuleArn"));
        moves.chain([(params, "ListenerArn")]).any(|(wish, member)| {
            let port = wish[member].as_str().and_then(|arn| self.lender.port_of(arn));
            port.zip(wish["Priority"].as_u64()).is_some_and(|(port, priority)| self.add(port, priority))
        })
    }
}

/// The open ALB has none of the certificates that objects want, and the guarded one has both.
fn https(borrowed: Borrowed) -> Value {
    match borrowed {
        Borrowed::Open => json!({"Protocol": "HTTPS", "Certificates": [{"CertificateArn": API_CERTIFICATE}]}),
        Borrowed::Guarded => json!({
            "Protocol": "HTTPS",
            "Certificates": [{"CertificateArn": WILDCARD_CERTIFICATE}],
            "MutualAuthentication": {"Mode": "verify", "TrustStoreArn": TRUST_STORE},
        }),
    }
}
