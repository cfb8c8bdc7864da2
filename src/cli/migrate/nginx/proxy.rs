//! `--keep-proxy`: which blocked hosts the ALB can hand to the nginx that still runs.

use lbc_core::annotations::quote;

use super::audit::Audit;
use super::config::Config;
use super::convert::{Effect, Forward, TargetSettings, overlap};
use super::exchange::Backend;
use super::findings::BehindAlb;
use super::input::{Class, Entrance, Objects, identity};
use super::model::NameKind;
use crate::cli::connect::each;

pub struct Proxy {
    pub namespace: String,
    pub service: String,
    hides_tls: bool,
}

impl Proxy {
    /// The one of `stated` that leads to the class's nginx, with its place there.
    pub fn of(
        class: &Class,
        stated: &[String],
        objects: &Objects,
        is_only_class: bool,
    ) -> Result<Option<(usize, Self)>, String> {
        let installation = &class.installation;
        let is_own = |name: &String| {
            let mut own = installation.services.iter().map(|service| identity(service));
            own.any(|(_, namespace, service)| *name == format!("{namespace}/{service}"))
        };
        let guess = (is_only_class && installation.workload.is_none() && !stated.is_empty()).then_some(0);
        let Some(place) = stated.iter().position(is_own).or(guess) else { return Ok(None) };
        if let Some(key) = installation.config.refuses_alb {
            return Err(format!(
                "--keep-proxy: with {key} in its ConfigMap, nginx refuses an ALB's connections; run a second nginx without it"
            ));
        }
        let (namespace, service) = stated[place].split_once('/').unwrap_or_default();
        let manifest = objects.get("Service", namespace, service);
        let has_port =
            |number: u16| manifest.is_none_or(|one| each(&one["spec"]["ports"]).any(|port| port["port"] == number));
        if !has_port(80) || !has_port(443) || (manifest.is_none() && objects.is_whole_cluster) {
            return Err(format!(
                "--keep-proxy: there is no Service {} with the ports 80 and 443",
                quote(&stated[place])
            ));
        }
        let hides_tls = manifest.is_some_and(|manifest| Entrance::of_service(manifest).hides_tls);
        Ok(Some((place, Self { namespace: namespace.into(), service: service.into(), hides_tls })))
    }

    /// nginx gets each request by the protocol that the client used, so that its redirects work as before.
    pub fn effect(&self, https: bool) -> Effect {
        let port = if https { "443" } else { "80" }.into();
        let backend = Backend { namespace: self.namespace.clone(), service: self.service.clone(), port };
        let targets = TargetSettings { https: https && !self.hides_tls, ..TargetSettings::default() };
        Effect::Forward(Forward { weights: vec![(backend, 1)], targets, ..Forward::default() })
    }
}

/// Why a blocked host cannot be forwarded to nginx.
pub fn refusal(host: &str, audit: &Audit, config: &Config) -> Option<String> {
    const FIX: &str = "set enable-real-ip to true and proxy-real-ip-cidr to the ALB's subnets in nginx's ConfigMap";
    match need(host, audit) {
        BehindAlb::Fails => return Some("what it needs does not work with an ALB in front of nginx".into()),
        _ if config.sees_clients_behind_alb() => return None,
        BehindAlb::NeedsClientAddress => {
            return Some(format!("it goes by the client's address, and nginx would see the ALB's; {FIX}"));
        }
        BehindAlb::Works => {}
    }
    // nginx reads the Host header for itself, so whatever a wide rule hands it may end at any host below that rule.
    let names = &audit.nginx.names;
    let mut wide = names.iter().filter(|name| name.host == host && name.kind > NameKind::Exact);
    let below = wide.find_map(|wide| {
        names.iter().find(|other| overlap(&wide.text, &other.text) && need(&other.host, audit) != BehindAlb::Works)
    })?;
    Some(format!(
        "requests for {} could reach nginx through it, and nginx would see the ALB's address; {FIX}",
        quote(&below.text)
    ))
}

fn need(host: &str, audit: &Audit) -> BehindAlb {
    let sources = audit.nginx.servers.get(host).into_iter().flat_map(|server| &server.sources);
    let of_sources = sources.flat_map(|place| {
        let directives = &audit.nginx.sources[*place].directives;
        let lists = (!directives.access.is_open()).then_some(BehindAlb::NeedsClientAddress);
        directives.protocol.is_grpc().then_some(BehindAlb::Fails).or(lists)
    });
    let of_obstacles = audit.obstacles.get(host).into_iter().flatten().map(|obstacle| obstacle.behind_alb);
    of_sources.chain(of_obstacles).max().unwrap_or(BehindAlb::Works)
}
