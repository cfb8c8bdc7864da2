//! Sending an object's requests through the sandbox's model of the load balancers.

use std::collections::BTreeSet;

use super::world::{Client, HTTPS, Name, Request};
use crate::support::cloud::{Answer, Cloud, Probe};
use crate::support::json;

pub struct Balancer {
    pub dns_name: String,
    pub internal: bool,
    pub speaks_http: bool,
}

pub fn balancers(cloud: &Cloud) -> Vec<Balancer> {
    let reply = cloud.call("elbv2", "DescribeLoadBalancers", json!({})).unwrap();
    let balancers = reply["LoadBalancers"].as_array().unwrap().iter().map(|found| Balancer {
        dns_name: found["DNSName"].as_str().unwrap().to_owned(),
        internal: found["Scheme"] == "internal",
        speaks_http: found["Type"] == "application",
    });
    balancers.collect()
}

#[derive(Clone, Copy, PartialEq)]
pub enum Credentials {
    All,
    NoLogin,
    NoCertificate,
}

#[derive(Clone, Copy)]
pub struct Visit<'a> {
    pub cloud: &'a Cloud,
    pub address: &'a str,
    pub owner: Name,
    pub request: Request,
    pub client: Client,
    pub port: u16,
}

impl Visit<'_> {
    pub fn url(&self) -> String {
        if !self.owner.kind().speaks_http() {
            return format!("tcp://:{}", self.port);
        }
        let scheme = if self.port == HTTPS { "https" } else { "http" };
        format!("{scheme}://{}:{}{}", self.request.host.name(), self.port, self.request.path.of(self.owner))
    }

    /// The pods that answer a rightful client, which checks certificates and follows a redirect. It is an error if any
    /// share of such requests ends anywhere but at the owner's backends.
    pub fn served_by(&self) -> Result<BTreeSet<String>, String> {
        let ask = |url: &str| self.cloud.probe_all(self.address, &self.probe(url, Credentials::All).verifying());
        let mut answers = ask(&self.url());
        let mut way = self.url();
        if let [Answer::Redirect { location, .. }] = &answers[..] {
            way = format!("{way} -> {location}");
            answers = ask(location);
        }
        let pod = |answer: &Answer| match answer.pod() {
            Some(pod) if self.is_the_owners(answer) => Ok(pod.to_owned()),
            Some(_) => Err(format!("{way}: {answer}, by another object's route")),
            None => Err(format!("{way}: {answer}")),
        };
        answers.iter().map(pod).collect()
    }

    /// Whether any share of such requests gets straight to one of the owner's backends.
    pub fn gets_through(&self, credentials: Credentials) -> bool {
        let answers = self.cloud.probe_all(self.address, &self.probe(&self.url(), credentials));
        answers.iter().any(|answer| self.is_the_owners(answer))
    }

    /// An error page of the load balancer's own that any share of such requests gets.
    pub fn error(&self) -> Option<Answer> {
        let answers = self.cloud.probe_all(self.address, &self.probe(&self.url(), Credentials::All));
        answers.into_iter().find(|answer| matches!(answer, Answer::Error { .. }))
    }

    fn probe(&self, url: &str, credentials: Credentials) -> Probe {
        let probe = Probe::get(url).from(self.client.address());
        match credentials {
            Credentials::All => probe.logged_in().client_certificate(),
            Credentials::NoLogin => probe.client_certificate(),
            Credentials::NoCertificate => probe.logged_in(),
        }
    }

    fn is_the_owners(&self, answer: &Answer) -> bool {
        matches!(answer, Answer::Pod(echo) if echo.port % 10 == self.owner.digit())
    }
}
