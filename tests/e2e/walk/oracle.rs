//! What must hold for one object after every call.
//!
//! An object has *arrived* when the account treats requests just as its manifest says. From then on, each request that
//! was served must be served for as long as every later manifest wants it, and whatever all those manifests forbid
//! must stay impossible.

use std::time::{Duration, Instant};

use super::visit::{Balancer, Credentials, Visit};
use super::world::{Client, Group, HTTPS, Kind, Name, Object, PORTS, Request, Sources, World};
use crate::support::cloud::Cloud;

#[derive(Clone, Copy)]
struct Promise {
    request: Request,
    client: Client,
    /// `None` for any port, which outlasts a change of ports.
    port: Option<u16>,
}

impl Promise {
    fn ports(&self) -> impl Iterator<Item = u16> {
        PORTS.into_iter().filter(|port| self.port.is_none_or(|only| only == *port))
    }
}

/// A DNS name, and when it was last seen in the object's status.
struct Address {
    dns_name: String,
    seen: Instant,
}

pub struct Oracle {
    name: Name,
    current: Option<Object>,
    /// The manifests since it last arrived, that one included.
    versions: Vec<Object>,
    promises: Vec<Promise>,
    /// The current one comes last.
    addresses: Vec<Address>,
    /// Its group may have several load balancers. It can move between them at any time, and have rules on all.
    has_met_the_crowd: bool,
}

impl Oracle {
    pub fn new(name: Name) -> Self {
        Self {
            name,
            current: None,
            versions: Vec::new(),
            promises: Vec::new(),
            addresses: Vec::new(),
            has_met_the_crowd: false,
        }
    }

    pub fn name(&self) -> Name {
        self.name
    }

    /// To be called before the world's manifests are applied.
    pub fn expect(&mut self, world: &World) {
        self.current = world.objects.get(&self.name).cloned();
        self.has_met_the_crowd |= world.crowded && self.name.kind() == Kind::Ingress;
        let Some(object) = &self.current else { return self.promises.clear() };
        if !self.versions.contains(object) {
            self.versions.push(object.clone());
        }
        // A load balancer has one scheme and one set of security groups, so a neighbour's restriction is the object's too.
        let is_neighbour = |other: &&Object| self.versions.iter().any(|version| version.shares_with(other));
        let neighbours: Vec<&Object> = world.objects.values().filter(is_neighbour).collect();
        self.promises.retain(|promise| {
            promise.ports().any(|port| object.wants(promise.request, promise.client, port))
                && neighbours.iter().all(|neighbour| neighbour.shared_beside(Sources::Everyone).admits(promise.client))
        });
    }

    pub fn is_idle(&self) -> bool {
        self.versions.is_empty()
    }

    /// Whether its status may get another address at any moment.
    pub fn is_moving(&self) -> bool {
        let place = |version: &Object| (version.group, version.borrowed, version.shared.internal);
        let changes_place = self.versions.iter().any(|version| place(version) != place(&self.versions[0]));
        !self.promises.is_empty() && (changes_place || self.has_met_the_crowd)
    }

    /// `seen` is a time before the status was read.
    pub fn see_address(&mut self, dns_name: String, seen: Instant) {
        self.addresses.retain(|address| address.dns_name != dns_name);
        self.addresses.push(Address { dns_name, seen });
    }

    /// Every promise is kept at the address in the status, and at earlier ones for as long as DNS may return them.
    pub fn check_served(&self, cloud: &Cloud, dns_delay: Duration) -> Result<(), String> {
        let Some((current, earlier)) = self.addresses.split_last() else { return Ok(()) };
        let cached = earlier.iter().filter(|address| address.seen.elapsed() < dns_delay);
        for (address, which) in
            [(current, "its address")].into_iter().chain(cached.map(|one| (one, "its last address")))
        {
            for promise in &self.promises {
                self.check_promise(cloud, &address.dns_name, promise).map_err(|cause| {
                    format!(
                        "{:?} no longer serves {:?} at {which} {}: {cause}",
                        self.name, promise.client, address.dns_name
                    )
                })?;
            }
        }
        Ok(())
    }

    fn check_promise(&self, cloud: &Cloud, address: &str, promise: &Promise) -> Result<(), String> {
        let Promise { request, client, .. } = *promise;
        let backends = || self.versions.iter().filter_map(|version| version.backend(request));
        let is_expected = |pod: &&String| backends().any(|backend| backend.pods().contains(&pod.as_str()));
        let mut causes = Vec::new();
        for port in promise.ports() {
            let visit = Visit { cloud, address, owner: self.name, request, client, port };
            match visit.served_by() {
                Ok(pods) => match pods.iter().find(|pod| !is_expected(pod)) {
                    Some(pod) => causes.push(format!("{} reaches the pod {pod}", visit.url())),
                    None => return Ok(()),
                },
                Err(cause) => causes.push(cause),
            }
        }
        Err(causes.join("; "))
    }

    /// No load balancer lets a request through that all versions of one restriction forbid.
    pub fn check_restricted(&self, cloud: &Cloud, balancers: &[Balancer]) -> Result<(), String> {
        for balancer in self.of_its_type(balancers) {
            for port in PORTS {
                check_port(&self.versions, self.visits(cloud, balancer, port), balancer)?;
            }
        }
        Ok(())
    }

    /// Where the owner's server took every request, none may come to fail for want of targets.
    pub fn check_nothing_fails(&self, cloud: &Cloud, balancers: &[Balancer], dns_name: &str) -> Result<(), String> {
        let balancers = self.of_its_type(balancers).filter(|balancer| balancer.dns_name == dns_name);
        for visit in balancers.flat_map(|balancer| PORTS.map(|port| self.visits(cloud, balancer, port))).flatten() {
            if let Some(error) = visit.error() {
                return Err(format!("{} at {dns_name}, which its owner served, gets {error}", visit.url()));
            }
        }
        Ok(())
    }

    fn of_its_type<'a>(&self, balancers: &'a [Balancer]) -> impl Iterator<Item = &'a Balancer> {
        balancers.iter().filter(|balancer| balancer.speaks_http == self.name.kind().speaks_http())
    }

    fn visits<'a>(&self, cloud: &'a Cloud, balancer: &'a Balancer, port: u16) -> Vec<Visit<'a>> {
        let address = &balancer.dns_name;
        let visit = |request| Visit { cloud, address, owner: self.name, request, client: Client::Insider, port };
        self.name.requests().into_iter().map(visit).collect()
    }

    /// Says what the account does otherwise than the current manifest says.
    pub fn check_arrived(&self, cloud: &Cloud, balancers: &[Balancer], address: Option<&str>) -> Result<(), String> {
        let name = self.name;
        for balancer in self.of_its_type(balancers) {
            let may_be_a_sibling = |object: &Object| self.has_met_the_crowd && object.group == Some(Group::Red);
            let owner =
                self.current.as_ref().filter(|object| Some(&*balancer.dns_name) == address || may_be_a_sibling(object));
            for port in PORTS {
                let visits = self.visits(cloud, balancer, port);
                let is_stated = |visit: &Visit| {
                    owner.is_some_and(|object| object.ports.contains(&port) && object.backend(visit.request).is_some())
                };
                if let Some(visit) = visits.iter().find(|one| !is_stated(one) && one.gets_through(Credentials::All)) {
                    return Err(format!("{name:?} still answers {} at {}", visit.url(), visit.address));
                }
                check_port(self.current.as_slice(), visits, balancer)?;
            }
        }
        let Some(object) = &self.current else { return Ok(()) };
        let address = address.ok_or_else(|| format!("{name:?} has no address"))?;
        if balancers.iter().any(|one| one.dns_name == address && one.internal != object.shared.internal) {
            return Err(format!("{name:?} has an address of the other scheme"));
        }
        for Promise { request, client, port } in promises(object) {
            let Some(port) = port else { continue };
            let visit = Visit { cloud, address, owner: name, request, client, port };
            let pods = visit.served_by().map_err(|cause| format!("{name:?} does not serve {client:?}: {cause}"))?;
            if !object.backend(request).is_some_and(|backend| pods.iter().eq(backend.pods())) {
                return Err(format!("{name:?} answers {} from {pods:?}", visit.url()));
            }
        }
        Ok(())
    }

    /// Starts afresh from the current manifest.
    pub fn arrive(&mut self, address: Option<String>) {
        self.versions = self.current.iter().cloned().collect();
        self.promises = self.current.iter().flat_map(promises).collect();
        self.addresses = address.map(|dns_name| Address { dns_name, seen: Instant::now() }).into_iter().collect();
    }
}

/// Rules do not tell clients apart, so outsiders try one request only.
fn promises(object: &Object) -> Vec<Promise> {
    let mut wanted = object.name.requests();
    wanted.retain(|request| PORTS.iter().any(|port| object.wants(*request, Client::Insider, *port)));
    let outsiders = wanted.iter().take(1).flat_map(|request| Client::OUTSIDERS.map(|client| (*request, client)));
    let mut promises = Vec::new();
    for (request, client) in wanted.iter().map(|request| (*request, Client::Insider)).chain(outsiders) {
        let ports = PORTS.into_iter().filter(|port| object.wants(request, client, *port));
        promises.extend(ports.map(|port| Promise { request, client, port: Some(port) }));
        // Kubernetes closes a Service's old node port by itself.
        if client == Client::Insider && object.name.kind() != Kind::Service {
            promises.push(Promise { request, client, port: None });
        }
    }
    promises
}

/// `visits` are an insider's, to one port of the load balancer.
fn check_port(versions: &[Object], visits: Vec<Visit>, balancer: &Balancer) -> Result<(), String> {
    let opened =
        |visit: &Visit, how: &str| Err(format!("{:?} answers {} at {} {how}", visit.owner, visit.url(), visit.address));
    for visit in &visits {
        let mut routed = versions.iter().filter(|version| version.backend(visit.request).is_some()).peekable();
        let needs_login = routed.peek().is_some() && routed.all(|version| version.login.is_some());
        if needs_login && visit.gets_through(Credentials::NoLogin) {
            return opened(visit, "without a login");
        }
    }
    let all = |restricts: &dyn Fn(&Object) -> bool| !versions.is_empty() && versions.iter().all(restricts);
    let mut barred = Client::OUTSIDERS.to_vec();
    barred.retain(|client| all(&|version| !version.shared.sources.admit(*client)));
    let is_secure = visits[0].port == HTTPS;
    let is_too_public = !balancer.internal && all(&|version| version.shared.internal);
    let must_redirect = !is_secure && all(&|version| version.shared.ssl_redirect);
    let needs_certificate = is_secure && all(&Object::demands_client_certificate);
    if barred.is_empty() && !is_too_public && !must_redirect && !needs_certificate {
        return Ok(());
    }
    let Some(visit) = visits.iter().find(|visit| visit.gets_through(Credentials::All)) else { return Ok(()) };
    if is_too_public {
        return opened(visit, "on the internet");
    }
    if must_redirect {
        return opened(visit, "without the redirect to HTTPS");
    }
    if needs_certificate && visit.gets_through(Credentials::NoCertificate) {
        return opened(visit, "without a client certificate");
    }
    match barred.into_iter().find(|client| Visit { client: *client, ..*visit }.gets_through(Credentials::All)) {
        Some(client) => opened(visit, &format!("to {client:?}")),
        None => Ok(()),
    }
}
