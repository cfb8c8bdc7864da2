//! `make test-terraform`: the guide to an ALB from Terraform, with the real OpenTofu and the real AWS provider.

use std::path::{Path, PathBuf};
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use lbc_sandbox::cloud::{Cloud, PUBLIC_SUBNETS, Probe, VPC, WILDCARD_CERTIFICATE};
use lbc_sandbox::wait::{PATIENCE, until};
use lbc_sandbox::{Guide, Sandbox};
use serde_json::json;

use super::{ControllerOptions, with_log};

const MODULE: &str = "examples/terraform";
/// Where a mirror may have the provider. conda-forge's package uses the second.
const SOURCES: [&str; 2] = ["registry.opentofu.org/hashicorp/aws", "registry.terraform.io/hashicorp/aws"];

#[derive(clap::Args)]
pub struct Options {
    #[command(flatten)]
    controller: ControllerOptions,
    /// A filesystem mirror that has the AWS provider. By default, `plugins` beside the folder that has tofu.
    #[arg(long, value_name = "FOLDER")]
    providers: Option<PathBuf>,
}

pub fn run(options: &Options) -> Result<()> {
    let mirror = Mirror::find(options.providers.as_deref())?;
    let sandbox = Sandbox::in_account(options.controller.control_plane(&[])?, Cloud::start()?, "prod")?;
    sandbox.enforce_policy(&["iam_policy.json".into()], &[])?;
    let launch = options.controller.launch().default_flag("--handover-delay", "0s").webhooks();
    let controller = sandbox.run_controller(&options.controller.binary, launch)?;
    let open = |page| with_tofu(Guide::open(Path::new("."), page, &[&sandbox])?, &sandbox.cloud, &mirror);
    let tests = Tests {
        cloud: &sandbox.cloud,
        guide: open("docs/guides/alb-from-terraform.md")?,
        replacing: open("docs/guides/replacing-a-cluster.md")?,
    };
    with_log(tests.all(), &controller)
}

struct Mirror {
    folder: PathBuf,
    source: &'static str,
}

impl Mirror {
    fn find(given: Option<&Path>) -> Result<Self> {
        let path = env::var_os("PATH").unwrap_or_default();
        let bin = env::split_paths(&path).find(|folder| folder.join("tofu").is_file());
        let bin = bin.context("there is no tofu on PATH; docs/internals/sandbox.md says how to install it")?;
        let folder = std::path::absolute(given.map_or_else(|| bin.with_file_name("plugins"), Path::to_owned))?;
        let source = SOURCES.into_iter().find(|source| folder.join(source).is_dir()).with_context(|| {
            format!("{} has no AWS provider; name a mirror that has one with ARGS=--providers=FOLDER", folder.display())
        })?;
        Ok(Self { folder, source })
    }
}

/// Gives the reader the module, and a tofu that asks nothing and talks to the sandbox alone.
fn with_tofu<'a>(guide: Guide<'a>, cloud: &Cloud, mirror: &Mirror) -> Result<Guide<'a>> {
    let save = |name: &str, text: String| guide.save(&format!("{MODULE}/{name}"), &text);
    let endpoint = cloud.endpoint();
    let provider = json!({
        "skip_credentials_validation": true,
        "skip_metadata_api_check": true,
        "skip_requesting_account_id": true,
        "endpoints": [{"ec2": endpoint, "elbv2": endpoint, "sts": endpoint}],
    });
    let source = json!({"required_providers": {"aws": {"source": mirror.source}}});
    let values = json!({"vpc_id": VPC, "subnet_ids": PUBLIC_SUBNETS, "certificate_arn": WILDCARD_CERTIFICATE});
    save("main.tf", fs::read_to_string(format!("{MODULE}/main.tf"))?)?;
    save("provider.tf.json", json!({"provider": {"aws": provider}}).to_string())?;
    save("override.tf.json", json!({"terraform": source}).to_string())?;
    save("terraform.tfvars.json", values.to_string())?;
    let installation = format!("provider_installation {{ filesystem_mirror {{ path = {} }} }}", json!(mirror.folder));
    let configuration = guide.save("tofurc", &installation)?;
    Ok(guide
        .env("TF_CLI_CONFIG_FILE", configuration)
        .env("TF_CLI_ARGS", "-no-color")
        .env("TF_CLI_ARGS_apply", "-auto-approve")
        .env("CHECKPOINT_DISABLE", "1"))
}

struct Tests<'a> {
    cloud: &'a Cloud,
    guide: Guide<'a>,
    replacing: Guide<'a>,
}

impl Tests<'_> {
    fn all(&self) -> Result<()> {
        self.guide.follow("1. Create the ALB")?;
        // The state lacks what AWS worked out after a resource's creation, such as a target group's load balancer.
        self.tofu("apply -refresh-only")?;
        self.check("OpenTofu creates the ALB", &[("www.example.com/", "404")])?;

        self.guide.follow("2. Attach an Ingress")?;
        self.check("an Ingress attaches", &[("www.example.com/", "/web-")])?;
        self.guide.follow("3. Add a host with its own certificate")?;
        self.check("another brings its certificate", &[("shop.example.org/catalog", "/catalog-")])?;
        self.guide.follow("4. Edit a route")?;
        let edited = [("shop.example.org/products", "/catalog-"), ("shop.example.org/catalog", "404")];
        self.check("a route is edited", &edited)?;

        self.replacing.follow("If Terraform owns the ALB")?;
        self.tofu("apply")?;
        self.check("OpenTofu lends a second band and takes it back", &edited)?;

        self.guide.follow("5. Detach")?;
        self.check("the Ingresses go", &[("www.example.com/", "404")])?;
        self.notices_a_change()?;
        self.tofu("apply -destroy")?;
        until("an empty account", PATIENCE, || match self.cloud.leftovers() {
            left if left.is_empty() => Ok(()),
            left => Err(format!("{left:?}")),
        })?;
        println!("ok: OpenTofu destroys what it made, and nothing is left");
        Ok(())
    }

    /// Waits until the answer to each request has its text. Then OpenTofu must find nothing to do, and nothing changed.
    fn check(&self, claim: &str, answers: &[(&str, &str)]) -> Result<()> {
        let dns_name = self.tofu("output -raw dns_name")?;
        for (url, text) in answers {
            until(&format!("proof that {claim}"), PATIENCE, || {
                let answer = self.cloud.probe(&dns_name, &Probe::get(&format!("https://{url}")).verifying());
                ensure!(answer.to_string().contains(text), "{url}: {answer}");
                Ok(())
            })?;
        }
        self.tofu("plan -detailed-exitcode")?;
        self.tofu("plan -detailed-exitcode -refresh-only")?;
        println!("ok: {claim}, and the plan is empty");
        Ok(())
    }

    /// An empty plan shows something only if a change would have filled it.
    fn notices_a_change(&self) -> Result<()> {
        let found = self.cloud.call("elbv2", "DescribeLoadBalancers", json!({}))?;
        let arn = &found["LoadBalancers"][0]["LoadBalancerArn"];
        self.cloud.call(
            "elbv2",
            "AddTags",
            json!({"ResourceArns": [arn], "Tags": [{"Key": "stray", "Value": "1"}]}),
        )?;
        let plan = self.tofu("plan")?;
        ensure!(plan.contains("0 to add, 1 to change, 0 to destroy"), "{plan}");
        println!("ok: a stray tag on the ALB does show in the plan");
        Ok(())
    }

    fn tofu(&self, arguments: &str) -> Result<String> {
        self.guide.run(&format!("tofu -chdir={MODULE} {arguments}"))
    }
}
