//! `make sandbox`: a cluster, an account and a controller to try things on.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;
use std::{env, fs, thread};

use anyhow::{Context, Result, ensure};
use lbc_sandbox::cloud::{CLUSTER, Principal};
use lbc_sandbox::{Controller, Sandbox, Tool};

use super::{ControllerOptions, with_log};

#[derive(clap::Args)]
pub struct Options {
    #[command(flatten)]
    controller: ControllerOptions,
    /// A YAML file, or a folder of them, to apply before the controller starts.
    #[arg(long, value_name = "PATH")]
    apply: Vec<PathBuf>,
    /// The IAM policies that the controller runs under.
    #[arg(long, value_name = "FILE", default_value = "iam_policy.json")]
    policy: Vec<PathBuf>,
    /// A command to run with the sandbox's KUBECONFIG and AWS settings.
    #[arg(last = true)]
    command: Vec<OsString>,
}

pub fn run(options: Options) -> Result<()> {
    let sandbox = options.controller.sandbox(&options.apply)?;
    sandbox.enforce_policy(&options.policy, &[])?;
    let controller = sandbox.run_controller(&options.controller.binary, options.controller.launch().webhooks())?;
    let variables = variables(&sandbox)?;
    if let [program, arguments @ ..] = &options.command[..] {
        let mut command = Command::new(program);
        for name in own_aws_variables() {
            command.env_remove(name);
        }
        let status = command.args(arguments).envs(variables).status();
        let status = status.with_context(|| format!("cannot run {}", program.display()))?;
        ensure!(status.success(), "{} failed ({status})", program.display());
        return controller.ensure_running();
    }
    describe(&sandbox, &controller, &options.controller.binary, &variables)?;
    while controller.ensure_running().is_ok() {
        thread::sleep(Duration::from_secs(1));
    }
    with_log(Err(anyhow::anyhow!("the controller ended")), &controller)
}

/// A profile or a per-service endpoint could lead to a real account.
fn own_aws_variables() -> impl Iterator<Item = String> {
    env::vars_os().filter_map(|(name, _)| name.into_string().ok()).filter(|name| name.starts_with("AWS_"))
}

fn variables(sandbox: &Sandbox) -> Result<Vec<(&'static str, String)>> {
    let mut variables = vec![("KUBECONFIG", sandbox.kubeconfig().display().to_string())];
    variables.extend(sandbox.cloud.env(Principal::Owner));
    let folders = [Tool::Kubectl.path()?, Tool::Helm.path()?].map(|tool| tool.with_file_name(""));
    let inherited = env::var_os("PATH").unwrap_or_default();
    let path = env::join_paths(env::split_paths(&inherited).chain(folders))?;
    variables.push(("PATH", path.to_string_lossy().into_owned()));
    Ok(variables)
}

fn describe(sandbox: &Sandbox, controller: &Controller, binary: &Path, variables: &[(&str, String)]) -> Result<()> {
    let unset = own_aws_variables().map(|name| format!("unset {name}\n"));
    let export = variables.iter().map(|(name, value)| format!("export {name}='{}'\n", value.replace('\'', r"'\''")));
    let file = sandbox.dir().join("env");
    fs::write(&file, "unset AWS_PROFILE AWS_SESSION_TOKEN\n".to_owned() + &unset.chain(export).collect::<String>())?;
    println!(
        "\nThe sandbox is up. Ctrl-C ends it.\n\n  \
         KUBECONFIG={kubeconfig}\n  \
         AWS_ENDPOINT_URL={endpoint}\n\n\
         In another terminal:\n\n  \
         . {file}    # sets those two, with AWS credentials and region\n  \
         kubectl apply -f examples/apps.yaml -f examples/ingress.yaml\n  \
         kubectl wait ingress/web --for=jsonpath='{{.status.loadBalancer.ingress}}'\n  \
         name=$(kubectl get ingress web -o jsonpath='{{.status.loadBalancer.ingress[0].hostname}}')\n  \
         curl \"$(curl -s $AWS_ENDPOINT_URL/_sandbox/address/$name/80)\"\n  \
         {binary} explain ingress/web --cluster-name {CLUSTER}\n  \
         aws elbv2 describe-load-balancers\n  \
         tail -f {log}\n  \
         curl 127.0.0.1:{metrics}/metrics",
        kubeconfig = sandbox.kubeconfig().display(),
        endpoint = sandbox.cloud.endpoint(),
        file = file.display(),
        binary = binary.display(),
        log = controller.log_path().display(),
        metrics = controller.ports.metrics,
    );
    Ok(())
}
