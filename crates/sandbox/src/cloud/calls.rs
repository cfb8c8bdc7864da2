//! The way of a call from the wire to its handler: latency, hooks, rate limits, policy and the log.

use std::sync::Arc;
use std::time::{Duration, Instant};

use serde_json::Value;

use super::Cloud;
use super::error::{ApiError, Result};
use super::iam::{self, Principal};
use super::rate_limits::Buckets;
use super::service::Service;
use super::state::State;

/// A call that came over the wire from anyone but the owner.
#[derive(Clone, Debug)]
pub struct Call {
    pub service: &'static str,
    pub operation: String,
    pub params: Value,
    /// The code that it was refused with.
    pub error: Option<String>,
    pub at: Instant,
}

impl Call {
    pub fn is_write(&self) -> bool {
        is_write(&self.operation)
    }
}

pub(super) fn is_write(operation: &str) -> bool {
    !["Describe", "List", "Get", "Assume"].iter().any(|verb| operation.starts_with(verb))
}

/// What a hook makes of a call.
#[derive(Clone, Debug)]
pub enum Verdict {
    Proceed,
    /// Reply with this error. After a call, its effect stays.
    Refuse(ApiError),
    Delay(Duration),
    /// Close the connection without a reply. Before a call, it never happens; after it, its effect stays.
    Disconnect,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct HookId(u64);

#[derive(Clone, Copy, PartialEq)]
enum Moment {
    Before,
    After,
}

type Hook = Arc<dyn Fn(&Cloud, &Call) -> Verdict + Send + Sync>;

pub(super) struct Traffic {
    log: Vec<Call>,
    last_call: Instant,
    hooks: Vec<(HookId, Moment, Hook)>,
    hooks_added: u64,
    buckets: Buckets,
}

impl Default for Traffic {
    fn default() -> Self {
        Self {
            log: Vec::new(),
            last_call: Instant::now(),
            hooks: Vec::new(),
            hooks_added: 0,
            buckets: Buckets::default(),
        }
    }
}

impl Cloud {
    /// The log, oldest call first.
    pub fn calls(&self) -> Vec<Call> {
        self.state().traffic.log.clone()
    }

    /// The log, which starts anew.
    pub fn take_calls(&self) -> Vec<Call> {
        std::mem::take(&mut self.state().traffic.log)
    }

    pub fn call_count(&self) -> usize {
        self.state().traffic.log.len()
    }

    /// The time since the last logged call.
    pub fn idle_for(&self) -> Duration {
        self.state().traffic.last_call.elapsed()
    }

    /// Runs `hook` before each call. No other call proceeds meanwhile.
    pub fn before_call(&self, hook: impl Fn(&Cloud, &Call) -> Verdict + Send + Sync + 'static) -> HookId {
        self.add_hook(Moment::Before, Arc::new(hook))
    }

    /// Runs `hook` when a call has had its effect, before its reply is sent and before any other call proceeds.
    pub fn after_call(&self, hook: impl Fn(&Cloud, &Call) -> Verdict + Send + Sync + 'static) -> HookId {
        self.add_hook(Moment::After, Arc::new(hook))
    }

    pub fn remove_hook(&self, id: HookId) {
        self.state().traffic.hooks.retain(|(other, ..)| *other != id);
    }

    fn add_hook(&self, moment: Moment, hook: Hook) -> HookId {
        let traffic = &mut self.state().traffic;
        traffic.hooks_added += 1;
        let id = HookId(traffic.hooks_added);
        traffic.hooks.push((id, moment, hook));
        id
    }

    /// The reply to a call from the wire, or `None` if the connection is to be closed instead.
    pub(super) async fn answer(
        &self,
        caller: Principal,
        service: Service,
        operation: &str,
        params: Value,
    ) -> Option<Result> {
        if caller == Principal::Owner {
            return Some(self.state().execute(service, operation, &params, Some(caller)));
        }
        let one_way = self.state().conditions.latency / 2;
        pause(one_way).await;
        let mut call =
            Call { service: service.name(), operation: operation.into(), params, error: None, at: Instant::now() };
        let admitted = self.consult(Moment::Before, &call).await?;
        let result = {
            let mut state = self.state();
            let result = admitted
                .and_then(|()| admit(&mut state, caller, service, &call))
                .and_then(|()| state.execute(service, operation, &call.params, Some(caller)));
            call.error = result.as_ref().err().map(|error| error.code.clone());
            call.at = Instant::now();
            state.traffic.last_call = call.at;
            state.traffic.log.push(call.clone());
            result
        };
        let delivered = self.consult(Moment::After, &call).await?;
        pause(one_way).await;
        Some(delivered.and(result))
    }

    async fn consult(&self, moment: Moment, call: &Call) -> Option<Result<()>> {
        // Copied, because a hook may use the cloud and so needs the lock.
        let hooks = self.state().traffic.hooks.clone();
        for (_, _, hook) in hooks.into_iter().filter(|(_, when, _)| *when == moment) {
            match hook(self, call) {
                Verdict::Proceed => {}
                Verdict::Delay(delay) => pause(delay).await,
                Verdict::Refuse(error) => return Some(Err(error)),
                Verdict::Disconnect => return None,
            }
        }
        Some(Ok(()))
    }
}

fn admit(state: &mut State, caller: Principal, service: Service, call: &Call) -> Result<()> {
    if state.conditions.rate_limits {
        state.traffic.buckets.take(service, &call.operation)?;
    }
    iam::authorize(caller, state.policy.as_ref(), &state.view(Duration::ZERO), service, call)
}

async fn pause(duration: Duration) {
    if !duration.is_zero() {
        tokio::time::sleep(duration).await;
    }
}
