//! etcd, kube-apiserver and kube-controller-manager as child processes.

use std::fs;
use std::net::{Ipv4Addr, SocketAddr};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use super::credentials::Credentials;
use super::etcd::Snapshot;
use super::{Kube, parse_manifests};
use crate::process::{Process, Scratch, free_port};
use crate::tools::Tool;
use crate::wait::{PATIENCE, until, until_unless};
use crate::{lock, web};

const CONTROLLERS: &str = "deployment,replicaset,statefulset,endpoint,endpointslice,endpointslicemirroring,\
                           garbagecollector,namespace";
const START_LIMIT: Duration = Duration::from_secs(300);

pub struct ControlPlane {
    controller_manager: Process,
    api_server: Mutex<Process>,
    _etcd: Process,
    restarted: AtomicBool,
    baseline: Snapshot,
    layout: Layout,
}

/// What the processes of one control plane share.
struct Layout {
    etcd: SocketAddr,
    api_port: u16,
    credentials: Credentials,
    scratch: Scratch,
}

impl ControlPlane {
    /// Starts a cluster with the objects of these files, or of the YAML files under these folders.
    pub fn start(manifests: &[PathBuf]) -> Result<Self> {
        let layout = Layout::new()?;
        let etcd = layout.start_etcd()?;
        let api_server = layout.start_api_server()?;
        let kube = Kube::connect(&layout.kubeconfig())?;
        for object in read_manifests(manifests)? {
            kube.apply_object(&object)?;
        }
        for definition in kube.list("customresourcedefinition")? {
            let name = definition["metadata"]["name"].as_str().unwrap_or_default();
            until(name, PATIENCE, || kube.list(name))?;
        }
        // The garbage collector looks for new kinds only twice a minute, so it starts after the CRDs.
        let controller_manager = layout.start_controller_manager()?;
        until_unless(
            "kube-controller-manager",
            START_LIMIT,
            || controller_manager.ensure_running(),
            || kube.get("service/kubernetes").is_ok() && controller_manager.log().contains("Caches are synced"),
        )?;
        let baseline = Snapshot::take(layout.etcd)?;
        let api_server = Mutex::new(api_server);
        Ok(Self { controller_manager, api_server, _etcd: etcd, restarted: AtomicBool::new(false), baseline, layout })
    }

    /// Returns the cluster to its state after `start`. If this fails, start another.
    pub fn reset(&mut self) -> Result<()> {
        ensure!(!self.restarted.load(Ordering::Relaxed), "kube-controller-manager may still be backing off");
        self.controller_manager.ensure_running()?;
        lock(&self.api_server).ensure_running()?;
        // Kubernetes' controllers may recreate an object before they learn that its owner is gone too.
        let mut quiet_passes = 0;
        until("the cluster to stay clean", PATIENCE, || match self.baseline.restore() {
            Ok(changed) => {
                quiet_passes = if changed { 0 } else { quiet_passes + 1 };
                (quiet_passes == 3).then_some(Ok(()))
            }
            Err(error) => Some(Err(error)),
        })?
    }

    /// Kills the API server, calls `while_down`, and starts it again on the same port and data.
    pub fn restart_api_server(&self, while_down: impl FnOnce()) -> Result<()> {
        self.restarted.store(true, Ordering::Relaxed);
        let mut api_server = lock(&self.api_server);
        api_server.kill();
        while_down();
        *api_server = self.layout.start_api_server()?;
        Ok(())
    }

    /// The administrator's kubeconfig.
    pub fn kubeconfig(&self) -> PathBuf {
        self.layout.kubeconfig()
    }

    pub fn kubeconfig_with_token(&self, token: &str, namespace: &str) -> String {
        self.layout.credentials.kubeconfig(self.layout.api_port, token, namespace)
    }

    /// A folder with `tls.crt` and `tls.key` for 127.0.0.1, issued by [`Self::ca_bundle`].
    pub fn certificate_dir(&self) -> &Path {
        self.layout.scratch.path()
    }

    pub fn ca_bundle(&self) -> &str {
        &self.layout.credentials.ca_bundle
    }
}

impl Layout {
    fn new() -> Result<Self> {
        let scratch = Scratch::new()?;
        let credentials = Credentials::write(scratch.path())?;
        let etcd = SocketAddr::from((Ipv4Addr::LOCALHOST, free_port()?));
        let layout = Self { etcd, api_port: free_port()?, credentials, scratch };
        let admin = layout.credentials.kubeconfig(layout.api_port, &layout.credentials.admin_token, "default");
        fs::write(layout.kubeconfig(), admin)?;
        fs::write(layout.scratch.path().join("egress.json"), layout.closed_egress().to_string())?;
        Ok(layout)
    }

    fn kubeconfig(&self) -> PathBuf {
        self.scratch.path().join("kubeconfig")
    }

    /// Pod, node and Service addresses are made up, and may be someone's on the real network. This sends
    /// the API server's connections to them (webhooks, logs, proxies) to a socket that does not exist.
    fn closed_egress(&self) -> Value {
        let transport = json!({"uds": {"udsName": self.scratch.path().join("no-cluster-network")}});
        let connection = json!({"proxyProtocol": "HTTPConnect", "transport": transport});
        json!({
            "apiVersion": "apiserver.k8s.io/v1beta1",
            "kind": "EgressSelectorConfiguration",
            "egressSelections": [{"name": "cluster", "connection": connection}],
        })
    }

    fn spawn(&self, tool: Tool, arguments: &str) -> Result<Process> {
        let program = tool.path()?;
        let log = self.scratch.path().join(program.file_name().unwrap_or_default()).with_extension("log");
        let mut command = Command::new(program);
        command.args(arguments.split_whitespace()).current_dir(self.scratch.path()).env_clear();
        // Fewer collections save a third of the CPU time, for more memory.
        command.env("GOGC", "300").env("GOMAXPROCS", "2");
        if cfg!(target_arch = "aarch64") {
            command.env("ETCD_UNSUPPORTED_ARCH", "arm64");
        }
        Process::spawn(&mut command, &log)
    }

    fn start_etcd(&self) -> Result<Process> {
        let (client, peer) = (format!("http://{}", self.etcd), format!("http://127.0.0.1:{}", free_port()?));
        let arguments = format!(
            "--data-dir=etcd --unsafe-no-fsync --max-txn-ops=100000 --max-request-bytes=10000000
             --listen-client-urls={client} --advertise-client-urls={client} --listen-peer-urls={peer}
             --initial-advertise-peer-urls={peer} --initial-cluster=default={peer}"
        );
        let etcd = self.spawn(Tool::Etcd, &arguments)?;
        until_unless("etcd", START_LIMIT, || etcd.ensure_running(), || web::get(self.etcd, "/health")?.success())?;
        Ok(etcd)
    }

    fn start_api_server(&self) -> Result<Process> {
        let arguments = format!(
            "--etcd-servers=http://{} --secure-port={} --bind-address=127.0.0.1 --advertise-address=127.0.0.1
             --endpoint-reconciler-type=none --egress-selector-config-file=egress.json
             --tls-cert-file=tls.crt --tls-private-key-file=tls.key --token-auth-file=tokens.csv
             --authorization-mode=RBAC --service-account-issuer=https://localhost
             --service-account-key-file=service-accounts.pub --service-account-signing-key-file=service-accounts.key
             --service-cluster-ip-range=172.20.0.0/16,fd00::/112 --enable-priority-and-fairness=false
             --disable-admission-plugins=ServiceAccount,TaintNodesByCondition --profiling=false",
            self.etcd, self.api_port
        );
        let api_server = self.spawn(Tool::ApiServer, &arguments)?;
        let kube = Kube::connect(&self.kubeconfig())?;
        until_unless("kube-apiserver", START_LIMIT, || api_server.ensure_running(), || kube.ready())?;
        Ok(api_server)
    }

    fn start_controller_manager(&self) -> Result<Process> {
        let arguments = format!(
            "--kubeconfig=kubeconfig --secure-port=0 --leader-elect=false --controllers={CONTROLLERS}
             --kube-api-qps=500 --kube-api-burst=1000"
        );
        self.spawn(Tool::ControllerManager, &arguments)
    }
}

fn read_manifests(paths: &[PathBuf]) -> Result<Vec<Value>> {
    let mut objects = Vec::new();
    for path in paths {
        let name = || path.display().to_string();
        if path.is_dir() {
            let mut entries = fs::read_dir(path)?.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>>>()?;
            entries.retain(|entry| entry.is_dir() || entry.extension().is_some_and(|ending| ending == "yaml"));
            entries.sort();
            objects.extend(read_manifests(&entries)?);
        } else {
            objects.extend(parse_manifests(&fs::read_to_string(path).with_context(name)?).with_context(name)?);
        }
    }
    Ok(objects)
}
