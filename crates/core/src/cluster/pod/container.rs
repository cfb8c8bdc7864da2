//! What a pod's containers say about their ports and their readiness. Replicas share one copy.

use std::fmt;

use serde::Deserialize;
use serde::de::IgnoredAny;

use crate::text::Text;

/// A container or a sidecar.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Container {
    pub ports: Box<[ContainerPort]>,
    pub readiness_probe: Option<Probe>,
}

impl Container {
    pub fn declares(&self, number: u16) -> bool {
        self.ports.iter().any(|port| port.container_port == number)
    }

    /// The number of a probe's port. The kubelet looks for a name in the probed container only.
    pub fn number_of(&self, port: &ProbePort) -> Option<u16> {
        match port {
            ProbePort::Number(number) => Some(*number),
            ProbePort::Name(name) => self.ports.iter().find(|port| port.name == *name).map(|port| port.container_port),
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ContainerPort {
    /// Empty if it has none.
    pub name: Text,
    pub container_port: u16,
}

/// A probe without its timing.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Deserialize)]
#[serde(from = "WireProbe")]
pub enum Probe {
    Http(HttpProbe),
    Tcp(ProbePort),
    Grpc(ProbePort),
    /// Also a kind of probe that this release does not know.
    Exec,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct HttpProbe {
    /// It starts with a slash.
    pub path: Text,
    pub port: ProbePort,
    pub is_https: bool,
    /// The headers themselves are not kept, since they may hold credentials.
    pub has_headers: bool,
    /// It asks another address than the pod's.
    pub has_host: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Deserialize)]
#[serde(untagged)]
pub enum ProbePort {
    Number(u16),
    Name(Text),
}

impl fmt::Display for ProbePort {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Number(number) => number.fmt(f),
            Self::Name(name) => write!(f, "{:?}", name.as_str()),
        }
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct WireProbe {
    http_get: Option<WireHttpGet>,
    tcp_socket: Option<WirePort>,
    grpc: Option<WirePort>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct WireHttpGet {
    port: ProbePort,
    path: Option<String>,
    scheme: Option<String>,
    host: Option<String>,
    http_headers: Option<Vec<IgnoredAny>>,
}

#[derive(Deserialize)]
struct WirePort {
    port: ProbePort,
}

impl From<WireProbe> for Probe {
    fn from(wire: WireProbe) -> Self {
        match wire {
            WireProbe { http_get: Some(get), .. } => {
                // The kubelet adds a missing slash.
                let path = get.path.unwrap_or_default();
                Self::Http(HttpProbe {
                    path: format!("/{}", path.strip_prefix('/').unwrap_or(&path)).as_str().into(),
                    port: get.port,
                    is_https: get.scheme.as_deref() == Some("HTTPS"),
                    has_headers: get.http_headers.is_some_and(|headers| !headers.is_empty()),
                    has_host: get.host.is_some_and(|host| !host.is_empty()),
                })
            }
            WireProbe { tcp_socket: Some(socket), .. } => Self::Tcp(socket.port),
            WireProbe { grpc: Some(grpc), .. } => Self::Grpc(grpc.port),
            _ => Self::Exec,
        }
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use serde_json::{Value, json};

    use super::*;
    use crate::cluster::{Pod, decode};

    fn pod(name: &str, containers: Value) -> Pod {
        decode(&json!({"metadata": {"name": name}, "spec": {"containers": containers}}).to_string()).unwrap()
    }

    #[test]
    fn replicas_share_their_containers() {
        let containers = json!([{
            "ports": [{"name": "web", "containerPort": 8080}],
            "readinessProbe": {"httpGet": {"path": "ready", "port": "web", "scheme": "HTTPS"}, "periodSeconds": 3},
        }]);
        let (first, second) = (pod("a", containers.clone()), pod("b", containers));
        assert!(Arc::ptr_eq(&first.containers, &second.containers));
        let container = first.container_on(8080).unwrap();
        let Some(Probe::Http(probe)) = &container.readiness_probe else { panic!("{container:?}") };
        assert_eq!(
            (probe.path.as_str(), container.number_of(&probe.port), probe.is_https),
            ("/ready", Some(8080), true)
        );
    }

    #[test]
    fn a_port_belongs_to_the_container_that_declares_it_or_probes_it_or_is_alone() {
        let app = json!({"ports": [{"containerPort": 8080}], "readinessProbe": {"exec": {}}});
        let proxy = json!({"readinessProbe": {"tcpSocket": {"port": 15021}}});
        let probe_on = |pod: &Pod, port| pod.container_on(port).map(|found| found.readiness_probe.clone().unwrap());
        let both = pod("a", json!([proxy, app]));
        assert_eq!(probe_on(&both, 8080), Some(Probe::Exec));
        assert_eq!(probe_on(&both, 15021), Some(Probe::Tcp(ProbePort::Number(15021))));
        assert_eq!(probe_on(&both, 9090), None);
        assert_eq!(probe_on(&pod("b", json!([app])), 9090), Some(Probe::Exec));
    }
}
