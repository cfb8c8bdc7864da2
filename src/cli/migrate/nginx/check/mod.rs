//! The command's check of its own output: generated requests go to the model of nginx, and to the ALBs.

mod balancers;
mod requests;

use std::collections::BTreeMap;

use lbc_core::model::matching;
use serde::Serialize;

use super::convert::{Fate, Output, Site};
use super::exchange::{Answer, Request};
use super::model::{CATCH_ALL, Nginx, Server};
use crate::cli::connect::text;
pub use balancers::Balancers;
use balancers::HostView;

#[derive(Serialize)]
pub struct Trial {
    pub request: Request,
    pub nginx: Answer,
    pub alb: Answer,
    /// The sources that have a say in nginx's answer.
    #[serde(skip)]
    pub sources: Vec<usize>,
}

#[derive(Default)]
pub struct Outcome {
    /// Of the converted hosts.
    pub trials: Vec<Trial>,
    /// For a name of nginx, a request that reaches a backend although it must not.
    pub leaks: BTreeMap<String, Trial>,
}

pub struct Check<'a> {
    pub nginx: &'a Nginx,
    pub fates: &'a BTreeMap<String, Fate>,
    pub sites: &'a [Site],
    pub outputs: &'a [Output],
    pub balancers: &'a Balancers,
}

impl Check<'_> {
    pub fn run(&self) -> Outcome {
        let homes = self.homes();
        let mut outcome = Outcome::default();
        for host in requests::hosts(self.nginx) {
            let site = self.sites.iter().position(|site| site.name == CATCH_ALL || matching::fits(&site.name, &host));
            let home = site.and_then(|site| homes.get(&site).copied()).unwrap_or(0);
            let has_https = site.is_some_and(|site| self.sites[site].certificate.is_some());
            self.try_host(&host, true, home, has_https, &mut outcome);
            self.try_host(&host, false, home, true, &mut outcome);
        }
        outcome
    }

    /// The place of each site's ALB.
    fn homes(&self) -> BTreeMap<usize, usize> {
        let homes = self.balancers.homes();
        let home = |output: &Output| {
            let metadata = &output.manifest["metadata"];
            Some((output.site, *homes.get(&(text(&metadata["namespace"]), text(&metadata["name"])))?))
        };
        self.outputs.iter().filter_map(home).collect()
    }

    /// A client can send any host to any of the ALBs, so all are tried for leaks.
    fn try_host(&self, host: &str, https: bool, home: usize, is_served: bool, outcome: &mut Outcome) {
        let Some(name) = self.nginx.name_for(host) else { return };
        let (server, fate) = (&self.nginx.servers[&name.host], self.fates[&name.host]);
        if fate == Fate::Proxied {
            return;
        }
        let views: Vec<_> = self.balancers.stacks.iter().map(|stack| HostView::new(stack, host, https)).collect();
        for request in requests::for_host(self.nginx, server, host, https) {
            let (nginx, location) = self.nginx.answer(&request);
            let mut sources = Vec::from_iter(location.and_then(|one| one.source).or(server.sources.first().copied()));
            let canary = location.and_then(|one| self.nginx.upstreams.alternative(one.backend.as_ref()?));
            sources.extend(canary.map(|canary| canary.source));
            let trial = |alb| Trial { request: request.clone(), nginx: nginx.clone(), alb, sources: sources.clone() };
            let answer_of = |place: usize| {
                views.get(place).and_then(Option::as_ref).map_or(Answer::NoConnection, |view| view.answer(&request))
            };
            if fate == Fate::LeftOut || !nginx.forwards() {
                let is_leak = |(place, answer): &(usize, Answer)| match fate == Fate::LeftOut || *place == home {
                    true => answer.forwards(),
                    false => nginx == Answer::Status(403) && reaches(answer, server),
                };
                if let Some((_, answer)) = (0..views.len()).map(|place| (place, answer_of(place))).find(is_leak) {
                    outcome.leaks.entry(name.text.clone()).or_insert_with(|| trial(answer));
                }
            }
            if fate == Fate::Converted && is_served && !sources.is_empty() {
                outcome.trials.push(trial(answer_of(home)));
            }
        }
    }
}

fn reaches(answer: &Answer, server: &Server) -> bool {
    let Answer::Forward { shares, .. } = answer else { return false };
    shares.backends().any(|backend| server.locations.iter().any(|location| location.backend.as_ref() == Some(backend)))
}

impl Trial {
    /// Why the answers differ, if they do. One example is shown for each cause.
    pub fn cause(&self) -> Option<&'static str> {
        use Answer::*;
        Some(match (&self.nginx, &self.alb) {
            (nginx, alb) if nginx == alb => return None,
            (Status(404), NoConnection) => return None,
            (_, Status(400)) => {
                "an ALB may not resolve //, .. and escapes as nginx does, so this host refuses them to protect its restricted paths"
            }
            (Redirect { status, .. }, Redirect { status: other, .. }) if status != other => {
                "an ALB redirects with 301 or 302 only, after which clients send a POST again as a GET"
            }
            (Redirect { .. }, Redirect { .. }) => "the redirect leads to another URL",
            (Forward { .. }, Redirect { .. }) if !self.request.https => "an ALB serves gRPC over HTTPS only",
            (Forward { .. }, Forward { .. }) if !self.request.headers.is_empty() => {
                "an ALB ignores letter case in headers and cookies"
            }
            _ if self.request.path().contains(|letter: char| letter.is_ascii_uppercase()) => {
                "the path is too long for an ALB to match it in both letter cases"
            }
            _ => "the answers differ",
        })
    }
}
