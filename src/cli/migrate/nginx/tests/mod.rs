mod access;
mod generated;
mod installations;
mod real_nginx;
mod routing;

use clap::Parser;
use lbc_core::settings::Settings;
use serde_json::{Map, Value, json};

use super::annotations::DEFAULT_PREFIX;
use super::check::Trial;
use super::convert::Fate;
use super::input::Objects;
use super::migration::NginxMigration;
use super::options::NginxOptions;
use super::report::{IngressReport, Verdict};
use crate::cli::manifests::{File, Input};

/// Of class `nginx`. A route is `HOST/PATH SERVICE`, with `=` before the Service for an exact path.
fn ingress(name: &str, routes: &[&str], annotations: &[(&str, &str)]) -> Value {
    let (namespace, name) = name.split_once('/').unwrap_or(("default", name));
    let rule = |route: &&str| {
        let (url, service) = route.split_once(' ').unwrap();
        let (host, path) = url.split_at(url.find('/').unwrap());
        let kind = if service.starts_with('=') { "Exact" } else { "ImplementationSpecific" };
        let backend = json!({"service": {"name": service.trim_start_matches('='), "port": {"number": 80}}});
        json!({"host": host, "http": {"paths": [{"path": path, "pathType": kind, "backend": backend}]}})
    };
    let key = |key: &str| if key.contains('/') { key.into() } else { format!("{DEFAULT_PREFIX}{key}") };
    let annotations: Map<_, _> = annotations.iter().map(|(name, value)| (key(name), json!(value))).collect();
    json!({
        "apiVersion": "networking.k8s.io/v1",
        "kind": "Ingress",
        "metadata": {"namespace": namespace, "name": name, "annotations": annotations},
        "spec": {"ingressClassName": "nginx", "rules": Vec::from_iter(routes.iter().map(rule))},
    })
}

fn with(mut object: Value, change: Value) -> Value {
    json_patch::merge(&mut object, &change);
    object
}

fn with_tls(ingress: Value) -> Value {
    let tls = json!([{"hosts": [ingress["spec"]["rules"][0]["host"]], "secretName": "tls"}]);
    with(ingress, json!({"spec": {"tls": tls}}))
}

fn created(ingress: Value, year: usize) -> Value {
    with(ingress, json!({"metadata": {"creationTimestamp": format!("{year}-01-01T00:00:00Z")}}))
}

/// The Deployment, the ConfigMap and the internet-facing Service of an nginx, all named `nginx` in the class's namespace.
fn installation(class: &str, config: Value) -> [Value; 3] {
    let object =
        |version, kind| json!({"apiVersion": version, "kind": kind, "metadata": {"namespace": class, "name": "nginx"}});
    let args =
        json!(["/nginx-ingress-controller", "--configmap=$(POD_NAMESPACE)/nginx", format!("--ingress-class={class}")]);
    let template = json!({"metadata": {"labels": {"app": "nginx"}}, "spec": {"containers": [{"args": args}]}});
    let ports = json!([{"name": "http", "port": 80}, {"name": "https", "port": 443}]);
    let service = json!({
        "metadata": {"annotations": {"service.beta.kubernetes.io/aws-load-balancer-scheme": "internet-facing"}},
        "spec": {"type": "LoadBalancer", "selector": {"app": "nginx"}, "ports": ports},
    });
    [
        with(object("apps/v1", "Deployment"), json!({"spec": {"template": template}})),
        with(object("v1", "ConfigMap"), json!({"data": config})),
        with(object("v1", "Service"), service),
    ]
}

fn objects(manifests: &[Value]) -> Result<Objects, String> {
    let mut input = Input::default();
    input.add(File::read("input.json", json!(manifests).to_string().as_bytes()));
    Objects::from_input(&input, "default")
}

fn try_migrate(manifests: &[Value], flags: &[&str]) -> Result<NginxMigration, String> {
    #[derive(Parser)]
    struct Command {
        #[arg(long)]
        from: bool,
        #[command(flatten)]
        options: NginxOptions,
        #[command(flatten)]
        settings: Settings,
    }
    let Command { options, settings, .. } =
        Command::parse_from([&["migrate", "--from", "--list-requests"], flags].concat());
    NginxMigration::of(&objects(manifests)?, &options, &settings)
}

fn migrate(manifests: &[Value]) -> NginxMigration {
    try_migrate(manifests, &["--scheme=internal"]).unwrap()
}

impl NginxMigration {
    #[track_caller]
    fn about(&self, name: &str) -> &IngressReport {
        self.report.ingresses.iter().find(|one| one.name.ends_with(&format!("/{name}"))).unwrap()
    }

    /// The ALB's answer to the checked request whose description begins so.
    #[track_caller]
    fn answer(&self, request: &str) -> String {
        let start = if request.contains(' ') { request.into() } else { format!("{request} ") };
        let trial = self.report.requests.iter().find(|trial| trial.request.to_string().starts_with(&start));
        trial.unwrap_or_else(|| panic!("{request} was not checked:\n{}", self.report.to_table())).alb.to_string()
    }

    #[track_caller]
    fn assert_all(&self, verdict: Verdict) {
        let verdicts = self.report.ingresses.iter().map(|one| one.verdict);
        assert!(verdicts.len() > 0 && verdicts.into_iter().all(|one| one == verdict), "{}", self.report.to_table());
    }

    #[track_caller]
    fn assert_says(&self, text: &str) {
        let table = self.report.to_table();
        assert!(table.contains(text), "{text:?} is not in\n{table}");
    }

    fn forwards_to(&self, service: &str) -> bool {
        let yaml = json!(self.manifests).to_string().replace('\\', "");
        yaml.contains(&format!(r#""name":"{service}""#)) || yaml.contains(&format!(r#""serviceName":"{service}""#))
    }

    fn annotation(&self, name: &str) -> Vec<&str> {
        let key = format!("alb.ingress.kubernetes.io/{name}");
        let mut values: Vec<_> =
            self.manifests.iter().filter_map(|one| one["metadata"]["annotations"][&key].as_str()).collect();
        values.dedup();
        values
    }
}
