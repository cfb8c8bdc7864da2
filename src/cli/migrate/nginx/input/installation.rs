//! One ingress-nginx: its Deployment or DaemonSet, its ConfigMap and its Services.

use std::collections::BTreeMap;

use serde_json::Value;

use super::{Objects, WORKLOADS, identity};
use crate::cli::connect::{each, text};
use crate::cli::migrate::nginx::annotations::DEFAULT_PREFIX;
use crate::cli::migrate::nginx::config::Config;
use crate::cli::migrate::nginx::findings::{BehindAlb, Obstacle};

pub const DEFAULT_CONTROLLER: &str = "k8s.io/ingress-nginx";
/// Parts of the keys that restrict access, and that no other program's ConfigMap is likely to have.
const TELLING_KEYS: [&str; 8] = [
    "list-source-range",
    "global-auth-url",
    "block-cidrs",
    "block-user-agents",
    "block-referers",
    "-snippet",
    "enable-modsecurity",
    "use-forwarded-headers",
];

#[derive(Clone)]
pub struct Workload<'a> {
    manifest: &'a Value,
    container: &'a Value,
}

impl<'a> Workload<'a> {
    pub fn all(objects: &'a Objects) -> Vec<Self> {
        WORKLOADS.into_iter().flat_map(|kind| objects.all(kind)).filter_map(Self::of).collect()
    }

    pub fn of(manifest: &'a Value) -> Option<Self> {
        let container = each(&manifest["spec"]["template"]["spec"]["containers"]).find(|container| {
            words(container).any(|word| word.ends_with("/nginx-ingress-controller"))
                || text(&container["image"]).contains("ingress-nginx/controller")
        })?;
        Some(Self { manifest, container })
    }

    pub fn label(&self) -> String {
        let (kind, namespace, name) = identity(self.manifest);
        format!("{kind} {namespace}/{name}")
    }

    /// A flag without a value is `true`.
    pub fn flag(&self, name: &str) -> Option<String> {
        let words: Vec<&str> = words(self.container).collect();
        let place = words
            .iter()
            .rposition(|word| word.split('=').next().and_then(|word| word.strip_prefix("--")) == Some(name))?;
        let next = words.get(place + 1).copied().filter(|next| !next.starts_with('-'));
        let value = words[place].split_once('=').map(|(_, value)| value).or(next).unwrap_or("true");
        let value = value.trim_matches(['"', '\'']);
        Some(value.replace("$(POD_NAMESPACE)", &identity(self.manifest).1)).filter(|value| !value.is_empty())
    }

    pub fn is_set(&self, name: &str) -> bool {
        self.flag(name).is_some_and(|value| value == "true")
    }

    pub fn class(&self) -> String {
        self.flag("ingress-class").unwrap_or("nginx".into())
    }

    pub fn controller(&self) -> String {
        self.flag("controller-class").unwrap_or(DEFAULT_CONTROLLER.into())
    }

    /// Its namespace and name.
    pub fn config_map(&self) -> Option<(String, String)> {
        let flag = self.flag("configmap")?;
        let (namespace, name) = flag.split_once('/').unwrap_or(("", &flag));
        Some((namespace.into(), name.into()))
    }

    fn is_behind(&self, service: &Value) -> bool {
        let labels = &self.manifest["spec"]["template"]["metadata"]["labels"];
        let selector = service["spec"]["selector"].as_object().filter(|selector| !selector.is_empty());
        identity(service).1 == identity(self.manifest).1
            && selector.is_some_and(|selector| selector.iter().all(|(key, value)| labels[key] == *value))
    }

    fn obstacles(&self) -> Vec<Obstacle> {
        let mut obstacles = Vec::new();
        let mounts = each(&self.container["volumeMounts"]).map(|mount| text(&mount["mountPath"]));
        if let Some(path) = mounts
            .into_iter()
            .find(|path| path.starts_with("/etc/nginx/template") || path.starts_with("/etc/nginx/lua"))
        {
            let reason = "nginx runs with a template or with Lua code of its own, which may restrict access";
            let choices = "if it does not, give this command the manifests without that mount";
            obstacles
                .push(Obstacle::new(&self.label(), path, reason, choices).behind_alb(BehindAlb::NeedsClientAddress));
        }
        if self.flag("watch-namespace-selector").is_some() {
            let reason =
                "nginx serves only some namespaces, and the Ingresses of the others must not come into service";
            let choices =
                "give this command the Ingresses of those namespaces, and nginx's manifests without that flag";
            obstacles.push(Obstacle::new(&self.label(), "--watch-namespace-selector", reason, choices));
        }
        obstacles
    }
}

/// One argument can be a whole command line, as after `sh -c`.
fn words(container: &Value) -> impl Iterator<Item = &str> {
    let arguments = each(&container["command"]).chain(each(&container["args"])).map(text);
    arguments.flat_map(str::split_whitespace).filter(|word| *word != "\\")
}

/// By the names and labels of the published charts and manifests.
pub fn is_named_for_nginx(object: &Value) -> bool {
    let metadata = &object["metadata"];
    let name = text(&metadata["name"]);
    let names = [name, text(&metadata["labels"]["app.kubernetes.io/name"])];
    let is_auxiliary =
        ["admission", "metrics", "backend", "tcp", "udp", "headers", "leader"].iter().any(|word| name.contains(word));
    let says_so =
        |name: &&str| ["ingress-nginx", "nginx-ingress", "nginx-configuration"].iter().any(|word| name.contains(word));
    names.iter().any(says_so) && !is_auxiliary
}

/// For a ConfigMap that no workload is known to name.
pub fn looks_like_nginxs(config_map: &Value) -> bool {
    let mut keys = config_map["data"].as_object().into_iter().flat_map(|data| data.keys());
    is_named_for_nginx(config_map) || keys.any(|key| TELLING_KEYS.iter().any(|part| key.contains(part)))
}

pub struct Installation<'a> {
    pub workload: Option<Workload<'a>>,
    pub config: Config,
    /// Whether `config` is nginx's own, and not a guess at it.
    pub has_config: bool,
    pub services: Vec<&'a Value>,
}

impl<'a> Installation<'a> {
    pub fn of(workload: Workload<'a>, objects: &'a Objects) -> Result<Self, String> {
        let named = workload.config_map();
        let config_map = named.as_ref().and_then(|(namespace, name)| objects.get("ConfigMap", namespace, name));
        if let Some((namespace, name)) = named.filter(|_| config_map.is_none())
            && (!objects.is_whole_cluster || format!("{namespace}{name}").contains('$'))
        {
            let label = workload.label();
            return Err(format!(
                "{label} reads the ConfigMap {namespace}/{name}, which may restrict access; add it to the input"
            ));
        }
        let mut config = read(config_map);
        config.findings.obstacles.extend(workload.obstacles());
        let services = objects.all("Service").filter(|service| workload.is_behind(service)).collect();
        Ok(Self { workload: Some(workload), config, has_config: true, services })
    }

    /// For a class whose workload is not in the input. `is_alone` says that the input has no other nginx.
    pub fn guessed(objects: &'a Objects, is_alone: bool) -> Result<Self, String> {
        let workloads = Workload::all(objects);
        let is_read = |config_map: &Value| {
            let (_, namespace, name) = identity(config_map);
            let named = Some((namespace, name));
            workloads.iter().any(|workload| workload.config_map() == named)
        };
        let is_taken = |service: &Value| workloads.iter().any(|workload| workload.is_behind(service));
        let config_maps: Vec<_> =
            objects.all("ConfigMap").filter(|one| looks_like_nginxs(one) && !is_read(one)).collect();
        let services: Vec<_> = objects.all("Service").filter(|one| is_named_for_nginx(one) && !is_taken(one)).collect();
        let has_one_nginx = is_alone && workloads.is_empty() && config_maps.len() <= 1;
        if !has_one_nginx && config_maps.len() + services.len() > 0 {
            return Err("which of nginx's ConfigMaps and Services belong to which class cannot be told; add nginx's Deployments to the input".into());
        }
        let config_map = config_maps.first().copied();
        Ok(Self { workload: None, config: read(config_map), has_config: config_map.is_some(), services })
    }

    pub fn flag(&self, name: &str) -> Option<String> {
        self.workload.as_ref()?.flag(name)
    }

    pub fn prefix(&self) -> String {
        self.flag("annotations-prefix").map_or(DEFAULT_PREFIX.into(), |prefix| format!("{prefix}/"))
    }
}

fn read(config_map: Option<&Value>) -> Config {
    let Some(config_map) = config_map else { return Config::read(String::new(), &BTreeMap::new()) };
    let as_text = |value: &Value| match value {
        Value::String(_) | Value::Null => text(value).to_owned(),
        other => other.to_string(),
    };
    let data = config_map["data"].as_object().into_iter().flatten().map(|(key, value)| (key.clone(), as_text(value)));
    let (kind, namespace, name) = identity(config_map);
    Config::read(format!("{kind} {namespace}/{name}"), &data.collect())
}
