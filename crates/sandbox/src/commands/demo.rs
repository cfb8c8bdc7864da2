//! `make demo`: the examples from creation to deletion. Every claim that it prints is checked.

use std::io::{IsTerminal, stdout};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use lbc_sandbox::cloud::{CLUSTER, Principal};
use lbc_sandbox::wait::{PATIENCE, Probe, until_unless};
use lbc_sandbox::{Controller, Output, Sandbox, Tool};

use super::{ControllerOptions, with_log};

pub fn run(options: &ControllerOptions) -> Result<()> {
    let sandbox = options.sandbox(&[])?;
    sandbox.enforce_policy(&["iam_policy.json".into()], &[])?;
    let binary = &options.binary;
    let controller = sandbox.run_controller(binary, options.launch())?;
    with_log(Demo { sandbox: &sandbox, controller: &controller, binary }.play(), &controller)
}

struct Demo<'a> {
    sandbox: &'a Sandbox,
    controller: &'a Controller,
    binary: &'a Path,
}

impl Demo<'_> {
    fn play(&self) -> Result<()> {
        self.look_ahead()?;
        self.create()?;
        self.send_requests()?;
        self.look_back()?;
        self.show_the_broken_ingress()?;
        self.scale()?;
        self.delete()?;
        println!("\nAll of that was checked. `make sandbox` keeps the same set-up running for you.");
        Ok(())
    }

    fn look_ahead(&self) -> Result<()> {
        heading("Check the examples, and see what one of them would build");
        self.show("lint examples", 1, "internet-facing")?;
        self.show("plan -f examples/apps.yaml -f examples/ingress.yaml", 0, "+ load balancer")?;
        ensure!(self.sandbox.cloud.leftovers().is_empty(), "planning has changed the account");
        Ok(())
    }

    fn look_back(&self) -> Result<()> {
        heading("Follow a request, and see that nothing is left to do");
        self.show("explain ingress/catalog --url http://shop.example.com/catalog/shoes", 0, "nothing is wrong")?;
        self.show("plan --detailed-exitcode", 0, "No changes.")
    }

    /// Runs one of the controller's commands, with credentials that can only read.
    fn show(&self, arguments: &str, code: i32, expected: &str) -> Result<()> {
        println!("\n$ kubectl lbc {arguments}");
        let mut command = self.sandbox.command(self.binary, Principal::ReadOnly);
        let output = Output::of(command.args(arguments.split(' ')).args(["--cluster-name", CLUSTER]))?;
        print!("{}{}", output.stdout, output.stderr);
        ensure!(output.code == Some(code), "the exit code is {:?}, not {code}", output.code);
        ensure!(output.stdout.contains(expected), "the output lacks {expected:?}");
        Ok(())
    }

    fn create(&self) -> Result<()> {
        heading("Apply the examples");
        self.kubectl("apply -f examples")?;
        let [web, storefront, catalog, _] = ["ingress/web", "ingress/storefront", "ingress/catalog", "service/stream"]
            .map(|object| self.wait("an address", || self.sandbox.kube.address(object)));
        let storefront = storefront?;
        ensure!(storefront == catalog?, "the members of the group have different load balancers");
        ensure!(storefront != web?, "an Ingress outside the group shares its load balancer");
        self.reach("service/stream", "/", "stream", 2)?;
        self.kubectl("get ingresses,services,targetgroupbindings.elbv2.k8s.aws")?;
        self.kubectl("describe ingress web")
    }

    fn send_requests(&self) -> Result<()> {
        heading("Send requests through the load balancers");
        println!("{}", self.reach("ingress/web", "/", "web", 2)?);
        println!("{}", self.reach("ingress/storefront", "/", "web", 2)?);
        println!("{}", self.reach("ingress/catalog", "/catalog/shoes", "catalog", 2)?);
        println!("{}", self.reach("service/stream", "/", "stream", 2)?);
        heading("What AWS holds now");
        println!("{}", self.sandbox.cloud.summary());
        Ok(())
    }

    fn show_the_broken_ingress(&self) -> Result<()> {
        heading("The broken Ingress gets a warning, and stops nothing else");
        self.wait("a warning that names the fix", || {
            let events = self.sandbox.kube.events("ingress/broken")?;
            let warning = events.iter().find(|e| e.kind == "Warning" && e.message.contains("internet-facing"));
            warning.map(drop).with_context(|| format!("{events:?}"))
        })?;
        ensure!(self.sandbox.kube.address("ingress/broken").is_err(), "the broken Ingress has an address");
        self.kubectl("events --for ingress/broken")
    }

    fn scale(&self) -> Result<()> {
        heading("Targets follow the pods");
        for replicas in [4, 1] {
            self.kubectl(&format!("scale deployment web --replicas={replicas}"))?;
            println!("{}", self.reach("ingress/web", "/", "web", replicas)?);
        }
        Ok(())
    }

    fn delete(&self) -> Result<()> {
        heading("Delete everything");
        self.kubectl("delete -f examples --timeout=90s")?;
        self.wait("AWS to be empty", || match self.sandbox.cloud.leftovers() {
            left if left.is_empty() => Ok(()),
            left => Err(left.join(", ")),
        })?;
        let calls = self.sandbox.cloud.calls();
        let writes = calls.iter().filter(|call| call.is_write()).count();
        println!("\nAWS is empty again, after {} reads and {writes} writes.", calls.len() - writes);
        Ok(())
    }

    /// Waits until requests reach all `count` pods of the app and nothing else, and says which those are.
    fn reach(&self, object: &str, path: &str, app: &str, count: usize) -> Result<String> {
        let url = format!("http://{}{path}", self.sandbox.kube.address(object)?);
        let pods = self.wait(&format!("{count} pods of {app} to answer {url}"), || {
            let pods = self.sandbox.kube.pods(app)?;
            ensure!(pods.len() == count, "{} pods run", pods.len());
            self.sandbox.check_spread(&url, &pods).map(|()| pods)
        })?;
        let answers: String = pods.iter().map(|pod| format!("\n  200 from {} ({})", pod.name, pod.ip)).collect();
        Ok(format!("GET {url}{answers}"))
    }

    fn kubectl(&self, arguments: &str) -> Result<()> {
        println!("\n$ kubectl {arguments}");
        print!("{}", self.sandbox.run(Tool::Kubectl, &arguments.split(' ').collect::<Vec<_>>())?.success()?);
        Ok(())
    }

    fn wait<P: Probe>(&self, what: &str, condition: impl FnMut() -> P) -> Result<P::Value> {
        until_unless(what, PATIENCE, || self.controller.ensure_running(), condition)
    }
}

fn heading(text: &str) {
    if stdout().is_terminal() && std::env::var_os("NO_COLOR").is_none() {
        println!("\n\x1b[1m== {text}\x1b[0m");
    } else {
        println!("\n== {text}");
    }
}
