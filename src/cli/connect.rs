//! How the commands reach a cluster and its AWS account. Nothing here writes.

use std::path::Path;

use lbc_aws::Aws;
use lbc_core::cluster::Cluster;
use lbc_core::diagnostic::Kind;
use lbc_core::settings::Settings;
use serde_json::Value;

use super::terminal::ProgressLine;
use crate::reconcile::stack::GivenSecrets;
use crate::runtime::{self, ApiError};

const PRODUCT: &str = "aws-load-balancer-controller";

#[derive(clap::Args)]
pub struct Connection {
    /// The kubeconfig context to use
    #[arg(long)]
    context: Option<String>,
    /// The namespace of objects that name none [default: the context's]
    #[arg(short, long)]
    pub namespace: Option<String>,
    /// As given on the command line.
    #[command(flatten)]
    pub settings: Settings,
}

/// A Deployment of this controller or of upstream's.
pub struct Installation {
    pub namespace: String,
    pub name: String,
    pub image: String,
    pub flags: Vec<String>,
    /// The names of its other flags and feature gates, which this release lacks.
    pub unknown_flags: Vec<String>,
    /// As its environment states it.
    region: Option<String>,
    pub manifest: Value,
}

pub struct CommandSession {
    pub kube: kube::Client,
    /// The command line's flags, over those of the controller's Deployment.
    pub settings: Settings,
    /// That of objects that name none.
    pub namespace: String,
    /// The one whose flags are used comes first.
    pub installations: Result<Vec<Installation>, ApiError>,
    pub given_secrets: GivenSecrets,
    /// The kinds that the cluster has a definition of, once it has been read.
    pub listed_kinds: Vec<Kind>,
}

/// A misspelt namespace would pass as one in which nothing is wrong. Any name passes if the namespaces are unknown.
pub fn require_namespace(cluster: &Cluster, name: &str) -> Result<(), String> {
    if cluster.namespaces.iter().len() > 0 && cluster.namespaces.named(name).is_none() {
        return Err(format!("the cluster has no namespace {}", lbc_core::annotations::quote(name)));
    }
    Ok(())
}

/// Runs a command's asynchronous part.
pub fn block_on<T>(command: impl Future<Output = Result<T, String>>) -> Result<T, String> {
    let threads = tokio::runtime::Builder::new_current_thread().enable_all().build();
    let threads = threads.map_err(|error| format!("cannot start: {error}"))?;
    let result = threads.block_on(command);
    threads.shutdown_background();
    result
}

impl Connection {
    /// Those that make kubectl reach the same cluster.
    pub fn kubectl_options(&self) -> impl Iterator<Item = (&'static str, String)> {
        let file = self.settings.kubeconfig.iter().map(|file| ("--kubeconfig", Path::new(file).display().to_string()));
        file.chain(self.context.iter().map(|context| ("--context", context.clone())))
    }

    /// Errors here and in [`CommandSession`] are whole messages for the user.
    pub async fn open(&self) -> Result<CommandSession, String> {
        self.open_over(Settings::default()).await
    }

    /// For a command that names nothing in AWS, and so can do without a controller and the cluster's name.
    pub async fn open_before_installation(&self) -> Result<CommandSession, String> {
        self.open_over(Settings::parse(["--cluster-name=unnamed"]).map_err(|error| error.to_string())?).await
    }

    /// `base` counts if the cluster has no controller.
    async fn open_over(&self, mut base: Settings) -> Result<CommandSession, String> {
        let _progress = ProgressLine::start("Looking for the controller's Deployment");
        let kube = runtime::connect(self.settings.kubeconfig.as_deref(), self.context.as_deref()).await?;
        let mut installations = installations(&kube).await;
        if let Ok(found) = &mut installations {
            found.sort_by_key(|one| (one.replicas() == 0, one.namespace != "kube-system", !one.name.contains(PRODUCT)));
            if let Some(first) = found.first() {
                base = first.defaults(&self.settings).map_err(|error| format!("in the args of {first}: {error}"))?;
            }
        }
        let settings = self.settings.over(base).map_err(|error| error.to_string())?;
        if settings.cluster_name.is_empty() {
            let why = match installations {
                Ok(_) => "the cluster has no controller to take it from".into(),
                Err(error) => format!("the controller's Deployment cannot be read ({error})"),
            };
            return Err(format!("give --cluster-name: {why}"));
        }
        settings.validate().map_err(|error| error.to_string())?;
        let namespace = self.namespace.clone().unwrap_or_else(|| kube.default_namespace().into());
        Ok(CommandSession {
            kube,
            settings,
            namespace,
            installations,
            given_secrets: GivenSecrets::new(),
            listed_kinds: Vec::new(),
        })
    }
}

impl CommandSession {
    /// What the controller's caches would hold now.
    pub async fn read_cluster(&mut self) -> Result<Cluster, String> {
        let _progress = ProgressLine::start("Reading the cluster");
        let listing = runtime::list_cluster(&self.kube, &self.kinds(), self.settings.watch_namespace.as_deref()).await;
        let listing = listing.map_err(|error| format!("cannot read the cluster: {error}"))?;
        self.listed_kinds = listing.listed_kinds;
        Ok(listing.cluster)
    }

    /// The same, but an object that does not decode is an error.
    pub async fn read_whole_cluster(&self) -> Result<Cluster, String> {
        let _progress = ProgressLine::start("Reading the cluster");
        let snapshot = runtime::snapshot(&self.kube, &self.kinds(), self.settings.watch_namespace.as_deref()).await;
        snapshot.map_err(|error| format!("cannot read the cluster: {error}"))
    }

    fn kinds(&self) -> Vec<Kind> {
        Cluster::KINDS.iter().copied().filter(|&kind| runtime::is_wanted(kind, &self.settings)).collect()
    }

    /// The account, with the caller's own credentials, and the id of the cluster's VPC.
    pub async fn connect_aws(&self, cluster: &Cluster) -> Result<(Aws, String), String> {
        let _progress = ProgressLine::start("Connecting to AWS");
        // The caller's default region need not be the cluster's.
        let mut on_ec2 = cluster.nodes.iter().filter(|node| node.instance_id().is_some());
        let of_nodes = on_ec2.find_map(|node| node.meta.labels.get("topology.kubernetes.io/region"));
        let mut settings = self.settings.clone();
        settings.aws_region = settings.aws_region.or(of_nodes.map(Into::into));
        crate::controller::location::find(&settings, &self.kube).await
    }

    pub fn installation(&self) -> Option<&Installation> {
        self.installations.as_ref().ok()?.first()
    }

    /// Where the controller keeps its Lease and its ConfigMaps.
    pub fn controller_namespace(&self) -> &str {
        let installed = self.installation().map(|found| found.namespace.as_str());
        // A controller that runs outside the cluster uses its kubeconfig's namespace.
        let likely = if self.installations.is_ok() { self.kube.default_namespace() } else { "kube-system" };
        installed.or(self.settings.leader_election_namespace.as_deref()).unwrap_or(likely)
    }
}

/// The `items` of a list, page by page.
pub async fn list(kube: &kube::Client, path: &str, query: &str) -> Result<Vec<Value>, ApiError> {
    let mut items = Vec::new();
    let mut token = String::new();
    loop {
        let escaped = percent_encoding::utf8_percent_encode(&token, percent_encoding::NON_ALPHANUMERIC).to_string();
        let mut page = runtime::get_path(kube, &format!("{path}?limit=250&continue={escaped}&{query}")).await?;
        if let Value::Array(more) = page["items"].take() {
            items.extend(more);
        }
        token = text(&page["metadata"]["continue"]).into();
        if token.is_empty() {
            return Ok(items);
        }
    }
}

pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

pub fn each(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}

/// All Deployments are read, since charts let every name and label be changed.
async fn installations(kube: &kube::Client) -> Result<Vec<Installation>, ApiError> {
    let deployments = match list(kube, "/apis/apps/v1/deployments", "").await {
        Err(error) if error.is_forbidden() => list(kube, "/apis/apps/v1/namespaces/kube-system/deployments", "").await,
        listed => listed,
    };
    Ok(deployments?.into_iter().filter_map(Installation::of).collect())
}

impl Installation {
    fn of(manifest: Value) -> Option<Self> {
        let metadata = &manifest["metadata"];
        let (flags, container) = each(&manifest["spec"]["template"]["spec"]["containers"]).find_map(|container| {
            let names = [
                &container["image"],
                &container["name"],
                &metadata["name"],
                &metadata["labels"]["app.kubernetes.io/name"],
            ];
            let words = each(&container["command"]).skip(1).chain(each(&container["args"]));
            let flags: Vec<_> = words.map(|word| expand(text(word), &container["env"])).collect();
            let is_controller = names.into_iter().any(|name| text(name).contains(PRODUCT))
                && flags.iter().any(|flag| flag.starts_with("--cluster-name"));
            is_controller.then_some((flags, container))
        })?;
        let namespace = text(&metadata["namespace"]).into();
        let name = text(&metadata["name"]).into();
        let variable = |name| each(&container["env"]).find(|one| one["name"] == name)?["value"].as_str();
        let mut regions = ["AWS_DEFAULT_REGION", "AWS_REGION"].into_iter().filter_map(variable);
        let region = regions.find(|one| !one.is_empty()).map(Into::into);
        let image = text(&container["image"]).into();
        let (flags, unknown_flags) = Settings::set_unknown_aside(flags);
        // An observer is in charge of nothing, and is no rival to the controller that is.
        let switches = flags.iter().filter(|flag| flag.starts_with("--observe-only"));
        if Settings::parse(switches).is_ok_and(|settings| settings.observe_only) {
            return None;
        }
        Some(Self { namespace, name, image, flags, unknown_flags, region, manifest })
    }

    /// Its settings. A flag whose value only the pod knows, such as one from a ConfigMap, must be among those `given`.
    fn defaults(&self, given: &Settings) -> Result<Settings, String> {
        let mut known = Vec::new();
        for word in &self.flags {
            if !word.contains("$(") {
                known.push(word);
                continue;
            }
            let flag = if word.starts_with("--") { word } else { known.pop().unwrap_or(word) };
            let name = flag.trim_start_matches('-').split('=').next().unwrap_or_default();
            if !given.states(name) {
                return Err(format!("{word} has a variable whose value only the pod knows. Give --{name}"));
            }
        }
        let mut settings = Settings::parse(known).map_err(|error| error.to_string())?;
        // Where the caller's credentials go is for the caller to say.
        settings.aws_api_endpoints = Default::default();
        settings.aws_region = settings.aws_region.or_else(|| self.region.clone());
        Ok(settings)
    }

    pub fn replicas(&self) -> u64 {
        self.manifest["spec"]["replicas"].as_u64().unwrap_or(1)
    }
}

impl std::fmt::Display for Installation {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "Deployment {}/{}", self.namespace, self.name)
    }
}

/// Replaces `$(NAME)` as the kubelet does, where the variable's value is in the manifest.
fn expand(word: &str, variables: &Value) -> String {
    let stated = each(variables).filter_map(|variable| Some((text(&variable["name"]), variable["value"].as_str()?)));
    stated.fold(word.into(), |word: String, (name, value)| word.replace(&format!("$({name})"), value))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn the_controller_is_told_by_its_name_and_its_flags() {
        let flags = |image: &str, args: Value| {
            let container = json!({"image": image, "args": args, "env": [{"name": "CLUSTER", "value": "prod"}]});
            Installation::of(json!({"spec": {"template": {"spec": {"containers": [container]}}}})).map(|one| one.flags)
        };
        let image = "registry.example.com/aws-load-balancer-controller:v3.5.0";
        assert_eq!(flags(image, json!(["--cluster-name=$(CLUSTER)"])).unwrap(), ["--cluster-name=prod"]);
        assert_eq!(flags(image, json!(["doctor"])), None);
        assert_eq!(flags(image, json!(["--cluster-name=prod", "--observe-only"])), None);
        assert!(flags(image, json!(["--cluster-name=prod", "--observe-only=false"])).is_some());
        assert_eq!(flags("autoscaler", json!(["--cluster-name=prod"])), None);
    }

    #[test]
    fn the_environment_gives_the_region_and_what_it_hides_must_be_given() {
        let variables = json!([{"name": "AWS_REGION", "value": "eu-west-1"}, {"name": "CLUSTER", "valueFrom": {}}]);
        for args in [json!(["--cluster-name=$(CLUSTER)"]), json!(["--cluster-name", "$(CLUSTER)"])] {
            let container = json!({"name": PRODUCT, "args": args, "env": variables});
            let found = Installation::of(json!({"spec": {"template": {"spec": {"containers": [container]}}}})).unwrap();
            assert!(found.defaults(&Settings::default()).is_err_and(|error| error.ends_with("Give --cluster-name")));
            let settings = found.defaults(&Settings::for_tests(&[])).unwrap();
            assert_eq!((settings.cluster_name.as_str(), settings.aws_region.as_deref()), ("", Some("eu-west-1")));
        }
    }
}
