//! The way of a request: listener, rule, target group, target, pod.

use std::collections::BTreeMap;
use std::net::{IpAddr, Ipv4Addr, SocketAddr};

use serde_json::Value;

use super::{Answer, Echo, Health, Probe, matching};
use crate::cloud::PUBLIC_SUBNETS;
use crate::cloud::acm::Certificate;
use crate::cloud::elb::{Listener, LoadBalancer, TargetGroup, forwarded_groups};
use crate::cloud::params::Members;
use crate::cloud::state::View;

const INTERNET_CLIENT: Ipv4Addr = Ipv4Addr::new(203, 0, 113, 10);
const VPC_CLIENT: Ipv4Addr = Ipv4Addr::new(10, 0, 63, 10);

/// What may come of a request, each with its share of the traffic. Never empty.
type Outcomes = Vec<(f64, Answer)>;

fn certain(answer: Answer) -> Outcomes {
    vec![(1.0, answer)]
}

fn no_connection(reason: impl Into<String>) -> Outcomes {
    certain(Answer::NoConnection { reason: reason.into() })
}

/// Divides the traffic among branches by their weights; `None` if none has any.
fn divide(branches: impl Iterator<Item = (i64, Outcomes)>) -> Option<Outcomes> {
    let branches: Vec<_> = branches.filter(|(weight, _)| *weight > 0).collect();
    let total: i64 = branches.iter().map(|(weight, _)| weight).sum();
    let scale = |(weight, outcomes): (i64, Outcomes)| {
        outcomes.into_iter().map(move |(share, answer)| (share * weight as f64 / total as f64, answer))
    };
    (total > 0).then(|| branches.into_iter().flat_map(scale).collect())
}

/// A request that a listener has accepted.
struct Passage<'a> {
    view: &'a View<'a>,
    balancer: &'a LoadBalancer,
    client: IpAddr,
}

impl View<'_> {
    pub(super) fn named(&self, dns_name: &str) -> Option<&LoadBalancer> {
        self.account
            .load_balancers
            .values()
            .find(|balancer| balancer.description.text("DNSName").eq_ignore_ascii_case(dns_name))
    }

    /// The listener's certificate that covers a host. An exact name wins over a wildcard.
    pub(super) fn certificate_for(&self, listener: &Listener, host: &str) -> Option<&Certificate> {
        let named = |wanted: &str| {
            let arns = listener.certificates.iter().map(String::as_str).chain(listener.default_certificate());
            let mut all = arns.filter_map(|arn| self.account.certificates.get(arn));
            all.find(|certificate| certificate.names.iter().any(|name| name.eq_ignore_ascii_case(wanted)))
        };
        named(host).or_else(|| named(&format!("*.{}", host.split_once('.')?.1)))
    }

    pub(super) fn route(&self, dns_name: &str, probe: &Probe) -> Outcomes {
        let Some(balancer) =
            self.named(dns_name).filter(|balancer| self.at >= balancer.created + self.conditions.provisioning)
        else {
            return no_connection(format!("{dns_name} does not resolve"));
        };
        let client = probe.client.unwrap_or(if balancer.is_internal() { VPC_CLIENT } else { INTERNET_CLIENT }.into());
        let subnets = balancer.description.each("AvailabilityZones", "SubnetId");
        if !balancer.is_internal() && !subnets.iter().all(|subnet| PUBLIC_SUBNETS.contains(subnet)) {
            return no_connection("the load balancer is in a subnet with no route to the internet");
        }
        let groups = balancer.security_groups();
        if !groups.is_empty() && !self.groups_admit(&groups, probe.transport(), probe.port, client, &[]) {
            return no_connection(format!(
                "the load balancer's security groups do not admit {client} to port {}",
                probe.port
            ));
        }
        let host = if probe.host.is_empty() { dns_name } else { &probe.host };
        Passage { view: self, balancer, client }.enter(&Probe { host: host.into(), ..probe.clone() })
    }
}

impl Passage<'_> {
    fn enter(&self, probe: &Probe) -> Outcomes {
        let speaks = |listener: &&Listener| match listener.protocol() {
            "HTTP" => matches!(probe.scheme.as_str(), "http" | "tcp"),
            "HTTPS" | "TLS" => matches!(probe.scheme.as_str(), "https" | "tls" | "tcp"),
            "TCP" => probe.transport() == "tcp",
            "UDP" | "QUIC" => probe.transport() == "udp",
            _ => true,
        };
        let Some(listener) = self.balancer.listener_on(probe.port).filter(speaks) else {
            return no_connection(format!("no listener takes {} on port {}", probe.scheme, probe.port));
        };
        if listener.description["MutualAuthentication"]["Mode"] == "verify" && !probe.client_certificate {
            return no_connection("the listener demands a client certificate");
        }
        if probe.verifying && probe.scheme == "https" && self.view.certificate_for(listener, &probe.host).is_none() {
            return no_connection(format!("the listener has no certificate for {}", probe.host));
        }
        let matches = |rule: &&Value| {
            rule.list("Conditions").iter().all(|condition| matching::satisfies(probe, self.client, condition))
        };
        match listener.rules.values().find(matches) {
            Some(rule) => self.act(rule.list("Actions"), rule.list("Transforms"), probe),
            None => self.act(listener.description.list("DefaultActions"), &[], probe),
        }
    }

    fn act(&self, actions: &[Value], transforms: &[Value], probe: &Probe) -> Outcomes {
        let [checks @ .., action] = actions else { return self.failure(500, "the rule has no action") };
        let lets_pass = |check: &Value| {
            ["AuthenticateOidcConfig", "AuthenticateCognitoConfig"]
                .iter()
                .any(|config| check[config]["OnUnauthenticatedRequest"] == "allow")
        };
        if !probe.logged_in && !checks.iter().all(lets_pass) {
            return certain(Answer::Authenticate);
        }
        match action.text("Type") {
            "redirect" => certain(matching::redirect(probe, &action["RedirectConfig"])),
            "fixed-response" => {
                let config = &action["FixedResponseConfig"];
                certain(Answer::Fixed {
                    status: config.text("StatusCode").parse().unwrap_or(500),
                    content_type: config.given("ContentType").unwrap_or("text/plain").into(),
                    body: config.text("MessageBody").into(),
                })
            }
            _ => {
                let Some(probe) = matching::transformed(probe, transforms) else {
                    return self.failure(500, "a rewrite failed");
                };
                let groups = forwarded_groups(action)
                    .filter_map(|(arn, weight)| Some((self.view.account.target_groups.get(arn)?, weight)));
                divide(groups.map(|(group, weight)| (weight, self.forward(group, &probe))))
                    .unwrap_or_else(|| self.failure(503, "every target group has weight 0"))
            }
        }
    }

    /// With no healthy target, the unhealthy ones get the traffic. Those that were never checked get none.
    fn forward(&self, group: &TargetGroup, probe: &Probe) -> Outcomes {
        if matches!(group.description.text("ProtocolVersion"), "HTTP2" | "GRPC") && !probe.http2 {
            return self.failure(464, "the target group needs HTTP/2");
        }
        let targets: Vec<_> = group.targets.keys().map(|key| (key, self.view.health(group, key))).collect();
        let serving =
            if targets.iter().any(|(_, health)| *health == Health::Healthy) { "healthy" } else { "unhealthy" };
        let preserves_client = !group.is_http()
            && group.all_attributes().get("preserve_client_ip.enabled").is_some_and(|value| value == "true");
        let chosen = targets.iter().filter(|(_, health)| health.state().starts_with(serving));
        divide(chosen.map(|((id, port), _)| (1, self.deliver(id, *port, preserves_client, probe))))
            .unwrap_or_else(|| self.failure(503, &format!("target group {} has no target in service", group.name())))
    }

    fn deliver(&self, id: &str, port: u16, preserves_client: bool, probe: &Probe) -> Outcomes {
        if !self.view.target_admits(self.balancer, id, probe.transport(), port, preserves_client.then_some(self.client))
        {
            return self
                .failure(504, &format!("the security groups of {id} do not admit the load balancer to port {port}"));
        }
        if let Some(balancer) = self.view.account.load_balancers.get(id) {
            return Passage { balancer, ..*self }.enter(&Probe { port, ..probe.clone() });
        }
        let pods =
            id.parse().map_or_else(|_| self.view.workloads.behind(id, port), |ip| vec![SocketAddr::new(ip, port)]);
        divide(pods.into_iter().map(|pod| (1, self.reply(pod, probe))))
            .unwrap_or_else(|| self.failure(502, &format!("no pod is behind port {port} of {id}")))
    }

    fn reply(&self, pod: SocketAddr, probe: &Probe) -> Outcomes {
        let Some(workload) = self.view.workloads.answering(pod) else {
            return self.failure(502, &format!("nothing answers at {pod}"));
        };
        let mut received = probe.headers.clone();
        let mut host = probe.host.clone();
        if self.balancer.is_application() {
            let added =
                [("for", self.client.to_string()), ("proto", probe.scheme.clone()), ("port", probe.port.to_string())];
            received.extend(added.map(|(name, value)| (format!("x-forwarded-{name}"), value)));
            let preserves = self.balancer.attributes.get("routing.http.preserve_host_header.enabled");
            let port = match preserves.is_some_and(|value| value == "true") {
                true => probe.host_port,
                false => Some(probe.port).filter(|port| !matches!(port, 80 | 443)),
            };
            if let Some(port) = port {
                host = format!("{host}:{port}");
            }
        }
        let mut headers = BTreeMap::<String, Vec<String>>::new();
        received.into_iter().for_each(|(name, value)| headers.entry(name).or_default().push(value));
        certain(Answer::Pod(Echo {
            path: probe.target.clone(),
            host,
            method: probe.method.clone(),
            proto: if probe.http2 { "HTTP/2.0" } else { "HTTP/1.1" }.into(),
            headers,
            namespace: workload.namespace.clone(),
            pod: workload.pod.clone(),
            port: pod.port(),
        }))
    }

    /// An ALB answers with an error page, where an NLB can only drop the connection.
    fn failure(&self, status: u16, reason: &str) -> Outcomes {
        if self.balancer.is_application() {
            certain(Answer::Error { status, reason: reason.into() })
        } else {
            no_connection(reason)
        }
    }
}
