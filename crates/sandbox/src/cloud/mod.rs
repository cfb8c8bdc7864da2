//! A local AWS account on one loopback endpoint, and the data plane of its load balancers.
//!
//! A request passes `wire` (decoding), `calls` (hooks, limits, policy, log) and one service's handler, which reads or
//! changes the `Account`. Parameters and results are JSON with the member names of AWS's API reference.

mod accelerator;
mod account;
mod acm;
mod calls;
mod conditions;
mod creations;
mod ec2;
mod elb;
mod error;
mod iam;
mod params;
mod plane;
mod protection;
mod rate_limits;
mod report;
mod route53;
mod seed;
mod service;
mod state;
mod sts;
mod tags;
#[cfg(test)]
mod tests;
mod wire;

use std::net::{IpAddr, SocketAddr};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};
use std::time::Duration;

use anyhow::Context;
use serde_json::Value;
use tokio::runtime::Runtime;

pub use calls::{Call, HookId, Verdict};
pub use conditions::{Conditions, Quotas};
pub use ec2::compute::{Family, Instance, Placement};
pub use error::ApiError;
pub use iam::Principal;
pub use plane::{Answer, Echo, NodeEndpoint, NodePort, Probe, Workload};
pub use seed::{
    ACCOUNT, API_CERTIFICATE, CLASSIC_WEB_ACL, CLUSTER, HOSTED_ZONE, NODE_SECURITY_GROUP, PRIVATE_SUBNETS,
    PUBLIC_SUBNETS, REGION, SHOP_CERTIFICATE, TRUST_STORE, VPC, WEB_ACL, WILDCARD_CERTIFICATE, ZONES,
};

use service::Service;
use state::State;

/// A handle on the account. It runs on a thread of its own, and stops when the last handle is dropped.
#[derive(Clone)]
pub struct Cloud(Arc<Shared>);

struct Shared {
    endpoint: SocketAddr,
    state: Mutex<State>,
    runtime: Option<Runtime>,
}

impl Drop for Shared {
    fn drop(&mut self) {
        // A plain drop blocks, which is not allowed when the last handle belongs to an async task.
        if let Some(runtime) = self.runtime.take() {
            runtime.shutdown_background();
        }
    }
}

/// What the cloud's own tasks hold, so that they do not keep it running.
#[derive(Clone)]
struct WeakCloud(Weak<Shared>);

impl WeakCloud {
    fn upgrade(&self) -> std::io::Result<Cloud> {
        self.0.upgrade().map(Cloud).ok_or_else(|| std::io::Error::other("the cloud has stopped"))
    }
}

impl Cloud {
    /// Starts an account that holds a cluster's VPC and no load balancer.
    pub fn start() -> anyhow::Result<Self> {
        let runtime =
            tokio::runtime::Builder::new_multi_thread().worker_threads(1).thread_name("cloud").enable_all().build()?;
        let socket = std::net::TcpListener::bind("127.0.0.1:0").context("cannot listen on loopback")?;
        socket.set_nonblocking(true)?;
        let state = Mutex::new(State::new(seed::account()));
        let cloud = Self(Arc::new(Shared { endpoint: socket.local_addr()?, state, runtime: Some(runtime) }));
        cloud.spawn(wire::serve(cloud.downgrade(), socket));
        Ok(cloud)
    }

    /// The value of `AWS_ENDPOINT_URL`.
    pub fn endpoint(&self) -> String {
        format!("http://{}", self.0.endpoint)
    }

    /// The environment that points an SDK or the `aws` CLI here, and away from any real account.
    pub fn env(&self, principal: Principal) -> Vec<(&'static str, String)> {
        let fixed = [
            ("AWS_ACCESS_KEY_ID", principal.access_key()),
            ("AWS_SECRET_ACCESS_KEY", "sandbox"),
            ("AWS_REGION", REGION),
            ("AWS_DEFAULT_REGION", REGION),
            ("AWS_EC2_METADATA_DISABLED", "true"),
            ("AWS_CONFIG_FILE", "/dev/null"),
            ("AWS_SHARED_CREDENTIALS_FILE", "/dev/null"),
        ];
        let fixed = fixed.map(|(name, value)| (name, value.to_owned()));
        [("AWS_ENDPOINT_URL", self.endpoint())].into_iter().chain(fixed).collect()
    }

    /// Holds `Principal::Controller` to the union of these IAM policy documents.
    pub fn set_policy(&self, documents: &[&Value]) -> anyhow::Result<()> {
        self.state().policy = Some(iam::Policy::parse(documents)?);
        Ok(())
    }

    /// Changes timing, quotas and limits.
    pub fn configure(&self, change: impl FnOnce(&mut Conditions)) {
        let state = &mut *self.state();
        let before = state.conditions.validation;
        change(&mut state.conditions);
        let delay = state.conditions.validation;
        if delay < before {
            state.change(|account| account.validate_certificates(delay));
        }
    }

    /// Makes a call as the account's owner: unpaged, and past policy, lag, hooks and the log.
    pub fn call(&self, service: &str, operation: &str, params: Value) -> Result<Value, ApiError> {
        let unknown = || ApiError::new("UnknownService", format!("The sandbox has no service '{service}'"));
        let service = Service::named(service).ok_or_else(unknown)?;
        self.state().execute(service, operation, &params, None)
    }

    /// Makes room in the VPC for a cluster beside [`CLUSTER`].
    pub fn add_cluster(&self, name: &str) {
        self.state().change(|account| seed::add_cluster(account, name));
    }

    /// Launches a node of [`CLUSTER`].
    pub fn add_instance(&self, zone: usize) -> Instance {
        self.add_instance_to(CLUSTER, zone)
    }

    /// Launches a node of a cluster into the private subnet of `ZONES[zone % 3]`.
    pub fn add_instance_to(&self, cluster: &str, zone: usize) -> Instance {
        let state = &mut *self.state();
        let instance = state.change(|account| account.launch(cluster, zone));
        state.workloads.clusters.insert(instance.id.clone(), cluster.into());
        instance
    }

    pub fn stop_instance(&self, id: &str) {
        self.state().change(|account| account.stop(id));
    }

    pub fn remove_instance(&self, id: &str) {
        self.state().change(|account| account.terminate(id));
    }

    /// Gives out a pod address, as the VPC CNI would.
    pub fn assign_address(&self, placement: Placement, family: Family) -> anyhow::Result<IpAddr> {
        self.state().change(|account| account.assign(&placement, family))
    }

    pub fn release_address(&self, address: IpAddr) {
        self.remove_workload(address);
        self.state().change(|account| account.release(address));
    }

    /// Says who answers at an address from now on.
    pub fn set_workload(&self, address: IpAddr, workload: Workload) {
        self.state().workloads.start(address, workload);
    }

    /// Says that the process at an address has exited.
    pub fn remove_workload(&self, address: IpAddr) {
        let state = &mut *self.state();
        state.workloads.stop(address, state.conditions.unhealthy_after + state.conditions.memory());
    }

    /// Replaces kube-proxy's table, which is the same on every node of a cluster.
    pub fn set_node_ports(&self, cluster: &str, ports: Vec<NodePort>) {
        self.state().workloads.node_ports.insert(cluster.into(), ports);
    }

    /// What the account holds, with names for generated ids, so that two runs can be compared.
    pub fn snapshot(&self) -> Value {
        report::snapshot(self.state().account())
    }

    /// What the account holds, for people.
    pub fn summary(&self) -> String {
        report::summary(&self.state().view(Duration::ZERO))
    }

    /// Everything that a controller could have created and the account still holds.
    pub fn leftovers(&self) -> Vec<String> {
        report::leftovers(self.state().account())
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.0.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn downgrade(&self) -> WeakCloud {
        WeakCloud(Arc::downgrade(&self.0))
    }

    fn spawn(&self, task: impl Future<Output = std::io::Result<()>> + Send + 'static) {
        if let Some(runtime) = &self.0.runtime {
            runtime.spawn(task);
        }
    }
}
