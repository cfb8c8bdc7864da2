//! The Helm chart: what it renders, and the controller under its arguments, RBAC and webhooks.

mod accelerator;
mod certificate;
mod confinement;
mod life_cycle;
mod monitoring;
mod observer;
mod pods;
mod rendering;
mod upgrade;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use lbc_sandbox::{free_port, parse_manifests};
use regex_lite::Regex;

use crate::support::*;

const CHART: &str = "charts/aws-load-balancer-controller";
const NAME: &str = "aws-load-balancer-controller";
const NAMESPACE: &str = "lbc";

/// Runs helm without a cluster, on the chart with these values.
fn helm(arguments: &[&str], values: &Value) -> Output {
    let folder = tempfile::tempdir().unwrap();
    let mut command = Command::new(must(Tool::Helm.path()));
    command.args(arguments).arg(project_file(CHART)).args(["--kube-version=1.30.0", "--set=clusterName=prod"]);
    command.arg("--values").arg(values_file(folder.path(), values)).env_clear().env("HOME", folder.path());
    must(Output::of(&mut command))
}

fn render(values: &Value) -> Vec<Value> {
    render_as(NAME, values)
}

fn render_as(release: &str, values: &Value) -> Vec<Value> {
    must(helm(&["template", release], values).success().and_then(|text| parse_manifests(&text)))
}

fn values_file(folder: &Path, values: &Value) -> PathBuf {
    let file = folder.join("values.json");
    let mut complete = json!({"image": {"repository": "example.com/controller"}});
    complete.as_object_mut().unwrap().extend(values.as_object().unwrap().clone());
    fs::write(&file, complete.to_string()).unwrap();
    file
}

fn arguments(deployment: &Value) -> Vec<String> {
    serde_json::from_value(deployment["spec"]["template"]["spec"]["containers"][0]["args"].clone()).unwrap()
}

/// The chart, installed into a namespace that enforces Pod Security `restricted`.
struct Release<'a> {
    env: &'a Env,
    chart: PathBuf,
    webhook_port: u16,
}

impl<'a> Release<'a> {
    fn install(env: &'a Env, values: Value) -> Self {
        let release = Self::prepare(env);
        release.upgrade(values);
        release
    }

    fn prepare(env: &'a Env) -> Self {
        env.delete("ingressclass/alb");
        let labels = json!({"pod-security.kubernetes.io/enforce": "restricted"});
        env.apply(&json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": NAMESPACE, "labels": labels}}));
        let webhook_port = must(free_port());
        let chart = copy_with_loopback_webhooks(&project_file(CHART), env.dir().join("chart"), webhook_port);
        Self { env, chart, webhook_port }
    }

    fn upgrade(&self, values: Value) {
        self.install_as(NAME, values);
    }

    fn install_as(&self, release: &str, values: Value) {
        self.helm(&["upgrade", "--install", release], values);
    }

    /// As Argo CD does: renders without seeing the cluster, and applies the result.
    fn sync(&self, values: Value) {
        let file = self.env.dir().join("rendered.yaml");
        fs::write(&file, self.helm(&["template", NAME, "--kube-version=1.30.0"], values)).unwrap();
        must(self.env.kubectl(&["apply", "-f", file.to_str().unwrap()]).success());
    }

    fn helm(&self, command: &[&str], mut values: Value) -> String {
        values["clusterName"] = json!(cloud::CLUSTER);
        values["webhookBindPort"] = json!(self.webhook_port);
        let file = values_file(self.env.dir(), &values);
        let (chart, file) = (self.chart.to_str().unwrap(), file.to_str().unwrap());
        must(self.env.helm(&[command, &[chart, "-n", NAMESPACE, "--skip-crds", "-f", file]].concat()).success())
    }

    /// As a pod would start: the Deployment's arguments and ServiceAccount, and no hint of region or VPC.
    fn launch(&self) -> Launch {
        self.launch_of(NAME)
    }

    fn launch_of(&self, name: &str) -> Launch {
        let kubeconfig = must(self.env.service_account_kubeconfig(NAMESPACE, name));
        let unset = ["--aws-region", "--aws-vpc-id", "AWS_REGION", "AWS_DEFAULT_REGION", "--webhook-cert-dir"];
        let unset = unset.into_iter().chain(["--enable-leader-election", "--leader-election-namespace"]);
        let launch = unset.fold(Launch::default().kubeconfig(kubeconfig), Launch::without);
        arguments(&self.env.get(&format!("deployment/{NAMESPACE}/{name}"))).into_iter().fold(launch, Launch::flag)
    }

    /// Starts the replica that the webhooks lead to, and waits until the API server trusts it.
    fn start(&self) {
        self.env.start_controller(self.launch());
        self.env.wait("the webhooks to answer", || admit(self.env));
    }
}

/// Service addresses lead nowhere in the sandbox, so the copy gives its webhooks a loopback URL instead.
fn copy_with_loopback_webhooks(chart: &Path, copy: PathBuf, port: u16) -> PathBuf {
    assert!(Command::new("cp").arg("-R").arg(chart).arg(&copy).status().unwrap().success());
    let service = Regex::new(r"(?m)^    service:\n(?:      name.*\n)+      path: (.*)$").unwrap();
    let mut webhooks = 0;
    for file in fs::read_dir(copy.join("templates")).unwrap() {
        let file = file.unwrap().path();
        let template = fs::read_to_string(&file).unwrap();
        webhooks += service.find_iter(&template).count();
        let template = service.replace_all(&template, format!("    url: https://127.0.0.1:{port}$1"));
        assert!(!template.contains("\n    service:\n"), "{file:?} still has a webhook that names a Service");
        // Upstream's chart issues the certificate itself, for the Service's names and no IP address.
        fs::write(file, template.replace(" nil $altNames ", r#" (list "127.0.0.1") $altNames "#)).unwrap();
    }
    assert!(webhooks > 0, "{chart:?} has no webhook in the expected form");
    copy
}

/// Sends one request through each webhook configuration, and stores nothing.
fn admit(env: &Env) -> anyhow::Result<()> {
    let create = |path: &str, object: Value| {
        env.kube.send("POST", &format!("{path}?dryRun=All"), Some(("application/json", &object)))
    };
    create("/apis/networking.k8s.io/v1/namespaces/default/ingresses", ingress("probe", "/", "web", &[]))?;
    let created = create("/api/v1/namespaces/default/services", service("probe", "web", "LoadBalancer"))?;
    anyhow::ensure!(created["spec"]["loadBalancerClass"] == "service.k8s.aws/nlb", "the Service got no class");
    Ok(())
}
