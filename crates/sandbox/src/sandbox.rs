//! A cluster and an AWS account that know of each other.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use http::{Request, Uri};
use serde_json::{Value, json};

use crate::cloud::{CLUSTER, Cloud, Instance, Principal};
use crate::kubelet::{Kubelet, node_manifest};
use crate::kubernetes::{ControlPlane, Kube, Pod};
use crate::process::{Output, Scratch};
use crate::tools::Tool;
use crate::web::{self, Reply};

pub struct Sandbox {
    _kubelet: Kubelet,
    /// The cluster's name.
    pub cluster: String,
    pub kube: Arc<Kube>,
    pub cloud: Cloud,
    pub control_plane: Arc<ControlPlane>,
    scratch: Scratch,
}

impl Sandbox {
    /// Gives a clean cluster a new account, the nodes `node-a` to `node-c`, and the IngressClass `alb`.
    pub fn on(control_plane: Arc<ControlPlane>) -> Result<Self> {
        Self::set_up(control_plane, Cloud::start()?, CLUSTER)
    }

    /// Like [`Self::on`], for a cluster of another name in an account that may hold others.
    pub fn in_account(control_plane: Arc<ControlPlane>, cloud: Cloud, cluster: &str) -> Result<Self> {
        cloud.add_cluster(cluster);
        Self::set_up(control_plane, cloud, cluster)
    }

    fn set_up(control_plane: Arc<ControlPlane>, cloud: Cloud, cluster: &str) -> Result<Self> {
        let kube = Arc::new(Kube::connect(&control_plane.kubeconfig())?);
        let scratch = Scratch::new()?;
        for (zone, name) in ["node-a", "node-b", "node-c"].into_iter().enumerate() {
            add_node(&kube, &cloud, cluster, name, zone)?;
        }
        kube.apply_object(&json!({
            "apiVersion": "networking.k8s.io/v1",
            "kind": "IngressClass",
            "metadata": {"name": "alb"},
            "spec": {"controller": "ingress.k8s.aws/alb"},
        }))?;
        let _kubelet = Kubelet::start(kube.clone(), cloud.clone(), cluster.into());
        Ok(Self { _kubelet, cluster: cluster.into(), kube, cloud, control_plane, scratch })
    }

    /// Launches an instance in the zone of that index, and joins it to the cluster.
    pub fn add_node(&self, name: &str, zone: usize) -> Result<Instance> {
        add_node(&self.kube, &self.cloud, &self.cluster, name, zone)
    }

    /// Terminates a node's instance and deletes the Node. Its pods go with it.
    pub fn remove_node(&self, name: &str) -> Result<()> {
        let node = format!("node/{name}");
        if let Some(provider_id) = self.kube.get(&node)?["spec"]["providerID"].as_str() {
            self.cloud.remove_instance(provider_id.rsplit('/').next().unwrap_or_default());
        }
        self.kube.delete(&node)
    }

    /// Limits the controller to what the IAM policies in these files allow, together with `extra` statements.
    pub fn enforce_policy(&self, files: &[PathBuf], extra: &[Value]) -> Result<()> {
        let read = |file: &PathBuf| -> Result<Value> { Ok(serde_json::from_slice(&fs::read(file)?)?) };
        let mut policies = vec![json!({"Version": "2012-10-17", "Statement": extra})];
        for file in files {
            policies.push(read(file).with_context(|| format!("cannot read {}", file.display()))?);
        }
        self.cloud.set_policy(&policies.iter().collect::<Vec<_>>())
    }

    /// A folder that goes when the sandbox does.
    pub fn dir(&self) -> &Path {
        self.scratch.path()
    }

    pub fn kubeconfig(&self) -> PathBuf {
        self.control_plane.kubeconfig()
    }

    /// Writes a kubeconfig that acts as an existing ServiceAccount.
    pub fn service_account_kubeconfig(&self, namespace: &str, name: &str) -> Result<PathBuf> {
        let token = self.kube.service_account_token(namespace, name)?;
        let path = self.dir().join(format!("{namespace}.{name}.kubeconfig"));
        fs::write(&path, self.control_plane.kubeconfig_with_token(&token, namespace))?;
        Ok(path)
    }

    /// A command that knows this cluster and this account, and none of the user's own.
    pub fn command(&self, program: impl AsRef<OsStr>, principal: Principal) -> Command {
        let mut command = Command::new(program);
        command.env_clear().env("PATH", env::var_os("PATH").unwrap_or_default()).env("HOME", self.dir());
        command.env("KUBECONFIG", self.kubeconfig()).envs(self.cloud.env(principal));
        // For SDKs that do not know `AWS_EC2_METADATA_DISABLED`.
        command.env("AWS_EC2_METADATA_SERVICE_ENDPOINT", self.cloud.endpoint());
        command
    }

    pub fn run(&self, tool: Tool, arguments: &[&str]) -> Result<Output> {
        Output::of(self.command(tool.path()?, Principal::Owner).args(arguments))
    }

    /// Sends a GET to a URL whose host is a load balancer's DNS name. A `Host` header also sets the TLS name.
    pub fn request_with(&self, url: &str, headers: &[(&str, &str)]) -> Result<Reply> {
        let url: Uri = url.parse()?;
        let authority = url.authority().context("the URL has no host")?;
        let secure = url.scheme_str() == Some("https");
        let port = authority.port_u16().unwrap_or(if secure { 443 } else { 80 });
        let mut request = Request::get(url.path_and_query().map_or("/", |target| target.as_str()));
        let mut host = authority.as_str();
        for (name, value) in headers {
            if name.eq_ignore_ascii_case("host") {
                host = value;
            } else {
                request = request.header(*name, *value);
            }
        }
        let tls_name = host.split(':').next().filter(|_| secure);
        let request = request.header("host", host).body(String::new())?;
        web::send(self.cloud.address_of(authority.host(), port)?, tls_name, request)
    }

    pub fn request(&self, url: &str) -> Result<Reply> {
        self.request_with(url, &[])
    }

    /// Checks that a series of requests is answered by all of these pods, and by nothing else.
    pub fn check_spread(&self, url: &str, pods: &[Pod]) -> Result<()> {
        let answer = |reply: Reply| reply.pod().unwrap_or_else(|| format!("HTTP {}", reply.status));
        let answers = (0..12 * pods.len()).map(|_| self.request(url).map(answer)).collect::<Result<BTreeSet<_>>>()?;
        let expected = pods.iter().map(|pod| pod.name.clone()).collect();
        ensure!(answers == expected, "answers from {answers:?} instead of {expected:?}");
        Ok(())
    }
}

fn add_node(kube: &Kube, cloud: &Cloud, cluster: &str, name: &str, zone: usize) -> Result<Instance> {
    let instance = cloud.add_instance_to(cluster, zone);
    kube.send("POST", "/api/v1/nodes", Some(("application/json", &node_manifest(name, &instance))))?;
    Ok(instance)
}
