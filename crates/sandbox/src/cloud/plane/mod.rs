//! The data plane: where a request to a load balancer would go. Nothing here connects to anything; the pod's answer
//! is made up from what `Workloads` knows.

mod health;
mod matching;
mod probe;
mod routing;
mod sockets;
mod workloads;

pub(super) use health::Health;
pub use probe::{Answer, Echo, Probe};
pub(super) use workloads::Workloads;
pub use workloads::{NodeEndpoint, NodePort, Workload};

use super::Cloud;

impl Cloud {
    /// The answer that a request gets now. Successive requests spread over weights and targets.
    pub fn probe(&self, dns_name: &str, probe: &Probe) -> Answer {
        let mut state = self.state();
        state.requests = state.requests.wrapping_add(1);
        // Multiples of the golden ratio cover the unit interval evenly, so small samples already show the weights.
        let mut point = (f64::from(state.requests) * 0.618_033_988_749_895).fract();
        let mut outcomes = state.view(state.conditions.propagation).route(dns_name, probe);
        let chosen = outcomes.iter().position(|(share, _)| {
            point -= share;
            point < 0.0
        });
        outcomes.swap_remove(chosen.unwrap_or(0)).1
    }

    /// Every answer that a request could get now.
    pub fn probe_all(&self, dns_name: &str, probe: &Probe) -> Vec<Answer> {
        let state = self.state();
        let mut answers = Vec::new();
        for (_, answer) in state.view(state.conditions.propagation).route(dns_name, probe) {
            if !answers.contains(&answer) {
                answers.push(answer);
            }
        }
        answers
    }
}
