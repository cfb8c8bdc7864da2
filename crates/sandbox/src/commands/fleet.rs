//! The objects that the benchmark measures a controller on.

use std::collections::BTreeSet;
use std::thread;

use anyhow::{Context, Result, anyhow};
use lbc_sandbox::Sandbox;
use lbc_sandbox::cloud::Probe;
use lbc_sandbox::manifests::{ingress, nlb, service};
use lbc_sandbox::wait::{PATIENCE, until};
use serde_json::{Value, json};

const MEMBERS: usize = 20;
/// Behind each Ingress and each NLB.
pub const REPLICAS: usize = 5;

/// At scale 1: 10 ALBs of 20 Ingresses, 20 NLBs, 50 nodes, and 5,100 pods, of which 4,000 are no targets.
pub struct Fleet<'a> {
    sandbox: &'a Sandbox,
    nodes: Vec<String>,
    /// Each has an Ingress of its name.
    pub apps: Vec<String>,
    /// Each has an NLB of its name.
    streams: Vec<String>,
}

impl<'a> Fleet<'a> {
    pub fn create(sandbox: &'a Sandbox, scale: f64) -> Result<Self> {
        let scaled = |count: f64| 0..((count * scale).round() as usize).max(1);
        let mut nodes = Vec::from(["node-a", "node-b", "node-c"].map(String::from));
        for index in scaled(50.0).skip(nodes.len()) {
            nodes.push(format!("node-{index}"));
            sandbox.add_node(&nodes[index], index % 3)?;
        }
        let apps = scaled(10.0).flat_map(|alb| (0..MEMBERS).map(move |member| format!("app-{alb}-{member}"))).collect();
        let fleet = Self { sandbox, nodes, apps, streams: scaled(20.0).map(|n| format!("stream-{n}")).collect() };
        let others: Vec<String> = scaled(400.0).map(|n| format!("other-{n}")).collect();
        let pods = REPLICAS * (fleet.apps.len() + fleet.streams.len() + 2 * others.len());
        eprintln!(
            "Creating {} Ingresses on {} ALBs, {} NLBs, {} nodes and {pods} pods",
            fleet.apps.len(),
            fleet.apps.len() / MEMBERS,
            fleet.streams.len(),
            fleet.nodes.len(),
        );
        let add_pods = |app: &str, replicas| (0..replicas).try_for_each(|index| fleet.add_pod(app, index));
        in_parallel(&others, |app| add_pods(app, 2 * REPLICAS))?;
        in_parallel(&fleet.streams, |app| add_pods(app, REPLICAS))?;
        in_parallel(&fleet.apps, |app| add_pods(app, REPLICAS))?;
        // One wait for all, since the API server answers each list by going through every pod.
        let pending = || sandbox.kube.send("GET", "/api/v1/pods?fieldSelector=status.phase%3DPending&limit=1", None);
        until("pods to run", 10 * PATIENCE, || pending().is_ok_and(|list| list["items"][0].is_null()))?;
        let apply = |service: Value| sandbox.kube.apply_object(&service).map(drop);
        in_parallel(&others, |app| apply(service(app, app, "ClusterIP")))?;
        in_parallel(&fleet.streams, |app| apply(nlb(app, app, &[])))?;
        in_parallel(&fleet.apps, |app| apply(service(app, app, "ClusterIP")))?;
        in_parallel(&fleet.apps, |app| fleet.route(app, &["/"]))?;
        Ok(fleet)
    }

    pub fn add_pod(&self, app: &str, index: usize) -> Result<()> {
        // Real pods are several kilobytes, which matters to a controller that keeps them whole.
        let setting = |n| json!({"name": format!("OPTION_{n}"), "value": format!("a value for the option number {n}")});
        let container = json!({
            "name": "app",
            "image": "registry.example.com/team/app:1.2.3",
            "ports": [{"name": "http", "containerPort": 8080}],
            "env": (0..20).map(setting).collect::<Vec<_>>(),
            "resources": {"requests": {"cpu": "250m", "memory": "64Mi"}, "limits": {"memory": "512Mi"}},
            "readinessProbe": {"httpGet": {"path": "/ready", "port": "http"}},
        });
        let node = &self.nodes[rand::random_range(0..self.nodes.len())];
        let pod = json!({
            "metadata": {"name": format!("{app}-{index}"), "labels": {"app": app}},
            "spec": {"nodeName": node, "containers": [container]},
        });
        self.sandbox.kube.send("POST", "/api/v1/namespaces/default/pods", Some(("application/json", &pod))).map(drop)
    }

    pub fn remove_pod(&self, app: &str, index: usize) -> Result<()> {
        self.sandbox.kube.delete(&format!("pod/{app}-{index}"))
    }

    /// Gives the app's Ingress these paths.
    pub fn route(&self, app: &str, paths: &[&str]) -> Result<()> {
        let group = app.rsplit_once('-').map_or(app, |(group, _)| group);
        let mut manifest = ingress(app, "/", app, &[("group.name", group)]);
        let rule = &mut manifest["spec"]["rules"][0];
        let backend = rule["http"]["paths"][0]["backend"].take();
        let paths = paths.iter().map(|path| json!({"path": path, "pathType": "Prefix", "backend": backend}));
        *rule = json!({"host": format!("{app}.example.com"), "http": {"paths": paths.collect::<Value>()}});
        self.sandbox.kube.apply_object(&manifest).map(drop)
    }

    /// Returns a quick test of whether a path of the app leads to exactly that many pods, and to no error.
    pub fn watch(&self, app: &str) -> Result<impl Fn(&str, usize) -> bool> {
        let address = self.sandbox.kube.address(&format!("ingress/{app}"))?;
        Ok(move |path: &str, count| self.reaches(&address, &format!("http://{app}.example.com{path}"), count))
    }

    fn reaches(&self, address: &str, url: &str, count: usize) -> bool {
        let answers = self.sandbox.cloud.probe_all(address, &Probe::get(url));
        let pods: Option<BTreeSet<&str>> = answers.iter().map(|answer| answer.pod()).collect();
        pods.is_some_and(|pods| pods.len() == count)
    }

    pub fn target_group(&self, app: &str) -> Result<Value> {
        let bindings = self.sandbox.kube.list("targetgroupbindings")?;
        let binding = bindings.iter().find(|binding| binding["spec"]["serviceRef"]["name"] == app);
        Ok(binding.with_context(|| format!("{app} has no binding"))?["spec"]["targetGroupARN"].clone())
    }

    /// How many targets a group has that are not on their way out.
    pub fn targets(&self, group: &Value) -> Option<usize> {
        let health = self.sandbox.cloud.call("elbv2", "DescribeTargetHealth", json!({"TargetGroupArn": group})).ok()?;
        let targets = health["TargetHealthDescriptions"].as_array()?;
        Some(targets.iter().filter(|target| target["TargetHealth"]["State"] != "draining").count())
    }

    /// Waits until every Ingress and NLB leads to all its pods.
    pub fn wait_served(&self) -> Result<()> {
        let apps = self.apps.iter().map(|app| (format!("ingress/{app}"), format!("http://{app}.example.com/")));
        let streams = self.streams.iter().map(|app| (format!("service/{app}"), "tcp://:80".to_owned()));
        for (object, url) in apps.chain(streams) {
            let address = until("an address", 10 * PATIENCE, || self.sandbox.kube.address(&object))?;
            until("all targets", 10 * PATIENCE, || self.reaches(&address, &url, REPLICAS)).context(object)?;
        }
        Ok(())
    }
}

pub fn in_parallel(apps: &[String], work: impl Fn(&str) -> Result<()> + Sync) -> Result<()> {
    thread::scope(|scope| {
        let shares = apps.chunks(apps.len().div_ceil(8).max(1));
        let workers: Vec<_> = shares.map(|share| scope.spawn(|| share.iter().try_for_each(|app| work(app)))).collect();
        workers.into_iter().try_for_each(|worker| worker.join().map_err(|_| anyhow!("a worker panicked"))?)
    })
}
