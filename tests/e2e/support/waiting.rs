//! Waiting for what a test expects. A wait fails at once if the controller dies.

use std::fmt::Debug;

use anyhow::{Context, ensure};
use lbc_sandbox::wait::{PATIENCE, Probe, until_unless};

use super::*;

impl Env {
    /// The condition returns a `bool`, an `Option` or a `Result`, whose last error is shown on failure.
    #[track_caller]
    pub fn wait<P: Probe>(&self, what: &str, condition: impl FnMut() -> P) -> P::Value {
        let hopeful = || match &*lock(&self.controller) {
            Some(Running { controller, stopped: false }) => controller.ensure_running(),
            _ => Ok(()),
        };
        must(until_unless(what, PATIENCE, hopeful, condition))
    }

    #[track_caller]
    pub fn wait_eq<E: Debug, T: Debug + PartialEq<E>>(&self, what: &str, expected: E, mut actual: impl FnMut() -> T) {
        self.wait(&format!("{what} to be {expected:?}"), || match actual() {
            value if value == expected => Ok(()),
            value => Err(format!("{value:?}")),
        });
    }

    /// The DNS name of an Ingress, a Service or a Gateway.
    #[track_caller]
    pub fn address(&self, object: &str) -> String {
        self.wait("an address", || {
            self.kube.address(object).with_context(|| format!("events {:?}", self.kube.events(object)))
        })
    }

    #[track_caller]
    pub fn wait_gone(&self, object: &str) {
        self.wait(&format!("{object} to go"), || match self.kube.find(object)? {
            Some(found) => Err(anyhow::anyhow!("finalizers {}", found["metadata"]["finalizers"])),
            None => Ok(()),
        });
    }

    /// The newest event with that reason whose message contains `text`.
    #[track_caller]
    pub fn wait_event(&self, object: &str, reason: &str, text: &str) -> Event {
        self.wait(&format!("a {reason} event on {object} that says {text:?}"), || {
            let events = self.kube.events(object)?;
            let found = events.iter().rfind(|event| event.reason == reason && event.message.contains(text));
            found.cloned().with_context(|| format!("{events:#?}"))
        })
    }

    /// Waits for exactly that many running pods, ready or not.
    #[track_caller]
    pub fn wait_pods(&self, app: &str, count: usize) -> Vec<Pod> {
        self.wait(&format!("{count} pods of {app}"), || {
            let pods = self.kube.pods(app)?;
            ensure!(pods.len() == count, "{pods:?}");
            Ok(pods)
        })
    }

    /// Waits until a request over a real connection is answered by a running pod of the app.
    #[track_caller]
    pub fn wait_served(&self, url: &str, app: &str) {
        self.wait(&format!("{app} to answer {url}"), || {
            let (reply, pods) = (self.request(url)?, self.kube.pods(app)?);
            ensure!(pods.iter().any(|pod| reply.pod().as_ref() == Some(&pod.name)), "{reply:?}");
            Ok(())
        });
    }

    /// Waits until a series of requests is answered by all of these pods, and by nothing else.
    #[track_caller]
    pub fn wait_spread(&self, url: &str, pods: &[Pod]) {
        self.wait(&format!("the answers to {url}"), || self.check_spread(url, pods));
    }

    #[track_caller]
    pub fn wait_account_empty(&self) {
        self.wait_eq("what is left in AWS", Vec::<String>::new(), || self.cloud.leftovers());
    }
}
