//! `make test-aws`: the core scenarios against the controller of the current kube context, and a survey of its account.

use std::collections::BTreeSet;
use std::io::{Write, stdin, stdout};
use std::process::Command;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;
use std::{env, thread};

use anyhow::{Context, Result, bail, ensure};
use kube::config::{Config, KubeConfigOptions, Kubeconfig};
use lbc_sandbox::manifests::{deployment, ingress, nlb, service};
use lbc_sandbox::survey::{Account, Refusal, Survey, items, text};
use lbc_sandbox::wait::{Probe, until_unless};
use lbc_sandbox::{Kube, Output, block_on, web};
use regex_lite::Regex;
use serde_json::{Value, json};
use tokio::signal::unix::{SignalKind, signal};

/// An NLB takes minutes to provision, and its targets minutes to become healthy.
const LIMIT: Duration = Duration::from_secs(900);
/// Answers every request with JSON that names its pod, as the sandbox's stand-in pods do.
const IMAGE: &str = "registry.k8s.io/gateway-api/echo-basic:v1.5.1";

static INTERRUPTED: AtomicBool = AtomicBool::new(false);

#[derive(clap::Args)]
pub struct Options {
    /// The current kube context's name, in place of typing it at the prompt.
    #[arg(long, value_name = "CONTEXT")]
    confirm: Option<String>,
}

pub fn run(options: &Options) -> Result<()> {
    let kubeconfig = Kubeconfig::read()?;
    let context = kubeconfig.current_context.clone().context("there is no current kube context")?;
    let config = block_on(Config::from_custom_kubeconfig(kubeconfig, &KubeConfigOptions::default()))?;
    let identity = Cli.call("sts", "GetCallerIdentity", json!({}))?;
    let namespace = format!("lbc-test-{}", hex::encode(rand::random::<[u8; 3]>()));
    println!(
        "This creates the namespace {namespace} in the context {context} ({}), and with it an ALB and an NLB\n\
         in the AWS account {}. They face the internet. It also creates an internal ALB and NLB, target groups\n\
         and security groups with the AWS CLI. The load balancers are billed, until this run deletes them.",
        config.cluster_url,
        text(&identity["Account"]),
    );
    confirm(&context, options.confirm.as_deref())?;

    let mut trial = Trial { kube: Kube::with_config(config)?, namespace, created: BTreeSet::new() };
    catch_interrupts()?;
    let scenarios = reported(trial.scenarios());
    let survey = reported(trial.survey());
    INTERRUPTED.store(false, Ordering::Relaxed);
    trial.clean_up().with_context(|| format!("check by hand what is left of the namespace {}", trial.namespace))?;
    scenarios.and(survey)
}

/// Shows a failure at once, since the clean-up takes minutes.
fn reported(outcome: Result<()>) -> Result<()> {
    outcome.inspect_err(|error| println!("FAILED: {error:#}"))
}

fn confirm(context: &str, given: Option<&str>) -> Result<()> {
    let mut answer = given.unwrap_or_default().to_owned();
    if given.is_none() {
        print!("Type the context's name to go on: ");
        stdout().flush()?;
        stdin().read_line(&mut answer)?;
    }
    ensure!(answer.trim() == context, "not confirmed; nothing was created");
    Ok(())
}

/// Ctrl-C and SIGTERM fail the wait in progress, so that the clean-up still runs.
fn catch_interrupts() -> Result<()> {
    for kind in [SignalKind::interrupt(), SignalKind::terminate()] {
        let mut signals = block_on(async { signal(kind) })?;
        thread::spawn(move || {
            while block_on(signals.recv()).is_some() {
                INTERRUPTED.store(true, Ordering::Relaxed);
            }
        });
    }
    Ok(())
}

fn ensure_not_interrupted() -> Result<()> {
    ensure!(!INTERRUPTED.load(Ordering::Relaxed), "interrupted");
    Ok(())
}

struct Trial {
    kube: Kube,
    namespace: String,
    /// DNS names of load balancers, and ARNs of target groups.
    created: BTreeSet<String>,
}

impl Trial {
    fn scenarios(&mut self) -> Result<()> {
        let [web, catalog, stream] = ["web", "catalog", "stream"].map(|name| format!("{}/{name}", self.namespace));
        let group = |order| [("scheme", "internet-facing"), ("group.name", &self.namespace), ("group.order", order)];
        let instances = [&group("1")[..], &[("target-type", "instance")]].concat();
        for manifest in [
            echo_server(&web, 2),
            echo_server(&catalog, 1),
            service(&web, "web", "ClusterIP"),
            service(&catalog, "catalog", "NodePort"),
            ingress(&web, "/", "web", &group("2")),
            ingress(&catalog, "/catalog", "catalog", &instances),
            nlb(&stream, "web", &[("scheme", "internet-facing")]),
        ] {
            self.kube.apply_object(&manifest)?;
        }
        let [alb, nlb] = [format!("ingress/{web}"), format!("service/{stream}")];
        let (alb, nlb) = (self.address(&alb)?, self.address(&nlb)?);
        self.check("an ALB reaches its ip targets", &alb, "/", &web, 2)?;
        self.check("a second member of the group reaches its instance targets", &alb, "/catalog", &catalog, 1)?;
        self.check("an NLB reaches its targets", &nlb, "/", &web, 2)?;
        self.note_target_groups()?;

        self.kube.apply_object(&echo_server(&web, 3))?;
        self.check("a new pod gets requests", &alb, "/", &web, 3)?;
        self.kube.delete(&format!("ingress/{catalog}"))?;
        self.check("a deleted member's path falls to the other", &alb, "/catalog", &web, 3)
    }

    fn address(&mut self, object: &str) -> Result<String> {
        let address = wait("an address", || {
            self.kube.address(object).with_context(|| format!("events {:?}", self.kube.events(object)))
        })?;
        self.created.insert(address.clone());
        ensure!(inventory()?.contains(&address), "the AWS CLI does not see {address}: check its account and region");
        Ok(address)
    }

    fn note_target_groups(&mut self) -> Result<()> {
        let mut bindings = self.kube.list("targetgroupbindings")?;
        bindings.retain(|binding| binding["metadata"]["namespace"] == self.namespace);
        self.created.extend(bindings.iter().filter_map(|b| b["spec"]["targetGroupARN"].as_str().map(String::from)));
        Ok(())
    }

    fn check(&self, claim: &str, address: &str, path: &str, app: &str, count: usize) -> Result<()> {
        wait(&format!("proof that {claim}"), || {
            let pods: BTreeSet<String> = self.kube.pods(app)?.into_iter().map(|pod| pod.name).collect();
            ensure!(pods.len() == count, "{} of {count} pods run", pods.len());
            let answers = (0..8 * count).map(|_| answering_pod(address, path)).collect::<Result<BTreeSet<_>>>()?;
            ensure!(answers == pods, "answers from {answers:?} instead of {pods:?}");
            Ok(())
        })?;
        println!("ok: {claim}");
        Ok(())
    }

    /// Runs in the subnets of a load balancer of the scenarios, even if those have failed later on.
    fn survey(&self) -> Result<()> {
        ensure_not_interrupted()?;
        let balancers = Cli.call("elbv2", "DescribeLoadBalancers", json!({}))?;
        let balancer = items(&balancers["LoadBalancers"])
            .iter()
            .find(|one| one["Type"] == "application" && self.created.contains(text(&one["DNSName"])))
            .context("the survey of AWS needs the subnets of the scenarios' ALB")?;
        let pods = self.kube.pods(&format!("{}/web", self.namespace))?;
        let survey = Survey {
            account: &Cli,
            prefix: format!("{}-", self.namespace),
            vpc: text(&balancer["VpcId"]).into(),
            subnets: items(&balancer["AvailabilityZones"]).iter().map(|zone| text(&zone["SubnetId"]).into()).collect(),
            target: pods.into_iter().find(|pod| pod.ready).context("the survey of AWS needs a ready pod")?.ip,
        };
        println!("Asking AWS what its documents leave open");
        let findings = survey.run().map(|findings| println!("\n{findings}"));
        let outcome = ensure_not_interrupted().and(findings);
        INTERRUPTED.store(false, Ordering::Relaxed);
        let left =
            || format!("delete by hand the load balancers, target groups and security groups {}*", survey.prefix);
        survey.clean_up().with_context(left)?;
        outcome
    }

    fn clean_up(&self) -> Result<()> {
        let namespace = format!("namespace/{}", self.namespace);
        println!("Deleting {namespace}");
        if self.kube.find(&namespace)?.is_some() {
            self.kube.delete(&namespace)?;
        }
        wait("the namespace to go", || self.kube.find(&namespace).is_ok_and(|found| found.is_none()))?;
        wait("AWS to be clean", || match inventory()?.intersection(&self.created).next() {
            Some(left) => bail!("{left} still exists"),
            None => Ok(()),
        })?;
        println!("ok: the load balancers and target groups are gone");
        Ok(())
    }
}

fn echo_server(name: &str, replicas: usize) -> Value {
    let mut manifest = deployment(name, replicas);
    let container = &mut manifest["spec"]["template"]["spec"]["containers"][0];
    container["image"] = json!(IMAGE);
    container["env"] = json!([
        {"name": "HTTP_PORT", "value": "8080"},
        {"name": "POD_NAME", "valueFrom": {"fieldRef": {"fieldPath": "metadata.name"}}},
    ]);
    manifest
}

fn wait<P: Probe>(what: &str, mut condition: impl FnMut() -> P) -> Result<P::Value> {
    let hopeful = || {
        // A real account's request limits are shared with others.
        thread::sleep(Duration::from_secs(2));
        ensure_not_interrupted()
    };
    until_unless(what, LIMIT, hopeful, &mut condition)
}

fn answering_pod(address: &str, path: &str) -> Result<String> {
    let mut curl = Command::new("curl");
    curl.args(["--fail", "--silent", "--show-error", "--max-time", "10"]);
    let endpoint = env::var("AWS_ENDPOINT_URL").unwrap_or_default();
    let server = match endpoint.strip_prefix("http://").and_then(|server| server.parse().ok()) {
        // A sandbox's load balancers have no DNS, and listen on loopback.
        Some(sandbox) => {
            curl.args(["--noproxy", "*"]);
            web::get(sandbox, &format!("/_sandbox/address/{address}/80"))?.success()?
        }
        None => address.to_owned(),
    };
    let body = Output::of(curl.arg(format!("http://{}{path}", server.trim())))?.success()?;
    Ok(serde_json::from_str::<Value>(&body)?["pod"].as_str().context("the answer names no pod")?.to_owned())
}

fn inventory() -> Result<BTreeSet<String>> {
    let balancers = Cli.call("elbv2", "DescribeLoadBalancers", json!({}))?;
    let groups = Cli.call("elbv2", "DescribeTargetGroups", json!({}))?;
    let names = items(&balancers["LoadBalancers"]).iter().map(|one| &one["DNSName"]);
    let arns = items(&groups["TargetGroups"]).iter().map(|one| &one["TargetGroupArn"]);
    Ok(names.chain(arns).map(|value| text(value).into()).collect())
}

/// The account that the AWS CLI is set to.
struct Cli;

impl Account for Cli {
    fn call(&self, service: &str, operation: &str, params: Value) -> Result<Value> {
        ensure_not_interrupted()?;
        let mut command = Command::new("aws");
        // Older versions of the CLI ignore the variable.
        if let Some(endpoint) = env::var_os("AWS_ENDPOINT_URL") {
            command.arg("--endpoint-url").arg(endpoint);
        }
        let subcommand = Regex::new(r"\B[A-Z]")?.replace_all(operation, "-$0").to_lowercase();
        command.args([service, &subcommand, "--output", "json", "--cli-input-json", &params.to_string()]);
        let output = Output::of(&mut command)?;
        if let Some(found) = Regex::new(r"An error occurred \(([\w.]+)\)")?.captures(&output.stderr) {
            return Err(Refusal(found[1].into())).context(output.stderr.trim().to_owned());
        }
        let reply = output.success().context("the AWS CLI failed")?;
        Ok(if reply.trim().is_empty() { Value::Null } else { serde_json::from_str(&reply)? })
    }

    fn wait(&self, what: &str, attempt: &mut dyn FnMut() -> Result<()>) -> Result<()> {
        wait(what, attempt)
    }
}
