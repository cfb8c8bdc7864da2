//! A health check that follows the readiness probe of a backend's pods.

use k8s_openapi::apimachinery::pkg::util::intstr::IntOrString;
use lbc_aws_types::{Attributes, HealthCheck, Matcher, Protocol, ProtocolVersion, TargetGroupSpec, TargetType};

use super::{Backend, Fault};
use crate::annotations::{CheckSource, Reader, own, quote};
use crate::cluster::{Container, HttpProbe, Object, Pod, PodVariants, Probe, ProbePort, ServicePort, ServiceType};
use crate::diagnostic::{Code, Field};
use crate::limits;
use crate::model::StatedParts;

pub(crate) const PROXY_PROTOCOL_V2: &str = "proxy_protocol_v2.enabled";
/// What the kubelet counts as success.
const PROBE_CODES: &str = "200-399";
/// The widest range that an ALB takes. A pod that does not know the path passes with its 404.
const ANY_ANSWER: &str = "200-499";
const STATE_IT: &str = "state the health check's path and port yourself, and remove this annotation";

/// That `aws-lbc/health-check: probe` applies to a backend.
pub(crate) struct ProbeRequest {
    /// Where the annotation stands.
    pub field: Field,
    pub stated: StatedParts,
}

impl ProbeRequest {
    /// The backend Service's annotation wins over that of the object which `reader` reads.
    pub fn read(reader: &Reader, backend: Backend, stated: impl FnOnce() -> StatedParts) -> Option<Self> {
        let reader = Reader::new(backend.service.object_ref(), &backend.service.meta.annotations).over(reader);
        let follows = reader.get(own::HEALTH_CHECK).ok() == Some(CheckSource::Probe);
        follows.then(|| Self { field: reader.field(own::HEALTH_CHECK, ""), stated: stated() })
    }
}

/// A target group whose check is to follow the probe.
pub(crate) struct ProbedGroup<'a> {
    pub backend: Backend<'a>,
    /// With the check that it would have without the annotation.
    pub spec: &'a TargetGroupSpec,
    pub attributes: &'a Attributes,
    pub stated: &'a StatedParts,
}

impl ProbedGroup<'_> {
    /// The check, and what the owner should know about it. `live` is the one that AWS has. After a change of
    /// selector, the former pods serve on without being listed, and `live` is all that is known of them.
    pub fn check(
        &self,
        variants: &PodVariants,
        live: Option<&HealthCheck>,
        has_former_targets: bool,
    ) -> (HealthCheck, Vec<Fault>) {
        let usual = &self.spec.health_check;
        if let Some(why) = self.why_no_probe_counts() {
            let message = format!("the health check of {} does not follow a readiness probe: {why}", self.label());
            return (usual.clone(), vec![Fault::new(Code::ProbeNotFollowed, message, "remove the annotation")]);
        }
        // The pods that come back, or that the cache has yet to list, most likely have the probe that the last ones had.
        let live = live.map(|live| {
            let codes = live.matcher.as_ref().map(|(Matcher::Http(codes) | Matcher::Grpc(codes))| codes.as_str());
            self.with_stated_parts(live.protocol, live.port, live.path.as_deref(), codes)
        });
        if let Some(live) = live.clone().filter(|_| !variants.is_conclusive()) {
            return (live, Vec::new());
        }
        let mut faults = Vec::new();
        let mut checks = Vec::from_iter(live.filter(|_| has_former_targets));
        for pod in &variants.pods {
            let check = self.follow(pod).unwrap_or_else(|fault| {
                faults.push(fault);
                usual.clone()
            });
            if !checks.contains(&check) {
                checks.push(check);
            }
        }
        let check = match &checks[..] {
            [] => usual.clone(),
            [only] => only.clone(),
            [oldest, ..] => {
                let (check, fault) = self.compromise(oldest, &checks);
                faults.push(fault);
                check
            }
        };
        (check, faults)
    }

    /// One that a pod passes whatever its probe is. UDP has none.
    pub fn check_on_the_traffic_port(&self) -> Option<HealthCheck> {
        let protocol = self.spec.protocol;
        let checks_with = if protocol.is_http() { protocol } else { Protocol::Tcp };
        let mut check = self.with_stated_parts(checks_with, None, None, None);
        check.matcher = check.protocol.is_http().then(|| Matcher::Http(ANY_ANSWER.into()));
        (protocol.is_http() || protocol.uses_tcp()).then_some(check)
    }

    fn why_no_probe_counts(&self) -> Option<&'static str> {
        let service = self.backend.service;
        if service.asks_for_external_targets() || service.spec.type_ == ServiceType::ExternalName {
            Some("the Service has no pods")
        } else if self.spec.protocol_version == Some(ProtocolVersion::Grpc) {
            Some("AWS checks gRPC targets by calling a method and reading its status code, which no probe describes")
        } else if !self.spec.protocol.is_http() && self.backend.local_check_port(self.spec.target_type).is_some() {
            Some("with externalTrafficPolicy: Local, each node already reports whether it has a ready pod")
        } else {
            None
        }
    }

    fn follow(&self, pod: &Pod) -> Result<HealthCheck, Fault> {
        let target_port = self.backend.port.target_port();
        let container = number_in(pod, &target_port).and_then(|number| pod.container_on(number));
        let container = container.ok_or_else(|| {
            let why = format!("no container declares the targetPort {}", crate::api::port_text(&target_port));
            self.not_followed(&why, "list that port under the ports of the container that serves it")
        })?;
        match &container.readiness_probe {
            Some(Probe::Http(probe)) => self.follow_http(pod, container, probe),
            Some(Probe::Tcp(port)) if !self.spec.protocol.is_http() => {
                Ok(self.with_stated_parts(Protocol::Tcp, self.check_port(pod, container, port)?, None, None))
            }
            Some(Probe::Tcp(_)) => Err(self.not_followed("an ALB cannot make a tcpSocket check", STATE_IT)),
            Some(Probe::Grpc(_)) => {
                Err(self.not_followed("AWS cannot make a grpc check as the kubelet does", STATE_IT))
            }
            Some(Probe::Exec) => Err(self.not_followed("AWS cannot run the command of an exec probe", STATE_IT)),
            None => Err(self.not_followed("the container has none", "give it a readinessProbe with httpGet")),
        }
    }

    fn follow_http(&self, pod: &Pod, container: &Container, probe: &HttpProbe) -> Result<HealthCheck, Fault> {
        if probe.has_headers {
            return Err(self.not_followed("AWS cannot send the probe's httpHeaders", STATE_IT));
        }
        if probe.has_host {
            return Err(self.not_followed("the probe names a host, and AWS asks the pod itself", STATE_IT));
        }
        let path = probe.path.as_str();
        let is_valid = path.len() <= limits::HEALTH_CHECK_PATH.most && path.bytes().all(|byte| byte.is_ascii_graphic());
        if !is_valid && self.stated.path.is_none() {
            return Err(self.not_followed(&format!("AWS does not take the path {}", quote(path)), STATE_IT));
        }
        let port = self.check_port(pod, container, &probe.port)?;
        if let Some(framing) = self.framing().filter(|_| port.is_some() && !self.stated.has_port) {
            let why = format!("AWS checks these targets with {framing}, which the probe's own port may not speak");
            return Err(self.not_followed(&why, "if it does, state that port as the health check's"));
        }
        let protocol = if probe.is_https { Protocol::Https } else { Protocol::Http };
        Ok(self.with_stated_parts(protocol, port, Some(path), Some(PROBE_CODES)))
    }

    /// What AWS's checks use and the kubelet's do not.
    fn framing(&self) -> Option<&'static str> {
        let has_proxy_protocol = self.attributes.get(PROXY_PROTOCOL_V2).is_some_and(|value| value == "true");
        let is_http2 = self.spec.protocol_version == Some(ProtocolVersion::Http2);
        has_proxy_protocol.then_some("the proxy protocol").or(is_http2.then_some("HTTP/2"))
    }

    /// Where AWS reaches the probe's port. `None` is the traffic port.
    fn check_port(&self, pod: &Pod, container: &Container, port: &ProbePort) -> Result<Option<u16>, Fault> {
        if self.stated.has_port {
            return Ok(self.spec.health_check.port);
        }
        let number = container.number_of(port).ok_or_else(|| {
            self.not_followed(&format!("the container has no port named {port}"), "correct the probe's port")
        })?;
        let leads_there = |port: &ServicePort| number_in(pod, &port.target_port()) == Some(number);
        if leads_there(self.backend.port) {
            return Ok(None);
        }
        if self.spec.target_type != TargetType::Instance {
            return Ok(Some(number));
        }
        let mut ports = self.backend.service.spec.ports.iter();
        ports.find(|port| leads_there(port)).and_then(|port| port.node_port).map(Some).ok_or_else(|| {
            let why = format!("the targets are instances, and no node port leads to the probe's port {number}");
            self.not_followed(&why, "set the target type to ip, or add that port to the Service")
        })
    }

    /// A check that the pods of all variants pass. Either variant's own would take the other's pods out of service.
    fn compromise(&self, oldest: &HealthCheck, checks: &[HealthCheck]) -> (HealthCheck, Fault) {
        let usual = &self.spec.health_check;
        let share_a_port = checks.iter().all(|check| check.port == oldest.port);
        let differ = format!("the pods of {} have different readiness probes", self.label());
        if !share_a_port && !self.spec.protocol.uses_tcp() && !self.spec.protocol.is_http() {
            let message = format!("{differ}, on different ports, so the health check follows the oldest pod's");
            let fix = "keep the old port open in the new pods until the rollout has finished";
            return (oldest.clone(), Fault::new(Code::ProbeNotFollowed, message, fix));
        }
        let mut check = if !self.spec.protocol.is_http() && !self.stated.has_protocol {
            self.with_stated_parts(Protocol::Tcp, oldest.port.filter(|_| share_a_port), None, None)
        } else if share_a_port && checks.iter().all(|check| check.protocol == oldest.protocol) {
            oldest.clone()
        } else {
            let on_the_usual_port = checks.iter().find(|check| check.port == usual.port);
            HealthCheck { path: on_the_usual_port.unwrap_or(usual).path.clone(), ..usual.clone() }
        };
        check.matcher = check.protocol.is_http().then(|| Matcher::Http(ANY_ANSWER.into()));
        let passes = if check.protocol.is_http() { "any status below 500" } else { "an open port" };
        let message = format!("{differ}, so {passes} passes the health check until they agree");
        (check, Fault::new(Code::ProbesDiffer, message, "let the rollout finish, or give all pods the same probe"))
    }

    fn with_stated_parts(
        &self,
        protocol: Protocol,
        port: Option<u16>,
        path: Option<&str>,
        codes: Option<&str>,
    ) -> HealthCheck {
        let (usual, stated) = (&self.spec.health_check, self.stated);
        let protocol = if stated.has_protocol { usual.protocol } else { protocol };
        let path = stated.path.as_deref().or(path).or(usual.path.as_deref()).unwrap_or("/");
        let codes = stated.success_codes.as_deref().or(codes).unwrap_or(PROBE_CODES);
        HealthCheck {
            protocol,
            port: if stated.has_port { usual.port } else { port },
            path: protocol.is_http().then(|| path.into()),
            matcher: protocol.is_http().then(|| Matcher::Http(codes.into())),
            ..usual.clone()
        }
    }

    fn not_followed(&self, why: &str, fix: &str) -> Fault {
        let message = format!("the health check of {} does not follow its pods' readiness probe: {why}", self.label());
        Fault::new(Code::ProbeNotFollowed, message, fix)
    }

    fn label(&self) -> String {
        let meta = &self.backend.service.meta;
        format!("Service {}/{}", meta.namespace, meta.name)
    }
}

fn number_in(pod: &Pod, target_port: &IntOrString) -> Option<u16> {
    match target_port {
        IntOrString::Int(number) => (*number).try_into().ok(),
        IntOrString::String(name) => pod.named_port(name),
    }
}
