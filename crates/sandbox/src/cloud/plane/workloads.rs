//! Who answers at which address: the cluster's side of the data plane.

use std::collections::HashMap;
use std::net::{IpAddr, SocketAddr};
use std::time::{Duration, Instant};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Workload {
    pub namespace: String,
    pub pod: String,
    /// Empty for every port.
    pub ports: Vec<u16>,
    /// Whether it passes a load balancer's health checks.
    pub healthy: bool,
    /// If set, a health check of any other path gets a 404.
    pub check_path: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct NodePort {
    pub port: u16,
    /// `externalTrafficPolicy: Local`: a node forwards only to its own pods.
    pub local: bool,
    /// The Service's `healthCheckNodePort`.
    pub health_port: Option<u16>,
    pub endpoints: Vec<NodeEndpoint>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct NodeEndpoint {
    pub address: SocketAddr,
    pub instance: Option<String>,
}

#[derive(Default)]
pub struct Workloads {
    processes: HashMap<IpAddr, Process>,
    /// The cluster of each instance.
    pub clusters: HashMap<String, String>,
    /// By cluster.
    pub node_ports: HashMap<String, Vec<NodePort>>,
}

struct Process {
    workload: Workload,
    exited: Option<Instant>,
    /// When it last began to pass health checks, and when it ceased to.
    passing: Option<(Instant, Option<Instant>)>,
}

impl Process {
    fn set_passing(&mut self, passes: bool) {
        match (&mut self.passing, passes) {
            (Some((_, ceased @ None)), false) => *ceased = Some(Instant::now()),
            (None | Some((_, Some(_))), true) => self.passing = Some((Instant::now(), None)),
            _ => {}
        }
    }
}

impl Workloads {
    pub fn start(&mut self, address: IpAddr, workload: Workload) {
        let (passing, healthy) = (self.processes.get(&address).and_then(|process| process.passing), workload.healthy);
        let mut process = Process { workload, exited: None, passing };
        process.set_passing(healthy);
        self.processes.insert(address, process);
    }

    /// Health checks take time to notice, so processes are remembered for `memory` after they exit.
    pub fn stop(&mut self, address: IpAddr, memory: Duration) {
        if let Some(process) = self.processes.get_mut(&address) {
            process.exited.get_or_insert_with(Instant::now);
            process.set_passing(false);
        }
        self.processes.retain(|_, process| process.exited.is_none_or(|at| at.elapsed() < memory));
    }

    fn process(&self, address: SocketAddr) -> Option<&Process> {
        let listens =
            |process: &&Process| process.workload.ports.is_empty() || process.workload.ports.contains(&address.port());
        self.processes.get(&address.ip()).filter(listens)
    }

    pub fn answering(&self, address: SocketAddr) -> Option<&Workload> {
        self.process(address).filter(|process| process.exited.is_none()).map(|process| &process.workload)
    }

    /// Since when checks at this address have passed, if they still did at `at` or within `grace` before.
    pub fn passing_since(&self, address: SocketAddr, at: Instant, grace: Duration) -> Option<Instant> {
        let (since, ceased) = self.process(address)?.passing?;
        ceased.is_none_or(|ceased| at < ceased + grace).then_some(since)
    }

    /// The pods that kube-proxy on an instance forwards a port to, or whose presence it reports there.
    pub fn behind(&self, instance: &str, port: u16) -> Vec<SocketAddr> {
        let table = self.clusters.get(instance).and_then(|cluster| self.node_ports.get(cluster));
        let services =
            table.into_iter().flatten().filter(|service| service.port == port || service.health_port == Some(port));
        let reachable = |service: &NodePort, endpoint: &NodeEndpoint| {
            !service.local || endpoint.instance.as_deref() == Some(instance)
        };
        let endpoints =
            services.flat_map(|service| service.endpoints.iter().filter(move |endpoint| reachable(service, endpoint)));
        endpoints.map(|endpoint| endpoint.address).collect()
    }
}
