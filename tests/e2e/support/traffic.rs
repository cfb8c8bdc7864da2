//! Watching a route while it changes.

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use lbc_sandbox::cloud::{Answer, Cloud, HookId, Probe, Verdict};

use super::*;

/// Asks for every answer that a request could get: after each write to AWS, and steadily in between.
pub struct Traffic {
    cloud: Cloud,
    wrong: Arc<Mutex<BTreeSet<String>>>,
    stopped: Arc<AtomicBool>,
    hook: HookId,
    client: Option<JoinHandle<()>>,
}

/// The answers to `url` that come from no pod of these apps.
fn wrong_answers(cloud: &Cloud, dns_name: &str, url: &str, apps: &[impl AsRef<str>]) -> Vec<Answer> {
    let is_right = |pod: &str| apps.iter().any(|app| pod.starts_with(&format!("{}-", app.as_ref())));
    let mut answers = cloud.probe_all(dns_name, &Probe::get(url));
    answers.retain(|answer| !answer.pod().is_some_and(is_right));
    answers
}

fn host(url: &str) -> &str {
    url.split(['/', ':']).nth(3).expect("a URL with a scheme")
}

impl Env {
    /// Whether each answer that `url` could get now comes from a pod of this app.
    pub fn serves(&self, url: &str, app: &str) -> Result<(), String> {
        self.serves_at(host(url), url, app)
    }

    pub fn serves_at(&self, dns_name: &str, url: &str, app: &str) -> Result<(), String> {
        wrong_answers(&self.cloud, dns_name, url, &[app])
            .first()
            .map_or(Ok(()), |answer| Err(format!("{url}: {answer}")))
    }

    /// Waits until the first of these apps serves `url`, and from then on notes each answer that none of them gave.
    #[track_caller]
    pub fn traffic(&self, url: &str, apps: &[&str]) -> Traffic {
        self.traffic_at(host(url), url, apps)
    }

    /// The same for a URL whose host is an alias of a load balancer's DNS name.
    #[track_caller]
    pub fn traffic_at(&self, dns_name: &str, url: &str, apps: &[&str]) -> Traffic {
        self.wait("the route to serve", || self.serves_at(dns_name, url, apps[0]));
        let dns_name = dns_name.to_owned();
        let (wrong, stopped) = (Arc::<Mutex<BTreeSet<String>>>::default(), Arc::<AtomicBool>::default());
        let (noted, url, apps) =
            (wrong.clone(), url.to_owned(), Vec::from_iter(apps.iter().map(|app| app.to_string())));
        let check = move |cloud: &Cloud, when: &str| {
            lock(&noted)
                .extend(wrong_answers(cloud, &dns_name, &url, &apps).iter().map(|answer| format!("{when}: {answer}")));
        };
        let (cloud, stop, check_steadily) = (self.cloud.clone(), stopped.clone(), check.clone());
        let client = thread::spawn(move || {
            while !stop.load(Ordering::Relaxed) {
                check_steadily(&cloud, "between writes");
                thread::sleep(Duration::from_millis(20));
            }
        });
        let hook = self.cloud.after_call(move |cloud, call| {
            if call.is_write() {
                check(cloud, &format!("after {}", call.operation));
            }
            Verdict::Proceed
        });
        Traffic { cloud: self.cloud.clone(), wrong, stopped, hook, client: Some(client) }
    }
}

impl Traffic {
    /// Stops watching, and returns each kind of wrong answer with when it was seen.
    pub fn losses(mut self) -> Vec<String> {
        self.stop();
        lock(&self.wrong).iter().cloned().collect()
    }

    #[track_caller]
    pub fn assert_unbroken(self) {
        assert_eq!(self.losses(), [""; 0], "requests were lost");
    }

    fn stop(&mut self) {
        self.cloud.remove_hook(self.hook);
        self.stopped.store(true, Ordering::Relaxed);
        self.client.take().map(JoinHandle::join);
    }
}

impl Drop for Traffic {
    fn drop(&mut self) {
        self.stop();
    }
}
