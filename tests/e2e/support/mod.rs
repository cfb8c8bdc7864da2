//! `Env::start()` gives a test a clean cluster, a new AWS account and a running controller.
//!
//! Helpers panic on failure, and a failing test prints the end of the controller's log.

mod account;
mod crash;
mod lender;
mod objects;
mod pool;
mod readiness;
mod traffic;
mod waiting;

use std::ops::Deref;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

pub use account::{binding, is_idle, writes};
pub use crash::{Crash, Crashes, HANG};
pub use lbc_sandbox::cloud::{self, Principal};
pub use lbc_sandbox::manifests::{deployment, ingress, nlb, service};
use lbc_sandbox::{ControlPlane, Sandbox, lock};
pub use lbc_sandbox::{Controller, Event, Guide, Launch, Output, Pod, Tool, block_on};
pub use lender::{Addition, Lender};
pub use serde_json::{Value, json};
pub use traffic::Traffic;

pub const BINARY: &str = env!("CARGO_BIN_EXE_aws-load-balancer-controller");

pub fn project_file(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

#[track_caller]
pub fn must<T>(outcome: anyhow::Result<T>) -> T {
    match outcome {
        Ok(value) => value,
        Err(error) => panic!("{error:#}"),
    }
}

/// Dereferences to the [`Sandbox`], for `cloud`, `kube`, `request` and the like.
pub struct Env {
    controller: Mutex<Option<Running>>,
    sandbox: Sandbox,
    _turn: pool::Turn,
}

#[derive(Clone)]
struct Running {
    controller: Arc<Controller>,
    /// Its exit is no surprise, so waits go on.
    stopped: bool,
}

impl Deref for Env {
    type Target = Sandbox;
    fn deref(&self) -> &Sandbox {
        &self.sandbox
    }
}

impl Env {
    #[track_caller]
    pub fn start() -> Self {
        Self::start_with(Launch::default())
    }

    #[track_caller]
    pub fn start_with(launch: Launch) -> Self {
        let env = Self::without_controller();
        env.start_controller(launch);
        env
    }

    #[track_caller]
    pub fn without_controller() -> Self {
        Self::take_turn(Sandbox::on)
    }

    /// Clusters of these names in one new account, each with its own API server, nodes and running controller.
    #[track_caller]
    pub fn clusters<const N: usize>(names: [&str; N]) -> [Self; N] {
        // Tests that each held one control plane and waited for a second could wait for ever.
        static GATHERING: Mutex<()> = Mutex::new(());
        let cloud = must(cloud::Cloud::start());
        let clusters = {
            let _alone = lock(&GATHERING);
            names.map(|name| Self::take_turn(|plane| Sandbox::in_account(plane, cloud.clone(), name)))
        };
        clusters.iter().for_each(|env| env.start_controller(Launch::default()));
        clusters
    }

    #[track_caller]
    fn take_turn(set_up: impl FnOnce(Arc<ControlPlane>) -> anyhow::Result<Sandbox>) -> Self {
        let (_turn, control_plane) = must(pool::Turn::take());
        let env = Self { controller: Mutex::new(None), sandbox: must(set_up(control_plane)), _turn };
        env.set_policy(&[], &[]);
        env
    }

    /// Enforces `iam_policy.json`, further policy files of the project, and further statements.
    #[track_caller]
    pub fn set_policy(&self, files: &[&str], statements: &[Value]) {
        let files: Vec<PathBuf> = ["iam_policy.json"].iter().chain(files).map(|file| project_file(file)).collect();
        must(self.enforce_policy(&files, statements));
    }

    /// Takes one IAM action, such as `ec2:CreateSecurityGroup`, out of `iam_policy.json`.
    #[track_caller]
    pub fn deny(&self, action: &str) {
        self.set_policy(&[], &[json!({"Effect": "Deny", "Action": action, "Resource": "*"})]);
    }

    /// Starts the test's controller, in place of an earlier one, and waits until it is ready.
    #[track_caller]
    pub fn start_controller(&self, launch: Launch) {
        if lock(&self.controller).is_some() {
            self.stop_controller();
        }
        self.adopt(must(self.run_controller(Path::new(BINARY), prompt(launch))));
    }

    /// Kills the controller, as a crash would.
    #[track_caller]
    pub fn stop_controller(&self) {
        let controller = self.controller();
        *lock(&self.controller) = Some(Running { controller: controller.clone(), stopped: true });
        controller.kill();
    }

    /// Kills the controller if it still runs, and starts it again as it was.
    #[track_caller]
    pub fn restart_controller(&self) {
        self.stop_controller();
        self.adopt(must(self.respawn_controller(&self.controller())));
        must(self.controller().wait_ready());
    }

    fn adopt(&self, controller: Controller) {
        *lock(&self.controller) = Some(Running { controller: Arc::new(controller), stopped: false });
    }

    #[track_caller]
    pub fn controller(&self) -> Arc<Controller> {
        lock(&self.controller).as_ref().expect("this test has started no controller").controller.clone()
    }

    /// Starts a controller that the test looks after itself, and does not wait for it.
    #[track_caller]
    pub fn spawn(&self, launch: Launch) -> Controller {
        must(self.spawn_controller(Path::new(BINARY), prompt(launch)))
    }

    /// Runs a subcommand of the binary, with read-only AWS credentials.
    #[track_caller]
    pub fn cli(&self, arguments: &[&str]) -> Output {
        must(Output::of(self.command(BINARY, Principal::ReadOnly).args(arguments)))
    }

    /// Runs `doctor` or `explain` on this cluster.
    #[track_caller]
    pub fn diagnose(&self, arguments: &[&str]) -> Output {
        self.cli(&[arguments, &["--cluster-name", &self.cluster]].concat())
    }

    /// A page of the manual, for a reader who has `kubectl lbc`.
    pub fn guide_with_plugin(&self, page: &str) -> Guide<'_> {
        std::os::unix::fs::symlink(BINARY, self.dir().join("kubectl-lbc")).unwrap();
        let inherited = std::env::var_os("PATH").unwrap_or_default();
        let folders = [self.dir().into(), must(Tool::Kubectl.path()).with_file_name("")];
        let path = std::env::join_paths(folders.into_iter().chain(std::env::split_paths(&inherited))).unwrap();
        must(Guide::open(&project_file(""), page, &[self])).env("PATH", path)
    }

    /// Runs `plan` with these arguments, and with a manifest laid over the cluster.
    pub fn plan(&self, arguments: &[&str], manifest: Option<&Value>) -> Output {
        let file = self.dir().join("planned.json");
        let mut arguments = [&["plan", "--cluster-name", &self.cluster], arguments].concat();
        if let Some(manifest) = manifest {
            std::fs::write(&file, manifest.to_string()).unwrap();
            arguments.extend(["-f", file.to_str().unwrap()]);
        }
        self.cli(&arguments)
    }

    /// The IAM actions of the writes that `plan` names under this flag, with a manifest laid over the cluster.
    #[track_caller]
    pub fn planned(&self, flag: &str, manifest: Option<&Value>) -> Vec<String> {
        let output = self.plan(&["--output=json", flag], manifest);
        let plan: Value = serde_json::from_str(&must(output.success())).unwrap();
        plan["changes"].as_array().unwrap().iter().filter_map(|change| Some(change["call"].as_str()?.into())).collect()
    }

    #[track_caller]
    pub fn kubectl(&self, arguments: &[&str]) -> Output {
        must(self.run(Tool::Kubectl, arguments))
    }

    #[track_caller]
    pub fn helm(&self, arguments: &[&str]) -> Output {
        must(self.run(Tool::Helm, arguments))
    }
}

fn prompt(launch: Launch) -> Launch {
    launch.default_flag("--handover-delay", "0s").default_flag("--dns-delay", "0s")
}

impl Drop for Env {
    fn drop(&mut self) {
        let Some(Running { controller, .. }) = lock(&self.controller).take() else { return };
        controller.kill();
        if std::thread::panicking() {
            eprintln!("---- the end of the controller's log\n{}", controller.log_tail(30));
            eprintln!("---- the AWS account\n{}", self.cloud.summary());
        }
    }
}
