//! What the cloud's lock guards, and the account's recent past.

use std::collections::{BTreeMap, VecDeque};
use std::net::SocketAddr;
use std::time::{Duration, Instant};

use serde_json::Value;

use super::account::Account;
use super::calls::Traffic;
use super::conditions::Conditions;
use super::creations::Creations;
use super::error::{Result, refusal};
use super::iam::{Policy, Principal};
use super::plane::Workloads;
use super::service::{Handler, Request, Service};

pub struct State {
    account: Account,
    /// Earlier copies, oldest first, each with the time when it was replaced.
    history: VecDeque<(Instant, Account)>,
    creations: Creations,
    pub conditions: Conditions,
    pub policy: Option<Policy>,
    pub workloads: Workloads,
    pub traffic: Traffic,
    /// The loopback address of each DNS name and port that somebody has asked for.
    pub sockets: BTreeMap<(String, u16), SocketAddr>,
    /// Requests that the data plane has answered, which spreads them over the targets.
    pub requests: u32,
}

/// The account as it was at one time, beside the workloads as they are now.
#[derive(Clone, Copy)]
pub struct View<'a> {
    pub account: &'a Account,
    pub workloads: &'a Workloads,
    pub conditions: &'a Conditions,
    pub at: Instant,
}

impl State {
    pub fn new(account: Account) -> Self {
        Self {
            account,
            history: VecDeque::new(),
            creations: Creations::default(),
            conditions: Conditions::default(),
            policy: None,
            workloads: Workloads::default(),
            traffic: Traffic::default(),
            sockets: BTreeMap::new(),
            requests: 0,
        }
    }

    pub fn account(&self) -> &Account {
        &self.account
    }

    pub fn view(&self, lag: Duration) -> View<'_> {
        let now = Instant::now();
        let at = now.checked_sub(lag).unwrap_or(now);
        let earlier = self.history.iter().find(|(replaced, _)| *replaced > at);
        let account = earlier.map_or(&self.account, |(_, account)| account);
        View { account, workloads: &self.workloads, conditions: &self.conditions, at }
    }

    pub fn change<T>(&mut self, change: impl FnOnce(&mut Account) -> T) -> T {
        self.remember();
        change(&mut self.account)
    }

    /// Runs one call. `caller` is `None` for the owner's calls in this process, which are neither paged nor stale.
    pub fn execute(&mut self, service: Service, operation: &str, params: &Value, caller: Option<Principal>) -> Result {
        let conditions = self.conditions.clone();
        let request = Request { params, conditions: &conditions, caller };
        let is_lagged = caller.is_some_and(|caller| caller != Principal::Owner);
        let lag = if is_lagged { conditions.read_lag } else { Duration::ZERO };
        match service.handler(operation) {
            Some(Handler::Read(read)) => read(&self.view(lag), &request),
            Some(Handler::Write(write)) => {
                if is_lagged {
                    self.creations.check(params)?;
                }
                let reply = self.change(|account| write(account, &request))?;
                self.creations.record(operation, &reply, conditions.creation_lag);
                Ok(reply)
            }
            None => Err(refusal!("InvalidAction", "The sandbox's {} has no operation '{operation}'", service.name())),
        }
    }

    fn remember(&mut self) {
        let memory = self.conditions.memory();
        while self.history.front().is_some_and(|(replaced, _)| replaced.elapsed() >= memory) {
            self.history.pop_front();
        }
        if !memory.is_zero() {
            self.history.push_back((Instant::now(), self.account.clone()));
        }
    }
}
